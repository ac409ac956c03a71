//! The whole policy of a run: who works on what, what is measured next, what lands, when to wait and when to stop.
//!
//! [`Search`] has no I/O, clock or tasks. It takes one [`Input`] at a time, and answers with events to record and
//! effects to carry out. What must survive a restart is a fold over those events. The rest is only what is under way,
//! so a resumed search simply asks for it again.

mod assigning;
mod blindness;
mod branch;
mod branching;
mod budget;
mod calibration;
mod candidate;
mod closing;
mod conclusion;
mod confirming;
mod crew;
mod crowding;
mod exploration;
mod fairness;
mod faults;
mod freshness;
mod health;
mod intake;
mod judging;
mod landing;
mod ledger;
mod lines;
mod pace;
mod planner;
mod probing;
mod progress;
mod protocol;
mod referee;
mod screening;
mod second_chances;
mod segment;
mod settings;
mod slots;
mod stacking;
mod tuning;
mod verifying;

pub use candidate::NearMiss;
pub use judging::OWN_CHANGE;
pub use lines::LineStep;
pub use protocol::*;
pub use segment::{Champion, Segment, is_timing};
pub use settings::*;

use crate::knowledge::digest::Digest;
use crate::model::event::{End, Event};
use crate::model::experiment::{ExperimentId, Millis, in_seconds};
use crate::summary::Timeline;
use crate::text;
use branch::Branch;
use budget::Budget;
use calibration::Calibration;
use candidate::Candidate;
use closing::Closing;
use exploration::{Course, Exploration};
use ledger::Ledger;
use slots::Slots;
use verifying::Verifying;

pub struct Search {
    ledger: Ledger,
    budget: Budget,
    branch: Branch,
    exploration: Exploration,
    stage: Stage,
    /// Whether the run got as far as a baseline, and so has an end to report.
    has_explored: bool,
}

/// A run goes through these in order, and back to `Closing` for a new segment or its end.
enum Stage {
    NotStarted,
    Closing(Closing, AfterClosing),
    Calibrating(Box<Calibration>, Slots),
    Exploring,
    /// Someone has committed to the branch. What is under way finishes, and then a new segment opens.
    Draining(Opening),
    Verifying(Box<Verifying>, Ending),
    Halting(Ending),
    Finished,
}

/// What follows once the unfinished experiments have their rows.
#[allow(clippy::large_enum_variant, reason = "a search holds only one")]
enum AfterClosing {
    Calibrate(Opening),
    Explore,
    Finish(Ending),
}

/// Rebuilds a search from its journal, one event at a time. Resuming is this, and then [`Input::Started`].
pub struct Recovery {
    ledger: Ledger,
}

impl Recovery {
    pub fn new(settings: Settings) -> Self {
        Self { ledger: Ledger::new(settings) }
    }

    pub fn apply(&mut self, event: &Event) {
        self.ledger.apply(event);
    }

    pub fn into_search(self) -> Search {
        let ledger = self.ledger;
        let (exploration, stage) = (Exploration::new(&ledger), Stage::NotStarted);
        Search { ledger, budget: Budget::default(), branch: Branch::default(), exploration, stage, has_explored: false }
    }
}

impl Search {
    /// Takes one thing that happened at `now`, and says what to record and what to do next.
    pub fn handle(&mut self, now: Millis, input: Input) -> Reaction {
        self.ledger.now = now;
        self.take(input);
        while let Some(next) = self.advance() {
            self.stage = next;
        }
        self.ledger.take_reaction()
    }

    /// The run's latest segment. Its golden path is empty for a new run.
    pub fn segment(&self) -> &Segment {
        self.ledger.segment()
    }

    pub fn digest(&self) -> &Digest {
        self.ledger.digest()
    }

    pub fn timeline(&self) -> Timeline {
        self.ledger.timeline()
    }

    /// How much of the budget of experiments the run has used.
    pub fn proposals(&self) -> u64 {
        self.ledger.run().proposals
    }

    /// The candidates that a crash left, and that this search would go on with in the same segment.
    pub fn resumable(&self) -> Vec<ExperimentId> {
        let goes_on = |candidate: &&Candidate| is_resumable(&self.ledger.settings, candidate);
        self.ledger.candidates().filter(goes_on).map(Candidate::id).collect()
    }

