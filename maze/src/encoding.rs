//! Turns the bytes of a user's file into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The text without its byte order mark, and the encoding that the mark names. A file without one is UTF-8.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let (text, encoding, _has_stray_bytes) = UTF_8.decode(bytes);
    (text, encoding)
}
