//! Flags and arguments that several commands share.

use anyhow::Result;
use maze_core::formats::log;
use maze_core::formats::output::as_metric_name;
use maze_core::model::experiment::{DEFAULT_RUN, ExperimentId};
use maze_core::model::metric::Direction;

use crate::project::{self, Project};
use crate::settings::{Agent, JudgeSettings, MetricSettings, Settings};
use crate::workers::judge::Judge;

/// What to change and how to measure it.
#[derive(clap::Args)]
pub struct MeasureFlags {
    /// A path that may change, as a git pathspec; all else is frozen
    #[arg(long, value_name = "PATH", num_args = 1..)]
    edit: Vec<String>,
    #[command(flatten)]
    bench: BenchFlags,
}

/// How to measure.
#[derive(clap::Args)]
pub struct BenchFlags {
    /// The command that measures the metric
    #[arg(long, value_name = "COMMAND")]
    bench: Option<String>,
    /// The metric to improve, as printed, or a glob for a suite; wall_s is the run time
    #[arg(long, value_name = "NAME", value_parser = parse_metric)]
    metric: Option<String>,
    /// Which way is better
    #[arg(long, value_name = "lower|higher", value_parser = parse_direction)]
    direction: Option<Direction>,
}

/// Which run to add to.
#[derive(clap::Args)]
pub struct RunFlags {
    /// The run's name; its gains go on the branch maze/NAME
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RUN, value_parser = parse_run_name)]
    pub run: String,
    /// Replay the run's keeps on this revision, usually HEAD, and measure a new baseline there
    #[arg(long, value_name = "REVISION")]
    pub onto: Option<String>,
}

/// Who judges.
#[derive(clap::Args)]
pub struct JudgeFlags {
    /// The model judge: a coding agent, or api [default: as under [judge] in maze.toml]
    #[arg(long, value_name = "AGENT")]
    judge: Option<Agent>,
    /// The judge's model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The base URL of an OpenAI-compatible judge
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
}

impl JudgeFlags {
    pub fn name_a_judge(&self) -> bool {
        self.judge.is_some() || self.endpoint.is_some()
    }

    pub fn judge(&self, settings: &Settings) -> Result<Option<Judge>> {
        let mut judge = settings.judge.clone();
        if self.judge.is_some() && self.judge != judge.as_worker().agent {
            // One judge's model and arguments mean nothing to another.
            judge = JudgeSettings::default();
        }
        set(&mut judge.agent, &self.judge);
        set(&mut judge.model, &self.model);
        set(&mut judge.endpoint, &self.endpoint);
        Judge::new(judge.as_worker())
    }
}

impl MeasureFlags {
    pub fn apply(&self, settings: &mut Settings) {
        if !self.edit.is_empty() {
            settings.edit.clone_from(&self.edit);
        }
        self.bench.apply(settings);
    }

    /// The project, with these flags applied. Paths in flags are relative to where they were typed.
    pub async fn project(&self) -> Result<Project> {
        let typed_paths = self.bench.bench.is_some() && !self.edit.is_empty();
        let mut project =
            if typed_paths { Project::at(&project::current_folder()?).await? } else { Project::find().await? };
        self.apply(&mut project.settings);
        Ok(project)
    }
}

impl BenchFlags {
    pub fn apply(&self, settings: &mut Settings) {
        if let Some(command) = &self.bench {
            settings.benchmark.command.clone_from(command);
        }
        if let (Some(name), Some(old)) = (&self.metric, &settings.metric.name)
            && name != old
        {
            // All that was said about the old metric is wrong for another. Limits on other metrics still hold.
            let limits = std::mem::take(&mut settings.metric.limits);
            settings.metric =
                MetricSettings { direction: log::direction_of(name), limits, ..MetricSettings::default() };
            settings.budget.target = None;
        }
        set(&mut settings.metric.name, &self.metric);
        set(&mut settings.metric.direction, &self.direction);
    }

    /// As they were typed.
    pub fn arguments(&self) -> Vec<String> {
        let given = [
            ("--bench", self.bench.clone()),
            ("--metric", self.metric.clone()),
            ("--direction", self.direction.map(|way| way.to_string())),
        ];
        given.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
    }
}

/// Overrides a setting with a flag, if the flag was given.
pub fn set<T: Clone>(setting: &mut Option<T>, flag: &Option<T>) {
    *setting = flag.clone().or(setting.take());
}

pub fn parse_id(text: &str) -> Result<ExperimentId, String> {
    text.trim()
        .trim_start_matches('#')
        .parse()
        .map_err(|_| "an id is a whole number; `maze history --all` lists them".into())
}

fn parse_metric(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(as_metric_name(text))
}

pub fn parse_direction(text: &str) -> Result<Direction, String> {
    text.parse().map_err(|_| "use lower or higher".into())
}

fn parse_run_name(name: &str) -> Result<String, String> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let fits_a_ref = !name.contains("..") && !name.ends_with('.') && !name.ends_with(".lock");
    if plain && fits_a_ref && name.len() <= 80 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(name.into());
    }
    Err("a run's name becomes part of a branch name: use up to 80 letters, digits, `.`, `_` and `-`".into())
}
