//! Splits the golden path into branches that can be reviewed and merged apart.

use std::path::PathBuf;

use anyhow::Result;
use maze_core::formats::journal::Purpose;
use maze_core::gate::Pairs;
use maze_core::model::experiment::Experiment;
use maze_core::studies::review::{self, KeptCommit};
use maze_core::text;

use super::cid;
use super::{Coordinator, Request};
use crate::error::refuse;
use crate::project::Project;
use maze_core::model::experiment::SCRATCH_ID;

const MOST_PAIRS: usize = 8;

pub struct Review {
    pub branch: String,
    pub steps: Vec<KeptCommit>,
    /// The base and the branch, measured side by side.
    pub pairs: Pairs,
    /// Why the branch cannot be measured or fails its checks.
    pub faults: Vec<String>,
    pub text: PathBuf,
}

pub async fn finalize(project: Project, request: Request, champion: &Experiment) -> Result<Vec<Review>> {
    let coordinator = Coordinator::reopen(project, request, champion).await?;
    let base = coordinator.segment().start.head.clone();
    let mut steps = Vec::new();
    for commit in coordinator.repo.commits_between(&[&cid(&base)], &cid(&champion.commit)).await? {
        let files = coordinator.repo.changed_by(&commit).await?;
        steps.push(KeptCommit {
            message: coordinator.repo.message(&commit).await?,
            commit: commit.to_string(),
            files,
            order: steps.len(),
        });
    }
    if steps.is_empty() {
        refuse!("run {} has kept no change, so there is nothing to review", champion.run);
    }
    let mut reviews = Vec::new();
    for (number, (steps, tip, pairs, faults)) in (1..).zip(coordinator.independent_groups(steps, &base).await?) {
        let name = format!("{}-{}/{number}-{}", champion.run, champion.id, review::slug(&steps));
        let (branch, path) =
            (format!("maze-review/{name}"), coordinator.project.folders().readable().join(format!("review/{name}.md")));
        coordinator.repo.create_branch(&branch, &cid(&tip)).await?;
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(
            &path,
            review::pull_request(&steps, &champion.metric, &pairs, &faults, text::short_commit(&base)),
        )?;
        reviews.push(Review {
            branch,
            steps,
            pairs,
            faults,
            text: coordinator.project.folders().shorten(&path).into(),
        });
    }
    Ok(reviews)
}

type Measured = (Vec<KeptCommit>, String, Pairs, Vec<String>);

impl Coordinator {
    /// Changes that share no file can still depend on each other. A group that does not work alone joins the one
    /// before it, or else the one after.
    async fn independent_groups(&self, steps: Vec<KeptCommit>, base: &str) -> Result<Vec<Measured>> {
        let (mut waiting, mut done) = (review::group_by_files(steps), Vec::<Measured>::new());
        while !waiting.is_empty() {
            let mut group = waiting.remove(0);
            group.sort_by_key(|step| step.order);
            let (mut tip, mut faults) = (base.to_owned(), Vec::new());
            for step in &group {
                match self.repo.cherry_pick(&cid(&step.commit), &cid(&tip)).await? {
                    Some(tree) => tip = self.repo.commit(&tree, &cid(&tip), &step.message).await?.to_string(),
                    None => faults.push(format!("{} does not apply", text::short_commit(&step.commit))),
                }
            }
            self.note(format!("Measuring {} on its own", review::slug(&group)));
            let pairs = self
                .interleave([(SCRATCH_ID, base), (SCRATCH_ID, &tip)], Purpose::Verify, MOST_PAIRS, &mut faults)
                .await?;
            faults.extend(self.run_checks(SCRATCH_ID, &tip).await?.map(|verdict| verdict.gist()));
            if faults.is_empty() || (done.is_empty() && waiting.is_empty()) {
                done.push((group, tip, pairs, faults));
            } else {
                group.extend(done.pop().map_or_else(|| waiting.remove(0), |(steps, ..)| steps));
                waiting.insert(0, group);
            }
        }
        Ok(done)
    }
}
