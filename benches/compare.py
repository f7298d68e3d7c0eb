#!/usr/bin/env python3
"""Times capiler beside Helm, talosctl, cp and its last release in one run, and prints the table of docs/performance.md.

Helm and talosctl are taken from PATH, or else installed from conda-forge with micromamba.
$CAPILER names a binary to use in place of a release build, and $CAPILER_RELEASED one in place of a build of the last
release. Exits with 1 if a target is missed.
"""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import manifests

ROOT = Path(__file__).resolve().parent.parent
NODES = 5000
RELEASE = "47ebcfa"


@dataclass
class Job:
    """A command line, and a path that is removed before each run of it."""

    command: str
    output: str = ""


@dataclass
class Figure:
    milliseconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.milliseconds:,.{int(self.milliseconds < 20)}f} ms, {self.mebibytes:,.0f} MiB"


def run_once(job: Job) -> Figure:
    if job.output:
        subprocess.run(["rm", "-rf", job.output], check=True)
        os.sync()
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(shlex.split(job.command), stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = status
        errors.seek(0)
        if status != 0:
            sys.exit(f"{job.command} failed:\n{errors.read().decode()[-2000:]}")
    return Figure(elapsed * 1000, usage.ru_maxrss / 1024)


def measure(runs: int, *jobs: Job) -> list[Figure]:
    """Medians. The jobs take turns, so that other load hits them alike, after one round to warm the cache."""
    rounds = [[run_once(job) for job in jobs] for _ in range(runs + 1)][1:]
    return [
        Figure(statistics.median(one.milliseconds for one in all_runs), max(one.mebibytes for one in all_runs))
        for all_runs in zip(*rounds, strict=True)
    ]


def write(name: str, pieces: Iterable[str]) -> str:
    with open(name, "w") as file:
        file.writelines(pieces)
    return name


def printed_bytes(job: Job) -> int:
    with tempfile.TemporaryFile() as output:
        subprocess.run(shlex.split(job.command), stdout=output, stderr=subprocess.DEVNULL, check=True)
        return output.tell()


def written_bytes(directory: str) -> int:
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file())


def row(case: str, ours: str, other: str, result: str, is_met: bool) -> bool:
    print(f"| {case} | {ours} | {other} | {result} | {'met' if is_met else '**missed**'} |", flush=True)
    return is_met


def against_helm() -> bool:
    ours = Job("capiler render large.yaml")
    helm = Job(f"helm template bench {ROOT}/benches/helm-chart -f {write('values.yaml', manifests.helm_values(NODES))}")
    a, b = measure(5, ours, helm)
    speed, memory = b.milliseconds / a.milliseconds, a.mebibytes / b.mebibytes
    return row(
        "`render`, 5,000 nodes to standard output",
        f"{a}, {printed_bytes(ours) // NODES:,} bytes a node",
        f"Helm: {b}, {printed_bytes(helm) // NODES:,} bytes a node",
        f"{speed:.1f} times as fast (30), in {memory:.2f} of the memory (0.10)",
        speed >= 30 and round(memory, 2) <= 0.1,
    )


def against_copying() -> bool:
    run_once(Job("capiler secrets create large.yaml --secrets large.secrets"))
    ours = Job("capiler render large.yaml --secrets large.secrets --output-dir out", "out")
    a, b = measure(5, ours, Job("cp -r out copy", "copy"))
    ratio = a.milliseconds / b.milliseconds
    return row(
        "The same, bootable, to files",
        f"{a}, {written_bytes('out') // NODES:,} bytes a node",
        f"`cp -r` of that: {b.milliseconds:,.0f} ms",
        f"{ratio:.1f} times as long (1.3)",
        round(ratio, 1) <= 1.3,
    )


def against_talos() -> bool:
    small = f"{ROOT}/examples/quickstart.yaml --secrets small.secrets"
    run_once(Job(f"capiler secrets create {small}"))
    run_once(Job("talosctl gen secrets --output-file talos.secrets"))
    talos = "talosctl gen config bench https://192.0.2.10:6443 --with-secrets talos.secrets --output talos"
    a, b = measure(30, Job(f"capiler render {small} --output-dir small", "small"), Job(talos, "talos"))
    speed = b.milliseconds / a.milliseconds
    return row(
        "Five nodes, bootable, to files",
        f"{a.milliseconds:.1f} ms, {written_bytes('small') // 5:,} bytes a node",
        f"`talosctl gen config`: {b.milliseconds:.1f} ms, {written_bytes('talos') // 2:,} bytes a role",
        f"{speed:.1f} times as fast (10.7)",
        speed >= 10.7,
    )


def against_release(case: str, arguments: str, output: str = "") -> bool:
    a, b = measure(5, Job(f"capiler {arguments}", output), Job(f"released {arguments}", output))
    speed = b.milliseconds / a.milliseconds
    return row(case, str(a), f"0.1.0: {b}", f"{speed:.1f} times as fast (2)", speed >= 2)


def making_keys() -> bool:
    return against_release("Keys for 5,000 nodes", "secrets create large.yaml --secrets new.secrets", "new.secrets")


