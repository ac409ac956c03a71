//! When to stop launching: a spent budget, or workers that keep failing.

use std::time::Duration;

use anyhow::{Result, bail};
use maze_core::text;

use super::{Coordinator, lock};

/// This many failures with no success means that the worker never worked.
const FAILURES_AT_START: usize = 8;
const FAILURES_BEFORE_BACKING_OFF: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_GROWTH: f64 = 1.6;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// About half an hour of pauses in all.
const ROUNDS_BEFORE_GIVING_UP: usize = 18;

/// Counts failed workers, so that a broken one cannot burn the budget.
#[derive(Default)]
pub struct Breaker {
    ever_worked: bool,
    streak: usize,
    last_error: String,
}

impl Breaker {
    pub fn observe(&mut self, failure: Option<&String>) {
        match failure {
            Some(error) => (self.streak, self.last_error) = (self.streak + 1, error.clone()),
            None => (self.streak, self.ever_worked) = (0, true),
        }
    }

    /// How long to wait before launching again.
    pub fn pause(&self, workers: usize) -> Result<Duration> {
        let Self { streak, last_error, .. } = self;
        if !self.ever_worked && *streak >= FAILURES_AT_START {
            bail!(
                "the first {streak} workers all failed. In the last one, {last_error}\n\nFix the worker, then run again"
            );
        }
        match streak.checked_sub(FAILURES_BEFORE_BACKING_OFF).filter(|_| self.ever_worked).map(|extra| extra / workers)
        {
            None => Ok(Duration::ZERO),
            Some(ROUNDS_BEFORE_GIVING_UP..) => {
                bail!(
                    "{streak} workers in a row failed. In the last one, {last_error}\n\nFix the worker, then run again to resume"
                )
            }
            Some(round) => Ok(FIRST_PAUSE.mul_f64(PAUSE_GROWTH.powi(round as i32)).min(LONGEST_PAUSE)),
        }
    }
}

fn spent(what: String, flag: &str) -> String {
    format!("the budget of {what} is spent (raise {flag} to go on)")
}

impl Coordinator {
    /// Why nothing more may be launched, and how to go on. Experiments that are under way still finish.
    pub(super) fn spent_budget(&self) -> Option<String> {
        let budget = &self.project.settings.budget;
        let experiments = budget.experiments.filter(|&limit| self.ledger.borrow().run().proposals >= limit);
        (self.reached_target().map(|target| format!("the target of {} is reached", text::number(target))))
            .or(experiments.map(|limit| spent(text::count(limit as usize, "experiment"), "--experiments")))
            .or_else(|| self.must_not_spend())
    }

    fn reached_target(&self) -> Option<f64> {
        self.project.settings.budget.target.filter(|&target| self.cost(self.champion().value) <= self.cost(target))
    }

    /// Whether the user wants no further gain, as opposed to having run out of budget.
    pub(super) fn has_had_enough(&self) -> bool {
        self.reached_target().is_some() || lock::is_stop_requested(&self.project.folders())
    }

    /// The reasons that also rule out a retry or a repair within an experiment.
    pub(super) fn must_not_spend(&self) -> Option<String> {
        let (budget, usage) = (&self.project.settings.budget, self.ledger.borrow().run().usage);
        let usd = budget.usd.filter(|&limit| usage.usd.unwrap_or(0.0) >= limit);
        let tokens = budget.tokens.filter(|&limit| usage.tokens >= limit);
        let time = budget.time.filter(|&limit| self.started.elapsed() >= limit);
        let unbounded = self.warned_of_no_cost.get() && !budget.limits_more_than_dollars();
        (usd.map(|limit| spent(format!("${limit}"), "--usd")))
            .or(tokens.map(|limit| spent(text::count(limit as usize, "token"), "--tokens")))
            .or(time.map(|limit| {
                format!("the budget of {} is spent (run again, or raise --time)", text::duration(limit.as_secs_f64()))
            }))
            .or(unbounded
                .then(|| "the only budget is in dollars, and a worker reports no cost (add --time or --tokens)".into()))
            .or_else(|| {
                lock::is_stop_requested(&self.project.folders()).then(|| "`maze stop` (run again to resume)".into())
            })
    }

    /// Sleeps, but not past a budget, `maze stop` or Ctrl-C.
    pub(super) async fn rest(&self, pause: Duration) {
        let until = tokio::time::Instant::now() + pause;
        while tokio::time::Instant::now() < until && !self.cancel.is_cancelled() && self.must_not_spend().is_none() {
            tokio::time::sleep_until(until.min(tokio::time::Instant::now() + Duration::from_millis(200))).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_failures_back_off_for_about_half_an_hour_before_giving_up() {
        let mut breaker = Breaker::default();
        breaker.observe(None);
        let pauses: Vec<_> = std::iter::from_fn(|| {
            breaker.observe(Some(&"down".into()));
            breaker.pause(1).ok()
        })
        .collect();
        assert!(pauses.is_sorted() && pauses[0].is_zero());
        assert!((1500..2100).contains(&pauses.iter().sum::<Duration>().as_secs()));
        breaker.observe(None);
        assert!(breaker.pause(1).unwrap().is_zero());
    }
}
