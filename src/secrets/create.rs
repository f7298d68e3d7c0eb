//! Makes the Secrets that a cluster lacks. It never changes one that exists.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::encryption::{generate, stored_provider};
use super::material::{authority_algorithm, needs_token};
use super::pki::certificate::{Authority, Leaf, parse_bundle, public_key_hash, self_sign};
use super::pki::key::{CryptoError, PrivateKey};
use super::vault::{Shared, subjects};
use super::{DAY, Random, Time, Token, Vault, map_seeded};
use crate::diagnostic::{Code, Finding, Span};
use crate::manifest::capi::{CLUSTER_NAME_LABEL, SECRET_TYPE};
use crate::manifest::common::{Metadata, TextMap};
use crate::manifest::{Object, Secret};
use crate::model::ENCRYPTION_KEY;
use crate::yaml::{Map, Text};

const TEN_YEARS: Time = 3650 * DAY;

pub(crate) struct NewSecret {
    pub name: String,
    cluster: String,
    namespace: Option<String>,
    fields: Vec<(&'static str, String)>,
}

impl NewSecret {
    pub(super) fn new(vault: Vault<'_>, name: String, fields: Vec<(&'static str, String)>) -> Self {
        Self { name, cluster: vault.cluster.name.to_string(), namespace: vault.cluster.namespace.clone(), fields }
    }

    pub fn to_document(&self) -> Map<'_> {
        let metadata = Map::new()
            .with("name", &self.name)
            .with("namespace", self.namespace.as_ref())
            .with("labels", Map::new().with(CLUSTER_NAME_LABEL, &self.cluster))
            .with("annotations", Map::new().with(Secret::FORMAT_ANNOTATION, Secret::FORMAT_VERSION));
        let data: Map<'_> = self.fields.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
        Map::object("v1", "Secret").with("metadata", metadata).with("type", SECRET_TYPE).with("data", data)
    }

    pub fn into_object(self) -> Object<Secret> {
        let text = |value: String| Text::new(value, Span::NONE);
        let string_data =
            TextMap(self.fields.into_iter().map(|(key, value)| (text(key.to_owned()), text(value))).collect());
        Object {
            name: text(self.name),
            metadata: Metadata::in_namespace(self.namespace.map(text)),
            spec: Secret { string_data, ..Secret::default() },
        }
    }
}

pub(crate) fn new_token(
    vault: Vault<'_>,
    now: Time,
    lifetime: Time,
    random: &mut Random,
) -> Result<(Token, NewSecret), Finding> {
    let mut token = Token::generate(now, lifetime, random);
    token.number = vault.token()?.map_or(1, |(last, _)| last.number.saturating_add(1));
    let secret = NewSecret::new(vault, vault.name(&format!("token-{}", token.id())), token.fields());
    Ok((token, secret))
}

