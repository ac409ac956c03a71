//! A stretch of a run whose numbers can be compared with each other: a baseline, and all that was tried on top of it.

use std::collections::{BTreeSet, HashMap};
use std::f64::consts::SQRT_2;

use xxhash_rust::xxh3::xxh3_128;

use super::candidate::{Candidate, NearMiss};
use super::side_lines::Lines;
use super::tuning::Tuning;
use crate::bounded::keep_latest;
use crate::formats::output::Suite;
use crate::formats::units;
use crate::gate::{self, CaseCosts, ChampionRuns, Holdout, MeanOfCases, Noise};
use crate::model::event::{Finish, SegmentStart};
use crate::model::experiment::{Experiment, ExperimentId, Reason, Status};
use crate::model::ids::{CommitId, TreeId};
use crate::model::measurement::{Activity, Sample};
use crate::model::metric::Metric;
use crate::model::scale::{Cost, Gain, Scale, Value};
use crate::stats;
use crate::tune::{Config, Outcome};

/// The latest are kept rather than the best, so that old ones which no longer apply make way.
const NEAR_MISSES_KEPT: usize = 48;
/// A candidate on an older champion than this many has its parent measured again.
const CHAMPIONS_WITH_RUNS: usize = 16;
const SHARED_ERRORS_KEPT: usize = 40;

#[derive(Default)]
pub struct Segment {
    pub start: SegmentStart,
    pub scale: Scale,
    /// The baseline, then every keep. It is empty only before the run's first baseline.
    pub golden_path: Vec<Champion>,
    pub champion_runs: ChampionRuns,
    /// Gains of shared pairs whose truth is zero: the baseline's against itself, and the differences within keeps.
    shared_errors: Vec<f64>,
    shared_noise: Noise,
    /// How the champion uses the machine, if the baseline could share a core.
    pub activity: Option<Activity>,
    /// Whether some keep could not be judged on a shared core, so that the champion and the baseline cannot either.
    has_unshared_keep: bool,
    pub holdout: Holdout,
    /// Present if the baseline's metric is the mean of its cases.
    pub mean_of_cases: Option<MeanOfCases>,
    /// The baseline's cases, from the pairs that it ran in.
    pub baseline_cases: CaseCosts,
    /// How many candidates have had pairs and ended ahead since the last keep.
    pub tested_in_vain: usize,
    /// How many of those would not have passed the test over the cases even as the first. The rest are no sign of luck,
    /// and counting them would shut out a real gain for being refined again and again.
    pub middling_on_rows: usize,
    /// How many of the tuner's tries have had only a screening run, and were ahead in it, since then.
    pub tuned_in_vain: usize,
    pub near_misses: Vec<NearMiss>,
    pub tuning: Tuning,
    pub lines: Lines,
    /// The cases that the champion fails.
    pub failing: BTreeSet<String>,
    /// The latest champion that has been profiled.
    pub profiled: Option<ExperimentId>,
    /// How many candidates were screened.
    pub screened: usize,
    /// How many of them scored exactly as the baseline did.
    pub screened_as_baseline: usize,
    patches: HashMap<u128, SeenPatch>,
}

#[derive(Clone, Debug, Default)]
pub struct Champion {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub sample: Sample,
    /// Over the champion before it.
    pub gain: Gain,
    pub description: String,
}

struct SeenPatch {
    first: ExperimentId,
    /// Whether its verdict would stand under other settings, or on a mended machine.
    is_final: bool,
}

impl Segment {
    pub(super) fn open(baseline: ExperimentId, start: &SegmentStart, mean_of_cases: Option<MeanOfCases>) -> Self {
        let metric = &start.conditions.metric;
        let values = Vec::from_iter(start.signed_values.iter().map(|&signed| Value(metric.direction.signed(signed))));
        let mut segment = Self {
            start: start.clone(),
            failing: start.failing.clone(),
            scale: Scale::of(metric.direction, is_timing(start), &values),
            mean_of_cases,
            ..Self::default()
        };
        if let Some(sharing) = &start.sharing {
            segment.activity = Some(sharing.activity);
            segment.add_shared_errors(sharing.gains.iter().map(|gain| gain.0));
        }
        segment.champion_runs.succeed(baseline, |_| false);
        values.iter().for_each(|&value| segment.champion_runs.add(baseline, &start.place, segment.scale.cost(value)));
        segment
    }

