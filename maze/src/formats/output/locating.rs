//! Finds the metrics that an output gives only in passing, and holds later runs to where the baseline gave them.

use std::collections::BTreeSet;
use std::fmt;

use super::survey::{Match, Series, Survey};
use super::{MAX_METRICS, Reading};
use crate::formats::{log, units};
use crate::model::measurement::{Form, Labels};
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

impl Reading {
    /// Labels each wanted metric that no line states outright. It fails if a name could mean several numbers.
    pub fn locate(&self, primary: &str) -> Result<Labels, String> {
        let is_sought = |name: &&String| {
            !self.statements.contains_key(*name) && *name != WALL_SECONDS && !(self.has_pattern && *name == primary)
        };
        let (mut labels, mut survey) = (Labels::new(), None);
        for name in self.wanted.iter().filter(is_sought) {
            let survey = survey.get_or_insert_with(|| Survey::of(&self.transcript));
            let series = match survey.find(name) {
                Match::One(series) => Some(series),
                Match::None => self.only_number(survey).filter(|_| name == primary),
                Match::Several(rivals) => {
                    let offers = Vec::from_iter(rivals.iter().take(MOST_OFFERS).map(|series| survey.offer(series)));
                    return Err(format!(
                        "`{name}` could mean {} numbers. Choose one:\n{}",
                        rivals.len(),
                        list(&offers)
                    ));
                }
            };
            labels.extend(series.map(|series| (name.clone(), series.label.clone())));
        }
        Ok(labels)
    }

    fn only_number<'a>(&self, survey: &'a Survey) -> Option<&'a Series> {
        survey.only_number().filter(|_| self.metrics.is_empty())
    }

    /// Reads each of these metrics under its label, and nowhere else.
    pub fn take_from(&mut self, labels: &Labels, primary: &str) -> Result<(), String> {
        let Some(survey) = (!labels.is_empty()).then(|| Survey::of(&self.transcript)) else { return Ok(()) };
        for (name, label) in labels {
            let Some(series) = survey.labelled(label) else {
                self.metrics.remove(name);
                self.statements.remove(name);
                continue;
            };
            let is_later =
                |last: &&Series| !series.is_bare() && last.label != *label && last.label.on_stderr == label.on_stderr;
            if let Some(last) = survey.fitting(name).pop().filter(is_later) {
                let (last, usual) = (last.label.name.trim_matches('.'), label.name.trim_matches('.'));
                return Err(format!(
                    "the last `{name}` that the benchmark printed is `{last}`, and the baseline's is `{usual}`"
                ));
            }
            self.state(name, Form::Mentioned, series.printed.clone());
            for (beside, other) in survey.beside(series).filter(|_| name == primary) {
                if self.metrics.len() < MAX_METRICS && !self.wanted.contains(&beside) {
                    self.units.entry(beside.clone()).or_insert_with(|| other.printed.unit.clone());
                    self.metrics.entry(beside).or_insert(other.printed.last);
                }
            }
        }
        Ok(())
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

/// A line for each of the first few, with the setting that chooses it.
pub fn list(offers: &[Offer]) -> String {
    let mut lines = Vec::from_iter(offers.iter().take(MOST_OFFERS).map(Offer::to_string));
    lines.extend((offers.len() > MOST_OFFERS).then(|| "  and more".into()));
    lines.join("\n")
}
