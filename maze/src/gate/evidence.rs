//! The one estimate of a gain, and the test of it.
//!
//! The test is a t test that may stop at any time (Lindon and others, arXiv 2210.08589). The paper assumes normal noise
//! and all of the data. Here the machine's outliers are left out first, so the rate of false keeps is known from the
//! simulation and not from the paper.

use super::noise::Noise;
use super::outliers::Usual;
use crate::model::scale::Gain;
use crate::stats;

/// The test is sharpest for a gain of `1 / sqrt(this)` standard deviations of a pair. The paper calls it g.
const PRIOR_PRECISION: f64 = 0.25;
/// The champion's noise counts for at most this many pairs, so that a candidate's own soon takes over.
const MOST_BORROWED_FREEDOM: f64 = 20.0;
/// The champion's outliers excuse a candidate's that are up to this many times as large, and as frequent.
const LIKE_THE_CHAMPIONS: f64 = 2.0;

/// What some pairs say about a gain.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    pub gain: Gain,
    /// The standard deviation of one pair's gain. Zero when every pair gave the same.
    pub pair_sd: f64,
    pub pairs: usize,
    pub degrees_of_freedom: f64,
}

impl Evidence {
    /// There must be a pair.
    pub fn of(gains: &[Gain], champion_noise: Noise, rounding_error: f64) -> Self {
        let counted = Vec::from_iter(pairs_that_count(gains, champion_noise).map(|index| gains[index].0));
        let own_sd = Some(stats::standard_deviation(&counted)).filter(|&sd| sd > rounding_error).unwrap_or(0.0);
        let own_freedom = (counted.len() - 1) as f64;
        let borrowed = champion_noise.degrees_of_freedom.min(MOST_BORROWED_FREEDOM);
        let degrees_of_freedom = (borrowed + own_freedom).max(1.0);
        let part = |sd: f64, freedom: f64| sd * (freedom / degrees_of_freedom).sqrt();
        let pooled_sd = part(champion_noise.pair_sd, borrowed).hypot(part(own_sd, own_freedom));
        // A steady champion does not vouch for a candidate that is less so.
        let pair_sd = pooled_sd.max(own_sd);
        Self { gain: Gain(stats::mean(&counted)), pair_sd, pairs: counted.len(), degrees_of_freedom }
    }

    /// `None` without a pair.
    pub fn of_any(gains: &[Gain], champion_noise: Noise, rounding_error: f64) -> Option<Self> {
        (!gains.is_empty()).then(|| Self::of(gains, champion_noise, rounding_error))
    }

    pub fn standard_error(&self) -> f64 {
        self.pair_sd / (self.pairs as f64).sqrt()
    }

    /// The half-width of the ordinary 95% interval.
    pub fn margin(&self) -> f64 {
        self.standard_error() * stats::t_95(self.degrees_of_freedom)
    }

    /// Whether the pairs are at least `odds` times as likely with a gain as with none.
    pub fn proves_gain(&self, odds: f64) -> bool {
        let is_exact = self.pair_sd == 0.0;
        let needed = standard_errors_needed(odds, self.pairs, self.degrees_of_freedom);
        self.gain.0 > 0.0 && (is_exact || self.gain.0 >= needed * self.standard_error())
    }
}

/// The positions of the pairs that are not put down to the machine. One far from the others never helps a candidate. It
/// counts against it, unless the champion's own runs jump like that.
pub(super) fn pairs_that_count(gains: &[Gain], champion_noise: Noise) -> impl Iterator<Item = usize> {
    let usual = Usual::of(&Vec::from_iter(gains.iter().map(|gain| gain.0)), champion_noise.pair_sd);
    let mut excuses = 1 + (LIKE_THE_CHAMPIONS * champion_noise.share_of_outliers * gains.len() as f64) as usize;
    (0..gains.len()).filter(move |&index| {
        let loss = usual.centre - gains[index].0;
        if !usual.is_far(gains[index].0) {
            true
        } else if loss < 0.0 {
            false
        } else if excuses > 0 && loss <= LIKE_THE_CHAMPIONS * champion_noise.largest_step {
            excuses -= 1;
            false
        } else {
            true
        }
    })
}

