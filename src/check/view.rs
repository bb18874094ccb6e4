//! A check on one small screen, and on a page with every miss.

use super::record::{Band, Cause, Check, Source};
use super::summary::{CauseCount, CheckSummary, ItemSummary, Tally};
use super::{pairing, quote, wording};
use crate::record::{Finding, codes};
use crate::store::Invocation;
use crate::text::format;
use crate::view::{self, Bar, Document, HOW_INTERVALS_READ, Interval, Intervals};

const COLUMNS: usize = 80;
/// Of 24, with one for the command and one for the prompt.
const ROWS: usize = 22;

pub struct CheckView<'a> {
    check: &'a Check,
    summary: &'a CheckSummary,
    invocation: &'a Invocation,
    /// The source of the questions that lead, and of those the ones that search must find.
    source: Source,
    searched: Tally,
}

/// What a screen that is too long gives up, in that order.
#[derive(Clone, Copy)]
struct Room {
    examples: usize,
    has_gaps: bool,
    causes: usize,
    remarks: usize,
}

fn example(item: &ItemSummary, width: usize) -> Option<String> {
    let note = item.miss.as_ref().and_then(|miss| miss.note.as_ref());
    let name = note.map(|note| {
        format!(" ({})", format::shorten(note.id.rsplit('/').next().unwrap_or_default(), 20))
    });
    let name = name.unwrap_or_default();
    let room = width.saturating_sub(name.chars().count() + 2).max(12);
    Some(format!(
        "\"{}\"{name}",
        format::fit(&item.question.as_ref()?.as_str().replace('`', ""), room)
    ))
}

fn miss(page: &mut Document, item: &ItemSummary) {
    let (Some(miss), Some(question)) = (&item.miss, &item.question) else { return };
    let detail = miss.detail.as_ref().map(|detail| format!(" Here, {detail}.")).unwrap_or_default();
    page.fold(question.as_str(), |inside| {
        inside.hint(format!("Question {}.{detail}", item.id)).side_by_side(
            |written| {
                quote::print(written.heading("Where the answer is written"), miss.note.as_slice())
            },
            |shown| quote::print(shown.heading("What the agent was shown"), &miss.shown),
        );
    });
}

impl<'a> CheckView<'a> {
    pub fn new(check: &'a Check, summary: &'a CheckSummary, invocation: &'a Invocation) -> Self {
        let source = pairing::sources(check)[0];
        Self { check, summary, invocation, source, searched: wording::searched(check, source) }
    }

    fn bars(&self) -> Vec<Bar> {
        let groups = &self.searched.by_age;
        let groups = groups.iter().filter(|_| groups.iter().any(|group| group.band.is_dated()));
        let groups = groups.filter(|group| group.band != Band::Nowhere);
        groups.map(|group| Bar::new(group.band.words(), group.found, group.questions)).collect()
    }

    /// The findings that say more than a cause's own line: faults of the set-up, and the others.
    fn findings(&self) -> (Vec<&Finding>, Vec<&Finding>) {
        let is_told = |finding: &&Finding| {
            let causes = self.check.all_items().filter_map(|item| item.cause());
            causes.map(Cause::meaning).any(|meaning| meaning == finding.message)
        };
        let findings = self.check.header.findings.iter().filter(|finding| !is_told(finding));
        findings.partition(|finding| codes::is_of_set_up(&finding.code))
    }

    fn caveats(&self) -> impl Iterator<Item = String> {
        let caveats =
            self.check.header.caveats.iter().filter(|caveat| caveat.code != wording::AMBIGUOUS);
        caveats.map(|caveat| caveat.message.clone())
    }

    fn screen_in(&self, width: usize, room: Room) -> String {
        let Self { check, summary, .. } = *self;
        let gap = |screen: &mut Document| _ = room.has_gaps.then(|| screen.gap());
        let (faults, others) = self.findings();
        let mut screen = Document::new(wording::title(check));
        gap(&mut screen);
        screen.items("Fault: ", faults.iter().map(|fault| fault.message.clone()));
        screen
            .paragraphs(wording::headline(check, self.source))
            .paragraphs(wording::extras(check, summary));
        gap(&mut screen);
        screen.bars(self.bars());
        gap(&mut screen);
        screen.paragraphs(
            check
                .conversations
                .iter()
                .filter(|counts| counts.turns > 0)
                .map(wording::conversations),
        );
        gap(&mut screen);

        let causes = &self.searched.causes;
        let (named, rest) = causes.split_at(room.causes.min(causes.len()));
        for (position, CauseCount { code, count }) in named.iter().enumerate() {
            if position == 0 {
                screen.heading("Why it misses");
            }
            let item = summary.items_of(self.source).iter().find(|item| item.cause == Some(*code));
            let item = item.filter(|_| position < room.examples);
            screen.item(format!("{count:>5}  "), code.meaning());
            screen.items("       ", item.and_then(|item| example(item, width.saturating_sub(7))));
        }
        let rest: usize = rest.iter().map(|cause| cause.count).sum();
        screen.items(&format!("{rest:>5}  "), (rest > 0).then(|| "Other causes.".to_owned()));
        gap(&mut screen);

        let mut remarks: Vec<_> =
            others.iter().map(|finding| finding.message.clone()).chain(self.caveats()).collect();
        if remarks.len() > room.remarks.saturating_add(1) {
            let left_out = remarks.split_off(room.remarks).len();
            remarks.push(format!(
                "{} has {left_out} more.",
                Invocation::default().of("show --html page.html")
            ));
        }
        screen.items("Note: ", remarks).item("Next: ", wording::next_step(check, self.invocation));
        screen.screen(width)
    }

