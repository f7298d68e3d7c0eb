//! Manifests as editors and other tools save them.

use capiler::{Code, Options, Report, Sources, compile};
use serde_json::json;

use crate::support::*;

/// Every file of every machine.
fn output(content: impl Into<Vec<u8>>) -> Result<Vec<Vec<u8>>, Report> {
    let mut sources = Sources::new();
    sources.add("a", content);
    let model = compile(sources, &Options::new())?;
    let rendered: Vec<_> = model.machines().map(|machine| machine.render().unwrap()).collect();
    Ok(rendered.iter().flat_map(|machine| machine.files().map(|(_, content)| content.to_vec())).collect())
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(unit).collect()
}

/// With what a server and its webhooks add.
fn from_server(manifests: &str) -> serde_json::Value {
    let objects = documents(manifests).into_iter().map(|document| {
        let mut object = json!(document);
        object["status"] = json!({"ready": true, "conditions": [{"type": "Ready"}]});
        for (field, value) in [
            ("uid", json!("0a1b")),
            ("creationTimestamp", json!("2027-01-01T00:00:00Z")),
            ("managedFields", json!([{"manager": "kubectl", "fieldsV1": {"f:spec": {".": {}}}}])),
            (
                "ownerReferences",
                json!([{"apiVersion": "a/v1", "kind": "Cluster", "name": "a", "uid": "1", "controller": true}]),
            ),
        ] {
            object["metadata"][field] = value;
        }
        if object["kind"] == "MachineDeployment" {
            let labels = &mut object["spec"]["template"]["metadata"]["labels"];
            (labels["cluster.x-k8s.io/cluster-name"], labels["cluster.x-k8s.io/deployment-name"]) =
                (json!("a"), json!("b"));
        }
        if let Some(config) = object.pointer_mut("/spec/kubeadmConfigSpec") {
            config["clusterConfiguration"]["scheduler"] = json!({});
            config["joinConfiguration"]["discovery"] = json!({});
            config["joinConfiguration"]["nodeRegistration"]["imagePullPolicy"] = json!("IfNotPresent");
        }
        object
    });
    json!({"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": objects.collect::<Vec<_>>()})
}

#[test]
fn other_ways_of_saving_give_the_same_bytes() {
    for clean in [QUICKSTART, PLAIN_VMS, VSPHERE, DCS, HCS, ANY_PROVIDER] {
        let reversed: Vec<_> =
            clean.split("\n---\n").collect::<Vec<_>>().into_iter().rev().map(|one| format!("{one}\n")).collect();
        let variants = [
            ("BOM and CRLF", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes()),
            (
                "files with BOMs, joined",
                reversed.iter().map(|one| format!("\u{feff}---\n{one}")).collect::<String>().into(),
            ),
            ("UTF-16", utf16(clean, u16::to_le_bytes)),
            ("big-endian UTF-16", utf16(clean, u16::to_be_bytes)),
            ("twice, with empty documents", format!("---\n---\n{clean}...\n---\n# nothing\n---\n{clean}").into()),
            ("Helm", clean.replace("\n---\n", "\n\n---\n# Source: chart/templates/é.yaml\n").into()),
            (
                "kustomize",
                documents(clean)
                    .iter()
                    .map(|one| format!("---\n{}", serde_yaml::to_string(&json!(one)).unwrap()))
                    .collect::<String>()
                    .into(),
            ),
            ("kubectl", serde_yaml::to_string(&from_server(clean)).unwrap().into()),
            ("kubectl's JSON", format!("{:#}", from_server(clean)).replace("\n  ", "\n\t").into()),
            ("a JSON array", json!(documents(clean)).to_string().into()),
        ];
        let expected = output(clean).unwrap();
        for (name, variant) in variants {
            assert!(output(variant).unwrap_or_else(|report| panic!("{name}: {report}")) == expected, "{name}");
        }
    }
}

#[test]
fn unquoted_values_keep_their_spelling() {
    let spec = |entries: &str| output(cloud_config_worker(entries)).unwrap();
    assert_eq!(
        spec("files: [{path: /a, permissions: 0644, content: 1.30}], preKubeadmCommands: [true, no, 0x1F]"),
        spec("files: [{path: /a, permissions: '0644', content: '1.30'}], preKubeadmCommands: ['true', 'no', '0x1F']"),
    );
    assert_eq!(spec("<<: [{verbosity: 1}, {verbosity: 2}]"), spec("verbosity: 1"));
}

#[test]
fn what_cannot_be_read_is_named_at_its_line() {
    let line = QUICKSTART.lines().position(|line| line == "  role: worker").unwrap() + 1;
    for (written, cause) in [
        ("\trole: worker", "tab"),
        ("\u{a0}\u{a0}role: worker", "U+00A0"),
        ("  role:\u{a0}worker", "U+00A0"),
        ("```", "Markdown"),
        ("  role: “worker”", "“worker”"),
    ] {
        let report = output(edit(QUICKSTART, "  role: worker", written)).unwrap_err();
        let is_named = |found: &capiler::Diagnostic| found.line() == Some(line) && found.message().contains(cause);
        assert!(report.diagnostics().iter().any(is_named), "{report}");
    }
    let utf32: Vec<u8> =
        [0xfeff].into_iter().chain(QUICKSTART.chars().map(u32::from)).flat_map(u32::to_le_bytes).collect();
    for content in [utf32, utf16(QUICKSTART, u16::to_le_bytes)[2..].to_vec(), b"# caf\xe9\n".to_vec()] {
        assert_eq!(codes(&output(content).unwrap_err()), [Code::UnreadableText]);
    }
}

#[test]
fn an_object_cut_off_before_its_name_is_an_error() {
    for manifests in [QUICKSTART, ANY_PROVIDER] {
        for (start, marker) in manifests.match_indices("\n---\napiVersion") {
            let first = start + marker.len() - "apiVersion".len();
            let name = first + manifests[first..].find("name:").unwrap() + "name: ".len();
            for end in first + 1..=name {
                assert!(output(&manifests[..end]).is_err(), "{}", &manifests[first..end]);
            }
        }
    }
}

#[test]
fn endless_documents_and_mistakes_are_cut_short() {
    let many = |document: &str| codes(&output(document.repeat(600_000)).unwrap_err());
    assert_eq!(many("---\n"), [Code::InputTooLarge]);
    let mistakes = many("---\n]\n");
    assert!(mistakes.len() == 20_001 && mistakes.contains(&Code::InputTooLarge));
}
