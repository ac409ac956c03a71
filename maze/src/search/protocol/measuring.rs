//! The runs that a search asks for, and the probes that a worker asks of it.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::guards::TouchedFiles;
use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::model::measurement::{Place, Purpose};
use crate::model::metric::{Metric, Metrics};
use crate::model::moved::Moved;
use crate::model::scale::Value;
use crate::text;

/// A probe's text lists at most this many of the metrics that moved, and as many of the others.
const METRICS_OF_A_PROBE: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct RunOrder {
    pub slot: usize,
    pub id: ExperimentId,
    pub purpose: Purpose,
    pub commit: CommitId,
    pub seed: u32,
    /// The node of a cluster that it should run on.
    pub node: Option<String>,
    /// Whether to watch the frozen files. Only runs that can lead to a keep pay for that.
    pub watches: bool,
    /// Whether to report all that it writes in its worktree.
    pub lists_outputs: bool,
    /// Whether to replace every editable file with garbage first, to see whether the benchmark notices.
    pub garbled: bool,
    /// Whether it must owe nothing to what other commits left in a cache.
    pub is_fresh: bool,
    /// Whether a new worktree first gets a run that does not count.
    pub warms_up: bool,
    /// Whether it must run all the benchmarks, even if there is a command for the goal alone.
    pub is_whole: bool,
    /// Whether it shares one core with the other run of its pair.
    pub is_shared: bool,
    /// Whether to report how it uses the machine.
    pub reports_load: bool,
    /// How long the command may take before it can no longer win.
    pub hopeless_after: Option<Duration>,
}

impl RunOrder {
    /// Many libraries take only seeds that fit a signed 32-bit integer.
    pub fn on_new_seed(rng: &mut fastrand::Rng) -> Self {
        Self { seed: rng.u32(1..1 << 31), ..Self::default() }
    }

    /// Asks a cluster for the node, if the place is one.
    pub fn at(self, place: &Place) -> Self {
        Self { node: if let Place::Node(node) = place { Some(node.clone()) } else { None }, ..self }
    }
}

pub struct ProbeRequest {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub files: TouchedFiles,
}

/// It has a value, or else an error.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbeAnswer {
    #[serde(flatten)]
    pub metric: Metric,
    pub value: Option<Value>,
    pub champion: Value,
    /// The standard deviation of one run.
    pub noise: f64,
    pub metrics: Metrics,
    /// The secondary metrics that differ from the champion's beyond their noise, the worst first.
    pub moved: Vec<Moved>,
    pub notes: Vec<String>,
    pub error: Option<String>,
    pub probes_left: usize,
}

impl fmt::Display for ProbeAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(value) = self.value {
            let change = text::change(self.metric.direction.relative_gain(self.champion.0, value.0));
            writeln!(f, "{} is {value}, against {} for the champion: {change}", self.metric.name, self.champion)?;
            if self.noise > 0.0 {
                writeln!(f, "One run varies by about {}", text::significant(self.noise, 2))?;
            }
        }
        for moved in self.moved.iter().take(METRICS_OF_A_PROBE) {
            writeln!(f, "Moved: {moved}")?;
        }
        let others = self.metrics.iter().filter(|(name, _)| self.moved.iter().all(|moved| moved.name != **name));
        for (name, value) in others.take(METRICS_OF_A_PROBE) {
            writeln!(f, "{name}: {}", text::number(*value))?;
        }
        for note in &self.notes {
            writeln!(f, "NOTE: {note}")?;
        }
        if let Some(error) = &self.error {
            writeln!(f, "No value: {error}")?;
        }
        write!(f, "{} left", text::count(self.probes_left, "probe"))
    }
}
