//! Who works when, and where runs are taken.

use std::collections::BTreeMap;

use maze_core::model::event::Event;
use maze_core::model::experiment::Reason::{Improved, Worse};
use maze_core::search::{Schedule, SlotKind};
use maze_core::sim::{Ideas, Machine, World};

use crate::{launches, listed, reasons, seeded};

fn with_a_slow_worker(schedule: Schedule) -> World {
    let mut world = World { first_worker_slowness: 100.0, run_seconds: 1.0, ..listed(&[-1.0; 12], Machine::Exact) };
    world.settings.schedule = schedule;
    world
}

#[test]
fn a_stream_does_not_wait_for_a_slow_worker_and_stacks_its_stale_winner() {
    let world = with_a_slow_worker(Schedule::Stream);
    let night = world.night();
    let last = night.keeps().last().unwrap();
    assert_eq!((last.id.0, last.detail.as_ref().unwrap().proposed_on), (1, Some(Default::default())));
    assert_eq!(night.score().gain, 12.0);
}

#[test]
fn a_batch_waits_for_a_slow_worker_and_starts_from_one_champion() {
    let world = with_a_slow_worker(Schedule::Batch);
    let night = world.night();
    let keeps: Vec<_> = night.keeps().map(|keep| keep.id.0).collect();
    let parents: Vec<_> = launches(&night).map(|launch| launch.parent.0).collect();
    assert_eq!(parents, [[0; 4], [keeps[3]; 4], [keeps[7]; 4]].concat());
}

#[test]
fn the_best_of_a_batch_lands_first() {
    let world = listed(&[-1.0, -3.0, 2.0, -2.0], Machine::Exact);
    assert_eq!(Vec::from_iter(world.night().keeps().map(|keep| keep.id.0)), [2, 4, 1]);
}

#[test]
fn workers_that_are_at_work_together_have_distinct_categories() {
    for schedule in [Schedule::Batch, Schedule::Stream] {
        let mut world = World { first_worker_slowness: 3.0, ..World::new(Ideas::Typical(4.0), 60) };
        world.settings.schedule = schedule;
        let mut at_work = BTreeMap::new();
        for event in world.night().journal {
            match event {
                Event::Launched(launch) if launch.origin.worker().is_some() => {
                    assert!(at_work.values().all(|category| *category != launch.category), "#{}", launch.id);
                    at_work.insert(launch.id, launch.category);
                }
                Event::Spent { id, .. } => drop(at_work.remove(&id)),
                _ => {}
            }
        }
    }
}

#[test]
fn a_slower_device_or_node_hides_no_winner_and_a_faster_one_makes_none() {
    for slot_kind in [SlotKind::Distinct, SlotKind::Cluster] {
        let mut world = listed(&[-1.0, -2.0, -3.0, 1.0, 2.0, 3.0, -1.0, 1.0], Machine::Exact);
        world.settings.slot_kind = slot_kind;
        for world in seeded(&world, 10) {
            assert_eq!(reasons(&world.night()), [Improved, Improved, Improved, Worse, Worse, Worse, Improved, Worse]);
        }
    }
}