    /// The changes of those candidates. The settings may have changed since they were admitted.
    pub fn waiting_changes(&self) -> Vec<WaitingChange> {
        let change = |id| {
            let candidate = self.ledger.candidate(id)?;
            Some(WaitingChange {
                id,
                parent: candidate.parent_commit.clone(),
                commit: candidate.admitted()?.commit.clone(),
            })
        };
        self.resumable().into_iter().filter_map(change).collect()
    }

    fn take(&mut self, input: Input) {
        let ledger = &mut self.ledger;
        match (input, &mut self.stage) {
            (Input::Started(start), Stage::NotStarted) => self.start(start),
            (Input::StopRequested, _) => self.budget.request_stop(),
            (Input::Aborted(ending), _) => self.abort(ending),
            (Input::Halted, Stage::Halting(ending)) => {
                let ending = ending.clone();
                // A move that failed is never answered.
                self.branch = Branch::at(self.branch.tip().cloned());
                self.stage = self.close(AfterClosing::Finish(ending));
            }
            (Input::BranchMoved(outcome), stage) => {
                let explores = matches!((&stage, &ledger.settings.errand), (Stage::Exploring, Errand::Explore));
                // Otherwise the next run finds the branch moved, and opens the segment.
                if let Some(opening) = self.branch.moved(ledger, outcome).filter(|_| explores) {
                    *stage = Stage::Draining(opening);
                }
            }
            (Input::Proposed { id, reply }, Stage::Closing(closing, _)) => closing.salvaged(ledger, id, *reply),
            (Input::Committed { id, commit }, Stage::Closing(closing, _)) => closing.committed(ledger, id, commit),
            (Input::Measured { slot, report }, Stage::Calibrating(calibration, slots)) => {
                if let Some(Err(ending)) =
                    slots.finish(slot).map(|job| calibration.measured(ledger, slot, &job, *report))
                {
                    self.abort(ending);
                }
            }
            (Input::Measured { slot, report }, Stage::Verifying(verifying, _)) => {
                verifying.measured(ledger, slot, *report)
            }
            (input, _) => {
                if let Err(why) = self.exploration.take(ledger, &mut self.budget, input) {
                    self.abort(Ending::Failed(why));
                }
            }
        }
    }

    fn start(&mut self, Start { opening, branch_tip, logged, next_id, refused }: Start) {
        self.ledger.resume(logged, next_id);
        for (id, verdict) in refused {
            self.ledger.conclude(id, verdict);
        }
        self.budget.start(self.ledger.now);
        self.branch = Branch::at(branch_tip);
        self.stage = self.close(opening.map_or(AfterClosing::Explore, AfterClosing::Calibrate));
    }

    fn abort(&mut self, ending: Ending) {
        if !matches!(self.stage, Stage::Halting(_) | Stage::Finished) {
            self.ledger.request(Effect::Halt);
            self.stage = Stage::Halting(ending);
        }
    }

    fn close(&mut self, after: AfterClosing) -> Stage {
        let resumable = if matches!(after, AfterClosing::Explore) { self.resumable() } else { Vec::new() };
        if matches!(after, AfterClosing::Finish(_)) {
            self.branch.doubt();
        }
        Stage::Closing(Closing::begin(&mut self.ledger, |candidate| resumable.contains(&candidate.id())), after)
    }

