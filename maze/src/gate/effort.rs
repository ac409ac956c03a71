//! How many runs a candidate is worth: many when a run is cheap beside a proposal, and few when it is not.

/// However dear a run is, a candidate may have this many pairs, or no noisy gain could be proven at all.
const FEWEST_PAIRS: f64 = 4.0;
const MOST_PAIRS: f64 = 400.0;
/// Most candidates are dropped after a pair or two, which leaves the rest more than one proposal's worth each.
const PAIRS_PER_RUN_OF_A_PROPOSAL: f64 = 2.0;
/// The benefit of the doubt, in standard errors, grows by this much each time that the pairs allowed grow e-fold.
const DOUBT_GROWTH: f64 = 0.4;
const MOST_DOUBT: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// A candidate goes on while this many pairs could prove its gain.
    pub pairs: f64,
    /// It never gets more than this, against all champions together.
    pub most_pairs: usize,
}

impl Effort {
    pub const LEAST: Self = Self { pairs: FEWEST_PAIRS, most_pairs: 2 * FEWEST_PAIRS as usize };

    /// `runs_per_proposal` is how many runs the slots can take in the time that one proposal costs.
    pub fn new(runs_per_proposal: f64) -> Self {
        // `max` also turns NaN, from a ratio of two zero times, into the least effort.
        let pairs = (PAIRS_PER_RUN_OF_A_PROPOSAL * runs_per_proposal).max(FEWEST_PAIRS);
        let pairs = pairs.min(MOST_PAIRS);
        Self { pairs, most_pairs: 2 * pairs as usize }
    }

    /// The user's own cap on the runs of one candidate, of which the first is its screening run.
    pub fn capped_at(runs: usize) -> Self {
        let most_pairs = runs.saturating_sub(1).max(1);
        Self { pairs: most_pairs as f64, most_pairs }
    }

    /// By how many standard errors a gain is taken to be better than it looks before the candidate is given up. Where
    /// runs are dear it is none: a new proposal is then a better use of them than a doubtful old one.
    pub fn benefit_of_the_doubt(self) -> f64 {
        (DOUBT_GROWTH * (self.pairs / FEWEST_PAIRS).ln()).clamp(0.0, MOST_DOUBT)
    }
}
