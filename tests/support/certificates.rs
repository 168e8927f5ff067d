//! Certificates for tests.
#![allow(dead_code, reason = "each test binary uses a part")]

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::stack::Stack;
use openssl::symm::Cipher;
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, CrlNumber, SubjectAlternativeName,
};
use openssl::x509::{X509, X509CrlBuilder, X509Name, X509RevokedBuilder};

pub struct Identity {
    pub key: PKey<Private>,
    /// Its own certificate first.
    pub chain: Vec<X509>,
}

impl Identity {
    /// Valid for 127.0.0.1 only. A name that ends in `ca` may sign others.
    pub fn new(name: &str, issuer: Option<&Identity>) -> Self {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("O", "example").unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let (subject, mut certificate) = (subject.build(), X509::builder().unwrap());
        certificate.set_version(2).unwrap();
        certificate
            .set_serial_number(
                &BigNum::from_u32(fastrand::u32(1..))
                    .unwrap()
                    .to_asn1_integer()
                    .unwrap(),
            )
            .unwrap();
        certificate.set_subject_name(&subject).unwrap();
        certificate
            .set_issuer_name(issuer.map_or(&subject, |issuer| issuer.chain[0].subject_name()))
            .unwrap();
        certificate.set_pubkey(&key).unwrap();
        certificate
            .set_not_before(&Asn1Time::from_unix(0).unwrap())
            .unwrap();
        certificate
            .set_not_after(&Asn1Time::days_from_now(1).unwrap())
            .unwrap();
        let extension = match name.ends_with("ca") {
            true => BasicConstraints::new().critical().ca().build(),
            false => SubjectAlternativeName::new()
                .ip("127.0.0.1")
                .build(&certificate.x509v3_context(None, None)),
        };
        certificate.append_extension(extension.unwrap()).unwrap();
        certificate
            .sign(
                issuer.map_or(&key, |issuer| &issuer.key),
                MessageDigest::sha256(),
            )
            .unwrap();
        let issuers = issuer.into_iter().flat_map(|issuer| issuer.chain.clone());
        Self {
            key,
            chain: [certificate.build()].into_iter().chain(issuers).collect(),
        }
    }

    pub fn chain_pem(&self) -> String {
        String::from_utf8(
            self.chain
                .iter()
                .flat_map(|certificate| certificate.to_pem().unwrap())
                .collect(),
        )
        .unwrap()
    }

    pub fn key_pem(&self, password: Option<&str>) -> String {
        let pem = match password {
            Some(password) => self
                .key
                .private_key_to_pem_pkcs8_passphrase(Cipher::aes_128_cbc(), password.as_bytes()),
            None => self.key.private_key_to_pem_pkcs8(),
        };
        String::from_utf8(pem.unwrap()).unwrap()
    }

    /// A revocation list, signed by this identity.
    pub fn revoke(&self, revoked: &Identity) -> Vec<u8> {
        let (long_ago, issuer) = (Asn1Time::from_unix(0).unwrap(), &self.chain[0]);
        let mut entry = X509RevokedBuilder::new().unwrap();
        entry
            .set_serial_number(revoked.chain[0].serial_number())
            .unwrap();
        entry.set_revocation_date(&long_ago).unwrap();
        let mut list = X509CrlBuilder::new().unwrap();
        list.set_issuer_name(issuer.subject_name()).unwrap();
        list.set_last_update(&long_ago).unwrap();
        list.set_next_update(&Asn1Time::days_from_now(1).unwrap())
            .unwrap();
        list.add_revoked(entry.build()).unwrap();
        let context = X509::builder().unwrap();
        let signer = AuthorityKeyIdentifier::new()
            .issuer(true)
            .build(&context.x509v3_context(Some(issuer), None));
        list.append_extension(signer.unwrap()).unwrap();
        list.append_extension(
            CrlNumber::new(BigNum::from_u32(1).unwrap())
                .unwrap()
                .build()
                .unwrap(),
        )
        .unwrap();
        list.sign(&self.key, MessageDigest::sha256()).unwrap();
        list.build().unwrap().to_pem().unwrap()
    }

    pub fn pkcs12(&self, password: &str) -> Vec<u8> {
        let mut issuers = Stack::new().unwrap();
        self.chain[1..]
            .iter()
            .for_each(|issuer| issuers.push(issuer.clone()).unwrap());
        let mut store = Pkcs12::builder();
        store
            .name("key")
            .pkey(&self.key)
            .cert(&self.chain[0])
            .ca(issuers)
            .build2(password)
            .unwrap()
            .to_der()
            .unwrap()
    }
}
