//! One API server: which version of a kind it serves, and the sending of a request.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use capiler::reconcile::{Answer, Request, Verb};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GetParams, GroupVersionKind, ListParams, Patch, PatchParams, PostParams,
};
use kube::{Client, Error, Resource};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::log::describe;

/// How long a version other than the best is used before asking again. An upgrade of Cluster API adds a better one,
/// and the older has no place for some of its fields.
const SECOND_BEST: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub versions: &'static [&'static str],
    pub name: &'static str,
    pub is_namespaced: bool,
}

impl Kind {
    pub fn of(request: &Request) -> Self {
        let is_namespaced = request.namespace().is_some();
        Self { group: request.group(), versions: request.versions(), name: request.kind(), is_namespaced }
    }

    fn at(&self, version: &str) -> GroupVersionKind {
        GroupVersionKind::gvk(self.group, version, self.name)
    }
}

pub struct Server {
    pub client: Client,
    patience: Duration,
    served: RefCell<HashMap<Kind, (ApiResource, Instant)>>,
    /// Held while asking, so that passes which start together ask once.
    discovery: Mutex<()>,
}

impl Server {
    pub fn new(client: Client, patience: Duration) -> Self {
        Self { client, patience, served: RefCell::default(), discovery: Mutex::default() }
    }

    pub async fn send(&self, request: &Request) -> Answer {
        match tokio::time::timeout(self.patience, self.call(request)).await {
            Ok(Ok(Some(json))) => Answer::Found(json.into_bytes()),
            // A server that is starting lists only some of its kinds, so this says nothing about the object.
            Ok(Ok(None)) => Answer::Failed("the server does not list this kind; is its CRD installed?".to_owned()),
            Ok(Err(Error::Api(status))) if status.code == 409 => Answer::Conflict,
            // A 404 that names no object is for the path, as after an upgrade that ends an API version.
            Ok(Err(Error::Api(status))) if status.code == 404 => {
                match status.details.filter(|about| !about.name.is_empty()) {
                    Some(_) => Answer::NotFound,
                    None => {
                        self.forget(Kind::of(request));
                        Answer::Failed("the server does not have this API".to_owned())
                    }
                }
            }
            Ok(Err(error)) => Answer::Failed(describe(&error)),
            Err(_) => Answer::Failed(format!("no answer within {} s", self.patience.as_secs())),
        }
    }

    async fn call(&self, request: &Request) -> Result<Option<String>, Error> {
        let Some(resource) = self.resource(Kind::of(request)).await? else { return Ok(None) };
        let (path, name) =
            (kube::core::Request::new(DynamicObject::url_path(&resource, request.namespace())), request.name());
        let field_manager = Some(Request::FIELD_MANAGER.to_owned());
        let options = PatchParams { field_manager: field_manager.clone(), ..PatchParams::default() };
        let patch = || serde_json::from_slice::<Value>(request.body()).map(Patch::Merge).map_err(Error::SerdeError);
        let call = match request.verb() {
            Verb::Get => path.get(name, &GetParams::default()),
            Verb::List => path.list(&ListParams::default().labels(name)),
            Verb::Create => path.create(&PostParams { field_manager, dry_run: false }, request.body().to_vec()),
            Verb::Patch => path.patch(name, &options, &patch()?),
            Verb::PatchStatus => path.patch_subresource("status", name, &options, &patch()?),
            Verb::Delete => {
                path.delete(name, &DeleteParams::default()).map(|call| call.map(|_| request.body().to_vec()))
            }
        };
        self.client.request_text(call.map_err(Error::BuildRequest)?).await.map(Some)
    }

    /// Nothing if the kind is not listed. That is never remembered, as it may be at any moment.
    pub async fn resource(&self, kind: Kind) -> Result<Option<ApiResource>, Error> {
        if kind.group.is_empty() {
            return Ok(Some(ApiResource::from_gvk(&kind.at("v1"))));
        }
        let is_fresh = |(resource, asked): &(ApiResource, Instant)| {
            resource.version == kind.versions[0] || asked.elapsed() < SECOND_BEST
        };
        let known = || self.served.borrow().get(&kind).cloned().filter(is_fresh).map(|(resource, _)| resource);
        let _asking = if known().is_none() { Some(self.discovery.lock().await) } else { None };
        if let Some(known) = known() {
            return Ok(Some(known));
        }
        let mut found = self.discover(kind).await?;
        // Only a server that is ready can be believed to have none of the versions that we read.
        if found.as_ref().is_some_and(|resource| !kind.versions.contains(&resource.version.as_str())) {
            let readiness = http::Request::get("/readyz").body(Vec::new()).map_err(Error::HttpError)?;
            self.client.request_text(readiness).await?;
            found = self.discover(kind).await?;
        }
        self.served.borrow_mut().extend(found.clone().map(|resource| (kind, (resource, Instant::now()))));
        Ok(found)
    }

