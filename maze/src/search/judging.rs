//! Asks the gate about a screened candidate, and puts its answer into figures and words.

use super::candidate::Candidate;
use super::conclusion::{Conclusion, Sequel};
use super::fairness;
use super::ledger::Ledger;
use super::settings::SlotKind;
use super::stacking::Stacked;
use crate::gate::{Effort, Evidence, Outlook, Standard, Step, Trial};
use crate::model::before_after::{BeforeAfter, Words};
use crate::model::event::{Event, Pair};
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::measurement::Sample;
use crate::model::scale::{Gain, Value};
use crate::stats::{self, Estimate};
use crate::text;

/// What the experiments of `maze try` are recorded under.
pub const OWN_CHANGE: &str = "try";
/// Someone is waiting for the verdict on their own change, so it is measured as if it had taken only this long to make.
const OWN_CHANGE_SECONDS: f64 = 15.0;

/// A contender whose gain is proven. Only the guards of [`super::landing`] stand between it and the branch.
pub struct Winner {
    pub id: ExperimentId,
    pub stacked: Stacked,
    pub gain: Gain,
    pub comparison: Comparison,
}

/// Why a change cannot stand on a champion that it was not written on.
pub enum Obstacle {
    Conflict,
    SameChange,
    Failure(String),
}

/// A candidate beside the champion that it was measured against.
pub struct Comparison {
    pub sample: Sample,
    pub rival: ExperimentId,
    pub result: BeforeAfter,
    /// In the metric's units.
    pub gain: Estimate,
    pub pairs: usize,
    /// The smallest gain that could be proven now, as a share of the champion's value.
    provable: f64,
}

pub fn effort(ledger: &Ledger, proposer: &str, in_a_hurry: bool) -> Effort {
    let (settings, pace) = (&ledger.settings, &ledger.run().pace);
    let seconds = if proposer == OWN_CHANGE { OWN_CHANGE_SECONDS } else { pace.proposal_seconds(proposer) };
    let slots_for_pairs = if settings.slot_kind == SlotKind::Alike { ledger.slots() } else { 1 };
    let slots_per_worker = slots_for_pairs as f64 / settings.workers.len().max(1) as f64;
    let runs_per_proposal = seconds / pace.run_seconds() * slots_per_worker.min(1.0);
    let effort = Effort::new(if in_a_hurry { 0.0 } else { runs_per_proposal });
    let cap = settings.promotion.max_runs.filter(|&runs| !in_a_hurry || runs <= effort.most_pairs);
    cap.map_or(effort, |runs| effort.capped_at(runs))
}

pub fn standard(ledger: &Ledger, effort: Effort) -> Standard {
    let (segment, promotion, value) = (ledger.segment(), ledger.settings.promotion, ledger.champion().sample.value);
    Standard {
        strictness: promotion.strictness,
        min_gain: segment.scale.gain_of(value, promotion.min_gain.of(value)),
        tested_in_vain: segment.tested_in_vain,
        trusts_one_pair: !segment.scale.by_ratio,
        effort,
        noise: segment.noise(),
        dust: segment.scale.dust(value),
    }
}

/// The smallest gain that this effort can be expected to keep.
pub fn provable_gain(ledger: &Ledger, effort: Effort) -> Gain {
    let standard = standard(ledger, effort);
    Gain(standard.provable_gain(standard.noise.pair_sd, effort.reach).0.max(standard.min_gain.0))
}

/// Whether the tuner's tries on the champion get one run each, and only the best of a round gets pairs.
pub fn tunes_in_rounds(ledger: &Ledger) -> bool {
    ledger.settings.promotion.confirm && !ledger.segment().noise().is_exact()
}

fn is_part_of_round(ledger: &Ledger, candidate: &Candidate) -> bool {
    let is_only_screened = candidate.launch.promise.is_none() && candidate.pairs.is_empty();
    tunes_in_rounds(ledger) && candidate.tunes_champion() && is_only_screened
}

pub fn outlook(ledger: &Ledger, candidate: &Candidate, effort: Effort) -> Outlook {
    let (scale, champion) = (ledger.segment().scale, ledger.champion().id);
    let left_behind =
        if candidate.is_unstacked { ledger.segment().gained_since(candidate.launch.parent).0 } else { 0.0 };
    let screened = candidate
        .screen
        .iter()
        .map(|screen| Gain(scale.gain(screen.parent_value, screen.sample.value).0 - left_behind));
    let gains = |is_fresh: bool| {
        let pairs = candidate.pairs.iter().filter(|pair| (pair.champion_id == champion) == is_fresh);
        pairs.map(|pair| scale.gain(pair.champion.value, pair.candidate.value)).collect()
    };
    let trial = Trial {
        hints: candidate.launch.promise.into_iter().chain(screened).collect(),
        earlier_pairs: gains(false),
        pairs: gains(true),
        tie_wins: candidate.admitted().is_some_and(|proposal| proposal.tie_wins),
    };
    let standard = standard(ledger, effort);
    if is_part_of_round(ledger, candidate) {
        Outlook { step: Step::GiveUp, ..trial.outlook(&standard) }
    } else if ledger.settings.promotion.confirm {
        trial.outlook(&standard)
    } else {
        trial.unconfirmed_outlook(standard.min_gain, candidate.launch.parent == champion)
    }
}

