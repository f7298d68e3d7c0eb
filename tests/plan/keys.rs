//! Rotating an encryption key, and planning each stage.

use capiler::{Code, Options, PlanOptions, Report, Rotation, Severity, Stage};

use crate::harness::*;
use crate::site::Provider::{Dcs, Own, VSphere};
use crate::site::Site;
use crate::support::{
    Case, Node, SEED, Value, authorities, diagnose, documents, edit, items, now, preview, try_compile, unbase64,
};

const FILE: &str = "/etc/kubernetes/encryption-provider.conf";

fn encrypted(provider: &str) -> String {
    Site::on(Own).with(|site| site.settings = format!("encryption: {{provider: {provider}}}")).yaml()
}

/// The secrets file of a new cluster.
pub fn secrets(manifests: &str, seed: u8) -> String {
    let authorities = authorities("prod");
    let made = preview(&format!("{manifests}{authorities}")).create_secrets(now(), [seed; 32]).unwrap();
    authorities + made.to_yaml()
}

fn rotate(manifests: &str, secrets: &mut String) -> Result<Rotation, Report> {
    let rotation = preview(&format!("{manifests}{secrets}")).rotate_key("prod", [secrets.len() as u8; 32])?;
    secrets.push_str(rotation.secrets().to_yaml());
    Ok(rotation)
}

/// The providers and key names in the file that a control plane boots with.
fn on_node(manifests: &str, secrets: &str) -> String {
    let model = try_compile(&format!("{manifests}{secrets}"), &Options::new().bootable(now())).unwrap();
    let file: Value = serde_yaml::from_str(Node::of(&model, "master-2").text(FILE)).unwrap();
    let providers = items(&file["resources"][0]["providers"]).iter().map(|provider| {
        let (name, settings) = provider.as_mapping().unwrap().iter().next().unwrap();
        let keys: String =
            items(&settings["keys"]).iter().map(|key| format!(":{}", key["name"].as_str().unwrap())).collect();
        format!("{}{keys}", name.as_str().unwrap())
    });
    providers.collect::<Vec<_>>().join(" ")
}

/// Takes each stage, and checks that the plan of it is allowed and rolls only the control plane.
#[track_caller]
fn stages(manifests: &str, secrets: &mut String, expected: &[(Stage, &str)]) {
    for &(stage, file) in expected {
        let before = secrets.clone();
        assert_eq!(rotate(manifests, secrets).unwrap().stage(), stage);
        assert_eq!(on_node(manifests, secrets), file);
        let plan = plan(&format!("{manifests}{before}"), &format!("{manifests}{secrets}"));
        assert_eq!((changes(&plan).len(), warnings(&plan)), (if stage == Stage::Rewrite { 0 } else { 3 }, vec![]));
        assert_eq!(plan.steps().any(|step| step.kind().name() == "rewrite"), stage == Stage::Drop);
    }
}

#[test]
fn a_rotation_adds_promotes_rewrites_drops_and_starts_again() {
    let manifests = encrypted("secretbox");
    stages(
        &manifests,
        &mut secrets(&manifests, 1),
        &[
            (Stage::Add, "secretbox:key1:key2 identity"),
            (Stage::Promote, "secretbox:key2:key1 identity"),
            (Stage::Rewrite, "secretbox:key2:key1 identity"),
            (Stage::Drop, "secretbox:key2 identity"),
            (Stage::Add, "secretbox:key2:key3 identity"),
        ],
    );
}

#[test]
fn two_stages_at_once_are_refused() {
    let manifests = encrypted("aescbc");
    let (first, mut later) = (secrets(&manifests, 1), secrets(&manifests, 1));
    (0..2).for_each(|_| drop(rotate(&manifests, &mut later).unwrap()));
    for new in [later, secrets(&manifests, 2)] {
        assert_eq!(
            errors(&plan(&format!("{manifests}{first}"), &format!("{manifests}{new}"))),
            [Code::UnsafeKeyChange]
        );
    }
}

