//! The command line, and what it does to files.

#[path = "cli/other_providers.rs"]
mod other_providers;
#[path = "cli/output_directory.rs"]
mod output_directory;
#[path = "cli/referenced.rs"]
mod referenced;
#[path = "cli/repository.rs"]
mod repository;
#[path = "cli/revision.rs"]
mod revision;
#[path = "cli/secrets_file.rs"]
mod secrets_file;
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use sha2::{Digest, Sha256};
use support::*;

const RENDER: &str = "render cluster.yaml --output-dir out";
const BOOTABLE: &str = "render cluster.yaml --secrets secrets.yaml --create-secrets --output-dir out";

/// A scratch directory with the manifests in `cluster.yaml`.
struct Project(tempfile::TempDir);

impl Project {
    fn new(manifests: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("cluster.yaml", manifests);
        project
    }

    /// The quick start with ECDSA keys, which are quick to make.
    fn quick() -> Self {
        Self::new(&edit(
            QUICKSTART,
            "  users:",
            "  kubeadm: {clusterConfiguration: {encryptionAlgorithm: ECDSA-P256}}\n  users:",
        ))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, from: &str, to: &str) {
        self.write("cluster.yaml", &edit(&self.read("cluster.yaml"), from, to));
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_capiler"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard output and standard error.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let Output { status: exit, stdout, stderr } = self.command(arguments).output().unwrap();
        let streams = (String::from_utf8_lossy(&stdout).into_owned(), String::from_utf8_lossy(&stderr).into_owned());
        assert_eq!(exit.code(), Some(status), "{}", streams.1);
        streams
    }

    fn index(&self) -> Value {
        yaml(&self.read("out/index.json"))
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(path: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
            match fs::read_dir(path) {
                Ok(entries) => entries.for_each(|entry| walk(&entry.unwrap().path(), files)),
                Err(_) => drop(files.insert(path.to_owned(), fs::read(path).unwrap())),
            }
        }
        let mut files = BTreeMap::new();
        walk(self.0.path(), &mut files);
        files
    }

    #[track_caller]
    fn assert_index_is_true(&self) {
        for machine in items(&self.index()["machines"]) {
            let content = self.read(&format!("out/{}", machine["userData"].as_str().unwrap()));
            let digest = base16ct::lower::encode_string(&Sha256::digest(content));
            assert_eq!(machine["sha256"], digest);
        }
    }
}

#[test]
fn the_quick_start_writes_private_files_and_repeats_them() {
    let project = Project::new(QUICKSTART);
    project.run(BOOTABLE, 0);
    let (index, files) = (project.index(), project.files());
    assert_eq!((&index["formatVersion"], &index["bootable"]), (&1.into(), &true.into()));
    let roles: Vec<_> = items(&index["machines"]).iter().map(|machine| &machine["role"]).collect();
    assert_eq!(roles, ["init", "control-plane", "control-plane", "worker", "worker"]);
    assert_eq!(index["machines"][0]["kubeadm"], "quickstart/cp-1.example.org/kubeadm.yaml");
    project.assert_index_is_true();
    for path in files.keys().filter(|path| !path.ends_with("cluster.yaml")) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{}", path.display());
    }
    project.run(BOOTABLE, 0);
    assert!(files == project.files());
}

#[test]
fn an_error_writes_nothing_not_even_secrets() {
    for (from, to) in [("192.0.2.12/24", "192.0.2.11/24"), ("  users:", "  userDataLimit: 100\n  users:")] {
        let project = Project::quick();
        project.edit(from, to);
        let (out, errors) = project.run(BOOTABLE, 1);
        assert!(out.is_empty() && errors.starts_with("error[") && errors.contains("--> cluster.yaml:"), "{errors}");
        assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 1);
        assert_eq!(project.run("render cluster.yaml", 1).0, "");
    }
}

