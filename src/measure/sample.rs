//! The usable result of a benchmark run.

use maze_core::experiment::{Reason, Verdict};
use maze_core::metric::{Metrics, WALL_SECONDS};
use maze_core::{stats, text};

use crate::process::Outcome;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub value: f64,
    /// Secondary metrics.
    pub metrics: Metrics,
}

impl Sample {
    /// Picks `metric` out of what a successful run printed.
    pub fn read(metric: &str, mut metrics: Metrics, outcome: &Outcome) -> Result<Self, Verdict> {
        metrics.insert(WALL_SECONDS.into(), (outcome.seconds * 1e6).round() / 1e6);
        let value = metrics.remove(metric);
        metrics.retain(|_, value| value.is_finite());
        let why = match value {
            Some(value) if value.is_finite() => return Ok(Self { value, metrics }),
            Some(value) => format!("the benchmark printed `{metric}`, but not as a finite number ({value})"),
            None => {
                let others: Vec<_> = metrics.keys().filter(|name| *name != WALL_SECONDS).collect();
                let printed = if others.is_empty() {
                    String::new()
                } else {
                    format!(" It printed {}.", text::some_of(&others, 8))
                };
                format!("the benchmark did not print `{metric}`.{printed} maze reads a line like `METRIC {metric}=0.5`")
            }
        };
        Err(Verdict::new(Reason::NoMetric, format!("{why}\n{}", outcome.tail).trim_end()))
    }

    /// Stands for several runs: the value that the gate settled on, with the mean of each secondary metric.
    pub fn summarise(value: f64, samples: &[Self]) -> Self {
        let across = |pick: &dyn Fn(&Self) -> Option<f64>| samples.iter().filter_map(pick).collect::<Vec<_>>();
        let mean =
            |name: &String| (name.clone(), stats::tidy_mean(&across(&|sample| sample.metrics.get(name).copied())));
        let sd = stats::variance(&across(&|sample| Some(sample.value))).sqrt();
        Self {
            value: stats::tidy(value, sd),
            metrics: samples.iter().flat_map(|sample| sample.metrics.keys()).map(mean).collect(),
        }
    }

    /// All its metrics, the primary one under `name`.
    pub fn with_primary(&self, name: &str) -> Metrics {
        self.metrics.clone().into_iter().chain([(name.into(), self.value)]).collect()
    }
}
