//! Questions in the notes' own words: a fact is its own query, and a span of it is the answer.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Query;
use crate::privacy::{Key, MemoryText, QueryText};
use crate::text::fold::fold;
use crate::text::outline::Kind;
use crate::text::phrases::{Phrase, PhraseFinder, Searchable};
use crate::text::{outline, words};

pub const ID_PREFIX: &str = "fact-";
const FEWEST_WORDS: f64 = 5.0;
const LONGEST: usize = 400;
/// A list item up to this long is one fact, whatever its sentences.
const ONE_FACT: usize = 200;
const SPAN_WORDS: [usize; 2] = [4, 8];
/// A line, or a label, that recurs in this many notes is routine.
const ROUTINE_NOTES: usize = 3;
/// After a routine label, it takes this many words to name a subject as well.
const WORDS_WITH_SUBJECT: f64 = 10.0;
/// With fewer telling facts than this, the others are asked too.
const ENOUGH_TELLING: usize = 20;
/// Openings that point back to another line, in English, German, French, Spanish and Chinese.
const POINTERS: [&str; 24] = [
    "it ", "it's ", "its ", "they ", "they're ", "their ", "he ", "she ", "this ", "that ",
    "these ", "those ", "both ", "same ", "then ", "er ", "dies ", "cela ", "ça ", "esto ", "它",
    "他们", "这", "那",
];

/// How much asking for a fact says about the memory, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Telling,
    /// Its subject stands in another line.
    Fragment,
    Routine,
}

pub struct Fact {
    pub id: String,
    pub text: MemoryText,
    /// A position among the notes.
    pub note: usize,
    worth: Worth,
}

pub struct Facts<'a> {
    notes: Vec<&'a MemoryText>,
    /// The telling ones first: one of each note, then a second of each, and so on. Within a round
    /// they go by their ids, which are keyed hashes, so any beginning is a fair and steady sample.
    pub all: Vec<Fact>,
    /// Every distinct sentence and item, folded, whether it is a fact or not.
    passages: Vec<Searchable>,
}

/// Scripts without spaces take two or more characters to a word.
fn word_count(text: &str) -> f64 {
    let count = |token: &str| match token.chars().filter(|&c| words::is_unsegmented(c)).count() {
        0 => f64::from(token.contains(char::is_alphabetic)),
        characters => characters as f64 / 2.0,
    };
    text.split_whitespace().map(count).sum()
}

/// Each passage of a note, and whether it can stand as a fact.
fn passages(note: &str) -> Vec<(String, bool)> {
    let mut passages = Vec::new();
    for item in outline::items(note) {
        let text = item.plain();
        let is_whole = item.kind != Kind::Prose && text.len() <= ONE_FACT;
        for passage in if is_whole { vec![text.as_str()] } else { outline::sentences(&text) } {
            // An annotation is not shown to the agent.
            let passage = passage.split("<!--").next().unwrap_or_default().trim();
            let is_fact = item.kind != Kind::Code && word_count(passage) >= FEWEST_WORDS;
            passages
                .push((passage[..passage.floor_char_boundary(LONGEST * 3)].to_owned(), is_fact));
        }
    }
    passages
}

fn id(folded: &str, key: &Key) -> String {
    key.pseudonym("fact", &[folded]).as_str()[..10].to_owned()
}

