//! JSON Schemas of our own kinds, made from the types that read them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::json;

use super::catalog::CatalogSpec;
use super::common::Metadata;
use super::node::{ClusterSettingsSpec, NodeClusterSpec, NodePoolSpec};

/// A kind of `capiler.dev/v1`, for which there is a JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schema {
    /// A cluster of plain VMs.
    NodeCluster,
    /// Machines of a NodeCluster.
    NodePool,
    /// Additions to a Cluster API cluster.
    ClusterSettings,
    /// OS images and add-ons.
    Catalog,
}

impl Schema {
    /// Every schema.
    pub const ALL: &[Schema] = &[Self::NodeCluster, Self::NodePool, Self::ClusterSettings, Self::Catalog];

    /// The `kind` that it describes.
    pub fn kind(self) -> &'static str {
        match self {
            Self::NodeCluster => "NodeCluster",
            Self::NodePool => "NodePool",
            Self::ClusterSettings => "ClusterSettings",
            Self::Catalog => "Catalog",
        }
    }

    /// The schema, in draft 7, which editors know best.
    pub fn to_json(self) -> String {
        match self {
            Self::NodeCluster => self.with_spec::<NodeClusterSpec>(),
            Self::NodePool => self.with_spec::<NodePoolSpec>(),
            Self::ClusterSettings => self.with_spec::<ClusterSettingsSpec>(),
            Self::Catalog => self.with_spec::<CatalogSpec>(),
        }
    }

    fn with_spec<Spec: JsonSchema>(self) -> String {
        let mut generator = SchemaSettings::draft07().into_generator();
        let mut schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": self.kind(),
            "type": "object",
            "required": ["apiVersion", "kind", "metadata", "spec"],
            "additionalProperties": false,
            "properties": {
                "apiVersion": {"const": "capiler.dev/v1"},
                "kind": {"const": self.kind()},
                "metadata": {"allOf": [generator.subschema_for::<Metadata>(), {"required": ["name"]}]},
                "spec": generator.subschema_for::<Spec>(),
                "status": {},
            },
        });
        schema["definitions"] = generator.take_definitions(true).into();
        schema.sort_all_objects();
        format!("{schema:#}\n")
    }
}
