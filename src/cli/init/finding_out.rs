//! Fills in the settings that the user did not give, by looking at the project and by running its benchmark.

use std::path::Path;

use anyhow::Result;
use maze_core::guards::RunReport;
use maze_core::model::experiment::DEFAULT_RUN;
use maze_core::model::metric::WALL_SECONDS;
use maze_core::text;
use tokio_util::sync::CancellationToken;

use super::choosing_metric::choose_metric;
use super::questions;
use crate::cli::live::Live;
use crate::cli::print;
use crate::project::Project;
use crate::setup::toolchain::{self, Files};
use crate::setup::{first_run, scope};

/// `is_adopted` says that another tool has run this benchmark already, with checks of its own if it wanted any.
pub async fn complete(project: &mut Project, is_adopted: bool) -> Result<()> {
    let (tracked, untracked) = match project.repo() {
        Ok(repo) => (repo.tracked(&[]).await?, repo.untracked().await?),
        Err(_) => Default::default(),
    };
    let files = Files { folder: &project.folder, tracked: &tracked, untracked: &untracked };
    let (toolchains, checks) = toolchain::prepare(&files, &mut project.settings);
    let checks = checks.filter(|_| !is_adopted && project.settings.benchmark.checks.is_none());
    let needed = project.untracked_needs("").await;
    project.settings.share.extend(needed);
    for paths in [&mut project.settings.share, &mut project.settings.cache] {
        paths.sort();
        paths.dedup();
    }

    let is_known = is_adopted && project.settings.metric.name.is_some();
    let can_run = !tracked.is_empty() && !project.settings.benchmark.command.is_empty();
    if can_run && !is_known {
        let live = Live::without_panel();
        let cancel = live.request(DEFAULT_RUN)?.cancel;
        let report = run_benchmark(project, &cancel).await;
        choose_metric(&mut project.settings.metric, report)?;
        adopt_checks_that_pass(project, checks, &cancel).await;
    } else {
        choose_metric(&mut project.settings.metric, None)?;
        project.settings.benchmark.checks = project.settings.benchmark.checks.take().or(checks);
    }

    if project.settings.edit.is_empty() {
        let command = &project.settings.benchmark.command;
        let is_timed_from_outside = project.settings.metric().name == WALL_SECONDS || command.contains("hyperfine ");
        let scorer = project.script_of(command).filter(|_| !is_timed_from_outside).map(Path::new);
        project.settings.edit = questions::edit(scope::suggest(&tracked, scorer))?;
    }
    let settings = &project.settings;
    for (label, words) in [
        ("Project", toolchains.join(", ")),
        ("Edit", settings.edit.join(" ")),
        ("Share", settings.share.join(" ")),
        ("Cache", settings.cache.join(" ")),
        ("Build", settings.benchmark.build.clone().unwrap_or_default()),
        ("Checks", settings.benchmark.checks.clone().unwrap_or_default()),
    ] {
        if !words.is_empty() {
            print::field(label, text::one_line(&words));
        }
    }
    Ok(())
}

async fn run_benchmark(project: &mut Project, cancel: &CancellationToken) -> Option<RunReport> {
    print::aside("Running the benchmark once, in a clean checkout. Ctrl-C skips this");
    let outcome = first_run::benchmark(project, cancel).await;
    outcome.inspect_err(|error| print::warning(&format!("the benchmark could not be tried: {error:#}"))).ok()
}

/// Checks that fail already would stop the run at its baseline.
async fn adopt_checks_that_pass(project: &mut Project, checks: Option<String>, cancel: &CancellationToken) {
    let Some(checks) = checks else { return };
    print::aside(format!("Trying `{checks}` as the checks"));
    project.settings.benchmark.checks = Some(checks.clone());
    if let Err(error) = first_run::checks(project, cancel).await {
        project.settings.benchmark.checks = None;
        let why = text::gist(&format!("{error:#}"));
        print::warning(&format!(
            "{why}\nSo nothing checks a change yet. Once `{checks}` passes, set benchmark.checks to it"
        ));
    }
}
