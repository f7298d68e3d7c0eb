//! One API server: which version of a kind it serves, and the sending of a request.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use capiler::reconcile::{Answer, Request, Verb};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GetParams, GroupVersionKind, ListParams, Patch, PatchParams, PostParams,
};
use kube::{Client, Error, Resource};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::log::describe;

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
}

pub struct Server {
    pub client: Client,
    patience: Duration,
    served: RefCell<HashMap<Kind, ApiResource>>,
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
            Ok(Ok(None)) => Answer::NotFound,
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
        let field_manager = Some("capiler-controller".to_owned());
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

    /// Nothing if the kind is not installed. That is never remembered, as it may be at any moment.
    pub async fn resource(&self, kind: Kind) -> Result<Option<ApiResource>, Error> {
        let at = |version| GroupVersionKind::gvk(kind.group, version, kind.name);
        if kind.group.is_empty() {
            return Ok(Some(ApiResource::from_gvk(&at("v1"))));
        }
        let known = || self.served.borrow().get(&kind).cloned();
        let _asking = if known().is_none() { Some(self.discovery.lock().await) } else { None };
        if let Some(known) = known() {
            return Ok(Some(known));
        }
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
                let resource = ApiResource::from_gvk_with_plural(&at(&version.version), &found.name);
                self.served.borrow_mut().insert(kind, resource.clone());
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    pub fn forget(&self, kind: Kind) {
        self.served.borrow_mut().remove(&kind);
    }
}
