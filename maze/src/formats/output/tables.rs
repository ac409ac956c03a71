//! Reads rows: under a header, or those that explain themselves, as `BenchmarkSort-8  460000  1520 ns/op` does.

use super::mention::Mention;
use super::quantity::{self, Quantity};
use crate::formats::units;
use crate::text::lists;

const MAX_COLUMNS: usize = 60;
const BARS: [char; 3] = ['|', '│', '┃'];
/// A table with such a column has one result in each row. Its other columns say what of, or how surely.
const RESULT_COLUMNS: &str = "value score";
/// In other tables, the first of these is what a row's name stands for.
const HEADLINE_COLUMNS: [&str; 2] = ["mean", "time"];
/// The columns that are in the unit which the first one names, as in `Name (time in us)`.
const STATISTICS: &str = "min max mean stddev median iqr";

#[derive(Clone, Default)]
struct Cell {
    text: String,
    /// What follows it in brackets.
    remark: String,
    quantity: Option<Quantity>,
    /// The columns of the screen at which it starts and ends. Numbers are aligned at the end.
    start: usize,
    end: usize,
}

#[derive(Default)]
pub struct Tables {
    header: Vec<Cell>,
    /// For a row that leaves blank what it has in common with the one above.
    last_row: Vec<Cell>,
    /// What Go put after the first benchmark's name: the number of CPUs.
    cpus: Option<String>,
}

impl Tables {
    pub fn read(&mut self, line: &str) -> Vec<Mention> {
        if !line.contains(char::is_alphanumeric) {
            return Vec::new();
        }
        let has_bars = line.matches(BARS).count() > 2;
        let cells = if has_bars { between_bars(line) } else { between_spaces(line) };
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
        let under_header = (is_aligned && has_number && !self.header.is_empty()).then(|| self.align(&cells)).flatten();
        if let Some(row) = under_header.filter(|_| !is_go_row(&cells)) {
            return self.under_header(row);
        }
        let is_header = is_aligned && !has_number && cells.len() > 1;
        (self.header, self.last_row) = (if is_header { cells.clone() } else { Vec::new() }, Vec::new());
        self.without_header(&cells)
    }

