//! Turns costs into scores that suit a Gaussian process. A logarithm keeps a few diverged runs from flattening the rest.

/// The unit is the gap from the best cost to the one at this quantile. It is high because most tries crowd around the
/// best, and a unit that shrank with them would make every other choice look hopeless.
const UNIT_QUANTILE: f64 = 0.85;
/// A cost counts as at most this many units above the best.
const LARGEST_EXCESS: f64 = 1e3;
/// Within this many standard deviations of the best, the warp is nearly straight, or it would magnify the noise.
const STRAIGHT_SDS: f64 = 3.0;
/// How much worse than the worst cost a refusal scores, as a share of the span of the others.
const REFUSAL_PENALTY: f64 = 0.1;

/// The scores of the costs that it was made from have mean 0, and variance 1 unless all are equal. An infinite cost
/// stands for a refusal.
pub(super) struct Warp {
    /// Both are halved, so that no difference overflows.
    best: f64,
    unit: f64,
    /// How many units above the best the warp turns from straight to logarithmic.
    knee: f64,
    /// These three are logarithms, before they are standardised.
    refusal: f64,
    mean: f64,
    deviation: f64,
}

impl Warp {
    /// `log_knee` is the logarithm of the knee, as it would be without noise.
    pub fn new(costs: &[f64], noise: f64, log_knee: f64) -> Self {
        let mut halved: Vec<f64> = costs.iter().filter(|cost| cost.is_finite()).map(|cost| cost / 2.0).collect();
        halved.sort_by(f64::total_cmp);
        let best = halved.first().copied().unwrap_or(0.0);
        let poorest = &halved[(halved.len() as f64 * UNIT_QUANTILE) as usize..];
        let unit = poorest.iter().map(|cost| cost - best).find(|gap| *gap > 0.0).unwrap_or(1.0);
        let knee = log_knee.exp() + STRAIGHT_SDS * (noise / 2.0 / unit).min(LARGEST_EXCESS);
        let mut warp = Self { best, unit, knee, refusal: 0.0, mean: 0.0, deviation: 1.0 };
        let worst = costs.iter().map(|&cost| warp.log(cost)).fold(0.0, f64::max);
        warp.refusal = if worst > 0.0 { worst * (1.0 + REFUSAL_PENALTY) } else { 1.0 };
        let logs = warp.scores(costs);
        let count = costs.len().max(1) as f64;
        warp.mean = logs.iter().sum::<f64>() / count;
        warp.deviation = (logs.iter().map(|log| (log - warp.mean).powi(2)).sum::<f64>() / count).sqrt().max(1e-12);
        warp
    }

    pub fn scores(&self, costs: &[f64]) -> Vec<f64> {
        costs.iter().map(|&cost| (self.log(cost) - self.mean) / self.deviation).collect()
    }

    pub fn cost_with(&self, score: f64) -> f64 {
        2.0 * (self.best + self.unit * self.knee * (self.mean + score * self.deviation).exp_m1())
    }

    /// The sum of the logarithms of its slopes at `costs`. Without that, the likelihoods of two warps do not compare.
    pub fn log_slopes(&self, costs: &[f64]) -> f64 {
        let measured = costs.iter().filter(|cost| cost.is_finite());
        measured.map(|&cost| -self.log(cost) - (self.knee * self.deviation).ln()).sum()
    }

    fn log(&self, cost: f64) -> f64 {
        let excess = ((cost / 2.0 - self.best) / self.unit).min(LARGEST_EXCESS);
        if cost.is_finite() { (excess / self.knee).ln_1p() } else { self.refusal }
    }
}
