//! When to stop launching: a spent budget, or workers that keep failing.

use std::time::Duration;

use anyhow::{Result, bail};
use maze_core::text;

use super::Coordinator;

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

impl Coordinator {
    /// Which budget is spent, and how to go on. Experiments that are under way still finish.
    pub(super) fn spent_budget(&self) -> Option<String> {
        let (budget, ledger) = (&self.project.settings.budget, self.ledger.borrow());
        let spent = |what: String, flag: &str| format!("the budget of {what} is spent (raise {flag} to go on)");
        let experiments = budget.experiments.filter(|&limit| ledger.run().proposals >= limit);
        let usd = budget.usd.filter(|&limit| ledger.digest.usage.usd.unwrap_or(0.0) >= limit);
        let time = budget.time.filter(|&limit| self.started.elapsed() >= limit);
        (experiments.map(|limit| spent(text::count(limit as usize, "experiment"), "--experiments")))
            .or(usd.map(|limit| spent(format!("${limit}"), "--usd")))
            .or(time.map(|limit| {
                format!("the time budget of {} is up (run again to go on)", text::duration(limit.as_secs_f64()))
            }))
    }

    /// Sleeps, but not past the time budget or a Ctrl-C.
    pub(super) async fn rest(&self, pause: Duration) {
        let left =
            self.project.settings.budget.time.map_or(pause, |limit| limit.saturating_sub(self.started.elapsed()));
        self.cancel.run_until_cancelled(tokio::time::sleep(pause.min(left))).await;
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
