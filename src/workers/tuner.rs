//! Finds the values that are marked for the tuner with `maze:` comments.

use anyhow::Result;
use maze_core::model::ids::CommitId;
use maze_core::tune::Space;

use crate::error::{BadInput, refuse};
use crate::git::Repo;

pub async fn read_knobs(repo: &Repo, edit: &[String], commit: &CommitId, default_category: &str) -> Result<Space> {
    let files = repo.files_holding("maze:", commit, edit).await?;
    Ok(Space::parse(&files).map_err(|error| BadInput(error.to_string()))?.with_default_category(default_category))
}

pub async fn check_has_knobs(repo: &Repo, edit: &[String], commit: &CommitId) -> Result<()> {
    if read_knobs(repo, edit, commit, "").await?.is_empty() {
        refuse!(
            "the tuner found nothing to tune in the committed files that `edit` matches. Mark values like this, and commit:\n    \
             LR = 0.01  # maze: 1e-4..1e-1 log\n    DEPTH = 4  # maze: 2..12"
        );
    }
    Ok(())
}
