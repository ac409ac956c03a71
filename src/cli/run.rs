use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use maze_core::model::event::End;
use maze_core::model::experiment::branch_name;
use maze_core::model::metric::Metric;
use maze_core::summary::{State, Summary};
use serde_json::json;

use super::flags::{MeasureFlags, RunFlags, set};
use super::live::Live;
use super::reader::Reader;
use super::{print, summary, viz};
use crate::engine::{self, Request};
use crate::error::{Interrupted, refuse};
use crate::project::Project;
use crate::settings::{self, Agent, Schedule, Settings};
use crate::setup::{doctor, worker_count};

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
    fn override_settings(&self, settings: &mut Settings) -> Result<()> {
        if self.agent.is_some() || self.worker_command.is_some() {
            settings.workers.switch_to(self.agent, self.worker_command.clone());
        }
        if self.model.is_some() && !settings.workers.mix.is_empty() {
            refuse!("--model cannot tell which of [[workers.mix]] it is for. Add --agent, or set `model` in maze.toml");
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
        Ok(())
    }
}

pub async fn execute(args: Args) -> Result<()> {
    let mut project = args.measure.project().await?;
    args.override_settings(&mut project.settings)?;
    search(project, &args.run.run, args.run.onto, args.json).await
}

/// Runs the search with live progress, and prints the summary however it ends.
pub async fn search(mut project: Project, run: &str, onto: Option<String>, json: bool) -> Result<()> {
    worker_count::fit_to_slots(&mut project.settings).await;
    let live = Live::with_panel(&project.settings, json);
    let request = Request { onto, ..live.request(run)? };
    let folder = project.folder.clone();
    doctor::check_before_paying(&project, &request).await?;
    let ending = engine::run(project, request).await;
    drop(live);
    let ending = ending?;
    let report = write_report(&folder, run).await;
    let mut summary = Summary::of(&ending.digest, ending.timeline.clone(), false);
    let stopped = match &ending.stopped {
        Ok(why) => why,
        Err(error) if error.is::<Interrupted>() => "interrupted (run again to resume)",
        Err(_) => "an error, shown below",
    };
    // An error may have kept the end itself from being recorded.
    let recorded = ending.timeline.end.clone().unwrap_or_default();
    let end = End { at: crate::now(), why: stopped.into(), failed: ending.stopped.is_err(), ..recorded };
    summary.state = State::Finished(end);
    let completed = async {
        let mut project = Project::at_despite_settings(&folder).await?;
        project.turn_to(Some(run));
        summary::complete(&mut summary, &project, run).await
    };
    completed.await.unwrap_or_else(|error| print::warning(&format!("{error:#}")));
    if json {
        let mut fields = summary.fields();
        let holdout = summary.holdout.map(|holdout| holdout.explained());
        let own = json!({
            "branch": branch_name(run),
            "seconds": ending.seconds,
            "stopped": stopped,
            "report": report,
            "holdout": holdout,
        });
        fields.extend(own.as_object().cloned().unwrap_or_default());
        print::json(&fields)?;
    } else {
        let Metric { name, direction } = &ending.digest.segment.metric;
        print::heading(&format!("Run {run}: {name}, {direction} is better"));
        summary::show(&summary.private_lines());
        if let Some(why) = &ending.without_sandbox {
            print::field(
                "Unprotected",
                format!("the benchmark and the checks could read and change all your files ({why})"),
            );
        }
        summary::show(&summary.next_steps());
        report.iter().for_each(|path| print::field("Replay", path));
    }
    ending.stopped.map(drop)
}

/// The run's results are safe by now, so a page that cannot be written is no failure of the run.
async fn write_report(folder: &Path, run: &str) -> Option<String> {
    // glibc keeps what the search's threads have freed for those threads, so the page's memory would come on top.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and only hands free pages back.
    unsafe {
        libc::malloc_trim(0);
    }
    let written =
        async { viz::write(&Reader::of(Project::at_despite_settings(folder).await?, Some(run))?, None, false).await };
    let path = written.await.inspect_err(|error| print::warning(&format!("{error:#}. Try again with `maze viz`")));
    Some(path.ok()?.to_string_lossy().into())
}
