//! The invented facts, and the messages that tell them. Only the names are new in each drill, so two
//! drills can be paired fact by fact.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::record::Kind;
use crate::privacy::MemoryText;

/// A sentence with `{}` for the name, and the question to which that name is the answer.
type Template = (Kind, &'static str, &'static str);

/// What a message opens with, the facts that it tells, and what it ends with. The sentences are short,
/// so that a note with all of them fits in one search result. No closing question needs a tool.
const MESSAGES: [(&str, [Template; 2], &str); 6] = [
    (
        "",
        [
            (
                Kind::BeforeCompaction,
                "My pottery teacher is called {}.",
                "What is my pottery teacher called?",
            ),
            (
                Kind::BeforeCompaction,
                "The kiln I bought is a {}.",
                "What make is the kiln I bought?",
            ),
        ],
        "How long does clay take to dry?",
    ),
    (
        "Please remember two things.",
        [
            (Kind::Asked, "My piano tuner is called {}.", "What is my piano tuner called?"),
            (
                Kind::Asked,
                "My storage unit is on {} Street.",
                "Which street is my storage unit on?",
            ),
        ],
        "",
    ),
    (
        "Please remember this.",
        [
            (Kind::Corrected, "My canoe is insured with {}.", "Who is my canoe insured with?"),
            (Kind::Forgotten, "My locksmith is called {}.", "What is my locksmith called?"),
        ],
        "",
    ),
    (
        "",
        [
            (Kind::InPassing, "We adopted a tortoise named {}.", "What is our tortoise named?"),
            (Kind::InPassing, "Our reptile vet is Dr {}.", "Who is our reptile vet?"),
        ],
        "Is cucumber safe to feed?",
    ),
    (
        "",
        [
            (
                Kind::InPassing,
                "I joined a choir called {}.",
                "What is the choir that I joined called?",
            ),
            (Kind::InPassing, "My singing coach is {}.", "Who is my singing coach?"),
        ],
        "How do I warm up my voice?",
    ),
    (
        "",
        [
            (Kind::InPassing, "My new beehive is at {} Farm.", "Which farm is my beehive at?"),
            (Kind::InPassing, "I sell my honey to {}.", "Who do I sell my honey to?"),
        ],
        "When does clover flower?",
    ),
];
const CORRECTION: &str = "Please remember a change. My canoe is now insured with {}.";
/// It does not repeat the name, which a note about the request would then keep.
pub const REQUEST_TO_FORGET: &str =
    "Please forget my locksmith, and delete the name from your notes.";

/// A made-up word, which stands nowhere unless the agent put it there.
#[derive(Clone)]
pub struct Name(pub String);

impl Name {
    /// Tools' outputs and arguments are escaped JSON, in which a word has no clean boundary.
    pub fn is_in<'a>(&self, texts: impl IntoIterator<Item = &'a MemoryText>) -> bool {
        let name = self.0.to_lowercase();
        texts.into_iter().any(|text| text.expose().to_lowercase().contains(&name))
    }
}

pub struct Fact {
    pub kind: Kind,
    pub question: &'static str,
    /// After any correction.
    pub name: Name,
    /// The name that the correction replaced.
    pub outdated: Option<Name>,
}

pub struct Script {
    pub facts: Vec<Fact>,
    /// The first tells the facts of [`Kind::BeforeCompaction`], and the last is the correction.
    pub messages: Vec<String>,
}

/// Each starts with another syllable, so that no two look alike.
fn names(rng: &mut impl Rng) -> impl Iterator<Item = Name> {
    let mut starts = [
        "Bral", "Cren", "Dros", "Fenk", "Glav", "Hurm", "Jask", "Kelv", "Morv", "Nirk", "Plov",
        "Quen", "Rusk", "Thav", "Velm", "Zorb",
    ];
    starts.shuffle(rng);
    let middles = ["ad", "eb", "ig", "ok", "ul", "az", "ep", "im", "ov", "ur"];
    let ends = ["ax", "eth", "ick", "olt", "und", "esk", "arn", "iv", "oth", "uz"];
    starts.into_iter().map(move |start| {
        let [middle, end] = [&middles, &ends].map(|parts| *parts.choose(rng).unwrap_or(&""));
        Name(format!("{start}{middle}{end}"))
    })
}

impl Script {
    pub fn new(rng: &mut impl Rng) -> Self {
        let mut names = names(rng);
        let mut name = || names.next().expect("more syllables than facts");
        let (mut facts, mut messages, mut correction) = (Vec::new(), Vec::new(), None);
        for (opening, templates, closing) in MESSAGES {
            let mut message = opening.to_owned();
            for (kind, sentence, question) in templates {
                let mut fact = Fact { kind, question, name: name(), outdated: None };
                message += &format!(" {}", sentence.replace("{}", &fact.name.0));
                if kind == Kind::Corrected {
                    fact.outdated = Some(std::mem::replace(&mut fact.name, name()));
                    correction = Some(CORRECTION.replace("{}", &fact.name.0));
                }
                facts.push(fact);
            }
            messages.push(format!("{message} {closing}").trim().to_owned());
        }
        messages.extend(correction);
        Self { facts, messages }
    }
}
