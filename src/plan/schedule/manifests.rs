//! The step for an edit of `manifests`, which only the init node applies itself.

use super::Steps;
use crate::model::{Applied, Cluster, shell_word};
use crate::plan::result::{Deed, Operation, StepKind};
use crate::secrets::Disclosure;

pub(super) fn apply_edits(old: &Cluster, new: &Cluster, steps: &mut Steps) {
    for (index, manifest) in new.manifests.iter().enumerate().filter(|(_, manifest)| !manifest.is_among(&old.manifests))
    {
        let (name, text) =
            (&manifest.name, manifest.file.text().filter(|_| Disclosure::None.manifest(manifest).is_none()));
        let (remark, input) = match (&manifest.source, text) {
            (Some(path), _) => ("", shell_word(path).into_owned()),
            (None, Some(text)) => ("", format!("- <<<{}", shell_word(text))),
            (None, None) => {
                (", which holds a secret, from a file that you name in MANIFEST", "\"$MANIFEST\"".to_owned())
            }
        };
        let command = Operation::run(format!("{} -f {input}", Applied::COMMAND));
        steps.add(StepKind::AddOn, format!("apply the manifest {name}{remark}"), vec![command]).deed =
            Deed::Manifest(index);
    }
    for gone in old.manifests.iter().filter(|gone| new.manifests.iter().all(|kept| kept.name != gone.name)) {
        let summary = format!("delete the objects of the manifest {}, if they are to go: nothing is pruned", gone.name);
        steps.add(StepKind::AddOn, summary, Vec::new());
    }
}
