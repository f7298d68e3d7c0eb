//! The public step that rotates an encryption key.

use super::{Model, NewSecrets};
use crate::diagnostic::Report;
use crate::model::PlatformKind;
use crate::secrets::{NextStage, Stage, Start, rewrite_command, seeded};

/// A stage of a key rotation that has just been made.
#[derive(Debug)]
#[must_use = "the stage does not exist until its Secret is stored"]
pub struct Rotation {
    stage: Stage,
    secrets: NewSecrets,
    instructions: String,
}

impl Rotation {
    /// Which stage it is.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// What to store with the other secrets. Earlier stages stay there, for old backups.
    pub fn secrets(&self) -> &NewSecrets {
        &self.secrets
    }

    /// The keys by fingerprint, and what to do before the next stage, for people.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }
}

impl Model {
    /// Takes the encryption keys of `cluster` to their next stage. `seed` must come fresh from the system's random
    /// source.
    ///
    /// # Errors
    ///
    /// If the cluster's keys are not among the sources, or its manifests do not use the last stage yet.
    pub fn rotate_key(&mut self, cluster: &str, seed: [u8; 32]) -> Result<Rotation, Report> {
        self.next_stage(cluster, Start::FromKeys, seed)
    }

    /// Makes the first key of a running cluster that has never encrypted, behind `identity`. [`Self::rotate_key`] does
    /// the rest.
    ///
    /// # Errors
    ///
    /// If the cluster has keys, or its manifests ask for none.
    pub fn enable_encryption(&mut self, cluster: &str, seed: [u8; 32]) -> Result<Rotation, Report> {
        self.next_stage(cluster, Start::FromPlainText, seed)
    }

    fn next_stage(&mut self, cluster: &str, start: Start, seed: [u8; 32]) -> Result<Rotation, Report> {
        let next = self.vault(cluster)?.next_stage(start, &mut seeded(seed)).map_err(|finding| self.locate(finding))?;
        let control_plane = self.entry(cluster).map(|entry| &entry.cluster.pools[0]);
        let is_managed = control_plane.is_some_and(|pool| pool.platform.kind == PlatformKind::Managed);
        let is_in_place = control_plane.is_some_and(|pool| pool.update.is_in_place);
        let instructions = instructions(&next, is_managed, if is_in_place { "Update" } else { "Replace" });
        Ok(Rotation { stage: next.stage, instructions, secrets: self.keep(vec![next.secret])? })
    }
}

fn instructions(next: &NextStage, is_managed: bool, verb: &str) -> String {
    let meaning = match next.stage {
        Stage::Add => "the new key can read, and does not write yet",
        Stage::Promote => "the new key writes",
        Stage::Rewrite => "nothing changes on the nodes",
        Stage::Drop => "the old keys are gone from the configuration",
    };
    let mut tasks = Vec::new();
    if next.stage == Stage::Rewrite {
        let commands: String =
            next.keyring.resources().map(|resource| format!("\n       {}", rewrite_command(resource))).collect();
        tasks.push(format!(
            "With every API server on the promoted key, write all objects again, until this ends \
            without an error:{commands}"
        ));
        tasks.push("Take a new backup of etcd.".to_owned());
    } else {
        tasks.extend(next.edit.iter().map(|edit| format!("In the manifests, {edit}.")));
        let name = &next.secret.name;
        tasks.extend(is_managed.then(|| match next.edit {
            Some(_) => format!("Apply Secret `{name}` to the management cluster."),
            None => format!(
                "Under capiler-controller, apply Secret `{name}` to the management cluster, and keep the earlier ones \
                 there. Otherwise put its configuration into the Secret that `encryptionProviderConfigRef` names."
            ),
        }));
        let by_time = ", by setting `spec.rolloutAfter` (in v1beta2, `spec.rollout.after`) if nothing else rolls them";
        let how = if is_managed { by_time } else { "" };
        tasks.push(format!(
            "{verb} every control plane{how}. `capiler plan` lists the steps, given the earlier secrets file as \
             `--from-secrets`."
        ));
        tasks.push("Do the same on any standby cluster, and check the pair with `capiler compare`.".to_owned());
    }
    if next.stage == Stage::Drop {
        tasks.push(
            "Keep the earlier Secrets in the secrets file for as long as you keep backups made under them.".to_owned(),
        );
    }
    let tasks: String = (1..).zip(tasks).map(|(number, task)| format!("  {number}. {task}\n")).collect();
    let heading = if next.is_last { "To finish" } else { "Before the next stage" };
    format!("Stage {}: {meaning}.\n\n{}\n{heading}:\n{tasks}", next.stage.name(), next.keyring)
}
