//! One cluster's Secrets: their names, and reading them with checks.

use std::net::IpAddr;

use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use super::pki::certificate::{Authority, expiry, is_authority, parse_bundle, public_key_hash};
use super::pki::key::PrivateKey;
use super::{DAY, KeyPair, Material, Time, Token, format_time, sha256};
use crate::diagnostic::{Code, Finding, Span};
use crate::manifest::{Object, Secret, Store, share_namespace};
use crate::model::{Cluster, Machine};
use crate::yaml::Text;

/// A pair of `tls.crt` and `tls.key` that every control plane shares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shared {
    ClusterCa,
    EtcdCa,
    FrontProxyCa,
    ServiceAccount,
    /// With an external etcd, the user supplies this and its CA.
    EtcdClient,
}

impl Shared {
    pub const ALL: [Self; 5] =
        [Self::ClusterCa, Self::EtcdCa, Self::FrontProxyCa, Self::ServiceAccount, Self::EtcdClient];

    /// Those that are made with a cluster, unless its etcd is external.
    pub const MADE: [Self; 4] = [Self::ClusterCa, Self::EtcdCa, Self::FrontProxyCa, Self::ServiceAccount];

    pub fn suffix(self) -> &'static str {
        match self {
            Self::ClusterCa => "ca",
            Self::EtcdCa => "etcd",
            Self::FrontProxyCa => "proxy",
            Self::ServiceAccount => "sa",
            Self::EtcdClient => "apiserver-etcd-client",
        }
    }
}

/// Where a shared pair goes on a control plane.
pub(super) struct Destination {
    pub shared: Shared,
    pub certificate: String,
    /// Absent for the CA of an external etcd or a hosted control plane, whose key we never need.
    pub key: Option<String>,
    pub can_be_made: bool,
}

pub(crate) enum ServingProblem {
    Missing,
    Faulty(Finding),
}

#[derive(Clone, Copy)]
pub(crate) struct Vault<'a> {
    pub(super) secrets: &'a Store<Secret>,
    pub(super) cluster: &'a Cluster,
}

impl<'a> Vault<'a> {
    pub fn new(secrets: &'a Store<Secret>, cluster: &'a Cluster) -> Self {
        Self { secrets, cluster }
    }

