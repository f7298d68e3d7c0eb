//! Owner references of Secrets, which `clusterctl move` and the garbage collector go by.
//!
//! Upstream: `ensureBootstrapSecretOwnersRef` in `bootstrap/kubeadm/reconcilers/kubeadmconfig/`.

use serde_json::{Value, json};

use super::objects::{Case, controller_reference, is_deleted, items, name, owner_reference, patch};
use super::outcome::{Flow, Problem, Topic, tolerate};
use super::request::Kind;
use super::{Verb, encryption};
use crate::secrets::Shared;

/// Succeeds if the Secret is this config's data, after mending a reference that a restore or an upgrade has outdated.
pub(super) fn check_data(case: Case<'_>, secret: &Value) -> Flow<()> {
    let controller = references(secret).iter().find(|reference| reference["controller"] == true);
    let is_own = controller.is_some_and(|owner| owner["uid"] == case.config["metadata"]["uid"]);
    let is_left = controller.map_or(name(secret) == name(case.config), |owner| names(owner, case.config));
    if is_own || (is_left && case.announced_secret().is_some()) {
        return mend(case, secret, Some(controller_reference(case.config)));
    }
    if case.is_published() {
        return Ok(());
    }
    // It may hold init data, or another slot's, so it is not taken on trust.
    let is_earlier = is_left && (controller.is_some() || super::data_secret::is_ours(secret));
    let whose = if is_earlier { "is left from an earlier config of this name" } else { "is not this config's" };
    let message =
        format!("Secret `{}` {whose}, and is never overwritten; delete it or rename the config", name(secret));
    Err(Problem::failed(Topic::Data, "ForeignSecret", message).into())
}

/// A move takes a Secret that has no owner only if its name ends as one of Cluster API's own does
/// (`cmd/clusterctl/client/cluster/objectgraph.go`). So the Cluster has to own the encryption keys.
pub(super) fn mend_keys(case: Case<'_>) -> Flow<()> {
    if !case.is_control_plane() || is_deleted(case.cluster) {
        return Ok(());
    }
    for secret in encryption::stored(case)? {
        mend(case, secret, Some(owner_reference(case.cluster)))?;
    }
    for suffix in Shared::MADE.map(Shared::suffix).into_iter().filter(|_| !case.has_control_plane_provider()) {
        if let Some(secret) = case.answers.get_shared(case.cluster_object(Kind::SECRET, suffix))? {
            mend(case, secret, None)?;
        }
    }
    Ok(())
}

/// Brings references to the config and its Cluster up to date, and adds `wanted`. The server may refuse, since the
/// admission plugin `OwnerReferencesPermissionEnforcement` asks for the right to delete. That holds nothing up.
fn mend(case: Case<'_>, secret: &Value, wanted: Option<Value>) -> Flow<()> {
    let mut mended = references(secret).to_vec();
    for reference in &mut mended {
        if let Some(owner) = [case.config, case.cluster].into_iter().find(|owner| names(reference, owner)) {
            (reference["apiVersion"], reference["uid"]) =
                (owner["apiVersion"].clone(), owner["metadata"]["uid"].clone());
        }
    }
    if let Some(wanted) = wanted {
        match mended.iter_mut().find(|own| own["kind"] == wanted["kind"] && own["name"] == wanted["name"]) {
            Some(own) if wanted["controller"] == true => own["controller"] = true.into(),
            Some(_) => {}
            None => mended.push(wanted),
        }
    }
    if mended == references(secret) {
        return Ok(());
    }
    let change = json!({"metadata": {"ownerReferences": mended}});
    let write = case.answers.write([patch(Verb::Patch, case.target(Kind::SECRET, name(secret)), secret, change)]);
    tolerate::<()>(Err(write)).map(drop)
}

fn references(secret: &Value) -> &[Value] {
    items(&secret["metadata"]["ownerReferences"])
}

fn names(reference: &Value, owner: &Value) -> bool {
    reference["kind"] == owner["kind"] && reference["name"] == name(owner)
}
