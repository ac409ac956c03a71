//! Runs a project's commands as a search would: on the baseline, and on a broken copy, which they must notice.

use anyhow::Result;
use maze_core::formats::output::Suite;
use maze_core::gate::{self, Noise};
use maze_core::guards::{self, BLIND, RunReport};
use maze_core::model::event::SegmentStart;
use maze_core::model::experiment::{DEFAULT_RUN, Reason, SCRATCH_ID, Verdict};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{Purpose, Sample};
use maze_core::model::scale::{Cost, Scale, Value};
use maze_core::search::{Alone, Mode, RunOrder, SharingTrial, is_timing, unsteady_output};
use maze_core::text;

use super::{Doctor, Health, forecast};
use crate::measure::{Bench, RecentRuns, lone_order};
use crate::project::Project;
use crate::setup::sandbox;

pub struct Trial<'a> {
    project: &'a Project,
    bench: &'a Bench,
    head: &'a CommitId,
    is_sandboxed: bool,
    start: SegmentStart,
    samples: Vec<Sample>,
    /// A search may take these for its own.
    recent: RecentRuns,
}

type Readings = Result<Vec<(Sample, RunReport)>, Verdict>;

impl<'a> Trial<'a> {
    pub async fn new(project: &'a Project, bench: &'a Bench, head: &'a CommitId, is_sandboxed: bool) -> Result<Self> {
        let editable = project.repo()?.files_in(head, &project.settings.edit).await.unwrap_or_default();
        bench.freeze(project.frozen_files(head, &editable).await?);
        let start = SegmentStart { conditions: project.settings.conditions(0), ..SegmentStart::default() };
        let recent = RecentRuns::new(project.circumstances()?);
        Ok(Self { project, bench, head, is_sandboxed, start, samples: Vec::new(), recent })
    }

    pub async fn run(mut self, doctor: &mut Doctor<'_>) -> Result<()> {
        let baseline = self.baseline().await;
        let Some(value) = doctor.step("baseline", baseline)? else { return Ok(()) };
        self.noise(doctor, value).await?;
        self.other_commands(doctor).await?;

        let run_sd = self.scale().sd_in_units(value, Noise::of_runs(&self.costs()).run_sd());
        let garbled = self.garbled(Purpose::Screen).await?.ok();
        if guards::is_blind(value, run_sd, garbled.as_ref().map(|readings| &readings[0].0)) {
            doctor.tell("isolation", Health::Problem, BLIND);
        } else {
            doctor.tell("isolation", Health::Ok, "the benchmark reads the editable files from its own worktree");
        }
        if self.project.settings.benchmark.checks.is_some() && self.garbled(Purpose::Checks).await?.is_ok() {
            let caution = "the checks pass when every editable file is broken, so they protect nothing. \
                Make them test the code in the folder that they run in";
            doctor.tell("blind checks", Health::Warning, caution);
        }
        self.recent.save(&self.project.folders())?;
        for (check, caution) in self.project.cautions(self.head).await {
            doctor.tell(check, Health::Warning, caution);
        }
        doctor.tell(
            "night",
            Health::Ok,
            forecast::night(self.project, self.bench.slot_count(), self.start.run_seconds),
        );
        Ok(())
    }

    /// Its value, and that in words.
    async fn baseline(&mut self) -> Result<(Value, String)> {
        while gate::baseline::needs_another_run(&self.costs()) {
            let order = RunOrder { is_whole: self.samples.is_empty(), ..self.order(Purpose::Baseline) };
            match self.measure(&[order]).await? {
                Ok(mut readings) => {
                    let (sample, report) = readings.remove(0);
                    self.start.run_seconds = report.record.slot_seconds;
                    self.samples.push(sample);
                }
                Err(verdict) => {
                    anyhow::bail!("{}{}", self.explain(&verdict), self.project.untracked_hint(&verdict.why).await)
                }
            }
        }
        if gate::baseline::starts_cold(&self.costs()) {
            self.samples.remove(0);
        }
        let counted = gate::baseline::runs_that_count(&self.costs()).into_iter().map(|run| self.samples[run].value);
        let value = gate::mean(&Vec::from_iter(counted), self.scale());
        let name = &self.start.conditions.metric.name;
        Ok((value, format!("{name} is {value}, in {} a run", text::duration(self.start.run_seconds))))
    }

