//! Chooses the metric and its direction from what the benchmark printed.

use anyhow::Result;
use maze_core::formats::output::{Offer, Suite};
use maze_core::formats::{log, units};
use maze_core::guards::RunReport;
use maze_core::model::event::{Conditions, UsualOutput};
use maze_core::model::metric::{Direction, Metric};
use maze_core::text;

use super::questions;
use crate::cli::print;
use crate::error::BadInput;
use crate::settings::MetricSettings;
use crate::setup::metrics;

/// What a name stands for in the benchmark's output.
struct Chosen {
    offer: Offer,
    /// How the run was read, if it was read under that name.
    usual: UsualOutput,
}

impl Chosen {
    fn offered(offer: &Offer) -> Self {
        Self { offer: offer.clone(), usual: UsualOutput::default() }
    }

    fn direction(&self) -> Option<Direction> {
        Suite::of(&self.usual).direction().or_else(|| self.offer.direction())
    }

    fn is_timing(&self) -> bool {
        units::involves_time(&self.offer.unit) || Suite::of(&self.usual).is_timing()
    }

    fn description(&self) -> String {
        match self.usual.suite.len() {
            0 | 1 => format!(", now {}", self.offer.amount()),
            members => {
                let mean = format!("{} {}", text::significant(self.offer.value, 4), self.offer.unit);
                format!(", the geometric mean of {members} results, now {}", mean.trim_end())
            }
        }
    }
}

pub fn choose_metric(metric: &mut MetricSettings, report: Option<RunReport>) -> Result<()> {
    let choices = report.as_ref().map(metrics::choices).unwrap_or_default();
    let mut chosen = None;
    if let Some(report) = &report {
        chosen = match &metric.name {
            Some(name) => read(report, name),
            None => propose(report, &choices, metric.direction),
        };
        // A name that gives no value is left open, so that another `maze init` can set it.
        if metric.name.is_some() && chosen.is_none() {
            metric.direction = None;
        }
        metric.name = chosen.as_ref().and_then(|chosen| chosen.offer.name.clone());
    }
    if metric.name.is_none() {
        metric.name = questions::metric(&choices)?;
        let offered = choices.iter().find(|offer| offer.name.is_some() && offer.name == metric.name);
        let glob = metric.name.as_ref().filter(|name| name.contains('*'));
        chosen = offered.map(Chosen::offered).or_else(|| read(report.as_ref()?, glob?));
    }
    let Some(name) = &metric.name else {
        show_choices(&choices);
        return Ok(());
    };
    let proposed = chosen.as_ref().and_then(Chosen::direction).or(log::direction_of(name));
    metric.direction = match metric.direction.or(proposed) {
        Some(direction) => Some(direction),
        None => questions::direction(name)?,
    };
    metric.timing = chosen.as_ref().is_some_and(Chosen::is_timing).then_some(true);
    if let Some((chosen, direction)) = chosen.as_ref().zip(metric.direction) {
        let conditions = Conditions { metric: Metric { name: name.clone(), direction }, ..Conditions::default() };
        Suite::of(&chosen.usual).check_direction(&conditions).map_err(BadInput)?;
    }
    let now = chosen.as_ref().map(Chosen::description).unwrap_or_default();
    let way = metric.direction.map_or("Say which way is better: maze init --direction lower|higher".into(), |way| {
        format!("Taking {way} as better")
    });
    print::field("Metric", text::one_line(&format!("{name}{now}. {way}")));
    Ok(())
}

/// All of a tool's benchmarks if it printed several, or else the only number that could be meant.
fn propose(report: &RunReport, choices: &[Offer], direction: Option<Direction>) -> Option<Chosen> {
    if let Some(glob) = report.reading.whole_suite() {
        return read(report, &glob);
    }
    metrics::obvious(choices).filter(|offer| offer.direction().or(direction).is_some()).map(Chosen::offered)
}

/// Warns if the run gives no value for the name.
fn read(report: &RunReport, name: &str) -> Option<Chosen> {
    let mut usual = UsualOutput::default();
    match report.clone().read(name, &mut usual) {
        Ok(sample) => {
            let unit = usual.benchmark.get(name).cloned().unwrap_or_default();
            let offer = Offer { name: Some(name.into()), value: sample.value.0, unit, is_headline: true };
            Some(Chosen { offer, usual })
        }
        Err(verdict) => {
            // The choices that follow take the place of the rest.
            let first_line = verdict.why.lines().next().unwrap_or_default();
            print::warning(first_line.split(". ").next().unwrap_or_default());
            None
        }
    }
}

fn show_choices(choices: &[Offer]) {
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