/// `on_serving_pair` is called for each slot that needs one, whether or not it had one already.
pub(crate) fn create_missing(
    vault: Vault<'_>,
    now: Time,
    random: &mut Random,
    on_serving_pair: &(dyn Fn() + Sync),
) -> Result<Vec<NewSecret>, Finding> {
    let cluster = vault.cluster;
    let mut absent = Vec::new();
    for destination in vault.destinations() {
        if vault.shared(&destination, now)?.is_none() {
            absent.push(destination);
        }
    }
    let encryption = cluster.encryption.as_ref().filter(|_| vault.newest_encryption().is_none());
    let key_provider = encryption.and_then(stored_provider);

    let forbidden = absent.iter().filter(|destination| cluster.is_initialized || !destination.can_be_made);
    let mut forbidden: Vec<_> = forbidden.map(|destination| vault.name(destination.shared.suffix())).collect();
    if cluster.is_initialized && key_provider.is_some() && cluster.encryption_in_use().is_some() {
        forbidden.push(vault.encryption_name());
    }
    if !forbidden.is_empty() {
        return Err(vault.missing(&forbidden));
    }
    let suffixes = absent.iter().map(|destination| destination.shared.suffix());
    vault.refuse_strays(&Vec::from_iter(suffixes.chain(key_provider.map(|_| "encryption"))))?;
    if absent.iter().any(|destination| destination.shared == Shared::ClusterCa) {
        vault.check_pins(&[])?;
    }

    let failed = |CryptoError| {
        Finding::error(Code::InvalidSecret, cluster.span, format!("the keys of `{}` could not be made", cluster.name))
            .help("check the clock, and that the CA's key has at least 1,024 bits")
    };
    let (mut made, mut new_signer) = (Vec::new(), None);
    let pairs = map_seeded(&absent, random, |destination, random| shared_pair(vault, destination.shared, now, random));
    for (destination, pair) in absent.iter().zip(pairs) {
        let (public, key) = pair.map_err(failed)?;
        let fields = vec![("tls.crt", public.clone()), ("tls.key", key.to_pem().map_err(failed)?)];
        made.push(NewSecret::new(vault, vault.name(destination.shared.suffix()), fields));
        if destination.shared == Shared::ClusterCa {
            new_signer = parse_bundle(public.as_bytes()).map(|mut bundle| Authority::new(bundle.swap_remove(0), key));
        }
    }
    // A running cluster would know neither a new encryption key nor a new token.
    if !cluster.is_initialized && !cluster.is_hosted() {
        let fields = key_provider.map(|provider| vec![(ENCRYPTION_KEY, generate(provider, random))]);
        made.extend(fields.map(|fields| NewSecret::new(vault, vault.encryption_name(), fields)));
        if needs_token(cluster) && vault.token()?.is_none() {
            made.push(new_token(vault, now, Token::DEFAULT_LIFETIME, random)?.1);
        }
    }
    if cluster.places().any(|machine| machine.needs_serving_certificate()) {
        let signer = new_signer.map_or_else(|| vault.signer(now).map(|(signer, _)| signer), Ok)?;
        made.extend(serving_pairs(vault, &signer, now, random, on_serving_pair).map_err(failed)?);
    }
    Ok(made)
}

/// A new key, with its certificate or public half in PEM.
fn shared_pair(
    vault: Vault<'_>,
    shared: Shared,
    now: Time,
    random: &mut Random,
) -> Result<(String, PrivateKey), CryptoError> {
    let key = PrivateKey::generate(authority_algorithm(vault.cluster), random)?;
    let days = vault.cluster.configuration().ca_certificate_validity_period_days;
    let lifetime = days.map_or(TEN_YEARS, |days| days.unsigned_abs() * DAY);
    let public =
        if shared == Shared::ServiceAccount { key.public_pem()? } else { self_sign(&key, now, lifetime, random)? };
    Ok((public, key))
}

/// Spare slots get theirs too, so that a machine can move into one without new secrets.
fn serving_pairs(
    vault: Vault<'_>,
    signer: &Authority,
    now: Time,
    random: &mut Random,
    on_each: &(dyn Fn() + Sync),
) -> Result<Vec<NewSecret>, CryptoError> {
    let authority_hash = public_key_hash(&signer.certificate);
    let places: Vec<_> = vault.cluster.places().filter(|machine| machine.needs_serving_certificate()).collect();
    let made = map_seeded(&places, random, |machine, random| {
        on_each();
        let name = vault.serving_name(machine, &authority_hash);
        if vault.find(&name).is_some() {
            return Ok(None);
        }
        let (names, addresses) = subjects(machine);
        let key = PrivateKey::generate(vault.cluster.kubelet_key, random)?;
        let certificate =
            signer.issue(&Leaf::Server { names: &names, addresses: &addresses }, &key, now, TEN_YEARS, random)?;
        Ok(Some(NewSecret::new(vault, name, vec![("tls.crt", certificate), ("tls.key", key.to_pem()?)])))
    });
    made.into_iter().filter_map(Result::transpose).collect()
}
