//! Measures the baseline that opens a segment.
//!
//! Nothing is journalled until every run has succeeded, so a broken baseline uses no id and leaves no row.

use super::crowding::Crowding;
use super::ledger::Ledger;
use super::protocol::{Effect, Ending, Opening};
use super::segment::is_timing;
use super::slots::{Job, Slots};
use crate::gate::{self, Holdout, Noise};
use crate::guards::{self, RunReport};
use crate::knowledge::categories::{BASELINE, CategorySet};
use crate::model::event::{Event, Finish, SegmentStart};
use crate::model::experiment::{Detail, Experiment, ExperimentId, Millis, Reason, SCRATCH_ID, Status};
use crate::model::ids::CommitId;
use crate::model::measurement::{Measurement, Purpose, Sample};
use crate::model::metric::WALL_SECONDS;
use crate::model::scale::{Cost, Scale, Value};
use crate::{stats, text};

pub struct Calibration {
    id: ExperimentId,
    commit: CommitId,
    description: String,
    started_at: Millis,
    start: SegmentStart,
    samples: Vec<Sample>,
    /// A hash of what each printed.
    outputs: Vec<Option<u64>>,
    has_passed_checks: bool,
    holdout: Vec<Cost>,
    crowding: Crowding,
    records: Vec<Measurement>,
}

impl Calibration {
    pub fn begin(ledger: &mut Ledger, opening: Opening, branch_before: Option<CommitId>) -> Self {
        let (Opening { commit, head, conditions, cause }, id) = (opening, ledger.progress().next_id);
        if let Some(cause) = &cause {
            ledger.note(format!("Opening a new segment, whose numbers are not compared with earlier ones: {cause}"));
        }
        ledger.note(format!("Measuring the baseline at {}", commit.short()));
        ledger.request(Effect::Pin { id, commit: commit.clone() });
        Self {
            id,
            commit,
            description: cause.map_or("baseline".into(), |cause| format!("new baseline: {cause}")),
            started_at: ledger.now,
            start: SegmentStart { conditions, head, branch_before, ..SegmentStart::default() },
            samples: Vec::new(),
            outputs: Vec::new(),
            has_passed_checks: false,
            holdout: Vec::new(),
            crowding: Crowding::default(),
            records: Vec::new(),
        }
    }

    /// Starts the next run, or records the baseline if there is none left to take. Returns whether it is recorded.
    pub fn advance(&mut self, ledger: &mut Ledger, slots: &mut Slots) -> bool {
        if !slots.are_idle() {
            return false;
        }
        if let Some(purpose) = self.next_purpose(ledger) {
            // On a cluster every run goes to the node of the first, or their differences would pass for noise.
            slots.start(ledger, 0, Job { place: self.start.place.clone(), ..Job::new(self.id, purpose, &self.commit) });
            return false;
        }
        // One run says nothing of the noise, so nothing could be told from it.
        let is_timing = is_timing(&self.start);
        if self.samples.len() > 1 && self.crowding.start_round(ledger, slots, &self.commit, is_timing) {
            return false;
        }
        self.record(ledger);
        true
    }

    fn next_purpose(&self, ledger: &Ledger) -> Option<Purpose> {
        let unfiltered = Vec::from_iter(self.unfiltered_values().into_iter().map(Cost));
        let needs_repeat = ledger.settings.promotion.confirm
            && (gate::needs_another_baseline_run(&self.costs())
                || (!unfiltered.is_empty() && gate::needs_another_baseline_run(&unfiltered)));
        if self.samples.is_empty() || needs_repeat {
            Some(Purpose::Baseline)
        } else if ledger.settings.has_checks && !self.has_passed_checks {
            Some(Purpose::Checks)
        } else if self.start.conditions.holdout.is_some() && Holdout::needs_another_baseline_run(&self.holdout) {
            Some(Purpose::Holdout)
        } else {
            None
        }
    }

    pub fn measured(
        &mut self,
        ledger: &mut Ledger,
        slot: usize,
        job: &Job,
        mut report: RunReport,
    ) -> Result<(), Ending> {
        let metric = self.start.conditions.metric.clone();
        let read = report.read(&metric.name, &mut self.start.usual);
        if job.id == SCRATCH_ID {
            let (usual, run_sd) = self.summary();
            self.crowding.measured(slot, job, read, usual.value, run_sd);
            return Ok(());
        }
        let sample =
            read.map_err(|verdict| Ending::BaselineFailed { why: verdict.why, log: report.record.log.clone() })?;
        self.start.outputs.add(report.outputs);
        match report.record.purpose {
            Purpose::Checks => self.has_passed_checks = true,
            Purpose::Holdout => self.holdout.push(Cost(metric.direction.signed(sample.value.0))),
            _ => {
                if self.samples.is_empty() {
                    check_guarded_metrics(ledger, &self.start, &sample, &sample)?;
                    self.start.first_build_seconds = report.record.slot_seconds - report.record.seconds;
                    if ledger.settings.is_sampled == Some(true) && report.record.cases.len() < 2 {
                        let why = "metric.sampled is set, but the benchmark printed no `CASE id=number` lines. Print one for each row";
                        return Err(Ending::Failed(why.into()));
                    }
                }
                for (name, stated) in report.reading.statements {
                    let most = self.start.declarations.entry(name).or_default();
                    *most = stated.declarations().max(*most);
                }
                self.start.rewrites.extend(report.rewritten.iter().map(|path| path.to_string_lossy().into()));
                self.start.place.clone_from(&report.record.place);
                self.samples.push(sample);
                (self.start.run_seconds, self.start.failing) = (report.record.slot_seconds, report.record.failing());
                self.outputs.push(report.reading.stdout);
                if !self.start.warms_up && gate::starts_cold(&self.costs()) {
                    self.start.warms_up = true;
                    self.samples.remove(0);
                    ledger.note("The first run stood out, so it does not count. Each new worktree will be warmed up in the same way");
                }
            }
        }
        self.records.push(report.record);
        Ok(())
    }

