//! What the runs of the champion say: how noisy the benchmark is now, and what the champion scores in each place.

use std::collections::BTreeMap;

use super::noise::Noise;
use crate::bounded::keep_latest;
use crate::model::measurement::Place;
use crate::model::scale::Cost;
use crate::stats;

/// Only recent steps count, so the noise follows a machine that gets quieter or busier.
const STEPS_REMEMBERED: usize = 40;
/// Only the latest runs count towards the champion's cost, which bounds how far a drift can bias it.
const RUNS_REMEMBERED: usize = 4;
/// A run this many standard deviations of a pair from another was taken on a machine that had changed, or is an outlier.
const SURPRISE_SDS: f64 = 3.0;
/// The noise of earlier champions is forgotten once it would give steps as small as this champion's less often than this.
const TOO_STEADY_FOR_CHANCE: f64 = 0.02;
/// It is also forgotten once this many steps are typically this many times as large. Fewer could come from one outlier.
const NOISIER_STEPS: usize = 5;
const NOISIER_RATIO: f64 = 2.5;

#[derive(Clone, Debug, Default)]
pub struct ChampionRuns {
    latest: BTreeMap<Place, Vec<Cost>>,
    own_steps: Vec<f64>,
    /// A new champion has few runs, so those of its forerunners stand in until its own contradict them.
    inherited_steps: Vec<f64>,
    noise: Noise,
}

impl ChampionRuns {
    pub fn noise(&self) -> Noise {
        self.noise
    }

    pub fn add(&mut self, place: &Place, cost: Cost) {
        let runs = self.latest.entry(place.clone()).or_default();
        self.own_steps.extend(runs.last().map(|&last| (last - cost).0));
        runs.push(cost);
        keep_latest(runs, RUNS_REMEMBERED);
        keep_latest(&mut self.own_steps, STEPS_REMEMBERED);
        keep_latest(&mut self.inherited_steps, STEPS_REMEMBERED - self.own_steps.len());
        let inherited = if self.differs_from_forerunners() { &[] } else { &self.inherited_steps[..] };
        self.noise = Noise::of_steps(&[inherited, &self.own_steps].concat());
    }

    /// Starts on a new champion, whose runs are then added.
    pub fn succeed(&mut self) {
        if self.differs_from_forerunners() {
            self.inherited_steps.clear();
        }
        self.inherited_steps.append(&mut self.own_steps);
        self.latest.clear();
    }

    /// The champion's cost in a place. `None` if it has no run there, or if only a further run can tell whether the
    /// last was an outlier or the machine has changed.
    pub fn cost_in(&self, place: &Place) -> Option<Cost> {
        let runs = self.latest.get(place)?;
        let last = *runs.last()?;
        let agrees = |run: &&Cost| (**run - last).0.abs() <= SURPRISE_SDS * self.noise.pair_sd;
        let agreeing: Vec<f64> = runs.iter().filter(agrees).map(|run| run.0).collect();
        let is_lone_surprise = agreeing.len() == 1 && runs.len() > 1;
        (!is_lone_surprise).then(|| Cost(stats::mean(&agreeing)))
    }

    fn differs_from_forerunners(&self) -> bool {
        let inherited_sd = Noise::of_steps(&self.inherited_steps).pair_sd;
        let sizes: Vec<f64> = self.own_steps.iter().map(|step| step.abs()).collect();
        // A rounded score repeats by chance, so a repeat counts as a step of the smallest size that the score moves by.
        let moves = self.inherited_steps.iter().map(|step| step.abs()).filter(|&size| size > 0.0);
        let largest = sizes.iter().copied().reduce(f64::max).filter(|&size| size > 0.0);
        let largest = largest.unwrap_or(moves.fold(inherited_sd, f64::min) / 2.0);
        // Near zero, the chance that a normal step is this small is about 0.8 times its size in standard deviations.
        let is_steadier = (0.8 * largest / inherited_sd).powi(sizes.len() as i32) < TOO_STEADY_FOR_CHANCE;
        let is_noisier = sizes.len() >= NOISIER_STEPS && stats::median(&sizes) > NOISIER_RATIO * inherited_sd;
        is_steadier || is_noisier
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(runs: &mut ChampionRuns, values: &[f64]) {
        values.iter().for_each(|&value| runs.add(&Place::Anywhere, Cost(value)));
    }

    #[test]
    fn a_steady_champion_after_a_noisy_one_has_its_own_noise() {
        let mut runs = ChampionRuns::default();
        add(&mut runs, &[100.0, 107.0, 96.0, 103.0, 94.0]);
        runs.succeed();
        assert!(runs.noise().run_sd() > 4.0);
        add(&mut runs, &[50.0, 50.01, 49.99]);
        assert!(runs.noise().run_sd() < 0.02);
    }

    #[test]
    fn a_surprise_is_believed_only_once_it_repeats() {
        let mut runs = ChampionRuns::default();
        add(&mut runs, &[100.0, 101.0, 99.0, 100.0, 101.0, 88.0]);
        assert_eq!(runs.cost_in(&Place::Anywhere), None);
        add(&mut runs, &[89.0]);
        assert_eq!(runs.cost_in(&Place::Anywhere), Some(Cost(88.5)));
        assert_eq!(runs.cost_in(&Place::Slot(1)), None);
    }
}
