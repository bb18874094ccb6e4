//! The messages of git's smart HTTP protocol, in pkt-lines. No error here quotes the server.

use std::collections::HashMap;

use anyhow::{Result, bail};
use git2::Oid;
use gix_packetline::PacketLineRef;
use gix_packetline::blocking_io::encode;
use gix_packetline::decode::{
    Stream, {self},
};

pub type References = HashMap<String, Oid>;

/// A request in protocol version 2.
pub fn command(name: &str, arguments: &[String]) -> Result<Vec<u8>> {
    let mut request = Vec::new();
    encode::text_to_write(format!("command={name}").as_bytes(), &mut request)?;
    encode::delim_to_write(&mut request)?;
    for argument in arguments {
        encode::text_to_write(argument.as_bytes(), &mut request)?;
    }
    encode::flush_to_write(&mut request)?;
    Ok(request)
}

/// The old id is zero, so this can create a branch and never move one.
pub fn creation(reference: &str, commit: Oid, pack: &[u8]) -> Result<Vec<u8>> {
    let mut request = Vec::new();
    encode::data_to_write(
        format!("{} {commit} {reference}\0report-status", "0".repeat(40)).as_bytes(),
        &mut request,
    )?;
    encode::flush_to_write(&mut request)?;
    request.extend(pack);
    Ok(request)
}

/// The data lines of a reply.
fn lines(mut reply: &[u8]) -> Result<Vec<&[u8]>> {
    let mut lines = Vec::new();
    while !reply.is_empty() {
        let Ok(Stream::Complete { line, bytes_consumed }) = decode::streaming(reply) else {
            bail!("the git server's reply is cut short, or is not git's protocol")
        };
        match line {
            PacketLineRef::Data(data) if data.starts_with(b"ERR ") => {
                bail!("the git server reported an error")
            }
            PacketLineRef::Data(data) => lines.push(data),
            _ => {}
        }
        reply = &reply[bytes_consumed..];
    }
    Ok(lines)
}

pub fn text_lines(reply: &[u8]) -> Result<Vec<String>> {
    Ok(lines(reply)?
        .into_iter()
        .map(|line| String::from_utf8_lossy(line).trim_end().to_owned())
        .collect())
}

pub fn references(reply: &[u8]) -> Result<References> {
    let reference = |line: &String| {
        let mut fields = line.split([' ', '\0']);
        let id = fields.next().filter(|id| id.len() == 40).and_then(|id| Oid::from_str(id).ok())?;
        Some((fields.next()?.to_owned(), id))
    };
    Ok(text_lines(reply)?.iter().filter_map(reference).collect())
}

pub fn pack(reply: &[u8]) -> Result<Vec<u8>> {
    let mut pack = Vec::new();
    for line in
        lines(reply)?.into_iter().skip_while(|line| line.trim_ascii_end() != b"packfile").skip(1)
    {
        match line {
            [1, data @ ..] => pack.extend(data),
            [2, ..] => {}
            _ => bail!("the git server failed while sending the repository"),
        }
    }
    if pack.is_empty() {
        bail!("the git server sent no objects");
    }
    Ok(pack)
}

/// A refusal comes under HTTP 200, so success must be read from both lines.
pub fn check_push(reply: &[u8], reference: &str) -> Result<()> {
    let lines = text_lines(reply)?;
    let says = |expected: &str| lines.iter().any(|line| line == expected);
    if says("unpack ok") && says(&format!("ok {reference}")) {
        return Ok(());
    }
    let known = [
        ("workflow", "the token lacks the workflow scope; run `gh auth refresh -s workflow`"),
        (
            "missing necessary objects",
            "your fork is too far from the destination; sync it on the forge",
        ),
        ("hook declined", "a hook declined it; check the rules of your fork"),
        ("", "check the branch rules of your fork, and that the token may push to it"),
    ];
    let advice =
        known.iter().find(|(sign, _)| lines.join("\n").contains(sign)).map_or("", |known| known.1);
    bail!("the push was refused: {advice}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_push_needs_both_confirmations() {
        assert!(check_push(b"000eunpack ok\n0009ok r\n0000", "r").is_ok());
        for reply in [
            &b""[..],
            b"000eunpack ok\n0000",
            b"000eunpack ok\n000cng r no\n0000",
            b"0009ok r\n0000",
        ] {
            assert!(check_push(reply, "r").is_err());
        }
    }

    #[test]
    fn only_the_first_side_band_is_the_pack() {
        assert_eq!(
            pack(b"0011shallow-info\n0001000dpackfile\n0007\x01PA0006\x02x0007\x01CK0000").unwrap(),
            b"PACK"
        );
        for reply in [
            &b"000dpackfile\n0007\x01PA0006\x03x"[..],
            b"0009ERR x",
            b"",
            b"000dpackfile\n00ff\x01PA",
        ] {
            assert!(pack(reply).is_err());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_reply_that_was_cut_never_passes_for_a_whole_push(cut in 0usize..23) {
            prop_assert!(check_push(&b"000eunpack ok\n0009ok r\n"[..cut], "r").is_err());
        }
    }
}
