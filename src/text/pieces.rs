//! Cuts a note into pieces that are short enough to be shown whole, and that make sense alone.

use super::outline::{Item, Kind};
use super::{format, outline};

/// A longer item is cut between its sentences.
const LONG_ITEM: usize = 300;
/// An item this short says little without its neighbours.
const SHORT_ITEM: usize = 20;
const MOST_CONTEXT: usize = 160;
const MOST_HEADINGS: usize = 80;

#[derive(Debug, PartialEq)]
pub struct Piece {
    pub heading: String,
    /// Its context, then its own lines.
    pub lines: Vec<String>,
}

/// As JavaScript counts it.
pub fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Neighbours share a piece up to `size`; with 0, each item has its own. No piece's heading and
/// lines are longer than `most` together. Lines that are not `is_allowed` are left out.
pub fn cut(note: &str, size: usize, most: usize, is_allowed: impl Fn(&str) -> bool) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    // What the last piece's items stand under, and the lengths of its own text and of its last item.
    let (mut under, mut filled, mut last_length) = (Vec::new(), 0, 0);
    let items = outline::items(note);
    for (position, item) in items.iter().enumerate() {
        let leads_on =
            items.get(position + 1).and_then(|next| next.context.last()) == Some(&item.lines[0]);
        // A short parent or introduction stands in each piece below it.
        if leads_on && item.lines.len() == 1 && length(item.lines[0]) <= MOST_CONTEXT / 2 {
            continue;
        }
        let headings: Vec<_> =
            item.headings.iter().copied().filter(|line| is_allowed(line)).collect();
        let heading = format::shorten(
            &headings[headings.len().saturating_sub(2)..].join(", "),
            MOST_HEADINGS,
        );
        let context: Vec<_> = item.context.iter().filter(|line| is_allowed(line)).collect();
        let share = (MOST_CONTEXT / context.len().max(2) * 2).min(MOST_CONTEXT);
        let context: Vec<_> = context[context.len().saturating_sub(3)..]
            .iter()
            .map(|line| format::shorten(line, share))
            .collect();
        let taken = length(&heading) + context.iter().map(|line| length(line) + 1).sum::<usize>();
        let room = most.saturating_sub(taken).max(SHORT_ITEM);
        for part in parts(item, size.max(LONG_ITEM).min(room - 1), &is_allowed) {
            let own = length(&part) + 1;
            let is_short =
                own.max(last_length) <= SHORT_ITEM * 2 && own.min(last_length) <= SHORT_ITEM;
            let fits = filled + own <= room
                && (filled + own <= size || is_short && filled + own <= LONG_ITEM / 2);
            match pieces
                .last_mut()
                .filter(|last| fits && last.heading == heading && under == context)
            {
                Some(last) => last.lines.push(part),
                None => {
                    pieces.push(Piece {
                        heading: heading.clone(),
                        lines: [&context[..], &[part]].concat(),
                    });
                    (under, filled) = (context.clone(), 0);
                }
            }
            (filled, last_length) = (filled + own, own);
        }
    }
    pieces
}

/// The item's text in runs of whole sentences, or of lines of code, each at most `most` long.
fn parts(item: &Item<'_>, most: usize, is_allowed: impl Fn(&str) -> bool) -> Vec<String> {
    let lines: Vec<&str> = item.lines.iter().copied().filter(|line| is_allowed(line)).collect();
    let text = lines.join(" ");
    let (units, separator) = match item.kind {
        Kind::Code => (lines, "\n"),
        _ if length(&text) <= most => (vec![text.as_str()], " "),
        _ => (outline::sentences(&text), " "),
    };
    let mut parts: Vec<String> = Vec::new();
    for unit in units.into_iter().flat_map(|unit| within(unit, most)) {
        match parts.last_mut().filter(|part| length(part) + 1 + length(unit) <= most) {
            Some(part) => part.extend([separator, unit]),
            None => parts.push(unit.to_owned()),
        }
    }
    parts
}

/// Cuts at a space where there is one.
fn within(mut text: &str, most: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut used = 0;
        let end = text.char_indices().find(|(_, c)| {
            used += c.len_utf16();
            used > most
        });
        let end = end.map_or(text.len(), |(at, _)| text[..at].rfind(' ').unwrap_or(at));
        let (part, rest) = text.split_at(end);
        text = rest.trim_start();
        Some(part).filter(|part| !part.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(note: &str, size: usize) -> Vec<String> {
        let pieces = cut(note, size, 600, |line| !line.contains("secret"));
        pieces.iter().map(|piece| format!("{}: {}", piece.heading, piece.lines.join("/"))).collect()
    }

    #[test]
    fn a_piece_keeps_its_heading_its_parent_and_its_header() {
        let note = "## Van\n- Brakes\n  - The rear pads are worn and due in May\n  - The secret is here\n\
                    - The tyres were changed at Holt's garage\n## Stock\n| Part | Shelf |\n|-|-|\n| The spare fuse for the pump | B2 |";
        let expected = [
            "Van: - Brakes/- The rear pads are worn and due in May",
            "Van: - The tyres were changed at Holt's garage",
            "Stock: | Part | Shelf |/| The spare fuse for the pump | B2 |",
        ];
        assert_eq!(texts(note, 0), expected);
    }

    #[test]
    fn short_items_stay_together_and_a_size_joins_neighbours() {
        assert_eq!(texts("Buy:\n- milk\n- eggs", 0), [": Buy:/- milk/- eggs"]);
        let note = "- The tyres were changed at Holt's garage\n".repeat(5);
        assert_eq!([0, 90].map(|size| texts(&note, size).len()), [5, 3]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_word_is_kept_and_no_piece_is_too_long(words in proptest::collection::vec("[a-r😀]{1,9}(\\. A|\n- |\n  - | ){1}", 0..400), size in 0..700usize) {
            let pieces = cut(&words.concat(), size, 600, |_| true);
            let all: Vec<_> = pieces.iter().map(|piece| piece.lines.join("\n")).collect();
            proptest::prop_assert!(all.iter().all(|piece| length(piece) <= 600));
            let all = all.join("\n");
            proptest::prop_assert!(words.iter().all(|word| all.contains(word.trim_end_matches(['.', ' ', 'A', '\n', '-']))));
        }
    }
}
