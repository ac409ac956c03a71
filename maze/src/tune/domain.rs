//! The values that one knob may take.
//!
//! A value is an `f64`: the number itself for a range, and an index for a list of choices. The search works on
//! positions, which put every range on the same scale from 0 to 1.

use super::number::Number;
use super::quotes::same_literal;

/// How far beyond the ends of a range a value can count as lying, such as a current value of 0 on a log scale.
const MAX_OVERHANG: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Domain {
    Range(Range),
    /// Choices are `ordered` when all are numbers: they are then sorted, and neighbours are taken to behave alike.
    Choices {
        literals: Vec<String>,
        ordered: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
    pub log: bool,
    pub integer: bool,
}

impl Range {
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    fn scale(&self, value: f64) -> f64 {
        if self.log { value.max(f64::MIN_POSITIVE).ln() } else { value }
    }

    /// Integers get half a step beyond each end, so that rounding picks the ends as often as their neighbours.
    fn scaled_ends(&self) -> (f64, f64) {
        let margin = if self.integer { 0.5 } else { 0.0 };
        (self.scale(self.low - margin), self.scale(self.high + margin))
    }

    fn position(&self, value: f64) -> f64 {
        let (low, high) = self.scaled_ends();
        ((self.scale(value) - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(-MAX_OVERHANG, 1.0 + MAX_OVERHANG)
    }

    fn value_at(&self, position: f64) -> f64 {
        let (low, high) = self.scaled_ends();
        let scaled = low + position * (high - low);
        let value = if self.log { scaled.exp() } else { scaled };
        if self.integer { value.round() } else { value }.clamp(self.low, self.high)
    }
}

impl Domain {
    pub fn is_ordered(&self) -> bool {
        !matches!(self, Self::Choices { ordered: false, .. })
    }

    pub fn read(&self, literal: &str) -> Option<f64> {
        match self {
            Self::Range(_) => Number::parse(literal).map(|number| number.value),
            Self::Choices { literals, .. } => {
                let exact = literals.iter().position(|choice| choice == literal);
                exact.or_else(|| literals.iter().position(|choice| same_literal(choice, literal))).map(|at| at as f64)
            }
        }
    }

    /// The literal for `value`, in the style of the `current` one.
    pub fn write(&self, value: f64, current: &str) -> Option<String> {
        match self {
            Self::Range(range) if range.integer => Some(Number::parse(current)?.write_integer_alike(value)),
            Self::Range(_) => Some(Number::parse(current)?.write_float_alike(value)),
            Self::Choices { literals, .. } => literals.get(value as usize).cloned(),
        }
    }

    pub fn position(&self, value: f64) -> f64 {
        match self {
            Self::Range(range) => range.position(value),
            Self::Choices { literals, .. } => (value + 0.5) / literals.len() as f64,
        }
    }

    /// The allowed value nearest to `position`.
    pub fn value_at(&self, position: f64) -> f64 {
        match self {
            Self::Range(range) => range.value_at(position),
            Self::Choices { literals, .. } => {
                let count = literals.len() as f64;
                (position * count).floor().min(count - 1.0).max(0.0)
            }
        }
    }

    /// The value of each choice. A range has none.
    pub fn choices(&self) -> impl Iterator<Item = f64> {
        let count = if let Self::Choices { literals, .. } = self { literals.len() } else { 0 };
        (0..count).map(|index| index as f64)
    }

    /// `limit` different values, or all of them if there are fewer.
    pub fn distinct_values(&self, limit: usize) -> Vec<f64> {
        let mut values: Vec<f64> = match self {
            Self::Range(range) if range.integer => {
                (0..limit).map(|step| range.low + step as f64).take_while(|value| *value <= range.high).collect()
            }
            Self::Range(range) => (0..limit).map(|step| range.value_at(step as f64 / limit as f64)).collect(),
            Self::Choices { .. } => self.choices().take(limit).collect(),
        };
        values.dedup();
        values
    }
}
