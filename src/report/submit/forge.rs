//! GitHub's REST API, and Gitea's where it differs. The token goes only to the forge's own hosts.

use anyhow::{Context, Result, anyhow, bail};
use git2::Oid;
use serde_json::{Value, json};
use url::Url;

use super::connection::Connection;
use super::names::{Account, Repository, is_github, is_name};
use super::plan::Plan;
use super::transport::Remote;
use crate::http;
use crate::http::{Reply, Secret};

const PAGE_SIZE: usize = 50;
const MOST_PAGES: usize = 20;

pub struct Forge {
    api: Url,
    token: Secret,
    connection: Connection,
}

impl Forge {
    pub fn new(api: Url, token: Secret) -> Self {
        Self { api, token, connection: Connection::new() }
    }

    fn url(&self, path: &str, query: &[(&str, &str)]) -> Url {
        let mut url = http::extend(&self.api, path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    fn call(&self, url: Url, body: Option<Value>) -> Result<Reply> {
        let headers = [
            ("Authorization", self.token.bearer()),
            ("Accept", "application/vnd.github+json".to_owned()),
            ("X-GitHub-Api-Version", "2026-03-10".to_owned()),
            ("Content-Type", "application/json".to_owned()),
        ];
        self.connection.exchange(
            url,
            &headers,
            body.map(|body| body.to_string()).as_deref().map(str::as_bytes),
        )
    }

    fn get(&self, path: &str) -> Result<Reply> {
        self.call(self.url(path, &[]), None)
    }

    /// The first item of a paged list for which `wanted` holds. None also if the list cannot be
    /// had.
    fn find_in_list(
        &self,
        path: &str,
        query: &[(&str, &str)],
        wanted: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>> {
        for page in 1..=MOST_PAGES {
            let (page, size) = (page.to_string(), PAGE_SIZE.to_string());
            let paging = [("page", page.as_str()), ("per_page", &size), ("limit", &size)];
            let Value::Array(items) =
                self.call(self.url(path, &[query, &paging].concat()), None)?.json()
            else {
                break;
            };
            let is_last = items.len() < PAGE_SIZE;
            match items.into_iter().find(&wanted) {
                None if !is_last => {}
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    pub fn account(&self) -> Result<Account> {
        let user = expect(self.get("user")?, "tell whose token this is")?;
        let account =
            user["login"].as_str().filter(|login| is_name(login)).zip(user["id"].as_u64());
        let (login, id) =
            account.context("the forge's answer names no account; check --api-url")?;
        let usual = Account::new(login, &id.to_string(), &self.api);
        let own = (!is_github(&self.api)).then(|| self.no_reply_address(login)).flatten();
        Ok(Account { email: own.unwrap_or(usual.email), ..usual })
    }

    /// Asked without the token, since with it Gitea gives the user's real address.
    fn no_reply_address(&self, login: &str) -> Option<String> {
        let reply = self.connection.exchange(self.url(&format!("users/{login}"), &[]), &[], None);
        let address = reply.ok()?.json()["email"].as_str()?.to_owned();
        let (name, host) = address.split_once('@')?;
        let is_no_reply = host.split('.').any(|label| label == "noreply");
        (is_no_reply && is_name(host) && name.split('+').all(is_name)).then_some(address)
    }

    /// The repository under its current name, which may not be the one asked for.
    pub fn upstream(&self, name: &str) -> Result<Repository> {
        let found =
            expect(self.get(&format!("repos/{name}"))?, &format!("find the repository {name}"))?;
        let upstream = Repository::from(&found)?;
        let is_restricted = found["pull_request_creation_policy"] == "collaborators_only"
            && found["permissions"]["push"] != true;
        if found["archived"] == true || found["has_pull_requests"] == false || is_restricted {
            let why = if found["archived"] == true {
                "is archived"
            } else {
                "does not take pull requests from you"
            };
            bail!("{} {why}; choose another destination with --repo", upstream.full_name);
        }
        self.remote(&upstream)?;
        Ok(upstream)
    }

    pub fn remote(&self, repository: &Repository) -> Result<Remote<'_>> {
        let api = http::origin(&self.api);
        let is_own = |url: &Url| {
            [api.clone(), api.replacen("https://api.", "https://", 1)].contains(&http::origin(url))
        };
        let url = Url::parse(&repository.clone_url).ok().filter(is_own);
        let url = url.with_context(|| {
            format!(
                "{} is served from another host than {api}, and the token is not sent there; \
                 check --api-url",
                repository.full_name
            )
        })?;
        Ok(Remote {
            connection: &self.connection,
            url,
            authorization: self.token.basic("x-access-token"),
        })
    }

    /// The user's fork, new or old, whatever it is called.
    pub fn fork(&self, plan: &Plan) -> Result<Repository> {
        let forks = format!("repos/{}/forks", plan.upstream.full_name);
        let reply = self.call(self.url(&forks, &[]), Some(json!({"default_branch_only": true})))?;
        // GitHub returns a fork that exists already. Gitea calls it a conflict.
        let is_ours = |fork: &Value| {
            Repository::from(fork)
                .is_ok_and(|fork| fork.owner().eq_ignore_ascii_case(&plan.account.login))
        };
        let existing =
            if reply.status == 409 { self.find_in_list(&forks, &[], is_ours)? } else { None };
        let fork = existing.map_or_else(|| expect(reply, "fork the repository"), Ok)?;
        Repository::from(&fork)
            .ok()
            .filter(|_| is_ours(&fork))
            .context("the forge did not return a fork that belongs to your account")
    }

    /// The newest commit that the fork and the upstream share, if the forge tells it.
    pub fn merge_base(&self, plan: &Plan, fork: &Repository, fork_tip: Oid) -> Option<Oid> {
        let path = format!(
            "repos/{}/compare/{}...{}:{}",
            plan.upstream.full_name,
            plan.upstream.default_branch,
            fork.owner(),
            fork.default_branch
        );
        // Only the first page lists files, which can run to megabytes.
        let comparison = self
            .call(self.url(&path, &[("per_page", "1"), ("page", "2"), ("files", "false")]), None)
            .ok()?
            .json();
        let ahead = comparison["total_commits"].as_u64()?;
        if ahead == 0 {
            return Some(fork_tip);
        }
        // Gitea names no merge base, but lists all the fork's own commits: a parent outside that
        // list is the upstream's.
        let from_commits = || {
            let own =
                comparison["commits"].as_array().filter(|commits| commits.len() as u64 == ahead)?;
            let parents = own.iter().filter_map(|commit| commit["parents"].as_array()).flatten();
            parents
                .map(|parent| &parent["sha"])
                .find(|&parent| own.iter().all(|commit| commit["sha"] != *parent))?
                .as_str()
        };
        Oid::from_str(comparison["merge_base_commit"]["sha"].as_str().or_else(from_commits)?).ok()
    }

    /// The link and state of this report's pull request, if there has ever been one.
    pub fn find_pull_request(&self, plan: &Plan) -> Result<Option<(String, &'static str)>> {
        let (login, branch) = (&plan.account.login, plan.branch.as_str());
        // Gitea ignores the filter, and keeps a deleted branch's name only as the label.
        let is_ours = |pull: &Value| {
            (pull["head"]["ref"] == branch || pull["head"]["label"] == branch)
                && pull["user"]["login"]
                    .as_str()
                    .is_none_or(|author| author.eq_ignore_ascii_case(login))
        };
        let query = [("state", "all"), ("head", &format!("{login}:{branch}"))];
        let found = self.find_in_list(
            &format!("repos/{}/pulls", plan.upstream.full_name),
            &query,
            is_ours,
        )?;
        let state = |pull: &Value| match (pull["state"] == "closed", pull["merged_at"].is_string())
        {
            (true, true) => "merged",
            (true, false) => "closed",
            (false, _) => "open",
        };
        found.map(|pull| Ok((link(&pull)?, state(&pull)))).transpose()
    }

    pub fn open_pull_request(&self, plan: &Plan) -> Result<(String, &'static str)> {
        let head = if plan.is_by_owner() {
            plan.branch.clone()
        } else {
            format!("{}:{}", plan.account.login, plan.branch)
        };
        let request = json!({
            "title": plan.title, "body": plan.body, "head": head,
            "base": plan.upstream.default_branch, "maintainer_can_modify": false,
        });
        let reply = self.call(
            self.url(&format!("repos/{}/pulls", plan.upstream.full_name), &[]),
            Some(request),
        )?;
        if [409, 422].contains(&reply.status)
            && let Some(existing) = self.find_pull_request(plan)?
        {
            return Ok(existing);
        }
        Ok((link(&expect(reply, "open the pull request")?)?, "opened"))
    }
}

fn link(pull: &Value) -> Result<String> {
    let url = pull["html_url"].as_str().and_then(|url| Url::parse(url).ok());
    url.map(String::from).context("the forge gave no link to the pull request")
}

fn expect(reply: Reply, action: &str) -> Result<Value> {
    let remedy = match reply.status {
        200..300 => return Ok(reply.json()),
        403 => {
            "a fine-grained token cannot do that; use `gh auth login`, or a classic token with \
             the public_repo scope"
        }
        404 => "check --repo and --api-url, and that the token may see the repository",
        409 | 422 => "look at the repository and your fork on the forge for what stands in the way",
        _ => "try again later",
    };
    Err(anyhow!("the forge would not {action} (HTTP {}); {remedy}", reply.status))
}
