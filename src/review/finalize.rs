//! Offers the smallest change that holds a run's gain, as branches that can be reviewed and merged apart.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use maze_core::model::experiment::{Experiment, SCRATCH_ID};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::store::Store;
use maze_core::studies::review::{self, Change, Group};

use super::pruning::{self, Pruning};
use super::remeasurer::{Remeasurer, Series};
use crate::disk;
use crate::engine::Request;
use crate::error::refuse;
use crate::git::{Git, Repo};
use crate::project::Project;

const MOST_PAIRS: usize = 8;
/// How many earlier groups one that fails alone is tried with, before all go on one branch.
const MOST_PARTNERS: usize = 3;
/// The rest is for measuring the branches.
const SHARE_FOR_PRUNING: f64 = 2.0 / 3.0;

pub struct Finalized {
    pub reviews: Vec<Review>,
    pub left_out: Vec<Change>,
}

pub struct Review {
    pub branch: String,
    pub group: Group,
    /// The file that holds its pull-request text.
    pub text: PathBuf,
}

struct MeasuredGroup {
    /// Those of its members among all the changes.
    positions: Vec<usize>,
    group: Group,
    tip: CommitId,
}

/// `checked` is the summary's line. However short the `time`, each branch gets one pair and the checks.
pub async fn finalize(
    mut project: Project,
    store: &Store,
    request: &Request,
    champion: &Experiment,
    checked: &str,
    time: Duration,
) -> Result<Finalized> {
    let started = Instant::now();
    let mut remeasurer = Remeasurer::as_for(&mut project, request, champion).await?;
    Git::check_version(&project.folder).await?;
    let repo = project.repo()?;
    let base = &remeasurer.start.head.clone();
    let tip = CommitId::new(&champion.commit);
    if repo.changed_between(Some(base), &tip, &[]).await?.is_empty() {
        refuse!("run {} has kept no change, so there is nothing to review", champion.run);
    }
    let mut pruning = Pruning::of(repo, store, base, &tip).await?;
    remeasurer.is_fresh = false;
    remeasurer.deadline = Some(started + time.mul_f64(SHARE_FOR_PRUNING));
    pruning.measure(&mut remeasurer, &request.terminal).await?;
    remeasurer.is_fresh = true;
    remeasurer.deadline = Some(started + time);

    let groups = measure_groups(&mut remeasurer, repo, base, &pruning.changes, request).await?;
    let folders = project.folders();
    let mut reviews = Vec::new();
    for (number, MeasuredGroup { group, tip, .. }) in (1..).zip(groups) {
        let name = format!("{}-{}/{number}-{}", champion.run, champion.id, review::slug(&group.changes));
        let branch = repo.offer_branch(&format!("maze-review/{name}"), &tip).await?;
        let path = folders.readable().join(format!("review/{}.md", branch.trim_start_matches("maze-review/")));
        disk::write(&path, group.pull_request(&champion.metric, base.short(), checked))?;
        reviews.push(Review { branch, group, text: folders.shorten(&path).into() });
    }
    Ok(Finalized { reviews, left_out: pruning.left_out })
}

/// Each group goes on the base by itself. One that fails there is joined to an earlier one.
async fn measure_groups(
    remeasurer: &mut Remeasurer,
    repo: &Repo,
    base: &CommitId,
    changes: &[Change],
    request: &Request,
) -> Result<Vec<MeasuredGroup>> {
    let groups = review::group_by_files(changes);
    let mut measure = async |mut positions: Vec<usize>| {
        positions.sort_unstable();
        let members = Vec::from_iter(positions.iter().map(|&position| changes[position].clone()));
        request.terminal.note(format!("Measuring {} on its own", review::slug(&members)));
        let (group, tip) = measure_alone(remeasurer, repo, base, members).await?;
        anyhow::Ok(MeasuredGroup { positions, group, tip })
    };
    let mut done = Vec::new();
    'groups: for positions in &groups {
        let measured = measure(positions.clone()).await?;
        if measured.group.faults.is_empty() || groups.len() == 1 {
            done.push(measured);
            continue;
        }
        // Changes that share no file can still depend on each other.
        for earlier in done.iter_mut().rev().take(MOST_PARTNERS) {
            let measured = measure([&earlier.positions[..], positions].concat()).await?;
            if measured.group.faults.is_empty() {
                *earlier = measured;
                continue 'groups;
            }
        }
        return Ok(vec![measure(groups.concat()).await?]);
    }
    Ok(done)
}

async fn measure_alone(
    remeasurer: &mut Remeasurer,
    repo: &Repo,
    base: &CommitId,
    mut changes: Vec<Change>,
) -> Result<(Group, CommitId)> {
    let mut tip = base.clone();
    let mut faults = Vec::new();
    for change in &mut changes {
        match pruning::apply(repo, &tip, change).await? {
            Some(next) => {
                change.size = repo.size_between(&tip, &next).await?;
                tip = next;
            }
            None => faults.push(format!("this does not apply: {}", change.description())),
        }
    }
    let sides = [(SCRATCH_ID, base), (SCRATCH_ID, &tip)];
    let Series { pairs, prices, .. } = remeasurer.pairs(sides, Purpose::Verify, MOST_PAIRS, &mut faults).await?;
    faults.extend(remeasurer.failed_checks(sides[1]).await?.map(|verdict| verdict.gist()));
    let size = repo.size_between(base, &tip).await?;
    Ok((Group { changes, size, pairs, prices, faults }, tip))
}
