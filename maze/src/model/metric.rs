//! The number being improved, and arithmetic that holds in either direction.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use crate::text;

/// Named values from one benchmark run.
pub type Metrics = BTreeMap<String, f64>;

/// The duration of the benchmark command, which maze measures itself.
pub const WALL_SECONDS: &str = "wall_s";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    #[default]
    Lower,
    Higher,
}

impl Direction {
    /// The number, negated if higher is better.
    pub fn signed(self, value: f64) -> f64 {
        match self {
            Self::Lower => value,
            Self::Higher => 0.0 - value,
        }
    }

    /// Positive when `to` is better than `from`.
    pub fn gain(self, from: f64, to: f64) -> f64 {
        self.signed(from) - self.signed(to)
    }

    /// The value that `gain` leads to from this one.
    pub fn after_gain(self, from: f64, gain: f64) -> f64 {
        from - self.signed(gain)
    }

    /// The value from which `gain` led to this one.
    pub fn before_gain(self, to: f64, gain: f64) -> f64 {
        to + self.signed(gain)
    }

    /// The gain as a share of where it started. Any move away from zero counts as 100%.
    pub fn relative_gain(self, from: f64, to: f64) -> f64 {
        share(self.gain(from, to), from)
    }
}

/// `amount` as a share of the size of `whole`, finite even when `whole` is zero.
pub fn share(amount: f64, whole: f64) -> f64 {
    match (amount == 0.0, whole == 0.0) {
        (true, _) => 0.0,
        (false, true) => amount.signum(),
        (false, false) => (amount / whole.abs()).clamp(-1e300, 1e300),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metric {
    #[serde(rename = "metric")]
    pub name: String,
    pub direction: Direction,
}

impl Metric {
    /// Whether the name suggests a time or a rate, which anything else running on the machine would disturb.
    pub fn is_named_like_a_timing(&self) -> bool {
        const WORDS: &str = "s ms us µs ns sec secs second seconds msec usec nsec millis micros nanos milliseconds time \
            runtime walltime latency duration elapsed wall throughput qps rps tps fps ops speed speedup flops gflops \
            tflops p50 p90 p95 p99";
        // Words end at punctuation, and where a capital follows something else or starts a word after an acronym.
        static WORD_START: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\p{Lu}\p{Ll}+|\p{Lu}+\b").expect("a valid pattern"));
        let name = WORD_START.replace_all(&self.name.replace('_', " "), " $0").to_lowercase();
        text::words(&name).any(|word| text::lists(WORDS, word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_are_positive_for_improvements_whatever_the_sign() {
        assert_eq!(Direction::Lower.relative_gain(-2.0, -3.0), 0.5);
        assert_eq!(Direction::Higher.relative_gain(-2.0, -1.0), 0.5);
        assert_eq!(Direction::Higher.relative_gain(0.0, 3.0), 1.0);
        assert_eq!(Direction::Lower.relative_gain(0.0, 0.0), 0.0);
    }

    #[test]
    fn timings_are_recognised_by_whole_words() {
        let timing = |name: &str| Metric { name: name.into(), direction: Direction::Lower }.is_named_like_a_timing();
        assert!(timing("wall_s") && timing("total_µs") && timing("p99.latency"));
        assert!(["avgLatencyMs", "TotalTime", "HTTPTime", "parseMS", "P99", "ns/op", "WALL_S"].into_iter().all(timing));
        assert!(!timing("numStatus") && !timing("RMSE") && !timing("Loss"));
        assert!(!timing("loss") && !timing("rmse") && !timing("status"));
    }
}
