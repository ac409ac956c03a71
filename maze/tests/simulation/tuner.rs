//! The tuner, alone and beside agents.

use maze_core::model::event::Event;
use maze_core::model::origin::Origin;
use maze_core::sim::{Ideas, Machine, World};

use crate::launches;

fn tuner_alone(machine: Machine, experiments: u64) -> World {
    let mut world = World { machine, ..World::new(Ideas::Useless, experiments) };
    world.settings.workers.clear();
    world.with_tuner()
}

#[test]
fn it_finds_the_best_value_with_and_without_noise() {
    for machine in [Machine::Exact, Machine::Steady] {
        let gain = tuner_alone(machine, 40).night().score().gain;
        assert!(gain > 13.5, "{gain} on {machine:?}");
    }
}

#[test]
fn it_does_not_crowd_its_tries_round_the_best_value() {
    let world = tuner_alone(Machine::Exact, 60);
    let value = |event: &Event| {
        if let Event::Tuned { to, .. } = event { to.values().next()?.parse::<f64>().ok() } else { None }
    };
    let near_the_best =
        world.night().journal.iter().filter_map(value).filter(|value| (value - 0.3).abs() < 0.003).count();
    assert!(near_the_best <= 3, "{near_the_best}");
}

#[test]
fn a_budget_of_proposals_counts_only_the_agents() {
    let mut world =
        World { machine: Machine::Exact, run_seconds: 5.0, ..World::new(Ideas::Typical(2.0), 0) }.with_tuner();
    world.settings.budget.experiments = None;
    world.settings.budget.proposals = Some(12);
    let night = world.night();
    let of_agents = launches(&night).filter(|launch| matches!(launch.origin, Origin::Agent { .. })).count();
    assert!(of_agents == 12 && launches(&night).any(|launch| launch.origin.is_tuner()), "{of_agents}");
}

#[test]
fn after_a_keep_it_leaves_a_side_line_until_an_agent_takes_that_up_again() {
    let mut world = World {
        machine: Machine::Exact,
        run_seconds: 20.0,
        ..World::new(Ideas::Drawn([vec![30.0; 9], vec![-1.0]].concat()), 0)
    }
    .with_tuner();
    world.settings.budget.experiments = None;
    world.settings.budget.proposals = Some(40);
    world.troubles.empty_promises = 1.0;
    let mut lines_followed_since_keep = Vec::new();
    let mut tries_on_lines = 0;
    for event in world.night().journal {
        match event {
            Event::Finished(finish) if finish.awaits_hook => lines_followed_since_keep.clear(),
            Event::Finished(finish)
                if finish.experiment.side_line() == Some(finish.experiment.id)
                    || finish.experiment.detail.as_ref().is_some_and(|detail| !detail.tuned_beside_agents) =>
            {
                lines_followed_since_keep.extend(finish.experiment.side_line());
            }
            Event::Launched(launch) if launch.origin.is_tuner() && launch.line.is_some() => {
                assert!(lines_followed_since_keep.contains(&launch.line.unwrap()), "#{}", launch.id);
                tries_on_lines += 1;
            }
            _ => {}
        }
    }
    assert!(tries_on_lines > 0);
}
