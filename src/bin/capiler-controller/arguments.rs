//! The command line. The comments here are its help text.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use capiler::reconcile::Policy;
use capiler::{Binding, Code};
use clap::builder::NonEmptyStringValueParser;
use clap::{ArgAction, ArgGroup, Parser, value_parser};

use crate::log::Level;

/// Writes bootstrap data for KubeadmConfigs, in place of Cluster API's kubeadm bootstrap controller
#[derive(Parser)]
#[command(name = "capiler-controller", version)]
#[command(group(ArgGroup::new("scope").args(["namespace", "watch_filter", "all_clusters"]).required(true).multiple(true)))]
pub struct Arguments {
    /// Only configs in this namespace
    #[arg(long, help_heading = "Scope", value_parser = name)]
    pub namespace: Option<String>,
    /// Only configs with this value in the label cluster.x-k8s.io/watch-filter
    #[arg(long, help_heading = "Scope", value_name = "VALUE", value_parser = name)]
    pub watch_filter: Option<String>,
    /// Every config in the management cluster
    #[arg(long, help_heading = "Scope", conflicts_with_all = ["namespace", "watch_filter"])]
    all_clusters: bool,

    /// The management cluster. The default is the one that the pod runs in
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// When Machines of an infrastructure kind get their data: deferred (the default), claimed or two-phase
    #[arg(long, value_name = "KIND=MODE", value_delimiter = ',', value_parser = binding)]
    binding: Vec<(String, Binding)>,
    /// Silence a diagnostic, as `capiler check --allow` does
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code)]
    allow: Vec<Code>,
    /// How long a join token outlives its last refresh
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration)]
    bootstrap_token_ttl: Duration,
    /// Write nothing while this ConfigMap exists
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = "kube-public/etcd-sync", value_parser = qualified)]
    standby_config_map: (String, String),
    /// The Cluster that is the management cluster itself, and is served even on standby
    #[arg(long, value_name = "NAME", default_value = "global", value_parser = NonEmptyStringValueParser::new())]
    own_cluster: String,
    /// How often a settled config is looked at again, for changes to Secrets
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub sync_period: Duration,
    /// How many configs are worked on at once
    #[arg(long, value_name = "COUNT", default_value = "16", value_parser = value_parser!(u16).range(1..))]
    pub concurrency: u16,

    /// Work only while holding a Lease
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub leader_elect: bool,
    /// That Lease, in the pod's or the kubeconfig's namespace. Each scope needs its own
    #[arg(long, value_name = "NAME", default_value = "capiler-controller", value_parser = name)]
    pub lease_name: String,
    /// How long the other replicas wait for a leader that has gone silent
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    pub lease_duration: Duration,

    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    /// The least important lines to log
    #[arg(long, value_name = "LEVEL", value_enum, default_value = "info")]
    pub log_level: Level,
}

impl Arguments {
    pub fn policy(&self) -> Policy {
        let (namespace, name) = &self.standby_config_map;
        let policy = Policy::new().token_lifetime(self.bootstrap_token_ttl).standby_marker(namespace, name);
        let policy = self.namespace.iter().fold(policy.own_cluster(&self.own_cluster), Policy::namespace);
        let policy = self.watch_filter.iter().fold(policy, Policy::watch_filter);
        let policy = self.allow.iter().copied().fold(policy, Policy::allow);
        self.binding.iter().fold(policy, |policy, (kind, binding)| policy.binding(kind, *binding))
    }

    pub fn scope(&self) -> serde_json::Value {
        serde_json::json!({"namespace": self.namespace, "watchFilter": self.watch_filter, "allClusters": self.all_clusters})
    }
}

fn binding(text: &str) -> Result<(String, Binding), String> {
    let (kind, mode) = text.split_once('=').ok_or("write it like VSphereMachine=two-phase")?;
    let binding = Binding::ALL.iter().find(|binding| binding.name() == mode);
    let binding = *binding.ok_or("the modes are deferred, claimed and two-phase")?;
    if Policy::claiming_kinds().any(|known| known == kind) {
        return Ok((kind.to_owned(), binding));
    }
    Err(format!("claims on slots can be read for {} only", Policy::claiming_kinds().collect::<Vec<_>>().join(", ")))
}

fn code(text: &str) -> Result<Code, &'static str> {
    Code::from_name(text).ok_or("`capiler explain` lists the codes")
}

/// An empty one would widen the scope in silence.
fn name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    let is_name = !text.is_empty() && text.chars().all(is_allowed);
    is_name.then(|| text.to_owned()).ok_or("give a name of letters, digits, `-`, `_` and `.`")
}

fn qualified(text: &str) -> Result<(String, String), &'static str> {
    let (namespace, object) = text.split_once('/').ok_or("write it like kube-public/standby")?;
    Ok((name(namespace)?, name(object)?))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed =
        text.parse::<jiff::SignedDuration>().ok().filter(|parsed| (3..=8760 * 3600).contains(&parsed.as_secs()));
    parsed.map(|parsed| parsed.unsigned_abs()).ok_or("give a duration from 3s to 8760h, such as 30s or 15m")
}
