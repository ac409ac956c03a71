//! What holds for every night, whatever its settings and whatever goes wrong.

use std::time::Duration;

use maze_core::files::Durability;
use maze_core::formats::journal::Journal;
use maze_core::formats::log::Hints;
use maze_core::model::event::Event;
use maze_core::model::experiment::{DEFAULT_RUN, ExperimentId, Reason, Status};
use maze_core::model::measurement::Purpose;
use maze_core::model::scale::Value;
use maze_core::search::{Ending, Schedule, SlotKind};
use maze_core::sim::{Command, Ideas, Intervention, Landscape, Machine, Night, Troubles, World};
use maze_core::store::{Sources, Store};

use crate::launches;

fn any_world(seed: u64, experiments: u64) -> World {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let ideas =
        [Ideas::Typical(4.0), Ideas::Overlapping(4.0), Ideas::Conflicting(4.0), Ideas::Landscape(Landscape::Families)];
    let machines =
        [Machine::Exact, Machine::Steady, Machine::Outliers, Machine::Coarse, Machine::Spells, Machine::WildBaseline];
    let mut world = World {
        seed,
        machine: rng.choice(machines).unwrap(),
        run_seconds: rng.choice([5.0, 60.0, 200.0]).unwrap(),
        first_worker_slowness: rng.choice([1.0, 5.0]).unwrap(),
        has_holdout: rng.bool(),
        probes: rng.usize(..3),
        ..World::new(rng.choice(ideas).unwrap(), experiments)
    };
    let settings = &mut world.settings;
    settings.workers.truncate(rng.usize(1..=4));
    settings.schedule = rng.choice([Schedule::Batch, Schedule::Stream]).unwrap();
    settings.slots = rng.usize(1..=4);
    settings.slot_kind = rng.choice([SlotKind::Alike, SlotKind::Distinct, SlotKind::Cluster]).unwrap();
    settings.has_checks = rng.bool();
    settings.promotion.confirm = rng.u8(..10) > 0;
    settings.promotion.max_runs = (rng.u8(..5) == 0).then(|| rng.usize(2..12));
    match rng.u8(..10) {
        0 => settings.budget.time = Some(Duration::from_secs(rng.u64(600..2000))),
        1 => settings.budget.usd = Some(rng.u8(1..20).into()),
        2 => settings.budget.patience = Some(rng.u64(1..10)),
        3 => settings.budget.target = Some(Value(990.0)),
        _ => {}
    }
    // The baseline has been measured by then.
    let after_baseline = (world.run_seconds * 24e3) as i64;
    let outage = |command| {
        let from = after_baseline + rng.i64(0..1_000_000);
        (command, from..from + rng.i64(0..1_000_000))
    };
    let outages = [Command::Benchmark, Command::Checks, Command::Holdout].map(outage).into();
    let troubles = Troubles {
        outages,
        flaky_runs: 0.05,
        crashing_changes: 0.1,
        failing_workers: 0.1,
        limited_workers: 0.1,
        empty_promises: 0.2,
        outages_score_zero: rng.bool(),
        overrunning_workers: 0.05,
        ..Troubles::default()
    };
    let world = if rng.u8(..8) == 0 { world.with_tuner() } else { world };
    World { troubles: if rng.u8(..4) > 0 { troubles } else { Troubles::default() }, ..world }
}

fn assert_one_verdict_each(night: &Night, context: &str) {
    let launched: Vec<ExperimentId> = launches(night).map(|launch| launch.id).collect();
    let judged = night.experiments().filter(|experiment| experiment.reason != Some(Reason::Baseline));
    let mut judged: Vec<ExperimentId> = judged.map(|experiment| experiment.id).collect();
    judged.sort_unstable();
    assert_eq!(launched, judged, "{context}");
}

/// The keeps form one chain from the baseline, and the branch ends at the last.
fn assert_no_keep_is_lost(night: &Night, context: &str) {
    let path: Vec<_> = night.experiments().filter(|experiment| experiment.status == Status::Keep).collect();
    assert!(path.array_windows().all(|[parent, child]| child.parent == Some(parent.id)), "{context}");
    assert_eq!(night.moves.last().unwrap().1.as_str(), path.last().unwrap().commit, "{context}");
}

