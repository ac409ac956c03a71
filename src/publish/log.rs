//! Appends the journal's verdicts to the log, in the form that the log already has.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use maze_core::files;
use maze_core::formats::journal;
use maze_core::formats::log::{self, Hints, Layout};
use maze_core::model::event::Event;
use maze_core::model::experiment::Experiment;
use maze_core::store;

/// More than any row that maze writes.
const TAIL_BYTES: u64 = 8 << 10;

pub struct Log {
    path: PathBuf,
    journal: PathBuf,
    hints: Hints,
    /// Absent until the log has been read, and after a failure.
    left_as: Option<Bookmark>,
}

/// How far the log had got when maze last wrote to it.
struct Bookmark {
    journal_bytes: u64,
    layout: Option<Layout>,
    stamp: Option<[i64; 4]>,
}

impl Log {
    pub fn new(path: PathBuf, journal: PathBuf, hints: Hints) -> Self {
        Self { path, journal, hints, left_as: None }
    }

    /// Appends the rows that the log lacks: normally one, but more after a crash or when the log was removed.
    pub fn catch_up(&mut self) -> Result<()> {
        self.append_missing().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn append_missing(&mut self) -> Result<()> {
        let untouched = self.left_as.take().filter(|bookmark| bookmark.stamp == self.stamp());
        let mut missing = Vec::new();
        let from = untouched.as_ref().map_or(0, |bookmark| bookmark.journal_bytes);
        let journal_bytes = journal::read(&self.journal, from, |event| {
            if let Event::Finished(finish) = event {
                missing.push(finish.experiment);
            }
        })?;
        let mut layout = match untouched {
            Some(bookmark) => bookmark.layout,
            None => self.drop_logged(&mut missing)?,
        };
        if let Some(first) = missing.first() {
            let (file, tail) = self.open()?;
            let mut bytes = Vec::new();
            let layout = layout.get_or_insert_with(|| {
                let new = Layout::new(first);
                bytes = new.header(&tail);
                new
            });
            for experiment in &missing {
                bytes.extend(layout.render(experiment, if bytes.is_empty() { &tail } else { &bytes }));
            }
            files::append(&file, &bytes)?;
        }
        self.left_as = Some(Bookmark { journal_bytes, layout, stamp: self.stamp() });
        Ok(())
    }

    /// Reads the whole log, and leaves in `experiments` only those that it has yet to get.
    fn drop_logged(&self, experiments: &mut Vec<Experiment>) -> Result<Option<Layout>> {
        let read = || anyhow::Ok(log::read(&store::read_log(&self.path)?, &self.hints)?);
        let mut reading = read()?;
        if let Some(layout) = &reading.layout
            && self.complete_torn_row(layout, experiments)?
        {
            reading = read()?;
        }
        *experiments = store::after_the_last_logged(std::mem::take(experiments), &reading.rows);
        Ok(reading.layout)
    }

    /// A power cut can leave the start of the last row. Writing the rest changes nothing that is there.
    fn complete_torn_row(&self, layout: &Layout, experiments: &[Experiment]) -> Result<bool> {
        let (file, tail) = self.open()?;
        let Some(start) = tail.rsplit(|&byte| byte == b'\n').next().filter(|line| !line.is_empty()) else {
            return Ok(false);
        };
        let rows = experiments.iter().rev().map(|experiment| layout.render(experiment, &[]));
        let rest = rows.filter_map(|row| row.strip_prefix(start).map(<[u8]>::to_vec)).next();
        Ok(rest.map(|rest| files::append(&file, &rest)).transpose()?.is_some())
    }

    /// The log, open for appending, and its last bytes.
    fn open(&self) -> std::io::Result<(File, Vec<u8>)> {
        let file = OpenOptions::new().create(true).read(true).append(true).open(&self.path)?;
        let tail = files::tail(&file, TAIL_BYTES)?;
        Ok((file, tail))
    }

    /// Changes whenever someone writes or replaces the log.
    fn stamp(&self) -> Option<[i64; 4]> {
        let file = self.path.metadata().ok()?;
        Some([file.ino() as i64, file.len() as i64, file.ctime(), file.ctime_nsec()])
    }
}
