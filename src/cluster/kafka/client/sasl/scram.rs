//! SCRAM (RFC 5802).

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::hash::{MessageDigest, hash};
use openssl::pkey::PKey;
use openssl::sign::Signer;

/// Kafka takes 4,096 to 16,384. Fewer would cheapen guessing the password, and far more would only
/// stall us.
const ITERATIONS: std::ops::RangeInclusive<usize> = 4096..=1_000_000;

pub struct Scram {
    digest: MessageDigest,
    nonce: String,
    greeting: String,
}

/// Our proof that we know the password, and the one that the broker must give in return.
pub struct Proofs {
    pub ours: String,
    theirs: String,
}

impl Scram {
    pub fn new(mechanism: &str, user: &str, nonce: String) -> Self {
        let digest = if mechanism == "SCRAM-SHA-256" {
            MessageDigest::sha256()
        } else {
            MessageDigest::sha512()
        };
        let greeting = format!(
            "n={},r={nonce}",
            user.replace('=', "=3D").replace(',', "=2C")
        );
        Self {
            digest,
            nonce,
            greeting,
        }
    }

    pub fn first_message(&self) -> String {
        format!("n,,{}", self.greeting)
    }

    /// `None` for a challenge that is malformed or too weak.
    pub fn answer(&self, challenge: &str, password: &str) -> Option<Proofs> {
        let Self {
            digest,
            nonce,
            greeting,
        } = self;
        let field = |name: &str| {
            challenge
                .split(',')
                .find_map(|field| field.strip_prefix(name))
        };
        let nonces = field("r=").filter(|nonces| nonces.starts_with(nonce))?;
        let salt = BASE64_STANDARD.decode(field("s=")?).ok()?;
        let iterations = field("i=")?
            .parse()
            .ok()
            .filter(|count| ITERATIONS.contains(count))?;
        let reply = format!("c=biws,r={nonces}");
        let transcript = format!("{greeting},{challenge},{reply}");
        let sign = |key: &[u8], message: &str| {
            Signer::new(*digest, PKey::hmac(key).ok()?.as_ref())
                .ok()?
                .sign_oneshot_to_vec(message.as_bytes())
                .ok()
        };
        let mut salted = vec![0; digest.size()];
        openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), &salt, iterations, *digest, &mut salted)
            .ok()?;
        let client_key = sign(&salted, "Client Key")?;
        let signature = sign(&hash(*digest, &client_key).ok()?, &transcript)?;
        let proof: Vec<u8> = client_key
            .iter()
            .zip(signature)
            .map(|(key, signature)| key ^ signature)
            .collect();
        let theirs = sign(&sign(&salted, "Server Key")?, &transcript)?;
        Some(Proofs {
            ours: format!("{reply},p={}", BASE64_STANDARD.encode(proof)),
            theirs: format!("v={}", BASE64_STANDARD.encode(theirs)),
        })
    }
}

impl Proofs {
    pub fn accepts(&self, verdict: &str) -> bool {
        verdict.split(',').next() == Some(&self.theirs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The exchange of RFC 7677.
    #[test]
    fn scram_proves_the_password_and_checks_the_brokers_proof() {
        const NONCES: &str = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
        let scram = Scram::new("SCRAM-SHA-256", "user", "rOprNGfwEbeRWgbNEkqO".into());
        let answer = |iterations| {
            scram.answer(
                &format!("{NONCES},s=W22ZaJ0SNY7soEsUEjb6gQ==,i={iterations}"),
                "pencil",
            )
        };
        let proofs = answer(4096).unwrap();
        assert_eq!(
            proofs.ours,
            format!("c=biws,{NONCES},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")
        );
        assert!(
            proofs.accepts("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")
                && !proofs.accepts("v=AAAA")
        );
        assert!(answer(1).is_none());
    }
}
