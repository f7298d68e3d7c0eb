//! The output directory.
//!
//! A run writes everything into a staging directory first, and then moves it into place. The index
//! lists every file that is ours; nothing else is ever replaced or removed.

mod commit;
mod index;

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use capiler::Machine;
use commit::Commit;
use index::{Index, Listed};
use rayon::prelude::*;

use crate::failure::{Doing, Failure, Outcome};

const INDEX: &str = "index.json";
const STAGING: &str = ".capiler-staging";
/// The files that a run is about to own. If it is killed before its index lands, the next run reads this.
const JOURNAL: &str = ".capiler-journal";

/// Which of the machines from earlier runs this run speaks for.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Everything,
    Cluster(&'a str),
    GivenMachines,
}

pub fn is_output_directory(directory: &Path) -> bool {
    directory.join(JOURNAL).exists() || matches!(Index::read(&directory.join(INDEX)), Ok(Some(_)))
}

pub fn write(directory: &Path, machines: &[Machine<'_>], scope: Scope<'_>, is_bootable: bool) -> Outcome {
    if machines.iter().any(|machine| machine.cluster() == INDEX) {
        return Err(Failure::Usage(format!("a cluster named `{INDEX}` would take the index's place; rename it")));
    }
    let lock = private_directory(directory).and_then(|()| File::open(directory)).doing("open", directory)?;
    lock.lock().doing("lock", directory)?;
    let previous = Index::read(&directory.join(INDEX))?.unwrap_or(Index::new(is_bootable));
    let mut replaceable: BTreeSet<PathBuf> =
        previous.paths().chain(index::read_journal(&directory.join(JOURNAL))?).collect();

    let given: BTreeSet<_> = machines.iter().map(|machine| (machine.cluster(), machine.name())).collect();
    let is_kept = |listed: &Listed| match scope {
        Scope::Everything => false,
        Scope::Cluster(cluster) => listed.cluster != cluster,
        Scope::GivenMachines => !given.contains(&(&listed.cluster, &listed.name)),
    };
    let was_bootable = previous.bootable;
    let mut index = Index::new(is_bootable);
    index.machines.extend(previous.machines.iter().filter(|listed| is_kept(listed)).cloned());
    if was_bootable != is_bootable && !index.machines.is_empty() {
        let (held, fix) = (
            if was_bootable { "bootable userdata" } else { "a preview" },
            "render all machines, or use another directory",
        );
        return Err(Failure::Usage(format!(
            "{} holds {held}, which this run would not match; {fix}",
            directory.display()
        )));
    }
    index.paths().for_each(|kept| _ = replaceable.remove(&kept));

    let staging = Staging::new(directory.join(STAGING))?;
    let staged: Vec<_> = machines.par_iter().map(|machine| staging.add(machine)).collect::<Outcome<_>>()?;
    let fresh: BTreeSet<PathBuf> = staged.iter().flat_map(Listed::paths).collect();
    index.add(staged, &previous);

    let commit = Commit { directory, staging: &staging.0, replaceable: &replaceable, fresh: &fresh };
    let moves = commit.plan()?;
    staging.write(INDEX, index.to_json().as_bytes())?;
    staging.write(JOURNAL, index::journal(replaceable.union(&fresh)).as_bytes())?;
    staging.publish(JOURNAL, directory)?;
    commit.apply(&moves)?;
    staging.publish(INDEX, directory)?;
    commit.remove_stale()?;
    fs::remove_file(directory.join(JOURNAL)).doing("remove", &directory.join(JOURNAL))
}

fn private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Removed when the run ends, however it ends.
struct Staging(PathBuf);

impl Staging {
    fn new(path: PathBuf) -> Outcome<Self> {
        // One that is there was left by a killed run.
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::remove_dir_all(&path).doing("remove", &path)?;
        }
        DirBuilder::new().mode(0o700).create(&path).doing("make", &path)?;
        Ok(Self(path))
    }

    fn add(&self, machine: &Machine<'_>) -> Outcome<Listed> {
        let rendered = machine.render()?;
        let listed = Listed::new(machine, &rendered);
        let directory = self.0.join(machine.cluster()).join(machine.name());
        private_directory(&directory).doing("make", &directory)?;
        listed.files.iter().zip(rendered.files()).try_for_each(|(path, (_, content))| self.write(path, content))?;
        Ok(listed)
    }

    fn write(&self, name: &str, content: &[u8]) -> Outcome {
        let path = self.0.join(name);
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(content)).doing("write", &path)
    }

    fn publish(&self, name: &str, directory: &Path) -> Outcome {
        fs::rename(self.0.join(name), directory.join(name)).doing("write", &directory.join(name))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // If this fails, the next run tries again.
        _ = fs::remove_dir_all(&self.0);
    }
}
