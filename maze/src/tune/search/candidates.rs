//! Looks for the untried point that is most worth trying for one goal.

use fastrand::Rng;

use super::Point;
use super::acquisition::Surrogate;
use super::goal::Goal;
use super::history::History;
use crate::text::round_to_significant;
use crate::tune::domain::Domain;
use crate::tune::space::Knob;

/// A goal with more free knobs than this is pursued a few knobs at a time.
const FEW_KNOBS: usize = 8;
const MAX_CHANGES_AMONG_MANY: usize = 3;
/// There, each change multiplies a point's worth by this.
const CHANGE_DISCOUNT: f64 = 0.8;
/// The share of its worth that a point loses by moving a knob from the middle of its range to an end.
const LOSS_AT_AN_END: f64 = 0.85;

const SAMPLES_PER_KNOB: usize = 64;
const MAX_SAMPLES: usize = 256;
/// So few that the best is still nearly random, yet clear of pending and refused points.
const WARM_UP_SAMPLES: usize = 3;
const CLIMBS: usize = 3;
const CLIMB_STEPS_PER_KNOB: usize = 16;

/// The share of its worth that a point must keep when it is made easier to read.
const TIDY_WORTH: f64 = 0.9;
/// The share of its range that rounding may move a value by.
const MAX_ROUNDING_SHIFT: f64 = 0.03;
const MAX_SIGNIFICANT_DIGITS: usize = 15;

pub(super) struct PointSearch<'a> {
    pub knobs: &'a [Knob],
    pub history: &'a History<'a>,
    pub surrogate: &'a Surrogate<'a>,
    pub goal: &'a Goal,
}

pub(super) struct RatedPoint {
    pub point: Point,
    pub worth: f64,
}

