//! Each mistake gets one diagnostic with a code, a place and a fix.

use std::collections::BTreeSet;

use capiler::{Code, Options, Sources, compile};

use crate::support::*;

fn cases() -> Vec<(Code, String)> {
    let quick = |from, to| edit(QUICKSTART, from, to);
    let spec = |entries: &str| small_cluster("", &format!("kubeadm: {{{entries}}}"));
    let disks = |list: &str| small_cluster("", &format!("disks: [{list}]"));
    let vsphere =
        |from, to| edit(&VSPHERE.replace("type: internal", "type: external").replace(", vrid: 71", ""), from, to);
    let bomb: String =
        (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))).collect();
    let encryption = "/etc/kubernetes/encryption-provider.conf";
    vec![
        (Code::UnreadableText, quick("example.org]", "example.org]\0")),
        (Code::InputTooLarge, format!("a0: &a0 {}\n{bomb}", "x".repeat(5000))),
        (Code::InputTooLarge, "[".repeat(200) + &"]".repeat(200)),
        (Code::YamlSyntax, quick("  role: worker", "\trole: worker")),
        (Code::YamlSyntax, quick("[example.org]", "[example.org")),
        (Code::DuplicateKey, quick("  role: worker", "  role: worker\n  role: worker")),
        (Code::InvalidObject, quick("  name: quickstart-workers\n", "")),
        (Code::InvalidObject, quick("kind: NodePool\n", "")),
        (Code::UnknownKind, quick("kind: NodePool", "kind: Nodepool")),
        (Code::UnknownKind, quick("capiler.dev/v1\nkind: NodePool", "capiler.de/v1\nkind: NodePool")),
        (Code::UnknownKind, edit(HCS, "kind: MachineDeployment", "kind: MachineDeploymnet")),
        (Code::DuplicateObject, quick("name: quickstart-workers", "name: quickstart-cp")),
        (Code::WrongType, quick("vrid: 51", "vrid: '51'")),
        (Code::WrongType, quick("nameservers: [192.0.2.2]", "nameservers: 192.0.2.2")),
        (Code::WrongType, spec("preKubeadmCommands: [echo a: b]")),
        (Code::UnknownField, quick("gateway:", "gatway:")),
        (Code::UnknownField, quick("{hostname: cp-2", "{hostnme: cp-2")),
        (Code::UnknownField, edit(HCS, "  replicas: 1", "  replicsa: 1")),
        (Code::MissingField, quick("  version: v1.34.3\n", "")),
        (Code::MissingField, quick("{hostname: cp-2.example.org, ", "{")),
        (Code::MissingField, quick(", address: 192.0.2.22/24", "")),
        (Code::MissingField, disks("{name: d, device: /dev/sdb, mountPath: /a}")),
        (
            Code::ConflictingFields,
            edit(DCS, "  networkType:", "  controlPlaneEndpoint: {host: 192.0.2.9}\n  networkType:"),
        ),
        (Code::ConflictingFields, cloud_config_worker("joinConfiguration: {controlPlane: {}}")),
        (Code::IgnoredField, spec("clusterConfiguration: {imageRepository: r}")),
        (Code::Unsupported, quick("capiler.dev/v1\nkind: NodePool", "capiler.dev/v2\nkind: NodePool")),
        (Code::InvalidValue, quick("vrid: 51", "vrid: 256")),
        (Code::InvalidValue, quick("role: worker", "role: workers")),
        (Code::InvalidValue, small_cluster(r#"users: [{name: a, sudo: "ALL\nb ALL"}]"#, "")),
        (Code::InvalidName, quick("cp-2.example.org", "CP_2.example.org")),
        (Code::InvalidName, quick("cp-2.example.org", "../../escape")),
        (
            Code::InvalidName,
            QUICKSTART.replace("name: quickstart\n", "name: ..\n").replace("cluster: quickstart", "cluster: .."),
        ),
        (
            Code::InvalidName,
            vsphere("shop-cp-1.example.org", "a-host-with-a-name-of-thirty-nine-chars.in-a-long-domain.example.org"),
        ),
        (Code::InvalidName, disks("{name: a/b, serial: s}")),
        (Code::InvalidAddress, quick("192.0.2.12/24", "192.0.2.12")),
        (Code::InvalidAddress, quick("192.0.2.12/24", "192.0.2.255/24")),
        (Code::InvalidAddress, quick("host: 192.0.2.10", "host: 192.0.2.10:6443")),
        (Code::InvalidAddress, edit(DCS, "mask: \"24\"", "mask: 255.255.255.0")),
        (Code::InvalidMode, spec("files: [{path: /a, permissions: rw}]")),
        (Code::InvalidMode, spec("files: [{path: /a, permissions: 420}]")),
        (Code::InvalidPath, spec("files: [{path: etc/a}]")),
        (Code::InvalidPath, disks("{name: d, serial: s, mountPath: /a/..}")),
        (Code::InvalidVersion, quick("v1.34.3", "1.30")),
        (Code::InvalidContent, spec("files: [{path: /a, encoding: base64, content: '!'}]")),
        (Code::DanglingReference, quick("cluster: quickstart\n  role: worker", "cluster: quickstrat\n  role: worker")),
        (Code::DanglingReference, edit(HCS, "configPoolRef: {name: bank-cp}", "configPoolRef: {name: bank-pc}")),
        (Code::DanglingReference, edit(HCS, "kind: HCSCluster, name", "kind: HSCCluster, name")),
        (
            Code::DanglingReference,
            edit(
                HCS,
                "Template\nmetadata: {name: bank-workers, namespace: clusters}",
                "Template\nmetadata: {name: bank-workers, namespace: b}",
            ),
        ),
        (Code::NoControlPlane, quick("role: control-plane", "role: worker")),
        (Code::MissingEndpoint, edit(HCS, "vipAddress: 10.50.0.10, ", "")),
        (Code::TooFewSlots, edit(HCS, "replicas: 3", "replicas: 5")),
        (
            Code::SharedPool,
            vsphere("machineConfigPoolRef: {name: shop-workers}", "machineConfigPoolRef: {name: shop-cp}"),
        ),
        (Code::DuplicateAddress, quick("192.0.2.22/24", "192.0.2.11/25")),
        (Code::DuplicateAddress, quick("192.0.2.22/24", "192.0.2.10/24")),
        (Code::DuplicateHostname, quick("worker-2.example.org", "cp-1.example.org")),
        (Code::DuplicateHostname, quick("worker-2.example.org", "cp-1.other.org")),
        (Code::DuplicatePath, spec("files: [{path: /a}, {path: //a}]")),
        (Code::DuplicatePath, spec("files: [{path: /etc/hosts/a}]")),
        (Code::DuplicatePath, disks("{name: a, serial: a, mountPath: /a}, {name: b, serial: b, mountPath: /a/}")),
        (Code::DuplicateDisk, disks("{name: a, serial: s}, {name: b, serial: s}")),
        (Code::AddressFamily, small_cluster("clusterNetwork: {services: ['fd00:2::/112', 10.96.0.0/16]}", "")),
        (
            Code::ForbiddenLabel,
            spec(
                "joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {node-labels: node-role.kubernetes.io/a=}}}",
            ),
        ),
        (Code::TooManyNameservers, quick("[192.0.2.2]", "[192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.5]")),
        (Code::VipNeedsPlatform, VSPHERE.to_owned()),
        (Code::FormatRefused, cloud_config_worker("format: ignition")),
        (Code::UnsupportedByFormat, ignition_worker("bootCommands: [a]")),
        (
            Code::UnsupportedByFormat,
            ignition_worker("diskSetup: {partitions: [{device: /dev/sdb, diskLayout: [{percentage: 50}]}]}"),
        ),
        (Code::UnsupportedByFormat, ignition_worker("mounts: [[swap]]")),
        (
            Code::UnsupportedByKubeadm,
            small_cluster("", "version: v1.30.3, kubeadm: {joinConfiguration: {timeouts: {discoverySeconds: 1}}}"),
        ),
        (Code::InvalidJinja, cloud_config_worker("preKubeadmCommands: ['echo ${#a}']")),
        (Code::UnresolvedPlaceholder, ignition_worker("preKubeadmCommands: ['echo {{ ds.meta_data.uuid }}']")),
        (
            Code::UnresolvedPlaceholder,
            spec("joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {provider-id: PROVIDER_ID}}}"),
        ),
        (Code::GeneratedFileReplaced, spec("files: [{path: /etc/hosts}]")),
        (
            Code::UserFileReplaced,
            vsphere("    files:\n", "    files:\n      - path: /etc/kubernetes/pki/kubelet.crt\n"),
        ),
        (
            Code::UnguardedOverwrite,
            small_cluster("kubeadm: {diskSetup: {partitions: [{device: /dev/sdb, overwrite: true}]}}", ""),
        ),
        (
            Code::InvalidEncryption,
            small_cluster(
                &format!(
                    "kubeadm: {{files: [{{path: {encryption}}}], clusterConfiguration: {{apiServer: {{extraArgs: {{encryption-provider-config: {encryption}}}, extraVolumes: [{{name: a, hostPath: /etc, mountPath: /etc}}]}}}}}}"
                ),
                "",
            ),
        ),
        (Code::EncryptionNotWired, edit(HCS, "mountPath: /etc/kubernetes,", "mountPath: /etc/other,")),
        (Code::ControlPlaneEdit, edit(HCS, "vipSubnetName: nodes", "vipDomainName: api.example.org")),
        (Code::MissingSecret, vsphere("key: kubelet.json", "key: kubelet.jsno")),
        (Code::InvalidSecret, vsphere("stringData:", "data:")),
    ]
}

#[test]
fn each_mistake_gives_one_diagnostic_with_a_place_and_a_fix() {
    let (mut text, mut wrong) = (String::new(), String::new());
    for (code, manifests) in cases() {
        let report = diagnose(&manifests);
        let is_helpful = report.diagnostics().iter().all(|found| found.line().is_some() && found.help().is_some());
        if codes(&report) != [code] || !is_helpful {
            wrong += &format!("expected one {code}, and got:\n{report}\n\n");
        }
        text += &format!("{report}\n\n");
    }
    assert!(wrong.is_empty(), "{wrong}");
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("diagnostics", text);
    });
}

