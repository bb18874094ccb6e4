//! Which languages the notes are in, and when two words count as one.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use crate::text::words;

/// Function words, which tell a language and say nothing of a subject. Polish has no stemmer.
const FUNCTION_WORDS: [(Option<Algorithm>, &str); 14] = [
    (
        Some(Algorithm::German),
        "der die das und ist nicht ein eine einen einem mit für wird wurde auf zu von dem den im \
         am bei nach sind hat haben wir ich wie wann wo wer warum welche welcher welches was es",
    ),
    (
        Some(Algorithm::French),
        "le la les et est une un du des de pour dans sur avec au aux pas que qui quel quelle \
         quand où comment pourquoi nous je ce il",
    ),
    (
        Some(Algorithm::Spanish),
        "el la los las es una un por para con del de que se en y al qué cuál cuándo dónde cómo \
         quién está fue",
    ),
    (
        Some(Algorithm::Portuguese),
        "o os não um uma em de que se para com por da dos na é foi qual quando onde como quem",
    ),
    (
        Some(Algorithm::Italian),
        "il di che per è un una la le con del della non sono gli nel quale quando dove chi perché",
    ),
    (
        Some(Algorithm::Dutch),
        "de het een van niet voor en op met zijn wordt dat wat waar wanneer wie hoe welke",
    ),
    (Some(Algorithm::Swedish), "och att är på en ett det som för inte av till vad när vem hur"),
    (Some(Algorithm::Danish), "og er på en et det som ikke af til hvad hvor hvornår hvem blev"),
    (Some(Algorithm::Norwegian), "og er på en et det som ikke av til hva hvor når hvem ble"),
    (Some(Algorithm::Finnish), "ja ei että se oli ovat kun mutta myös mikä missä milloin kuka"),
    (Some(Algorithm::Turkish), "ve bir bu için ile da de değil ne nerede hangi kim nasıl"),
    (Some(Algorithm::Romanian), "și în este cu pe nu la de un pentru care ce unde când cine"),
    (Some(Algorithm::Hungarian), "az és hogy nem egy van volt meg mi hol mikor ki melyik"),
    (None, "się nie jest na w z że od po czy jak gdzie kiedy kto jaki jaka"),
];
/// Those of scripts that tell their language by themselves.
const OTHER_FUNCTION_WORDS: &str = "и в во не на с со по к у о об от до из за для что это как где \
    когда кто почему зачем какой какая какое какие каком какую сколько чем мы я он она они ли бы \
    был была было были есть наш наша мой моя а но или \
    的 了 是 在 哪 什 么 吗 呢 个 我 们 你 谁 怎 和 有 这 那 の は を に が で と か す ま";

/// For each function word, one bit for each language in [`FUNCTION_WORDS`] that has it.
fn languages_of(word: &str) -> u16 {
    static TABLE: LazyLock<HashMap<&str, u16>> = LazyLock::new(|| {
        let mut table = HashMap::new();
        for (position, (_, list)) in FUNCTION_WORDS.iter().enumerate() {
            list.split_whitespace().for_each(|w| *table.entry(w).or_default() |= 1 << position);
        }
        table
    });
    TABLE.get(word).copied().unwrap_or_default()
}

pub fn is_latin(word: &str) -> bool {
    word.chars().all(|c| c < '\u{370}' || ('\u{1e00}'..='\u{1eff}').contains(&c))
}

/// English is always taken to be among the notes' languages.
pub struct Languages {
    /// The commonest other one in the Latin script, as its place in [`FUNCTION_WORDS`].
    other: Option<usize>,
    pub is_mostly_english: bool,
}