fn proposals(night: &Night) -> u64 {
    let is_waived =
        |id| night.journal.iter().any(|event| matches!(event, Event::Waived { id: waived } if *waived == id));
    launches(night).filter(|launch| launch.origin.worker().is_some() && !is_waived(launch.id)).count() as u64
}

#[test]
fn every_night_ends_and_never_while_budget_is_left() {
    for seed in 0..400 {
        let world = any_world(seed, 24);
        let night = world.night();
        let context = format!("{world:?}");
        let is_out_of_time = world.settings.budget.time.is_some_and(|time| night.now >= time.as_millis() as i64);
        match &night.ending {
            Some(Ending::Stopped(why)) => {
                let is_spent = ["is spent", "is reached", "no keep"].iter().any(|words| why.contains(words));
                assert!(is_spent, "{why}: {context}");
            }
            Some(Ending::Failed(why)) if is_out_of_time => assert!(why.contains("could not be measured"), "{context}"),
            other => panic!("{other:?}: {context}"),
        }
        assert_one_verdict_each(&night, &context);
        assert_no_keep_is_lost(&night, &context);
    }
}

#[test]
fn a_run_resumed_from_any_prefix_gives_each_launch_one_verdict_and_loses_no_keep() {
    for seed in 0..12 {
        let mut world = any_world(seed, 6);
        // Cheaper runs would only make the journal longer.
        world.proposal_seconds = 2.0 * world.run_seconds;
        world.first_worker_slowness = 2.0;
        world.settings.budget.time = None;
        world.ideas = Ideas::Drawn(vec![-8.0, -2.0, -2.0, 1.0]);
        let whole = world.night();
        for events in 0..=whole.journal.len() {
            let night = whole.resumed_after(events);
            let context = format!("after {events} events of {world:?}");
            assert!(matches!(night.ending, Some(Ending::Stopped(_))), "{:?} {context}", night.ending);
            assert_one_verdict_each(&night, &context);
            assert_no_keep_is_lost(&night, &context);
            assert!(proposals(&night) <= 6, "{context}");
        }
    }
}

#[test]
fn whatever_the_user_does_each_launch_gets_one_verdict_and_the_resumed_run_ends() {
    use Intervention::{CommitToBranch, CtrlC, Retry, Stop};
    for seed in 600..720 {
        let mut world = any_world(seed, 16);
        world.troubles.outages.clear();
        let length = world.night().now;
        let rng = &mut fastrand::Rng::with_seed(seed);
        let last = rng.choice([Stop, CtrlC]).unwrap();
        world.interventions = [Retry, CommitToBranch, Retry, last].map(|deed| (rng.i64(0..length), deed)).into();
        let context = format!("{world:?}");
        let first = world.night();
        assert!(first.ending.is_some(), "{context}");
        assert_one_verdict_each(&first, &context);
        let second = first.resumed_after(first.journal.len());
        assert!(matches!(second.ending, Some(Ending::Stopped(_))), "{:?} {context}", second.ending);
        assert_one_verdict_each(&second, &context);
        assert!(proposals(&second) <= 16, "{context}");
    }
}

#[test]
fn every_figure_that_is_reported_lies_within_what_was_measured() {
    for seed in 800..950 {
        let mut world = any_world(seed, 16);
        world.troubles.diverging_changes = 0.2;
        let night = world.night();
        let runs = Vec::from_iter(night.journal.iter().filter_map(|event| match event {
            Event::Measured(run) => Some((run.id, run.purpose, run.value?.0)),
            _ => None,
        }));
        let is_within = |figure: f64, values: &[f64]| {
            values.iter().any(|&value| value <= figure + 1e-9) && values.iter().any(|&value| value >= figure - 1e-9)
        };
        for experiment in night.experiments() {
            let Some(result) = experiment.comparison() else { continue };
            let values = |purposes: &[Purpose]| {
                Vec::from_iter(
                    runs.iter().filter(|run| run.0 == experiment.id && purposes.contains(&run.1)).map(|run| run.2),
                )
            };
            assert!(is_within(result.after, &values(&[Purpose::Screen, Purpose::Confirm])), "{experiment:?} {world:?}");
            let has_own_pairs = experiment.status == Status::Keep && world.settings.promotion.confirm;
            let of_rival =
                if has_own_pairs { values(&[Purpose::Champion]) } else { runs.iter().map(|run| run.2).collect() };
            assert!(is_within(result.before, &of_rival), "{experiment:?} {world:?}");
        }
    }
}

