//! Turns what a command did into a usable sample, or into the verdict on a run that gave none.

use std::path::PathBuf;

use super::benchmarks::{self, LARGEST};
use crate::formats::output::{Locations, Reading, Suite, count_members_as_benchmarks};
use crate::model::event::{UsualForm, UsualOutput};
use crate::model::experiment::{Reason, Verdict};
use crate::model::measurement::{Form, MAX_CASES, Measurement, Purpose, Sample, Units};
use crate::model::metric::WALL_SECONDS;
use crate::model::outputs::Outputs;
use crate::model::scale::Value;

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
    /// All that it wrote in its worktree, if it is a run of the baseline.
    pub outputs: Outputs,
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
        // The holdout's notes would tell workers about its data.
        if !self.is_holdout() {
            self.record.notes = std::mem::take(&mut self.reading.notes);
        }
        let is_checks = matches!(self.record.purpose, Purpose::Checks | Purpose::SameOutput);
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
        if self.reading.cases.len() > MAX_CASES {
            return Err(
                self.no_result("the benchmark printed over a million `CASE` lines. Print one for each group of rows")
            );
        }
        let is_holdout = self.is_holdout();
        self.find_mentioned(metric, usual).map_err(|why| self.no_result(&why))?;
        if let Some(form) = usual.form.filter(|_| !is_holdout) {
            self.keep_to(form, metric).map_err(|why| self.no_result(&why))?;
        } else if !is_holdout && usual.benchmark.is_empty() {
            usual.form = self.form_of(metric);
        }
        let sample = self.sample(metric, usual).map_err(|why| self.no_result(&why))?;
        if usual.is_positive && sample.value.0 <= 0.0 {
            return Err(self
                .no_result(&format!("the benchmark gave {} for `{metric}`, which is no time or rate", sample.value)));
        }
        let units = if is_holdout { &mut usual.holdout } else { &mut usual.benchmark };
        if units.is_empty() {
            units.clone_from(&self.reading.units);
            count_members_as_benchmarks(usual, None);
        }
        self.record.value = Some(sample.value);
        self.record.metrics.clone_from(&sample.metrics);
        self.record.cases = std::mem::take(&mut self.reading.cases);
        self.record.thin_cases();
        Ok(sample)
    }

    fn is_holdout(&self) -> bool {
        self.record.purpose == Purpose::Holdout
    }

    fn no_result(&self, why: &str) -> Verdict {
        Verdict::new(Reason::NoMetric, format!("{why}\n{}", self.tail).trim_end())
    }

    /// A segment's first run says where the metrics that have no line of their own are, and the others are read only there.
    fn find_mentioned(&mut self, metric: &str, usual: &mut UsualOutput) -> Result<(), String> {
        if self.is_holdout() {
            if usual.holdout.is_empty() {
                let Locations { labels, suite, .. } = self.reading.locate(metric, false)?;
                usual.holdout_labels = labels;
                usual.holdout_suite = suite;
            }
            return self.reading.take_from(&usual.holdout_labels, metric);
        }
        // A journal in format 1 records no units, so there every run looks like the first.
        let is_first = usual.benchmark.is_empty() && matches!(self.record.purpose, Purpose::Baseline | Purpose::Verify);
        if is_first {
            let Locations { labels, benchmarks, suite } = self.reading.locate(metric, true)?;
            usual.labels = labels;
            usual.benchmarks = benchmarks;
            usual.suite = suite;
        }
        self.reading.take_from(&usual.labels, metric)?;
        if is_first {
            usual.repeats.clone_from(&self.reading.repeats);
        }
        benchmarks::check_repeats(&self.reading, usual)
    }

    /// Whether the metric is searched for in the end of the output, and there was more than that.
    fn may_have_lost(&self, form: Form) -> bool {
        matches!(form, Form::Mentioned | Form::Pattern) && self.reading.transcript.is_cut
    }

    fn form_of(&self, metric: &str) -> Option<UsualForm> {
        // maze measures the wall time itself, so it has no form.
        let stated = self.reading.statements.get(metric).filter(|_| metric != WALL_SECONDS)?;
        let (&form, printed) = stated.by_form.get_key_value(&stated.chosen?)?;
        let is_given_once = printed.count == 1 && !printed.may_repeat && !self.may_have_lost(form);
        Some(UsualForm { form, is_given_once, ends_in_words: printed.ends_in_words })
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
        // Or a flood could push the scorer's line out of sight, and leave one of the candidate's own.
        if usual.is_given_once && self.may_have_lost(usual.form) {
            return Err(format!("the benchmark printed over 2 MB, too much to search for `{metric}`. Print less"));
        }
        self.reading.metrics.insert(metric.into(), printed.last);
        self.reading.units.insert(metric.into(), printed.unit.clone());
        Ok(())
    }

    fn sample(&mut self, metric: &str, usual: &UsualOutput) -> Result<Sample, String> {
        let is_holdout = self.is_holdout();
        let units = if is_holdout { &usual.holdout } else { &usual.benchmark };
        let suite = if is_holdout { &usual.holdout_suite } else { &usual.suite };
        if suite.is_empty() && metric != WALL_SECONDS && !self.reading.metrics.contains_key(metric) {
            return Err(self.why_missing(metric, units.contains_key(metric)));
        }
        let was_finite = self.reading.metrics.get(metric).is_some_and(|value| value.is_finite());
        self.reading.convert_to(units);
        self.reading.metrics.insert(WALL_SECONDS.into(), (self.record.seconds * 1e6).round() / 1e6);
        if !is_holdout && !self.record.is_focused {
            let names = Vec::from_iter(usual.benchmarks.keys().cloned());
            benchmarks::check_present(&self.reading, &names, &usual.labels)?;
            benchmarks::check_positive(&self.reading, &names, units)?;
        }
        if !suite.is_empty() {
            let labels = if is_holdout { &usual.holdout_labels } else { &usual.labels };
            benchmarks::check_present(&self.reading, suite, labels)?;
            // Alone, a member is averaged with nothing, and may be any number.
            if suite.len() > 1 {
                benchmarks::check_positive(&self.reading, suite, units)?;
            }
            self.add_mean(metric, suite, units, usual.benchmark.get(metric));
        }
        let mut metrics = std::mem::take(&mut self.reading.metrics);
        let value = metrics.remove(metric).unwrap_or(f64::NAN);
        if !is_holdout && usual.benchmarks.contains_key(metric) {
            metrics.insert(metric.into(), value);
        }
        metrics.retain(|_, value| value.abs() <= LARGEST);
        if value.abs() <= LARGEST {
            return Ok(Sample { value: Value(value), metrics, load: self.record.load });
        }
        Err(match value {
            value if value.is_finite() => {
                format!("the benchmark printed {value:e} for `{metric}`, over the limit of {LARGEST:e}")
            }
            _ if was_finite => {
                let [unit, usual] = [&self.reading.units, units].map(|all| all.get(metric).map_or("", String::as_str));
                format!("the benchmark printed `{metric}` in {unit:?}, and the baseline in {usual:?}. Print one unit")
            }
            value => format!("the benchmark printed `{metric}`, but not as a plain, finite number ({value})"),
        })
    }

    /// The holdout's mean is in the benchmark's `unit` too, so that the same way is better for both.
    fn add_mean(&mut self, metric: &str, members: &[String], usual: &Units, unit: Option<&String>) {
        let suite = Suite::new(members, if usual.is_empty() { &self.reading.units } else { usual });
        let unit = usual.get(metric).or(unit).cloned().unwrap_or_else(|| suite.unit().into());
        let mean = suite.mean(&self.reading.metrics, &unit);
        self.reading.metrics.insert(metric.into(), mean);
        self.reading.units.insert(metric.into(), unit);
    }

    fn why_missing(&self, metric: &str, baseline_has_it: bool) -> String {
        if self.reading.has_pattern {
            return "metric.pattern matches nothing that the benchmark printed".into();
        } else if baseline_has_it {
            return format!("the benchmark did not print `{metric}`, as the baseline does");
        }
        let seen = self.reading.what_there_is();
        format!(
            "the benchmark did not print `{metric}`.{seen}\n\
             To read anything else, set metric.pattern, or print a line like `METRIC {metric}=0.5`"
        )
    }
}
