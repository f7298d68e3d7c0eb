"""The cases of the `releases` scenario. None says what should happen: the programs decide that."""

import json
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

from derive import Flag, Table, listed_flags

COMPONENTS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"]
# These would end the program on purpose, or undo what it needs to start in the lab.
LEFT_OUT = re.compile(
    r"help|version|config|root-dir|cert-dir|master|secure-port|etcd-servers|etcd-prefix|advertise-address"
    r"|tls-cert-file|tls-private-key-file|service-account-(issuer|key-file|signing-key-file)"
)
ZEROES = {"": "false", "duration": "0s", "quantity": "0", "Level": "0"}
MALFORMED = {"": "yes", "duration": "30", "int": "1k", "int32": "1.5", "ip": "192.0.2", "float32": "fast"}


@dataclass
class Case:
    programs: Path
    component: str
    # `@` stands for a directory that holds `file`.
    flags: dict[str, str]
    settings: dict[str, object] = field(default_factory=dict)
    file: str = ""

    def __str__(self) -> str:
        flags = [f"--{name}={value}" for name, value in self.flags.items()]
        return " ".join(
            [self.programs.name, self.component, *flags, json.dumps(self.settings) * bool(self.settings), self.file]
        ).strip()


def minor_of(programs: Path) -> str:
    return programs.name.rsplit(".", 1)[0]


def default_value(flag: Flag) -> str:
    if shown := re.findall(r"\(default ([^()]*)\)(?:$| \(DEPRECATED)", flag.help.strip()):
        return str(shown[-1]).strip('"[]')
    return "0" if re.fullmatch(r"(int|float)\d*", flag.type) else ZEROES.get(flag.type, "")


class Sampler:
    """Draws names that a release has, and names that it most likely has not."""

    def __init__(self, releases: list[Path], seed: int) -> None:
        self.random = random.Random(seed)
        self.releases = releases
        self.flags = {
            (programs, component): {
                name: flag for name, flag in listed_flags(programs / component).items() if not LEFT_OUT.fullmatch(name)
            }
            for programs in releases
            for component in COMPONENTS
        }
        self.gates, self.plugins = Table("feature-gates").rows, Table("admission-plugins").rows

    def misspelt(self, name: str) -> str:
        at = self.random.randrange(1, max(2, len(name)))
        return self.random.choice([name[:at] + name[at + 1 :], name[:at] + "s" + name[at:]])

    def flag(self, programs: Path, is_valid: bool) -> Case:
        component = self.random.choice(COMPONENTS)
        own = self.flags[programs, component]
        name = self.random.choice(sorted(own))
        value = default_value(own[name])
        fault = "" if is_valid else self.random.choice(["release", "release", "component", "spelling", "value"])
        if fault in ["release", "component"]:
            lists = [
                flags
                for (at, owner), flags in self.flags.items()
                if (owner == component if fault == "release" else at == programs)
            ]
            others = {other: flag for flags in lists for other, flag in flags.items() if other not in own}
            if others:
                name = self.random.choice(sorted(others))
                return Case(programs, component, {name: default_value(others[name])})
        if fault == "value":
            name = self.random.choice(sorted(name for name, flag in own.items() if flag.type in MALFORMED))
            return Case(programs, component, {name: MALFORMED[own[name].type]})
        return Case(programs, component, {self.misspelt(name) if fault else name: value})

    def gate(self, programs: Path, is_valid: bool) -> Case:
        cells = {name: row[minor_of(programs)] for (name,), row in self.gates.items()}
        fault = "" if is_valid else self.random.choice(["release", "release", "lock", "spelling"])
        names = [
            name
            for name, cell in cells.items()
            if bool(cell) != (fault == "release") and (fault != "lock" or "locked" in cell)
        ]
        name = self.random.choice(names)
        is_on = (":on" in cells[name]) != (fault == "lock") if "locked" in cells[name] else self.random.random() < 0.5
        entry = f"{self.misspelt(name) if fault == 'spelling' else name}={str(is_on).lower()}"
        return Case(programs, self.random.choice(COMPONENTS), {"feature-gates": entry})

    def plugin(self, programs: Path, is_valid: bool) -> Case:
        is_listed = is_valid or self.random.random() < 0.3
        name = self.random.choice(
            [name for (name,), row in self.plugins.items() if bool(row[minor_of(programs)]) == is_listed]
        )
        flag = self.random.choice(["enable-admission-plugins", "disable-admission-plugins"])
        return Case(programs, "kube-apiserver", {flag: self.misspelt(name) if is_listed and not is_valid else name})


def sample(releases: list[Path], seed: int, size: int) -> list[Case]:
    """Distinct cases: 45% flags, 40% gates and 15% plugins, of which every third is meant to be invalid."""
    sampler, cases = Sampler(releases, seed), dict[str, Case]()
    while len(cases) < size:
        [draw] = sampler.random.choices([sampler.flag, sampler.gate, sampler.plugin], [45, 40, 15])
        case = draw(sampler.random.choice(releases), len(cases) % 3 != 0)
        cases[str(case)] = case
    return list(cases.values())


