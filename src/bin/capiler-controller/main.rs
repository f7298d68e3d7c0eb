//! Carries out what `capiler::reconcile` decides, against a management cluster. See docs/controller.md.
//!
//! Everything runs on one thread, but for the deciding. The work is one future, so it all stops with the Lease.

mod arguments;
mod connect;
mod controller;
mod endpoints;
mod lease;
mod log;
mod metrics;
mod queue;
mod rival;
mod server;
mod shared_reads;
mod watch;
mod workloads;

use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use futures_util::future::{Either, FutureExt, select};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::arguments::Arguments;
use crate::controller::Controller;
use crate::lease::Election;
use crate::metrics::Metrics;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    log::set_level(arguments.log_level);
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(4).enable_all().build();
    let result = runtime.map_err(|error| error.to_string()).and_then(|runtime| {
        let result = runtime.block_on(run(&arguments));
        runtime.shutdown_timeout(Duration::from_secs(1));
        result
    });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::error("cannot start", json!({"error": error}));
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: &Arguments) -> Result<(), String> {
    let listen = |kind| signal(kind).map_err(|error| error.to_string());
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let stop = async move { select(pin!(terminate.recv()), pin!(interrupt.recv())).map(drop).await }.shared();
    let client = connect::management(arguments.kubeconfig.as_deref()).await?;
    let address = arguments.listen;
    let listener = TcpListener::bind(address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let metrics = Metrics::default();
    let mut election =
        arguments.leader_elect.then(|| Election::new(client.clone(), arguments, &metrics)).transpose()?;
    log::info("started", json!({"version": env!("CARGO_PKG_VERSION"), "scope": arguments.scope()}));

    let work = async {
        let lead = || Controller::new(client.clone(), arguments, &metrics).run(stop.clone());
        let Some(election) = &mut election else {
            metrics.is_leader.set(true);
            return lead().await;
        };
        while matches!(select(stop.clone(), pin!(election.acquire())).await, Either::Right(_))
            && matches!(select(pin!(lead()), pin!(election.hold())).await, Either::Right(_))
        {}
        election.release().await;
    };
    select(pin!(work), pin!(endpoints::serve(listener, &metrics))).await;
    log::info("stopped", json!({}));
    Ok(())
}
