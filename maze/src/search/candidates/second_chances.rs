//! Makes experiments out of earlier ones, with no worker: a retry of one, or a bundle of several near misses.

use std::collections::BTreeSet;

use super::submission::Submission;
use crate::model::event::{Launch, Retry};
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::origin::Origin;
use crate::model::scale::Gain;
use crate::search::decision::Decision;
use crate::search::protocol::{Change, Combination, CombineOrder, Effect, Reply};
use crate::search::record::{NearMiss, Record};

const BUNDLE: &str = "bundle";
const RETRY: &str = "retry";
const BUNDLE_SIZE: usize = 10;
/// While further near misses may arrive, a bundle waits until it promises this many times the smallest provable gain.
/// Every proof costs several runs, so a few large bundles are cheaper than many small ones, by 5 points where runs are dear.
const MID_RUN_PROMISE: f64 = 2.5;

#[derive(Default)]
pub struct SecondChances {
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
    pub fn is_idle(&self) -> bool {
        self.combining.is_none()
    }

    pub fn retry(&mut self, record: &Record, retry: Retry) -> Decision {
        self.combine(record, Plan::Retry(retry))
    }

    /// Starts on a retry that is queued, or else on a bundle.
    pub fn decide(&mut self, record: &Record, moment: Moment) -> Option<Decision> {
        if !self.is_idle() {
            return None;
        }
        if let Some(retry) = record.run().retries.first() {
            return Some(self.retry(record, retry.clone()));
        }
        if self.set_aside_on.replace(record.champion().id) != Some(record.champion().id) {
            self.set_aside.clear();
        }
        let near_misses = &record.segment().near_misses;
        if near_misses.is_empty() || record.candidates().any(|candidate| candidate.launch.origin.promise().is_some()) {
            return None;
        }
        let mut members: Vec<&NearMiss> =
            near_misses.iter().filter(|miss| !self.set_aside.contains(&miss.id)).collect();
        members.sort_by(|a, b| b.promise.0.total_cmp(&a.promise.0));
        let (replacements, members): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|miss| miss.replaces_since.is_some());
        if let Some(&best) = replacements.first().filter(|best| is_worth_a_hearing(record, best.promise)) {
            return Some(self.combine(record, Plan::Bundle(vec![best.clone()], moment)));
        }
        let (mut tuned, mut written): (Vec<_>, Vec<_>) = members.into_iter().partition(|miss| miss.is_tuned);
        // The tuner has its own best tested. Only if it has ended in the middle of a round is that done for it.
        tuned.truncate(usize::from(moment == Moment::LastChance));
        written.truncate(BUNDLE_SIZE);
        let members = [tuned, written].into_iter().find(|members| is_worth_bundling(record, members, moment))?;
        Some(self.combine(record, Plan::Bundle(members.into_iter().cloned().collect(), moment)))
    }

    fn combine(&mut self, record: &Record, plan: Plan) -> Decision {
        let (changes, base) = match &plan {
            Plan::Retry(retry) => (vec![(retry.id, retry.commit.clone())], None),
            Plan::Bundle(members, _) => {
                (members.iter().map(|miss| (miss.id, miss.commit.clone())).collect(), members[0].replaces_since)
            }
        };
        let onto = base.and_then(|id| record.segment().kept(id)).unwrap_or(record.champion()).commit.clone();
        self.combining = Some((record.champion().id, plan));
        Effect::Combine(CombineOrder { contender: None, onto, changes }).into()
    }

    /// What git has put together, if that is still worth judging.
    pub fn combined(&mut self, record: &Record, found: Combination) -> Option<(Launch, Submission)> {
        let (parent, plan) = self.combining.take()?;
        let (launch, description, failure) = match plan {
            Plan::Retry(Retry { id, category, description, author, skips_review, .. }) => {
                let origin = Origin::Retry { of: id, author, skips_review };
                let launch = Launch { category, origin, proposer: RETRY.into(), ..Launch::default() };
                (launch, description, why_not_retried(id, parent, &found))
            }
            Plan::Bundle(planned, moment) => {
                let (members, misfits): (Vec<_>, Vec<_>) =
                    planned.iter().partition(|miss| found.applied.contains(&miss.id));
                self.set_aside.extend(misfits.iter().map(|miss| miss.id));
                if !misfits.is_empty() && !is_worth_bundling(record, &members, moment) {
                    return None;
                }
                let (launch, description) = bundle_of(record, &members);
                (launch, description, None)
            }
        };
        let change = Change { tree: found.tree, ..Change::default() };
        let reply = Reply { description: Some(description), change, ..Reply::default() };
        let submission = match failure {
            Some(verdict) => Submission::lost(record.next_id(), reply, verdict),
            None => Submission::new(record.next_id(), reply),
        };
        Some((Launch { parent, ..launch }, submission))
    }
}

fn why_not_retried(id: ExperimentId, champion: ExperimentId, found: &Combination) -> Option<Verdict> {
    if let Some((_, verdict)) = found.refused.first() {
        Some(verdict.clone())
    } else if !found.conflicting.is_empty() {
        Some(Verdict::new(Reason::Outranked, format!("the change of #{id} conflicts with the champion, #{champion}")))
    } else if found.applied.is_empty() {
        Some(Verdict::new(Reason::NoChange, format!("the champion, #{champion}, already holds the change of #{id}")))
    } else {
        None
    }
}

fn promise(members: &[&NearMiss]) -> Gain {
    members.iter().map(|miss| miss.promise).sum()
}

pub fn is_worth_a_hearing(record: &Record, promise: Gain) -> bool {
    promise.0 > 0.0 && promise >= record.provable_gain(record.effort(BUNDLE, false).for_last_hearing())
}

fn is_worth_bundling(record: &Record, members: &[&NearMiss], moment: Moment) -> bool {
    let promise = promise(members);
    let is_large = || promise.0 >= MID_RUN_PROMISE * record.provable_gain(record.effort(BUNDLE, false)).0;
    !members.is_empty() && if moment == Moment::MidRun { is_large() } else { is_worth_a_hearing(record, promise) }
}

/// A bundle of one is recorded as a retry.
fn bundle_of(record: &Record, members: &[&NearMiss]) -> (Launch, String) {
    let origin = Origin::Bundle { members: members.iter().map(|miss| miss.id).collect(), promise: promise(members) };
    let launch = Launch { category: members[0].category.clone(), origin, ..Launch::default() };
    if let [only] = members {
        let mut description = only.description.clone();
        if let Some(parent) = only.replaces_since {
            let replaced = record.segment().keeps_since(parent).iter().map(|keep| keep.id);
            description += &format!(" (in place of {})", ExperimentId::list(replaced));
        }
        return (Launch { proposer: RETRY.into(), ..launch }, description);
    }
    let ids = ExperimentId::list(members.iter().map(|miss| miss.id));
    let descriptions: Vec<&str> = members.iter().map(|miss| miss.description.as_str()).collect();
    (Launch { proposer: BUNDLE.into(), ..launch }, format!("bundle of {ids}: {}", descriptions.join("; ")))
}
