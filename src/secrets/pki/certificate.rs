//! X.509: reading certificates, and signing CAs and leaves.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use ring::rand::SystemRandom;
use ring::signature::RSA_PKCS1_SHA256;
use rsa::pkcs1::EncodeRsaPrivateKey;
use sha2::{Digest, Sha256};
use x509_cert::builder::profile::BuilderProfile;
use x509_cert::builder::{Builder, CertificateBuilder};
use x509_cert::der::asn1::{BitString, Ia5String, OctetString};
use x509_cert::der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};
use x509_cert::der::{DateTime, Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages, SubjectAltName,
    SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::SubjectPublicKeyInfoRef;
use x509_cert::time::Validity;
use x509_cert::{Certificate, TbsCertificate};

use super::key::{CryptoError, PrivateKey, to_pem};
use crate::secrets::{Random, Time, random_bytes, sha256};

/// Certificates start this long ago, for nodes whose clocks are behind.
const BACKDATE: Time = 60 * 60;

/// Every certificate in a PEM bundle. Nothing if there is none, or one is unreadable.
pub(crate) fn parse_bundle(text: &[u8]) -> Option<Vec<Certificate>> {
    let blocks = pem::parse_many(text).ok()?;
    let certificates = blocks.iter().filter(|block| block.tag() == "CERTIFICATE");
    let parsed: Vec<_> =
        certificates.map(|block| Certificate::from_der(block.contents()).ok()).collect::<Option<_>>()?;
    (!parsed.is_empty()).then_some(parsed)
}

pub(crate) fn expiry(certificate: &Certificate) -> Time {
    certificate.tbs_certificate().validity().not_after.to_unix_duration().as_secs()
}

pub(crate) fn is_authority(certificate: &Certificate) -> bool {
    matches!(certificate.tbs_certificate().get_extension::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca)
}

/// What `kubeadm join` pins a CA by.
pub(crate) fn public_key_hash(certificate: &Certificate) -> String {
    format!("sha256:{}", sha256(certificate.tbs_certificate().subject_public_key_info().to_der().unwrap_or_default()))
}

/// A CA that can sign.
pub(crate) struct Authority {
    pub certificate: Certificate,
    key: PrivateKey,
    /// The same key, if it is RSA of a size that `ring` takes. That gives the same signatures, four times as fast.
    quick: OnceLock<Option<ring::rsa::KeyPair>>,
}

/// What a leaf certificate is for.
pub(crate) enum Leaf<'a> {
    Server { names: &'a [&'a str], addresses: &'a [IpAddr] },
    Client { user: &'a str, groups: &'a [&'a str] },
}

/// A CA with the profile of Cluster API's own, in PEM.
pub(crate) fn self_sign(
    key: &PrivateKey,
    now: Time,
    lifetime: Time,
    random: &mut Random,
) -> Result<String, CryptoError> {
    let name: Name = "CN=kubernetes".parse()?;
    let mut builder = start(Names { subject: name.clone(), issuer: name }, key, now, now + lifetime, random)?;
    let identifier = Sha256::digest(key.public_key()?.subject_public_key.raw_bytes());
    builder.add_extension((true, &BasicConstraints { ca: true, path_len_constraint: Some(0) }))?;
    builder.add_extension((true, &usage(key, Some(KeyUsages::KeyCertSign))))?;
    builder.add_extension((false, &SubjectKeyIdentifier(OctetString::new(&identifier[..20])?)))?;
    finish(builder, key, None)
}

impl Authority {
    pub fn new(certificate: Certificate, key: PrivateKey) -> Self {
        Self { certificate, key, quick: OnceLock::new() }
    }

    fn quick(&self) -> Option<&ring::rsa::KeyPair> {
        let PrivateKey::Rsa(key) = &self.key else { return None };
        self.quick.get_or_init(|| ring::rsa::KeyPair::from_der(key.to_pkcs1_der().ok()?.as_bytes()).ok()).as_ref()
    }

    /// A certificate for `key`, in PEM. It ends no later than the CA does.
    pub fn issue(
        &self,
        leaf: &Leaf<'_>,
        key: &PrivateKey,
        now: Time,
        lifetime: Time,
        random: &mut Random,
    ) -> Result<String, CryptoError> {
        let (subject, purpose) = match leaf {
            Leaf::Server { .. } => ("CN=kubelet".to_owned(), ID_KP_SERVER_AUTH),
            Leaf::Client { user, groups } => {
                let groups: String = groups.iter().map(|group| format!(",O={}", escaped(group))).collect();
                (format!("CN={}{groups}", escaped(user)), ID_KP_CLIENT_AUTH)
            }
        };
        let issuer = self.certificate.tbs_certificate();
        let names = Names { subject: subject.parse()?, issuer: issuer.subject().clone() };
        let mut builder = start(names, key, now, expiry(&self.certificate).min(now + lifetime), random)?;
        builder.add_extension((true, &BasicConstraints { ca: false, path_len_constraint: None }))?;
        builder.add_extension((true, &usage(key, None)))?;
        builder.add_extension((false, &ExtendedKeyUsage(vec![purpose])))?;
        if let Some((_, SubjectKeyIdentifier(identifier))) = issuer.get_extension()? {
            builder.add_extension((
                false,
                &AuthorityKeyIdentifier { key_identifier: Some(identifier), ..Default::default() },
            ))?;
        }
        if let Leaf::Server { names, addresses } = leaf {
            let names = names.iter().map(|name| Ia5String::new(name).map(GeneralName::DnsName));
            let all = names.chain(addresses.iter().map(|&address| Ok(address.into()))).collect::<Result<_, _>>()?;
            builder.add_extension((false, &SubjectAltName(all)))?;
        }
        finish(builder, &self.key, self.quick())
    }
}

/// Every byte as RFC 4514 escapes one, so that no name can add another.
fn escaped(name: &str) -> String {
    name.bytes().map(|byte| format!("\\{byte:02x}")).collect()
}

fn usage(key: &PrivateKey, extra: Option<KeyUsages>) -> KeyUsage {
    let encipherment = matches!(key, PrivateKey::Rsa(_)).then_some(KeyUsages::KeyEncipherment);
    KeyUsage(encipherment.into_iter().chain(extra).fold(KeyUsages::DigitalSignature.into(), |all, one| all | one))
}

fn start(
    names: Names,
    key: &PrivateKey,
    now: Time,
    end: Time,
    random: &mut Random,
) -> Result<CertificateBuilder<Names>, CryptoError> {
    let time = |seconds| DateTime::from_unix_duration(Duration::from_secs(seconds)).map(x509_cert::time::Time::from);
    let validity = Validity::new(time(now.saturating_sub(BACKDATE))?, time(end)?);
    Ok(CertificateBuilder::new(names, SerialNumber::new(&random_bytes::<16>(random))?, validity, key.public_key()?)?)
}

fn finish(
    mut builder: CertificateBuilder<Names>,
    signer: &PrivateKey,
    quick: Option<&ring::rsa::KeyPair>,
) -> Result<String, CryptoError> {
    let certificate = match signer {
        PrivateKey::Rsa(key) => {
            let key = rsa::pkcs1v15::SigningKey::<Sha256>::new((**key).clone());
            if let Some(quick) = quick {
                let mut signature = vec![0; quick.public().modulus_len()];
                // This padding takes nothing from the random source.
                let signed =
                    quick.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), &builder.finalize(&key)?, &mut signature);
                signed.map_err(|_| CryptoError)?;
                builder.assemble(BitString::from_bytes(&signature)?, &key)?
            } else {
                builder.build(&key)?
            }
        }
        PrivateKey::P256(key) => builder.build::<_, p256::ecdsa::DerSignature>(&p256::ecdsa::SigningKey::from(key))?,
        PrivateKey::P384(key) => builder.build::<_, p384::ecdsa::DerSignature>(&p384::ecdsa::SigningKey::from(key))?,
    };
    Ok(to_pem("CERTIFICATE", &certificate.to_der()?))
}

