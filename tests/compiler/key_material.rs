//! Making and reading secrets, and keeping them out of previews.

use std::process::Command;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capiler::{Code, Model, Options, Report};

use crate::support::*;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A small cluster and all its secrets.
fn stored() -> (String, String) {
    let (manifests, authorities) = (small_cluster("encryption: {provider: aescbc}", ""), authorities("c"));
    let rest = preview(&(manifests.clone() + &authorities)).create_secrets(now(), SEED).unwrap();
    (manifests, authorities + rest.to_yaml())
}

fn without(secrets: &str, name: &str) -> String {
    secrets
        .split("---\n")
        .filter(|document| !document.contains(&format!("name: {name}")))
        .map(|document| format!("---\n{document}"))
        .collect()
}

fn verify(input: &str, options: Options) -> Result<(), Report> {
    let model = try_compile(input, &options)?;
    model.verify(&model.machines().collect::<Vec<_>>())
}

fn all_output(model: &Model) -> String {
    let node = |name| {
        let node = Node::of(model, name);
        let files = node.files.values().map(|file| String::from_utf8_lossy(&file.content).into_owned());
        files.chain([node.rendered.user_data().to_owned()]).collect::<String>()
    };
    model.machines().map(|machine| node(machine.name())).collect()
}

#[test]
fn secrets_have_cluster_apis_layout_and_are_made_once() {
    let mut model = preview(&small_cluster("", ""));
    let made = model.create_secrets(now(), SEED).unwrap();
    assert_eq!(made.names()[..4], ["c-ca", "c-etcd", "c-proxy", "c-sa"]);
    let secrets = documents(made.to_yaml());
    let first_line = |index: usize, key| {
        String::from_utf8(unbase64(&secrets[index]["data"][key])).unwrap().lines().next().unwrap().to_owned()
    };
    assert_eq!(first_line(0, "tls.key"), "-----BEGIN RSA PRIVATE KEY-----");
    assert_eq!(first_line(3, "tls.crt"), "-----BEGIN PUBLIC KEY-----");
    assert_eq!(first_line(5, "tls.key"), "-----BEGIN EC PRIVATE KEY-----");
    assert_eq!(secrets[0]["type"], "cluster.x-k8s.io/secret");
    assert!(model.create_secrets(now(), [2; 32]).unwrap().is_empty());
}

#[test]
fn a_changed_address_only_adds_a_certificate() {
    let (manifests, secrets) = stored();
    let moved = edit(&manifests, "192.0.2.21", "192.0.2.22") + &secrets;
    assert_eq!(codes(&verify(&moved, Options::new().bootable(now())).unwrap_err()), [Code::MissingKeyMaterial]);
    let added = preview(&moved).create_secrets(now(), SEED).unwrap();
    assert!(
        added.names().len() == 1
            && added.names()[0].starts_with("c-kubelet-w-")
            && !secrets.contains(&added.names()[0])
    );
}

#[test]
fn an_initialised_cluster_never_gets_a_new_shared_key() {
    let (manifests, secrets) = stored();
    for name in ["c-ca", "c-etcd", "c-proxy", "c-sa", "c-encryption"] {
        let (input, options) =
            (manifests.clone() + &without(&secrets, name), Options::new().initialized().bootable(now()));
        let report = try_compile(&input, &options).unwrap().create_secrets(now(), SEED).unwrap_err();
        assert!(report.to_string().contains(&format!("lack `{name}`")), "{report}");
        assert_eq!(codes(&verify(&input, options).unwrap_err()), [Code::MissingKeyMaterial]);
    }
}

#[test]
fn machines_get_the_token_that_was_made_last() {
    let mut model = try_compile(&<[String; 2]>::from(stored()).concat(), &Options::new().bootable(now())).unwrap();
    for (hours, seed) in [(48, 3), (2, 4), (1, 5)] {
        let made = model.create_token("c", Duration::from_secs(hours * 3600), now(), [seed; 32]).unwrap();
        let id = yaml(made.registration())["stringData"]["token-id"].as_str().unwrap().to_owned();
        assert!(
            Node::of(&model, "w").kubeadm[0]["discovery"]["bootstrapToken"]["token"].as_str().unwrap().starts_with(&id)
        );
    }
}