impl Languages {
    /// `vocabulary` is each word of the notes, and how often it occurs.
    pub fn of<'a>(vocabulary: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let (mut all, mut other_script, mut english) = (0, 0, 0);
        let mut counts = [0; FUNCTION_WORDS.len()];
        for (word, count) in vocabulary.filter(|entry| entry.0.starts_with(char::is_alphabetic)) {
            all += count;
            if !is_latin(word) {
                other_script += count;
            } else if words::is_stop_word(word) {
                english += count * usize::from(word.len() > 2);
            } else if word.len() > 1 {
                let languages = languages_of(word);
                let own =
                    counts.iter_mut().enumerate().filter(|(bit, _)| languages >> bit & 1 == 1);
                own.for_each(|(_, sum)| *sum += count);
            }
        }
        let (other, most) =
            counts.into_iter().enumerate().max_by_key(|it| it.1).unwrap_or_default();
        Self {
            other: (most * 8 > english).then_some(other),
            is_mostly_english: most <= english && other_script * 3 <= all,
        }
    }

    pub fn is_stop_word(&self, word: &str) -> bool {
        let is_listed = |word: &str| OTHER_FUNCTION_WORDS.split_whitespace().any(|it| it == word);
        let is_pair =
            || word.chars().all(|c| c > '\u{3000}' && is_listed(c.encode_utf8(&mut [0; 4])));
        words::is_stop_word(word)
            || self.other.is_some_and(|other| languages_of(word) >> other & 1 == 1)
            || !is_latin(word) && (is_listed(word) || is_pair())
    }

    /// What the notes' words are compared with, for one word of a query.
    pub fn forms(&self, word: &str) -> Forms {
        let other = self.other.and_then(|other| FUNCTION_WORDS[other].0);
        let algorithms = match word.chars().next().unwrap_or_default() {
            _ if !word.chars().all(char::is_alphabetic) => vec![],
            '\u{370}'..='\u{3ff}' => vec![Algorithm::Greek],
            '\u{400}'..='\u{4ff}' => vec![Algorithm::Russian],
            '\u{600}'..='\u{6ff}' => vec![Algorithm::Arabic],
            _ if is_latin(word) => [Algorithm::English].into_iter().chain(other).collect(),
            _ => vec![],
        };
        let stemmers = algorithms.into_iter().map(Stemmer::create);
        let stems: Vec<_> = stemmers.map(|it| (it.stem(word).into_owned(), it)).collect();
        let has_parts = !stems.is_empty() && (self.other.is_some() || !is_latin(word));
        let (letters, stem) = (Letters::of(word), stems.last().map_or(word, |stem| &stem.0));
        let in_stem = letters.all & Letters::of(stem).all;
        Forms { word: word.to_owned(), stems, has_parts, letters, in_stem }
    }
}

/// Enough of a word to rule out nearly every comparison with it.
#[derive(Clone, Copy)]
pub struct Letters {
    first: Option<char>,
    /// One bit for each letter.
    all: u64,
}

impl Letters {
    pub fn of(word: &str) -> Self {
        let all = word.chars().fold(0, |all, c| all | 1 << (c as u32 % 64));
        Self { first: word.chars().next(), all }
    }
}

pub struct Forms {
    word: String,
    stems: Vec<(String, Stemmer)>,
    /// Outside English, a stemmer misses compounds and many endings.
    has_parts: bool,
    letters: Letters,
    in_stem: u64,
}

impl Forms {
    /// Where this is false, the likeness is 0.
    pub fn could_match(&self, other: Letters) -> bool {
        let could_be_within = self.in_stem & !other.all == 0 || other.all & !self.letters.all == 0;
        other.first == self.letters.first || self.has_parts && could_be_within
    }

    /// 1 for the same word or stem, less for a shared part, and 0 for another word.
    pub fn likeness(&self, word: &str) -> f32 {
        const SHARED_PART: f32 = 0.5;
        const SHORTEST_PART: usize = 5;
        if word == self.word {
            return 1.0;
        }
        let Some((stem, _)) = self.stems.last() else { return 0.0 };
        let shared = word.chars().zip(self.word.chars()).take_while(|(a, b)| a == b).count();
        // Stemming every word of the notes would be slow. A stemmer changes endings and accents.
        let has_accents =
            || word.chars().chain(self.word.chars()).any(|c| ('À'..'\u{400}').contains(&c));
        let could_share = shared > 0 && (shared >= stem.chars().count().min(3) || has_accents());
        if could_share && self.stems.iter().any(|(stem, stemmer)| stemmer.stem(word) == *stem) {
            return 1.0;
        }
        let is_within = |(part, whole): (&str, &str)| {
            part.len() < whole.len()
                && whole.contains(part)
                && part.chars().count() >= SHORTEST_PART
        };
        let is_related = || {
            shared >= SHORTEST_PART
                || [(&stem[..], word), (&self.word, word), (word, &self.word)]
                    .into_iter()
                    .any(is_within)
        };
        if self.has_parts && is_related() { SHARED_PART } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn languages(text: &str) -> Languages {
        Languages::of(text.split(' ').map(|word| (word, 1)))
    }

    #[test]
    fn words_are_stemmed_in_the_language_of_the_notes() {
        let english = languages("the backup runs and the disk is full");
        let german = languages("die sicherung läuft und der speicher ist voll");
        let russian = languages("копия создаётся ночью on disk");
        let all = [&english, &german, &russian];
        assert_eq!(all.map(|notes| notes.is_mostly_english), [true, false, false]);
        for (notes, asked, written, likeness) in [
            (&english, "restoring", "restored", 1.0),
            (&english, "report", "reportage", 0.0),
            (&english, "v12", "v12s", 0.0),
            (&english, "копию", "копия", 1.0),
            (&german, "häuser", "haus", 1.0),
            (&german, "backups", "backup", 1.0),
            (&german, "steuer", "hundesteuer", 0.5),
            (&german, "hundesteuer", "steuer", 0.5),
        ] {
            assert_eq!(notes.forms(asked).likeness(written), likeness, "{asked}");
            assert!(notes.forms(asked).could_match(Letters::of(written)), "{asked}");
        }
        assert!(german.is_stop_word("die") && !english.is_stop_word("die"));
        assert!(english.is_stop_word("什么") && !english.is_stop_word("文件"));
    }
}
