//! What the summary claims, against the true gain.

use maze_core::knowledge::digest::{Basis, Digest};
use maze_core::model::event::Event;
use maze_core::model::measurement::Purpose;
use maze_core::sim::{Ideas, Machine, Night, World};
use maze_core::summary::{Stretch, Summary, Timelines};

use crate::seeded;

fn headline(night: &Night) -> Stretch {
    let mut digest = Digest::default();
    let mut timelines = Timelines::default();
    night.experiments().for_each(|experiment| digest.add(experiment, None));
    night.journal.iter().for_each(|event| timelines.apply(event));
    Summary::of(&digest, timelines.of("main"), false).totals.remove(0)
}

/// Over the nights that kept something: the mean claim as a multiple of the mean true gain, and the share of the
/// intervals that hold the truth.
fn honesty(world: &World, seeds: u64, basis: Basis) -> (f64, f64) {
    let mut claimed = 0.0;
    let mut gained = 0.0;
    let mut covered = 0.0;
    let mut nights = 0.0;
    for world in seeded(world, seeds) {
        let night = world.night();
        let headline = headline(&night);
        let truth = night.score().gain;
        if headline.steps > 0 {
            assert_eq!(headline.basis == Basis::Verified, basis == Basis::Verified);
            let claim = headline.result.gain();
            claimed += claim.value;
            gained += truth;
            nights += 1.0;
            covered += f64::from((claim.value - truth).abs() <= claim.margin);
        }
    }
    println!("{basis:?}: {:.3} of the true gain, {covered} of {nights} intervals hold it", claimed / gained);
    (claimed / gained, covered / nights)
}

#[test]
fn a_run_with_cheap_measurements_verifies_itself_without_bias() {
    // From one hundred nights to the next, the coverage varies by more than its distance from the limit.
    let (ratio, coverage) =
        honesty(&World { run_seconds: 0.5, ..World::new(Ideas::Typical(1.0), 20) }, 400, Basis::Verified);
    assert!((0.95..1.05).contains(&ratio) && coverage >= 0.9, "{ratio} {coverage}");
}

#[test]
fn a_run_that_cannot_afford_that_still_gives_an_honest_interval() {
    let (ratio, coverage) = honesty(&World::new(Ideas::Typical(1.0), 20), 100, Basis::Search);
    assert!(ratio < 1.3 && coverage >= 0.95, "{ratio} {coverage}");
}

#[test]
fn verifying_takes_under_a_twentieth_of_the_time_and_two_pairs_if_they_agree() {
    for (machine, run_seconds) in [(Machine::Exact, 1.0), (Machine::Steady, 1.0), (Machine::Steady, 4.0)] {
        let world = World { machine, run_seconds, ..World::new(Ideas::Typical(3.0), 60) };
        let night = world.night();
        let runs = Vec::from_iter(night.journal.iter().filter_map(|event| match event {
            Event::Measured(run) if run.purpose == Purpose::Verify => Some(run.seconds),
            _ => None,
        }));
        assert!(runs.len() >= 4 && runs.iter().sum::<f64>() < 0.05 * night.now as f64 / 1e3);
        assert_eq!(runs.len() == 4, matches!(machine, Machine::Exact));
    }
}