#[test]
fn an_expired_token_is_an_error_until_a_new_one_is_made() {
    let (input, later) = (<[String; 2]>::from(stored()).concat(), now() + DAY);
    assert!(verify(&input, Options::new().bootable(later - Duration::from_secs(1))).is_ok());
    let report = verify(&input, Options::new().bootable(later)).unwrap_err();
    assert_eq!(codes(&report), [Code::ExpiredToken]);
    assert!(report.diagnostics()[0].help().unwrap().contains("capiler secrets token"));

    let mut model = try_compile(&input, &Options::new().bootable(later)).unwrap();
    assert!(model.create_secrets(later, SEED).unwrap().is_empty());
    let registration = yaml(model.create_token("c", DAY, later, [3; 32]).unwrap().registration());
    let field = |key| registration["stringData"][key].as_str().unwrap();
    assert_eq!(field("expiration"), "2027-01-17T08:00:00Z");
    assert_eq!(
        Node::of(&model, "w").kubeadm[0]["discovery"]["bootstrapToken"]["token"],
        format!("{}.{}", field("token-id"), field("token-secret"))
    );
}

#[test]
fn faulty_and_expired_authorities_are_refused() {
    let (manifests, secrets) = stored();
    let keys: Vec<_> = secrets.lines().filter(|line| line.contains("tls.key")).collect();
    let check = |secrets: &str, time| {
        codes(&verify(&(manifests.clone() + secrets), Options::new().bootable(time)).unwrap_err())[0]
    };
    assert_eq!(check(&edit(&secrets, keys[0], keys[1]), now()), Code::InvalidSecret);
    assert_eq!(check(&edit(&secrets, keys[3], keys[1]), now()), Code::InvalidSecret);
    assert_eq!(check(&edit(&secrets, keys[0], "  tls.key: '!'"), now()), Code::InvalidSecret);
    assert_eq!(check(&secrets, now() + 3651 * DAY), Code::ExpiredCertificate);
}

#[test]
fn a_worker_gets_no_ca_key_and_no_encryption_key() {
    let model = bootable(QUICKSTART);
    let (plane, worker) = (Node::of(&model, "cp-2.example.org"), Node::of(&model, "worker-1.example.org"));
    let shared = ["pki/ca.key", "pki/etcd/ca.key", "pki/front-proxy-ca.key", "pki/sa.key", "encryption-provider.conf"];
    for path in shared.map(|path| format!("/etc/kubernetes/{path}")) {
        assert!(plane.files[&path].mode == 0o600 && !worker.has(&path), "{path}");
    }
    assert_eq!(worker.rendered.user_data().matches("BEGIN EC PRIVATE KEY").count(), 1);
}

#[test]
fn an_external_etcd_needs_the_users_own_secrets() {
    let etcd = "kubeadm: {clusterConfiguration: {etcd: {external: {endpoints: ['https://e'], caFile: /e/ca, certFile: /e/crt, keyFile: /e/key}}}}";
    let manifests = small_cluster(etcd, "");
    let report = preview(&manifests).create_secrets(now(), SEED).unwrap_err();
    assert!(report.to_string().contains("`c-etcd`, `c-apiserver-etcd-client`"));
    let client = authorities("c").split("---\n").nth(1).unwrap().replace("name: c-ca", "name: c-apiserver-etcd-client");
    let node = Node::of(&bootable(&format!("{manifests}---\n{client}")), "cp");
    assert!(
        ["/e/ca", "/e/crt", "/e/key"].iter().all(|path| node.has(path)) && !node.has("/etc/kubernetes/pki/etcd/ca.key")
    );
}

#[test]
fn a_preview_shows_no_secret_even_when_it_has_them_all() {
    let pem = r"-----BEGIN PRIVATE KEY-----\nMARKER\n-----END PRIVATE KEY-----";
    let settings = format!(
        r#"encryption: {{provider: aescbc}}, users: [{{name: a, passwd: MARKER}}], kubeadm: {{
          files: [{{path: /a, contentFrom: {{secret: {{name: s, key: k}}}}}}, {{path: /b, content: "{pem}"}}],
          preKubeadmCommands: ["login --password=MARKER"], joinConfiguration: {{discovery: {{tlsBootstrapToken: marker.0123456789abcdef}}}}}}"#
    );
    let (_, secrets) = stored();
    let input = small_cluster(&settings, "format: ignition")
        + &secrets
        + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: MARKER}}";
    let model = preview(&input);
    let (real, shown) =
        (all_output(&try_compile(&input, &Options::new().bootable(now())).unwrap()), all_output(&model));
    let listed: String = model.machines().map(|machine| listed_text(&machine.contents())).collect();
    assert!(real.contains("MARKER") && real.contains("marker."));
    assert!(!(shown.clone() + &listed).to_uppercase().contains("MARKER"));
    let secret_lines = real
        .lines()
        .filter(|line| line.contains("secret: ") || line.contains("token: ") || line.trim().starts_with("MH"));
    assert!(secret_lines.map(|line| assert!(!shown.contains(line.trim()), "{line}")).count() > 5);
    assert!(!format!("{model:?}").contains("MARKER"));
}

