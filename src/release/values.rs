//! The values that a flag or a setting takes, what it needs, and what it is when nothing gives it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::table::Table;
use super::{Component, Minor};

const VALUES: Table = Table(include_str!("../../data/releases/values.csv"));
const SETTINGS: Table = Table(include_str!("../../data/releases/settings.csv"));
const RELATIONS: Table = Table(include_str!("../../data/releases/relations.csv"));

type Index = LazyLock<BTreeMap<(&'static str, &'static str), &'static str>>;

/// One column of the settings by their program and another. Every rule of every pool asks.
fn index(key: &str, value: &str) -> BTreeMap<(&'static str, &'static str), &'static str> {
    let rows = SETTINGS.rows().filter(|row| !row.cell(key).is_empty());
    rows.map(|row| ((row.cell("program"), row.cell(key)), row.cell(value))).collect()
}

/// A component, or etcd.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Program(&'static str);

/// The notation of these fields is in `data/contents/README.md`.
pub(crate) struct Constraint {
    pub accepts: &'static str,
    /// Conditions that must all hold for the program to look at the value.
    pub when: &'static str,
    /// The gate that must be on, unless the value is empty, zero or `ungated_value`.
    pub gate: Option<&'static str>,
    pub ungated_value: &'static str,
}

pub(crate) struct Relation {
    /// Conditions that must all hold. The first is of the setting that the rule is about.
    pub conditions: &'static str,
    /// `needs`, `excludes`, `above` or `at-least`.
    pub kind: &'static str,
    pub others: &'static str,
}

impl Program {
    pub const ETCD: Self = Self("etcd");

    pub fn of(component: Component) -> Self {
        Self(component.name())
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// The kubelet's setting for which a flag stands.
    pub fn field_of(self, flag: &str) -> Option<&'static str> {
        static FIELDS: Index = LazyLock::new(|| index("flag", "setting"));
        FIELDS.get(&(self.0, flag)).copied()
    }

    /// What kubeadm gives it, or else the program's own default. Only those that a rule needs are listed.
    pub fn default_of(self, setting: &str) -> &'static str {
        static DEFAULTS: Index = LazyLock::new(|| index("setting", "default"));
        DEFAULTS.get(&(self.0, setting)).copied().unwrap_or_default()
    }

    pub fn relations(self) -> impl Iterator<Item = &'static Relation> {
        static ALL: LazyLock<Vec<(&str, Relation)>> = LazyLock::new(|| {
            let cells =
                RELATIONS.rows().map(|row| ["program", "setting", "relation", "other"].map(|one| row.cell(one)));
            cells.map(|[program, conditions, kind, others]| (program, Relation { conditions, kind, others })).collect()
        });
        ALL.iter().filter(move |(program, _)| *program == self.0).map(|(_, relation)| relation)
    }

    pub fn flag_constraint(self, flag: &str, minor: Minor) -> Option<Constraint> {
        self.constraint(&format!("--{flag}"), minor).or_else(|| self.constraint(self.field_of(flag)?, minor))
    }

    pub fn constraint(self, setting: &str, minor: Minor) -> Option<Constraint> {
        let row = VALUES.rows_of(&[&format!("{} {setting}", self.0)]).find(|row| {
            let [first, last] = ["first_minor", "last_minor"].map(|column| Minor::parse(row.cell(column)));
            first.is_none_or(|first| first <= minor) && last.is_none_or(|last| minor <= last)
        })?;
        let gate = Some(row.cell("needs_gate")).filter(|gate| !gate.is_empty());
        let [accepts, when, ungated_value] = ["accepts", "when", "unless_value"].map(|column| row.cell(column));
        Some(Constraint { accepts, when, gate, ungated_value })
    }
}

#[test]
fn every_row_names_settings_and_gates_that_exist() {
    use super::{EtcdFlag, Names};
    let exists = |owner: &str, condition: &str| {
        let name = condition.split('=').next().unwrap().rsplit('*').next().unwrap().trim_start_matches('-');
        let Some(component) = Component::ALL.into_iter().find(|component| component.name() == owner) else {
            return assert!(EtcdFlag::find(name).is_some(), "{owner} {name}");
        };
        let fields = if component == Component::Kubelet { Names::KubeletFields } else { Names::KubeProxyFields };
        assert!(Names::Flags(component).find(name).or(fields.find(name)).is_some(), "{owner} {name}");
    };
    assert!([VALUES, SETTINGS, RELATIONS].iter().all(|table| table.0.lines().skip(1).is_sorted()));
    for row in VALUES.rows() {
        let (owner, name) = row.cell("setting").split_once(' ').unwrap();
        [name].into_iter().chain(row.cell("when").split_whitespace()).for_each(|name| exists(owner, name));
        assert!(row.cell("needs_gate").is_empty() || Names::Gates.find(row.cell("needs_gate")).is_some(), "{name}");
    }
    for row in SETTINGS.rows().chain(RELATIONS.rows()) {
        let names = ["setting", "flag", "other"].into_iter().flat_map(|column| row.cell(column).split_whitespace());
        names.for_each(|name| exists(row.cell("program"), name));
    }
}
