//! Puts a parser's complaint about a value in the user's words, where it names Rust's types.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// What serde and the standard library say, and what to say in its place.
const REWORDINGS: [(&str, &str); 11] = [
    (r"invalid (type|value): (integer|floating point|string|boolean) ", "found "),
    (r"invalid type: sequence, expected", "found a list, expected"),
    (r"invalid type: map, expected", "found a table, expected"),
    (r" as [iu]128,", ","),
    (r"expected (u\d+|usize)\b|invalid digit found in string", "expected a whole number, 0 or more"),
    (r"expected (i\d+|f\d+)\b|invalid float literal", "expected a number"),
    (r"expected (struct \w+|a map|mapping start)", "expected a table of keys and values"),
    (r"expected (a sequence|sequence start)", "expected a list"),
    (r"expected a boolean", "expected true or false"),
    (r"(unknown|missing|duplicate) field", "$1 key"),
    (r"unknown variant", "unknown value"),
];

pub fn in_users_words(complaint: &str) -> String {
    static PATTERNS: LazyLock<[(Regex, &str); REWORDINGS.len()]> =
        LazyLock::new(|| REWORDINGS.map(|(source, words)| (pattern(source), words)));
    PATTERNS.iter().fold(complaint.to_owned(), |text, (pattern, words)| pattern.replace(&text, *words).into_owned())
}
