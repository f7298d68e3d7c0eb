//! Clients from kubeconfigs. No error here quotes one.

use std::path::Path;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

/// Never from `KUBECONFIG` or the home directory: a controller must not act on whichever cluster is current.
pub async fn management(kubeconfig: Option<&Path>) -> Result<Client, String> {
    let Some(path) = kubeconfig else {
        let config =
            Config::incluster().map_err(|error| format!("not in a pod, and no --kubeconfig given: {error}"))?;
        return client(config);
    };
    std::fs::File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let kubeconfig = Kubeconfig::read_from(path).map_err(|_| format!("{} is not a kubeconfig", path.display()))?;
    client(config(kubeconfig).await?)
}

/// Whoever can write that Secret must not be able to run a program here, or have a file of ours sent to them.
pub async fn workload(kubeconfig: &[u8]) -> Result<Client, String> {
    let kubeconfig = str::from_utf8(kubeconfig).ok().and_then(|text| Kubeconfig::from_yaml(text).ok());
    let kubeconfig = kubeconfig.ok_or("the Cluster's kubeconfig Secret does not hold a kubeconfig")?;
    let mut users = kubeconfig.auth_infos.iter().filter_map(|named| named.auth_info.as_ref());
    let mut clusters = kubeconfig.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let reaches_out = users.any(|user| {
        let files = [&user.token_file, &user.client_certificate, &user.client_key];
        user.exec.is_some() || user.auth_provider.is_some() || files.into_iter().any(Option::is_some)
    });
    if reaches_out || clusters.any(|cluster| cluster.certificate_authority.is_some()) {
        return Err(
            "the Cluster's kubeconfig names a program or a file, and only inline credentials are used".to_owned()
        );
    }
    client(config(kubeconfig).await?)
}

async fn config(kubeconfig: Kubeconfig) -> Result<Config, String> {
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    config.map_err(|_| "the kubeconfig's current context lacks a usable cluster or user".to_owned())
}

fn client(mut config: Config) -> Result<Client, String> {
    config.connect_timeout = Some(Duration::from_secs(5));
    Client::try_from(config).map_err(|_| "the kubeconfig's certificates, key or proxy cannot be used".to_owned())
}