    pub fn metric(&self) -> &Metric {
        &self.start.conditions.metric
    }

    /// Whether pairs with the champion share a core, as far as that is up to the champion.
    pub fn shares(&self) -> bool {
        self.activity.is_some_and(|activity| gate::sharing::obstacle(activity).is_none())
    }

    /// Whether pairs of the champion and the baseline share a core.
    pub fn shares_with_baseline(&self) -> bool {
        self.shares() && !self.has_unshared_keep
    }

    /// That of the usual pair.
    pub fn noise(&self) -> Noise {
        self.noise_of_pairs(self.shares())
    }

    pub fn noise_of_pairs(&self, are_shared: bool) -> Noise {
        if are_shared { self.shared_noise } else { self.champion_runs.noise() }
    }

    fn add_shared_errors(&mut self, errors: impl Iterator<Item = f64>) {
        self.shared_errors.extend(errors);
        keep_latest(&mut self.shared_errors, SHARED_ERRORS_KEPT);
        self.shared_noise = Noise::of_steps(&self.shared_errors);
    }

    /// The standard deviation of one run near `level`, in the metric's units.
    pub fn run_sd_at(&self, level: Value) -> f64 {
        self.scale.sd_in_units(level, self.noise().run_sd())
    }

    /// A champion of this segment, past or present.
    pub fn kept(&self, id: ExperimentId) -> Option<&Champion> {
        self.golden_path.iter().rfind(|champion| champion.id == id)
    }

    /// The keeps that came after the champion `id`, oldest first.
    pub fn keeps_since(&self, id: ExperimentId) -> &[Champion] {
        let position = self.golden_path.iter().rposition(|champion| champion.id == id);
        position.map_or(&[], |position| &self.golden_path[position + 1..])
    }

    pub fn gained_since(&self, id: ExperimentId) -> Gain {
        self.keeps_since(id).iter().map(|keep| keep.gain).sum()
    }

    /// The first experiment to turn `parent` into `tree`, which is to say the same patch on the same parent.
    pub fn first_with(&self, parent: ExperimentId, tree: &TreeId) -> Option<ExperimentId> {
        self.patches.get(&patch_key(parent, tree)).map(|seen| seen.first)
    }

    pub(super) fn note_patch(&mut self, id: ExperimentId, parent: ExperimentId, tree: &TreeId) {
        self.patches.entry(patch_key(parent, tree)).or_insert(SeenPatch { first: id, is_final: false });
    }

    /// Lets patches that crashed or broke a limit be measured again: the user may have mended the cause since.
    pub(super) fn forget_mendable_patches(&mut self) {
        self.patches.retain(|_, seen| seen.is_final);
    }

    /// Notes a configuration that the tuner is trying for `candidate`, and returns its place among the observations.
    pub(super) fn observe(&mut self, candidate: &Candidate, from: &Config, to: &Config) -> Option<usize> {
        let parent = self.kept(candidate.launch.parent)?;
        let tip = candidate.line.as_ref().map(|line| line.tip());
        let cost = self.scale.cost(parent.sample.value) - tip.map_or(Gain(0.0), |tip| tip.lead);
        let start = tip.map_or(parent.id, |tip| tip.id);
        let pair_sd = self.noise().pair_sd;
        let tuning = self.tuning_of(candidate)?;
        tuning.start_from(start, from, cost, pair_sd);
        Some(tuning.launch(to, candidate.launch.origin.promise().is_some()))
    }

    fn tuning_of(&mut self, candidate: &Candidate) -> Option<&mut Tuning> {
        match candidate.launch.line {
            Some(line) => self.lines.get_mut(line).map(|(_, tuning)| tuning),
            None => Some(&mut self.tuning),
        }
    }

