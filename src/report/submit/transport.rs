//! Fetches and pushes over HTTP ourselves. libgit2's transport cannot leave out blobs, and so would
//! move the whole repository, tens of megabytes, to add one small file.

use anyhow::{Context, Result, bail};
use git2::Oid;
use url::Url;

use super::connection::Connection;
use super::packets;
use super::packets::References;
use crate::http;
use crate::http::Reply;

const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";

pub struct Remote<'a> {
    pub connection: &'a Connection,
    pub url: Url,
    pub authorization: String,
}

impl Remote<'_> {
    /// With no body, asks what the service offers.
    fn request(&self, service: &str, body: Option<&[u8]>) -> Result<Reply> {
        let mut headers = vec![("Authorization", self.authorization.clone())];
        headers.extend((service == FETCH).then(|| ("Git-Protocol", "version=2".to_owned())));
        let mut url = http::extend(&self.url, if body.is_some() { service } else { "info/refs" });
        match body {
            Some(_) => headers.push(("Content-Type", format!("application/x-{service}-request"))),
            None => url.set_query(Some(&format!("service={service}"))),
        }
        self.connection.exchange(url, &headers, body)
    }

    fn body_of(&self, reply: Reply) -> Result<Vec<u8>> {
        match reply.status {
            200 => Ok(reply.body),
            403 => bail!(
                "the token may not push to {} (HTTP 403); use `gh auth login`, or a classic \
                 token with the public_repo scope",
                self.url
            ),
            status => bail!("{} answered HTTP {status}", self.url),
        }
    }

    fn exchange(&self, service: &str, body: Option<&[u8]>) -> Result<Vec<u8>> {
        self.body_of(self.request(service, body)?)
    }

    /// None while a new fork is not there yet.
    pub fn references_for_push(&self) -> Result<Option<References>> {
        let reply = self.request(PUSH, None)?;
        if [404, 409, 503].contains(&reply.status) {
            return Ok(None);
        }
        packets::references(&self.body_of(reply)?).map(Some)
    }

    pub fn tip(&self, reference: &str) -> Result<Oid> {
        let reply = self.exchange(
            FETCH,
            Some(&packets::command("ls-refs", &[format!("ref-prefix {reference}")])?),
        )?;
        packets::references(&reply)?
            .remove(reference)
            .with_context(|| format!("{} has no {reference}", self.url))
    }

    /// A pack with `depth` commits from `commit` and their trees.
    pub fn fetch_without_blobs(&self, commit: Oid, depth: usize) -> Result<Vec<u8>> {
        let capabilities = packets::text_lines(&self.exchange(FETCH, None)?)?;
        let features = capabilities.iter().find_map(|line| line.strip_prefix("fetch="));
        let features = features
            .with_context(|| format!("{} does not speak version 2 of git's protocol", self.url))?;
        let mut arguments =
            vec![format!("want {commit}"), format!("deepen {depth}"), "no-progress".to_owned()];
        arguments.extend(
            features
                .split(' ')
                .any(|feature| feature == "filter")
                .then(|| "filter blob:none".to_owned()),
        );
        arguments.push("done".to_owned());
        packets::pack(&self.exchange(FETCH, Some(&packets::command("fetch", &arguments)?))?)
    }

    pub fn create_branch(&self, reference: &str, commit: Oid, pack: &[u8]) -> Result<()> {
        packets::check_push(
            &self.exchange(PUSH, Some(&packets::creation(reference, commit, pack)?))?,
            reference,
        )
    }
}
