//! The whole policy of a run: who works on what, what is measured next, what lands, when to wait and when to stop.
//!
//! [`Search`] has no I/O, clock or tasks. It takes one [`Input`] at a time, and answers with events to record and
//! effects to carry out. What must survive a restart is the [`Record`], a fold over those events. Every other part reads
//! that and returns [`Decision`]s, and holds only what is under way, so a resumed search simply asks for it again.

mod branch;
mod candidates;
mod closing;
mod decision;
mod exploration;
mod machine;
mod protocol;
mod record;
mod settings;
mod workers;

pub use machine::{Alone, SharingTrial, unsteady_output};
pub use protocol::*;
pub use record::{Champion, Prices, Segment, is_timed, is_timing};
pub use settings::*;

use crate::knowledge::digest::Digest;
use crate::model::event::{End, Event};
use crate::model::experiment::{ExperimentId, Millis, in_seconds};
use crate::model::origin::Origin;
use crate::summary::Timeline;
use crate::text;
use branch::Branch;
use closing::Closing;
use decision::{Decision, Recorder};
use exploration::{Course, Exploration};
use machine::{Baseline, Verifying};
use record::{Candidate, Record};
use workers::Budget;

pub struct Search {
    recorder: Recorder,
    budget: Budget,
    branch: Branch,
    exploration: Exploration,
    stage: RunStage,
    /// Whether the run got as far as a baseline.
    has_explored: bool,
}

/// A run goes through these in order, and back to `Closing` for a new segment or its end.
enum RunStage {
    NotStarted,
    Closing(Box<Closing>, AfterClosing),
    MeasuringBaseline(Box<Baseline>),
    Exploring,
    /// Someone has committed to the branch. What is under way finishes, and then a new segment opens.
    Draining(Opening),
    Verifying(Box<Verifying>, Ending),
    Halting(Ending),
    Finished,
}

/// What follows once the unfinished experiments have their rows.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a search holds only one")]
enum AfterClosing {
    OpenSegment(Opening),
    Explore,
    Finish(Ending),
}

/// Rebuilds a search from its journal, one event at a time. Resuming is this, and then [`Input::Started`].
pub struct Recovery {
    record: Record,
}

impl Recovery {
    pub fn new(settings: Settings) -> Self {
        Self { record: Record::new(settings) }
    }

    pub fn apply(&mut self, event: &Event) {
        self.record.apply(event);
    }

    pub fn into_search(self) -> Search {
        Search {
            exploration: Exploration::new(&self.record),
            recorder: Recorder::new(self.record),
            budget: Budget::default(),
            branch: Branch::default(),
            stage: RunStage::NotStarted,
            has_explored: false,
        }
    }
}

impl Search {
    /// Takes one thing that happened at `now`, and says what to record and what to do next.
    pub fn handle(&mut self, now: Millis, input: Input) -> Reaction {
        self.recorder.set_time(now);
        self.take(input);
        while self.advance() {}
        self.recorder.take_reaction()
    }

    /// The run's latest segment. Its golden path is empty for a new run.
    pub fn segment(&self) -> &Segment {
        self.record().segment()
    }

    pub fn digest(&self) -> &Digest {
        self.record().digest()
    }

    pub fn timeline(&self) -> Timeline {
        self.record().timeline()
    }

    /// How much of the budget of experiments the run has used.
    pub fn proposals(&self) -> u64 {
        self.record().run().proposals.total()
    }

    /// The candidates that a crash left, and that this search would go on with in the same segment.
    pub fn resumable(&self) -> Vec<ExperimentId> {
        let record = self.record();
        record.candidates().filter(|candidate| is_resumable(&record.settings, candidate)).map(Candidate::id).collect()
    }

    /// The changes of those candidates. The settings may have changed since they were admitted.
    pub fn waiting_changes(&self) -> Vec<WaitingChange> {
        let change = |id| {
            let candidate = self.record().candidate(id)?;
            let commit = candidate.admitted()?.commit.clone();
            Some(WaitingChange { id, parent: candidate.parent_commit.clone(), commit })
        };
        self.resumable().into_iter().filter_map(change).collect()
    }

    fn record(&self) -> &Record {
        self.recorder.record()
    }

