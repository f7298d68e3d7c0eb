//! Searches in a pool's commands and scripts.

use crate::diagnostic::Span;
use crate::model::{Pool, UserText, is_script};

/// The commands, and the files that are scripts.
pub(crate) fn scripts(pool: &Pool) -> impl Iterator<Item = (&str, Span)> {
    let bootstrap = &pool.bootstrap;
    let commands = bootstrap.boot_commands.iter().chain(&bootstrap.pre_commands).chain(&bootstrap.post_commands);
    let files = bootstrap.files.iter().filter_map(|file| {
        let text = file.text().filter(|text| is_script(file.path.as_str(), text))?;
        Some((text, file.content_span))
    });
    commands.map(|command| (UserText::as_str(command), command.span)).chain(files)
}

/// Whether something that we cannot follow may see to `text`: a script, or what is handed straight to Ignition.
pub(crate) fn scripts_mention(pool: &Pool, text: &str) -> bool {
    let extras = pool.bootstrap.ignition_extras.as_ref();
    scripts(pool).any(|(script, _)| script.contains(text))
        || extras.is_some_and(|extras| extras.config.to_string().contains(text))
}