/// `None` if a guard refuses the gain, and the candidate has its verdict.
pub fn declare_winner(ledger: &mut Ledger, id: ExperimentId, outlook: &Outlook, stacked: Stacked) -> Option<Winner> {
    let candidate = ledger.candidate(id)?;
    let comparison = Comparison::of(ledger, candidate, ledger.champion().id, &outlook.estimate)?;
    // A simplification that claims no gain has none to show.
    let claims_gain = comparison.gain.value > comparison.gain.margin;
    let refusal = fairness::unfiltered_stalls(ledger, candidate, comparison.rival, &comparison.sample)
        .or_else(|| fairness::luck_of_the_sample(ledger, candidate, &stacked.commit));
    match refusal.filter(|_| claims_gain) {
        Some(verdict) => {
            ledger.conclude(id, comparison.conclusion(verdict));
            None
        }
        None => Some(Winner { id, stacked, gain: outlook.estimate.gain, comparison }),
    }
}

/// The later keeps were chosen for the old design, and may not suit a side line's. If its tip seems to beat the champion
/// without them, it is tried like that. Returns whether it will be.
fn tries_unstacked(ledger: &mut Ledger, id: ExperimentId) -> bool {
    let Some(candidate) = ledger.candidate(id).filter(|candidate| candidate.line.is_some() && !candidate.is_unstacked)
    else {
        return false;
    };
    let (segment, parent) = (ledger.segment(), candidate.launch.parent);
    let lead = candidate.screen.as_ref().map(|screen| segment.scale.gain(screen.parent_value, screen.sample.value));
    let may_win = parent != ledger.champion().id && lead > Some(segment.gained_since(parent));
    if may_win {
        ledger.record(Event::Unstacked { id });
    }
    may_win
}

pub fn give_up(ledger: &mut Ledger, id: ExperimentId, outlook: &Outlook, effort: Effort) {
    if tries_unstacked(ledger, id) {
        return;
    }
    let Some(candidate) = ledger.candidate(id) else { return };
    let latest_rival = candidate.pairs.last().map_or(candidate.launch.parent, |pair| pair.champion_id);
    let Some(comparison) = Comparison::of(ledger, candidate, latest_rival, &outlook.estimate) else { return };
    let Estimate { value: gain, margin } = comparison.gain;
    let has_lost_its_gain = |on_parent: &Comparison| gain <= 0.0 || gain + margin < on_parent.gain.value / 2.0;
    let on_parent = beat_its_parent(ledger, candidate)
        .filter(|_| latest_rival != candidate.launch.parent)
        .filter(has_lost_its_gain);
    let verdict = if on_parent.is_some() {
        let why =
            format!("it beat #{}, but does not gain on top of #{latest_rival}: {comparison}", candidate.launch.parent);
        Verdict::new(Reason::Outranked, why)
    } else if gain <= -margin {
        Verdict::new(Reason::Worse, format!("no better: {comparison}"))
    } else if gain > 0.0 && is_part_of_round(ledger, candidate) {
        Verdict::new(Reason::Unproven, format!("ahead, but only the best of the tuner's round is tested: {comparison}"))
    } else if gain > margin && outlook.estimate.gain < standard(ledger, effort).min_gain {
        Verdict::new(Reason::Unproven, format!("under promotion.min_gain: {comparison}"))
    } else if gain > margin {
        Verdict::new(
            Reason::Unproven,
            format!("ahead, but by less than luck gives one of many candidates: {comparison}"),
        )
    } else {
        Verdict::new(Reason::Unproven, format!("too little to tell from noise: {comparison}"))
    };
    let had_second_chance = candidate.launch.promise.is_some();
    let may_return = !had_second_chance
        && fairness::unfiltered_stalls(ledger, candidate, latest_rival, &comparison.sample).is_none();
    let promise = outlook.promise(effort).filter(|_| may_return);
    let sequel = promise.map_or(Sequel::Nothing, |promise| Sequel::NearMiss { promise });
    ledger.conclude(id, Conclusion { sequel, ..on_parent.unwrap_or(comparison).conclusion(verdict) });
}

