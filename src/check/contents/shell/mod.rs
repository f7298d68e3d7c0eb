//! Follows a node's commands into the scripts that they run, each in the shell that will run it.

mod dash;
mod effects;
mod hazards;
mod script;
mod walk;

use std::collections::HashSet;
use std::rc::Rc;

pub(super) use self::script::{Call, Script, Word};
use super::content::{Content, HOLE, Unread};
use super::node::Node;
use super::reading::not_checked;
use super::unit;
use crate::diagnostic::{Code, Finding, Severity, Span};
use crate::model::{Format, Mode, PackageManager, is_filled_later, is_script};

/// Scripts may run each other in a circle.
const MAX_DEPTH: usize = 8;
const MAX_STEPS: usize = 10_000;
/// Where one of these is used, `sh` is bash.
const RPM_TOOLS: [&str; 4] = ["yum ", "dnf ", "zypper ", "rpm "];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shell {
    /// dash on Debian and Ubuntu, and bash elsewhere.
    Sh,
    Bash,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Boot,
    BeforeKubeadm,
    AfterKubeadm,
    /// A unit runs it.
    Unit,
    /// Nothing is seen to run it.
    Unseen,
}

/// A call as the node comes to it.
#[derive(Clone)]
pub(super) struct Step {
    pub call: Rc<Call>,
    pub content: Content,
    pub phase: Phase,
    pub is_certain: bool,
    /// Whether it runs in the shell that runs kubeadm.
    pub is_outermost: bool,
}

#[derive(Clone, Copy)]
struct Frame {
    shell: Shell,
    phase: Phase,
    is_certain: bool,
    is_outermost: bool,
    depth: usize,
}

struct Follower<'n, 'a> {
    node: &'n mut Node<'a>,
    /// The files that something runs.
    seen: HashSet<String>,
    /// Files that are run without leave to, each with its complaint.
    denied: Vec<(String, Finding)>,
}

pub(super) fn follow(node: &mut Node<'_>) {
    let bootstrap = &node.pool.bootstrap;
    let shell = if node.pool.format == Format::Ignition { Shell::Bash } else { Shell::Sh };
    let lists = [
        ("bootCommands", &bootstrap.boot_commands, Shell::Sh, Phase::Boot),
        ("preKubeadmCommands", &bootstrap.pre_commands, shell, Phase::BeforeKubeadm),
        ("postKubeadmCommands", &bootstrap.post_commands, shell, Phase::AfterKubeadm),
    ];
    let lists = lists.map(|(field, list, shell, phase)| {
        let frame = Frame { shell, phase, is_certain: true, is_outermost: true, depth: 0 };
        (Content::of_commands(field, list, bootstrap.dialect), frame)
    });
    node.texts.extend(lists.iter().map(|(content, _)| content.clone()));
    let mut follower = Follower { node, seen: HashSet::new(), denied: Vec::new() };
    // kubeadm stands between the two lists, and a construct may be around it.
    let [_, (before, _), (after, _)] = &lists;
    let mut is_faulty = |text: &str| follower.node.verdicts.script(text).is_some_and(|script| script.fault.is_some());
    let (before, after) = (before.text(), after.text());
    let is_joined = is_faulty(before) && is_faulty(after) && !is_faulty(&[before, ":\n", after].concat());
    for (content, frame) in lists.iter().filter(|(content, _)| !content.text().is_empty()) {
        if is_joined && frame.phase != Phase::Boot {
            follower.skip(content, Unread::Joined);
        } else {
            follower.script(content, *frame);
        }
    }
    let is_still_denied = |node: &Node<'_>, path: &str| node.files.get(path).is_some_and(|file| file.mode.is_some());
    let changed_late: HashSet<_> = follower
        .denied
        .iter()
        .map(|(path, _)| path.clone())
        .filter(|path| !is_still_denied(follower.node, path))
        .collect();
    follower.units();
    follower.unseen();
    // What runs at a time that is not known may change a mode first.
    for (path, finding) in follower.denied {
        if changed_late.contains(&path) || is_still_denied(node, &path) {
            node.findings.push(finding);
        }
    }
}

impl Follower<'_, '_> {
    fn units(&mut self) {
        let frame = Frame { shell: Shell::Sh, phase: Phase::Unit, is_certain: true, is_outermost: false, depth: 1 };
        let units = self.node.files.iter().filter(|(path, _)| unit::name_of(path).is_some());
        for content in Vec::from_iter(units.filter_map(|(_, file)| file.content.clone().ok())) {
            for (line, span) in unit::commands(content.text()) {
                // systemd has its own quoting and expansion, which is the shell's only without these.
                let words = shlex::split(&line).filter(|_| !line.contains(['\\', '%']) && !line.contains("$$"));
                let words = words.unwrap_or_else(|| Vec::from_iter(line.split(' ').next().map(str::to_owned)));
                let range = span.start as usize..span.end as usize;
                let word = |text: String| Word { is_expanded: text.contains('$'), text, range: range.clone() };
                let call =
                    Call { words: words.into_iter().map(word).collect(), is_certain: true, span, ..Call::default() };
                self.call(&content, Rc::new(call), frame);
            }
        }
    }

