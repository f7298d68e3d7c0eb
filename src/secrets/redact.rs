//! Keeps the secrets in users' own files and commands out of a preview.

use std::borrow::Cow;

use serde_json::Value;

use super::token::{STAND_IN as TOKEN_STAND_IN, is_token};
use crate::model::{FileContent, Password, UserFile};

/// 32 bytes, so that an encryption file stays loadable.
pub(super) const KEY_STAND_IN: &str = "cHJldmlldy1wcmV2aWV3LXByZXZpZXctcHJldmlldy0=";
/// No password has this hash.
const PASSWORD_STAND_IN: &str = "!preview";

/// Which of the user's secrets a node's description may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Disclosure {
    All,
    AllButTokens,
    /// Those that anyone who can read the manifests has anyway, tokens aside.
    Inline,
    None,
}

impl Disclosure {
    fn shows_stored(self) -> bool {
        matches!(self, Self::All | Self::AllButTokens)
    }

    /// What stands in for the file's content, if anything must.
    pub fn file(self, file: &UserFile) -> Option<String> {
        match (&file.secret, &file.content) {
            (Some(secret), content) if !self.shows_stored() || matches!(content, FileContent::Unknown) => {
                Some(format!("preview: the content of Secret {secret}\n"))
            }
            _ if self != Self::None => None,
            _ if file.path.as_str().ends_with(".key") => Some("preview: a key\n".to_owned()),
            (_, content) => match mask(str::from_utf8(content.as_bytes()?).ok()?) {
                Cow::Owned(masked) => Some(masked),
                Cow::Borrowed(_) => None,
            },
        }
    }

    pub fn text(self, text: &str) -> Cow<'_, str> {
        if self == Self::None { mask(text) } else { text.into() }
    }

    /// Part of an Ignition config.
    pub fn config(self, config: &Value) -> Value {
        match config {
            _ if self != Self::None => config.clone(),
            Value::Array(items) => items.iter().map(|item| self.config(item)).collect(),
            Value::Object(fields) => (fields.iter())
                .map(|(name, value)| match (name.as_str(), value.as_str()) {
                    ("passwordHash", Some(_)) => (name, PASSWORD_STAND_IN.into()),
                    ("source", Some(url)) => (name, mask_url(url).into()),
                    _ => (name, self.config(value)),
                })
                .collect(),
            Value::String(text) => mask(text).into(),
            _ => config.clone(),
        }
    }

    pub fn password(self, password: &Password) -> &str {
        let is_shown = self.shows_stored() || (self == Self::Inline && !password.is_from_secret);
        if is_shown { &password.hash } else { PASSWORD_STAND_IN }
    }
}

/// Replaces private keys, encryption keys, join tokens, password hashes, and the values of settings
/// with names such as `password`.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let mut found: Vec<(usize, usize, &str)> = Vec::new();
    for (start, marker) in text.match_indices("PRIVATE KEY-----") {
        let body = start + marker.len();
        if text[..start].rsplit("-----").next().is_some_and(|label| label.starts_with("BEGIN")) {
            found.push((body, text[body..].find("-----END").map_or(text.len(), |end| body + end), "\npreview\n"));
        }
    }
    for prefix in ["$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$"].into_iter().filter(|_| text.contains('$')) {
        for (start, _) in text.match_indices(prefix) {
            let length = run(&text[start..], "$./=");
            found.extend((length > 20).then_some((start, start + length, PASSWORD_STAND_IN)));
        }
    }
    for (dot, _) in text.match_indices('.') {
        let is_bounded =
            |start: usize| run(&text[dot + 1..], "") == 16 && !text[..start].ends_with(char::is_alphanumeric);
        let start =
            dot.checked_sub(6).filter(|&start| text.get(start..dot + 17).is_some_and(is_token) && is_bounded(start));
        found.extend(start.map(|start| (start, dot + 17, TOKEN_STAND_IN)));
    }
    found.extend(named_values(text));

    if found.is_empty() {
        return text.into();
    }
    found.sort_unstable();
    let (mut masked, mut copied) = (String::new(), 0);
    for (start, end, stand_in) in found {
        if start >= copied {
            masked.extend([&text[copied..start], stand_in]);
        }
        copied = copied.max(end);
    }
    (masked + &text[copied..]).into()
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

/// The values of `secret: …`, `password = "…"` and the like.
fn named_values(text: &str) -> Vec<(usize, usize, &'static str)> {
    const NAMES: [&str; 8] = ["secret", "password", "passwd", "token", "auth", "key-data", "accesskey", "secretkey"];
    let ends_in_name = |before: &[u8]| {
        NAMES.iter().any(|name| {
            before.len() >= name.len() && before[before.len() - name.len()..].eq_ignore_ascii_case(name.as_bytes())
        })
    };
    let separators = text.bytes().enumerate().filter(|&(_, byte)| byte == b':' || byte == b'=');
    let values =
        separators.filter(|&(index, _)| ends_in_name(text[..index].trim_end_matches(['"', '\'', ' ']).as_bytes()));
    let values = values.filter_map(|(index, _)| {
        let after = text[index + 1..].trim_start_matches([' ', '\t', '\r', '\n', '|', '>', '-']);
        let quote = after.chars().next().filter(|first| "\"'".contains(*first));
        let value = &after[quote.map_or(0, |_| 1)..];
        let length = value
            .find(|c: char| quote.map_or(c.is_whitespace() || ",;}]\"'".contains(c), |quote| c == quote || c == '\n'));
        let (start, value) = (text.len() - value.len(), &value[..length.unwrap_or(value.len())]);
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
            "secret:\n  name: a",
            "token: /var/run/t",
            "awk '{print $1$2}'",
            "é.é",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
