//! Reads the rows under any header.

use super::cells::{self, Cell, MAX_COLUMNS};
use super::mention::Mention;

/// A table with such a column has one result in each row. Its other columns say what of, or how surely.
const RESULT_COLUMNS: &str = "value score";
/// In other tables, the first of these is what a row's name stands for.
const HEADLINE_COLUMNS: [&str; 2] = ["mean", "time"];

#[derive(Default)]
pub struct Tables {
    header: Vec<Cell>,
    /// For a row that leaves blank what it has in common with the one above.
    last_row: Vec<Cell>,
}

impl Tables {
    pub fn read(&mut self, line: &str) -> Vec<Mention> {
        if !line.contains(char::is_alphanumeric) {
            return Vec::new();
        }
        let has_bars = cells::has_bars(line);
        let cells = if has_bars { cells::between_bars(line) } else { cells::between_spaces(line) };
        let has_number = cells.iter().any(|cell| cell.quantity.is_some());
        let is_aligned = has_bars || line.trim().contains("  ") || line.trim().contains('\t');
        if cells.len() > MAX_COLUMNS || cells.iter().any(|cell| cell.text.ends_with(':')) {
            self.header.clear();
            return Vec::new();
        }
        // pandas and scikit-learn give the column of names no title.
        let is_left_of = |title: &Cell| cells.first().is_some_and(|cell| cell.end < title.start);
        if self.last_row.is_empty() && self.header.first().is_some_and(is_left_of) {
            self.header.insert(0, Cell::default());
        }
        let may_be_row = is_aligned && has_number && !self.header.is_empty();
        if may_be_row && let Some(row) = cells::align(&self.header, &cells) {
            return self.under_header(row);
        }
        let is_header = is_aligned && !has_number && cells.len() > 1;
        self.header = if is_header { cells.clone() } else { Vec::new() };
        self.last_row.clear();
        without_header(&cells)
    }

    fn under_header(&mut self, mut row: Vec<Cell>) -> Vec<Mention> {
        let titles = Vec::from_iter(self.header.iter().map(|column| column.text.to_lowercase()));
        let column = |names: &str| cells::column(&titles, names);
        let first_filled = row.iter().position(|cell| !cell.text.is_empty()).unwrap_or_default();
        row.iter_mut().zip(&self.last_row).take(first_filled).for_each(|(cell, above)| cell.clone_from(above));
        self.last_row.clone_from(&row);
        let name = |at: usize| row[at].text.trim_start_matches(['-', ' ']);
        // A row that starts with a number is one step of many.
        let is_named = row[0].quantity.is_none();
        if let Some(result) = column(RESULT_COLUMNS).filter(|&at| at > 0 && is_named) {
            let metric = column("metric").filter(|&at| at < result);
            let says_what_of = |&at: &usize| Some(at) != metric && (at == 0 || cells::qualifies(name(at), &titles[at]));
            let subject = Vec::from_iter((0..result).filter(says_what_of).map(name));
            let mut quantity = row[result].quantity.clone();
            if let Some((quantity, at)) = quantity.as_mut().zip(column("unit units")) {
                quantity.unit.clone_from(&row[at].text);
            }
            let measure = metric.map_or(self.header[result].text.as_str(), name);
            return vec![Mention { is_headline: true, ..Mention::new(&subject, measure, quantity) }];
        }
        let headline = HEADLINE_COLUMNS.into_iter().find_map(column).or((row.len() == 2).then_some(1));
        let subject = Vec::from_iter(is_named.then(|| name(0)));
        let mention = |at: usize| {
            let mention =
                Mention::new(&subject, &self.header[at].text, row[at].quantity_in(cells::unit_of(&self.header, at)));
            Mention { is_headline: is_named && Some(at) == headline, ..mention }
        };
        (usize::from(is_named)..row.len()).filter(|&at| !titles[at].is_empty()).map(mention).collect()
    }
}

/// A name and its value.
fn without_header(cells: &[Cell]) -> Vec<Mention> {
    let is_name = |cell: &Cell| cell.text.starts_with(char::is_alphabetic) && !cell.text.contains([':', '=']);
    match cells {
        [name, value] if is_name(name) => vec![Mention::without_subject(&name.text, value.quantity.clone())],
        _ => Vec::new(),
    }
}
