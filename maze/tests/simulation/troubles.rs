//! The machine's faults are not the ideas'.

use maze_core::model::event::Event;
use maze_core::model::experiment::Reason;
use maze_core::model::origin::Origin;
use maze_core::search::{Ending, Schedule};
use maze_core::sim::{Command, Ideas, Intervention, Machine, Night, Troubles, World};

use crate::{MINUTE, launches, listed, reasons, seeded};

#[test]
fn outages_of_every_step_for_a_tenth_of_the_night_cost_under_a_twentieth_of_its_gain() {
    let on_each_machine = |schedule| [(schedule, Machine::Exact), (schedule, Machine::Steady)];
    for (schedule, machine) in [Schedule::Batch, Schedule::Stream].map(on_each_machine).concat() {
        let mut world = World { machine, has_holdout: true, ..World::new(Ideas::Typical(5.0), 80) };
        world.settings.schedule = schedule;
        world.settings.has_checks = true;
        let mut calm_gain = 0.0;
        let mut troubled_gain = 0.0;
        let mut outages_met = 0;
        for mut world in seeded(&world, 12) {
            let (gain, length) = {
                let calm = world.night();
                (calm.score().gain, calm.now)
            };
            let commands = [Command::Benchmark, Command::Checks, Command::Holdout];
            let outage = |(quarter, command)| (command, length * quarter / 4..length * quarter / 4 + length / 30);
            world.troubles.outages = (1..).zip(commands).map(outage).collect();
            let night = world.night();
            assert!(night.experiments().all(|experiment| experiment.value.is_some()), "an idea was blamed: {world:?}");
            outages_met += night.journal.iter().filter(|event| matches!(event, Event::OutageBegan(_))).count();
            calm_gain += gain;
            troubled_gain += night.score().gain;
        }
        assert!(outages_met > 12, "{outages_met}");
        assert!(troubled_gain >= 0.95 * calm_gain, "{troubled_gain} of {calm_gain} in a {schedule:?}, {machine:?}");
    }
}

#[test]
fn an_outage_that_never_ends_pays_no_worker_and_loses_no_proposal() {
    let mut world = listed(&[-1.0; 12], Machine::Exact);
    world.troubles.outages = vec![(Command::Benchmark, 3 * MINUTE + 30_000..250 * MINUTE)];
    let night = world.night();
    assert!(matches!(night.ending, Some(Ending::Failed(_))), "{:?}", night.ending);
    assert_eq!(launches(&night).count(), 4);
    assert_eq!(night.resumed_after(night.journal.len()).score().gain, 12.0);
}

#[test]
fn one_flaky_run_does_not_lose_a_winner() {
    let world =
        World { troubles: Troubles { flaky_runs: 0.02, ..Troubles::default() }, ..listed(&[-1.0; 20], Machine::Exact) };
    let mut flakes = 0;
    for world in seeded(&world, 10) {
        let night = world.night();
        flakes +=
            night.journal.iter().filter(|event| matches!(event, Event::Measured(run) if run.value.is_none())).count();
        assert_eq!(night.score().gain, 20.0, "{:?}", reasons(&night));
    }
    assert!(flakes > 5, "{flakes}");
}

fn with_crashing_winners(experiments: u64) -> World {
    let troubles = Troubles { crashing_changes: 1.0, ..Troubles::default() };
    World { troubles, machine: Machine::Exact, ..World::new(Ideas::Drawn(vec![-1.0]), experiments) }
}

#[test]
fn a_change_that_crashes_is_repaired_by_a_worker_that_can() {
    let mut world = with_crashing_winners(4);
    assert_eq!(reasons(&world.night()), [Reason::Improved; 4]);
    world.settings.workers.iter_mut().for_each(|worker| worker.repairs = false);
    assert_eq!(reasons(&world.night()), [Reason::Failed; 4]);
}

#[test]
fn a_limit_costs_no_experiment_and_a_worker_that_always_fails_stops_the_run() {
    let mut world = listed(&[-1.0; 100], Machine::Exact);
    world.troubles.limited_workers = 0.4;
    assert_eq!(world.night().score().gain, 100.0);
    world.troubles = Troubles { failing_workers: 1.0, ..Troubles::default() };
    let night = world.night();
    assert!(matches!(night.ending, Some(Ending::Failed(_))) && launches(&night).count() <= 12);
}

#[test]
fn a_scorer_that_prints_zero_while_it_is_down_loses_no_proposal() {
    for from in (4..12).map(|minutes| minutes * MINUTE) {
        let mut world = listed(&[-1.0; 12], Machine::Exact);
        world.troubles.outages = vec![(Command::Benchmark, from..from + 20 * MINUTE)];
        world.troubles.outages_score_zero = true;
        assert_eq!(reasons(&world.night()), [Reason::Improved; 12], "from {from}");
    }
}

#[test]
fn a_scorer_that_moves_far_but_still_tells_changes_apart_is_no_outage() {
    let world = listed(&[-1.0; 20], Machine::ShiftsExactly(-600.0));
    let night = world.night();
    assert!(!night.journal.iter().any(|event| matches!(event, Event::OutageBegan(_))));
    // The shift may fall between the runs of one pair.
    assert!(night.score().gain >= 19.0, "{:?}", reasons(&night));
}

#[test]
fn one_broken_kind_of_worker_does_not_end_a_mix() {
    let mut world = listed(&[-1.0; 60], Machine::Exact);
    world.settings.workers[0].kind = 1;
    world.troubles.broken_kind = Some(1);
    let night = world.night();
    assert!(matches!(night.ending, Some(Ending::Stopped(_))), "{:?}", night.ending);
    assert_eq!(night.score().gain, 52.0);
}

#[test]
fn a_change_is_judged_when_its_worker_runs_out_of_time() {
    let mut world = listed(&[-1.0; 12], Machine::Exact);
    world.troubles.overrunning_workers = 1.0;
    assert_eq!(world.night().score().gain, 12.0);
}

#[test]
fn a_limit_during_a_repair_is_waited_out() {
    let mut world = with_crashing_winners(8);
    world.troubles.limited_workers = 0.5;
    assert_eq!(reasons(&world.night()), [Reason::Improved; 8]);
}

#[test]
fn ctrl_c_at_any_time_spends_no_budget_and_costs_no_repair() {
    let mut world = with_crashing_winners(8);
    for at in (0..world.night().now).step_by(20_000) {
        world.interventions = vec![(at, Intervention::CtrlC)];
        let first = world.night();
        let night = first.resumed_after(first.journal.len());
        assert_eq!(night.score().gain, 8.0, "at {at}: {:?}", reasons(&night));
    }
}

#[test]
fn a_retry_that_is_queued_as_the_run_stops_is_judged_when_it_resumes() {
    let mut world = listed(&[1.0; 20], Machine::Exact);
    world.interventions = vec![(10 * MINUTE, Intervention::Stop), (10 * MINUTE, Intervention::Retry)];
    let first = world.night();
    let retries =
        |night: &Night| launches(night).filter(|launch| matches!(launch.origin, Origin::Retry { .. })).count();
    assert_eq!((retries(&first), retries(&first.resumed_after(first.journal.len()))), (0, 1));
}

#[test]
fn a_commit_to_the_branch_opens_a_segment_and_loses_no_gain() {
    let mut world = listed(&[-1.0; 12], Machine::Exact);
    world.interventions = vec![(8 * MINUTE, Intervention::CommitToBranch)];
    let night = world.night();
    assert_eq!(night.experiments().filter(|experiment| experiment.reason == Some(Reason::Baseline)).count(), 2);
    assert_eq!(night.score().gain, 12.0);
}
