//! Reads the number at the start of a text, with its unit.

use std::sync::LazyLock;

use regex::Regex;

use crate::formats::units;
use crate::text::pattern;

const MAX_UNIT_BYTES: usize = 12;

/// A value that is NaN was printed, but cannot be trusted: `nan`, `None`, or `1,200` with its two meanings.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub value: f64,
    pub unit: String,
}

impl Quantity {
    pub const UNREADABLE: Self = Self { value: f64::NAN, unit: String::new() };
}

/// The quantity that `text` starts with, and what follows it.
pub fn leading(text: &str) -> Option<(Quantity, &str)> {
    static CLOCK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[0-9]+(?::[0-9]{2}){1,2}(?:\.[0-9]+)?|(?:[0-9]+[hm] ?)+[0-9.]+[ms])(?-u:\b)"));
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^[-+−]?(?:(?:[0-9]+(?:,[0-9]+)*(?:\.[0-9]+)?|\.[0-9]+)(?:\.?[eE][-+]?[0-9]+)?|(?i-u:nan|inf|infinity)(?-u:\b))",
        )
    });
    if let Some(clock) = CLOCK.find(text) {
        let value = units::clock_seconds(clock.as_str()).unwrap_or(f64::NAN);
        return Some((Quantity { value, unit: "s".into() }, &text[clock.end()..]));
    }
    let (digits, after) = text.split_at(NUMBER.find(text)?.end());
    let (unit, rest) = split_unit(after);
    if goes_on(digits, unit, rest) {
        return Some((Quantity::UNREADABLE, rest.trim_start_matches(|c: char| !c.is_whitespace())));
    }
    Some((Quantity { value: value_of(digits), unit: unit.into() }, rest))
}

/// The quantity that is all of `text`.
pub fn whole(text: &str) -> Option<Quantity> {
    leading(text).filter(|(_, rest)| rest.is_empty()).map(|(quantity, _)| quantity)
}

/// As [`leading`], where it is known that commas group thousands.
pub fn leading_with_thousands(text: &str) -> Option<(Quantity, &str)> {
    static GROUPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9]{1,3},[0-9]{3}(?:[^0-9,]|$)"));
    let (quantity, rest) = leading(text)?;
    let printed = &text[..text.len() - rest.len()];
    Some((if GROUPED.is_match(printed) { whole(&printed.replace(',', ""))? } else { quantity }, rest))
}

/// Whether a word says on purpose that there is no value.
pub fn is_missing(word: &str) -> bool {
    ["none", "null", "nil", "n/a", "na", "undefined"].iter().any(|missing| word.eq_ignore_ascii_case(missing))
}

/// Commas group thousands only where they could not mark decimals.
fn value_of(digits: &str) -> f64 {
    let mut groups = digits.split('.').next().unwrap_or_default().split(',').skip(1);
    let is_in_doubt = digits.matches(',').count() == 1 && !digits.contains('.');
    let is_sound = !is_in_doubt && groups.all(|group| group.len() == 3);
    digits.replace(',', "").replace('−', "-").parse().ok().filter(|_| is_sound).unwrap_or(f64::NAN)
}

/// Any letters that touch a number are its unit. After a space, only a known unit is.
fn split_unit(text: &str) -> (&str, &str) {
    let spaced = text.strip_prefix(' ');
    let start = spaced.unwrap_or(text);
    let rest = start.trim_start_matches(|c: char| c.is_alphabetic() || "%/".contains(c));
    let unit = &start[..start.len() - rest.len()];
    let is_next_name =
        rest.starts_with([':', '=', '_', '\'']) || rest.trim_start_matches('.').starts_with(char::is_alphanumeric);
    let is_known = unit == "%" || unit.trim_matches('/').contains('/') || units::is_known(unit);
    if spaced.is_none() || (is_known && !is_next_name) { (unit, rest) } else { ("", text) }
}

/// Whether the digits are only the start of something else: `1.2.3`, `7/10`, `3fa2`, `1 234` or a date.
fn goes_on(digits: &str, unit: &str, rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let group = rest.strip_prefix(' ').map_or(0, |next| next.chars().take_while(|&c| is_digit(c)).count());
    let is_grouped = unit.is_empty() && group == 3 && digits.len() <= 3 && digits.chars().all(is_digit);
    let touches_digits = rest.strip_prefix(['.', ',', '_', '-', ':', '\'']).unwrap_or(rest).starts_with(is_digit);
    is_grouped || touches_digits || unit.len() > MAX_UNIT_BYTES
}
