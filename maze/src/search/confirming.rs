//! Measures screened candidates in pairs with the champion, the most promising first, until each is decided.

use std::collections::BTreeMap;

use super::candidate::Candidate;
use super::judging::{self, Obstacle, Winner};
use super::ledger::Ledger;
use super::protocol::Combination;
use super::slots::{Job, Role, Slots};
use super::stacking::Stacking;
use crate::gate::{Effort, Outlook, Step};
use crate::model::event::{Event, Pair};
use crate::model::experiment::{ExperimentId, Phase};
use crate::model::measurement::{Place, Purpose, Sample};

/// A contender that this few pairs should settle goes before screening runs, and a batch waits for it. The rest are
/// measured while workers think.
const URGENT_PAIRS: usize = 4;
/// When more than this many wait for each worker, the slots cannot keep up, and the least promising is given up.
const CONTENDERS_PER_WORKER: usize = 4;

#[derive(Default)]
pub struct Confirming {
    contenders: BTreeMap<ExperimentId, Contender>,
}

/// A candidate that has been screened and not yet decided.
struct Contender {
    outlook: Outlook,
    effort: Effort,
    /// What `outlook` was worked out from.
    basis: Basis,
    /// With the champion that it is onto.
    stacking: Option<(ExperimentId, Stacking)>,
}

#[derive(Clone, Copy, PartialEq)]
struct Basis {
    champion: ExperimentId,
    pairs: usize,
    in_a_hurry: bool,
    is_unstacked: bool,
}

impl Contender {
    fn pairs_wanted(&self) -> usize {
        match self.outlook.step {
            Step::Measure(pairs) | Step::MakeSure(pairs) => pairs,
            Step::Keep | Step::GiveUp => 0,
        }
    }

    fn is_urgent(&self) -> bool {
        match self.outlook.step {
            Step::Keep => true,
            Step::Measure(pairs) => pairs <= URGENT_PAIRS.max(self.effort.pairs_to_keep),
            Step::MakeSure(_) | Step::GiveUp => false,
        }
    }

    fn is_stacking(&self) -> bool {
        self.stacking.as_ref().is_some_and(|(_, stacking)| stacking.is_waiting())
    }

    fn gain(&self) -> f64 {
        self.outlook.estimate.gain.0
    }

    /// The urgent come first, then those that need the fewest pairs, and among them, the largest gains.
    fn rank(&self, other: &Self) -> std::cmp::Ordering {
        let wait = |contender: &Self| (!contender.is_urgent(), contender.pairs_wanted());
        wait(self).cmp(&wait(other)).then(other.gain().total_cmp(&self.gain()))
    }
}

impl Confirming {
    pub fn urgent_contenders(&self) -> usize {
        self.contenders.values().filter(|contender| contender.is_urgent()).count()
    }

    pub fn is_stacking(&self) -> bool {
        self.contenders.values().any(Contender::is_stacking)
    }

    /// Brings every outlook up to date, and gives the hopeless their verdict. `landing` is left alone.
    pub fn review(&mut self, ledger: &mut Ledger, slots: &Slots, landing: Option<ExperimentId>, in_a_hurry: bool) {
        self.contenders.retain(|&id, _| ledger.candidate(id).is_some());
        for candidate in
            ledger.candidates().filter(|candidate| candidate.screen.is_some() && Some(candidate.id()) != landing)
        {
            self.update(ledger, candidate, in_a_hurry);
        }
        let is_at_rest = |id: ExperimentId, contender: &Contender| {
            Some(id) != landing && !slots.is_measuring(id) && !contender.is_stacking()
        };
        let at_rest = || self.contenders.iter().filter(|(id, contender)| is_at_rest(**id, contender));
        let mut hopeless: Vec<ExperimentId> =
            at_rest().filter(|(_, it)| it.outlook.step == Step::GiveUp).map(|(&id, _)| id).collect();
        if self.contenders.len() - hopeless.len() > CONTENDERS_PER_WORKER * ledger.settings.workers.len().max(2) {
            let waiting =
                at_rest().filter(|(_, contender)| contender.outlook.step != Step::GiveUp && !contender.is_urgent());
            hopeless.extend(waiting.min_by(|(_, a), (_, b)| a.gain().total_cmp(&b.gain())).map(|(&id, _)| id));
        }
        for (id, contender) in self.contenders.extract_if(.., |id, _| hopeless.contains(id)) {
            judging::give_up(ledger, id, &contender.outlook, contender.effort);
        }
        self.take_up_unstacked(ledger, in_a_hurry);
        for &id in self.contenders.keys() {
            if ledger.candidate(id).is_some_and(|candidate| candidate.phase() == Phase::Measuring) {
                ledger.enter(id, Phase::Waiting);
            }
        }
    }

