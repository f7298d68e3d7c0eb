//! What is stored and not understood. It may be a key that a cluster runs on, so no other is made beside it.

use super::Vault;
use super::vault::Shared;
use crate::diagnostic::{Code, Finding, Findings, Sources, closest};
use crate::manifest::capi::CLUSTER_NAME_LABEL;
use crate::manifest::{Object, Secret, decode_base64};
use crate::model::ENCRYPTION_KEY;
use crate::yaml::{Node, Parser};

const SECRET_FIELDS: [&str; 7] = ["apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"];

/// The first document of each secrets file that loading has skipped, in whole or in part.
pub(crate) fn unread_documents(sources: &Sources) -> Vec<Finding> {
    let files = sources.files().iter().filter(|file| file.is_secrets_file);
    files.filter_map(|file| Parser::default().parse(file, &mut Findings::default()).iter().find_map(unread)).collect()
}

fn unread(document: &Node<'_>) -> Option<Finding> {
    let refuse = |node: &Node<'_>, problem: &str, help: &str| {
        let message = format!("{problem}, so the file may hold keys that capiler cannot read, and gets no others");
        Some(Finding::error(Code::InvalidSecret, node.span, message).help(help))
    };
    let mut keys = document.entries().unwrap_or_default().iter().map(|(key, _)| key);
    if let Some(key) = keys.clone().find(|key| key.text() == Some("sops")) {
        let help = "name its file with `--secrets`, which decrypts it; the library takes only plain text";
        return refuse(key, "this is encrypted with SOPS", help);
    }
    let [api_version, kind] = ["apiVersion", "kind"].map(|field| document.text_at(field).unwrap_or_default());
    let list = if kind.ends_with("List") { document.get("items") } else { Some(document) };
    if let Some(items) = list.and_then(Node::items) {
        return items.iter().find_map(unread);
    }
    // The manifests may share the file.
    if api_version.starts_with("capiler.dev/") || (api_version.contains("cluster.x-k8s.io/") && kind != "Secret") {
        return None;
    }
    if (api_version, document.get("kind").and_then(Node::text)) != ("v1", Some("Secret")) {
        let help = "make it `apiVersion: v1` and `kind: Secret`, or move it to another file";
        return refuse(document.get("kind").unwrap_or(document), "this is not a Secret", help);
    }
    if let Some(key) = keys.find(|key| !SECRET_FIELDS.contains(&key.text().unwrap_or_default())) {
        return refuse(key, "a Secret has no such field", "correct or remove it");
    }
    let mut values = document.get("data")?.entries()?.iter().map(|(_, value)| value);
    let value = values.find(|value| decode_base64(value.text().unwrap_or_default().as_bytes()).is_none())?;
    refuse(value, "this value is not base64", "decrypt or encode it, or move it under `stringData`")
}

impl Vault<'_> {
    /// Fails if a Secret with keys seems meant as one of those with these suffixes, which are about to be made: we
    /// wrote it for this cluster and it has lost its name or namespace, or its name is nearly right.
    pub(super) fn refuse_strays(&self, absent: &[&str]) -> Result<(), Finding> {
        let prefix = self.name("");
        let is_stray = |secret: &&Object<Secret>| {
            let (lower, metadata) = (secret.name.to_lowercase(), &secret.metadata);
            let owner = metadata.labels.get(CLUSTER_NAME_LABEL).map(|name| name.as_str());
            let is_ours = owner.is_some() && metadata.annotations.get(Secret::FORMAT_ANNOTATION).is_some();
            let is_near = || lower.strip_prefix(&prefix).and_then(|own| closest(own, absent.iter().copied())).is_some();
            owner.is_none_or(|owner| owner == self.cluster.name.as_str())
                && secret.spec.keys().any(|key| key == "tls.key" || key == ENCRYPTION_KEY)
                && (is_ours || is_near())
                && !self.knows(secret)
        };
        let Some(stray) = absent.first().and_then(|_| self.secrets.iter().find(is_stray)) else { return Ok(()) };
        let names: Vec<_> = absent.iter().map(|suffix| self.name(suffix)).collect();
        let place = self.cluster.namespace.as_ref().map(|name| format!(" in the namespace `{name}`"));
        let message = format!(
            "`{}`{} would be made anew, though Secret `{}` holds a key that nothing uses",
            closest(&stray.name, names.iter().map(String::as_str)).unwrap_or(&names[0]),
            place.unwrap_or_default(),
            stray.name
        );
        let finding = Finding::error(Code::InvalidSecret, stray.name.span, message);
        Err(finding.help("correct its name or namespace; or, if it is not this cluster's, move it to another file"))
    }

    /// Whether the cluster finds it, under a name that has a meaning.
    fn knows(&self, secret: &Object<Secret>) -> bool {
        let suffix = secret.name.strip_prefix(&self.name("")).unwrap_or_default();
        let is_stage = suffix.strip_prefix("encryption-").is_some_and(|number| number.parse::<u32>().is_ok());
        let is_named = suffix == "encryption" || Shared::ALL.map(Shared::suffix).contains(&suffix);
        (is_named || is_stage || suffix.starts_with("kubelet-"))
            && self.find(&secret.name).is_some_and(|found| std::ptr::eq(found, secret))
    }
}