#[test]
fn a_change_of_provider_is_a_rotation() {
    let old = encrypted("aescbc");
    let kms = "kms, kms: {name: vault, endpoint: 'unix:///run/kms/a.sock'}";
    for (provider, added, promoted) in [
        ("secretbox", "aescbc:key1 secretbox:key2 identity", "secretbox:key2 aescbc:key1 identity"),
        (kms, "aescbc:key1 kms identity", "kms aescbc:key1 identity"),
    ] {
        let (new, mut stored) = (encrypted(provider), secrets(&old, 1));
        let running = format!("{old}{stored}");
        assert_eq!(errors(&plan(&old, &new)), [Code::UnsafeKeyChange]);
        assert_eq!(errors(&plan(&running, &format!("{new}{stored}"))), [Code::UnsafeKeyChange]);
        drop(rotate(&new, &mut stored).unwrap());
        assert_eq!(
            (on_node(&new, &stored), changes(&plan(&running, &format!("{new}{stored}"))).len()),
            (added.to_owned(), 3)
        );
        stages(&new, &mut stored, &[(Stage::Promote, promoted)]);
    }
}

#[test]
fn first_enabling_starts_behind_identity() {
    let (plain, manifests) = (Site::on(Own).yaml(), encrypted("aescbc"));
    let mut stored = secrets(&plain, 1);
    let running = format!("{plain}{stored}");
    assert_eq!(errors(&plan(&plain, &manifests)), [Code::UnsafeKeyChange]);
    assert!(rotate(&manifests, &mut stored).is_err());
    stored += preview(&format!("{manifests}{stored}")).enable_encryption("prod", SEED).unwrap().secrets().to_yaml();
    assert_eq!(on_node(&manifests, &stored), "identity aescbc:key1");
    assert_eq!(changes(&plan(&running, &format!("{manifests}{stored}"))).len(), 3);
    stages(
        &manifests,
        &mut stored,
        &[(Stage::Promote, "aescbc:key1 identity"), (Stage::Rewrite, "aescbc:key1 identity")],
    );
    assert!(preview(&format!("{manifests}{stored}")).enable_encryption("prod", SEED).is_err());
    assert!(preview(&manifests).enable_encryption("prod", SEED).is_err());

    let wider = edit(&manifests, "provider: aescbc", "provider: aescbc, resources: [secrets, configmaps]");
    assert_eq!(errors(&plan(&manifests, &wider)), [Code::UnsafeKeyChange]);
}

#[test]
fn a_file_of_the_users_is_rotated_through_a_secret() {
    let inline = Site::on(VSphere).with(|site| site.control_plane = encrypting(&["a", "-"])).yaml();
    let mut stored = String::new();
    let added = rotate(&inline, &mut stored).unwrap();
    assert_says(
        added.instructions(),
        "contentFrom: {secret: {name: prod-encryption-1, key: encryption-provider.conf}}",
    );
    assert!(!added.instructions().contains(&key_bytes("a")));
    assert_says(&rotate(&inline, &mut stored).unwrap_err().to_string(), "do not use the last stage yet");

    let (start, end) = (inline.find("content: |").unwrap(), inline.find("{identity: {}}]}]").unwrap() + 17);
    let referring = format!(
        "{}contentFrom: {{secret: {{name: prod-encryption-1, key: encryption-provider.conf}}}}{}",
        &inline[..start],
        &inline[end..]
    );
    assert_eq!(changes(&plan(&inline, &format!("{referring}{stored}"))).len(), 3);
    assert_eq!(rotate(&referring, &mut stored).unwrap().stage(), Stage::Promote);
}