    async fn discover(&self, kind: Kind) -> Result<Option<ApiResource>, Error> {
        let groups = self.client.list_api_groups().await?.groups;
        let mut versions: Vec<_> =
            groups.iter().filter(|group| group.name == kind.group).flat_map(|group| &group.versions).collect();
        versions.sort_by_key(|served| {
            kind.versions.iter().position(|&wanted| wanted == served.version).unwrap_or(usize::MAX)
        });
        for version in versions {
            let resources = self.client.list_api_group_resources(&version.group_version).await?.resources;
            if let Some(found) =
                resources.iter().find(|resource| resource.kind == kind.name && !resource.name.contains('/'))
            {
                return Ok(Some(ApiResource::from_gvk_with_plural(&kind.at(&version.version), &found.name)));
            }
        }
        Ok(None)
    }

    pub fn forget(&self, kind: Kind) {
        self.served.borrow_mut().remove(&kind);
    }
}

/// The result of `call`, or for the log why there is none.
pub async fn patiently<T>(patience: Duration, call: impl Future<Output = Result<T, Error>>) -> Result<T, String> {
    tokio::time::timeout(patience, call).await.map_err(|_| "no answer".to_owned())?.map_err(|error| describe(&error))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::SystemTime;

    use capiler::reconcile::{Pass, Policy, Step};
    use kube::client::Body;
    use serde_json::json;

    use super::*;

    const GROUP: &str = "bootstrap.cluster.x-k8s.io";

    /// Lists KubeadmConfig at the `early` versions until it is ready, and at the `late` ones from then on.
    fn starting(early: &'static [&str], late: &'static [&str]) -> (Server, Arc<AtomicBool>) {
        let readiness = Arc::new(AtomicBool::new(false));
        let is_ready = Arc::clone(&readiness);
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let is_ready = is_ready.load(Ordering::Relaxed);
            let versions = if is_ready { late } else { early }
                .iter()
                .map(|version| json!({"groupVersion": format!("{GROUP}/{version}"), "version": version}));
            let (status, body) = match request.uri().path() {
                "/readyz" => (if is_ready { 200 } else { 500 }, Value::Null),
                "/apis" => (200, json!({"groups": [{"name": GROUP, "versions": Vec::from_iter(versions)}]})),
                path if path.contains("/namespaces/") => (200, path.split('/').nth(3).into()),
                _ => (200, json!({"resources": [{"kind": "KubeadmConfig", "name": "kubeadmconfigs"}]})),
            };
            let response = http::Response::builder().status(status).body(Body::from(body.to_string().into_bytes()));
            std::future::ready(Ok::<_, Infallible>(response.unwrap()))
        });
        (Server::new(Client::new(service, "default"), Duration::from_secs(60)), readiness)
    }

    /// The version at which a config is read before the server is ready, and after. Nothing for a failure.
    fn versions_read(early: &'static [&str], late: &'static [&str]) -> [Option<String>; 2] {
        let Step::Send(request) = Pass::new("lab", "cp-1", Policy::new(), SystemTime::now(), [0; 32]).step() else {
            panic!("a pass begins by reading its config");
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (server, readiness) = runtime.block_on(async { starting(early, late) });
        [false, true].map(|is_ready| {
            readiness.store(is_ready, Ordering::Relaxed);
            match runtime.block_on(server.send(&request)) {
                Answer::Found(json) => Some(serde_json::from_slice(&json).unwrap()),
                Answer::Failed(_) => None,
                other => panic!("the config exists, and the answer is {other:?}"),
            }
        })
    }

    #[test]
    fn a_kind_that_is_not_listed_yet_is_no_missing_object() {
        assert_eq!(versions_read(&[], &["v1beta2"]), [None, Some("v1beta2".to_owned())]);
    }

    #[test]
    fn an_unknown_version_is_used_only_if_a_ready_server_has_no_other() {
        assert_eq!(versions_read(&["v2"], &["v2", "v1beta1"]), [None, Some("v1beta1".to_owned())]);
        assert_eq!(versions_read(&["v2"], &["v2"]), [None, Some("v2".to_owned())]);
    }

    #[test]
    fn a_better_version_is_taken_up_once_it_is_served() {
        let kind = Kind { group: GROUP, versions: &["v1beta2", "v1beta1"], name: "KubeadmConfig", is_namespaced: true };
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let (server, is_upgraded) = starting(&["v1beta1"], &["v1beta1", "v1beta2"]);
            assert_eq!(server.resource(kind).await.unwrap().unwrap().version, "v1beta1");
            is_upgraded.store(true, Ordering::Relaxed);
            server.served.borrow_mut().values_mut().for_each(|(_, asked)| *asked -= SECOND_BEST);
            assert_eq!(server.resource(kind).await.unwrap().unwrap().version, "v1beta2");
        });
    }

    #[test]
    fn a_known_version_is_used_whether_or_not_the_server_is_ready() {
        assert_eq!(versions_read(&["v1beta2"], &["v1beta2"]), [Some("v1beta2".to_owned()), Some("v1beta2".to_owned())]);
    }
}
