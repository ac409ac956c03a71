//! An experiment on its way to a verdict, and the one place where it gets one.

use anyhow::Result;
use maze_core::formats::journal::{Event, Finish, Launch, SegmentStart};
use maze_core::gate::Trial;
use maze_core::model::experiment::{Detail, Experiment, Reason, Status, Verdict};
use maze_core::model::metric::Metric;

use super::{Coordinator, Update};
use crate::measure::Sample;

#[derive(Default)]
pub struct Draft {
    pub experiment: Experiment,
    pub detail: Detail,
    pub screened: Option<f64>,
    pub near_miss: bool,
    pub trial: Option<Trial>,
    pub tie_wins: bool,
    pub holdout: Vec<f64>,
    pub opens: Option<SegmentStart>,
}

impl Draft {
    pub fn launched(launch: &Launch, metric: Metric) -> Self {
        let Launch { id, run, parent, category, worker, spare: _, proposer, at } = launch.clone();
        Self {
            experiment: Experiment { id, run, parent: Some(parent), category, metric, ..Experiment::default() },
            detail: Detail { worker, proposer, proposed_on: Some(parent), started_at: at, ..Detail::default() },
            ..Self::default()
        }
    }

    pub fn set_sample(&mut self, sample: Sample) {
        (self.experiment.value, self.experiment.metrics) = (Some(sample.value), sample.metrics);
    }

    /// The description as the subject, then `body`, then trailers.
    pub fn commit_message(&self, body: &str) -> String {
        let Experiment { id, category, description, .. } = &self.experiment;
        maze_core::formats::commit_message::write(*id, category, description, body)
    }
}

impl Coordinator {
    /// Journal, then branch, then log and database. A crash between any two is made good by doing the rest.
    pub(super) async fn conclude(&self, draft: Draft, verdict: Verdict) -> Result<()> {
        let Draft { mut experiment, mut detail, screened, near_miss, trial, holdout, opens, tie_wins: _ } = draft;
        (detail.why, detail.finished_at) = (verdict.why, crate::now());
        (experiment.status, experiment.reason) = (verdict.reason.status(), Some(verdict.reason));
        experiment.detail = Some(Box::new(detail));
        self.record(Event::Finished(Box::new(Finish {
            experiment: experiment.clone(),
            screened,
            near_miss,
            trial,
            holdout,
            opens,
        })))?;
        if experiment.status == Status::Keep {
            self.advance_branch().await?;
        }
        (self.report)(Update::Result(&experiment));
        self.publish()?;
        self.update_board(experiment.id, None)?;
        if experiment.reason == Some(Reason::Improved) {
            let message = format!(
                "Kept #{}: {}. {}",
                experiment.id,
                experiment.description,
                self.ledger.borrow().digest.sentence()
            );
            self.run_hook("keep", self.project.settings.hooks.keep.as_ref(), &message).await;
        }
        Ok(())
    }
}
