//! Keeps the secrets in users' own files and commands out of a preview.

use std::borrow::Cow;

use serde_json::Value;

use super::scan::{is_key_file, mask, mask_url};
use crate::model::{FileContent, Password, UserFile};

/// 32 bytes, so that an encryption file stays loadable.
pub(super) const KEY_STAND_IN: &str = "cHJldmlldy1wcmV2aWV3LXByZXZpZXctcHJldmlldy0=";
/// No password has this hash.
pub(super) const PASSWORD_STAND_IN: &str = "!preview";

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
            _ if is_key_file(file.path.as_str()) => Some("preview: a key\n".to_owned()),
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
