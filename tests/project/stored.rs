//! What a release wrote must open in every later one. The fixtures never change: a new format gets new ones.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use capiler::{Code, Model, Options, Report, Sources, compile};

const MANIFESTS: &str = include_str!("../fixtures/format-1/cluster.yaml");
const SECRETS: &str = include_str!("../fixtures/format-1/secrets.yaml");

/// While the fixture's join token lasted.
fn then() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_798_187_701)
}

fn open(secrets: &str) -> Result<Model, Report> {
    let mut sources = Sources::new();
    sources.add("cluster.yaml", MANIFESTS).add("secrets.yaml", secrets);
    compile(sources, &Options::new().bootable(then()))
}

#[test]
fn every_value_in_a_secrets_file_is_used_and_none_is_made_anew() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let mut model = open(SECRETS).unwrap();
    assert_eq!(model.create_secrets(then(), [0; 32]).unwrap().names(), [""; 0]);
    let files = model.machines().flat_map(|machine| {
        let contents = capiler::inspect("a", machine.render().unwrap().user_data()).unwrap().with_secrets();
        let listing: serde_json::Value = serde_json::from_str(&contents.to_json()).unwrap();
        let names = listing["items"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap());
        names.filter_map(|name| contents.file(name)).collect::<Vec<_>>()
    });
    let on_nodes: String = files.map(|content| String::from_utf8(content).unwrap()).collect();
    let keys = ["tls.crt", "tls.key", "token-id", "token-secret", "encryption-provider.conf"];
    let stored = SECRETS.lines().filter_map(|line| line.trim().split_once(": ")).filter(|(key, _)| keys.contains(key));
    let values: Vec<_> = stored.map(|(_, value)| BASE64_STANDARD.decode(value.trim_matches('"')).unwrap()).collect();
    assert_eq!(values.len(), 15);
    for value in values {
        assert!(on_nodes.contains(str::from_utf8(&value).unwrap()));
    }
}

#[test]
fn a_secret_of_a_later_format_is_refused() {
    let later = SECRETS.replacen("format-version: \"1\"", "format-version: \"2\"", 1);
    assert_eq!(open(&later).unwrap_err().diagnostics()[0].code(), Code::Unsupported);
}

#[test]
fn an_index_says_which_files_a_later_run_may_replace() {
    let (directory, index) = (tempfile::tempdir().unwrap(), include_str!("../fixtures/format-1/index.json"));
    let listed: serde_json::Value = serde_json::from_str(index).unwrap();
    fs::write(directory.path().join("index.json"), index).unwrap();
    for file in listed["machines"].as_array().unwrap().iter().flat_map(|machine| machine["files"].as_array().unwrap()) {
        let path = directory.path().join(file.as_str().unwrap());
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "old")).unwrap();
    }
    let render = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_capiler"));
        assert!(
            command
                .arg("render")
                .args(arguments)
                .arg("--output-dir")
                .arg(directory.path())
                .output()
                .unwrap()
                .status
                .success()
        );
        serde_json::from_slice::<serde_json::Value>(&fs::read(directory.path().join("index.json")).unwrap()).unwrap()
    };
    let after = render(&["tests/fixtures/format-1/cluster.yaml", "--machine", "cp"]);
    assert_eq!(after["machines"][1], listed["machines"][1]);
    assert_ne!(fs::read(directory.path().join("kept/cp/user-data")).unwrap(), b"old");
    render(&["examples/quickstart.yaml"]);
    assert!(!directory.path().join("kept").exists());
}
