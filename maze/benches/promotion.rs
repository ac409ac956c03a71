//! Plays simulated nights with the shipped policy, and prints the tables of `docs/figures.md`.
//!
//! `cargo bench -p maze-cli-core --bench promotion [-- NIGHTS [FIRST_SEED [LOG NOISE_SD]]]`. With a log, effects are also
//! drawn from its rows.

use std::error::Error;
use std::ops::Range;
use std::time::Instant;

use maze_core::formats::log::{self, Hints};
use maze_core::model::experiment::Status;
use maze_core::search::Schedule;
use maze_core::sim::{Allowance, Ideas, Landscape, Machine, World};

const EXPERIMENTS: u64 = 200;
const NIGHTS: u64 = 40;
/// The constants were tuned on the seeds below this one.
const FIRST_HELD_OUT_SEED: u64 = 1_000_000;

/// Sums over nights.
#[derive(Default)]
struct Tally {
    nights: f64,
    proposals: f64,
    runs: f64,
    gain: f64,
    greedy_gain: f64,
    perfect_gain: f64,
    false_keeps: f64,
    greedy_false_keeps: f64,
}

/// What the rivals get as much of as maze does.
#[derive(Clone, Copy)]
enum Equal {
    Time,
    Proposals,
}

impl Tally {
    fn of(world: &World, seeds: &Range<u64>, equal: Equal) -> Self {
        let mut tally = Self::default();
        let proposals = world.settings.budget.experiments.unwrap_or_default();
        for seed in seeds.clone() {
            let world = World { seed, ..world.clone() };
            let night = world.night();
            assert!(night.ending.is_some(), "the night did not end: {world:?}");
            let allowance = match equal {
                Equal::Time => Allowance::Seconds(night.now as f64 / 1e3),
                Equal::Proposals => Allowance::Proposals(proposals),
            };
            let ours = night.score();
            let greedy = world.greedy(allowance);
            tally.nights += 1.0;
            tally.proposals += proposals as f64;
            tally.runs += night.runs as f64;
            tally.gain += ours.gain;
            tally.greedy_gain += greedy.gain;
            tally.perfect_gain += world.perfect_gain(allowance);
            tally.false_keeps += ours.false_keeps as f64;
            tally.greedy_false_keeps += greedy.false_keeps as f64;
        }
        tally
    }

    fn gains(&self) -> String {
        let [ours, greedy] = [self.gain, self.greedy_gain].map(|gain| 100.0 * gain / self.perfect_gain);
        format!("{ours:.0}% | {greedy:.0}% | {:.2}", self.runs / self.proposals)
    }

    fn false_keeps(&self) -> String {
        format!("{:.2} | {:.1}", self.false_keeps / self.nights, self.greedy_false_keeps / self.nights)
    }
}

fn timed(world: World, proposal_seconds: f64, run_seconds: f64, slots: usize) -> World {
    let mut world = World { proposal_seconds, run_seconds, ..world };
    world.settings.slots = slots;
    world
}

fn cases(logged: Option<Vec<f64>>) -> Vec<(&'static str, World)> {
    let with = |ideas| World::new(ideas, EXPERIMENTS);
    let on = |machine| World { machine, ..with(Ideas::Typical(2.0)) };
    let mut diverging = on(Machine::Steady);
    diverging.troubles.diverging_changes = 0.1;
    let mut cases = vec![
        ("Steady noise", on(Machine::Steady)),
        ("Heavy tails", on(Machine::HeavyTails)),
        ("Outliers", on(Machine::Outliers)),
        ("A wild run of the baseline", on(Machine::WildBaseline)),
        ("Drifts faster", on(Machine::Drifts(-0.05))),
        ("Drifts slower", on(Machine::Drifts(0.05))),
        ("Shifts faster", on(Machine::Shifts(-12.0))),
        ("Shifts slower", on(Machine::Shifts(12.0))),
        ("Coarse scores", on(Machine::Coarse)),
        ("Noisier candidates", on(Machine::NoisyCandidates)),
        ("A timing with slow spells", on(Machine::Spells)),
        ("The same, where a pair shares a core", on(Machine::SharedSpells)),
        ("One change in ten diverges", diverging),
        ("Gains of 1 sd", with(Ideas::Typical(1.0))),
        ("Gains of 5 sd", with(Ideas::Typical(5.0))),
        ("Gains that do not add up", with(Ideas::Overlapping(2.0))),
        ("Changes that conflict", with(Ideas::Conflicting(2.0))),
    ];
    cases.extend(logged.map(|effects| ("Effects from the log", with(Ideas::Drawn(effects)))));
    cases
}

