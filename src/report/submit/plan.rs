//! Everything that a submission will publish. The preview and the requests are both made from it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::names::{Account, Repository, is_github};
use crate::http;
use crate::report::{ValidReport, file_name};
use crate::text::format;
use crate::ui::consent::Proposal;

pub const DEFAULT_REPOSITORY: &str = "globalcaos/tinkerclaw";
pub const DEFAULT_API: &str = "https://api.github.com";

pub struct Request {
    pub api: Url,
    /// `OWNER/NAME`.
    pub repository: String,
    pub expected_account: Option<String>,
    pub yes: bool,
}

pub struct Plan {
    pub(super) report: ValidReport,
    pub(super) account: Account,
    pub(super) upstream: Repository,
    pub(super) branch: String,
    pub(super) file: String,
    pub(super) title: String,
    pub(super) body: String,
    forge: String,
    /// What the forge is called before the word "account".
    brand: &'static str,
    is_default_destination: bool,
}

impl Plan {
    pub(super) fn new(
        report: ValidReport,
        request: &Request,
        account: Account,
        upstream: Repository,
    ) -> Self {
        Self {
            // A rerun finds its own branch by the report's hash.
            branch: format!(
                "bench/{}-{}",
                account.login,
                hex::encode(&Sha256::digest(report.text())[..6])
            ),
            file: file_name::path_for(&report, &account.login),
            title: format!("bench: memory-bench report from {}", account.login),
            body: describe(report.value()),
            forge: http::origin(&request.api),
            brand: if is_github(&request.api) { "GitHub" } else { "forge" },
            is_default_destination: request.repository.eq_ignore_ascii_case(DEFAULT_REPOSITORY),
            report,
            account,
            upstream,
        }
    }

    /// The plan of a dry run, with placeholders for what only the forge can tell.
    pub fn without_connecting(report: ValidReport, request: &Request) -> Self {
        let login = request.expected_account.as_deref().unwrap_or("<login>");
        let mut account = Account::new(login, "<id>", &request.api);
        if !is_github(&request.api) {
            account.email = "your no-reply address at that forge".to_owned();
        }
        let upstream = Repository {
            full_name: format!("{} <or its current name>", request.repository),
            default_branch: "<default branch>".to_owned(),
            clone_url: String::new(),
        };
        Self::new(report, request, account, upstream)
    }

    pub(super) fn is_by_owner(&self) -> bool {
        self.upstream.owner().eq_ignore_ascii_case(&self.account.login)
    }

    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    pub(super) fn commit_message(&self) -> String {
        format!(
            "bench: add memory-bench report from {} ({})\n",
            self.account.login,
            self.report.instance_id()
        )
    }

    /// Ten lines. The fields follow it, and then the preview of the pull request.
    pub fn summary(&self) -> String {
        let report = self.report.value();
        let text = |pointer| report.pointer(pointer).and_then(Value::as_str).unwrap_or("unnamed");
        let count = |pointer, noun| {
            report.pointer(pointer).and_then(Value::as_f64).map(|n| format::count(n as usize, noun))
        };
        let either = |pointer, yes, no| match report.pointer(pointer) == Some(&true.into()) {
            true => yes,
            false => no,
        };
        let size = count("/memory_stats/memories/total_active", "memory");
        let queries = count("/retrieval_stats/total_queries", "query");
        let listed = |list: &str, noun| {
            report[list]
                .as_array()
                .filter(|own| !own.is_empty())
                .map(|own| format::count(own.len(), noun))
        };
        let scored: Vec<_> = queries
            .into_iter()
            .chain(listed("checks", "check"))
            .chain(listed("drills", "drill"))
            .collect();
        let period = count("/collection_period_days", "day").unwrap_or_default();
        let system = match [text("/target/system"), text("/target/algorithm_version")] {
            [name, "unknown" | "unnamed"] => name.to_owned(),
            both => both.join(" "),
        };
        let declines = if self.is_default_destination { " that it may decline" } else { "" };
        let lines = [
            ("To", format!("{}, as a public pull request{declines}", self.upstream.full_name)),
            ("From", format!("the {} account {}", self.brand, self.account.login)),
            ("Signed", format!("{}, instance {}", text("/contributor"), text("/instance_id"))),
            ("System", format!("{system}, on {} {}", text("/system/os"), text("/system/arch"))),
            ("Store", size.map_or("no size".into(), |size| format!("counts of its {size}"))),
            (
                "Scores",
                if scored.is_empty() {
                    "none".into()
                } else {
                    format!("for {}", format::list(&scored, "and"))
                },
            ),
            ("Period", format!("{period} up to {}", self.report.collected_at().strftime("%F"))),
            ("Tokens", either("/token_stats/available", "totals and their cost", "none").into()),
        ];
        let lines = lines.map(|(label, text)| format!("  {label:<8}{text}\n")).concat();
        format!(
            "What would be published:\n{lines}It holds no memory text, query, path or host name.\n"
        )
    }

