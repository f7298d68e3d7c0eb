//! Which class an edit gets under `strategy: in-place`, and what the scripts hold.

use capiler::{Action, Code, Options, Plan, PlanOptions};

use crate::completeness::{KNOBS, site};
use crate::harness::*;
use crate::support::{self, SEED, SSH_KEY, now};

pub const IN_PLACE: (&str, &str) = ("cluster.update.strategy", "in-place");

/// For the first control plane and the first worker: the class, or else the action.
#[track_caller]
fn classes(plan: &Plan) -> String {
    assert!(!plan.is_blocked(), "{}", plan.report());
    let firsts = plan.machines().filter(|machine| machine.name().ends_with("-1"));
    Vec::from_iter(firsts.map(|machine| machine.class().map_or(machine.action().name(), |class| class.name())))
        .join(" ")
}

/// The Secrets of the cluster in `manifests`.
pub fn stored(manifests: &str) -> String {
    let authorities = support::authorities("c");
    let made = support::preview(&format!("{manifests}\n{authorities}")).create_secrets(now(), SEED).unwrap();
    format!("{authorities}{}", made.to_yaml())
}

pub fn scripted(old: &str, new: &str, secrets: &str) -> Plan {
    let plan =
        plan_with(&format!("{old}{secrets}"), &format!("{new}{secrets}"), &PlanOptions::default().now(now()).scripts());
    assert!(!plan.is_blocked(), "{}", plan.report());
    plan
}

#[track_caller]
pub fn script<'p>(plan: &'p Plan, path: &str) -> &'p str {
    plan.scripts().find(|script| script.0 == path).unwrap_or_else(|| panic!("no {path} in {}", text(plan))).1
}

#[test]
fn each_edit_gets_the_least_class_that_is_safe() {
    let user = format!("[{{name: ops, sshAuthorizedKeys: [{SSH_KEY}]}}]");
    for (path, value, expected) in [
        ("cluster.commandFailure", "continue", "keep keep"),
        ("cluster.kubeadm.verbosity", "2", "keep keep"),
        ("cluster.keyDelivery", "push", "keep keep"),
        ("workers.labels", "{tier: a}", "keep api"),
        ("workers.taints", "[{key: a, effect: NoSchedule}]", "keep api"),
        ("cluster.users", &user, "files files"),
        ("workers.kubeadm.files", "[{path: /etc/sysctl.d/a.conf, content: vm.swappiness=1}]", "keep files"),
        ("cluster.kubelet", "{maxPods: 50}", "restart restart"),
        ("cluster.dns.search", "[a.org]", "restart restart"),
        ("workers.kubeadm.joinConfiguration.nodeRegistration.kubeletExtraArgs", "{v: '2'}", "keep restart"),
        ("cluster.kubeadm.clusterConfiguration.apiServer.extraArgs", "{v: '2'}", "pods keep"),
        ("cluster.endpoint.certSANs", "[api.example.org]", "pods keep"),
        ("cluster.endpoint.vip.image", "example.org/keepalived:2", "pods keep"),
        ("workers.kubelet", "{cpuManagerPolicy: static, reservedSystemCPUs: '0'}", "keep reboot"),
        ("cluster.version", "v1.34.4", "replace replace"),
        ("workers.network.mtu", "1400", "keep replace"),
        ("workers.image", "b", "keep replace"),
        ("workers.format", "ignition", "keep replace"),
        ("workers.kubeadm.preKubeadmCommands", "[a]", "keep replace"),
        ("workers.kubeadm.files", "[{path: /etc/a, content: a, append: true}]", "keep replace"),
        ("workers.disks", "[{name: a, serial: a, mountPath: /srv/data}]", "keep replace"),
    ] {
        assert_eq!(classes(&plan(&site([IN_PLACE]), &site([IN_PLACE, (path, value)]))), expected, "{path}: {value}");
    }
    let installed = [IN_PLACE, ("cluster.install.packages.manager", "apt")];
    let upgraded = installed.into_iter().chain([("cluster.version", "v1.34.4")]);
    assert_eq!(classes(&plan(&site(installed), &site(upgraded))), "upgrade upgrade");
}

#[test]
fn replacement_is_the_default_and_the_strategy_itself_changes_no_node() {
    assert_eq!(classes(&plan(&site([]), &site([("cluster.kubelet.maxPods", "50")]))), "replace replace");
    assert!(changes(&plan(&site([]), &site([IN_PLACE]))).is_empty());
}

#[test]
fn a_replacement_names_the_strategy_only_if_that_would_spare_the_machine() {
    let hints = |path: &str, value: &str, options: PlanOptions| {
        text(&plan_with(&site([]), &site([(path, value)]), &options)).matches("`update.strategy`").count()
    };
    assert_eq!(hints("cluster.kubelet.maxPods", "50", PlanOptions::default()), 2);
    assert_eq!(hints("workers.image", "b", PlanOptions::default()), 0);
    assert_eq!(hints("workers.kubelet.maxPods", "50", PlanOptions::default().replace("w-1")), 1);
    assert_eq!(hints("workers.kubelet.maxPods", "50", PlanOptions::default().replace("w-9")), 0);
}

#[test]
fn an_update_without_scripts_says_how_to_get_them() {
    let (old, new) = (site([IN_PLACE]), site([IN_PLACE, ("cluster.kubelet.maxPods", "50")]));
    assert_says(&text(&plan(&old, &new)), "--output-dir");
    assert!(!text(&scripted(&old, &new, &stored(&new))).contains("--output-dir"));
}

