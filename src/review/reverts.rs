//! Finds the commits of a branch that still stand after its reverts.

use anyhow::Result;
use maze_core::formats::commit_message;
use maze_core::model::ids::CommitId;

use crate::git::Repo;

/// Leaves out each commit that a later one reverts, and that later one.
pub async fn without_reverted(repo: &Repo, commits: Vec<(CommitId, String)>) -> Result<Vec<(CommitId, String)>> {
    let mut standing = commits;
    let mut position = standing.len();
    while position > 0 {
        position -= 1;
        let Some((named, _)) = commit_message::reverted(&standing[position].1) else { continue };
        // A branch that was replayed has the same messages under other ids.
        let Some(original) = repo.resolve(named.as_str()).await? else { continue };
        let message = repo.message(&original).await?;
        if let Some(reverted) = standing[..position].iter().rposition(|(_, other)| other.trim() == message.trim()) {
            standing.remove(position);
            standing.remove(reverted);
            position -= 1;
        }
    }
    Ok(standing)
}
