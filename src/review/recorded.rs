//! How experiments were measured at the time, whatever the settings say now.

use anyhow::Result;
use maze_core::formats::journal;
use maze_core::model::event::{Conditions, Event, Finish, SegmentStart};
use maze_core::model::experiment::{Experiment, ExperimentId, Reason};

use crate::project::Project;

/// The run, id and segment of every baseline.
pub struct Recorded(Vec<(String, ExperimentId, SegmentStart)>);

impl Recorded {
    pub fn read(project: &Project) -> Result<Self> {
        let mut baselines = Vec::new();
        journal::read(&project.folders().journal(), 0, |event| {
            if let Event::Finished(finish) = event {
                let Finish { opens, experiment, .. } = *finish;
                baselines.extend(opens.map(|start| (experiment.run, experiment.id, start)));
            }
        })?;
        Ok(Self(baselines))
    }

    /// `None` if maze did not measure it.
    pub fn segment(&self, experiment: &Experiment) -> Option<&SegmentStart> {
        let (.., start) =
            self.0.iter().rfind(|(run, baseline, _)| *run == experiment.run && *baseline <= experiment.id)?;
        (experiment.detail.is_some() && experiment.reason != Some(Reason::Interrupted)).then_some(start)
    }

    pub fn conditions(&self, experiment: &Experiment) -> Option<&Conditions> {
        self.segment(experiment).map(|start| &start.conditions)
    }
}
