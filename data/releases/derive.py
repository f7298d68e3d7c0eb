"""Reads one minor's columns from its programs, and compares them with the tables or writes them in.

Run it through `tests/lab/run releases derive DIR`, which gives it a network that leads nowhere.
"""

import argparse
import csv
import os
import re
import ssl
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

TABLES = Path(__file__).parent
COMPONENTS = ["kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler", "kubelet"]
NOBODY = 65534
# The types whose values capiler can judge, by pflag's name for them.
TYPES = {"": "bool", "duration": "duration", "ip": "ip", "Level": "int"}
TYPES |= {name: "int" for name in ["int", "int32", "int64"]} | {name: "float" for name in ["float", "float32"]}
PARSERS = {"ParseBool": "bool", "ParseInt": "int", "ParseFloat": "float", "invalid duration": "duration"}

Key = tuple[str, ...]


class Flag(NamedTuple):
    type: str
    help: str


class Table:
    """A CSV file whose first `width` columns name a row."""

    def __init__(self, name: str, width: int = 1) -> None:
        self.path = TABLES / f"{name}.csv"
        with self.path.open(newline="") as file:
            reader = csv.DictReader(file)
            self.columns = list(reader.fieldnames or [])
            self.rows = {tuple(row[column] for column in self.columns[:width]): row for row in reader}

    def put(self, key: Key, column: str, cell: str) -> None:
        row = self.rows.setdefault(key, dict(zip(self.columns, key)))
        if column not in self.columns:
            self.columns.append(column)
        elif row.get(column, "") != cell:
            print(f"{self.path.name}: {' '.join(key)}, {column}: {row.get(column, '')!r} becomes {cell!r}")
        row[column] = cell

    def put_column(self, column: str, cells: dict[Key, str]) -> None:
        is_new = column not in self.columns
        if is_new:
            self.columns.append(column)
        for key in sorted(self.rows.keys() | cells.keys()):
            if is_new and key in self.rows:
                self.rows[key][column] = cells.get(key, "")
            self.put(key, column, cells.get(key, ""))

    def text(self) -> str:
        rows = sorted(",".join(row.get(column, "") for column in self.columns) for row in self.rows.values())
        return "\n".join([",".join(self.columns), *rows, ""])


def require_isolation() -> None:
    """These programs listen on every address, and some look for a cloud's metadata service."""
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit("this needs a network namespace with no route: use tests/lab/run releases")