    pub fn fields(&self) -> String {
        format!("\nEvery field of the report:\n{}", self.report.fields())
    }

    pub fn to_json(&self) -> Value {
        json!({
            "repository": self.upstream.full_name, "account": self.account.login,
            "branch": self.branch, "file": self.file, "author_email": self.account.email,
            "commit_message": self.commit_message(), "title": self.title, "body": self.body,
            "report": self.report.value(),
        })
    }
}

impl Proposal for Plan {
    const WORD: &'static str = "publish";
    const DECLINED: &'static str = "nothing was published";

    fn accepts(answer: &str) -> bool {
        answer == Self::WORD
    }

    fn preview(&self) -> String {
        let Self { account: Account { login, .. }, upstream, branch, file, title, forge, .. } =
            self;
        let place = if self.is_by_owner() {
            "in that repository"
        } else {
            "in your fork, which is made if need be"
        };
        let body: String = self.body.lines().map(|line| format!("    {line}\n")).collect();
        let mut preview = format!(
            "\nDestination:     {}, branch {} ({forge})\n\
             Account:         {login}\n\
             Branch:          {branch}, {place}\n\
             File:            {file}\n\
             Commit author:   {login} <{}>\n\
             Commit message:  {}\
             PR title:        {title}\n\
             PR body:\n{body}\n",
            upstream.full_name,
            upstream.default_branch,
            self.account.email,
            self.commit_message()
        );
        if self.is_default_destination {
            preview += "That repository gathers data for the ENGRAM and CORTEX papers. It has not\n\
                        adopted format 3, and its own tool uses other queries, so it may\n\
                        decline this report.\n";
        }
        if self.report.value()["target"]["demo"] == true {
            preview += "This report describes the fictional demo store, not a memory of yours.\n";
        }
        format!(
            "{preview}A pull request is public at once, and a merged one is public and permanent.\n\
             It shows your {} account, even when the report is anonymous.\n",
            self.brand
        )
    }
}

/// Markdown. Every value in it has passed the schema, so none can hold markup.
fn describe(report: &Value) -> String {
    let facts = [
        ("Format", "/schema_version"),
        ("Contributor", "/contributor"),
        ("Instance", "/instance_id"),
        ("System", "/target/system"),
        ("Period in days", "/collection_period_days"),
        ("Active memories", "/memory_stats/memories/total_active"),
        ("Queries measured", "/retrieval_stats/total_queries"),
        ("Research protocol met", "/protocol/met"),
    ];
    let line = |(label, pointer): (&str, &str)| {
        Some(format!("- {label}: `{}`\n", report.pointer(pointer)?.to_string().trim_matches('"')))
    };
    let lines: String = facts.into_iter().filter_map(line).collect();
    format!(
        "Adds one memory benchmark report, checked by openclaw-bench. It holds counts and scores, \
         and no memory text.\n\n{lines}"
    )
}
