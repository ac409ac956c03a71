//! What to do when the user's own branch has moved on since the run began.

use std::path::PathBuf;

use anyhow::Result;
use maze_core::text;

use super::Coordinator;
use super::baseline::list;
use crate::error::refuse;
use crate::repo::branch_name;

/// Frozen scripts larger than this are data, and are not searched for the names of other files.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

impl Coordinator {
    /// Says that HEAD has new commits. If they change the benchmark itself, returns why the run must move onto them:
    /// a night spent on a scorer that the user has since corrected would be wasted.
    pub(super) async fn reason_to_follow(&self, head: &str) -> Result<Option<String>> {
        let (base, champion) = (self.segment().start.head.clone(), self.champion().commit);
        let new_commits = self.repo.commits_between(&[&base, &champion], head).await?;
        if new_commits.is_empty() {
            return Ok(None);
        }
        let descends = self.repo.commits_between(&[head], &base).await?.is_empty();
        let mut changed = self.repo.changed_between(Some(&base), head, &[]).await?;
        let editable = self.repo.changed_between(Some(&base), head, &self.project.settings.edit).await?;
        changed.retain(|path| !editable.contains(path) && !self.project.is_bookkeeping(path));
        let measuring = self.used_by_benchmark(changed.into_iter().collect());
        if descends && !measuring.is_empty() {
            return Ok(Some(format!("HEAD changed the frozen {}", list(&measuring))));
        }
        let (commits, branch) = (text::count(new_commits.len(), "new commit"), branch_name(&self.run));
        self.warn(format!("HEAD has {commits} that {branch} lacks. To replay the keeps there: maze run --onto HEAD"));
        Ok(None)
    }

    /// The files that a measuring command names, or that a file so named mentions.
    fn used_by_benchmark(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        let benchmark = &self.project.settings.benchmark;
        let commands =
            [Some(&benchmark.command), benchmark.build.as_ref(), benchmark.checks.as_ref(), benchmark.holdout.as_ref()];
        let mut mentions: String = commands.into_iter().flatten().map(|command| format!("{command}\n")).collect();
        let named: Vec<_> = mentions
            .split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c))
            .map(|word| self.project.folder.join(word))
            .collect();
        for script in named
            .iter()
            .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_SCRIPT_BYTES))
        {
            mentions += &std::fs::read_to_string(script).unwrap_or_default();
        }
        let words: Vec<&str> = mentions.split(|c: char| !(c.is_alphanumeric() || "_-".contains(c))).collect();
        let is_prose = |path: &PathBuf| path.extension().is_some_and(|end| end == "md" || end == "rst");
        files.retain(|path| {
            !is_prose(path) && path.file_stem().is_some_and(|stem| words.iter().any(|word| stem == *word))
        });
        files
    }

    /// Applies the commits that end in `tip` on top of `onto`, and returns the new tip. The branch is not moved.
    pub(super) async fn replay(&self, tip: &str, onto: &str) -> Result<String> {
        let base = self.segment().start.head.clone();
        let mut replayed = onto.to_owned();
        for commit in self.repo.commits_between(&[&base, onto], tip).await? {
            let message = self.repo.message(&commit).await?;
            let Some(tree) = self.repo.cherry_pick(&commit, &replayed).await? else {
                let (subject, branch) = (message.lines().next().unwrap_or_default(), branch_name(&self.run));
                refuse!(
                    "the kept change {} ({subject}) conflicts with {}, so nothing was moved.\n\
                     Rebase {branch} yourself and switch away from it, or start afresh with --run NAME",
                    text::short_commit(&commit),
                    text::short_commit(onto)
                );
            };
            if tree != self.repo.tree_of(&replayed).await? {
                replayed = self.repo.commit(&tree, &replayed, &message).await?;
            }
        }
        Ok(replayed)
    }
}
