//! Reads userdata back with parsers that are not ours, into one description for both formats.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capiler::{Format, Model, Rendered};
use serde::Deserialize;
use serde_yaml::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub content: Vec<u8>,
    pub mode: u32,
    pub owner: String,
    /// Whether it adds to what the image has.
    pub appends: bool,
}

pub struct Node {
    pub rendered: Rendered,
    /// The whole cloud-config or Ignition config.
    pub config: Value,
    /// Units included.
    pub files: BTreeMap<String, File>,
    pub kubeadm: Vec<Value>,
}

impl Node {
    #[track_caller]
    pub fn of(model: &Model, name: &str) -> Self {
        let machine = model.machines().find(|machine| machine.name() == name).expect("a machine of that name");
        Self::read(machine.render().unwrap(), machine.format())
    }

    pub fn read(rendered: Rendered, format: Format) -> Self {
        let config: Value = match format {
            Format::Ignition => {
                let (_, warnings) = ignition_config::Config::parse_str(rendered.user_data()).unwrap();
                assert!(warnings.is_empty(), "{warnings:?}");
                serde_json::from_str(rendered.user_data()).unwrap()
            }
            _ => yaml(rendered.user_data()),
        };
        let files = if format == Format::Ignition { ignition_files(&config) } else { cloud_config_files(&config) };
        Self { kubeadm: documents(rendered.kubeadm_config()), rendered, config, files }
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> &str {
        str::from_utf8(&self.files.get(path).unwrap_or_else(|| panic!("no {path}")).content).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The bootstrap script, as cloud-init would join it.
    pub fn script(&self) -> String {
        match self.config.get("runcmd") {
            Some(commands) => {
                items(commands).iter().map(|command| format!("{}\n", command.as_str().unwrap())).collect()
            }
            None => self.text("/etc/kubeadm.sh").strip_prefix("#!/bin/bash\n").unwrap().to_owned(),
        }
    }

    #[track_caller]
    pub fn document(&self, kind: &str) -> &Value {
        self.kubeadm.iter().find(|document| document["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"))
    }

    pub fn registration(&self) -> &Value {
        self.kubeadm.iter().find_map(|document| document.get("nodeRegistration")).unwrap()
    }

    pub fn kubelet_flag(&self, name: &str) -> Option<&str> {
        flag(&self.registration()["kubeletExtraArgs"], name)
    }

    /// A file beside the userdata.
    #[track_caller]
    pub fn beside(&self, name: &str) -> Value {
        serde_yaml::from_slice(self.rendered.file(name).unwrap_or_else(|| panic!("no {name}"))).unwrap()
    }

    /// The disk script's rows: name, by, where, UUID, size, path, type, label, options, wipe, mkfs options.
    pub fn disks(&self) -> Vec<Vec<String>> {
        let rows = self.text("/etc/disk-setup.sh").lines().filter_map(|line| line.strip_prefix("  \"$1\" "));
        rows.map(|row| shlex::split(row).unwrap()).collect()
    }
}

pub fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

pub fn documents(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).unwrap()).collect()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_sequence().map_or(&[], |items| items)
}

/// A flag's value, from kubeadm's map or its list.
pub fn flag<'v>(flags: &'v Value, name: &str) -> Option<&'v str> {
    let listed = items(flags).iter().find(|flag| flag["name"] == name).map(|flag| &flag["value"]);
    listed.or(flags.get(name))?.as_str()
}

pub fn unbase64(text: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap()
}

pub fn gunzip(packed: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(packed).read_to_end(&mut plain).unwrap();
    plain
}

fn cloud_config_files(config: &Value) -> BTreeMap<String, File> {
    let mut files: BTreeMap<String, File> = BTreeMap::new();
    for entry in items(&config["write_files"]) {
        let content = match entry["encoding"].as_str() {
            None => entry["content"].as_str().unwrap().as_bytes().to_vec(),
            Some("b64") => unbase64(&entry["content"]),
            Some("gz+b64") => gunzip(&unbase64(&entry["content"])),
            Some(other) => panic!("unknown encoding {other}"),
        };
        let mut file = File {
            content,
            mode: u32::from_str_radix(entry["permissions"].as_str().unwrap(), 8).unwrap(),
            owner: entry["owner"].as_str().unwrap_or("root:root").to_owned(),
            appends: entry["append"] == true,
        };
        let path = entry["path"].as_str().unwrap();
        if let Some(earlier) = files.get(path) {
            assert!(file.appends, "{path} is written twice");
            (file.content, file.appends) = ([&earlier.content[..], &file.content].concat(), earlier.appends);
        }
        files.insert(path.to_owned(), file);
    }
    files
}

fn ignition_files(config: &Value) -> BTreeMap<String, File> {
    let bytes = |resource: &Value| {
        let url = resource["source"].as_str().unwrap();
        if let Some(escaped) = url.strip_prefix("data:,") {
            let mut parts = escaped.split('%');
            let first = parts.next().unwrap().bytes();
            let rest = parts
                .flat_map(|part| [u8::from_str_radix(&part[..2], 16).unwrap()].into_iter().chain(part[2..].bytes()));
            return first.chain(rest).collect();
        }
        let Some(encoded) = url.strip_prefix("data:;base64,") else {
            return format!("fetched from {url}\n").into_bytes();
        };
        let content = BASE64_STANDARD.decode(encoded).unwrap();
        if resource["compression"] == "gzip" { gunzip(&content) } else { content }
    };
    let side = |side: &Value| {
        side["id"].as_i64().map_or(side["name"].as_str().unwrap_or("root").to_owned(), |id| id.to_string())
    };
    let mut files = BTreeMap::new();
    let mut add = |path: String, file| assert!(files.insert(path.clone(), file).is_none(), "{path} is listed twice");
    for entry in items(&config["storage"]["files"]) {
        assert_eq!(entry["overwrite"] == true, entry.get("contents").is_some());
        let file = File {
            content: entry.get("contents").into_iter().chain(items(&entry["append"])).flat_map(bytes).collect(),
            mode: entry["mode"].as_u64().unwrap() as u32,
            owner: format!("{}:{}", side(&entry["user"]), side(&entry["group"])),
            appends: entry.get("contents").is_none(),
        };
        add(entry["path"].as_str().unwrap().to_owned(), file);
    }
    for unit in items(&config["systemd"]["units"]) {
        let name = unit["name"].as_str().unwrap();
        let drop_ins =
            items(&unit["dropins"]).iter().map(|part| (format!("{name}.d/{}", part["name"].as_str().unwrap()), part));
        for (name, part) in drop_ins.chain([(name.to_owned(), unit)]) {
            if let Some(text) = part["contents"].as_str() {
                let file = File { content: text.into(), mode: 0o644, owner: "root:root".to_owned(), appends: false };
                add(format!("/etc/systemd/system/{name}"), file);
            }
        }
    }
    files
}
