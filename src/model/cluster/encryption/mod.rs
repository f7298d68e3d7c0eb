//! Which encryption file the API server reads, and who writes it.

mod config;

pub(crate) use config::*;

use super::{Cluster, ControlPlanePod, OWN_PATCHES, Pool};
use crate::diagnostic::Span;
use crate::manifest::own::node::EncryptionProvider;
use crate::model::{AbsolutePath, UserFile, given};
use crate::release::Component;
use crate::yaml::Text;

pub(crate) const ENCRYPTION_FLAG: &str = "encryption-provider-config";

/// An encryption file that we put on control planes. One among the user's `files` needs nothing from us.
pub(crate) struct Encryption {
    pub path: AbsolutePath,
    pub source: EncryptionSource,
    pub span: Span,
}

pub(crate) enum EncryptionSource {
    /// A referenced Secret's content, word for word. Only a preview tolerates its absence.
    Referenced(Option<Vec<u8>>),
    /// The configuration kept with the key material, word for word.
    Stored,
    /// The stored keys, arranged as the manifests say.
    Settings { provider: EncryptionProvider, resources: Vec<String>, kms: Option<Plugin> },
}

/// The name of the Secret that holds a cluster's encryption configuration.
pub(crate) fn encryption_secret_name(cluster: &str) -> String {
    format!("{cluster}-encryption")
}

/// That Secret's key, which is also what the providers call it.
pub(crate) const ENCRYPTION_KEY: &str = "encryption-provider.conf";

/// What is at the path that the API server is told to read.
pub(crate) enum EncryptionFile<'c> {
    /// It is told of none.
    Off,
    /// Nothing that we can follow writes this path on the node. Its span is the flag's.
    Unwritten(Text),
    Ours(&'c Encryption),
    /// With all that is appended to it. There is no content if a Secret is not in the input.
    Users(&'c UserFile, Option<Vec<u8>>),
}

impl Cluster {
    /// The way from the flag, through the pod's volumes, to a file on the nodes of a control-plane pool.
    pub fn encryption_file<'c>(&'c self, pool: &'c Pool) -> EncryptionFile<'c> {
        let Some(path) = self.encryption_path(pool) else { return EncryptionFile::Off };
        let mut parts = pool.bootstrap.files.iter().filter(|file| file.path.as_str() == path.value).peekable();
        match (self.encryption.as_ref().filter(|own| own.path.as_str() == path.value), parts.peek().copied()) {
            (Some(encryption), _) => EncryptionFile::Ours(encryption),
            (_, Some(first)) => {
                let parts: Option<Vec<_>> = parts.map(|file| file.content.as_bytes()).collect();
                EncryptionFile::Users(first, parts.map(|parts| parts.concat()))
            }
            _ => EncryptionFile::Unwritten(path),
        }
    }

    /// Our own file, if it is the one that the API server reads.
    pub fn encryption_in_use(&self) -> Option<&Encryption> {
        if let EncryptionFile::Ours(encryption) = self.encryption_file(&self.pools[0]) {
            Some(encryption)
        } else {
            None
        }
    }

    /// Where no volume is known to cover the flag's path, a patch may mount it under the same name.
    pub fn encryption_path(&self, pool: &Pool) -> Option<Text> {
        let pod = ControlPlanePod::new(self, Component::ApiServer);
        // To the API server, an empty path is none.
        let flag = patched_flag(pool).or(pod.flags.0.get(ENCRYPTION_FLAG).cloned()).filter(|path| !path.is_empty())?;
        Some(flag.with(pod.node_path(&flag).unwrap_or_else(|| flag.value.clone())))
    }
}

/// The flag as the last of kubeadm's patches sets it, which it applies in the order of their names.
fn patched_flag(pool: &Pool) -> Option<Text> {
    let sections = &pool.bootstrap.kubeadm;
    let directory = given(&sections.join.patches.directory).or(given(&sections.init.patches.directory));
    let prefix = format!("{}/kube-apiserver", directory.map_or(OWN_PATCHES, |own| own.trim().trim_end_matches('/')));
    let flags = pool.bootstrap.files.iter().filter(|file| file.path.as_str().starts_with(&prefix)).filter_map(|file| {
        let (_, rest) = str::from_utf8(file.content.as_bytes()?).ok()?.rsplit_once(&format!("--{ENCRYPTION_FLAG}="))?;
        Some((
            file.path.as_str(),
            Text::new(rest.split(['"', '\'', ',', ']', '}', ' ', '\r', '\n']).next()?, file.span),
        ))
    });
    flags.max_by_key(|&(path, _)| path).map(|(_, flag)| flag)
}
