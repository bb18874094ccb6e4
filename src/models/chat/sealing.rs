//! Encrypts replies for the cache, since any of them may quote a note.
//!
//! The tag is a keyed hash of the prompt and the reply. It checks the text and seeds the keystream,
//! as in SIV, so no two texts share a keystream.

use serde::{Deserialize, Serialize};

use crate::privacy::{Key, Pseudonym};

#[derive(Serialize, Deserialize)]
pub struct Sealed {
    tag: Pseudonym,
    hex: String,
}

impl Sealed {
    pub fn new(key: &Key, prompt: &str, text: &str) -> Self {
        let tag = tag(key, prompt, text);
        Self { hex: hex::encode(mask(key, &tag, text.as_bytes())), tag }
    }

    /// None under another key or prompt, or after damage.
    pub fn open(&self, key: &Key, prompt: &str) -> Option<String> {
        let text = String::from_utf8(mask(key, &self.tag, &hex::decode(&self.hex).ok()?)).ok()?;
        (tag(key, prompt, &text) == self.tag).then_some(text)
    }
}

fn tag(key: &Key, prompt: &str, text: &str) -> Pseudonym {
    key.pseudonym("reply-tag", &[prompt, text])
}

fn mask(key: &Key, tag: &Pseudonym, bytes: &[u8]) -> Vec<u8> {
    let keystream = (0u64..).flat_map(|block| {
        let digits = key.pseudonym("reply-keystream", &[tag.as_str(), &block.to_string()]);
        hex::decode(digits.as_str()).expect("a pseudonym is hexadecimal")
    });
    bytes.iter().zip(keystream).map(|(byte, mask)| byte ^ mask).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_and_prompt_open_a_reply() {
        let (key, text) = (Key::new(&[1; 32]), "sixteen letters ".repeat(2));
        let sealed = Sealed::new(&key, "prompt", &text);
        assert_eq!(sealed.open(&key, "prompt"), Some(text.clone()));
        assert_eq!(sealed.open(&key, "another"), None);
        assert_eq!(sealed.open(&Key::new(&[2; 32]), "prompt"), None);
        assert!(!sealed.hex.contains(&hex::encode("sixteen")));
        assert_ne!(sealed.hex[..32], sealed.hex[32..]);
        assert_ne!(sealed.hex[..32], Sealed::new(&key, "prompt", &(text + ".")).hex[..32]);
    }
}
