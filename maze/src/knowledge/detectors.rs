//! Notices when a search has converged, a technique has stopped paying, or a result is too good to be true.
//!
//! The default thresholds come from replaying real logs. There, retiring a technique on small gains alone threw away ten
//! times more gain than these rules do, which is why they also compare with the run's own gain, and lapse.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::knowledge::digest::SegmentDigest;
use crate::knowledge::digest::trend::{MAX_TRIES, MAX_WINDOW, Technique, Try};
use crate::model::metric::share;
use crate::text;

const BATCHES_BEFORE_LAPSE: usize = 3;
/// A refusal for gaming raises its alert for this many experiments, or three batches if that is longer.
const GAMING_MEMORY: usize = 20;
const MOST_RETIRED: usize = 8;

/// The `[detectors]` table of `maze.toml`. Gains are shares: 0.01 is 1%.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub convergence_window: usize,
    pub convergence_gain: f64,
    pub convergence_share: f64,
    pub diminishing_configurations: usize,
    pub diminishing_gain: f64,
    pub diminishing_share: f64,
    pub diminishing_lapse: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            convergence_window: 10,
            convergence_gain: 0.01,
            convergence_share: 0.02,
            diminishing_configurations: 3,
            diminishing_gain: 0.02,
            diminishing_share: 0.02,
            diminishing_lapse: 10,
        }
    }
}

