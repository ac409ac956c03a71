//! Measures the baseline that opens a segment.
//!
//! No run is journalled until all have succeeded, so a broken baseline uses no id and leaves no row.

use fastrand::Rng;

use super::guarded_metrics::check_guarded_metrics;
use super::interference::Interference;
use super::results::unsteady_output;
use super::sharing::{Alone, SharingTrial};
use crate::formats::output::count_members_as_benchmarks;
use crate::gate::{self, Holdout, Noise, baseline};
use crate::guards::{self, RunReport};
use crate::knowledge::categories::{BASELINE, CategorySet};
use crate::model::event::{Event, Finish, SegmentStart};
use crate::model::experiment::{Detail, Dropped, Experiment, ExperimentId, Millis, Reason, SCRATCH_ID, Status};
use crate::model::ids::CommitId;
use crate::model::measurement::{Measurement, Purpose, Sample};
use crate::model::metric::{Metrics, WALL_SECONDS};
use crate::model::scale::{Cost, Scale, Value};
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, Ending, Opening, RunOrder};
use crate::search::record::{Record, is_timing, scale_of};
use crate::search::settings::{Settings, SlotKind};
use crate::text;

pub struct Baseline {
    id: ExperimentId,
    commit: CommitId,
    description: String,
    dropped: Vec<Dropped>,
    follows_drop: bool,
    started_at: Millis,
    start: SegmentStart,
    samples: Vec<Sample>,
    /// Those of the first run, which alone is sure to have all the benchmarks.
    first_metrics: Metrics,
    /// A hash of what each run printed.
    stdout_hashes: Vec<Option<u64>>,
    has_passed_checks: bool,
    has_steady_output: bool,
    sharing: SharingTrial,
    holdout: Vec<Cost>,
    interference: Interference,
    measurements: Vec<Measurement>,
    runs_under_way: usize,
    rng: Rng,
}

impl Baseline {
    pub fn begin(record: &Record, opening: Opening, branch_before: Option<CommitId>) -> (Self, Vec<Decision>) {
        let Opening { commit, head, conditions, cause, reverts } = opening;
        let dropped = newly_dropped(record, reverts.dropped);
        let follows_drop = reverts.has_same_scorer && !dropped.is_empty();
        let ids = ExperimentId::list(dropped.iter().map(|keep| keep.id));
        let cause = if follows_drop { Some(format!("without {ids}")) } else { cause };
        let id = record.next_id();
        let explain =
            |cause| format!("Opening a new segment, whose numbers are not compared with earlier ones: {cause}");
        let mut decisions = Vec::from_iter(cause.as_ref().filter(|_| !follows_drop).map(explain).map(Decision::note));
        decisions.push(Decision::note(format!("Measuring the baseline at {}", commit.short())));
        decisions.push(Effect::Pin { id, commit: commit.clone() }.into());
        let baseline = Self {
            id,
            commit,
            description: cause.map_or("baseline".into(), |cause| format!("new baseline: {cause}")),
            dropped,
            follows_drop,
            started_at: record.now,
            start: SegmentStart { conditions, head, branch_before, ..SegmentStart::default() },
            samples: Vec::new(),
            first_metrics: Metrics::new(),
            stdout_hashes: Vec::new(),
            has_passed_checks: false,
            has_steady_output: false,
            sharing: SharingTrial::default(),
            holdout: Vec::new(),
            interference: Interference::default(),
            measurements: Vec::new(),
            runs_under_way: 0,
            rng: record.rng("baseline"),
        };
        (baseline, decisions)
    }

    pub fn is_recorded(&self, record: &Record) -> bool {
        record.segment().kept(self.id).is_some()
    }

