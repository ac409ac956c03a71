//! Recognises projects made for karpathy/autoresearch and pi-autoresearch, and reads their settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use maze_core::formats::log::{self, Hints};
use maze_core::model::metric::Direction;
use maze_core::{encoding, text};

use super::pi_prompt;
use crate::error::BadInput;
use crate::settings::Settings;

/// pi-autoresearch's older and newer file names.
struct PiLayout {
    measure: &'static str,
    checks: &'static str,
    prompt: &'static str,
    ideas: &'static str,
    config: &'static str,
    log: &'static str,
}

impl PiLayout {
    fn names(&self) -> [&'static str; 6] {
        [self.measure, self.checks, self.prompt, self.ideas, self.config, self.log]
    }
}

const PI_LAYOUTS: [PiLayout; 2] = [
    PiLayout {
        measure: ".auto/measure.sh",
        checks: ".auto/checks.sh",
        prompt: ".auto/prompt.md",
        ideas: ".auto/ideas.md",
        config: ".auto/config.json",
        log: ".auto/log.jsonl",
    },
    PiLayout {
        measure: "autoresearch.sh",
        checks: "autoresearch.checks.sh",
        prompt: "autoresearch.md",
        ideas: "autoresearch.ideas.md",
        config: "autoresearch.config.json",
        log: "autoresearch.jsonl",
    },
];

#[derive(Default)]
pub struct Adopted {
    /// The tool that the project was made for.
    pub origin: Option<&'static str>,
    pub settings: Settings,
    pub instructions: Option<String>,
    pub ideas: Vec<String>,
    /// Scripts that the commands need, which may be untracked.
    pub scripts: Vec<String>,
}

fn read(folder: &Path, name: &str) -> Option<String> {
    let bytes = std::fs::read(folder.join(name)).ok()?;
    Some(text::printable(&encoding::decode(&bytes).0).replace('\u{a0}', " "))
}

/// A config that cannot be read may hold the night's limits, so it is an error.
fn pi_config(folder: &Path) -> Result<serde_json::Value> {
    let found = PI_LAYOUTS.iter().find_map(|layout| Some((layout.config, read(folder, layout.config)?)));
    let Some((name, json)) = found.filter(|(_, json)| !json.trim().is_empty()) else { return Ok(Default::default()) };
    serde_json::from_str(&json)
        .map_err(|error| BadInput(format!("{name} is not valid JSON ({error}). Correct it, or remove it")).into())
}

/// Where the project really is: pi-autoresearch's config can point elsewhere.
pub fn working_folder(here: &Path) -> Result<PathBuf> {
    let named = pi_config(here)?["workingDir"].as_str().map(|name| here.join(name));
    Ok(named.filter(|folder| folder.is_dir()).unwrap_or_else(|| here.into()))
}

pub fn recognise(here: &Path, folder: &Path) -> Result<Adopted> {
    let mut adopted = match PI_LAYOUTS.iter().find(|layout| folder.join(layout.measure).is_file()) {
        Some(layout) => pi(layout, folder, &pi_config(here)?),
        None if is_like_karpathys(folder) => karpathy(folder),
        None => Adopted::default(),
    };
    let own_log = PI_LAYOUTS
        .iter()
        .map(|layout| folder.join(layout.log))
        .chain(log::find(folder))
        .find_map(|path| std::fs::read(path).ok());
    let reading = own_log.and_then(|bytes| log::stream(&bytes, &Hints::default(), drop).ok());
    let logged_metric = reading.and_then(|reading| {
        let of_last_row = reading.rows.last().map(|row| row.experiment.metric.clone());
        of_last_row.or(Some(reading.layout?.metric))
    });
    if let Some(metric) = logged_metric {
        adopted.settings.metric.name = Some(metric.name);
        adopted.settings.metric.direction = Some(metric.direction);
    }
    Ok(adopted)
}

fn is_like_karpathys(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).is_file();
    let names_the_metric = || read(folder, "train.py").is_some_and(|code| code.contains("val_bpb"));
    has("prepare.py") && (names_the_metric() || (has("train.py") && has("program.md")))
}

fn karpathy(folder: &Path) -> Adopted {
    let mut settings = Settings { edit: vec!["train.py".into()], ..Settings::default() };
    settings.metric.name = Some("val_bpb".into());
    settings.metric.direction = Some(Direction::Lower);
    let uses_uv = folder.join("pyproject.toml").is_file() && which::which("uv").is_ok();
    settings.benchmark.command = if uses_uv { "uv run train.py" } else { "python3 train.py" }.into();
    settings.setup = uses_uv.then(|| "uv sync".into());
    // It trains for a fixed time, so two runs that share a machine both score worse.
    settings.benchmark.slots = Some(1);
    Adopted { origin: Some("karpathy/autoresearch"), settings, ..Adopted::default() }
}

fn pi(layout: &PiLayout, folder: &Path, config: &serde_json::Value) -> Adopted {
    let mut settings = Settings::default();
    let prompt = read(folder, layout.prompt);
    let has_checks = folder.join(layout.checks).is_file();
    settings.benchmark.command = format!("bash {}", layout.measure);
    settings.benchmark.checks = has_checks.then(|| format!("bash {}", layout.checks));
    let limit = |key: &str| {
        let amount = config[key].as_f64().or_else(|| config[key].as_str()?.trim().parse().ok());
        amount.filter(|&amount| amount > 0.0)
    };
    settings.budget.experiments = limit("maxIterations").map(|count| count.ceil() as u64);
    settings.budget.time =
        limit("maxDurationMinutes").and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok());
    if let Some(prompt) = &prompt {
        settings.goal = pi_prompt::goal(prompt);
        settings.edit = pi_prompt::files_in_scope(prompt, folder);
        // pi-autoresearch lets its agent improve the benchmark too. Here that would be a worker scoring itself.
        settings.edit.retain(|path| !layout.names().contains(&path.as_str()));
        if let Some((name, stated)) =
            pi_prompt::primary_metric(prompt, &read(folder, layout.measure).unwrap_or_default())
        {
            settings.metric.direction = stated.or(log::direction_of(&name));
            settings.metric.name = Some(name);
        }
    }
    let ideas = pi_prompt::open_items(&read(folder, layout.ideas).unwrap_or_default());
    let scripts = [layout.measure].into_iter().chain(has_checks.then_some(layout.checks)).map(Into::into).collect();
    Adopted { origin: Some("pi-autoresearch"), settings, instructions: prompt, ideas, scripts }
}
