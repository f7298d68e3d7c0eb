//! What makes Cluster API replace a machine. It compares specs and names, and never the userdata.

use jiff::Timestamp;

use super::config_edits::{Comparer, Edits};
use super::topology::Causes;
use crate::model::{Lifecycle, Managed, ObservedMachine, Owner, Pool, Shape, Template};
use crate::plan::changed;
use crate::plan::inventory::Existing;
use crate::plan::inventory::management::{ManagementCluster, Storage};

/// An owner's fields before and after, compared once for all its machines.
pub(crate) struct Triggers<'a> {
    old: &'a Managed,
    new: &'a Managed,
    management: ManagementCluster,
    versions: [String; 2],
    version_path: String,
    /// A control plane's KubeadmConfigSpecs, and what they mean for a machine made from the previous manifests.
    configs: Option<(Comparer, [Shape; 2])>,
    edits: Edits,
    /// The same for the other fields of a machine.
    references: Vec<String>,
    /// What is behind the new names, if a topology gives them.
    causes: Option<Causes>,
}

impl<'a> Triggers<'a> {
    pub fn new(
        (old, old_pool): (&'a Managed, &Pool),
        (new, new_pool): (&'a Managed, &Pool),
        management: ManagementCluster,
    ) -> Self {
        let versions = [old_pool, new_pool].map(|pool| pool.version.to_string());
        let is_control_plane = matches!(new_pool.owner, Owner::ControlPlane(_));
        let version_path = format!("{}.version", if is_control_plane { "spec" } else { new.machine_path });
        let release = management.release;
        let configs = old.object.as_ref().zip(new.object.as_ref()).filter(|_| is_control_plane).map(|(old, new)| {
            let adds_gate = [old_pool, new_pool].iter().any(|pool| pool.version.gets_local_kubelet_gate());
            (Comparer { release, adds_gate }, Storage::edited(old, new, release))
        });
        let edits = configs.as_ref().map(|(comparer, [old, new])| comparer.edits(old, new)).unwrap_or_default();
        let (references, causes) = (Vec::new(), Causes::new(old, new));
        let mut triggers = Self { old, new, management, versions, version_path, configs, edits, references, causes };
        triggers.references = triggers.changed_references(&old.machine);
        triggers
    }

    /// `MachineTemplateUpToDate` in `core/reconcilers/machinedeployment/mdutil/util.go`, but for the version and the
    /// machine template's name. Of a reference, only its API version and its namespace do not count.
    fn changed_references(&self, current: &Shape) -> Vec<String> {
        const FIELDS: [&str; 7] = [
            "infrastructureRef.apiGroup",
            "infrastructureRef.kind",
            "bootstrap.configRef.apiGroup",
            "bootstrap.configRef.kind",
            "bootstrap.configRef.name",
            "bootstrap.dataSecretName",
            "failureDomain",
        ];
        // A pool's is written by Cluster API itself.
        let counts = |field: &&str| !(field.ends_with("SecretName") && self.new.kind == "MachinePool");
        let mut reasons = Vec::new();
        for field in FIELDS.into_iter().filter(counts) {
            let [before, previous, after] =
                [current, &self.old.machine, &self.new.machine].map(|side| value(side, field));
            let is_left_out =
                (field.ends_with("kind") || field.ends_with("Group")) && (before.is_empty() || after.is_empty());
            let edits = self.causes.as_ref().map(|causes| &causes.bootstrap).filter(|edits| !edits.is_empty());
            if let Some(edits) = edits.filter(|_| field == "bootstrap.configRef.name" && before == previous) {
                reasons.extend_from_slice(edits);
            } else if before != after && !is_left_out {
                reasons.push(changed(&format!("{}.{field}", self.new.machine_path), before, after));
            }
        }
        reasons
    }

    /// Whether it matters which machine ran `kubeadm init`.
    pub fn turns_on_init(&self) -> bool {
        let Edits { for_all, for_joined, for_init } = &self.edits;
        let is_all = !for_all.is_empty() || !self.references.is_empty() || self.versions[0] != self.versions[1];
        !is_all && for_joined.is_empty() != for_init.is_empty() && self.templates()[0] == self.templates()[1]
    }

    fn templates(&self) -> [&'a str; 2] {
        [self.old, self.new].map(|side| side.machine.text("infrastructureRef.name").unwrap_or(""))
    }

    /// Whether the state shows that the machine was made from the new manifests.
    pub fn is_rolled(&self, machine: &Existing<'_>) -> bool {
        let is_new = |seen: Option<&str>, [old, new]: [&str; 2]| old != new && seen == Some(new);
        let is_edited = |ran_init| !self.references.is_empty() || self.edits.reasons(ran_init).next().is_some();
        machine.observed.is_some_and(|seen| {
            (is_edited(seen.ran_init == Some(true)) && self.own_reasons(seen).is_some_and(|own| own.is_empty()))
                || is_new(seen.version.as_deref(), [&self.versions[0], &self.versions[1]])
                || is_new(seen.template.as_deref(), self.templates())
        })
    }

    /// Cluster API judges a machine by its own KubeadmConfig or MachineSet. Nothing if the state lacks that.
    fn own_reasons(&self, seen: &ObservedMachine) -> Option<Vec<String>> {
        let Some((comparer, [old, new])) = &self.configs else {
            return seen.made_from.as_ref().map(|current| self.changed_references(current));
        };
        let edits = comparer.edits_for(seen, old, new)?;
        let references =
            self.references.iter().filter(|_| seen.template.as_deref().is_none_or(|own| own == self.templates()[0]));
        Some(references.chain(edits.reasons(seen.ran_init == Some(true))).cloned().collect())
    }

    /// Whether the state shows that it was made from neither set of manifests.
    pub fn is_behind(&self, machine: &Existing<'_>) -> bool {
        let sides = [[self.versions[0].as_str(), &self.versions[1]], self.templates()];
        let seen = machine.observed.map(|seen| [seen.version.as_deref(), seen.template.as_deref()]).unwrap_or_default();
        sides.iter().zip(seen).any(|(known, seen)| seen.is_some_and(|seen| !known.contains(&seen)))
    }

    /// Why the machine is outdated. Unless the state says, the first machine may or may not have run `kubeadm init`.
    pub fn reasons(&self, machine: &Existing<'_>, is_first: bool) -> Vec<String> {
        let (seen, mut reasons) = (machine.observed, Vec::new());
        let version = seen.and_then(|seen| seen.version.as_ref()).unwrap_or(&self.versions[0]);
        if *version != self.versions[1] {
            reasons.push(match &self.causes {
                Some(causes) => changed("spec.topology.version", version, &self.versions[1]) + &causes.route,
                None => changed(&self.version_path, version, &self.versions[1]),
            });
        }
        let [old_template, new_template] = self.templates();
        let of_set = seen.and_then(|seen| seen.made_from.as_ref()?.text("infrastructureRef.name"));
        let template = of_set.or(seen.and_then(|seen| seen.template.as_deref())).unwrap_or(old_template);
        let edits = self.causes.as_ref().map(|causes| &causes.machine).filter(|edits| !edits.is_empty());
        if let Some(edits) = edits.filter(|_| template == old_template) {
            reasons.extend_from_slice(edits);
        } else if template != new_template {
            reasons.push(changed(&format!("{}.infrastructureRef.name", self.new.machine_path), template, new_template));
        }
        if let Some(own) = seen.and_then(|seen| self.own_reasons(seen)) {
            reasons.extend(own);
        } else if !self.is_rolled(machine) {
            reasons.extend(self.references.iter().chain(self.edits.reasons(false)).cloned());
            if is_first && reasons.is_empty() {
                reasons.extend_from_slice(&self.edits.for_init);
            }
        }
        if let Some(causes) = self.causes.as_ref().filter(|_| !reasons.is_empty()) {
            reasons.splice(..0, causes.variables.iter().cloned());
        }
        if let Some(after) = self.new.rollout_after.as_ref().filter(|_| self.is_too_old(seen)) {
            reasons.push(format!("`{}`: once {after} has passed", self.new.rollout_after_path()));
        }
        reasons
    }

    /// `rolloutAfter` goes by the age of a Machine (`util/collections/machine_filters.go`), or of its MachineSet. Without
    /// the state, only a previous time that has passed tells that. A time still to come counts if it is new.
    fn is_too_old(&self, seen: Option<&ObservedMachine>) -> bool {
        let [before, after] = [self.old, self.new].map(|side| side.rollout_after.as_ref()?.parse::<Timestamp>().ok());
        let Some(time) = after.filter(|_| self.new.kind != "MachinePool") else { return false };
        match seen.and_then(|seen| seen.set_created.or(seen.created)) {
            Some(made) => made < time && (before != after || self.management.has_passed(time) != Some(false)),
            None => {
                before != after && before.is_none_or(|own| own < time || self.management.has_passed(own) != Some(true))
            }
        }
    }

    /// The fields of the infrastructure template that were edited under its old name.
    pub fn template_edits(&self, lifecycle: Option<&Lifecycle>) -> Vec<String> {
        let Some((old, new)) = namesakes(&self.old.templates.machine, &self.new.templates.machine) else {
            return Vec::new();
        };
        let defaults = lifecycle.map_or(&[][..], |lifecycle| lifecycle.template_defaults);
        let [old, new] = [old, new].map(|template| {
            let mut spec = template.spec().map_or(Shape::EMPTY, Shape::of_node);
            spec.prune(&|key, value| ["", "false"].contains(&value) || defaults.contains(&(key, value)));
            spec
        });
        old.differences(&new, "")
    }

    /// Whether the bootstrap template was edited under its old name.
    pub fn config_is_edited(&self) -> bool {
        let spec = |config: &Template| config.spec().map(Shape::of_node);
        namesakes(&self.old.templates.bootstrap, &self.new.templates.bootstrap)
            .is_some_and(|(old, new)| spec(old) != spec(new))
    }
}

fn namesakes<'t>(old: &'t Option<Template>, new: &'t Option<Template>) -> Option<(&'t Template, &'t Template)> {
    old.as_ref().zip(new.as_ref()).filter(|(old, new)| old.name() == new.name())
}

/// A reference's group is in its `apiVersion` in v1beta1.
fn value<'s>(machine: &'s Shape, field: &str) -> &'s str {
    let group = || Some(machine.text(&format!("{}apiVersion", field.strip_suffix("apiGroup")?))?.split_once('/')?.0);
    machine.text(field).or_else(group).unwrap_or_default()
}
