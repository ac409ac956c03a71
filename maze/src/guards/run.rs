//! Turns what a command did into a usable sample, or into the verdict on a run that gave none.

use std::path::PathBuf;

use crate::formats::output::Reading;
use crate::model::event::{UsualForm, UsualOutput};
use crate::model::experiment::{Reason, Verdict};
use crate::model::measurement::{Measurement, Purpose, Sample, Units};
use crate::model::metric::WALL_SECONDS;
use crate::model::scale::Value;
use crate::text;

/// Sums and differences of numbers up to this size stay finite.
const LARGEST: f64 = 1e300;

/// The facts of one run, as a runner reports them.
#[derive(Clone, Debug, Default)]
pub struct RunReport {
    /// Without its value, metrics and cases, which [`Self::read`] fills in.
    pub record: Measurement,
    pub failure: Option<RunFailure>,
    pub reading: Reading,
    /// The last lines of its output.
    pub tail: String,
    /// Frozen files that changed while it ran, if they were watched.
    pub rewritten: Vec<PathBuf>,
}

/// Each holds what happened, as a clause such as "the build exited with code 1".
#[derive(Clone, Debug)]
pub enum RunFailure {
    Crashed(String),
    TimedOut(String),
    /// A cluster lost the job.
    Lost(String),
}

impl RunReport {
    /// Picks `metric` out of what the run printed, in the `usual` units. The first run to succeed sets those.
    pub fn read(&mut self, metric: &str, usual: &mut UsualOutput) -> Result<Sample, Verdict> {
        // The holdout's would tell workers about its data.
        if self.record.purpose != Purpose::Holdout {
            self.record.notes = std::mem::take(&mut self.reading.notes);
        }
        let is_checks = self.record.purpose == Purpose::Checks;
        match &self.failure {
            Some(RunFailure::Lost(why)) => return Err(Verdict::new(Reason::Interrupted, why)),
            Some(RunFailure::Crashed(why) | RunFailure::TimedOut(why)) if is_checks => {
                return Err(Verdict::new(Reason::ChecksFailed, why));
            }
            Some(RunFailure::Crashed(why)) => return Err(Verdict::new(Reason::Failed, why)),
            Some(RunFailure::TimedOut(why)) => return Err(Verdict::new(Reason::Timeout, why)),
            None if is_checks || self.record.purpose == Purpose::Profile => return Ok(Sample::default()),
            None => {}
        }
        let is_holdout = self.record.purpose == Purpose::Holdout;
        if let Some(form) = usual.form.filter(|_| !is_holdout) {
            self.keep_to(form, metric).map_err(|why| self.no_result(&why))?;
        } else if !is_holdout && usual.benchmark.is_empty() {
            usual.form = self.form_of(metric);
        }
        let units = if is_holdout { &mut usual.holdout } else { &mut usual.benchmark };
        let sample = self.sample(metric, units).map_err(|why| self.no_result(&why))?;
        if usual.is_positive && sample.value.0 <= 0.0 {
            return Err(self
                .no_result(&format!("the benchmark gave {} for `{metric}`, which is no time or rate", sample.value)));
        }
        if units.is_empty() {
            units.clone_from(&self.reading.units);
        }
        self.record.value = Some(sample.value);
        self.record.metrics.clone_from(&sample.metrics);
        self.record.cases = std::mem::take(&mut self.reading.cases);
        Ok(sample)
    }

    pub fn no_result(&self, why: &str) -> Verdict {
        Verdict::new(Reason::NoMetric, format!("{why}\n{}", self.tail).trim_end())
    }

    fn form_of(&self, metric: &str) -> Option<UsualForm> {
        // maze measures that one itself.
        let stated = self.reading.statements.get(metric).filter(|_| metric != WALL_SECONDS)?;
        let (&form, printed) = stated.by_form.get_key_value(&stated.chosen?)?;
        Some(UsualForm { form, is_given_once: printed.count == 1, ends_in_words: printed.ends_in_words })
    }

    /// Takes the metric only from the baseline's form, so that an earlier value cannot stand in for a missing last one.
    fn keep_to(&mut self, usual: UsualForm, metric: &str) -> Result<(), String> {
        let Some(stated) = self.reading.statements.get(metric) else { return Ok(()) };
        let printed = stated.by_form.get(&usual.form);
        let printed = printed
            .ok_or_else(|| format!("the benchmark did not give `{metric}` in {}, as the baseline does", usual.form))?;
        if printed.ends_in_words && !usual.ends_in_words {
            return Err(format!("the last `{metric}` that the benchmark printed is not a number"));
        }
        self.reading.metrics.insert(metric.into(), printed.last);
        self.reading.units.insert(metric.into(), printed.unit.clone());
        Ok(())
    }

    fn sample(&mut self, metric: &str, usual: &Units) -> Result<Sample, String> {
        let was_finite = self.reading.metrics.get(metric).is_some_and(|value| value.is_finite());
        self.reading.convert_to(usual);
        let mut metrics = std::mem::take(&mut self.reading.metrics);
        metrics.insert(WALL_SECONDS.into(), (self.record.seconds * 1e6).round() / 1e6);
        let value = metrics.remove(metric);
        metrics.retain(|_, value| value.abs() <= LARGEST);
        Err(match value {
            Some(value) if value.abs() <= LARGEST => return Ok(Sample { value: Value(value), metrics }),
            Some(value) if value.is_finite() => {
                format!("the benchmark printed {value:e} for `{metric}`, over the limit of {LARGEST:e}")
            }
            Some(_) if was_finite => {
                let [unit, usual] = [&self.reading.units, usual].map(|all| all.get(metric).map_or("", String::as_str));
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
        })
    }
}
