//! How many runs a candidate is worth: many when a run is cheap beside a proposal, and few when it is not.
//!
//! The constants were chosen in the simulation. Points are of a perfect climber's gain, in `benches/promotion.rs`.

/// [`Effort::reach`] is this share of the square of a proposal's cost in runs. Half the gain takes four times the pairs to
/// prove, so the smallest gain worth proving halves when runs get twice as cheap.
const REACH_PER_SQUARE: f64 = 0.33;
/// Where runs are dearest, only a gain that one pair will prove with room to spare gets that pair to itself. Smaller
/// ones share the pairs of a bundle. Twice this loses 3 points.
const SHORTEST_REACH: f64 = 0.4;
/// Beyond this the reach is half of a proposal's cost in runs, or the slots would not keep up.
const AMPLE_REACH: f64 = 38.0;
const LONGEST_REACH: f64 = 400.0;
/// A last hearing has at least this reach, however dear a run is. Without one, dear runs lose 12 to 40 points.
const REACH_OF_A_LAST_HEARING: f64 = 8.0;
/// The cap on a candidate's pairs is this many times its reach, and at least `LOWEST_CAP`.
const CAP_PER_REACH: f64 = 1.2;
const LOWEST_CAP: usize = 8;
/// The benefit of the doubt, in standard errors, grows by this much each time that the reach grows e-fold.
/// Without any, cheap runs lose 2 to 4 points.
const DOUBT_GROWTH: f64 = 0.8;
const MOST_DOUBT: f64 = 1.5;
/// One odd run can hide a gain, and a few can fake one. So a verdict waits for one pair for each this much of reach.
/// Giving up at once loses up to 11 points, and keeping at once doubles the false keeps.
const REACH_PER_PAIR_OF_CAUTION: f64 = 8.0;
const MOST_PAIRS_TO_GIVE_UP: usize = 3;
const MOST_PAIRS_TO_KEEP: usize = 5;
/// The odds that a keep needs grow by this share for each pair of caution. It brings the changes that do nothing and land
/// from one in 25 to under one in 50.
const ODDS_PER_PAIR_OF_CAUTION: f64 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// A candidate goes on while this many more pairs could prove its gain.
    pub reach: f64,
    /// It never gets more than this, against all champions together.
    pub most_pairs: usize,
    /// On a noisy benchmark, it gets at least this many before each kind of verdict.
    pub pairs_to_give_up: usize,
    pub pairs_to_keep: usize,
}

impl Effort {
    /// `runs_per_proposal` is how many runs the slots can take in the time that one proposal costs.
    pub fn new(runs_per_proposal: f64) -> Self {
        // `max` also turns NaN, from a ratio of two zero times, into the least effort.
        let reach = (REACH_PER_SQUARE * runs_per_proposal.powi(2)).max(SHORTEST_REACH);
        let reach = reach.min((runs_per_proposal / 2.0).clamp(AMPLE_REACH, LONGEST_REACH));
        let caution = (reach / REACH_PER_PAIR_OF_CAUTION) as usize;
        Self {
            reach,
            most_pairs: LOWEST_CAP.max((CAP_PER_REACH * reach) as usize),
            pairs_to_give_up: caution.min(MOST_PAIRS_TO_GIVE_UP),
            pairs_to_keep: caution.min(MOST_PAIRS_TO_KEEP),
        }
    }

    /// For a change that no later bundle is likely to take up, so that giving it up would lose its gain.
    pub fn for_last_hearing(self) -> Self {
        Self { reach: self.reach.max(REACH_OF_A_LAST_HEARING), ..self }
    }

    /// With the user's own cap on the runs of one candidate, of which the first is its screening run.
    pub fn capped_at(self, runs: usize) -> Self {
        let most_pairs = runs.saturating_sub(1).max(1);
        Self { reach: most_pairs as f64, most_pairs, pairs_to_keep: self.pairs_to_keep.min(most_pairs), ..self }
    }

    /// How many times the usual odds a keep needs. A candidate that gets many looks has many chances to be lucky.
    pub fn further_odds(self) -> f64 {
        1.0 + ODDS_PER_PAIR_OF_CAUTION * self.pairs_to_keep as f64
    }

    /// By how many standard errors a gain is taken to be better than it looks before the candidate is given up. Where
    /// runs are dear it is none: a new proposal is then a better use of them than a doubtful old one.
    pub fn benefit_of_the_doubt(self) -> f64 {
        (DOUBT_GROWTH * (self.reach / REACH_OF_A_LAST_HEARING).ln()).clamp(0.0, MOST_DOUBT)
    }
}
