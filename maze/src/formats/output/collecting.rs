//! Sorts the mentions of one stream into series, with one for each of the benchmarks that share a name.

use std::collections::HashMap;

use super::identity::Namesakes;
use super::mention::Mention;
use super::quantity::Quantity;
use super::readers::Readers;
use super::series::{Series, shows_progress};
use super::{Stream, Transcript};
use crate::model::measurement::Label;

/// For a benchmark's result the limit is twice this, so that the other columns of a long table do not crowd it out.
const MAX_LABELS: usize = 10_000;

#[derive(Default)]
pub struct Collection {
    pub all: Vec<Series>,
    /// By the name on their rows.
    pub namesakes: HashMap<String, Namesakes>,
    /// Where each series is in `all`, by its label as printed and its place among its namesakes.
    places: HashMap<(Label, usize), usize>,
}

impl Collection {
    pub fn of(transcript: &Transcript, stream: Stream) -> Self {
        let mut collection = Self::default();
        let mut readers = Readers::default();
        // A shell trace repeats the command that prints a line, and the other two kinds are not metrics.
        let is_read = |line: &&str| !["+ ", "CASE ", "NOTE:"].iter().any(|start| line.starts_with(start));
        for (number, line) in transcript.text(stream).lines().map(str::trim_end).filter(is_read).enumerate() {
            let is_a_step = shows_progress(line);
            for mention in readers.read(line) {
                collection.add(mention, stream, number, is_a_step);
            }
        }
        collection.name_benchmarks();
        collection
    }

    fn add(&mut self, mention: Mention, stream: Stream, line: usize, is_a_step: bool) {
        let result_row = mention.row.as_ref().filter(|_| mention.is_headline);
        let room = if result_row.is_some() { 2 * MAX_LABELS } else { MAX_LABELS };
        let has_room = self.all.len() < room;
        if let Some(row) = result_row.filter(|_| has_room) {
            self.namesakes.entry(mention.subject_name()).or_default().add(row);
        }
        // A number is about the latest benchmark of its subject, whose result may be on an earlier line.
        let benchmark = self.namesakes.get(&mention.subject_name()).map_or(0, Namesakes::latest);
        let label = Label { name: mention.label(), on_stderr: stream == Stream::Stderr };
        let key = (label.clone(), benchmark);
        if mention.quantity.is_some() && has_room && !self.places.contains_key(&key) {
            self.places.insert(key.clone(), self.all.len());
            self.all.push(Series::new(label));
        }
        let Some(series) = self.places.get(&key).map(|&at| &mut self.all[at]) else { return };
        let Some(Quantity { value, unit }) = &mention.quantity else {
            series.printed.ends_in_words = true;
            return;
        };
        series.printed.add(*value, unit);
        series.printed.may_repeat |= is_a_step && !mention.is_headline;
        series.last = mention;
        series.line = line;
    }

    fn name_benchmarks(&mut self) {
        let identities: HashMap<_, _> =
            self.namesakes.iter().map(|(name, namesakes)| (name, namesakes.identities(name))).collect();
        for (&(_, benchmark), &at) in &self.places {
            let series = &mut self.all[at];
            let Some(namesakes) = identities.get(&series.last.subject_name()) else { continue };
            let identity = namesakes[benchmark].clone();
            if namesakes.len() > 1 {
                series.last.subject = vec![identity.name.clone()];
                series.label.name = series.last.label();
            }
            series.identity = Some(identity);
        }
    }
}