#[test]
fn a_hook_decides_for_its_paths() {
    let hook = ("workers.update.onChange", "[{paths: [/etc/a/*], run: 'true', reboot: true}]");
    for (path, expected) in [("/etc/a/b", "keep reboot"), ("/etc/b", "keep files")] {
        let files = format!("[{{path: {path}}}]");
        assert_eq!(
            classes(&plan(&site([IN_PLACE]), &site([IN_PLACE, hook, ("workers.kubeadm.files", &files)]))),
            expected
        );
    }
}

#[test]
fn the_operator_can_ask_for_more() {
    let asked = |options: PlanOptions| plan_with(&site([IN_PLACE]), &site([IN_PLACE]), &options.now(now()));
    assert_eq!(changes(&asked(PlanOptions::default().replace("w-2"))), ["replace w-2"]);
    assert_eq!(classes(&asked(PlanOptions::default().renew_certificates())), "pods keep");
    assert!(asked(PlanOptions::default().replace("w-9")).is_blocked());
}

#[test]
fn a_machine_that_would_not_be_replaced_is_not_replaced_in_place_and_all_that_stay_get_a_script() {
    for (path, value) in KNOBS.iter().map(|(path, values)| (*path, values[0])) {
        let by_default = plan(&site([]), &site([(path, value)]));
        if by_default.is_blocked() {
            continue;
        }
        let new = site([IN_PLACE, (path, value)]);
        let in_place = scripted(&site([IN_PLACE]), &new, &stored(&new));
        for (one, other) in by_default.machines().zip(in_place.machines()) {
            assert!(one.action() == Action::Replace || other.action() != Action::Replace, "{path}");
            let has_script = in_place.scripts().any(|(own, _)| own == format!("c/{}/update.sh", other.name()));
            assert_eq!(has_script, other.action() != Action::Replace, "{path}");
        }
    }
}

#[test]
fn a_script_carries_only_what_changes_and_no_authority_key() {
    let with = |second| {
        site([
            IN_PLACE,
            ("cluster.kubeadm.files", second),
            ("cluster.kubeadm.files", "[{path: /etc/a, content: stays}]"),
        ])
    };
    let (old, new) = (with("[{path: /etc/b, content: goes}]"), with("[{path: /etc/b, content: comes}]"));
    let plan = scripted(&old, &new, &stored(&old));
    let update = script(&plan, "c/cp-1/update.sh");
    assert_eq!([" stays", "text goes", "text comes"].map(|word| update.contains(word)), [false, false, true]);
    assert!(plan.scripts().all(|(_, content)| !content.contains("PRIVATE KEY")));
}

#[test]
fn pushed_keys_are_in_the_script_and_not_in_userdata() {
    let keys = |model: &capiler::Model| {
        let files = support::Node::of(model, "cp-2").files;
        ["ca.key", "sa.key", "etcd/ca.key", "front-proxy-ca.key"]
            .map(|name| files.keys().any(|path| path.ends_with(name)))
    };
    let [carried, pushed] = ["userdata", "push"].map(|way| support::bootable(&site([("cluster.keyDelivery", way)])));
    assert_eq!((keys(&carried), keys(&pushed)), ([true; 4], [false; 4]));
    assert_eq!(carried.hand_over_script().unwrap(), None);
    assert_says(&pushed.hand_over_script().unwrap().unwrap(), "10.0.0.12");
}

#[test]
fn only_a_restore_waits_for_a_snapshot() {
    let manifests = format!("{}{}", site([]), stored(&site([])));
    let waits = |options: Options| {
        let model = support::try_compile(&manifests, &options.bootable(now())).unwrap();
        let script = support::Node::of(&model, "cp-1").script();
        (
            script.contains("bootstrap-token,show-join-command' --ignore-preflight-errors DirAvailable--var-lib-etcd"),
            model.hand_over_script().unwrap().is_some(),
        )
    };
    assert_eq!([waits(Options::new()), waits(Options::new().restore())], [(false, false), (true, true)]);
}

#[test]
fn an_authority_is_warned_of_in_its_last_year() {
    let manifests = format!("{}{}", site([]), stored(&site([])));
    let warns = |days: u64| {
        let options = Options::new().initialized().bootable(now() + std::time::Duration::from_secs(days * 86_400));
        support::codes(&support::diagnose_with(&manifests, &options)).contains(&Code::ExpiredCertificate)
    };
    assert_eq!([warns(8 * 365), warns(9 * 365 + 30)], [false, true]);
}

#[test]
fn a_kubeconfig_for_a_user_is_short_lived_and_never_a_system_name() {
    let model = support::bootable(&site([]));
    let issue = |user, groups: &[String]| model.kubeconfig_for("c", Some(user), groups, None, now(), SEED);
    let config = support::yaml(&issue("ada", &["dev".to_owned()]).unwrap());
    let pem = support::unbase64(&config["users"][0]["user"]["client-certificate-data"]);
    let certificate = x509_cert::Certificate::load_pem_chain(&pem).unwrap().remove(0);
    let signed = certificate.tbs_certificate();
    assert_eq!(signed.subject().to_string(), "CN=ada,O=dev");
    assert_eq!(signed.validity().not_after.to_unix_duration().as_secs(), 1_800_000_000 + 8 * 3600);
    assert!(issue("system:admin", &[]).is_err() && issue("ada", &["system:masters".to_owned()]).is_err());
}

#[test]
fn an_upgrade_leaves_a_skipped_add_on_alone() {
    let skipping = [
        IN_PLACE,
        ("cluster.install.packages.manager", "apt"),
        ("cluster.kubeadm.initConfiguration.skipPhases", "[addon/coredns]"),
    ];
    let old = site(skipping);
    let plan = scripted(&old, &site(skipping.into_iter().chain([("cluster.version", "v1.34.4")])), &stored(&old));
    assert_says(script(&plan, "c/cp-1/update.sh"), "CoreDNSMigration");
    assert_says(script(&plan, "run.sh"), "disabled: true");
}
