//! Collects every number that an output mentions, and says which of them a metric's name means.

use std::collections::{BTreeMap, HashMap};

use super::collecting::Collection;
use super::mention::as_name;
use super::series::{Series, words};
use super::{Stream, Transcript};
use crate::model::measurement::Label;

#[derive(Default)]
pub struct Survey {
    all: Vec<Series>,
    by_label: HashMap<Label, usize>,
    /// The numbers of benchmarks, by their exact names.
    by_name: HashMap<String, usize>,
    /// How many of a benchmark tool's rows have each name.
    row_counts: BTreeMap<String, usize>,
}

pub enum Match<'a> {
    None,
    One(&'a Series),
    Several(Vec<&'a Series>),
}

impl Survey {
    pub fn of(transcript: &Transcript) -> Self {
        let mut survey = Self::default();
        for stream in [Stream::Stdout, Stream::Stderr] {
            let collection = Collection::of(transcript, stream);
            survey.all.extend(collection.all);
            for (name, namesakes) in collection.namesakes {
                *survey.row_counts.entry(name).or_default() += namesakes.times_printed;
            }
        }
        for (at, series) in survey.all.iter().enumerate() {
            survey.by_label.insert(series.label.clone(), at);
            for label in series.other_labels() {
                survey.by_label.entry(label).or_insert(at);
            }
            if let Some(name) = series.exact_name() {
                survey.by_name.entry(name).or_insert(at);
            }
        }
        survey
    }

    /// In the order in which they were first printed.
    pub fn all(&self) -> impl Iterator<Item = &Series> {
        self.all.iter()
    }

    pub fn benchmarks(&self) -> impl Iterator<Item = &Series> {
        self.all().filter(|series| series.is_benchmark())
    }

    pub fn labelled(&self, label: &Label) -> Option<&Series> {
        self.by_label.get(label).map(|&at| &self.all[at])
    }

    pub fn named_exactly(&self, name: &str) -> Option<&Series> {
        self.by_name.get(name).map(|&at| &self.all[at])
    }

    /// The names that several rows have, and how many.
    pub fn repeats(&self) -> BTreeMap<String, usize> {
        self.row_counts.iter().filter(|(_, count)| **count > 1).map(|(name, count)| (name.clone(), *count)).collect()
    }

    pub fn find(&self, name: &str) -> Match<'_> {
        let mut fitting = self.fitting(name);
        match fitting[..] {
            [] => Match::None,
            [only] => Match::One(only),
            [.., last] if fitting.iter().all(|series| series.differs_only_in_time_from(last)) => Match::One(last),
            _ => {
                fitting.sort_by_key(|series| !series.last.is_headline);
                Match::Several(fitting)
            }
        }
    }

    /// Those that fit `name` most closely, on stdout if any there do, in the order of their last lines.
    pub fn fitting(&self, name: &str) -> Vec<&Series> {
        if let Some(series) = self.named_exactly(name) {
            return vec![series];
        }
        let wanted = words(name);
        let ranked =
            self.all.iter().filter_map(|series| Some(((series.label.on_stderr, series.fit(name, &wanted)?), series)));
        let ranked = Vec::from_iter(ranked);
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        let mut fitting = Vec::from_iter(ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, it)| it));
        fitting.sort_by_key(|series| series.line);
        fitting
    }

    /// A number with no name, if nothing else could be meant. Builds and loggers write to stderr, so stdout comes first.
    pub fn only_number(&self) -> Option<&Series> {
        let mut numbers = self.all.iter().filter(|series| series.is_bare() || series.printed.last.is_finite());
        let first = numbers.next().filter(|series| series.is_bare() && series.printed.distinct.len() == 1)?;
        numbers.all(|other| other.label.on_stderr != first.label.on_stderr).then_some(first)
    }

    /// The other numbers in the last line of a series, each with its own name.
    pub fn beside<'a>(&'a self, series: &'a Series) -> impl Iterator<Item = (String, &'a Series)> {
        let is_beside = |other: &&Series| {
            (other.line, other.label.on_stderr) == (series.line, series.label.on_stderr)
                && other.label != series.label
                && !other.is_bare()
        };
        self.all.iter().filter(is_beside).map(|other| match other.last.subject == series.last.subject {
            true => (as_name(&other.last.measure), other),
            false => (other.label.name.trim_start_matches('.').into(), other),
        })
    }
}
