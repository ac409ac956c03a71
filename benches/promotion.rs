//! Simulates nights of search with known true effects, to compare maze's promotion rule with the greedy one:
//! "keep the batch's best if it beats the record".
//!
//! `cargo bench --bench promotion [-- LOG NOISE_SD]`. With a log, effects are also drawn from its rows.

use fastrand::Rng;
use maze_core::formats::log::{self, Hints};
use maze_core::gate::{Gate, Moment, Policy, Screening, Step, Trial};
use maze_core::model::experiment::Status;
use maze_core::progress::NEAR_MISSES_KEPT;

const EXPERIMENTS: usize = 200;
const BATCH: usize = 4;
const NIGHTS: u64 = 2000;
/// Far from zero, as most metrics are when measured in standard deviations of their noise.
const START: f64 = 1000.0;

/// How the benchmark errs. Everything is in standard deviations of the plain noise.
#[derive(Clone, Copy)]
enum Machine {
    Steady,
    HeavyTails,
    /// One run in twenty is slower by ten.
    Outliers,
    /// By this much a run.
    Drifts(f64),
    /// By this much, after 30 runs.
    Shifts(f64),
    /// Scores are rounded to steps of three.
    Coarse,
    /// One change in five has three times the noise.
    NoisyCandidates,
    /// A timing with 5% of noise, which is twice as slow in some spells as in others. A spell lasts seven runs on average.
    Spells,
}

/// What changes truly do: negative is better.
#[derive(Clone)]
enum Ideas {
    Useless,
    /// A fifth help, by this much on average; a quarter do nothing; the rest harm.
    Typical(f64),
    /// As `Typical`, but changes of one batch or bundle overlap, and each further one gives only part of its gain.
    Overlapping(f64),
    /// As `Typical`, but each change touches one of twelve places, and cannot be applied after another to that place.
    Conflicting(f64),
    Logged(Vec<f64>),
}

#[derive(Clone, Copy)]
struct Code {
    cost: f64,
    noise: f64,
    /// A bit for each place that the latest changes touch.
    places: u16,
}

const BASELINE: Code = Code { cost: START, noise: 1.0, places: 0 };

struct World<'a> {
    machine: Machine,
    ideas: &'a Ideas,
    idea_rng: Rng,
    noise_rng: Rng,
    runs: usize,
    is_slow: bool,
}

#[derive(Default)]
struct Night {
    gain: f64,
    false_keeps: usize,
    runs: usize,
}

fn gaussian(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

impl<'a> World<'a> {
    fn new(machine: Machine, ideas: &'a Ideas, seed: u64) -> Self {
        Self {
            machine,
            ideas,
            idea_rng: Rng::with_seed(seed),
            noise_rng: Rng::with_seed(!seed),
            runs: 0,
            is_slow: true,
        }
    }

    /// A change, as its effect on the cost and the noise that it has.
    fn propose(&mut self) -> Code {
        let rng = &mut self.idea_rng;
        let size = -(1.0 - rng.f64()).ln();
        let cost = match (self.ideas, rng.f64()) {
            (Ideas::Logged(effects), _) => effects[rng.usize(..effects.len())],
            (Ideas::Typical(mean) | Ideas::Overlapping(mean) | Ideas::Conflicting(mean), ..0.2) => -mean * size,
            (Ideas::Typical(mean) | Ideas::Overlapping(mean) | Ideas::Conflicting(mean), 0.45..) => 2.0 * mean * size,
            _ => 0.0,
        };
        Code {
            cost,
            places: if matches!(self.ideas, Ideas::Conflicting(_)) { 1 << rng.u32(..12) } else { 0 },
            noise: if matches!(self.machine, Machine::NoisyCandidates) && rng.f64() < 0.2 { 3.0 } else { 1.0 },
        }
    }

    /// `stacked` says that the change was written without seeing another that is already applied.
    fn apply(&mut self, code: Code, change: Code, stacked: bool) -> Code {
        let overlaps = stacked && change.cost < 0.0 && matches!(self.ideas, Ideas::Overlapping(_));
        let part = if overlaps { 1.25 * self.noise_rng.f64() - 0.25 } else { 1.0 };
        let places = change.places | if stacked { code.places } else { 0 };
        Code { cost: code.cost + part * change.cost, noise: change.noise, places }
    }

    fn measure(&mut self, code: Code) -> f64 {
        self.runs += 1;
        let rng = &mut self.noise_rng;
        let value = code.cost + code.noise * gaussian(rng);
        match self.machine {
            Machine::Steady | Machine::NoisyCandidates => value,
            // Student's t with three degrees of freedom, scaled to the same variance.
            Machine::HeavyTails => {
                code.cost + gaussian(rng) / (0..3).map(|_| gaussian(rng).powi(2)).sum::<f64>().sqrt()
            }
            Machine::Outliers => value + if rng.f64() < 0.05 { 10.0 } else { 0.0 },
            Machine::Drifts(step) => value + step * self.runs as f64,
            Machine::Shifts(size) => value + if self.runs > 30 { size } else { 0.0 },
            Machine::Spells => {
                self.is_slow ^= rng.f64() < 1.0 / 7.0;
                ((value - START) * 0.05).exp() * if self.is_slow { 2.0 } else { 1.0 }
            }
            Machine::Coarse => START + ((value - START) / 3.0).round() * 3.0,
        }
    }
}

fn greedy(mut world: World, runs: usize) -> Night {
    let mut champion = BASELINE;
    let (mut record, mut false_keeps) = (world.measure(champion), 0);
    while world.runs < runs {
        let (parent, record_before) = (champion, record);
        for _ in 0..BATCH.min(runs - world.runs) {
            let change = world.propose();
            let code = world.apply(parent, change, false);
            let seen = world.measure(code);
            if seen < record {
                (record, champion) = (seen, code);
            }
        }
        false_keeps += usize::from(champion.cost >= parent.cost && record < record_before);
    }
    Night { gain: START - champion.cost, false_keeps, runs }
}

/// The coordinator's loop, with the same gate and nothing to run.
struct Search<'a> {
    world: World<'a>,
    policy: Policy,
    gate: Gate,
    champion: Code,
    near_misses: Vec<(f64, Code)>,
    false_keeps: usize,
}

