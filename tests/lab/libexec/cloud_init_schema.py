"""cloud_init_schema.py FILE...: runs `cloud-init schema` on each user-data or network-config.

All share one process, because starting cloud-init takes longer than checking a file.
"""

import contextlib
import io
import sys
from pathlib import Path

from cloudinit.config import schema  # type: ignore[import-not-found]


def complaint(file: Path) -> str | None:
    arguments = ["--config-file", str(file)]
    if file.name == "network-config":
        arguments += ["--schema-type", "network-config"]
    else:
        arguments += ["--instance-data", str(file.with_name("instance-data.json"))]
    output = io.StringIO()
    with (
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        contextlib.suppress(SystemExit),
    ):
        schema.handle_schema_args("schema", schema.get_parser().parse_args(arguments))
    # The status would not do: it is 0 for a deprecation, and for a schema that is skipped.
    if output.getvalue() == f"Valid schema {file}\n":
        return None
    return f"{file}: {output.getvalue()}"


if __name__ == "__main__":
    complaints = filter(None, (complaint(Path(file)) for file in sys.argv[1:]))
    sys.exit("\n".join(complaints) or None)
