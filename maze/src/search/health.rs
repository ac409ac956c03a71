//! Counts the workers of one kind that produce nothing, so that a broken one cannot burn the budget.

use crate::model::experiment::Millis;

/// This many failures with no success mean that the worker never worked.
const FAILURES_AT_START: usize = 8;
const FAILURES_BEFORE_PAUSING: usize = 4;
const FIRST_PAUSE_MS: f64 = 500.0;
const PAUSE_GROWTH: f64 = 1.6;
const LONGEST_PAUSE_MS: f64 = 300_000.0;
/// About half an hour of pauses in all.
const ROUNDS_BEFORE_GIVING_UP: usize = 18;

#[derive(Default)]
pub struct Health {
    has_worked: bool,
    failures_in_a_row: usize,
    paused_until: Millis,
}

#[derive(Debug, PartialEq)]
pub enum Remedy {
    Nothing,
    Pause(Millis),
    /// The run ends with this message.
    GiveUp(String),
}

impl Health {
    pub fn has_worked(&self) -> bool {
        self.has_worked
    }

    pub fn paused_until(&self) -> Millis {
        self.paused_until
    }

    pub fn note_success(&mut self) {
        *self = Self { has_worked: true, ..Self::default() };
    }

    /// `workers` is how many of this kind run at once: a round is one failure of each.
    pub fn note_failure(&mut self, why: &str, workers: usize, now: Millis) -> Remedy {
        self.failures_in_a_row += 1;
        let failures = self.failures_in_a_row;
        let give_up =
            |who: String| Remedy::GiveUp(format!("{who}. In the last one, {why}\n\nFix the worker, then run again"));
        match failures.checked_sub(FAILURES_BEFORE_PAUSING).map(|extra| extra / workers) {
            _ if !self.has_worked && failures >= FAILURES_AT_START => {
                give_up(format!("the first {failures} workers all failed or changed nothing"))
            }
            Some(ROUNDS_BEFORE_GIVING_UP..) => {
                give_up(format!("{failures} workers in a row failed or changed nothing"))
            }
            Some(round) if self.has_worked && now >= self.paused_until => {
                let pause = (FIRST_PAUSE_MS * PAUSE_GROWTH.powi(round as i32)).min(LONGEST_PAUSE_MS) as Millis;
                self.paused_until = now + pause;
                Remedy::Pause(pause)
            }
            _ => Remedy::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_failures_pause_for_about_half_an_hour_before_giving_up() {
        let (mut health, mut now) = (Health::default(), 0);
        health.note_success();
        while !matches!(health.note_failure("down", 1, now), Remedy::GiveUp(_)) {
            now = now.max(health.paused_until());
        }
        assert!((1_500_000..2_100_000).contains(&now), "{now}");
        health.note_success();
        assert_eq!(health.note_failure("down", 1, now), Remedy::Nothing);
    }
}