    pub(super) fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.cluster.name)
    }

    pub(super) fn find(&self, name: &str) -> Option<&'a Object<Secret>> {
        self.secrets.get(self.cluster.namespace.as_deref(), name)
    }

    pub(super) fn destinations(&self) -> Vec<Destination> {
        let configuration = self.cluster.configuration();
        let directory = configuration.certificates_directory();
        let own = |shared, stem: &str, public: &str| Destination {
            shared,
            certificate: format!("{directory}/{stem}.{public}"),
            key: Some(format!("{directory}/{stem}.key")),
            can_be_made: true,
        };
        if self.cluster.is_hosted() {
            return vec![Destination { key: None, can_be_made: false, ..own(Shared::ClusterCa, "ca", "crt") }];
        }
        let etcd = match &configuration.etcd.external {
            None => vec![own(Shared::EtcdCa, "etcd/ca", "crt")],
            Some(etcd) => {
                [(Shared::EtcdCa, &etcd.ca_file, None), (Shared::EtcdClient, &etcd.cert_file, Some(&etcd.key_file))]
                    .map(|(shared, certificate, key)| Destination {
                        shared,
                        certificate: certificate.to_string(),
                        key: key.map(ToString::to_string),
                        can_be_made: false,
                    })
                    .into()
            }
        };
        let last = [own(Shared::FrontProxyCa, "front-proxy-ca", "crt"), own(Shared::ServiceAccount, "sa", "pub")];
        [own(Shared::ClusterCa, "ca", "crt")].into_iter().chain(etcd).chain(last).collect()
    }

    /// The pair as it is stored, after checking that its halves belong together. Nothing if its Secret is absent.
    pub(super) fn shared(&self, destination: &Destination, now: Time) -> Result<Option<KeyPair>, Finding> {
        let Some(secret) = self.find(&self.name(destination.shared.suffix())) else { return Ok(None) };
        let certificate = field(secret, "tls.crt")?;
        if destination.key.is_none() {
            bundle(secret, &certificate)?;
            return Ok(Some(KeyPair { certificate, key: Vec::new() }));
        }
        let pair = KeyPair { certificate, key: field(secret, "tls.key")? };
        match destination.shared {
            Shared::ServiceAccount => check_public_key(secret, &pair)?,
            Shared::EtcdClient => drop(matching(secret, &pair, now)?),
            Shared::ClusterCa | Shared::EtcdCa | Shared::FrontProxyCa => drop(authority(secret, &pair, now)?),
        }
        Ok(Some(pair))
    }

    /// The cluster's CA, with its certificates as stored.
    pub(super) fn signer(&self, now: Time) -> Result<(Authority, Vec<u8>), Finding> {
        let name = self.name(Shared::ClusterCa.suffix());
        let secret = self.find(&name).ok_or_else(|| self.missing(&[name]))?;
        let pair = KeyPair { certificate: field(secret, "tls.crt")?, key: field(secret, "tls.key")? };
        Ok((authority(secret, &pair, now)?, pair.certificate))
    }

    /// Each stored CA and the service-account key, by the end of its Secret's name and a hash of what is public.
    pub fn authorities(&self) -> impl Iterator<Item = (&'static str, String)> {
        Shared::MADE.into_iter().filter_map(|shared| {
            let public = field(self.find(&self.name(shared.suffix()))?, "tls.crt").ok()?;
            let pin = parse_bundle(&public).map(|certificates| public_key_hash(&certificates[0]));
            Some((shared.suffix(), pin.unwrap_or_else(|| format!("sha256:{}", sha256(public.trim_ascii())))))
        })
    }

    /// Fails if the CA is stored, and a pool's own `caCertHashes` all differ from it.
    pub fn check_stored_pins(&self) -> Result<(), Finding> {
        let Some(secret) = self.find(&self.name(Shared::ClusterCa.suffix())) else { return Ok(()) };
        let Some(certificates) = field(secret, "tls.crt").ok().and_then(|text| parse_bundle(&text)) else {
            return Ok(());
        };
        let hashes: Vec<_> = certificates.iter().map(public_key_hash).collect();
        self.check_pins(&hashes).map_err(|finding| finding.related(secret.name.span, "the CA"))
    }

    /// `hashes` are those of the CA's certificates. One that is yet to be made has none that anyone could have written.
    pub(super) fn check_pins(&self, hashes: &[String]) -> Result<(), Finding> {
        let may_match = |pin: &Text| pin.contains(['{', '$']) || hashes.contains(&pin.to_ascii_lowercase());
        let pools = self.cluster.pools.iter();
        let mut lists = pools.map(|pool| &pool.bootstrap.kubeadm.join.discovery.bootstrap_token.ca_cert_hashes);
        let Some(first) = lists.find_map(|pins| pins.first().filter(|_| !pins.iter().any(may_match))) else {
            return Ok(());
        };
        let authority = if hashes.is_empty() { "a new CA" } else { "the cluster's CA" };
        let message =
            format!("no entry of `caCertHashes` is that of {authority}, so `kubeadm join` would refuse the cluster");
        let finding = Finding::error(Code::ConflictingFields, first.span, message);
        Err(finding.help("remove `caCertHashes`, which capiler fills in, or put the CA that they name in the secrets"))
    }

    /// Where the newest encryption keys are.
    pub fn encryption_secret(&self) -> Option<Span> {
        self.newest_encryption().map(|(_, secret)| secret.name.span)
    }

    /// The error for Secrets that a bootable cluster cannot do without.
    pub(super) fn missing(&self, names: &[String]) -> Finding {
        let listed = names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let help = if self.cluster.is_initialized {
            "the cluster exists, so new ones would not match it; add the originals to the secrets file"
        } else if self.cluster.is_hosted() {
            "its control plane is another provider's; add that provider's Secret to the secrets file"
        } else if self.cluster.configuration().etcd.external.is_some() {
            "supply the external etcd's two Secrets yourself, and make the rest with `--create-secrets`"
        } else {
            "make them with `--create-secrets` or `capiler secrets create`"
        };
        let message = format!("the secrets of `{}` lack {listed}", self.cluster.name);
        Finding::error(Code::MissingKeyMaterial, self.cluster.span, message).help(help)
    }

    /// The token that was made last, with its Secret. An earlier one may never have been registered.
    pub(super) fn token(&self) -> Result<Option<(Token, &'a Object<Secret>)>, Finding> {
        let prefix = self.name("token-");
        let is_ours = |secret: &&Object<Secret>| {
            secret.name.len() == prefix.len() + 6
                && secret.spec.keys().any(|key| key == "token-id")
                && share_namespace(secret.namespace(), self.cluster.namespace.as_deref())
        };
        let mut newest = None;
        for secret in self.secrets.starting_with(prefix.clone()).filter(is_ours) {
            secret.spec.get("token-id")?;
            let token = Token::from_fields(|key| String::from_utf8(secret.spec.get(key).ok()??).ok())
                .ok_or_else(|| faulty(secret, "does not hold a join token and its expiry"))?;
            if newest
                .as_ref()
                .is_none_or(|(best, _): &(Token, _)| (token.number, token.expiry) > (best.number, best.expiry))
            {
                newest = Some((token, secret));
            }
        }
        Ok(newest)
    }

    /// The Secret's name covers all that the certificate depends on. So a changed address or CA
    /// asks for a new Secret, and no stored one is ever rewritten.
    pub(super) fn serving_name(&self, machine: &Machine<'_>, authority_hash: &str) -> String {
        let (names, addresses) = subjects(machine);
        let addresses: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        let key = self.cluster.kubelet_key.name();
        let fingerprint = sha256(format!("{authority_hash} {key} {} {}", names.join(","), addresses.join(",")));
        self.name(&format!("kubelet-{}-{}", machine.member.name.short(), &fingerprint[..10]))
    }

    /// The one that a machine must have, if any.
    pub fn serving_pair(
        &self,
        machine: Machine<'_>,
        material: &Material,
        now: Time,
    ) -> Result<Option<KeyPair>, Finding> {
        let Some(authority) = material.authority_hashes.first().filter(|_| machine.needs_serving_certificate()) else {
            return Ok(None);
        };
        self.serving(&machine, authority, now).map(Some).map_err(|problem| match problem {
            ServingProblem::Faulty(finding) => finding,
            ServingProblem::Missing => {
                let name = &machine.member.name;
                let message =
                    format!("the secrets have no serving certificate for the names and addresses of `{name}`");
                let help = "`--create-secrets` or `capiler secrets create` adds one for every machine that lacks it";
                Finding::error(Code::MissingKeyMaterial, name.span, message).help(help)
            }
        })
    }

    /// A warning for each CA that has less than a year left.
    pub fn ageing_authorities(self, now: Time) -> impl Iterator<Item = Finding> {
        [Shared::ClusterCa, Shared::EtcdCa, Shared::FrontProxyCa].into_iter().filter_map(move |shared| {
            let secret = self.find(&self.name(shared.suffix()))?;
            let end = expiry(parse_bundle(&field(secret, "tls.crt").ok()?)?.first()?);
            let message = format!("the CA in Secret `{}` expires at {}", secret.name, format_time(end));
            let help = "capiler cannot rotate a CA: move the workloads to a new cluster before then";
            (now..now + 365 * DAY)
                .contains(&end)
                .then(|| Finding::warning(Code::ExpiredCertificate, secret.name.span, message).help(help))
        })
    }

    pub(super) fn serving(
        &self,
        machine: &Machine<'_>,
        authority_hash: &str,
        now: Time,
    ) -> Result<KeyPair, ServingProblem> {
        let secret = self.find(&self.serving_name(machine, authority_hash)).ok_or(ServingProblem::Missing)?;
        let read = || {
            let pair = KeyPair { certificate: field(secret, "tls.crt")?, key: field(secret, "tls.key")? };
            let renewal = "delete this Secret, and run `capiler secrets create`";
            check_expiry(secret, &bundle(secret, &pair.certificate)?[0], now)
                .map_err(|finding| finding.help(renewal))?;
            Ok(pair)
        };
        read().map_err(ServingProblem::Faulty)
    }
}