    /// Being given up can be a new start.
    fn take_up_unstacked(&mut self, ledger: &Ledger, in_a_hurry: bool) {
        ledger
            .candidates()
            .filter(|candidate| candidate.is_unstacked)
            .for_each(|candidate| self.update(ledger, candidate, in_a_hurry));
    }

    fn update(&mut self, ledger: &Ledger, candidate: &Candidate, in_a_hurry: bool) {
        let basis = Basis {
            champion: ledger.champion().id,
            pairs: candidate.pairs.len(),
            in_a_hurry,
            is_unstacked: candidate.is_unstacked,
        };
        if self.contenders.get(&candidate.id()).is_some_and(|known| known.basis == basis) {
            return;
        }
        let effort = judging::effort(ledger, &candidate.launch.proposer, in_a_hurry);
        // A bundle, a retry, the user's own change or the best of the tuner's round.
        let is_last_hearing = candidate.launch.worker.is_none() || candidate.launch.promise.is_some();
        let effort = if is_last_hearing { effort.for_last_hearing() } else { effort };
        let outlook = judging::outlook(ledger, candidate, effort);
        let stacking = self
            .contenders
            .remove(&candidate.id())
            .filter(|known| known.basis.is_unstacked == basis.is_unstacked)
            .and_then(|known| known.stacking);
        self.contenders.insert(candidate.id(), Contender { outlook, effort, basis, stacking });
    }

    /// The contender whose turn it is. Only one is measured at a time, since a keep makes the others' pairs stale.
    fn leader(&self, ledger: &Ledger) -> Option<(ExperimentId, &Contender)> {
        // A batch's best lands first, so its contenders wait until the whole of it has been screened.
        let arriving = ledger.candidates().filter(|candidate| candidate.is_arriving() && ledger.is_in_batch(candidate));
        let held_from = arriving.map(|candidate| candidate.launch.at).min();
        let is_held = |id| {
            ledger.candidate(id).is_none_or(|candidate| {
                ledger.is_in_batch(candidate) && held_from.is_some_and(|at| candidate.launch.at >= at)
            })
        };
        let ready = self.contenders.iter().filter(|(id, it)| it.outlook.step != Step::GiveUp && !is_held(**id));
        ready.min_by(|(_, a), (_, b)| a.rank(b)).map(|(&id, contender)| (id, contender))
    }

    /// Puts the leader on top of the champion, and returns it if it is proven there.
    pub fn next_winner(&mut self, ledger: &mut Ledger, in_a_hurry: bool) -> Option<Winner> {
        loop {
            let (id, champion) = (self.leader(ledger)?.0, ledger.champion().id);
            let contender = self.contenders.get_mut(&id)?;
            if !contender.is_stacking() && contender.stacking.as_ref().is_none_or(|(onto, _)| *onto != champion) {
                contender.stacking = Some((champion, Stacking::begin(ledger, id)));
            }
            match &contender.stacking {
                Some((_, Stacking::Conflicts)) => judging::outrank(ledger, id, &contender.outlook, Obstacle::Conflict),
                Some((_, Stacking::AddsNothing)) => {
                    judging::outrank(ledger, id, &contender.outlook, Obstacle::SameChange)
                }
                Some((_, Stacking::Done(stacked))) if contender.outlook.step == Step::Keep => {
                    if let Some(winner) = judging::declare_winner(ledger, id, &contender.outlook, stacked.clone()) {
                        return Some(winner);
                    }
                }
                _ => return None,
            }
            self.contenders.remove(&id);
            self.take_up_unstacked(ledger, in_a_hurry);
        }
    }

