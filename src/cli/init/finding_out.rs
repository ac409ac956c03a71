//! Fills in the settings that the user did not give, by looking at the project and by running its benchmark.

use std::path::Path;

use anyhow::Result;
use maze_core::formats::output::Offer;
use maze_core::formats::{log, units};
use maze_core::guards::RunReport;
use maze_core::model::event::UsualOutput;
use maze_core::model::experiment::DEFAULT_RUN;
use maze_core::model::metric::WALL_SECONDS;
use maze_core::text;
use tokio_util::sync::CancellationToken;

use super::questions;
use crate::cli::live::Live;
use crate::cli::print;
use crate::project::Project;
use crate::settings::MetricSettings;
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

fn choose_metric(metric: &mut MetricSettings, report: Option<RunReport>) -> Result<()> {
    let choices = report.as_ref().map(first_run::choices).unwrap_or_default();
    let mut chosen = None;
    if let Some((report, name)) = report.zip(metric.name.clone()) {
        chosen = read(report, name);
        // A name that gives no value is left open, so that another `maze init` can set it.
        if chosen.is_none() {
            (metric.name, metric.direction) = (None, None);
        }
    } else if metric.name.is_none() {
        let has_direction = |offer: &&Offer| offer.direction().or(metric.direction).is_some();
        chosen = first_run::obvious(&choices).filter(has_direction).cloned();
        metric.name = chosen.as_ref().and_then(|offer| offer.name.clone());
    }
    if metric.name.is_none() {
        metric.name = questions::metric(&choices)?;
        chosen = choices.iter().find(|offer| offer.name.is_some() && offer.name == metric.name).cloned();
    }
    let Some(name) = &metric.name else {
        offer(&choices);
        return Ok(());
    };
    let proposed = chosen.as_ref().and_then(Offer::direction).or(log::direction_of(name));
    metric.direction = metric.direction.or(proposed).map_or_else(|| questions::direction(name), |way| Ok(Some(way)))?;
    metric.timing = chosen.as_ref().is_some_and(|offer| units::involves_time(&offer.unit)).then_some(true);
    let now = chosen.map(|offer| format!(", now {}", offer.amount())).unwrap_or_default();
    let way = metric.direction.map_or("Say which way is better: maze init --direction lower|higher".into(), |way| {
        format!("Taking {way} as better")
    });
    print::field("Metric", text::one_line(&format!("{name}{now}. {way}")));
    Ok(())
}

/// Warns if the run gives no value for the name.
fn read(mut report: RunReport, name: String) -> Option<Offer> {
    let mut usual = UsualOutput::default();
    match report.read(&name, &mut usual) {
        Ok(sample) => {
            let unit = usual.benchmark.remove(&name).unwrap_or_default();
            Some(Offer { name: Some(name), value: sample.value.0, unit, is_headline: true })
        }
        Err(verdict) => {
            // The choices that follow take the place of the rest.
            let first_line = verdict.why.lines().next().unwrap_or_default();
            print::warning(first_line.split(". ").next().unwrap_or_default());
            None
        }
    }
}

fn offer(choices: &[Offer]) {
    if !choices.is_empty() {
        print::out("The benchmark gave these. Choose the one to improve:");
    }
    for choice in choices {
        let Some(name) = choice.name.as_ref().and_then(|name| shlex::try_quote(name).ok()) else {
            print::out(choice.to_string());
            continue;
        };
        let way = choice.direction().map_or("lower|higher".into(), |way| way.to_string());
        print::out(format!("  {:<16} maze init --metric {name} --direction {way}", choice.amount()));
    }
}
