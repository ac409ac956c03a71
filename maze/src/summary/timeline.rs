//! What the journal says about each run beyond its verdicts: how long it took, how it ended, and what it verified.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::checked::{Checked, Met};
use crate::bounded::push_bounded;
use crate::model::event::{End, Event, Finish, Verification};
use crate::model::experiment::{ExperimentId, Millis, Reason, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::Purpose;

const VERIFICATIONS_KEPT: usize = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Timelines {
    by_run: BTreeMap<String, Timeline>,
    /// The run that maze worked on last. Outages name none.
    latest: String,
    /// The experiments for which the checks have run, until their verdict. Measurements name no run.
    met_checks: BTreeSet<ExperimentId>,
    met_same_output: BTreeSet<ExperimentId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    /// The user's commit that the run's keeps are on top of.
    pub base: Option<CommitId>,
    pub has_holdout: bool,
    /// Over every time that it was started.
    pub millis: Millis,
    /// The last sign of life of a run that has begun, and has not ended since.
    pub last_seen: Option<Millis>,
    pub end: Option<End>,
    pub verifications: VecDeque<Verification>,
    pub losses: Losses,
    pub checked: Checked,
    outage_since: Option<Millis>,
}

/// What went to faults, and so says nothing about any idea.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Losses {
    pub workers_failed: usize,
    pub interrupted: usize,
    pub usage: Usage,
    pub outage_seconds: f64,
}

impl Timelines {
    pub fn of(&self, run: &str) -> Timeline {
        self.by_run.get(run).cloned().unwrap_or_default()
    }

    pub fn latest_run(&self) -> Option<&str> {
        Some(self.latest.as_str()).filter(|run| !run.is_empty())
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Began { run, at, has_checks, has_same_output, has_reviewer } => {
                self.latest.clone_from(run);
                // A winner that is resumed meets the checks again, if there still are any.
                self.met_checks.clear();
                self.met_same_output.clear();
                let timeline = self.run(run);
                if let Some(has_checks) = has_checks {
                    timeline.checked.set(Met {
                        checks: *has_checks,
                        same_output: *has_same_output,
                        reviewer: *has_reviewer,
                    });
                }
                timeline.end_outage();
                timeline.last_seen = Some(*at);
                timeline.end = None;
            }
            Event::Ended { run, end } => {
                let timeline = self.run(run);
                timeline.advance_to(end.at);
                timeline.end_outage();
                timeline.last_seen = None;
                timeline.end = Some(end.clone());
            }
            Event::Verified { run, verification } => {
                push_bounded(&mut self.run(run).verifications, *verification, VERIFICATIONS_KEPT);
            }
            // Without a worker it may be a `maze try`, long after the run died.
            Event::Launched(launch) if launch.origin.worker().is_some() => self.run(&launch.run).advance_to(launch.at),
            Event::Measured(measurement) if measurement.purpose == Purpose::Checks => {
                self.met_checks.insert(measurement.id);
            }
            Event::Measured(measurement) if measurement.purpose == Purpose::SameOutput => {
                self.met_same_output.insert(measurement.id);
            }
            Event::Finished(finish) => {
                self.latest.clone_from(&finish.experiment.run);
                let met = Met {
                    checks: self.met_checks.remove(&finish.experiment.id),
                    same_output: self.met_same_output.remove(&finish.experiment.id),
                    reviewer: finish.experiment.detail.as_ref().is_some_and(|detail| detail.review.is_some()),
                };
                self.run(&finish.experiment.run).finish(finish, met);
            }
            Event::OutageBegan(outage) => {
                if let Some(timeline) = self.running() {
                    timeline.advance_to(outage.since);
                    timeline.outage_since.get_or_insert(outage.since);
                }
            }
            Event::OutageEnded { at } => {
                if let Some(timeline) = self.running() {
                    timeline.advance_to(*at);
                    timeline.end_outage();
                }
            }
            _ => {}
        }
    }

    fn run(&mut self, name: &str) -> &mut Timeline {
        self.by_run.entry(name.into()).or_default()
    }

    fn running(&mut self) -> Option<&mut Timeline> {
        self.by_run.get_mut(&self.latest).filter(|timeline| timeline.last_seen.is_some())
    }
}

impl Timeline {
    /// The latest verification of `champion` against `baseline`.
    pub(super) fn verification(&self, baseline: ExperimentId, champion: ExperimentId) -> Option<&Verification> {
        self.verifications.iter().rfind(|found| found.baseline == baseline && found.champion == champion)
    }

    /// Takes in a sign of life, and counts the time since the one before.
    fn advance_to(&mut self, now: Millis) {
        if let Some(last) = self.last_seen.as_mut().filter(|last| now > **last) {
            self.millis = self.millis.saturating_add(now.saturating_sub(*last));
            *last = now;
        }
    }

    fn end_outage(&mut self) {
        if let Some((since, until)) = self.outage_since.take().zip(self.last_seen) {
            self.losses.outage_seconds += until.saturating_sub(since).max(0) as f64 / 1e3;
        }
    }

    fn finish(&mut self, finish: &Finish, met: Met) {
        let Finish { experiment, opens, resumes, .. } = finish;
        if let Some(start) = opens {
            self.base = Some(start.head.clone());
            self.has_holdout = start.conditions.holdout.is_some();
            self.checked.add_baseline(finish, start, met);
        } else if experiment.reason == Some(Reason::Improved) {
            self.checked.add_keep(met);
        }
        let Some(detail) = &experiment.detail else { return };
        match experiment.reason {
            Some(Reason::WorkerFailed) => self.losses.workers_failed += 1,
            // The next start gives these their rows, so their time is no sign of life.
            Some(Reason::Interrupted) => self.losses.interrupted += usize::from(!resumes),
            _ if detail.worker.is_some() => self.advance_to(detail.finished_at),
            _ => {}
        }
        if !experiment.is_informative() && !resumes {
            self.losses.usage += detail.usage;
        }
    }
}
