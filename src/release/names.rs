//! The flags, gates, phases, admission plugins and settings of each minor.

use super::Minor;
use super::table::{Row, Table};

macro_rules! tables {
    ($($name:ident = $file:literal,)*) => {
        $(const $name: Table = Table(include_str!(concat!("../../data/releases/", $file, ".csv")));)*

        #[test]
        fn tables_are_sorted_and_rectangular() {
            [$($name),*].into_iter().for_each(super::table::assert_well_formed);
        }
    };
}

tables! {
    FLAGS = "flags",
    GATES = "feature-gates",
    DEPENDENCIES = "feature-gate-dependencies",
    KUBEADM_GATES = "kubeadm-feature-gates",
    PHASES = "kubeadm-phases",
    PLUGINS = "admission-plugins",
    KUBELET_FIELDS = "kubelet-config-fields",
    PROXY_FIELDS = "kube-proxy-config-fields",
    REPLACEMENTS = "replacements",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Component {
    ApiServer,
    ControllerManager,
    Scheduler,
    Kubelet,
    KubeProxy,
}

impl Component {
    pub const ALL: [Self; 5] =
        [Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Kubelet, Self::KubeProxy];

    pub fn name(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::KubeProxy => "kube-proxy",
        }
    }
}

/// A set of names that come and go with releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Names {
    Flags(Component),
    Gates,
    /// `clusterConfiguration.featureGates`, which share nothing with the components' gates.
    KubeadmGates,
    InitPhases,
    JoinPhases,
    AdmissionPlugins,
    /// Dotted paths, with `[]` after a list.
    KubeletFields,
    KubeProxyFields,
}

impl Names {
    pub fn every() -> impl Iterator<Item = Self> {
        let others =
            [Self::Gates, Self::KubeadmGates, Self::AdmissionPlugins, Self::KubeletFields, Self::KubeProxyFields];
        Component::ALL.into_iter().map(Self::Flags).chain(others).chain([Self::InitPhases, Self::JoinPhases])
    }

    /// Nothing if no minor in the tables has the name.
    pub fn find(self, name: &str) -> Option<Name> {
        let row = match self.component() {
            Some(component) => self.table().0.row(&[component, name]),
            None => self.table().0.row(&[name]),
        };
        row.map(|row| Name { set: self, row })
    }

    /// Those of every minor.
    pub fn all(self) -> impl Iterator<Item = Name> {
        let is_own = move |row: &Row| self.component().is_none_or(|own| row.cell("component") == own);
        self.table().0.rows().filter(is_own).map(move |row| Name { set: self, row })
    }

    /// What one of them is called, such as `kubelet flag`.
    pub fn noun(self) -> String {
        match self {
            Self::Flags(component) => format!("{} flag", component.name()),
            Self::Gates => "feature gate".to_owned(),
            Self::KubeadmGates => "kubeadm feature gate".to_owned(),
            Self::InitPhases => "`kubeadm init` phase".to_owned(),
            Self::JoinPhases => "`kubeadm join` phase".to_owned(),
            Self::AdmissionPlugins => "admission plugin".to_owned(),
            Self::KubeletFields => "kubelet setting".to_owned(),
            Self::KubeProxyFields => "kube-proxy setting".to_owned(),
        }
    }

    /// What to do about a name that is gone, if there is more to it than removing it.
    pub fn replacement(self, name: &str) -> Option<&'static str> {
        let key = match self {
            Self::Flags(component) => format!("{} --{name}", component.name()),
            // The others go by their name alone, which must be of this set.
            _ => self.find(name)?.as_str().to_owned(),
        };
        REPLACEMENTS.row(&[&key]).map(|row| row.cell("advice"))
    }

    /// Which rows are its own, in a table that several sets share.
    fn component(self) -> Option<&'static str> {
        match self {
            Self::Flags(component) => Some(component.name()),
            Self::InitPhases => Some("init"),
            Self::JoinPhases => Some("join"),
            _ => None,
        }
    }

    /// The table, and its column of names.
    fn table(self) -> (Table, &'static str) {
        match self {
            Self::Flags(_) => (FLAGS, "flag"),
            Self::Gates => (GATES, "gate"),
            Self::KubeadmGates => (KUBEADM_GATES, "gate"),
            Self::InitPhases | Self::JoinPhases => (PHASES, "phase"),
            Self::AdmissionPlugins => (PLUGINS, "plugin"),
            Self::KubeletFields => (KUBELET_FIELDS, "path"),
            Self::KubeProxyFields => (PROXY_FIELDS, "path"),
        }
    }
}