def dependent_gates(releases: list[Path]) -> list[Case]:
    """Each gate that has a part in a dependency, against its default. Before 1.35 few of those are enforced."""
    involved = {name for pair in Table("feature-gate-dependencies", 2).rows for name in pair}
    return [
        Case(programs, component, {"feature-gates": f"{name}={str(':on' not in cell).lower()}"})
        for programs in releases
        for (name,), row in Table("feature-gates").rows.items()
        if (cell := row[minor_of(programs)]) and "locked" not in cell and name in involved
        for component in ["kube-apiserver", "kubelet"]
    ]


def special_cases(releases: list[Path]) -> list[Case]:
    """Values, gated settings and configuration files, each on every release."""
    settings: list[dict[str, object]] = [
        {"imagePullCredentialsVerificationPolicy": "NeverVerify"},
        {"enableSystemLogQuery": True},
        {"imageMaximumGCAge": "100h"},
        {"crashLoopBackOff": {"maxContainerRestartPeriod": "30s"}},
        {"cpuCFSQuotaPeriod": "50ms"},
        {"cpuCFSQuotaPeriod": "100ms"},
        {"memorySwap": {"swapBehavior": "UnlimitedSwap"}},
        {"memorySwap": {"swapBehavior": "LimitedSwap"}},
        {"shutdownGracePeriod": "30s", "featureGates": {"GracefulNodeShutdown": False}},
        {"serverTLSBootstrap": True, "featureGates": {"RotateKubeletServerCertificate": False}},
        {"maxPods": -1},
        {"maxPods": "60"},
        {"kubeReserved": {"cpu": 1}},
        {"syncFrequency": "1d"},
        {"imageGCHighThresholdPercent": 101},
        {"hairpinMode": "veth"},
        {"topologyManagerPolicy": "single"},
        {"tlsMinVersion": "1.2"},
    ]
    flags = [
        ("kubelet", {"cloud-provider": "external"}),
        ("kubelet", {"max_pods": "60"}),
        ("kubelet", {"node-labels": "node-role.kubernetes.io/a="}),
        ("kubelet", {"node-labels": "a=b c"}),
        ("kubelet", {"feature-gates": "kube:KMSv1=true"}),
        ("kube-scheduler", {"feature-gates": "kube:KMSv1=true"}),
        ("kube-scheduler", {"feature-gates": "KMSv1"}),
        ("kube-scheduler", {"feature-gates": "KMSv1=1, AllBeta=true,"}),
        ("kube-scheduler", {"tls-min-version": "TLS12"}),
        ("kube-apiserver", {"cloud-provider": "external"}),
        ("kube-apiserver", {"authorization-mode": "Node,RABC"}),
        ("kube-apiserver", {"enable-admission-plugins": "NodeRestriction, PodSecurity"}),
        ("kube-apiserver", {"enable-admission-plugins": "Priority", "disable-admission-plugins": "Priority"}),
        ("kube-apiserver", {"enable-admission-plugins": "EventRateLimit"}),
        ("kube-apiserver", {"enable-admission-plugins": "ImagePolicyWebhook"}),
    ]

    def scheduler(version: str, score: dict[str, object]) -> tuple[str, dict[str, str], object]:
        head = {"apiVersion": f"kubescheduler.config.k8s.io/{version}", "kind": "KubeSchedulerConfiguration"}
        return "kube-scheduler", {"config": "@/file"}, head | {"profiles": [{"plugins": {"score": score}}]}

    def encryption(provider: dict[str, object]) -> tuple[str, dict[str, str], object]:
        head = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
        resources = [{"resources": ["secrets"], "providers": [provider]}]
        return "kube-apiserver", {"encryption-provider-config": "@/file"}, head | {"resources": resources}

    key = {"name": "a", "secret": "MDEyMzQ1Njc4OWFiY2RlZg=="}
    files = [
        scheduler("v1beta3", {}),
        scheduler("v1", {"enabled": [{"name": "SelectorSpread"}]}),
        scheduler("v1", {"disabled": [{"name": "SelectorSpread"}]}),
        encryption({"kms": {"name": "a", "endpoint": "unix:///run/none.sock"}}),
        encryption({"aescbc": {"keys": [key | {"typo": "1"}]}}),
        encryption({"secretbox": {"keys": [key]}}),
    ]
    cases = []
    for programs in releases:
        # The kubelet only logs a setting that it does not have, where capiler's own kinds refuse it.
        known = {path for (path,), row in Table("kubelet-config-fields").rows.items() if row[minor_of(programs)]}
        cases += [Case(programs, "kubelet", {}, fields) for fields in settings if known.issuperset(fields)]
        # Later kubelets refuse it only once they have reached a container runtime.
        if minor_of(programs) <= "1.32":
            cases.append(Case(programs, "kubelet", {"cloud-provider": "vsphere"}))
        cases += [Case(programs, component, given) for component, given in flags]
        cases += [Case(programs, component, given, file=json.dumps(content)) for component, given, content in files]
    return cases
