"""read_back.py CASES MACHINE_DIR: PyYAML finds each awkward string unchanged in an unpacked machine.

Case N went in as the annotation `lab.test/case-N` and as the content of `/etc/cases/N`.
"""

import json
import sys
from pathlib import Path

import yaml  # type: ignore[import-untyped, unused-ignore]


def main(cases: Path, machine: Path) -> None:
    strings = json.loads(cases.read_bytes())["stringsThatMustRoundTrip"]
    patch = yaml.safe_load((machine / "node-patch.yaml").read_bytes())
    changes = []
    for number, expected in enumerate(strings):
        annotation = patch["metadata"]["annotations"][f"lab.test/case-{number}"]
        content = (machine / f"root/etc/cases/{number}").read_bytes().decode()
        for place, actual in (("annotation", annotation), ("file", content)):
            if actual != expected:
                changes.append(f"{place} {expected!r} came back as {actual!r}")
    if changes or not strings:
        sys.exit("\n".join(changes) or "no strings to read")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
