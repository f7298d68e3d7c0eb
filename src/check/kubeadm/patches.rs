//! Patches that kubeadm would not apply, or would stop at.

use crate::check::files::scripts::scripts_mention;
use crate::diagnostic::{Code, Finding, Findings, one_of};
use crate::kubeadm::{Patch, Run, has_own_patch};
use crate::model::{Cluster, Pool, is_within};

const KINDS: [&str; 3] = ["strategic", "merge", "json"];

pub(crate) fn check(cluster: &Cluster, pool: &Pool, findings: &mut Findings) {
    for patch in Patch::all(pool).filter(|patch| patch.kind.is_some() || patch.directory.ends_with("patches")) {
        let missed: Vec<_> = Run::all(cluster, pool).filter(|run| run.patches != Some(patch.directory)).collect();
        // Init and join may each have a directory of their own.
        let is_others =
            missed.iter().all(|run| run.patches.is_some()) && missed.len() < Run::all(cluster, pool).count();
        if !missed.is_empty() && !is_others && !scripts_mention(pool, patch.directory) {
            let sections: Vec<_> = missed.iter().map(|run| run.section()).collect();
            let sections = sections.join("` and `");
            let message = format!("kubeadm does not apply `{}` with `{sections}`", patch.file.path);
            let help = format!("set `patches: {{directory: {}}}` in `{sections}`", patch.directory);
            findings.push(Finding::warning(Code::UnusedPatch, patch.file.span, message).help(help));
        }
    }
    Run::all(cluster, pool).for_each(|run| check_directory(cluster, run, findings));
}

fn check_directory(cluster: &Cluster, run: Run<'_>, findings: &mut Findings) {
    let (pool, Some(directory)) = (run.pool, run.patches) else { return };
    let mut files = pool.bootstrap.files.iter().filter(|file| is_within(file.path.as_str(), directory)).peekable();
    let has_ours = has_own_patch(cluster, pool);
    if let Some(named) =
        run.named_patches.filter(|_| files.peek().is_none() && !has_ours && !scripts_mention(pool, directory))
    {
        let message = format!("nothing writes into `{directory}`, and kubeadm stops if it does not exist");
        let finding = Finding::warning(Code::UnwrittenFile, named.span, message);
        findings.push(finding.help("remove `patches`, unless the OS image has the directory"));
    }
    for file in files {
        let path = &file.path;
        let finding = match Patch::of(file).map(|patch| patch.kind) {
            None => {
                Finding::warning(Code::UnusedPatch, file.span, format!("kubeadm skips `{path}` because of its name"))
                    .help(format!("start it with {}, and end it with `.yaml` or `.json`", one_of(Patch::TARGETS)))
            }
            Some(Some(kind)) if !KINDS.contains(&kind) => {
                Finding::error(Code::InvalidPatch, file.span, format!("kubeadm has no patch type `{kind}`"))
                    .help(format!("after the `+`, write {}", one_of(KINDS)))
            }
            Some(_) if file.is_malformed() => Finding::error(
                Code::InvalidPatch,
                file.span,
                format!("`{path}` is neither JSON nor YAML, so kubeadm would stop"),
            )
            .help("look for a missing brace, quote or comma"),
            Some(_) => continue,
        };
        findings.push(finding);
    }
}
