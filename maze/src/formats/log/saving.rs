//! How a log was saved, so that rows are appended in the same way.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde::{Deserialize, Serialize};

use super::LogError;
use crate::encoding;

const SAMPLE_CHARS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum LineEnding {
    Lf,
    CrLf,
    Cr,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saving {
    encoding: &'static Encoding,
    ending: LineEnding,
}

impl Default for Saving {
    fn default() -> Self {
        Self { encoding: UTF_8, ending: LineEnding::Lf }
    }
}

/// A log's text, and how it was saved.
pub fn read(bytes: &[u8]) -> Result<(Cow<'_, str>, Saving), LogError> {
    let (mut text, encoding) = encoding::decode(bytes);
    let sample = || text.chars().take(SAMPLE_CHARS);
    let controls = sample().filter(|c| matches!(c, '\x01'..='\x08' | '\x0e'..='\x19')).count();
    if (controls > 2 && controls * 30 > sample().count()) || (!text.is_empty() && sample().all(|c| c == '\0')) {
        return Err(LogError(
            "this is a binary file, not a log. Save it as TSV, CSV or JSONL, or name another file".into(),
        ));
    }
    // PowerShell appends UTF-16 to any file, and concatenation leaves byte order marks inside.
    if text.contains('\0') || text.contains('\u{feff}') {
        text = text.replace(['\0', '\u{feff}'], "").into();
    }
    let ending = match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.trim_start_matches('\r').starts_with('\n') && rest.starts_with('\r') => LineEnding::CrLf,
        Some(rest) if rest.starts_with('\r') => LineEnding::Cr,
        _ => LineEnding::Lf,
    };
    if ending == LineEnding::Cr {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    Ok((text, Saving { encoding, ending }))
}

impl Saving {
    /// Only whole lines of plain UTF-8 can be read without the rest of the file.
    pub fn decode_appended(self, bytes: &[u8]) -> Option<&str> {
        let is_plain = self.encoding == UTF_8 && self.ending != LineEnding::Cr;
        std::str::from_utf8(bytes)
            .ok()
            .filter(|text| is_plain && text.ends_with('\n') && !text.contains(['\0', '\u{feff}']))
    }

    /// The bytes that add `lines` to a file which ends in `tail`.
    pub fn append(self, lines: &[String], tail: &[u8]) -> Vec<u8> {
        let ending = match self.ending {
            LineEnding::Lf => "\n",
            LineEnding::CrLf => "\r\n",
            LineEnding::Cr => "\r",
        };
        let is_closed = tail.is_empty() || [ending, "\n"].iter().any(|end| tail.ends_with(&self.encode(end)));
        self.encode(&format!("{}{}{ending}", if is_closed { "" } else { ending }, lines.join(ending)))
    }

    fn encode(self, text: &str) -> Vec<u8> {
        // encoding_rs does not write UTF-16.
        if self.encoding == UTF_16LE {
            return text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        }
        if self.encoding == UTF_16BE {
            return text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        }
        text.into()
    }
}
