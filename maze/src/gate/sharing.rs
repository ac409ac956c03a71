//! When two runs of a timing may share one core, and what their times then mean.
//!
//! Two runs at once meet the same noise, so their ratio is far steadier than that of two runs in turns. The idea is from
//! duet benchmarking (Bulej and others, arXiv 2001.05811). It is fair only if both use the machine alike.

use super::{Evidence, Noise};
use crate::model::event::Sharing;
use crate::model::measurement::{Activity, Load, Sample};
use crate::model::scale::{Gain, Value};
use crate::stats;

/// The baseline shares a core with itself this many times.
pub const TRIAL_PAIRS: usize = 6;
/// A runtime's own helpers, such as a collector, stay under this many threads. On one core more would lose their speed.
const MOST_THREADS: f64 = 1.75;
/// Sharing does not slow waiting down, so it would count for half as much as work.
const MOST_WAITING: f64 = 0.25;
/// Two programs differ if their threads or their waiting are this far apart, beyond the baseline's own variation.
const MOST_DIFFERENCE: f64 = 0.1;
const MOST_DIFFERENCE_SDS: f64 = 3.0;
/// Sharing a core doubles a real duration. On a busy machine it adds less, but at least this much.
const LEAST_SLOWDOWN: f64 = 1.25;
/// A few runs say little about noise, so only a factor this large counts as a difference.
const CLEARLY_NOISIER: f64 = 2.5;
/// The part of a gain that may be owed to an unequal share of the core.
const MOST_BIAS: f64 = 0.2;
/// To push the other side out of the caches takes memory, and can fake no larger gain than this.
const LARGEST_GAIN_FROM_CACHES: f64 = 0.25;
const MORE_MEMORY_RATIO: f64 = 1.25;
const MORE_MEMORY_MB: f64 = 8.0;

/// Why a program that does this alone cannot share a core, if it cannot.
pub fn obstacle(activity: Activity) -> Option<&'static str> {
    if activity.uses_gpu {
        Some("the benchmark uses a GPU")
    } else if activity.threads > MOST_THREADS {
        Some("the benchmark keeps several cores busy")
    } else if activity.waiting > MOST_WAITING {
        Some("the benchmark spends much of its time waiting")
    } else {
        None
    }
}

/// Whether a candidate, run alone, uses the machine as the champion does.
pub fn is_alike(own: Activity, champion: Activity, sharing: &Sharing) -> bool {
    obstacle(own).is_none()
        && (own.threads - champion.threads).abs() <= MOST_DIFFERENCE + MOST_DIFFERENCE_SDS * sharing.threads_sd
        && (own.waiting - champion.waiting).abs() <= MOST_DIFFERENCE
}

/// Whether pairs should share a core. `slowdown` is how many times worse the metric is when shared. A quiet minute can
/// hide how noisy turns are, so a real duration is shared unless that is clearly the noisier way.
pub fn is_better(shared: Noise, in_turns: Noise, slowdown: f64) -> bool {
    let allowed = if slowdown >= LEAST_SLOWDOWN {
        in_turns.pair_sd * CLEARLY_NOISIER
    } else {
        in_turns.pair_sd / CLEARLY_NOISIER
    };
    shared.pair_sd < allowed
}

/// Whether the gain that these shared pairs show could come from the sharing. Each is the rival's load and then the
/// candidate's. More threads win a larger share of the core and waiting gives some up, and the gain is off by just that.
pub fn is_biased(pairs: &[[Load; 2]], gain: Gain) -> bool {
    let shares: Vec<Gain> = pairs.iter().map(|[rival, own]| Gain((own.cpu_share / rival.cpu_share).ln())).collect();
    let Some(bias) = Evidence::of_any(&shares, Noise::default(), 0.0) else { return false };
    let has_unequal_share = bias.gain.0.abs() > bias.margin().max(MOST_BIAS * gain.0.abs());
    let [rival_mb, own_mb] =
        [0, 1].map(|side| stats::median(&Vec::from_iter(pairs.iter().map(|pair| pair[side].peak_mb))));
    let may_thrash = own_mb > MORE_MEMORY_RATIO * rival_mb + MORE_MEMORY_MB && gain.0.abs() < LARGEST_GAIN_FROM_CACHES;
    has_unequal_share || may_thrash
}

