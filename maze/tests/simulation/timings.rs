//! Timings whose pairs share a core, and suites.

use maze_core::model::event::Event;
use maze_core::model::experiment::Reason;
use maze_core::search::Pairing;
use maze_core::sim::{Edit, Ideas, Machine, World};

use crate::{listed, reasons, seeded};

/// An effect of 1 is 5% of a timing.
fn timing(effects: &[f64]) -> World {
    let mut world = World { proposal_seconds: 120.0, run_seconds: 1.0, ..listed(effects, Machine::SharedSpells) };
    world.settings.slots = 1;
    world
}

#[test]
fn sharing_a_core_lands_more_small_gains_than_turns_and_in_fewer_runs() {
    let keeps_and_runs = |pairing| {
        let mut world = timing(&[-0.6, 0.0].repeat(5));
        world.settings.pairing = pairing;
        let mut gain = 0.0;
        let mut false_keeps = 0;
        let mut runs = 0;
        for world in seeded(&world, 10) {
            let night = world.night();
            gain += night.score().gain;
            false_keeps += night.score().false_keeps;
            runs += night.runs;
        }
        (gain, false_keeps, runs)
    };
    let (gain, false_keeps, runs) = keeps_and_runs(Pairing::Auto);
    assert!(gain >= 0.9 * 30.0 && false_keeps <= 1, "{gain}, with {false_keeps} false keeps");
    let (gain_in_turns, _, runs_in_turns) = keeps_and_runs(Pairing::Turns);
    assert!(gain > gain_in_turns && runs < runs_in_turns, "{gain_in_turns} in {runs_in_turns} runs, against {runs}");
}

#[test]
fn figures_are_on_the_scale_of_a_run_alone() {
    for world in seeded(&timing(&[-4.0]), 5) {
        let night = world.night();
        let values: Vec<f64> = night.experiments().filter_map(|experiment| experiment.value).collect();
        let true_ratio = (-0.2f64).exp();
        assert!((values[1] / values[0] / true_ratio - 1.0).abs() < 0.04, "{values:?}");
    }
}

#[test]
fn a_gain_from_threads_lands_although_one_core_shows_none_of_it() {
    let threaded = Edit { effect: -14.0, uses_threads: true, ..Edit::default() };
    for world in seeded(&World { ideas: Ideas::Listed(vec![threaded]), ..timing(&[0.0]) }, 5) {
        let night = world.night();
        assert_eq!(reasons(&night), [Reason::Improved]);
        assert!(night.journal.iter().all(|event| !matches!(event, Event::Paired(pair) if pair.is_shared)));
    }
}

#[test]
fn a_gain_of_a_fifth_in_one_benchmark_of_thirty_lands_and_luck_does_not() {
    let world = World { suite: Some(30), ..timing(&[-0.15, 0.0].repeat(4)) };
    let scores: Vec<_> = seeded(&world, 5).map(|world| world.night().score()).collect();
    let gain: f64 = scores.iter().map(|score| score.gain).sum();
    assert!(gain >= 18.0 * 0.15 && scores.iter().map(|score| score.false_keeps).sum::<usize>() <= 1, "{scores:?}");
}
