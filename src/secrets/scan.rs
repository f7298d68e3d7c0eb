//! Finds what looks like a secret in free text. Each search takes time in proportion to the text.

use std::borrow::Cow;

use super::redact::{KEY_STAND_IN, PASSWORD_STAND_IN};
use super::token::{STAND_IN as TOKEN_STAND_IN, is_token};

const HIDDEN: &str = "[hidden]";

/// A secret's start and end, and a stand-in that its reader would accept.
type Found = (usize, usize, &'static str);

/// With stand-ins for private keys, encryption keys, join tokens, password hashes, and the values
/// of settings with names such as `password`.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    replace(text, |stand_in| stand_in)
}

/// The same for people to read, with nothing that could pass for a real value.
pub(crate) fn hide_text(text: &str) -> Cow<'_, str> {
    replace(text, |stand_in| if stand_in.starts_with('\n') { "\n[hidden]\n" } else { HIDDEN })
}

pub(crate) fn hide_file(path: &str, content: &[u8]) -> Vec<u8> {
    if is_key_file(path) {
        return format!("{HIDDEN}\n").into();
    }
    let chunks = content.utf8_chunks().map(|chunk| [hide_text(chunk.valid()).as_bytes(), chunk.invalid()].concat());
    chunks.flatten().collect()
}

pub(super) fn is_key_file(path: &str) -> bool {
    [".key", ".p12", ".pfx", ".keytab"].iter().any(|extension| path.ends_with(extension))
}

/// Without its credentials and its query, which may be a signature. A data URL may hold anything.
pub(crate) fn mask_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|_| !url.starts_with("data:")) else {
        return "data:,preview".to_owned();
    };
    let rest = rest.split('?').next().unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

fn replace(text: &str, choose: fn(&'static str) -> &'static str) -> Cow<'_, str> {
    let mut found: Vec<Found> = private_keys(text).chain(password_hashes(text)).chain(tokens(text)).collect();
    found.extend(named_values(text).into_iter().chain(values_after_words(text)).chain(url_passwords(text)));
    found.extend(new_passwords(text).chain(http_credentials(text)));
    if found.is_empty() {
        return text.into();
    }
    found.sort_unstable();
    let (mut masked, mut copied) = (String::new(), 0);
    for (start, end, stand_in) in found {
        if start >= copied {
            masked.extend([&text[copied..start], choose(stand_in)]);
        }
        copied = copied.max(end);
    }
    (masked + &text[copied..]).into()
}

fn private_keys(text: &str) -> impl Iterator<Item = Found> {
    let mut covered = 0;
    text.match_indices("PRIVATE KEY-----").filter_map(move |(start, marker)| {
        text.get(covered..start)?.rsplit("-----").next().filter(|label| label.starts_with("BEGIN"))?;
        let body = start + marker.len();
        covered = text[body..].find("-----END").map_or(text.len(), |end| body + end);
        Some((body, covered, "\npreview\n"))
    })
}

fn password_hashes(text: &str) -> impl Iterator<Item = Found> {
    let mut covered = 0;
    text.match_indices('$').filter_map(move |(start, _)| {
        let is_hash = |prefix: &&str| start >= covered && text[start + 1..].starts_with(prefix);
        ["1$", "2a$", "2b$", "2y$", "5$", "6$", "y$"].iter().find(|prefix| is_hash(prefix))?;
        covered = start + run(&text[start..], "$./=");
        (covered - start > 20).then_some((start, covered, PASSWORD_STAND_IN))
    })
}

fn tokens(text: &str) -> impl Iterator<Item = Found> {
    text.match_indices('.').filter_map(|(dot, _)| {
        let is_bounded =
            |start: usize| run(&text[dot + 1..], "") == 16 && !text[..start].ends_with(char::is_alphanumeric);
        let start =
            dot.checked_sub(6).filter(|&start| text.get(start..dot + 17).is_some_and(is_token) && is_bounded(start));
        Some((start?, dot + 17, TOKEN_STAND_IN))
    })
}

/// What follows `--password`, `Bearer` and the like after a space.
fn values_after_words(text: &str) -> impl Iterator<Item = Found> {
    let words = ["--password ", "--token ", "--certificate-key ", "Bearer ", "auth_pass "].into_iter();
    words.flat_map(|word| text.match_indices(word)).filter_map(|(index, word)| {
        let start = text.len() - text[index + word.len()..].trim_start_matches(['"', '\'']).len();
        let value = &text[start..start + run(&text[start..], "+/=._-")];
        (value.len() >= 4 && !value.starts_with(['-', '/']) && !is_token(value)).then_some((
            start,
            start + value.len(),
            "preview",
        ))
    })
}

/// The password in `scheme://user:password@host`.
fn url_passwords(text: &str) -> impl Iterator<Item = Found> {
    text.match_indices("://").filter_map(|(index, marker)| {
        let (start, rest) = (index + marker.len(), &text[index + marker.len()..]);
        let authority = rest.split(|character: char| character.is_whitespace() || "/\"'".contains(character)).next()?;
        let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        let start = start + user.len() + 1;
        (!password.starts_with(['$', '{'])).then_some((start, start + password.len(), "preview"))
    })
}

/// The password in `echo user:password | chpasswd`.
fn new_passwords(text: &str) -> impl Iterator<Item = Found> {
    lines_with_starts(text).filter(|(_, line)| line.contains("chpasswd")).filter_map(|(start, line)| {
        let given = line.rsplit_once('|')?.0.trim_end().trim_end_matches(['"', '\'']);
        let (user, password) = given.split_once(':')?;
        (!password.starts_with('$')).then_some((start + user.len() + 1, start + given.len(), "preview"))
    })
}

