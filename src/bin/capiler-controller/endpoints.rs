//! `/healthz`, `/readyz` and `/metrics`. They share the controller's thread, so an answer shows that it is not stuck.

use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use crate::metrics::Metrics;

const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST_BYTES: u64 = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(5);

/// Never ends.
pub async fn serve(listener: TcpListener, metrics: &Metrics) {
    let connections = stream::repeat(()).then(|()| listener.accept());
    let answer = async |connection| match connection {
        Ok((stream, _)) => drop(timeout(PATIENCE, respond(stream, metrics)).await),
        // Most likely out of file descriptors, which takes a moment to pass.
        Err(_) => sleep(PATIENCE).await,
    };
    connections.for_each_concurrent(MAX_CONNECTIONS, answer).await;
}

async fn respond(mut stream: TcpStream, metrics: &Metrics) -> std::io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let (status, body) = match request.strip_prefix("GET ").and_then(|rest| rest.split([' ', '?']).next()) {
        Some("/healthz") => ("200 OK", "ok\n".to_owned()),
        Some("/readyz") if metrics.is_ready() => ("200 OK", "ok\n".to_owned()),
        Some("/readyz") => ("503 Service Unavailable", "not in touch with the management cluster\n".to_owned()),
        Some("/metrics") => ("200 OK", metrics.to_text()),
        _ => ("404 Not Found", "GET /healthz, /readyz or /metrics\n".to_owned()),
    };
    let headers =
        format!("Content-Type: text/plain; version=0.0.4\r\nContent-Length: {}\r\nConnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes()).await
}
