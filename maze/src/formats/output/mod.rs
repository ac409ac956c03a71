//! Reads metrics out of a benchmark's output, in bounded memory.
//!
//! Lines that state a metric outright are read as they arrive. The end of the output is kept, and is searched for numbers
//! that are only mentioned if a metric has no such line. So a benchmark never waits for the slower readers.

mod benchmark_tables;
mod cells;
mod collecting;
mod globs;
mod go;
mod identity;
mod locating;
mod members;
mod mention;
mod mitata;
mod offers;
mod pairs;
mod pattern;
mod quantity;
mod readers;
mod scanner;
mod sentences;
mod series;
mod suite;
mod survey;
mod tables;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};

pub use self::locating::Locations;
pub use self::mention::as_metric_name;
pub use self::offers::Offer;
pub use self::pattern::Pattern;
pub use self::scanner::Scanner;
pub use self::suite::{Suite, count_members_as_benchmarks};
pub use self::transcript::{Stream, Transcript};
use crate::formats::units;
use crate::model::measurement::{Cases, Form, Units};
use crate::model::metric::Metrics;

const MAX_METRICS: usize = 200;
const MAX_DISTINCT_VALUES: usize = 4;
/// Every run is recorded with a value for each, so this bounds the journal.
const MAX_BENCHMARKS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// Values as printed: they may be NaN or infinite.
    pub metrics: Metrics,
    pub units: Units,
    /// How each wanted metric was printed.
    pub statements: BTreeMap<String, Statements>,
    /// The names that several of a benchmark tool's rows have, and how many.
    pub repeats: BTreeMap<String, usize>,
    pub cases: Cases,
    pub notes: Vec<String>,
    /// A hash of all that went to stdout, if anything did.
    pub stdout: Option<u64>,
    pub transcript: Transcript,
    /// Whether `metric.pattern` was set.
    pub has_pattern: bool,
    wanted: BTreeSet<String>,
    /// The names on `METRIC` lines.
    declared: BTreeSet<String>,
}

impl Reading {
    /// Makes this the metric's value, whatever other lines have said.
    fn state(&mut self, name: &str, form: Form, printed: Printed) {
        self.metrics.insert(name.into(), printed.last);
        self.units.insert(name.into(), printed.unit.clone());
        let stated = self.statements.entry(name.into()).or_default();
        stated.chosen = Some(form);
        stated.by_form.insert(form, printed);
    }

    /// Converts each metric to its `usual` unit. One that cannot be converted loses its value.
    pub fn convert_to(&mut self, usual: &Units) {
        for (name, value) in self.metrics.iter_mut().filter(|(_, value)| **value != 0.0) {
            if let Some((unit, usual)) = self.units.get(name).zip(usual.get(name)) {
                *value = units::convert(*value, unit, usual).unwrap_or(f64::NAN);
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statements {
    /// The form whose value counts, unless a baseline has set another.
    pub chosen: Option<Form>,
    pub by_form: BTreeMap<Form, Printed>,
}

/// How a metric was given in one form.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    pub count: usize,
    /// The first few values that differ.
    pub distinct: Vec<f64>,
    pub last: f64,
    pub unit: String,
    /// Whether its name came again after that, with words in place of a number.
    pub ends_in_words: bool,
    /// Whether its line is one of a training's steps, so that more of them would be no surprise.
    pub may_repeat: bool,
}

impl Printed {
    fn add(&mut self, value: f64, unit: &str) {
        self.count += 1;
        self.last = value;
        self.unit = unit.into();
        self.ends_in_words = false;
        if self.distinct.len() < MAX_DISTINCT_VALUES && !self.distinct.iter().any(|seen| seen.total_cmp(&value).is_eq())
        {
            self.distinct.push(value);
        }
    }
}

impl Statements {
    pub fn declarations(&self) -> usize {
        self.by_form.get(&Form::Declared).map_or(0, |printed| printed.count)
    }
}
