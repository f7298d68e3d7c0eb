//! Reads the paths on the command line, and picks machines by name.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use capiler::{Machine, Model, Sources, Variables};

use crate::failure::{Doing, Failure, Outcome};
use crate::output;

/// Past the library's own limit, which then gives the diagnostic. An endless stream is never read whole.
const READ_LIMIT: u64 = (256 << 20) + 1;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn refuse_second_reading(paths: impl Iterator<Item = impl AsRef<Path>>) -> Outcome {
    match paths.filter(|path| is_standard_input(path.as_ref())).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::Usage("standard input can be read only once; give `-` once".to_owned())),
    }
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    if is_standard_input(path) {
        io::stdin().take(READ_LIMIT).read_to_end(&mut content)?;
    } else {
        let file = File::open(path)?;
        content.reserve(file.metadata()?.len().min(READ_LIMIT) as usize);
        file.take(READ_LIMIT).read_to_end(&mut content)?;
    }
    Ok(content)
}

pub fn display_name(path: &Path) -> String {
    if is_standard_input(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// The manifests. The variables and the secrets are left out even if they lie among them.
pub fn manifests(paths: &[PathBuf], vars: Option<&Path>, secrets: Option<&Path>) -> Outcome<Sources> {
    refuse_second_reading(paths.iter().map(PathBuf::as_path).chain(vars).chain(secrets))?;
    let seen = vars.iter().chain(&secrets).filter_map(|path| path.canonicalize().ok()).collect();
    let mut walk = Walk { sources: Sources::new(), variables: vars.map(variables).transpose()?, seen };
    paths.iter().try_for_each(|path| walk.add(path))?;
    Ok(walk.sources)
}

/// The file wins, so that a stray variable in someone's shell cannot change what a repository renders.
fn variables(path: &Path) -> Outcome<Variables> {
    let mut variables = Variables::parse(display_name(path), read(path).doing("read", path)?)?;
    for (name, value) in std::env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str().filter(|name| variables.get(name).is_none()), value.to_str())
        {
            variables.set(name, value);
        }
    }
    Ok(variables)
}

struct Walk {
    sources: Sources,
    variables: Option<Variables>,
    /// So that a file given twice is read once, and a loop of links ends.
    seen: HashSet<PathBuf>,
}

impl Walk {
    fn add(&mut self, path: &Path) -> Outcome {
        let is_input = is_standard_input(path);
        if !is_input && path.canonicalize().is_ok_and(|real| !self.seen.insert(real)) {
            return Ok(());
        }
        if is_input || !path.is_dir() {
            let (name, content) = (display_name(path), read(path).doing("read", path)?);
            match &self.variables {
                Some(variables) => self.sources.add_template(name, content, variables),
                None => self.sources.add(name, content),
            };
            return Ok(());
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.doing("list", path)?;
        entries.sort();
        entries.iter().filter(|entry| is_wanted(entry)).try_for_each(|entry| self.add(entry))
    }
}

/// Hidden entries belong to other tools, and our own output is not input.
fn is_wanted(entry: &Path) -> bool {
    let is_manifest =
        |extension: &std::ffi::OsStr| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden
        && if entry.is_dir() { !output::is_output_directory(entry) } else { entry.extension().is_some_and(is_manifest) }
}

/// The machine or spare slot with this name. A host name's first label will do if only one has it.
pub fn machine<'m>(model: &'m Model, name: &str) -> Outcome<Machine<'m>> {
    let mut found: Vec<_> = model.machines().filter(|machine| machine.name() == name).collect();
    if found.is_empty() {
        found.extend(model.clusters().filter_map(|cluster| model.slot(cluster, name)));
    }
    if found.is_empty() {
        found.extend(model.machines().filter(|machine| machine.name().split('.').next() == Some(name)));
    }
    let list = |machines: &[Machine<'_>]| {
        let names: Vec<_> =
            machines.iter().take(8).map(|machine| format!("{} in {}", machine.name(), machine.cluster())).collect();
        names.join(", ") + if machines.len() > 8 { ", …" } else { "" }
    };
    match found[..] {
        [machine] => Ok(machine),
        [] => Err(Failure::Usage(format!(
            "no machine is named `{name}`; there are {}",
            list(&model.machines().collect::<Vec<_>>())
        ))),
        _ => Err(Failure::Usage(format!("`{name}` could be {}; give the whole name, or `--cluster`", list(&found)))),
    }
}
