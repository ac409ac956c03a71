//! A design that starts behind can win, and looking for one costs little.

use maze_core::sim::{Allowance, Ideas, Landscape, Machine, World};

use crate::{launches, seeded};

fn exact(landscape: Landscape, proposals: u64) -> World {
    World { machine: Machine::Exact, ..World::new(Ideas::Landscape(landscape), proposals) }
}

fn total_gain(world: &World, seeds: u64) -> f64 {
    seeded(world, seeds).map(|world| world.night().score().gain).sum()
}

#[test]
fn a_better_design_is_reached_and_no_commit_on_the_way_is_worse_than_its_parent() {
    let world = exact(Landscape::Families, 200);
    let climbed: f64 = seeded(&world, 30).map(|world| world.perfect_gain(Allowance::Proposals(200))).sum();
    assert!(total_gain(&world, 30) > 1.2 * climbed);
    assert!(seeded(&world, 10).all(|world| world.night().score().false_keeps == 0));
}

#[test]
fn empty_promises_cost_under_a_twentieth_of_the_gain() {
    for landscape in [Landscape::Dense, Landscape::Sparse] {
        let honest = exact(landscape, 200);
        let mut boastful = honest.clone();
        boastful.troubles.empty_promises = 0.3;
        assert!(launches(&boastful.night()).any(|launch| launch.line.is_some()));
        assert!(total_gain(&boastful, 20) > 0.95 * total_gain(&honest, 20), "{landscape:?}");
    }
}

#[test]
fn a_line_that_closes_none_of_its_gap_is_dropped_whatever_its_workers_promise() {
    let mut world = World { machine: Machine::Exact, ..World::new(Ideas::Drawn(vec![1.0]), 200) };
    world.troubles.empty_promises = 1.0;
    let night = world.night();
    let lines = Vec::from_iter(launches(&night).filter_map(|launch| launch.line));
    let steps_of = |line| lines.iter().filter(|&other| other == line).count();
    assert_eq!(lines.iter().map(steps_of).max(), Some(9));
}
