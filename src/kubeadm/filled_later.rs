//! Settings that kubeadm never sees as they are written, since a command or the provider fills them in first.

use std::collections::BTreeSet;

use super::{WORDS, settings};
use crate::diagnostic::Span;
use crate::model::{Cluster, Dialect, Machine, Pool, Role, is_script};
use crate::secrets::Material;

/// What people put around a placeholder.
const MARKS: &str = "@%#<>";
const EDITORS: [&str; 6] = ["sed", "perl", "awk", "yq", "replace", "envsubst"];

pub(crate) fn filled_later(cluster: &Cluster, material: &Material) -> BTreeSet<Span> {
    let mut places = BTreeSet::new();
    for pool in &cluster.pools {
        let (scripts, dialect) = (earlier_scripts(pool), pool.bootstrap.dialect);
        let Some(member) = pool.members.first() else { continue };
        if scripts.is_empty() && !matches!(dialect, Dialect::ClusterApi { providers_own: Some(_), .. }) {
            continue;
        }
        let joiner = Machine::new(cluster, pool, member);
        let init = joiner.is_control_plane().then_some(Machine { role: Role::Init, ..joiner });
        for machine in init.into_iter().chain([joiner]) {
            let written = settings(machine, material).into_iter().map(|setting| setting.text);
            let is_filled = |text: &str| dialect.is_for_provider(text) || is_named_by(&scripts, text);
            let all = written.chain(machine.registration().name.clone());
            places.extend(all.filter(|text| text.span != Span::NONE && is_filled(text)).map(|text| text.span));
        }
    }
    places
}

/// What may run before kubeadm, and edit a file.
fn earlier_scripts(pool: &Pool) -> Vec<&str> {
    let bootstrap = &pool.bootstrap;
    let commands = bootstrap.boot_commands.iter().chain(&bootstrap.pre_commands).map(|command| command.as_str());
    let files = bootstrap.files.iter().filter(|_| bootstrap.boot_commands.len() + bootstrap.pre_commands.len() > 0);
    let files = files.filter_map(|file| file.text().filter(|text| is_script(file.path.as_str(), text)));
    let has_editor =
        |script: &str| script.split(|one: char| !one.is_alphanumeric()).any(|word| EDITORS.contains(&word));
    commands.chain(files).filter(|script| has_editor(script) || script.contains(['@', '%'])).collect()
}

/// An ordinary value, which a script may mention for any reason, counts only as what `sed` searches for.
fn is_named_by(scripts: &[&str], text: &str) -> bool {
    let words = text.split(|one: char| !one.is_alphanumeric() && one != '_' && !MARKS.contains(one));
    let stands_out =
        |word: &str| word.contains(|one| MARKS.contains(one)) || word.starts_with("__") || word == word.to_uppercase();
    let is_candidate = |word: &&str| word.len() > 2 && word.contains(char::is_alphabetic) && !WORDS.contains(word);
    words.chain([text]).filter(is_candidate).any(|word| {
        scripts.iter().any(|script| {
            script.match_indices(word).any(|(start, _)| {
                let (mut before, after) = (script[..start].chars().rev(), script[start + word.len()..].chars().next());
                let delimiter = before.next();
                let is_whole = [delimiter, after].iter().flatten().all(|one| !one.is_alphanumeric() && *one != '_');
                let is_pattern = delimiter == after && delimiter != Some(' ') && before.next() == Some('s');
                is_whole && (stands_out(word) || (is_pattern && script.contains("sed")))
            })
        })
    })
}