/// One name's history.
#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub set: Names,
    row: Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Present,
    /// It was last in the minor before this one.
    RemovedIn(Minor),
    /// It comes with this minor, or with one past the tables.
    AddedIn(Option<Minor>),
    Unknown,
}

/// A feature gate in one minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gate {
    /// `alpha`, `beta`, `ga` or `deprecated`.
    pub stage: &'static str,
    pub default: bool,
    /// Whether the default is the only value that it takes.
    pub is_locked: bool,
}

impl Name {
    pub fn as_str(self) -> &'static str {
        self.row.cell(self.set.table().1)
    }

    /// A setting's Go type, or a flag's type as `--help` gives it. Empty if it is not known.
    pub fn value_type(self) -> &'static str {
        self.row.cell("type")
    }

    pub fn presence(self, minor: Minor) -> Presence {
        let mut present = self.row.by_minor().filter(|(_, cell)| !["", "?"].contains(cell)).map(|(at, _)| at);
        match self.row.at(minor) {
            None | Some("?") => Presence::Unknown,
            Some("") => match self.row.by_minor().filter(|&(at, cell)| at < minor && !cell.is_empty()).last() {
                Some((last, _)) => Presence::RemovedIn(last.next()),
                None => Presence::AddedIn(present.next()),
            },
            Some(_) => Presence::Present,
        }
    }

    pub fn is_in(self, minor: Minor) -> bool {
        self.presence(minor) == Presence::Present
    }

    /// The first minor after `minor` that no longer has it.
    pub fn removal_after(self, minor: Minor) -> Option<Minor> {
        self.row.by_minor().find(|&(at, cell)| at > minor && cell.is_empty()).map(|(at, _)| at)
    }

    /// Nothing if this is not a gate of that minor.
    pub fn gate(self, minor: Minor) -> Option<Gate> {
        let (stage, state) = self.row.at(minor)?.split_once(':')?;
        Some(Gate { stage, default: state.starts_with("on"), is_locked: state.ends_with(":locked") })
    }

    /// The gates that must be on while this one is.
    pub fn requirements(self, component: Component, minor: Minor) -> impl Iterator<Item = &'static str> {
        let rows = DEPENDENCIES.rows_of(&[self.as_str()]);
        rows.filter(move |&row| binds(row, component, minor)).map(|row| row.cell("requires"))
    }

    /// The gates that cannot be on without this one.
    pub fn dependents(self, component: Component, minor: Minor) -> impl Iterator<Item = &'static str> {
        let name = self.as_str();
        let rows = DEPENDENCIES.rows().filter(move |&row| row.cell("requires") == name && binds(row, component, minor));
        rows.map(|row| row.cell("gate"))
    }
}

/// From 1.35 every component holds to every dependency. Before that, each checks a few of its own.
fn binds(dependency: Row, component: Component, minor: Minor) -> bool {
    dependency.at(minor).is_some_and(|cell| cell == "y" || cell.split(' ').any(|name| name == component.name()))
}

/// The gates whose default differs between `minor` and the one before, each with its new default.
pub(crate) fn flipped_gates(minor: Minor) -> impl Iterator<Item = (&'static str, bool)> {
    Names::Gates.all().filter_map(move |name| {
        let (before, after) = (name.gate(minor.previous())?, name.gate(minor)?);
        (before.default != after.default).then(|| (name.as_str(), after.default))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_added_present_and_then_removed() {
        let plugin = Names::AdmissionPlugins.find("JobValidation").unwrap();
        assert_eq!(
            [27, 35, 36, 37, 38].map(|minor| plugin.presence(Minor(minor))),
            [
                Presence::Unknown,
                Presence::AddedIn(Some(Minor(36))),
                Presence::Present,
                Presence::RemovedIn(Minor(37)),
                Presence::Unknown
            ]
        );
        assert!(Names::Flags(Component::Scheduler).find("max-pods").is_none());
        assert!(Names::AdmissionPlugins.find("AlwaysAdmit,y").is_none());
    }

    #[test]
    fn defaults_flip() {
        let flipped: Vec<_> = flipped_gates(Minor(29)).collect();
        assert!(flipped.contains(&("SidecarContainers", true)) && flipped.contains(&("KMSv1", false)));
        assert!(!flipped.contains(&("APIListChunking", true)));
    }

    #[test]
    fn the_tables_cover_the_minors_that_we_claim() {
        for set in Names::every() {
            let columns: Vec<_> = set.all().next().unwrap().row.by_minor().map(|(minor, _)| minor.0).collect();
            assert_eq!(columns, Vec::from_iter(Minor::FIRST.0..=Minor::LAST.0), "{set:?}");
        }
    }
}
