//! What Cluster API's other controllers do to a [`World`].

use serde::Deserialize;
use serde_json::{Value, json};

use crate::server::{World, decoded, merge};
use crate::support::authorities;

pub const VERSIONS: [&str; 2] = ["v1beta1", "v1beta2"];

pub fn documents(yaml: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(yaml).map(|document| Value::deserialize(document).unwrap());
    all.filter(Value::is_object).collect()
}

impl World {
    /// A Cluster `c` with its infrastructure, but with no keys and no control-plane provider.
    pub fn with_cluster(version: &str) -> Self {
        let mut world = Self::new();
        world.add(json!({
            "apiVersion": format!("cluster.x-k8s.io/{version}"), "kind": "Cluster", "metadata": {"name": "c"},
            "spec": {"controlPlaneEndpoint": {"host": "192.0.2.10", "port": 6443}},
        }));
        world.provision();
        world
    }

    pub fn running(version: &str) -> Self {
        let mut world = Self::with_cluster(version);
        world.add_authorities();
        world.initialize();
        world
    }

    pub fn cluster(&self) -> String {
        self.all("Cluster")[0]["metadata"]["name"].as_str().unwrap().to_owned()
    }

    fn version(&self) -> &'static str {
        VERSIONS[usize::from(self.all("Cluster")[0]["apiVersion"].as_str().unwrap().ends_with('2'))]
    }

    pub fn provision(&mut self) {
        let status = match self.version() {
            "v1beta1" => json!({"infrastructureReady": true}),
            _ => json!({"initialization": {"infrastructureProvisioned": true}}),
        };
        self.change("Cluster", &self.cluster(), json!({"status": status}));
        self.add_secret(&format!("{}-kubeconfig", self.cluster()), json!({"value": "a kubeconfig"}));
    }

    pub fn initialize(&mut self) {
        let conditions = json!([{"type": "ControlPlaneInitialized", "status": "True"}]);
        self.change("Cluster", &self.cluster(), json!({"status": {"conditions": conditions}}));
    }

    pub fn add_authorities(&mut self) {
        documents(&authorities(&self.cluster())).into_iter().for_each(|secret| drop(self.add(secret)));
    }

    pub fn add_secret(&mut self, name: &str, data: Value) {
        self.add(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}));
    }

    pub fn add_settings(&mut self, spec: Value) {
        let metadata = json!({"name": self.cluster()});
        self.add(
            json!({"apiVersion": "capiler.dev/v1", "kind": "ClusterSettings", "metadata": metadata, "spec": spec}),
        );
    }

    /// A control plane if its name starts with `cp`.
    pub fn add_machine(&mut self, name: &str, config: Value) {
        self.add_machine_with(
            name,
            config,
            &json!({"version": "v1.34.3", "infrastructureRef": {"kind": "Other", "name": name}}),
        );
    }

    pub fn add_machine_with(&mut self, name: &str, config: Value, spec: &Value) {
        let mut machine = json!({
            "apiVersion": format!("cluster.x-k8s.io/{}", self.version()), "kind": "Machine", "spec": spec,
            "metadata": {"name": name, "labels": {"cluster.x-k8s.io/cluster-name": self.cluster()}},
        });
        let label = name.starts_with("cp").then_some("");
        merge(
            &mut machine,
            &json!({
                "metadata": {"labels": {"cluster.x-k8s.io/control-plane": label}},
                "spec": {"clusterName": self.cluster(), "bootstrap": {"configRef": {"kind": "KubeadmConfig", "name": name}}},
            }),
        );
        let owner = json!({"apiVersion": machine["apiVersion"], "kind": "Machine", "name": name});
        self.add(machine);
        self.add(json!({
            "apiVersion": format!("bootstrap.cluster.x-k8s.io/{}", self.version()), "kind": "KubeadmConfig",
            "metadata": {"name": name, "ownerReferences": [owner]}, "spec": config,
        }));
    }

    pub fn is_ready(&self, config: &str) -> bool {
        let status = &self.get("KubeadmConfig", config)["status"];
        let flag =
            if self.version() == "v1beta1" { &status["ready"] } else { &status["initialization"]["dataSecretCreated"] };
        *flag == true && status["dataSecretName"] == config
    }

    pub fn pass_name_on(&mut self, name: &str) {
        self.change("Machine", name, json!({"spec": {"bootstrap": {"dataSecretName": name}}}));
    }

    /// `status reason: message`, or nothing at all.
    pub fn condition(&self, config: &str, kind: &str) -> String {
        let status = &self.get("KubeadmConfig", config)["status"];
        let all = if self.version() == "v1beta1" { &status["v1beta2"]["conditions"] } else { &status["conditions"] };
        let found = all.as_array().into_iter().flatten().find(|condition| condition["type"] == kind);
        let field = |name| found.map(|condition| condition[name].as_str().unwrap());
        field("status")
            .map(|status| format!("{status} {}: {}", field("reason").unwrap(), field("message").unwrap()))
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_condition(&self, config: &str, kind: &str, start: &str) {
        let condition = self.condition(config, kind);
        assert!(condition.starts_with(start), "{kind} is `{condition}`");
    }

    pub fn user_data(&self, config: &str) -> String {
        decoded(self.get("Secret", config), "value")
    }

    pub fn init_machines(&self) -> usize {
        let data = self.all("Secret").into_iter().filter(|secret| secret["data"]["format"].is_string());
        data.filter(|secret| decoded(secret, "value").contains("kubeadm init --config")).count()
    }
}
