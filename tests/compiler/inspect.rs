//! Reading back userdata, ours and others'.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capiler::{Code, Format, Medium, Options, inspect};

use crate::support::*;

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn outline(content: &str) -> Vec<String> {
    let contents = inspect("a", content).unwrap().with_secrets();
    let line = |item: &serde_json::Value| {
        let [kind, name, detail] = ["kind", "name", "detail"].map(|field| item[field].as_str().unwrap());
        let content = contents.file(name).filter(|_| !detail.ends_with("replaced below"));
        let content = content.map(|content| format!(" = {}", String::from_utf8_lossy(&content)));
        format!("{kind} {name} [{detail}]{}", content.unwrap_or_default())
    };
    listed_items(&contents).iter().map(line).collect()
}

#[test]
fn every_file_of_ours_reads_back_through_every_wrapping() {
    for (format, medium) in [(Format::CloudConfig, Medium::Secret), (Format::Ignition, Medium::GuestInfo)] {
        let node =
            Node::of(&bootable_with(QUICKSTART, Options::new().format(format).medium(medium)), "cp-1.example.org");
        let raw = node.rendered.user_data().as_bytes();
        let packed = node.rendered.file(medium.file_name()).unwrap().to_vec();
        for wrapped in [raw.to_vec(), gzip(raw), BASE64_STANDARD.encode(gzip(raw)).into(), packed] {
            let contents = inspect("a", wrapped).unwrap().with_secrets();
            for (path, file) in &node.files {
                assert_eq!(contents.file(path).unwrap(), file.content, "{path}");
            }
        }
    }
}

#[test]
fn spec_2_3_holds_the_same_files_as_spec_3() {
    let files = |manifests: &str| {
        let rendered = bootable(manifests).machines().next().unwrap().render().unwrap();
        outline(rendered.user_data())
    };
    let manifests = edit(QUICKSTART, "  role: control-plane", "  role: control-plane\n  format: ignition");
    assert_eq!(files(&edit(&manifests, "  users:", "  ignitionVersion: '2.3'\n  users:")), files(&manifests));
}

#[test]
fn keys_are_hidden_unless_asked_for() {
    let node = Node::of(&bootable(QUICKSTART), "cp-2.example.org");
    let all = listed_text(&inspect("a", node.rendered.user_data()).unwrap());
    let encryption = yaml(node.text("/etc/kubernetes/encryption-provider.conf"));
    for secret in [
        node.text("/etc/kubernetes/pki/ca.key").lines().nth(1).unwrap(),
        node.document("JoinConfiguration")["discovery"]["bootstrapToken"]["token"].as_str().unwrap(),
        encryption["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"].as_str().unwrap(),
    ] {
        assert!(!all.contains(secret));
    }
    assert!(all.contains(node.text("/etc/kubernetes/pki/ca.crt")));
}

#[test]
fn a_template_that_is_not_yet_yaml_is_listed() {
    let config = "## template: jinja\n#cloud-config\nhostname: {{ v1.local_hostname }}\n{% if a %}\npackages: [jq]\n{% endif %}\n\
        write_files:\n- {path: /a, permissions: 0600, content: old}\n- path: /a\n  content: \"{{ b[\"c\"] }}\"\n\
        - {path: /b, encoding: gzip, content: !!binary H4sIAAAAAAAAA0sEAEO+t+gBAAAA}\n\
        - {path: /c, encoding: b64, content: '!'}\nruncmd:\n- [echo, a b]\n";
    assert_eq!(
        outline(config),
        [
            "hostname {{ v1.local_hostname }} [hostname]",
            "file /a [0600 root:root, replaced below]",
            "file /a [0644 root:root] = {{ b[\"c\"] }}",
            "file /b [0644 root:root] = a",
            "file /c [0644 root:root, not in its encoding]",
            "setting packages []",
            "command echo 'a b' []",
        ]
    );
}

#[test]
fn ignition_2_is_listed_with_the_configs_inside_it() {
    let config = r#"{"ignition": {"version": "2.3.0", "config": {"append": [
        {"source": "https://me:pw@example.org/a?b"},
        {"source": "data:,%7B%22ignition%22%3A%7B%22version%22%3A%222.2.0%22%7D%2C%22passwd%22%3A%7B%22users%22%3A%5B%7B%22name%22%3A%22core%22%7D%5D%7D%7D"}]}},
      "storage": {"files": [{"filesystem": "oem", "path": "/a", "mode": 384, "append": true, "contents": {"source": "data:,a%20b"}}]},
      "systemd": {"units": [{"name": "a.service", "enable": true, "dropins": [{"name": "b.conf", "contents": "c"}]}]}}"#;
    assert_eq!(
        outline(config),
        [
            "user core [SSH keys: 0]",
            "file oem:/a [0600 root:root, appended] = a b",
            "unit a.service [enabled]",
            "unit a.service.d/b.conf [drop-in] = c",
            "config https://example.org/a []",
        ]
    );
}

#[test]
fn a_mime_archive_is_listed_part_by_part() {
    let archive = "Content-Type: multipart/mixed; boundary=\"==B==\"\r\nMIME-Version: 1.0\r\n\r\n--==B==\r\n\
        Content-Type: text/cloud-config\r\nContent-Transfer-Encoding: base64\r\n\r\nI2Nsb3VkLWNvbmZpZwpydW5jbWQ6IFthXQo=\r\n\
        --==B==\r\nContent-Type: text/x-shellscript\r\n\r\n#!/bin/sh\r\nb\r\n--==B==--\r\n";
    assert!(inspect("a", archive).unwrap().to_text().starts_with("a: MIME archive, cloud-config, script\n"));
    assert_eq!(outline(archive), ["command a []", "command #!/bin/sh\nb []"]);
}

#[test]
fn a_mime_part_is_known_by_its_type_and_an_unknown_one_is_still_listed() {
    let part = |kind, content| format!("--B\nContent-Type: text/{kind}\n\n{content}\n");
    let parts = [
        part("cloud-config", "runcmd: [a]"),
        part("x-include-url", "file:///etc/b"),
        part("part-handler", "def c(): 1"),
    ];
    assert_eq!(
        outline(&format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n{}--B--", parts.concat())),
        ["config file:///etc/b []", "setting part 3 [of another type]", "command a []"]
    );
}

#[test]
fn anything_else_is_refused_without_being_shown() {
    let bomb = gzip(&[0; 1 << 20]).repeat(100);
    let onion = (0..20).fold(b"#cloud-config".to_vec(), |inner, _| gzip(&inner));
    for (content, code) in [
        (QUICKSTART.into(), Code::UnknownUserData),
        (Vec::new(), Code::UnknownUserData),
        ("#cloud-config\na: MARKER: b\n".into(), Code::YamlSyntax),
        ("{\"ignition\": {\"MARKER\"".into(), Code::YamlSyntax),
        (gzip(b"#cloud-config")[..20].to_vec(), Code::InvalidContent),
        (bomb, Code::InputTooLarge),
        (onion, Code::InputTooLarge),
    ] {
        let report = inspect("a", content).unwrap_err();
        assert!(codes(&report) == [code] && !report.to_string().contains("MARKER"), "{report}");
    }
}
