//! Brings the database up to date with the log and the journal, reading only what is new when it can.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, TransactionBehavior};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::merge::{Ids, is_reordered, merge};
use super::rows::{self, Entry};
use super::{Result, Store, StoreError, digest_key, set_state, state};
use crate::files;
use crate::formats::journal;
use crate::formats::log::{self, Hints, Layout, LogError, Reading};
use crate::knowledge::categories::CategorySet;
use crate::knowledge::digest::{self, Digest};
use crate::model::event::Event;
use crate::model::experiment::{DEFAULT_RUN, ExperimentId};
use crate::model::measurement::Purpose;
use crate::model::metric::Metric;
use crate::text;

/// Below this many rows, more rows may change what is inferred from a log, so it is read whole each time.
const SETTLED_ROWS: usize = 200;
const MAX_LOG_BYTES: u64 = 512 << 20;
/// Deleting a line of the journal shifts all that follows, so its last bytes are enough to notice that.
const JOURNAL_END_BYTES: u64 = 1024;
/// A file changed more recently than this could change again without its time stamp moving.
const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Sources<'a> {
    pub log: &'a Path,
    pub journal: Option<&'a Path>,
    pub hints: &'a Hints,
    pub categories: Option<&'a CategorySet>,
    /// The secondary metric that covers all the data.
    pub unfiltered: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Synced {
    pub experiments: usize,
    pub added: usize,
    pub next_id: ExperimentId,
    pub layout: Option<Layout>,
    pub categories: Option<CategorySet>,
    pub inferred: Vec<String>,
    /// Warnings that no earlier sync gave.
    pub warnings: Vec<String>,
}

/// How far the last sync got.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Cursor {
    /// The version of maze and the sources. If any of them differs, everything is read again.
    terms: String,
    stamp: Option<Stamp>,
    log_bytes: usize,
    log_hash: u64,
    journal_bytes: u64,
    /// A hash of the last bytes that were read.
    #[serde(default)]
    journal_end: Option<u64>,
    experiments: usize,
    next_id: ExperimentId,
    has_own_runs: bool,
    layout: Option<Layout>,
    categories: Option<CategorySet>,
    inferred: Vec<String>,
    /// The hashes of the warnings that have been given.
    warned: HashSet<u64>,
}

/// A file's inode, its length, and the time of its last change in seconds and nanoseconds.
type Stamp = [i64; 4];

impl Store {
    pub fn sync(&mut self, sources: &Sources) -> Result<Synced> {
        let terms = format!("{} {} {sources:?}", env!("CARGO_PKG_VERSION"), digest::REVISION);
        let stamp = stamp(sources.log)?;
        let journal_bytes = sources.journal.and_then(|path| fs::metadata(path).ok()).map_or(0, |file| file.len());
        // A cursor from another version may not parse; everything is then read again.
        let load = |db: &Connection| state::<Cursor>(db, "cursor").ok().flatten().unwrap_or_default();
        let cursor = load(&self.db);
        let is_level =
            cursor.journal_bytes == journal_bytes && cursor.journal_end == hash_before(sources.journal, journal_bytes);
        if cursor.terms == terms && stamp.is_some() && cursor.stamp == stamp && is_level {
            return Ok(cursor.report(0, Vec::new()));
        }
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut cursor = load(&transaction);
        let before = cursor.experiments;
        // The log is read before the journal, so that every row of maze's own is already known to be its own.
        let bytes = read_log(sources.log)?;
        let mut syncing = Syncing { db: &transaction, sources, cursor: &mut cursor, first_run: DEFAULT_RUN.into() };
        let appended = if syncing.cursor.terms == terms { syncing.extend(&bytes)? } else { None };
        let mut warnings = match appended {
            Some(warnings) => warnings,
            None => syncing.rebuild(&bytes)?,
        };
        warnings.retain(|warning| cursor.warned.insert(xxh3_64(warning.as_bytes())));
        cursor.terms = terms;
        cursor.stamp = stamp;
        cursor.log_bytes = bytes.len();
        cursor.log_hash = xxh3_64(&bytes);
        cursor.journal_end = hash_before(sources.journal, cursor.journal_bytes);
        set_state(&transaction, "cursor", &cursor)?;
        transaction.commit()?;
        let added = cursor.experiments.saturating_sub(before);
        Ok(cursor.report(added, warnings))
    }
}

