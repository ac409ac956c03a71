//! When to stop launching.

use std::time::Duration;

use crate::model::experiment::{Millis, Usage};
use crate::search::decision::Decision;
use crate::search::record::Record;
use crate::search::settings::Worker;
use crate::text;

#[derive(Default)]
pub struct Budget {
    started_at: Millis,
    stop_requested: bool,
    has_heard_from_paid_worker: bool,
    cost_is_unreported: bool,
}

impl Budget {
    pub fn start(&mut self, now: Millis) {
        self.started_at = now;
    }

    pub fn started_at(&self) -> Millis {
        self.started_at
    }

    pub fn is_stop_requested(&self) -> bool {
        self.stop_requested
    }

    pub fn request_stop(&mut self) {
        self.stop_requested = true;
    }

    /// Takes note of an agent that did its work.
    pub fn note_reply(&mut self, record: &Record, worker: &Worker, usage: Usage) -> Option<Decision> {
        self.has_heard_from_paid_worker |= worker.is_paid;
        let is_news = usage.usd.is_none() && record.settings.budget.usd.is_some() && !self.cost_is_unreported;
        self.cost_is_unreported |= is_news;
        is_news.then(|| {
            Decision::warn(format!(
                "the worker ({}) reports no cost, so the dollar limit cannot be trusted. \
                 Use --time or --tokens, or set workers.price",
                worker.name
            ))
        })
    }

    /// Why nothing more may be launched, and how to go on. Experiments that are under way still finish.
    pub fn why_spent(&self, record: &Record) -> Option<String> {
        let limits = &record.settings.budget;
        let run = record.run();
        if let Some(target) = limits.target.filter(|_| has_reached_target(record)) {
            Some(format!("the target of {target} is reached"))
        } else if let Some(limit) = limits.experiments.filter(|&limit| run.proposals.total() >= limit) {
            Some(spent(&text::count(limit as usize, "experiment"), "--experiments"))
        } else if let Some(limit) = limits.proposals.filter(|&limit| run.proposals.of_agents >= limit) {
            Some(spent(&text::count(limit as usize, "proposal"), "--proposals"))
        } else if let Some(limit) = limits.patience.filter(|&limit| record.proposals_in_vain() >= limit) {
            Some(format!(
                "{} brought no keep (raise budget.patience to go on)",
                text::count(limit as usize, "proposal")
            ))
        } else {
            self.why_no_spending(record)
        }
    }

    /// The reasons that also rule out a repair, or waiting out a worker's limit.
    pub fn why_no_spending(&self, record: &Record) -> Option<String> {
        let limits = &record.settings.budget;
        if let Some(why) = why_unaffordable(record, 1) {
            Some(why)
        } else if self.cost_is_unreported && !limits.limits_more_than_dollars() {
            Some("the only budget is in dollars, and a worker reports no cost (add --time or --tokens)".into())
        } else {
            self.why_in_a_hurry(record)
        }
    }

    /// The reasons that also rule out long measuring, or waiting for the machine.
    pub fn why_in_a_hurry(&self, record: &Record) -> Option<String> {
        match record.settings.budget.time {
            _ if self.stop_requested => Some("`maze stop` (run again to resume)".into()),
            Some(limit) if self.deadline(record).is_some_and(|deadline| record.now >= deadline) => {
                let limit = text::duration(limit.as_secs_f64());
                Some(format!("the budget of {limit} is spent (run again, or raise --time)"))
            }
            _ => None,
        }
    }

    /// Whether the user wants no further gain, as opposed to having run out of budget.
    pub fn has_had_enough(&self, record: &Record) -> bool {
        self.stop_requested || has_reached_target(record)
    }

    /// Whether the money left covers one more paid worker, beside the `working` ones that have yet to send their bill.
    /// Until a first bill shows what a proposal costs, they go one at a time.
    pub fn covers_another(&self, record: &Record, working: u64) -> bool {
        let limits = &record.settings.budget;
        let is_cost_known = self.has_heard_from_paid_worker || record.run().paid_experiments > 0;
        let must_go_alone = !is_cost_known && (limits.usd.is_some() || limits.tokens.is_some());
        if must_go_alone { working == 0 } else { why_unaffordable(record, working + 1).is_none() }
    }

    pub fn time_left(&self, record: &Record) -> Option<Duration> {
        self.deadline(record).map(|deadline| Duration::from_millis((deadline - record.now).max(0) as u64))
    }

    pub fn deadline(&self, record: &Record) -> Option<Millis> {
        record.settings.budget.time.map(|limit| self.started_at + limit.as_millis() as Millis)
    }
}

/// Which limit this many more proposals would break, at the mean cost of those so far.
fn why_unaffordable(record: &Record, proposals: u64) -> Option<String> {
    let limits = &record.settings.budget;
    let run = record.run();
    let growth = 1.0 + proposals as f64 / run.paid_experiments.max(1) as f64;
    let breaks = |used: f64, limit: f64| used >= limit || used * growth > limit * (1.0 + f64::EPSILON * 8.0);
    if let Some(limit) = limits.usd.filter(|&limit| breaks(run.usage.usd.unwrap_or(0.0), limit)) {
        return Some(spent(&format!("${limit}"), "--usd"));
    }
    let limit = limits.tokens.filter(|&limit| breaks(run.usage.tokens as f64, limit as f64))?;
    Some(spent(&text::count(limit as usize, "token"), "--tokens"))
}

fn has_reached_target(record: &Record) -> bool {
    let Some(target) = record.settings.budget.target else { return false };
    record.segment().metric().direction.gain(target.0, record.champion().sample.value.0) >= 0.0
}

fn spent(what: &str, flag: &str) -> String {
    format!("the budget of {what} is spent (raise {flag} to go on)")
}
