//! Finds and moves the run's branch, which its user may have deleted, checked out or committed to.

use anyhow::{Context, Result};
use maze_core::formats::commit_message::{self, Trailers};
use maze_core::model::experiment::{Dropped, branch_name};
use maze_core::model::ids::CommitId;
use maze_core::search::{BranchOutcome, Reverts, Segment};
use maze_core::text;

use crate::error::{BadInput, refuse};
use crate::git::Repo;
use crate::publish::Terminal;

/// Where the branch is at the start of a run.
pub async fn find(repo: &Repo, run: &str) -> Result<Option<CommitId>> {
    let branch = branch_name(run);
    if let Some(checkout) = repo.checkout_of(run).await? {
        refuse!(
            "{branch} is checked out in {}, and maze never moves a branch under a checkout.\n\
             Switch away from it there (git switch -), or start another run with --run NAME",
            checkout.display()
        );
    }
    let tip = repo.branch_tip(run).await?;
    if tip.is_none() && repo.resolve("refs/heads/maze").await?.is_some() {
        refuse!("git cannot create {branch} beside your branch named maze. Rename yours: git branch -m maze NEW_NAME");
    }
    Ok(tip)
}

/// Whether someone has moved the branch off the golden path since the last run.
pub async fn was_moved(repo: &Repo, run: &str, tip: &CommitId, segment: &Segment, terminal: &Terminal) -> Result<bool> {
    let (branch, Some(champion)) = (branch_name(run), segment.golden_path.last()) else { return Ok(false) };
    if segment.start.branch_before.as_ref() == Some(tip) || champion.commit == *tip {
        return Ok(false);
    }
    if segment.golden_path.iter().any(|kept| kept.commit == *tip) {
        // A crash leaves the same, so this cannot be taken for a wish.
        let id = champion.id;
        terminal.note(format!("{branch} is behind #{id}, and catches up. To take a keep out, use `maze drop`"));
        return Ok(false);
    }
    warn_of_lacking_keeps(repo, run, tip, &champion.commit, terminal).await.map(|()| true)
}

/// Moves the branch from where the search last saw it to the champion.
pub async fn advance(
    repo: &Repo,
    run: &str,
    from: Option<&CommitId>,
    champion: &CommitId,
    edit: &[String],
    terminal: &Terminal,
) -> Result<BranchOutcome> {
    if let Some(checkout) = repo.checkout_of(run).await?.filter(|_| from != Some(champion)) {
        return Ok(BranchOutcome::CheckedOut(checkout));
    }
    if repo.move_branch(run, from, champion).await.is_ok() {
        return Ok(BranchOutcome::Moved);
    }
    let tip = repo.branch_tip(run).await?;
    if let Some(tip) = tip.clone().filter(|tip| Some(tip) != from)
        && !repo.commits_between(&[champion], &tip).await?.is_empty()
    {
        let merged = match repo.replay(run, from.unwrap_or(champion), champion, &tip).await {
            Err(conflict) if conflict.is::<BadInput>() => {
                warn_of_lacking_keeps(repo, run, &tip, champion, terminal).await?;
                tip.clone()
            }
            replayed => replayed?,
        };
        let reverts = reverts_between(repo, champion, &merged, edit).await?;
        return Ok(BranchOutcome::Diverged { tip, merged, reverts });
    }
    let moved = repo.move_branch(run, tip.as_ref(), champion).await;
    moved.with_context(|| {
        format!("cannot move {}. Nothing is lost: `maze run` carries on from here", branch_name(run))
    })?;
    Ok(BranchOutcome::Moved)
}

/// The keeps that the commits after `champion` take back, by `maze drop` or `git revert`.
pub async fn reverts_between(repo: &Repo, champion: &CommitId, tip: &CommitId, edit: &[String]) -> Result<Reverts> {
    let mut dropped: Vec<(CommitId, Dropped)> = Vec::new();
    for (revert, message) in repo.messages_between(champion, tip).await? {
        let Some((named, why)) = commit_message::reverted(&message) else { continue };
        let Some(commit) = repo.resolve(named.as_str()).await? else { continue };
        let reverted = repo.message(&commit).await?;
        match commit_message::trailers(&reverted) {
            Some(Trailers { id, .. }) => {
                let description = text::one_line(commit_message::description(&reverted));
                dropped.push((revert, Dropped { id, commit, description, why, ..Dropped::default() }));
            }
            // To revert a revert brings the keep back.
            None => dropped.retain(|(earlier_revert, _)| *earlier_revert != commit),
        }
    }
    let has_same_scorer = !dropped.is_empty()
        && repo.changed_between(Some(champion), tip, edit).await?
            == repo.changed_between(Some(champion), tip, &[]).await?;
    Ok(Reverts { dropped: dropped.into_iter().map(|(_, keep)| keep).collect(), has_same_scorer })
}

async fn warn_of_lacking_keeps(
    repo: &Repo,
    run: &str,
    tip: &CommitId,
    champion: &CommitId,
    terminal: &Terminal,
) -> Result<()> {
    if let lacking @ [first, ..] = &repo.commits_lacking(tip, champion).await?[..] {
        let (branch, commits) = (branch_name(run), text::count(lacking.len(), "commit"));
        terminal.warn(format!(
            "{branch} was moved, and lacks {commits} of the run. To bring them back: git cherry-pick {}^..{}",
            first.short(),
            champion.short()
        ));
    }
    Ok(())
}
