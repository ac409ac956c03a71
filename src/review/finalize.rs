//! Splits the golden path into branches that can be reviewed and merged apart.

use std::path::PathBuf;

use anyhow::Result;
use maze_core::gate::Pairs;
use maze_core::model::experiment::{Experiment, SCRATCH_ID};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::studies::review::{self, KeptCommit};

use super::Remeasurer;
use crate::disk;
use crate::engine::Request;
use crate::error::refuse;
use crate::git::Repo;
use crate::project::Project;

const MOST_PAIRS: usize = 8;

pub struct Review {
    pub branch: String,
    pub group: Group,
    /// The file that holds its pull-request text.
    pub text: PathBuf,
}

/// Keeps that were applied to the base by themselves.
pub struct Group {
    pub commits: Vec<KeptCommit>,
    tip: CommitId,
    /// The base and the tip, measured side by side.
    pub pairs: Pairs,
    /// Why the tip cannot be measured or fails its checks.
    pub faults: Vec<String>,
}

/// `whole_run` is the sentence of the summary.
pub async fn finalize(
    mut project: Project,
    request: &Request,
    champion: &Experiment,
    whole_run: &str,
) -> Result<Vec<Review>> {
    let (mut remeasurer, segment) = Remeasurer::as_for(&mut project, request, champion).await?;
    crate::git::Git::check_version(&project.folder).await?;
    let (repo, folders, base) = (project.repo()?, project.folders(), &segment.head);
    let (mut kept, tip) = (Vec::new(), CommitId::new(&champion.commit));
    let replaced = repo.overwritten(base, &tip).await?;
    for commit in repo.commits_between(&[base], &tip).await? {
        let (message, files) = (repo.message(&commit).await?, repo.changed_by(&commit).await?);
        kept.push(KeptCommit { order: kept.len(), is_replaced: replaced.contains(&commit), commit, message, files });
    }
    let (mut waiting, mut done) = (review::group_by_files(kept), Vec::<Group>::new());
    // Later keeps may have undone all that a group did.
    let changed = repo.changed_between(Some(base), &tip, &[]).await?;
    waiting.retain(|group| group.iter().any(|commit| !commit.files.is_disjoint(&changed)));
    if waiting.is_empty() {
        refuse!("run {} has kept no change, so there is nothing to review", champion.run);
    }
    while !waiting.is_empty() {
        waiting[0].sort_by_key(|commit| commit.order);
        request.terminal.note(format!("Measuring {} on its own", review::slug(&waiting[0])));
        let mut group = measure_alone(&mut remeasurer, repo, base, waiting.remove(0)).await?;
        // Changes that share no file can still depend on each other. A group that does not work alone joins the one
        // before it, or else the one after.
        if group.faults.is_empty() || (done.is_empty() && waiting.is_empty()) {
            done.push(group);
        } else {
            group.commits.extend(done.pop().map_or_else(|| waiting.remove(0), |earlier| earlier.commits));
            waiting.insert(0, group.commits);
        }
    }
    let (mut reviews, context) =
        (Vec::new(), review::Context { metric: &champion.metric, base: base.short(), whole_run });
    for (number, group) in (1..).zip(done) {
        let name = format!("{}-{}/{number}-{}", champion.run, champion.id, review::slug(&group.commits));
        let (branch, path) = (format!("maze-review/{name}"), folders.readable().join(format!("review/{name}.md")));
        repo.create_branch(&branch, &group.tip).await?;
        disk::create_parent(&path)?;
        std::fs::write(&path, review::pull_request(&group.commits, &group.pairs, &group.faults, &context))?;
        reviews.push(Review { branch, group, text: folders.shorten(&path).into() });
    }
    Ok(reviews)
}

async fn measure_alone(
    remeasurer: &mut Remeasurer,
    repo: &Repo,
    base: &CommitId,
    commits: Vec<KeptCommit>,
) -> Result<Group> {
    let (mut tip, mut faults) = (base.clone(), Vec::new());
    for kept in &commits {
        match repo.cherry_pick(&kept.commit, &tip).await? {
            Some(tree) => tip = repo.commit(&tree, &tip, &kept.message).await?,
            None => faults.push(format!("{} does not apply", kept.commit.short())),
        }
    }
    let pairs =
        remeasurer.pairs([(SCRATCH_ID, base), (SCRATCH_ID, &tip)], Purpose::Verify, MOST_PAIRS, &mut faults).await?;
    faults.extend(remeasurer.failed_checks((SCRATCH_ID, &tip)).await?.map(|verdict| verdict.gist()));
    Ok(Group { commits, tip, pairs, faults })
}
