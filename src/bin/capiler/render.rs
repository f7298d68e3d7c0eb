//! `capiler render`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use capiler::{Machine, Medium, Options, Rendered, Role, compile};
use rayon::prelude::*;

use crate::arguments::Render;
use crate::console::{Console, count, printed};
use crate::failure::{Failure, Outcome};
use crate::input;
use crate::output::{self, Scope};
use crate::scripts::Scripts;
use crate::secrets_file::{self, Locked};

/// How many machines are rendered at once, and so held in memory.
const BATCH: usize = 64;
/// The bytes of output at which the rest of a batch waits its turn.
const BATCH_BYTES: usize = 8 << 20;

pub fn run(arguments: &Render, console: &mut Console) -> Outcome {
    let mut sources = arguments.manifests.sources(arguments.secrets.as_deref())?;
    let locked = match &arguments.secrets {
        Some(path) if arguments.create_secrets => Some(Locked::read_into(&mut sources, path)?),
        Some(path) => secrets_file::read_into(&mut sources, path).map(|()| None)?,
        None => None,
    };
    let (now, is_bootable) = (SystemTime::now(), arguments.secrets.is_some());
    let options = arguments.media.into_iter().fold(arguments.manifests.options(arguments.format)?, Options::medium);
    let options = arguments.binding.into_iter().fold(options, Options::binding);
    let options = if arguments.restore { options.restore() } else { options };
    // The process ends next, which frees it sooner.
    let mut model = ManuallyDrop::new(compile(sources, &if is_bootable { options.bootable(now) } else { options })?);
    console.report(model.report().clone());

    let added = match locked {
        Some(file) => Some((file, secrets_file::create_missing(&mut model, now)?)),
        None => None,
    };
    let machines = match &arguments.machine {
        Some(name) => vec![input::machine(&model, name)?],
        None => model.machines().collect(),
    };
    if arguments.output_dir.is_none()
        && arguments.media.is_some_and(|medium| medium.file_name() == Medium::Iso.file_name())
        && (machines.len() > 1 || io::stdout().is_terminal())
    {
        return Err(Failure::Usage("an ISO image needs `--output-dir`, or `--machine` and a redirection".to_owned()));
    }
    model.verify(&machines)?;
    let scope = match (&arguments.machine, &arguments.manifests.cluster) {
        (Some(_), _) => Scope::GivenMachines,
        (None, Some(_)) => Scope::GivenClusters,
        (None, None) => Scope::Everything,
    };
    let run = output::Run { model: &model, machines: &machines, scope, is_bootable };
    // It holds the cluster's keys, which a worker's output must not.
    let has_control_plane = machines.iter().any(|machine| machine.role() != Role::Worker);
    let script = if has_control_plane { model.hand_over_script()? } else { None };
    let script = Vec::from_iter(script.as_deref().map(|content| ("run.sh", content)));
    let scripts = arguments.output_dir.as_deref().map(|directory| Scripts { directory, command: "render" });
    scripts.iter().try_for_each(|scripts| scripts.check(script.iter().map(|&(path, _)| path)))?;
    // The keys are stored before anything that holds them is, and not for a run that will be refused.
    if let Some((file, added)) = added.filter(|(_, added)| !added.is_empty()) {
        arguments.output_dir.iter().try_for_each(|directory| run.check(directory))?;
        file.append(&added, console)?;
    }

    let Some(scripts @ Scripts { directory, .. }) = scripts else {
        script.iter().for_each(|_| {
            console.say(
                "control planes wait for their keys; only `--output-dir` gets the `run.sh` that sends them".to_owned(),
            )
        });
        return stream(&machines, arguments.media);
    };
    run.write(directory)?;
    if !script.is_empty() || matches!(scope, Scope::Everything) {
        scripts.replace(&script)?;
    }
    let remark = if is_bootable { "" } else { ", as a preview that cannot boot; pass --secrets for the real thing" };
    console.say(format!("wrote {} to {}{remark}", count(machines.len(), "machine"), directory.display()));
    let next = if arguments.restore { "restore SNAPSHOT" } else { "keys" };
    script.iter().for_each(|(path, _)| {
        console.say(format!("once they boot, run `bash {} {next}`", directory.join(path).display()))
    });
    Ok(())
}

/// One machine's output stands alone. Several make a YAML stream, each document after a line that names it.
fn stream(machines: &[Machine<'_>], medium: Option<Medium>) -> Outcome {
    let mut out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
    for batch in machines.chunks(BATCH) {
        let held = AtomicUsize::new(0);
        let hold = |one: &Rendered| _ = held.fetch_add(one.files().map(|(_, content)| content.len()).sum(), Relaxed);
        let early = |machine: &Machine<'_>| (held.load(Relaxed) < BATCH_BYTES).then(|| machine.render().inspect(hold));
        let rendered: Vec<_> = batch.par_iter().map(early).collect();
        for (machine, rendered) in batch.iter().zip(rendered) {
            let rendered = rendered.unwrap_or_else(|| machine.render())?;
            if machines.len() > 1 {
                printed(writeln!(out, "--- # {}/{}", machine.cluster(), machine.name()))?;
            }
            let packed = medium.and_then(|medium| rendered.file(medium.file_name()));
            printed(out.write_all(packed.unwrap_or(rendered.user_data().as_bytes())))?;
        }
    }
    printed(out.flush())
}
