//! The way of one candidate, from its commit to its verdict.

use super::checks::{Checks, Finding};
use super::guards;
use super::queue::Contender;
use super::submission::Draft;
use super::verdicts::{self, Obstacle};
use super::winner::{Stacked, Winner};
use crate::gate::Outlook;
use crate::model::event::{Event, Pair};
use crate::model::experiment::{ExperimentId, Phase, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::model::scale::Cost;
use crate::search::decision::Decision;
use crate::search::machine::{Outcome, Test};
use crate::search::protocol::{Combination, CombineOrder, Effect};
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
    Checking(Box<Winner>, Checks),
    OnHoldout(Box<Winner>),
    /// The shared and hidden files must be as they were at the baseline.
    CheckingData(Box<Winner>),
    /// Git makes the commit that goes on the branch.
    Landing(Box<Winner>),
}

pub enum News {
    Committed(CommitId),
    Measured(Outcome),
    ItsTurn,
    Stacked(Combination),
    Hopeless(Contender),
    Proven(Outlook),
    DataUnchanged,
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
            (Self::Screening, News::Measured(Outcome::Screened(run))) => match guards::on_run(record, &run) {
                Some(refusal) => end(id, refusal),
                None => stay(Self::Screening),
            },
            (Self::Screening, News::Measured(Outcome::Failed(crash))) => {
                (None, return_or_conclude(record, candidate, crash.into()))
            }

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
            (Self::Pairing(stacked), News::Proven(outlook)) => {
                match Winner::declare(record, candidate, &outlook, stacked) {
                    Ok(winner) => {
                        let (next, mut decisions) = to_checks(record, Box::new(winner));
                        decisions.insert(0, Decision::Enter(id, Phase::Confirming));
                        (next, decisions)
                    }
                    Err(refusal) => end(id, *refusal),
                }
            }
            (stage, News::Measured(Outcome::Paired { own, rival, rival_sample })) => match guards::on_run(record, &own)
            {
                Some(refusal) => end(id, refusal),
                // The test has stopped for a winner, so pairs that were still under way do not count.
                None if !stage.is_contender() => stay(stage),
                None => {
                    let place = own.report.record.place;
                    let pair = Pair { id, champion_id: rival, candidate: own.sample, champion: rival_sample, place };
                    (Some(stage), vec![Event::Paired(pair).into()])
                }
            },

            (Self::Checking(mut winner, checks), News::Measured(Outcome::Checked(result))) => {
                match checks.after(result) {
                    Finding::InDoubt(checks) => stay(Self::Checking(winner, checks)),
                    Finding::Failed(verdict) => end(id, winner.conclusion(verdict)),
                    Finding::Passed { was_forgiven } => {
                        winner.was_forgiven = was_forgiven;
                        to_holdout(record, winner)
                    }
                }
            }
            (Self::OnHoldout(mut winner), News::Measured(Outcome::HeldOut(value))) => {
                winner.holdout.push(Cost(record.segment().metric().direction.signed(value.0)));
                // The verdict reaches workers, so it never holds the holdout's values.
                let overfit = Verdict::new(Reason::Overfit, "it won on the benchmark, but got worse on the holdout");
                match record.segment().holdout.passes(&winner.holdout) {
                    Some(true) => to_data_check(winner),
                    Some(false) => end(id, winner.conclusion(overfit)),
                    None => stay(Self::OnHoldout(winner)),
                }
            }
            (Self::CheckingData(winner), News::DataUnchanged) => {
                let commit = winner.commit_for_branch(record, candidate);
                (Some(Self::Landing(winner)), vec![commit.into()])
            }
            (Self::Landing(winner), News::Committed(commit)) => (None, winner.crown(record, id, commit)),

            (stage, News::Measured(Outcome::Failed(failure))) => match stage.winner() {
                Some(winner) => end(id, winner.conclusion(failure)),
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
    }

    pub fn winner(&self) -> Option<&Winner> {
        match self {
            Self::Checking(winner, _)
            | Self::OnHoldout(winner)
            | Self::CheckingData(winner)
            | Self::Landing(winner) => Some(winner),
            Self::Committing(_) | Self::Screening | Self::Waiting | Self::Stacking { .. } | Self::Pairing(_) => None,
        }
    }

    pub fn test_of_winner(&self) -> Option<Test> {
        match self {
            Self::Checking(_, checks) if checks.is_champions_turn() => Some(Test::ChampionChecks),
            Self::Checking(winner, _) => Some(Test::Checks(winner.stacked.commit.clone())),
            Self::OnHoldout(winner) => Some(Test::Holdout(winner.stacked.commit.clone())),
            _ => None,
        }
    }
}

fn stay(stage: Stage) -> Next {
    (Some(stage), Vec::new())
}

fn end(id: ExperimentId, conclusion: impl Into<Conclusion>) -> Next {
    (None, vec![Decision::conclude(id, conclusion)])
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

fn to_checks(record: &Record, winner: Box<Winner>) -> Next {
    if record.settings.has_checks {
        stay(Stage::Checking(winner, Checks::default()))
    } else {
        to_holdout(record, winner)
    }
}

fn to_holdout(record: &Record, winner: Box<Winner>) -> Next {
    if record.segment().start.conditions.holdout.is_some() {
        stay(Stage::OnHoldout(winner))
    } else {
        to_data_check(winner)
    }
}

fn to_data_check(winner: Box<Winner>) -> Next {
    (Some(Stage::CheckingData(winner)), vec![Effect::CheckData.into()])
}

/// A change that its author could mend goes back to it, once. Otherwise the setback is its verdict.
pub fn return_or_conclude(record: &Record, candidate: &Candidate, setback: Conclusion) -> Vec<Decision> {
    let id = candidate.id();
    let is_first_setback = candidate.proposal.as_ref().is_some_and(|proposal| !proposal.repaired);
    let can_be_mended = matches!(setback.verdict.reason, Reason::Failed | Reason::NoMetric);
    // After a restart with other settings, the author may be gone.
    let author = candidate.launch.origin.author().and_then(|worker| record.settings.workers.get(worker));
    if is_first_setback && can_be_mended && author.is_some_and(|author| author.repairs && !author.is_tuner) {
        vec![Event::Returned { id, verdict: setback.verdict }.into(), Decision::Enter(id, Phase::Repairing)]
    } else {
        vec![Decision::conclude(id, setback)]
    }
}
