//! Finds the metrics that an output gives only in passing, and holds later runs to where the baseline gave them.

use std::collections::BTreeMap;

use super::members::{self, Member};
use super::offers::which_one;
use super::series::Series;
use super::survey::{Match, Survey};
use super::{MAX_BENCHMARKS, MAX_METRICS, Reading, globs};
use crate::formats::units;
use crate::model::measurement::{Form, Label, Labels};
use crate::model::metric::{Direction, WALL_SECONDS};

/// Where a segment's first run has the numbers that every later run must have.
#[derive(Default)]
pub struct Locations {
    pub labels: Labels,
    pub benchmarks: BTreeMap<String, Direction>,
    /// The members of the primary metric, if it is a suite.
    pub suite: Vec<String>,
}

impl Locations {
    fn add(&mut self, name: &str, series: &Series) {
        self.labels.insert(name.into(), series.label.clone());
        let direction = units::direction_of(&series.printed.unit).filter(|_| series.is_benchmark());
        self.benchmarks.extend(direction.map(|direction| (name.into(), direction)));
    }
}

impl Reading {
    /// Labels each wanted metric that no line states outright. It fails if a name could mean several numbers.
    pub fn locate(&self, primary: &str, with_every_benchmark: bool) -> Result<Locations, String> {
        let survey = Survey::of(&self.transcript);
        let mut locations = Locations::default();
        for member in self.suite_named(primary, &survey, with_every_benchmark)? {
            if let Some(series) = member.series {
                locations.add(&member.name, series);
            }
            locations.suite.push(member.name);
        }
        // Where the output was cut, the first rows that are left differ from run to run.
        if with_every_benchmark && !self.transcript.is_cut {
            for series in survey.benchmarks() {
                if locations.benchmarks.len() < MAX_BENCHMARKS {
                    locations.add(&members::name_of(series, self, &survey), series);
                }
            }
        }
        let is_read_otherwise = self.has_pattern || !locations.suite.is_empty();
        let is_sought = |name: &&String| {
            !self.statements.contains_key(*name) && *name != WALL_SECONDS && !(is_read_otherwise && *name == primary)
        };
        for name in self.wanted.iter().filter(is_sought) {
            let series = match survey.find(name) {
                Match::One(series) => Some(series),
                Match::None => self.only_number(&survey).filter(|_| name == primary),
                Match::Several(rivals) => return Err(which_one(name, &rivals, &survey)),
            };
            locations.labels.extend(series.map(|series| (name.clone(), series.label.clone())));
        }
        Ok(locations)
    }

    /// The members of the suite that `name` stands for. There are none if it is one number's name.
    fn suite_named<'a>(&self, name: &str, survey: &'a Survey, needs_all: bool) -> Result<Vec<Member<'a>>, String> {
        if !globs::may_be_suite(name) || self.has_pattern || self.statements.contains_key(name) {
            return Ok(Vec::new());
        }
        // A mark that the row has too is part of its name. Brackets alone are far more often parameters than a glob.
        let has_its_marks =
            |series: &Series| name.matches(['*', '?', ',']).all(|mark| series.label.name.contains(mark));
        if matches!(survey.find(name), Match::One(series) if has_its_marks(series)) {
            return Ok(Vec::new());
        }
        let (members, unmatched) = members::of(name, self, survey);
        // A bare number answers to any name.
        if members.is_empty() && self.only_number(survey).is_some() {
            return Ok(Vec::new());
        }
        if let Some(part) = unmatched.first().filter(|_| needs_all || members.is_empty()) {
            return Err(match survey.find(part) {
                Match::Several(rivals) if !part.contains('*') => which_one(part, &rivals, survey),
                _ => format!("the benchmark printed nothing that `{part}` fits.{}", self.what_there_is()),
            });
        }
        if members.len() > MAX_BENCHMARKS {
            return Err(format!("`{name}` fits more than {MAX_BENCHMARKS} numbers, which is the limit. Choose fewer"));
        }
        Ok(members)
    }

    /// A glob for all of a tool's benchmarks, if there are several and no `METRIC` line says what matters.
    pub fn whole_suite(&self) -> Option<String> {
        let survey = Survey::of(&self.transcript);
        let identities = survey.benchmarks().filter_map(|series| series.identity.as_ref());
        let names = Vec::from_iter(identities.map(|identity| identity.row_name.as_str()));
        (names.len() > 1 && self.declared.is_empty()).then(|| globs::fitting_all(&names))
    }

    /// Reads each of these metrics under its label, and nowhere else.
    pub fn take_from(&mut self, labels: &Labels, primary: &str) -> Result<(), String> {
        if labels.is_empty() {
            return Ok(());
        }
        let survey = Survey::of(&self.transcript);
        let (wanted, others): (Vec<_>, Vec<_>) = labels.iter().partition(|(name, _)| self.wanted.contains(*name));
        for &(name, label) in &wanted {
            self.take_wanted(name, label, &survey, name == primary)?;
        }
        for &(name, label) in &others {
            self.metrics.remove(name);
            if let Some(series) = survey.labelled(label) {
                self.metrics.insert(name.clone(), series.printed.last);
                self.units.insert(name.clone(), series.printed.unit.clone());
            }
        }
        self.repeats = survey.repeats();
        Ok(())
    }

    fn take_wanted(&mut self, name: &str, label: &Label, survey: &Survey, is_primary: bool) -> Result<(), String> {
        let Some(series) = survey.labelled(label) else {
            self.metrics.remove(name);
            self.statements.remove(name);
            return Ok(());
        };
        let is_later =
            |last: &&Series| !series.is_bare() && last.label != series.label && last.label.on_stderr == label.on_stderr;
        if let Some(last) = survey.fitting(name).pop().filter(is_later) {
            let last = last.label.name.trim_matches('.');
            let usual = label.name.trim_matches('.');
            return Err(format!(
                "the last `{name}` that the benchmark printed is `{last}`, and the baseline's is `{usual}`"
            ));
        }
        self.state(name, Form::Mentioned, series.printed.clone());
        for (beside, other) in survey.beside(series).filter(|_| is_primary) {
            if self.metrics.len() < MAX_METRICS && !self.wanted.contains(&beside) {
                self.units.entry(beside.clone()).or_insert_with(|| other.printed.unit.clone());
                self.metrics.entry(beside).or_insert(other.printed.last);
            }
        }
        Ok(())
    }
}