/// For a candidate that cannot stand on the champion. Its row keeps the figures on its own parent.
pub fn outrank(ledger: &mut Ledger, id: ExperimentId, outlook: &Outlook, obstacle: Obstacle) {
    if tries_unstacked(ledger, id) {
        return;
    }
    let Some(candidate) = ledger.candidate(id) else { return };
    let champion = ledger.champion().id;
    let why = match &obstacle {
        Obstacle::Conflict => format!("conflicts with the champion, #{champion}"),
        Obstacle::SameChange => {
            format!("adds nothing to the champion, #{champion}, which already holds the same change")
        }
        Obstacle::Failure(why) => format!("fails on top of #{champion}: {why}"),
    };
    // The tuner goes on from the new champion by itself.
    let can_be_redone = !matches!(obstacle, Obstacle::SameChange) && candidate.observation.is_none();
    let sequel =
        |gain: Option<Gain>| gain.filter(|_| can_be_redone).map_or(Sequel::Nothing, |gain| Sequel::Stranded { gain });
    let conclusion = match beat_its_parent(ledger, candidate) {
        Some(on_parent) => {
            let gain = ledger.segment().scale.gain(Value(on_parent.result.before), on_parent.sample.value);
            let verdict = Verdict::new(Reason::Outranked, format!("it beat #{}, but {why}", candidate.launch.parent));
            Conclusion { sequel: sequel(Some(gain)), ..on_parent.conclusion(verdict) }
        }
        None => match Comparison::of(ledger, candidate, candidate.launch.parent, &outlook.estimate) {
            Some(so_far) => {
                let promise = outlook.promise(effort(ledger, &candidate.launch.proposer, false));
                let verdict = Verdict::new(Reason::Unproven, format!("not yet proven ({so_far}), and it {why}"));
                Conclusion { sequel: sequel(promise), ..so_far.conclusion(verdict) }
            }
            None => Verdict::new(Reason::Outranked, format!("it {why}")).into(),
        },
    };
    ledger.conclude(id, conclusion);
}

/// For a candidate whose run in a pair failed, where the champion's did not.
pub fn fail_in_pair(ledger: &mut Ledger, id: ExperimentId, failure: Verdict) {
    if ledger.candidate(id).is_some_and(|candidate| candidate.launch.parent != ledger.champion().id) {
        let outlook = Outlook { step: Step::GiveUp, estimate: Evidence::default() };
        outrank(ledger, id, &outlook, Obstacle::Failure(failure.why));
    } else {
        ledger.conclude(id, failure);
    }
}

/// How the candidate did on its own parent, if it was clearly ahead there.
fn beat_its_parent(ledger: &Ledger, candidate: &Candidate) -> Option<Comparison> {
    let (segment, screen, parent) = (ledger.segment(), candidate.screen.as_ref()?, candidate.launch.parent);
    let pairs = candidate.pairs_against(parent).map(|pair| (pair.champion.value, pair.candidate.value));
    let runs = pairs.chain([(screen.parent_value, screen.sample.value)]);
    let gains: Vec<Gain> = runs.map(|(from, to)| segment.scale.gain(from, to)).collect();
    let estimate = Evidence::of(&gains, segment.noise(), segment.scale.dust(screen.parent_value));
    Comparison::of(ledger, candidate, parent, &estimate).filter(|_| estimate.gain.0 > estimate.margin())
}

impl Comparison {
    /// From the candidate's pairs against `rival`, or else from its screening run.
    fn of(ledger: &Ledger, candidate: &Candidate, rival: ExperimentId, estimate: &Evidence) -> Option<Self> {
        let scale = ledger.segment().scale;
        let pairs: Vec<&Pair> = candidate.pairs_against(rival).collect();
        let samples: Vec<&Sample> = if pairs.is_empty() {
            vec![&candidate.screen.as_ref()?.sample]
        } else {
            pairs.iter().map(|pair| &pair.candidate).collect()
        };
        let value = stats::central_mean(&Vec::from_iter(samples.iter().map(|sample| sample.value.0)));
        let sample = Sample::summarise(Value(value), &samples);
        let rival_value = scale.value(scale.cost(sample.value) + estimate.gain);
        let gain = scale.in_units(rival_value, estimate.gain, estimate.margin());
        let standard = standard(ledger, effort(ledger, &candidate.launch.proposer, false));
        let provable = standard.provable_share(scale, ledger.champion().sample.value);
        let result = BeforeAfter::reaching(scale.direction, sample.value.0, gain);
        Some(Self { sample, rival, result, gain, pairs: pairs.len(), provable })
    }

    pub fn conclusion(&self, verdict: Verdict) -> Conclusion {
        Conclusion {
            sample: Some(self.sample.clone()),
            gain: Some(self.gain),
            provable: Some(self.provable),
            ..verdict.into()
        }
    }
}

impl std::fmt::Display for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self { rival, pairs, .. }, Words { before, after, gain, .. }) = (self, self.result.words());
        let runs = if *pairs == 0 { "one run".into() } else { text::count(*pairs, "fresh pair") };
        write!(f, "{after} against {before} for #{rival}, a gain of {gain} on {runs}")
    }
}
