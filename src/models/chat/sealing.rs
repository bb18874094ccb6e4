//! Encrypts replies for the cache, since any of them may quote a note.

use anyhow::{Result, anyhow};
use ring::aead::{AES_128_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};

use crate::privacy::Key;
use crate::storage::home;

#[derive(Serialize, Deserialize)]
pub struct Sealed {
    nonce: [u8; NONCE_LEN],
    hex: String,
}

impl Sealed {
    pub fn new(key: &Key, prompt: &str, text: &str) -> Result<Self> {
        let (nonce, mut bytes) = (home::random_bytes()?, text.as_bytes().to_vec());
        let (once, prompt) = (Nonce::assume_unique_for_key(nonce), Aad::from(prompt));
        let sealed = cipher(key).seal_in_place_append_tag(once, prompt, &mut bytes);
        sealed.map_err(|_| anyhow!("a reply is too long to encrypt"))?;
        Ok(Self { nonce, hex: hex::encode(bytes) })
    }

    /// The reply, or None if it was sealed under another key or prompt, or is damaged.
    pub fn open(&self, key: &Key, prompt: &str) -> Option<String> {
        let mut bytes = hex::decode(&self.hex).ok()?;
        let nonce = Nonce::assume_unique_for_key(self.nonce);
        let text = cipher(key).open_in_place(nonce, Aad::from(prompt), &mut bytes).ok()?;
        String::from_utf8(text.to_vec()).ok()
    }
}

fn cipher(key: &Key) -> LessSafeKey {
    let secret = hex::decode(key.pseudonym("reply-cipher", &[]).as_str()).unwrap_or_default();
    LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &secret).expect("a pseudonym has 128 bits"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_and_prompt_open_a_reply() {
        let (key, text) = (Key::new(&[1; 32]), "sixteen letters");
        let sealed = Sealed::new(&key, "prompt", text).unwrap();
        assert_eq!(sealed.open(&key, "prompt").as_deref(), Some(text));
        assert_eq!(sealed.open(&key, "another"), None);
        assert_eq!(sealed.open(&Key::new(&[2; 32]), "prompt"), None);
        assert!(!sealed.hex.contains(&hex::encode("sixteen")));
        assert_ne!(sealed.hex, Sealed::new(&key, "prompt", text).unwrap().hex);
    }
}
