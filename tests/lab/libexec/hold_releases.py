"""Gives settings to real Kubernetes programs, to `capiler check` and to `kubeadm config validate`, and compares.

Prints the figures, and exits with 1 if capiler and a program disagree on any case.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from derive import NOBODY, require_isolation, started
from release_cases import Case, dependent_gates, sample, special_cases

KEYS = Path("/run/keys")
SECTIONS = {
    "kube-apiserver": "apiServer",
    "kube-controller-manager": "controllerManager",
    "kube-scheduler": "scheduler",
}
# What each program logs once it has taken its settings. The kubelet gets no further without a container runtime.
STARTED = {
    "kube-apiserver": "Serving securely on",
    "kube-controller-manager": '"Starting" version=',
    "kube-scheduler": "Starting Kubernetes Scheduler",
    "kubelet": "validate service connection",
}


class Result(NamedTuple):
    case: Case
    # Why the program refused, if it did.
    complaint: str | None
    capiler_refuses: bool
    kubeadm_refuses: bool


def baseline(case: Case, number: int, directory: Path) -> dict[str, str]:
    """The least that the program starts with, which the case's flags are laid over."""
    if case.component == "kubelet":
        unauthenticated = {"authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"}}
        head = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
        (directory / "kubelet.json").write_text(json.dumps(head | unauthenticated | case.settings))
        return {"config": "kubelet.json", "root-dir": f"{directory}/root", "cert-dir": f"{directory}/pki"}
    serving = {
        "tls-cert-file": f"{KEYS}/tls.crt",
        "tls-private-key-file": f"{KEYS}/tls.key",
        "secure-port": str(10000 + number),
    }
    if case.component != "kube-apiserver":
        return serving | {"master": "https://127.0.0.1:1"}
    return serving | {
        "advertise-address": "192.0.2.11",
        "authorization-mode": "Node,RBAC",
        "etcd-servers": "http://127.0.0.1:2379",
        "etcd-prefix": f"/{number}",
        "service-account-issuer": "https://lab.test",
        "service-account-key-file": f"{KEYS}/tls.crt",
        "service-account-signing-key-file": f"{KEYS}/tls.key",
        "service-cluster-ip-range": "10.96.0.0/16",
    }


def complaint(case: Case, number: int, directory: Path) -> str | None:
    flags = baseline(case, number, directory) | {
        name: value.replace("@", str(directory)) for name, value in case.flags.items()
    }
    (directory / "file").write_text(case.file)
    with started(
        [str(case.programs / case.component), *(f"--{name}={value}" for name, value in flags.items())], directory
    ) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        lines = []
        for line in process.stdout or []:
            if STARTED[case.component] in line:
                watchdog.cancel()
                return None
            lines.append(line.strip())
        watchdog.cancel()
        if process.wait() <= 0:
            raise RuntimeError(f"{case} neither started nor refused: {lines[-5:]}")
    errors = [line for line in lines if line.startswith(("Error", "E", "F", "panic")) and "uid `0`" not in line]
    return (errors or lines or [""])[-1][:300]


def manifests(case: Case) -> str:
    flags = {name: value.replace("@", "/etc/case") for name, value in case.flags.items()}
    volume = {"name": "case", "hostPath": "/etc/case", "mountPath": "/etc/case"}
    kubeadm: dict[str, object] = {"files": [{"path": "/etc/case/file", "content": case.file}]}
    if case.component == "kubelet":
        kubeadm["initConfiguration"] = {"nodeRegistration": {"kubeletExtraArgs": flags}}
    else:
        kubeadm["clusterConfiguration"] = {SECTIONS[case.component]: {"extraArgs": flags, "extraVolumes": [volume]}}
    machine = {"hostname": "cp", "address": "192.0.2.11/24"}
    specs = {
        "NodeCluster": {
            "version": case.programs.name,
            "endpoint": {"host": "192.0.2.10"},
            "kubelet": case.settings,
            "kubeadm": kubeadm,
        },
        "NodePool": {"cluster": "case", "role": "control-plane", "machines": [machine]},
    }
    head = {"apiVersion": "capiler.dev/v1", "metadata": {"name": "case"}}
    return json.dumps([head | {"kind": kind, "spec": spec} for kind, spec in specs.items()])


def run(capiler: Path, case: Case, number: int) -> Result:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.chown(directory, NOBODY, NOBODY)
        source, output = directory / "case.json", directory / "out"
        source.write_text(manifests(case))
        checked = subprocess.run([capiler, "check", "-o", "json", source], capture_output=True, check=False)
        errors = [found["code"] for found in json.loads(checked.stdout)["diagnostics"] if found["severity"] == "error"]
        # kubeadm gets what capiler would write if it had not objected.
        allowed = [f"--allow={code}" for code in errors]
        subprocess.run([capiler, "render", source, "--output-dir", output, *allowed], capture_output=True, check=True)
        config = output / json.loads((output / "index.json").read_text())["machines"][0]["kubeadm"]
        validate: list[str | Path] = [case.programs / "kubeadm", "config", "validate", "--config", config]
        validated = subprocess.run(validate, capture_output=True, check=False)
        return Result(case, complaint(case, number, directory), checked.returncode == 1, validated.returncode != 0)


def print_figures(results: list[Result]) -> None:
    refused = [result for result in results if result.complaint is not None]
    accepted = [result for result in results if result.complaint is None]
    print(f"{len(results)} cases, of which the programs refuse {len(refused)}")
    judges: dict[str, Callable[[Result], bool]] = {
        "capiler check": lambda result: result.capiler_refuses,
        "kubeadm config validate": lambda result: result.kubeadm_refuses,
    }
    for name, refuses in judges.items():
        caught, false_alarms = sum(map(refuses, refused)), sum(map(refuses, accepted))
        agreed = caught + len(accepted) - false_alarms
        print(f"{name:24} agrees on {agreed}, catches {caught} of {len(refused)}, false alarms {false_alarms}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capiler", type=Path, required=True)
    parser.add_argument("--cases", choices=["sample", "special", "gates"], required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=360)
    parser.add_argument("releases", type=Path, nargs="+", help="directories of programs, each named for its release")
    arguments = parser.parse_args()
    require_isolation()
    makers: dict[str, Callable[[list[Path]], list[Case]]] = {
        "sample": lambda releases: sample(releases, arguments.seed, arguments.size),
        "special": special_cases,
        "gates": dependent_gates,
    }
    cases = makers[arguments.cases](arguments.releases)
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(run, arguments.capiler, case, number) for number, case in enumerate(cases)]
    results = [done.result() for done in runs if done.exception() is None]
    print_figures(results)
    wrong = [result for result in results if result.capiler_refuses != (result.complaint is not None)]
    for result in wrong:
        print(f"{result.case}: {'a false alarm' if result.complaint is None else result.complaint}")
    for case, done in zip(cases, runs, strict=True):
        if done.exception() is not None:
            print(f"{case}: could not be run: {done.exception()}")
    return int(bool(wrong) or len(results) < len(cases))


if __name__ == "__main__":
    sys.exit(main())
