//! How experiments were measured at the time, whatever the settings say now.

use anyhow::Result;
use maze_core::formats::journal;
use maze_core::gate::Holdout;
use maze_core::model::before_after::BeforeAfter;
use maze_core::model::event::{Conditions, Event, Finish, SegmentStart};
use maze_core::model::experiment::{Experiment, ExperimentId, Reason, Status};
use maze_core::model::scale::Cost;

use crate::project::Project;

pub struct Recorded {
    baselines: Vec<Baseline>,
}

struct Baseline {
    run: String,
    id: ExperimentId,
    start: SegmentStart,
}

impl Recorded {
    pub fn read(project: &Project) -> Result<Self> {
        let mut baselines = Vec::new();
        journal::read(&project.folders().journal(), 0, |event| {
            if let Event::Finished(finish) = event {
                let Finish { opens, experiment, .. } = *finish;
                baselines.extend(opens.map(|start| Baseline { run: experiment.run, id: experiment.id, start }));
            }
        })?;
        Ok(Self { baselines })
    }

    /// `None` if maze did not measure it.
    pub fn segment(&self, experiment: &Experiment) -> Option<&SegmentStart> {
        let precedes_it = |baseline: &&Baseline| baseline.run == experiment.run && baseline.id <= experiment.id;
        let start = &self.baselines.iter().rfind(precedes_it)?.start;
        (experiment.detail.is_some() && experiment.reason != Some(Reason::Interrupted)).then_some(start)
    }

    pub fn conditions(&self, experiment: &Experiment) -> Option<&Conditions> {
        self.segment(experiment).map(|start| &start.conditions)
    }
}

/// The run's champion against its baseline on the holdout. Only the journal has those values, out of workers' sight.
pub fn holdout_result(project: &Project, run: &str) -> Result<Option<BeforeAfter>> {
    let mut holdout = Holdout::default();
    let mut result = None;
    journal::read(&project.folders().journal(), 0, |event| {
        let Event::Finished(finish) = event else { return };
        let Finish { experiment, opens, holdout: signed, .. } = *finish;
        if experiment.run == run {
            if opens.is_some() {
                holdout = Holdout::default();
            }
            holdout.absorb(&Vec::from_iter(signed.into_iter().map(Cost)), experiment.status == Status::Keep);
            result = holdout.result(experiment.metric.direction);
        }
    })?;
    Ok(result)
}
