//! Finds the smallest change that holds a run's gain.

use std::collections::HashMap;

use anyhow::Result;
use maze_core::formats::commit_message;
use maze_core::model::experiment::{Experiment, ExperimentId, SCRATCH_ID};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::model::origin::TUNER;
use maze_core::store::Store;
use maze_core::studies::review::{Change, Worth};
use maze_core::text;

use super::remeasurer::Remeasurer;
use super::reverts::without_reverted;
use crate::git::Repo;
use crate::publish::Terminal;

const MOST_PAIRS: usize = 16;

/// A list of changes, and what applying them to the base gives.
pub struct Pruning<'a> {
    repo: &'a Repo,
    base: &'a CommitId,
    pub changes: Vec<Change>,
    tip: CommitId,
    pub left_out: Vec<Change>,
    /// What a change, by its commits and message, gave on a parent. The lists that are tried share most of their steps.
    applied: HashMap<(CommitId, Vec<CommitId>, String), CommitId>,
}

impl<'a> Pruning<'a> {
    /// Takes bundles apart, and puts together what overwrites each other. The files come out as they are at `tip`.
    pub async fn of(repo: &'a Repo, store: &Store, base: &'a CommitId, tip: &CommitId) -> Result<Self> {
        let all = repo.messages_between(base, tip).await?;
        let mut pruning =
            Self { repo, base, changes: Vec::new(), tip: tip.clone(), left_out: Vec::new(), applied: HashMap::new() };
        let overwritten = repo.overwritten(base, tip).await?;
        let mut bundles = Vec::new();
        for (commit, message) in all.clone() {
            let id = commit_message::trailers(&message).map(|trailers| trailers.id);
            let experiment = id.map(|id| store.experiment(id)).transpose()?.flatten();
            let detail = experiment.as_ref().and_then(|experiment| experiment.detail.as_ref());
            if let Some(detail) = detail.filter(|detail| detail.members.len() > 1) {
                bundles.push((commit.clone(), detail.members.clone()));
            }
            let replaced = Vec::from_iter(overwritten.get(&commit).cloned());
            pruning.changes.push(Change { replaced, ..change_of(repo, commit, message, experiment.as_ref()).await? });
        }
        let standing = without_reverted(repo, all).await?;
        let mut changes = pruning.changes.clone();
        changes.retain(|change| standing.iter().any(|(commit, _)| change.commits.contains(commit)));
        pruning.take_if_same(changes).await?;
        for (commit, members) in &bundles {
            pruning.take_apart(store, commit, members).await?;
        }
        pruning.fold_overwritten().await?;
        pruning.fold_tuning().await?;
        Ok(pruning)
    }

    /// Measures the result without each change in turn, and leaves out those that no longer pay. The doubtful go first.
    pub async fn measure(&mut self, remeasurer: &mut Remeasurer, terminal: &Terminal) -> Result<()> {
        let mut order = self.changes.clone();
        order.sort_by(|a, b| a.recorded_gain.total_cmp(&b.recorded_gain));
        for change in order {
            let Some(position) = self.changes.iter().position(|other| other.commits == change.commits) else {
                continue;
            };
            if change.worth != Worth::Unsettled || !remeasurer.has_time_for_a_pair() {
                continue;
            }
            terminal.note(format!("Measuring the result without: {}", text::clip(change.description(), 80)));
            let mut rest = self.changes.clone();
            rest.remove(position);
            let Ok(without) = self.apply_all(&rest).await? else {
                self.changes[position].worth = Worth::Needed;
                continue;
            };
            let worth = worth_of(remeasurer, &without, &self.tip, change.recorded_gain).await?;
            self.changes[position].worth = worth;
            if worth == Worth::Needless {
                self.left_out.push(self.changes.remove(position));
                self.tip = without;
            }
        }
        Ok(())
    }

    async fn take_apart(&mut self, store: &Store, bundle: &CommitId, members: &[ExperimentId]) -> Result<()> {
        let Some(position) = self.changes.iter().position(|change| change.commits == [bundle.clone()]) else {
            return Ok(());
        };
        let mut parts = Vec::new();
        for &id in members {
            let Some(member) = store.experiment(id)? else { return Ok(()) };
            let message = commit_message::write(id, &member.category, &member.description, "");
            parts.push(change_of(self.repo, CommitId::new(&member.commit), message, Some(&member)).await?);
        }
        let mut changes = self.changes.clone();
        changes.splice(position..=position, parts);
        self.take_if_same(changes).await
    }