impl<'a> Search<'a> {
    fn night(mut world: World<'a>) -> Night {
        let (policy, champion, mut costs) = (Policy::default(), BASELINE, Vec::new());
        while policy.needs_another_baseline_run(&costs) {
            costs.push(world.measure(champion));
        }
        let gate = Gate::calibrated(&costs).timing(matches!(world.machine, Machine::Spells));
        let mut search = Self { world, policy, gate, champion, near_misses: Vec::new(), false_keeps: 0 };
        for _ in 0..EXPERIMENTS / BATCH {
            search.batch();
            search.bundle(Moment::MidRun);
            search.recheck();
        }
        while search.bundle(Moment::LastChance) {}
        Night { gain: START - search.champion.cost, false_keeps: search.false_keeps, runs: search.world.runs }
    }

    fn batch(&mut self) {
        let mut winners = Vec::new();
        for _ in 0..BATCH {
            let change = self.world.propose();
            let code = self.world.apply(self.champion, change, false);
            let seen = self.world.measure(code);
            match self.gate.screen(&self.policy, self.gate.reference(), seen) {
                (Screening::Clear, _) => winners.push((seen, change)),
                (Screening::NearMiss, gain) => self.near_misses.push((gain.value, change)),
                _ => {}
            }
            self.gate.note_screen(seen);
        }
        winners.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut stacked = false;
        for (seen, change) in winners {
            if stacked && self.champion.places & change.places != 0 {
                continue;
            }
            let code = self.world.apply(self.champion, change, stacked);
            match self.confirm(code, (!stacked).then_some(seen)) {
                Ok(()) => stacked = true,
                Err(gain) => self.near_misses.extend(gain.map(|gain| (gain, change))),
            }
        }
    }

    /// Returns whether there was enough to bundle.
    fn bundle(&mut self, moment: Moment) -> bool {
        self.near_misses.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.near_misses.truncate(NEAR_MISSES_KEPT);
        let mut touched = 0;
        let (fitting, clashing): (Vec<_>, Vec<_>) = self.near_misses.drain(..).partition(|(_, change)| {
            let fits = touched & change.places == 0;
            touched |= change.places;
            fits
        });
        let gains: Vec<f64> = fitting.iter().map(|(gain, _)| *gain).collect();
        self.near_misses = [fitting, clashing].concat();
        let Some(size) = self.gate.bundle(&self.policy, &gains, moment) else { return false };
        let members = self.near_misses.drain(..size).enumerate();
        let code = members.fold(self.champion, |code, (index, (_, change))| self.world.apply(code, change, index > 0));
        self.confirm(code, None).ok();
        true
    }

    fn recheck(&mut self) {
        if self.gate.suspects_slowdown() {
            let mut costs = Vec::new();
            while self.gate.needs_another_champion_run(&costs) {
                costs.push(self.world.measure(self.champion));
            }
            self.gate.recheck(&costs);
        }
    }

