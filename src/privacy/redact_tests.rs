use proptest::prelude::*;

use super::{redact, redact_id};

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
        (&format!("The secret is {}.", "ab12".repeat(8)), "The secret is [HEX]."),
        (&format!("secret: {}", "ab12".repeat(8)), "secret: [SECRET]"),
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

/// `§` stands for the secret, and nothing else may change.
fn assert_only_the_value_goes(value: &str, texts: &[&str]) {
    let failures: Vec<String> = texts
        .iter()
        .filter_map(|text| {
            let redacted = redact(&text.replace('§', value));
            let words = |text: &str| crate::text::words::list(text);
            let mut rest = words(&redacted);
            rest.retain(|word| !["secret", "key", "creds", "phone"].contains(&word.as_str()));
            let mut kept = words(&text.replace('§', " "));
            kept.retain(|word| !["secret", "key", "creds", "phone"].contains(&word.as_str()));
            (rest != kept).then_some(redacted)
        })
        .collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_label_gives_away_a_plain_word_in_any_markup_or_language() {
    assert_only_the_value_goes(
        "marzipan",
        &[
            "MAILPASS=§",
            "smtp_pw: § # mine",
            "export PGPASSWORD='§' && psql",
            "API_TOKEN_STAGING=§",
            "ENV ROOT_PASS §",
            "spring.datasource.password=§",
            "Server=db;Pwd=§",
            "machine nas login kim password §",
            "requirepass §",
            "tool config set gateway.auth.token §",
            "define('DB_PASSWORD', '§');",
            "client.setPassword(\"§\")",
            "<add key=\"MailPassword\" value=\"§\"/>",
            "<dbPassword>§</dbPassword>",
            r#"{"name": "ADMIN_PW", "value": "§"}"#,
            r#"{\"apiKey\":\"§\"}"#,
            "* **Wi-Fi password**: **§**",
            "__Password:__ §",
            "Password for the guest network: §",
            "The door password is §.",
            "user: kim pass: §",
            "## Password\n\n§\n\nMore text",
            "token: >-\n  §\n  §\nnext: 1",
            "| Host | Root password | Port |\n|--|--|--|\n| nas | `§` | 22 |\n| pi | § | 23 |",
            "host,user,password\nnas,kim,§",
            "| **Passphrase** | § |",
            "Wachtwoord: §",
            "Hasło: §",
            "WLAN-Kennwort: §",
            "Senha do roteador: §",
            "パスワード：§",
            "비밀번호: §",
            "密码是§，请保密",
        ],
    );
    assert_only_the_value_goes("plum otter canal", &["Passphrase: §", "password = \"§\" today"]);
    assert_only_the_value_goes("Otter42x", &["§ is the new password.", "Password: now back to §"]);
    assert_only_the_value_goes("plum and Otter42x", &["Password: §"]);
    assert_only_the_value_goes("plum otter canal", &["Seed phrase: §"]);
    assert_only_the_value_goes("gardening", &["Password: §"]);
    assert_only_the_value_goes(
        "4821",
        &["my pin is §", "Alarm PIN: §", "The passcode is § for now"],
    );
}

#[test]
fn a_password_on_a_command_line_or_in_an_address_goes() {
    assert_only_the_value_goes(
        "marzipan",
        &[
            "mysqldump -h db \\\n  -p§ shop",
            "sshpass -p§ ssh -p 22 nas",
            "podman login \\\n  -u ci \\\n  -p § registry",
            "mongosh -u app -p '§'",
            "ldapsearch -D cn=admin -w § uid=kim",
            "unzip -P § a.zip",
            "tool --db-password § --verbose",
            "tool --api-key=§",
            "echo § | sudo -S reboot",
            "CREATE USER kim IDENTIFIED BY '§';",
            "https://cam.example/a?pwd=§&size=2",
            "kim:§@tcp(db)/shop",
        ],
    );
    assert_only_the_value_goes(
        "kim:marzipan",
        &["curl -s \\\n -su§ host", "[\"http://a:81/x\",\"amqp://§@b\"]", "http://a:81,ftp://§@b"],
    );
}

#[test]
fn a_random_token_or_a_phone_number_needs_no_label() {
    let random = "f8Kq2ZxW7pLm4TbR9vYc3HdN";
    assert_only_the_value_goes(&format!("shop_prod_{random}"), &["It takes § now"]);
    assert_only_the_value_goes(&format!("{random}+a/{random}=="), &["It takes § now"]);
    assert_only_the_value_goes(&["sk", "ant", "abc", "def", "ghi"].join("-"), &["It takes § now"]);
    for number in ["0033 1 99 00 12 34", "(+44) 20 7946 0958", "030 / 23125 123", "202/555-0143"] {
        assert_only_the_value_goes(number, &["Kim is on § today"]);
    }
    assert_only_the_value_goes("600123456", &["Teléfono: §", "手机：§"]);
}

#[test]
fn ids_stay_usable_and_secrets_in_them_go() {
    let hex = "0123456789abcdef".repeat(2);
    for id in [&format!("notes/{hex}.md"), "V1StGXR8Z5jdHi6BmyT4xQ", "0171-2345678", "a  b.md"] {
        assert_eq!(redact_id(id), id);
    }
    assert_eq!(redact_id("/home/someone/notes/a.md"), "~/notes/a.md");
    assert_eq!(redact_id(&format!("keys/{}.md", key("ghp_", 36))), "keys/[KEY].md");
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
        "Password: see the vault",
        "Password: changed last week",
        "The password is too short.",
        "The password is wrong.",
        "The password is 12 characters long",
        "Password reset: Tuesday",
        "PASSWORD=$DB_PASSWORD",
        "TOKEN_TTL=3600",
        "PasswordAuthentication no",
        "Use the --password flag",
        "docker login --password-stdin registry",
        "Her secret: patience.",
        "The secret is butter.",
        "The key is consistency.",
        "Key: results",
        "Second pass: cleanup",
        "Boarding pass: window",
        "bypass=cache",
        "cache_key=user_2026_profile",
        "author: Kimberly",
        r#"["password", "username"]"#,
        "| Token | Meaning | |--|--|",
        "We merged 0123456789abcdef0123456789abcdef01234567",
        "AbstractSingletonProxyFactoryBean getUserByIdAndOrgIdOrNull",
        "Meta-Llama-3-70B-Instruct-Q4_K_M text-embedding-3-small x86_64-unknown-linux-gnu",
        "src/main/java/com/Example/HttpClient2Factory backup_20260101T120000Z_full",
        "node:20-alpine3@sha256",
        "ssh -p 2222 nas",
        "maxSkillsPromptChars allowRfc2544BenchmarkRange",
        "Never write a password to disk.",
        "Send `Bearer <token>` first",
        "密码已经修改",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn control_characters_neither_survive_nor_hide_a_secret() {
    assert_eq!(redact("a\u{1b}[31m\n\tb\u{202e}"), "a[31m b");
    assert_eq!(redact(&format!("sk-\u{0}{}", key("", 20))), "[KEY]");
    assert_eq!(redact(&format!("word\u{0}{}", key("sk-", 12))), "word [KEY]");
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_secret_is_replaced_wherever_it_stands(before in "[a-z é東,]{0,40}",
        after in "[a-z é東,]{0,40}", which in 0..secrets().len()) {
        let (secret, placeholder) = &secrets()[which];
        let redacted = redact(&format!("{before} {secret}, {after}"));
        prop_assert!(redacted.contains(placeholder) && !redacted.contains(secret.as_str()), "{}",
            redacted);
    }

    #[test]
    fn any_text_comes_out_without_control_characters(text in "(?s).{0,200}") {
        prop_assert!(!redact(&text).contains(char::is_control));
    }
}
