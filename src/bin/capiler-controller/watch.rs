//! Tells which objects of a kind have changed. Only metadata is fetched, and only two numbers of it are kept.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use kube::api::{DynamicObject, ListParams, ObjectMeta, WatchEvent, WatchParams};
use kube::{Api, Error};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::log;
use crate::queue::{Change, Key};
use crate::server::{Kind, Server, patiently};

const WATCH_SECONDS: u32 = 240;
const LIST_PATIENCE: Duration = Duration::from_secs(60);
const RETRY: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(8)];

pub enum Notice {
    /// With the object's resource version, unless it is gone.
    Changed(Key, Change, Option<String>),
    /// Whether the watch has caught up, or has failed.
    Health(bool),
}

pub struct Watch<'a, F> {
    server: &'a Server,
    kind: Kind,
    namespace: Option<&'a str>,
    selector: Option<String>,
    notify: F,
    /// Each object's resource version and generation.
    known: HashMap<Key, (Option<String>, Option<i64>)>,
}

impl<'a, F: Fn(Notice)> Watch<'a, F> {
    pub fn new(
        server: &'a Server,
        kind: Kind,
        namespace: Option<&'a str>,
        selector: Option<String>,
        notify: F,
    ) -> Self {
        Self {
            server,
            kind,
            namespace: namespace.filter(|_| kind.is_namespaced),
            selector,
            notify,
            known: HashMap::new(),
        }
    }

    /// Never ends.
    pub async fn run(mut self) {
        let (mut delay, mut last_error) = (RETRY[0], None);
        loop {
            let error = match self.list().await {
                Ok((api, version)) => {
                    (self.notify)(Notice::Health(true));
                    let start = Instant::now();
                    let error = self.follow(&api, version).await;
                    // A server may give every list and refuse every watch, so only a watch that lasts counts.
                    if start.elapsed() > RETRY[1] {
                        (delay, last_error) = (RETRY[0], None);
                    }
                    error
                }
                Err(error) => Some(error),
            };
            if let Some(error) = error {
                (self.notify)(Notice::Health(false));
                self.server.forget(self.kind);
                if last_error.replace(error.clone()).is_none_or(|last| last != error) {
                    log::warning("cannot watch", json!({"kind": self.kind.name, "error": error}));
                }
            }
            sleep(delay).await;
            delay = RETRY[1].min(delay * 2);
        }
    }

    async fn list(&mut self) -> Result<(Api<DynamicObject>, String), String> {
        let resource =
            patiently(LIST_PATIENCE, self.server.resource(self.kind)).await?.ok_or("the kind is not installed")?;
        let api = match self.namespace {
            Some(namespace) => Api::<DynamicObject>::namespaced_with(self.server.client.clone(), namespace, &resource),
            None => Api::all_with(self.server.client.clone(), &resource),
        };
        let mut options = ListParams { label_selector: self.selector.clone(), ..ListParams::default().limit(250) };
        let mut unseen: HashSet<_> = self.known.keys().cloned().collect();
        loop {
            let page = patiently(LIST_PATIENCE, api.list_metadata(&options)).await?;
            for object in page.items {
                unseen.remove(&self.key(&object.metadata));
                self.apply(object.metadata);
            }
            options.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if options.continue_token.is_none() {
                unseen.into_iter().for_each(|key| self.remove(key));
                return Ok((api, page.metadata.resource_version.unwrap_or_default()));
            }
        }
    }

    /// Ends when it is time to list again, with the error if that is the reason.
    async fn follow(&mut self, api: &Api<DynamicObject>, mut version: String) -> Option<String> {
        let options =
            WatchParams { label_selector: self.selector.clone(), ..WatchParams::default().timeout(WATCH_SECONDS) };
        loop {
            let from = version.clone();
            let events = async {
                let mut events = pin!(api.watch_metadata(&options, &from).await?);
                while let Some(event) = events.try_next().await? {
                    let reached = match event {
                        WatchEvent::Added(object) | WatchEvent::Modified(object) => self.apply(object.metadata),
                        WatchEvent::Deleted(object) => {
                            self.remove(self.key(&object.metadata));
                            object.metadata.resource_version
                        }
                        WatchEvent::Bookmark(bookmark) => Some(bookmark.metadata.resource_version),
                        WatchEvent::Error(status) => return Err(Error::Api(status)),
                    };
                    version = reached.unwrap_or_default();
                }
                Ok(())
            };
            // The server ends a watch in time, unless the connection has died in silence.
            match timeout(Duration::from_secs(u64::from(WATCH_SECONDS) + 10), events).await {
                Ok(Ok(())) => sleep(RETRY[0]).await,
                Ok(Err(Error::Api(status))) if status.code == 410 => return None,
                Ok(Err(error)) => return Some(log::describe(&error)),
                Err(_) => return Some("the connection has gone silent".to_owned()),
            }
        }
    }

    fn key(&self, metadata: &ObjectMeta) -> Key {
        Key::new(self.kind.name, metadata.namespace.as_deref(), metadata.name.as_deref().unwrap_or_default())
    }

    /// Gives the resource version.
    fn apply(&mut self, metadata: ObjectMeta) -> Option<String> {
        let (key, version, generation) = (self.key(&metadata), metadata.resource_version, metadata.generation);
        let change = match self.known.insert(key.clone(), (version.clone(), generation)) {
            Some((old, _)) if old == version => return version,
            Some((_, old)) if old == generation => Change::Status,
            _ => Change::Spec,
        };
        (self.notify)(Notice::Changed(key, change, version.clone()));
        version
    }

    fn remove(&mut self, key: Key) {
        self.known.remove(&key);
        (self.notify)(Notice::Changed(key, Change::Spec, None));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::convert::Infallible;

    use kube::Client;
    use kube::client::Body;

    use super::*;

    #[test]
    fn a_refused_watch_lists_less_and_less_often() {
        let service = tower::service_fn(|request: http::Request<Body>| {
            let body = if request.uri().query().is_some_and(|query| query.contains("watch=true")) {
                json!({"type": "ERROR", "object": {"status": "Failure", "reason": "Forbidden", "code": 403}})
            } else {
                json!({"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": "1"}, "items": []})
            };
            std::future::ready(Ok::<_, Infallible>(http::Response::new(Body::from(format!("{body}\n").into_bytes()))))
        });
        let kind = Kind { group: "", versions: &["v1"], name: "ConfigMap", is_namespaced: true };
        let lists = Cell::new(0);
        let count = |notice: Notice| lists.set(lists.get() + u32::from(matches!(notice, Notice::Health(true))));
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let server = Server::new(Client::new(service, "default"), LIST_PATIENCE);
            timeout(RETRY[0] * 6, Watch::new(&server, kind, None, None, count).run()).await.unwrap_err();
        });
        assert!((1..=3).contains(&lists.get()), "{} lists", lists.get());
    }
}
