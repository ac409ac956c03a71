//! The one rule for telling a value that is far from its fellows.

use crate::stats;

/// How many standard deviations away is far. Normal noise gets there in three values of a thousand.
const FAR_SDS: f64 = 3.0;
/// Turns a median absolute deviation into a standard deviation, for normal noise.
const MAD_TO_SD: f64 = 1.4826;

/// Where most of some values lie.
pub(super) struct Usual {
    pub centre: f64,
    /// Further from the centre than this is far.
    far_beyond: f64,
}

impl Usual {
    /// A few values say little about their spread, so it is taken to be at least `least_sd`.
    pub fn of(values: &[f64], least_sd: f64) -> Self {
        Self::around(stats::median(values), values, least_sd)
    }

    pub fn around(centre: f64, values: &[f64], least_sd: f64) -> Self {
        let distances: Vec<f64> = values.iter().map(|value| (value - centre).abs()).collect();
        let sd = least_sd.max(MAD_TO_SD * stats::median(&distances));
        Self { centre, far_beyond: FAR_SDS * sd }
    }

    /// With no spread to go by, nothing is far.
    pub fn is_far(&self, value: f64) -> bool {
        self.far_beyond > 0.0 && (value - self.centre).abs() > self.far_beyond
    }
}
