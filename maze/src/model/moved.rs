//! A secondary metric that a change moved beyond its noise.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::metric::{Direction, share};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    pub name: String,
    pub before: f64,
    pub after: f64,
    /// Which way is better, if its name or its unit says so.
    pub direction: Option<Direction>,
}

impl Moved {
    /// How much worse it got, as a share of the smaller value. With no known direction, any move may be for the worse.
    pub fn harm(&self) -> f64 {
        let loss = match self.direction {
            Some(direction) => -direction.gain(self.before, self.after),
            None => (self.after - self.before).abs(),
        };
        share(loss, self.before.abs().min(self.after.abs()))
    }

    /// Takes in a later move of the same metric. A ratio carries over, since a timing may have drifted in between.
    pub fn extend(&mut self, later: &Self) {
        let has_ratio = self.after != later.before && self.after > 0.0 && later.before > 0.0;
        self.after = if has_ratio { self.after * later.after / later.before } else { later.after };
    }
}

pub fn worst_first(moves: &mut [Moved]) {
    moves.sort_by(|a, b| b.harm().total_cmp(&a.harm()));
}

/// Such as "peak_mb 100 → 9000 (8900% worse)".
impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = [self.before, self.after].map(|value| text::significant(value, 4));
        write!(f, "{} {before} → {after}", text::one_line(&self.name))?;
        match self.direction.filter(|_| self.before != 0.0) {
            Some(direction) => write!(f, " ({})", text::change(direction.relative_gain(self.before, self.after))),
            None => Ok(()),
        }
    }
}

/// The first few, for one line of text.
pub fn in_words(moves: &[Moved], most: usize) -> String {
    text::some_of(&Vec::from_iter(moves.iter().map(Moved::to_string)), most)
}