#[test]
fn every_code_has_a_case() {
    // These need options or key material, and are tested beside them.
    let elsewhere = [
        Code::NoCluster,
        Code::FormatOverridden,
        Code::MissingKeyMaterial,
        Code::ExpiredToken,
        Code::ExpiredCertificate,
        Code::UserDataTooLarge,
    ];
    let covered: BTreeSet<_> = cases().into_iter().map(|(code, _)| code).chain(elsewhere).collect();
    assert_eq!(covered, Code::ALL.iter().copied().collect());
}

#[test]
fn the_reference_lists_every_code() {
    let page = include_str!("../../docs/diagnostics.md");
    let rows: String = Code::ALL.iter().map(|code| format!("| `{code}` | {} |\n", code.summary())).collect();
    assert!(page.ends_with(&format!("|---|---|\n{rows}")), "docs/diagnostics.md must end with these rows:\n{rows}");
}

#[test]
fn input_without_the_cluster_is_an_error() {
    assert_eq!(codes(&diagnose("{apiVersion: v1, kind: ConfigMap}")), [Code::NoCluster]);
    assert_eq!(codes(&try_compile(QUICKSTART, &Options::new().cluster("other")).unwrap_err()), [Code::NoCluster]);
}

#[test]
fn all_mistakes_are_reported_at_once_across_files() {
    let mut manifests = edit(QUICKSTART, "vrid: 51", "vrid: many");
    for (from, to) in [
        ("cp-2.example", "CP-2.example"),
        ("192.0.2.13/24", "192.0.2.300/24"),
        ("192.0.2.22/24", "192.0.2.21/24"),
        ("shell:", "shel:"),
    ] {
        manifests = edit(&manifests, from, to);
    }
    let mut sources = Sources::new();
    sources.add("a.yaml", manifests).add("b.yaml", format!("a: [\n---\n{}", edit(HCS, "replicas: 3", "replicas: 9")));
    let report = compile(sources, &Options::new()).unwrap_err();
    let expected = [
        Code::WrongType,
        Code::UnknownField,
        Code::InvalidName,
        Code::InvalidAddress,
        Code::DuplicateAddress,
        Code::YamlSyntax,
        Code::TooFewSlots,
    ];
    assert_eq!(codes(&report), expected, "{report}");
    let line = QUICKSTART.lines().position(|line| line.contains("cp-2")).unwrap() + 1;
    let name = &report.diagnostics()[2];
    assert_eq!((name.file(), name.line(), name.column()), (Some("a.yaml"), Some(line), Some(18)));
}

