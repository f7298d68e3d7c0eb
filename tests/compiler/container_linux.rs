//! `additionalConfig`, and Ignition 2.3.

use capiler::Code;
use serde_json::{Value, json};

use crate::support::*;

/// A cluster whose worker `w` has this `additionalConfig`, which ends the file.
fn with_config(cluster: &str, kubeadm: &str, config: &str) -> String {
    let indented: String = config.lines().map(|line| format!("          {line}\n")).collect();
    let manifests = small_cluster(cluster, "");
    format!(
        "{}spec:
  cluster: c
  role: worker
  machines: [{{hostname: w, address: 192.0.2.21/24}}]
  kubeadm:
    <<: {{format: ignition, {kubeadm}}}
    ignition:
      containerLinuxConfig:
        additionalConfig: |
{indented}",
        &manifests[..manifests.rfind("spec:").unwrap()]
    )
}

fn ignition(manifests: &str) -> Value {
    let model = bootable(manifests);
    serde_json::from_str(model.slot("c", "w").unwrap().render().unwrap().user_data()).unwrap()
}

/// The entries of a list that have this value for `key`.
fn named<'v>(list: &'v Value, key: &str, name: &str) -> Vec<&'v Value> {
    list.as_array().unwrap().iter().filter(|entry| entry[key] == name).collect()
}

const EVERYTHING: &str = r#"
ignition: {timeouts: {http_total: 30}, config: {append: [{source: "https://example.org/more.ign"}]}}
storage:
  disks: [{device: /dev/sdb, wipe_table: true, partitions: [{label: A, size: 2GiB}, {label: B}]}]
  filesystems: [{name: oem, mount: {device: /dev/disk/by-label/OEM, format: btrfs}}]
  files:
    - {path: /grub.cfg, filesystem: oem, append: true, contents: {inline: quiet}}
    - {path: /etc/a, mode: 0600, user: {id: 7}, contents: {inline: later}}
    - {path: /etc/a, append: true, contents: {inline: " still"}}
    - {path: /opt/b, contents: {remote: {url: "https://example.org/b.gz", compression: gzip}}}
  links: [{path: /etc/resolv.conf, target: /run/resolv.conf, overwrite: true}]
networkd: {units: [{name: 10-a.network, contents: "[Match]"}]}
systemd:
  units:
    - {name: kubeadm.service, enabled: true, dropins: [{name: a.conf, contents: "[Unit]"}]}
    - {name: old.service, enable: true}
passwd: {users: [{name: ops, uid: 1200, password_hash: MARKER, ssh_authorized_keys: [one, two]}]}
"#;

fn everything(cluster: &str) -> String {
    let cluster =
        format!("dns: {{nameservers: [192.0.2.2]}}, users: [{{name: ops, sshAuthorizedKeys: [one]}}], {cluster}");
    with_config(&cluster, "files: [{path: /etc/a, content: earlier}]", EVERYTHING)
}

#[test]
fn entries_merge_so_that_each_name_comes_once() {
    let config = ignition(&everything(""));
    assert_eq!(ignition_config::Config::parse_str(&config.to_string()).unwrap().1.len(), 0);
    let (storage, units) = (&config["storage"], &config["systemd"]["units"]);

    let [kubeadm] = named(units, "name", "kubeadm.service")[..] else { panic!("{units}") };
    assert!(kubeadm["contents"].is_string() && kubeadm["dropins"] == json!([{"name": "a.conf", "contents": "[Unit]"}]));
    assert_eq!(named(units, "name", "old.service"), [&json!({"name": "old.service", "enabled": true})]);
    assert_eq!(
        config["passwd"]["users"],
        json!([{"name": "ops", "uid": 1200, "passwordHash": "MARKER", "sshAuthorizedKeys": ["one", "two"]}])
    );

    let [file] = named(&storage["files"], "path", "/etc/a")[..] else { panic!("{storage}") };
    assert_eq!(
        (&file["contents"]["source"], &file["append"][0]["source"]),
        (&json!("data:;base64,bGF0ZXI="), &json!("data:;base64,IHN0aWxs"))
    );
    assert_eq!(named(&storage["files"], "path", "/opt/b")[0]["overwrite"], true);
    assert!(named(&storage["files"], "path", "/etc/resolv.conf").is_empty(), "the link takes its place");
    assert_eq!(named(&storage["files"], "path", "/etc/systemd/network/10-a.network").len(), 1);
    assert_eq!(named(&storage["files"], "path", "/tmp/ignition-oem/grub.cfg").len(), 1);
    assert_eq!(
        storage["filesystems"],
        json!([{"device": "/dev/disk/by-label/OEM", "format": "btrfs", "path": "/tmp/ignition-oem"}])
    );
    assert_eq!(storage["disks"][0]["partitions"], json!([{"label": "A", "sizeMiB": 2048}, {"label": "B"}]));
    assert_eq!(config["ignition"]["timeouts"], json!({"httpTotal": 30}));
}

