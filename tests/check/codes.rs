//! Every code is proven and documented.

use std::fs;
use std::process::Command;

use capiler::Code;

#[test]
fn the_reference_is_what_explain_prints() {
    let printed = Command::new(env!("CARGO_BIN_EXE_capiler")).args(["explain", "-o", "markdown"]).output().unwrap();
    let is_current = printed.stdout == fs::read("docs/diagnostics.md").unwrap();
    assert!(is_current, "run `cargo run -- explain -o markdown > docs/diagnostics.md`");
}

/// `prove` writes these snapshots, in whichever test has the means to cause a code.
#[test]
fn every_code_has_a_case() {
    let paths = fs::read_dir("snapshots").unwrap().map(|entry| entry.unwrap().path());
    let is_proof = |name: &str| name.starts_with("snapshots/diagnostics-") && name.ends_with(".snap");
    let proofs = paths.filter(|path| path.to_str().is_some_and(is_proof));
    let shown: String = proofs.map(|path| fs::read_to_string(path).unwrap()).collect();
    let unproven: Vec<_> = Code::ALL.iter().filter(|code| !shown.contains(&format!("[{code}]: "))).collect();
    assert!(unproven.is_empty(), "no `Case` gives {unproven:?}");
}

#[test]
fn a_code_is_found_by_its_name() {
    for &code in Code::ALL {
        assert_eq!(Code::from_name(code.name()), Some(code));
        assert!(code.name().bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'), "{code}");
    }
}
