//! What is refused in a ClusterClass, in a topology, and in the patches between them.

use capiler::{Code, Options};

use crate::support::*;

/// The class with its Cluster `east` alone.
fn east() -> &'static str {
    CLUSTER_CLASS.rsplit_once("---\n").unwrap().0
}

fn cases(code: Code, edits: &[(&str, &str)]) -> Vec<Case> {
    edits.iter().map(|(from, failing)| Case::edit(code, east(), from, failing, from)).collect()
}

#[test]
fn a_class_is_refused_as_its_webhook_does() {
    let (patch, variables) = ("    - name: time\n", "  variables:\n    - name: endpoint");
    let variable = |name: &str| {
        format!(
            "  variables:\n    - {{name: {name}, required: false, schema: {{openAPIV3Schema: {{type: string}}}}}}\n    - name: endpoint"
        )
    };
    let naming = |template: &str| format!("      - class: worker\n        naming: {{template: '{template}'}}\n");
    let edits = [
        ("kind: ExampleClusterTemplate, name", "kind: ExampleCluster, name"),
        (variables, &variable("size")),
        (variables, &variable("builtin")),
        (variables, &variable("a.b")),
        ("default: small}", "default: medium}"),
        ("type: integer, default: 110", "type: int, default: 110"),
        ("      - class: worker\n", &naming("{{ .cluster.nme }}")),
        ("      - class: worker\n", &naming("{{ .cluster.name | lower }}")),
        ("      - class: worker\n", &naming("{{ .cluster.name }}_x")),
        ("  patches:", "  kubernetesVersions: [v1.32.1, v1.34.3]\n  patches:"),
        ("  patches:", "  kubernetesVersions: [v1.34.3, v1.33.1]\n  patches:"),
        (patch, "    - name: inline\n"),
        (patch, "    - name: kubelet\n"),
        (patch, "    - name: nothing\n    - name: time\n"),
        ("{infrastructureCluster: true}", "{infrastructureCluster: false}"),
        ("{infrastructureCluster: true}", "{infrastructureCluster: true, controlPlane: true}"),
        ("names: [\"*\"]", "names: [\"w*r\"]"),
        ("names: [\"*\"]", "names: [\"gpu-*\"]"),
        ("op: replace", "op: move"),
        ("path: /spec/template/spec/size", "path: /metadata/name"),
        ("kubeletExtraArgs/-", "kubeletExtraArgs/1"),
        ("valueFrom: {variable: size}", "value: a, valueFrom: {variable: size}"),
        ("{variable: size}", "{variable: sise}"),
        ("{variable: size}", "{variable: builtin.cluster.nme}"),
        ("{{ .maxPods | quote }}", "{{ .maxPods | toYaml }}"),
        ("true{{ end }}", "true"),
    ];
    prove("class", cases(Code::InvalidClass, &edits));
}

#[test]
fn a_topology_must_fit_its_class() {
    let (servers, web) = ("{name: timeServers, value: [time.example.org]}", "{name: web, class: worker, replicas: 2}");
    let scaled = "{name: web, class: worker, replicas: 2, metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1'}}}";
    let edits = [
        ("      - {name: endpoint, value: {host: api.east.example.org}}\n", ""),
        ("{host: api.east.example.org}", "{port: 6443}"),
        ("{host: api.east.example.org}", "{host: api.east.example.org, prot: 6443}"),
        ("{host: api.east.example.org}", "{host: api.east.example.org, port: 70000}"),
        ("{name: size, value: large}", "{name: size, value: huge}"),
        ("{name: maxPods, value: 30}", "{name: maxPods, value: '30'}"),
        ("{name: maxPods, value: 30}", "{name: size, value: large}"),
        (servers, "{name: timeServer, value: []}"),
        (servers, "{name: timeServers, value: [4]}"),
        (servers, "{name: timeServers, value: [a]}"),
        (servers, "{name: timeServers, value: }"),
        (web, "{name: batch, class: worker}"),
        (web, "{name: web, class: workers}"),
        (web, "{name: web, class: worker, healthCheck: {enabled: true}}"),
        (web, scaled),
        ("{name: east,", "{name: east, annotations: {topology.cluster.x-k8s.io/upgrade-concurrency: '0'},"),
        ("  patches:", "  kubernetesVersions: [v1.34.2]\n  patches:"),
    ];
    prove("topology", cases(Code::InvalidTopology, &edits));
}

