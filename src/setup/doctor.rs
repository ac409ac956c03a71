//! Tries everything that a night depends on, without logging an experiment.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use maze_core::formats::output::Suite;
use maze_core::gate::{self, Effort, Noise, Standard};
use maze_core::guards::{self, BLIND};
use maze_core::model::event::SegmentStart;
use maze_core::model::experiment::{Reason, SCRATCH_ID, Verdict};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::model::scale::{Gain, Scale, Value};
use maze_core::search::{RunOrder, is_timing};
use maze_core::{stats, text};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{sandbox, worker_count};
use crate::error::Interrupted;
use crate::git::Git;
use crate::lock;
use crate::measure::{Bench, RecentRuns, lone_order};
use crate::project::Project;
use crate::workers;

const NIGHT: Duration = Duration::from_secs(8 * 3600);
/// A guess, since the doctor calls no model.
const AGENT_SECONDS: f64 = 180.0;
/// Benchmark runs for each experiment, confirmations included, as in the simulation.
const RUNS_PER_EXPERIMENT: f64 = 1.25;
const OVERHEAD_SECONDS: f64 = 0.05;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub health: Health,
    pub message: String,
}

pub struct Doctor<'a> {
    pub report: &'a mut dyn FnMut(Finding),
    pub cancel: CancellationToken,
}

