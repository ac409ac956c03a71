//! Finds the lines that a journal has lost. An experiment's launch and its verdict are the two that a run cannot do
//! without, and each can be made again from what else is known.

use std::collections::{BTreeMap, HashSet};

use crate::model::event::{Event, Finish, Launch};
use crate::model::experiment::{Detail, Experiment, ExperimentId};
use crate::model::origin::Origin;

/// An event, and the index that it belongs at.
pub type Lost = (usize, Event);

/// The launches and verdicts that lack their partner. It takes events one at a time, since a long journal is large.
#[derive(Default)]
pub struct Unmatched {
    launched: HashSet<ExperimentId>,
    /// Launches that no verdict follows. A crash leaves these too.
    pub launches: BTreeMap<ExperimentId, Launch>,
    pub first_verdict: Option<Experiment>,
}

impl Unmatched {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Launched(launch) => {
                self.launched.insert(launch.id);
                self.launches.insert(launch.id, launch);
            }
            Event::Finished(finish) => {
                self.launches.remove(&finish.experiment.id);
                if finish.opens.is_none() && !self.launched.contains(&finish.experiment.id) {
                    self.first_verdict.get_or_insert(finish.experiment);
                }
            }
            _ => {}
        }
    }
}

/// The verdict of `launch`, if its run's `history` has it. It goes before the verdict that followed it there.
pub fn lost_verdict(events: &[Event], launch: &Launch, history: &[Experiment]) -> Option<Lost> {
    let position = history.iter().position(|found| found.id == launch.id && found.reason.is_some())?;
    let later: HashSet<ExperimentId> = history[position..].iter().map(|found| found.id).collect();
    let mut experiment = history[position].clone();
    experiment.detail.get_or_insert_with(|| {
        Box::new(Detail {
            why: "the journal lost this verdict, so it was taken from the log".into(),
            worker: launch.origin.worker(),
            proposer: launch.proposer.clone(),
            proposed_on: Some(launch.parent),
            started_at: launch.at,
            finished_at: launch.at,
            ..Detail::default()
        })
    });
    let is_later = |event: &Event| matches!(event, Event::Finished(finish) if later.contains(&finish.experiment.id));
    let index = events.iter().position(is_later).unwrap_or(events.len());
    Some((index, Event::Finished(Box::new(Finish { experiment, ..Finish::default() }))))
}

/// The launch of `experiment`. It goes right after the verdict of the champion that it started from.
pub fn lost_launch(events: &[Event], experiment: &Experiment) -> Option<Lost> {
    let origin = Origin::of(experiment.detail.as_ref()?, None);
    let Detail { proposer, proposed_on, started_at, .. } = *experiment.detail.clone()?;
    let Experiment { id, run, category, .. } = experiment.clone();
    let parent = proposed_on.or(experiment.parent)?;
    let verdict_of =
        |id| events.iter().position(|event| matches!(event, Event::Finished(finish) if finish.experiment.id == id));
    let index = verdict_of(parent).filter(|&index| Some(index) < verdict_of(id))?;
    let launch = Launch { id, run, parent, category, origin, proposer, at: started_at, ..Launch::default() };
    Some((index + 1, Event::Launched(launch)))
}
