//! How a file's columns were read. Answers go by many names, so the store decides which column
//! holds them.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::{Answerability, KnownAnswers, MOST_TEXT_BYTES, Query, TestSet, cells};
use crate::input::records::{MOST_FIELDS, Record};
use crate::privacy::MemoryText;
use crate::text::format::{self, some_of};

/// The usual names for a column of answers, the likeliest to be short quotations first.
const ANSWER_NAMES: &str = "expected expects expected_text expected_content expected_substring \
    expected_contains should_contain must_contain must_include required contains quote expected_answer expected_answers \
    answer answers gold_answer correct_answer reference_answer ideal_answer ideal expected_output \
    expected_response expected_result ground_truth ground_truths gold reference target evidence \
    reference_contexts context contexts";
/// Parts of a name that say "this is what should come back", and parts that say it is not.
const WANTED: [&str; 8] =
    ["expect", "relevant", "gold", "truth", "reference", "should", "correct", "positive"];
const UNWANTED: &str = "retriev actual returned predict got wrong incorrect negative distract \
    irrelevant forbid exclude not stale outdated top";
const MEMORY_WORDS: [&str; 6] = ["doc", "memor", "note", "chunk", "source", "passage"];

#[derive(Default)]
pub struct Columns {
    /// The file's name for each column in use, with ours.
    used: Vec<(String, &'static str)>,
    spare: Vec<Spare>,
    /// Where each query stands in the file.
    places: Vec<String>,
    /// Answers that are known to be quotations, whether or not a note holds them now.
    quoted: HashSet<String>,
    /// The positions of the queries whose answers stand in no note: reworded, or since deleted.
    pub unmatched: Vec<usize>,
    /// What else the reader must know.
    remarks: Vec<String>,
}

/// A column that means nothing to us yet, read both ways for each query.
struct Spare {
    name: String,
    names: Vec<Option<Vec<String>>>,
    texts: Vec<Vec<String>>,
}

impl Columns {
    pub(super) fn of(
        records: &[Record],
        known: &[&'static str],
        remarks: Vec<String>,
    ) -> Result<Self> {
        let places = records.iter().map(|record| record.place.clone()).collect();
        let mut columns = Self { places, remarks, ..Self::default() };
        let mut seen = HashSet::new();
        for record in records {
            for name in record.fields.keys().filter(|&name| seen.insert(name)) {
                match known.iter().find(|&known| known == name) {
                    Some(known) => columns.used.push((record.heading(name).to_owned(), known)),
                    None => columns.spare.push(Spare::of(name, records)),
                }
            }
            ensure!(
                seen.len() <= MOST_FIELDS,
                "{} is past the limit of {MOST_FIELDS} fields",
                record.place
            );
        }
        // The likeliest columns of answers are looked for in the notes, as far as the limit allows.
        let mut answers: Vec<&mut Spare> = columns.spare.iter_mut().collect();
        answers.sort_by_key(|column| column.answer_rank().unwrap_or(usize::MAX));
        let mut room = MOST_TEXT_BYTES;
        for column in answers {
            let bytes = column.texts.iter().flatten().map(String::len).sum();
            match room.checked_sub(bytes) {
                Some(left) => room = left,
                None => column.texts.clear(),
            }
        }
        Ok(columns)
    }

    pub fn adopt_no_more(&mut self) {
        for column in &mut self.spare {
            (column.names, column.texts) = Default::default();
        }
    }

    fn uses(&self, field: &str) -> bool {
        self.used.iter().any(|used| used.1 == field)
    }

    fn adopt(&mut self, position: usize, field: &'static str) -> Spare {
        let column = self.spare.remove(position);
        self.used.push((column.name.clone(), field));
        column
    }
}

impl Spare {
    fn of(name: &str, records: &[Record]) -> Self {
        let each = || records.iter();
        Self {
            name: name.to_owned(),
            names: each().map(|record| cells::names(record, name).unwrap_or_default()).collect(),
            texts: each().map(|record| cells::answers(record, name)).collect(),
        }
    }

    fn all_names(&self) -> impl Iterator<Item = &str> + Clone {
        let is_unwanted = self.name.split('_').any(|part| {
            UNWANTED.split(' ').any(|word| part == word || word.len() > 3 && part.starts_with(word))
        });
        // A priority or a count names memories too, where those are numbered.
        let may_be_numbers = self.is_wanted() && self.answer_rank().is_none()
            || MEMORY_WORDS.iter().any(|word| self.name.contains(word))
            || ["ground_truth", "gold", "answer_id", "answer_ids"].contains(&self.name.as_str());
        let names = self.names.iter().flatten().flatten().map(String::as_str);
        let are_numbers = names.clone().all(|name| name.parse::<f64>().is_ok());
        names.filter(move |_| !is_unwanted && (may_be_numbers || !are_numbers))
    }

    fn is_wanted(&self) -> bool {
        WANTED.iter().any(|word| self.name.contains(word))
    }

