//! Finds the metrics that an output gives only in passing, and holds later runs to where the baseline gave them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::members::{self, Member};
use super::series::Series;
use super::survey::{Match, Survey};
use super::{MAX_BENCHMARKS, MAX_METRICS, Reading, globs};
use crate::formats::{log, units};
use crate::model::measurement::{Form, Label, Labels};
use crate::model::metric::{Direction, WALL_SECONDS};
use crate::text;

const MOST_OFFERS: usize = 12;
const LAST_BARE_NUMBER: &str = r"'^ *([-+]?\d[\d.e+-]*)[ \t]*\S*$'";

/// A number in an output that could be the metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// The `metric.name` that means it. A number that stands alone has none.
    pub name: Option<String>,
    pub value: f64,
    pub unit: String,
    /// Whether a benchmark tool gave it as a result.
    pub is_headline: bool,
}

impl Offer {
    /// A unit says more than a name: `BenchmarkPass` is a time.
    pub fn direction(&self) -> Option<Direction> {
        units::direction_of(&self.unit).or_else(|| log::direction_of(self.name.as_ref()?))
    }

    pub fn amount(&self) -> String {
        format!("{} {}", text::number(self.value), self.unit).trim_end().into()
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setting = match &self.name {
            Some(name) => format!("metric.name = {:?}", text::clip(name, 200)),
            None => format!("metric.pattern = {LAST_BARE_NUMBER}"),
        };
        write!(f, "  {:<16} {setting}", self.amount())
    }
}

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

    /// A sentence and a list to follow the news that a name is not there, or nothing.
    pub fn what_there_is(&self) -> String {
        match &self.offers()[..] {
            [] => String::new(),
            offers => format!(" It printed these, each with the setting that chooses it:\n{}", list(offers)),
        }
    }

    fn only_number<'a>(&self, survey: &'a Survey) -> Option<&'a Series> {
        survey.only_number().filter(|_| self.metrics.is_empty())
    }

    /// The likeliest metrics. Those on `METRIC` lines are the only ones, if there are any.
    pub fn offers(&self) -> Vec<Offer> {
        let stated = |(name, &value): (&String, &f64)| {
            let unit = self.units.get(name).cloned().unwrap_or_default();
            Offer { name: Some(name.clone()), value, unit, is_headline: self.declared.contains(name) }
        };
        let mut offers = Vec::from_iter(self.metrics.iter().filter(|(_, value)| value.is_finite()).map(stated));
        if offers.iter().any(|offer| offer.is_headline) {
            offers.retain(|offer| offer.is_headline);
        } else {
            let survey = Survey::of(&self.transcript);
            if let Some(only) = self.only_number(&survey).map(|series| survey.offer(series)) {
                let name = units::what_it_measures(&only.unit);
                if only.value.is_finite() && survey.fitting(name).is_empty() {
                    return vec![Offer { name: Some(name.into()), is_headline: true, ..only }];
                }
            }
            let mut names = BTreeSet::from_iter(self.metrics.keys().cloned().map(Some));
            let mentioned = survey.candidates().into_iter().take(3 * MOST_OFFERS);
            let named = mentioned.map(|series| (series.is_bare(), survey.offer(series)));
            let usable = named.filter(|(is_bare, offer)| *is_bare || offer.name.is_some()).map(|(_, offer)| offer);
            offers.extend(usable.filter(|offer| names.insert(offer.name.clone())));
        }
        offers.sort_by_key(|offer| !offer.is_headline);
        offers
    }
}

fn which_one(name: &str, rivals: &[&Series], survey: &Survey) -> String {
    let offers = Vec::from_iter(rivals.iter().take(MOST_OFFERS).map(|series| survey.offer(series)));
    format!("`{name}` could mean {} numbers. Choose one:\n{}", rivals.len(), list(&offers))
}

/// A line for each of the first few, with the setting that chooses it.
fn list(offers: &[Offer]) -> String {
    let mut lines = Vec::from_iter(offers.iter().take(MOST_OFFERS).map(Offer::to_string));
    lines.extend((offers.len() > MOST_OFFERS).then(|| "  and more".into()));
    lines.join("\n")
}
