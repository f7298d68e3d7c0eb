//! Warns when Cluster API's own bootstrap controller is not kept off our configs. An upgrade can drop its flag.

use std::time::Duration;

use capiler::reconcile::Policy;
use kube::Client;
use kube::api::ListParams;
use serde_json::{Value, json};

use crate::log;
use crate::metrics::Metrics;

const PERIOD: Duration = Duration::from_secs(60);

/// Never ends.
pub async fn look_out(client: &Client, policy: &Policy, metrics: &Metrics) {
    loop {
        match tokio::time::timeout(PERIOD, find(client, policy)).await {
            Ok(Ok(rivals)) => {
                metrics.rivals.set(rivals.len());
                for rival in rivals {
                    let message = "another bootstrap controller may write the same Secrets; give it a --watch-filter that nothing carries";
                    log::error(message, json!({"deployment": rival}));
                }
            }
            Ok(Err(error)) => {
                log::warning("cannot look for another bootstrap controller", json!({"error": log::describe(&error)}))
            }
            Err(_) => {}
        }
        tokio::time::sleep(PERIOD).await;
    }
}

async fn find(client: &Client, policy: &Policy) -> Result<Vec<String>, kube::Error> {
    let options = ListParams::default().labels("cluster.x-k8s.io/provider=bootstrap-kubeadm");
    let request =
        kube::core::Request::new("/apis/apps/v1/deployments").list(&options).map_err(kube::Error::BuildRequest)?;
    let list: Value = client.request(request).await?;
    let rivals = list["items"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|item| policy.is_contested_by(item.to_string().as_bytes()));
    let name = |item: &Value| {
        ["namespace", "name"].map(|field| item["metadata"][field].as_str().unwrap_or_default()).join("/")
    };
    Ok(rivals.map(name).collect())
}
