//! String literals, inside which comment signs and separators mean nothing.

use super::number::Number;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The length of the string literal that starts at byte `at`, if one does.
pub(super) fn string_len(text: &str, at: usize) -> Option<usize> {
    let (before, rest) = text.split_at_checked(at)?;
    let quote = rest.chars().next().filter(|first| QUOTES.contains(first))?;
    // An apostrophe, a prime or a Rust lifetime.
    if quote == '\'' && before.ends_with(|c: char| c.is_alphanumeric() || c == '&' || c == '<') {
        return None;
    }
    let mut escaped = false;
    for (index, c) in rest.char_indices().skip(1) {
        if c == quote && !escaped {
            return Some(index + 1);
        }
        escaped = c == '\\' && !escaped;
    }
    None
}

/// The byte offset of each character outside strings, and of each string's opening quote.
pub(super) fn outside_strings(text: &str) -> impl Iterator<Item = usize> {
    let mut resume = 0;
    text.char_indices().filter_map(move |(at, _)| {
        if at < resume {
            return None;
        }
        resume = at + string_len(text, at).unwrap_or(0);
        Some(at)
    })
}

/// The quote and content of `text`, if it is one string literal.
pub(super) fn split_quoted(text: &str) -> Option<(&str, &str)> {
    (string_len(text, 0)? == text.len()).then(|| (&text[..1], &text[1..text.len() - 1]))
}

pub(super) fn unquoted(text: &str) -> &str {
    split_quoted(text).map_or(text, |(_, content)| content)
}

/// Whether two literals differ only in spelling, as `'a'` and `"a"` or `1e-3` and `0.001` do.
pub(super) fn same_literal(left: &str, right: &str) -> bool {
    let left = unquoted(left);
    let right = unquoted(right);
    let same_number = |(a, b): (Number, Number)| a.value == b.value && a.suffix == b.suffix;
    left == right || Number::parse(left).zip(Number::parse(right)).is_some_and(same_number)
}
