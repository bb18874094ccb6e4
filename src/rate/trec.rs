//! A run as TREC files, from which trec_eval gets our numbers. Documents are named by their keyed hashes.

use std::fmt::Write;

use crate::rate::record::Run;

/// trec_eval splits at white space and takes a leading `#` for a comment.
fn query_id(id: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"%#".contains(&byte);
    id.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// `qrels.txt`, and `<arm>.run` for each arm that is shown.
pub fn files(run: &Run) -> Vec<(String, String)> {
    let (queries, k) = (run.scored(), run.instrument.k);
    let mut qrels = String::new();
    for query in &queries {
        let id = query_id(&query.id);
        // A query with an empty pool must still be counted.
        qrels.extend(query.pool.is_empty().then(|| format!("{id} 0 none 0\n")));
        qrels.extend(
            query
                .pool
                .iter()
                .map(|memory| format!("{id} 0 {} {}\n", memory.memory.as_str(), memory.grade())),
        );
    }
    let mut files = vec![("qrels.txt".to_owned(), qrels)];
    for (index, arm) in run.shown_arms() {
        let mut lines = String::new();
        for query in &queries {
            // Systems do not always return their results in the order of their scores, and trec_eval sorts by score.
            for (rank, memory) in (1..).zip(query.results(index).take(k)) {
                let _ = writeln!(
                    lines,
                    "{} Q0 {} {rank} {} {}",
                    query_id(&query.id),
                    memory.memory.as_str(),
                    k + 1 - rank,
                    arm.name
                );
            }
        }
        files.push((format!("{}.run", arm.name), lines));
    }
    files
}