/// A keyed hash of each distinct sentence and item of a note, in order.
pub fn passage_ids(note: &MemoryText, key: &Key) -> Vec<String> {
    let passages = passages(note.expose());
    let mut ids: Vec<String> = passages.iter().map(|(text, _)| id(&fold(text), key)).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// What a routine line keeps from day to day: all but its numbers, dates and hashes.
fn template(folded: &str) -> String {
    let words = folded.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    let masked = words.map(|word| match word.contains(|c: char| c.is_ascii_digit()) {
        true => word.replace(|c: char| c.is_ascii(), ""),
        false => word.to_owned(),
    });
    masked.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The label of a line such as `Result: all green`, with its colon, and the rest.
fn labelled(folded: &str) -> Option<(&str, &str)> {
    let at = folded.find(':').filter(|&at| folded[..at].split(' ').count() <= 3)?;
    let (label, rest) = folded.split_at(at + 1);
    (!label.contains(|c: char| c.is_ascii_digit())).then_some((label, rest))
}

/// The templates and labels of lines, each with the first few notes in which it stands.
#[derive(Default)]
struct Recurrence<'a>(HashMap<String, HashSet<&'a str>>);

impl<'a> Recurrence<'a> {
    fn add(&mut self, folded: &str, note: &'a str) {
        let label = labelled(folded).map(|(label, _)| label.to_owned());
        for form in label.into_iter().chain([template(folded)]) {
            let notes = self.0.entry(form).or_default();
            notes.extend((notes.len() < ROUTINE_NOTES).then_some(note));
        }
    }

    fn worth(&self, folded: &str) -> Worth {
        let recurs =
            |form: &str| self.0.get(form).is_some_and(|notes| notes.len() >= ROUTINE_NOTES);
        let is_field = |(label, rest)| recurs(label) && word_count(rest) < WORDS_WITH_SUBJECT;
        let points_back = POINTERS.iter().any(|pointer| folded.starts_with(pointer))
            || folded.split(' ').take(4).any(|word| word == "them");
        if recurs(&template(folded)) {
            Worth::Routine
        } else if points_back || labelled(folded).is_some_and(is_field) {
            Worth::Fragment
        } else {
            Worth::Telling
        }
    }
}

/// Short runs of a fact's words, the last first: a snippet that is cut short then earns nothing.
fn spans(fact: &str) -> Vec<&str> {
    let fact = fact.trim_end_matches(|c: char| !c.is_alphanumeric());
    let mut last = ' ';
    let mut is_start = |&(_, c): &(usize, char)| {
        std::mem::replace(&mut last, c) == ' ' || words::is_unsegmented(c)
    };
    let starts: Vec<usize> = fact
        .char_indices()
        .filter(|place| is_start(place))
        .map(|place| place.0)
        .chain([fact.len()])
        .collect();
    let skipped =
        usize::from(fact.chars().filter(|&c| words::is_unsegmented(c)).count() * 2 > starts.len());
    let runs = SPAN_WORDS[skipped..]
        .iter()
        .flat_map(|&words| starts.windows(words + 1).rev().map(move |run| (run[0], run[words])));
    runs.map(|(from, to)| fact[from..to].trim())
        .filter(|span| word_count(span) >= 2.0)
        .chain([fact])
        .collect()
}

impl<'a> Facts<'a> {
    /// Each text comes with the name of its note, which the chunks of one file share.
    pub fn of(notes: &[(&str, &'a MemoryText)], key: &Key) -> Self {
        let read = |note: &(&str, &MemoryText)| -> Vec<_> {
            passages(note.1.expose())
                .into_iter()
                .map(|(text, is_fact)| (fold(&text), text, is_fact))
                .collect()
        };
        let read: Vec<_> = notes.par_iter().map(read).collect();
        let mut distinct: HashMap<String, (usize, Option<String>)> = HashMap::new();
        let mut recurrence = Recurrence::default();
        for (note, passages) in read.into_iter().enumerate() {
            for (folded, text, is_fact) in passages {
                if is_fact {
                    recurrence.add(&folded, notes[note].0);
                }
                let (first, fact) =
                    distinct.entry(folded).or_insert((note, is_fact.then_some(text)));
                fact.take_if(|_| notes[*first].0 != notes[note].0);
            }
        }
        let (mut all, mut passages) = (Vec::new(), Vec::new());
        for (folded, (note, text)) in distinct {
            all.extend(text.map(|text| Fact {
                id: format!("{ID_PREFIX}{}", id(&folded, key)),
                text: MemoryText::new(text),
                note,
                worth: recurrence.worth(&folded),
            }));
            passages.push(Searchable::of_folded(folded));
        }
        all.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let mut rounds = std::collections::BTreeMap::new();
        let in_round = |fact: Fact| {
            let round = rounds.entry((notes[fact.note].0, fact.worth)).or_insert(0);
            *round += 1;
            ((fact.worth, *round), fact)
        };
        let mut all: Vec<_> = all.into_iter().map(in_round).collect();
        all.sort_by_key(|(round, _)| *round);
        let all = all.into_iter().map(|(_, fact)| fact).collect();
        Self { notes: notes.iter().map(|note| note.1).collect(), all, passages }
    }

    /// The facts that redaction leaves as they are, in their notes too: a label may stand a line above.
    pub fn harmless(&self) -> impl Iterator<Item = &Fact> {
        let mut redacted: HashMap<usize, String> = HashMap::new();
        self.all.iter().filter(move |fact| {
            let own = fact.text.expose().split_whitespace().collect::<Vec<_>>().join(" ");
            let note = redacted
                .entry(fact.note)
                .or_insert_with(|| fold(self.notes[fact.note].redacted().as_str()));
            fact.text.redacted().as_str() == own
                && fold(&own).split(' ').all(|word| note.contains(word))
        })
    }

    /// At most `most` questions. Fragments and routine lines are asked only for want of others.
    pub fn sample(&self, most: usize) -> Vec<Query> {
        let telling = self.first_askable(most, Worth::Telling);
        if telling.len() >= ENOUGH_TELLING.min(most) {
            return telling;
        }
        let with_fragments = self.first_askable(most, Worth::Fragment);
        match with_fragments.len() >= ENOUGH_TELLING.min(most) {
            true => with_fragments,
            false => self.first_askable(most, Worth::Routine),
        }
    }

    /// The first `most` that have a span which stands in no other passage.
    fn first_askable(&self, most: usize, least_worth: Worth) -> Vec<Query> {
        let mut facts = self.harmless().take_while(|fact| fact.worth <= least_worth).fuse();
        let mut queries = Vec::new();
        while queries.len() < most {
            let batch: Vec<&Fact> =
                facts.by_ref().take(most.saturating_sub(queries.len()).max(200)).collect();
            if batch.is_empty() {
                break;
            }
            queries.extend(self.questions(&batch));
        }
        queries.truncate(most);
        queries
    }

    pub fn questions(&self, facts: &[&Fact]) -> Vec<Query> {
        let texts: Vec<String> =
            facts.iter().map(|fact| fact.text.expose().chars().take(LONGEST).collect()).collect();
        let candidates: Vec<Vec<&str>> = texts.iter().map(|text| spans(text)).collect();
        let phrases: Vec<Phrase> =
            candidates.iter().flatten().map(|span| Phrase::new(span)).collect();
        let Ok(finder) = PhraseFinder::new(phrases.iter().enumerate()) else { return Vec::new() };
        let holders = |passage: &Searchable| finder.find(passage);
        let mut counts = vec![0; phrases.len()];
        self.passages
            .par_iter()
            .flat_map_iter(holders)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|span| counts[span] += 1);
        let mut counts = counts.into_iter();
        let question = |((fact, text), spans): ((&&Fact, &String), &Vec<&str>)| {
            let own: Vec<usize> = counts.by_ref().take(spans.len()).collect();
            let whole = Searchable::new(text);
            let (span, _) = spans.iter().zip(own).find(|&(span, count)| {
                count == 1 && Phrase::new(span).is_in(&whole) && !span.contains("](")
            })?;
            Some(Query {
                id: fact.id.clone(),
                text: QueryText::private(text),
                expect: vec![MemoryText::new(*span)],
                ..Query::default()
            })
        };
        facts.iter().zip(&texts).zip(&candidates).filter_map(question).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(notes: &[String], most: usize) -> Vec<(String, String)> {
        let texts: Vec<_> = notes.iter().map(MemoryText::new).collect();
        let named: Vec<_> = notes.iter().map(String::as_str).zip(&texts).collect();
        let queries = Facts::of(&named, &Key::new(&[1; Key::BYTES])).sample(most);
        let mut pairs: Vec<_> = queries
            .iter()
            .map(|query| (query.text.expose().to_owned(), query.expect[0].expose().to_owned()))
            .collect();
        pairs.sort();
        pairs
    }

    #[test]
    fn facts_come_from_lists_prose_tables_and_chinese_and_not_from_the_rest() {
        let notes = [
            "# A heading with quite many words\n- The van is parked behind the shed\n- Too short\n- This line stands in both notes\n\
             ```\nsome code with five words\n```\n- The mail goes to ada@example.org every day",
            "- This line stands in both notes\n\nThe bike is parked behind the shed. 温室的锅炉每隔一周保养一次。\n\n\
             | Part | Where |\n|-|-|\n| Spare fuse | on shelf two |",
        ];
        let expected = [
            ("Spare fuse on shelf two", "fuse on shelf two"),
            ("The bike is parked behind the shed.", "bike is parked behind"),
            ("The van is parked behind the shed", "van is parked behind"),
            ("温室的锅炉每隔一周保养一次。", "每隔一周保养一次"),
        ];
        assert_eq!(
            sample(&notes.map(str::to_owned), 150),
            expected.map(|(fact, span)| (fact.to_owned(), span.to_owned()))
        );
    }

    /// A different word for each number.
    fn word(number: usize) -> String {
        number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
    }

    #[test]
    fn routine_lines_and_fragments_are_asked_only_for_want_of_other_facts() {
        let note = |day: usize| {
            let name = word(day);
            format!(
                "- Inbox swept at 0{day}:15, with {day} mails left (run a{day}f)\n\
                 - **Status**: waiting for the {name} parts\n- It was moved to the {name} room\n\
                 - The ladder was lent to farmer {name}\n"
            )
        };
        let notes: Vec<String> = (0..25).map(note).collect();
        let asked = sample(&notes, 150);
        assert!(asked.len() == 25 && asked.iter().all(|fact| fact.0.starts_with("The ladder")));
        assert_eq!([sample(&notes[..10], 150).len(), sample(&notes[..4], 150).len()], [30, 16]);
    }

    #[test]
    fn one_huge_note_does_not_fill_the_sample() {
        let line = |number: usize| format!("- The ladder was lent to farmer {}\n", word(number));
        let mut notes: Vec<String> = (0..29).map(line).collect();
        notes.push((1000..2000).map(line).collect());
        let asked = sample(&notes, 30);
        assert_eq!(
            asked.iter().filter(|fact| notes[29].contains(&format!("{}\n", fact.0))).count(),
            1
        );
    }

    #[test]
    fn one_more_note_displaces_at_most_its_own_facts() {
        let note = |day: usize| {
            (0..5)
                .map(|n| format!("- Crate c{day}x{n} went out to the market\n"))
                .collect::<String>()
        };
        let notes: Vec<String> = (0..101).map(note).collect();
        let (before, after) = (sample(&notes[..100], 150), sample(&notes, 150));
        assert_eq!(after.len(), 150);
        assert!(
            after.iter().filter(|fact| !before.contains(fact)).all(|fact| fact.0.contains("c100x"))
        );
    }
}