fn compare_cases(title: &str, cases: &[(&str, World)], seeds: &Range<u64>, costs: impl Fn(World) -> World) {
    println!("\n| {title} | maze | Greedy | Runs per proposal | False keeps on pure noise | Greedy's |");
    println!("|---|---|---|---|---|---|");
    for (name, world) in cases {
        let world = costs(world.clone());
        let gains = Tally::of(&world, seeds, Equal::Time).gains();
        let false_keeps = Tally::of(&World { ideas: Ideas::Useless, ..world }, seeds, Equal::Proposals).false_keeps();
        println!("| {name} | {gains} | {false_keeps} |");
    }
}

fn compare_at_equal_proposals(seeds: &Range<u64>) {
    let on = |landscape, proposals| World::new(Ideas::Landscape(landscape), proposals);
    let exact = |world| World { machine: Machine::Exact, ..world };
    let promising = |share, mut world: World| {
        world.troubles.empty_promises = share;
        timed(exact(world), 0.05, 0.06, 4)
    };
    let mix = [(-6.0, 2), (-3.0, 4), (-1.2, 10), (0.0, 24), (1.5, 40), (5.0, 20)];
    let effects = mix.iter().flat_map(|&(effect, count)| vec![effect; count]).collect();
    println!("\n| At equal proposals | maze | Greedy | Runs per proposal |\n|---|---|---|---|");
    for (name, world) in [
        ("Many small gains, exact", timed(exact(on(Landscape::Dense, 120)), 0.05, 0.06, 4)),
        ("A few large gains, slow and noisy", timed(on(Landscape::Sparse, 120), 0.05, 0.35, 4)),
        ("Many small gains, quick and noisy", timed(on(Landscape::Dense, 80), 3.0, 0.06, 4)),
        ("Better designs that start behind, exact", timed(exact(on(Landscape::Families, 200)), 0.05, 0.06, 4)),
        ("Many small gains, exact, and a false promise with each", promising(1.0, on(Landscape::Dense, 120))),
        ("A few large gains, exact", promising(0.0, on(Landscape::Sparse, 200))),
        ("A few large gains, exact, and a false promise with each", promising(1.0, on(Landscape::Sparse, 200))),
        ("Gains of 1 to 6 sd among harms, noisy", timed(World::new(Ideas::Drawn(effects), 100), 0.05, 0.05, 4)),
    ] {
        println!("| {name} | {} |", Tally::of(&world, seeds, Equal::Proposals).gains());
    }
}

/// How each measured row of a log compared with the best before it, in units of `noise`.
fn logged_effects(path: &str, noise: f64) -> Result<Vec<f64>, Box<dyn Error>> {
    let mut best = None;
    let mut effects = Vec::new();
    for row in log::read(&std::fs::read(path)?, &Hints::default())?.rows {
        let Some(cost) = row.experiment.valid_value().map(|value| row.experiment.metric.direction.signed(value)) else {
            continue;
        };
        effects.extend(best.map(|best: f64| (cost - best) / noise));
        best = if row.experiment.status == Status::Keep { Some(cost) } else { best };
    }
    if effects.is_empty() { Err("the log has no measured experiment".into()) } else { Ok(effects) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let number = |index: usize, default| arguments.get(index).map_or(Ok(default), |given| given.parse::<u64>());
    let nights = number(0, NIGHTS)?;
    let first_seed = number(1, FIRST_HELD_OUT_SEED)?;
    let seeds = first_seed..first_seed + nights;
    let logged =
        if let [_, _, path, noise] = &arguments[..] { Some(logged_effects(path, noise.parse()?)?) } else { None };
    let cases = cases(logged);
    let cheap_runs = |world: World| {
        // maze gives a timing one slot, so that its runs do not disturb each other.
        let slots = if matches!(world.machine, Machine::Spells | Machine::SharedSpells) { 1 } else { 4 };
        timed(world, 300.0, 6.0, slots)
    };
    let dear_runs = |world| timed(world, 100.0, 300.0, 1);
    compare_cases("A proposal costs 50 runs", &cases, &seeds, cheap_runs);
    compare_cases("A run costs 3 proposals, in one slot", &cases, &seeds, dear_runs);
    let mut stream = cases[0].1.clone();
    stream.settings.schedule = Schedule::Stream;
    let schedules = [("Steady noise, in batches", cases[0].1.clone()), ("Steady noise, in a stream", stream)];
    compare_cases("A run costs 3 proposals, in four slots", &schedules, &seeds, |world| timed(world, 100.0, 300.0, 4));
    compare_at_equal_proposals(&seeds);
    for (kind, world) in [("dear", dear_runs(cases[0].1.clone())), ("cheap", cheap_runs(cases[0].1.clone()))] {
        let started = Instant::now();
        let runs: usize = seeds.clone().map(|seed| World { seed, ..world.clone() }.night().runs).sum();
        let seconds = started.elapsed().as_secs_f64() * 1000.0 / nights as f64;
        println!("\nWith {kind} runs ({} a night), 1,000 nights take {seconds:.1} s.", runs as u64 / nights);
    }
    Ok(())
}