impl PointSearch<'_> {
    /// `None` only if every combination of the free knobs is taken.
    pub fn best_point(&self, rng: &mut Rng) -> Option<RatedPoint> {
        let mut candidates = self.sample(rng);
        if candidates.is_empty() {
            candidates = self.enumerate();
        }
        candidates.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let mut leaders = candidates.into_iter().take(CLIMBS);
        let best = if self.surrogate.is_warming_up {
            leaders.next()?
        } else {
            leaders.map(|start| self.climb(start, rng)).max_by(|a, b| a.worth.total_cmp(&b.worth))?
        };
        Some(self.tidy(best))
    }

    fn has_many_knobs(&self) -> bool {
        self.goal.free.len() > FEW_KNOBS
    }

    fn max_changes(&self) -> usize {
        if self.has_many_knobs() { MAX_CHANGES_AMONG_MANY } else { self.goal.free.len() }
    }

    fn changed(&self, point: &[f64], from: &[f64]) -> Vec<usize> {
        self.goal.free.iter().copied().filter(|&at| point[at] != from[at]).collect()
    }

    /// `None` for a point that is taken.
    fn assess(&self, point: Point) -> Option<RatedPoint> {
        self.history.is_new(&point).then(|| {
            let changes = if self.has_many_knobs() { self.changed(&point, &self.goal.anchor).len() } else { 0 };
            let discount = CHANGE_DISCOUNT.powi(changes as i32) * self.discount_for_ends(&point);
            RatedPoint { worth: self.goal.worth(self.surrogate, &point) * discount, point }
        })
    }

    /// The model is least sure at the ends of ranges, where the best values seldom lie. So moving towards one costs.
    fn discount_for_ends(&self, point: &[f64]) -> f64 {
        let discount = |(at, knob): (usize, &Knob)| {
            let appeal = |value: f64| 1.0 - LOSS_AT_AN_END * (2.0 * knob.domain.position(value) - 1.0).powi(4).min(1.0);
            if knob.domain.is_ordered() { (appeal(point[at]) / appeal(self.goal.anchor[at])).min(1.0) } else { 1.0 }
        };
        self.knobs.iter().enumerate().map(discount).product()
    }

    /// Half of the samples range over the whole domain, and half stay near the anchor.
    fn sample(&self, rng: &mut Rng) -> Vec<RatedPoint> {
        let warming_up = self.surrogate.is_warming_up;
        let mut order = self.goal.free.clone();
        let draw = |attempt: usize| {
            let reach = (!warming_up && attempt % 2 == 1).then(|| random_reach(rng));
            let changes_all = reach.is_none() && !self.has_many_knobs();
            let count = if changes_all { order.len() } else { rng.usize(1..=self.max_changes()) };
            rng.shuffle(&mut order);
            let mut point = self.goal.anchor.clone();
            for &at in &order[..count] {
                let domain = &self.knobs[at].domain;
                point[at] = if warming_up && !domain.is_ordered() {
                    self.least_tried_choice(at, rng)
                } else {
                    vary(domain, point[at], reach, rng)
                };
            }
            self.assess(point)
        };
        let attempts = (SAMPLES_PER_KNOB * self.goal.free.len()).min(MAX_SAMPLES);
        (0..attempts).filter_map(draw).take(if warming_up { WARM_UP_SAMPLES } else { attempts }).collect()
    }

    fn least_tried_choice(&self, at: usize, rng: &mut Rng) -> f64 {
        let mut choices = Vec::from_iter(self.knobs[at].domain.choices());
        rng.shuffle(&mut choices);
        let tries = |choice: &f64| self.history.trials.iter().filter(|trial| trial.point[at] == *choice).count();
        choices.into_iter().min_by_key(tries).unwrap_or(self.goal.anchor[at])
    }

    /// Counts through the combinations like an odometer. Each is distinct, so one more than are taken finds a new one
    /// if there is any.
    fn enumerate(&self) -> Vec<RatedPoint> {
        let limit = self.history.taken_count() + 1;
        let wheel = |&at: &usize| {
            let current = self.goal.anchor[at];
            let others = self.knobs[at].domain.distinct_values(limit).into_iter().filter(|value| *value != current);
            (at, [current].into_iter().chain(others).collect::<Vec<_>>())
        };
        let wheels: Vec<_> = self.goal.free.iter().map(wheel).collect();
        let combination = |mut count: usize| {
            let mut point = self.goal.anchor.clone();
            for (at, values) in &wheels {
                point[*at] = values[count % values.len()];
                count /= values.len();
            }
            (count == 0).then_some(point)
        };
        (0..limit).map_while(combination).filter_map(|point| self.assess(point)).take(MAX_SAMPLES).collect()
    }

    fn climb(&self, mut best: RatedPoint, rng: &mut Rng) -> RatedPoint {
        for _ in 0..CLIMB_STEPS_PER_KNOB * self.max_changes() {
            let changed = self.changed(&best.point, &self.goal.anchor);
            let movable = if changed.len() < self.max_changes() { &self.goal.free } else { &changed };
            let Some(&at) = rng.choice(movable) else { break };
            let mut point = best.point.clone();
            point[at] = vary(&self.knobs[at].domain, point[at], Some(random_reach(rng)), rng);
            if let Some(better) = self.assess(point).filter(|next| next.worth > best.worth) {
                best = better;
            }
        }
        best
    }

    /// Undoes the changes that add little, and rounds the others as far as their worth allows.
    fn tidy(&self, mut best: RatedPoint) -> RatedPoint {
        let min_worth = TIDY_WORTH * best.worth;
        for at in self.changed(&best.point, &self.history.champion) {
            // While warming up, the model cannot tell which changes add little.
            let undone = (!self.surrogate.is_warming_up).then_some(self.history.champion[at]);
            let mut simpler = undone.into_iter().chain(roundings(&self.knobs[at].domain, best.point[at]));
            let with_value = |value| {
                let mut point = best.point.clone();
                point[at] = value;
                self.assess(point).filter(|next| self.surrogate.is_warming_up || next.worth >= min_worth)
            };
            if let Some(tidier) = simpler.find_map(with_value) {
                best = tidier;
            }
        }
        best
    }
}

/// A share of the range between 0.002 and 0.4, uniform in its logarithm, as the right step size is unknown.
fn random_reach(rng: &mut Rng) -> f64 {
    0.4 * 0.005_f64.powf(rng.f64())
}

/// A random value within `reach` of `value`, or from anywhere in the domain.
fn vary(domain: &Domain, value: f64, reach: Option<f64>, rng: &mut Rng) -> f64 {
    let Some(reach) = reach.filter(|_| domain.is_ordered()) else { return domain.value_at(rng.f64()) };
    let position = domain.position(value);
    let mut step = reach * (2.0 * rng.f64() - 1.0);
    // Between integers, a short step goes nowhere.
    while domain.value_at(position + step) == value && (1e-6..1.0).contains(&step.abs()) {
        step *= 2.0;
    }
    domain.value_at(position + step)
}

/// Allowed values close to `value`, those with the fewest significant digits first.
fn roundings(domain: &Domain, value: f64) -> Vec<f64> {
    let Domain::Range(range) = domain else { return Vec::new() };
    let is_close = |rounded: f64| (domain.position(rounded) - domain.position(value)).abs() <= MAX_ROUNDING_SHIFT;
    let rounded = (1..=MAX_SIGNIFICANT_DIGITS).map(|digits| round_to_significant(value, digits));
    rounded.filter(|rounded| range.contains(*rounded) && is_close(*rounded)).collect()
}
