//! The search proper, between a baseline and the end: changes are proposed, committed, and judged.

use super::assigning::Assigning;
use super::budget::Budget;
use super::crew::Crew;
use super::intake::{Intake, Submission};
use super::judging::OWN_CHANGE;
use super::ledger::Ledger;
use super::planner::Planner;
use super::protocol::{Effect, Ending, Input, Reply};
use super::referee::Referee;
use super::second_chances::{Moment, SecondChances};
use super::settings::Errand;
use crate::model::event::Launch;
use crate::model::experiment::{ExperimentId, Millis, Phase, in_seconds};
use crate::text;

const NOTHING_LEFT: &str = "the tuner has tried every configuration";

pub struct Exploration {
    assigning: Assigning,
    planner: Planner,
    crew: Crew,
    second_chances: SecondChances,
    intake: Intake,
    referee: Referee,
    timer: Option<Millis>,
}

/// What an exploration needs of the search around it.
pub enum Course {
    GoOn,
    /// Nothing is under way, and nothing more will start.
    End(Ending),
    /// What is under way must be cancelled.
    Abort(Ending),
}

impl Exploration {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            assigning: Assigning::default(),
            planner: Planner::default(),
            crew: Crew::new(ledger.settings.workers.len()),
            second_chances: SecondChances::default(),
            intake: Intake::default(),
            referee: Referee::new(ledger.slots()),
            timer: None,
        }
    }

    /// Takes up the candidates that a crash left, and starts the errand.
    pub fn begin(&mut self, ledger: &mut Ledger, has_fresh_baseline: bool) {
        if has_fresh_baseline {
            self.referee = Referee::new(ledger.slots());
            self.referee.note_baseline(&ledger.segment().start.place);
        }
        let unscreened = ledger.candidates().filter(|candidate| candidate.screen.is_none());
        for id in Vec::from_iter(unscreened.map(|candidate| candidate.id())) {
            ledger.enter(id, Phase::Measuring);
        }
        match ledger.settings.errand.clone() {
            Errand::Explore => {}
            Errand::Retry(retry) => self.second_chances.request(retry),
            Errand::Try { description, category } => {
                let category = category.unwrap_or_else(|| ledger.settings.categories.label(&description).category);
                let launch =
                    Launch { parent: ledger.champion().id, category, proposer: OWN_CHANGE.into(), ..Launch::default() };
                let (id, parent) = (ledger.launch(launch), ledger.champion().commit.clone());
                let outputs = ledger.segment().start.outputs.clone();
                ledger.request(Effect::TakeOwnChange { id, parent, outputs });
            }
        }
    }

    /// Passes an input to the part that waits for it. The error is why the run must stop at once.
    pub fn take(&mut self, ledger: &mut Ledger, budget: &mut Budget, input: Input) -> Result<(), String> {
        match input {
            Input::Proposed { id, reply } => self.take_reply(ledger, budget, id, *reply),
            Input::Committed { id, commit } if self.intake.is_committing(id) => {
                self.intake.committed(ledger, id, commit)
            }
            Input::Committed { id, commit } => self.referee.committed(ledger, id, commit),
            Input::Measured { slot, report } => {
                if let Some((id, crash)) = self.referee.measured(ledger, slot, *report) {
                    self.crew.repair_or_conclude(ledger, id, crash);
                }
            }
            Input::Combined(found) => match found.contender {
                Some(contender) => self.referee.combined(ledger, contender, found),
                None => {
                    if let Some(submission) = self.second_chances.combined(ledger, found) {
                        self.intake.submit(ledger, submission);
                    }
                }
            },
            Input::DataChecked { fingerprint } => return self.referee.data_checked(ledger, fingerprint),
            Input::KnobsRead { commit, space } => self.assigning.set_knobs(commit, space),
            Input::BacklogRead(ideas) => self.assigning.set_backlog(ledger, ideas),
            Input::ProbeRequested(request) => self.referee.probing.request(ledger, request),
            Input::Planned(reply) => self.planner.answered(ledger, reply),
            Input::RetryRequested(retry) => self.second_chances.request(retry),
            Input::TimerFired => self.timer = None,
            Input::Started(_) | Input::BranchMoved(_) | Input::StopRequested | Input::Aborted(_) | Input::Halted => {}
        }
        Ok(())
    }

    fn take_reply(&mut self, ledger: &mut Ledger, budget: &mut Budget, id: ExperimentId, reply: Reply) {
        let submission = match (self.crew.seat_of(id), &ledger.settings.errand) {
            (Some(worker), _) => {
                if reply.failure.is_none() {
                    budget.note_reply(ledger, worker, reply.usage);
                }
                self.crew.take_reply(ledger, worker, id, reply)
            }
            (None, Errand::Try { description, .. }) => {
                Some(Submission::new(id, Reply { description: Some(description.clone()), ..reply }))
            }
            (None, _) => None,
        };
        if let Some(submission) = submission {
            self.intake.submit(ledger, submission);
        }
    }

    /// For when nothing more will be started.
    pub fn drain(&mut self, ledger: &mut Ledger) {
        self.referee.probing.refuse_waiting(ledger);
    }

    /// Whether no answer is awaited.
    pub fn is_idle(&self) -> bool {
        let git_is_idle = self.intake.is_idle() && self.second_chances.is_idle() && !self.assigning.is_reading_knobs();
        git_is_idle && self.referee.is_idle() && !self.crew.is_working()
    }

    /// Does everything that can be done now.
    pub fn advance(&mut self, ledger: &mut Ledger, budget: &Budget, may_land: bool) -> Course {
        let hurry = budget.why_in_a_hurry(ledger);
        if let Some(ending) = self.why_not_wait(ledger, budget, hurry.as_deref()) {
            return Course::Abort(ending);
        }
        self.referee.decide(ledger, may_land, hurry.is_some());
        for submission in self.crew.go_on(ledger, budget) {
            self.intake.submit(ledger, submission);
        }
        let is_spent = budget.why_spent(ledger).is_some();
        let breakdown =
            (self.crew.breakdown().map(Into::into)).or_else(|| self.referee.breakdown(ledger).filter(|_| !is_spent));
        let explores = matches!(ledger.settings.errand, Errand::Explore) && breakdown.is_none();
        self.referee.has_briefs_to_come = explores && !is_spent;
        let can_start = self.referee.can_measure(ledger) && !self.referee.awaits_profile(ledger);
        if explores && !is_spent && can_start {
            self.planner.ask_if_due(ledger);
            self.crew.launch(ledger, &mut self.assigning, budget, self.referee.urgent_contenders());
        }
        // A pause, an outage or a profile ends by itself, and then more may be launched.
        let may_launch_later = explores && !is_spent && (self.crew.wakes_at(ledger.now).is_some() || !can_start);
        let is_drained =
            ledger.candidates().next().is_none() && !may_launch_later && !self.assigning.is_reading_knobs();
        self.second_chances.retry_requested(ledger);
        if explores && !budget.has_had_enough(ledger) {
            self.second_chances.retry_or_bundle(ledger, if is_drained { Moment::LastChance } else { Moment::MidRun });
        }
        self.referee.fill_slots(ledger);
        if is_drained && self.is_idle() {
            let stopped = || Ending::Stopped(budget.why_spent(ledger).unwrap_or(NOTHING_LEFT.into()));
            return Course::End(breakdown.map_or_else(stopped, Ending::Failed));
        }
        self.set_timer(ledger, budget);
        Course::GoOn
    }

    /// How the run ends, if it is waiting out an outage and can wait no longer.
    fn why_not_wait(&self, ledger: &Ledger, budget: &Budget, hurry: Option<&str>) -> Option<Ending> {
        let outage = self.referee.outage()?;
        if budget.has_had_enough(ledger) {
            return budget.why_spent(ledger).map(Ending::Stopped);
        }
        let length = text::duration(in_seconds(ledger.now - outage.since));
        (hurry.is_some() || ledger.now >= outage.gives_up_at).then(|| {
            Ending::Failed(format!(
                "the champion could not be measured for {length}: {}\n\nSomething outside the repository is at fault. \
                 Fix it, then run again: the finished proposals are kept, and are judged then",
                outage.why
            ))
        })
    }

    fn set_timer(&mut self, ledger: &mut Ledger, budget: &Budget) {
        let now = ledger.now;
        let wakes =
            [self.crew.wakes_at(now), self.referee.wakes_at(now), budget.deadline(ledger).filter(|&at| at > now)];
        if let Some(at) = wakes.into_iter().flatten().min().filter(|&at| self.timer != Some(at)) {
            self.timer = Some(at);
            ledger.request(Effect::SetTimer { at });
        }
    }
}
