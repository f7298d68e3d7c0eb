//! Leader election by a Lease. Replicas go by how long they have seen it unchanged, so their clocks need not agree.

use std::time::{Duration, Instant, SystemTime};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client, Error};
use serde_json::json;
use tokio::time::{sleep, timeout, timeout_at};

use crate::arguments::Arguments;
use crate::log;
use crate::metrics::Metrics;

pub struct Election<'a> {
    api: Api<Lease>,
    name: &'a str,
    identity: String,
    duration: Duration,
    metrics: &'a Metrics,
    /// The resource version last seen, and since when.
    seen: (Option<String>, Instant),
    /// When the last renewal that succeeded was begun.
    renewed: Instant,
    last_error: Option<String>,
}

impl<'a> Election<'a> {
    pub fn new(client: Client, arguments: &'a Arguments, metrics: &'a Metrics) -> Result<Self, String> {
        let (host, suffix) = (std::env::var("HOSTNAME"), getrandom::u32().map_err(|error| error.to_string())?);
        Ok(Self {
            api: Api::default_namespaced(client),
            name: &arguments.lease_name,
            identity: format!("{}_{suffix:08x}", host.as_deref().unwrap_or("capiler")),
            duration: arguments.lease_duration,
            metrics,
            seen: (None, Instant::now()),
            renewed: Instant::now(),
            last_error: None,
        })
    }

    pub async fn acquire(&mut self) {
        while self.attempt(Instant::now() + self.duration / 3).await != Some(true) {
            sleep(self.duration / 8).await;
        }
        self.metrics.is_leader.set(true);
        log::info("leading", json!({"identity": self.identity}));
    }

    /// Ends when the Lease is lost, or well before another replica could take it.
    pub async fn hold(&mut self) {
        loop {
            sleep(self.duration / 8).await;
            let deadline = self.renewed + self.duration * 2 / 3;
            let has_time = || Instant::now() < deadline;
            let is_held = has_time() && self.attempt(deadline).await.unwrap_or_else(has_time);
            if !is_held {
                self.metrics.step_down();
                return log::warning("no longer leading", json!({"identity": self.identity}));
            }
        }
    }

    /// Lets the next leader start at once.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.api.get(self.name).await?;
            if lease.spec.get_or_insert_default().holder_identity.take_if(|holder| *holder == self.identity).is_some() {
                self.api.replace(self.name, &PostParams::default(), &lease).await?;
            }
            Ok::<_, Error>(())
        };
        if self.metrics.is_leader.get() && !matches!(timeout(Duration::from_secs(5), release).await, Ok(Ok(()))) {
            log::warning("the Lease could not be released, and will run out", json!({}));
        }
    }

    /// Whether this replica holds the Lease now. Nothing if that could not be found out by `deadline`.
    async fn attempt(&mut self, deadline: Instant) -> Option<bool> {
        let start = Instant::now();
        let result = match timeout_at(deadline.into(), self.take_or_renew()).await {
            Ok(Err(Error::Api(status))) if status.code == 409 => return None,
            Ok(result) => result.map_err(|error| log::describe(&error)),
            Err(_) => Err("no answer".to_owned()),
        };
        self.metrics.reaches_lease.set(result.is_ok());
        let error = result.clone().err();
        if error.is_some() && error != self.last_error {
            log::warning("cannot reach the Lease", json!({"error": error}));
        }
        self.last_error = error;
        if result == Ok(true) {
            self.renewed = start;
        }
        result.ok()
    }

    async fn take_or_renew(&mut self) -> Result<bool, Error> {
        let metadata = ObjectMeta { name: Some(self.name.to_owned()), ..ObjectMeta::default() };
        let mut lease = self.api.get_opt(self.name).await?.unwrap_or(Lease { metadata, spec: None });
        if self.seen.0 != lease.metadata.resource_version {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let (old, now) = (lease.spec.take().unwrap_or_default(), SystemTime::now().try_into().ok().map(MicroTime));
        let holder = old.holder_identity.as_deref().filter(|holder| !holder.is_empty());
        let is_ours = holder == Some(&self.identity);
        let lasts = old
            .lease_duration_seconds
            .map_or(self.duration, |seconds| Duration::from_secs(seconds.unsigned_abs().into()));
        if !is_ours && holder.is_some() && self.seen.1.elapsed() < lasts {
            return Ok(false);
        }
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self.duration.as_secs().try_into().ok(),
            acquire_time: if is_ours { old.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(old.lease_transitions.map_or(0, |count| count.saturating_add((!is_ours).into()))),
            ..LeaseSpec::default()
        });
        match lease.metadata.resource_version {
            Some(_) => self.api.replace(self.name, &PostParams::default(), &lease).await?,
            None => self.api.create(&PostParams::default(), &lease).await?,
        };
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use clap::Parser;
    use kube::client::Body;

    use super::*;

    #[test]
    fn a_replica_whose_server_falls_silent_is_not_ready() {
        let silent = tower::service_fn(|_: http::Request<Body>| {
            std::future::pending::<Result<http::Response<Body>, Infallible>>()
        });
        let (arguments, metrics) =
            (Arguments::parse_from(["capiler-controller", "--all-clusters"]), Metrics::default());
        metrics.reaches_lease.set(true);
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let mut election = Election::new(Client::new(silent, "default"), &arguments, &metrics).unwrap();
            assert_eq!(election.attempt(Instant::now() + Duration::from_millis(10)).await, None);
        });
        assert!(!metrics.is_ready());
    }
}
