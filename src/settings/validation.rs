//! Refuses settings that parse, but that cannot be measured or searched with.

use std::path::Path;

use anyhow::Result;
use maze_core::model::metric::WALL_SECONDS;

use super::{FILE_NAME, MAX_WORKERS, Settings};
use crate::error::refuse;

/// The name heads a column of the log, and is in every kept commit's message.
const MAX_METRIC_NAME_CHARS: usize = 2000;

impl Settings {
    /// Refuses settings that a run cannot start with.
    pub fn check_complete(&self) -> Result<()> {
        self.check(self.edit.is_empty())
    }

    /// Refuses settings that nothing can be measured with.
    pub fn check_measurable(&self) -> Result<()> {
        self.check(false)
    }

    fn check(&self, lacks_edit: bool) -> Result<()> {
        let required = [
            (lacks_edit, "edit", "--edit"),
            (self.metric.name.is_none(), "metric.name", "--metric"),
            (self.metric.direction.is_none(), "metric.direction", "--direction"),
            (self.benchmark.command.trim().is_empty(), "benchmark.command", "--bench"),
        ];
        let missing = required.iter().filter(|(is_missing, ..)| *is_missing);
        let missing: String = missing.map(|(_, key, flag)| format!("\n  {key} ({flag})")).collect();
        if !missing.is_empty() {
            refuse!(
                "these settings are missing. Put them in {FILE_NAME} (`maze init` writes one), or pass the flags:{missing}"
            );
        }
        if let Some(path) = self.edit.iter().find(|path| Path::new(path).is_absolute()) {
            refuse!(
                "`edit` names {path:?}, but workers edit a copy elsewhere. Write it relative to the project's folder"
            );
        }
        let name = self.metric().name;
        if name.chars().all(|c| c == ',') || name.contains(char::is_control) {
            refuse!("metric.name is {name:?}. Use a name that the benchmark prints, a glob, or a list of them");
        }
        if name.chars().count() > MAX_METRIC_NAME_CHARS {
            refuse!("metric.name is over the limit of {MAX_METRIC_NAME_CHARS} characters. Shorten it with a glob");
        }
        if self.metric.unfiltered.as_ref() == Some(&name) {
            refuse!("metric.unfiltered is the metric itself. Name the version that covers all the data, or remove it");
        }
        if self.pattern()?.is_some() && name == WALL_SECONDS {
            refuse!(
                "maze measures {WALL_SECONDS} itself, so metric.pattern would be unused. Give the metric another name"
            );
        }
        self.workers.check()?;
        self.benchmark.check()?;
        let counts = [("workers.count", self.worker_count()), ("benchmark.slots", self.benchmark.slots.unwrap_or(1))];
        for (key, count) in counts {
            if !(1..=MAX_WORKERS).contains(&count) {
                refuse!("{key} is {count}. Use a number from 1 to {MAX_WORKERS}");
            }
        }
        if self.promotion.strictness.is_some_and(|errors| !(0.5..=6.0).contains(&errors)) {
            refuse!("promotion.strictness is in standard errors. Use a number from 0.5 to 6; the default is 2");
        }
        if let Some((name, _)) = self.metric.limits.iter().find(|(_, limit)| limit.is_impossible()) {
            refuse!("metric.limits.{name} has a `min` above its `max`, which nothing can meet. Swap them");
        }
        if self.promotion.max_runs.is_some_and(|runs| runs < 2) {
            refuse!(
                "promotion.max_runs must be at least 2: a first run, and one to confirm it. Or set promotion.confirm = false"
            );
        }
        if self.budget.patience == Some(0) {
            refuse!("budget.patience is how many proposals may go by without a keep. Use 1 or more, or remove it");
        }
        if self.budget.usd.is_some_and(|usd| usd.is_nan() || usd < 0.0) {
            refuse!("budget.usd must be an amount of dollars, such as 50");
        }
        Ok(())
    }

    /// Refuses a run with no worker, or with paid ones and nothing that would stop them.
    pub fn check_workers(&self) -> Result<()> {
        if !self.workers.is_set() {
            refuse!(
                "no worker is set. Put workers.agent or workers.command in {FILE_NAME}, or pass --agent or --worker-command"
            );
        }
        if self.budget.limits().limits_more_than_dollars() {
            return Ok(());
        }
        for paid in self.workers.roster().iter().filter(|worker| worker.is_paid()) {
            if self.budget.usd.is_none() {
                refuse!(
                    "{} may cost money, so the run needs a budget. Pass --time, --experiments, --usd or --tokens, or set one under [budget]",
                    paid.name()
                );
            } else if !paid.can_report_cost() {
                refuse!(
                    "{} reports no cost, so a dollar limit alone would never stop it. Add --time or --tokens, or set workers.price",
                    paid.name()
                );
            }
        }
        Ok(())
    }
}
