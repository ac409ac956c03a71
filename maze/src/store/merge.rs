//! Lines up the rows of a log with what is already known, so that nothing is doubled and nothing is dropped.

use std::collections::HashSet;

use super::pairing::pair;
use super::rows::Entry;
use crate::formats::log::Row;
use crate::model::experiment::{Experiment, ExperimentId};

const UNNUMBERED: ExperimentId = ExperimentId(-1);

/// Hands out ids to rows that maze did not write.
#[derive(Default)]
pub struct Ids {
    pub next: ExperimentId,
    /// Those of all known experiments.
    pub taken: HashSet<ExperimentId>,
    /// Those of maze's own experiments that have a verdict, and of those that were launched.
    pub own: HashSet<ExperimentId>,
    pub launched: HashSet<ExperimentId>,
}

/// The grounds on which an entry has its id.
struct IdClaim {
    /// It had the id before this merge, or was given one that is reserved for it.
    is_known: bool,
    /// Its row has the id in a column.
    is_stated: bool,
}

impl Ids {
    /// The first id from `start` on that nothing has.
    fn free_from(&self, mut start: ExperimentId) -> ExperimentId {
        while self.taken.contains(&start) || self.own.contains(&start) || self.launched.contains(&start) {
            start = start.next();
        }
        start
    }

    /// Leaves an entry the id that it has or states, unless that is another's. A row that states the id of a launch
    /// is that launch's verdict, which the journal has lost.
    fn settle(&mut self, entry: &mut Entry, claim: IdClaim) {
        let id = &mut entry.experiment.id;
        let is_mazes = self.own.contains(id) || (self.launched.contains(id) && !claim.is_stated);
        let is_free = claim.is_known || (claim.is_stated && !self.taken.contains(id));
        if entry.experiment.detail.is_none() && (is_mazes || !is_free) {
            *id = self.free_from(self.next);
        }
        self.taken.insert(*id);
        self.next = self.next.max(id.next());
    }
}

/// Returns every known experiment and every row once. What is known keeps its order, whatever the order of its rows.
/// A new row follows the known ones that the log has above it.
pub fn merge(known: Vec<Entry>, rows: Vec<Row>, ids: &mut Ids) -> Vec<Entry> {
    let partners = pair(&known, &rows);
    ids.taken.extend(known.iter().map(|entry| entry.experiment.id));
    let mut rows_of_known: Vec<Option<Row>> = known.iter().map(|_| None).collect();
    let mut new_rows = Vec::new();
    let mut above = 0;
    for (row, partner) in rows.into_iter().zip(&partners) {
        match *partner {
            Some(index) => {
                rows_of_known[index] = Some(row);
                above = above.max(index + 1);
            }
            None => new_rows.push(NewRow { row, above, id: None }),
        }
    }
    if !partners.iter().flatten().is_sorted() {
        place_by_id(&mut new_rows, &known, ids);
    }
    let mut merged = Vec::with_capacity(partners.len());
    let mut new_rows = new_rows.into_iter().peekable();
    let mut place = |(mut entry, claim): (Entry, IdClaim)| {
        ids.settle(&mut entry, claim);
        merged.push(entry);
    };
    for (index, (entry, row)) in known.into_iter().zip(rows_of_known).enumerate() {
        // A known experiment that the log does not hold stays behind the one that it followed.
        while let Some(new) = new_rows.next_if(|new| new.above <= index && row.is_some()) {
            place(from_row(new.row, new.id));
        }
        match row {
            Some(row) if entry.own().is_none() => place(from_row(row, Some(entry.experiment.id))),
            row => place((Entry { in_log: row.is_some(), ..entry }, IdClaim { is_known: true, is_stated: false })),
        }
    }
    for new in new_rows {
        place(from_row(new.row, new.id));
    }
    merged
}

/// A row that records no known experiment.
struct NewRow {
    row: Row,
    /// How many known experiments come before it.
    above: usize,
    id: Option<ExperimentId>,
}

/// In a log that was sorted, a row's place says nothing. It then goes where the known ids have a gap, or else last.
fn place_by_id(new_rows: &mut [NewRow], known: &[Entry], ids: &mut Ids) {
    let highest_so_far = known.iter().scan(UNNUMBERED, |highest, entry| {
        *highest = entry.experiment.id.max(*highest);
        Some(*highest)
    });
    let highest_so_far = Vec::from_iter(highest_so_far);
    let mut gap = ExperimentId(0);
    for new in new_rows.iter_mut() {
        if !new.row.numbered {
            gap = ids.free_from(gap);
            ids.taken.insert(gap);
            new.id = Some(gap);
        }
        let id = new.id.unwrap_or(new.row.experiment.id);
        new.above = highest_so_far.partition_point(|&highest| highest < id);
    }
    new_rows.sort_by_key(|new| (new.above, new.id.unwrap_or(new.row.experiment.id)));
}

/// Whether the log has known experiments in another order than they happened in.
pub fn is_reordered(known: &[Entry], rows: &[Row]) -> bool {
    !pair(known, rows).iter().flatten().is_sorted()
}

/// Those of maze's own experiments that come after the last one in the log. Rows that someone removed from the middle
/// are not among them: putting those back at the end would misstate the order of events.
pub fn after_the_last_logged(own: Vec<Experiment>, rows: &[Row]) -> Vec<Experiment> {
    let known = Vec::from_iter(own.into_iter().map(|experiment| Entry { experiment, ..Entry::default() }));
    let logged = pair(&known, rows).into_iter().flatten().max().map_or(0, |last| last + 1);
    known.into_iter().skip(logged).map(|entry| entry.experiment).collect()
}

fn from_row(row: Row, known_id: Option<ExperimentId>) -> (Entry, IdClaim) {
    let Row { mut experiment, numbered, opens_segment, fingerprint, .. } = row;
    experiment.id = known_id.unwrap_or(if numbered { experiment.id } else { UNNUMBERED });
    if !numbered {
        experiment.parent = None;
        experiment.run = String::new();
    }
    let category_stated = !experiment.category.is_empty();
    let entry = Entry { experiment, in_log: true, fingerprint, opens_segment, category_stated };
    (entry, IdClaim { is_known: known_id.is_some(), is_stated: numbered })
}
