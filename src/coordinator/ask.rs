//! Talks to a worker: writes its brief, pays for it, and waits out its limits.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use maze_core::formats::journal::Event;
use maze_core::knowledge::advice::Advisor;
use maze_core::model::experiment::{Id, Lessons, Phase, Reason, Usage, Verdict};
use maze_core::text;

use super::Coordinator;
use super::cid;
use super::launch::{Assignment, Worker};
use crate::error::Interrupted;
use crate::workers::brief::{self, Brief, Colleague};
use crate::workers::{Failure, Reply, Task};

/// Pauses for a limit that names no time start here and double.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_BLIND_PAUSE: Duration = Duration::from_secs(15 * 60);
/// A limit is tried again this often, however far off it says that it ends.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

impl Coordinator {
    pub(super) fn brief_path(&self, id: Id) -> PathBuf {
        self.project.folders().experiment(id).join("brief.md")
    }

    /// Has the worker edit a clean worktree. Returns a verdict if it could not.
    pub(super) async fn ask_for_proposal(
        &self,
        worker: &mut Worker,
        assignment: &mut Assignment,
    ) -> Result<Option<Verdict>> {
        let (id, mut blind_pause) = (assignment.draft.experiment.id, FIRST_PAUSE);
        let failure = loop {
            self.enter(&mut assignment.draft, Phase::Proposing)?;
            worker.tree.prepare(&cid(&assignment.parent.commit)).await?;
            let reply =
                self.call(worker, assignment, self.brief_path(id), &self.brief(assignment)?, "worker.log").await?;
            assignment.draft.experiment.description = reply.summary.description().unwrap_or_default().into();
            let (why, retry_after) = match reply.failure {
                None => break None,
                Some(Failure::Failed(why)) => break Some(Verdict::new(Reason::WorkerFailed, why)),
                Some(Failure::Limited { why, retry_after }) => (why, retry_after),
                Some(Failure::Unauthorized(why)) => {
                    self.record(Event::Waived { id })?;
                    bail!(
                        "{} cannot sign in: {why}\n\nCheck its key or login, then run again to resume",
                        worker.settings.name()
                    );
                }
            };
            let pause = retry_after.map_or(blind_pause, |asked| asked.clamp(Duration::from_secs(1), LONGEST_PAUSE));
            blind_pause = (blind_pause * 2).min(LONGEST_BLIND_PAUSE);
            self.note(format!(
                "#{id} is paused for {} by a rate or usage limit: {}",
                text::duration(pause.as_secs_f64()),
                text::gist(&why)
            ));
            self.enter(&mut assignment.draft, Phase::Paused)?;
            self.rest(pause).await;
            if self.cancel.is_cancelled() || self.must_not_spend().is_some() {
                self.record(Event::Waived { id })?;
                assignment.draft.experiment.description = "never started: the worker was at its limit".into();
                break Some(Verdict::new(
                    Reason::Interrupted,
                    format!("the run ended while waiting out a limit: {why}"),
                ));
            }
        };
        if let Some(idea) = assignment.idea.take() {
            self.claimed_ideas.borrow_mut().retain(|&claimed| claimed != idea.id);
            if failure.is_none() {
                self.ledger.borrow_mut().store.take_idea(idea.id, id)?;
            }
        }
        if self.cancel.is_cancelled() { Err(Interrupted.into()) } else { Ok(failure) }
    }

    /// Shows the worker how its change crashed, in a clean checkout of that change. Returns whether it finished.
    pub(super) async fn ask_for_repair(
        &self,
        worker: &mut Worker,
        assignment: &mut Assignment,
        crash: &Verdict,
    ) -> Result<bool> {
        worker.tree.prepare(&cid(&assignment.draft.experiment.commit)).await?;
        let _turn = worker.seat.lock().await;
        if self.must_not_spend().is_some() {
            return Ok(false);
        }
        self.enter(&mut assignment.draft, Phase::Repairing)?;
        let experiment = &assignment.draft.experiment;
        let (path, original) =
            (self.project.folders().experiment(experiment.id).join("repair.md"), self.brief(assignment)?);
        let text = brief::for_repair(&original, &experiment.description, &crash.why);
        Ok(self.call(worker, assignment, path, &text, "repair.log").await?.failure.is_none())
    }

    fn brief(&self, assignment: &Assignment) -> Result<String> {
        let ledger = self.ledger.borrow();
        let (categories, id) = (ledger.categories(), assignment.draft.experiment.id);
        let others = ledger.progress.open.values().filter(|open| open.launch.id != id).map(|open| Colleague {
            category: &open.launch.category,
            description: open.proposal.as_ref().map(|proposal| proposal.description.as_str()),
        });
        Brief {
            settings: &self.project.settings,
            program: &self.project.program(),
            store: &ledger.store,
            segment: &ledger.digest.segment,
            advisor: &Advisor::new(&ledger.digest.segment, &categories, &self.project.settings.detectors),
            assignment: &assignment.suggestion,
            colleagues: others.collect(),
            idea: assignment.idea.as_ref(),
            insights: &assignment.insights,
        }
        .render()
    }

    async fn call(
        &self,
        worker: &Worker,
        assignment: &mut Assignment,
        brief: PathBuf,
        text: &str,
        log: &str,
    ) -> Result<Reply> {
        let id = assignment.draft.experiment.id;
        let folder = self.project.folders().experiment(id);
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&brief, text));
        written.with_context(|| format!("cannot write {}", brief.display()))?;
        let task = Task {
            worker: &worker.settings,
            id,
            slot: worker.slot,
            category: &assignment.suggestion.category,
            tree: &worker.tree,
            pathspecs: &self.project.settings.edit,
            brief,
            log: folder.join(log),
            cancel: &self.cancel,
            cpus: self.bench.spare_cpus(),
            edit: assignment.edit.as_ref(),
        };
        let reply = task.run().await?;
        if reply.failure.is_none() {
            let Lessons { used, observed, .. } = &mut assignment.draft.detail.insights;
            used.extend_from_slice(&reply.summary.used);
            observed.extend_from_slice(&reply.summary.observed);
        }
        if reply.usage != Usage::default() {
            self.record(Event::Spent { id, usage: reply.usage })?;
            assignment.draft.detail.usage += reply.usage;
        }
        let costless = reply.failure.is_none() && reply.usage.usd.is_none() && !worker.settings.is_tuner();
        if costless && self.project.settings.budget.usd.is_some() && !self.warned_of_no_cost.replace(true) {
            let name = worker.settings.name();
            self.warn(format!("the worker ({name}) reports no cost, so the dollar limit cannot be trusted. Use --time or --tokens, or set workers.price"));
        }
        Ok(reply)
    }
}