    /// Starts the next runs, or records the baseline if there are none left to take.
    pub fn decide(&mut self, record: &Record) -> Vec<Decision> {
        if self.runs_under_way > 0 {
            return Vec::new();
        }
        let settings = &record.settings;
        let jobs = match self.next_purpose(settings) {
            Some(Purpose::SameOutput) => vec![vec![self.order(Purpose::SameOutput); 2]],
            Some(purpose) => vec![vec![self.order(purpose)]],
            None if self.sharing.needs_another_pair(&self.alone(settings)) => {
                let order =
                    RunOrder { is_shared: true, warms_up: self.start.warms_up, ..self.order(Purpose::Baseline) };
                vec![vec![order; 2]]
            }
            None => self.orders_side_by_side(settings).into_iter().map(|order| vec![order]).collect(),
        };
        self.runs_under_way = jobs.len();
        if jobs.is_empty() {
            return self.conclude(record);
        }
        jobs.into_iter().map(|orders| Effect::Measure(orders).into()).collect()
    }

    fn alone<'a>(&'a self, settings: &'a Settings) -> Alone<'a> {
        Alone {
            settings,
            start: &self.start,
            samples: &self.samples,
            scale: self.scale(),
            noise: Noise::of_runs(&self.costs()),
        }
    }

    fn next_purpose(&self, settings: &Settings) -> Option<Purpose> {
        let unfiltered = Vec::from_iter(self.unfiltered_values().into_iter().map(Cost));
        let needs_repeat = settings.promotion.confirm
            && (baseline::needs_another_run(&self.costs())
                || (!unfiltered.is_empty() && baseline::needs_another_run(&unfiltered)));
        if self.samples.is_empty() || needs_repeat {
            Some(Purpose::Baseline)
        } else if settings.has_checks && !self.has_passed_checks {
            Some(Purpose::Checks)
        } else if settings.has_same_output && !self.has_steady_output {
            Some(Purpose::SameOutput)
        } else if self.start.conditions.holdout.is_some() && Holdout::needs_another_baseline_run(&self.holdout) {
            Some(Purpose::Holdout)
        } else {
            None
        }
    }

    fn order(&mut self, purpose: Purpose) -> RunOrder {
        RunOrder {
            id: self.id,
            purpose,
            commit: self.commit.clone(),
            watches: purpose == Purpose::Baseline,
            lists_outputs: true,
            is_whole: self.samples.is_empty(),
            reports_load: purpose == Purpose::Baseline,
            warms_up: purpose != Purpose::Baseline && self.start.warms_up,
            // On a cluster every run goes to the node of the first, or their differences would pass for noise.
            ..RunOrder::on_new_seed(&mut self.rng).at(&self.start.place)
        }
    }

    fn orders_side_by_side(&mut self, settings: &Settings) -> Vec<RunOrder> {
        // One run says nothing of the noise. Timings always disturb each other, so those that decide run alone anyway.
        let can_tell = self.samples.len() > 1 && !is_timing(&self.start);
        let shares_a_machine = settings.slots > 1 && settings.slot_kind != SlotKind::Cluster;
        let round = if can_tell && shares_a_machine { self.interference.next_round() } else { &[] };
        let order = |(slot, &garbled)| RunOrder {
            slot,
            id: SCRATCH_ID,
            garbled,
            lists_outputs: false,
            ..self.order(Purpose::Screen)
        };
        round.iter().enumerate().map(order).collect()
    }

    pub fn measured(
        &mut self,
        record: &Record,
        slot: usize,
        mut reports: Vec<RunReport>,
    ) -> Result<Vec<Decision>, Ending> {
        self.runs_under_way -= 1;
        let metric = self.start.conditions.metric.clone();
        let results: Result<Vec<Sample>, _> =
            reports.iter_mut().map(|report| report.read(&metric.name, &mut self.start.usual)).collect();
        let records: Vec<Measurement> = reports.iter().map(|report| report.record.clone()).collect();
        let Some(mut report) = reports.pop() else { return Ok(Vec::new()) };
        if report.record.purpose == Purpose::Screen {
            let (usual, run_sd) = self.summary();
            self.interference.measured(slot, results.map(|mut samples| samples.remove(0)), usual.value, run_sd);
            return Ok(Vec::new());
        }
        self.start.outputs.add(std::mem::take(&mut report.outputs));
        if report.record.is_shared {
            self.measurements.extend(records.into_iter().filter(|_| results.is_ok()));
            self.sharing.measured(results);
            return Ok(Vec::new());
        }
        self.measurements.extend(records);
        let failed = |why| Ending::BaselineFailed { why, log: report.record.log.clone() };
        let sample = results.map_err(|verdict| failed(verdict.why))?.remove(0);
        match report.record.purpose {
            Purpose::Checks => self.has_passed_checks = true,
            Purpose::SameOutput => {
                let runs = [("first run", &reports[0].reading), ("second run", &report.reading)];
                if let Some(difference) = guards::first_difference(runs) {
                    return Err(Ending::Failed(unsteady_output(&difference)));
                }
                self.has_steady_output = true;
            }
            Purpose::Holdout => self.holdout.push(Cost(metric.direction.signed(sample.value.0))),
            _ => return self.take_run(&record.settings, sample, report),
        }
        Ok(Vec::new())
    }

