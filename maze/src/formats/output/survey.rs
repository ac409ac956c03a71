//! Collects every number that an output mentions, and says which of them a metric's name means.

use std::collections::HashMap;

use super::mention::{Mention, as_name};
use super::pairs::Pairs;
use super::quantity::{self, Quantity};
use super::tables::Tables;
use super::{Offer, Printed, Stream, Transcript};
use crate::model::measurement::Label;
use crate::text::{self, lists};

const MAX_LABELS: usize = 10_000;
/// Words that say how far along a run is. `epoch 3 loss` and `final loss` are one number at two times.
const PROGRESS_WORDS: &str = "epoch step iter iteration batch";
const CLOSING_WORDS: &str = "final done finished result results metrics summary";

/// All the mentions of one label in one stream.
pub struct Series {
    pub label: Label,
    pub printed: Printed,
    /// Its last mention with a number, and the number of that line.
    last: Mention,
    line: usize,
}

pub struct Survey(Vec<Series>);

pub enum Match<'a> {
    None,
    One(&'a Series),
    Several(Vec<&'a Series>),
}

impl Survey {
    pub fn of(transcript: &Transcript) -> Self {
        Self([Stream::Stdout, Stream::Stderr].into_iter().flat_map(|stream| series_in(transcript, stream)).collect())
    }

    pub fn labelled(&self, label: &Label) -> Option<&Series> {
        self.0.iter().find(|series| series.label == *label)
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
        let wanted = words(name);
        let ranked =
            self.0.iter().filter_map(|series| Some(((series.label.on_stderr, series.fit(name, &wanted)?), series)));
        let ranked = Vec::from_iter(ranked);
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        let mut fitting = Vec::from_iter(ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, it)| it));
        fitting.sort_by_key(|series| series.line);
        fitting
    }

    /// A number with no name, if nothing else could be meant. Builds and loggers write to stderr, so stdout comes first.
    pub fn only_number(&self) -> Option<&Series> {
        let mut numbers = self.0.iter().filter(|series| series.is_bare() || series.printed.last.is_finite());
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
        self.0.iter().filter(is_beside).map(|other| match other.last.subject == series.last.subject {
            true => (as_name(&other.last.measure), other),
            false => (other.label.name.trim_start_matches('.').into(), other),
        })
    }

    /// What could be a metric, likeliest first: a tool's results, then whatever was printed last.
    pub fn candidates(&self) -> Vec<&Series> {
        let mut all = Vec::from_iter(self.0.iter().filter(|series| series.printed.last.is_finite()));
        all.sort_by_key(|series| {
            let is_headline = series.last.is_headline;
            (!is_headline, series.label.on_stderr, if is_headline { 0 } else { usize::MAX - series.line })
        });
        all
    }

    /// The series under the shortest name that means nothing else. A bare number has none.
    pub fn offer(&self, series: &Series) -> Offer {
        let Mention { subject, measure, is_headline, alias, .. } = &series.last;
        let of_subject = [subject.first().cloned(), Some(subject.join("."))].into_iter().flatten();
        let short = of_subject.filter(|_| *is_headline && alias.is_empty()).chain([measure.clone()]);
        let qualified = [subject.last(), subject.first()].into_iter().flatten().map(|part| format!("{part}.{measure}"));
        let means_it = |name: &String| matches!(self.find(name), Match::One(found) if found.label == series.label);
        let name = short.chain(qualified).map(|name| as_name(&name)).chain([series.label.name.clone()]).find(means_it);
        let Printed { last, unit, .. } = &series.printed;
        Offer { name, value: *last, unit: unit.clone(), is_headline: *is_headline }
    }
}

fn series_in(transcript: &Transcript, stream: Stream) -> Vec<Series> {
    let (mut pairs, mut tables) = (Pairs::default(), Tables::default());
    let (mut all, mut places) = (Vec::<Series>::new(), HashMap::<Label, usize>::new());
    // A shell trace repeats the command that prints a line, and the other two kinds are not metrics.
    let is_read = |line: &&str| !["+ ", "CASE ", "NOTE:"].iter().any(|start| line.starts_with(start));
    for (number, line) in transcript.text(stream).lines().map(str::trim_end).filter(is_read).enumerate() {
        let is_a_step = shows_progress(line);
        for mention in mentions_in(line, &mut pairs, &mut tables) {
            let label = Label { name: mention.label(), on_stderr: stream == Stream::Stderr };
            if mention.quantity.is_some() && !places.contains_key(&label) && all.len() < MAX_LABELS {
                places.insert(label.clone(), all.len());
                all.push(Series {
                    label: label.clone(),
                    printed: Printed::default(),
                    last: Mention::default(),
                    line: 0,
                });
            }
            let Some(series) = places.get(&label).map(|&at| &mut all[at]) else { continue };
            let Some(Quantity { value, unit }) = &mention.quantity else {
                series.printed.ends_in_words = true;
                continue;
            };
            series.printed.add(*value, unit);
            series.printed.may_repeat |= is_a_step && !mention.is_headline;
            (series.last, series.line) = (mention, number);
        }
    }
    all
}

