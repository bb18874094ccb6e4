//! Builds the blob, trees, commit, branch and pack with libgit2, in a bare repository that has no
//! checkout.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use git2::{
    Buf, Delta, FileMode, ObjectType, Oid, Repository, RepositoryInitOptions, Signature, Time, Tree,
};
use jiff::Timestamp;

use super::plan::Plan;

pub struct Objects(Repository);

impl Objects {
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self(Repository::init_opts(
            folder,
            RepositoryInitOptions::new().bare(true).external_template(false),
        )?))
    }

    pub fn add_pack(&self, pack: &[u8]) -> Result<()> {
        let database = self.0.odb()?;
        let mut writer = database.packwriter()?;
        writer
            .write_all(pack)
            .ok()
            .and_then(|()| writer.commit().ok())
            .context("the objects that the git server sent cannot be stored")?;
        Ok(())
    }

    /// The commit that adds the report to `base`, and a pack of just the new objects.
    pub fn commit_report(&self, base: Oid, plan: &Plan) -> Result<(Oid, Vec<u8>)> {
        let parent = self.0.find_commit(base)?;
        let mut new_objects = vec![self.0.blob(plan.report.text().as_bytes())?];
        let root = self.add_file(
            Some(parent.tree()?),
            &plan.file.split('/').collect::<Vec<_>>(),
            &mut new_objects,
        )?;
        // UTC, since a time zone would tell where the user is.
        let author = Signature::new(
            &plan.account.login,
            &plan.account.email,
            &Time::new(Timestamp::now().as_second(), 0),
        )?;
        let commit = self.0.commit(
            Some(&plan.reference()),
            &author,
            &author,
            &plan.commit_message(),
            &self.0.find_tree(root)?,
            &[&parent],
        )?;

        let (mut builder, mut pack) = (self.0.packbuilder()?, Buf::new());
        new_objects
            .into_iter()
            .chain([commit])
            .try_for_each(|id| builder.insert_object(id, None))?;
        builder.write_buf(&mut pack)?;
        Ok((commit, pack.to_vec()))
    }

    /// Writes `tree` again with the blob `new_objects[0]` at `path`, and adds each new tree to
    /// `new_objects`.
    fn add_file(
        &self,
        tree: Option<Tree<'_>>,
        path: &[&str],
        new_objects: &mut Vec<Oid>,
    ) -> Result<Oid> {
        let existing = tree.as_ref().and_then(|tree| tree.get_name(path[0]));
        let (id, mode) = match (&path[1..], existing) {
            ([], None) => (new_objects[0], FileMode::Blob),
            ([], Some(_)) => bail!("the destination already has a report called {}", path[0]),
            (_, Some(entry)) if entry.kind() != Some(ObjectType::Tree) => {
                bail!("in the destination, `{}` is not a folder", path[0])
            }
            (rest, folder) => {
                let folder = folder.map(|entry| self.0.find_tree(entry.id())).transpose()?;
                (self.add_file(folder, rest, new_objects)?, FileMode::Tree)
            }
        };
        let mut builder = self.0.treebuilder(tree.as_ref())?;
        builder.insert(path[0], id, mode.into())?;
        let written = builder.write()?;
        new_objects.push(written);
        Ok(written)
    }

    /// Whether a branch that exists already is the one that an earlier try pushed.
    pub fn adds_only_the_report(&self, commit: Oid, plan: &Plan) -> bool {
        let check = || -> Result<bool> {
            let commit = self.0.find_commit(commit)?;
            let diff = self.0.diff_tree_to_tree(
                Some(&commit.parent(0)?.tree()?),
                Some(&commit.tree()?),
                None,
            )?;
            let blob = self.0.blob(plan.report.text().as_bytes())?;
            let changes: Vec<_> = diff
                .deltas()
                .map(|change| {
                    (change.status(), change.new_file().id(), change.new_file().path_bytes())
                })
                .collect();
            Ok(commit.parent_count() == 1
                && changes == [(Delta::Added, blob, Some(plan.file.as_bytes()))])
        };
        check().unwrap_or(false)
    }
}
