//! Who works on what, within the budget.

mod agents;
mod assigning;
mod budget;
mod health;
mod planner;
mod tuner;

pub use budget::Budget;

use super::candidates::Submission;
use super::decision::Decision;
use super::protocol::Reply;
use super::record::Record;
use super::settings::Schedule;
use crate::model::experiment::{ExperimentId, Millis};
use agents::Agents;
use assigning::Backlog;
use planner::Planner;
use tuner::Tuner;

pub struct Workers {
    agents: Agents,
    pub tuner: Tuner,
    pub planner: Planner,
    pub backlog: Backlog,
}

impl Workers {
    pub fn new(record: &Record) -> Self {
        Self {
            agents: Agents::new(&record.settings),
            tuner: Tuner::default(),
            planner: Planner::default(),
            backlog: Backlog::default(),
        }
    }

    /// Why the run must end, once what is under way has finished.
    pub fn breakdown(&self) -> Option<String> {
        self.agents.breakdown()
    }

    /// Whether no answer is awaited. The planner is waited for only while it names the first categories.
    pub fn is_idle(&self) -> bool {
        !self.agents.are_at_work() && self.tuner.is_idle() && !self.planner.is_awaited()
    }

    /// When a pause, or a wait for a verdict, next ends.
    pub fn wakes_at(&self, record: &Record, is_keep_near: bool) -> Option<Millis> {
        let waits = self.agents.waiting_for_verdicts(record, is_keep_near).into_values();
        waits.chain(self.agents.wakes_at(record.now)).min()
    }

    pub fn forget_closed_experiments(&mut self, record: &Record) {
        self.agents.forget_closed_experiments(record);
    }

    /// Sets workers to the experiments that wait for them. Also returns those that can wait no longer.
    pub fn start_turns(&mut self, record: &Record, budget: &Budget) -> (Vec<Decision>, Vec<Submission>) {
        let (mut decisions, abandoned) = self.agents.start_turns(record, budget);
        decisions.extend(self.tuner.start_turn(record));
        (decisions, abandoned)
    }

    /// Launches one experiment, if a worker may start now. Workers hold back while a keep is near.
    pub fn launch(&mut self, record: &Record, budget: &Budget, is_keep_near: bool) -> Vec<Decision> {
        if let Some(question) = self.planner.ask_if_due(record) {
            return vec![question];
        }
        let readings = self.tuner.read_knobs(record);
        let batch_waits = is_keep_near && record.settings.schedule == Schedule::Batch;
        if self.tuner.is_reading_knobs() || self.planner.is_awaited() || batch_waits {
            return readings;
        }
        let batch_is_open = record.candidates().any(|candidate| {
            candidate.is_arriving() && record.is_in_batch(candidate) && candidate.launch.at != record.now
        });
        let waiting = self.agents.waiting_for_verdicts(record, is_keep_near);
        for (worker, settings) in record.settings.workers.iter().enumerate() {
            if batch_is_open && record.settings.works_in_batches(settings.is_tuner) {
                continue;
            }
            if settings.is_tuner {
                if let Some(decisions) = self.tuner.launch(record, worker) {
                    return decisions;
                }
            } else if !waiting.contains_key(&worker)
                && self.agents.is_free(record, budget, worker)
                && let Some(launch) = assigning::for_agent(record, worker, &self.backlog, self.tuner.has_knobs(record))
            {
                return vec![Decision::Launch(launch)];
            }
        }
        Vec::new()
    }

    /// Frees the worker, and returns what there is to commit.
    pub fn take_reply(
        &mut self,
        record: &Record,
        budget: &mut Budget,
        id: ExperimentId,
        reply: Reply,
    ) -> (Vec<Decision>, Option<Submission>) {
        if self.tuner.finish_turn(id) {
            (Vec::new(), Some(Submission::new(id, reply)))
        } else {
            self.agents.take_reply(record, budget, id, reply)
        }
    }
}
