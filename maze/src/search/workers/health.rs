//! Counts the turns of one kind of agent that produce nothing, so that a broken one cannot burn the budget.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::model::experiment::Millis;
use crate::search::decision::Decision;
use crate::text;

const ADVICE: &str = "\n\nFix the worker, then run again";
/// This many failures with no success mean that the agent never worked.
const FAILURES_AT_START: usize = 8;
const FAILURES_BEFORE_PAUSING: usize = 4;
/// One for each round of failures. They come to about half an hour, and then the agent is left out.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_factor(1.6)
    .with_max_delay(Duration::from_secs(300))
    .with_max_times(18);

pub struct Health {
    /// How many of this kind run at once. A round is one failure of each.
    workers: usize,
    has_worked: bool,
    failures_in_a_row: usize,
    paused_until: Millis,
    why_left_out: Option<String>,
}

impl Health {
    pub fn new(workers: usize) -> Self {
        Self { workers, has_worked: false, failures_in_a_row: 0, paused_until: 0, why_left_out: None }
    }

    pub fn has_worked(&self) -> bool {
        self.has_worked
    }

    pub fn may_work(&self, now: Millis) -> bool {
        self.why_left_out.is_none() && now >= self.paused_until
    }

    pub fn paused_until(&self) -> Millis {
        self.paused_until
    }

    pub fn why_left_out(&self) -> Option<&str> {
        self.why_left_out.as_deref()
    }

    pub fn note_success(&mut self) {
        self.has_worked = true;
        self.failures_in_a_row = 0;
        self.paused_until = 0;
    }

    pub fn note_failure(&mut self, worker: usize, why: &str, now: Millis) -> Option<Decision> {
        self.failures_in_a_row += 1;
        let failures = self.failures_in_a_row;
        let explain = |who: &str| format!("{who} failed or changed nothing. In the last one, {why}{ADVICE}");
        if !self.has_worked && failures >= FAILURES_AT_START {
            return self.leave_out(worker, explain(&format!("the first {failures} workers all")));
        }
        let round = failures.checked_sub(FAILURES_BEFORE_PAUSING)? / self.workers;
        let Some(pause) = PAUSES.build().nth(round) else {
            return self.leave_out(worker, explain(&format!("{failures} workers in a row")));
        };
        (self.has_worked && now >= self.paused_until).then(|| {
            self.paused_until = now + pause.as_millis() as Millis;
            let length = text::duration(pause.as_secs_f64());
            Decision::warn(format!("workers keep failing or changing nothing; waiting {length} before the next try"))
        })
    }

    /// For the rest of the run. Other kinds go on.
    pub fn leave_out(&mut self, worker: usize, why: String) -> Option<Decision> {
        let warning =
            format!("worker {worker} and those like it are left out: {}", text::gist(why.trim_end_matches(ADVICE)));
        self.why_left_out.replace(why).is_none().then(|| Decision::warn(warning))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_failures_pause_for_about_half_an_hour_before_the_agent_is_left_out() {
        let mut health = Health::new(1);
        let mut now = 0;
        health.note_success();
        while health.why_left_out().is_none() {
            health.note_failure(0, "down", now);
            now = now.max(health.paused_until());
        }
        assert!((1_500_000..2_100_000).contains(&now), "{now}");
    }
}
