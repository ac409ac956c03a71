//! Where every run stands, as a fold over the journal. Resuming after a crash is the same fold.

use std::collections::{BTreeMap, HashMap};

use xxhash_rust::xxh3::xxh3_128;

use crate::formats::journal::{Conditions, Event, Finish, Launch, SegmentStart};
use crate::gate::{Gate, Holdout};
use crate::model::experiment::{Experiment, Id, Reason, Status, Usage};
use crate::model::metric::Metrics;
use crate::tune::{Config, Observation, Outcome};

pub const NEAR_MISSES_KEPT: usize = 32;

#[derive(Default)]
pub struct Progress {
    pub next_id: Id,
    pub runs: BTreeMap<String, Run>,
    /// Experiments that were launched and have no verdict yet.
    pub open: BTreeMap<Id, Open>,
}

#[derive(Clone)]
pub struct Open {
    pub launch: Launch,
    pub proposal: Option<Proposal>,
    pub usage: Usage,
    /// Its place among the segment's tuner observations.
    observation: Option<usize>,
}

#[derive(Clone)]
pub struct Proposal {
    pub commit: String,
    pub tree: String,
    pub description: String,
}

#[derive(Default)]
pub struct Run {
    pub proposals: u64,
    pub usage: Usage,
    /// The id of each baseline, and how its segment is measured.
    pub baselines: Vec<(Id, Conditions)>,
    pub segment: Segment,
}

#[derive(Default)]
pub struct Segment {
    pub start: SegmentStart,
    /// The baseline, then every keep. Never empty once the run exists.
    pub golden_path: Vec<Champion>,
    pub gate: Gate,
    pub holdout: Holdout,
    pub near_misses: Vec<NearMiss>,
    pub observations: Vec<Observation>,
    /// How many candidates were screened, and how many of them scored exactly as the baseline did.
    pub screened: usize,
    pub screened_as_baseline: usize,
    observed_champion: Option<Id>,
    /// Each with whether its verdict would stand under other settings, or on a mended machine.
    measured_trees: HashMap<u128, (Id, bool)>,
}

#[derive(Clone, Debug, Default)]
pub struct Champion {
    pub id: Id,
    pub commit: String,
    pub value: f64,
    pub metrics: Metrics,
}

#[derive(Clone, Debug)]
pub struct NearMiss {
    pub id: Id,
    pub commit: String,
    pub gain: f64,
    pub category: String,
    pub description: String,
}

impl Segment {
    pub fn champion(&self) -> Champion {
        self.golden_path.last().cloned().unwrap_or_default()
    }

    /// A champion of this segment, past or present.
    pub fn kept(&self, id: Id) -> Champion {
        self.golden_path.iter().rfind(|champion| champion.id == id).cloned().unwrap_or_default()
    }

    /// The first experiment to turn `parent` into `tree`, which is to say the same patch on the same parent.
    pub fn first_with(&self, parent: Id, tree: &str) -> Option<Id> {
        self.measured_trees.get(&patch_key(parent, tree)).map(|(id, _)| *id)
    }

    /// Lets patches that crashed or broke a limit be measured again: the user may have mended the cause since.
    pub fn allow_appeals(&mut self) {
        self.measured_trees.retain(|_, (_, is_final)| *is_final);
    }

    fn observe(&mut self, from: &Config, to: &Config, parent: Id) -> usize {
        if self.observed_champion.replace(parent) != Some(parent) {
            let cost = self.start.conditions.metric.direction.cost(self.kept(parent).value);
            self.observations.push(Observation { config: from.clone(), outcome: Outcome::Cost(cost) });
        }
        self.observations.push(Observation { config: to.clone(), outcome: Outcome::Unknown });
        self.observations.len() - 1
    }

    fn finish(&mut self, finish: &Finish, open: Option<&Open>) {
        let experiment = &finish.experiment;
        let kept = experiment.status == Status::Keep;
        if let Some(value) = finish.screened {
            self.screened += 1;
            self.screened_as_baseline +=
                usize::from(self.golden_path.first().is_some_and(|baseline| baseline.value == value));
            // A change to an earlier champion is behind for that reason alone.
            if open.is_none_or(|open| open.launch.parent == self.champion().id) {
                self.gate.note_screen(experiment.metric.direction.cost(value));
            }
        }
        if let Some(trial) = &finish.trial {
            self.gate.absorb(trial, kept);
        }
        self.holdout.absorb(&finish.holdout, kept);
        if kept {
            let (commit, metrics) = (experiment.commit.clone(), experiment.metrics.clone());
            self.golden_path.push(Champion {
                id: experiment.id,
                commit,
                value: experiment.value.unwrap_or(0.0),
                metrics,
            });
        }
        self.update_near_misses(finish);
        let Some(open) = open else { return };
        if let Some(observation) = open.observation.and_then(|index| self.observations.get_mut(index)) {
            observation.outcome = outcome(experiment, finish.screened);
        }
        let key = open.proposal.as_ref().map(|proposal| patch_key(open.launch.parent, &proposal.tree));
        let Some(key) = key.filter(|_| experiment.reason != Some(Reason::Duplicate)) else { return };
        if experiment.is_informative() {
            let is_final = experiment.status != Status::Crash
                && !matches!(experiment.reason, Some(Reason::OutOfScope | Reason::Limit));
            self.measured_trees.insert(key, (experiment.id, is_final));
        } else if self.measured_trees.get(&key).is_some_and(|(id, _)| *id == experiment.id) {
            // It was never judged, so proposing it again is no repeat.
            self.measured_trees.remove(&key);
        }
    }

