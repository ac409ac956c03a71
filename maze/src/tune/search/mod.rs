//! Bayesian optimisation: fit a Gaussian process to the history, then maximise expected improvement.

mod acquisition;
mod candidates;
mod cholesky;
mod fitting;
mod gaussian_process;
mod goal;
mod history;
mod kernel;
mod training;
mod warp;

use fastrand::Rng;

use super::space::Knob;
use super::{Config, Observation, Outcome, Proposal, Space};
use acquisition::Surrogate;
use candidates::PointSearch;
use goal::Goal;
use history::History;

/// The share of its worth that a proposal keeps if it may leave its category. Only changes to different categories stack.
const WORTH_ACROSS_CATEGORIES: f64 = 0.3;
/// Among several categories each gets few tries, and the model writes off a knob that only matters once another has moved.
/// So a proposal takes this many knobs of its category to matter, whatever the results say.
const FAVOURED_KNOBS: usize = 2;
/// A recommendation goes by scores that are this many standard deviations worse than predicted.
const DOUBT_IN_RECOMMENDING: f64 = 1.0;

/// One value for each knob of the space, in order.
type Point = Vec<f64>;

/// The next configuration to try, which is neither the current one nor any in `history`. `noise` is the standard
/// deviation of one cost.
///
/// It differs from the one that it starts from only in knobs of `category`, unless changing others promises far more. If that has no
/// knobs or is used up, another category stands in. `None` means that the whole space is used up. The same arguments
/// always give the same proposal.
pub fn propose(space: &Space, category: &str, history: &[Observation], noise: f64, seed: u64) -> Option<Proposal> {
    let mut rng = Rng::with_seed(seed);
    let knobs = &space.knobs[..];
    let history = &History::read(&space.knobs, history);
    let mut categories = space.categories();
    rng.shuffle(&mut categories);
    categories.sort_by_key(|other| other != category);
    let has_categories = categories.len() > 1;
    let members = |name: &str| Vec::from_iter((0..knobs.len()).filter(|at| space.category_of(&knobs[*at]) == name));
    let own_knobs = members(categories.first()?);

    let favoured = if has_categories { rng.choose_multiple(own_knobs.clone(), FAVOURED_KNOBS) } else { Vec::new() };
    let surrogate = &Surrogate::fit(knobs, history, noise, &favoured, &mut rng);
    let margin = goal::draw_margin(&mut rng);
    // An exact gain that was too small to be kept is built on, so that several can pass together.
    let start = if noise == 0.0 { history.best() } else { &history.champion };
    let varying = |free: Vec<usize>| Goal::varying(free, start, surrogate, margin);
    let pursue = |goal: Goal, rng: &mut Rng| PointSearch { knobs, history, surrogate, goal: &goal }.best_point(rng);

    let all_knobs = Vec::from_iter(0..knobs.len());
    let mut groups = categories.iter().map(|name| members(name)).chain([all_knobs.clone()]);
    let mut best = groups.find_map(|free| pursue(varying(free)?, &mut rng))?;

    if !surrogate.is_warming_up {
        let across = varying(all_knobs).filter(|_| has_categories);
        let weight = if has_categories { WORTH_ACROSS_CATEGORIES } else { 1.0 };
        let goals = across.into_iter().chain(Goal::rival(knobs, &own_knobs, surrogate, margin, &mut rng));
        let other = goals.filter_map(|goal| pursue(goal, &mut rng)).max_by(|a, b| a.worth.total_cmp(&b.worth));
        best = other.filter(|other| weight * other.worth > best.worth).unwrap_or(best);
    }
    write_proposal(space, category, &best.point)
}

/// The tried configuration that is probably best, and what it is expected to gain over the current one. Under noise that
/// is seldom the one with the best result: the model also weighs the results around each.
pub fn recommend(space: &Space, history: &[Observation], noise: f64, seed: u64) -> Option<(Proposal, f64)> {
    let history = History::read(&space.knobs, history);
    let surrogate = Surrogate::fit(&space.knobs, &history, noise, &[], &mut Rng::with_seed(seed));
    let has_only_costs = |point: &Point| {
        history.trials.iter().all(|trial| trial.point != *point || matches!(trial.outcome, Outcome::Cost(_)))
    };
    let sound = surrogate.ranking.iter().filter(|(point, _)| has_only_costs(point));
    let rated = sound.map(|&(point, _)| (point, surrogate.cost_at(point, DOUBT_IN_RECOMMENDING)));
    let (point, _) = rated.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let gain = surrogate.cost_at(&history.champion, 0.0) - surrogate.cost_at(point, 0.0);
    Some((write_proposal(space, "", point)?, gain))
}

/// Its category is `wanted` if a knob of that changes, and otherwise that of the first which does.
fn write_proposal(space: &Space, wanted: &str, point: &[f64]) -> Option<Proposal> {
    let changed = space.knobs.iter().zip(point).filter(|(knob, value)| knob.value != **value);
    let category = changed.map(|(knob, _)| space.category_of(knob)).min_by_key(|category| *category != wanted)?;
    Some(Proposal { config: write_config(&space.knobs, point)?, category: category.to_owned() })
}

fn write_config(knobs: &[Knob], point: &[f64]) -> Option<Config> {
    let entry = |(knob, &value): (&Knob, &f64)| {
        let literal =
            if value == knob.value { knob.literal.clone() } else { knob.domain.write(value, &knob.literal)? };
        Some((knob.key.clone(), literal))
    };
    knobs.iter().zip(point).map(entry).collect()
}

fn positions(knobs: &[Knob], point: &[f64]) -> Vec<f64> {
    knobs.iter().zip(point).map(|(knob, value)| knob.domain.position(*value)).collect()
}
