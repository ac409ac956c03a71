//! The loop: an input goes to the search, its events go to the journal, and its effects start as tasks.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use maze_core::files::Durability;
use maze_core::formats::journal::Journal;
use maze_core::model::event::Event;
use maze_core::model::experiment::{Experiment, Millis};
use maze_core::search::{Effect, Ending, Input, Reaction, Search, Start};
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::{JoinSet, spawn_blocking};

use super::capacity;
use super::effects::Effects;
use crate::error::Interrupted;
use crate::mutex::locked;
use crate::publish::Publishers;

/// How often to look for what other commands have asked of the run.
const REQUEST_POLL: Duration = Duration::from_millis(200);

pub struct EventLoop {
    search: Search,
    journal: Arc<Mutex<Journal>>,
    pub effects: Arc<Effects>,
    publishers: Publishers,
    /// Each gives the inputs that answer one effect.
    tasks: JoinSet<Result<Vec<Input>>>,
    /// What tasks have to say before they end.
    from_tasks: UnboundedReceiver<Input>,
    timer: Option<Millis>,
    halt: Halt,
    /// The first effect that could not be carried out.
    error: Option<anyhow::Error>,
    last_verdict: Option<Experiment>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Halt {
    NotAsked,
    WaitingForTasks,
    Done,
}

impl EventLoop {
    pub fn new(
        search: Search,
        journal: Arc<Mutex<Journal>>,
        effects: Effects,
        from_tasks: UnboundedReceiver<Input>,
        publishers: Publishers,
    ) -> Self {
        Self {
            search,
            journal,
            effects: Arc::new(effects),
            publishers,
            tasks: JoinSet::new(),
            from_tasks,
            timer: None,
            halt: Halt::NotAsked,
            error: None,
            last_verdict: None,
        }
    }

    /// Returns once every task and publisher is done, with the search as it ended and the last verdict that it gave.
    pub async fn run(mut self, start: Start) -> (Search, Option<Experiment>, Result<Ending>) {
        let ending = self.until_finished(start).await;
        // Nothing waits for the planner, so it may still be thinking.
        self.effects.cancel.cancel();
        self.tasks.join_all().await;
        self.publishers.finish().await;
        (self.search, self.last_verdict, self.error.map_or(ending, Err))
    }

