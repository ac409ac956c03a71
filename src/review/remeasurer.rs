//! Measures two commits in pairs, and records every run in the journal.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use maze_core::files::Durability;
use maze_core::formats::journal::Journal;
use maze_core::gate::Pairs;
use maze_core::gate::sharing::is_alike;
use maze_core::model::event::{Event, SegmentStart, Verification};
use maze_core::model::experiment::{Experiment, ExperimentId, Verdict};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{Measurement, Purpose, Sample};
use maze_core::model::scale::Scale;
use maze_core::search::{Prices, RunOrder, is_timing};

use super::recorded::Recorded;
use crate::engine::Request;
use crate::error::refuse;
use crate::git::Pool;
use crate::lock;
use crate::measure::{Bench, lone_order};
use crate::project::Project;
use crate::publish::Board;

/// A commit, and the experiment on whose behalf it is measured.
pub type Side<'a> = (ExperimentId, &'a CommitId);

pub struct Remeasurer {
    pool: Arc<Pool>,
    bench: Bench,
    journal: Journal,
    /// How the commits were measured at the time, as far as that is known.
    pub start: SegmentStart,
    has_checks: bool,
    can_share_a_core: bool,
    /// Whether each commit is built from nothing, and takes all the benchmarks.
    pub is_fresh: bool,
    /// After this, a series ends with the pair that it is on.
    pub deadline: Option<Instant>,
    _lock: lock::Lock,
}

/// The error says which commit could not be measured, and why.
type Measured<T> = Result<T, String>;