impl Thresholds {
    pub fn check(&self) -> Result<(), String> {
        let counts = [
            ("convergence_window", self.convergence_window, MAX_WINDOW),
            ("diminishing_configurations", self.diminishing_configurations, MAX_TRIES),
        ];
        if let Some((key, _, most)) = counts.iter().find(|(_, count, most)| !(1..=*most).contains(count)) {
            return Err(format!("detectors.{key} must be from 1 to {most}"));
        }
        let shares = [self.convergence_gain, self.convergence_share, self.diminishing_gain, self.diminishing_share];
        if shares.iter().all(|share| (0.0..=1.0).contains(share)) {
            return Ok(());
        }
        Err("gains and shares under [detectors] must be from 0 to 1: write 1% as 0.01".into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Convergence,
    DiminishingReturns,
    Gaming,
}

#[derive(Clone, Debug, Serialize)]
pub struct Alert {
    pub kind: AlertKind,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Retired {
    pub technique: String,
    pub why: String,
}

/// What was seen, if the search has converged.
pub fn convergence(segment: &SegmentDigest, thresholds: &Thresholds) -> Option<String> {
    let latest = &segment.trend.latest;
    let window = thresholds.convergence_window;
    let gained: f64 = latest.iter().skip(latest.len().checked_sub(window)?).map(|(_, gain)| gain).sum();
    let best_before = segment.metric.direction.before_gain(segment.best_value()?, gained);
    let relative = share(gained, best_before);
    let stalled = relative < thresholds.convergence_gain && gained <= thresholds.convergence_share * segment.gain.value;
    let amount = if gained > 0.0 {
        format!("improved the best by only {}", text::percent(relative))
    } else {
        "did not improve the best".into()
    };
    stalled.then(|| format!("the last {window} measured experiments {amount}"))
}

/// Techniques to leave alone for now, the most recently tried first.
pub fn retired(segment: &SegmentDigest, thresholds: &Thresholds) -> Vec<Retired> {
    let mut techniques: Vec<_> = segment.trend.techniques.iter().collect();
    techniques.sort_by_key(|(_, technique)| std::cmp::Reverse(technique.position));
    let retire = |(name, technique): (&String, &Technique)| {
        Some(Retired { technique: name.clone(), why: exhausted(segment, technique, thresholds)? })
    };
    techniques.into_iter().filter_map(retire).take(MOST_RETIRED).collect()
}

fn exhausted(segment: &SegmentDigest, technique: &Technique, thresholds: &Thresholds) -> Option<String> {
    let lapse = thresholds.diminishing_lapse.max(BATCHES_BEFORE_LAPSE * segment.batch_size);
    let best_moved = segment.metric.direction.relative_gain(technique.best_then, segment.best_value()?).abs();
    if segment.informative - technique.position >= lapse || best_moved >= thresholds.diminishing_gain {
        return None;
    }
    // Newest first, back to the technique's last large gain.
    let small: Vec<&Try> =
        technique.tries.iter().rev().take_while(|attempt| attempt.share < thresholds.diminishing_gain).collect();
    let settings = small.iter().map(|attempt| &attempt.setting).collect::<BTreeSet<_>>().len();
    let together: f64 = small.iter().map(|attempt| attempt.gain).sum();
    let negligible = together == 0.0 || together < thresholds.diminishing_share * segment.gain.value;
    (settings >= thresholds.diminishing_configurations && negligible && small.first()?.gain == 0.0).then(|| {
        let ids: Vec<_> = small.iter().rev().map(|attempt| format!("#{}", attempt.id)).collect();
        let total = text::percent(small.iter().map(|attempt| attempt.share).sum());
        let gained = if together == 0.0 { "nothing".into() } else { format!("{total} in all") };
        let repeats = if ids.len() > settings { format!(", in {} tries,", ids.len()) } else { String::new() };
        format!("{}{repeats} gained {gained} ({})", text::count(settings, "configuration"), text::some_of(&ids, 5))
    })
}

pub fn gaming(segment: &SegmentDigest) -> Vec<String> {
    let memory = GAMING_MEMORY.max(BATCHES_BEFORE_LAPSE * segment.batch_size);
    let caught = segment.caught_gaming.iter().filter(|(position, _)| segment.informative - position < memory);
    segment.suspicions.iter().map(|(_, message)| message).chain(caught.map(|(_, message)| message)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::experiment::Status::{self, Crash, Discard, Keep};
    use crate::model::experiment::{Experiment, ExperimentId, Reason};
    use crate::model::metric::Direction;
    use crate::testing::{Tried, digest_of};

    fn flat(count: usize) -> Vec<Tried> {
        vec![(0.9, Discard, "", ""); count]
    }

    /// Runs the check with costs as given, negated for a higher-is-better metric, and shifted across zero.
    fn at_every_sign(history: &[Tried], check: impl Fn(&SegmentDigest) -> bool) -> bool {
        let answers =
            [(Direction::Lower, 0.0), (Direction::Higher, 0.0), (Direction::Lower, -1.5), (Direction::Higher, -1.5)]
                .map(|(direction, shift)| {
                    let moved = history
                        .iter()
                        .map(|&(cost, status, name, setting)| (direction.signed(cost + shift), status, name, setting));
                    check(&digest_of(direction, moved).segment)
                });
        assert!(answers.iter().all(|&answer| answer == answers[0]), "{answers:?}");
        answers[0]
    }

    fn after_a_good_start(rest: &[Tried]) -> Vec<Tried> {
        [&[(1.0, Keep, "", ""), (0.7, Keep, "", "")], rest].concat()
    }

    #[test]
    fn convergence_takes_ten_measured_experiments_without_a_real_gain() {
        let converged = |rest: &[Tried]| {
            at_every_sign(&after_a_good_start(rest), |s| convergence(s, &Thresholds::default()).is_some())
        };
        let ending = |value, status: Status| [flat(9), vec![(value, status, "", "")]].concat();
        assert!(converged(&flat(10)) && converged(&ending(0.6999, Keep)));
        assert!(!converged(&flat(9)) && !converged(&ending(0.0, Crash)) && !converged(&ending(0.6, Keep)));
    }

    #[test]
    fn small_gains_are_no_convergence_when_all_gains_are_small() {
        let creeping = (0..12).map(|step| (1.0 - f64::from(step) * 1e-4, Keep, "", ""));
        assert_eq!(convergence(&digest_of(Direction::Lower, creeping).segment, &Thresholds::default()), None);
    }

    #[test]
    fn a_technique_is_retired_by_three_settings_until_that_lapses() {
        let is_retired = |rest: &[Tried]| {
            at_every_sign(&after_a_good_start(rest), |s| !retired(s, &Thresholds::default()).is_empty())
        };
        let tries = [(0.71, Discard, "dropout", "1"), (0.699, Keep, "dropout", "2"), (0.72, Discard, "dropout", "3")];
        assert!(is_retired(&tries) && is_retired(&[&tries[..], &flat(9)].concat()));
        assert!(
            !is_retired(&tries[..2]) && !is_retired(&[tries[0]; 3]) && !is_retired(&[tries[0], tries[2], tries[1]])
        );
        assert!(!is_retired(&[&tries[..], &flat(10)].concat()));
        assert!(!is_retired(&[&tries[..], &[(0.6, Keep, "", "")]].concat()));
    }

    #[test]
    fn winners_that_were_outranked_do_not_retire_their_technique() {
        let retired_by = |reason| {
            let mut digest = digest_of(Direction::Lower, after_a_good_start(&[]));
            for id in 2..5 {
                let experiment = Experiment {
                    id: ExperimentId(id),
                    status: Discard,
                    reason: Some(reason),
                    value: Some(0.8),
                    metric: digest.segment.metric.clone(),
                    techniques: vec!["pooling".into()],
                    settings: vec![Some(id.to_string())],
                    ..Experiment::default()
                };
                digest.add(&experiment, None);
            }
            retired(&digest.segment, &Thresholds::default()).len()
        };
        assert_eq!((retired_by(Reason::Worse), retired_by(Reason::Outranked)), (1, 0));
    }

    #[test]
    fn a_perfect_score_or_a_lone_leap_is_suspect() {
        let suspect = |last: f64| {
            let steady = (0..8).map(|step| (1.0 - f64::from(step) * 0.01, Keep, "", ""));
            !gaming(&digest_of(Direction::Lower, steady.chain([(last, Keep, "", "")])).segment).is_empty()
        };
        assert!(suspect(0.0) && suspect(0.2) && !suspect(0.8));
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn detectors_give_the_same_answer_for_a_negated_metric(values in proptest::collection::vec((-3..3i8, 0..3usize, 0..4usize), 1..40)) {
            let answers = [Direction::Lower, Direction::Higher].map(|direction| {
                let history = values.iter().map(|&(cost, status, setting)| {
                    (direction.signed(cost.into()), [Keep, Discard, Crash][status], "depth", ["1", "2", "3", "4"][setting])
                });
                let segment = digest_of(direction, history).segment;
                let thresholds = Thresholds::default();
                (convergence(&segment, &thresholds), retired(&segment, &thresholds).len())
            });
            proptest::prop_assert_eq!(&answers[0], &answers[1]);
        }
    }
}