#[test]
fn pushed_keys_are_not_written_beside_a_worker_alone() {
    let project = Project::quick();
    project.edit("  users:", "  keyDelivery: push\n  users:");
    project.run(&format!("{BOOTABLE} --machine worker-1"), 0);
    assert!(!project.path("out/run.sh").exists());
    project.run(&format!("{BOOTABLE} --machine cp-1"), 0);
    assert!(project.path("out/run.sh").exists());
}

#[test]
fn a_restore_names_no_preflight_check_beside_all() {
    for (ignored, is_named) in [("NumCPU", true), ("all", false)] {
        let project = Project::quick();
        let registration = format!("initConfiguration: {{nodeRegistration: {{ignorePreflightErrors: [{ignored}]}}}}");
        project.edit("kubeadm: {", &format!("kubeadm: {{{registration}, "));
        project.run(BOOTABLE, 0);
        project.run("render cluster.yaml --secrets secrets.yaml --restore --output-dir out", 0);
        let user_data = project.read("out/quickstart/cp-1.example.org/user-data");
        assert_eq!(user_data.contains("--ignore-preflight-errors"), is_named, "{ignored}");
    }
}

#[test]
fn bad_usage_and_unreadable_paths_exit_with_2() {
    let project = Project::quick();
    for arguments in [
        "render missing.yaml",
        "render cluster.yaml --create-secrets",
        "render cluster.yaml --secrets missing.yaml",
        "render cluster.yaml --secrets - --create-secrets",
        "render cluster.yaml --machine nobody",
        "render cluster.yaml --media iso",
        "show cluster.yaml --machine cp-1 --file /nothing",
        "schema Nothing",
    ] {
        assert!(project.run(arguments, 2).1.starts_with("error: "), "{arguments}");
    }
}

#[test]
fn an_unknown_cluster_exits_with_1_and_an_unknown_machine_with_2() {
    let project = Project::quick();
    for command in
        ["render cluster.yaml", "check cluster.yaml", "plan cluster.yaml", "show cluster.yaml --machine cp-1"]
    {
        let (out, errors) = project.run(&format!("{command} --cluster nobody"), 1);
        assert!((out + &errors).contains("`nobody`"), "{command}");
    }
    for command in ["render", "show"] {
        assert!(project.run(&format!("{command} cluster.yaml --machine nobody"), 2).1.contains("no machine is named"));
    }
}

#[test]
fn standard_output_takes_one_machine_bare_and_several_as_a_stream() {
    let project = Project::quick();
    project.run(RENDER, 0);
    assert_eq!(project.index()["bootable"], false);
    assert_eq!(
        project.run("render cluster.yaml --machine cp-2", 0).0,
        project.read("out/quickstart/cp-2.example.org/user-data")
    );
    assert_eq!(documents(&project.run("render cluster.yaml", 0).0).len(), 5);
    assert!(
        documents(&project.run("render cluster.yaml --media secret", 0).0)
            .iter()
            .all(|document| document["kind"] == "Secret")
    );
}

#[test]
fn diagnostics_come_as_json_on_request() {
    let project = Project::new("a: [");
    let report = yaml(&project.run("render cluster.yaml -o json", 1).1);
    assert_eq!([&report["diagnostics"][0]["code"], &report["diagnostics"][0]["file"]], ["yaml-syntax", "cluster.yaml"]);
}

#[test]
fn a_directory_is_read_without_our_own_output_or_secrets() {
    let project = Project::quick();
    symlink(".", project.path("loop")).unwrap();
    for _ in 0..2 {
        let (_, said) =
            project.run("render . --secrets secrets.yaml --create-secrets --output-dir out --media guestinfo", 0);
        assert!(!said.contains("warning"), "{said}");
    }
}

#[test]
fn secrets_may_be_piped_in() {
    let project = Project::quick();
    project.run("secrets create cluster.yaml --secrets secrets.yaml", 0);
    let piped = project
        .command("render cluster.yaml --secrets -")
        .stdin(fs::File::open(project.path("secrets.yaml")).unwrap())
        .output();
    assert_eq!(
        String::from_utf8(piped.unwrap().stdout).unwrap(),
        project.run("render cluster.yaml --secrets secrets.yaml", 0).0
    );
}

