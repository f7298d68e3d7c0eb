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

/// The modules that a file declares, in its order.
fn declared(file: &str) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let names = text.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    names.map(str::to_owned).collect()
}

/// A file's module, as a path from the crate's root.
fn module_of(file: &Path) -> Vec<String> {
    let parts = file.with_extension("");
    parts.iter().skip(1).map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod").collect()
}

/// Every path in a file that starts with `crate` or `super`, from the crate's root.
fn paths_in(file: &Path, code: &str) -> Vec<Vec<String>> {
    let pattern = regex::Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let paths = pattern.captures_iter(code).flat_map(|found| {
        let names = found.get(3).map_or("", |names| names.as_str()).split(',');
        names.map(move |name| format!("{}{}::{}", &found[1], &found[2], name.trim())).collect::<Vec<_>>()
    });
    let resolve = |path: String| {
        path.split("::").fold(module_of(file), |mut parts, part| {
            match part {
                "crate" => parts.clear(),
                "super" => drop(parts.pop()),
                "" => {}
                name => parts.push(name.to_owned()),
            }
            parts
        })
    };
    paths.map(resolve).collect()
}

#[test]
fn a_stage_of_the_planner_imports_only_from_those_above_it() {
    let stages = declared("src/plan/mod.rs");
    let rank = |path: &[String]| stages.iter().position(|stage| path.starts_with(&["plan".to_owned(), stage.clone()]));
    let ranks =
        ["inventory", "decide", "judge", "schedule", "output"].map(|own| stages.iter().position(|stage| stage == own));
    assert!(ranks[0].is_some() && ranks.is_sorted());
    for (file, code) in sources(Path::new("src/plan")) {
        for used in paths_in(&file, &code) {
            let is_later = rank(&module_of(&file)).is_some_and(|own| rank(&used) > Some(own));
            let is_unresolved = used.first().is_some_and(|top| ["manifest", "resolve", "provider"].contains(&&**top));
            assert!(!is_later && !is_unresolved, "{} uses {}", file.display(), used.join("::"));
        }
    }
}

/// A file may use the folders that it is in.
#[test]
fn the_files_of_the_planner_form_no_cycle() {
    let files = sources(Path::new("src/plan"));
    let modules: Vec<_> = files.iter().map(|(file, _)| module_of(file)).collect();
    let imports = files.iter().map(|(file, code)| {
        let owner = |used: &Vec<String>| modules.iter().filter(|own| used.starts_with(own)).max_by_key(|own| own.len());
        let own = module_of(file);
        let used: Vec<_> =
            paths_in(file, code).iter().filter_map(owner).filter(|used| !own.starts_with(used)).collect();
        (own, used)
    });
    let mut left: Vec<_> = imports.collect();
    assert!(left.iter().filter(|(_, used)| !used.is_empty()).count() > 20);
    while let Some(leaf) = left.iter().position(|(_, used)| left.iter().all(|(other, _)| !used.contains(&other))) {
        left.swap_remove(leaf);
    }
    assert!(
        left.is_empty(),
        "there is a cycle among {:?}",
        left.iter().map(|(own, _)| own.join("::")).collect::<Vec<_>>()
    );
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let modules = declared("src/lib.rs");
    assert!(modules.len() > 10);
    for (index, module) in modules.iter().enumerate() {
        for (path, code) in sources(&Path::new("src").join(module)) {
            for used in code.split("crate::").skip(1).map(|rest| rest.split([':', ')', ';']).next().unwrap()) {
                assert!(modules[..=index].iter().any(|own| own == used), "{} uses crate::{used}", path.display());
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
fn a_provider_is_one_folder_and_one_entry() {
    let list = fs::read_to_string("src/provider/mod.rs").unwrap();
    let entries = fs::read_dir("src/provider").unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(folders.len() > 3);
    for folder in folders {
        let name = folder.file_name().unwrap().to_str().unwrap();
        assert_eq!(list.matches(&format!("{name}::PROVIDER")).count(), 1, "{name}");
        let is_elsewhere = |path: &Path| {
            !path.starts_with(&folder) && !path.ends_with("provider/mod.rs") && !path.starts_with("src/diagnostic/code")
        };
        for (path, code) in sources(Path::new("src")).into_iter().filter(|(path, _)| is_elsewhere(path)) {
            // A public condition of `slots` has this reason.
            let code = code.replace("VSphereClusterNotFound", "").to_lowercase();
            for named in [format!("{name}::"), format!("{name}cluster"), format!("{name}machine")] {
                assert!(!code.contains(&named), "{} names {named}", path.display());
            }
        }
    }
}

#[test]
fn a_default_of_kubeadms_stands_once() {
    let all = sources(Path::new("src"));
    let directories = ["/etc/kubernetes/manifests", "/etc/kubernetes/pki", "/var/lib/etcd"];
    for default in ["cluster.local", "10.96.0.0/12", "registry.k8s.io"].into_iter().chain(directories) {
        let holders = all.iter().filter(|(_, code)| code.contains(&format!("\"{default}\"")));
        assert_eq!(Vec::from_iter(holders.map(|(path, _)| path)), [Path::new("src/release/defaults.rs")], "{default}");
    }
}