    fn update_near_misses(&mut self, finish: &Finish) {
        let experiment = &finish.experiment;
        let Some(detail) = experiment.detail.as_ref().filter(|_| experiment.is_informative()) else { return };
        self.near_misses.retain(|miss| !detail.members.contains(&miss.id));
        if let Some(gain) = detail.gain.filter(|_| finish.near_miss) {
            self.near_misses.push(NearMiss {
                id: experiment.id,
                commit: experiment.commit.clone(),
                gain: gain.value,
                category: experiment.category.clone(),
                description: experiment.description.clone(),
            });
            self.near_misses.sort_by(|a, b| b.gain.total_cmp(&a.gain));
            self.near_misses.truncate(NEAR_MISSES_KEPT);
        }
    }
}

impl Progress {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Launched(launch) => {
                self.next_id = self.next_id.max(launch.id + 1);
                self.runs.entry(launch.run.clone()).or_default().proposals += u64::from(launch.worker.is_some());
                self.open.insert(
                    launch.id,
                    Open { launch: launch.clone(), proposal: None, usage: Usage::default(), observation: None },
                );
            }
            Event::Proposed { id, commit, tree, description } => {
                if let Some((open, Run { segment, .. })) = self.open_in_run(*id) {
                    segment.measured_trees.entry(patch_key(open.launch.parent, tree)).or_insert((*id, false));
                    open.proposal =
                        Some(Proposal { commit: commit.clone(), tree: tree.clone(), description: description.clone() });
                }
            }
            Event::Tuned { id, from, to } => {
                if let Some((open, Run { segment, .. })) = self.open_in_run(*id) {
                    open.observation = Some(segment.observe(from, to, open.launch.parent));
                }
            }
            Event::Spent { id, usage } => {
                if let Some((open, run)) = self.open_in_run(*id) {
                    open.usage += *usage;
                    run.usage += *usage;
                }
            }
            Event::Waived { id } => {
                if let Some((_, run)) = self.open_in_run(*id) {
                    run.proposals = run.proposals.saturating_sub(1);
                }
            }
            Event::Rechecked { run, costs } => self.runs.entry(run.clone()).or_default().segment.gate.recheck(costs),
            Event::Finished(finish) => self.finish(finish),
            Event::Format { .. } | Event::Measured(_) => {}
        }
    }

    fn open_in_run(&mut self, id: Id) -> Option<(&mut Open, &mut Run)> {
        let open = self.open.get_mut(&id)?;
        let run = self.runs.get_mut(&open.launch.run)?;
        Some((open, run))
    }

    fn finish(&mut self, finish: &Finish) {
        let experiment = &finish.experiment;
        self.next_id = self.next_id.max(experiment.id + 1);
        let open = self.open.remove(&experiment.id);
        let run = self.runs.entry(experiment.run.clone()).or_default();
        if let Some(start) = &finish.opens {
            run.baselines.push((experiment.id, start.conditions.clone()));
            run.segment = Segment {
                start: start.clone(),
                gate: Gate::calibrated(&start.costs).timing(start.conditions.metric.is_timing()),
                ..Segment::default()
            };
        }
        run.segment.finish(finish, open.as_ref());
    }
}

fn patch_key(parent: Id, tree: &str) -> u128 {
    xxh3_128(format!("{parent} {tree}").as_bytes())
}

/// What the tuner should learn from an experiment.
fn outcome(experiment: &Experiment, screened: Option<f64>) -> Outcome {
    let unmeasured =
        !experiment.is_informative() || matches!(experiment.reason, Some(Reason::Duplicate | Reason::NoChange));
    match screened {
        _ if unmeasured => Outcome::Unknown,
        Some(value) if experiment.valid_value().is_some() => Outcome::Cost(experiment.metric.direction.cost(value)),
        _ => Outcome::Refused,
    }
}
