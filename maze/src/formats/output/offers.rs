//! Lists the numbers of an output that could be the metric, each with the setting that chooses it.

use std::collections::BTreeSet;
use std::fmt;

use super::mention::{Mention, as_metric_name};
use super::series::Series;
use super::survey::{Match, Survey};
use super::{Printed, Reading};
use crate::formats::{log, units};
use crate::model::metric::Direction;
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
    /// A sentence and a list to follow the news that a name is not there, or nothing.
    pub fn what_there_is(&self) -> String {
        match &self.offers()[..] {
            [] => String::new(),
            offers => format!(" It printed these, each with the setting that chooses it:\n{}", list(offers)),
        }
    }

    /// A number with no name, if nothing else could be the metric.
    pub(super) fn only_number<'a>(&self, survey: &'a Survey) -> Option<&'a Series> {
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

impl Survey {
    /// What could be a metric, likeliest first: a tool's results, then whatever was printed last.
    fn candidates(&self) -> Vec<&Series> {
        let mut all = Vec::from_iter(self.all().filter(|series| series.printed.last.is_finite()));
        all.sort_by_key(|series| {
            let is_headline = series.last.is_headline;
            (!is_headline, series.label.on_stderr, if is_headline { 0 } else { usize::MAX - series.line })
        });
        all
    }

    /// The series under the shortest name that means nothing else. A bare number has none.
    fn offer(&self, series: &Series) -> Offer {
        let Mention { subject, measure, is_headline, alias, .. } = &series.last;
        let of_subject = [subject.first().cloned(), Some(subject.join("."))].into_iter().flatten();
        let short = of_subject.filter(|_| *is_headline && alias.is_empty()).chain([measure.clone()]);
        let qualified = [subject.last(), subject.first()].into_iter().flatten().map(|part| format!("{part}.{measure}"));
        let means_it = |name: &String| matches!(self.find(name), Match::One(found) if found.label == series.label);
        let names = short.chain(series.exact_name()).chain(qualified).map(|name| as_metric_name(&name));
        let name = names.chain([series.label.name.clone()]).find(means_it);
        let Printed { last, unit, .. } = &series.printed;
        Offer { name, value: *last, unit: unit.clone(), is_headline: *is_headline }
    }
}

/// Asks which of the numbers that fit `name` is meant.
pub fn which_one(name: &str, rivals: &[&Series], survey: &Survey) -> String {
    let offers = Vec::from_iter(rivals.iter().take(MOST_OFFERS).map(|series| survey.offer(series)));
    format!("`{name}` could mean {} numbers. Choose one:\n{}", rivals.len(), list(&offers))
}

/// A line for each of the first few, with the setting that chooses it.
fn list(offers: &[Offer]) -> String {
    let mut lines = Vec::from_iter(offers.iter().take(MOST_OFFERS).map(Offer::to_string));
    lines.extend((offers.len() > MOST_OFFERS).then(|| "  and more".into()));
    lines.join("\n")
}
