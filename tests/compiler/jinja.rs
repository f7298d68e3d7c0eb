//! `{{ … }}` in users' text.

use capiler::{Code, Format, Options};

use crate::support::*;

#[test]
fn an_expression_stays_unescaped_at_both_levels() {
    let spec = r#"preKubeadmCommands: ["echo '{{ ds.meta_data[\"a\"] }}'"],
      joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {root-dir: "{{ ds.meta_data['b'] }}: \"c\""}}}"#;
    let node = Node::of(&preview(&cloud_config_worker(spec)), "bank-worker-1");
    let text = node.rendered.user_data();
    assert!(text.starts_with("## template: jinja\n#cloud-config\n"));
    assert!(text.contains(r#"echo '{{ ds.meta_data["a"] }}'"#) && text.contains(r#"{{ ds.meta_data['b'] }}: "c""#));
}

#[test]
fn text_that_is_not_jinja_is_shielded_with_a_warning() {
    let spec = "files: [{path: /a, content: 'echo ${#a[@]}'}], preKubeadmCommands: ['{{ local_hostname }}', 'ps --format {{.Name}}']";
    let model = preview(&cloud_config_worker(spec));
    let node = Node::of(&model, "bank-worker-1");
    assert_eq!(codes(model.report()), [Code::InvalidJinja; 2]);
    assert!(node.text("/a") == "echo ${#a[@]}\n" && node.script().contains("ps --format {{.Name}}\n"));
    assert!(!node.rendered.user_data().contains("{#") && !node.rendered.user_data().contains("{{."));
}

#[test]
fn our_own_kinds_have_no_templates() {
    let node =
        Node::of(&preview(&small_cluster("", "kubeadm: {preKubeadmCommands: ['echo {{ local_hostname }}']}")), "w");
    assert!(
        node.rendered.user_data().starts_with("#cloud-config\n")
            && node.script().contains("echo {{ local_hostname }}\n")
    );
}

#[test]
fn ignition_gets_the_slots_values() {
    let spec = r#"files: [{path: /a, content: "{{ds.meta_data.hostname}} {{ ds.meta_data['local-ipv4'] }} {{ .Go }}"}],
      joinConfiguration: {nodeRegistration: {name: 'n-{{ ds.meta_data.local_hostname }}'}}"#;
    let model = preview(&ignition_worker(spec));
    let node = Node::of(&model, "plant-worker-1.example.org");
    assert_eq!(node.text("/a"), "plant-worker-1 192.0.2.121 {{ .Go }}\n");
    assert_eq!(node.registration()["name"], "n-plant-worker-1");
    assert_eq!(codes(model.report()), []);
}

#[test]
fn a_template_that_ignition_cannot_expand_is_an_error() {
    let manifests = cloud_config_worker("preKubeadmCommands: ['{% if x %}a{% endif %}']");
    let report = try_compile(&manifests, &Options::new().format(Format::Ignition)).unwrap_err();
    assert_eq!(codes(&report)[0], Code::UnresolvedPlaceholder);
}

#[test]
fn meta_data_has_the_keys_that_manifests_read() {
    let expected = "{instance-id: shop-cp-2.example.org, local-hostname: shop-cp-2.example.org, hostname: shop-cp-2,
      name: shop-cp-2.example.org, local-ipv4: 203.0.113.12}";
    assert_eq!(Node::of(&preview(VSPHERE), "shop-cp-2.example.org").beside("meta-data"), yaml(expected));
}

#[test]
fn node_ip_is_replaced_as_a_whole_word_in_kubeadms_settings_only() {
    let spec = "preKubeadmCommands: ['NODE_IP=1'], joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {root-dir: 'NODE_IP:1 CP_NODE_IP_1 ${NODE_IP}'}}}";
    let node = Node::of(&preview(&ignition_worker(spec)), "plant-worker-1.example.org");
    assert_eq!(node.kubelet_flag("root-dir"), Some("192.0.2.121:1 CP_NODE_IP_1 ${NODE_IP}"));
    assert!(node.script().contains("\nNODE_IP=1\n"));
}