#[test]
fn stages_written_by_hand_are_allowed_and_never_shown() {
    let with = |keys| Site::on(VSphere).with(|site| site.control_plane = encrypting(keys)).yaml();
    let stages: [&[&str]; 6] = [&["-", "a"], &["a", "-"], &["a"], &["a", "b"], &["b", "a"], &["b"]];
    for pair in stages.windows(2) {
        let plan = plan_with(&with(pair[0]), &with(pair[1]), &PlanOptions::default().diff());
        assert_eq!(changes(&plan).len(), 3);
        let drops = pair[1].len() == 1;
        assert_eq!(
            (plan.steps().next().unwrap().kind().name() == "rewrite", warnings(&plan).len()),
            (drops, usize::from(drops))
        );
        assert!(![text(&plan), plan.to_json(), plan.to_markdown()].concat().contains(&key_bytes("a")[4..20]));
    }
}

#[test]
fn a_stage_that_nothing_rolls_is_drift() {
    let wired = format!(
        "clusterConfiguration: {{apiServer: {{extraArgs: {{encryption-provider-config: {FILE}}}, \
         extraVolumes: [{{name: all, hostPath: /etc/kubernetes, mountPath: /etc/kubernetes}}]}}}}"
    );
    let manifests = Site::on(Dcs).with(|site| site.control_plane = wired).yaml();
    let (before, mut after) = (secrets(&manifests, 1), secrets(&manifests, 1));
    assert_says(
        rotate(&manifests, &mut after).unwrap().instructions(),
        "rolloutAfter` (in v1beta2, `spec.rollout.after`)",
    );
    let (old, new) = (format!("{manifests}{before}"), format!("{manifests}{after}"));
    assert_eq!(changes(&plan(&old, &new)), ["drift master-1", "drift master-2", "drift master-3"]);
    let one_sided = plan(&manifests, &new);
    assert!(changes(&one_sided).is_empty());
    assert_says(&text(&one_sided), "whether the encryption keys change");
}

#[test]
fn another_certificate_authority_is_refused() {
    let manifests = Site::on(Own)
        .with(|site| site.control_plane = "clusterConfiguration: {encryptionAlgorithm: ECDSA-P256}".into())
        .yaml();
    let with =
        |seed| format!("{manifests}{}", preview(&manifests).create_secrets(now(), [seed; 32]).unwrap().to_yaml());
    assert_eq!(errors(&plan(&with(1), &with(2))), [Code::ForbiddenChange; 4]);
}

pub fn cannot_rotate() -> Case {
    let manifests = encrypted("aescbc");
    let near_miss = rotate(&manifests, &mut secrets(&manifests, 1)).err().unwrap_or_default();
    Case::new(Code::CannotRotate, rotate(&manifests, &mut String::new()).unwrap_err(), near_miss)
}

#[test]
fn the_only_file_with_the_keys_cannot_go_or_come_unseen() {
    let with_file = Site::on(VSphere).with(|site| site.control_plane = encrypting(&["a"])).yaml();
    let without = edit(&with_file, "kind: EncryptionConfiguration", "kind: Other");
    assert!(errors(&plan(&with_file, &without)).contains(&Code::UnsafeKeyChange));
    assert!(warnings(&plan(&without, &with_file)).contains(&Code::UnsafeKeyChange));
}

fn key_file(path: &str, providers: &str) -> String {
    let head = "apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration";
    let content = format!("{{{head}, resources: [{{resources: [secrets], providers: [{providers}]}}]}}");
    format!("{{path: {path}, permissions: '0600', content: '{content}'}}")
}

fn secretbox(secret: &str) -> String {
    format!("{{secretbox: {{keys: [{{name: a, secret: {secret}}}]}}}}")
}

fn reading(flag: &str, volumes: &[(&str, &str, &str)], files: &[String]) -> String {
    let volumes =
        volumes.iter().map(|(name, outer, inner)| format!("{{name: {name}, hostPath: {outer}, mountPath: {inner}}}"));
    let settings = format!(
        "clusterConfiguration: {{apiServer: {{extraArgs: {{encryption-provider-config: '{flag}'}}, extraVolumes: [{}]}}}}\nfiles: [{}]",
        volumes.collect::<Vec<_>>().join(", "),
        files.join(", ")
    );
    Site::on(Own).with(|site| site.control_plane = settings).yaml()
}

