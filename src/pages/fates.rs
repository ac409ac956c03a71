//! What has become of each keep. It goes by git, since people revert, rebase and merge without telling maze.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use maze_core::formats::commit_message;
use maze_core::model::experiment::{Experiment, ExperimentId, Reason};
use maze_core::model::ids::CommitId;
use serde::Serialize;

use crate::git::{LoggedCommit, Repo};
use crate::project::Project;
use crate::review::{Recorded, without_reverted};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// A merge would bring its code.
    Present,
    /// The user has merged it, and the run has gone on from there.
    Merged,
    /// Its commit is on the branch, but later ones left nothing of it.
    Overwritten,
    Reverted,
    /// Its commit is not on the branch.
    Absent,
}

#[derive(Serialize)]
pub struct Keep {
    pub fate: Fate,
    /// Its commit on the branch. Replaying the keeps gives each a new one.
    pub commit: Option<CommitId>,
}

/// `commits` are those of the branch. `overwritten` are those among them of which its tip has nothing.
pub async fn of_keeps(
    project: &Project,
    experiments: &[Experiment],
    commits: &[LoggedCommit],
    overwritten: &HashSet<CommitId>,
) -> Result<BTreeMap<ExperimentId, Keep>> {
    let keeps = Vec::from_iter(experiments.iter().filter(|experiment| experiment.reason == Some(Reason::Improved)));
    let on_branch = commits_by_experiment(commits);
    let messages = commits.iter().map(|commit| (commit.id.clone(), commit.message.clone())).collect();
    let standing = without_reverted(project.repo()?, messages).await?;
    let standing: HashSet<CommitId> = standing.into_iter().map(|(commit, _)| commit).collect();
    let mut merged = HashSet::new();
    if keeps.iter().any(|keep| !on_branch.contains_key(&keep.id)) {
        merged = merged_by_the_user(project.repo()?, &Recorded::read(project)?, experiments).await?;
    }
    let follow = |keep: &Experiment| {
        let commit = on_branch.get(&keep.id).copied();
        let fate = match commit {
            None if merged.contains(&keep.id) => Fate::Merged,
            None => Fate::Absent,
            Some(commit) if !standing.contains(commit) => Fate::Reverted,
            Some(commit) if overwritten.contains(commit) => Fate::Overwritten,
            Some(_) => Fate::Present,
        };
        (keep.id, Keep { fate, commit: commit.cloned() })
    };
    Ok(keeps.into_iter().map(follow).collect())
}

/// A later commit that repeats a keep's trailer is not the keep.
fn commits_by_experiment(commits: &[LoggedCommit]) -> HashMap<ExperimentId, &CommitId> {
    let mut found = HashMap::new();
    for commit in commits {
        if let Some(trailers) = commit_message::trailers(&commit.message) {
            found.entry(trailers.id).or_insert(&commit.id);
        }
    }
    found
}

/// When a run moves onto a new commit of the user's, it leaves behind only the keeps that this holds already. A squash
/// merge leaves no other trace of them.
async fn merged_by_the_user(
    repo: &Repo,
    recorded: &Recorded,
    experiments: &[Experiment],
) -> Result<HashSet<ExperimentId>> {
    let mut merged = HashSet::new();
    let mut on_branch = HashSet::new();
    let mut base = None;
    for experiment in experiments {
        if experiment.reason == Some(Reason::Improved) {
            on_branch.insert(experiment.id);
        } else if experiment.reason == Some(Reason::Baseline)
            && let Some(start) = recorded.segment(experiment)
        {
            let commits = repo.log_between(&start.head, &CommitId::new(&experiment.commit)).await?;
            let carried_over: HashSet<ExperimentId> = commits_by_experiment(&commits).into_keys().collect();
            if base != Some(&start.head) {
                merged.extend(on_branch.difference(&carried_over));
            }
            base = Some(&start.head);
            on_branch = carried_over;
        }
    }
    Ok(merged)
}
