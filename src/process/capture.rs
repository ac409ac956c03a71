//! Turns a job's output into whole lines and a log file of bounded size, with secrets removed.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

/// A log keeps this much of the start of the output, and as much of the end.
const KEPT_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 2 << 20;
/// The end of an overlong line is carried over, since a metric may follow a bar that never ended its line.
const CARRIED_BYTES: usize = 4 << 10;
const TAIL_BYTES: usize = 8 << 10;

/// The values of environment variables whose names say that they are credentials.
static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let is_secret = |name: &str| {
        name.split('_').any(|word| ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PAT"].contains(&word))
    };
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    variables
        .filter(|(name, value)| is_secret(&name.to_uppercase()) && value.len() >= 8)
        .map(|(_, value)| value)
        .collect()
});

pub fn redact(text: Cow<'_, str>) -> Cow<'_, str> {
    SECRETS
        .iter()
        .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "[redacted]").into() } else { text })
}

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
        let text = redact(String::from_utf8_lossy(&self.pending[..complete])).into_owned();
        self.pending.drain(..complete);
        text
    }
}

pub struct CappedLog {
    file: File,
    total: usize,
    latest: VecDeque<u8>,
}

impl CappedLog {
    pub fn create(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        Ok(Self { file: File::create(path)?, total: 0, latest: VecDeque::new() })
    }

    pub fn write(&mut self, text: &str) -> io::Result<()> {
        let bytes = text.as_bytes();
        self.file.write_all(&bytes[..bytes.len().min(KEPT_BYTES.saturating_sub(self.total))])?;
        self.total += bytes.len();
        self.latest.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
        self.latest.drain(..self.latest.len().saturating_sub(KEPT_BYTES));
        Ok(())
    }

    /// Writes the end of the output, and returns its last few kilobytes.
    pub fn close(mut self) -> io::Result<String> {
        let latest = self.latest.make_contiguous();
        let unwritten = self.total.saturating_sub(KEPT_BYTES);
        if unwritten > latest.len() {
            write!(self.file, "\n[maze left out {} bytes]\n", unwritten - latest.len())?;
        }
        self.file.write_all(&latest[latest.len().saturating_sub(unwritten)..])?;
        Ok(String::from_utf8_lossy(&latest[latest.len().saturating_sub(TAIL_BYTES)..]).into_owned())
    }
}