#[test]
fn no_diagnostic_shows_a_secret() {
    let secret = |body: &str| format!("{QUICKSTART}---\napiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{body}");
    let inputs = [
        secret("stringData:\n  a: MARKER: b\n"),
        secret("stringData:\n  a: |\n    x\n   MARKER\n"),
        secret("stringData: {a: MARKER, a: MARKER}"),
        secret("stringData: {a: [MARKER]}"),
        secret("stringData: MARKER"),
        format!("{QUICKSTART}---\nmine: MARKER\n"),
        small_cluster("users: [{name: 'a b', passwd: MARKER}]", ""),
        small_cluster("users: [{name: a, pasword: MARKER}]", ""),
        small_cluster("users: [{name: a, passwd: \"MARKER\\nMARKER\"}]", ""),
        small_cluster("kubeadm: {files: [{content: MARKER, encoding: gzip, path: a}]}", ""),
        small_cluster("kubeadm: {files: [{path: /a, contnet: MARKER}]}", ""),
        cloud_config_worker("preKubeadmCommands: ['curl https://a:MARKER@b ${#c}']"),
    ];
    for input in inputs {
        let report = diagnose(&input);
        assert!(
            !report.diagnostics().is_empty() && !format!("{report}{}", report.to_json()).contains("MARKER"),
            "{report}"
        );
    }
}

#[test]
fn files_saved_in_other_ways_give_the_same_bytes() {
    let output = |content: Vec<u8>| -> Vec<_> {
        let mut sources = Sources::new();
        sources.add("a", content);
        compile(sources, &Options::new())
            .unwrap()
            .machines()
            .map(|machine| machine.render().unwrap().sha256())
            .collect()
    };
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": documents(VSPHERE)});
    let variants = [
        format!("\u{feff}{}", VSPHERE.replace('\n', "\r\n")).into_bytes(),
        [0xfeff].into_iter().chain(VSPHERE.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        format!("---\n---\n{VSPHERE}---\n# nothing\n---\n{VSPHERE}").into_bytes(),
        edit(VSPHERE, "joinConfiguration: *node", "joinConfiguration: {<<: *node}").into_bytes(),
        list.to_string().into_bytes(),
    ];
    for variant in variants {
        assert_eq!(output(variant), output(VSPHERE.into()));
    }
}