    fn take_run(&mut self, settings: &Settings, sample: Sample, report: RunReport) -> Result<Vec<Decision>, Ending> {
        let mut decisions = Vec::new();
        if self.samples.is_empty() {
            decisions = check_guarded_metrics(settings, &self.start, &sample, &sample)?;
            self.first_metrics.clone_from(&sample.metrics);
            self.start.first_build_seconds = report.record.slot_seconds - report.record.seconds;
            if settings.is_sampled == Some(true) && report.record.cases.len() < 2 {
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
        self.start.run_seconds = report.record.slot_seconds;
        self.start.longest_seconds = self.start.longest_seconds.max(report.record.seconds);
        self.start.uses_gpu |= sample.load.and_then(|load| load.activity).is_some_and(|activity| activity.uses_gpu);
        self.start.failing = report.record.failing();
        self.samples.push(sample);
        self.stdout_hashes.push(report.reading.stdout);
        if !self.start.warms_up && baseline::starts_cold(&self.costs()) {
            self.start.warms_up = true;
            self.samples.remove(0);
            let note =
                "The first run stood out, so it does not count. Each new worktree will be warmed up in the same way";
            decisions.push(Decision::note(note));
        }
        Ok(decisions)
    }

    fn values(&self) -> Vec<Value> {
        self.samples.iter().map(|sample| sample.value).collect()
    }

    fn unfiltered_values(&self) -> Vec<f64> {
        let name = self.start.conditions.unfiltered.as_ref();
        self.samples.iter().filter_map(|sample| sample.metrics.get(name?)).copied().collect()
    }

    fn pair_sds(&self) -> Metrics {
        let pair_sd = |(name, &level): (&String, &f64)| {
            let scale = scale_of(&self.start, name, level);
            let costs = self.samples.iter().filter_map(|sample| Some(scale.cost(Value(*sample.metrics.get(name)?))));
            (name.clone(), Noise::of_runs(&Vec::from_iter(costs)).pair_sd)
        };
        self.samples[0].metrics.iter().map(pair_sd).filter(|(_, sd)| *sd > 0.0).collect()
    }

    fn scale(&self) -> Scale {
        Scale::of(self.start.conditions.metric.direction, is_timing(&self.start), &self.values())
    }

    fn costs(&self) -> Vec<Cost> {
        self.values().into_iter().map(|value| self.scale().cost(value)).collect()
    }

    /// What the baseline's runs come to, and their standard deviation.
    fn summary(&self) -> (Sample, f64) {
        let counted: Vec<&Sample> =
            baseline::runs_that_count(&self.costs()).into_iter().map(|run| &self.samples[run]).collect();
        let value = gate::mean(&Vec::from_iter(counted.iter().map(|sample| sample.value)), self.scale());
        let mut sample = Sample::summarise(value, &counted);
        sample.metrics = self.first_metrics.clone().into_iter().chain(sample.metrics).collect();
        (sample, self.scale().sd_in_units(value, Noise::of_runs(&self.costs()).run_sd()))
    }

    fn how_it_was_measured(&self, run_sd: f64) -> String {
        let taken = self.samples.len() + usize::from(self.start.warms_up);
        let counted = baseline::runs_that_count(&self.costs()).len();
        let runs = if counted == taken { format!("{taken} runs") } else { format!("{counted} of its {taken} runs") };
        let mean = if self.scale().by_ratio { "geometric mean" } else { "mean" };
        match run_sd {
            _ if taken == 1 => "measured once".into(),
            0.0 => format!("{runs} gave the same value"),
            sd => format!("the {mean} of {runs}, which vary by {} (one standard deviation)", text::significant(sd, 2)),
        }
    }

    /// Notes what later runs are held to.
    fn settle_output(&mut self, settings: &Settings) -> Option<Decision> {
        let by_ratio = self.scale().by_ratio;
        let is_always_the_same =
            self.stdout_hashes.len() > 1 && self.stdout_hashes.iter().all(|hash| *hash == self.stdout_hashes[0]);
        self.start.unfiltered_values = self.unfiltered_values();
        self.start.usual.is_positive = by_ratio;
        count_members_as_benchmarks(&mut self.start.usual, Some(self.start.conditions.metric.direction));
        let conditions = &self.start.conditions;
        self.start.answer =
            self.stdout_hashes[0].filter(|_| is_always_the_same && conditions.metric.name == WALL_SECONDS);
        // The slots were planned before anything had been printed.
        let is_timing_by_unit_alone =
            by_ratio && conditions.timing.is_none() && !conditions.metric.is_named_like_a_timing();
        (is_timing_by_unit_alone && settings.slots > 1).then(|| {
            self.start.takes_turns = true;
            Decision::note(
                "By its unit the metric is a timing, so runs take turns. If it is not, set metric.timing = false",
            )
        })
    }

    fn conclude(&mut self, record: &Record) -> Vec<Decision> {
        let metric = self.start.conditions.metric.clone();
        let (sample, run_sd) = self.summary();
        let mut decisions = Vec::new();
        if let Some(seen) = &self.interference.disturbance {
            self.start.takes_turns = true;
            decisions.push(Decision::warn(format!(
                "runs of the benchmark disturb each other, so they take turns. Side by side, {seen}\n\
                 To measure several at once, keep each run's files under $TMPDIR, and let it choose a free port"
            )));
        }
        decisions.extend(self.settle_output(&record.settings));
        let (sharing, choice) = self.sharing.conclude(&self.alone(&record.settings));
        self.start.sharing = sharing;
        self.start.pair_sds = self.pair_sds();
        decisions.extend(choice.map(Decision::note));
        let why = self.how_it_was_measured(run_sd);
        let noise = (self.samples.len() > 1).then_some(run_sd);
        let detail = Detail {
            why,
            started_at: self.started_at,
            finished_at: record.now,
            noise,
            dropped: self.dropped.clone(),
            follows_drop: self.follows_drop,
            by_ratio: Some(self.scale().by_ratio),
            ..Detail::default()
        };
        let experiment = Experiment {
            id: self.id,
            run: record.settings.run.clone(),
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
        decisions.extend(self.measurements.drain(..).map(|run| Event::Measured(run).into()));
        decisions.push(Event::Finished(Box::new(Finish { experiment, holdout, opens, ..Finish::default() })).into());
        if noise == Some(0.0) && record.settings.categories == CategorySet::Ml {
            decisions.push(Decision::note(
                "The benchmark repeats exactly. If it trains from a fixed seed, its gains hold for that one seed only. \
                 To test them across seeds, use the fresh one that each run gets: seed = int(os.environ[\"MAZE_SEED\"])",
            ));
        }
        decisions
    }
}

/// Those that no earlier baseline has recorded, each with what it had done.
fn newly_dropped(record: &Record, mut dropped: Vec<Dropped>) -> Vec<Dropped> {
    let run = record.run();
    dropped.retain(|keep| run.dropped.iter().all(|known| known.id != keep.id));
    for keep in &mut dropped {
        (keep.gain, keep.moved) = run.effects_of_keeps.get(&keep.id).cloned().unwrap_or_default();
    }
    dropped
}