#[test]
fn the_branch_moves_only_to_changes_that_passed_every_test() {
    let mut keeps = 0;
    for seed in 200..350 {
        let world = any_world(seed, 24);
        let night = world.night();
        for (journal_length, commit) in &night.moves[1..] {
            let journal = &night.journal[..*journal_length];
            let kept = journal.iter().find_map(|event| match event {
                Event::Finished(finish) if finish.experiment.commit == commit.as_str() => Some(&finish.experiment),
                _ => None,
            });
            let kept = kept.filter(|kept| kept.status == Status::Keep).unwrap_or_else(|| panic!("{world:?}"));
            let Some(parent) = kept.parent else { continue };
            let was_paired = journal
                .iter()
                .any(|event| matches!(event, Event::Paired(pair) if pair.id == kept.id && pair.champion_id == parent));
            let had = |purpose| {
                journal
                    .iter()
                    .any(|event| matches!(event, Event::Measured(run) if run.id == kept.id && run.purpose == purpose))
            };
            assert!(was_paired || !world.settings.promotion.confirm, "{world:?}");
            assert_eq!([had(Purpose::Checks), had(Purpose::Holdout)], [world.settings.has_checks, world.has_holdout]);
            keeps += 1;
        }
        assert!(night.program().values().all(|edit| !edit.crashes), "{world:?}");
    }
    assert!(keeps > 150, "{keeps}");
}

#[test]
fn budgets_hold() {
    for seed in 350..550 {
        let world = any_world(seed, 24);
        let night = world.night();
        let limits = &world.settings.budget;
        assert!(proposals(&night) <= 24, "{world:?}");
        let details = || night.experiments().filter_map(|experiment| experiment.detail.as_ref());
        let usd: f64 = details().filter_map(|detail| detail.usage.usd).sum();
        assert!(limits.usd.is_none_or(|limit| usd <= limit), "${usd} in {world:?}");
        let last_launch =
            launches(&night).filter(|launch| launch.origin.worker().is_some()).map(|launch| launch.at).max();
        assert!(limits.time.is_none_or(|limit| last_launch < Some(limit.as_millis() as i64)), "{world:?}");
        for launch in launches(&night) {
            let is_its_pair = |event: &&Event| matches!(event, Event::Paired(pair) if pair.id == launch.id);
            let pairs = night.journal.iter().filter(is_its_pair).count();
            assert!(world.settings.promotion.max_runs.is_none_or(|most| pairs < most), "#{} in {world:?}", launch.id);
        }
    }
}

#[test]
fn a_database_that_followed_a_run_equals_one_rebuilt_from_its_journal() {
    for seed in 0..12 {
        let world = any_world(seed, 12);
        let night = world.night();
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("results.tsv");
        let path = folder.path().join("journal.jsonl");
        let hints = &Hints::default();
        let categories = Some(&world.settings.categories);
        let sources = Sources { log: &log, journal: Some(&path), hints, categories, unfiltered: None };
        let [mut follower, mut rebuilt] = [(); 2].map(|()| Store::in_memory().unwrap());
        let mut journal = Journal::resume(&path, drop).unwrap();
        for events in night.journal.chunks(5 + seed as usize) {
            journal.append(events, Durability::Cached).unwrap();
            follower.sync(&sources).unwrap();
        }
        assert_eq!(rebuilt.sync(&sources).unwrap().experiments, night.experiments().count());
        let contents = |store: &Store| {
            let of = |id| (store.experiment(id).unwrap(), store.measurements(id).unwrap());
            let rows = Vec::from_iter(night.experiments().map(|experiment| of(experiment.id)));
            serde_json::json!([rows, store.digest(DEFAULT_RUN).unwrap()])
        };
        assert_eq!(contents(&follower), contents(&rebuilt), "{world:?}");
    }
}
