//! Splits a line of a table into cells, and puts them under their titles.

use super::quantity::{self, Quantity};
use crate::formats::units;
use crate::text::lists;

pub const MAX_COLUMNS: usize = 60;
pub const BARS: [char; 3] = ['|', '│', '┃'];
/// The columns that are in the unit which the first one names, as in `Name (time in us)`.
const STATISTICS: &str = "min max mean stddev median iqr";
/// What stands between a number and its error. Java prints `?` for `±` in a locale that has no such sign.
const PLUS_MINUS: [&str; 3] = ["±", "?", "\u{fffd}"];

#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    /// What follows it in brackets.
    pub remark: String,
    pub quantity: Option<Quantity>,
    /// The columns of the screen at which it starts and ends. Numbers are aligned at the end.
    pub start: usize,
    pub end: usize,
}

impl Cell {
    /// What stands between two bars.
    pub fn of(text: &str) -> Self {
        let text = text.trim().trim_matches(['`', '*']);
        let text = text.strip_prefix('\'').and_then(|quoted| quoted.strip_suffix('\'')).unwrap_or(text);
        let quantity = quantity::whole(text.split('±').next().unwrap_or_default().trim_end());
        let (title, remark) = text.split_once(['(', '[']).filter(|_| text.ends_with([')', ']'])).unzip();
        let remark = remark.map(|remark| remark.trim_end_matches([')', ']'])).filter(|&unit| units::is_known(unit));
        let text = remark.and(title).unwrap_or(text).trim_end().into();
        Self { text, remark: remark.unwrap_or_default().into(), quantity, ..Self::default() }
    }

    /// Its number, in its column's unit unless it has its own.
    pub fn quantity_in(&self, unit: &str) -> Option<Quantity> {
        let quantity = self.quantity.clone()?;
        Some(if quantity.unit.is_empty() { Quantity { unit: unit.into(), ..quantity } } else { quantity })
    }

    pub fn is_under(&self, title: &Self) -> bool {
        title.end.abs_diff(self.end) <= 1
    }
}

pub fn has_bars(line: &str) -> bool {
    line.matches(BARS).count() > 2
}

pub fn between_bars(line: &str) -> Vec<Cell> {
    let inside = line.trim_end().split_once(BARS).map_or("", |(_, inside)| inside.trim_end_matches(BARS));
    inside.split(BARS).take(MAX_COLUMNS + 1).map(Cell::of).collect()
}

pub fn between_spaces(line: &str) -> Vec<Cell> {
    between_spaces_after(Vec::new(), line, line)
}

/// Adds to `cells` those in `rest`, which is the end of `line`.
pub fn between_spaces_after(mut cells: Vec<Cell>, line: &str, rest: &str) -> Vec<Cell> {
    let mut rest = rest.trim_start();
    while !rest.is_empty() && cells.len() <= MAX_COLUMNS {
        let ends_cell = |after: &str| after.chars().next().is_none_or(char::is_whitespace);
        let (quantity, after) = quantity::leading(rest).filter(|(_, after)| ends_cell(after)).unzip();
        let after = after.unwrap_or_else(|| rest.trim_start_matches(|c: char| !c.is_whitespace()));
        let text = &rest[..rest.len() - after.len()];
        let (remark, after) = after.strip_prefix(" (").and_then(|open| open.split_once(')')).unwrap_or(("", after));
        let follows_closely = line[..line.len() - rest.len()]
            .strip_suffix(' ')
            .is_some_and(|before| before.ends_with(|c: char| c.is_ascii_digit()));
        let is_sign = text == "±" || (follows_closely && PLUS_MINUS.contains(&text));
        // A trailing `name=value` is read as a pair.
        if !is_sign && (cells.is_empty() || !text.contains('=')) {
            let [start, end] = [rest, after].map(|tail| line[..line.len() - tail.len()].chars().count());
            cells.push(Cell { text: text.into(), remark: remark.into(), quantity, start, end });
        }
        rest = after.trim_start();
    }
    cells
}

/// One cell for each column, if the line is a row of this table. The first takes all that stands to its left.
pub fn align(header: &[Cell], cells: &[Cell]) -> Option<Vec<Cell>> {
    if cells.len() == header.len() {
        return Some(cells.into());
    }
    let mut row = vec![Cell::default(); header.len()];
    let first_number = cells.iter().skip(1).position(|cell| cell.quantity.is_some())? + 1;
    for (index, cell) in cells.iter().enumerate().skip(1) {
        match header.iter().position(|title| cell.is_under(title)) {
            Some(at) if at > 0 => row[at] = cell.clone(),
            _ if index < first_number => row[0].text += &format!(" {}", cell.text),
            // A unit is aligned as its writer pleases.
            _ if index + 1 == cells.len() && cell.quantity.is_none() => *row.last_mut()? = cell.clone(),
            _ => return None,
        }
    }
    row.first_mut()?.text.insert_str(0, &cells[0].text);
    Some(row)
}

/// The first column whose title is one of `names`.
pub fn column(titles: &[String], names: &str) -> Option<usize> {
    titles.iter().position(|title| lists(names, title))
}

/// Such as `p75` or `p999`.
pub fn is_percentile(title: &str) -> bool {
    title.strip_prefix('p').is_some_and(|digits| digits.parse::<u16>().is_ok())
}

/// The unit that a header gives for a column, if any.
pub fn unit_of(header: &[Cell], at: usize) -> &str {
    let stated = |at: usize| header[at].remark.rsplit(' ').next().filter(|&unit| unit == "%" || units::is_known(unit));
    let title = header[at].text.to_lowercase();
    // A large rate is headed `OPS (Kops/s)`, and a small one just `OPS`.
    let implied = if lists(STATISTICS, &title) { stated(0) } else { (title == "ops").then_some("ops/s") };
    stated(at).or(implied).unwrap_or_default()
}

/// Whether a cell that comes before its row's one result says what that is a result of.
pub fn qualifies(text: &str, title: &str) -> bool {
    (text.starts_with(char::is_alphabetic) && !quantity::is_missing(text)) || title.starts_with('(')
}