/// The names and addresses that a kubelet's serving certificate lists.
pub(super) fn subjects<'m>(machine: &Machine<'m>) -> (Vec<&'m str>, Vec<IpAddr>) {
    let (hostname, node_name) = (&machine.member.name, machine.slot().and_then(|slot| slot.node_name.as_ref()));
    let mut names = vec![hostname.as_str()];
    for name in [hostname.short()].into_iter().chain(node_name.map(|name| name.as_str())) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    (names, machine.addresses().collect())
}

pub(super) fn faulty(secret: &Object<Secret>, problem: &str) -> Finding {
    Finding::error(Code::InvalidSecret, secret.name.span, format!("Secret `{}` {problem}", secret.name))
        .help("restore it from a good copy")
}

pub(super) fn field(secret: &Object<Secret>, key: &str) -> Result<Vec<u8>, Finding> {
    secret.spec.get(key)?.filter(|value| !value.is_empty()).ok_or_else(|| faulty(secret, &format!("has no `{key}`")))
}

pub(super) fn bundle(secret: &Object<Secret>, text: &[u8]) -> Result<Vec<Certificate>, Finding> {
    parse_bundle(text).ok_or_else(|| faulty(secret, "has no readable PEM certificate in `tls.crt`"))
}

fn private_key(secret: &Object<Secret>, pair: &KeyPair) -> Result<PrivateKey, Finding> {
    PrivateKey::from_pem(&pair.key).ok_or_else(|| {
        faulty(secret, "has no readable key in `tls.key`").help("use an unencrypted RSA, P-256 or P-384 key in PEM")
    })
}