/// How many standard errors from zero the mean of this many pairs must lie to give these odds. Infinite when the noise
/// is known too poorly for any mean to do.
pub(super) fn standard_errors_needed(odds: f64, pairs: usize, degrees_of_freedom: f64) -> f64 {
    let r = PRIOR_PRECISION / (PRIOR_PRECISION + pairs as f64);
    let q = (r / (odds * odds)).powf(1.0 / (degrees_of_freedom + 1.0));
    if q > r { (degrees_of_freedom * (1.0 - q) / (q - r)).sqrt() } else { f64::INFINITY }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEADY: Noise =
        Noise { pair_sd: 1.0, degrees_of_freedom: 10.0, has_varied: true, largest_step: 2.0, share_of_outliers: 0.0 };
    const JUMPY: Noise = Noise { largest_step: 30.0, share_of_outliers: 0.1, ..STEADY };

    fn evidence(gains: &[f64], noise: Noise) -> Evidence {
        Evidence::of(&Vec::from_iter(gains.iter().map(|&gain| Gain(gain))), noise, 1e-9)
    }

    #[test]
    fn the_boundary_matches_the_papers_formula_at_known_points() {
        let needed = |pairs: usize| standard_errors_needed(20.0, pairs, pairs as f64 - 1.0);
        assert!(needed(3).is_infinite());
        assert_eq!([5, 10, 20].map(|pairs| (needed(pairs) * 10.0).round() / 10.0), [5.4, 4.0, 3.6]);
    }

    #[test]
    fn a_pair_far_ahead_of_the_others_makes_no_gain() {
        assert_eq!(evidence(&[0.5, -0.5, 40.0, 0.25, -0.25], STEADY).gain, Gain(0.0));
    }

    #[test]
    fn a_candidates_own_bad_run_counts_against_it() {
        assert_eq!(evidence(&[5.0, 5.5, -200.0, 4.5, 5.0], STEADY).gain, Gain(-36.0));
    }

    #[test]
    fn bad_runs_are_excused_only_if_the_champions_are_as_large_and_as_frequent() {
        let with_bad_runs = |bad: &[f64]| evidence(&[&[5.0; 6], bad].concat(), JUMPY).pairs - 6;
        assert_eq!(with_bad_runs(&[-55.0, -55.0]), 0);
        assert_eq!(with_bad_runs(&[-55.0, -55.0, -55.0]), 1);
        assert_eq!(with_bad_runs(&[-56.0]), 1);
    }

    #[test]
    fn the_noise_is_pooled_with_the_champions_but_never_below_the_candidates_own() {
        let steadier = evidence(&[3.0; 7], STEADY);
        assert_eq!((steadier.pair_sd, steadier.degrees_of_freedom), ((10.0f64 / 16.0).sqrt(), 16.0));
        assert!((evidence(&[1.0, 3.0, 5.0], STEADY).pair_sd - 2.0).abs() < 1e-12);
    }

    #[test]
    fn the_margin_is_that_of_an_ordinary_t_interval() {
        let margin = evidence(&[1.0, 3.0, 5.0], Noise::default()).margin();
        assert!((margin - 4.968).abs() < 0.001, "{margin}");
    }

    #[test]
    fn a_candidate_that_varies_on_an_exact_benchmark_is_judged_by_its_own_noise() {
        assert!(!evidence(&[30.0, 4.0], Noise::default()).proves_gain(7.4));
    }

    #[test]
    fn an_exact_tie_proves_nothing_and_any_exact_gain_does() {
        assert!(!evidence(&[0.0], Noise::default()).proves_gain(7.4));
        assert!(evidence(&[1e-6], Noise::default()).proves_gain(7.4));
    }
}
