//! The end of what a command printed, on each of its streams.

use serde::{Deserialize, Serialize};

use crate::text;

const KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    streams: [String; 2],
    /// Whether earlier output was dropped.
    pub is_cut: bool,
}

impl Transcript {
    pub fn push(&mut self, lines: &str, stream: Stream) {
        let kept = &mut self.streams[stream as usize];
        kept.push_str(lines);
        // Dropping much at a time keeps the copying in proportion to the output.
        if kept.len() > 2 * KEPT_BYTES {
            let older = &kept.as_bytes()[..kept.len() - KEPT_BYTES];
            let line_start = older.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map(|end| end + 1);
            let start = line_start.filter(|&start| kept.len() - start < 2 * KEPT_BYTES);
            kept.drain(..start.unwrap_or(kept.len()));
            self.is_cut = true;
        }
    }

    /// Exactly as it was printed.
    pub fn raw(&self, stream: Stream) -> &str {
        &self.streams[stream as usize]
    }

    /// Without colours or no-break spaces, and with each state of a progress bar on a line of its own.
    pub(super) fn text(&self, stream: Stream) -> String {
        text::printable(self.raw(stream).trim_start_matches('\u{feff}')).replace(['\u{a0}', '\u{202f}'], " ")
    }
}