/// kubeadm reads the first certificate of a bundle, so that one must go with the key.
fn matching(secret: &Object<Secret>, pair: &KeyPair, now: Time) -> Result<(Certificate, PrivateKey), Finding> {
    let (certificate, key) = (bundle(secret, &pair.certificate)?.swap_remove(0), private_key(secret, pair)?);
    if !key.matches(certificate.tbs_certificate().subject_public_key_info()) {
        return Err(faulty(secret, "has a `tls.key` that is not the key of its first certificate"));
    }
    check_expiry(secret, &certificate, now)?;
    Ok((certificate, key))
}

fn authority(secret: &Object<Secret>, pair: &KeyPair, now: Time) -> Result<Authority, Finding> {
    let (certificate, key) = matching(secret, pair, now)?;
    if !is_authority(&certificate) {
        return Err(faulty(secret, "holds a certificate that is not a CA").help("use one with `CA:TRUE`"));
    }
    Ok(Authority::new(certificate, key))
}

/// kubeadm users also keep a certificate here, and the API server takes the key from it.
fn check_public_key(secret: &Object<Secret>, pair: &KeyPair) -> Result<(), Finding> {
    let key = private_key(secret, pair)?;
    let public_key = |block: &pem::Pem| match block.tag() {
        "CERTIFICATE" => Certificate::from_der(block.contents())
            .ok()
            .map(|held| held.tbs_certificate().subject_public_key_info().clone()),
        _ => SubjectPublicKeyInfoOwned::from_der(block.contents()).ok(),
    };
    let blocks = pem::parse_many(&pair.certificate).unwrap_or_default();
    let is_listed = blocks.iter().filter_map(public_key).any(|public| key.matches(&public));
    is_listed.then_some(()).ok_or_else(|| faulty(secret, "has a `tls.crt` that is not the public half of `tls.key`"))
}

pub(super) fn check_expiry(secret: &Object<Secret>, certificate: &Certificate, now: Time) -> Result<(), Finding> {
    let message =
        || format!("the certificate in Secret `{}` expired at {}", secret.name, format_time(expiry(certificate)));
    (now < expiry(certificate)).then_some(()).ok_or_else(|| {
        Finding::error(Code::ExpiredCertificate, secret.name.span, message())
            .help("renew it, and store the new one here")
    })
}