    pub fn screen(&self, width: usize) -> String {
        let all = Room { examples: 1, has_gaps: true, causes: usize::MAX, remarks: usize::MAX };
        let tight = Room { has_gaps: false, ..all };
        let rooms =
            (1..=self.searched.causes.len().max(1)).rev().map(|examples| Room { examples, ..all });
        let least = Room { causes: 3, remarks: 1, ..tight };
        let rooms = rooms.chain([tight, Room { causes: 3, ..tight }]);
        let screen = |room| self.screen_in(width.min(COLUMNS), room);
        rooms
            .map(screen)
            .find(|screen| screen.lines().count() <= ROWS)
            .unwrap_or_else(|| screen(least))
    }

    /// What this check saw of each stage that a fact must pass.
    fn stages(&self) -> [[String; 2]; 5] {
        let items = self.check.items_of(self.source);
        let lost = |causes: &[Cause]| {
            items
                .iter()
                .filter(|item| item.cause().is_some_and(|own| causes.contains(&own)))
                .count()
        };
        let (written, counts) = (
            items.len() - lost(&[Cause::NotInNotes]),
            self.check.conversations.filter(|counts| counts.turns > 0),
        );
        let has_drill = self.check.method > 0;
        let unseen = |what: &str| match has_drill {
            true => format!("Not measured here. {} tests {what}.", self.invocation.of("drill")),
            false => "Not measured here.".to_owned(),
        };
        let habit = |verb: &str, count: fn(&crate::record::Conversations) -> usize| {
            counts.map(|own| {
                format!(
                    "It {verb} {} in {} over {} days.",
                    wording::times(count(&own)),
                    format::count(own.turns, "turn"),
                    own.days
                )
            })
        };
        let in_notes = (self.source != Source::OwnWords).then(|| {
            format!("The notes hold {written} of {}.", format::count(items.len(), "answer"))
        });
        let wrote: Vec<_> =
            in_notes.into_iter().chain(habit("wrote notes", |own| own.notes_written)).collect();
        let answered = self
            .summary
            .answers
            .as_ref()
            .map(|answers| format!("A reader answers {} rightly.", answers.correct));
        [
            (
                "1. Written",
                if wrote.is_empty() {
                    unseen("whether the agent notes what it is told")
                } else {
                    wrote.join(" ")
                },
            ),
            (
                "2. Indexed",
                format!(
                    "Search can reach {} of {written}.",
                    written - lost(&[Cause::NotIndexed, Cause::SetUp])
                ),
            ),
            (
                "3. Searched",
                habit("searched", |own| own.searches)
                    .unwrap_or_else(|| unseen("whether the agent looks")),
            ),
            ("4. Shown", format!("A search shows {}.", self.searched.found)),
            (
                "5. Answered",
                answered.unwrap_or_else(|| unseen("whether the agent then answers rightly")),
            ),
        ]
        .map(|(stage, seen)| [stage.to_owned(), seen])
    }

    fn misses(&self, page: &mut Document, source: Source) {
        let items = self.summary.items_of(source);
        for CauseCount { code, count } in Tally::of(self.check.items_of(source)).causes {
            let (misses, asked) = (format::count(count, "miss"), source.words());
            page.fold(format!("{misses} ({asked}). {}", code.meaning()), |inside| {
                inside.hint(match items.iter().any(|item| item.miss.is_some()) {
                    true => {
                        "These are redacted excerpts of your notes, so keep this page to yourself."
                    }
                    false => {
                        "The history keeps no question and no note. `check --html` shows them."
                    }
                });
                items
                    .iter()
                    .filter(|item| item.cause == Some(code))
                    .for_each(|item| miss(inside, item));
            });
        }
    }

    pub fn document(&self) -> Document {
        let Self { check, summary, .. } = *self;
        let (header, [result, trust]) = (&check.header, wording::headline(check, self.source));
        let mut page = Document::new("What your agent gets back");
        page.hint(format!(
            "{}. Check {}, {}.",
            wording::title(check),
            header.id,
            view::time(header.time)
        ))
        .lead(format!("{result} {trust}"))
        .table(&["A fact must be", "What this check saw"], self.stages())
        .item("Next: ", wording::next_step(check, self.invocation))
        .items("- ", wording::extras(check, summary))
        .items("- ", self.caveats());
        if !self.bars().is_empty() {
            page.heading("Answers found, by the age of their note").bars(self.bars());
        }
        if !header.findings.is_empty() {
            page.heading("What to do");
        }
        let mut remedies = Vec::new();
        for remedy in header.findings.iter().map(|finding| &finding.remedy) {
            if !remedies.contains(&remedy) {
                remedies.push(remedy);
                let mended = header.findings.iter().filter(|finding| finding.remedy == *remedy);
                let messages: Vec<_> = mended.map(|finding| finding.message.as_str()).collect();
                page.item(format!("{}. ", remedies.len()), messages.join(" ")).item("   ", remedy);
            }
        }
        if check.all_items().any(|item| !item.is_found()) {
            page.heading("Each miss, by its cause")
                .hint("Each miss has one cause, which an experiment established.");
            pairing::sources(check).into_iter().for_each(|source| self.misses(&mut page, source));
        }
        let found = Interval::new("Share found", self.source.words(), self.searched.found.estimate);
        page.heading("Statistics")
            .hint(format!(
                "An answer counts only if it stands in what one search shows the agent, which is {} \
                 on average. {HOW_INTERVALS_READ}",
                format::count(check.shown_chars as usize, "character")
            ))
            .intervals(Intervals::scores(["", "", ""], [found]));
        if !header.settings.is_empty() {
            let rows =
                header.settings.0.iter().map(|(key, value)| [key.clone(), value.to_string()]);
            page.fold("The settings", |inside| _ = inside.table(&["Setting", "Value"], rows));
        }
        page
    }
}
