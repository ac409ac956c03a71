//! Refuses a gain that was bought with something which must stay in bounds.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::model::experiment::{Reason, Verdict};
use crate::model::metric::Metrics;
use crate::text::{self, number};

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    pub min: Option<Bound>,
    pub max: Option<Bound>,
}

/// A number, or a distance from the baseline's value, written like `"+10%"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum Bound {
    At(f64),
    FromBaseline(f64),
}

impl Limit {
    pub fn is_impossible(&self) -> bool {
        match (self.min, self.max) {
            (Some(Bound::At(min)), Some(Bound::At(max))) => min > max,
            (Some(Bound::FromBaseline(min)), Some(Bound::FromBaseline(max))) => min > max,
            _ => false,
        }
    }
}

impl Bound {
    /// `None` when it follows a baseline that did not print the metric.
    pub fn value(self, baseline: Option<f64>) -> Option<f64> {
        match self {
            Self::At(value) => Some(value),
            Self::FromBaseline(share) => baseline.map(|baseline| baseline + share * baseline.abs()),
        }
    }
}

impl TryFrom<serde_json::Value> for Bound {
    type Error = String;

    fn try_from(given: serde_json::Value) -> Result<Self, String> {
        let percent =
            given.as_str().filter(|text| text.starts_with(['+', '-'])).and_then(|text| text.strip_suffix('%'));
        let share =
            percent.and_then(|percent| percent.trim().parse::<f64>().ok()).filter(|percent| percent.is_finite());
        let bound = given.as_f64().map(Self::At).or(share.map(|percent| Self::FromBaseline(percent / 100.0)));
        bound.ok_or_else(|| {
            format!("{given} is not a limit. Write a number, or a distance from the baseline like \"+10%\"")
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::At(value) => f.write_str(&number(value)),
            Self::FromBaseline(share) => {
                write!(
                    f,
                    "{} {} the baseline's",
                    text::percent(share.abs()),
                    if share < 0.0 { "below" } else { "above" }
                )
            }
        }
    }
}

/// A limited metric that goes missing is out of bounds.
pub fn broken_limit(limits: &BTreeMap<String, Limit>, baseline: &Metrics, metrics: &Metrics) -> Option<Verdict> {
    let fault = |(name, limit): (&String, &Limit)| {
        let [min, max] = [limit.min, limit.max].map(|bound| bound?.value(baseline.get(name).copied()));
        match (metrics.get(name), min, max) {
            (None, ..) => Some(format!("{name} has a limit, but was not reported")),
            (Some(&value), Some(min), _) if value < min => {
                Some(format!("{name} is {}, under its minimum of {}", number(value), number(min)))
            }
            (Some(&value), _, Some(max)) if value > max => {
                Some(format!("{name} is {}, over its maximum of {}", number(value), number(max)))
            }
            _ => None,
        }
    };
    limits.iter().find_map(fault).map(|why| Verdict::new(Reason::Limit, why))
}
