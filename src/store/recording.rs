//! What every kind of run records about itself, with nothing private in the clear.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::{StoreLocation, SystemInfo};
use crate::privacy;
use crate::privacy::Key;
use crate::record::{Setting, Settings, StoreInfo};
use crate::storage::home;

/// The purposes under which a memory's id and its excerpt are hashed.
pub const MEMORY: &str = "memory";
pub const EXCERPT: &str = "excerpt";
const MOST_SETTINGS: usize = 64;

pub fn id_and_time() -> Result<(String, Timestamp)> {
    Ok((
        hex::encode(home::random_bytes::<4>()?),
        Timestamp::from_second(Timestamp::now().as_second())?,
    ))
}

pub fn store(place: &StoreLocation, info: &SystemInfo, key: &Key) -> StoreInfo {
    StoreInfo {
        applied: info.applied.clone(),
        id: place.id(key),
        key: Some(key.pseudonym("key", &[])),
        demo: place.demo,
        agent: info.agent.clone(),
        version: info.version.clone(),
        memories: None,
    }
}

/// A value that is more than a plain name may be a path or an address, and is kept as a hash.
pub fn settings(info: &SystemInfo, key: &Key) -> Settings {
    let is_name = |text: &str| {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c));
        (1..=64).contains(&text.len()) && is_plain && privacy::redact(text) == text
    };
    let setting = |value: &Value| match value {
        Value::Bool(switch) => Setting::Switch(*switch),
        Value::Number(number) => Setting::Number(number.clone()),
        Value::String(text) if is_name(text) => Setting::Text(text.clone()),
        other => Setting::Text(format!(
            "#{}",
            &key.pseudonym("setting", &[&other.to_string()]).as_str()[..6]
        )),
    };
    let named = info.settings.iter().filter(|(name, value)| is_name(name) && !value.is_null());
    Settings(
        named.take(MOST_SETTINGS).map(|(name, value)| (name.clone(), setting(value))).collect(),
    )
}
