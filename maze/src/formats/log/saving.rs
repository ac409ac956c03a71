//! Between a log's bytes and its text.

use std::borrow::Cow;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use serde::{Deserialize, Serialize};

use super::LogError;

const SAMPLE_CHARS: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Encoding {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
    Windows1252,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Ending {
    #[default]
    Lf,
    CrLf,
    Cr,
}

/// How a file was saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saving {
    encoding: Encoding,
    ending: Ending,
}

pub fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Saving), LogError> {
    let (mut text, encoding) = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => (UTF_16LE.decode(bytes).0, Encoding::Utf16Le),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => (UTF_16BE.decode(bytes).0, Encoding::Utf16Be),
        _ => decode_narrow(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)),
    };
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
        Some(rest) if rest.trim_start_matches('\r').starts_with('\n') && rest.starts_with('\r') => Ending::CrLf,
        Some(rest) if rest.starts_with('\r') => Ending::Cr,
        _ => Ending::Lf,
    };
    if ending == Ending::Cr {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    Ok((text, Saving { encoding, ending }))
}

/// Tools with different encodings append to one file, so only the bytes that are not UTF-8 are taken as Windows-1252.
fn decode_narrow(bytes: &[u8]) -> (Cow<'_, str>, Encoding) {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return (text.into(), Encoding::Utf8);
    }
    let (mut text, mut encoding) = (String::with_capacity(bytes.len()), Encoding::Windows1252);
    for chunk in bytes.utf8_chunks() {
        if !chunk.valid().is_ascii() {
            encoding = Encoding::Utf8;
        }
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    let is_only_torn = std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none());
    (text.into(), if is_only_torn { Encoding::Utf8 } else { encoding })
}

impl Saving {
    /// Only whole lines of plain UTF-8 can be read without the rest of the file.
    pub fn decode_appended(self, bytes: &[u8]) -> Option<&str> {
        let is_plain = self.encoding == Encoding::Utf8 && self.ending != Ending::Cr;
        std::str::from_utf8(bytes)
            .ok()
            .filter(|text| is_plain && text.ends_with('\n') && !text.contains(['\0', '\u{feff}']))
    }

    /// The bytes that add `lines` to a file which ends in `tail`.
    pub fn append(self, lines: &[String], tail: &[u8]) -> Vec<u8> {
        let ending = match self.ending {
            Ending::Lf => "\n",
            Ending::CrLf => "\r\n",
            Ending::Cr => "\r",
        };
        let is_closed = tail.is_empty() || [ending, "\n"].iter().any(|end| tail.ends_with(&self.encode(end)));
        self.encode(&format!("{}{}{ending}", if is_closed { "" } else { ending }, lines.join(ending)))
    }

    fn encode(self, text: &str) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf8 => text.into(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Encoding::Windows1252 => {
                // A row in UTF-8 is better than one that has lost characters.
                let narrow = WINDOWS_1252.encode(text).0;
                if decode_narrow(&narrow).0 == text { narrow.into_owned() } else { text.into() }
            }
        }
    }
}
