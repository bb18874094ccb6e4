//! Verdicts on reports as GitHub Actions annotations and a step summary. File and key names come
//! from a stranger.

use super::Checked;
use crate::text::format;

const MOST_IN_SUMMARY: usize = 10;

/// The runner obeys `##[` anywhere in a line.
fn data(text: &str) -> String {
    let escaped =
        text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "#%23[");
    format::printable(&escaped)
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn annotations(files: &[(String, Checked)]) -> String {
    let lines = |(file, checked): &(String, Checked)| match checked {
        Ok(_) => format!("::notice file={}::The report is valid.\n", property(file)),
        Err(problems) => problems
            .iter()
            .map(|problem| {
                format!("::error file={}::{}\n", property(file), data(&problem.to_string()))
            })
            .collect(),
    };
    if files.is_empty() {
        "No report is touched.\n".to_owned()
    } else {
        files.iter().map(lines).collect()
    }
}

/// In a code span nothing is markup, a link or a mention. Only a backtick could end it.
fn code(text: &str) -> String {
    format!(
        "`{}`",
        format::printable(&format::shorten(text, 300)).replace('`', "'").replace('<', "‹")
    )
}

pub fn step_summary(files: &[(String, Checked)]) -> String {
    let mut summary = "## Memory benchmark reports\n\n".to_owned();
    if files.is_empty() {
        summary += "No report is touched.\n";
    }
    for (file, checked) in files {
        summary += &format!(
            "- {}: {}\n",
            code(file),
            if checked.is_ok() { "valid" } else { "**refused**" }
        );
        let problems = checked.as_ref().err().into_iter().flatten().take(MOST_IN_SUMMARY);
        summary.extend(problems.map(|problem| format!("  - {}\n", code(&problem.to_string()))));
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::json::Problem;

    #[test]
    fn a_strangers_names_stay_text() {
        let hostile = "a,b:c%\n::warning::x ##[group]`<img>";
        let files = [(
            hostile.to_owned(),
            Err(vec![Problem { path: "$".into(), message: hostile.into() }]),
        )];
        let expected = "::error file=a%2Cb%3Ac%25%0A%3A%3Awarning%3A%3Ax #%23[group]`<img>::$: \
            a,b:c%25%0A::warning::x #%23[group]`<img>\n";
        assert_eq!(annotations(&files), expected);
        assert!(
            step_summary(&files).contains("- `a,b:c% ::warning::x ##[group]'‹img>`: **refused**\n")
        );
    }
}
