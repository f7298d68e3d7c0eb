//! Finds Cluster API's own bootstrap controller, and warns if it is not kept off our configs. An upgrade can drop its flag.

use std::time::Duration;

use capiler::reconcile::Policy;
use kube::Client;
use kube::api::ListParams;
use serde_json::{Value, json};

use crate::log;
use crate::metrics::Metrics;
use crate::server::patiently;

pub const PERIOD: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(15);

/// `policy`, made to keep out of the way of those that have a filter of their own. Nothing if they cannot be listed.
pub async fn look_out(client: &Client, policy: Policy, metrics: &Metrics) -> Option<Policy> {
    let warn = |error: &String| log::warning("cannot look for another bootstrap controller", json!({"error": error}));
    let list = patiently(PATIENCE, list(client)).await.inspect_err(warn).ok()?;
    let others = || list["items"].as_array().into_iter().flatten();
    let rivals: Vec<_> = others().filter(|item| policy.is_contested_by(item.to_string().as_bytes())).collect();
    metrics.rivals.set(rivals.len());
    for rival in rivals {
        let name = ["namespace", "name"].map(|field| rival["metadata"][field].as_str().unwrap_or_default()).join("/");
        let message =
            "another bootstrap controller may write the same Secrets; give it a --watch-filter that nothing carries";
        log::error(message, json!({"deployment": name}));
    }
    Some(others().fold(policy, |policy, item| policy.beside(item.to_string().as_bytes())))
}

async fn list(client: &Client) -> Result<Value, kube::Error> {
    let options = ListParams::default().labels("cluster.x-k8s.io/provider=bootstrap-kubeadm");
    let request = kube::core::Request::new("/apis/apps/v1/deployments").list(&options);
    client.request(request.map_err(kube::Error::BuildRequest)?).await
}
