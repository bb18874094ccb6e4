//! Keyed hashes, which let the history recognise a memory without holding it.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

/// The first 128 bits of an HMAC-SHA-256, in hex. A pseudonym, not a signature: nobody else can check it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pseudonym(String);

impl Key {
    pub const BYTES: usize = 32;

    pub fn new(secret: &[u8; Self::BYTES]) -> Self {
        Self(Hmac::new_from_slice(secret).expect("HMAC takes a key of any length"))
    }

    /// `purpose` keeps equal inputs from giving equal pseudonyms in different roles.
    pub fn pseudonym(&self, purpose: &str, parts: &[&str]) -> Pseudonym {
        let mut mac = self.0.clone();
        for part in [purpose].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_le_bytes());
            mac.update(part.as_bytes());
        }
        Pseudonym(hex::encode(&mac.finalize().into_bytes()[..16]))
    }
}

impl Pseudonym {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_purpose_and_part_boundaries_all_matter() {
        let key = Key::new(&[1; 32]);
        let base = key.pseudonym("memory", &["ab", "c"]);
        assert_eq!(base, key.pseudonym("memory", &["ab", "c"]));
        assert_ne!(base, key.pseudonym("memory", &["a", "bc"]));
        assert_ne!(base, key.pseudonym("store", &["ab", "c"]));
        assert_ne!(base, Key::new(&[2; 32]).pseudonym("memory", &["ab", "c"]));
    }
}