impl Cursor {
    fn report(self, added: usize, warnings: Vec<String>) -> Synced {
        let Self { experiments, next_id, layout, categories, inferred, .. } = self;
        Synced { experiments, added, next_id, layout, categories, inferred, warnings }
    }
}

/// What tells that the file has not changed, or `None` when nothing can.
fn stamp(path: &Path) -> Result<Option<Stamp>> {
    let Some(file) = files::if_present(fs::metadata(path))? else { return Ok(Some([0; 4])) };
    let coarse_clock = file.ctime_nsec() == 0;
    let tick = if coarse_clock { Duration::from_secs(2) } else { CLOCK_TICK };
    let at_rest = SystemTime::now().duration_since(file.modified()?).map_or(true, |age| age > tick);
    Ok(at_rest.then(|| [file.ino() as i64, file.len() as i64, file.ctime(), file.ctime_nsec()]))
}

/// A hash of the last bytes before `offset`, if the journal is that long.
fn hash_before(journal: Option<&Path>, offset: u64) -> Option<u64> {
    let mut end = vec![0; offset.min(JOURNAL_END_BYTES) as usize];
    if offset > 0 {
        fs::File::open(journal?).ok()?.read_exact_at(&mut end, offset.saturating_sub(JOURNAL_END_BYTES)).ok()?;
    }
    Some(xxh3_64(&end))
}

pub fn read_log(path: &Path) -> Result<Vec<u8>> {
    let refuse = |cause: String| StoreError::Log { path: path.display().to_string(), cause: LogError(cause) };
    if fs::metadata(path).is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
        return Err(refuse(format!(
            "the file is over the limit of {} MB. Split it into smaller logs",
            MAX_LOG_BYTES >> 20
        )));
    }
    Ok(files::if_present(fs::read(path))
        .map_err(|error| refuse(format!("cannot read it: {error}")))?
        .unwrap_or_default())
}

struct Syncing<'a> {
    db: &'a Connection,
    sources: &'a Sources<'a>,
    cursor: &'a mut Cursor,
    /// Rows that maze did not write belong to the run that they sit in, or else to this one, which they lead up to.
    first_run: String,
}