#[test]
fn a_patch_fails_as_in_the_controller() {
    let failing = [
        ("{{ .maxPods | quote }}", "{{ if gt .maxPods 0 }}a{{ end }}"),
        ("{{ .maxPods | quote }}", "a: b: c"),
        ("{variable: endpoint}", "{variable: endpoint.scheme}"),
        ("kubeletExtraArgs: [{name: serialize-image-pulls, value: \"false\"}]", "criSocket: unix:///run/a.sock"),
        ("- {op: add, path: /spec/template/spec/ntp", "- {op: replace, path: /spec/template/spec/ntp"),
        ("{{ .maxPods | quote }}", "{{ .maxPods }}"),
    ];
    let doubtful = [
        ("node-{{", "node{{ .prefix }}-{{"),
        ("spec: {size: small}", "spec: {}"),
        ("node-{{", "node{{ .builtin.cluster.uid }}-{{"),
    ];
    let external = "    - {name: site, external: {generatePatchesExtension: site.example}}\n    - name: time\n";
    let beyond_us = [
        ("    - name: time\n", external),
        ("{{ .maxPods | quote }}", "{{ randInt 1 9 | quote }}"),
        ("{{ .maxPods | quote }}", "{{ range 99999999 }}{{ end }}"),
        ("classRef: {name: standard}", "classRef: {name: standart}"),
        ("v1beta2\nkind: ExampleMachineTemplate", "v1beta1\nkind: ExampleMachineTemplate"),
    ];
    let validating = external.replace("generatePatches", "validateTopology");
    let unchecked = [
        ("    - name: time\n", validating.as_str()),
        ("self.contains('.')", "\"isURL(self)\""),
        ("self.contains('.')", "\"self.all(\""),
    ];
    let all = [
        cases(Code::PatchFails, &failing),
        cases(Code::DoubtfulPatch, &doubtful),
        cases(Code::Unsupported, &beyond_us),
        cases(Code::NotChecked, &unchecked),
        cases(
            Code::UnknownField,
            &[("enabledIf:", "enableIf:"), ("{replicas: 3}", "{replicas: 3, nodeDrainTimeout: 5m}")],
        ),
        cases(
            Code::DanglingReference,
            &[("kind: KubeadmConfigTemplate, name: standard", "kind: KubeadmConfigTemplate, name: other")],
        ),
    ];
    prove("patches", all.into_iter().flatten());
}

#[test]
fn a_mistake_points_at_the_patch_or_variable_and_names_each_cluster() {
    let line_of = |text: &str| CLUSTER_CLASS.lines().position(|line| line.contains(text)).map(|index| index + 1);
    let misspelt = edit(CLUSTER_CLASS, "name: max-pods", "name: max-pod");
    let report = diagnose(&misspelt);
    assert!(report.diagnostics().iter().all(|found| found.line() == line_of("name: max-pods")), "{report}");
    assert!(
        ["for the Cluster `east`", "for the Cluster `west`"].iter().all(|name| report.to_string().contains(name)),
        "{report}"
    );

    let report = diagnose(&edit(CLUSTER_CLASS, "api.west.example.org", "api_west"));
    assert_eq!(report.diagnostics().iter().map(|found| found.line()).collect::<Vec<_>>(), [line_of("api.west")]);
    assert!(report.to_string().contains("`west`") && !report.to_string().contains("`east`"), "{report}");

    let doubtful = edit(CLUSTER_CLASS, "node-{{", "node{{ .prefix }}-{{");
    assert_eq!(codes(&diagnose(&doubtful)), [Code::DoubtfulPatch]);
    let allowed = diagnose_with(&doubtful, &Options::new().allow_in(Code::DoubtfulPatch, "Cluster/east")).to_string();
    assert!(allowed.contains("`west`") && !allowed.contains("`east`"), "{allowed}");
    assert_eq!(
        codes(&diagnose_with(&doubtful, &Options::new().allow_in(Code::DoubtfulPatch, "ClusterClass/standard"))),
        []
    );
}

#[test]
fn no_excerpt_shows_a_secret_variable() {
    let defined = "    - {name: rootPassword, required: false, schema: {openAPIV3Schema: {type: string, minLength: 20}}}\n    - name: size\n";
    let given = "      - name: rootPassword\n        value: hunter2x\n      - {name: timeServers";
    let report = diagnose(&edit(&edit(east(), "    - name: size\n", defined), "      - {name: timeServers", given));
    assert!(codes(&report) == [Code::InvalidTopology] && !report.to_string().contains("hunter2x"), "{report}");
}

#[test]
fn a_rule_on_a_whole_list_is_refused_as_cluster_api_does() {
    let class = edit(east(), "maxItems: 8", "x-kubernetes-validations: [{rule: size(self) != 2}]");
    let report = diagnose(&class).to_string();
    assert!(report.starts_with("error[") && report.contains("a CEL rule on a variable that is a list"), "{report}");
}
