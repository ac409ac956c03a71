//! Lines up the rows of a log with what is already known, so that nothing is doubled and nothing is dropped.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::rows::Entry;
use crate::formats::log::Row;
use crate::model::experiment::{Experiment, ExperimentId};
use crate::text;

const UNNUMBERED: ExperimentId = ExperimentId(-1);

/// Hands out ids to rows that maze did not write.
pub struct Ids {
    pub next: ExperimentId,
    /// Ids of maze's own experiments, finished or not.
    pub reserved: HashSet<ExperimentId>,
}

/// Returns every known experiment and every row once, in the order of the log. A known experiment that the log does
/// not hold stays behind the one that it followed.
pub fn merge(known: Vec<Entry>, rows: Vec<Row>, ids: &mut Ids) -> Vec<Entry> {
    let partners = pair(&known, &rows);
    let mut taken = ids.reserved.clone();
    taken.extend(known.iter().map(|entry| entry.experiment.id));
    let paired: HashSet<usize> = partners.iter().flatten().copied().collect();
    let mut known: Vec<_> = known.into_iter().map(Some).collect();
    let mut merged = Vec::with_capacity(rows.len());
    let mut place = |mut entry: Entry, id_is_settled: bool| {
        let id = &mut entry.experiment.id;
        if !id_is_settled || (entry.experiment.detail.is_none() && ids.reserved.contains(id)) {
            *id = if u32::try_from(id.0).is_ok() && !taken.contains(id) { *id } else { ids.next };
            while !taken.insert(*id) {
                *id = id.next();
            }
        }
        ids.next = ids.next.max(id.next());
        merged.push(entry);
    };
    let absent_from = |start: usize, known: &mut [Option<Entry>]| -> Vec<Entry> {
        let absent = (start..known.len()).take_while(|index| !paired.contains(index));
        absent.filter_map(|index| known[index].take()).map(|entry| Entry { in_log: false, ..entry }).collect()
    };
    absent_from(0, &mut known).into_iter().for_each(|entry| place(entry, true));
    for (row, partner) in rows.into_iter().zip(partners) {
        match partner.and_then(|index| known[index].take()) {
            Some(entry) if entry.experiment.detail.is_some() => place(Entry { in_log: true, ..entry }, true),
            Some(entry) => place(from_row(row, Some(entry.experiment.id)), true),
            None => place(from_row(row, None), false),
        }
        if let Some(index) = partner {
            absent_from(index + 1, &mut known).into_iter().for_each(|entry| place(entry, true));
        }
    }
    merged
}

/// Those of maze's own experiments that come after the last one in the log. Rows that someone removed from the middle
/// are not among them: putting those back at the end would misstate the order of events.
pub fn after_the_last_logged(own: Vec<Experiment>, rows: &[Row]) -> Vec<Experiment> {
    let known: Vec<Entry> = own.into_iter().map(|experiment| Entry { experiment, ..Entry::default() }).collect();
    let logged = pair(&known, rows).into_iter().flatten().max().map_or(0, |last| last + 1);
    known.into_iter().skip(logged).map(|entry| entry.experiment).collect()
}

fn from_row(row: Row, known_id: Option<ExperimentId>) -> Entry {
    let Row { mut experiment, numbered, opens_segment, fingerprint } = row;
    experiment.id = known_id.unwrap_or(if numbered { experiment.id } else { UNNUMBERED });
    if !numbered {
        (experiment.parent, experiment.run) = (None, String::new());
    }
    Entry { category_stated: !experiment.category.is_empty(), experiment, in_log: true, fingerprint, opens_segment }
}

/// For each row, the index of the known experiment that it records.
fn pair(known: &[Entry], rows: &[Row]) -> Vec<Option<usize>> {
    let mut pairing = Pairing { known, rows, partners: vec![None; rows.len()], used: vec![false; known.len()] };
    // maze's own rows, by the most exact column that the log has. Their content is the journal's, whatever they say.
    pairing.by_key(
        |entry| own(entry).map(|own| (own.id, own.run.clone())),
        |row| row.numbered.then(|| (row.experiment.id, row.experiment.run.clone())),
    );
    pairing.by_key(
        |entry| own(entry).map(|own| text::short_commit(&own.commit)),
        |row| Some(row.experiment.commit.as_str()),
    );
    pairing.by_key(
        |entry| own(entry).map(|own| words(&own.description)),
        |row| row.experiment.commit.is_empty().then(|| words(&row.experiment.description)),
    );

    let present: Vec<usize> =
        (0..known.len()).filter(|&index| known[index].in_log && own(&known[index]).is_none()).collect();
    let foreign: Vec<usize> = (0..rows.len()).filter(|&row| pairing.partners[row].is_none()).collect();
    let in_place = || foreign.iter().copied().zip(present.iter().copied());
    pairing.where_alike(in_place(), |entry, row| entry.fingerprint == row.fingerprint);
    pairing.by_key(|entry| own(entry).is_none().then_some(entry.fingerprint), |row| Some(row.fingerprint));

    let unchanged = pairing.partners.clone();
    pairing.where_alike(in_place(), |entry, row| is_correction(&entry.experiment, &row.experiment));
    pairing.by_key(
        |entry| {
            (entry.in_log && own(entry).is_none()).then_some((&entry.experiment.commit, &entry.experiment.description))
        },
        |row| Some((&row.experiment.commit, &row.experiment.description)),
    );
    // When most of the old rows are gone, this is another log, and a resemblance is a coincidence.
    let surviving = present.iter().filter(|&&index| pairing.used[index]).count();
    if surviving * 2 > present.len() { pairing.partners } else { unchanged }
}

fn own(entry: &Entry) -> Option<&Experiment> {
    entry.experiment.detail.is_some().then_some(&entry.experiment)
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
                (self.partners[row], self.used[index]) = (Some(index), true);
            }
        }
    }
}