#[test]
fn stale_machines_go_and_other_peoples_files_stay() {
    let project = Project::quick();
    project.run(&format!("{RENDER} --media iso"), 0);
    let foreign = [
        "out/notes",
        "out/quickstart/notes",
        "out/quickstart/worker-2.example.org/notes",
        "out/quickstart/cp-1.example.org/notes",
    ];
    foreign.iter().for_each(|name| project.write(name, "mine"));
    project.edit("worker-1.example.org", "worker-3.example.org");
    project.edit("    - {hostname: worker-2.example.org, address: 192.0.2.22/24}\n", "");
    project.run(RENDER, 0);
    assert!(foreign.iter().all(|name| project.read(name) == "mine"));
    for gone in [
        "worker-1.example.org",
        "worker-2.example.org/user-data",
        "cp-1.example.org/seed.iso",
        "cp-2.example.org/seed.iso",
    ] {
        assert!(!project.path(&format!("out/quickstart/{gone}")).exists(), "{gone}");
    }
    project.assert_index_is_true();
}

#[test]
fn a_file_or_link_in_the_way_stops_the_run_with_nothing_touched() {
    let obstacles: [fn(&Project); 3] = [
        |project| project.write("out/index.json", "{}"),
        |project| project.write("out/quickstart/cp-2.example.org/user-data", "mine"),
        |project| {
            project.write("elsewhere/notes", "mine");
            project.write("out/notes", "mine");
            symlink("../elsewhere", project.path("out/quickstart")).unwrap();
        },
    ];
    for obstacle in obstacles {
        let project = Project::quick();
        obstacle(&project);
        let before = project.files();
        assert!(project.run(RENDER, 2).1.contains("capiler did not write it"));
        assert!(before == project.files());
    }
}

#[test]
fn an_edited_index_cannot_reach_outside() {
    let project = Project::quick();
    project.run(RENDER, 0);
    project.write("victim/file", "mine");
    project.write(
        "out/index.json",
        &edit(&project.read("out/index.json"), "\"files\": [", "\"files\": [\"../victim/file\","),
    );
    project.run(RENDER, 0);
    assert_eq!(project.read("victim/file"), "mine");
}

#[test]
fn rendering_one_machine_or_cluster_keeps_the_others() {
    let project = Project::quick();
    project.write("other.yaml", HCS);
    project.run(&format!("{RENDER} other.yaml"), 0);
    let before = project.files();
    project.run(&format!("{RENDER} other.yaml --machine cp-2.example.org"), 0);
    project.run(&format!("{RENDER} other.yaml --cluster bank"), 0);
    assert!(before == project.files());
    assert!(project.run(&format!("{BOOTABLE} --machine cp-2"), 2).1.contains("holds a preview"));
}

#[test]
fn runs_at_once_agree_on_their_keys_and_lose_none() {
    let project = Project::quick();
    // `secrets token` may come first, and refuses a file that is not there.
    project.write("secrets.yaml", "");
    let runs = (0..6).map(|run| match run % 2 {
        0 => "render cluster.yaml --secrets secrets.yaml --create-secrets --output-dir out",
        _ => "secrets token cluster.yaml --secrets secrets.yaml",
    });
    let children: Vec<_> = runs.map(|arguments| project.command(arguments).spawn().unwrap()).collect();
    let outputs: Vec<_> = children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    let stored = project.read("secrets.yaml");
    assert_eq!(stored.matches("name: quickstart-ca\n").count(), 1);
    for output in outputs {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed: Value = serde_yaml::from_slice(&output.stdout).unwrap();
        assert!(
            printed["stringData"]["token-id"]
                .as_str()
                .is_none_or(|id| stored.contains(&format!("quickstart-token-{id}")))
        );
    }
    project.assert_index_is_true();
}

