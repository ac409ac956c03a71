//! The screened candidates, each with what the gate makes of it so far. The most promising leads.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::gate::{self, Effort, Member, Outlook, Standard, Step, Trial};
use crate::model::event::Pair;
use crate::model::experiment::ExperimentId;
use crate::model::metric::Metrics;
use crate::model::origin::Origin;
use crate::model::scale::Value;
use crate::search::record::{Candidate, Record};

/// A contender that this few pairs should settle goes before screening runs, and a batch waits for it. The rest are
/// measured while workers think, which is worth 15 points where runs are cheap.
const URGENT_PAIRS: usize = 4;

#[derive(Default)]
pub struct Queue {
    contenders: BTreeMap<ExperimentId, Contender>,
}

#[derive(Clone, Copy)]
pub struct Contender {
    pub outlook: Outlook,
    pub effort: Effort,
    /// What `outlook` was worked out from.
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq)]
struct Basis {
    champion: ExperimentId,
    pairs: usize,
    in_a_hurry: bool,
    is_shared: bool,
}

impl Contender {
    pub fn pairs_wanted(&self) -> usize {
        match self.outlook.step {
            Step::Measure(pairs) | Step::MakeSure(pairs) => pairs,
            Step::Keep | Step::KeepAsSimpler | Step::GiveUp => 0,
        }
    }

    pub fn is_urgent(&self) -> bool {
        match self.outlook.step {
            Step::Keep | Step::KeepAsSimpler => true,
            Step::Measure(pairs) => pairs <= URGENT_PAIRS.max(self.effort.pairs_to_keep),
            Step::MakeSure(_) | Step::GiveUp => false,
        }
    }

    /// The urgent come first, then those that need the fewest pairs, and among them, the largest gains.
    fn rank(&self, other: &Self) -> Ordering {
        let wait = |contender: &Self| (!contender.is_urgent(), contender.pairs_wanted());
        let gain = |contender: &Self| contender.outlook.estimate.gain.0;
        wait(self).cmp(&wait(other)).then(gain(other).total_cmp(&gain(self)))
    }
}

impl Queue {
    /// Makes these the contenders, and brings each outlook up to date.
    pub fn update(&mut self, record: &Record, ids: impl Iterator<Item = ExperimentId>, in_a_hurry: bool) {
        let up_to_date = |id| {
            let candidate = record.candidate(id)?;
            let basis = Basis {
                champion: record.champion().id,
                pairs: candidate.pairs.len(),
                in_a_hurry,
                is_shared: record.shares(candidate),
            };
            let known = self.contenders.get(&id).filter(|known| known.basis == basis).copied();
            Some((id, known.unwrap_or_else(|| assess(record, candidate, basis))))
        };
        self.contenders = ids.filter_map(up_to_date).collect();
    }

    pub fn has_urgent_contender(&self) -> bool {
        self.contenders.values().any(Contender::is_urgent)
    }

    pub fn hopeless(&self) -> impl Iterator<Item = (ExperimentId, Contender)> {
        let all = self.contenders.iter().map(|(&id, &contender)| (id, contender));
        all.filter(|(_, contender)| contender.outlook.step == Step::GiveUp)
    }

    /// The contender whose turn it is.
    pub fn leader(&self, record: &Record) -> Option<(ExperimentId, Contender)> {
        // A batch's best lands first, so its contenders wait until the whole of it has been screened.
        let arriving = record.candidates().filter(|candidate| candidate.is_arriving() && record.is_in_batch(candidate));
        let held_from = arriving.map(|candidate| candidate.launch.at).min();
        let is_held = |id| {
            record.candidate(id).is_none_or(|candidate| {
                record.is_in_batch(candidate) && held_from.is_some_and(|at| candidate.launch.at >= at)
            })
        };
        let ready =
            self.contenders.iter().filter(|(id, contender)| contender.outlook.step != Step::GiveUp && !is_held(**id));
        ready.min_by(|(_, a), (_, b)| a.rank(b)).map(|(&id, &contender)| (id, contender))
    }
}

fn assess(record: &Record, candidate: &Candidate, basis: Basis) -> Contender {
    let effort = record.effort(&candidate.launch.proposer, basis.in_a_hurry);
    let effort = match candidate.launch.origin {
        Origin::Agent { .. } | Origin::Tuner { promise: None, .. } => effort,
        Origin::Tuner { .. } | Origin::Bundle { .. } | Origin::Retry { .. } | Origin::Own => effort.for_last_hearing(),
    };
    let scale = record.segment().scale;
    let screened = candidate.screen.iter().map(|screen| scale.gain(screen.parent_value, screen.sample.value));
    let is_fresh = |pair: &&Pair| pair.champion_id == basis.champion && pair.is_shared == basis.is_shared;
    let (fresh, earlier): (Vec<&Pair>, Vec<&Pair>) = candidate.pairs.iter().partition(is_fresh);
    let gains =
        |pairs: &[&Pair]| pairs.iter().map(|pair| scale.gain(pair.champion.value, pair.candidate.value)).collect();
    let trial = Trial {
        hints: candidate.launch.origin.promise().into_iter().chain(screened).collect(),
        earlier_pairs: gains(&earlier),
        pairs: gains(&fresh),
        tie_wins: candidate.admitted().is_some_and(|proposal| proposal.tie_wins),
    };
    let standard = Standard { noise: record.segment().noise_of_pairs(basis.is_shared), ..record.standard(effort) };
    let outlook = if is_part_of_round(record, candidate) {
        Outlook { step: Step::GiveUp, ..trial.outlook(&standard) }
    } else if record.settings.promotion.confirm {
        gate::with_best_member(trial.outlook(&standard), &trial, &members(record, candidate, &fresh), &standard)
    } else {
        trial.unconfirmed_outlook(standard.min_gain, candidate.launch.parent == basis.champion)
    };
    Contender { outlook, effort, basis }
}

/// What the candidate has shown on each benchmark, if the goal is a suite of several.
fn members(record: &Record, candidate: &Candidate, fresh: &[&Pair]) -> Vec<Member> {
    let segment = record.segment();
    let member = |name: &String| {
        let scale = segment.scale_of(name);
        let gain = |rival: &Metrics, own: &Metrics| Some(scale.gain(Value(*rival.get(name)?), Value(*own.get(name)?)));
        Member {
            screened: candidate.screen.as_ref().and_then(|screen| gain(&screen.parent_metrics, &screen.sample.metrics)),
            pairs: fresh.iter().filter_map(|pair| gain(&pair.champion.metrics, &pair.candidate.metrics)).collect(),
            noise: segment.noise_of(name, record.shares(candidate)),
        }
    };
    let suite = &segment.start.usual.suite;
    suite.iter().filter(|_| suite.len() > 1).map(member).collect()
}

/// Whether it is one of the tuner's tries that gets only a screening run.
pub fn is_part_of_round(record: &Record, candidate: &Candidate) -> bool {
    let is_only_screened = candidate.launch.origin.promise().is_none() && candidate.pairs.is_empty();
    record.tunes_in_rounds() && candidate.tunes_champion() && is_only_screened
}
