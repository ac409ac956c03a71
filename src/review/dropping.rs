//! Takes keeps off the run's branch, by reverts. The branch may have been pushed, so it is never rewritten.

use anyhow::{Context, Result};
use maze_core::formats::commit_message;
use maze_core::guards::RunFailure;
use maze_core::model::event::SegmentStart;
use maze_core::model::experiment::{Experiment, ExperimentId, SCRATCH_ID, branch_name};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::text;

use super::remeasurer::Remeasurer;
use super::reverts::without_reverted;
use crate::engine::{self, Request};
use crate::error::refuse;
use crate::git::Repo;
use crate::lock;
use crate::measure::{Bench, lone_order};
use crate::project::Project;

const MOST_PAIRS: usize = 12;
/// Each costs a run of the checks.
const MOST_SUSPECTS: usize = 8;

struct Keep {
    id: ExperimentId,
    commit: CommitId,
    message: String,
}

/// Moves the branch only if what is left works.
pub async fn drop_keeps(
    project: &Project,
    request: &Request,
    champion: &Experiment,
    start: &SegmentStart,
    ids: &[ExperimentId],
    why: &str,
) -> Result<()> {
    let repo = project.repo()?;
    let branch = branch_name(&request.run);
    let tip = engine::find_branch(repo, &request.run).await?;
    let from = tip.clone().unwrap_or_else(|| CommitId::new(&champion.commit));
    let keeps = keeps_on(repo, &start.head, &from).await?;
    if let Some(id) = ids.iter().find(|&&id| keeps.iter().all(|keep| keep.id != id)) {
        refuse!(
            "#{id} is no keep on {branch}: it was not kept, is dropped already, or is merged. `maze history` lists the keeps"
        );
    }
    let left = match revert(repo, &keeps, ids, &from, why).await? {
        Ok(left) => left,
        Err(needed) => refuse!("{}", refusal(&needed, ids, "they change the same lines")),
    };

    let pool = project.pool(&request.cancel).await?.beside_a_search()?;
    pool.set_base(&start.head);
    let bench = project.bench(&pool, &request.cancel, request.terminal.notifier()).await?;
    let mut tests = Vec::new();
    if project.settings.benchmark.checks.is_some() {
        tests.push(Purpose::Checks);
    }
    if start.is_quick() || !lock::is_held(&project.folders()) {
        tests.push(Purpose::Screen);
    }
    request.terminal.note("Trying what is left");
    if let Some(failure) = failure_of(&bench, &tests, &left).await? {
        let first = keeps.iter().position(|keep| ids.contains(&keep.id)).unwrap_or_default();
        let suspects = keeps[first..].iter().rev().filter(|keep| !ids.contains(&keep.id)).take(MOST_SUSPECTS);
        for suspect in suspects {
            if let Ok(without) = revert(repo, &keeps, &[ids, &[suspect.id]].concat(), &from, why).await?
                && failure_of(&bench, &tests, &without).await?.is_none()
            {
                refuse!("{}", refusal(&[suspect.id], ids, &text::gist(&failure)));
            }
        }
        refuse!("what would be left does not work, so nothing was dropped: {failure}");
    }
    let moved = repo.move_branch(&request.run, tip.as_ref(), &left).await;
    moved.with_context(|| format!("{branch} has moved meanwhile, so nothing was dropped. Run the command again"))
}

/// Measures the baseline that follows a drop against the one that the run's gain counts from.
pub async fn verify_what_is_left(
    mut project: Project,
    request: &Request,
    before: &Experiment,
    after: &Experiment,
) -> Result<()> {
    let mut remeasurer = Remeasurer::as_for(&mut project, request, after).await?;
    remeasurer.is_fresh = false;
    let commits = [before, after].map(|side| CommitId::new(&side.commit));
    let sides = [(before.id, &commits[0]), (after.id, &commits[1])];
    let pairs = remeasurer.pairs(sides, Purpose::Verify, MOST_PAIRS, &mut Vec::new()).await?.pairs;
    remeasurer.record_verification(before, after, &pairs)
}

/// Those that have not been reverted, oldest first.
async fn keeps_on(repo: &Repo, base: &CommitId, tip: &CommitId) -> Result<Vec<Keep>> {
    let mut keeps = Vec::new();
    for (commit, message) in without_reverted(repo, repo.messages_between(base, tip).await?).await? {
        keeps.extend(commit_message::trailers(&message).map(|trailers| Keep { id: trailers.id, commit, message }));
    }
    Ok(keeps)
}

/// The new tip, or else the later keeps that would have to go too.
async fn revert(
    repo: &Repo,
    keeps: &[Keep],
    ids: &[ExperimentId],
    tip: &CommitId,
    why: &str,
) -> Result<Result<CommitId, Vec<ExperimentId>>> {
    let mut left = tip.clone();
    for keep in keeps.iter().rev().filter(|keep| ids.contains(&keep.id)) {
        let Some(tree) = repo.revert(&keep.commit, &left).await? else {
            return Ok(Err(building_on(repo, keeps, ids).await?));
        };
        left = repo.commit(&tree, &left, &commit_message::write_revert(&keep.commit, &keep.message, why)).await?;
    }
    Ok(Ok(left))
}

/// The keeps that do not apply without those of `ids`.
async fn building_on(repo: &Repo, keeps: &[Keep], ids: &[ExperimentId]) -> Result<Vec<ExperimentId>> {
    let first = keeps.iter().position(|keep| ids.contains(&keep.id)).unwrap_or_default();
    let mut tip = repo.parent_of(&keeps[first].commit).await?.context("a keep has no parent")?;
    let mut needing = Vec::new();
    for keep in keeps[first..].iter().filter(|keep| !ids.contains(&keep.id)) {
        match repo.cherry_pick(&keep.commit, &tip).await? {
            Some(tree) => tip = repo.commit(&tree, &tip, &keep.message).await?,
            None => needing.push(keep.id),
        }
    }
    Ok(needing)
}

async fn failure_of(bench: &Bench, tests: &[Purpose], commit: &CommitId) -> Result<Option<String>> {
    for &purpose in tests {
        if let Some(RunFailure::Crashed(why) | RunFailure::TimedOut(why) | RunFailure::Lost(why)) =
            bench.run(&lone_order(SCRATCH_ID, purpose, commit)).await?.failure
        {
            return Ok(Some(why));
        }
    }
    Ok(None)
}

/// Says that `ids` cannot go without the `later` keeps.
fn refusal(later: &[ExperimentId], ids: &[ExperimentId], cause: &str) -> String {
    if later.is_empty() {
        return "a later commit of your own changes the same lines, so nothing was dropped. Revert by hand on the branch".into();
    }
    let [later, all] = [later, &[ids, later].concat()].map(|ids| Vec::from_iter(ids.iter().map(ToString::to_string)));
    format!(
        "nothing was dropped, because of #{}: {cause}.\nTo drop them together: maze drop {}",
        later.join(", #"),
        all.join(" ")
    )
}
