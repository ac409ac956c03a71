//! Whether a winner has passed the checks. A failure is forgiven only if the suite is flaky without the change.

use crate::model::experiment::Verdict;
use crate::search::machine::Checked;

/// How often the champion takes the checks that a winner failed once. A suite that fails one time in five by itself shows
/// that in nine cases of ten.
const TRIES_TO_SHOW_FLAKINESS: usize = 10;
const PASSES_AFTER_A_FAILURE: usize = 2;

#[derive(Default)]
pub struct Checks {
    /// The winner's latest.
    failure: Option<Verdict>,
    /// Whether the champion has yet to take the checks since.
    awaits_champion: bool,
    /// The winner's failures straight after which the champion passed.
    own_failures: usize,
    own_passes: usize,
    champion_passes: usize,
    has_champion_failed: bool,
}

pub enum Finding {
    Passed { was_forgiven: bool },
    Failed(Verdict),
    InDoubt(Checks),
}

impl Checks {
    /// The champion takes them straight after a failure, and again and again if the winner then passes.
    pub fn is_champions_turn(&self) -> bool {
        self.awaits_champion || (self.own_passes > 0 && !self.has_champion_failed)
    }

    pub fn after(mut self, result: Checked) -> Finding {
        let follows_failure = std::mem::take(&mut self.awaits_champion);
        match result {
            Checked::Passed => self.own_passes += 1,
            Checked::Failed(verdict) => {
                self.failure = Some(verdict);
                self.awaits_champion = true;
                self.own_passes = 0;
            }
            Checked::ChampionPassed if follows_failure => self.own_failures += 1,
            Checked::ChampionPassed => self.champion_passes += 1,
            Checked::ChampionFailed => self.has_champion_failed = true,
        }
        let Some(failure) = self.failure.clone() else { return Finding::Passed { was_forgiven: false } };
        if self.own_failures > 1 {
            Finding::Failed(failure)
        } else if self.has_champion_failed && self.own_passes >= PASSES_AFTER_A_FAILURE {
            Finding::Passed { was_forgiven: true }
        } else if self.champion_passes >= TRIES_TO_SHOW_FLAKINESS {
            let how_often = format!(
                "it fails the checks now and then, and the champion passed them {TRIES_TO_SHOW_FLAKINESS} times"
            );
            Finding::Failed(Verdict::new(failure.reason, format!("{how_often}: {}", failure.why)))
        } else {
            Finding::InDoubt(self)
        }
    }
}
