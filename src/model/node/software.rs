//! What a pool's nodes install, and how they reach it.

use std::sync::Arc;

use crate::diagnostic::Span;
pub(crate) use crate::manifest::own::software::PackageManager;
use crate::model::{AbsolutePath, Mode, Url, UserFile, Word, is_within};
use crate::yaml::{Map, Spanned};

#[derive(Default)]
pub(crate) struct Software {
    pub install: Option<Install>,
    /// Set if capiler owns `config.toml`.
    pub containerd: Option<Containerd>,
    pub proxy: Option<Arc<Proxy>>,
    /// One PEM certificate each.
    pub trusted: Arc<[Spanned<String>]>,
}

pub(crate) struct Install {
    pub packages: Option<Packages>,
    pub downloads: Vec<Download>,
    pub span: Span,
}

impl Install {
    pub const SCRIPT: &str = "/etc/capiler/install.sh";
    /// Where programs go on a system whose `/usr` is read-only. It is on no service's path.
    pub const EXTRA_PATH: &str = "/opt/bin";

    /// Whether a download is this program, so that no package need bring it.
    pub fn downloads_program(&self, name: &str) -> bool {
        let is_named = |path: &AbsolutePath| path.as_str().rsplit('/').next() == Some(name);
        self.downloads.iter().any(|one| matches!(&one.place, Destination::File { path, .. } if is_named(path)))
    }

    pub fn uses_extra_path(&self) -> bool {
        self.downloads.iter().any(|download| match &download.place {
            Destination::File { path, .. } => is_within(path.as_str(), Self::EXTRA_PATH),
            Destination::Archive { path, .. } => is_within(Self::EXTRA_PATH, path),
            Destination::Extension(_) => false,
        })
    }
}

pub(crate) struct Packages {
    pub manager: PackageManager,
    pub repositories: Vec<Repository>,
    /// The user's, as the manager takes them.
    pub names: Vec<String>,
}

impl Packages {
    /// Those that capiler installs at the pool's version.
    pub const KUBERNETES: [&str; 3] = ["kubeadm", "kubelet", "kubectl"];
}

pub(crate) struct Repository {
    pub name: Word,
    pub url: Url,
    pub key: Arc<[u8]>,
    pub is_key_armored: bool,
    pub suite: String,
    pub components: Vec<String>,
    pub span: Span,
}

pub(crate) struct Download {
    pub url: Url,
    /// What `{version}` stands for in the URL, or else `{minor}`.
    pub version: Option<String>,
    pub sha256: Spanned<String>,
    pub place: Destination,
    pub span: Span,
}

impl Download {
    /// Whether it has the sum of `other`, which is another version's file.
    pub fn keeps_sum_of(&self, other: &Self) -> bool {
        let differ = |(own, other): (&String, &String)| own.split('.').zip(other.split('.')).any(|(a, b)| a != b);
        self.sha256.value == other.sha256.value && self.version.as_ref().zip(other.version.as_ref()).is_some_and(differ)
    }
}

pub(crate) enum Destination {
    File {
        path: AbsolutePath,
        mode: Mode,
    },
    /// The directory may be `/`.
    Archive {
        path: String,
        strip: u8,
    },
    Extension(Word),
}

impl Destination {
    /// Archives may share a directory.
    pub fn clashes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { path: own, .. }, Self::File { path: other, .. }) => own == other,
            (Self::Extension(own), Self::Extension(other)) => own == other,
            _ => false,
        }
    }
}

pub(crate) struct Containerd {
    pub registries: Vec<Registry>,
    pub config: Map<'static>,
    pub span: Span,
}

impl Containerd {
    pub const CRI: &str = "io.containerd.grpc.v1.cri";
}

pub(crate) struct Registry {
    pub name: String,
    pub mirrors: Vec<Url>,
    pub falls_back: bool,
    pub auth: Option<Credentials>,
    pub span: Span,
}

impl Registry {
    pub const ANY: &str = "_default";

    /// The host that containerd contacts for this name.
    pub fn host(&self) -> &str {
        if self.name == "docker.io" { "registry-1.docker.io" } else { &self.name }
    }
}

/// From a Secret.
pub(crate) struct Credentials {
    /// The Secret and the key.
    pub source: String,
    /// User and password. Absent if the Secret is not in the input, which only a preview tolerates.
    pub value: Option<(String, String)>,
}

pub(crate) struct Proxy {
    pub http: Option<Url>,
    pub https: Option<Url>,
    pub auth: Option<Credentials>,
    /// The cluster's own, and then the user's.
    pub exceptions: Vec<String>,
    pub span: Span,
}

/// An entry of `manifests`, which the init node applies.
pub(crate) struct Applied {
    pub name: Word,
    pub file: UserFile,
    /// The file that it is read from, spelled as its manifest's name is.
    pub source: Option<String>,
    /// Whether it is from a Secret, or has one.
    pub is_secret: bool,
    /// The values of its `image` fields.
    pub images: Vec<String>,
}

impl Applied {
    pub const COMMAND: &str = "kubectl apply --server-side --field-manager capiler";

    /// Whether `earlier` has the same under its name. Content that is not in the input goes by its Secret.
    pub fn is_among(&self, earlier: &[Self]) -> bool {
        earlier.iter().filter(|other| other.name == self.name).any(|Self { file, .. }| {
            let contents = file.content.as_bytes().zip(self.file.content.as_bytes());
            contents.map_or(file.secret == self.file.secret, |(before, after)| before == after)
        })
    }
}
