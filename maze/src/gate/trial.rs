//! Whether a candidate is proven, worth another pair, or to be given up.

use super::evidence::standard_errors_needed;
use super::{Effort, Evidence, Noise};
use crate::model::metric::share;
use crate::model::scale::{Gain, Scale, Value};

/// Pairs agree with the screening run within this many standard deviations. Without that test, dear runs lose up to 4 points.
const AGREEMENT_SDS: f64 = 3.0;
/// On a noisy benchmark a simplification ties if, after this many pairs, it is at most this many standard errors behind.
const TIE_PAIRS: usize = 3;
const TIE_TOLERANCE: f64 = 0.5;
/// A near miss is ahead by at least this many standard errors, and is counted on for what is left after taking them off.
const NEAR_MISS_ERRORS: f64 = 0.5;
/// The boundary changes little with the number of pairs, so forecasts take it at this many.
const TYPICAL_PAIRS: usize = 4;
const TYPICAL_FREEDOM: f64 = 30.0;

/// What a keep must show.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    /// The evidence needed, in standard errors of a single look.
    pub strictness: f64,
    pub min_gain: Gain,
    /// How many other candidates have had pairs and ended ahead since the last keep.
    pub tested_in_vain: usize,
    /// Whether one pair can ever be enough. A quiet spell of the machine can cover one run of a timing, but not both
    /// runs of the candidate and neither of the champion's between them.
    pub trusts_one_pair: bool,
    pub effort: Effort,
    pub noise: Noise,
    /// The size of a difference that rounding alone could make.
    pub rounding_error: f64,
}

/// All that is known of one candidate's gain.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// What its screening run showed, and for a bundle, what its members promised. They guide effort and prove nothing.
    pub hints: Vec<Gain>,
    /// Pairs against earlier champions. They too only guide effort.
    pub earlier_pairs: Vec<Gain>,
    /// Pairs against the present champion: the only evidence for a keep.
    pub pairs: Vec<Gain>,
    /// Whether being no worse is enough, because the change only deletes code.
    pub tie_wins: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Keep,
    /// It is no worse, and only deletes code.
    KeepAsSimpler,
    /// About this many more pairs should settle it.
    Measure(usize),
    /// It looks hopeless, but this many more pairs are cheap, and one odd run may be to blame.
    MakeSure(usize),
    GiveUp,
}

#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    pub step: Step,
    /// The best guess at the gain. For a keep it rests on the evidence alone.
    pub estimate: Evidence,
}

impl Standard {
    /// The likelihood ratio that a keep needs. A single look at `strictness` standard errors gives exp(strictness² / 2).
    pub fn odds(&self) -> f64 {
        // Luck gets more chances as a search stalls. Asking more of each nearly halves the false keeps.
        (self.strictness.powi(2) / 2.0).exp() * (1 + self.tested_in_vain) as f64 * self.effort.further_odds()
    }

    /// The smallest gain that this many pairs are as likely as not to prove.
    pub fn provable_gain(&self, pair_sd: f64, pairs: f64) -> Gain {
        Gain(self.boundary() * pair_sd / pairs.sqrt())
    }

    /// The smallest gain that can be expected to land, if need be in a bundle, as a share of the champion's value.
    pub fn provable_share(&self, scale: Scale, champion: Value) -> f64 {
        let effort = self.effort.for_last_hearing();
        let gain = self.provable_gain(self.noise.pair_sd, effort.reach.min(effort.most_pairs as f64));
        share(scale.in_units(champion, gain, 0.0).value, champion.0)
    }

    fn pairs_needed(&self, gain: f64, pair_sd: f64) -> f64 {
        if gain > 0.0 && gain >= self.min_gain.0 { (self.boundary() * pair_sd / gain).powi(2) } else { f64::INFINITY }
    }

    fn fewest_pairs_to_keep(&self, evidence: &Evidence) -> usize {
        if evidence.pair_sd == 0.0 && !self.noise.has_varied { 1 } else { self.effort.pairs_to_keep }
    }

    /// How many standard errors ahead a gain must typically be to be proven.
    fn boundary(&self) -> f64 {
        standard_errors_needed(self.odds(), TYPICAL_PAIRS, TYPICAL_FREEDOM)
    }
}