impl Doctor<'_> {
    /// Reports each finding as it is made, and stops at the first problem that later checks depend on.
    pub async fn examine(&mut self, mut project: Project) -> Result<()> {
        worker_count::fit_to_slots(&mut project.settings).await;
        let Some(head) = self.step("git", git(&project).await)? else { return Ok(()) };
        let complete = project.settings.check_complete().and_then(|()| project.settings.check_workers());
        if self.step("settings", complete.map(|()| ((), "complete".into())))?.is_none() {
            return Ok(());
        }
        self.step("workers", ready_workers(&project, &head).await)?;
        let _lock = lock::acquire(&project.folders()).await?;
        project.exclude_generated()?;
        let pool = match project.pool(&self.cancel).await {
            Ok(pool) => pool,
            Err(error) => return self.step::<()>("settings", Err(error)).map(drop),
        };
        pool.set_base(&head);
        match &pool.sandbox {
            Ok(_) => self.tell("sandbox", Health::Ok, "bubblewrap works"),
            Err(why) => self.tell(
                "sandbox",
                Health::Warning,
                format!("{why}, so maze can only detect tampering, not prevent it"),
            ),
        }
        if let Some(why) = sandbox::why_codex_cannot_work(&project, pool.sandbox.as_ref().ok(), &self.cancel).await? {
            self.tell("codex", Health::Problem, why);
        }
        if let Some(caution) = pool.sandbox.is_ok().then(|| sandbox::privileged_program(&project)).flatten() {
            self.tell("privileges", Health::Warning, caution);
        }
        let describe = |bench: Bench| {
            let slots = format!(
                "{}, {} at once",
                project.settings.benchmark.runner,
                text::count(bench.slot_count(), "measurement")
            );
            (bench, slots)
        };
        let Some(bench) =
            self.step("runner", project.bench(&pool, &self.cancel, Arc::new(drop)).await.map(describe))?
        else {
            return Ok(());
        };
        self.benchmark(&project, &bench, &head, pool.sandbox.is_ok()).await
    }

    async fn benchmark(&mut self, project: &Project, bench: &Bench, head: &CommitId, is_sandboxed: bool) -> Result<()> {
        let explain =
            |why: &str| format!("{why}{}", if is_sandboxed { sandbox::privileges_hint(why) } else { String::new() });
        let metric = project.settings.metric();
        let mut start = SegmentStart { conditions: project.settings.conditions(0), ..SegmentStart::default() };
        let editable = project.repo()?.files_in(head, &project.settings.edit).await.unwrap_or_default();
        bench.freeze(project.frozen_files(head, &editable).await?);
        let mut recent = RecentRuns::new(project.circumstances()?);
        let mut measure = async |order: RunOrder| {
            // As in a search, which may take these runs for its own.
            let mut report =
                bench.run(&RunOrder { watches: order.purpose == Purpose::Baseline, ..order.clone() }).await?;
            if !order.garbled {
                recent.add(&report);
            }
            let read = report.read(&metric.name, &mut start.usual);
            let direction = Suite::of(&start.usual).check_direction(&start.conditions);
            let read = direction.map_err(|why| Verdict::new(Reason::NoMetric, &why)).and(read);
            anyhow::Ok(read.map(|sample| (sample, report.record, is_timing(&start))))
        };
        let (mut values, mut runs, mut scale) = (Vec::new(), Vec::new(), Scale::default());
        let costs = |scale: Scale, values: &[Value]| Vec::from_iter(values.iter().map(|&value| scale.cost(value)));
        while gate::baseline::needs_another_run(&costs(scale, &values)) {
            match measure(lone_order(SCRATCH_ID, Purpose::Baseline, head)).await {
                Ok(Ok((sample, record, is_timing))) => {
                    values.push(sample.value);
                    runs.push(record);
                    scale = Scale::of(metric.direction, is_timing, &values);
                }
                Ok(Err(verdict)) => {
                    let hint = project.untracked_hint(&verdict.why).await;
                    self.tell("baseline", Health::Problem, explain(&verdict.why) + &hint);
                    return Ok(());
                }
                Err(error) => return self.step::<()>("baseline", Err(error)).map(drop),
            }
        }
        if gate::baseline::starts_cold(&costs(scale, &values)) {
            values.remove(0);
        }
        let (noise, seconds) = (
            Noise::of_runs(&costs(scale, &values)),
            stats::median(&Vec::from_iter(runs.iter().map(|run| run.slot_seconds))),
        );
        let counted = gate::baseline::runs_that_count(&costs(scale, &values));
        let value = gate::mean(&Vec::from_iter(counted.into_iter().map(|run| values[run])), scale);
        let sd = scale.in_units(value, Gain(0.0), noise.run_sd()).margin;
        self.tell("baseline", Health::Ok, format!("{} is {value}, in {} a run", metric.name, text::duration(seconds)));
        self.noise(sd, standard(project, noise, bench.slot_count(), seconds).provable_share(scale, value));
        let extras = [
            ("checks", &project.settings.benchmark.checks, Purpose::Checks),
            ("holdout", &project.settings.benchmark.holdout, Purpose::Holdout),
        ];
        for (check, _, purpose) in extras.into_iter().filter(|(_, command, _)| command.is_some()) {
            let result = measure(lone_order(SCRATCH_ID, purpose, head)).await?;
            self.step(
                check,
                result
                    .map(|_| ((), "works on the baseline".into()))
                    .map_err(|verdict| anyhow::anyhow!(explain(&verdict.why))),
            )?;
        }
        let garbled = measure(RunOrder { garbled: true, ..lone_order(SCRATCH_ID, Purpose::Screen, head) }).await?;
        recent.save(&project.folders())?;
        match guards::is_blind(value, sd, garbled.as_ref().ok().map(|(sample, ..)| sample)) {
            true => self.tell("isolation", Health::Problem, BLIND),
            false => self.tell("isolation", Health::Ok, "the benchmark reads the editable files from its own worktree"),
        }
        for (check, caution) in project.cautions(head).await {
            self.tell(check, Health::Warning, caution);
        }
        self.tell("night", Health::Ok, forecast(project, bench.slot_count(), seconds));
        Ok(())
    }

    fn noise(&mut self, sd: f64, provable: f64) {
        let (sd, percent) = (text::significant(sd, 2), text::significant(100.0 * provable, 2));
        let finding = format!(
            "± {sd} a run. With the repeats that it will spend, maze can prove gains of about {percent}% or more"
        );
        match gate::advice_on_noise(provable) {
            _ if provable == 0.0 => self.tell(
                "noise",
                Health::Ok,
                "none: the benchmark repeats exactly. If it trains, seed it from MAZE_SEED",
            ),
            Some(advice) => self.tell("noise", Health::Warning, format!("{finding}.\n{advice}")),
            None => self.tell("noise", Health::Ok, finding),
        }
    }

    fn tell(&mut self, check: &'static str, health: Health, message: impl Into<String>) {
        (self.report)(Finding { check, health, message: message.into() });
    }

    /// Reports a check that gives a value and a message, or fails.
    fn step<T>(&mut self, check: &'static str, outcome: Result<(T, String)>) -> Result<Option<T>> {
        match outcome {
            Ok((value, message)) => {
                self.tell(check, Health::Ok, message);
                return Ok(Some(value));
            }
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => self.tell(check, Health::Problem, format!("{error:#}")),
        }
        Ok(None)
    }
}