#[test]
fn a_preview_is_the_same_whatever_the_keys_are() {
    let (manifests, secrets) = stored();
    assert_eq!(all_output(&preview(&manifests)), all_output(&preview(&(manifests.clone() + &secrets))));
}

fn openssl(directory: &std::path::Path, arguments: &str) -> String {
    let output = Command::new("openssl")
        .args(arguments.split(' '))
        .current_dir(directory)
        .output()
        .expect("openssl must be installed");
    assert!(output.status.success(), "openssl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn existing_authorities_of_every_kind_are_used_as_found() {
    let kinds = [
        "genrsa -traditional -out ca.key 2048",
        "genpkey -algorithm RSA -out ca.key",
        "ecparam -name prime256v1 -genkey -out ca.key",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384 -out ca.key",
    ];
    for kind in kinds {
        let scratch = tempfile::tempdir().unwrap();
        let (directory, read) = (scratch.path(), |name| std::fs::read(scratch.path().join(name)).unwrap());
        openssl(directory, kind);
        openssl(
            directory,
            "req -x509 -key ca.key -out ca.crt -days 20000 -subj /O=Example/OU=a/OU=b/CN=Own -addext basicConstraints=critical,CA:TRUE",
        );
        let [certificate, key] = ["ca.crt", "ca.key"].map(|name| BASE64_STANDARD.encode(read(name)));
        let own = format!(
            "---\n{{apiVersion: v1, kind: Secret, metadata: {{name: c-ca}}, data: {{tls.crt: {certificate}, tls.key: {key}}}}}\n"
        );
        let manifests = edit(
            &small_cluster("", ""),
            "hostname: w, address: 192.0.2.21/24",
            "hostname: w.example.org, address: 192.0.2.21/24, addresses: ['2001:db8::21/64']",
        );
        let mut model =
            try_compile(&(manifests + &own + &without(&authorities("c"), "c-ca")), &Options::new().bootable(now()))
                .unwrap();
        drop(model.create_secrets(now(), SEED).unwrap());

        assert_eq!(Node::of(&model, "cp").files["/etc/kubernetes/pki/ca.key"].content, read("ca.key"));
        let worker = Node::of(&model, "w.example.org");
        std::fs::write(directory.join("leaf.crt"), worker.text("/etc/kubernetes/pki/kubelet.crt")).unwrap();
        for subject in
            ["-verify_hostname w.example.org", "-verify_hostname w", "-verify_ip 192.0.2.21", "-verify_ip 2001:db8::21"]
        {
            openssl(directory, &format!("verify -no_check_time -CAfile ca.crt -purpose sslserver {subject} leaf.crt"));
        }
        openssl(directory, "pkey -in ca.key -pubout -outform DER -out public.der");
        let hash = &openssl(directory, "dgst -sha256 -r public.der")[..64];
        assert_eq!(worker.kubeadm[0]["discovery"]["bootstrapToken"]["caCertHashes"][0], format!("sha256:{hash}"));

        let kubeconfig = yaml(&model.kubeconfig("c", now(), SEED).unwrap());
        std::fs::write(
            directory.join("admin.crt"),
            unbase64(&kubeconfig["users"][0]["user"]["client-certificate-data"]),
        )
        .unwrap();
        openssl(directory, "verify -no_check_time -CAfile ca.crt -purpose sslclient admin.crt");
        assert!(openssl(directory, "x509 -in admin.crt -noout -subject").contains("kubeadm:cluster-admins"));
        assert_eq!(kubeconfig["clusters"][0]["cluster"]["server"], "https://192.0.2.10:6443");
    }
}
