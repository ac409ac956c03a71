//! All the mentions of one number in an output, and how closely a name fits it.

use super::Printed;
use super::identity::Identity;
use super::mention::{Mention, as_metric_name, as_name};
use crate::formats::units;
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
    /// The benchmark that it is a number of.
    pub identity: Option<Identity>,
}

/// How closely a name fits, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Label,
    WholeSubject,
    Partly,
}

impl Series {
    pub fn new(label: Label) -> Self {
        Self { label, printed: Printed::default(), last: Mention::default(), line: 0, identity: None }
    }

    pub fn is_bare(&self) -> bool {
        self.last.subject.is_empty() && self.last.measure.is_empty()
    }

    /// Whether it is a time or a rate that a benchmark tool gave as a result.
    pub fn is_benchmark(&self) -> bool {
        let Printed { last, unit, .. } = &self.printed;
        let is_result = self.last.is_headline && self.last.row.is_some();
        is_result && units::is_time_or_rate(unit) && *last > 0.0 && last.is_finite()
    }

    /// The name of a benchmark's result, or of another of its numbers.
    pub fn exact_name(&self) -> Option<String> {
        let name = &self.identity.as_ref()?.name;
        Some(if self.last.is_headline {
            name.clone()
        } else {
            as_metric_name(&format!("{name}.{}", self.last.measure))
        })
    }

    /// What the baseline may have called it.
    pub fn other_labels(&self) -> Vec<Label> {
        let mut names = Vec::new();
        // It may have had namesakes there, and then it is those that are missing.
        if let Some(identity) = self.identity.as_ref().filter(|identity| identity.name == identity.row_name) {
            names.extend(identity.spellings.iter().map(|name| as_name(&format!("{name}.{}", self.last.measure))));
        }
        // What was taken for a count of CPUs may be the end of its name.
        if let Some(uncut) = self.last.row.as_ref().and_then(|row| row.uncut_subject.as_deref()).map(as_name)
            && let Some((cut, _)) = uncut.rsplit_once('-')
        {
            names.push(self.label.name.replacen(cut, &uncut, 1));
        }
        names.into_iter().map(|name| Label { name, on_stderr: self.label.on_stderr }).collect()
    }

    /// The ways in which a glob may spell what it measures.
    pub fn spellings(&self) -> Vec<String> {
        let mut spellings = vec![self.last.subject_name()];
        if let Some(identity) = &self.identity {
            spellings.push(identity.row_name.clone());
            spellings.extend_from_slice(&identity.spellings);
        }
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
        if self.is_bare() || wanted.is_empty() {
            return None;
        } else if self.label.name == name {
            return Some(Fit::Label);
        }
        let after_subject = wanted.strip_prefix(&words(&subject.join(" "))[..]).filter(|_| !subject.is_empty());
        if after_subject.is_some_and(|rest| (rest.is_empty() && *is_headline) || rest == words(measure)) {
            return Some(Fit::WholeSubject);
        }
        is_made_of_parts(wanted, subject.iter().chain([alias, measure]), *is_headline).then_some(Fit::Partly)
    }
}

/// The last part says which number it is, and only a headline's name may leave that out.
fn is_made_of_parts<'a>(wanted: &[String], texts: impl Iterator<Item = &'a String>, is_headline: bool) -> bool {
    let all = texts.flat_map(|text| text.split([' ', '/', '.', '-', ':', '[', '#']));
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