    fn take(&mut self, input: Input) {
        let record = self.recorder.record();
        let decisions = match (input, &mut self.stage) {
            (Input::Started(start), RunStage::NotStarted) => return self.start(start),
            (Input::StopRequested, _) => return self.budget.request_stop(),
            (Input::BranchTouched, _) => return self.branch.look_again(),
            (Input::Aborted(ending), _) => Err(ending),
            (Input::Halted, RunStage::Halting(ending)) => {
                let after = AfterClosing::Finish(ending.clone());
                self.branch.forget_move();
                return self.close(after);
            }
            (Input::BranchMoved(outcome), stage) => {
                let (decisions, opening) = self.branch.moved(record, outcome);
                // In any other stage or mode, the next run finds the branch moved, and opens the segment.
                if let (Some(opening), RunStage::Exploring, Mode::Run) = (opening, &stage, &record.settings.mode) {
                    *stage = RunStage::Draining(opening);
                }
                Ok(decisions)
            }
            (Input::Proposed { id, reply }, RunStage::Closing(closing, _)) => return closing.salvaged(id, *reply),
            (Input::Committed { id, commit }, RunStage::Closing(closing, _)) => {
                Ok(closing.committed(record, id, commit))
            }
            (Input::Measured { slot, reports }, RunStage::MeasuringBaseline(baseline)) => {
                baseline.measured(record, slot, reports)
            }
            (Input::Measured { reports, .. }, RunStage::Verifying(verifying, _)) => {
                Ok(verifying.measured(record, reports))
            }
            (input, _) => self.exploration.take(record, &mut self.budget, input),
        };
        match decisions {
            Ok(decisions) => self.recorder.carry_out(decisions),
            Err(ending) => self.abort(ending),
        }
    }

    fn start(&mut self, Start { opening, branch_tip, logged, next_id, refused }: Start) {
        self.recorder.resume(logged, next_id);
        self.recorder.carry_out(refused.into_iter().map(|(id, verdict)| Decision::conclude(id, verdict)));
        self.budget.start(self.record().now);
        self.branch = Branch::at(branch_tip);
        self.close(opening.map_or(AfterClosing::Explore, AfterClosing::OpenSegment));
    }

    fn abort(&mut self, ending: Ending) {
        if !matches!(self.stage, RunStage::Halting(_) | RunStage::Finished) {
            self.recorder.carry_out([Effect::Halt.into()]);
            self.stage = RunStage::Halting(ending);
        }
    }

    fn close(&mut self, after: AfterClosing) {
        let going_on = if matches!(after, AfterClosing::Explore) { self.resumable() } else { Vec::new() };
        if matches!(after, AfterClosing::Finish(_)) {
            self.branch.look_again();
        }
        let (closing, decisions) = Closing::begin(self.record(), &going_on);
        self.recorder.carry_out(decisions);
        self.stage = RunStage::Closing(Box::new(closing), after);
    }

    /// Carries out the next decisions of this stage, or goes on to another. Returns whether there was anything to do.
    fn advance(&mut self) -> bool {
        let record = self.recorder.record();
        let decisions = match &mut self.stage {
            RunStage::NotStarted | RunStage::Halting(_) | RunStage::Finished => Vec::new(),
            RunStage::Closing(closing, after) if closing.is_done(record) => {
                let after = after.clone();
                return self.after_closing(after);
            }
            RunStage::Closing(closing, _) => closing.decide(record),
            RunStage::MeasuringBaseline(baseline) if baseline.is_recorded(record) => {
                self.branch.reopen();
                self.explore(true);
                return true;
            }
            RunStage::MeasuringBaseline(baseline) => baseline.decide(record),
            RunStage::Exploring => return self.advance_exploration(),
            RunStage::Draining(opening) if self.exploration.is_idle() => {
                let after = AfterClosing::OpenSegment(opening.clone());
                self.close(after);
                return true;
            }
            RunStage::Draining(_) => self.exploration.drain(record),
            RunStage::Verifying(verifying, ending) if verifying.is_over() => {
                let after = AfterClosing::Finish(ending.clone());
                self.close(after);
                return true;
            }
            RunStage::Verifying(verifying, _) => verifying.decide(record, self.budget.is_stop_requested()),
        };
        let has_decided = !decisions.is_empty();
        self.recorder.carry_out(decisions);
        has_decided
    }

    fn after_closing(&mut self, after: AfterClosing) -> bool {
        match after {
            AfterClosing::OpenSegment(opening) => {
                let (baseline, decisions) = Baseline::begin(self.record(), opening, self.branch.tip().cloned());
                self.recorder.carry_out(decisions);
                self.stage = RunStage::MeasuringBaseline(Box::new(baseline));
            }
            AfterClosing::Explore => self.resume(),
            AfterClosing::Finish(ending) => return self.finish(ending),
        }
        true
    }

