//! The values that a flag or a setting takes, and the gate that it needs.

use super::table::Table;
use super::{Component, Minor, Name, Names};

const VALUES: Table = Table(include_str!("../../data/releases/values.csv"));

pub(crate) struct Constraint {
    pub accepts: Accepts,
    /// The gate that must be on, unless the value is empty, zero or `ungated_value`.
    pub gate: Option<&'static str>,
    pub ungated_value: &'static str,
}

pub(crate) enum Accepts {
    Anything,
    OneOf(Vec<&'static str>),
    Between(i64, i64),
}

impl Name {
    pub fn constraint(self, minor: Minor) -> Option<Constraint> {
        let key = match self.set {
            Names::Flags(component) => format!("{} --{}", component.name(), self.as_str()),
            Names::KubeletFields => format!("{} {}", Component::Kubelet.name(), self.as_str()),
            Names::KubeProxyFields => format!("{} {}", Component::KubeProxy.name(), self.as_str()),
            _ => return None,
        };
        let row = VALUES.rows_of(&[&key]).find(|row| {
            let [first, last] = ["first_minor", "last_minor"].map(|column| Minor::parse(row.cell(column)));
            first.is_none_or(|first| first <= minor) && last.is_none_or(|last| minor <= last)
        })?;
        let range = |(least, most): (&str, &str)| Some(Accepts::Between(least.parse().ok()?, most.parse().ok()?));
        let accepts = match row.cell("accepts") {
            "" => Accepts::Anything,
            text => text.split_once("..").and_then(range).unwrap_or_else(|| Accepts::OneOf(text.split(' ').collect())),
        };
        let gate = Some(row.cell("needs_gate")).filter(|gate| !gate.is_empty());
        Some(Constraint { accepts, gate, ungated_value: row.cell("unless_value") })
    }
}

#[test]
fn every_row_names_a_setting_and_a_gate_that_exist() {
    assert!(VALUES.0.lines().skip(1).is_sorted());
    for row in VALUES.rows() {
        let (owner, name) = row.cell("setting").split_once(' ').unwrap();
        let component = Component::ALL.into_iter().find(|component| component.name() == owner).unwrap();
        let fields = if component == Component::Kubelet { Names::KubeletFields } else { Names::KubeProxyFields };
        let found = name.strip_prefix("--").map_or(fields.find(name), |flag| Names::Flags(component).find(flag));
        assert!(found.is_some(), "{owner} {name}");
        assert!(row.cell("needs_gate").is_empty() || Names::Gates.find(row.cell("needs_gate")).is_some(), "{name}");
    }
}