def jobs_for(clusters: int, nodes: int) -> dict[str, Job]:
    old = write(f"old-{clusters}-{nodes}.yaml", manifests.vsphere(clusters, nodes))
    new = write(f"new-{clusters}-{nodes}.yaml", manifests.vsphere(clusters, nodes, "v1.34.6-1"))
    return {
        "render": Job(f"capiler render {new}"),
        "check": Job(f"capiler check {new}"),
        "plan": Job(f"capiler plan {new} --from {old}"),
    }


def planning() -> bool:
    jobs = jobs_for(1, NODES)
    a, b = measure(7, jobs["plan"], jobs["render"])
    ratio = a.milliseconds / b.milliseconds
    return row(
        "`plan`, 5,000 nodes, all replaced", str(a), f"`render`: {b}", f"{ratio:.1f} times as long (3)", ratio <= 3
    )


def scripting() -> bool:
    old, new = (write(f"plain-{pods}.yaml", manifests.plain_vms(NODES, pods)) for pods in (110, 200))
    run_once(Job(f"capiler secrets create {old} --secrets plain.secrets"))
    ours = Job(f"capiler plan {new} --from {old} --secrets plain.secrets --output-dir change", "change")
    a, b = measure(5, ours, Job(f"capiler render {new} --secrets plain.secrets --output-dir plain", "plain"))
    ratio = a.milliseconds / b.milliseconds
    case = "`plan` with scripts, 5,000 nodes, all updated"
    return row(case, str(a), f"a bootable `render`: {b}", f"{ratio:.1f} times as long (3)", ratio <= 3)


def classes() -> bool:
    topologies = write("topologies.yaml", manifests.of_one_class(1000))
    written = write("written.yaml", [subprocess.check_output(["capiler", "expand", topologies], text=True)])
    a, b = measure(5, Job(f"capiler check {topologies}"), Job(f"capiler check {written}"))
    ratio = a.milliseconds / b.milliseconds
    case = "`check`, 1,000 Clusters of one class"
    return row(case, str(a), f"written out: {b}", f"{ratio:.1f} times as long (2)", ratio <= 2)


def searching() -> bool:
    manifests.repository(Path("repository"), 10_000)
    a, b = measure(15, Job("capiler check repository"), Job("grep -r KubeadmControlPlane repository"))
    ratio = a.milliseconds / b.milliseconds
    case = "`check`, a cluster among 10,000 other files"
    return row(case, str(a), f"`grep -r`: {b.milliseconds:,.0f} ms", f"{ratio:.1f} times as long (4)", ratio <= 4)


def growth(case: str, smaller: dict[str, Job], larger: dict[str, Job], plan_limit: int = 0) -> bool:
    results = []
    for command, job in smaller.items():
        a, b = measure(5, larger[command], job)
        longer, bigger = a.milliseconds / b.milliseconds, a.mebibytes / b.mebibytes
        result = f"{longer:.1f} times the time, {bigger:.1f} times the memory (12)"
        is_met = max(longer, bigger) <= 12
        if command == "plan" and plan_limit:
            result += f"; {a.mebibytes:,.0f} MiB ({plan_limit})"
            is_met = is_met and a.mebibytes <= plan_limit
        results.append(row(f"`{command}`, {case}", str(a), f"a tenth: {b}", result, is_met))
    return all(results)


def build(source: Path) -> Path:
    subprocess.run(["cargo", "build", "--release", "--target-dir", "target"], cwd=source, check=True)
    return source / "target/release/capiler"


def build_release() -> Path:
    source = ROOT / "target/released"
    source.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    return build(source)


def install_programs(directory: Path) -> None:
    (directory / "capiler").symlink_to(Path(os.environ.get("CAPILER") or build(ROOT)).resolve())
    (directory / "released").symlink_to(Path(os.environ.get("CAPILER_RELEASED") or build_release()).resolve())
    peers = ROOT / "target/peers"
    os.environ["PATH"] = os.pathsep.join([str(directory), os.environ["PATH"], str(peers / "bin")])
    if not (shutil.which("helm") and shutil.which("talosctl")):
        packages = ["kubernetes-helm", "talosctl"]
        subprocess.run(["micromamba", "create", "-qy", "-p", str(peers), "-c", "conda-forge", *packages], check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        install_programs(Path(directory))
        os.chdir(directory)
        write("large.yaml", manifests.vsphere(1, NODES))
        write("many.yaml", manifests.vsphere(1000, 10))
        print("| Case | capiler | Beside it | Result (target) | |\n|---|---|---|---|---|")
        results = [
            against_helm(),
            against_copying(),
            against_talos(),
            against_release("`render`, 1,000 clusters of 10", "render many.yaml"),
            making_keys(),
            planning(),
            scripting(),
            classes(),
            searching(),
            growth("50,000 nodes", jobs_for(1, NODES), jobs_for(1, 10 * NODES), plan_limit=400),
            growth("1,000 clusters of 10", jobs_for(100, 10), jobs_for(1000, 10)),
        ]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
