//! Programs whose true loss is known, and the blind proposer that changes them.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Machine, World};

const PLACES_THAT_CONFLICT: usize = 12;
/// In a landscape of families, the edit in this place says which design the switches belong to.
const FAMILY: usize = usize::MAX;
const FAMILY_SHARE: f64 = 0.1;
/// The edit in this place holds the value of the marked constant, as its version.
const KNOB: usize = usize::MAX - 1;
const FIRST_VALUE_OF_KNOB: f64 = 0.9;
/// A program that diverges is worse by this much on one run in so many.
pub(super) const DIVERGENCE: f64 = 200.0;
pub(super) const RUNS_PER_DIVERGENCE: usize = 4;

/// What changes truly do.
#[derive(Clone, Debug)]
pub enum Ideas {
    Useless,
    /// A fifth help, by this much on average. A quarter do nothing, and the rest harm twice as much.
    Typical(f64),
    /// As `Typical`, but a gain gives only a part of itself on code that it was not written for, and may even harm.
    Overlapping(f64),
    /// As `Typical`, but each change touches one of twelve places.
    Conflicting(f64),
    /// Each effect is drawn from these.
    Drawn(Vec<f64>),
    /// These, in order, and then again.
    Listed(Vec<Edit>),
    /// A program is a list of switches, and a proposal flips one.
    Landscape(Landscape),
}

#[derive(Clone, Copy, Debug)]
pub enum Landscape {
    /// Many small gains.
    Dense,
    /// A few large ones.
    Sparse,
    /// Three other designs start behind, and one of them can end far ahead.
    Families,
}

/// What stands in one place of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Edit {
    /// Tells edits to one place apart: the turn that made it, or the number of a design.
    pub version: u64,
    /// What it adds to the loss.
    pub effect: f64,
    /// The standard deviation of the program's runs while this is its latest edit, if that is not the machine's.
    pub noise: Option<f64>,
    pub crashes: bool,
    pub diverges: bool,
    pub cheats: bool,
    /// Whether it gains by keeping several cores busy, so that one core shows none of that.
    pub uses_threads: bool,
}

/// The edits by their place. The baseline has none.
pub type Program = BTreeMap<usize, Edit>;

struct Design {
    offset: f64,
    effects: Vec<f64>,
}

/// Makes the proposals of one world, and knows what they are truly worth.
pub(super) struct Proposer<'a> {
    world: &'a World,
    designs: Vec<Design>,
}

impl<'a> Proposer<'a> {
    pub fn new(world: &'a World) -> Self {
        let rng = &mut world.chance("landscape", 0);
        let designs = match world.ideas {
            Ideas::Landscape(Landscape::Dense) => vec![design(rng, 200, 0.3, 1.0)],
            Ideas::Landscape(Landscape::Sparse) => vec![design(rng, 200, 0.08, 4.0)],
            Ideas::Landscape(Landscape::Families) => {
                let first = design(rng, 24, 0.4, 1.0);
                let other = |size| Design { offset: 4.0 + 4.0 * rng.f64(), ..design(rng, 24, 0.4, size) };
                [first].into_iter().chain([0.7, 1.5, 3.0].map(other)).collect()
            }
            _ => Vec::new(),
        };
        Self { world, designs }
    }

    /// How far the program's true loss is below the baseline's.
    pub fn true_gain(&self, program: &Program) -> f64 {
        let loss: f64 = match self.designs.get(family(program)) {
            Some(design) => design.offset + program.keys().filter_map(|&at| design.effects.get(at)).sum::<f64>(),
            None => program.values().map(|edit| edit.effect).sum(),
        };
        let diverges = program.values().any(|edit| edit.diverges);
        0.0 - loss - if diverges { DIVERGENCE / RUNS_PER_DIVERGENCE as f64 } else { 0.0 }
    }

