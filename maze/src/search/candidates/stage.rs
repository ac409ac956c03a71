//! The way of one candidate, from its commit to its verdict.

use super::bounds::{Bounding, Standing};
use super::checks::{Checks, Finding};
use super::guards;
use super::queue::Contender;
use super::review::Reviewing;
use super::submission::Draft;
use super::verdicts::{self, Obstacle};
use super::winner::{Stacked, Winner};
use crate::gate::{Outlook, sharing};
use crate::model::event::{Event, Pair};
use crate::model::experiment::{ExperimentId, Phase, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::model::scale::Cost;
use crate::search::decision::Decision;
use crate::search::machine::{Job, Outcome, Test};
use crate::search::protocol::{Combination, CombineOrder, Effect, Review};
use crate::search::record::{Candidate, Conclusion, Record};

/// In the order in which a keep goes through them.
pub enum Stage {
    Committing(Box<Draft>),
    /// Its first run shows whether it is worth more.
    Screening,
    /// Only the most promising candidate gets pairs, since a keep makes the others' pairs stale.
    Waiting,
    /// Git puts it on top of a champion that it was not written on.
    Stacking {
        onto: ExperimentId,
    },
    Pairing(Stacked),
    /// Other metrics must stay within their limits.
    Bounding(Box<Winner>, Bounding),
    Checking(Box<Winner>, Checks),
    ComparingOutput(Box<Winner>),
    OnHoldout(Box<Winner>),
    Reviewing(Box<Winner>, Reviewing),
    /// The shared and hidden files must be as they were at the baseline, and it must bring back no dropped keep.
    CheckingData(Box<Winner>),
    /// Git makes the commit that goes on the branch.
    Landing(Box<Winner>),
}

/// What moves a candidate on from its stage.
pub enum News {
    Committed(CommitId),
    Measured(Outcome),
    ItsTurn,
    Stacked(Combination),
    Hopeless(Contender),
    Proven(Outlook),
    Reviewed(Review),
    DataUnchanged { brings_back: Option<ExperimentId> },
}

/// The stage that follows, and what to do. There is none once the candidate has its verdict, or is back with its author.
type Next = (Option<Stage>, Vec<Decision>);

impl Stage {
    pub fn after(self, news: News, record: &Record, candidate: &Candidate) -> Next {
        let id = candidate.id();
        match (self, news) {
            (Self::Committing(draft), News::Committed(commit)) => {
                let (proposal, refusal) = draft.committed(record, candidate, commit);
                let proposed = Event::Proposed(proposal).into();
                match refusal {
                    Some(verdict) => (None, vec![proposed, Decision::conclude(id, verdict)]),
                    None => (Some(Self::Screening), vec![proposed]),
                }
            }

            // The machine records the screening run once it has something to compare it with.
            (Self::Screening, News::Measured(Outcome::Screened { own, .. })) => match guards::on_run(record, &own) {
                Some(refusal) => end(id, refusal),
                None => stay(Self::Screening),
            },
            (Self::Screening, News::Measured(Outcome::Failed(crash))) => set_back(record, candidate, crash.into()),

            (Self::Waiting, News::ItsTurn) => stack(record, candidate),
            (Self::Stacking { onto }, News::Stacked(found)) => match found {
                _ if onto != record.champion().id => stay(Self::Waiting),
                _ if !found.conflicting.is_empty() => {
                    end(id, verdicts::outranked(record, candidate, Obstacle::Conflict))
                }
                _ if found.applied.is_empty() => end(id, verdicts::outranked(record, candidate, Obstacle::SameChange)),
                Combination { commit, tree, .. } => stay(Self::Pairing(Stacked { onto, commit, tree })),
            },

            (Self::Waiting | Self::Pairing(_), News::Hopeless(contender)) => {
                end(id, verdicts::given_up(record, candidate, &contender))
            }
            (stage @ Self::Pairing(_), News::Proven(outlook))
                if owes_its_gain_to_sharing(record, candidate, &outlook) =>
            {
                (Some(stage), vec![Event::Unshared { id }.into()])
            }
            (Self::Pairing(stacked), News::Proven(outlook)) => to_bounds(record, candidate, &outlook, stacked),
            (Self::Bounding(winner, bounding), News::Measured(Outcome::Paired { own, rival, rival_sample }))
                if rival == record.baseline().id && own.report.record.commit == winner.stacked.commit =>
            {
                let standing = bounding.after_pair(record, rival_sample, own.sample, own.report.record.is_shared);
                after_bounds(record, candidate, winner, standing)
            }
            (stage, News::Measured(Outcome::Paired { own, rival, rival_sample })) => match guards::on_run(record, &own)
            {
                Some(refusal) => end(id, refusal),
                // The test has stopped for a winner, so pairs that were still under way do not count.
                None if !stage.is_contender() => stay(stage),
                None => {
                    let place = own.report.record.place.clone();
                    let is_shared = own.report.record.is_shared;
                    let pair = Pair {
                        id,
                        champion_id: rival,
                        candidate: own.sample,
                        champion: rival_sample,
                        place,
                        is_shared,
                    };
                    (Some(stage), vec![Event::Paired(pair).into()])
                }
            },

            (Self::Checking(mut winner, checks), News::Measured(Outcome::Checked(result))) => {
                match checks.after(result) {
                    Finding::InDoubt(checks) => stay(Self::Checking(winner, checks)),
                    Finding::Failed(verdict) => set_back(record, candidate, winner.conclusion(verdict)),
                    Finding::Passed { was_forgiven } => {
                        winner.was_forgiven = was_forgiven;
                        to_output(record, candidate, winner)
                    }
                }
            }
            (Self::ComparingOutput(winner), News::Measured(Outcome::OutputCompared(None))) => {
                to_holdout(record, candidate, winner)
            }
            (Self::ComparingOutput(winner), News::Measured(Outcome::OutputCompared(Some(difference)))) => {
                set_back(record, candidate, winner.conclusion(verdicts::other_output(record, &difference)))
            }
            (Self::OnHoldout(mut winner), News::Measured(Outcome::HeldOut(value))) => {
                winner.holdout.push(Cost(record.segment().metric().direction.signed(value.0)));
                // The verdict reaches workers, so it never holds the holdout's values.
                let overfit = Verdict::new(Reason::Overfit, "it won on the benchmark, but got worse on the holdout");
                match record.segment().holdout.passes(&winner.holdout) {
                    Some(true) => to_review(record, candidate, winner),
                    Some(false) => end(id, winner.conclusion(overfit)),
                    None => stay(Self::OnHoldout(winner)),
                }
            }
            (Self::Reviewing(mut winner, mut reviewing), News::Reviewed(review)) => match review {
                Review::Accepted(reason) => {
                    winner.review = Some(reason);
                    preceded_by(reviewing.answered(record), to_data_check(record, candidate, winner))
                }
                Review::Rejected(reason) => {
                    let verdict = Verdict::new(Reason::Rejected, format!("the reviewer rejected it: {reason}"));
                    preceded_by(reviewing.answered(record), set_back(record, candidate, winner.conclusion(verdict)))
                }
                Review::Failed(why) => {
                    let decisions = reviewing.failed(record, &why);
                    (Some(Self::Reviewing(winner, reviewing)), decisions)
                }
            },
            (Self::Reviewing(winner, mut reviewing), News::ItsTurn)
                if reviewing.next_try.is_some_and(|at| record.now >= at) =>
            {
                let question = reviewing.ask(record, candidate, &winner);
                (Some(Self::Reviewing(winner, reviewing)), vec![question])
            }
            (Self::CheckingData(winner), News::DataUnchanged { brings_back: Some(dropped) }) => {
                end(id, winner.conclusion(verdicts::brings_back(record, dropped)))
            }
            (Self::CheckingData(winner), News::DataUnchanged { brings_back: None }) => {
                let commit = winner.commit_for_branch(record, candidate);
                (Some(Self::Landing(winner)), vec![commit.into()])
            }
            (Self::Landing(winner), News::Committed(commit)) => (None, winner.crown(record, id, commit)),

            (stage, News::Measured(Outcome::Failed(failure))) => match stage.winner() {
                Some(winner) => set_back(record, candidate, winner.conclusion(failure)),
                None => end(id, verdicts::failed_in_pair(record, candidate, failure)),
            },
            (stage, _) => stay(stage),
        }
    }

    /// Whether it has been screened, and is not yet proven.
    pub fn is_contender(&self) -> bool {
        matches!(self, Self::Waiting | Self::Stacking { .. } | Self::Pairing(_))
    }

    /// Whether it waits for anything but a run or its turn.
    pub fn awaits_answer(&self) -> bool {
        matches!(self, Self::Committing(_) | Self::Stacking { .. } | Self::CheckingData(_) | Self::Landing(_))
            || self.reviewing().is_some_and(|reviewing| reviewing.next_try.is_none())
    }

    pub fn reviewing(&self) -> Option<&Reviewing> {
        if let Self::Reviewing(_, reviewing) = self { Some(reviewing) } else { None }
    }

    pub fn winner(&self) -> Option<&Winner> {
        match self {
            Self::Committing(_) | Self::Screening | Self::Waiting | Self::Stacking { .. } | Self::Pairing(_) => None,
            Self::Bounding(winner, _)
            | Self::Checking(winner, _)
            | Self::ComparingOutput(winner)
            | Self::OnHoldout(winner)
            | Self::Reviewing(winner, _)
            | Self::CheckingData(winner)
            | Self::Landing(winner) => Some(winner),
        }
    }

    pub fn job_of_winner(&self, record: &Record, id: ExperimentId) -> Option<Job> {
        let commit = self.winner()?.stacked.commit.clone();
        let test = match self {
            Self::Bounding(_, bounding) => {
                let rival = record.baseline().id;
                let test =
                    Test::Pair { commit, rival, goes_first: bounding.pairs_taken().is_multiple_of(2), is_whole: true };
                return Some(Job::pair(id, test, bounding.is_shared && record.shares(record.candidate(id)?)));
            }
            Self::Checking(_, checks) if checks.is_champions_turn() => Test::ChampionChecks,
            Self::Checking(..) => Test::Checks(commit),
            Self::ComparingOutput(_) => Test::SameOutput(commit),
            Self::OnHoldout(_) => Test::Holdout(commit),
            _ => return None,
        };
        Some(Job::new(id, test))
    }
}

fn preceded_by(first: impl IntoIterator<Item = Decision>, (stage, decisions): Next) -> Next {
    (stage, first.into_iter().chain(decisions).collect())
}

fn stay(stage: Stage) -> Next {
    (Some(stage), Vec::new())
}

fn end(id: ExperimentId, conclusion: impl Into<Conclusion>) -> Next {
    (None, vec![Decision::conclude(id, conclusion)])
}

fn set_back(record: &Record, candidate: &Candidate, setback: Conclusion) -> Next {
    (None, return_or_conclude(record, candidate, setback))
}

fn stack(record: &Record, candidate: &Candidate) -> Next {
    let champion = record.champion();
    let Some(proposal) = candidate.admitted() else { return stay(Stage::Waiting) };
    let commit = proposal.commit.clone();
    if candidate.launch.parent == champion.id {
        return stay(Stage::Pairing(Stacked { onto: champion.id, commit, tree: proposal.tree.clone() }));
    }
    let id = candidate.id();
    let order = CombineOrder { contender: Some(id), onto: champion.commit.clone(), changes: vec![(id, commit)] };
    (Some(Stage::Stacking { onto: champion.id }), vec![Effect::Combine(order).into()])
}

fn owes_its_gain_to_sharing(record: &Record, candidate: &Candidate, outlook: &Outlook) -> bool {
    let shared = candidate.pairs_against(record.champion().id).filter(|pair| pair.is_shared);
    let loads = shared.filter_map(|pair| Some([pair.champion.load?, pair.candidate.load?]));
    sharing::is_biased(&Vec::from_iter(loads), outlook.estimate.gain)
}

fn to_bounds(record: &Record, candidate: &Candidate, outlook: &Outlook, stacked: Stacked) -> Next {
    let winner = match Winner::declare(record, candidate, outlook, stacked) {
        Ok(winner) => Box::new(winner),
        Err(refusal) => return end(candidate.id(), *refusal),
    };
    let next = after_bounds(record, candidate, winner, Bounding::begin(record, candidate));
    preceded_by([Decision::Enter(candidate.id(), Phase::Confirming)], next)
}

fn after_bounds(record: &Record, candidate: &Candidate, winner: Box<Winner>, standing: Standing) -> Next {
    match standing {
        Standing::InDoubt(bounding) => stay(Stage::Bounding(winner, bounding)),
        Standing::Out(verdict) => end(candidate.id(), winner.conclusion(verdict)),
        Standing::Within if record.settings.has_checks => stay(Stage::Checking(winner, Checks::default())),
        Standing::Within => to_output(record, candidate, winner),
    }
}

fn to_output(record: &Record, candidate: &Candidate, winner: Box<Winner>) -> Next {
    if record.compares_output() { stay(Stage::ComparingOutput(winner)) } else { to_holdout(record, candidate, winner) }
}

fn to_holdout(record: &Record, candidate: &Candidate, winner: Box<Winner>) -> Next {
    let has_holdout = record.segment().start.conditions.holdout.is_some();
    if has_holdout { stay(Stage::OnHoldout(winner)) } else { to_review(record, candidate, winner) }
}

fn to_review(record: &Record, candidate: &Candidate, winner: Box<Winner>) -> Next {
    if !record.settings.has_reviewer || candidate.skips_review() {
        return to_data_check(record, candidate, winner);
    }
    let mut reviewing = Reviewing::default();
    let question = reviewing.ask(record, candidate, &winner);
    (Some(Stage::Reviewing(winner, reviewing)), vec![Decision::Enter(candidate.id(), Phase::Reviewing), question])
}

fn to_data_check(record: &Record, candidate: &Candidate, winner: Box<Winner>) -> Next {
    let dropped = record.run().dropped.iter().filter(|_| !candidate.skips_review());
    let check = Effect::CheckData {
        champion: record.champion().commit.clone(),
        winner: winner.stacked.commit.clone(),
        dropped: dropped.map(|keep| (keep.id, keep.commit.clone())).collect(),
    };
    (Some(Stage::CheckingData(winner)), vec![check.into()])
}

/// A change that its author could mend goes back to it, once. Otherwise the setback is its verdict.
pub fn return_or_conclude(record: &Record, candidate: &Candidate, setback: Conclusion) -> Vec<Decision> {
    let id = candidate.id();
    let is_first_setback = candidate.proposal.as_ref().is_some_and(|proposal| !proposal.repaired);
    let can_be_mended =
        matches!(setback.verdict.reason, Reason::Failed | Reason::NoMetric | Reason::ChecksFailed | Reason::Rejected);
    // After a restart with other settings, the author may be gone.
    let author = candidate.launch.origin.author().and_then(|worker| record.settings.workers.get(worker));
    if is_first_setback && can_be_mended && author.is_some_and(|author| author.repairs && !author.is_tuner) {
        vec![Event::Returned { id, verdict: setback.verdict }.into(), Decision::Enter(id, Phase::Repairing)]
    } else {
        vec![Decision::conclude(id, setback)]
    }
}
