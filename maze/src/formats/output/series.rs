//! All the mentions of one number in an output, and how closely a name fits it.

use super::Printed;
use super::identity::Identity;
use super::mention::{Mention, as_metric_name};
use crate::model::measurement::Label;
use crate::text::{self, lists};

/// Words that say how far along a run is. `epoch 3 loss` and `final loss` are one number at two times.
const PROGRESS_WORDS: &str = "epoch step iter iteration batch";
const CLOSING_WORDS: &str = "final done finished result results metrics summary";

/// All the mentions of one label in one stream.
pub struct Series {
    pub label: Label,
    pub printed: Printed,
    /// Its last mention with a number, and the number of that line.
    pub last: Mention,
    pub line: usize,
    /// The benchmark that it is a number of, and the name which means only that one.
    pub identity: Option<Identity>,
    pub name: Option<String>,
    /// Whether it runs together several benchmarks of one name, each of which has its own series too.
    pub is_merged: bool,
    /// Otherwise only its exact name means it.
    pub is_found_by_parts: bool,
}

/// How closely a name fits, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Label,
    WholeSubject,
    Partly,
    /// Only with parts of its group or its parameters.
    InContext,
}

impl Series {
    pub fn new(label: Label, identity: Option<Identity>) -> Self {
        Self {
            label,
            printed: Printed::default(),
            last: Mention::default(),
            line: 0,
            identity,
            name: None,
            is_merged: false,
            is_found_by_parts: true,
        }
    }

    pub fn is_bare(&self) -> bool {
        self.last.subject.is_empty() && self.last.measure.is_empty()
    }

    /// Whether it is a time or a rate that a benchmark tool gave as a result.
    pub fn is_benchmark(&self) -> bool {
        self.name.is_some() && self.last.is_headline && self.printed.last > 0.0 && self.printed.last.is_finite()
    }

    /// The name of a benchmark's result, or of another of its numbers.
    pub fn exact_name(&self) -> Option<String> {
        self.name.as_ref().map(|name| match self.last.is_headline {
            true => name.clone(),
            false => as_metric_name(&format!("{name}.{}", self.last.measure)),
        })
    }

    /// The ways in which a glob may spell what it measures.
    pub fn spellings(&self) -> Vec<String> {
        let mut spellings = self.identity.as_ref().map(Identity::spellings).unwrap_or_default();
        spellings.extend(self.name.clone());
        spellings.push(as_metric_name(&self.last.subject.join(".")));
        spellings
    }

    pub fn differs_only_in_time_from(&self, other: &Self) -> bool {
        let says_when = |word: String| lists(PROGRESS_WORDS, &word) || lists(CLOSING_WORDS, &word);
        !self.last.is_headline
            && words(&self.last.measure) == words(&other.last.measure)
            && self.last.subject.iter().all(|word| says_when(word.to_lowercase()))
    }

    /// A name is made of whole parts of the label, in their order. So `rmse` fits `valid-rmse`, and `loss` never fits `val_loss`.
    pub fn fit(&self, name: &str, wanted: &[String]) -> Option<Fit> {
        let Mention { subject, alias, measure, is_headline, .. } = &self.last;
        if self.is_bare() || wanted.is_empty() || !self.is_found_by_parts {
            return None;
        } else if self.label.name == name {
            return Some(Fit::Label);
        }
        let after_subject = wanted.strip_prefix(&words(&subject.join(" "))[..]).filter(|_| !subject.is_empty());
        if after_subject.is_some_and(|rest| (rest.is_empty() && *is_headline) || rest == words(measure)) {
            return Some(Fit::WholeSubject);
        }
        if is_made_of_parts(wanted, subject.iter().chain([alias, measure]), *is_headline) {
            return Some(Fit::Partly);
        }
        let Identity { group, parameters, .. } = self.identity.as_ref()?;
        let in_context = group.iter().chain(subject).chain(parameters).chain([measure]);
        is_made_of_parts(wanted, in_context, *is_headline).then_some(Fit::InContext)
    }
}

/// The last part says which number it is, and only a headline's name may leave that out.
fn is_made_of_parts<'a>(wanted: &[String], texts: impl Iterator<Item = &'a String>, is_headline: bool) -> bool {
    let all = texts.flat_map(|text| text.split([' ', '/', '.', '-', ':', '[']));
    let parts = Vec::from_iter(all.map(words).filter(|part| !part.is_empty()));
    let Some((last, earlier)) = parts.split_last() else { return false };
    let is_made_of_earlier = |wanted: &[String]| {
        earlier.iter().fold(wanted, |rest, part| rest.strip_prefix(&part[..]).unwrap_or(rest)).is_empty()
    };
    wanted.strip_suffix(&last[..]).is_some_and(is_made_of_earlier) || (is_headline && is_made_of_earlier(wanted))
}

pub fn words(text: &str) -> Vec<String> {
    text::words(text).map(str::to_lowercase).collect()
}

/// Whether the line is one of as many as there are steps, as in `epoch 3`, `[3]` or a progress bar.
pub fn shows_progress(line: &str) -> bool {
    let is_counted = line
        .trim_start_matches(['[', ' '])
        .split([']', '/', ' '])
        .next()
        .is_some_and(|first| first.len() < line.trim().len() && first.parse::<u32>().is_ok());
    let says_so = |word: &str| PROGRESS_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    is_counted || line.contains("%|") || line.split(|c: char| !c.is_alphabetic()).any(says_so)
}
