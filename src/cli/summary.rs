//! Prints the summary of a run, with the parts that need the user's checkout or the journal.

use anyhow::Result;
use maze_core::model::experiment::branch_name;
use maze_core::summary::{Line, Summary};

use super::print;
use crate::git::Repo;
use crate::project::Project;
use crate::{lock, review};

/// Fills in the holdout, and a merge that will work on the checkout as it is.
pub async fn complete(summary: &mut Summary<'_>, project: &Project, run: &str) -> Result<()> {
    // While a search is alive, it could be a worker that asks.
    if summary.has_holdout() && !lock::is_held(&project.folders()) {
        summary.holdout = review::holdout_result(project, run)?;
    }
    check_merge(summary, project, run).await;
    Ok(())
}

pub async fn check_merge(summary: &mut Summary<'_>, project: &Project, run: &str) {
    if let Some(repo) = project.repo().ok().filter(|_| summary.merge.is_some()) {
        let Some((base, best)) = summary.ends() else { return };
        let (merge, size) = tokio::join!(merge_command(repo, run), repo.size_between(base, &best));
        summary.merge = merge;
        summary.size = size.ok();
    }
}

/// git refuses to merge over uncommitted files, even if they hold just what the merge would bring, as after `maze try`.
/// `None` if the branch is merged, or gone.
pub async fn merge_command(repo: &Repo, run: &str) -> Option<String> {
    let branch = branch_name(run);
    let in_the_way = repo.in_the_way_of(&branch).await.ok()??;
    let is_at_top = std::env::current_dir().is_ok_and(|here| here == repo.root);
    let pathspecs = in_the_way.iter().map(|path| {
        let name = path.to_string_lossy();
        let is_plain = is_at_top && !name.contains(['*', '?', '[', ':', '\\']);
        if is_plain { name.into_owned() } else { format!(":(top,literal){name}") }
    });
    let pathspecs = Vec::from_iter(pathspecs);
    let files = shlex::try_join(pathspecs.iter().map(String::as_str)).ok()?;
    let stash = if files.is_empty() { String::new() } else { format!("git stash push -u -- {files} && ") };
    Some(maze_core::text::printable(&format!("{stash}git merge {branch}")))
}

pub fn show(lines: &[Line]) {
    lines.iter().for_each(|line| print::field(&line.label, &line.text));
}
