//! How much one run varies, pooled over every set of repeats in a segment.

use std::collections::VecDeque;

use crate::stats;

/// Only recent sets count, so the estimate follows a machine that gets quieter or busier.
const SETS_REMEMBERED: usize = 40;
/// A set whose variance is over this many times the pooled one holds an outlier, and counts only up to here.
const OUTLIER_VARIANCE_RATIO: f64 = 6.0;
/// Noise often scales with the value. Sets from a level further off than this are scaled to fit, and since that is a
/// guess, all of them together count for only a few degrees of freedom.
const NEARBY_RATIO: f64 = 1.5;
const DISTANT_WEIGHT: f64 = 2.0;
/// A score that usually repeats is rounded, and is uncertain by at least this share of the step that it moves in.
const ROUNDING_SHARE: f64 = 0.4;
/// Differences this small relative to the value come from the order of floating-point sums.
const FLOAT_DUST: f64 = 1e-12;

#[derive(Clone, Copy, Debug)]
struct Repeats {
    mean: f64,
    variance: f64,
    range: f64,
    degrees_of_freedom: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Noise {
    sets: VecDeque<Repeats>,
    /// Whether it is known to be a share of the value.
    pub is_proportional: bool,
}

/// The standard deviation of one run, and how well it is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub sd: f64,
    pub degrees_of_freedom: f64,
}

pub fn same(a: f64, b: f64) -> bool {
    (a - b).abs() <= FLOAT_DUST * a.abs().max(b.abs())
}

/// The factor from one level to another, if they are far apart and `from` is well clear of zero.
pub fn leap(from: f64, sd: f64, to: f64) -> Option<f64> {
    Some(to / from).filter(|&ratio| from.abs() > 3.0 * sd && ratio > 0.0 && ratio.max(1.0 / ratio) > NEARBY_RATIO)
}

impl Noise {
    /// Learns from repeated runs of one commit.
    pub fn add(&mut self, runs: &[f64]) {
        if runs.len() < 2 {
            return;
        }
        let (low, high) = runs.iter().fold((f64::MAX, f64::MIN), |(low, high), &run| (low.min(run), high.max(run)));
        let (variance, range) = if same(low, high) { (0.0, 0.0) } else { (stats::variance(runs), high - low) };
        self.sets.push_back(Repeats {
            mean: stats::mean(runs),
            variance,
            range,
            degrees_of_freedom: (runs.len() - 1) as f64,
        });
        if self.sets.len() > SETS_REMEMBERED {
            self.sets.pop_front();
        }
    }

    /// The noise of runs whose value is near `level`.
    pub fn at(&self, level: f64) -> Spread {
        let scale = |set: &Repeats| leap(set.mean, if self.is_proportional { 0.0 } else { set.variance.sqrt() }, level);
        let distant: f64 = self.sets.iter().filter(|set| scale(set).is_some()).map(|set| set.degrees_of_freedom).sum();
        let weigh = |set: &Repeats| match scale(set) {
            Some(ratio) => (set.degrees_of_freedom * (DISTANT_WEIGHT / distant).min(1.0), set.variance * ratio * ratio),
            None => (set.degrees_of_freedom, set.variance),
        };
        let weighted: Vec<(f64, f64)> = self.sets.iter().map(weigh).collect();
        let degrees_of_freedom: f64 = weighted.iter().map(|(weight, _)| weight).sum();
        if self.sets.iter().all(|set| set.variance == 0.0) {
            return Spread { sd: 0.0, degrees_of_freedom };
        }
        let pooled = |cap: f64| {
            weighted.iter().map(|(weight, variance)| weight * variance.min(cap)).sum::<f64>() / degrees_of_freedom
        };
        let variance = (0..8).fold(pooled(f64::MAX), |variance, _| pooled(OUTLIER_VARIANCE_RATIO * variance));
        Spread { sd: variance.sqrt().max(self.rounding_floor()), degrees_of_freedom }
    }

    /// What to multiply the noise at `from` by, to judge the step to `to` as a ratio. Otherwise a timing that varies by a
    /// third could never be clearly beaten, even by one that takes no time at all.
    pub fn scale_between(&self, from: f64, to: f64) -> f64 {
        let ratio = to / from;
        Some((ratio - 1.0) / ratio.ln()).filter(|scale| self.is_proportional && scale.is_normal()).unwrap_or(1.0)
    }

    fn rounding_floor(&self) -> f64 {
        let steps: Vec<f64> = self.sets.iter().map(|set| set.range).filter(|&range| range > 0.0).collect();
        let usually_repeats = steps.len() * 2 <= self.sets.len();
        if usually_repeats { ROUNDING_SHARE * steps.into_iter().fold(f64::MAX, f64::min) } else { 0.0 }
    }
}
