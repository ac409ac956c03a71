//! The usable result of a benchmark run.

use maze_core::formats::output::Reading;
use maze_core::formats::units::Units;
use maze_core::model::experiment::{Reason, Verdict};
use maze_core::model::metric::{Metrics, WALL_SECONDS};
use maze_core::{stats, text};

use crate::process::Outcome;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub value: f64,
    /// Secondary metrics.
    pub metrics: Metrics,
}

impl Sample {
    /// Picks `metric` out of what a successful run printed, in the units that the baseline was printed in.
    pub fn read(metric: &str, reading: &mut Reading, usual: &Units, outcome: &Outcome) -> Result<Self, Verdict> {
        let printed = reading.metrics.get(metric).copied().filter(|value| value.is_finite());
        reading.convert_to(usual);
        let mut metrics = std::mem::take(&mut reading.metrics);
        metrics.insert(WALL_SECONDS.into(), (outcome.seconds * 1e6).round() / 1e6);
        let value = metrics.remove(metric);
        metrics.retain(|_, value| value.is_finite());
        let why = match value {
            Some(value) if value.is_finite() => return Ok(Self { value, metrics }),
            Some(_) if printed.is_some() => {
                let [unit, usual] = [&reading.units, usual].map(|units| units.get(metric).map_or("", String::as_str));
                format!("the benchmark printed `{metric}` in {unit:?}, and the baseline in {usual:?}. Print one unit")
            }
            Some(value) => format!("the benchmark printed `{metric}`, but not as a plain, finite number ({value})"),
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
