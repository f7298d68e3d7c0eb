"""unpack.py DIR: for each machine of a render, lays out under `root/` the files that its userdata writes.

Runs in the node tree, so that cloud-init itself expands Jinja and decodes contents.
"""

import base64
import gzip
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import yaml  # type: ignore[import-untyped, unused-ignore]
from cloudinit.config import cc_write_files  # type: ignore[import-not-found]
from cloudinit.handlers import jinja_template  # type: ignore[import-not-found]


class File(NamedTuple):
    path: str
    content: bytes
    mode: int = 0o644
    append: bool = False


def write_instance_data(machine: Path) -> Path:
    """Writes what the NoCloud data source would offer to a template."""
    meta_data = yaml.safe_load((machine / "meta-data").read_bytes())
    # Only a platform knows this one.
    meta_data["uuid"] = "00000000-0000-4000-8000-000000000000"
    standard = {
        "instance_id": meta_data["instance-id"],
        "local_hostname": meta_data["local-hostname"].split(".")[0],
    }
    path = machine / "instance-data.json"
    path.write_text(json.dumps({"ds": {"meta_data": meta_data}, "v1": standard}))
    return path


def cloud_config_files(user_data: Path) -> Iterator[File]:
    text = user_data.read_bytes().decode()
    instance_data = write_instance_data(user_data.parent)
    if text.startswith("## template: jinja"):
        text = jinja_template.render_jinja_payload_from_file(text, str(user_data), str(instance_data))
        if not text or "CI_MISSING_JINJA_VAR" in text:
            sys.exit(f"{user_data}: cloud-init cannot expand the template")
    for entry in yaml.safe_load(text).get("write_files", []):
        encodings = cc_write_files.canonicalize_extraction(entry.get("encoding"))
        content = cc_write_files.extract_contents(entry.get("content", ""), encodings)
        yield File(
            entry["path"],
            content.encode() if isinstance(content, str) else content,
            int(entry.get("permissions", "0644"), 8),
            entry.get("append", False),
        )


def decode(resource: dict[str, str]) -> bytes:
    """A remote file is left empty."""
    if not resource.get("source", "").startswith("data:"):
        return b""
    media_type, data = resource["source"].split(",", 1)
    content = unquote_to_bytes(data)
    if media_type.endswith(";base64"):
        content = base64.b64decode(content, validate=True)
    compressed = resource.get("compression") == "gzip"
    return gzip.decompress(content) if compressed else content


def ignition_files(user_data: Path) -> Iterator[File]:
    config = json.loads(user_data.read_bytes())
    for entry in config.get("storage", {}).get("files", []):
        parts = [entry.get("contents", {}), *entry.get("append", [])]
        content = b"".join(map(decode, parts))
        yield File(entry["path"], content, entry.get("mode", 0o644))
    for unit in config.get("systemd", {}).get("units", []):
        path = f"/etc/systemd/system/{unit['name']}"
        if "contents" in unit:
            yield File(path, unit["contents"].encode())
        for dropin in unit.get("dropins", []):
            yield File(f"{path}.d/{dropin['name']}", dropin["contents"].encode())


def fill_in_kubeadm_config(machine: Path) -> None:
    """Leaves both copies as kubeadm finds them, where the node itself fills in values."""
    beside, root = machine / "kubeadm.yaml", machine / "root"
    (config,) = [*root.glob("run/kubeadm/*.yaml"), *root.glob("etc/kubeadm.yml")]
    script = root / "etc/kubeadm.sh"
    if script.exists() and "envsubst" in script.read_text():
        config.write_text(re.sub(r"\$\{\w+\}", "filled-in", config.read_text()))
    if re.search(r"[{$]\{", beside.read_text()):
        beside.write_text(config.read_text())


def main(output: Path) -> None:
    readers = {"cloud-config": cloud_config_files, "ignition": ignition_files}
    for machine in json.loads((output / "index.json").read_bytes())["machines"]:
        user_data = output / machine["userData"]
        for file in readers[machine["format"]](user_data):
            path = user_data.parent / "root" / file.path.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab" if file.append else "wb") as stream:
                stream.write(file.content)
            path.chmod(file.mode)
        fill_in_kubeadm_config(user_data.parent)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
