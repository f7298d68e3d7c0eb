//! The rules of docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

/// The library's files below `directory`, each without its comments and unit tests.
fn sources(directory: &Path) -> Vec<(PathBuf, String)> {
    let paths =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("bin"));
    let code = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let lines = text.lines().take_while(|&line| line != "#[cfg(test)]");
        lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
    };
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![(path.clone(), code(&path))] }).collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let root = fs::read_to_string("src/lib.rs").unwrap();
    let modules: Vec<_> = root
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    assert!(modules.len() > 10);
    for (index, module) in modules.iter().enumerate() {
        for (path, code) in sources(&Path::new("src").join(module)) {
            for used in code.split("crate::").skip(1).map(|rest| rest.split([':', ')', ';']).next().unwrap()) {
                assert!(modules[..=index].contains(&used), "{} uses crate::{used}", path.display());
            }
        }
    }
}

#[test]
fn the_library_reads_no_file_clock_or_environment() {
    for (path, code) in sources(Path::new("src")) {
        for effect in ["std::fs", "std::env", "std::process", "::now()", "getrandom", "println!"] {
            assert!(!code.contains(effect), "{} uses {effect}", path.display());
        }
    }
}

#[test]
fn a_provider_is_told_by_its_name_only_in_its_own_files() {
    let is_own = |path: &Path| ["vsphere.rs", "dcs.rs", "hcs.rs"].iter().any(|own| path.ends_with(own));
    // These list the providers, one entry each.
    let may_import = |path: &Path| path.starts_with("src/manifest") || path.starts_with("src/resolve");
    for (path, code) in sources(Path::new("src")).into_iter().filter(|(path, _)| !is_own(path)) {
        for line in code.lines() {
            let is_tested = |name: &&str| {
                line.split_once(name).is_some_and(|(before, after)| before.contains("==") || after.contains("=>"))
            };
            let is_imported = ["vsphere::", "dcs::", "hcs::"].iter().any(|module| line.contains(module));
            assert!(!["\"VSphere", "\"DCS", "\"HCS"].iter().any(is_tested), "{}: {line}", path.display());
            assert!(!is_imported || may_import(&path), "{}: {line}", path.display());
        }
    }
}