impl Trial {
    /// There must be a hint or a pair.
    pub fn outlook(&self, standard: &Standard) -> Outlook {
        let fresh = Evidence::of_any(&self.pairs, standard.noise, standard.rounding_error);
        if let Some(evidence) = fresh
            && let Some(step) = self.way_to_keep(&evidence, standard)
        {
            return Outlook { step, estimate: evidence };
        }
        let everything = [&self.hints[..], &self.earlier_pairs, &self.pairs].concat();
        // Later pairs that contradict the hints replace them: the change may work otherwise on another champion.
        let earlier = || Evidence::of_any(&self.earlier_pairs, standard.noise, standard.rounding_error);
        let estimate = match fresh.or_else(earlier) {
            Some(evidence) if !self.agrees_with_hints(&evidence, standard) => evidence,
            _ => Evidence::of(&everything, standard.noise, standard.rounding_error),
        };
        let hoped_for = estimate.gain.0 + standard.effort.benefit_of_the_doubt() * estimate.standard_error();
        let pairs_to_go = standard.pairs_needed(hoped_for, estimate.pair_sd) - self.pairs.len() as f64;
        let may_tie = self.tie_wins
            && self.pairs.len() < standard.fewest_pairs_to_keep(&estimate).max(TIE_PAIRS)
            && estimate.gain.0 >= -estimate.standard_error();
        let effort = standard.effort;
        let taken = self.earlier_pairs.len() + self.pairs.len();
        let step = if taken >= effort.most_pairs {
            Step::GiveUp
        } else if may_tie {
            Step::Measure(1)
        } else if pairs_to_go <= effort.reach {
            let needed = standard.pairs_needed(estimate.gain.0, estimate.pair_sd).ceil() as usize;
            let needed = needed.max(standard.fewest_pairs_to_keep(&estimate)).min(effort.most_pairs);
            Step::Measure(needed.saturating_sub(self.pairs.len()).max(1))
        } else if taken < effort.pairs_to_give_up && !standard.noise.is_exact() {
            Step::MakeSure(effort.pairs_to_give_up - taken)
        } else {
            Step::GiveUp
        };
        Outlook { step, estimate }
    }

    /// With `promotion.confirm = false`, one run on top of the champion decides. The screening run is that one if the
    /// change was written on the champion.
    pub fn unconfirmed_outlook(&self, min_gain: Gain, was_written_on_champion: bool) -> Outlook {
        let gain = self.pairs.last().or(self.hints.last()).copied().unwrap_or_default();
        let gains = gain.0 > 0.0 && gain >= min_gain;
        let ties = self.tie_wins && gain.0 >= 0.0;
        let step = if !gains && !ties {
            Step::GiveUp
        } else if !was_written_on_champion && self.pairs.is_empty() {
            Step::Measure(1)
        } else if gains {
            Step::Keep
        } else {
            Step::KeepAsSimpler
        };
        Outlook { step, estimate: Evidence { gain, pairs: 1, ..Evidence::default() } }
    }

    fn way_to_keep(&self, evidence: &Evidence, standard: &Standard) -> Option<Step> {
        let is_exact = evidence.pair_sd == 0.0;
        // A score that has moved before may be repeating now by chance.
        let may_be_rounded = is_exact && standard.noise.has_varied;
        let one_pair_will_do =
            (standard.trusts_one_pair || is_exact) && !may_be_rounded && self.agrees_with_hints(evidence, standard);
        let is_last_pair = standard.effort.most_pairs == 1;
        let has_enough_pairs = (evidence.pairs > 1 || one_pair_will_do || is_last_pair)
            && evidence.pairs >= standard.fewest_pairs_to_keep(evidence);
        let gains = evidence.gain >= standard.min_gain && evidence.proves_gain(standard.odds());
        let ties = self.tie_wins
            && (is_exact || evidence.pairs >= TIE_PAIRS.min(standard.effort.most_pairs))
            && evidence.gain.0 >= -TIE_TOLERANCE * evidence.standard_error();
        (has_enough_pairs && (gains || ties)).then_some(if gains { Step::Keep } else { Step::KeepAsSimpler })
    }

