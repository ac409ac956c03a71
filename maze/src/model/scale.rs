//! Values, costs and gains. Each has a type of its own, and [`Scale`] is the only way from one to another.

use std::fmt;
use std::ops::Sub;

use serde::{Deserialize, Serialize};

use super::metric::Direction;
use crate::stats::Estimate;
use crate::text;

/// Differences this small, relative to the numbers themselves, come from the order of floating-point sums.
const RELATIVE_ROUNDING_ERROR: f64 = 1e-12;

/// The metric as the benchmark prints it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Value(pub f64);

/// A value turned so that lower is better, and so that noise has the same size at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Cost(pub f64);

/// How far one cost lies below another: positive is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Gain(pub f64);

/// How the values of one segment are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scale {
    pub direction: Direction,
    /// A timing is compared by ratios, since its noise is a share of its value. Its cost is a logarithm.
    pub by_ratio: bool,
}

impl Scale {
    /// Ratios need positive values, so a timing is compared by them only if those of its `baseline` are.
    pub fn of(direction: Direction, is_timing: bool, baseline: &[Value]) -> Self {
        Self { direction, by_ratio: is_timing && baseline.iter().all(|value| value.0 > 0.0) }
    }

    /// The size of a gain near `level` that rounding alone could make.
    pub fn rounding_error(self, level: Value) -> f64 {
        self.cost(level).rounding_error().max(if self.by_ratio { RELATIVE_ROUNDING_ERROR } else { 0.0 })
    }

    pub fn cost(self, value: Value) -> Cost {
        let size = if self.by_ratio { value.0.max(f64::MIN_POSITIVE).ln() } else { value.0 };
        Cost(self.direction.signed(size))
    }

    pub fn value(self, cost: Cost) -> Value {
        let size = self.direction.signed(cost.0);
        Value(if self.by_ratio { without_rounding_error(size.exp()) } else { size })
    }

    pub fn gain(self, from: Value, to: Value) -> Gain {
        self.cost(from) - self.cost(to)
    }

    /// A gain from `start`, with the half-width of its interval, in the metric's own units.
    pub fn in_units(self, start: Value, gain: Gain, margin: f64) -> Estimate {
        if !self.by_ratio {
            return Estimate { value: gain.0, margin };
        }
        let end = self.value(self.cost(start) - gain);
        Estimate { value: without_rounding_error(self.direction.gain(start.0, end.0)), margin: margin * end.0 }
    }

    /// A standard deviation of costs near `level`, in the metric's own units.
    pub fn sd_in_units(self, level: Value, sd: f64) -> f64 {
        self.in_units(level, Gain(0.0), sd).margin
    }

    /// The gain from `start` that improves it by `amount` in the metric's own units.
    pub fn gain_of(self, start: Value, amount: f64) -> Gain {
        if self.by_ratio { self.gain(start, Value(self.direction.after_gain(start.0, amount))) } else { Gain(amount) }
    }
}

/// Rounds away what a logarithm and its inverse add to a number such as 80.
fn without_rounding_error(number: f64) -> f64 {
    format!("{number:.12e}").parse().unwrap_or(number)
}

impl Cost {
    /// The size of a difference from this cost that rounding alone could make.
    fn rounding_error(self) -> f64 {
        RELATIVE_ROUNDING_ERROR * self.0.abs()
    }
}

impl Sub for Cost {
    type Output = Gain;

    fn sub(self, better: Self) -> Gain {
        let gain = self.0 - better.0;
        Gain(if gain.abs() <= self.rounding_error().max(better.rounding_error()) { 0.0 } else { gain })
    }
}

impl Sub<Gain> for Cost {
    type Output = Self;

    fn sub(self, gain: Gain) -> Self {
        Self(self.0 - gain.0)
    }
}

impl std::iter::Sum for Gain {
    fn sum<I: Iterator<Item = Self>>(gains: I) -> Self {
        Self(gains.map(|gain| gain.0).sum())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::number(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_that_doubles_gains_as_much_as_a_time_that_halves() {
        let [time, rate] = [Direction::Lower, Direction::Higher].map(|direction| Scale { direction, by_ratio: true });
        let faster = time.gain(Value(8.0), Value(4.0));
        let busier = rate.gain(Value(100.0), Value(200.0));
        assert!((faster.0 - busier.0).abs() < 1e-12);
        assert!((rate.in_units(Value(100.0), busier, 0.0).value - 100.0).abs() < 1e-9);
        assert!((time.gain_of(Value(8.0), 4.0).0 - faster.0).abs() < 1e-12);
    }

    #[test]
    fn the_order_of_a_sum_is_no_gain() {
        assert_eq!(Scale::default().gain(Value(0.1 + 0.2), Value(0.3)), Gain(0.0));
    }
}
