//! A drill on one screen, and two drills side by side.

use serde::Serialize;

use super::pairing::Paired;
use super::record::{Drill, Kind, ScoredFact, Usage};
use crate::record::{Caveat, Finding, LostAt, PairedChange, Verdict};
use crate::store::Invocation;
use crate::text::format;
use crate::view::Document;

/// The screen has room for no more.
const MOST_CAVEATS: usize = 2;

/// What `--json` prints.
#[derive(Serialize)]
pub struct Summary<'a> {
    run_id: &'a str,
    agent: Option<&'a str>,
    model: &'a str,
    variant: Option<&'a str>,
    #[serde(flatten)]
    usage: Usage,
    estimate: Usage,
    facts: &'a [ScoredFact],
    findings: &'a [Finding],
    notes: &'a [Caveat],
    /// With the last plain drill.
    paired: Option<&'a Paired>,
    recommended: Option<&'a str>,
}

impl<'a> Summary<'a> {
    pub fn new(drill: &'a Drill, paired: Option<&'a Paired>) -> Self {
        let (Drill { header, .. }, variant) = (drill, drill.variant.as_deref());
        Self {
            run_id: &header.id,
            agent: header.store.agent.as_deref(),
            model: &drill.model,
            variant,
            usage: drill.usage,
            estimate: drill.estimate,
            facts: &drill.facts,
            findings: &header.findings,
            notes: &header.caveats,
            paired,
            recommended: variant.filter(|_| paired.is_some_and(Paired::is_better)),
        }
    }
}

impl Paired {
    pub fn is_better(&self) -> bool {
        self.change.verdict == Verdict::Better
    }

    fn verdict(&self) -> String {
        let PairedChange { gained, lost, verdict, .. } = self.change;
        format!("{} gained and {lost} lost: {}.", format::count(gained, "fact"), verdict.words())
    }
}

/// How many of `facts` were tested, and how many were still not lost after each stage.
fn row<'a>(label: &str, facts: impl Iterator<Item = &'a ScoredFact>) -> Option<Vec<String>> {
    let losses: Vec<_> =
        facts.filter(|fact| fact.is_tested()).map(|fact| fact.stages.lost_at).collect();
    let stages = [
        LostAt::Untested,
        LostAt::NotWritten,
        LostAt::NotSearched,
        LostAt::NotShown,
        LostAt::NotErased,
    ];
    let passed = stages.map(|stage| {
        losses.iter().filter(|lost_at| lost_at.is_none_or(|own| own > stage)).count().to_string()
    });
    (!losses.is_empty()).then(|| [label.to_owned()].into_iter().chain(passed).collect())
}

pub fn drill(drill: &Drill, paired: Option<&Paired>, invocation: &Invocation) -> Document {
    let (header, (passed, tested)) = (&drill.header, drill.score());
    let [version, agent] =
        [&header.store.version, &header.store.agent].map(|own| own.as_deref().unwrap_or_default());
    let mut document = Document::new(format!("OpenClaw {version}, agent {agent}: {}", drill.model));
    let with = drill.variant.as_ref().map_or("The".to_owned(), |name| format!("With {name}, the"));
    let of_kind =
        |kind: Kind| row(kind.words(), drill.facts.iter().filter(|fact| fact.kind == kind));
    let rows = Kind::ALL.into_iter().filter_map(of_kind).chain(row("all", drill.facts.iter()));
    document
        .gap()
        .lead(format!(
            "{with} agent later got {passed} of {} right.",
            format::count(tested, "invented fact")
        ))
        .gap()
        .table(&["Facts", "tested", "written", "searched", "shown", "answered"], rows)
        .gap();
    let worst = header.findings.first();
    document.paragraphs(
        worst.map(|finding| format!("Biggest loss: {}", finding.message.replacen("The", "the", 1))),
    );
    document.paragraphs(
        paired.map(|paired| format!("Against plain drill {}, {}", paired.before, paired.verdict())),
    );
    document
        .paragraphs(header.caveats.iter().take(MOST_CAVEATS).map(|caveat| caveat.message.clone()));
    let Usage { requests, tokens } = drill.usage;
    let (requests, tokens) = (format::count(requests, "request"), format::count(tokens, "token"));
    document.paragraph(format!(
        "It took {requests} and {tokens}. So few facts show only large faults."
    ));
    let next = match (&drill.variant, paired, worst) {
        (Some(name), Some(paired), _) if paired.is_better() => {
            format!("{} applies {name} for real.", invocation.of("apply"))
        }
        (Some(name), Some(_), _) => {
            format!("Leave things as they are, since {name} made no proven gain.")
        }
        (.., Some(finding)) => finding.remedy.clone(),
        _ => format!("{} shows whether older notes come back too.", invocation.of("check")),
    };
    document.gap().item("Next: ", next);
    document
}

pub fn comparison(paired: &Paired, drills: [&Drill; 2]) -> Document {
    let mut document =
        Document::new(format!("Drill {} against drill {}", paired.after, paired.before));
    let describe = |(label, drill): (&str, &Drill)| {
        let with = drill.variant.as_ref().map(|name| format!(", with {name}"));
        format!(
            "{label}: {}{}, {}",
            drill.model,
            with.unwrap_or_default(),
            crate::view::time(drill.header.time)
        )
    };
    let rows = paired.kinds.iter().map(|own| {
        let [before, after] =
            [own.before, own.after].map(|passed| format!("{passed} of {}", own.facts));
        [own.kind.words().to_owned(), before, after]
    });
    document.paragraphs(["Before", "After"].into_iter().zip(drills).map(describe));
    document.gap().table(&["Facts", "before", "after"], rows).gap().lead(paired.verdict());
    document
}