#[test]
fn a_killed_run_leaves_the_previous_output_whole() {
    let workers: String =
        (30..227).map(|n| format!("    - {{hostname: worker-{n}, address: 192.0.2.{n}/24}}\n")).collect();
    let project = Project::new(&format!("{QUICKSTART}{workers}"));
    project.run(RENDER, 0);
    let before = project.read("out/index.json");
    project.edit("192.0.2.2]", "192.0.2.3]");
    let mut child = project.command(RENDER).spawn().unwrap();
    while !project.path("out/.capiler-staging/quickstart").exists() {
        assert!(child.try_wait().unwrap().is_none(), "the run ended before it could be killed");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(project.read("out/index.json"), before);
    project.assert_index_is_true();
    project.run(RENDER, 0);
    assert!(project.read("out/index.json") != before && !project.path("out/.capiler-staging").exists());
}

#[test]
fn files_that_landed_before_their_index_are_still_ours() {
    let project = Project::quick();
    project.run(RENDER, 0);
    let index = project.index();
    let files = items(&index["machines"]).iter().flat_map(|machine| items(&machine["files"]));
    project
        .write("out/.capiler-journal", &files.map(|file| format!("{}\n", file.as_str().unwrap())).collect::<String>());
    fs::remove_file(project.path("out/index.json")).unwrap();
    project.run(RENDER, 0);
    assert!(project.index() == index && !project.path("out/.capiler-journal").exists());
}

#[test]
fn the_secrets_file_only_grows_and_a_link_to_it_is_kept() {
    let project = Project::quick();
    project.write("vault/real.yaml", "# mine");
    symlink("vault/real.yaml", project.path("secrets.yaml")).unwrap();
    project.run("secrets create cluster.yaml --secrets secrets.yaml", 0);
    let first = project.read("vault/real.yaml");
    let registration = yaml(&project.run("secrets token cluster.yaml --secrets secrets.yaml --ttl 48h", 0).0);
    assert!(
        first.starts_with("# mine\n---\n")
            && project.read("vault/real.yaml").starts_with(&first)
            && project.path("secrets.yaml").is_symlink()
    );
    let worker = project.run("render cluster.yaml --secrets secrets.yaml --initialized --machine worker-1", 0).0;
    assert!(worker.contains(registration["stringData"]["token-secret"].as_str().unwrap()));
    assert_eq!(yaml(&project.run("secrets kubeconfig cluster.yaml --secrets secrets.yaml", 0).0)["kind"], "Config");
}

#[test]
fn show_lists_a_node_and_prints_its_files() {
    let project = Project::new(QUICKSTART);
    let listing = project.run("show cluster.yaml --machine worker-1", 0).0;
    insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("show", listing);
    });
    assert_eq!(
        project.run("show cluster.yaml --machine worker-1 --file /etc/resolv.conf", 0).0,
        "nameserver 192.0.2.2\nsearch example.org\n"
    );
    assert_eq!(yaml(&project.run("show cluster.yaml --machine worker-1 -o json", 0).0)["items"][0]["name"], "worker-1");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let project = Project::quick();
    let mut child = project.command("render cluster.yaml").spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_token_is_not_put_into_a_misspelt_file() {
    let project = Project::quick();
    assert!(project.run("secrets token cluster.yaml --secrets typo.yaml", 2).1.contains("there is no secrets file"));
    assert!(!project.path("typo.yaml").exists());
}

#[test]
fn nothing_takes_the_place_of_the_index() {
    let project = Project::new(&QUICKSTART.replace("quickstart", "index.json"));
    assert!(project.run(RENDER, 2).1.contains("rename it"));
    assert!(project.run(BOOTABLE, 2).1.contains("rename it") && !project.path("secrets.yaml").exists());
    // Our other files have names that no cluster can have.
    for name in [".capiler-staging", ".capiler-journal"] {
        project.write("cluster.yaml", &QUICKSTART.replace("quickstart", name));
        assert!(project.run(RENDER, 1).1.contains("invalid-name"));
    }
    project.write("later/index.json", r#"{"formatVersion": 2, "nodes": {}}"#);
    project.write("cluster.yaml", QUICKSTART);
    assert!(project.run("render cluster.yaml --output-dir later", 2).1.contains("from a newer capiler"));
}