    fn agrees_with_hints(&self, evidence: &Evidence, standard: &Standard) -> bool {
        // Both gains are differences of costs, and the hint's parent may have been worked out from several more.
        let tolerance = AGREEMENT_SDS * evidence.pair_sd + 100.0 * standard.rounding_error;
        self.hints.last().is_none_or(|hint| (hint.0 - evidence.gain.0).abs() <= tolerance)
    }
}

impl Outlook {
    /// For a candidate that was given up: the gain that a bundle can count on from it, if any. The cheaper runs are, the
    /// more it must have shown by itself.
    pub fn promise(&self, effort: Effort) -> Option<Gain> {
        let error = self.estimate.standard_error();
        let is_ahead = self.estimate.gain.0 > (NEAR_MISS_ERRORS + effort.benefit_of_the_doubt()) * error;
        (error > 0.0 && is_ahead).then_some(Gain(self.estimate.gain.0 - NEAR_MISS_ERRORS * error))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NOISY: Noise =
        Noise { pair_sd: 1.4, degrees_of_freedom: 15.0, has_varied: true, largest_step: 3.0, share_of_outliers: 0.0 };

    fn standard(noise: Noise, effort: Effort) -> Standard {
        Standard {
            strictness: 2.0,
            min_gain: Gain(0.0),
            tested_in_vain: 0,
            trusts_one_pair: true,
            effort,
            noise,
            rounding_error: 1e-10,
        }
    }

    /// Whether a candidate whose pairs cycle through `gains` is kept, and after how many.
    fn outcome(standard: Standard, screen: f64, gains: &[f64]) -> (bool, usize) {
        let mut trial = Trial { hints: vec![Gain(screen)], ..Trial::default() };
        loop {
            match trial.outlook(&standard).step {
                Step::Measure(_) | Step::MakeSure(_) => trial.pairs.push(Gain(gains[trial.pairs.len() % gains.len()])),
                step => return (step == Step::Keep, trial.pairs.len()),
            }
        }
    }

    #[test]
    fn an_exact_winner_takes_one_pair_and_one_that_does_not_repeat_is_refused() {
        let exact = standard(Noise::default(), Effort::new(0.0));
        assert_eq!(outcome(exact, 1.0, &[1.0]), (true, 1));
        assert_eq!(outcome(exact, 0.0, &[1.0]), (false, 0));
        assert!(!outcome(exact, 30.0, &[4.0, -20.0]).0);
    }

    #[test]
    fn gains_on_two_earlier_champions_do_not_pass_for_noise() {
        let trial = Trial { hints: vec![Gain(0.19)], earlier_pairs: vec![Gain(0.09)], ..Trial::default() };
        let Outlook { step, estimate } = trial.outlook(&standard(Noise::default(), Effort::new(0.0)));
        assert_eq!((step, estimate.gain, estimate.pair_sd), (Step::Measure(1), Gain(0.09), 0.0));
    }

    #[test]
    fn a_small_gain_is_pursued_only_where_runs_are_cheap() {
        let gains = [2.2, -0.6, 0.8, 1.9, -0.3];
        assert_eq!(outcome(standard(NOISY, Effort::new(0.0)), 0.8, &gains), (false, 0));
        assert!(outcome(standard(NOISY, Effort::new(50.0)), 0.8, &gains).0);
        assert_eq!(outcome(standard(NOISY, Effort::new(50.0)), -4.0, &[-4.0, -5.0]), (false, 3));
    }

    #[test]
    fn a_gain_under_the_minimum_is_not_kept() {
        let demanding = Standard { min_gain: Gain(2.0), ..standard(Noise::default(), Effort::new(0.0)) };
        assert!(!outcome(demanding, 1.0, &[1.0]).0 && !outcome(demanding, 3.0, &[1.0]).0);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_trial_ends_within_its_cap_and_keeps_only_what_gained_in_pairs(
            gains in prop::collection::vec(-4..9i8, 1..6), screen in -2..9i8, runs in 2..30usize, is_exact: bool,
        ) {
            let gains: Vec<f64> = gains.into_iter().map(f64::from).collect();
            let noise = if is_exact { Noise::default() } else { NOISY };
            let (kept, pairs) = outcome(standard(noise, Effort::new(50.0).capped_at(runs)), screen.into(), &gains);
            prop_assert!(pairs < runs);
            prop_assert!(!kept || gains.iter().take(pairs).any(|&gain| gain > 0.0));
        }
    }
}