/// Fresh, interleaved runs of two commits, with the project's settings as they are.
pub async fn measure_both(
    mut project: Project,
    request: &Request,
    sides: [Side<'_>; 2],
    repeats: RangeInclusive<usize>,
) -> Result<[Vec<Measurement>; 2]> {
    project.settings.check_measurable()?;
    let mut remeasurer = Remeasurer::open(&mut project, request).await?;
    let series = remeasurer.take_pairs(sides, Purpose::Verify, repeats).await?.map_err(anyhow::Error::msg)?;
    Ok(series.runs)
}

/// Has the project measure as it did for `experiment`, whose segment it returns.
pub fn measure_as_for(project: &mut Project, experiment: &Experiment) -> Result<SegmentStart> {
    project.turn_to(Some(&experiment.run));
    let Some(start) = Recorded::read(project)?.segment(experiment).cloned() else {
        let id = experiment.id;
        refuse!("maze did not measure #{id}, so it has no benchmark to repeat. Name an experiment from `maze run`");
    };
    project.settings.measure_under(&start.conditions);
    Ok(start)
}

/// The pairs of two commits, and the runs of each.
#[derive(Default)]
pub struct Series {
    pub pairs: Pairs,
    runs: [Vec<Measurement>; 2],
    pub prices: Prices,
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
            can_share_a_core: project.settings.benchmark.can_share_a_core(),
            pool,
            is_fresh: true,
            deadline: None,
            _lock: lock,
        })
    }

    /// Opens the project to measure as it did for `experiment`.
    pub async fn as_for(project: &mut Project, request: &Request, experiment: &Experiment) -> Result<Self> {
        let start = measure_as_for(project, experiment)?;
        let remeasurer = Self::open(project, request).await?;
        remeasurer.pool.set_base(&start.head);
        Ok(Self { start, ..remeasurer })
    }

    /// The inner error is about the first run that gave no result.
    async fn measure(
        &mut self,
        orders: &[RunOrder],
    ) -> Result<Result<Vec<(Sample, Measurement)>, (CommitId, Verdict)>> {
        let afresh =
            |order: &RunOrder| RunOrder { is_fresh: self.is_fresh, warms_up: self.start.warms_up, ..order.clone() };
        let mut results = Vec::new();
        for mut report in self.bench.run_all(&Vec::from_iter(orders.iter().map(afresh))).await? {
            let read = report.read(&self.start.conditions.metric.name, &mut self.start.usual);
            self.record(Event::Measured(report.record.clone()))?;
            match read {
                Ok(sample) => results.push((sample, report.record)),
                Err(verdict) => return Ok(Err((report.record.commit, verdict))),
            }
        }
        Ok(Ok(results))
    }

    /// Lets the summary give what `pairs` measured as the run's gain. Without a pair there is nothing to record.
    pub fn record_verification(&mut self, baseline: &Experiment, champion: &Experiment, pairs: &Pairs) -> Result<()> {
        if pairs.after.is_empty() {
            return Ok(());
        }
        let verification = Verification {
            baseline: baseline.id,
            champion: champion.id,
            result: pairs.result(),
            pairs: pairs.after.len(),
        };
        self.record(Event::Verified { run: champion.run.clone(), verification })
    }

    fn record(&mut self, event: Event) -> Result<()> {
        self.journal.append(&[event], Durability::Cached).context("cannot write the journal")
    }

    /// Why the commit fails the checks, if there are any and it does.
    pub async fn failed_checks(&mut self, (id, commit): Side<'_>) -> Result<Option<Verdict>> {
        if !self.has_checks {
            return Ok(None);
        }
        Ok(self.measure(&[lone_order(id, Purpose::Checks, commit)]).await?.err().map(|(_, verdict)| verdict))
    }

    /// Takes up to `most` pairs. If a side cannot be measured there are none, and `faults` says why.
    pub async fn pairs(
        &mut self,
        sides: [Side<'_>; 2],
        purpose: Purpose,
        most: usize,
        faults: &mut Vec<String>,
    ) -> Result<Series> {
        let series = self.take_pairs(sides, purpose, 0..=most).await?;
        Ok(series.map_err(|fault| faults.push(fault)).unwrap_or_default())
    }

    /// Whether another pair would end in time.
    pub fn has_time_for_a_pair(&self) -> bool {
        let seconds = Duration::from_secs_f64(2.0 * self.start.run_seconds);
        self.deadline.is_none_or(|deadline| Instant::now() + seconds < deadline)
    }

    /// The first pair takes turns. It shows whether the later ones can share a core, and is then only their scale.
    async fn take_pairs(
        &mut self,
        sides: [Side<'_>; 2],
        purpose: Purpose,
        repeats: RangeInclusive<usize>,
    ) -> Result<Measured<Series>> {
        let mut series = Series::default();
        let mut alone = None;
        let mut sharing = self.start.sharing.clone().filter(|_| self.can_share_a_core && purpose == Purpose::Verify);
        while series.pairs.after.len() < *repeats.start() || series.pairs.needs_more(*repeats.end()) {
            let measured = self.take_pair(sides, purpose, &series.pairs).await?;
            let [(before, before_run), (after, after_run)] = match measured {
                Ok(pair) => pair,
                Err(_) if series.pairs.are_shared() => {
                    series.pairs.take_turns();
                    continue;
                }
                Err(fault) => return Ok(Err(fault)),
            };
            // A cluster has moved to another node, whose values cannot be compared with the earlier ones.
            if series.runs[0].first().is_some_and(|first| first.host != before_run.host) {
                series = Series::default();
            }
            if before_run.host != after_run.host {
                continue;
            }
            if series.pairs.after.is_empty() {
                let direction = self.start.conditions.metric.direction;
                series.pairs.scale = Scale::of(direction, is_timing(&self.start), &[before.value, after.value]);
            }
            let activities = before.load.and_then(|load| load.activity).zip(after.load.and_then(|load| load.activity));
            if sharing.take().zip(activities).is_some_and(|(sharing, (rival, own))| is_alike(own, rival, &sharing)) {
                series.pairs.alone = Some(before.value);
                alone = Some(before);
                continue;
            }
            series.pairs.add([before, after]);
            series.runs[0].push(before_run);
            series.runs[1].push(after_run);
            if !self.has_time_for_a_pair() {
                break;
            }
        }
        // Going back to taking turns discards the pairs so far, so only the latest runs count.
        let counted = series.runs.each_ref().map(|runs| &runs[runs.len() - series.pairs.after.len()..]);
        series.prices = Prices::of(&self.start, counted, alone.as_ref().filter(|_| series.pairs.are_shared()));
        Ok(Ok(series))
    }

    async fn take_pair(
        &mut self,
        sides: [Side<'_>; 2],
        purpose: Purpose,
        so_far: &Pairs,
    ) -> Result<Measured<[(Sample, Measurement); 2]>> {
        let blank = RunOrder {
            is_shared: so_far.are_shared(),
            reports_load: self.start.sharing.is_some(),
            is_whole: self.is_fresh,
            ..lone_order(sides[0].0, purpose, sides[0].1)
        };
        let mut orders = sides.map(|(id, commit)| RunOrder { id, commit: commit.clone(), ..blank.clone() });
        // The sides take turns at going first, so that a drifting machine favours neither.
        let rotation = so_far.after.len() % 2;
        orders.rotate_left(rotation);
        let mut results = match self.measure(&orders).await? {
            Ok(results) => results,
            Err((commit, verdict)) => return Ok(Err(format!("at {}, {}", commit.short(), verdict.why))),
        };
        results.rotate_left(rotation);
        Ok(Ok(results.try_into().ok().context("a run of the pair is missing")?))
    }
}
