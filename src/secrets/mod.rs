//! Key material: reading it from Secrets in Cluster API's layout, making what is missing, and
//! standing in for it in a preview. Time and randomness are arguments.

mod bound;
mod create;
mod encryption;
mod material;
mod pki;
mod redact;
mod strays;
mod token;
mod vault;

use std::time::SystemTime;

use rayon::prelude::*;

pub(crate) use bound::JOIN_TOKEN_KEY;

pub(crate) use create::{NewSecret, create_missing, new_token};
pub(crate) use encryption::keyring::{Key, Keyring, key_fingerprint};
pub use encryption::rotation::Stage;
pub(crate) use encryption::rotation::{NextStage, STAGE_KEY, Start, rewrite_command};
pub(crate) use material::{KeyPair, Material, StandIn};
pub(crate) use pki::kubeconfig::{Client, kubeconfig};
pub(crate) use redact::Disclosure;
pub(crate) use strays::unread_documents;
pub(crate) use token::{STAND_IN as TOKEN_STAND_IN, Token};
pub(crate) use vault::{Shared, Vault};

/// The generator that a caller's seed starts.
pub(crate) type Random = rand_chacha::ChaCha20Rng;

/// Seconds since 1970.
pub(crate) type Time = u64;

const DAY: Time = 24 * 60 * 60;

pub(crate) fn seconds(time: SystemTime) -> Time {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

pub(crate) fn seeded(seed: [u8; 32]) -> Random {
    rand_chacha::rand_core::SeedableRng::from_seed(seed)
}

fn random_bytes<const N: usize>(random: &mut Random) -> [u8; N] {
    let mut bytes = [0; N];
    rand_chacha::rand_core::Rng::fill_bytes(random, &mut bytes);
    bytes
}

/// SHA-256 in lower-case hexadecimal.
pub(crate) fn sha256(content: impl AsRef<[u8]>) -> String {
    base16ct::lower::encode_string(&<sha2::Sha256 as sha2::Digest>::digest(content))
}

/// RFC 3339, in UTC.
pub(crate) fn format_time(time: Time) -> String {
    let timestamp = i64::try_from(time).ok().and_then(|time| jiff::Timestamp::from_second(time).ok());
    timestamp.unwrap_or(jiff::Timestamp::MAX).to_string()
}

/// Works on every core. Each item has a random stream of its own, so the result does not depend on their timing.
pub(crate) fn map_seeded<T: Sync, U: Send>(
    items: &[T],
    random: &mut Random,
    make: impl Fn(&T, &mut Random) -> U + Sync,
) -> Vec<U> {
    let seeds: Vec<_> = items.iter().map(|_| random_bytes(random)).collect();
    items.par_iter().zip(seeds).map(|(item, seed)| make(item, &mut seeded(seed))).collect()
}
