use proptest::prelude::*;

use super::redact;

/// Keys are put together here so that no secret scanner takes this file for a leak.
fn key(prefix: &str, length: usize) -> String {
    format!("{prefix}{}", &"Q7X2".repeat(20)[..length])
}

fn secrets() -> Vec<(String, &'static str)> {
    let keys = [
        key("sk-", 20),
        key("sk-proj-", 40),
        key("sk_live_", 24),
        key("ghp_", 36),
        key("github_pat_11A_", 50),
        key("xoxb-12-", 24),
        key("xoxc-12-", 24),
        key("xoxd-a%2F", 24),
        key("AKIA", 16),
        key("AIza", 35),
        key("ya29.", 30),
        key("eyJhbGciOi.eyJzdWIi.", 20),
    ];
    let mut secrets: Vec<_> = keys.into_iter().map(|key| (key, "[KEY]")).collect();
    let others = [
        ("ops.lead+pager@mail.example.co.uk", "[EMAIL]"),
        ("jürgen@büro.example", "[EMAIL]"),
        ("+1 202 555 0143", "[PHONE]"),
        ("+442079460958", "[PHONE]"),
        ("+49 (0)30 1234567", "[PHONE]"),
        ("(202) 555-0177", "[PHONE]"),
        ("202-555-0143", "[PHONE]"),
        ("+1\u{2011}202\u{2011}555\u{2011}0143", "[PHONE]"),
        ("202 555 0143", "[PHONE]"),
        ("202.555.0143", "[PHONE]"),
        ("020 7946 0958", "[PHONE]"),
        ("01 99 00 12 34", "[PHONE]"),
        ("0123456789abcdef0123456789ABCDEF", "[HEX]"),
        ("/home/someone/.ssh/id", "[PATH]"),
        ("/root/notes", "[PATH]"),
        ("/Users/Some One/Documents/a.txt", "[PATH]"),
        ("/mnt/c/Users/someone", "[PATH]"),
        (r"C:\Users\Some One\notes.txt", "[PATH]"),
        ("/data/home/someone", "[PATH]"),
        (r"\\wsl$\Ubuntu\home\someone", "[PATH]"),
        ("d:/users/someone", "[PATH]"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----",
            "[PRIVATE KEY]",
        ),
    ];
    secrets.extend(others.map(|(secret, placeholder)| (secret.to_owned(), placeholder)));
    secrets
}

#[test]
fn each_kind_of_secret_is_replaced_even_before_a_full_stop() {
    for (secret, placeholder) in secrets() {
        assert_eq!(
            redact(&format!("Use {secret}. Done")),
            format!("Use {placeholder}. Done"),
            "{secret}"
        );
    }
}

