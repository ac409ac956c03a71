use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use maze_core::text;
use serde_json::json;

use super::flags::{MeasureFlags, RunFlags, set};
use super::live::Live;
use super::reader::Reader;
use super::{print, viz};
use crate::engine::{self, Ended, Request};
use crate::error::Interrupted;
use crate::project::Project;
use crate::settings::{self, Agent, Schedule, Settings};
use crate::setup::worker_count;
use maze_core::model::experiment::branch_name;

/// Search for improvements until a budget is spent; run it again to resume
///
/// Settings come from maze.toml. Flags override them, and are enough without it.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    measure: MeasureFlags,
    /// Who proposes changes
    #[arg(long, conflicts_with = "worker_command")]
    agent: Option<Agent>,
    /// The agent's model [default: the agent's own]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Your own command that proposes a change
    #[arg(long, value_name = "COMMAND")]
    worker_command: Option<String>,
    /// How many workers run at once [default: half the cores, and at most 4 for each slot]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
    /// Whether workers start together, or each as soon as it is free [default: batch]
    #[arg(long)]
    schedule: Option<Schedule>,
    /// Stop when the run has made this many proposals in all
    #[arg(long, value_name = "N")]
    experiments: Option<u64>,
    /// Stop when workers other than the tuner have made this many proposals in all
    #[arg(long, value_name = "N")]
    proposals: Option<u64>,
    /// Stop launching after this long, such as 8h
    #[arg(long, value_name = "DURATION", value_parser = settings::parse_duration)]
    time: Option<Duration>,
    /// Stop when the run has cost this many dollars in all
    #[arg(long, value_name = "DOLLARS")]
    usd: Option<f64>,
    /// Stop when the run has used this many tokens in all
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
    /// Stop when the metric reaches this value
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    target: Option<f64>,
    #[command(flatten)]
    run: RunFlags,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn override_settings(&self, settings: &mut Settings) {
        if self.agent.is_some() || self.worker_command.is_some() {
            (settings.workers.agent, settings.workers.command) = (self.agent, self.worker_command.clone());
            settings.workers.mix.clear();
        }
        settings.workers.schedule = self.schedule.unwrap_or(settings.workers.schedule);
        set(&mut settings.workers.count, &self.workers);
        set(&mut settings.budget.experiments, &self.experiments);
        set(&mut settings.budget.proposals, &self.proposals);
        set(&mut settings.budget.time, &self.time);
        set(&mut settings.workers.model, &self.model);
        set(&mut settings.budget.tokens, &self.tokens);
        set(&mut settings.budget.target, &self.target);
        set(&mut settings.budget.usd, &self.usd);
    }
}

pub async fn execute(args: Args) -> Result<()> {
    let mut project = args.measure.project().await?;
    args.override_settings(&mut project.settings);
    search(project, &args.run.run, args.run.onto, args.json).await
}

/// Runs the search with live progress, and prints the summary however it ends.
pub async fn search(mut project: Project, run: &str, onto: Option<String>, json: bool) -> Result<()> {
    worker_count::fit_to_slots(&mut project.settings).await;
    let live = Live::with_panel(&project.settings, json);
    let request = Request { onto, ..live.request(run)? };
    let folder = project.folder.clone();
    let ending = engine::run(project, request).await;
    drop(live);
    let ending = ending?;
    let stopped = match &ending.stopped {
        Ok(why) => why,
        Err(error) if error.is::<Interrupted>() => "interrupted (run again to resume)",
        Err(_) => "an error, shown below",
    };
    let report = write_report(&folder, run).await;
    if json {
        summarise_as_json(&ending, run, stopped, report)?;
    } else {
        summarise(&ending, run, stopped);
        report.iter().for_each(|path| print::field("Replay", path));
    }
    ending.stopped.map(drop)
}

/// The run's results are safe by now, so a page that cannot be written is no failure of the run.
async fn write_report(folder: &Path, run: &str) -> Option<String> {
    let written =
        async { viz::write(&Reader::of(Project::at_despite_settings(folder).await?, Some(run))?, None, false).await };
    let path = written.await.inspect_err(|error| print::warning(&format!("{error:#}. Try again with `maze viz`")));
    Some(path.ok()?.to_string_lossy().into())
}

fn summarise(ending: &Ended, run: &str, stopped: &str) {
    let (segment, branch) = (&ending.digest.segment, branch_name(run));
    print::heading(&format!("Run {run}: {}, {} is better", segment.metric.name, segment.metric.direction));
    print::standing(&ending.digest);
    if let Some(latest) = segment.refusals.back() {
        print::field("Refused", format!("{} by the guards; see why with: maze show {}", segment.refused, latest.id));
    }
    print::field("Time", text::duration(ending.seconds));
    print::field("Stopped", stopped);
    if segment.best.as_ref().is_some_and(|best| best.commit != ending.base.as_str()) {
        print::field("Review", format!("git log -p {}..{branch}", ending.base.short()));
        print::field("Merge", format!("git merge {branch}"));
    }
}

fn summarise_as_json(ending: &Ended, run: &str, stopped: &str, report: Option<String>) -> Result<()> {
    let mut summary = ending.digest.headline();
    summary.extend(
        [
            ("branch", json!(branch_name(run))),
            ("seconds", json!(ending.seconds)),
            ("stopped", json!(stopped)),
            ("report", json!(report)),
        ]
        .map(|(key, value)| (key.into(), value)),
    );
    print::json(&summary)
}
