//! What the runs of the champions say: how noisy the benchmark is now, and what each scores in each place.

use std::collections::BTreeMap;

use super::noise::Noise;
use super::outliers::Usual;
use crate::bounded::keep_latest;
use crate::model::experiment::ExperimentId;
use crate::model::measurement::Place;
use crate::model::scale::Cost;
use crate::stats;

/// Only recent steps count, so the noise follows a machine that gets quieter or busier.
const STEPS_REMEMBERED: usize = 40;
/// Only the latest runs count towards a champion's cost, which bounds how far a drift can bias it.
const RUNS_REMEMBERED: usize = 4;
/// The noise of earlier champions is forgotten once it would give steps as small as this champion's less often than this.
const TOO_STEADY_FOR_CHANCE: f64 = 0.02;

#[derive(Clone, Debug, Default)]
pub struct ChampionRuns {
    champion: ExperimentId,
    latest: BTreeMap<(ExperimentId, Place), Vec<Cost>>,
    own_steps: Vec<f64>,
    /// A new champion has few runs, so those of its forerunners stand in until its own contradict them.
    inherited_steps: Vec<f64>,
    noise: Noise,
}

impl ChampionRuns {
    pub fn noise(&self) -> Noise {
        self.noise
    }

    /// Takes a run of the champion `id`, past or present.
    pub fn add(&mut self, id: ExperimentId, place: &Place, cost: Cost) {
        let runs = self.latest.entry((id, place.clone())).or_default();
        let step = runs.last().map(|&last| (last - cost).0);
        runs.push(cost);
        keep_latest(runs, RUNS_REMEMBERED);
        self.own_steps.extend(step.filter(|_| id == self.champion));
        keep_latest(&mut self.own_steps, STEPS_REMEMBERED);
        keep_latest(&mut self.inherited_steps, STEPS_REMEMBERED - self.own_steps.len());
        let inherited = if self.is_steadier_than_forerunners() { &[] } else { &self.inherited_steps[..] };
        self.noise = Noise::of_steps(&[inherited, &self.own_steps].concat());
    }

    /// Starts on a new champion, whose runs are then added. Those of an earlier one are kept only if `is_needed`.
    pub fn succeed(&mut self, champion: ExperimentId, is_needed: impl Fn(ExperimentId) -> bool) {
        if self.is_steadier_than_forerunners() {
            self.inherited_steps.clear();
        }
        self.inherited_steps.append(&mut self.own_steps);
        self.latest.retain(|(id, _), _| is_needed(*id));
        self.champion = champion;
    }

    /// `None` if it has no run there. Runs far from its last were taken before the machine changed.
    pub fn cost_in(&self, id: ExperimentId, place: &Place) -> Option<Cost> {
        let runs = self.latest.get(&(id, place.clone()))?;
        let last = runs.last()?.0;
        let usual = Usual::of(&[last], self.noise.pair_sd.max(f64::MIN_POSITIVE));
        let agreeing: Vec<f64> = runs.iter().map(|run| run.0).filter(|&run| !usual.is_far(run)).collect();
        Some(Cost(stats::mean(&agreeing)))
    }

    fn is_steadier_than_forerunners(&self) -> bool {
        let inherited_sd = Noise::of_steps(&self.inherited_steps).pair_sd;
        // A rounded score repeats by chance, so a repeat counts as a step of the smallest size that the score moves by.
        let moves = self.inherited_steps.iter().map(|step| step.abs()).filter(|&size| size > 0.0);
        let largest_move = self.own_steps.iter().map(|step| step.abs()).reduce(f64::max).filter(|&size| size > 0.0);
        let largest = largest_move.unwrap_or(moves.fold(inherited_sd, f64::min) / 2.0);
        // Near zero, the chance that a normal step is this small is about 0.8 times its size in standard deviations.
        (0.8 * largest / inherited_sd).powi(self.own_steps.len() as i32) < TOO_STEADY_FOR_CHANCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASELINE: ExperimentId = ExperimentId(0);
    const KEEP: ExperimentId = ExperimentId(1);

    fn add(runs: &mut ChampionRuns, id: ExperimentId, values: &[f64]) {
        values.iter().for_each(|&value| runs.add(id, &Place::Anywhere, Cost(value)));
    }

    fn noise_after_a_noisy_baseline(values: &[f64]) -> f64 {
        let mut runs = ChampionRuns::default();
        add(&mut runs, BASELINE, &[100.0, 107.0, 96.0, 103.0, 94.0]);
        runs.succeed(KEEP, |_| true);
        add(&mut runs, KEEP, values);
        runs.noise().run_sd()
    }

    #[test]
    fn a_new_champion_has_its_forerunners_noise_until_it_is_too_steady_for_that() {
        assert!(noise_after_a_noisy_baseline(&[50.0, 53.0, 49.0]) > 4.0);
        assert!(noise_after_a_noisy_baseline(&[50.0, 50.01, 49.99]) < 0.02);
    }

    #[test]
    fn a_few_repeats_of_a_rounded_score_do_not_make_it_exact() {
        assert!(noise_after_a_noisy_baseline(&[50.0; 3]) > 4.0);
        assert_eq!(noise_after_a_noisy_baseline(&[50.0; 6]), 0.0);
    }

    #[test]
    fn runs_from_before_the_machine_changed_do_not_count() {
        let mut runs = ChampionRuns::default();
        add(&mut runs, BASELINE, &[100.0, 101.0, 99.0, 100.0, 101.0, 88.0, 89.0]);
        assert_eq!(runs.cost_in(BASELINE, &Place::Anywhere), Some(Cost(88.5)));
        assert_eq!(runs.cost_in(BASELINE, &Place::Slot(1)), None);
    }

    #[test]
    fn an_earlier_champions_runs_are_kept_while_they_are_needed_and_say_nothing_of_the_noise() {
        let mut runs = ChampionRuns::default();
        add(&mut runs, BASELINE, &[100.0; 3]);
        runs.succeed(KEEP, |id| id == BASELINE);
        add(&mut runs, BASELINE, &[120.0]);
        assert_eq!((runs.cost_in(BASELINE, &Place::Anywhere), runs.noise().has_varied), (Some(Cost(120.0)), false));
        runs.succeed(ExperimentId(2), |_| false);
        assert_eq!(runs.cost_in(BASELINE, &Place::Anywhere), None);
    }
}
