//! What a pool's KubeadmConfigSpec asks for, checked.

use std::sync::OnceLock;

use crate::diagnostic::{Place, Span};
use crate::manifest::embedded::parse_documents;
use crate::manifest::kubeadm::{ClusterConfiguration, InitConfiguration, JoinConfiguration};
use crate::model::{AbsolutePath, Dialect, DiskSetup, FileOwner, IgnitionExtras, Mode, TextKind, UserText, Word};
use crate::yaml::{Spanned, Value};

#[derive(Clone)]
pub(crate) struct Bootstrap {
    pub files: Vec<UserFile>,
    pub users: Vec<User>,
    pub ntp: Option<Ntp>,
    pub disk_setup: DiskSetup,
    pub ignition_extras: Option<IgnitionExtras>,
    pub boot_commands: Vec<UserText>,
    pub pre_commands: Vec<UserText>,
    pub post_commands: Vec<UserText>,
    pub on_failure: OnFailure,
    pub verbosity: Option<u8>,
    pub kubeadm: KubeadmSections,
    pub dialect: Dialect,
}

/// kubeadm's own settings. Durations are in their `…Seconds` fields, whichever way they were written.
#[derive(Clone)]
pub(crate) struct KubeadmSections {
    pub cluster: Spanned<ClusterConfiguration>,
    pub init: InitConfiguration,
    pub join: JoinConfiguration,
}

/// What a user's failed command does to the rest of the bootstrap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnFailure {
    /// Nothing, as in Cluster API's cloud-config.
    Continue,
    /// What `set -e` does, as in Cluster API's Ignition. It misses `a && b`.
    ErrExit,
    Stop,
}

#[derive(Clone)]
pub(crate) struct UserFile {
    pub path: AbsolutePath,
    pub path_kind: TextKind,
    pub content: FileContent,
    pub mode: Mode,
    pub owner: FileOwner,
    pub append: bool,
    /// The user compressed it, so its size matters.
    pub compress: bool,
    /// The Secret and key that the content is from.
    pub secret: Option<String>,
    /// Where the content is written if it is there as plain text, and else the path.
    pub content_span: Span,
    /// Its content in a preview, if that differs. It is searched once for all machines.
    pub masked: OnceLock<Option<String>>,
    /// Its documents are kept only if they are surely small, since aliases can make those of a short file very large.
    pub parsed: OnceLock<Option<Vec<Value<'static>>>>,
    pub malformed: OnceLock<bool>,
    pub span: Span,
}

#[derive(Clone)]
pub(crate) enum FileContent {
    Text(UserText),
    Bytes(Vec<u8>),
    /// Its Secret is not in the input, which only a preview tolerates.
    Unknown,
}

impl UserFile {
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.content.as_bytes()?).ok()
    }

    /// Its text, unless it may be a template that the node fills in.
    pub fn literal_text(&self) -> Option<&str> {
        self.text().filter(|text| !text.contains("{{") && !text.contains("{%") && !text.contains("${"))
    }

    /// That text as YAML or JSON, if it is either.
    pub fn documents(&self) -> Option<Vec<Value<'static>>> {
        let text = self.literal_text()?;
        let parse = || parse_documents(text.as_bytes());
        if text.len() <= 1024 && !text.contains('*') { self.parsed.get_or_init(parse).clone() } else { parse() }
    }

    /// Whether there is such a text, and it is neither.
    pub fn is_malformed(&self) -> bool {
        *self.malformed.get_or_init(|| self.literal_text().is_some() && self.documents().is_none())
    }

    /// Where its content is.
    pub fn place(&self) -> Place {
        if self.secret.is_some() { Place::in_secret(self.content_span) } else { Place::new(self.content_span) }
    }
}

impl FileContent {
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            Self::Unknown => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct User {
    pub name: Word,
    pub gecos: Option<UserText>,
    pub groups: Vec<Word>,
    pub primary_group: Option<Word>,
    pub home: Option<AbsolutePath>,
    pub shell: Option<AbsolutePath>,
    pub password: Option<Password>,
    pub is_locked: bool,
    /// Cluster API's Ignition lets an unlocked user log in over SSH by password.
    pub may_use_ssh_password: bool,
    pub is_inactive: bool,
    pub sudo: Option<String>,
    pub ssh_keys: Vec<UserText>,
    pub span: Span,
}

#[derive(Clone)]
pub(crate) struct Password {
    pub hash: String,
    pub is_from_secret: bool,
}

#[derive(Clone)]
pub(crate) struct Ntp {
    pub is_enabled: bool,
    pub servers: Vec<Word>,
    pub span: Span,
}