    fn answer_rank(&self) -> Option<usize> {
        let squeezed = self.name.replace('_', "");
        ANSWER_NAMES.split(' ').position(|name| name.replace('_', "") == squeezed)
    }
}

fn mostly<T>(items: impl Iterator<Item = T>, holds: impl Fn(T) -> bool) -> bool {
    items.map(|item| if holds(item) { 1 } else { -1 }).sum::<i64>() > 0
}

impl TestSet {
    /// Takes a row's answers for quotations if `was_asked` knows its query with them as `expect`.
    pub fn take_as_quoted(&mut self, was_asked: impl Fn(&Query) -> bool) {
        for column in self.columns.spare.iter().filter(|column| column.answer_rank().is_some()) {
            for (query, texts) in self.queries.iter().zip(&column.texts) {
                let expect = texts.iter().map(MemoryText::new).collect();
                if was_asked(&Query { expect, ..query.clone() }) {
                    self.columns.quoted.extend(texts.iter().cloned());
                }
            }
        }
    }

    /// Every name, and every text, that [`Self::adopt_answer_column`] may ask about.
    pub fn answer_candidates(&self) -> (Vec<&str>, Vec<&str>) {
        let spare = self.columns.spare.iter();
        let answers = spare.clone().filter(|column| column.answer_rank().is_some());
        let texts = answers.flat_map(|column| column.texts.iter().flatten().map(String::as_str));
        let known = self.queries.iter().filter_map(|query| query.answers.as_ref());
        let relevant = known.filter(|known| !known.by_substring).flat_map(|known| &known.relevant);
        let names = spare.flat_map(Spare::all_names).chain(relevant.map(|(name, _)| name.as_str()));
        let doubtful = self.expected_texts_like_names();
        (names.chain(doubtful.clone()).collect(), texts.chain(doubtful).collect())
    }

    /// The texts under `expect`, if most of them are one word, as the name of a file is.
    fn expected_texts_like_names(&self) -> Vec<&str> {
        let texts = self.queries.iter().flat_map(|query| &query.expect).map(MemoryText::expose);
        let is_like_name = |text: &str| !text.contains(' ') && text.contains(char::is_alphabetic);
        if mostly(texts.clone(), is_like_name) { texts.collect() } else { Vec::new() }
    }

    /// Takes a column whose values name memories for `relevant`, and one with a usual name whose
    /// texts stand in the notes for `expect`. Call it before any query is dropped or moved.
    pub fn adopt_answer_column(
        &mut self,
        whole_name: impl Fn(&str) -> Option<String>,
        stands_in_notes: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let is_only_a_name = |text: &str| whole_name(text).is_some() && !stands_in_notes(text);
        ensure!(
            !mostly(self.expected_texts_like_names().into_iter(), is_only_a_name),
            "the test set's `expect` holds the names of notes, and not their words; call that \
             field `relevant`"
        );
        if !self.columns.uses("relevant") && !self.columns.uses("gold_keys") {
            self.adopt_names(|name| whole_name(name).is_some())?;
        }
        let known = self.queries.iter_mut().filter_map(|query| query.answers.as_mut());
        for known in known.filter(|known| !known.by_substring) {
            let names = known.relevant.drain(..).map(|(name, _)| whole_name(&name).unwrap_or(name));
            *known = KnownAnswers::of(names.collect::<Vec<_>>());
        }
        if !self.columns.uses("expect") {
            let quoted = std::mem::take(&mut self.columns.quoted);
            self.adopt_texts(|text| quoted.contains(text) || stands_in_notes(text));
        }
        Ok(())
    }

    fn adopt_names(&mut self, names_a_memory: impl Fn(&str) -> bool) -> Result<()> {
        let spare = &self.columns.spare;
        let mut fitting: Vec<usize> =
            (0..spare.len()).filter(|&at| mostly(spare[at].all_names(), &names_a_memory)).collect();
        if fitting.iter().any(|&at| spare[at].is_wanted()) {
            fitting.retain(|&at| spare[at].is_wanted());
        }
        let Some(&first) = fitting.first() else {
            let is_about_names = |column: &&Spare| {
                column.is_wanted()
                    && !column.names.is_empty()
                    && ["file", "path", "_id"].iter().any(|word| column.name.contains(word))
            };
            let remark = spare.iter().find(is_about_names).map(|column| {
                format!("most values under {} name no memory of the store", quoted(&column.name))
            });
            self.columns.remarks.extend(remark);
            return Ok(());
        };
        if fitting.iter().any(|&at| spare[at].names != spare[first].names) {
            let names: Vec<_> = fitting.iter().map(|&at| quoted(&spare[at].name)).collect();
            bail!(
                "the test set's columns {} each name memories of the store; call the one with the \
                 right answers `relevant`",
                format::list(&names, "and")
            );
        }
        let column = self.columns.adopt(first, "relevant");
        for (query, names) in self.queries.iter_mut().zip(column.names) {
            query.answers = names.map(KnownAnswers::of);
            query.mark_if_unanswerable();
        }
        Ok(())
    }