@contextmanager
def started(command: list[str], directory: Path | None = None) -> Iterator["subprocess.Popen[str]"]:
    """Runs a program without privileges, with both its streams on `stdout`."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        cwd=directory or "/",
        env={"PATH": os.environ["PATH"]},
        user=NOBODY,
        group=NOBODY,
        extra_groups=[],
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def output(program: Path, *arguments: str) -> str:
    with started([str(program), *arguments]) as process:
        return process.communicate(timeout=120)[0]


def release_of(programs: Path) -> str:
    return output(programs / "kubeadm", "version", "-o", "short").strip().removeprefix("v")


def listed_flags(program: Path) -> dict[str, Flag]:
    entry = r"^ +(?:-\w, )?--([\w.-]+)(?:\[=\w+\])?(?: (\S+))?  +(.*(?:\n {12,}\S.*)*)"
    return {name: Flag(kind, text) for name, kind, text in re.findall(entry, output(program, "--help"), re.MULTILINE)}


def flag_type(program: Path, name: str, listed: Flag | None) -> str | None:
    """None if there is no such flag. Where `--help` does not give the type, the complaint about a bad value does."""
    if listed and (listed.type in TYPES or not listed.type[0].isupper()):
        return TYPES.get(listed.type, "")
    complaint = output(program, "--help", f"--{name}=x")
    if "unknown flag" in complaint:
        return None
    return next((kind for sign, kind in PARSERS.items() if sign in complaint), "")


def derive_flags(programs: Path, minor: str) -> Table:
    table = Table("flags", 2)
    cells: dict[Key, str] = {}
    for component in COMPONENTS:
        listed = listed_flags(programs / component)
        # A hidden flag is found only by asking for it by name.
        for name in sorted(listed.keys() | {name for owner, name in table.rows if owner == component}):
            kind = flag_type(programs / component, name, listed.get(name))
            if kind is not None:
                cells[component, name] = "y"
                table.put((component, name), "type", kind)
    table.put_column(minor, cells)
    return table


def scheduler_metrics(programs: Path) -> str:
    """`--help` leaves stable and deprecated gates out. The scheduler serves metrics with no cluster to run in."""
    arguments = [
        "--master=https://127.0.0.1:1",
        "--bind-address=127.0.0.1",
        "--authorization-always-allow-paths=/metrics",
    ]
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    with started([str(programs / "kube-scheduler"), *arguments]):
        for _ in range(300):
            try:
                return str(client.open("https://127.0.0.1:10259/metrics", timeout=30).read().decode())
            except OSError:
                time.sleep(0.2)
    sys.exit("the scheduler served no metrics")


def derive_gates(programs: Path, minor: str) -> Table:
    cells: dict[Key, str] = {}
    pattern = r'^kubernetes_feature_enabled\{name="(\w+)",stage="(\w*)"\} (\d)'
    for name, stage, is_on in re.findall(pattern, scheduler_metrics(programs), re.MULTILINE):
        cell = f"{stage.lower() or 'ga'}:{'on' if is_on == '1' else 'off'}"
        opposite = f"--feature-gates={name}={'false' if is_on == '1' else 'true'}"
        if stage not in ["ALPHA", "BETA"] and "is locked" in output(programs / "kube-scheduler", opposite, "--version"):
            cell += ":locked"
        if name not in ["AllAlpha", "AllBeta"]:
            cells[name,] = cell
    table = Table("feature-gates")
    table.put_column(minor, cells)
    return table


def derive_plugins(programs: Path, minor: str) -> Table:
    text = listed_flags(programs / "kube-apiserver")["enable-admission-plugins"].help
    names = text.split("list of admission plugins: ")[1].split(".")[0].split(", ")
    table = Table("admission-plugins")
    table.put_column(minor, {(name,): "y" for name in names})
    return table


def derive_kubeadm_gates(programs: Path, minor: str) -> Table:
    listed = re.findall(
        r"(\w+)=true\|false \((?:(\w+) - )?default=(\w+)\)", output(programs / "kubeadm", "init", "--help")
    )
    table = Table("kubeadm-feature-gates")
    table.put_column(
        minor, {(name,): f"{stage.lower() or 'ga'}:{'on' if on == 'true' else 'off'}" for name, stage, on in listed}
    )
    return table


def has_phase(kubeadm: Path, command: str, name: str) -> bool:
    """kubeadm names the first phase that it does not know, and stops before it has run any."""
    arguments = {
        "init": ["--apiserver-advertise-address=192.0.2.1", f"--kubernetes-version=v{release_of(kubeadm.parent)}"],
        "join": ["192.0.2.1:6443", f"--token={'a' * 6}.{'a' * 16}", "--discovery-token-unsafe-skip-ca-verification"],
    }
    complaint = output(kubeadm, command, *arguments[command], "--cri-socket=unix:///none", f"--skip-phases={name},none")
    if "invalid phase name" not in complaint:
        sys.exit(f"kubeadm {command} did not read its phases: {complaint}")
    return "invalid phase name: none" in complaint


def derive_phases(programs: Path, minor: str) -> Table:
    table, kubeadm = Table("kubeadm-phases", 2), programs / "kubeadm"
    # A hidden phase is found only by asking for it by name.
    names = set(table.rows)
    for command in ["init", "join"]:
        parent = ""
        for name in re.findall(r"^ *(/?[a-z-]+) ", output(kubeadm, command, "--help").split("```")[1], re.MULTILINE):
            parent = parent if name.startswith("/") else name
            names.add((command, parent + name if name.startswith("/") else name))
    table.put_column(minor, {key: "y" for key in names if has_phase(kubeadm, key[0], key[1])})
    return table


def derive_images(programs: Path, minor: str) -> Table:
    release, table = release_of(programs), Table("kubeadm")
    images = output(programs / "kubeadm", "config", "images", "list", f"--kubernetes-version=v{release}")
    table.put((minor,), "read_at_patch", release)
    for name, tag in re.findall(r"/(etcd|coredns|pause):(\S+)", images):
        table.put((minor,), name, tag)
    table.put((minor,), "evidence", "binary")
    return table


def undecided(name: str, width: int, minor: str) -> Table:
    """No program lists these. Until someone fills the column in from the source, capiler says "not checked"."""
    table = Table(name, width)
    if minor not in table.columns:
        table.put_column(minor, dict.fromkeys(table.rows, "?"))
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help=f"a directory with kubeadm, {', '.join(COMPONENTS)}")
    parser.add_argument("--write", action="store_true", help="change the tables; otherwise exit with 1 if they differ")
    arguments = parser.parse_args()
    require_isolation()
    minor = ".".join(release_of(arguments.programs).split(".")[:2])
    derivations = [derive_flags, derive_gates, derive_plugins, derive_kubeadm_gates, derive_phases, derive_images]
    tables = [derive(arguments.programs, minor) for derive in derivations]
    manual = {"kubelet-config-fields": 1, "kube-proxy-config-fields": 1, "feature-gate-dependencies": 2}
    if minor not in Table("kubelet-config-fields").columns:
        tables += [undecided(name, width, minor) for name, width in manual.items()]
    changed = [table for table in tables if table.text() != table.path.read_text()]
    for table in changed if arguments.write else []:
        table.path.write_text(table.text())
    return int(bool(changed) and not arguments.write)


if __name__ == "__main__":
    sys.exit(main())
