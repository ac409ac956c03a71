//! Finds the kernel and the warp under which the results are most probable.

use super::cholesky::dot;
use super::kernel::{Kernel, Prior};
use super::warp::Warp;

pub(super) const LOG_KNEE: Prior = Prior { mean: -1.0, spread: 0.6 };
const STEPS: usize = 18;
/// Priors have heavy tails, like Student's t, so that the results can show that a knob has no effect at all.
const TAIL_WEIGHT: f64 = 0.4;
/// No parameter goes further from its prior's mean than this many spreads.
const MOST_SPREADS: f64 = 6.0;
/// The slope by the warp's knee is taken from a step of this size.
const NUDGE: f64 = 1e-4;

/// Climbs the posterior with Rprop, which uses only the sign of each slope and so needs no line search.
pub(super) fn fit(kernel: &mut Kernel, inputs: &[Vec<f64>], costs: &[f64], noise: f64) -> Warp {
    let priors = [&kernel.priors[..], &[LOG_KNEE]].concat();
    let mut steps: Vec<f64> = priors.iter().map(|prior| 0.3 * prior.spread).collect();
    let mut log_knee = LOG_KNEE.mean;
    let mut previous = vec![0.0; priors.len()];
    for _ in 0..STEPS {
        let [warp, nudged] = [log_knee, log_knee + NUDGE].map(|log_knee| Warp::new(costs, noise, log_knee));
        let (mut gradient, alpha) = kernel.likelihood_gradient(inputs, &warp.scores(costs));
        let likelihood = |warp: &Warp| warp.log_slopes(costs) - dot(&alpha, &warp.scores(costs));
        gradient.push((likelihood(&nudged) - likelihood(&warp)) / NUDGE);
        for (at, value) in kernel.parameters.iter_mut().chain([&mut log_knee]).enumerate() {
            let Prior { mean, spread } = priors[at];
            let slope = gradient[at] - (*value - mean) / (spread.powi(2) + TAIL_WEIGHT * (*value - mean).powi(2));
            if slope.is_normal() {
                steps[at] *= if slope * previous[at] < 0.0 { 0.5 } else { 1.2 };
                let limit = MOST_SPREADS * spread;
                *value = (*value + steps[at].copysign(slope)).clamp(mean - limit, mean + limit);
                previous[at] = slope;
            }
        }
    }
    Warp::new(costs, noise, log_knee)
}
