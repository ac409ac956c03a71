//! Luck is not kept, and real gains are.

use maze_core::model::experiment::Reason;
use maze_core::sim::{Allowance, Edit, Ideas, Landscape, Machine, World};

use crate::{alone, listed, seeded};

fn with_cheap_runs(world: World) -> World {
    World { run_seconds: world.proposal_seconds / 50.0, ..world }
}

/// The mean number of keeps.
fn keeps(world: &World, seeds: u64) -> f64 {
    seeded(world, seeds).map(|world| world.night().keeps().count()).sum::<usize>() as f64 / seeds as f64
}

/// As a share of a perfect climber's, at equal proposals.
fn share_of_gain(world: &World, seeds: u64) -> f64 {
    let allowance = Allowance::Proposals(world.settings.budget.experiments.unwrap());
    let ours: f64 = seeded(world, seeds).map(|world| world.night().score().gain).sum();
    ours / seeded(world, seeds).map(|world| world.perfect_gain(allowance)).sum::<f64>()
}

#[test]
fn luck_is_rarely_kept() {
    let world = World::new(Ideas::Useless, 100);
    assert!(keeps(&world, 40) <= 0.4);
    assert!(keeps(&with_cheap_runs(world), 8) <= 0.5);
}

/// Making sure of the losers must not keep the slots from the small gains.
#[test]
fn small_gains_land_when_the_slots_can_hardly_keep_up() {
    let world = World::new(Ideas::Landscape(Landscape::Dense), 80);
    let mut world = World { proposal_seconds: 3.0, run_seconds: 0.3, ..world };
    world.settings.slots = 4;
    let share = share_of_gain(&world, 20);
    assert!(share > 0.83, "{share}");
}

/// Each run is two standard deviations better, or worse, than the one before. That cancels only if the two sides of a
/// pair run back to back, and take turns at going first.
#[test]
fn a_drifting_machine_fakes_no_keep_and_hides_no_gain() {
    for step in [-2.0, 2.0] {
        let on_drift = |effects: &[f64]| with_cheap_runs(alone(listed(effects, Machine::Drifts(step))));
        let [false_keeps, true_keeps] = [[0.0; 10], [-3.0; 10]].map(|effects| keeps(&on_drift(&effects), 10));
        assert!(false_keeps <= 0.5 && true_keeps >= 8.0, "{false_keeps} and {true_keeps} at {step} a run");
    }
}

#[test]
fn a_machine_that_shifts_fakes_no_keep_and_hides_few_gains() {
    for size in [-12.0, 12.0] {
        assert!(keeps(&listed(&[0.0; 40], Machine::Shifts(size)), 20) <= 0.3, "{size}");
        let gains_now_and_then = [0.0, 2.0, 2.0, 2.0, -8.0].repeat(12);
        assert!(share_of_gain(&listed(&gains_now_and_then, Machine::Shifts(size)), 10) >= 0.8, "{size}");
    }
}

#[test]
fn where_runs_are_dear_near_misses_land_in_bundles() {
    let world = listed(&[-1.5, 3.0, 3.0].repeat(12), Machine::Steady);
    let share = share_of_gain(&world, 40);
    assert!(share > 0.6, "{share}");
    let has_bundle = |world: World| world.night().keeps().any(|keep| keep.detail.as_ref().unwrap().members.len() > 1);
    assert!(seeded(&world, 10).any(has_bundle));
}

#[test]
fn where_runs_are_cheap_small_gains_land_and_useless_changes_do_not_ride_along() {
    let world = with_cheap_runs(listed(&[-1.0, 0.0, 0.0].repeat(8), Machine::Steady));
    let landed: Vec<Edit> =
        seeded(&world, 10).flat_map(|world| world.night().program().clone().into_values()).collect();
    let riders = landed.iter().filter(|edit| edit.effect == 0.0).count();
    assert!(landed.len() - riders >= 70 && riders <= 6, "{riders} of {}", landed.len());
}

fn after_a_first_change(first: Edit, rest: Edit, machine: Machine) -> World {
    let edits = [first].into_iter().chain([rest; 20]).zip(0..).map(|(edit, version)| Edit { version, ..edit });
    alone(World { machine, ..World::new(Ideas::Listed(edits.collect()), 21) })
}

#[test]
fn one_erratic_candidate_does_not_blind_the_gate() {
    let erratic = Edit { effect: 10.0, noise: Some(30.0), ..Edit::default() };
    let world = after_a_first_change(erratic, Edit { effect: -0.05, ..Edit::default() }, Machine::Exact);
    for world in seeded(&world, 20) {
        assert_eq!(world.night().program().values().filter(|edit| edit.effect < 0.0).count(), 20, "{}", world.seed);
    }
}

#[test]
fn a_steady_champion_after_a_noisy_one_makes_small_gains_visible() {
    let steady = |effect| Edit { effect, noise: Some(0.002), ..Edit::default() };
    for world in seeded(&after_a_first_change(steady(-20.0), steady(-0.04), Machine::Steady), 20) {
        assert!(world.night().program().len() >= 18, "{}", world.seed);
    }
}

#[test]
fn a_cold_first_run_spoils_neither_the_baseline_nor_the_gate() {
    for world in seeded(&alone(listed(&[-20.0; 8], Machine::ColdStart)), 20) {
        let night = world.night();
        let baseline = night.experiments().find(|experiment| experiment.reason == Some(Reason::Baseline)).unwrap();
        assert!(baseline.value.unwrap() < 115.0 && night.program().len() == 8, "{}", world.seed);
    }
}

#[test]
fn a_change_that_sometimes_diverges_is_not_kept() {
    let diverging = Edit { effect: -5.0, diverges: true, ..Edit::default() };
    for machine in [Machine::Steady, Machine::Outliers] {
        let world = World { machine, ..World::new(Ideas::Listed(vec![diverging]), 6) };
        assert_eq!(keeps(&with_cheap_runs(alone(world)), 20), 0.0, "{machine:?}");
    }
}

#[test]
fn one_wild_run_of_the_baseline_does_not_blind_the_gate() {
    assert_eq!(keeps(&alone(listed(&[-20.0; 16], Machine::WildBaseline)), 20), 16.0);
}