    fn resume(&mut self) {
        let record = self.record();
        let note = Decision::note(format!("Going on with run {} from #{}", record.settings.run, record.champion().id));
        let checked = machine::check_guarded_metrics(
            &record.settings,
            &record.segment().start,
            &record.baseline().sample,
            &record.champion().sample,
        );
        self.recorder.carry_out([note]);
        match checked {
            Ok(warnings) => {
                self.recorder.carry_out(warnings);
                self.explore(false);
            }
            Err(ending) => self.close(AfterClosing::Finish(ending)),
        }
    }

    fn explore(&mut self, has_fresh_baseline: bool) {
        if !self.has_explored && matches!(self.record().settings.mode, Mode::Run) {
            let began = self.began();
            let warning = self.record().warning_of_noise().map(Decision::warn);
            self.recorder.carry_out([began.into()].into_iter().chain(warning));
        }
        self.has_explored = true;
        let decisions = self.exploration.begin(self.recorder.record(), has_fresh_baseline);
        self.recorder.carry_out(decisions);
        self.stage = RunStage::Exploring;
    }

    fn began(&self) -> Event {
        let settings = &self.record().settings;
        Event::Began {
            run: settings.run.clone(),
            at: self.budget.started_at(),
            has_checks: Some(settings.has_checks),
            has_same_output: settings.has_same_output,
            has_reviewer: settings.has_reviewer,
        }
    }

    fn follow_champion(&mut self) {
        let decisions = self.branch.follow(self.recorder.record());
        self.recorder.carry_out(decisions);
    }

    fn advance_exploration(&mut self) -> bool {
        self.follow_champion();
        // A keep waits for the branch, since that may turn out to have been moved by the user.
        let may_land = !self.branch.is_moving();
        match self.exploration.decide(self.recorder.record(), &self.budget, may_land) {
            Course::Decided(decisions) => self.recorder.carry_out(decisions),
            Course::End(ending) if may_land => self.verify_or_close(ending),
            Course::Wait | Course::End(_) => return false,
            Course::Abort(ending) => self.abort(ending),
        }
        true
    }

    /// Only a run that has come to its planned end verifies itself.
    fn verify_or_close(&mut self, ending: Ending) {
        let record = self.record();
        let seconds = in_seconds(record.now - self.budget.started_at());
        let is_planned = matches!((&ending, &record.settings.mode), (Ending::Stopped(_), Mode::Run));
        let may_verify = is_planned && !self.budget.is_stop_requested();
        match may_verify.then(|| Verifying::begin(record, seconds)).flatten() {
            Some((verifying, note)) => {
                self.recorder.carry_out([note]);
                self.stage = RunStage::Verifying(Box::new(verifying), ending);
            }
            None => self.close(AfterClosing::Finish(ending)),
        }
    }

    /// Returns whether the run has finished. It may have to wait for the branch first.
    fn finish(&mut self, ending: Ending) -> bool {
        if self.has_explored {
            self.follow_champion();
        }
        if self.branch.is_moving() {
            return false;
        }
        if matches!(self.record().settings.mode, Mode::Run) {
            self.recorder.carry_out(self.report_end(&ending));
        }
        self.recorder.carry_out([Effect::Finish(ending).into()]);
        self.stage = RunStage::Finished;
        true
    }

    fn report_end(&self, ending: &Ending) -> Vec<Decision> {
        let record = self.record();
        let why = match ending {
            Ending::Stopped(why) | Ending::Failed(why) => text::printable(why),
            Ending::BaselineFailed { why, .. } => format!("the baseline failed: {}", text::printable(why)),
            Ending::Interrupted => "interrupted (run again to resume)".into(),
        };
        // Advice follows a blank line, and must not take the place of the error in a message of one line.
        let cause = text::gist(why.split("\n\n").next().unwrap_or_default());
        let failed = matches!(ending, Ending::Failed(_) | Ending::BaselineFailed { .. });
        let by_user = matches!(ending, Ending::Interrupted) || self.budget.is_stop_requested();
        let end = End { at: record.now, why, failed, by_user };
        let ended = Event::Ended { run: record.settings.run.clone(), end };
        if self.has_explored {
            let message = format!("{}. Stopped: {cause}", record.summary().sentence());
            vec![ended.into(), Decision::hook(Hook::End, record.champion(), message)]
        } else if failed {
            vec![self.began().into(), ended.into()]
        } else {
            Vec::new()
        }
    }
}

/// A change that someone tried by hand is not taken up again: they were there to see it stop.
fn is_resumable(settings: &Settings, candidate: &Candidate) -> bool {
    let is_own_run = candidate.launch.run == settings.run && matches!(settings.mode, Mode::Run);
    is_own_run && candidate.admitted().is_some() && candidate.launch.origin != Origin::Own
}
