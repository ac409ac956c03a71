//! A run's name stands for a branch and for pins, which the whole repository shares. So only one history may use it.
//!
//! The name belongs to the journal that has a baseline of the run. A lock covers the time until that is written, so a
//! start that fails or is killed before then leaves the name free.

use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::formats::journal;
use maze_core::model::event::Event;
use maze_core::model::experiment::{ExperimentId, branch_name};
use maze_core::model::ids::CommitId;

use crate::disk;
use crate::error::refuse;
use crate::folders::{Folders, JOURNAL};
use crate::git::Repo;
use crate::lock::{self, Lock};

pub struct Claim {
    /// Lower ids may be another history's pins.
    pub first_free_id: ExperimentId,
    _lock: Lock,
}

/// It must come before anything that touches the run's branch or pins.
pub async fn claim(repo: &Repo, folders: &Folders, run: &str) -> Result<Claim> {
    let branch = branch_name(run);
    let Some(lock) = lock::try_acquire(&repo.common_dir.join("maze/runs").join(format!("{run}.lock"))).await? else {
        refuse!(
            "a search in another folder or worktree of this repository is using {branch}.\n\
             Give this run a name of its own: --run NAME"
        );
    };
    let own = folders.journal();
    let mut rivals = Vec::new();
    // Under `worktrees` are the histories that could not be migrated yet.
    for place in ["maze", "worktrees"] {
        find_journals(&repo.common_dir.join(place), &mut rivals);
    }
    rivals.retain(|journal| *journal != own && has_run(journal, run));
    if rivals.is_empty() {
        return Ok(Claim { first_free_id: ExperimentId::default(), _lock: lock });
    }
    // Earlier releases let two histories use one name. It stays with the one whose commit the branch is at.
    let tip = repo.branch_tip(run).await?;
    let has_tip = |journal: &PathBuf| tip.as_ref().is_some_and(|tip| has_commit(journal, tip));
    if !has_run(&own, run) || (!has_tip(&own) && rivals.iter().any(has_tip)) {
        refuse!(
            "{branch} and its experiments belong to a project in another folder or worktree, whose journal is {}.\n\
             Go on with it there, or give this run a name of its own: --run NAME",
            rivals[0].display()
        );
    }
    let last_pinned = repo.pinned_ids(run).await?.into_iter().max();
    Ok(Claim { first_free_id: last_pinned.map(ExperimentId::next).unwrap_or_default(), _lock: lock })
}

fn find_journals(place: &Path, found: &mut Vec<PathBuf>) {
    found.extend(Some(place.join(JOURNAL)).filter(|journal| journal.exists()));
    disk::subfolders(place).for_each(|below| find_journals(&below, found));
}

fn has_run(journal: &Path, run: &str) -> bool {
    journal::runs(journal).iter().any(|known| known == run)
}

fn has_commit(journal: &Path, commit: &CommitId) -> bool {
    let mut found = false;
    let look = |event| found |= matches!(event, Event::Finished(finish) if finish.experiment.commit == commit.as_str());
    // A journal that cannot be read is for its own project to complain of.
    let _ = journal::read(journal, 0, look);
    found
}
