//! Measures finished work again, outside any search: for `maze verify`, `maze finalize` and `maze compare`.

mod finalize;
mod recorded;
mod verify;

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use maze_core::files::Durability;
use maze_core::formats::journal::Journal;
use maze_core::gate::Pairs;
use maze_core::model::event::{Event, SegmentStart};
use maze_core::model::experiment::{Experiment, ExperimentId, Verdict};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::model::scale::{Scale, Value};
use maze_core::search::{RunOrder, is_timing};

pub use finalize::{Review, finalize};
pub use recorded::{Recorded, holdout_result};
pub use verify::{Claim, verify};

use crate::engine::Request;
use crate::error::refuse;
use crate::lock;
use crate::measure::{Bench, lone_order};
use crate::project::Project;
use crate::publish::Board;

/// A commit, and the experiment on whose behalf it is measured.
pub type Side<'a> = (ExperimentId, &'a CommitId);

struct Remeasurer {
    bench: Bench,
    journal: Journal,
    /// How the commits were measured at the time, as far as that is known.
    start: SegmentStart,
    has_checks: bool,
    _lock: lock::Lock,
}

/// Fresh, interleaved runs of two commits, with the project's settings as they are.
pub async fn measure_both(
    mut project: Project,
    request: &Request,
    sides: [Side<'_>; 2],
    repeats: RangeInclusive<usize>,
) -> Result<[Vec<Measurement>; 2]> {
    project.settings.check_measurable()?;
    let mut remeasurer = Remeasurer::open(&mut project, request).await?;
    remeasurer.interleaved_runs(sides, Purpose::Verify, repeats).await?.map_err(anyhow::Error::msg)
}

impl Remeasurer {
    async fn open(project: &mut Project, request: &Request) -> Result<Self> {
        project.settings.promotion.rebuild = Some(true);
        let lock = lock::acquire(&project.folders()).await?;
        Board::clear(&project.folders());
        let pool = project.pool(&request.cancel).await?;
        Ok(Self {
            bench: project.bench(&pool, &request.cancel, request.terminal.notifier()).await?,
            journal: Journal::resume(&project.folders().journal(), drop)?,
            start: SegmentStart { conditions: project.settings.conditions(0), ..SegmentStart::default() },
            has_checks: project.settings.benchmark.checks.is_some(),
            _lock: lock,
        })
    }

    /// Opens the project to measure as it did for `experiment`, whose segment it also returns.
    async fn as_for(project: &mut Project, request: &Request, experiment: &Experiment) -> Result<(Self, SegmentStart)> {
        project.turn_to(Some(&experiment.run));
        let Some(start) = Recorded::read(project)?.segment(experiment).cloned() else {
            let id = experiment.id;
            refuse!("maze did not measure #{id}, so it has no benchmark to repeat. Name an experiment from `maze run`");
        };
        project.settings.measure_under(&start.conditions);
        Ok((Self { start: start.clone(), ..Self::open(project, request).await? }, start))
    }

    async fn measure(&mut self, order: RunOrder) -> Result<Result<Measurement, Verdict>> {
        let mut report = self.bench.run(&RunOrder { is_fresh: true, warms_up: self.start.warms_up, ..order }).await?;
        let read = report.read(&self.start.conditions.metric.name, &mut self.start.usual);
        self.record(Event::Measured(report.record.clone()))?;
        Ok(read.map(|_| report.record))
    }

    fn record(&mut self, event: Event) -> Result<()> {
        self.journal.append(&[event], Durability::Cached).context("cannot write the journal")
    }

    /// Why the commit fails the checks, if there are any and it does.
    async fn failed_checks(&mut self, (id, commit): Side<'_>) -> Result<Option<Verdict>> {
        if self.has_checks { Ok(self.measure(lone_order(id, Purpose::Checks, commit)).await?.err()) } else { Ok(None) }
    }

    /// Takes up to `most` pairs. If a side cannot be measured there are none, and `faults` says why.
    async fn pairs(
        &mut self,
        sides: [Side<'_>; 2],
        purpose: Purpose,
        most: usize,
        faults: &mut Vec<String>,
    ) -> Result<Pairs> {
        let runs = self.interleaved_runs(sides, purpose, 0..=most).await?;
        match runs {
            Ok(runs) => Ok(self.as_pairs(&runs)),
            Err(fault) => {
                faults.push(fault);
                Ok(Pairs::default())
            }
        }
    }

    /// The sides take turns at going first, so that a drifting machine favours neither. The inner error says which
    /// commit could not be measured, and why.
    async fn interleaved_runs(
        &mut self,
        sides: [Side<'_>; 2],
        purpose: Purpose,
        repeats: RangeInclusive<usize>,
    ) -> Result<Result<[Vec<Measurement>; 2], String>> {
        let mut runs: [Vec<Measurement>; 2] = Default::default();
        while runs[0].len() < *repeats.start() || self.as_pairs(&runs).needs_more(*repeats.end()) {
            let [before, after] = sides.map(|(id, commit)| lone_order(id, purpose, commit));
            let after = RunOrder { seed: before.seed, ..after };
            let before_goes_first = runs[0].len().is_multiple_of(2);
            let pair = if before_goes_first { [(0, before), (1, after)] } else { [(1, after), (0, before)] };
            for (side, order) in pair {
                match self.measure(order).await? {
                    Ok(record) => runs[side].push(record),
                    Err(verdict) => return Ok(Err(format!("at {}, {}", sides[side].1.short(), verdict.why))),
                }
            }
            // A cluster has moved to another node, whose values cannot be compared with the earlier ones.
            if runs.iter().flatten().any(|run| run.host != runs[0][0].host) {
                runs = Default::default();
            }
        }
        Ok(Ok(runs))
    }

    fn as_pairs(&self, runs: &[Vec<Measurement>; 2]) -> Pairs {
        let [before, after]: [Vec<Value>; 2] =
            runs.each_ref().map(|runs| runs.iter().filter_map(|run| run.value).collect());
        Pairs {
            scale: Scale::of(
                self.start.conditions.metric.direction,
                is_timing(&self.start),
                &[&before[..], &after].concat(),
            ),
            before,
            after,
        }
    }
}