/// Scales the times of a shared pair, the rival's run and then the candidate's, so that the rival's are those that it has
/// `alone`. `is_timed` says which secondary metrics are times or rates.
pub fn on_scale_of(alone: &Sample, mut pair: [Sample; 2], is_timed: impl Fn(&str) -> bool) -> [Sample; 2] {
    let [rival, own] = &mut pair;
    own.value = Value(alone.value.0 * (own.value.0 / rival.value.0));
    rival.value = alone.value;
    for (name, &level) in alone.metrics.iter().filter(|(name, _)| is_timed(name)) {
        if let (Some(of_rival), Some(of_own)) = (rival.metrics.get_mut(name), own.metrics.get_mut(name))
            && *of_rival > 0.0
        {
            *of_own = level * (*of_own / *of_rival);
            *of_rival = level;
        }
    }
    pair
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Activity = Activity { threads: 1.0, waiting: 0.0, uses_gpu: false };

    fn pairs(own_shares: &[f64], own_mb: f64) -> Vec<[Load; 2]> {
        let load = |cpu_share, peak_mb| Load { cpu_share, peak_mb, activity: None };
        own_shares.iter().map(|&share| [load(0.5, 40.0), load(share, own_mb)]).collect()
    }

    #[test]
    fn a_gpu_several_threads_or_much_waiting_rule_sharing_out() {
        assert_eq!(obstacle(Activity { threads: 1.75, waiting: 0.25, ..PLAIN }), None);
        for activity in [
            Activity { uses_gpu: true, ..PLAIN },
            Activity { threads: 1.8, ..PLAIN },
            Activity { waiting: 0.3, ..PLAIN },
        ] {
            assert!(obstacle(activity).is_some(), "{activity:?}");
        }
    }

    #[test]
    fn a_candidate_with_more_threads_or_waiting_than_the_baseline_varies_by_is_not_alike() {
        let champion = Activity { threads: 1.1, waiting: 0.05, ..PLAIN };
        let alike = |own, threads_sd| is_alike(own, champion, &Sharing { threads_sd, ..Sharing::default() });
        let threaded = Activity { threads: 1.4, ..PLAIN };
        assert!(alike(champion, 0.0) && alike(threaded, 0.07));
        assert!(!alike(threaded, 0.06) && !alike(Activity { waiting: 0.2, ..champion }, 0.0));
        assert!(!alike(Activity { uses_gpu: true, ..champion }, 0.0));
    }

    #[test]
    fn a_real_duration_is_shared_unless_that_is_clearly_noisier_and_any_other_only_if_clearly_quieter() {
        let better = |pair_sd, slowdown| {
            is_better(Noise { pair_sd, ..Noise::default() }, Noise { pair_sd: 10.0, ..Noise::default() }, slowdown)
        };
        assert_eq!(
            [better(24.0, 2.0), better(25.0, 2.0), better(3.9, 1.0), better(4.0, 1.0)],
            [true, false, true, false]
        );
    }

    #[test]
    fn a_gain_that_comes_with_another_share_of_the_core_is_biased() {
        assert!(is_biased(&pairs(&[0.480, 0.481, 0.479], 40.0), Gain(0.05)));
        assert!(is_biased(&pairs(&[0.660, 0.661, 0.659], 40.0), Gain(0.3)));
        assert!(!is_biased(&pairs(&[0.480, 0.481, 0.479], 40.0), Gain(0.5)));
        assert!(!is_biased(&pairs(&[0.44, 0.52, 0.48], 40.0), Gain(0.05)));
        assert!(!is_biased(&[], Gain(0.05)));
    }

    #[test]
    fn a_small_gain_that_comes_with_much_more_memory_is_biased() {
        let biased = |own_mb, gain| is_biased(&pairs(&[0.5; 3], own_mb), Gain(gain));
        assert_eq!([biased(59.0, 0.05), biased(58.0, 0.05), biased(59.0, 0.25)], [true, false, false]);
    }

    #[test]
    fn times_are_put_on_the_scale_of_a_run_alone_and_sizes_are_left() {
        let sample = |value, time: f64, size: f64| {
            Sample::new(Value(value), [("time".into(), time), ("size".into(), size)].into())
        };
        let pair = [sample(200.0, 40.0, 7.0), sample(150.0, 10.0, 9.0)];
        let [rival, own] = on_scale_of(&sample(100.0, 16.0, 5.0), pair, |name| name == "time");
        assert_eq!((rival.value, rival.metrics["time"], rival.metrics["size"]), (Value(100.0), 16.0, 7.0));
        assert_eq!((own.value, own.metrics["time"], own.metrics["size"]), (Value(75.0), 4.0, 9.0));
    }
}
