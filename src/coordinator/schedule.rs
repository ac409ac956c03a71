//! The order in which work happens.

use std::rc::Rc;

use anyhow::Result;
use maze_core::text;
use tokio::task::JoinSet;

use super::Coordinator;
use super::launch::Worker;
use crate::error::Interrupted;

const NOTHING_LEFT: &str = "the tuner has tried every configuration";

impl Coordinator {
    /// Runs batches until there is a reason to stop, and returns it.
    pub(super) async fn search(self: &Rc<Self>) -> Result<String> {
        let mut workers = self.hire();
        loop {
            self.back_off().await?;
            if let Some(why) = self.spent_budget() {
                self.advance_branch().await?;
                return Ok(why);
            }
            if !self.run_batch(&mut workers).await? && self.spent_budget().is_none() {
                return Ok(NOTHING_LEFT.into());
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
        let mut assignments = Vec::new();
        for worker in workers.iter() {
            assignments.push(self.assign(worker).await?);
        }
        let launched = assignments.iter().any(Option::is_some);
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
        Ok(launched)
    }

    /// Waits for every task. The first error stops the others, and is returned once their children are gone.
    async fn join<T: 'static>(&self, mut tasks: JoinSet<Result<T>>) -> Result<Vec<T>> {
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
