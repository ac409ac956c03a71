//! Two values of the metric and the gain between them, in words that always agree with each other.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::metric::{Direction, share};
use crate::stats::Estimate;
use crate::text;

/// The gain is not stored, so it cannot be anything but the difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BeforeAfter {
    pub direction: Direction,
    pub before: f64,
    pub after: f64,
    /// The half-width of the gain's 95% interval.
    pub margin: f64,
}

/// All are rounded at the same decimal place, and the gain and the percentage follow from the rounded values.
#[derive(Debug, PartialEq, Serialize)]
pub struct Words {
    pub before: String,
    pub after: String,
    /// Such as "1.5 ± 0.2".
    pub gain: String,
    /// Such as "3% better". A start of 0 has no percentage, and gives "better by 1.5".
    pub change: String,
}

impl BeforeAfter {
    /// A result that came to `after` by this gain.
    pub fn reaching(direction: Direction, after: f64, gain: Estimate) -> Self {
        Self { direction, before: direction.before_gain(after, gain.value), after, margin: gain.margin }
    }

    pub fn gain(&self) -> Estimate {
        Estimate { value: self.direction.gain(self.before, self.after), margin: self.margin }
    }

    /// The gain as a share of where it started, unless that is 0.
    pub fn relative(&self) -> Option<f64> {
        (self.before != 0.0).then(|| share(self.gain().value, self.before))
    }

    pub fn is_within_noise(&self) -> bool {
        self.margin > 0.0 && self.gain().value.abs() <= self.margin
    }

    pub fn words(&self) -> Words {
        let decimals = self.decimals();
        let round = |number: f64| format!("{number:.decimals$}").parse().unwrap_or(number);
        let shown = Self { before: round(self.before), after: round(self.after), ..*self };
        let gain = round(shown.gain().value);
        let size = text::significant(gain.abs(), 12);
        let change = match shown.relative() {
            Some(relative) => text::change(relative),
            None if gain == 0.0 => text::change(0.0),
            None => format!("{} by {size}", if gain > 0.0 { "better" } else { "worse" }),
        };
        let margin =
            if self.margin > 0.0 { format!(" ± {}", text::significant(self.margin, 2)) } else { String::new() };
        let [before, after] = [shown.before, shown.after].map(|value| text::significant(value, 17));
        Words { before, after, gain: text::significant(gain, 12) + &margin, change }
    }

    /// Enough to show the difference, and beyond that as many as the noise leaves any meaning to.
    fn decimals(&self) -> usize {
        // The decimals that show a number of this size to so many significant digits.
        let showing =
            |size: f64, digits: f64| if size == 0.0 { 0.0 } else { digits - 1.0 - size.abs().log10().floor() };
        let of_values = showing(self.before, 7.0).max(showing(self.after, 7.0));
        let meaningful = if self.margin > 0.0 { showing(self.margin, 2.0) } else { of_values };
        meaningful.max(showing(self.gain().value, 2.0)).clamp(0.0, 340.0) as usize
    }

    /// For JSON that people's programs and the page read: the numbers, with all that follows from them.
    pub fn explained(&self) -> Explained {
        Explained(*self)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Explained(pub BeforeAfter);

impl Serialize for Explained {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields {
            before: f64,
            after: f64,
            gain: f64,
            margin: f64,
            relative: Option<f64>,
            words: Words,
        }
        let result = self.0;
        let fields = Fields {
            before: result.before,
            after: result.after,
            gain: result.gain().value,
            margin: result.margin,
            relative: result.relative(),
            words: result.words(),
        };
        fields.serialize(serializer)
    }
}

/// Such as "100 → 60 (40% better)".
impl fmt::Display for BeforeAfter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Words { before, after, change, .. } = self.words();
        write!(f, "{before} → {after} ({change})")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn lower(before: f64, after: f64, margin: f64) -> BeforeAfter {
        BeforeAfter { direction: Direction::Lower, before, after, margin }
    }

    #[test]
    fn it_shows_the_digits_that_matter() {
        assert_eq!(lower(1000.00004, 1000.00001, 0.0).to_string(), "1000.00004 → 1000.00001 (3e-6% better)");
        assert_eq!(lower(0.1 + 0.2, 0.15, 0.0).to_string(), "0.3 → 0.15 (50% better)");
        assert_eq!(lower(0.0, -2.5, 0.0).to_string(), "0 → -2.5 (better by 2.5)");
        let noisy = lower(10.04321, 8.51234, 0.4321).words();
        assert_eq!([noisy.before, noisy.after, noisy.gain], ["10.04", "8.51", "1.53 ± 0.43"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_printed_gain_is_the_difference_of_the_printed_values(
            (digits, power) in (-10.0..10.0f64, -20..20),
            (step, finer) in (-10.0..10.0f64, 0..11),
            noise in prop::option::of(0.01..10.0f64),
        ) {
            let before = digits * 10f64.powi(power);
            let gain = step * 10f64.powi(power - finer);
            let words = lower(before, before - gain, noise.map_or(0.0, |noise| noise * gain.abs())).words();
            let read = |number: &str| number.split(' ').next().unwrap().parse::<f64>().unwrap();
            let difference = read(&words.before) - read(&words.after);
            prop_assert!(difference != 0.0 && (difference / read(&words.gain) - 1.0).abs() < 0.01, "{words:?}");
        }
    }
}
