//! Names, paths and modes that are checked once, and so cannot break the files that they go into.

mod duration;
mod image_tag;
mod jinja;
mod paths;
mod shape;
mod shell;
mod text;
mod url;

pub(crate) use duration::Duration;
pub(crate) use image_tag::ImageTag;
pub(crate) use paths::Paths;
pub(crate) use shape::Shape;
pub(crate) use shell::shell_word;
pub(crate) use text::*;
pub(crate) use url::{Url, is_host_and_port};

use std::fmt;
use std::ops::RangeInclusive;

use serde::Serialize;

use crate::diagnostic::{Code, Finding};
use crate::yaml::{Spanned, Text};

macro_rules! checked_text {
    ($($(#[$about:meta])* $name:ident,)*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub(crate) struct $name(Box<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    )*};
}

checked_text! {
    /// Lower-case DNS labels joined by dots. Safe as a directory name too.
    Hostname,
    /// Absolute, normalised, not the root, and free of control characters.
    AbsolutePath,
    /// Letters, digits and a few marks, so never an option, a path or two words.
    Word,
}

impl Hostname {
    pub fn fixed(name: &'static str) -> Self {
        Self(name.into())
    }

    /// `what` names the value in the message.
    pub fn parse(text: &Text, what: &str) -> Result<Self, Finding> {
        if Self::is_valid(text) {
            return Ok(Self(text.as_str().into()));
        }
        let tidied = text.trim().trim_end_matches('.').to_lowercase().replace('_', "-");
        let help = if Self::is_valid(&tidied) {
            format!("write `{tidied}`")
        } else {
            "use lower-case letters, digits and inner hyphens, at most 63 between dots and 253 in all".to_owned()
        };
        Err(Finding::error(Code::InvalidName, text.span, format!("`{text}` is not a valid {what}")).help(help))
    }

    pub fn is_valid(text: &str) -> bool {
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
                && !label.starts_with('-')
                && !label.ends_with('-')
        };
        text.len() <= 253 && text.split('.').all(is_label)
    }

    /// The first label.
    pub fn short(&self) -> &str {
        self.0.split_once('.').map_or(&self.0, |(short, _)| short)
    }

    /// The whole name, if it has a dot.
    pub fn fqdn(&self) -> Option<&str> {
        self.0.contains('.').then_some(&self.0)
    }
}

impl AbsolutePath {
    pub fn parse(text: &Text) -> Result<Self, Finding> {
        let refuse = |problem: &str, help: &str| {
            Err(Finding::error(Code::InvalidPath, text.span, format!("the path `{text}` {problem}")).help(help))
        };
        if text.len() >= 4096 {
            return Err(Finding::error(Code::InvalidPath, text.span, "Linux takes no path of 4,096 bytes or more")
                .help("shorten it"));
        }
        if text.contains(char::is_control) {
            return refuse("holds a control character", "remove the tab or line break");
        }
        if text.get(1..3).is_some_and(|drive| drive == ":/" || drive == ":\\") {
            return refuse(
                "is a Windows path",
                "capiler serves Linux nodes only; leave Windows machines out of the input",
            );
        }
        if !text.trim().starts_with('/') {
            return refuse("is not absolute", "start it with `/`");
        }
        let mut path = String::with_capacity(text.len());
        for part in text.trim().split('/') {
            match part {
                "" | "." => {}
                ".." => path.truncate(path.rfind('/').unwrap_or(0)),
                name => path.extend(["/", name]),
            }
        }
        if path.is_empty() {
            refuse("is the root directory", "name something below `/`")
        } else {
            Ok(Self(path.into()))
        }
    }

    /// For paths written in our own source.
    pub fn fixed(path: &'static str) -> Self {
        Self(path.into())
    }

    /// For names that our own source makes.
    pub fn join(&self, name: &str) -> Self {
        Self(format!("{self}/{name}").into())
    }
}

/// Whether `path` is `directory` or lies below it.
pub(crate) fn is_within(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether a file is a script, by its first line or its name.
pub(crate) fn is_script(path: &str, text: &str) -> bool {
    text.starts_with("#!") || path.ends_with(".sh")
}

/// Whether a label's or an annotation's key is in `domain`, or in one below it.
pub(crate) fn is_in_domain(key: &str, domain: &str) -> bool {
    let own = key.split_once('/').map_or("", |(own, _)| own);
    own.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

impl Word {
    /// `marks` are the characters allowed besides letters and digits, after the first.
    pub fn parse(text: &Text, what: &str, marks: &str, longest: usize) -> Result<Self, Finding> {
        if Self::is_valid(text, marks, longest) {
            return Ok(Self(text.as_str().into()));
        }
        Err(Finding::error(Code::InvalidName, text.span, format!("`{text}` is not a valid {what}"))
            .help(format!("use at most {longest} letters, digits and `{marks}`, starting with a letter or digit")))
    }

    fn is_valid(text: &str, marks: &str, longest: usize) -> bool {
        text.len() <= longest
            && text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
            && text.chars().all(|character| character.is_ascii_alphanumeric() || marks.contains(character))
    }

    pub fn interface(text: &Text) -> Result<Self, Finding> {
        Self::parse(text, "interface name", "_.-", 15)
    }

    pub fn account(text: &Text) -> Result<Self, Finding> {
        Self::parse(text, "user or group name", "_.-", 32)
    }

    /// For words that our own source makes.
    pub fn generated(word: impl Into<String>) -> Self {
        Self(word.into().into())
    }
}

/// Unix permission bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode(u16);

impl Mode {
    pub const PUBLIC: Self = Self(0o644);
    pub const GROUP: Self = Self(0o640);
    pub const PRIVATE: Self = Self(0o600);
    pub const PROGRAM: Self = Self(0o755);
    pub const PRIVATE_PROGRAM: Self = Self(0o700);
    pub const SUDOERS: Self = Self(0o440);

    pub fn parse(text: &Text) -> Result<Self, Finding> {
        // A tool that has read `0644` as a number writes it back as `420`.
        let is_unquoted = (text.span.end - text.span.start) as usize == text.len();
        if is_unquoted && text.starts_with(|first| ('1'..='9').contains(&first)) {
            return Err(Finding::error(Code::InvalidMode, text.span, format!("`{text}` could be octal or decimal"))
                .help("write octal digits in quotes, such as `\"0644\"`"));
        }
        let digits = text.strip_prefix("0o").unwrap_or(text);
        let is_octal = digits.len() >= 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
        u16::from_str_radix(digits, 8).ok().filter(|&bits| is_octal && bits <= 0o7777).map(Self).ok_or_else(|| {
            Finding::error(Code::InvalidMode, text.span, format!("`{text}` is not a file mode"))
                .help("write three or four octal digits, such as `\"0644\"`")
        })
    }

    pub fn from_bits(bits: i64) -> Option<Self> {
        u16::try_from(bits).ok().filter(|&bits| bits <= 0o7777).map(Self)
    }

    pub fn bits(self) -> u16 {
        self.0
    }

    /// Whether setuid, setgid or the sticky bit is set.
    pub fn is_special(self) -> bool {
        self.0 > 0o777
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:04o}", self.0)
    }
}

/// A file's user and group, each a name or a number. Absent means root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileOwner {
    pub user: Option<Word>,
    pub group: Option<Word>,
}

impl FileOwner {
    pub fn parse(text: &Text) -> Result<Self, Finding> {
        let side = |name: &str| match name.trim() {
            "" | "root" | "0" => Ok(None),
            name => Word::account(&text.with(name.to_owned())).map(Some),
        };
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        Ok(Self { user: side(user)?, group: side(group)? })
    }

    pub fn is_root(&self) -> bool {
        *self == Self::default()
    }

    /// User and group.
    pub fn names(&self) -> [&str; 2] {
        [&self.user, &self.group].map(|side| side.as_ref().map_or("root", Word::as_str))
    }
}

/// `number` as a smaller type, if it is in `range`.
pub(crate) fn number_in<T: TryFrom<i64>>(
    number: &Spanned<i64>,
    field: &str,
    range: RangeInclusive<i64>,
) -> Result<T, Finding> {
    T::try_from(number.value).ok().filter(|_| range.contains(number)).ok_or_else(|| {
        Finding::error(Code::InvalidValue, number.span, format!("`{field}` cannot be {number}")).help(format!(
            "use a number from {} to {}",
            range.start(),
            range.end()
        ))
    })
}

/// Text for a line-oriented file, where a line break would start a setting of its own.
pub(crate) fn single_line(text: &Text, field: &str) -> Result<String, Finding> {
    let line = text.trim_end_matches(['\n', '\r']);
    if !line.contains(|character: char| character.is_control() && character != '\t') {
        return Ok(line.to_owned());
    }
    Err(Finding::error(Code::InvalidValue, text.span, format!("`{field}` holds a line break or a control character"))
        .help("write it on one line"))
}

/// Text for a column of a table such as fstab.
pub(crate) fn single_word(text: &Text, field: &str) -> Result<String, Finding> {
    if !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
        return Ok(text.value.clone());
    }
    Err(Finding::error(Code::InvalidValue, text.span, format!("`{field}` cannot be `{text}`"))
        .help("write one word, with no space or backslash"))
}

/// An optional field's text. Empty counts as absent, as it does in Cluster API.
pub(crate) fn given(text: &Option<Text>) -> Option<&Text> {
    text.as_ref().filter(|text| !text.trim().is_empty())
}
