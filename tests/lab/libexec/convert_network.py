"""convert_network.py FILE...: has each of cloud-init's renderers convert each network-config.

The schema passes what a renderer crashes on or drops, and an image may have any of them.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import yaml  # type: ignore[import-untyped, unused-ignore]
from cloudinit.cmd.devel import net_convert  # type: ignore[import-not-found]

DISTRIBUTIONS = {
    "eni": "debian",
    "netplan": "ubuntu",
    "network-manager": "rhel",
    "networkd": "debian",
    "sysconfig": "rhel",
}


def convert(file: Path, renderer: str) -> str:
    with tempfile.TemporaryDirectory() as directory:
        arguments = ["--network-data", str(file), "--kind", "yaml"]
        arguments += ["--distro", DISTRIBUTIONS[renderer], "--output-kind", renderer]
        arguments += ["--directory", directory]
        with contextlib.redirect_stderr(io.StringIO()):
            net_convert.handle_args("", net_convert.get_parser().parse_args(arguments))
        written = (path for path in Path(directory).rglob("*") if path.is_file())
        return "".join(path.read_text() for path in written)


def addresses(file: Path) -> list[str]:
    found = []
    for nic in yaml.safe_load(file.read_bytes())["ethernets"].values():
        found += [address.split("/")[0] for address in nic.get("addresses", [])]
        found += [route["via"] for route in nic.get("routes", [])]
    return found


def main(files: list[Path]) -> None:
    for file in files:
        for renderer in DISTRIBUTIONS:
            print(f"{file}: {renderer}", flush=True)
            text = convert(file, renderer)
            if lost := [address for address in addresses(file) if address not in text]:
                sys.exit(f"the renderer dropped {lost}")


if __name__ == "__main__":
    main([Path(file) for file in sys.argv[1:]])