#[test]
fn secrets_that_only_their_context_gives_away_are_replaced() {
    for (text, expected) in [
        ("postgres://app:p4ss!w@rd@db.example.com/main", "postgres://[CREDS]@db.example.com/main"),
        ("redis://:hunter@cache", "redis://[CREDS]@cache"),
        ("https://sometoken@git.example.com/a", "https://[CREDS]@git.example.com/a"),
        ("http://host:8080/?to=a@example.com", "http://host:8080/?to=[EMAIL]"),
        ("password=letmein ok", "password=[SECRET] ok"),
        (r#"{"db_password": "two words"}"#, r#"{"db_password": [SECRET]}"#),
        ("aws_secret_access_key = abc/DEF", "aws_secret_access_key = [SECRET]"),
        ("aws_secret_access_key: abc/K7DEF", "aws_secret_access_key: [SECRET]"),
        ("AWS secret access key: abcdefghij/KLMNOPQRST", "AWS secret access key: [SECRET]"),
        (r#""SecretAccessKey": "abc/K7DEF" }"#, r#""SecretAccessKey": [SECRET] }"#),
        ("token_secret: Zx9fake", "token_secret: [SECRET]"),
        ("private_key: Zx9fake", "private_key: [SECRET]"),
        ("PASSWORD => 'letmein'", "PASSWORD => [SECRET]"),
        ("token := letmein", "token := [SECRET]"),
        ("<password>letmein</password>", "<password>[SECRET]</password>"),
        ("| password | hunter22 |", "| password | [SECRET] |"),
        ("curl -s -u admin:letmein host", "curl -s -u [CREDS] host"),
        ("/maps?key=abc123def456&z=1", "/maps?key=[KEY]&z=1"),
        ("cc -I/home/someone/include", "cc -I[PATH]"),
        ("Phone: 98765 43210", "Phone: [PHONE]"),
        ("mobile 612 34 56 78", "mobile [PHONE]"),
        ("The password is hunter22 today", "The password is [SECRET] today"),
        ("token: 9f8Ab77q", "token: [SECRET]"),
        ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer [KEY]"),
        ("phone: 2025550143", "phone: [PHONE]"),
        ("file:///home/someone/a", "file://[PATH]"),
        ("-----BEGIN PRIVATE KEY-----\ncut off", "[PRIVATE KEY]"),
        (&format!("{}\nAB==\n-----END PRIVATE KEY----- rest", key("", 64)), "[PRIVATE KEY] rest"),
        (&format!("密钥{}です", key("sk-", 20)), "密钥[KEY]です"),
    ] {
        assert_eq!(redact(text), expected);
    }
}

#[test]
fn ordinary_text_survives() {
    for text in [
        "2026-02-16",
        "2026-02-16 10:30:00",
        "2026-02-16T10:30:00+01:00",
        "16.02.2026",
        "02/16/2026 1030",
        "192.168.10.20",
        "192.168.100.2000",
        "10.0.0.1:8080",
        "openclaw@2026.9.6",
        "v1.234.567.8901",
        "1,234,567,890 rows",
        "1798169449138",
        "4294967296 bytes",
        "0.123456789012",
        "+0.12345678",
        "+12.3456789",
        "ports 8080 8081 8082",
        "sizes 128 256 1024",
        "limits 100 200 3000",
        "the call took 1500000 ms",
        "call on 20260115",
        "mobile 2026-01-15",
        "token budget=4000",
        "token sha256",
        "pk_customer_identifier",
        "docker run -u 1000:1000",
        "/items?key=name",
        "commit 3d3c42e",
        "123e4567-e89b-12d3-a456-426614174000",
        "task-management-system",
        "sk-learn-based-tool",
        "pk_order_items",
        "ghp_ prefix",
        "AKIA is a prefix",
        "eyJ starts it",
        "https://example.com/home/page",
        "/etc/nginx/nginx.conf",
        r"C:\Program Files\App",
        "ssh://host:22/repo",
        "max_tokens=400",
        "The password is rotated monthly",
        "token: expired",
        "bearer authentication",
        "the token 2026-02-16",
        "-----BEGIN PUBLIC KEY-----",
        "ping @oncall",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn control_characters_neither_survive_nor_hide_a_secret() {
    assert_eq!(redact("a\u{1b}[31m\n\tb\u{202e}"), "a[31m b");
    assert_eq!(redact(&format!("sk-\u{0}{}", key("", 20))), "[KEY]");
    assert_eq!(redact(&format!("word\u{0}{}", key("sk-", 20))), "word [KEY]");
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_secret_is_replaced_wherever_it_stands(before in "[a-z é東,]{0,40}", after in "[a-z é東,]{0,40}", which in 0..secrets().len()) {
        let (secret, placeholder) = &secrets()[which];
        let redacted = redact(&format!("{before} {secret}, {after}"));
        prop_assert!(redacted.contains(placeholder) && !redacted.contains(secret.as_str()), "{}", redacted);
    }

    #[test]
    fn any_text_comes_out_without_control_characters(text in "(?s).{0,200}") {
        prop_assert!(!redact(&text).contains(char::is_control));
    }
}