    /// On a refusal, gives the gain if it makes a near miss.
    fn confirm(&mut self, code: Code, screen: Option<f64>) -> Result<(), Option<f64>> {
        let mut trial = Trial { screen, ..Trial::default() };
        let decision = loop {
            match self.gate.step(&self.policy, &trial) {
                Step::MeasureCandidate => trial.candidate.push(self.world.measure(code)),
                Step::MeasureChampion => trial.champion.push(self.world.measure(self.champion)),
                Step::Decided(decision) => break decision,
            }
        };
        self.gate.absorb(&trial, decision.keep);
        if !decision.keep {
            return Err(decision.is_near_miss().then_some(decision.gain.value));
        }
        self.false_keeps += usize::from(code.cost >= self.champion.cost);
        self.near_misses.retain(|(_, change)| change.places & code.places == 0);
        self.champion = code;
        Ok(())
    }
}

/// How each measured row of a log compared with the best before it, in units of `noise`.
fn logged_effects(path: &str, noise: f64) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    let (mut best, mut effects) = (None, Vec::new());
    for row in log::read(&std::fs::read(path)?, &Hints::default())?.rows {
        let Some(cost) = row.experiment.valid_value().map(|value| row.experiment.metric.direction.cost(value)) else {
            continue;
        };
        effects.extend(best.map(|best: f64| (cost - best) / noise));
        best = if row.experiment.status == Status::Keep { Some(cost) } else { best };
    }
    if effects.is_empty() { Err("the log has no measured experiment".into()) } else { Ok(effects) }
}

fn mean(play: impl Fn(u64) -> Night) -> [f64; 3] {
    let add = |sum: [f64; 3], night: Night| {
        [sum[0] + night.gain, sum[1] + night.false_keeps as f64, sum[2] + night.runs as f64]
    };
    (0..NIGHTS).map(play).fold([0.0; 3], add).map(|sum| sum / NIGHTS as f64)
}

fn report(name: &str, machine: Machine, ideas: &Ideas) {
    let world = |ideas, seed| World::new(machine, ideas, seed);
    let [_, ours_false, _] = mean(|seed| Search::night(world(&Ideas::Useless, seed)));
    let [_, greedy_false, _] = mean(|seed| greedy(world(&Ideas::Useless, seed), EXPERIMENTS + 1));
    let [gain, _, runs] = mean(|seed| Search::night(world(ideas, seed)));
    let [same_ideas, ..] = mean(|seed| greedy(world(ideas, seed), EXPERIMENTS + 1));
    let [same_runs, ..] = mean(|seed| greedy(world(ideas, seed), runs.round() as usize));
    let (per_experiment, at_equal_runs, at_equal_ideas) =
        (runs / EXPERIMENTS as f64, 100.0 * gain / same_runs, 100.0 * gain / same_ideas);
    println!(
        "| {name} | {ours_false:.2} | {greedy_false:.1} | {per_experiment:.2} | {at_equal_runs:.0}% | {at_equal_ideas:.0}% |"
    );
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!(
        "| Case | False keeps on pure noise | Greedy's | Runs per experiment | Gain at equal runs | At equal experiments |"
    );
    println!("|---|---|---|---|---|---|");
    if let [path, noise] = &std::env::args().skip(1).filter(|argument| argument != "--bench").collect::<Vec<_>>()[..] {
        report("Effects from the log", Machine::Steady, &Ideas::Logged(logged_effects(path, noise.parse()?)?));
    }
    for mean in [1.0, 2.0, 5.0] {
        report(&format!("Gains of {mean} sd"), Machine::Steady, &Ideas::Typical(mean));
    }
    report("Gains that do not add up", Machine::Steady, &Ideas::Overlapping(2.0));
    report("Changes that conflict", Machine::Steady, &Ideas::Conflicting(2.0));
    for (name, machine) in [
        ("Heavy tails", Machine::HeavyTails),
        ("Outliers", Machine::Outliers),
        ("Drifts faster", Machine::Drifts(-0.05)),
        ("Drifts slower", Machine::Drifts(0.05)),
        ("Shifts faster", Machine::Shifts(-12.0)),
        ("Shifts slower", Machine::Shifts(12.0)),
        ("Coarse scores", Machine::Coarse),
        ("A timing with slow spells", Machine::Spells),
        ("Noisier candidates", Machine::NoisyCandidates),
    ] {
        report(name, machine, &Ideas::Typical(2.0));
    }
    Ok(())
}
