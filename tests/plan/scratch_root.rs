//! A root that random series of scripts have updated equals one that was written from the last manifests' userdata.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;

use capiler::Options;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::completeness::{Knob, site};
use crate::in_place::{IN_PLACE, script, scripted, stored};
use crate::support::{self, Node, items};

const SERIES: u64 = 6;
const EDITS: usize = 4;
const OPERATOR: u32 = 1000;
const FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
const KEYS: &str = "/home/ops/.ssh/authorized_keys";

const WORKER: [(&str, &str); 3] =
    [IN_PLACE, ("workers.containerd", "{}"), ("cluster.kubeletKeyAlgorithm", "ECDSA-P256")];

#[rustfmt::skip]
const KNOBS: &[Knob] = &[
    ("workers.kubeadm.files", &[
        "[]", "[{path: /etc/a, content: a}]", "[{path: /etc/a, content: \"b\\n\\n\", permissions: '0600'}]",
        "[{path: /etc/a, content: a, owner: 'ops:ops'}]", "[{path: /etc/a, content: AAH/, encoding: base64}]",
    ]),
    ("workers.kubeadm.files", &[
        "[]", r#"[{path: "/etc/deep/it's $HOME *", content: "$(reboot) `x` '\"\\"}]"#,
        "[{path: /etc/sysctl.d/80-a.conf, content: vm.swappiness=1}]", "[{path: /etc/systemd/system/a.service, content: \"[Service]\\nExecStart=/bin/true\"}]",
    ]),
    ("cluster.users", &[
        "[{name: ops, sshAuthorizedKeys: [KEY one]}]", "[{name: ops, sshAuthorizedKeys: [KEY two]}]",
        "[{name: ops, sshAuthorizedKeys: [KEY one, KEY three]}]",
    ]),
    ("cluster.dns.search", &["[]", "[a.org]", "[a.org, b.org]"]),
    ("workers.kubelet", &["{}", "{maxPods: 50}", "{maxPods: 60}"]),
    ("workers.labels", &["{}", "{tier: a}", "{tier: b, team: c}"]),
    ("workers.kubeadm.joinConfiguration.nodeRegistration.kubeletExtraArgs", &["{}", "{v: '1'}", "{v: '2', max-open-files: '9'}"]),
    ("workers.containerd.registries", &["[]", "[{name: a.org, mirrors: ['https://b.org']}]", "[{name: c.org, mirrors: ['https://b.org']}]"]),
    ("cluster.proxy", &["null", "{http: 'http://a:b@c'}", "{http: 'http://c', noProxy: [a]}"]),
];

/// What cloud-init and kubeadm would leave of the worker's userdata.
fn boot(manifests: &str) -> tempfile::TempDir {
    let model = support::try_compile(manifests, &Options::new().initialized().bootable(support::now())).unwrap();
    let (node, root) = (Node::of(&model, "w-1"), tempfile::tempdir().unwrap());
    let write = |path: &str, content: &[u8], mode, id| {
        let path = root.path().join(&path[1..]);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        chown(path, Some(id), Some(id)).unwrap();
    };
    for (path, file) in &node.files {
        write(path, &file.content, file.mode, if file.owner == "ops:ops" { OPERATOR } else { 0 });
    }
    for placed in node.text("/etc/capiler/prepare.sh").lines().filter_map(|line| line.strip_prefix("place ")) {
        let [source, path, mode, user, ..] = &shlex::split(placed).unwrap()[..] else { panic!("{placed}") };
        let id = if user == "ops" { OPERATOR } else { 0 };
        write(path, &node.files[source].content, u32::from_str_radix(mode, 8).unwrap(), id);
        fs::remove_file(root.path().join(&source[1..])).unwrap();
    }
    let lines = |list, line: &dyn Fn(&support::Value) -> String| Vec::from_iter(items(list).iter().map(line));
    let text = |value: &support::Value| value.as_str().unwrap().to_owned();
    let flags = lines(&node.registration()["kubeletExtraArgs"], &|flag| {
        format!("--{}={}", text(&flag["name"]), text(&flag["value"]))
    });
    let operator = items(&node.config["users"]).iter().find(|user| user["name"] == "ops").unwrap();
    let authority = &support::documents(&support::authorities("c"))[0]["data"]["tls.crt"];
    write(FLAGS, format!("KUBELET_KUBEADM_ARGS=\"{}\"\n", flags.join(" ")).as_bytes(), 0o644, 0);
    write("/var/lib/kubelet/config.yaml", b"", 0o644, 0);
    write("/etc/kubernetes/pki/ca.crt", &support::unbase64(authority), 0o644, 0);
    write(KEYS, lines(&operator["ssh_authorized_keys"], &|key| text(key) + "\n").concat().as_bytes(), 0o600, OPERATOR);
    write("/etc/passwd", b"root:x:0:0::/root:/bin/sh\nops:x:1000:1000::/home/ops:/bin/sh\n", 0o644, 0);
    write("/etc/group", b"root:x:0:\nops:x:1000:\n", 0o644, 0);
    fs::create_dir_all(root.path().join("etc/systemd/system")).unwrap();
    fs::set_permissions(root.path(), fs::Permissions::from_mode(0o755)).unwrap();
    chown(root.path().join("home/ops/.ssh"), Some(OPERATOR), None).unwrap();
    root
}

