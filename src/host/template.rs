//! The line-oriented text under `templates/`. A value is escaped for the kind of file that it goes into.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value};
use serde::Serialize;

use crate::memo::Memo;
use crate::model::shell_word;

/// A template's text, for one that has no variables.
macro_rules! fixed {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $name))
    };
}
pub(super) use fixed;

macro_rules! templates {
    ($($name:literal,)*) => {
        fn source(name: &str) -> Option<&'static str> {
            match name {
                $($name => Some(fixed!($name)),)*
                _ => None,
            }
        }
    };
}

templates! {
    "apply.sh",
    "boot-vip.sh",
    "capiler-disks.service",
    "check-apiserver.sh",
    "disk-setup.sh",
    "disk.mount",
    "guard-init.sh",
    "hosts",
    "install.sh",
    "ipvs.sh",
    "join.sh",
    "keepalived.conf",
    "keepalived.sh",
    "kubeadm.service",
    "network.sh",
    "nic.link",
    "nic.netdev",
    "nic.network",
    "nic.nmconnection",
    "prepare.sh",
    "repository.repo",
    "repository.sources",
    "resolv.conf",
    "running/accounts.sh",
    "running/change.sh",
    "running/hand-over.sh",
    "running/keys.sh",
    "running/pods.sh",
    "running/reach.sh",
    "running/restore.sh",
    "running/run.sh",
    "running/update.sh",
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    // The usual `{#` would clash with the shell's `${#name}`.
    syntax.trim_blocks(true).keep_trailing_newline(true).comment_delimiters("{##", "##}");
    environment.set_syntax(syntax.build().expect("the delimiters differ"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // In debug mode an error prints the variables.
    environment.set_debug(false);
    environment.set_formatter(escape);
    environment.set_loader(|name| Ok(source(name).map(str::to_owned)));
    environment
});

fn escape(output: &mut Output<'_>, state: &mut State<'_, '_>, value: &Value) -> Result<(), Error> {
    if value.is_none() || value.is_undefined() {
        return Err(Error::new(ErrorKind::UndefinedError, "a printed value is absent"));
    }
    let written = match (value.as_str(), state.name().rsplit('.').next()) {
        (Some(text), Some("sh")) if !value.is_safe() => output.write_str(&shell_word(text)),
        (Some(text), Some("service" | "mount")) => output.write_str(&text.replace('%', "%%")),
        _ => write!(output, "{value}"),
    };
    Ok(written?)
}

/// Our templates are given checked values only, so a failure here is a bug that any test of the template shows.
pub(crate) fn render(name: &str, context: Value) -> String {
    let rendered = TEMPLATES.get_template(name).and_then(|template| template.render(context));
    rendered.unwrap_or_else(|error| panic!("template {name}: {error:#}"))
}

/// The same for a template that holds no secret, and that a pool's machines mostly fill in alike.
pub(super) fn render_shared(name: &'static str, context: impl Serialize) -> String {
    thread_local!(static RENDERED: Memo<Vec<u8>> = const { Memo::new() });
    let (mut text, mut key) = (String::new(), Vec::with_capacity(1024));
    serde_json::to_writer(&mut key, &(name, &context)).expect("its keys are names");
    let write = |text: &mut String| {
        *text = render(name, Serde(&context).into());
        key.clone()
    };
    RENDERED.with(|memo| memo.append(&mut text, key.len(), |known| *known == key, write));
    text
}