/// A profile that adds no extension of its own.
struct Names {
    subject: Name,
    issuer: Name,
}

impl BuilderProfile for Names {
    fn get_issuer(&self, _: &Name) -> Name {
        self.issuer.clone()
    }

    fn get_subject(&self) -> Name {
        self.subject.clone()
    }

    fn build_extensions(
        &self,
        _: SubjectPublicKeyInfoRef<'_>,
        _: SubjectPublicKeyInfoRef<'_>,
        _: &TbsCertificate,
    ) -> x509_cert::builder::Result<Vec<Extension>> {
        Ok(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::kubeadm::KeyAlgorithm;
    use crate::secrets::seeded;

    #[test]
    fn both_libraries_sign_the_same_bytes() {
        let (now, random) = (1_800_000_000, &mut seeded([1; 32]));
        let key = PrivateKey::generate(KeyAlgorithm::Rsa2048, random).ok().unwrap();
        let own = parse_bundle(self_sign(&key, now, 9000, random).ok().unwrap().as_bytes()).unwrap().remove(0);
        let mut authority = Authority::new(own, key);
        let leaf_key = PrivateKey::generate(KeyAlgorithm::EcdsaP256, random).ok().unwrap();
        let issue = |authority: &Authority| {
            let leaf = Leaf::Server { names: &["a"], addresses: &[] };
            [1, 2, 3].map(|seed| authority.issue(&leaf, &leaf_key, now, 900, &mut seeded([seed; 32])).ok().unwrap())
        };
        let quick = issue(&authority);
        assert!(authority.quick().is_some());
        authority.quick = None.into();
        assert_eq!(issue(&authority), quick);
    }
}
