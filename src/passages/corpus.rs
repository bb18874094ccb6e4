//! All the passages of an agent's notes, with their dates and words.

use jiff::civil::Date;

use super::cut::{Passage, cut};
use super::keywords::Keywords;
use super::language::Languages;
use crate::models::encoders::Embedding;
use crate::privacy::MemoryText;

pub struct Note {
    /// As OpenClaw's index spells it.
    pub path: String,
    pub text: MemoryText,
}

pub struct Entry<'a> {
    pub path: &'a str,
    pub passage: Passage<'a>,
    /// Its headings and lead-ins on one line.
    pub context: String,
    /// The date in its note's path, or else in a heading above it.
    pub date: Option<Date>,
    /// Counted through all notes.
    pub section: usize,
}

impl Entry<'_> {
    pub fn embedded_text(&self) -> String {
        format!("{}\n{}", self.context, self.passage.text)
    }
}

pub struct Corpus<'a> {
    pub entries: Vec<Entry<'a>>,
    pub keywords: Keywords,
    pub languages: Languages,
    pub today: Date,
}

impl<'a> Corpus<'a> {
    pub fn new(notes: &'a [Note], today: Date) -> Self {
        let (mut entries, mut keywords) = (Vec::<Entry<'a>>::new(), Keywords::default());
        for Note { path, text } in notes {
            let first_section = entries.last().map_or(0, |last| last.section + 1);
            let written = date_in(path);
            let day = written.map(|date| date.to_string()).unwrap_or_default();
            // A topic's name may stand in the path alone.
            let topic =
                path.trim_start_matches("memory/").trim_end_matches(".md").replace(&day, "");
            let topic = if path == "MEMORY.md" { "" } else { &topic };
            for passage in cut(text.expose()) {
                let context = context_of(&passage, &day);
                keywords.add([topic, &context, passage.text]);
                let mut in_headings = passage.headings.iter().rev().filter_map(|it| date_in(it));
                // Dreaming copies lines of old notes into `MEMORY.md`, and names their source.
                let promoted =
                    passage.text.split_once(" source=memory/").and_then(|it| date_in(it.1));
                let date = written.or(promoted).or_else(|| in_headings.find(|&date| date <= today));
                let section = first_section + passage.section;
                entries.push(Entry { path, passage, context, date, section });
            }
        }
        Self { entries, languages: keywords.languages(), keywords, today }
    }

    /// In notes that are not English, the English model was measured to lose answers.
    pub fn model(&self) -> Embedding {
        if self.languages.is_mostly_english { Embedding::English } else { Embedding::Multilingual }
    }

    /// Grows with the time of writing. What is undated counts as newest, since it is kept current.
    pub fn recency(&self, position: usize) -> (Date, usize) {
        (self.entries[position].date.unwrap_or(Date::MAX), position)
    }
}

/// The note's own `day` is left out, since the path shows it.
fn context_of(passage: &Passage<'_>, day: &str) -> String {
    let without_day = |heading: &String| {
        heading.replace(day, "").trim_matches([' ', '-', '–', '—', ':', ',', '|']).to_owned()
    };
    let parts = passage.headings.iter().map(without_day).chain(passage.lead_ins.iter().cloned());
    parts.filter(|part| part.contains(char::is_alphanumeric)).collect::<Vec<_>>().join(" > ")
}

/// The first date that is written as 2026-06-14.
pub fn date_in(text: &str) -> Option<Date> {
    let at = |(start, _)| Date::strptime("%Y-%m-%d", text.get(start..start + 10)?).ok();
    text.match_indices("20").find_map(at)
}
