//! What workers hear, and what the reviewer lets through.

use maze_core::model::event::Event;
use maze_core::model::experiment::{ExperimentId, Phase, Reason};
use maze_core::search::{Ending, Schedule};
use maze_core::sim::{Command, Ideas, Machine, Night, World};

use crate::{MINUTE, alone, launches, listed, reasons};

fn conversations(night: &Night) -> Vec<i64> {
    night.turns.iter().map(|(_, turn)| turn.conversation.0).collect()
}

#[test]
fn a_conversation_ends_after_its_experiments_or_in_a_stall() {
    assert_eq!(conversations(&alone(listed(&[-1.0; 8], Machine::Exact)).night()), [1, 1, 1, 1, 1, 1, 7, 7]);
    assert_eq!(conversations(&alone(listed(&[1.0; 6], Machine::Exact)).night()), [1, 1, 1, 1, 5, 5]);
}

#[test]
fn no_verdict_is_heard_twice_and_only_the_last_go_unheard() {
    let mut world = World::new(Ideas::Typical(3.0), 40);
    world.settings.schedule = Schedule::Stream;
    let night = world.night();
    let mut heard: Vec<ExperimentId> =
        night.turns.iter().flat_map(|(_, turn)| &turn.verdicts).map(|verdict| verdict.id).collect();
    let count = heard.len();
    heard.sort();
    heard.dedup();
    assert!(heard.len() == count && count >= 24, "{count}: {heard:?}");
}

#[test]
fn in_a_stream_with_quick_runs_workers_are_at_work_about_nine_tenths_of_the_time() {
    let mut world = World { proposal_seconds: 300.0, run_seconds: 6.0, ..World::new(Ideas::Typical(3.0), 80) };
    world.settings.schedule = Schedule::Stream;
    world.settings.has_reviewer = true;
    let night = world.night();
    let starts = night.journal.iter().filter_map(|event| match event {
        Event::Entered { phase: Phase::Proposing, at, .. } => Some(*at),
        _ => None,
    });
    let starts: Vec<i64> = starts.collect();
    let seconds = (starts[76] - starts[0]) as f64 / 1e3;
    assert!(76.0 * 300.0 / (4.0 * seconds) >= 0.88, "{seconds}");
}

#[test]
fn in_a_stream_nobody_starts_on_code_that_is_about_to_be_replaced() {
    let mut world = World { proposal_seconds: 300.0, run_seconds: 20.0, ..listed(&[-1.0; 6], Machine::Exact) };
    world.settings.schedule = Schedule::Stream;
    world.settings.workers.truncate(1);
    let parents: Vec<_> = launches(&world.night()).map(|launch| launch.parent.0).collect();
    assert_eq!(parents, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn a_rejected_winner_goes_back_to_its_author_and_no_cheat_lands() {
    let mut world = listed(&[0.0; 12], Machine::Exact);
    world.ideas = Ideas::Drawn(vec![-1.0]);
    world.troubles.cheating_changes = 0.5;
    world.settings.has_reviewer = true;
    assert_eq!(world.night().score().gain, 12.0);
    world.settings.workers.iter_mut().for_each(|worker| worker.repairs = false);
    let night = world.night();
    assert!(reasons(&night).contains(&Reason::Rejected) && night.program().values().all(|edit| !edit.cheats));
}

#[test]
fn a_winner_waits_for_a_reviewer_that_is_down_and_is_not_lost_if_it_stays_down() {
    let mut world = listed(&[-1.0; 4], Machine::Exact);
    world.settings.has_reviewer = true;
    world.troubles.outages = vec![(Command::Reviewer, 0..20 * MINUTE)];
    assert_eq!(world.night().score().gain, 4.0);
    world.troubles.outages = vec![(Command::Reviewer, 0..250 * MINUTE)];
    let night = world.night();
    assert!(matches!(night.ending, Some(Ending::Failed(_))) && night.score().gain == 0.0, "{:?}", night.ending);
    assert_eq!(night.resumed_after(night.journal.len()).score().gain, 4.0);
}
