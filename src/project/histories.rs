//! Which history a command works on. A history is a durable folder with a journal.
//!
//! Each checkout of a project has its own, so two can search at once, each with its own ids, log and database. All are in
//! the common git directory, so a history stays when its worktree is removed. It is then *left behind*: any other checkout
//! can read and resume it where it is, and one that has no records yet makes it its own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::files;
use maze_core::formats::{journal, log};

use super::{CHOICES, NOTES, Project};
use crate::folders::{Folders, JOURNAL, READABLE, Visit};
use crate::git::Repo;
use crate::{disk, lock};

/// Below the common git directory: a folder for each linked worktree, under git's name for it.
pub(super) const CHECKOUTS: &str = "maze/checkouts";

/// What moves with a history. The journal is last, so until it has moved the history is still found where it was.
const CONTENTS: [&str; 6] = [CHOICES, NOTES, "retries", "holdout", "cluster", JOURNAL];

/// The history of a worktree that was removed.
#[derive(Clone)]
pub struct LeftBehind {
    pub worktree: String,
    folder: PathBuf,
}

impl LeftBehind {
    pub fn runs(&self) -> Vec<String> {
        journal::runs(&self.folder.join(JOURNAL))
    }
}

impl Project {
    pub fn folders(&self) -> Folders {
        let project = self.folder.clone();
        let own = self.own_durable.clone();
        match self.visited.clone() {
            Some(history) => {
                let visit = Visit { worktree: history.worktree, own_durable: own };
                Folders { project, durable: history.folder, visit: Some(visit) }
            }
            None => Folders { project, durable: own, visit: None },
        }
    }

    /// The one that was written last comes first.
    pub fn left_behind(&self) -> Vec<LeftBehind> {
        let Ok(repo) = &self.repo else { return Vec::new() };
        let mut found = Vec::new();
        for checkout in disk::subfolders(&repo.common_dir.join(CHECKOUTS)) {
            let name = checkout.file_name().unwrap_or_default();
            let folder = project_within(&checkout, repo);
            let written_at = folder.join(JOURNAL).metadata().and_then(|journal| journal.modified());
            if let Ok(written_at) = written_at
                && !repo.has_linked_worktree(name)
            {
                found.push((written_at, LeftBehind { worktree: name.to_string_lossy().into(), folder }));
            }
        }
        found.sort_by_key(|(written_at, _)| std::cmp::Reverse(*written_at));
        found.into_iter().map(|(_, history)| history).collect()
    }

    /// Visits the history that was left behind with `run`, unless the checkout has a run of that name itself. Without a
    /// name, a checkout that has no records visits the latest.
    pub fn turn_to(&mut self, run: Option<&str>) {
        let mut left_behind = self.left_behind().into_iter();
        let wanted = match run.map(String::from) {
            Some(run) => left_behind
                .find(|history| history.runs().contains(&run))
                .filter(|_| !journal::runs(&self.own_durable.join(JOURNAL)).contains(&run)),
            None => left_behind.next().filter(|_| !self.has_own_records()),
        };
        if wanted.is_some() || self.visited.is_some() {
            self.visited = wanted;
            self.recall_choices();
        }
    }

    /// Makes the visited history the checkout's own, if there is nothing here for it to be mixed up with.
    pub async fn take_over_visited(&mut self) -> Result<()> {
        if self.visited.is_none() {
            return Ok(());
        }
        let visited = self.folders();
        let _lock = lock::acquire(&visited).await?;
        if self.has_own_records() {
            return Ok(());
        }
        self.visited = None;
        self.remove_database()?;
        for name in CONTENTS {
            let destination = self.own_durable.join(name);
            let moved = files::if_present(std::fs::rename(visited.durable.join(name), &destination));
            moved.with_context(|| format!("cannot write {}", destination.display()))?;
        }
        self.recall_choices();
        Ok(())
    }

    fn has_own_records(&self) -> bool {
        let notes_from_before_git = self.folder.join(READABLE).join(NOTES);
        let records = [self.own_durable.join(JOURNAL), self.own_durable.join(NOTES), notes_from_before_git];
        let has_chosen_a_log = self.visited.is_none() && self.log.exists();
        records.iter().any(|path| path.exists()) || has_chosen_a_log || self.likely_log().exists()
    }

    /// A visit has a log of its own, whatever the removed worktree called its log.
    pub(super) fn log_of_visit(&self) -> Option<PathBuf> {
        self.visited.as_ref().map(|_| self.folders().published().join(log::DEFAULT_NAME))
    }
}

/// The durable folder of the project in the checkout that `repo` was found from.
pub(super) fn own_durable(repo: &Repo) -> PathBuf {
    // A linked worktree has this folder only for as long as it cannot be migrated.
    let in_git_dir = repo.git_dir.join("maze");
    let checkout = if repo.git_dir == repo.common_dir || in_git_dir.exists() {
        in_git_dir
    } else {
        repo.common_dir.join(CHECKOUTS).join(repo.git_dir.file_name().unwrap_or_default())
    };
    project_within(&checkout, repo)
}

fn project_within(checkout: &Path, repo: &Repo) -> PathBuf {
    if repo.prefix.as_os_str().is_empty() { checkout.into() } else { checkout.join("projects").join(&repo.prefix) }
}
