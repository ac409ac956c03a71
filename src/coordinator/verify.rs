//! Measures a recorded gain again, from clean checkouts.

use std::ops::RangeInclusive;
use std::rc::Rc;

use anyhow::Result;
use maze_core::formats::journal::{Conditions, Measurement, Purpose};
use maze_core::gate::Pairs;
use maze_core::model::experiment::{Experiment, Id, Reason};
use maze_core::progress::Progress;
use maze_core::stats::Estimate;
use maze_core::text;

use super::{Coordinator, Request};
use crate::error::refuse;
use crate::measure::Measured;
use crate::project::Project;

/// Two commits, and the gain that was recorded from the first to the second.
pub struct Claim {
    pub before: Experiment,
    pub after: Experiment,
    pub recorded: Estimate,
}

pub struct Verification {
    pub benchmark: Pairs,
    pub holdout: Option<Pairs>,
    /// Why the claim does not hold. Empty when it does.
    pub faults: Vec<String>,
}

pub async fn verify(project: Project, request: Request, claim: &Claim, most_pairs: usize) -> Result<Verification> {
    let coordinator = Coordinator::reopen(project, request, &claim.after).await?;
    let sides = [&claim.before, &claim.after].map(|side| (side.id, side.commit.as_str()));
    let mut faults = Vec::new();
    let benchmark = coordinator.interleave(sides, Purpose::Verify, most_pairs, &mut faults).await?;
    if faults.is_empty() && !benchmark.bears_out(claim.recorded) {
        faults.push(format!("the gain now measures {}, against {} recorded", benchmark.gain(), claim.recorded));
    }
    let mut holdout = None;
    if coordinator.project.settings.benchmark.holdout.is_some() {
        let pairs = coordinator.interleave(sides, Purpose::Holdout, most_pairs, &mut faults).await?;
        faults.extend(pairs.is_clearly_worse().then(|| "it is worse on the holdout".into()));
        holdout = Some(pairs);
    }
    faults.extend(coordinator.run_checks(claim.after.id, &claim.after.commit).await?.map(|verdict| verdict.why));
    Ok(Verification { benchmark, holdout, faults })
}

/// Fresh, interleaved runs of two commits, with the project's settings as they are.
pub async fn measure_both(
    mut project: Project,
    request: Request,
    sides: [(Id, &str); 2],
    repeats: RangeInclusive<usize>,
) -> Result<[Vec<Measurement>; 2]> {
    project.settings.check_measurable()?;
    project.settings.promotion.rebuild = true;
    let lock = super::lock::acquire(&project.folders()).await?;
    let coordinator = Coordinator::open(project, request, lock).await?;
    coordinator.interleaved_runs(sides, Purpose::Verify, repeats).await?.map_err(anyhow::Error::msg)
}

/// How experiments were measured at the time, whatever the settings say now.
pub struct Recorded(Progress);

impl Recorded {
    pub fn read(project: &Project) -> Result<Self> {
        let mut progress = Progress::default();
        maze_core::formats::journal::read(&project.folders().journal(), 0, |event| progress.apply(&event))?;
        Ok(Self(progress))
    }

    /// `None` if maze did not measure it.
    pub fn conditions(&self, experiment: &Experiment) -> Option<&Conditions> {
        let baselines = &self.0.runs.get(&experiment.run)?.baselines;
        let (_, conditions) = baselines.iter().rfind(|(baseline, _)| *baseline <= experiment.id)?;
        (experiment.detail.is_some() && experiment.reason != Some(Reason::Interrupted)).then_some(conditions)
    }
}

impl Coordinator {
    /// Opens the project to measure as it did for `experiment`.
    pub(super) async fn reopen(mut project: Project, request: Request, experiment: &Experiment) -> Result<Rc<Self>> {
        let Some(conditions) = Recorded::read(&project)?.conditions(experiment).cloned() else {
            refuse!(
                "maze did not measure #{}, so it has no benchmark to repeat. Name an experiment from `maze run`",
                experiment.id
            );
        };
        project.settings.adopt(&conditions);
        project.settings.promotion.rebuild = true;
        let lock = super::lock::acquire(&project.folders()).await?;
        let coordinator = Self::open(project, request, lock).await?;
        if coordinator.segment().golden_path.first().is_some_and(|baseline| baseline.id <= experiment.id) {
            coordinator.bench.set_units(coordinator.segment().start.units.clone());
        }
        Ok(coordinator)
    }

    /// Measures two commits, each on behalf of an experiment. It alternates which side goes first, so that a drifting
    /// machine favours neither.
    pub(super) async fn interleave(
        &self,
        sides: [(Id, &str); 2],
        purpose: Purpose,
        most: usize,
        faults: &mut Vec<String>,
    ) -> Result<Pairs> {
        let runs = self.interleaved_runs(sides, purpose, 0..=most).await?;
        Ok(runs.map_err(|fault| faults.push(fault)).map(|runs| self.pairs(&runs)).unwrap_or_default())
    }

    /// The inner error says which commit could not be measured, and why.
    async fn interleaved_runs(
        &self,
        sides: [(Id, &str); 2],
        purpose: Purpose,
        repeats: RangeInclusive<usize>,
    ) -> Result<Result<[Vec<Measurement>; 2], String>> {
        let mut runs: [Vec<Measurement>; 2] = Default::default();
        while runs[0].len() < *repeats.start() || self.pairs(&runs).needs_more(*repeats.end()) {
            for side in if runs[0].len().is_multiple_of(2) { [0, 1] } else { [1, 0] } {
                let (id, commit) = sides[side];
                let Measured { record, result, .. } = self.measure(id, commit, purpose).await?;
                if let Err(verdict) = result {
                    return Ok(Err(format!("at {}, {}", text::short_commit(commit), verdict.why)));
                }
                runs[side].push(record);
            }
            if runs.iter().flatten().any(|run| run.host != runs[0][0].host) {
                runs = Default::default();
            }
        }
        Ok(Ok(runs))
    }

    fn pairs(&self, runs: &[Vec<Measurement>; 2]) -> Pairs {
        let [before, after] =
            runs.each_ref().map(|runs| runs.iter().filter_map(|run| Some(self.cost(run.value?))).collect());
        Pairs { before, after }
    }
}
