//! What a run came to: what was gained, how sure that is, what it cost, and what to do next.
//!
//! The end of `maze run`, `status`, `finalize`, the hooks and the page all show this, and work nothing out themselves.

mod checked;
mod stretch;
#[cfg(test)]
mod tests;
mod timeline;
mod words;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub use stretch::Stretch;
pub use timeline::{Losses, Timeline, Timelines};
pub use words::Line;

use crate::knowledge::digest::{Digest, Note, SegmentOutcome};
use crate::model::before_after::BeforeAfter;
use crate::model::event::End;
use crate::model::experiment::{Experiment, ExperimentId, Millis, Status, branch_name};
use crate::model::ids::CommitId;
use crate::model::size::Size;

pub struct Summary<'a> {
    digest: &'a Digest,
    timeline: Timeline,
    pub state: State,
    /// Each segment by itself, oldest first.
    pub segments: Vec<Stretch>,
    /// The same, with segments joined wherever their numbers can be compared. The last is the headline.
    pub totals: Vec<Stretch>,
    /// The latest segment on the holdout. Only a command that prints to the user's terminal may fill it in.
    pub holdout: Option<BeforeAfter>,
    /// How to bring the keeps into the user's checkout. `None` if they are there, or there are none.
    pub merge: Option<String>,
    /// The size of the whole change. The caller fills it in, since that takes git.
    pub size: Option<Size>,
    /// Each keep that the user took out, with their reason.
    dropped: Vec<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum State {
    NotBegun,
    Running,
    Finished(End),
    /// It was killed, or its machine went down, some time after `at`.
    Died {
        at: Millis,
    },
    /// The results are from a log, from `maze try`, or from a maze that did not record its end.
    Idle {
        at: Option<Millis>,
    },
}

impl<'a> Summary<'a> {
    /// `is_running` is whether a maze is at work on this run now.
    pub fn of(digest: &'a Digest, timeline: Timeline, is_running: bool) -> Self {
        let state = match (&timeline.end, timeline.last_seen) {
            _ if is_running => State::Running,
            (Some(end), _) => State::Finished(end.clone()),
            (None, Some(at)) => State::Died { at },
            (None, None) if digest.experiments == 0 => State::NotBegun,
            (None, None) => State::Idle { at: digest.finished_at },
        };
        let outcomes = Vec::from_iter(digest.earlier_segments.iter().cloned().chain(digest.segment.outcome()));
        let segments = Vec::from_iter(outcomes.iter().map(|outcome| Stretch::of(outcome, &timeline)));
        let totals = stretch::join(&segments, &outcomes, &timeline);
        let has_keeps = timeline.base.as_ref().is_some_and(|base| {
            digest.segment.best.as_ref().is_some_and(|best| !best.commit.is_empty() && best.commit != base.as_str())
        });
        let merge = has_keeps.then(|| format!("git merge {}", branch_name(&digest.run)));
        let dropped = digest.dropped.iter().map(String::as_str).collect();
        Self { digest, timeline, state, segments, totals, holdout: None, merge, size: None, dropped }
    }

    pub fn headline(&self) -> Option<&Stretch> {
        self.totals.last()
    }

    /// The user's commit that the run is on top of, and the best.
    pub fn ends(&self) -> Option<(&CommitId, CommitId)> {
        Some((self.timeline.base.as_ref()?, CommitId::new(&self.digest.segment.best.as_ref()?.commit)))
    }

    /// The user's commit that the run's keeps are on top of. A log that maze did not write has none.
    pub fn base(&self) -> Option<&CommitId> {
        self.timeline.base.as_ref()
    }

    /// Up to when the time of a run that has not ended is counted.
    pub fn counted_until(&self) -> Option<Millis> {
        self.timeline.last_seen
    }

    pub fn has_holdout(&self) -> bool {
        self.timeline.has_holdout
    }

    /// The headline as it stood after each of these experiments that became the best.
    pub fn over_time(&self, experiments: &[Experiment]) -> BTreeMap<ExperimentId, Stretch> {
        let mut digest = Digest::default();
        // Only keeps move the best, and folding the rest would cost most of the time.
        let keeps = experiments.iter().filter(|experiment| experiment.status == Status::Keep);
        let mut headlines = BTreeMap::new();
        for keep in keeps {
            digest.add(keep, None);
            if digest.segment.is_best(keep.id)
                && let Some(headline) = Summary::of(&digest, self.timeline.clone(), false).totals.pop()
            {
                headlines.insert(keep.id, headline);
            }
        }
        headlines
    }

    /// For a page that is to be passed on. An error may quote a command's output, and a merge name files.
    pub fn without_quotations(mut self) -> Self {
        if let State::Finished(end @ End { failed: true, .. }) = &mut self.state {
            end.why = "an error".into();
        }
        self.merge = None;
        self.dropped.clear();
        self
    }

    /// The JSON fields that `maze status` and the end of a run have in common. `baseline`, `best` and `gain` are the
    /// latest segment's rows, and `summary` is the whole run.
    pub fn fields(&self) -> Map<String, Value> {
        let digest = self.digest;
        let segment = &self.digest.segment;
        let mark = |note: &Option<Note>| {
            note.as_ref().map(|note| json!({"id": note.id, "value": note.value, "commit": note.commit}))
        };
        let gain = segment.outcome().map(|SegmentOutcome { result, .. }| {
            json!({"value": result.gain().value, "margin": result.margin, "relative": result.relative()})
        });
        let fields = [
            ("run", json!(digest.run)),
            ("metric", json!(segment.metric.name)),
            ("direction", json!(segment.metric.direction)),
            ("experiments", json!(digest.experiments)),
            ("kept", json!(digest.kept)),
            ("discarded", json!(digest.discarded)),
            ("crashed", json!(digest.crashed)),
            ("interrupted", json!(digest.interrupted)),
            ("segment", json!(segment.number)),
            ("baseline", json!(mark(&segment.baseline))),
            ("best", json!(mark(&segment.best))),
            ("gain", json!(gain)),
            ("noise", json!(segment.noise)),
            ("provable_gain", json!(segment.provable)),
            ("confidence", json!(segment.mad_confidence())),
            ("since_improvement", json!(segment.since_improvement)),
            ("side_lines", json!(segment.lines)),
            ("usage", json!(digest.usage)),
            ("summary", self.to_json()),
        ];
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }

    /// It never holds the holdout, since agents and pages get it.
    pub fn to_json(&self) -> Value {
        json!({
            "sentence": self.sentence(),
            "state": self.state,
            "result": self.headline(),
            "totals": self.totals,
            "segments": self.segments,
            "attempts": self.attempts(),
            "keeps": self.keeps(),
            "checked": self.timeline.checked.coverage(),
            "also_changed": self.digest.segment.moved,
            "size": self.size,
            "dropped": self.dropped,
            "seconds": self.seconds(),
            "losses": self.timeline.losses,
            "lines": self.lines(),
            "next": self.next_steps(),
        })
    }

    /// Baselines are neither attempts nor keeps.
    fn attempts(&self) -> usize {
        self.digest.experiments - self.digest.baselines
    }

    fn keeps(&self) -> usize {
        self.digest.kept - self.digest.baselines
    }

    fn seconds(&self) -> f64 {
        self.timeline.millis as f64 / 1e3
    }
}