    fn values(&self) -> Vec<Value> {
        self.samples.iter().map(|sample| sample.value).collect()
    }

    fn unfiltered_values(&self) -> Vec<f64> {
        let name = self.start.conditions.unfiltered.as_ref();
        self.samples.iter().filter_map(|sample| sample.metrics.get(name?)).copied().collect()
    }

    fn scale(&self) -> Scale {
        Scale::of(self.start.conditions.metric.direction, is_timing(&self.start), &self.values())
    }

    fn costs(&self) -> Vec<Cost> {
        self.values().into_iter().map(|value| self.scale().cost(value)).collect()
    }

    /// What the baseline's runs come to, and their standard deviation.
    fn summary(&self) -> (Sample, f64) {
        let values: Vec<f64> = self.samples.iter().map(|sample| sample.value.0).collect();
        let sample = Sample::summarise(Value(stats::central_mean(&values)), &Vec::from_iter(&self.samples));
        let run_sd = self.scale().sd_in_units(sample.value, Noise::of_runs(&self.costs()).run_sd());
        (sample, run_sd)
    }

    /// Notes what later runs are held to.
    fn settle_output(&mut self, ledger: &mut Ledger) {
        self.start.unfiltered_values = self.unfiltered_values();
        let (by_ratio, start) = (self.scale().by_ratio, &mut self.start);
        let (conditions, is_always_the_same) =
            (&start.conditions, self.outputs.len() > 1 && self.outputs.iter().all(|hash| *hash == self.outputs[0]));
        start.usual.is_positive = by_ratio;
        start.answer = self.outputs[0].filter(|_| is_always_the_same && conditions.metric.name == WALL_SECONDS);
        // The slots were planned before anything had been printed.
        let is_timing_by_unit_alone =
            by_ratio && conditions.timing.is_none() && !conditions.metric.is_named_like_a_timing();
        if is_timing_by_unit_alone && ledger.settings.slots > 1 {
            start.takes_turns = true;
            ledger.note(
                "By its unit the metric is a timing, so runs take turns. If it is not, set metric.timing = false",
            );
        }
    }

    fn record(&mut self, ledger: &mut Ledger) {
        let (metric, runs, (sample, sd)) = (self.start.conditions.metric.clone(), self.samples.len(), self.summary());
        if let Some(seen) = &self.crowding.disturbance {
            self.start.takes_turns = true;
            ledger.warn(format!(
                "runs of the benchmark disturb each other, so they take turns. Side by side, {seen}\n\
                 To measure several at once, keep each run's files under $TMPDIR, and let it choose a free port"
            ));
        }
        self.settle_output(ledger);
        let why = match sd {
            _ if runs == 1 => "measured once".into(),
            0.0 => format!("{runs} runs gave the same value"),
            sd => {
                format!("the mean of {runs} runs, which vary by {} (one standard deviation)", text::significant(sd, 2))
            }
        };
        let noise = (runs > 1).then_some(sd);
        let detail = Detail {
            why,
            started_at: self.started_at,
            finished_at: ledger.now,
            noise,
            by_ratio: Some(self.scale().by_ratio),
            ..Detail::default()
        };
        let experiment = Experiment {
            id: self.id,
            run: ledger.settings.run.clone(),
            commit: self.commit.to_string(),
            category: BASELINE.into(),
            description: self.description.clone(),
            value: Some(sample.value.0),
            metrics: sample.metrics,
            status: Status::Keep,
            reason: Some(Reason::Baseline),
            detail: Some(Box::new(detail)),
            metric: metric.clone(),
            ..Experiment::default()
        };
        let signed_values = self.values().into_iter().map(|value| metric.direction.signed(value.0)).collect();
        let opens = Some(SegmentStart { signed_values, ..self.start.clone() });
        let holdout = self.holdout.iter().map(|cost| cost.0).collect();
        self.records.drain(..).for_each(|record| ledger.record(Event::Measured(record)));
        ledger.finish(Finish { experiment, holdout, opens, ..Finish::default() });
        if noise == Some(0.0) && ledger.settings.categories == CategorySet::Ml {
            ledger.note(
                "The benchmark repeats exactly. If it trains from a fixed seed, its gains hold for that one seed only. \
                 To test them across seeds, use the fresh one that each run gets: seed = int(os.environ[\"MAZE_SEED\"])",
            );
        }
    }
}

/// A guard on a metric that is never printed would refuse every change of the night.
pub fn check_guarded_metrics(
    ledger: &mut Ledger,
    start: &SegmentStart,
    baseline: &Sample,
    sample: &Sample,
) -> Result<(), Ending> {
    let (limits, metrics) = (&ledger.settings.metric_limits, sample.with_primary(&start.conditions.metric.name));
    if let Some(name) =
        start.conditions.unfiltered.iter().chain(limits.keys()).find(|name| !metrics.contains_key(*name))
    {
        return Err(Ending::Failed(format!(
            "the benchmark did not print `{name}`, which maze.toml refers to. Print `METRIC {name}=...`, or correct the name"
        )));
    }
    if let Some(verdict) = guards::broken_limit(limits, &baseline.with_primary(&start.conditions.metric.name), &metrics)
    {
        ledger.warn(format!(
            "the run starts outside its limits ({}), and only changes within them can be kept",
            verdict.why
        ));
    }
    Ok(())
}