    async fn until_finished(&mut self, start: Start) -> Result<Ending> {
        let mut inputs = VecDeque::from([Input::BacklogRead(self.effects.backlog())]);
        inputs.extend(self.effects.requests());
        inputs.push_back(Input::Started(start));
        loop {
            let Some(input) = inputs.pop_front() else {
                inputs.extend(self.next_inputs().await?);
                continue;
            };
            let Reaction { events, effects } = self.search.handle(crate::now(), input);
            let events = Arc::<[Event]>::from(events);
            if !events.is_empty() {
                self.append(events.clone(), Durability::Cached).await?;
            }
            // Nothing lasting follows from starting a worker, so it need not wait for the disk.
            let (turns, others): (Vec<_>, Vec<_>) =
                effects.into_iter().partition(|effect| matches!(effect, Effect::Propose(_)));
            for turn in turns {
                self.start(turn);
            }
            self.publish(&events).await?;
            let ending = others.into_iter().find_map(|effect| self.start(effect));
            // These must survive a power cut too, but nothing lasting follows from them before the next input. So their
            // effects need not wait for the disk.
            let is_paid_for = events.iter().any(|event| matches!(event, Event::Spent { .. } | Event::Proposed(_)));
            if is_paid_for && latest_verdict(&events).is_none() {
                self.flush_journal().await?;
            }
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    async fn next_inputs(&mut self) -> Result<Vec<Input>> {
        if self.halt == Halt::WaitingForTasks && self.tasks.is_empty() {
            self.halt = Halt::Done;
            return Ok(vec![Input::Halted]);
        }
        let (is_running, effects) = (self.halt == Halt::NotAsked, self.effects.clone());
        let until_timer = Duration::from_millis(self.timer.map_or(0, |at| (at - crate::now()).max(0)) as u64);
        let answer = tokio::select! {
            biased;
            () = effects.cancel.cancelled(), if is_running => Err(Interrupted.into()),
            Some(input) = self.from_tasks.recv() => Ok(vec![input]),
            Some(joined) = self.tasks.join_next() => joined?.map(|inputs| {
                // In a busy run the poll below may never get its turn.
                let follows_worker = matches!(inputs.last(), Some(Input::Proposed { .. }));
                let requests = if follows_worker { effects.requests() } else { Vec::new() };
                requests.into_iter().chain(inputs).collect()
            }),
            () = tokio::time::sleep(until_timer), if self.timer.is_some() => {
                self.timer = None;
                Ok(vec![Input::TimerFired])
            }
            () = tokio::time::sleep(REQUEST_POLL) => Ok(effects.requests()),
        };
        match answer {
            Ok(inputs) => Ok(inputs),
            // Not even the rows of the unfinished can be written, as on a full disk. The next run does it.
            Err(error) if self.halt == Halt::Done => Err(error),
            Err(error) if error.is::<Interrupted>() => Ok(vec![Input::Aborted(Ending::Interrupted)]),
            Err(error) => {
                let why = format!("{:#}", self.error.get_or_insert(error));
                Ok(vec![Input::Aborted(Ending::Failed(why))])
            }
        }
    }

    async fn publish(&mut self, events: &Arc<[Event]>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        if let Some(verdict) = latest_verdict(events) {
            // The branch and the log follow from a verdict, and a power cut must not leave them ahead of the journal.
            self.flush_journal().await?;
            self.last_verdict = Some(verdict.clone());
        }
        if events.iter().any(|event| matches!(event, Event::RetryQueued { .. })) {
            self.flush_journal().await?;
        }
        self.publishers.publish(events, &self.search);
        Ok(())
    }

    async fn flush_journal(&self) -> Result<()> {
        self.append(Arc::default(), Durability::Flushed).await
    }

    async fn append(&self, events: Arc<[Event]>, durability: Durability) -> Result<()> {
        let journal = self.journal.clone();
        spawn_blocking(move || run_on_this_thread(async || Ok(locked(&journal).append(&events, durability)?)))
            .await?
            .context("cannot write the journal")
    }

    /// Returns the ending, if that is what the effect is.
    fn start(&mut self, effect: Effect) -> Option<Ending> {
        match effect {
            Effect::Finish(ending) => return Some(ending),
            Effect::SetTimer { at } => self.timer = Some(at),
            Effect::Tell(notice) => self.effects.terminal.tell(notice),
            Effect::RunHook(call) => self.publishers.run_hook(call),
            // Requests are read on this thread too, so none is read again in between.
            Effect::ForgetRetryRequest { id } => {
                if let Err(error) = self.effects.forget_retry(id) {
                    self.tasks.spawn(async { Err(error) });
                }
            }
            Effect::Halt => {
                self.effects.cancel.cancel();
                self.halt = Halt::WaitingForTasks;
            }
            effect => {
                // A thread of its own lets it use the disk and SQLite directly, without holding up this loop.
                let effects = self.effects.clone();
                self.tasks.spawn_blocking(move || match effect {
                    // Starting this one again would pay its worker twice, so it outlasts a full disk step by step.
                    Effect::Propose(_) => Handle::current().block_on(effects.carry_out(&effect)),
                    _ => run_on_this_thread(async || effects.carry_out(&effect).await),
                });
            }
        }
        None
    }
}

fn latest_verdict(events: &[Event]) -> Option<&Experiment> {
    events.iter().rev().find_map(|event| match event {
        Event::Finished(finish) => Some(&finish.experiment),
        _ => None,
    })
}

/// Does some work to its end on this thread, which must not be the loop's own.
fn run_on_this_thread<T>(work: impl AsyncFn() -> Result<T>) -> Result<T> {
    Handle::current().block_on(capacity::outlasting_a_full_disk(work))
}