    /// Does what can be done in this stage. Returns the next, if this one is over.
    fn advance(&mut self) -> Option<Stage> {
        let ledger = &mut self.ledger;
        match &mut self.stage {
            Stage::NotStarted | Stage::Halting(_) | Stage::Finished => None,
            Stage::Closing(closing, _) if !closing.is_done(ledger) => None,
            Stage::Closing(_, AfterClosing::Calibrate(opening)) => {
                let calibration = Calibration::begin(ledger, opening.clone(), self.branch.tip().cloned());
                Some(Stage::Calibrating(Box::new(calibration), Slots::new(ledger.settings.slots)))
            }
            Stage::Closing(_, AfterClosing::Explore) => Some(self.resume()),
            Stage::Closing(_, AfterClosing::Finish(ending)) => {
                let ending = ending.clone();
                self.finish(ending)
            }
            Stage::Calibrating(calibration, slots) => calibration.advance(ledger, slots).then(|| {
                self.branch.reopen();
                self.explore(true)
            }),
            Stage::Exploring => {
                self.branch.follow(ledger);
                // A keep waits for the branch, since that may turn out to have been moved by the user.
                match self.exploration.advance(ledger, &self.budget, !self.branch.is_moving()) {
                    Course::GoOn => None,
                    Course::End(_) if self.branch.is_moving() => None,
                    Course::End(ending) => Some(self.verify_or_close(ending)),
                    Course::Abort(ending) => {
                        self.abort(ending);
                        None
                    }
                }
            }
            Stage::Verifying(verifying, ending) => {
                let ending = verifying.advance(ledger, self.budget.is_stop_requested()).then(|| ending.clone())?;
                Some(self.close(AfterClosing::Finish(ending)))
            }
            Stage::Draining(opening) => {
                self.exploration.drain(ledger);
                let opening = self.exploration.is_idle().then(|| opening.clone())?;
                self.exploration = Exploration::new(ledger);
                Some(self.close(AfterClosing::Calibrate(opening)))
            }
        }
    }

    fn resume(&mut self) -> Stage {
        let (start, champion) = (self.segment().start.clone(), self.ledger.champion().clone());
        self.ledger.note(format!("Going on with run {} from #{}", self.ledger.settings.run, champion.id));
        let baseline = self.segment().golden_path[0].sample.clone();
        match calibration::check_guarded_metrics(&mut self.ledger, &start, &baseline, &champion.sample) {
            Ok(()) => self.explore(false),
            Err(ending) => self.close(AfterClosing::Finish(ending)),
        }
    }

    fn explore(&mut self, has_fresh_baseline: bool) -> Stage {
        if !std::mem::replace(&mut self.has_explored, true) && matches!(self.ledger.settings.errand, Errand::Explore) {
            let run = self.ledger.settings.run.clone();
            let has_checks = Some(self.ledger.settings.has_checks);
            self.ledger.record(Event::Began { run, at: self.budget.started_at(), has_checks });
        }
        self.exploration.begin(&mut self.ledger, has_fresh_baseline);
        Stage::Exploring
    }

    /// Only a run that has come to its planned end verifies itself.
    fn verify_or_close(&mut self, ending: Ending) -> Stage {
        let seconds = in_seconds(self.ledger.now - self.budget.started_at());
        let is_planned = matches!((&ending, &self.ledger.settings.errand), (Ending::Stopped(_), Errand::Explore));
        let may_verify = is_planned && !self.budget.is_stop_requested();
        match may_verify.then(|| Verifying::begin(&mut self.ledger, seconds)).flatten() {
            Some(verifying) => Stage::Verifying(Box::new(verifying), ending),
            None => self.close(AfterClosing::Finish(ending)),
        }
    }

    fn finish(&mut self, ending: Ending) -> Option<Stage> {
        if self.has_explored {
            self.branch.follow(&mut self.ledger);
        }
        if self.branch.is_moving() {
            return None;
        }
        if self.has_explored && matches!(self.ledger.settings.errand, Errand::Explore) {
            let why = match &ending {
                Ending::Stopped(why) | Ending::Failed(why) | Ending::BaselineFailed { why, .. } => text::gist(why),
                Ending::Interrupted => "interrupted (run again to resume)".into(),
            };
            let message = format!("{}. Stopped: {why}", self.ledger.summary().sentence());
            let failed = matches!(ending, Ending::Failed(_) | Ending::BaselineFailed { .. });
            let (run, end) = (self.ledger.settings.run.clone(), End { at: self.ledger.now, why, failed });
            self.ledger.record(Event::Ended { run, end });
            self.ledger.call_hook(Hook::End, message);
        }
        self.ledger.request(Effect::Finish(ending));
        Some(Stage::Finished)
    }
}

/// A change that someone tried by hand is not taken up again: they were there to see it stop.
fn is_resumable(settings: &Settings, candidate: &Candidate) -> bool {
    let is_own_run = candidate.launch.run == settings.run && matches!(settings.errand, Errand::Explore);
    is_own_run && candidate.admitted().is_some() && candidate.launch.proposer != OWN_CHANGE
}
