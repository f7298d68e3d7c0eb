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
    let manifests = cloud_config_worker("preKubeadmCommands: ['{% if v1.region %}a{% endif %}']");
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

/// The worker's cloud-config after a pass of Jinja with cloud-init's settings.
fn expanded(spec: &str) -> Value {
    let model = preview(&cloud_config_worker(spec));
    let rendered = model.slot("bank", "bank-worker-1").unwrap().render().unwrap();
    let mut environment = minijinja::Environment::new();
    environment.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build().unwrap());
    yaml(&environment.render_str(rendered.user_data(), minijinja::context! { local_hostname => "h" }).unwrap())
}

#[test]
fn white_space_control_stays_inside_its_own_text() {
    for text in [
        r"{% if true %}\n{{ local_hostname }}\n{% endif %}\nb",
        "{{- local_hostname -}}",
        "{%- for a in [1] %}h{% endfor -%}",
    ] {
        let config = expanded(&format!(r#"files: [{{path: /a, content: "{text}"}}], preKubeadmCommands: ["{text}"]"#));
        let content = items(&config["write_files"]).last().unwrap()["content"].as_str().unwrap();
        assert_eq!(content.split_whitespace().next(), Some("h"), "{text}");
        assert!(
            items(&config["runcmd"]).last().unwrap().as_str().unwrap().starts_with("bash /etc/capiler/join.sh"),
            "{text}"
        );
    }
}

#[test]
fn a_files_path_is_a_template_too() {
    let config = expanded("files: [{path: '/opt/{{ local_hostname }}.conf'}]");
    assert_eq!(items(&config["write_files"]).last().unwrap()["path"], "/opt/h.conf");
}

#[test]
fn another_programs_template_is_kept_as_written_with_a_warning() {
    for text in ["{{ item.name }}", "{{ value | humanize }}"] {
        let spec = format!("files: [{{path: /a, content: '{text}'}}]");
        assert_eq!(codes(&diagnose(&cloud_config_worker(&spec))), [capiler::Code::InvalidJinja]);
        assert_eq!(Node::of(&preview(&cloud_config_worker(&spec)), "bank-worker-1").text("/a"), format!("{text}\n"));
    }
}

#[test]
fn a_statement_across_entries_is_refused() {
    assert!(diagnose(&cloud_config_worker("preKubeadmCommands: ['{% if region %}', a, '{% endif %}']")).has_errors());
}
