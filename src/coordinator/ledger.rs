//! Writes the journal, and from it the log and the database.

use std::fs::{File, OpenOptions};
use std::rc::Rc;

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};
use maze_core::formats::journal::{Event, Journal};
use maze_core::formats::log::Layout;
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::digest::Digest;
use maze_core::model::experiment::{Experiment, Id};
use maze_core::progress::{Progress, Run};
use maze_core::store::{Store, Synced};

use crate::project::{DATABASE, Project};

/// More than any row that maze writes.
const LOG_TAIL_BYTES: u64 = 8 << 10;

pub struct Ledger {
    project: Rc<Project>,
    run: String,
    journal: Journal,
    pub progress: Progress,
    pub store: Store,
    synced: Synced,
    pub digest: Digest,
}

impl Ledger {
    pub fn open(project: &Rc<Project>, run: &str) -> Result<Self> {
        let mut progress = Progress::default();
        let mut latest = None;
        let journal = Journal::resume(&project.folders().journal(), |event| {
            progress.apply(&event);
            if let Event::Finished(finish) = event {
                latest = Some(finish.experiment);
            }
        })?;
        progress.runs.entry(run.into()).or_default().segment.allow_appeals();

        let (store, synced) = project.open_store()?;
        let ledger = Self {
            project: project.clone(),
            run: run.into(),
            journal,
            progress,
            store,
            synced,
            digest: Digest::default(),
        };
        latest.map_or(Ok(()), |experiment| ledger.complete_torn_row(&experiment))?;
        Ok(ledger)
    }

    pub fn run(&self) -> &Run {
        &self.progress.runs[&self.run]
    }

    pub fn next_id(&self) -> Id {
        self.progress.next_id.max(self.synced.next_id)
    }

    pub fn categories(&self) -> CategorySet {
        self.project.categories(&self.synced)
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        // The branch and the log follow from verdicts, so those must reach the disk first.
        let durability = if matches!(event, Event::Finished(_)) { Durability::Flushed } else { Durability::Cached };
        self.journal.append(&event, durability).context("cannot write the journal")?;
        self.progress.apply(&event);
        Ok(())
    }

    /// Appends the rows that the log lacks: normally one, but more after a crash or when the log was removed.
    /// Returns warnings about what others have written to it.
    pub fn publish(&mut self) -> Result<Vec<String>> {
        if !self.project.folder.join(DATABASE).exists() {
            // The old connection must close first, or it would take the new database's side files with it.
            self.store = Store::in_memory()?;
            (self.store, _) = self.project.open_store()?;
        }
        self.synced = self.project.sync(&mut self.store)?;
        self.digest = self.project.digest(&self.store, Some(&self.run))?;
        let missing = self.store.unlogged()?;
        self.append_rows(&missing).with_context(|| format!("cannot write {}", self.project.log.display()))?;
        Ok(std::mem::take(&mut self.synced.warnings))
    }

    fn append_rows(&self, experiments: &[Experiment]) -> std::io::Result<()> {
        let Some(first) = experiments.first() else { return Ok(()) };
        let (log, tail) = self.open_log()?;
        let layout = self.synced.layout.clone().unwrap_or_else(|| Layout::new(first));
        let mut bytes = if self.synced.layout.is_some() { Vec::new() } else { layout.header(&tail) };
        for experiment in experiments {
            bytes.extend(layout.render(experiment, if bytes.is_empty() { &tail } else { &bytes }));
        }
        files::append(&log, &bytes)
    }

    /// A power cut can leave the start of the last row. Writing the rest changes nothing that is there.
    fn complete_torn_row(&self, experiment: &Experiment) -> Result<()> {
        let Some(layout) = self.synced.layout.as_ref().filter(|_| self.project.log.exists()) else { return Ok(()) };
        let (log, tail) = self.open_log()?;
        let unfinished = tail.rsplit(|&byte| byte == b'\n').next().filter(|line| !line.is_empty());
        let row = layout.render(experiment, &[]);
        Ok(unfinished.and_then(|start| row.strip_prefix(start)).map_or(Ok(()), |rest| files::append(&log, rest))?)
    }

    /// The log, open for appending, and its last bytes.
    fn open_log(&self) -> std::io::Result<(File, Vec<u8>)> {
        let log = OpenOptions::new().create(true).read(true).append(true).open(&self.project.log)?;
        let tail = files::tail(&log, LOG_TAIL_BYTES)?;
        Ok((log, tail))
    }
}
