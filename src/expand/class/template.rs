//! A template that a class refers to. It is in the class's namespace, whatever the reference says:
//! `topology/blueprint.go`.

use super::refused;
use crate::diagnostic::{Code, Finding, Span};
use crate::expand::layout::{Api, Section};
use crate::expand::library::Library;
use crate::release::cluster_api::V1BETA1_STRUCTS;
use crate::yaml::Node;

pub(crate) struct Template<'n, 'a> {
    pub reference: &'n Node<'a>,
    pub api_version: &'n str,
    pub kind: &'n str,
    /// As a server stores it. One that is missing matters only to the Clusters that need it.
    pub stored: Result<Node<'a>, Option<Finding>>,
}

impl<'n, 'a> Template<'n, 'a> {
    /// `ClusterClassTemplateIsValid` in `internal/topology/check/compatibility.go`.
    pub(super) fn read(
        reference: Section<'n, 'a>,
        namespace: Option<&str>,
        library: &Library<'n, 'a>,
        found: &mut Vec<Finding>,
    ) -> Option<Self> {
        let [api_version, kind, name] = ["apiVersion", "kind", "name"]
            .map(|field| reference.required(field, found).map(|own| own.text().unwrap_or_default()));
        let (api_version, kind, name) = (api_version?, kind?, name?);
        if kind.strip_suffix("Template").is_none_or(str::is_empty) {
            found.push(refused(
                reference.span("kind"),
                format!("`{kind}` is no kind of template"),
                &format!("write `{kind}Template`"),
            ));
            return None;
        }
        let stored = match library.find(kind, namespace, name) {
            Ok(Some(written)) => Ok(as_stored(written.clone())),
            Ok(None) if library.is_incomplete => Err(None),
            Ok(None) => {
                let finding = Finding::error(
                    Code::DanglingReference,
                    reference.span("name"),
                    format!("there is no {kind} named `{name}`"),
                );
                Err(Some(library.explain_missing(
                    finding,
                    kind,
                    name,
                    "pass the file that holds it, in the class's namespace",
                )))
            }
            Err(two) => Err(Some(two)),
        };
        Some(Self { reference: reference.node, api_version, kind, stored })
    }

    pub fn name_span(&self) -> Span {
        self.reference.get("name").unwrap_or(self.reference).span
    }

    /// Whether we know all that a server adds to it.
    pub fn is_kubeadm(&self) -> bool {
        config_path(self.kind).is_some()
    }

    /// Without the version.
    pub fn group_kind(&self) -> String {
        format!("{}.{}", self.kind, self.reference.group())
    }
}

/// Where a template has its KubeadmConfigSpec.
pub(crate) fn config_path(kind: &str) -> Option<&'static str> {
    match kind {
        "KubeadmConfigTemplate" => Some("spec.template.spec"),
        "KubeadmControlPlaneTemplate" => Some("spec.template.spec.kubeadmConfigSpec"),
        _ => None,
    }
}

/// The fields of a KubeadmConfigSpec, by their last key, whose text is apt to look like a number or a boolean.
pub(crate) fn takes_text(field: &str) -> bool {
    let of_files = ["permissions", "content", "owner", "bootCommands", "preKubeadmCommands", "postKubeadmCommands"];
    of_files.contains(&field) || ["value", "name", "imageTag", "certSANs", "servers", "passwd"].contains(&field)
}

/// A flag in a map is as one in a list.
pub(crate) fn field_below<'k>(field: &str, key: &'k str) -> &'k str {
    if field.ends_with("xtraArgs") { "value" } else { key }
}

/// Patches see what Go's types write, and in v1beta1 those write every struct that is no pointer.
fn as_stored(mut template: Node<'_>) -> Node<'_> {
    let path = template.text_at("kind").and_then(config_path).filter(|_| Api::of(&template) == Some(Api::V1Beta1));
    let Some(path) = path else { return template };
    let mut parents = Vec::from(V1BETA1_STRUCTS.map(|section| format!("{path}.{section}")));
    parents.retain(|section| section.rsplit_once('.').is_some_and(|(above, _)| template.at(above).is_some()));
    for parent in [path, "spec.template.metadata"].into_iter().chain(parents.iter().map(String::as_str)) {
        if template.at(parent).is_none() {
            template.insert(parent, Node::empty_map(Span::NONE));
        }
    }
    template
}
