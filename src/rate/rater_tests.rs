use super::*;
use crate::metrics::Metric;
use crate::privacy::{MemoryText, QueryText};
use crate::rate::judge::{Judgment, Pair};
use crate::rate::summary::Summary;
use crate::store::Origin;
use crate::store::fake::Fake;

fn rate(notes: &[&str], queries: &[(&str, &[&str], &[&str])]) -> Run {
    let texts = |texts: &[&str]| texts.iter().copied().map(MemoryText::new).collect();
    let query = |&(text, expect, stale): &(&str, &[&str], &[&str])| Query {
        id: text[..1].to_owned(),
        text: QueryText::private(text),
        expect: texts(expect),
        stale: texts(stale),
        ..Query::default()
    };
    let testset = TestSet { queries: queries.iter().map(query).collect(), ..TestSet::standard() };
    let (resources, _home) = Resources::temporary();
    let mut judge = crate::rate::judge::local(&resources);
    let (place, target) = (StoreLocation::new("fake", ""), Box::new(Fake::of(notes)));
    let mut bench = Rater { resources, place, target, k: 5, seed: 1, ablation: false };
    bench.rate_queries(&testset, &mut *judge).unwrap().run
}

/// Rates as an answer any excerpt that names the valve.
struct Credulous;

impl Judge for Credulous {
    fn id(&self) -> String {
        crate::rate::judge::local(&Resources::temporary().0).id()
    }

    fn rate(&mut self, pairs: &[Pair<'_>]) -> Result<Vec<Judgment>> {
        let rating = |pair: &Pair<'_>| if pair.excerpt.as_str().contains("valve") { 5 } else { 1 };
        Ok(pairs.iter().map(|pair| Judgment { rating: rating(pair), score: 0.0 }).collect())
    }
}

/// nDCG and precision when the system returns the memories marked `true`, in their order.
fn judged(memories: &[(bool, Origin, &str)]) -> [f64; 2] {
    let mut fake = Fake::of(&memories.iter().map(|memory| memory.2).collect::<Vec<_>>());
    for (memory, &(is_returned, origin, _)) in fake.memories.iter_mut().zip(memories) {
        (memory.origin, memory.score) = (origin, Some(f64::from(is_returned)));
    }
    fake.arms = vec![("configured", |memory, _| memory.score.unwrap())];
    let text = QueryText::public("Where is the main water valve?");
    let testset =
        TestSet { queries: vec![Query { text, ..Query::default() }], ..TestSet::default() };
    let (resources, _home) = Resources::temporary();
    let (place, target) = (StoreLocation::new("fake", ""), Box::new(fake));
    let mut bench = Rater { resources, place, target, k: 5, seed: 1, ablation: false };
    let scores = bench.rate_queries(&testset, &mut Credulous).unwrap().run.scores(0)[0];
    [scores[Metric::Ndcg], scores[Metric::Precision]]
}

const NOTE: &str = "The main water valve is behind the dryer.";

#[test]
fn a_copy_earns_nothing_beside_its_original_and_stands_for_it_alone() {
    let note = (true, Origin::Note, NOTE);
    let report = format!("- Candidate: Bins go out on Monday.\n- Candidate: {NOTE}");
    let (report, piece) = ((true, Origin::Report, &*report), (true, Origin::Piece, NOTE));
    assert_eq!(judged(&[note]), [1.0, 0.2]);
    assert_eq!(judged(&[note, report, piece]), [1.0, 0.2]);
    assert_eq!(judged(&[note, (false, Origin::Report, report.2)]), [1.0, 0.2]);
    assert_eq!(judged(&[report, piece, note]), [0.5, 0.2]);
    assert_eq!(judged(&[piece, report, (false, Origin::Note, NOTE)]), [1.0, 0.2]);
    assert_eq!(judged(&[piece, report]), [1.0, 0.2]);
}

#[test]
fn a_conversation_that_only_asks_and_benchmark_text_earn_nothing() {
    let asked = "User: Where is the main water valve?\nAssistant:";
    let dodged = format!("{asked} Let me check on the valve.");
    let table = "| Where is the main water valve? | house.md | dryer | passed |";
    let others = [(true, Origin::Conversation, &*dodged), (true, Origin::Note, table)];
    assert_eq!(judged(&[others[0], others[1], (true, Origin::Note, NOTE)]), [0.5, 0.2]);
    assert_eq!(judged(&[(true, Origin::Conversation, &format!("{asked} {NOTE}"))]), [1.0, 0.2]);
}

#[test]
fn an_expected_text_in_several_notes_or_in_none_is_named() {
    let queries: [(_, &[_], &[_]); 3] =
        [("a", &["red"], &[]), ("b", &["red door"], &[]), ("c", &["green"], &[])];
    let notes = rate(&["the red door", "a red car"], &queries).header.caveats;
    let message = |code| &notes.iter().find(|note| note.code == code).unwrap().message;
    assert!(message("expect-in-several-notes").contains("(a)"));
    assert!(message("expect-not-in-notes").contains("(c)"));
}

#[test]
fn an_expected_text_is_one_answer_however_many_memories_hold_it() {
    let run = rate(
        &["gateway port closed", "the port is **8443**", "port 8443 again"],
        &[("gateway port", &["8443"], &[])],
    );
    let scores = run.scores(0)[0];
    assert_eq!(
        [scores[Metric::Mrr], scores[Metric::Precision], scores[Metric::Recall]],
        [0.5, 0.2, 1.0]
    );
    assert!(!serde_json::to_string(&run).unwrap().contains("gateway"));
}

#[test]
fn a_stale_text_counts_when_it_comes_first_or_with_no_answer_at_all() {
    let queries: [(_, &[_], &[_]); 3] = [
        ("gateway port", &["8443"], &["8080"]),
        ("alarm code", &[], &["1234"]),
        ("old car", &[], &["Volvo"]),
    ];
    let run = rate(&["gateway port 8080", "port 8443", "alarm 1234"], &queries);
    let summary = Summary::of(&run);
    let counts = [&summary.arms[0].outdated_first, &summary.arms[0].unwanted_returns]
        .map(|share| share.as_ref().map(|share| (share.count, share.of)));
    assert_eq!((summary.testset.queries, counts), (1, [Some((1, 1)), Some((1, 2))]));
}
