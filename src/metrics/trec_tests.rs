use proptest::prelude::*;

use super::*;
use crate::metrics::Metric;

fn reciprocal_ranks(qrels: &str, run: &str) -> Result<Vec<f64>> {
    let (qrels, run) = (Source::of(qrels.into())?, Source::of(run.into())?);
    let scored = evaluate(&Qrels::parse(&qrels)?, &Ranking::parse(&run)?, 5, 1)?;
    Ok(scored.iter().map(|(_, scores)| scores[Metric::Mrr]).collect())
}

#[test]
fn ties_go_to_the_greater_id_whatever_the_rank_column_says() {
    assert_eq!(reciprocal_ranks("1 0 a#1 1", "1 Q0 a#1 1 2.0 t\n1 Q0 b 2 2.0 t").unwrap(), [0.5]);
}

#[test]
fn unanswered_and_unanswerable_queries_score_zero_and_unjudged_ones_are_ignored() {
    let run = "1 Q0 a 1 1 t\n3 Q0 a 1 1 t\n9 Q0 a 1 1 t";
    assert_eq!(
        reciprocal_ranks("# note\n1 0 a 1\n2 0 a 1\n3 0 a 0", run).unwrap(),
        [1.0, 0.0, 0.0]
    );
}

#[test]
fn a_spreadsheet_export_reads_the_same() {
    let qrels = "Query;Iteration;Document;Grade\n;;;\n1;0;a;1\n";
    assert_eq!(reciprocal_ranks(qrels, "1,Q0,b,1,2.5,t\n1,Q0,a,2,1.5,t").unwrap(), [0.5]);
}

#[test]
fn the_forms_of_other_tools_read_the_same() {
    let runs = [r#"{"q": {"a": 1, "b": 2.5}}"#, "doc_id,score,query_id\na,1,q\nb,2.5,q"];
    for qrels in ["q\ta\t1E+00", "score\tcorpus-id\tquery-id\n1\ta\tq", r#"{"q": {"a": 1}}"#] {
        for run in runs {
            assert_eq!(reciprocal_ranks(qrels, run).unwrap(), [0.5], "{qrels} {run}");
        }
    }
}

#[test]
fn bad_lines_are_named() {
    for (run, cause) in [
        ("1 Q0 a 1 1 t\n1 Q0 b 2 high t", "line 2: the score `high` is not a number"),
        ("1 Q0 a 1 NaN t", "line 1: the score `NaN` is not a number"),
        ("1 Q0 a 1 0,5 t", "write decimals with a point"),
        ("1 Q0 a 1 2 t\n1 Q0 a 2 1 t", "line 2 of the run: duplicate document `a`"),
        ("1 0 a 1", "line 1 has 4 columns"),
    ] {
        let error = reciprocal_ranks("1 0 a 1", run).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn the_order_of_lines_does_not_matter(
        lines in prop::collection::btree_map((0..3, 0..8), 0..3, 1..20)
            .prop_map(|run| run.iter().map(|((q, d),
                score)| format!("{q} Q0 d{d} 0 {score} t")).collect::<Vec<_>>())
            .prop_shuffle()
    ) {
        let qrels = "0 0 d1 1\n1 0 d2 2\n2 0 d3 1";
        let mut sorted = lines.clone();
        sorted.sort();
        prop_assert_eq!(reciprocal_ranks(qrels, &lines.join("\n")).unwrap(),
            reciprocal_ranks(qrels, &sorted.join("\n")).unwrap());
    }
}