    /// One cell for each column, if the line is a row of this table. The first takes all that stands to its left.
    fn align(&self, cells: &[Cell]) -> Option<Vec<Cell>> {
        if cells.len() == self.header.len() {
            return Some(cells.into());
        }
        let mut row = vec![Cell::default(); self.header.len()];
        let first_number = cells.iter().skip(1).position(|cell| cell.quantity.is_some())? + 1;
        for (index, cell) in cells.iter().enumerate().skip(1) {
            match self.header.iter().position(|column| column.end.abs_diff(cell.end) <= 1) {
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

    fn under_header(&mut self, mut row: Vec<Cell>) -> Vec<Mention> {
        let titles = Vec::from_iter(self.header.iter().map(|column| column.text.to_lowercase()));
        let column = |names: &str| titles.iter().position(|title| lists(names, title));
        let first_filled = row.iter().position(|cell| !cell.text.is_empty()).unwrap_or_default();
        row.iter_mut().zip(&self.last_row).take(first_filled).for_each(|(cell, above)| cell.clone_from(above));
        self.last_row.clone_from(&row);
        let name = |at: usize| row[at].text.trim_start_matches(['-', ' ']);
        // A row that starts with a number is one step of many.
        let is_named = row[0].quantity.is_none();
        if let Some(result) = column(RESULT_COLUMNS).filter(|&at| at > 0 && is_named) {
            let metric = column("metric").filter(|&at| at < result);
            let says_what_of = |&at: &usize| {
                let is_word = name(at).starts_with(char::is_alphabetic) && !quantity::is_missing(name(at));
                Some(at) != metric && (at == 0 || is_word || titles[at].starts_with('('))
            };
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
            let in_unit = |quantity: Quantity| match quantity.unit.is_empty() {
                true => Quantity { unit: self.unit_of(at), ..quantity },
                false => quantity,
            };
            let mention = Mention::new(&subject, &self.header[at].text, row[at].quantity.clone().map(in_unit));
            Mention { is_headline: is_named && Some(at) == headline, ..mention }
        };
        (usize::from(is_named)..row.len()).filter(|&at| !titles[at].is_empty()).map(mention).collect()
    }

    fn unit_of(&self, at: usize) -> String {
        let stated =
            |at: usize| self.header[at].remark.rsplit(' ').next().filter(|&unit| unit == "%" || units::is_known(unit));
        let title = self.header[at].text.to_lowercase();
        // A large rate is headed `OPS (Kops/s)`, and a small one just `OPS`.
        let implied = if lists(STATISTICS, &title) { stated(0) } else { (title == "ops").then_some("ops/s") };
        stated(at).or(implied).unwrap_or_default().into()
    }

    fn without_header(&mut self, cells: &[Cell]) -> Vec<Mention> {
        let is_name = |cell: &Cell| cell.text.starts_with(char::is_alphabetic) && !cell.text.contains([':', '=']);
        match cells {
            [name, _count, results @ ..] if is_go_row(cells) => {
                let subject = [self.without_cpus(&name.text)];
                let named_by_unit = |(index, cell): (usize, &Cell)| {
                    let quantity = cell.quantity.clone()?;
                    // A unit of the benchmark's own is a cell by itself.
                    let unit = if quantity.unit.is_empty() { &results.get(index + 1)?.text } else { &quantity.unit };
                    Some(Mention { is_headline: index == 0, ..Mention::new(&subject, unit, Some(quantity.clone())) })
                };
                results.iter().enumerate().filter_map(named_by_unit).collect()
            }
            [name, value] if is_name(name) => vec![Mention::new(&[""; 0], &name.text, value.quantity.clone())],
            _ => Vec::new(),
        }
    }

    /// That number depends on the machine. Where several are tried, the later ones stay to tell the rows apart.
    fn without_cpus<'a>(&mut self, name: &'a str) -> &'a str {
        let (stem, cpus) = name.rsplit_once('-').filter(|(_, cpus)| cpus.parse::<u16>().is_ok()).unwrap_or((name, ""));
        if self.cpus.get_or_insert_with(|| cpus.into()) == cpus { stem } else { name }
    }
}

fn is_go_row(cells: &[Cell]) -> bool {
    matches!(cells, [name, count, result, ..]
        if name.text.starts_with("Benchmark") && count.text.parse::<u64>().is_ok() && result.quantity.is_some())
}

fn between_bars(line: &str) -> Vec<Cell> {
    let inside = line.trim_end().split_once(BARS).map_or("", |(_, inside)| inside.trim_end_matches(BARS));
    let cell = |text: &str| {
        let text = text.trim().trim_matches(['`', '*']);
        let quantity = quantity::whole(text.split('±').next().unwrap_or_default().trim_end());
        let (title, remark) = text.split_once(['(', '[']).filter(|_| text.ends_with([')', ']'])).unzip();
        let remark = remark.map(|remark| remark.trim_end_matches([')', ']'])).filter(|&unit| units::is_known(unit));
        let text = remark.and(title).unwrap_or(text).trim_end().into();
        Cell { text, remark: remark.unwrap_or_default().into(), quantity, ..Cell::default() }
    };
    inside.split(BARS).take(MAX_COLUMNS + 1).map(cell).collect()
}

fn between_spaces(line: &str) -> Vec<Cell> {
    let (mut cells, mut rest) = (Vec::<Cell>::new(), line.trim_start());
    while !rest.is_empty() && cells.len() <= MAX_COLUMNS {
        let ends_cell = |after: &str| after.chars().next().is_none_or(char::is_whitespace);
        let (quantity, after) = quantity::leading(rest).filter(|(_, after)| ends_cell(after)).unzip();
        let after = after.unwrap_or_else(|| rest.trim_start_matches(|c: char| !c.is_whitespace()));
        let text = &rest[..rest.len() - after.len()];
        let (remark, after) = after.strip_prefix(" (").and_then(|open| open.split_once(')')).unwrap_or(("", after));
        // A trailing `name=value` is read as a pair.
        if text != "±" && (cells.is_empty() || !text.contains('=')) {
            let [start, end] = [rest, after].map(|tail| line[..line.len() - tail.len()].chars().count());
            cells.push(Cell { text: text.into(), remark: remark.into(), quantity, start, end });
        }
        rest = after.trim_start();
    }
    cells
}
