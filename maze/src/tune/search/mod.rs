//! Bayesian optimisation: fit a Gaussian process to the history, then maximise expected improvement.

mod acquisition;
mod candidates;
mod cholesky;
mod gaussian_process;
mod history;
mod kernel;
mod training;

use fastrand::Rng;

use super::space::Knob;
use super::{Config, Observation, Proposal, Space};
use acquisition::Surrogate;
use candidates::PointSearch;
use history::History;

/// One value for each knob of the space, in order.
type Point = Vec<f64>;

/// The next configuration to try, which is neither the current one nor any in `history`.
///
/// It differs from the current one only in knobs of `category`. If that has no knobs or is used up, another category
/// stands in; if all are, knobs of several change together, under the category of the first. `None` means that the whole
/// space is used up. The same arguments always give the same proposal.
pub fn propose(space: &Space, category: &str, history: &[Observation], seed: u64) -> Option<Proposal> {
    let mut rng = Rng::with_seed(seed);
    let knobs = &space.knobs[..];
    let history = History::read(knobs, history);
    let surrogate = Surrogate::fit(knobs, &history, &mut rng);

    let mut categories = space.categories();
    rng.shuffle(&mut categories);
    categories.sort_by_key(|other| other != category);
    let members = |name: &String| (0..knobs.len()).filter(|at| space.category_of(&knobs[*at]) == name).collect();
    let mut groups = categories.iter().map(members).chain([(0..knobs.len()).collect::<Vec<_>>()]);
    let point = groups.find_map(|free| PointSearch::new(knobs, &free, &history, &surrogate).best_point(&mut rng))?;

    let (first_changed, _) = knobs.iter().zip(&point).find(|(knob, value)| knob.value != **value)?;
    Some(Proposal { config: write_config(knobs, &point)?, category: space.category_of(first_changed).to_owned() })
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