    async fn noise(&mut self, doctor: &mut Doctor<'_>, value: Value) -> Result<()> {
        let slots = self.bench.slot_count();
        let categories = self.project.settings.job(&self.start.conditions.metric);
        let settings =
            self.project.settings.for_search(DEFAULT_RUN, Mode::Run, categories, slots, self.bench.slot_kind());
        let start = self.start.clone();
        let samples = self.samples.clone();
        let alone = Alone {
            settings: &settings,
            start: &start,
            samples: &samples,
            scale: self.scale(),
            noise: Noise::of_runs(&self.costs()),
        };
        let mut trial = SharingTrial::default();
        while trial.needs_another_pair(&alone) {
            let order = RunOrder { is_shared: true, ..self.order(Purpose::Baseline) };
            let readings = self.measure(&[order.clone(), order]).await?;
            trial.measured(readings.map(|readings| readings.into_iter().map(|(sample, _)| sample).collect()));
        }
        let (sharing, choice) = trial.conclude(&alone);
        choice.into_iter().for_each(|choice| doctor.tell("pairs", Health::Ok, choice));
        let noise =
            sharing.map_or(alone.noise, |it| Noise::of_steps(&Vec::from_iter(it.gains.iter().map(|gain| gain.0))));
        let provable =
            forecast::standard(self.project, noise, slots, start.run_seconds).provable_share(alone.scale, value);
        let finding = format!(
            "± {} a run. With the repeats that it will spend, maze can prove gains of about {}% or more",
            text::significant(alone.scale.sd_in_units(value, noise.run_sd()), 2),
            text::significant(100.0 * provable, 2)
        );
        match gate::advice_on_noise(provable) {
            _ if provable == 0.0 => {
                doctor.tell(
                    "noise",
                    Health::Ok,
                    "none: the benchmark repeats exactly. If it trains, seed it from MAZE_SEED",
                );
            }
            Some(advice) => doctor.tell("noise", Health::Warning, format!("{finding}.\n{advice}")),
            None => doctor.tell("noise", Health::Ok, finding),
        }
        Ok(())
    }

    async fn other_commands(&mut self, doctor: &mut Doctor<'_>) -> Result<()> {
        let benchmark = &self.project.settings.benchmark;
        for (check, command, orders) in [
            ("checks", &benchmark.checks, vec![self.order(Purpose::Checks)]),
            ("same_output", &benchmark.same_output, vec![self.order(Purpose::SameOutput); 2]),
            ("holdout", &benchmark.holdout, vec![self.order(Purpose::Holdout)]),
            ("profile", &benchmark.profile, vec![self.order(Purpose::Profile)]),
        ] {
            if command.is_none() {
                continue;
            }
            let fault = match self.measure(&orders).await?.as_deref() {
                Err(verdict) => Some(self.explain(verdict)),
                Ok([(_, first), (_, second)]) => {
                    let runs = [("first run", &first.reading), ("second run", &second.reading)];
                    guards::first_difference(runs).map(|difference| unsteady_output(&difference))
                }
                Ok(_) => None,
            };
            match fault {
                // A search goes on without its profile.
                Some(why) if check == "profile" => doctor.tell(check, Health::Warning, why),
                Some(why) => doctor.tell(check, Health::Problem, why),
                None => doctor.tell(check, Health::Ok, "works on the baseline"),
            }
        }
        Ok(())
    }

    async fn garbled(&mut self, purpose: Purpose) -> Result<Readings> {
        self.measure(&[RunOrder { garbled: true, ..self.order(purpose) }]).await
    }

    fn order(&self, purpose: Purpose) -> RunOrder {
        RunOrder { watches: purpose == Purpose::Baseline, ..lone_order(SCRATCH_ID, purpose, self.head) }
    }

    async fn measure(&mut self, orders: &[RunOrder]) -> Result<Readings> {
        let reports = self.bench.run_all(orders).await?;
        if !orders[0].garbled && reports.iter().all(|report| report.failure.is_none()) {
            reports.iter().for_each(|report| self.recent.add(report));
        }
        let read = |mut report: RunReport| {
            let sample = report.read(&self.start.conditions.metric.name, &mut self.start.usual);
            let direction = Suite::of(&self.start.usual).check_direction(&self.start.conditions);
            direction.map_err(|why| Verdict::new(Reason::NoMetric, why))?;
            Ok((sample?, report))
        };
        Ok(reports.into_iter().map(read).collect())
    }

    fn explain(&self, Verdict { why, .. }: &Verdict) -> String {
        format!("{why}{}", if self.is_sandboxed { sandbox::privileges_hint(why) } else { String::new() })
    }

    fn scale(&self) -> Scale {
        let values = Vec::from_iter(self.samples.iter().map(|sample| sample.value));
        Scale::of(self.start.conditions.metric.direction, is_timing(&self.start), &values)
    }

    fn costs(&self) -> Vec<Cost> {
        self.samples.iter().map(|sample| self.scale().cost(sample.value)).collect()
    }
}