    fn unseen(&mut self) {
        for (path, content) in
            Vec::from_iter(self.node.files.iter().map(|(path, file)| (path.clone(), file.content.clone())))
        {
            let shell = content.as_ref().ok().and_then(|content| interpreter(content.text())?.ok());
            let frame = |shell| Frame { shell, phase: Phase::Unseen, is_certain: false, is_outermost: false, depth: 1 };
            match (content, shell) {
                _ if self.seen.contains(&path) => {}
                (Ok(content), Some(shell)) => self.script(&content, frame(shell)),
                (Ok(content), None) if is_script(&path, content.text()) => {
                    effects::of_unread(self.node, content.text());
                }
                _ => {}
            }
        }
    }

    fn skip(&mut self, content: &Content, why: Unread) {
        self.node.report(content, not_checked(Span::NONE, why));
        effects::of_unread(self.node, content.text());
    }

    fn script(&mut self, content: &Content, frame: Frame) {
        let script = (frame.depth <= MAX_DEPTH).then(|| self.node.verdicts.script(content.text())).flatten();
        let Some(script) = script.filter(|script| self.node.steps.len() + script.calls.len() <= MAX_STEPS) else {
            return self.skip(content, Unread::Intricate);
        };
        if let Some((span, problem)) = &script.fault {
            self.fault(content, *span, problem, frame);
            return effects::of_unread(self.node, content.text());
        }
        let swallows_kubeadm = frame.depth == 0 && frame.phase == Phase::BeforeKubeadm;
        // The end of a script may well be meant to end it.
        if let Some((span, _)) = script.open_document.filter(|&(_, has_near_end)| has_near_end || swallows_kubeadm) {
            let is_certain = swallows_kubeadm && !content.text().contains(HOLE);
            let severity = if is_certain { Severity::Error } else { Severity::Warning };
            let finding =
                Finding::new(severity, Code::ShellSyntax, span, "this here-document takes in all that follows");
            self.node.report(content, finding.help("end it with a line that has its word alone, not indented"));
        }
        if frame.shell == Shell::Sh && !script.bashisms.is_empty() && self.may_be_dash() {
            for &(span, name) in script.bashisms.iter().take(20) {
                let message = format!("this runs in `sh`, which has no {name} where it is dash");
                let help = "on Debian and Ubuntu it is: write it for `sh`, or in a file that starts with `#!/bin/bash`";
                self.node.report(content, Finding::warning(Code::NeedsBash, span, message).help(help));
            }
        }
        script.calls.iter().for_each(|call| self.call(content, Rc::clone(call), frame));
    }

    /// The images that take Ignition have bash for `sh`.
    fn may_be_dash(&mut self) -> bool {
        let packages = self.node.pool.software.install.as_ref().and_then(|install| install.packages.as_ref());
        let is_rpm = || RPM_TOOLS.iter().any(|tool| self.node.mentions(tool)) && !self.node.mentions("apt");
        self.node.pool.format != Format::Ignition
            && packages.map_or(!is_rpm(), |own| own.manager == PackageManager::Apt)
    }

    fn fault(&mut self, content: &Content, span: Span, problem: &str, frame: Frame) {
        let text = content.text();
        let before = &text[..text.floor_char_boundary(span.start as usize)];
        // A hole may stand for any lines, and `$$` is `$` after clusterctl or Flux.
        if text.lines().any(|line| line.trim() == HOLE) || text.contains("$$(") {
            return self.node.report(content, not_checked(span, Unread::Template));
        }
        let may_end_first = frame.depth > 0 && before.lines().any(|line| line.starts_with("exit"));
        let mut dash_parses = || self.node.verdicts.script(&dash::respelt(text)).is_some_and(|own| own.fault.is_none());
        let is_open = (frame.shell == Shell::Sh && dash_parses()) || may_end_first || text.contains("alias ");
        let severity = if frame.phase == Phase::Unseen || is_open { Severity::Warning } else { Severity::Error };
        let help = match () {
            () if text.contains("\r\n") => "end its lines with LF alone",
            () if frame.depth == 0 => "correct it; in YAML, a command with ` #` or `: ` needs quotes around it",
            () => "correct it; `bash -n` tries a script without running it",
        };
        self.node.report(content, Finding::new(severity, Code::ShellSyntax, span, problem).help(help));
    }