    /// `candidate` is absent for a baseline.
    pub(super) fn finish(&mut self, finish: &Finish, candidate: Option<&Candidate>) {
        let experiment = &finish.experiment;
        let kept = experiment.status == Status::Keep;
        if let Some(value) = finish.screened {
            self.screened += 1;
            let is_as_baseline = self.golden_path.first().is_some_and(|baseline| baseline.sample.value == value);
            self.screened_as_baseline += usize::from(is_as_baseline);
        }
        self.holdout.absorb(&Vec::from_iter(finish.holdout.iter().map(|&signed| Cost(signed))), kept);
        self.update_near_misses(finish, candidate);
        if let Some(candidate) = candidate {
            self.count_try(candidate, experiment);
            self.teach_tuner(candidate, finish);
            self.settle_patch(candidate, experiment);
        }
        // A journal that has lost the run's first baseline has no segment for its keeps to belong to.
        if kept && (finish.opens.is_some() || !self.golden_path.is_empty()) {
            self.crown(finish, candidate);
        }
    }

    /// Notes a chance that luck has had against the champion.
    fn count_try(&mut self, candidate: &Candidate, experiment: &Experiment) {
        // One that ended behind was most likely harmful, and gave luck no real chance.
        if experiment.detail.as_ref().and_then(|detail| detail.gain).is_some_and(|gain| gain.value <= 0.0) {
            return;
        }
        if candidate.pairs.is_empty() {
            self.tuned_in_vain += usize::from(candidate.launch.origin.is_tuner());
            return;
        }
        self.tested_in_vain += 1;
        let champion = self.golden_path.last();
        let test = champion.and_then(|champion| candidate.case_test(&champion.commit, &candidate.paired_commit));
        self.middling_on_rows += usize::from(!test.is_some_and(|test| test.passes_after(0)));
    }

    fn crown(&mut self, finish: &Finish, candidate: Option<&Candidate>) {
        let Experiment { id, commit, value, metrics, description, .. } = &finish.experiment;
        let sample = Sample::new(Value(value.unwrap_or(0.0)), metrics.clone());
        let mut gain = Gain(0.0);
        if let Some((candidate, last)) = candidate.zip(self.golden_path.last()) {
            gain = finish.gain.unwrap_or_else(|| self.scale.gain(last.sample.value, sample.value));
            self.learn_noise(finish, candidate, last.id);
            self.failing.clone_from(&candidate.failing);
            self.lines.open.retain(|(line, _)| Some(line.id) != candidate.launch.line);
        }
        self.golden_path.push(Champion {
            id: *id,
            commit: CommitId::new(commit),
            sample,
            gain,
            description: description.clone(),
        });
        for miss in self.near_misses.iter_mut().filter(|miss| miss.replaces_since.is_some()) {
            miss.promise.0 -= gain.0;
        }
        self.tested_in_vain = 0;
        self.middling_on_rows = 0;
        self.tuned_in_vain = 0;
    }

    /// The runs of a keep are the first of the new champion.
    fn learn_noise(&mut self, finish: &Finish, keep: &Candidate, forerunner: ExperimentId) {
        let id = keep.id();
        let recent = &self.golden_path[self.golden_path.len().saturating_sub(CHAMPIONS_WITH_RUNS)..];
        self.champion_runs.succeed(id, |earlier| recent.iter().any(|champion| champion.id == earlier));
        // One pair can make a champion, and it takes a second run to show whether its noise is as before.
        let is_its_own_run = keep.launch.parent == forerunner && self.start.place.is_anywhere() && !self.shares();
        if let Some(screened) = finish.screened.filter(|_| is_its_own_run) {
            self.champion_runs.add(id, &self.start.place, self.scale.cost(screened));
        }
        let (shared, in_turns): (Vec<_>, Vec<_>) = keep.pairs_against(forerunner).partition(|pair| pair.is_shared);
        for pair in &in_turns {
            self.champion_runs.add(id, &pair.place, self.scale.cost(pair.candidate.value));
        }
        let gains: Vec<f64> =
            shared.iter().map(|pair| self.scale.gain(pair.champion.value, pair.candidate.value).0).collect();
        // The true gain cancels in the difference of two pairs, which has twice the variance of one.
        self.add_shared_errors(gains.array_windows().map(|[earlier, later]| (later - earlier) / SQRT_2));
        self.has_unshared_keep |= !in_turns.is_empty();
        self.activity = self.activity.map(|before| keep.activity.unwrap_or(before));
    }

