//! Takes up a run's branch that the project has no journal of: in a fresh clone, or after the journal was deleted.

use anyhow::Result;
use maze_core::formats::commit_message;
use maze_core::model::experiment::{ExperimentId, branch_name};
use maze_core::model::ids::CommitId;

use crate::error::refuse;
use crate::git::Repo;

/// Keeps that only git knows of.
pub struct AdoptedBranch {
    pub branch: String,
    /// Where it left the user's history.
    pub base: CommitId,
    pub tip: CommitId,
}

/// The branch to go on from, if there is one, and the first id that no pin or commit has.
pub async fn find(
    repo: &Repo,
    run: &str,
    local_tip: Option<&CommitId>,
) -> Result<(Option<AdoptedBranch>, ExperimentId)> {
    let (mut branch, mut ids) = (branch_name(run), repo.pinned_ids(run).await?);
    // A baseline that was cut short leaves one pin.
    let has_history = local_tip.is_some() || ids.len() > 1;
    if !has_history {
        ids.clear();
    }
    let tip = match local_tip {
        Some(tip) => Some(tip.clone()),
        None => match repo.remote_branch(&branch).await? {
            Some((remote_name, tip)) => {
                branch = remote_name;
                Some(tip)
            }
            None => None,
        },
    };
    let mut adopted = None;
    if let Some(tip) = tip {
        let Some(base) = repo.merge_base(&repo.head().await?, &tip).await? else {
            refuse!("{branch} shares no history with HEAD. Give this run a name of its own: --run NAME");
        };
        for commit in repo.commits_between(&[&base], &tip).await?.into_iter().chain([tip.clone()]) {
            ids.extend(commit_message::trailers(&repo.message(&commit).await?).map(|trailers| trailers.id));
        }
        adopted = (base != tip).then_some(AdoptedBranch { branch, base, tip });
    }
    Ok((adopted, ids.into_iter().max().map_or_else(Default::default, ExperimentId::next)))
}
