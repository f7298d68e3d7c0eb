//! An upgrade's hops as text, Markdown and JSON.

use serde_json::json;

use super::{Hop, Upgrade};
use crate::diagnostic::{Report, Severity};
use crate::plan::output::{Block, Page};
use crate::plan::{count, some_of};

shown_as_page!(Upgrade);

impl Upgrade {
    /// The diagnostics of the manifests as they are, and of every hop.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The hops for programs: `{formatVersion, diagnostics, hops}`.
    pub fn to_json(&self) -> String {
        let hop = |hop: &Hop| {
            let addons = hop.addons.iter().map(|[name, from, to]| json!({"name": name, "from": from, "to": to}));
            let flips = hop.flips.iter().map(|(gate, on)| json!({"gate": gate, "default": on}));
            json!({
                "cluster": hop.cluster,
                "from": hop.from.to_string(),
                "to": hop.to.to_string(),
                "blocked": hop.report.has_errors(),
                "diagnostics": hop.report.json_list(),
                "actions": hop.actions,
                "addons": Vec::from_iter(addons),
                "flippedDefaults": Vec::from_iter(flips),
                "remarks": hop.to.remarks(),
                "notChecked": hop.unchecked,
            })
        };
        let hops: Vec<_> = self.hops.iter().map(hop).collect();
        format!("{:#}\n", json!({"formatVersion": 1, "diagnostics": self.report.json_list(), "hops": hops}))
    }

    fn page(&self) -> Page<'_> {
        let mut blocks = Vec::new();
        for hop in &self.hops {
            blocks.push(Block::Title(format!("Cluster {}: {} to {}", hop.cluster, hop.from, hop.to)));
            let found = |severity| {
                let found = hop.report.diagnostics().iter().filter(move |found| found.severity() == severity);
                found
                    .map(|found| {
                        format!("{} ({}:{})", found.message(), found.file().unwrap_or(""), found.line().unwrap_or(0))
                    })
                    .collect()
            };
            let flips = [(true, "turn on"), (false, "turn off")].into_iter().filter_map(|(state, verb)| {
                let gates: Vec<_> = hop.flips.iter().filter(|(_, on)| *on == state).map(|(gate, _)| gate).collect();
                (!gates.is_empty()).then(|| format!("gates that {verb}: {}", some_of(gates, usize::MAX)))
            });
            let sections: [(&str, Vec<String>); 5] = [
                ("Blocked by", found(Severity::Error)),
                ("Warnings", found(Severity::Warning)),
                ("To do", hop.actions.clone()),
                (
                    "Defaults that change",
                    flips.chain(hop.to.remarks().iter().map(|&remark| remark.to_owned())).collect(),
                ),
                ("Not checked", hop.unchecked.clone()),
            ];
            let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
            blocks.extend(sections.flat_map(|(title, lines)| [Block::Line(title.to_owned()), Block::Bullets(lines)]));
        }
        let verdict = match self.hops.len() {
            _ if self.report.has_errors() => format!("Blocked: {}.", self.report.tally()),
            0 => "Nothing to upgrade.".to_owned(),
            hops => format!("{}, and nothing in the manifests blocks one. No hop can be undone.", count(hops, "hop")),
        };
        Page { blocks, report: &self.report, verdict }
    }
}
