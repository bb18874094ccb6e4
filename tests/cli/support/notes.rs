//! A fictional owner's daily notes: nine months of them, each on several unrelated matters.

use jiff::{SignedDuration, Timestamp};

use super::Sandbox;

pub const WORKSPACE: &str = "home/.openclaw/workspace";
/// How old each note is, in days.
pub const AGES: [i64; 10] = [1, 4, 12, 60, 90, 120, 150, 190, 230, 270];
const PEOPLE: [&str; 10] =
    ["Odile", "Tomasz", "Priya", "Henrik", "Amara", "Lucio", "Wren", "Farid", "Ingrid", "Kofi"];
/// A fact and the question about it, for any person and answer, and then ten answers.
const MATTERS: [(&str, &str, &str); 10] = [
    (
        "P has been learning to play the A, and practises most evenings after the shop closes.",
        "Which instrument is P learning?",
        "cello oboe banjo harp tuba sitar flute accordion mandolin bassoon",
    ),
    (
        "P flew to A for a long weekend, and came back with a cold and far too many postcards.",
        "Where did P fly for a weekend?",
        "Lisbon Tallinn Krakow Seville Bergen Naples Ghent Porto Riga Lyon",
    ),
    (
        "P is allergic to A, so it must stay off the menu whenever we cook for the whole team.",
        "What is P allergic to?",
        "walnuts shrimp celery sesame mustard kiwi lupin peanuts almonds oysters",
    ),
    (
        "P adopted a rescue dog called A, who sleeps under the counter on quiet afternoons.",
        "What is the name of P's dog?",
        "Biscuit Pepper Moss Juniper Radish Comet Pickle Fennel Tango Waffles",
    ),
    (
        "P drives an old A, which failed its inspection twice and still leaks a little oil.",
        "What car does P drive?",
        "Volvo Skoda Peugeot Subaru Datsun Lancia Renault Mazda Trabant Vauxhall",
    ),
    (
        "P painted the kitchen A after weeks of samples, and now regrets not doing the hall.",
        "What colour did P paint the kitchen?",
        "ochre teal crimson lilac indigo saffron mauve turquoise olive magenta",
    ),
    (
        "P studied A at university before giving it up to work with plants and people.",
        "What did P study at university?",
        "geology dentistry linguistics astronomy archaeology economics pharmacy theology robotics zoology",
    ),
    (
        "P spends every Sunday morning at the A club, whatever the weather is doing.",
        "Which club does P go to on Sundays?",
        "rowing fencing archery curling badminton climbing judo croquet sailing lacrosse",
    ),
    (
        "P grows prize A on the allotment by the railway, and gives most of them away.",
        "What does P grow on the allotment?",
        "leeks dahlias marrows gooseberries parsnips artichokes pumpkins turnips rhubarb courgettes",
    ),
    (
        "P collects antique A, and has run out of shelves for them in the spare room.",
        "What does P collect?",
        "thimbles compasses typewriters barometers inkwells globes lanterns teapots cameras clocks",
    ),
];

pub fn day(age: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * age)).strftime("%Y-%m-%d").to_string()
}

fn fact(note: usize, matter: usize) -> (String, String, &'static str) {
    let (fact, question, answers) = MATTERS[matter];
    let (person, answer) = (PEOPLE[(note + matter) % 10], answers.split(' ').nth(note).unwrap());
    let fill =
        |text: &str| text.replace("P ", &format!("{person} ")).replace("P'", &format!("{person}'"));
    (
        fill(fact)
            .replace(" A", &format!(" {answer}"))
            .replace(&format!(" {answer}mara"), " Amara"),
        fill(question),
        answer,
    )
}

impl Sandbox {
    /// Writes the notes and `questions.csv`, and gives each question with its answer, note by note.
    pub fn daily_notes(&self) -> Vec<(String, &'static str)> {
        let mut questions = Vec::new();
        for (note, age) in AGES.into_iter().enumerate() {
            let list = |matters: std::ops::Range<usize>| {
                matters.map(|matter| format!("- {}\n", fact(note, matter).0)).collect::<String>()
            };
            let text = format!(
                "# {}\n\n## Morning\n{}\n## Evening\n{}",
                day(age),
                list(0..5),
                list(5..10)
            );
            self.write(&format!("{WORKSPACE}/memory/{}.md", day(age)), text);
            questions.extend(
                [note % 3, 3 + note % 4, 9 - note % 2]
                    .map(|matter| fact(note, matter))
                    .map(|fact| (fact.1, fact.2)),
            );
        }
        self.write_questions("questions.csv", &questions);
        questions
    }

    pub fn write_questions(&self, name: &str, questions: &[(impl AsRef<str>, &str)]) {
        let rows: String = questions
            .iter()
            .map(|(query, answer)| format!("{},{answer}\n", query.as_ref()))
            .collect();
        self.write(name, format!("query,expect\n{rows}"));
    }
}
