//! A name's history across releases, for people to read.

use super::names::Gate;
use super::{Minor, Name, Names, Presence};
use crate::diagnostic::closest;

/// What each release of Kubernetes does with a flag, a feature gate, an admission plugin, or a
/// setting of the kubelet or kube-proxy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct History {
    pub name: String,
    pub set: Names,
    /// Each minor that the tables cover, oldest first, with words such as `removed` or `beta, on by default`.
    pub states: Vec<(String, String)>,
    /// What to do once it is gone, if there is more to it than removing it.
    pub advice: Option<&'static str>,
}

impl History {
    /// One for each thing of that name, in any letter case: several components may have a flag.
    pub fn find(name: &str) -> Vec<Self> {
        let of_set = |set: Names| match set.all().find(|known| known.as_str().eq_ignore_ascii_case(name)) {
            Some(known) => Some(Self::new(set, known.as_str(), Some(known))),
            None => set.replacement(name).map(|_| Self::new(set, name, None)),
        };
        Names::every().filter_map(of_set).collect()
    }

    /// The known name that `name` is most likely a misspelling of.
    pub fn nearest(name: &str) -> Option<&'static str> {
        closest(name, Names::every().flat_map(Names::all).map(Name::as_str))
    }

    fn new(set: Names, name: &str, known: Option<Name>) -> Self {
        let minors = std::iter::successors(Some(Minor::FIRST), |minor| Some(minor.next()));
        let states = minors.take_while(|minor| minor.is_tabulated()).map(|minor| {
            let state = match known.map(|known| (known.gate(minor), known.presence(minor))) {
                Some((Some(gate), _)) => describe(gate),
                Some((None, Presence::Present)) => "present".to_owned(),
                Some((None, Presence::RemovedIn(_))) => "removed".to_owned(),
                Some((None, Presence::Unknown)) => "not known".to_owned(),
                Some((None, Presence::AddedIn(_))) | None => "absent".to_owned(),
            };
            (minor.to_string(), state)
        });
        Self { name: name.to_owned(), set, states: states.collect(), advice: set.replacement(name) }
    }
}

fn describe(gate: Gate) -> String {
    let (stage, value) =
        (if gate.stage == "ga" { "stable" } else { gate.stage }, if gate.default { "on" } else { "off" });
    if gate.is_locked { format!("{stage}, locked {value}") } else { format!("{stage}, {value} by default") }
}
