//! Recognises which known experiment each row of a log records, although rows may be edited, moved or removed.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::rows::Entry;
use crate::formats::log::Row;
use crate::model::experiment::Experiment;
use crate::text;

/// For each row, the index of the known experiment that it records.
pub fn pair(known: &[Entry], rows: &[Row]) -> Vec<Option<usize>> {
    let mut pairing = Pairing { known, rows, partners: vec![None; rows.len()], used: vec![false; known.len()] };
    // maze's own rows, by the most exact column that the log has. Their content is the journal's, whatever they say.
    pairing.by_key(
        |entry| entry.own().map(|own| (own.id, own.run.clone())),
        |row| row.numbered.then(|| (row.experiment.id, row.experiment.run.clone())),
    );
    pairing.by_key(
        |entry| entry.own().map(|own| text::short_commit(&own.commit)),
        |row| Some(row.experiment.commit.as_str()),
    );
    pairing.by_key(
        |entry| entry.own().map(|own| words(&own.description)),
        |row| row.experiment.commit.is_empty().then(|| words(&row.experiment.description)),
    );

    let present: Vec<usize> =
        (0..known.len()).filter(|&index| known[index].in_log && known[index].own().is_none()).collect();
    let foreign: Vec<usize> = (0..rows.len()).filter(|&row| pairing.partners[row].is_none()).collect();
    let in_place = || foreign.iter().copied().zip(present.iter().copied());
    pairing.where_alike(in_place(), |entry, row| entry.fingerprint == row.fingerprint);
    pairing.by_key(|entry| entry.own().is_none().then_some(entry.fingerprint), |row| Some(row.fingerprint));

    let unchanged = pairing.partners.clone();
    pairing.where_alike(in_place(), |entry, row| is_correction(&entry.experiment, &row.experiment));
    pairing.by_key(
        |entry| {
            (entry.in_log && entry.own().is_none()).then_some((&entry.experiment.commit, &entry.experiment.description))
        },
        |row| Some((&row.experiment.commit, &row.experiment.description)),
    );
    // When most of the old rows are gone, this is another log, and a resemblance is a coincidence.
    let surviving = present.iter().filter(|&&index| pairing.used[index]).count();
    if surviving * 2 > present.len() { pairing.partners } else { unchanged }
}

/// A description without the punctuation that writing it to a log may add or change.
fn words(description: &str) -> String {
    description.chars().filter(char::is_ascii_alphanumeric).take(60).collect()
}

/// Whether `new` is `old` with one cell corrected, or with its half-written description finished.
fn is_correction(old: &Experiment, new: &Experiment) -> bool {
    let agreements = [old.commit == new.commit, old.value == new.value, new.description.starts_with(&old.description)];
    agreements.into_iter().filter(|&agrees| agrees).count() >= 2
}

struct Pairing<'a> {
    known: &'a [Entry],
    rows: &'a [Row],
    partners: Vec<Option<usize>>,
    used: Vec<bool>,
}

impl<'a> Pairing<'a> {
    /// Pairs what is still unpaired and has equal keys, first with first.
    fn by_key<K: Hash + Eq>(
        &mut self,
        of_entry: impl Fn(&'a Entry) -> Option<K>,
        of_row: impl Fn(&'a Row) -> Option<K>,
    ) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, entry) in self.known.iter().enumerate().filter(|(index, _)| !self.used[*index]) {
            if let Some(key) = of_entry(entry) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        if waiting.is_empty() {
            return;
        }
        for (row, partner) in self.rows.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            *partner = of_row(row).and_then(|key| waiting.get_mut(&key)?.pop_front());
            if let Some(index) = *partner {
                self.used[index] = true;
            }
        }
    }

    fn where_alike(&mut self, pairs: impl Iterator<Item = (usize, usize)>, alike: impl Fn(&Entry, &Row) -> bool) {
        for (row, index) in pairs {
            if self.partners[row].is_none() && !self.used[index] && alike(&self.known[index], &self.rows[row]) {
                self.partners[row] = Some(index);
                self.used[index] = true;
            }
        }
    }
}
