//! Names that say that a value, a field or a file is secret.

use super::is_token;

/// Fields of manifests that no excerpt shows, whatever they hold.
const FIELDS: [&str; 11] = [
    "data",
    "stringData",
    "content",
    "additionalConfig",
    "inline",
    "passwd",
    "password_hash",
    "kubeConfig",
    "token",
    "tlsBootstrapToken",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// In lower case and without `-` or `_`, so that `secret_key`, `secret-key` and `secretKey` are one name.
const WORDS: &[&str] = &[
    "password",
    "pasword",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "authkey",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "certificatekey",
    "keydata",
    "bearer",
];
/// These count only as a name's last part.
const SHORT_WORDS: &[&str] = &["pass", "pwd", "psk", "sig", "signature", "authorization"];
/// A name that ends so tells about a secret, and does not hold one.
const DESCRIPTIONS: &[&str] = &[
    "file",
    "files",
    "path",
    "dir",
    "name",
    "names",
    "namespace",
    "ref",
    "type",
    "url",
    "uri",
    "endpoint",
    "version",
    "stdin",
    "publickey",
];

/// A misspelt field counts too: it is reported, so its line will be shown.
pub(crate) fn is_secret_field(name: &str) -> bool {
    let is_like = |known: &&&str| {
        known.as_bytes().first_chunk::<2>() == name.as_bytes().first_chunk() && known.len().abs_diff(name.len()) < 2
    };
    let distance = |known: &str| strsim::osa_distance(&name.to_lowercase(), &known.to_lowercase());
    FIELDS.iter().filter(is_like).any(|known| distance(known) <= (name.len() / 3).clamp(1, 3))
}

/// Whether YAML that cannot be parsed may have such a field.
pub(crate) fn mentions_secret_field(text: &str) -> bool {
    FIELDS.into_iter().chain(["Secret", "PRIVATE KEY"]).any(|name| {
        text.match_indices(name).any(|(index, _)| {
            !text[..index].ends_with("meta") && !text[index + name.len()..].starts_with(char::is_alphanumeric)
        })
    })
}

pub(crate) fn is_key_file(path: &str) -> bool {
    [".key", ".p12", ".pfx", ".keytab"].iter().any(|extension| path.ends_with(extension))
}

/// Whether the whole value of this flag, variable or field is a secret.
pub(crate) fn is_secret_setting(name: &str, value: &str) -> bool {
    Hint::of(name.as_bytes()).is_some_and(|hint| may_start_secret(value.as_bytes()) && hint.admits(value.as_bytes()))
}

/// How strongly a name suggests that its value is secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hint {
    /// Such as `DB_PASSWORD`.
    Ends,
    /// Such as `SECRET_KEY_BASE`, but also `max-token-expiration`.
    Contains,
}

impl Hint {
    pub fn of(name: &[u8]) -> Option<Self> {
        // Every word of every file comes here, and nearly all leave at once.
        let is_stem = |three: &[u8]| {
            let lower = [three[0] | 32, three[1] | 32, three[2] | 32];
            matches!(&lower, b"pas" | b"sec" | b"tok" | b"key" | b"aut" | b"bea" | b"pwd" | b"psk" | b"sig")
        };
        name.windows(3).any(is_stem).then(|| Self::of_likely(&name[name.len().saturating_sub(80)..]))?
    }

    fn of_likely(name: &[u8]) -> Option<Self> {
        let name = String::from_utf8_lossy(name).to_ascii_lowercase();
        let name = name.trim_start_matches('-').trim_end_matches(|last: char| last.is_ascii_digit());
        let (joined, last) = (name.replace(['-', '_'], ""), name.rsplit(['-', '_']).next()?);
        let ends_in = |words: &[&str]| words.iter().any(|word| joined.ends_with(word));
        if ends_in(DESCRIPTIONS) || ["nopass", "disabled"].iter().any(|negation| joined.starts_with(negation)) {
            None
        } else if ends_in(WORDS) || name.ends_with("_key") || SHORT_WORDS.contains(&last) {
            Some(Self::Ends)
        } else {
            let has_word = WORDS.iter().any(|word| joined.contains(word));
            (has_word || ends_in(&["auth"]) || name.contains("_key_") || name.ends_with("-key"))
                .then_some(Self::Contains)
        }
    }

    /// A join token has a rule of its own.
    pub fn admits(self, value: &[u8]) -> bool {
        // As in `sed s/true/false/`.
        let value = value.strip_suffix(b"/").unwrap_or(value);
        let is_switch = ["true", "false", "yes", "no", "on", "off", "null", "none"]
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word.as_bytes()));
        let is_amount = || value.iter().all(|byte| byte.is_ascii_digit() || b".hms".contains(byte));
        !is_switch && !is_token(value) && (self == Self::Ends || (value.len() >= 6 && !is_amount()))
    }
}

/// A path, a variable, a placeholder, a collection or shell syntax is no secret. A key may start with a slash, though.
pub(super) fn may_start_secret(text: &[u8]) -> bool {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    match text.first() {
        Some(b'/') => {
            let length = text.iter().take(128).take_while(is_base64).count();
            let is_whole = text.get(length).is_none_or(|next| !b"._-".contains(next));
            is_whole && length >= 24 && length % 4 == 0 && text[..length].iter().any(u8::is_ascii_uppercase)
        }
        Some(first) => {
            !first.is_ascii_whitespace() && !b"${}[]()<>`&|;,".contains(first) && !text.starts_with(b"-----BEGIN")
        }
        None => false,
    }
}
