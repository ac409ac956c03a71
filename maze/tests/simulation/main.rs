//! The shipped policy, on simulated nights. Every world is seeded, so a failure repeats.

mod conversations;
mod morning;
mod noise;
mod properties;
mod scheduling;
mod side_lines;
mod timings;
mod troubles;
mod tuner;

use maze_core::model::event::{Event, Launch};
use maze_core::model::experiment::Reason;
use maze_core::sim::{Edit, Ideas, Machine, Night, World};

const MINUTE: i64 = 60_000;

/// A world whose workers propose each of these effects once. Negative is better.
fn listed(effects: &[f64], machine: Machine) -> World {
    let edit = |(version, &effect)| Edit { version, effect, ..Edit::default() };
    World { machine, ..World::new(Ideas::Listed((0..).zip(effects).map(edit).collect()), effects.len() as u64) }
}

fn alone(mut world: World) -> World {
    world.settings.workers.truncate(1);
    world.settings.slots = 1;
    world
}

/// The same world with each of the first few seeds.
fn seeded(world: &World, seeds: u64) -> impl Iterator<Item = World> {
    (0..seeds).map(|seed| World { seed, ..world.clone() })
}

fn launches<'a>(night: &'a Night) -> impl Iterator<Item = &'a Launch> {
    night.journal.iter().filter_map(|event| if let Event::Launched(launch) = event { Some(launch) } else { None })
}

/// By id, without the baseline's.
fn reasons(night: &Night) -> Vec<Reason> {
    let mut experiments: Vec<_> = night.experiments().skip(1).collect();
    experiments.sort_by_key(|experiment| experiment.id);
    experiments.iter().filter_map(|experiment| experiment.reason).collect()
}
