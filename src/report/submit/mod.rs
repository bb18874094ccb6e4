//! Publishes a report as a pull request. Every step can be repeated, so a rerun after any failure
//! ends with one branch and one pull request.

mod commit;
mod connection;
mod forge;
mod names;
mod packets;
mod pager;
pub mod plan;
mod token;
mod transport;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use git2::Oid;
use serde::Serialize;

use super::ValidReport;
use crate::storage::home::Home;
use crate::storage::scratch::Scratch;
use crate::ui::consent::{Consent, Terminal};
use crate::{exit, http, ui};
use commit::Objects;
use forge::Forge;
use names::Repository;
use packets::References;
use plan::{Plan, Request};
use transport::Remote;

pub use names::is_full_name;
pub use pager::page;

/// GitHub says that a new fork's objects can take this long to arrive.
const FORK_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Serialize)]
pub struct Published {
    pub url: String,
    /// `opened` by this run, or already `open`, `merged` or `closed`.
    pub state: &'static str,
    pub repository: String,
    pub branch: String,
    pub file: String,
}

pub fn submit(report: ValidReport, request: &Request, home: &Home) -> Result<Published> {
    let terminal = Terminal::require("publishing a report")?;
    if request.api.scheme() != "https" && !http::is_loopback(&request.api) {
        return Err(exit::usage(
            "--api-url must use https, or your token would cross the network in the clear",
        ));
    }
    let forge = Forge::new(request.api.clone(), token::find(&request.api)?);
    let account = forge.account()?;
    if let Some(expected) = request
        .expected_account
        .as_ref()
        .filter(|expected| !expected.eq_ignore_ascii_case(&account.login))
    {
        return Err(exit::refused(format!(
            "the token belongs to {}, not {expected}; switch accounts, or leave the name out",
            account.login
        )));
    }
    let upstream = forge.upstream(&request.repository)?;
    let plan = Plan::new(report, request, account, upstream);
    if request.yes {
        terminal.show(&(plan.summary() + &plan.fields()))?;
    } else {
        page(&terminal, &plan)?;
    }
    let consent = terminal.ask(plan, request.yes)?;
    publish(&consent, &forge, home)
        .context("the report is not submitted yet; it is safe to run submit again")
}

fn publish(consent: &Consent<Plan>, forge: &Forge, home: &Home) -> Result<Published> {
    let plan = consent.proposal();
    let published = |(url, state)| Published {
        url,
        state,
        repository: plan.upstream.full_name.clone(),
        branch: plan.branch.clone(),
        file: plan.file.clone(),
    };
    if let Some(existing) = forge.find_pull_request(plan)? {
        return Ok(published(existing));
    }
    let fork = if plan.is_by_owner() { plan.upstream.clone() } else { forge.fork(plan)? };
    let (source, destination) = (forge.remote(&plan.upstream)?, forge.remote(&fork)?);
    let (tip, references) = wait_until_ready(&destination, &fork)?;

    let scratch = Scratch::new(home)?;
    let objects = Objects::new(scratch.path())?;
    if let Some(&pushed) = references.get(&plan.reference()) {
        objects.add_pack(&destination.fetch_without_blobs(pushed, 2)?)?;
        if !objects.adds_only_the_report(pushed, plan) {
            bail!(
                "the branch {} of {} holds something other than this report; delete it there",
                plan.branch,
                fork.full_name
            );
        }
    } else {
        let base =
            if plan.is_by_owner() { tip } else { choose_base(forge, plan, &fork, tip, &source)? };
        objects.add_pack(&source.fetch_without_blobs(base, 1)?)?;
        let (commit, pack) = objects.commit_report(base, plan)?;
        ui::status(format!("Pushing {} to {}.", plan.branch, fork.full_name));
        destination.create_branch(&plan.reference(), commit, &pack)?;
    }
    forge.open_pull_request(plan).map(published)
}

/// The tip of the fork's default branch, and all its references.
fn wait_until_ready(remote: &Remote<'_>, fork: &Repository) -> Result<(Oid, References)> {
    let started = Instant::now();
    for attempt in 0.. {
        let references = remote.references_for_push()?.unwrap_or_default();
        if let Some(&tip) = references.get(&fork.reference()) {
            return Ok((tip, references));
        }
        if started.elapsed() > FORK_PATIENCE {
            break;
        }
        if attempt == 0 {
            ui::status(format!("Waiting for {} to be ready.", fork.full_name));
        }
        std::thread::sleep(http::backoff(attempt.min(3)));
    }
    bail!("{} still has no branch {} after five minutes", fork.full_name, fork.default_branch)
}

/// A commit that both sides have, so that the push is small and the pull request holds the one
/// file. The tip of a fork that is ahead would bring the user's own commits along, and their branch
/// is not ours to sync.
fn choose_base(
    forge: &Forge,
    plan: &Plan,
    fork: &Repository,
    fork_tip: Oid,
    upstream: &Remote<'_>,
) -> Result<Oid> {
    let upstream_tip = upstream.tip(&plan.upstream.reference())?;
    if upstream_tip == fork_tip {
        return Ok(fork_tip);
    }
    Ok(forge.merge_base(plan, fork, fork_tip).unwrap_or(upstream_tip))
}
