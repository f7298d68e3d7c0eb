//! Runs the manual.
//!
//! In a `console` block each `$` line is run, and what follows it is its output, with `…` for anything.
//! An `sh` block needs more than a directory, so only its use of capiler is checked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CAPILER: &str = env!("CARGO_BIN_EXE_capiler");

fn pages() -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).chain(["README.md".into()]);
    paths.map(|path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'p>(page: &'p str, language: &'p str) -> impl Iterator<Item = &'p str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Whether `text` is `pattern`, in which `…` stands for anything.
fn fits(pattern: &str, text: &str) -> bool {
    let pattern = format!("\n{pattern}").replace("\n…\n", "…\n");
    let (text, mut pieces) = (format!("\n{text}"), pattern.split('…'));
    let (first, last) = (pieces.next().unwrap(), pieces.next_back());
    let rest =
        text.strip_prefix(first).and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some_and(|rest| last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
}

fn shell(command: &str, directory: &Path) -> String {
    let path = format!("{}:{}", Path::new(CAPILER).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(directory).env_clear().env("PATH", path);
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

fn run_page(path: &Path, page: &str) -> usize {
    let directory = tempfile::tempdir().unwrap();
    assert!(Command::new("cp").args(["-r", "examples"]).arg(directory.path()).status().unwrap().success());
    let transcript = format!("\n{}", blocks(page, "console").collect::<String>()).replace("\\\n", "");
    let steps = transcript.split("\n$ ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, "")));
    let checked = steps.inspect(|(command, expected)| {
        let output = shell(command, directory.path());
        assert!(fits(expected.trim_end(), output.trim_end()), "{}: `{command}` printed:\n{output}", path.display());
    });
    checked.count()
}

#[test]
fn commands_print_what_the_manual_shows() {
    let pages = pages();
    let commands: usize = std::thread::scope(|scope| {
        let runs: Vec<_> = pages.iter().map(|(path, page)| scope.spawn(|| run_page(path, page))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).sum()
    });
    assert!(commands > 20);
    assert!(fits("a\n…\nd…", "a\nb\nc\nde") && fits("…\nb", "a\nb") && !fits("a\n…\nd", "a\nb") && !fits("a", "ab"));
}

#[test]
fn other_commands_use_flags_that_exist() {
    let help = |words: &[&str]| Command::new(CAPILER).args(words).arg("--help").output().unwrap();
    let mut texts: Vec<String> =
        pages().iter().flat_map(|(_, page)| blocks(page, "sh").chain(blocks(page, "yaml"))).map(String::from).collect();
    let commands = ["render", "check", "plan", "show", "inspect", "upgrade", "compare", "secrets", "explain"];
    texts.extend(commands.map(|command| {
        String::from_utf8(help(&[command]).stdout).unwrap().split("Examples:").nth(1).expect(command).to_owned()
    }));
    for line in texts.join("\n").replace("\\\n", "").lines().flat_map(|line| line.split(['|', '>', '#'])) {
        let line = line.trim().trim_start_matches("run: ").replace("cargo run --", "capiler");
        let Some(words) = line.strip_prefix("capiler ").map(|rest| rest.split_whitespace().collect::<Vec<_>>()) else {
            continue;
        };
        let output = help(&words[..if words[0] == "secrets" { 2 } else { 1 }]);
        assert!(output.status.success(), "{line}");
        for flag in words.iter().filter(|word| word.starts_with("--")) {
            assert!(String::from_utf8_lossy(&output.stdout).contains(flag), "{line}: {flag}");
        }
    }
}

#[test]
fn objects_have_fields_that_exist() {
    let mut checked = 0;
    for (path, page) in pages() {
        for block in blocks(&page, "yaml").filter(|block| block.starts_with("apiVersion: capiler.dev/v1\nkind:")) {
            let mut sources = capiler::Sources::new();
            sources.add(path.display().to_string(), block);
            let report = capiler::compile(sources, &capiler::Options::new()).err().unwrap_or_default();
            let is_partial = |found: &capiler::Diagnostic| {
                ["no-cluster", "dangling-reference", "no-control-plane"].contains(&found.code().name())
            };
            assert!(report.diagnostics().iter().all(is_partial), "{report}");
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string("README.md").unwrap();
    for (path, page) in pages() {
        assert!(
            path == Path::new("README.md") || readme.contains(&format!("({})", path.display())),
            "{}",
            path.display()
        );
        let prose: String = page.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            let slug = |heading: &str| {
                heading
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['`', '.', ',', '\''], "")
            };
            let has_anchor = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{}: {link}", path.display());
        }
    }
}