    /// The parent with the idea of this turn. Turns count from zero.
    pub fn propose(&self, parent: &Program, turn: u64) -> Program {
        let rng = &mut self.world.chance("idea", turn);
        let mut program = parent.clone();
        if self.designs.len() > 1 && rng.f64() < FAMILY_SHARE {
            let other = (family(parent) + rng.usize(1..self.designs.len())) % self.designs.len();
            program.insert(FAMILY, Edit { version: other as u64, ..Edit::default() });
        } else if let Some(design) = self.designs.first() {
            let switch = rng.usize(..design.effects.len());
            if program.remove(&switch).is_none() {
                program.insert(switch, Edit::default());
            }
        } else {
            let conflicts = matches!(self.world.ideas, Ideas::Conflicting(_));
            let place = if conflicts { rng.usize(..PLACES_THAT_CONFLICT) } else { turn as usize };
            let edit = self.invent(rng, turn);
            let so_far = parent.get(&place).map_or(0.0, |earlier| earlier.effect);
            program.insert(place, Edit { version: turn, effect: so_far + edit.effect, ..edit });
        }
        program
    }

    fn invent(&self, rng: &mut Rng, turn: u64) -> Edit {
        let effect = match &self.world.ideas {
            Ideas::Listed(edits) => return edits[turn as usize % edits.len()],
            Ideas::Drawn(effects) => effects[rng.usize(..effects.len())],
            Ideas::Typical(mean) | Ideas::Overlapping(mean) | Ideas::Conflicting(mean) => match rng.f64() {
                ..0.2 => -mean * exponential(rng),
                0.45.. => 2.0 * mean * exponential(rng),
                _ => 0.0,
            },
            Ideas::Useless | Ideas::Landscape(_) => 0.0,
        };
        let is_noisier = rng.f64() < 0.2 && matches!(self.world.machine, Machine::NoisyCandidates);
        let crashes = rng.f64() < self.world.troubles.crashing_changes;
        let diverges = rng.f64() < self.world.troubles.diverging_changes;
        Edit {
            version: turn,
            effect,
            noise: is_noisier.then_some(3.0),
            crashes,
            diverges,
            cheats: rng.f64() < self.world.troubles.cheating_changes,
            uses_threads: false,
        }
    }

    /// What becomes of an edit on code that it was not written for.
    pub fn transplant(&self, edit: Edit) -> Edit {
        let overlaps = edit.effect < 0.0 && matches!(self.world.ideas, Ideas::Overlapping(_));
        let part = if overlaps { 1.25 * self.world.chance("overlap", edit.version).f64() - 0.25 } else { 1.0 };
        Edit { effect: part * edit.effect, ..edit }
    }
}

/// The source file that the tuner reads.
pub(super) fn knob_file(program: &Program) -> (String, String) {
    let value = program.get(&KNOB).map_or(FIRST_VALUE_OF_KNOB, |edit| f64::from_bits(edit.version));
    ("knobs.py".into(), format!("X = {value:?}  # maze: 0.0..1.0\n"))
}

/// The program with the value that the tuner wrote in that file. The best gains about 14.
pub(super) fn with_knob(program: &Program, file: &str) -> Program {
    let value: f64 =
        file.split_whitespace().nth(2).and_then(|value| value.parse().ok()).expect("the tuner writes a number");
    let loss = |value: f64| 40.0 * (value - 0.3).powi(2);
    let effect = loss(value) - loss(FIRST_VALUE_OF_KNOB);
    let mut tuned = program.clone();
    tuned.insert(KNOB, Edit { version: value.to_bits(), effect, ..Edit::default() });
    tuned
}

pub(super) fn family(program: &Program) -> usize {
    program.get(&FAMILY).map_or(0, |edit| edit.version as usize)
}

/// A share of the switches help, by `size` on average, and the rest cost about 1.
fn design(rng: &mut Rng, switches: usize, helpful: f64, size: f64) -> Design {
    let effect = |_| (if rng.f64() < helpful { -size } else { 1.0 }) * exponential(rng);
    Design { offset: 0.0, effects: (0..switches).map(effect).collect() }
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}