/// Every file that outlasts a first boot, with its mode, owner and content.
fn describe(root: &Path) -> BTreeMap<PathBuf, String> {
    let files = ["etc", "home", "var"].into_iter().flat_map(|top| walkdir::WalkDir::new(root.join(top)));
    let described = files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
        let (path, about) = (Path::new("/").join(entry.path().strip_prefix(root).unwrap()), entry.metadata().unwrap());
        let content = String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned();
        let mut parts: Vec<_> = match path.to_str().unwrap() {
            FLAGS => content.split([' ', '"']).collect(),
            KEYS => content.lines().collect(),
            _ => vec![&content],
        };
        parts.sort_unstable();
        let is_spent =
            path.parent() == Some(Path::new("/etc/capiler")) && path.extension().is_some_and(|end| end == "sh");
        (!is_spent).then(|| (path, format!("{:o} {} {} {parts:?}", about.mode(), about.uid(), about.gid())))
    });
    described.collect()
}

#[track_caller]
fn run(root: &Path, mode: &str, statuses: &[i32]) -> i32 {
    let container = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/libexec/scratch-root");
    let output = Command::new(container).arg(root).args(["w-1", "bash", "/update.sh", mode]).output().unwrap();
    let (status, said) = (output.status.code().unwrap(), [output.stdout, output.stderr].concat());
    assert!(statuses.contains(&status), "{mode} gave {status}: {}", String::from_utf8_lossy(&said));
    status
}

#[test]
#[ignore = "it needs root, for the lab's container"]
fn an_updated_root_equals_a_new_one() {
    let secrets = stored(&site(WORKER));
    let manifests = |choices: &[usize]| {
        let chosen = KNOBS.iter().zip(choices).map(|((path, values), choice)| (*path, values[choice % values.len()]));
        site(WORKER.into_iter().chain(chosen)).replace("\"KEY ", &format!("\"{} ", support::SSH_KEY))
    };
    for seed in 0..SERIES {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut choices = Vec::from_iter(KNOBS.iter().map(|_| random.next_u32() as usize));
        let mut old = manifests(&choices);
        let root = boot(&format!("{old}{secrets}"));
        for _ in 0..EDITS {
            (0..3).for_each(|_| choices[random.next_u32() as usize % KNOBS.len()] += 1);
            let new = manifests(&choices);
            fs::write(root.path().join("update.sh"), script(&scripted(&old, &new, &secrets), "c/w-1/update.sh"))
                .unwrap();
            if run(root.path(), "apply", &[0, 11]) == 11 {
                run(root.path(), "confirm", &[0]);
            }
            run(root.path(), "check", &[0]);
            let [updated, booted] = [&root, &boot(&format!("{new}{secrets}"))].map(|root| describe(root.path()));
            let differing = updated.keys().chain(booted.keys()).find(|path| updated.get(*path) != booted.get(*path));
            assert_eq!(differing.map(|path| (path, updated.get(path), booted.get(path))), None, "seed {seed}");
            old = new;
        }
    }
}

/// The fixture is what a change from key `one` to key `two` left, while it waited for a new connection.
#[test]
#[ignore = "it needs root, for the lab's container"]
fn a_journal_of_version_1_holds_a_new_script_back_until_it_is_undone() {
    let users = |key| format!("[{{name: ops, sshAuthorizedKeys: [{} {key}]}}]", support::SSH_KEY);
    let manifests = |key| site(WORKER.into_iter().chain([("cluster.users", &*users(key))]));
    let secrets = stored(&manifests("one"));
    let root = boot(&format!("{}{secrets}", manifests("two")));
    let (root, fixture) = (root.path(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/journal"));
    let journal = root.join("etc/capiler/state/update");
    fs::create_dir_all(&journal).unwrap();
    assert!(Command::new("cp").args(["-rT", fixture]).arg(&journal).status().unwrap().success());
    let has_key = |key| fs::read_to_string(root.join(&KEYS[1..])).unwrap() == format!("{} {key}\n", support::SSH_KEY);
    let plan = scripted(&manifests("one"), &manifests("three"), &secrets);
    let send = |script: &str| fs::write(root.join("update.sh"), script).unwrap();

    send(script(&plan, "c/w-1/update.sh"));
    run(root, "apply", &[1]);
    assert!(has_key("two"));
    send(&fs::read_to_string(journal.join("update.sh")).unwrap());
    run(root, "undo", &[0]);
    assert!(has_key("one") && !journal.exists());
    send(script(&plan, "c/w-1/update.sh"));
    run(root, "apply", &[11]);
    run(root, "confirm", &[0]);
    assert!(has_key("three"));
}
