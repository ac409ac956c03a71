//! Fills in the settings that the user did not give, by looking at the project and by running its benchmark.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use maze_core::guards::RunReport;
use maze_core::model::event::UsualOutput;
use maze_core::model::experiment::DEFAULT_RUN;
use maze_core::text;

use super::choosing_metric::choose_metric;
use super::questions;
use crate::cli::live::Live;
use crate::cli::print;
use crate::project::Project;
use crate::settings::{BenchmarkSettings, Settings};
use crate::setup::first_run::FirstRuns;
use crate::setup::toolchain::{self, Files};
use crate::setup::{commands, scope};

/// A command may take this many times as long as on its first run, and at least the usual limit.
const TIME_LIMIT_FACTOR: f64 = 3.0;
/// Only beyond this is a suite worth a second command, for the goal alone.
const LONG_SUITE_SECONDS: f64 = 10.0;

/// Fills in what the project's files show. Returns the names of its toolchains, and the checks that they suggest.
pub async fn look_at_files(project: &mut Project) -> Result<(Vec<&'static str>, Option<String>)> {
    let (tracked, untracked) = match project.repo() {
        Ok(repo) => (repo.tracked(&[]).await?, repo.untracked().await?),
        Err(_) => Default::default(),
    };
    let files = Files { folder: &project.folder, tracked: &tracked, untracked: &untracked };
    let found = toolchain::prepare(&files, &mut project.settings);
    let needed = project.untracked_needs("").await;
    project.settings.share.extend(needed);
    for paths in [&mut project.settings.share, &mut project.settings.cache] {
        paths.sort();
        paths.dedup();
    }
    Ok(found)
}

/// `is_adopted` says that another tool has run this benchmark already, with checks of its own if it wanted any.
/// Returns what went wrong, in words for a worker that could mend it.
pub async fn complete(project: &mut Project, is_adopted: bool) -> Result<Vec<String>> {
    let (toolchains, checks) = look_at_files(project).await?;
    let checks = checks.filter(|_| !is_adopted && project.settings.benchmark.checks.is_none());
    let tracked = match project.repo() {
        Ok(repo) => repo.tracked(&[]).await?,
        Err(_) => Vec::new(),
    };
    let mut faults = Vec::new();
    let is_known = is_adopted && project.settings.metric.name.is_some();
    if !tracked.is_empty() && !project.settings.benchmark.command.is_empty() && !is_known {
        let live = Live::without_panel();
        let mut runs = FirstRuns::new(live.request(DEFAULT_RUN)?.cancel);
        print::aside("Running the benchmark once, in a clean checkout. Ctrl-C skips this");
        let report = runs.benchmark(project).await.map_err(|error| {
            print::warning(&format!("the benchmark could not be tried: {error:#}"));
            faults.push(format!("{error:#}"));
        });
        choose_metric(&mut project.settings.metric, report.as_ref().ok().cloned())?;
        let benchmark = &mut project.settings.benchmark;
        let focus = report.ok().zip(project.settings.metric.name.as_ref());
        benchmark.focus = focus.and_then(|(report, name)| focus_on_one_of_many(&benchmark.command, name, report));
        faults.extend(adopt_checks_that_pass(project, checks, &mut runs).await);
        let limit = Duration::from_secs(60 * (TIME_LIMIT_FACTOR * runs.longest_seconds / 60.0).ceil() as u64);
        project.settings.benchmark.timeout = Some(limit.max(project.settings.benchmark.timeout()));
    } else {
        choose_metric(&mut project.settings.metric, None)?;
        project.settings.benchmark.checks = project.settings.benchmark.checks.take().or(checks);
    }
    if project.settings.edit.is_empty() {
        let scorer = project.scorer().map(String::from);
        project.settings.edit = questions::edit(scope::suggest(&tracked, scorer.as_deref().map(Path::new)))?;
        if let Some(scorer) = scorer.filter(|_| project.settings.edit.is_empty()) {
            let fault = format!(
                "{scorer} is all that there is to edit, and it prints its own score, so a change could report anything"
            );
            print::warning(&format!(
                "{fault}.\nHave an agent write a separate scorer with `maze init --goal`, or accept that with `maze init --edit {scorer}`"
            ));
            faults.push(fault);
        }
    }
    if !toolchains.is_empty() {
        print::field("Project", toolchains.join(", "));
    }
    Ok(faults)
}

pub fn show(settings: &Settings) {
    let BenchmarkSettings { build, command, focus, checks, same_output, holdout, .. } = settings.benchmark.clone();
    for (label, words) in [
        ("Edit", settings.edit.join(" ")),
        ("Share", settings.share.join(" ")),
        ("Cache", settings.cache.join(" ")),
        ("Setup", settings.setup.clone().unwrap_or_default()),
        ("Build", build.unwrap_or_default()),
        ("Benchmark", command),
        ("Goal alone", focus.unwrap_or_default()),
        ("Checks", checks.unwrap_or("none, so nothing checks a change. Set benchmark.checks to your tests".into())),
        ("Same output", same_output.unwrap_or_default()),
        ("Holdout", holdout.unwrap_or_default()),
    ] {
        if !words.is_empty() {
            print::field(label, text::one_line(&words));
        }
    }
}

fn focus_on_one_of_many(command: &str, metric: &str, mut report: RunReport) -> Option<String> {
    let mut usual = UsualOutput::default();
    report.read(metric, &mut usual).ok()?;
    let is_one_of_many =
        usual.suite.is_empty() && usual.benchmarks.len() > 2 && report.record.seconds > LONG_SUITE_SECONDS;
    commands::focus_on(command, metric).filter(|_| is_one_of_many)
}

/// Checks that fail already would stop the run at its baseline. Returns their fault, if they do fail.
async fn adopt_checks_that_pass(project: &mut Project, checks: Option<String>, runs: &mut FirstRuns) -> Option<String> {
    let checks = checks?;
    print::aside(format!("Trying `{checks}` as the checks"));
    project.settings.benchmark.checks = Some(checks.clone());
    let why = format!("{:#}", runs.checks(project).await.err()?);
    project.settings.benchmark.checks = None;
    print::warning(&format!("{}\nOnce `{checks}` passes, set benchmark.checks to it", text::gist(&why)));
    Some(format!("With `{checks}`, {why}"))
}