async fn git(project: &Project) -> Result<(CommitId, String)> {
    Git::check_version(&project.folder).await?;
    let (repo, version) = (project.repo()?, Git::new(&project.folder, "version").text().await?);
    let head = repo.head().await?;
    let edited = repo.uncommitted().await?.iter().filter(|path| !project.bookkeeping().covers(path)).count();
    let caveat = if edited > 0 {
        format!(", without your uncommitted edits to {}", text::count(edited, "file"))
    } else {
        String::new()
    };
    let message = format!("{version}; a run starts from {}{caveat}", head.short());
    Ok((head, message))
}

async fn ready_workers(project: &Project, head: &CommitId) -> Result<((), String)> {
    let roster = project.settings.workers.roster();
    roster.iter().try_for_each(workers::check_ready)?;
    if project.settings.workers.are_all_tuners() {
        workers::tuner::check_has_knobs(project.repo()?, &project.settings.edit, head).await?;
    }
    let mut names: Vec<_> = roster.iter().map(|worker| worker.name()).collect();
    names.dedup();
    let untested = if roster.iter().any(|worker| worker.is_paid()) {
        ". No model was called, so keys and logins are untested"
    } else {
        ""
    };
    Ok(((), format!("{} ({}){untested}", roster.len(), text::some_of(&names, 6))))
}

/// What a keep will have to show at the start of a run.
fn standard(project: &Project, noise: Noise, slots: usize, run_seconds: f64) -> Standard {
    let (settings, rules) = (&project.settings, project.settings.promotion.rules(false));
    let thinks = !settings.workers.are_all_tuners();
    let share_of_a_slot = (slots as f64 / settings.worker_count() as f64).min(1.0);
    let effort = Effort::new(if thinks { AGENT_SECONDS / run_seconds * share_of_a_slot } else { 0.0 });
    let effort = rules.max_runs.map_or(effort, |runs| effort.capped_at(runs));
    Standard {
        strictness: rules.strictness,
        min_gain: Gain(0.0),
        tested_in_vain: 0,
        trusts_one_pair: false,
        effort,
        noise,
        rounding_error: 0.0,
    }
}

fn forecast(project: &Project, slots: usize, run_seconds: f64) -> String {
    let settings = &project.settings;
    let (workers, slots) = (settings.worker_count() as f64, slots as f64);
    let thinks = !settings.workers.are_all_tuners();
    // Screening runs fill the slots; confirmations follow one at a time.
    let measuring = run_seconds * ((workers / slots).ceil() + workers * (RUNS_PER_EXPERIMENT - 1.0));
    let batch = measuring + OVERHEAD_SECONDS + if thinks { AGENT_SECONDS } else { 0.0 };
    let night = settings.budget.time.unwrap_or(NIGHT).as_secs_f64();
    let assumption =
        if thinks { format!(", if a worker takes {}", text::duration(AGENT_SECONDS)) } else { String::new() };
    format!("about {:.0} experiments in {}{assumption}", night / batch * workers, text::duration(night))
}
