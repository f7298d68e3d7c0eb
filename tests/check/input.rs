//! Text and objects that cannot be read.

use capiler::Code::*;
use capiler::{Options, Report, Sources, Variables, compile};

use crate::manifests::*;
use crate::support::*;

const DRAIN_RULE: &str = "---\n{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDrainRule, metadata: {name: a}}\n";

fn nested_aliases(levels: usize) -> String {
    let level = |level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
    let aliases: String = (1..=levels).map(level).collect();
    format!("apiVersion: v1\nkind: ConfigMap\na0: &a0 {}\n{aliases}---\n{QUICKSTART}", "x".repeat(5000))
}

fn nested_lists(depth: usize) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\na: {}{}\n---\n{QUICKSTART}", "[".repeat(depth), "]".repeat(depth))
}

/// The quick start as a template, with this for its VRID.
fn template(vrid: &str) -> Report {
    let variables = Variables::parse("vars", "BIG=351\nLINES='\n\n'").unwrap();
    let mut sources = Sources::new();
    sources.add_template(
        "cluster.yaml",
        format!("${{LINES}}{}", edit(QUICKSTART, "51}", &format!("{vrid}\n      }}"))),
        &variables,
    );
    compile(sources, &Options::new()).map_or_else(|report| report, |model| model.report().clone())
}

fn commands(count: usize) -> String {
    spec(&format!("preKubeadmCommands: [{}]", "a, ".repeat(count)))
}

fn running(options: Options) -> Report {
    let manifests = edit(ANY_PROVIDER, "spec:", "status: {initialization: {controlPlaneInitialized: true}}\nspec:");
    try_compile(&manifests, &options.bootable(now())).unwrap().report().clone()
}

fn inspected(content: &str) -> Report {
    capiler::inspect("user-data", content).err().unwrap_or_default()
}

#[test]
#[rustfmt::skip]
fn input() {
    let quick = |code, from, failing, near_miss| Case::edit(code, QUICKSTART, from, failing, near_miss);
    prove("input", [
        quick(UnreadableText, "# replace", "# \0", "# é"),
        Case::of(InputTooLarge, &nested_aliases(11), &nested_aliases(2)),
        Case::of(InputTooLarge, &nested_lists(2000), &nested_lists(100)),
        Case::of(InputTooLarge, &commands(2001), &commands(2000)),
        Case::edit(InputTooLarge, ANY_PROVIDER, "replicas: 2", "replicas: 100000", "replicas: 20"),
        Case::of(InputTooLarge, &nested_lists(200), &nested_lists(20)),
        Case::new(UndefinedVariable, template("${VRID} # ${A}"), template("${VRID:=51}")),
        Case::new(InvalidVariable, template("${VRID-51}"), template("${VRID:-51}")),
        Case::new(InvalidValue, template("${BIG}"), template("${BIG:1}")),
        Case::new(UnknownUserData, inspected("runcmd: []"), inspected("#cloud-config\nruncmd: []")),
        quick(YamlSyntax, "  role: worker", "\trole: worker", "  role: worker\t"),
        quick(YamlSyntax, "[example.org]", "[example.org", "[example.org,]"),
        quick(DuplicateKey, "  role: worker", "  role: worker\n  role: worker", "  role: worker\n  # role: worker"),
        quick(InvalidObject, "  name: quickstart-workers", "  name:", "  name: w"),
        quick(InvalidObject, "kind: NodePool", "", "kind: 'NodePool'"),
        quick(UnknownKind, "kind: NodePool", "kind: Nodepool", "kind: NodePool"),
        quick(UnknownKind, "capiler.dev/v1\nkind: NodePool", "capiler.de/v1\nkind: NodePool", "capiler.dev/v1\nkind: NodePool"),
        Case::of(UnknownKind, &edit(HCS, "kind: MachineDeployment", "kind: MachineDeploymnet"), &format!("{HCS}{DRAIN_RULE}")),
        Case::of(UnknownKind, &edit(HCS, "kind: MachineDeployment", "kind: Deployments"), &format!("{HCS}{DRAIN_RULE}")),
        Case::edit(UnknownKind, HCS, "kind: Cluster", "kind: Ｃｌｕｓｔｅｒ", "kind: Cluster"),
        Case::edit(UnknownKind, HCS, "cluster.x-k8s.io/v1beta1\nkind: MachineD", "apps/v1\nkind: MachineD", "cluster.x-k8s.io/v1beta1\nkind: MachineD"),
        Case::new(AlreadyRunning, running(Options::new()), running(Options::new().initialized())),
        quick(DuplicateObject, "name: quickstart-workers", "name: quickstart-cp", "name: quickstart"),
        quick(WrongType, "vrid: 51", "vrid: '51'", "vrid: 0x33"),
        quick(WrongType, "[192.0.2.2]", "192.0.2.2", "['192.0.2.2']"),
        Case::with(WrongType, spec, "preKubeadmCommands: [echo a: b]", "preKubeadmCommands: ['echo a: b']"),
        quick(UnknownField, "gateway:", "gatway:", "gateway:"),
        quick(UnknownField, "{hostname: cp-2", "{hostnme: cp-2", "{'hostname': cp-2"),
        Case::edit(UnknownField, HCS, "  replicas: 1", "  replicsa: 1", "  paused: false"),
        quick(MissingField, "version: v1.34.3", "", "version: 1.34.3"),
        quick(MissingField, "{hostname: cp-2.example.org, ", "{", "{hostname: cp-2, "),
        quick(MissingField, ", address: 192.0.2.22/24", "", ", network: {dhcp4: true}"),
        Case::with(MissingField, disks, "{name: d, device: /dev/sdb, mountPath: /a}", "{name: d, device: /dev/disk/by-id/a, mountPath: /a}"),
        quick(Unsupported, "v1\nkind: NodePool", "v2\nkind: NodePool", "v1\nkind: NodePool"),
    ]);
}
