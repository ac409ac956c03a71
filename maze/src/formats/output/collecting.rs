//! Sorts the mentions of one stream into series, with one for each of the benchmarks that share a name.

use std::collections::HashMap;

use super::identity::{self, Identities, Identity};
use super::mention::{Mention, as_name};
use super::quantity::Quantity;
use super::readers::Readers;
use super::series::{Series, shows_progress};
use super::{Stream, Transcript};
use crate::formats::units;
use crate::model::measurement::Label;

/// Benchmarks' results have as many again, so that their other columns do not crowd them out.
const MAX_LABELS: usize = 10_000;

#[derive(Default)]
pub struct Collection {
    pub all: Vec<Series>,
    /// A series may be found under several labels.
    pub places: HashMap<Label, usize>,
}

pub fn series_in(transcript: &Transcript, stream: Stream) -> Collection {
    let mut readers = Readers::default();
    let mut identities = Identities::default();
    let mut by_subject = Collection::default();
    let mut by_identity = Collection::default();
    let label = |name: String| Label { name, on_stderr: stream == Stream::Stderr };
    // A shell trace repeats the command that prints a line, and the other two kinds are not metrics.
    let is_read = |line: &&str| !["+ ", "CASE ", "NOTE:"].iter().any(|start| line.starts_with(start));
    for (number, line) in transcript.text(stream).lines().map(str::trim_end).filter(is_read).enumerate() {
        let is_a_step = shows_progress(line);
        let mentions = readers.read(line);
        if let Some((result, row)) =
            mentions.iter().filter(|it| it.is_headline).find_map(|it| Some((it, it.row.as_ref()?)))
        {
            identities.note(result, row);
        }
        for mention in mentions {
            if let Some(identity) = identities.of(&mention) {
                let own = label(as_name(&format!("{}.{}", identity.full_name(), mention.measure)));
                by_identity.add(own, Some(identity), mention.clone(), number, is_a_step);
            }
            by_subject.add(label(mention.label()), None, mention, number, is_a_step);
        }
    }
    by_subject.name_benchmarks(by_identity.all);
    by_subject.add_uncut_labels();
    by_subject
}

/// What is known of a benchmark once all the others have been seen.
struct Naming {
    name: String,
    has_namesakes: bool,
    /// Then they may be runs of one benchmark, and the shared name means the last of them.
    namesakes_are_alike: bool,
}

impl Collection {
    fn add(&mut self, label: Label, identity: Option<&Identity>, mention: Mention, line: usize, is_a_step: bool) {
        let room = if mention.is_headline && mention.row.is_some() { 2 * MAX_LABELS } else { MAX_LABELS };
        if mention.quantity.is_some() && !self.places.contains_key(&label) && self.all.len() < room {
            self.push(Series::new(label.clone(), identity.cloned()));
        }
        let Some(series) = self.places.get(&label).map(|&at| &mut self.all[at]) else { return };
        let Some(Quantity { value, unit }) = &mention.quantity else {
            series.printed.ends_in_words = true;
            return;
        };
        series.printed.add(*value, unit);
        series.printed.may_repeat |= is_a_step && !mention.is_headline;
        series.last = mention;
        series.line = line;
    }

    fn push(&mut self, series: Series) {
        self.places.insert(series.label.clone(), self.all.len());
        self.all.push(series);
    }

    /// A benchmark whose name is its own keeps the short label, which does not depend on what it is listed under.
    fn name_benchmarks(&mut self, by_identity: Vec<Series>) {
        let namings = namings(&by_identity);
        for own in by_identity {
            let Some(naming) = own.identity.as_ref().and_then(|identity| namings.get(identity)) else { continue };
            let short = Label { name: own.last.label(), on_stderr: own.label.on_stderr };
            let Some(&at) = self.places.get(&short) else { continue };
            let shared = &mut self.all[at];
            let name = Some(naming.name.clone());
            if naming.has_namesakes {
                shared.is_merged = true;
                shared.is_found_by_parts = naming.namesakes_are_alike;
                self.push(Series { name, is_found_by_parts: !naming.namesakes_are_alike, ..own });
            } else {
                shared.name = name;
                shared.identity = own.identity;
                // The baseline may have had a namesake, and then it is that one which is missing.
                self.places.insert(own.label, at);
            }
        }
    }

    fn add_uncut_labels(&mut self) {
        let uncut = |(label, &at): (&Label, &usize)| {
            let Mention { subject, row, .. } = &self.all[at].last;
            let printed = row.as_ref()?.uncut_subject.as_ref()?;
            let name = label.name.replacen(&as_name(subject.first()?), &as_name(printed), 1);
            Some((Label { name, on_stderr: label.on_stderr }, at))
        };
        for (label, at) in Vec::from_iter(self.places.iter().filter_map(uncut)) {
            self.places.entry(label).or_insert(at);
        }
    }
}

fn namings(by_identity: &[Series]) -> HashMap<Identity, Naming> {
    let is_timed = |series: &&Series| {
        series.last.is_headline && series.last.row.is_some() && units::is_time_or_rate(&series.printed.unit)
    };
    let mut by_subject = HashMap::<&str, Vec<&Identity>>::new();
    for identity in by_identity.iter().filter(is_timed).filter_map(|series| series.identity.as_ref()) {
        by_subject.entry(&identity.subject).or_default().push(identity);
    }
    let mut namings = HashMap::new();
    for namesakes in by_subject.into_values() {
        let has_namesakes = namesakes.len() > 1;
        let namesakes_are_alike = namesakes.iter().all(|one| one.differs_only_in_number_from(namesakes[0]));
        for (&identity, name) in namesakes.iter().zip(identity::names(&namesakes)) {
            namings.insert(identity.clone(), Naming { name, has_namesakes, namesakes_are_alike });
        }
    }
    namings
}