    fn call(&mut self, content: &Content, call: Rc<Call>, frame: Frame) {
        let (is_certain, is_outermost) = (frame.is_certain && call.is_certain, frame.is_outermost && !call.is_apart);
        let step = Step { call, content: content.clone(), phase: frame.phase, is_certain, is_outermost };
        hazards::check(self.node, &step);
        self.node.steps.push(step.clone());
        let (call, inner) = (&step.call, Frame { is_certain, is_outermost: false, depth: frame.depth + 1, ..frame });
        let (first, operand) = (call.words.first(), call.operands().find(|word| word.text != "pipefail"));
        // Those after the script's name are the script's own.
        let has = |letter| {
            let mut options =
                call.arguments().iter().take_while(|word| operand.is_none_or(|own| !std::ptr::eq(*word, own)));
            options.any(|word| !word.text.starts_with("--") && word.text.starts_with('-') && word.text.contains(letter))
        };
        match (first.map(|word| word.text.as_str()), shell_named(call.program()), operand) {
            (Some("." | "source"), _, Some(path)) => self.file(&step, path, Frame { is_outermost, ..inner }),
            (_, Some(_), _) if has('n') => {}
            (_, Some(shell), Some(text)) if has('c') => self.inline(content, text, Frame { shell, ..inner }),
            (_, Some(shell), Some(path)) if !has('s') => self.file(&step, path, Frame { shell, ..inner }),
            (_, Some(shell), _) => {
                call.input.iter().for_each(|text| self.inline(content, text, Frame { shell, ..inner }))
            }
            _ => {
                first.into_iter().for_each(|path| self.execute(&step, path, inner));
                return effects::apply(self.node, &step);
            }
        }
        effects::of_outputs(self.node, &step);
    }

    /// A script that is a word or a here-document of another.
    fn inline(&mut self, content: &Content, text: &Word, frame: Frame) {
        match text.is_expanded {
            true => effects::of_unread(self.node, &text.text),
            false => self.script(&content.inner(text, &content.path), frame),
        }
    }

    fn file(&mut self, step: &Step, path: &Word, frame: Frame) {
        if self.is_too_early(step, path) {
            return;
        }
        // Once is enough for the findings, and scripts may run each other.
        if self.node.files.contains_key(&path.text) && self.seen.insert(path.text.clone()) {
            match self.node.content(&path.text) {
                Some(content) => self.script(&content, frame),
                None => effects::of_unread_file(self.node, &path.text),
            }
        }
    }

    fn is_too_early(&mut self, step: &Step, path: &Word) -> bool {
        let is_early = step.phase == Phase::Boot && self.node.pool.format == Format::CloudConfig;
        let is_early = is_early && self.node.files.get(&path.text).is_some_and(|file| !file.is_made);
        if is_early && step.is_certain {
            let message = format!("`{}` is not there in the first boot, since `files` come later", path.text);
            let finding = Finding::warning(Code::UnrunnableScript, path.span(), message);
            self.node.report(&step.content, finding.help("run it in `preKubeadmCommands`"));
        }
        is_early
    }

    fn execute(&mut self, step: &Step, path: &Word, frame: Frame) {
        let Some(file) = self.node.files.get(&path.text).cloned() else { return };
        if self.is_too_early(step, path) {
            return;
        }
        let severity = if step.is_certain { Severity::Error } else { Severity::Warning };
        let refuse = |problem: &str, help: &str| {
            let message = format!("`{}` cannot be executed: {problem}", path.text);
            step.content.place(Finding::new(severity, Code::UnrunnableScript, path.span(), message).help(help))
        };
        if let Some(mode) = file.mode.filter(|mode| mode.bits() & 0o111 == 0) {
            let help = format!("give it `permissions: \"{}\"`", Mode::PROGRAM);
            self.denied.push((
                path.text.clone(),
                refuse(&format!("its mode is {mode}"), &help).related(file.span, "the file"),
            ));
        }
        let text = match &file.content {
            Ok(content) => content.text(),
            Err(Unread::Binary | Unread::Large) => return,
            Err(_) => return self.file(step, path, frame),
        };
        let first = text.split('\n').next().unwrap_or_default();
        let is_from_unit = step.phase == Phase::Unit && frame.depth == 2;
        match interpreter(text) {
            Some(_) if first.ends_with('\r') => {
                self.seen.insert(path.text.clone());
                self.node.findings.push(refuse("its first line ends in CR LF", "end its lines with LF alone"));
            }
            Some(Ok(shell)) => self.file(step, path, Frame { shell, ..frame }),
            Some(Err(())) => effects::of_unread(self.node, text),
            None if is_filled_later(first) && first.starts_with('$') => effects::of_unread(self.node, text),
            None if is_from_unit => {
                self.node.findings.push(refuse("it does not start with `#!`", "make `#!/bin/sh` its very first line"));
            }
            // A shell runs such a file itself.
            None => self.file(step, path, frame),
        }
    }
}

fn shell_named(program: &str) -> Option<Shell> {
    match program {
        "sh" | "dash" => Some(Shell::Sh),
        "bash" => Some(Shell::Bash),
        _ => None,
    }
}

/// What a file's `#!` line names. The error is any other program.
fn interpreter(text: &str) -> Option<Result<Shell, ()>> {
    let words = text.strip_prefix("#!")?.lines().next().unwrap_or_default().split_whitespace();
    let mut programs =
        words.filter_map(|word| word.rsplit('/').next()).filter(|own| *own != "env" && !own.starts_with('-'));
    Some(programs.next().and_then(shell_named).ok_or(()))
}