#[test]
fn check_plan_and_rotation_all_take_the_file_that_the_volumes_lead_to() {
    const PATHS: [&str; 4] = ["/keys/a", "/etc/keys/a", "/etc/kubernetes/pki/a", "/srv/pki/a"];
    let layouts: [(_, &[_], _); 7] = [
        ("/keys/a", &[("v", "/etc/keys", "/keys")], 1),
        ("/keys/./b/../a", &[("v", "/etc//keys/", "/keys/")], 1),
        ("/keys/a", &[("v", "/srv/pki/a", "/keys/a"), ("w", "/etc/keys", "/keys")], 3),
        ("/keys/pki/a", &[("v", "/etc/kubernetes", "/keys")], 2),
        ("/etc/kubernetes/pki/a", &[("v", "/srv", "/etc/kubernetes")], 2),
        ("/etc/kubernetes/pki/a", &[("k8s-certs", "/srv/pki", "/etc/kubernetes/pki")], 3),
        ("/host/keys/a", &[("v", "/", "/host")], 0),
    ];
    for (flag, volumes, read) in layouts {
        let with = |changed: usize, secret: &str| {
            let secret =
                |index: usize| if index == changed { secret.to_owned() } else { key_bytes(&index.to_string()) };
            reading(
                flag,
                volumes,
                &Vec::from_iter((0..4).map(|index| key_file(PATHS[index], &secretbox(&secret(index))))),
            )
        };
        let old = with(4, "");
        for index in 0..4 {
            let expected = |code| Vec::from_iter((index == read).then_some(code));
            assert_eq!(errors(&plan(&old, &with(index, &key_bytes("z")))), expected(Code::UnsafeKeyChange), "{flag}");
            assert_eq!(
                found(&diagnose(&with(index, "short")), Severity::Error),
                expected(Code::InvalidEncryption),
                "{flag}"
            );
        }
        let stage = documents(rotate(&old, &mut String::new()).unwrap().secrets().to_yaml());
        let stored = String::from_utf8(unbase64(&stage[0]["data"]["encryption-provider.conf"])).unwrap();
        assert_says(&stored, &key_bytes(&read.to_string()));
    }
}

#[test]
fn a_swap_is_seen_in_appended_text_behind_a_patch_and_behind_a_command() {
    const PATH: &str = "/etc/kubernetes/pki/a";
    let patch = format!(
        "{{path: /etc/kubernetes/patches/kube-apiserver+json.yaml, content: \
         '[{{op: add, path: /spec/containers/0/command/-, value: --encryption-provider-config={PATH}}}]'}}"
    );
    let ways = |letter| {
        let file = key_file(PATH, &secretbox(&key_bytes(letter)));
        [
            reading(
                PATH,
                &[],
                &[edit(&file, "providers:", &format!("'}}, {{path: {PATH}, append: true, content: 'providers:"))],
            ),
            reading("", &[], &[file.clone(), patch.clone()]),
            reading("/etc/kubernetes/pki/copy", &[], &[file]),
        ]
    };
    for (old, new) in ways("a").iter().zip(ways("b")) {
        assert_eq!((errors(&plan(old, old)), errors(&plan(old, &new))), (vec![], vec![Code::UnsafeKeyChange]), "{new}");
    }
}

#[test]
fn a_plugins_version_and_socket_count() {
    let with = |settings: &str| {
        let file = key_file("/etc/kubernetes/pki/a", &format!("{{kms: {{name: a, {settings}}}}}"));
        reading("/etc/kubernetes/pki/a", &[], &[file])
    };
    let new = with("apiVersion: v2, endpoint: unix:///@a");
    assert_eq!(errors(&plan(&with("endpoint: unix:///@a"), &new)), [Code::UnsafeKeyChange]);
    let moved = plan(&with("apiVersion: v2, endpoint: unix:///@b"), &new);
    assert_eq!(changes(&moved).len(), 3);
    assert_says(&text(&moved), "has the same keys at its new socket");
}
