//! Makes one number of a suite's: their geometric mean, in which a gain of a tenth counts the same in each.

use crate::formats::{log, units};
use crate::model::event::{Conditions, UsualOutput};
use crate::model::measurement::Units;
use crate::model::metric::{Direction, Metric, Metrics};
use crate::text::round_to_significant;

pub struct Suite<'a> {
    members: &'a [String],
    units: &'a Units,
}

impl<'a> Suite<'a> {
    pub fn new(members: &'a [String], units: &'a Units) -> Self {
        Self { members, units }
    }

    /// It has no members if the metric is one number.
    pub fn of(usual: &'a UsualOutput) -> Self {
        Self::new(&usual.suite, &usual.benchmark)
    }

    /// The unit of the mean: that of the first member which is a time, or else that of the very first, if all convert to it.
    pub fn unit(&self) -> &'a str {
        let all = Vec::from_iter(self.members.iter().map(|name| self.unit_of(name)));
        let first = all.first().copied().unwrap_or_default();
        if all.iter().all(|unit| units::is_time_or_rate(unit)) {
            return all.iter().find(|unit| units::direction_of(unit) == Some(Direction::Lower)).unwrap_or(&first);
        }
        if all.iter().all(|unit| units::convert(1.0, unit, first).is_some()) { first } else { "" }
    }

    /// Among times a rate is inverted, so higher is better only if there is none.
    pub fn direction(&self) -> Option<Direction> {
        let has = |way: &Direction| self.members.iter().any(|name| self.direction_of(name) == Some(*way));
        [Direction::Lower, Direction::Higher].into_iter().find(has)
    }

    /// Whether it is made of times and rates.
    pub fn is_timing(&self) -> bool {
        let is_timing = |name: &'a String| units::involves_time(self.unit_of(name)) || is_named_like_a_timing(name);
        !self.members.is_empty() && self.members.iter().all(is_timing)
    }

    /// The `values` are in the members' own units.
    pub fn mean(&self, values: &Metrics, unit: &str) -> f64 {
        let direction = units::direction_of(unit).or_else(|| self.direction());
        let in_unit = |name: &'a String| {
            let value = values.get(name).copied().unwrap_or(f64::NAN);
            let own = self.unit_of(name);
            if units::is_time_or_rate(own) && units::is_time_or_rate(unit) {
                return units::convert_timing(value, own, unit).unwrap_or(f64::NAN);
            }
            let value = units::convert(value, own, unit).unwrap_or(value);
            if self.direction_of(name).is_some_and(|way| Some(way) != direction) { value.recip() } else { value }
        };
        if let [only] = self.members {
            return in_unit(only);
        }
        let mean = (self.members.iter().map(|name| in_unit(name).ln()).sum::<f64>() / self.members.len() as f64).exp();
        // The mean of 2 and 8 is 4, and not a hair less.
        round_to_significant(mean, 13)
    }

    /// Refuses a goal that would make every member worse. A user who says that they are no timings is believed.
    pub fn check_direction(&self, conditions: &Conditions) -> Result<(), String> {
        let Metric { name, direction } = &conditions.metric;
        let has_unit = |name: &'a String| units::direction_of(self.unit_of(name)).is_some();
        let is_certain =
            self.members.len() > 1 && self.members.iter().all(has_unit) && conditions.timing != Some(false);
        match self.direction() {
            Some(better) if is_certain && better != *direction => Err(format!(
                "metric.direction is \"{direction}\", but by their units {better} is better for the mean of `{name}`. \
                 Set metric.direction = \"{better}\""
            )),
            _ => Ok(()),
        }
    }

    fn unit_of(&self, name: &'a str) -> &'a str {
        let printed = self.units.get(name).map(String::as_str).filter(|unit| !unit.is_empty());
        printed.or_else(|| units::implied_by(name)).unwrap_or_default()
    }

    /// A name is trusted only to tell a time from a rate, since `score_error_paths` may well be a score.
    fn direction_of(&self, name: &'a str) -> Option<Direction> {
        units::direction_of(self.unit_of(name))
            .or_else(|| log::direction_of(name).filter(|_| is_named_like_a_timing(name)))
    }
}

/// Makes a suite's members benchmarks, so that none may become much worse. A member whose unit and name do not say which
/// way is better takes the direction of the `goal`.
pub fn count_members_as_benchmarks(usual: &mut UsualOutput, goal: Option<Direction>) {
    // A member that is alone is the metric itself.
    if usual.suite.len() < 2 {
        return;
    }
    let suite = Suite::new(&usual.suite, &usual.benchmark);
    for name in &usual.suite {
        usual.benchmarks.extend(suite.direction_of(name).or(goal).map(|direction| (name.clone(), direction)));
    }
}

fn is_named_like_a_timing(name: &str) -> bool {
    Metric { name: name.into(), ..Metric::default() }.is_named_like_a_timing()
}
