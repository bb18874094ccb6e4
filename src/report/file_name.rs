//! `ACCOUNT-INSTANCE-YYYYMMDD-HHMMSS.json`, as the Python tool names a report that it submits.

use std::sync::LazyLock;

use regex::Regex;

use super::{Checked, FOLDER, ValidReport, problem, schema};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let account = "[A-Za-z0-9][A-Za-z0-9_.-]{0,63}";
    let pattern =
        format!(r"^{account}-([0-9a-f]{{8}}-?[0-9a-f]{{3,4}})-([0-9]{{8}}-[0-9]{{6}})\.json$");
    Regex::new(&pattern).expect("a tested pattern")
});

fn stamp(report: &ValidReport) -> String {
    report.collected_at().strftime("%Y%m%d-%H%M%S").to_string()
}

pub fn path_for(report: &ValidReport, account: &str) -> String {
    format!("{FOLDER}/{account}-{}-{}.json", report.instance_id(), stamp(report))
}

pub(super) fn is_well_formed(name: &str) -> bool {
    NAME.is_match(name)
}

/// A name of this form must be the report's own. A file may be called anything else.
pub(super) fn check(name: &str, report: ValidReport) -> Checked {
    let Some(parts) = NAME.captures(name) else { return Ok(report) };
    // The Python tool names a report when it is submitted, not when it is collected.
    let has_own_time =
        report.value()["schema_version"] == schema::PYTHON_TOOL || parts[2] == stamp(&report);
    let field = match (&parts[1] == report.instance_id(), has_own_time) {
        (true, true) => return Ok(report),
        (false, _) => "$.instance_id",
        (true, false) => "$.collected_at",
    };
    let end = format!("-{}-{}.json", report.instance_id(), stamp(&report));
    Err(vec![problem(field, format!("the file's name says otherwise; it must end in {end}"))])
}