#[test]
fn a_preview_hides_its_secrets_and_spares_its_disks() {
    let manifests = everything("").replace("https://example.org/b.gz", "https://me:MARKER@example.org/b.gz?sig=MARKER");
    let rendered = preview(&manifests).slot("c", "w").unwrap().render().unwrap();
    assert!(!rendered.user_data().contains("MARKER") && rendered.user_data().contains("is%20a%20preview"));
}

#[test]
fn a_mistake_inside_it_has_its_own_line() {
    for (line, code) in [
        ("storage: {fils: []}", Code::UnknownField),
        ("storage: {files: [{path: a}]}", Code::InvalidPath),
        ("storage: {files: [{path: /a, mode: 644}]}", Code::InvalidMode),
        ("storage: {files: [{path: /a, filesystem: oem}]}", Code::DanglingReference),
        ("storage: {files: [{path: /a, contents: {local: a}}]}", Code::Unsupported),
        ("storage: {files: [{path: /a, contents: {remote: {url: 'ftp://a/b'}}}]}", Code::InvalidValue),
        ("systemd: {units: [{name: kubeadm}]}", Code::InvalidName),
        ("locksmith: {reboot_strategy: 'off'}", Code::Unsupported),
        ("variant: flatcar", Code::InvalidValue),
        ("storage: ]", Code::YamlSyntax),
    ] {
        let manifests = with_config("", "", &format!("# first\n\n{line}"));
        let report = diagnose(&manifests);
        assert_eq!(codes(&report), [code], "{report}");
        assert_eq!(report.diagnostics()[0].line(), Some(manifests.lines().count()), "{report}");
    }
    let under_cloud_config = with_config("", "", "systemd: {}").replace("format: ignition", "format: cloud-config");
    assert_eq!(codes(&diagnose(&under_cloud_config)), [Code::UnsupportedByFormat]);
}

/// The fields of spec 2.3, under the name of the field that holds them.
fn assert_spec_2_3(value: &Value, parent: &str) {
    let node = "filesystem path overwrite user group";
    let allowed = match parent {
        "" => "ignition storage systemd networkd passwd".to_owned(),
        "ignition" => "version config timeouts security".to_owned(),
        "config" => "append replace".to_owned(),
        "timeouts" => "httpResponseHeaders httpTotal".to_owned(),
        "append" => "source verification".to_owned(),
        "contents" => "source compression verification".to_owned(),
        "storage" => "disks raid filesystems files directories links".to_owned(),
        "disks" => "device wipeTable partitions".to_owned(),
        "partitions" => "label number sizeMiB startMiB guid typeGuid".to_owned(),
        "filesystems" => "name mount path".to_owned(),
        "mount" => "device format label uuid options wipeFilesystem".to_owned(),
        "files" => format!("{node} mode append contents"),
        "links" => format!("{node} target hard"),
        "user" | "group" => "id name".to_owned(),
        "systemd" => "units".to_owned(),
        "units" => "name enabled mask contents dropins".to_owned(),
        "dropins" => "name contents".to_owned(),
        "passwd" => "users groups".to_owned(),
        "users" => "name uid passwordHash sshAuthorizedKeys gecos homeDir primaryGroup groups shell".to_owned(),
        _ => String::new(),
    };
    for (name, field) in value.as_object().into_iter().flatten() {
        assert!(allowed.split(' ').any(|known| known == name), "2.3 has no `{name}` in `{parent}`");
        assert_spec_2_3(field, name);
    }
    value.as_array().into_iter().flatten().for_each(|item| assert_spec_2_3(item, parent));
}

#[test]
fn spec_2_3_has_its_own_layout() {
    let config = ignition(&everything("ignitionVersion: '2.3'"));
    assert_spec_2_3(&config, "");
    assert_eq!(config["ignition"]["version"], "2.3.0");
    assert_eq!(config["ignition"]["config"], json!({"append": [{"source": "https://example.org/more.ign"}]}));
    let (files, filesystem) = (&config["storage"]["files"], &config["storage"]["filesystems"][0]);
    assert_eq!(filesystem["mount"]["device"], "/dev/disk/by-label/OEM");
    assert_eq!(named(files, "path", "/grub.cfg")[0]["filesystem"], filesystem["name"]);
    let [whole, appended] = named(files, "path", "/etc/a")[..] else { panic!("{files}") };
    assert_eq!((&whole["filesystem"], &whole["append"]), (&json!("root"), &Value::Null));
    assert_eq!((&appended["append"], &appended["overwrite"]), (&json!(true), &Value::Null));
}

#[test]
fn spec_2_3_never_compresses_a_data_url() {
    let file = "kubeadm: {files: [{path: /a, encoding: gzip+base64, content: H4sIAAAAAAAAA0sEAEO+t+gBAAAA}]}";
    let config = ignition(&small_cluster("ignitionVersion: '2.3'", &format!("format: ignition, {file}")));
    assert_eq!(named(&config["storage"]["files"], "path", "/a")[0]["contents"], json!({"source": "data:;base64,YQ=="}));
}