fn mentions_in(line: &str, pairs: &mut Pairs, tables: &mut Tables) -> Vec<Mention> {
    let mut mentions = tables.read(line);
    let row = mentions.iter().find(|mention| mention.is_headline).map(|mention| mention.subject.clone());
    // One field of a longer JSON text may be one of many in a list.
    let mut in_pairs = if line.trim_start().starts_with('"') { Vec::new() } else { pairs.read(line) };
    // A row's own name may hold a pair, as `BenchmarkParse/size=10` does.
    in_pairs.retain(|pair| row.iter().flatten().all(|part| !part.contains(&pair.measure)));
    mentions.extend(in_pairs.into_iter().map(|pair| Mention { subject: row.clone().unwrap_or(pair.subject), ..pair }));
    mentions
        .extend((!line.is_empty()).then(|| Mention { quantity: bare_number(line.trim_start()), ..Mention::default() }));
    mentions
}

/// How closely a name fits, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Label,
    WholeSubject,
    Partly,
}

impl Series {
    pub fn is_bare(&self) -> bool {
        self.last.subject.is_empty() && self.last.measure.is_empty()
    }

    fn differs_only_in_time_from(&self, other: &Self) -> bool {
        let says_when = |word: String| lists(PROGRESS_WORDS, &word) || lists(CLOSING_WORDS, &word);
        !self.last.is_headline
            && words(&self.last.measure) == words(&other.last.measure)
            && self.last.subject.iter().all(|word| says_when(word.to_lowercase()))
    }

    /// A name is made of whole parts of the label, in their order. So `rmse` fits `valid-rmse`, and `loss` never fits `val_loss`.
    fn fit(&self, name: &str, wanted: &[String]) -> Option<Fit> {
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
        let all = subject.iter().chain([alias, measure]).flat_map(|text| text.split([' ', '/', '.', '-', ':', '[']));
        let parts = Vec::from_iter(all.map(words).filter(|part| !part.is_empty()));
        let (last, earlier) = parts.split_last()?;
        let is_made_of = |wanted: &[String], parts: &[Vec<String>]| {
            parts.iter().fold(wanted, |rest, part| rest.strip_prefix(&part[..]).unwrap_or(rest)).is_empty()
        };
        let names_measure = wanted.strip_suffix(&last[..]).is_some_and(|rest| is_made_of(rest, earlier));
        (names_measure || (*is_headline && is_made_of(wanted, earlier))).then_some(Fit::Partly)
    }
}

fn words(text: &str) -> Vec<String> {
    text::words(text).map(str::to_lowercase).collect()
}

/// A line that is one number, with at most a word after it: its unit, or the file that was measured.
fn bare_number(line: &str) -> Option<Quantity> {
    let (quantity, rest) =
        quantity::leading(line).or_else(|| Some((Quantity::UNREADABLE, "")).filter(|_| quantity::is_missing(line)))?;
    let word = rest.trim_start();
    let is_one_word =
        word.len() < rest.len() && !word.contains([' ', '\t', '=', ':']) && quantity::whole(word).is_none();
    match word {
        "" => Some(quantity),
        unit if is_one_word && quantity.unit.is_empty() && unit.chars().all(char::is_alphabetic) => {
            Some(Quantity { unit: unit.into(), ..quantity })
        }
        _ => is_one_word.then_some(quantity),
    }
}

/// Whether the line is one of as many as there are steps, as in `epoch 3`, `[3]` or a progress bar.
fn shows_progress(line: &str) -> bool {
    let is_counted = line
        .trim_start_matches(['[', ' '])
        .split([']', '/', ' '])
        .next()
        .is_some_and(|first| first.len() < line.trim().len() && first.parse::<u32>().is_ok());
    let says_so = |word: &str| PROGRESS_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    is_counted || line.contains("%|") || line.split(|c: char| !c.is_alphabetic()).any(says_so)
}
