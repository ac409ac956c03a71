//! Turns a job's output into whole lines and a log file of bounded size, with secrets hidden.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use maze_core::formats::output::Stream;
use maze_core::text;

use crate::disk;
use crate::secrets;

/// A log keeps this much of the start of the output, and as much of the end.
pub const KEPT_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 2 << 20;
/// The end of an overlong line is carried over, since a metric may follow a bar that never ended its line.
const CARRIED_BYTES: usize = 4 << 10;
const TAIL_BYTES: usize = 8 << 10;
const TAIL_LINES: usize = 15;
const LONGEST_SECRET: usize = 256;

/// Holds back the unfinished last line of a stream.
#[derive(Default)]
pub struct Lines {
    pending: Vec<u8>,
}

impl Lines {
    /// Returns the lines that `bytes` complete. No bytes mean the end of the stream.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let held = self.pending.len();
        self.pending.extend_from_slice(bytes);
        let complete = match bytes.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) {
            Some(last) => held + last + 1,
            None if bytes.is_empty() => held,
            None if self.pending.len() > MAX_LINE_BYTES => self.pending.len() - CARRIED_BYTES,
            None => 0,
        };
        let text = String::from_utf8_lossy(&self.pending[..complete]).into_owned();
        self.pending.drain(..complete);
        text
    }
}

pub struct CappedLog {
    file: File,
    written: usize,
    /// What came after the start that is already in the file.
    rest: LastBytes<KEPT_BYTES>,
    stdout: LastBytes<TAIL_BYTES>,
    stderr: LastBytes<TAIL_BYTES>,
    latest: LastBytes<TAIL_BYTES>,
}

/// The last bytes of some output. Secrets are looked for only in what is left at the end, so a flood costs little.
#[derive(Default)]
struct LastBytes<const BYTES: usize> {
    bytes: VecDeque<u8>,
    total: usize,
}

impl<const BYTES: usize> LastBytes<BYTES> {
    fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        self.bytes.extend(&bytes[bytes.len().saturating_sub(BYTES)..]);
        self.bytes.drain(..self.bytes.len().saturating_sub(BYTES));
    }

    fn text(&mut self) -> String {
        let text = secrets::hide(&String::from_utf8_lossy(self.bytes.make_contiguous())).into_owned();
        if self.total <= BYTES {
            return text;
        }
        // The first word was cut, and half a secret would not have been recognised.
        let cut_word = text.chars().take(LONGEST_SECRET).take_while(|c| !c.is_whitespace());
        text[cut_word.map(char::len_utf8).sum()..].into()
    }

    fn last_lines(&mut self) -> String {
        text::last_lines(&self.text(), TAIL_LINES)
    }
}

impl CappedLog {
    pub fn create(path: &Path) -> io::Result<Self> {
        disk::create_parent(path)?;
        let (rest, stdout, stderr, latest) = Default::default();
        Ok(Self { file: File::create(path)?, written: 0, rest, stdout, stderr, latest })
    }

    pub fn write(&mut self, text: &str, stream: Stream) -> io::Result<()> {
        (if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }).push(text.as_bytes());
        self.latest.push(text.as_bytes());
        let room = KEPT_BYTES - self.written;
        let text = if room > 0 { secrets::hide(text) } else { text.into() };
        let (start, rest) = text.as_bytes().split_at(room.min(text.len()));
        self.written += start.len();
        self.rest.push(rest);
        self.file.write_all(start)
    }

    /// Writes the end of the output, and returns the last lines of each stream, with the likelier cause of a failure last.
    ///
    /// The order in which lines arrive says little: a program's buffered progress comes after its traceback.
    pub fn close(mut self, has_failed: bool) -> io::Result<String> {
        if self.rest.total > KEPT_BYTES {
            write!(self.file, "\n[maze left out {} bytes]\n", self.rest.total - KEPT_BYTES)?;
        }
        self.file.write_all(self.rest.text().as_bytes())?;
        let (stdout, stderr) = (self.stdout.last_lines(), self.stderr.last_lines());
        let is_pushed_out = stderr.lines().last().is_some_and(|last| !self.latest.last_lines().contains(last));
        if has_failed && is_pushed_out {
            writeln!(self.file, "\n[maze repeats the end of stderr]\n{stderr}")?;
        }
        // Test runners report on stdout, and leave only warnings on stderr.
        let names_a_fault =
            |lines: &str| ["error", "fail", "panic"].iter().any(|word| lines.to_lowercase().contains(word));
        let ends_on_a_fault = stdout.lines().last().is_some_and(names_a_fault);
        let ends = if ends_on_a_fault && !names_a_fault(&stderr) { [stderr, stdout] } else { [stdout, stderr] };
        Ok(ends.join("\n").trim_matches('\n').into())
    }
}
