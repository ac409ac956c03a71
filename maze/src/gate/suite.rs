//! Finds a gain in one benchmark of a suite, which the noise of all the others would hide in their mean.

use super::{Evidence, Noise, Outlook, Standard, Step, Trial};
use crate::model::scale::Gain;

/// A benchmark stands out if it is ahead by this many standard errors more than the luckiest of so many would be.
const BEYOND_LUCK: f64 = 0.5;
/// The suite's mean must be ahead by this many standard errors too, or small losses elsewhere could outweigh the gain.
const MEAN_AHEAD: f64 = 1.0;

/// What is known of the gain on one benchmark.
pub struct Member {
    pub screened: Option<Gain>,
    /// Against the present champion.
    pub pairs: Vec<Gain>,
    pub noise: Noise,
}

/// Keeps a candidate, or measures it further, if one benchmark stands out. `of_mean` is the outlook of `trial`, which is
/// about the suite's mean. The figures stay those of the mean.
pub fn with_best_member(of_mean: Outlook, trial: &Trial, members: &[Member], standard: &Standard) -> Outlook {
    let is_kept = matches!(of_mean.step, Step::Keep | Step::KeepAsSimpler);
    let may_gain = of_mean.estimate.gain.0 + of_mean.estimate.margin() >= standard.min_gain.0;
    let Some(best) = standing_out(members, standard.rounding_error).filter(|_| !is_kept && may_gain) else {
        return of_mean;
    };
    // Each benchmark gives luck another chance.
    let odds = standard.odds() * members.len() as f64;
    let has_enough_pairs = best.pairs.len() >= standard.effort.pairs_to_keep.max(2);
    if has_enough_pairs && Evidence::of(&best.pairs, best.noise, standard.rounding_error).proves_gain(odds) {
        let mean = Evidence::of(&trial.pairs, standard.noise, standard.rounding_error);
        if mean.gain.0 > MEAN_AHEAD * mean.standard_error() && mean.gain >= standard.min_gain {
            return Outlook { step: Step::Keep, estimate: mean };
        }
    }
    let has_pairs_left = trial.earlier_pairs.len() + trial.pairs.len() < standard.effort.most_pairs;
    if has_pairs_left { Outlook { step: Step::Measure(1), ..of_mean } } else { of_mean }
}

fn standing_out(members: &[Member], rounding_error: f64) -> Option<&Member> {
    let errors_ahead = |member: &Member| {
        let gains = Vec::from_iter(member.screened.iter().chain(&member.pairs).copied());
        let evidence = Evidence::of_any(&gains, member.noise, rounding_error)?;
        (evidence.pair_sd > 0.0).then(|| evidence.gain.0 / evidence.standard_error())
    };
    let rated = members.iter().filter_map(|member| Some((errors_ahead(member)?, member)));
    let (errors, best) = rated.max_by(|a, b| a.0.total_cmp(&b.0))?;
    // The largest of n normal values is about the square root of 2 ln n.
    (errors >= (2.0 * (members.len() as f64).ln()).sqrt() + BEYOND_LUCK).then_some(best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Effort;
    use crate::stats;

    const BENCHMARKS: usize = 30;

    /// Of 100 candidates with these true gains, how many are kept, and their mean number of pairs.
    fn keeps(true_gain: impl Fn(usize) -> f64) -> (usize, usize) {
        let noise = |pair_sd| Noise { pair_sd, degrees_of_freedom: 3.0, has_varied: true, ..Noise::default() };
        let standard = Standard {
            strictness: 2.0,
            min_gain: Gain(0.0),
            tested_in_vain: 0,
            trusts_one_pair: false,
            effort: Effort::new(10.0),
            noise: noise(0.07 / (BENCHMARKS as f64).sqrt()),
            rounding_error: 0.0,
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let mut judge = || {
            let mut pair =
                || Vec::from_iter((0..BENCHMARKS).map(|at| true_gain(at) + 0.07 * stats::gaussian(&mut rng)));
            let first = pair();
            let mut trial = Trial { hints: vec![Gain(stats::mean(&first))], ..Trial::default() };
            let member = |&gain: &f64| Member { screened: Some(Gain(gain)), pairs: Vec::new(), noise: noise(0.07) };
            let mut members: Vec<Member> = first.iter().map(member).collect();
            loop {
                match with_best_member(trial.outlook(&standard), &trial, &members, &standard).step {
                    Step::Measure(_) | Step::MakeSure(_) => {}
                    step => return (usize::from(step == Step::Keep), trial.pairs.len()),
                }
                let gains = pair();
                trial.pairs.push(Gain(stats::mean(&gains)));
                members.iter_mut().zip(gains).for_each(|(member, gain)| member.pairs.push(Gain(gain)));
            }
        };
        let (kept, pairs) = (0..100).map(|_| judge()).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        (kept, pairs / 100)
    }

    #[test]
    fn a_gain_of_a_fifth_in_one_of_thirty_is_kept_after_a_few_pairs() {
        let (kept, pairs) = keeps(|at| if at == 7 { 0.22 } else { 0.0 });
        assert!(kept >= 95 && pairs <= 12, "{kept} after {pairs}");
    }

    #[test]
    fn luck_in_one_of_thirty_is_not() {
        let (kept, pairs) = keeps(|_| 0.0);
        assert!(kept <= 5 && pairs <= 20, "{kept} after {pairs}");
    }

    #[test]
    fn nor_is_a_gain_that_small_losses_in_the_others_outweigh() {
        assert!(keeps(|at| if at == 7 { 0.22 } else { -0.015 }).0 <= 5);
    }
}
