//! Where Mem0 sends a query to have it embedded.

use url::Url;

use crate::http;

/// The host of `address`, unless that is this machine. An unreadable address counts as remote.
pub fn remote(address: &str) -> Option<String> {
    let has_scheme = address.contains("://");
    let url =
        Url::parse(&if has_scheme { address.to_owned() } else { format!("http://{address}") });
    match url.ok().filter(Url::has_host) {
        Some(url) if http::is_loopback(&url) => None,
        Some(url) => url.host_str().map(str::to_owned),
        None => Some("an address that cannot be read".to_owned()),
    }
}

/// `addresses` are all that the provider's client may use. With none, the client uses its default.
pub fn remote_host(provider: &str, addresses: &[&str]) -> Option<String> {
    match provider {
        "openai" | "ollama" | "lmstudio" | "huggingface" if !addresses.is_empty() => {
            addresses.iter().find_map(|address| remote(address))
        }
        "openai" => Some("api.openai.com".to_owned()),
        "ollama" | "lmstudio" | "huggingface" | "fastembed" => None,
        other => Some(format!("Mem0's provider `{other}`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_stay_here_is_local() {
        for (provider, addresses, host) in [
            ("openai", &[][..], Some("api.openai.com")),
            ("openai", &["http://127.0.0.1:8080/v1"], None),
            ("ollama", &[], None),
            ("ollama", &["localhost:11434", "https://me:key@gpu.example"], Some("gpu.example")),
            ("gemini", &["http://localhost"], Some("Mem0's provider `gemini`")),
        ] {
            assert_eq!(remote_host(provider, addresses).as_deref(), host);
        }
    }
}