impl Syncing<'_> {
    /// Adds appended rows and events. `None` means that more than that has changed.
    fn extend(&mut self, bytes: &[u8]) -> Result<Option<Vec<String>>> {
        let cursor = &*self.cursor;
        let Some((old, new)) = bytes.split_at_checked(cursor.log_bytes) else { return Ok(None) };
        let settled = cursor.has_own_runs || cursor.experiments >= SETTLED_ROWS;
        let journal_was_edited = hash_before(self.sources.journal, cursor.journal_bytes) != cursor.journal_end;
        if !(new.is_empty() || (settled && old.ends_with(b"\n")))
            || journal_was_edited
            || xxh3_64(old) != cursor.log_hash
        {
            return Ok(None);
        }
        let Some(reading) = cursor.layout.as_ref().and_then(|layout| layout.read_appended(new)) else {
            return Ok(None);
        };
        // Only entries at the very end can be placed again without disturbing the order.
        let trailing =
            "NOT in_log AND seq > coalesce((SELECT seq FROM experiments WHERE in_log ORDER BY seq DESC LIMIT 1), -1)";
        let mut known = rows::select(self.db, trailing, [])?;
        let counted = known.len();
        let may_be_restored = !rows::select(
            self.db,
            "NOT in_log AND detail IS NULL AND seq IN (SELECT seq FROM experiments WHERE NOT in_log LIMIT 1)",
            [],
        )?
        .is_empty();
        let (own, mut ids) = self.read_journal(self.cursor.journal_bytes)?;
        let opens_segment = own.iter().any(|entry| entry.opens_segment);
        if may_be_restored || opens_segment || ids.launched.iter().any(|&id| id < self.cursor.next_id) {
            return Ok(None);
        }
        for id in &ids.own {
            if !rows::select(self.db, "id = ?", [id])?.is_empty() {
                return Ok(None);
            }
        }
        known.extend(own);
        ids.next = self.cursor.next_id;
        let in_order: Vec<ExperimentId> = known.iter().map(|entry| entry.experiment.id).collect();
        let mut entries = merge(known, reading.rows, &mut ids);
        let undisturbed = entries.iter().zip(&in_order).take(counted).all(|(entry, &id)| entry.experiment.id == id);
        let renumbered =
            entries.iter().any(|entry| entry.experiment.detail.is_none() && entry.experiment.id < self.cursor.next_id);
        if !undisturbed || renumbered {
            return Ok(None);
        }
        for entry in entries.drain(..counted).filter(|entry| entry.in_log) {
            self.db.execute("UPDATE experiments SET in_log = 1 WHERE id = ?", [entry.experiment.id])?;
        }
        self.cursor.layout = reading.layout;
        self.store(entries, &ids)?;
        Ok(Some(reading.warnings))
    }

    /// Reads everything again. What was stored only lends its ids and its order, and the rows that the log has lost.
    fn rebuild(&mut self, bytes: &[u8]) -> Result<Vec<String>> {
        let stored = rows::select(self.db, "true", [])?;
        self.db.execute_batch(
            "DELETE FROM experiments; DELETE FROM measurements;
            DELETE FROM state WHERE key LIKE 'digest %' OR key IN ('runs', 'timelines')",
        )?;
        let (journaled, mut ids) = self.read_journal(0)?;
        let mut stored_own = stored.iter().filter_map(Entry::own);
        ids.own.extend(stored_own.clone().map(|own| own.id));
        let first_own = stored_own.next().or(journaled.first().map(|entry| &entry.experiment));
        self.first_run = first_own.map_or(DEFAULT_RUN, |own| &own.run).into();
        self.cursor.has_own_runs = !journaled.is_empty();
        self.cursor.experiments = 0;
        self.cursor.categories = self.sources.categories.cloned();
        let hints = self.hints(journaled.last().map(|own| &own.experiment.metric));
        let known = with_journal(stored, journaled);

        let mut reading =
            if known.is_empty() { self.import(bytes, &hints, &mut ids)? } else { self.read(bytes, &hints)? };
        // The direction is inferred from the order of the rows, so a log that was sorted keeps the one that it had.
        let earlier = known.last().map(|entry| &entry.experiment.metric);
        let has_changed = reading.layout.as_ref().map(|layout| &layout.metric) != earlier;
        if has_changed && is_reordered(&known, &reading.rows) {
            reading = self.read(bytes, &self.hints(earlier))?;
        }
        let entries = merge(known, reading.rows, &mut ids);
        self.cursor.layout = reading.layout;
        self.cursor.inferred = reading.inferred;
        let vanished = entries.iter().filter(|entry| !entry.in_log && entry.experiment.detail.is_none()).count();
        self.store(entries, &ids)?;
        let note = (vanished > 0).then(|| {
            let rows = text::count(vanished, "earlier row");
            format!("maze.db keeps {rows} that this file no longer holds. To go by the file alone, delete maze.db")
        });
        Ok(reading.warnings.into_iter().chain(note).collect())
    }

    fn read(&self, bytes: &[u8], hints: &Hints) -> Result<Reading> {
        log::read(bytes, hints).map_err(|cause| self.sources.blame_log(cause))
    }

    /// With nothing to line its rows up with, a long log is stored as it is read. The reading holds the last piece.
    fn import(&mut self, bytes: &[u8], hints: &Hints, ids: &mut Ids) -> Result<Reading> {
        let mut stored = Ok(());
        let reading = log::stream(bytes, hints, |piece| {
            if stored.is_ok() {
                stored = self.store(merge(Vec::new(), piece, ids), ids);
            }
        });
        stored?;
        reading.map_err(|cause| self.sources.blame_log(cause))
    }

    /// What the user did not say about the metric is taken from `usual`.
    fn hints(&self, usual: Option<&Metric>) -> Hints {
        let Hints { metric, direction } = self.sources.hints.clone();
        let usual = usual.filter(|usual| metric.as_ref().is_none_or(|name| *name == usual.name));
        Hints {
            metric: metric.or(usual.map(|usual| usual.name.clone())),
            direction: direction.or(usual.map(|usual| usual.direction)),
        }
    }

    /// Stores the measurements after `offset`, and returns the finished experiments and the ids handed out.
    fn read_journal(&mut self, offset: u64) -> Result<(Vec<Entry>, Ids)> {
        let mut own = Vec::<Entry>::new();
        let mut ids = Ids::default();
        let Some(path) = self.sources.journal else { return Ok((own, ids)) };
        let mut insert = self.db.prepare_cached("INSERT INTO measurements VALUES (?, ?, ?, ?, ?)")?;
        let mut failure: Option<rusqlite::Error> = None;
        let mut timelines = super::timelines(self.db)?;
        let mut take = |event| match event {
            Event::Launched(launch) => drop(ids.launched.insert(launch.id)),
            Event::Finished(finish) => {
                let experiment = finish.experiment;
                let opens_segment = finish.opens.is_some();
                if !ids.own.insert(experiment.id) {
                    own.retain(|earlier| earlier.experiment.id != experiment.id);
                }
                own.push(Entry { experiment, opens_segment, category_stated: true, ..Entry::default() });
            }
            // Workers can read the database, so the holdout stays out of it.
            Event::Measured(run) if run.purpose != Purpose::Holdout => {
                let record = serde_json::to_string(&run).unwrap_or_default();
                let row =
                    (run.id, run.purpose.to_string(), run.commit.as_str(), run.value.map(|value| value.0), record);
                if let Err(error) = insert.execute(row) {
                    failure.get_or_insert(error);
                }
            }
            _ => {}
        };
        self.cursor.journal_bytes = journal::read(path, offset, |event| {
            timelines.apply(&event);
            take(event);
        })?;
        set_state(self.db, "timelines", &timelines)?;
        failure.map_or(Ok((own, ids)), |error| Err(error.into()))
    }

    /// Appends entries to the table, and folds them into the digests of their runs.
    fn store(&mut self, mut entries: Vec<Entry>, ids: &Ids) -> Result<()> {
        let mut runs = super::runs(self.db)?;
        if self.cursor.experiments == 0 {
            self.cursor.categories = self.cursor.categories.take().or_else(|| choose_categories(&entries));
        }
        let mut digests: BTreeMap<String, Digest> = BTreeMap::new();
        let categories = self.cursor.categories.clone().unwrap_or(CategorySet::General);
        for entry in &mut entries {
            if entry.experiment.run.is_empty() {
                entry.experiment.run = runs.last().unwrap_or(&self.first_run).clone();
            }
            let run = entry.experiment.run.clone();
            if runs.last() != Some(&run) {
                runs.retain(|other| *other != run);
                runs.push(run.clone());
            }
            let stored = if digests.contains_key(&run) { None } else { state(self.db, &digest_key(&run))? };
            let digest = digests.entry(run).or_insert_with(|| stored.unwrap_or_default());
            digest.place(&mut entry.experiment, entry.opens_segment, entry.category_stated, &categories);
            digest.add(&entry.experiment, self.sources.unfiltered);
        }
        rows::insert(self.db, &entries, self.cursor.experiments)?;
        for (run, digest) in &digests {
            set_state(self.db, &digest_key(run), digest)?;
        }
        self.cursor.experiments += entries.len();
        self.cursor.next_id = ids.launched.iter().map(|id| id.next()).fold(ids.next, ExperimentId::max);
        set_state(self.db, "runs", &runs)
    }
}

impl Sources<'_> {
    fn blame_log(&self, cause: LogError) -> StoreError {
        StoreError::Log { path: self.log.display().to_string(), cause }
    }
}

/// The journal says what maze's own experiments were, and in which order. They take the places that they had among the
/// stored ones, which they may have had as plain rows while the journal lacked them.
fn with_journal(mut stored: Vec<Entry>, journaled: Vec<Entry>) -> Vec<Entry> {
    let own: HashSet<_> = journaled.iter().map(|entry| entry.experiment.id).collect();
    let places =
        stored.iter_mut().filter(|entry| own.contains(&entry.experiment.id) && entry.experiment.reason.is_some());
    let mut journaled = journaled.into_iter();
    places.zip(&mut journaled).for_each(|(place, entry)| *place = entry);
    stored.extend(journaled);
    stored
}

fn choose_categories(entries: &[Entry]) -> Option<CategorySet> {
    // The choice rests on what others wrote: maze's own descriptions only follow from an earlier choice.
    let foreign = entries.iter().rev().filter(|entry| entry.experiment.detail.is_none()).take(SETTLED_ROWS);
    Some(CategorySet::choose(
        &entries.last()?.experiment.metric,
        foreign.map(|entry| entry.experiment.description.as_str()),
    ))
}