    /// A change with no line left joins the first later one that cannot do without it.
    async fn fold_overwritten(&mut self) -> Result<()> {
        let overwritten_commit = |change: &Change| {
            let last = change.commits.last()?;
            (change.id.is_some() && change.replaced.contains(last)).then(|| last.clone())
        };
        for own in Vec::from_iter(self.changes.iter().filter_map(overwritten_commit)) {
            let Some(position) = self.changes.iter().position(|change| change.commits.last() == Some(&own)) else {
                continue;
            };
            let mut changes = self.changes.clone();
            let overwritten = changes.remove(position);
            if let Err(needs_it) = self.apply_all(&changes).await? {
                changes[needs_it].absorb(overwritten);
            }
            self.take_if_same(changes).await?;
        }
        Ok(())
    }

    /// The tuner's steps join its last.
    async fn fold_tuning(&mut self) -> Result<()> {
        for position in (0..self.changes.len()).rev() {
            let later = self.changes.iter().skip(position + 1).position(|change| change.is_tuned);
            let Some(later) = later.filter(|_| self.changes[position].is_tuned) else { continue };
            let mut changes = self.changes.clone();
            let step = changes.remove(position);
            let joined = &mut changes[position + later];
            joined.absorb(step);
            let description = format!("Tune the marked values, in {}", text::count(joined.commits.len(), "step"));
            joined.message = commit_message::write(joined.id.unwrap_or_default(), "tuning", &description, "");
            self.take_if_same(changes).await?;
        }
        Ok(())
    }

    /// One commit for each change. The inner error is the position of the first that does not apply.
    async fn apply_all(&mut self, changes: &[Change]) -> Result<Result<CommitId, usize>> {
        let mut tip = self.base.clone();
        for (position, change) in changes.iter().enumerate() {
            let step = (tip, change.commits.clone(), change.message.clone());
            if !self.applied.contains_key(&step) {
                let Some(next) = apply(self.repo, &step.0, change).await? else { return Ok(Err(position)) };
                self.applied.insert(step.clone(), next);
            }
            tip = self.applied[&step].clone();
        }
        Ok(Ok(tip))
    }

    /// Takes `changes` for its own if they give the same files.
    async fn take_if_same(&mut self, changes: Vec<Change>) -> Result<()> {
        if let Ok(tip) = self.apply_all(&changes).await?
            && self.repo.tree_of(&tip).await? == self.repo.tree_of(&self.tip).await?
        {
            self.changes = changes;
        }
        Ok(())
    }
}

async fn change_of(repo: &Repo, commit: CommitId, message: String, experiment: Option<&Experiment>) -> Result<Change> {
    let recorded_gain = experiment.and_then(|it| it.comparison()?.relative()).unwrap_or(0.0).max(0.0);
    let detail = experiment.and_then(|experiment| experiment.detail.as_ref());
    let claims_gain = detail.is_some_and(|detail| !detail.why.starts_with("no worse"));
    Ok(Change {
        id: experiment.map(|experiment| experiment.id),
        files: repo.changed_by(&commit).await?,
        commits: vec![commit],
        message,
        is_tuned: detail.is_some_and(|detail| detail.proposer == TUNER || detail.tuned_beside_agents),
        recorded_gain,
        worth: if claims_gain { Worth::Unsettled } else { Worth::Untested },
        ..Change::default()
    })
}

async fn worth_of(
    remeasurer: &mut Remeasurer,
    without: &CommitId,
    with: &CommitId,
    recorded_gain: f64,
) -> Result<Worth> {
    let sides = [(SCRATCH_ID, without), (SCRATCH_ID, with)];
    let mut faults = Vec::new();
    let pairs = remeasurer.pairs(sides, Purpose::Verify, MOST_PAIRS, &mut faults).await?.pairs;
    Ok(match Worth::of(&pairs, recorded_gain) {
        _ if !faults.is_empty() => Worth::Needed,
        Worth::Needless if remeasurer.failed_checks(sides[0]).await?.is_some() => Worth::Needed,
        worth => worth,
    })
}

/// The change as one commit on `parent`, unless it does not apply.
pub async fn apply(repo: &Repo, parent: &CommitId, change: &Change) -> Result<Option<CommitId>> {
    let mut tip = parent.clone();
    for commit in &change.commits {
        let Some(tree) = repo.cherry_pick(commit, &tip).await? else { return Ok(None) };
        tip = repo.commit(&tree, parent, &change.message).await?;
    }
    Ok(Some(tip))
}