    pub fn combined(&mut self, ledger: &mut Ledger, id: ExperimentId, found: Combination) {
        let Some(contender) = self.contenders.get_mut(&id) else { return };
        // If the champion has changed meanwhile, it starts again when its turn comes.
        if let Some((onto, stacking)) = contender.stacking.take().filter(|(onto, _)| *onto == ledger.champion().id) {
            contender.stacking = Some((onto, stacking.next(ledger, id, &contender.outlook.estimate, found)));
        }
    }

    /// The first run of another pair for the leader, unless as many are under way as it is likely to need.
    pub fn next_pair(&self, ledger: &mut Ledger, slots: &Slots, only_if_urgent: bool) -> Option<Job> {
        let (id, contender) = self.leader(ledger).filter(|(_, contender)| !only_if_urgent || contender.is_urgent())?;
        // After a keep it must first be stacked again, or it would be compared without the gain that its rival has.
        let on_champion = contender.stacking.as_ref().filter(|(onto, _)| *onto == ledger.champion().id);
        let Some((champion_id, Stacking::Done(stacked))) = on_champion else { return None };
        let under_way = slots.running_for(id).count();
        let is_suspect = slots.running_for(id).any(|job| matches!(job.role, Role::Control(_)));
        let taken = contender.basis.pairs + under_way;
        if under_way >= contender.pairs_wanted()
            || is_suspect
            || (under_way > 0 && taken >= contender.effort.most_pairs)
        {
            return None;
        }
        ledger.enter(id, Phase::Confirming);
        // The sides take turns at going first, so that a drifting machine favours neither.
        let (own, champion) = (&stacked.commit, &ledger.champion().commit);
        let candidate_first = taken.is_multiple_of(2) || !ledger.settings.promotion.confirm;
        let (purpose, first, other) =
            if candidate_first { (Purpose::Confirm, own, champion) } else { (Purpose::Champion, champion, own) };
        let role = Role::FirstOfPair { champion_id: *champion_id, other: other.clone() };
        // On a cluster it goes to the baseline's node, so that the values on the branch compare.
        Some(Job { role, place: ledger.segment().start.place.clone(), ..Job::new(id, purpose, first) })
    }
}

/// Takes the result of one run of a pair. Returns the other run, if that is still to come.
pub fn continue_pair(ledger: &mut Ledger, job: Job, sample: Sample, place: Place) -> Option<Job> {
    ledger.candidate(job.id)?;
    let (champion_id, other) = match job.role {
        Role::FirstOfPair { champion_id, .. } if !ledger.settings.promotion.confirm => {
            (champion_id, ledger.segment().kept(champion_id)?.sample.clone())
        }
        Role::FirstOfPair { champion_id, other } => {
            let purpose = if job.purpose == Purpose::Confirm { Purpose::Champion } else { Purpose::Confirm };
            let role = Role::SecondOfPair { champion_id, first: sample };
            return Some(Job { role, seed: job.seed, place, ..Job::new(job.id, purpose, &other) });
        }
        // A pair that a cluster split between two nodes says nothing, and is taken again.
        Role::SecondOfPair { champion_id, first } if job.place == place => (champion_id, first),
        _ => return None,
    };
    let (candidate, champion) = if job.purpose == Purpose::Confirm { (sample, other) } else { (other, sample) };
    ledger.record(Event::Paired(Pair { id: job.id, champion_id, candidate, champion, place }));
    None
}