    fn update_near_misses(&mut self, finish: &Finish, candidate: Option<&Candidate>) {
        let experiment = &finish.experiment;
        let is_tuned = candidate.is_some_and(Candidate::tunes_champion);
        let Some(detail) = experiment.detail.as_ref().filter(|_| experiment.is_informative()) else { return };
        let retries_tuned = self.near_misses.iter().any(|miss| miss.is_tuned && detail.retry_of == Some(miss.id));
        if experiment.status == Status::Keep && (is_tuned || retries_tuned) {
            self.near_misses.retain(|miss| !miss.is_tuned);
        }
        self.near_misses.retain(|miss| !detail.members.contains(&miss.id) && detail.retry_of != Some(miss.id));
        if let Some((promise, candidate)) = finish.gain.filter(|_| finish.near_miss).zip(candidate) {
            self.near_misses.push(NearMiss {
                id: experiment.id,
                commit: CommitId::new(&experiment.commit),
                promise,
                is_tuned,
                replaces_since: (experiment.reason == Some(Reason::Outranked)).then_some(candidate.launch.parent),
                category: experiment.category.clone(),
                description: candidate.whole_description(),
            });
            keep_latest(&mut self.near_misses, NEAR_MISSES_KEPT);
        }
    }

    fn teach_tuner(&mut self, candidate: &Candidate, finish: &Finish) {
        let experiment = &finish.experiment;
        let is_unmeasured =
            !experiment.is_informative() || matches!(experiment.reason, Some(Reason::Duplicate | Reason::NoChange));
        let parent = candidate.launch.parent;
        let outcome = match finish.screened {
            _ if is_unmeasured => Outcome::Unknown,
            Some(_) if experiment.valid_value().is_some() && self.scale.by_ratio => {
                // Only the gain within each pair means anything, so it is put on the parent's recorded level.
                let screened = candidate.screen.iter().map(|screen| (screen.parent_value, screen.sample.value));
                let pairs = candidate.pairs_against(parent).map(|pair| (pair.champion.value, pair.candidate.value));
                let gains = Vec::from_iter(screened.chain(pairs).map(|(rival, own)| self.scale.gain(rival, own).0));
                let level = self.kept(parent).map(|parent| self.scale.cost(parent.sample.value).0);
                level.map_or(Outcome::Unknown, |level| Outcome::Cost(level - stats::mean(&gains)))
            }
            Some(screened) if experiment.valid_value().is_some() => {
                let repeats = candidate.pairs_against(parent).map(|pair| pair.candidate.value);
                let mean = gate::mean(&Vec::from_iter(repeats.chain([screened])), self.scale);
                Outcome::Cost(self.scale.cost(mean).0)
            }
            _ => Outcome::Refused,
        };
        if let Some((index, tuning)) = candidate.observation.zip(self.tuning_of(candidate)) {
            tuning.learn(index, outcome, candidate.launch.origin.promise().is_some());
        }
    }

    fn settle_patch(&mut self, candidate: &Candidate, experiment: &Experiment) {
        let Some(proposal) = candidate.proposal.as_ref().filter(|_| experiment.reason != Some(Reason::Duplicate))
        else {
            return;
        };
        let key = patch_key(candidate.launch.parent, &proposal.tree);
        if experiment.is_informative() {
            let may_change = matches!(experiment.reason, Some(Reason::OutOfScope | Reason::Limit));
            let is_final = experiment.status != Status::Crash && !may_change;
            self.patches.insert(key, SeenPatch { first: experiment.id, is_final });
        } else if self.patches.get(&key).is_some_and(|seen| seen.first == experiment.id) {
            // It was never judged, so proposing it again is no repeat.
            self.patches.remove(&key);
        }
    }
}

/// Whether the metric is a timing. Unless the user has said, that goes by its name and by the unit that the baseline printed.
pub fn is_timing(start: &SegmentStart) -> bool {
    let metric = &start.conditions.metric;
    let has_unit_of_time = start.usual.benchmark.get(&metric.name).is_some_and(|unit| units::involves_time(unit));
    let looks_like_one = || metric.is_named_like_a_timing() || has_unit_of_time || Suite::of(&start.usual).is_timing();
    start.conditions.timing.unwrap_or_else(looks_like_one)
}

fn patch_key(parent: ExperimentId, tree: &TreeId) -> u128 {
    xxh3_128(format!("{parent} {tree}").as_bytes())
}