    fn adopt_texts(&mut self, stands_in_notes: impl Fn(&str) -> bool) {
        let columns = &mut self.columns;
        let ranked = columns.spare.iter().enumerate();
        let mut usual: Vec<_> =
            ranked.filter_map(|(at, column)| Some((column.answer_rank()?, at))).collect();
        usual.retain(|&(_, at)| columns.spare[at].texts.iter().any(|texts| !texts.is_empty()));
        usual.sort_unstable();
        let stands = |texts: &Vec<String>| texts.iter().any(|text| stands_in_notes(text));
        let fits = |&&(_, at): &&(usize, usize)| {
            mostly(columns.spare[at].texts.iter().filter(|texts| !texts.is_empty()), stands)
        };
        let Some(&(_, chosen)) = usual.iter().find(fits) else {
            columns.remarks.extend(usual.first().map(|&(_, at)| {
                format!(
                    "most texts under {} do not stand in the notes, and answers in other words \
                     cannot be matched",
                    quoted(&columns.spare[at].name)
                )
            }));
            return;
        };
        let column = columns.adopt(chosen, "expect");
        for (position, (query, texts)) in self.queries.iter_mut().zip(column.texts).enumerate() {
            if query.answerability() == Some(Answerability::Unanswerable) || texts.is_empty() {
                continue;
            }
            if stands(&texts) {
                query.expect = texts.into_iter().map(MemoryText::new).collect();
            } else {
                columns.unmatched.push(position);
            }
        }
        if !columns.unmatched.is_empty() {
            let places = columns.unmatched.iter().map(|&at| columns.places[at].clone());
            columns.remarks.push(format!(
                "answers that are deleted, or in other words than the notes', cannot be matched ({})",
                some_of(places.collect())
            ));
        }
    }

    /// One line on how the file was read. It quotes no query and no answer.
    pub fn reading(&self) -> String {
        let Columns { used, spare, remarks, .. } = &self.columns;
        let used = used.iter().map(|(heading, field)| match heading == field {
            true => quoted(heading),
            false => format!("{} as `{field}`", quoted(heading)),
        });
        let mut line = format!("Read {}", format::count(self.queries.len(), "query"));
        if used.len() > 0 {
            line += &format!(", using {}", format::list(&used.collect::<Vec<_>>(), "and"));
        }
        if !spare.is_empty() {
            let names = spare.iter().map(|column| quoted(&column.name)).collect();
            line += &format!("; ignored {}", some_of(names));
        }
        remarks.iter().fold(line, |line, remark| line + "; " + remark) + "."
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", format::shorten(name, 40))
}

#[cfg(test)]
mod tests {
    use super::super::file;
    use super::*;

    fn adopt(text: &str) -> Result<TestSet> {
        let mut set = file::parse(text, "csv")?;
        let (names, texts) = set.answer_candidates();
        let asked: Vec<String> = names.into_iter().chain(texts).map(String::from).collect();
        let among = |known: &[&str], value: &str| {
            assert!(asked.iter().any(|asked| asked == value));
            known.contains(&value)
        };
        set.adopt_answer_column(
            |name| among(&["a.md", "b.md", "1", "2"], name).then(|| name.to_owned()),
            |text| among(&["red, then blue", "noon"], text),
        )?;
        Ok(set)
    }

    #[test]
    fn a_column_that_names_memories_is_relevant_unless_it_is_a_count_or_a_result() {
        let set = adopt("question,priority,retrieved,where\nq,1,b.md,a.md\nr,2,a.md,b.md").unwrap();
        assert!(set.queries[0].answers.as_ref().unwrap().includes("a.md", None));
        assert_eq!(
            set.reading(),
            "Read 2 queries, using `question` as `query` and `where` as `relevant`; ignored \
             `priority` and `retrieved`."
        );
        let reading = adopt("query,expected_files\nq,elsewhere/a.md").unwrap().reading();
        assert!(reading.ends_with("`expected_files` name no memory of the store."), "{reading}");
        let error = adopt("query,one,other\nq,a.md,b.md").err().unwrap().to_string();
        assert!(error.contains("`one` and `other`"), "{error}");
    }

    #[test]
    fn names_under_expect_are_refused() {
        let error = adopt("query,expect\nq,a.md\nr,b.md\ns,noon").err().unwrap().to_string();
        assert!(error.contains("call that field `relevant`"), "{error}");
        assert!(adopt("query,expect\nq,1\nr,2").is_ok());
    }

    #[test]
    fn answers_that_stand_in_the_notes_are_expected_and_the_others_are_named_by_line() {
        let set =
            adopt("query,Expected\nq,\"red, then blue\"\nr,midday\ns,contains: noon").unwrap();
        let expected: Vec<_> = set.queries.iter().map(|query| query.expect.len()).collect();
        assert_eq!(expected, [1, 0, 1]);
        assert!(set.reading().ends_with("cannot be matched (line 3)."), "{}", set.reading());

        let set = adopt("query,answer\nq,purple\nr,midday\ns,noon").unwrap();
        assert!(set.queries.iter().all(|query| query.needs_judge()));
        assert!(set.reading().contains("ignored `answer`; most texts under `answer`"));
    }
}
