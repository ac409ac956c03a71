//! Finds out whether runs of the benchmark disturb each other, through a file, a port or a lock.
//!
//! The baseline runs beside a copy of itself, which shows a clash that makes one fail. It then runs beside a garbled
//! copy, whose score is different, which shows runs that print each other's score.

use crate::guards;
use crate::model::experiment::Verdict;
use crate::model::measurement::Sample;
use crate::model::scale::Value;

/// Taking turns is slow, so a value counts as disturbed only this many standard deviations from the usual one.
const DISTURBED_SDS: f64 = 12.0;
/// Nor does less than this share of the value count. A count of instructions moves a little with the worktree's path.
const DISTURBED_SHARE: f64 = 1e-4;

#[derive(Default)]
pub struct Interference {
    next: Round,
    /// The garbled copy gave the baseline's own score. That is a disturbance only if it does not do so alone.
    is_suspicious: bool,
    /// What was seen, if runs do disturb each other.
    pub disturbance: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Round {
    #[default]
    BesideItself,
    BesideGarbled,
    GarbledAlone,
    Done,
}

impl Interference {
    /// For each slot of the next round, whether its copy is garbled. It is empty if there is none.
    pub fn next_round(&mut self) -> &'static [bool] {
        let (garbled, next): (&[bool], _) = match self.next {
            _ if self.disturbance.is_some() => return &[],
            Round::BesideItself => (&[false, false], Round::BesideGarbled),
            Round::BesideGarbled => (&[false, true], Round::GarbledAlone),
            Round::GarbledAlone if self.is_suspicious => (&[true], Round::Done),
            Round::GarbledAlone | Round::Done => return &[],
        };
        self.next = next;
        garbled
    }

    /// Alone, the baseline gives `usual` in the first slot, give or take `run_sd`. Another slot may have other hardware.
    pub fn measured(&mut self, slot: usize, result: Result<Sample, Verdict>, usual: Value, run_sd: f64) {
        let is_garbled = self.next == Round::Done || (self.next == Round::GarbledAlone && slot == 1);
        let is_as_usual = guards::is_blind(usual, run_sd, result.as_ref().ok());
        let seen = match result {
            _ if is_garbled && self.next == Round::Done => {
                (!is_as_usual).then(|| "a broken copy printed the baseline's score".into())
            }
            _ if is_garbled => {
                self.is_suspicious = is_as_usual;
                None
            }
            Err(failure) => Some(failure.gist()),
            Ok(sample) => {
                let tolerance = (DISTURBED_SDS * run_sd).max(DISTURBED_SHARE * usual.0.abs());
                let is_off = slot == 0 && (sample.value.0 - usual.0).abs() > tolerance;
                is_off.then(|| format!("the baseline gave {}, and {usual} alone", sample.value))
            }
        };
        self.disturbance = self.disturbance.take().or(seen);
    }
}
