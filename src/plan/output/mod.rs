//! A plan as text, Markdown and JSON. The first two print one outline, so that they say the same.

pub(super) mod diff;
mod json;
mod outline;
mod page;

pub(super) use outline::describe_step;
pub(super) use page::{Block, Page};

use super::result::{Action, Plan};

shown_as_page!(Plan);

impl Plan {
    fn page(&self) -> Page<'_> {
        Page {
            blocks: self.clusters.iter().flat_map(|cluster| outline::cluster(cluster, self.is_blocked())).collect(),
            report: &self.report,
            verdict: self.verdict(),
        }
    }

    fn verdict(&self) -> String {
        let counts = [
            (Action::Create, "to create"),
            (Action::Update, "to update"),
            (Action::Replace, "to replace"),
            (Action::Delete, "to delete"),
            (Action::Drift, "drifting"),
            (Action::Keep, "to keep"),
        ];
        let counts =
            counts.map(|(action, what)| (self.machines().filter(|machine| machine.action == action).count(), what));
        let counts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        let (counts, (disks, size)) = (counts.join(", "), self.unaccepted);
        let problems =
            if self.report.diagnostics().is_empty() { String::new() } else { format!(" {}.", self.report.tally()) };
        if self.is_blocked() {
            format!("Blocked: {}. Do not apply this change.", self.report.tally())
        } else if disks > 0 {
            let size = if size > 0 { format!(" ({size}G)") } else { String::new() };
            format!("{}{size} would be destroyed. Machines: {counts}.", super::count(disks, "disk"))
        } else if self.unaccepted_clusters > 0 {
            format!("{} would be deleted. Machines: {counts}.", super::count(self.unaccepted_clusters, "cluster"))
        } else if !self.is_complete() {
            let machines = if counts.is_empty() { String::new() } else { format!(" Machines: {counts}.") };
            let steps = super::count(self.steps().count(), "step");
            format!("{steps}, and a part of the change is not checked.{machines}{problems}")
        } else if self.steps().next().is_none() {
            format!("No changes. Machines: {counts}.{problems}")
        } else {
            format!("{}. Machines: {counts}.{problems}", super::count(self.steps().count(), "step"))
        }
    }
}
