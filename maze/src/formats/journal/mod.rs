//! The append-only record of everything that a search did: one JSON event per line.

mod older_formats;

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files::{self, Durability};
use crate::model::event::Event;

/// Each line is converted as it is read, so lines of all formats can stand in one file.
const FORMAT_VERSION: u32 = 3;

pub struct Journal {
    path: PathBuf,
    file: File,
    /// Whether the file says yet that what follows has this format.
    is_current: bool,
}

impl Journal {
    /// Replays the journal into `apply` and opens it for appending. A last line that a crash cut short is dropped:
    /// nothing was done on the strength of it.
    pub fn resume(path: &Path, mut apply: impl FnMut(Event)) -> io::Result<Self> {
        let mut is_current = false;
        let end = read(path, 0, |event| {
            is_current |= matches!(event, Event::Format { version: FORMAT_VERSION });
            apply(event);
        })?;
        let file = open(path)?;
        file.set_len(end)?;
        Ok(Self { path: path.into(), file, is_current })
    }

    /// The first write to an older journal migrates it, by adding one line that names the new format. Nothing is
    /// rewritten, so a kill at any instant leaves a journal that reads.
    pub fn append(&mut self, events: &[Event], durability: Durability) -> io::Result<()> {
        let format = (!self.is_current).then_some(Event::Format { version: FORMAT_VERSION });
        let mut lines = Vec::new();
        for event in format.iter().chain(events) {
            serde_json::to_writer(&mut lines, event)?;
            lines.push(b'\n');
        }
        self.restore_if_removed()?;
        files::append(&self.file, &lines)?;
        self.is_current = true;
        if durability == Durability::Flushed { self.file.sync_data() } else { Ok(()) }
    }

    /// A file that was deleted or replaced can still be read through its handle, so it is written back.
    fn restore_if_removed(&mut self) -> io::Result<()> {
        let own = self.file.metadata()?;
        if self.path.metadata().is_ok_and(|named| named.ino() == own.ino()) {
            return Ok(());
        }
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        files::replace(&self.path, &files::tail(&self.file, own.len())?, Durability::Flushed)?;
        self.file = open(&self.path)?;
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).read(true).append(true).open(path)
}

/// Puts back a lost event as line `index`, counted from 0. A [`Journal`] that is open must be opened again.
pub fn insert(path: &Path, index: usize, event: &Event) -> io::Result<()> {
    let content = std::fs::read(path)?;
    let line = serde_json::to_string(event)?;
    let offset = content.split_inclusive(|&byte| byte == b'\n').take(index).map(<[u8]>::len).sum();
    let (before, after) = content.split_at(offset);
    files::replace(path, &[before, line.as_bytes(), b"\n", after].concat(), Durability::Flushed)
}

/// Passes on each complete event after byte `offset`, and returns where the last one ends.
pub fn read(path: &Path, mut offset: u64, mut apply: impl FnMut(Event)) -> io::Result<u64> {
    let Some(mut file) = files::if_present(File::open(path))? else { return Ok(0) };
    file.seek(SeekFrom::Start(offset))?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut line = Vec::new();
    let refuse = |problem: String| {
        Err(io::Error::new(io::ErrorKind::InvalidData, format!("the journal {} {problem}", path.display())))
    };
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        match older_formats::read(&line) {
            Ok(Some(Event::Format { version })) if version > FORMAT_VERSION => {
                return refuse(format!("was written by a newer maze (format {version}). Upgrade maze to use it"));
            }
            Ok(Some(event)) => apply(event),
            Ok(None) => {}
            Err(error) => {
                return refuse(format!("is damaged at byte {offset} ({error}). Restore the file, or delete that line"));
            }
        }
        offset += line.len() as u64;
        line.clear();
    }
    Ok(offset)
}

/// The runs that have a baseline, in the order of their first. Other lines are not parsed, so it is quick on a long
/// journal, and works on a damaged one.
pub fn runs(path: &Path) -> Vec<String> {
    let Ok(file) = File::open(path) else { return Vec::new() };
    let mut runs = Vec::new();
    for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
        if str::from_utf8(&line).is_ok_and(|line| line.contains(r#""opens":{"#))
            && let Ok(Event::Finished(finish)) = serde_json::from_slice(&line)
            && !runs.contains(&finish.experiment.run)
        {
            runs.push(finish.experiment.run);
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_cut_at_any_byte_resumes_with_its_complete_events() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        let event = [Event::OutageEnded { at: 1 }];
        Journal::resume(&path, drop).unwrap().append(&event, Durability::Cached).unwrap();
        let whole = std::fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            std::fs::write(&path, &whole[..cut]).unwrap();
            Journal::resume(&path, drop).unwrap().append(&event, Durability::Cached).unwrap();
            let mut events = 0;
            read(&path, 0, |_| events += 1).unwrap();
            assert_eq!(events, if cut == whole.len() { 3 } else { 2 });
        }
    }
}
