//! What follows the marker: `LOW..HIGH [log]` or `A | B | C`, then an optional `@category`.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;
use crate::tune::error::Problem;
use crate::tune::number::Number;
use crate::tune::quotes::{outside_strings, same_literal, split_quoted};

pub(super) struct Spec<'a> {
    pub values: AllowedValues<'a>,
    pub category: Option<&'a str>,
}

pub(super) enum AllowedValues<'a> {
    Range { low: Number<'a>, high: Number<'a>, log: bool },
    Choices(Vec<&'a str>),
}

/// Whether the writer meant `text` as a range or as choices, even if it is malformed. All else is prose.
pub(super) fn is_attempted(text: &str) -> bool {
    static RANGE_LIKE: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"[-+]?\.?[0-9][0-9_.]*(?:[eE][-+]?[0-9]+)?";
        let with_dots = format!(r"(?:log\s+)?[\[(]?{number}\w*\s*\.\.|[\w.+-]*\w\.\.[\w+-]|\.\.\s*{number}");
        let without_dots =
            format!(r"[\[(]?{number}(?:(?:\s*(?:[-–,:…]|to)\s*|\s+){number})+[\])]?(?:\s+log)?(?:\s+@\S+)?$");
        pattern(&format!("^(?:{with_dots}|{without_dots})"))
    });
    let starts_with_choice = matches!(split_at_bars(text)[..], [first, _, ..] if top_level_words(first).len() <= 1);
    starts_with_choice || RANGE_LIKE.is_match(text)
}

impl<'a> Spec<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let (mut values, words) = match split_at_bars(text) {
            parts if parts.len() > 1 => parse_choices(text, parts)?,
            _ => parse_range(text)?,
        };
        let mut category = None;
        for word in words {
            match (&mut values, word.strip_prefix('@')) {
                (AllowedValues::Range { log, .. }, None) if word == "log" => *log = true,
                (_, Some(tag)) if !tag.is_empty() && category.is_none() => category = Some(tag),
                _ => return Err(Problem::UnexpectedWord(word.to_owned())),
            }
        }
        if matches!(values, AllowedValues::Range { low, log: true, .. } if low.value <= 0.0) {
            return Err(Problem::LogOfNonPositive);
        }
        Ok(Self { values, category })
    }
}

/// The range, and the words after it.
fn parse_range(text: &str) -> Result<(AllowedValues<'_>, Vec<&str>), Problem> {
    let malformed = || Problem::MalformedRange(text.to_owned());
    let (low, rest) = text.split_once("..").ok_or_else(malformed)?;
    let mut words = rest.split_whitespace();
    // `1...5` could mean `1 .. .5` or `1. .. 5`.
    let high = words.next().filter(|_| !rest.starts_with('.')).ok_or_else(malformed)?;
    let (low, high) =
        Number::parse(low.trim()).zip(Number::parse(high.trim_start_matches('='))).ok_or_else(malformed)?;
    // `1k..2m` would otherwise be searched as `1..2`.
    if low.suffix != high.suffix {
        return Err(malformed());
    }
    let range = format!("{}..{}", low.digits, high.digits);
    if low.value >= high.value {
        return Err(Problem::EmptyRange(range));
    }
    if !(high.value - low.value).is_finite() {
        return Err(Problem::HugeRange(range));
    }
    Ok((AllowedValues::Range { low, high, log: false }, words.collect()))
}

/// The choices, and the words after them.
fn parse_choices<'a>(text: &str, parts: Vec<&'a str>) -> Result<(AllowedValues<'a>, Vec<&'a str>), Problem> {
    let malformed = || Problem::MalformedChoices(text.to_owned());
    let mut choices: Vec<&str> = Vec::new();
    let mut trailing: Vec<&str> = Vec::new();
    for part in parts {
        if !trailing.is_empty() {
            return Err(malformed());
        }
        let words = top_level_words(part);
        let (choice, rest) = words.split_first().ok_or_else(malformed)?;
        let has_open_quote = split_quoted(choice).is_none() && choice.matches(['"', '\'']).count() % 2 == 1;
        if has_open_quote || choice.starts_with('@') {
            return Err(malformed());
        }
        if !choices.iter().any(|earlier| same_literal(earlier, choice)) {
            choices.push(choice);
        }
        trailing = rest.to_vec();
    }
    if choices.len() < 2 { Err(malformed()) } else { Ok((AllowedValues::Choices(choices), trailing)) }
}

fn split_at_bars(text: &str) -> Vec<&str> {
    split_at_top_level(text, |byte| byte == b'|')
}

fn top_level_words(text: &str) -> Vec<&str> {
    let mut words = split_at_top_level(text, |byte| byte.is_ascii_whitespace());
    words.retain(|word| !word.is_empty());
    words
}

/// Splits at the ASCII separators that are outside strings and brackets, so that `(64, 32)` stays whole.
fn split_at_top_level(text: &str, is_separator: impl Fn(u8) -> bool) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for at in outside_strings(text) {
        match text.as_bytes()[at] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            byte if depth == 0 && is_separator(byte) => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}
