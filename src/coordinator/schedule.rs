//! The order in which work happens.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use maze_core::text;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Coordinator;
use super::draft::Draft;
use super::launch::{Assignment, Worker};
use crate::error::Interrupted;
use crate::settings::{Schedule, WorkerSettings};

const IDLE_POLL: Duration = Duration::from_millis(200);
const NOTHING_LEFT: &str = "the tuner has tried every configuration";

impl Coordinator {
    /// Searches until there is a reason to stop, and returns it.
    pub(super) async fn search(self: &Rc<Self>) -> Result<String> {
        self.reattach().await?;
        let mut workers = self.hire();
        match self.project.settings.workers.schedule {
            Schedule::Batch => while self.run_batch(&mut workers).await? {},
            Schedule::Stream => self.stream(workers).await?,
        }
        self.bundle_what_is_left().await?;
        self.advance_branch().await?;
        Ok(self.spent_budget().unwrap_or(NOTHING_LEFT.into()))
    }

    /// Each worker goes at its own pace, and one task confirms their winners.
    async fn stream(self: &Rc<Self>, workers: Vec<Worker>) -> Result<()> {
        // Workers wait when this is full, rather than pay for changes to a champion that is about to be replaced.
        let (sender, mut finished) = mpsc::channel(self.project.settings.worker_count());
        let mut tasks = JoinSet::new();
        for worker in workers {
            tasks.spawn_local(self.clone().keep_working(worker, sender.clone()));
        }
        drop(sender);
        let this = self.clone();
        tasks.spawn_local(async move {
            let mut contenders = Vec::new();
            loop {
                let is_over = tokio::select! {
                    biased;
                    count = finished.recv_many(&mut contenders, usize::MAX) => count == 0,
                    () = this.concluded.notified() => false,
                };
                this.promote(std::mem::take(&mut contenders)).await?;
                if is_over {
                    return Ok(());
                }
            }
        });
        self.join(tasks).await.map(drop)
    }

    async fn keep_working(self: Rc<Self>, mut worker: Worker, finished: mpsc::Sender<Draft>) -> Result<()> {
        loop {
            let turn = worker.seat.clone().lock_owned().await;
            self.back_off().await?;
            let Some(assignment) = self.assign(&worker).await? else {
                // Another kind of worker may yet give a tuner that has run out new knobs.
                if self.spent_budget().is_some()
                    || self.project.settings.workers.roster().iter().all(WorkerSettings::is_tuner)
                {
                    return Ok(());
                }
                let champion = self.champion().id;
                while self.champion().id == champion && self.spent_budget().is_none() && !self.cancel.is_cancelled() {
                    tokio::time::sleep(IDLE_POLL).await;
                }
                continue;
            };
            match self.attempt(&mut worker, Assignment { turn: Some(turn), ..assignment }).await? {
                Some(contender) => drop(finished.send(contender).await),
                // A near miss may complete a bundle, and a loss may show that the machine has slowed.
                None => self.concluded.notify_one(),
            }
        }
    }

    async fn back_off(&self) -> Result<()> {
        let pause = self.breaker.borrow().pause(self.project.settings.worker_count())?;
        if !pause.is_zero() && self.spent_budget().is_none() {
            self.warn(format!(
                "workers keep failing; waiting {} before the next try",
                text::duration(pause.as_secs_f64())
            ));
            self.rest(pause).await;
        }
        if self.cancel.is_cancelled() { Err(Interrupted.into()) } else { Ok(()) }
    }

    /// Returns whether any worker had something to do.
    async fn run_batch(self: &Rc<Self>, workers: &mut Vec<Worker>) -> Result<bool> {
        self.back_off().await?;
        let mut assignments = Vec::new();
        for worker in workers.iter() {
            assignments.push(self.assign(worker).await?);
        }
        if assignments.iter().all(Option::is_none) {
            return Ok(false);
        }
        let mut tasks = JoinSet::new();
        for (mut worker, assignment) in workers.drain(..).zip(assignments) {
            let this = self.clone();
            tasks.spawn_local(async move {
                let contender = match assignment {
                    Some(assignment) => this.attempt(&mut worker, assignment).await?,
                    None => None,
                };
                Ok((worker, contender))
            });
        }
        let mut contenders = Vec::new();
        for (worker, contender) in self.join(tasks).await? {
            workers.push(worker);
            contenders.extend(contender);
        }
        workers.sort_by_key(|worker| worker.slot);
        self.promote(contenders).await?;
        Ok(true)
    }

    /// Waits for every task. The first error stops the others, and is returned once their children are gone.
    pub(super) async fn join<T: 'static>(&self, mut tasks: JoinSet<Result<T>>) -> Result<Vec<T>> {
        let (mut results, mut first_error) = (Vec::new(), None);
        while let Some(joined) = tasks.join_next().await {
            match joined.map_err(Into::into).and_then(|result| result) {
                Ok(result) => results.push(result),
                Err(error) => {
                    self.cancel.cancel();
                    first_error.get_or_insert(error);
                }
            }
        }
        first_error.map_or(Ok(results), Err)
    }
}
