//! The one test: a t test on pairs that stays valid whenever it stops (Lindon and others, arXiv 2210.08589).

use super::noise::Noise;
use crate::model::scale::Gain;
use crate::stats;

/// The test is sharpest for a gain of `1 / sqrt(this)` standard deviations of a pair. The paper calls it g.
const PRIOR_PRECISION: f64 = 0.25;
/// The champion's noise counts for at most this many pairs, so that a candidate's own soon takes over.
const MOST_BORROWED_FREEDOM: f64 = 20.0;
/// A candidate whose pairs vary this many times as much as the champion's runs is judged by its own noise alone.
const ERRATIC_RATIO: f64 = 6.0;
/// A pair further than this many standard deviations from the median is pulled in to that distance.
const OUTLIER_SDS: f64 = 2.0;
/// One further than this many is left out: the machine changed between its two runs.
const BROKEN_PAIR_SDS: f64 = 4.0;
/// Turns a median absolute deviation into a standard deviation.
const MAD_TO_SD: f64 = 1.4826;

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
    /// `dust` is the size of a difference that rounding alone could make. There must be a pair.
    pub fn of(gains: &[Gain], champion_noise: Noise, dust: f64) -> Self {
        let mut gains: Vec<f64> = gains.iter().map(|gain| gain.0).collect();
        // A few pairs alone say too little about their spread to call one of them broken.
        if !champion_noise.is_exact() {
            let (centre, spread) = centre_and_spread(&gains, champion_noise.pair_sd);
            let is_broken = |gain: &f64| (gain - centre).abs() > BROKEN_PAIR_SDS * spread;
            gains.retain(|gain| !is_broken(gain));
        }
        let (gain, own_sd) = robust_mean_and_sd(&gains, champion_noise.pair_sd);
        let own_sd = if own_sd <= dust { 0.0 } else { own_sd };
        let own_freedom = (gains.len() - 1) as f64;
        let is_noisier = own_sd > ERRATIC_RATIO * champion_noise.pair_sd;
        let borrowed = if is_noisier { 0.0 } else { champion_noise.degrees_of_freedom.min(MOST_BORROWED_FREEDOM) };
        let degrees_of_freedom = (borrowed + own_freedom).max(1.0);
        let part = |sd: f64, freedom: f64| sd * (freedom / degrees_of_freedom).sqrt();
        // A steady champion does not vouch for a candidate that is less so.
        let pair_sd = part(champion_noise.pair_sd, borrowed).hypot(part(own_sd, own_freedom)).max(own_sd);
        Self { gain, pair_sd, pairs: gains.len(), degrees_of_freedom }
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

/// How many standard errors from zero the mean of this many pairs must lie to give these odds. Infinite when the noise
/// is known too poorly for any mean to do.
pub(super) fn standard_errors_needed(odds: f64, pairs: usize, degrees_of_freedom: f64) -> f64 {
    let r = PRIOR_PRECISION / (PRIOR_PRECISION + pairs as f64);
    let q = (r / (odds * odds)).powf(1.0 / (degrees_of_freedom + 1.0));
    if q > r { (degrees_of_freedom * (1.0 - q) / (q - r)).sqrt() } else { f64::INFINITY }
}

/// The mean and the standard deviation once outliers are pulled in. Pulling in hides some of the spread, which Tukey
/// and McLaughlin's correction gives back.
fn robust_mean_and_sd(gains: &[f64], least_sd: f64) -> (Gain, f64) {
    let (centre, spread) = centre_and_spread(gains, least_sd);
    let reach = match OUTLIER_SDS * spread {
        // With no measure of the usual spread, nothing can be called an outlier.
        0.0 => f64::INFINITY,
        reach => reach,
    };
    let pulled_in: Vec<f64> = gains.iter().map(|gain| gain.max(centre - reach).min(centre + reach)).collect();
    let untouched = gains.iter().filter(|&gain| (gain - centre).abs() <= reach).count() as f64 / gains.len() as f64;
    (Gain(stats::mean(&pulled_in)), stats::standard_deviation(&pulled_in) / untouched)
}

/// The median, and a standard deviation that outliers do not move.
fn centre_and_spread(gains: &[f64], least_sd: f64) -> (f64, f64) {
    let centre = stats::median(gains);
    let distances: Vec<f64> = gains.iter().map(|gain| (gain - centre).abs()).collect();
    (centre, least_sd.max(MAD_TO_SD * stats::median(&distances)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_boundary_matches_the_papers_formula_at_known_points() {
        let needed = |pairs: usize| standard_errors_needed(20.0, pairs, pairs as f64 - 1.0);
        assert!(needed(3).is_infinite());
        assert_eq!([5, 10, 20].map(|pairs| (needed(pairs) * 10.0).round() / 10.0), [5.4, 4.0, 3.6]);
    }

    #[test]
    fn one_wild_pair_neither_makes_a_gain_nor_hides_one() {
        let noise = Noise { pair_sd: 1.0, degrees_of_freedom: 10.0, has_varied: true };
        let proves = |gains: [f64; 6]| Evidence::of(&gains.map(Gain), noise, 0.0).proves_gain(7.4);
        assert!(!proves([0.3, -0.5, 40.0, 0.1, -0.2, 0.4]));
        assert!(proves([3.3, 2.5, -40.0, 3.1, 2.8, 3.4]));
    }

    #[test]
    fn a_candidate_that_varies_on_an_exact_benchmark_is_judged_by_its_own_noise() {
        let evidence = Evidence::of(&[Gain(30.0), Gain(4.0)], Noise::default(), 1e-9);
        assert!(evidence.pair_sd > 10.0 && !evidence.proves_gain(7.4));
    }
}
