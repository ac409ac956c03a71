//! Makes experiments out of earlier ones, with no worker: a retry of one, or a bundle of several near misses.

use std::collections::{BTreeSet, VecDeque};

use super::candidate::NearMiss;
use super::intake::Submission;
use super::judging::{self, provable_gain};
use super::ledger::Ledger;
use super::protocol::{Change, Combination, CombineOrder, Effect, Reply, Retry};
use crate::model::event::Launch;
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::scale::Gain;

const BUNDLE: &str = "bundle";
const RETRY: &str = "retry";
const BUNDLE_SIZE: usize = 10;
/// While further near misses may arrive, a bundle waits until it promises this many times the smallest provable gain.
/// Every confirmation costs several runs, so a few large bundles are cheaper than many small ones.
const MID_RUN_PROMISE: f64 = 2.5;

#[derive(Default)]
pub struct SecondChances {
    requested: VecDeque<Retry>,
    /// What git is putting together, and on which champion.
    combining: Option<(ExperimentId, Plan)>,
    /// Near misses that did not fit the latest bundle. They wait until the champion changes.
    set_aside: BTreeSet<ExperimentId>,
    set_aside_on: Option<ExperimentId>,
}

enum Plan {
    Retry(Retry),
    Bundle(Vec<NearMiss>, Moment),
}

/// Whether further near misses may yet arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    MidRun,
    LastChance,
}

impl SecondChances {
    pub fn request(&mut self, retry: Retry) {
        self.requested.push_back(retry);
    }

    pub fn is_idle(&self) -> bool {
        self.combining.is_none()
    }

    /// Starts on a retry that the user asked for.
    pub fn retry_requested(&mut self, ledger: &mut Ledger) {
        if let Some(retry) = self.requested.pop_front_if(|_| self.combining.is_none()) {
            self.combine(ledger, Plan::Retry(retry));
        }
    }

    /// Starts on a proposal that a stop kept from being judged, or else on a bundle.
    pub fn retry_or_bundle(&mut self, ledger: &mut Ledger, moment: Moment) {
        if !self.is_idle() {
            return;
        }
        if let Some(retry) = ledger.run().unjudged.first() {
            return self.combine(ledger, Plan::Retry(retry.clone()));
        }
        if self.set_aside_on.replace(ledger.champion().id) != Some(ledger.champion().id) {
            self.set_aside.clear();
        }
        if ledger.segment().near_misses.is_empty() || ledger.candidates().any(|it| it.launch.promise.is_some()) {
            return;
        }
        let mut members: Vec<&NearMiss> =
            ledger.segment().near_misses.iter().filter(|miss| !self.set_aside.contains(&miss.id)).collect();
        members.sort_by(|a, b| b.promise.0.total_cmp(&a.promise.0));
        // The tuner has its own best tested. Only if it has ended in the middle of a round is that done for it.
        let (tuned, mut members): (Vec<_>, Vec<_>) = members.into_iter().partition(|miss| miss.is_tuned);
        if let Some(&best) = tuned.first()
            && moment == Moment::LastChance
            && is_worth_bundling(ledger, &[best], moment)
        {
            return self.combine(ledger, Plan::Bundle(vec![best.clone()], moment));
        }
        // One may have come within reach by itself: the slots were crowded at the time, or the noise has fallen since.
        let slots_are_free = ledger.candidates().all(|candidate| candidate.screen.is_none());
        let within_reach = provable_gain(ledger, judging::effort(ledger, RETRY, false));
        let goes_alone = slots_are_free && members.first().is_some_and(|best| best.promise >= within_reach);
        members.truncate(if goes_alone { 1 } else { BUNDLE_SIZE });
        if goes_alone || is_worth_bundling(ledger, &members, moment) {
            let members = members.into_iter().cloned().collect();
            self.combine(ledger, Plan::Bundle(members, moment));
        }
    }

    fn combine(&mut self, ledger: &mut Ledger, plan: Plan) {
        let changes = match &plan {
            Plan::Retry(retry) => vec![(retry.id, retry.commit.clone())],
            Plan::Bundle(members, _) => members.iter().map(|miss| (miss.id, miss.commit.clone())).collect(),
        };
        let onto = ledger.champion().commit.clone();
        self.combining = Some((ledger.champion().id, plan));
        ledger.request(Effect::Combine(CombineOrder { contender: None, onto, changes, overrides: false }));
    }

    /// Launches what git has put together, if that is still worth judging.
    pub fn combined(&mut self, ledger: &mut Ledger, found: Combination) -> Option<Submission> {
        let (parent, plan) = self.combining.take()?;
        let (launch, description, failure) = match plan {
            Plan::Retry(Retry { id, category, description, .. }) => {
                let failure = if let Some((_, verdict)) = found.refused.first() {
                    Some(verdict.clone())
                } else if !found.conflicting.is_empty() {
                    Some(Verdict::new(
                        Reason::Outranked,
                        format!("the change of #{id} conflicts with the champion, #{parent}"),
                    ))
                } else if found.applied.is_empty() {
                    Some(Verdict::new(
                        Reason::NoChange,
                        format!("the champion, #{parent}, already holds the change of #{id}"),
                    ))
                } else {
                    None
                };
                (
                    Launch { category, proposer: RETRY.into(), retry_of: Some(id), ..Launch::default() },
                    description,
                    failure,
                )
            }
            Plan::Bundle(planned, moment) => {
                let (members, misfits): (Vec<_>, Vec<_>) =
                    planned.iter().partition(|miss| found.applied.contains(&miss.id));
                self.set_aside.extend(misfits.iter().map(|miss| miss.id));
                if !misfits.is_empty() && !is_worth_bundling(ledger, &members, moment) {
                    return None;
                }
                let (launch, description) = bundle_of(&members);
                (launch, description, None)
            }
        };
        let id = ledger.launch(Launch { parent, ..launch });
        let change = Change { tree: found.tree, ..Change::default() };
        let reply = Reply { description: Some(description), change, ..Reply::default() };
        Some(Submission { failure, ..Submission::new(id, reply) })
    }
}

fn promise(members: &[&NearMiss]) -> Gain {
    members.iter().map(|miss| miss.promise).sum()
}

fn is_worth_bundling(ledger: &Ledger, members: &[&NearMiss], moment: Moment) -> bool {
    let effort = judging::effort(ledger, BUNDLE, false);
    let needed = match moment {
        Moment::MidRun => MID_RUN_PROMISE * provable_gain(ledger, effort).0,
        // Where runs are cheap, a last bundle that falls short costs little.
        Moment::LastChance => {
            provable_gain(ledger, effort.for_last_hearing()).0 / (1.0 + effort.benefit_of_the_doubt())
        }
    };
    !members.is_empty() && promise(members).0 >= needed
}

/// A bundle of one is a retry.
fn bundle_of(members: &[&NearMiss]) -> (Launch, String) {
    let launch = Launch { category: members[0].category.clone(), promise: Some(promise(members)), ..Launch::default() };
    if let [only] = members {
        return (Launch { proposer: RETRY.into(), retry_of: Some(only.id), ..launch }, only.description.clone());
    }
    let ids: Vec<String> = members.iter().map(|miss| format!("#{}", miss.id)).collect();
    let descriptions: Vec<&str> = members.iter().map(|miss| miss.description.as_str()).collect();
    let launch = Launch { proposer: BUNDLE.into(), members: members.iter().map(|miss| miss.id).collect(), ..launch };
    (launch, format!("bundle of {}: {}", ids.join(", "), descriptions.join("; ")))
}
