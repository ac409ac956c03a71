//! Numbers as people write them: with grouping, either decimal mark, units and remarks.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::formats::units;

/// What a table's unambiguous numbers show about its marks, which settles what `1,234` and `1.234` mean in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    pub comma_by_default: bool,
    decimal_comma: bool,
    decimal_point: bool,
    grouping_point: bool,
}

impl Marks {
    pub fn observe(&mut self, cell: &str) {
        if self.decimal_point && cell.bytes().filter(|byte| matches!(byte, b',' | b'.')).eq([b'.']) {
            return;
        }
        let Some((digits, _)) = split(cell) else { return };
        match (digits.rfind(','), digits.rfind('.')) {
            (Some(comma), Some(point)) if comma > point => {
                self.decimal_comma = true;
                self.grouping_point = true;
            }
            (Some(_), None) => self.decimal_comma |= !is_grouped(digits, ','),
            (None, Some(point)) if digits.find('.') != Some(point) => self.grouping_point |= is_grouped(digits, '.'),
            (comma, Some(_)) => self.decimal_point |= comma.is_some() || !is_grouped(digits, '.'),
            (None, None) => {}
        }
    }

    pub fn uses_comma(self) -> bool {
        self.decimal_comma || (self.comma_by_default && !self.decimal_point)
    }

    /// Whether nothing in the table tells what the comma in this cell means.
    pub fn leaves_open(self, cell: &str) -> bool {
        !(self.decimal_comma || self.decimal_point || self.comma_by_default)
            && cell.matches(',').count() == 1
            && split(cell).is_some_and(|(digits, _)| is_grouped(digits, ','))
    }

    /// The finite value of a cell, and its unit if it has one.
    pub fn parse(self, cell: &str) -> Option<(f64, Option<String>)> {
        if let (false, Ok(value)) = (self.grouping_point, cell.parse::<f64>()) {
            return value.is_finite().then_some((value, None));
        }
        let cell: &str = &cell.chars().map(super::words::narrow).collect::<String>();
        let (digits, unit) = split(cell)?;
        let is_repeated = |mark| digits.matches(mark).count() > 1;
        let groups = |mark, by_habit: bool| is_grouped(digits, mark) && (by_habit || is_repeated(mark));
        let grouping = match (digits.rfind(','), digits.rfind('.')) {
            (Some(comma), Some(point)) => Some(if comma > point { '.' } else { ',' }),
            (Some(_), None) => groups(',', !self.uses_comma()).then_some(','),
            _ => groups('.', self.grouping_point && !self.decimal_point).then_some('.'),
        };
        let kept = digits.chars().filter(|&c| Some(c) != grouping && !is_spacer(c));
        let plain: String = kept
            .map(|c| {
                if c == ',' {
                    '.'
                } else if c == '−' {
                    '-'
                } else {
                    c
                }
            })
            .collect();
        let sign = if cell.starts_with('(') && unit == ")" || cell.starts_with("-$") { -1.0 } else { 1.0 };
        let unit = unit.split(['(', '±', '+', '[', '*', '`', ')']).next()?.trim();
        let is_hash = unit.len() > 1 && unit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash || unit.len() > 12 || unit.contains(|c: char| c.is_ascii_digit() || c == ' ') {
            return None;
        }
        let (factor, unit) = match unit {
            "" => (1.0, None),
            "k" | "K" => (1e3, None),
            "M" => (1e6, None),
            unit => (1.0, Some(unit.into())),
        };
        Some((plain.parse::<f64>().ok()? * factor * sign, unit)).filter(|(value, _)| value.is_finite())
    }
}

/// Forms such as `7/10` and `1:55`. They could be dates or times of day, so they never make a column numeric.
pub fn compound(cell: &str) -> Option<(f64, Option<String>)> {
    let share = || {
        let (part, whole) = cell.split_once('/')?;
        Some(f64::from(part.trim().parse::<u32>().ok()?) / f64::from(whole.trim().parse::<NonZeroU32>().ok()?.get()))
    };
    share().map(|share| (share, None)).or_else(|| Some((units::clock_seconds(cell)?, Some("s".into()))))
}

pub fn is_number(cell: &str) -> bool {
    Marks::default().parse(cell).is_some()
}

/// Whether a cell says on purpose that there is no value.
pub fn is_placeholder(cell: &str) -> bool {
    let key = super::words::key(&cell.to_lowercase());
    key.is_empty()
        || crate::text::lists("na n_a nan inf infinity none null nil tbd pending", &key)
        || super::words::outcome(cell).is_some()
}

/// The leading number with its marks, and what follows it.
fn split(cell: &str) -> Option<(&str, &str)> {
    let cell =
        cell.strip_prefix("-$").unwrap_or(cell).trim_start_matches(['*', '`', '~', '≈', '$', '€', '£', '\'', '(', ' ']);
    let belongs = |at: usize, c: char| {
        let rest = &cell[at + c.len_utf8()..];
        match c {
            '0'..='9' | '.' | ',' => true,
            '-' | '+' | '−' => at == 0 || cell[..at].ends_with(['e', 'E']),
            'e' | 'E' => at > 0 && rest.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit()),
            _ => is_spacer(c) && rest.bytes().take_while(u8::is_ascii_digit).count() == 3,
        }
    };
    let end = cell.char_indices().find(|&(at, c)| !belongs(at, c)).map_or(cell.len(), |(at, _)| at);
    (end > 0).then(|| cell.split_at(end))
}

fn is_spacer(c: char) -> bool {
    matches!(c, ' ' | '_' | '\'' | '’' | '\u{a0}' | '\u{202f}' | '\u{2009}')
}

fn is_grouped(digits: &str, mark: char) -> bool {
    let Some((first, rest)) = digits.trim_start_matches(['-', '+', '−']).split_once(mark) else { return false };
    let is_group = |group: &str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.split(mark).all(is_group)
}