/// The password in `curl -u user:password`, and what follows `Basic` in a header.
fn http_credentials(text: &str) -> impl Iterator<Item = Found> {
    let lines = lines_with_starts(text).filter(|(_, line)| line.contains("curl") || line.contains("uthorization"));
    lines.flat_map(|(offset, line)| {
        [" -u ", " --user ", "Basic "].into_iter().filter_map(move |word| {
            let rest = line.split_once(word)?.1.trim_start_matches(['"', '\'']);
            let given = rest.split(|character: char| character.is_whitespace() || "\"'".contains(character)).next()?;
            let secret = if word == "Basic " { given } else { given.split_once(':')?.1 };
            let end = offset + line.len() - rest.len() + given.len();
            (!secret.is_empty() && !secret.starts_with(['$', '{'])).then_some((end - secret.len(), end, "preview"))
        })
    })
}

fn lines_with_starts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)))
}

/// The values of `secret: …`, `password = "…"` and the like.
fn named_values(text: &str) -> Vec<Found> {
    const NAMES: &[&str] = &[
        "secret",
        "password",
        "passwd",
        "passphrase",
        "token",
        "auth",
        "certificatekey",
        "accesskey",
        "secretkey",
        "apikey",
        "privatekey",
        "keydata",
    ];
    // `secret_key`, `secret-key` and `secretKey` are one name.
    let ends_in_word = |before: &str| {
        let letters = || before.bytes().rev().take(32).filter(|byte| !b"_-".contains(byte));
        NAMES.iter().any(|name| letters().take(name.len()).map(|byte| byte.to_ascii_lowercase()).eq(name.bytes().rev()))
    };
    // In a list of variables, the `name` before a `value` tells.
    let ends_in_name = |before: &str| {
        let named = before.strip_suffix("value").map(|rest| rest.trim_end_matches([' ', '\r', '\n', ',', '"', '\'']));
        ends_in_word(named.unwrap_or(before))
    };
    let separators = text.bytes().enumerate().filter(|&(_, byte)| byte == b':' || byte == b'=');
    let values = separators.filter(|&(index, _)| ends_in_name(text[..index].trim_end_matches(['"', '\'', ' '])));
    let mut covered = 0;
    let values = values.filter_map(|(index, _)| {
        if index < covered {
            return None;
        }
        let after = text[index + 1..].trim_start_matches([' ', '\t', '\r', '\n', '|', '>', '-']);
        let quote = after.chars().next().filter(|first| "\"'".contains(*first));
        let value = &after[quote.map_or(0, |_| 1)..];
        let length = value
            .find(|c: char| quote.map_or(c.is_whitespace() || ",;}]\"'".contains(c), |quote| c == quote || c == '\n'));
        let (start, value) = (text.len() - value.len(), &value[..length.unwrap_or(value.len())]);
        // A short value may be the name of the next setting.
        covered = if value.len() > 256 { start + value.len() } else { start };
        // A path, a variable, a nested map or a switch is no secret. A key may start with a slash, though.
        let is_key = value.len() >= 24 && value.len() % 4 == 0 && run(value, "+/=") == value.len();
        let is_other =
            value.starts_with(['/', '$', '{', '[', '`']) || value.ends_with(':') || ["true", "false"].contains(&value);
        (is_key || (!is_other && value.len() >= 4 && !is_token(value))).then_some((
            start,
            start + value.len(),
            KEY_STAND_IN,
        ))
    });
    values.collect()
}

/// The length of the run of letters, digits and `marks` that `text` starts with.
fn run(text: &str, marks: &str) -> usize {
    text.find(|character: char| !character.is_ascii_alphanumeric() && !marks.contains(character)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn secrets_in_free_text_are_masked() {
        for text in [
            "-----BEGIN EC PRIVATE KEY-----\nMARKER\n-----END EC PRIVATE KEY-----\n",
            "-----BEGIN OPENSSH PRIVATE KEY-----\nMARKER",
            "keys:\n- name: a\n  secret: /MARKERMARKERMARKERMARKERMARKERMARKERMARKER=\n",
            "secret: >-\n  MARKERMARKER\n",
            r#"{"secret":"MARKER"}"#,
            "password = \"two MARKER words\"",
            "export API_TOKEN=MARKER",
            "certificateKey: MARKER",
            "AWS_SECRET_ACCESS_KEY=MARKER",
            "- name: API_KEY\n  value: MARKER",
            r#"{"name": "DB_PASSWORD", "value": "MARKER"}"#,
            "client-key-data: MARKER",
            "  auth_pass MARKER",
            "authorization = \"Basic MARKER\"",
            "curl -u me:MARKER https://example.org",
            "kubeadm join --certificate-key MARKER --v 2",
            "curl -H 'Authorization: Bearer MARKER.a' b",
            "export HTTP_PROXY=http://me:MARKER@proxy:3128",
            "echo 'root:MARKER' | chpasswd",
            "usermod -p '$6$salt$MARKERMARKERMARKERMARKER' ops",
            "kubeadm join --token abcdef.marker0123456789 host",
        ] {
            assert!(!mask(text).to_uppercase().contains("MARKER"), "{text}");
        }
    }

    #[test]
    fn text_that_only_mentions_secrets_is_left_alone() {
        for text in [
            "resources: [secrets]",
            "token=$(cat /x)",
            "- name: GOMAXPROCS\n  value: four",
            "curl -u \"me:$P\" a",
            "login --password \"$P\" https://host:443/a@b",
            "secret:\n  name: a",
            "token: /var/run/t",
            "awk '{print $1$2}'",
            "é.é",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
