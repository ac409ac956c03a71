//! Reads the tables of benchmark tools, whose rows have names, groups and parameters, and a time or a rate each.

use std::collections::HashSet;

use super::cells::{self, BARS, Cell, MAX_COLUMNS};
use super::mention::{Mention, Row};
use super::quantity::{self, Quantity};
use crate::formats::units;
use crate::text::{self, lists};

/// The first word of such a table's header.
const FIRST_TITLES: &str = "benchmark name method type command index task";
/// It has one of these columns too, which a log's table of how long each stage took has not.
const SAMPLING_TITLES: &str = "iterations iters samples rounds cnt stddev rme margin relative";
const MEAN_WORDS: &str = "mean avg average";
/// Google Benchmark's rows that describe the rows above them.
const SPREAD_ENDINGS: [&str; 4] = ["_stddev", "_cv", "_BigO", "_RMS"];
const BULLETS: [char; 3] = ['·', '✓', '-'];
const BRANCHES: [char; 3] = ['├', '╰', '└'];

#[derive(Default)]
pub struct BenchmarkTables {
    table: Option<Table>,
    /// The group that the line before named, as `✓ a.bench.ts > parse 1200ms` does.
    heading: Vec<String>,
    /// vitest prints the rows of a file's ungrouped benchmarks a second time, to the last digit.
    printed: HashSet<(Vec<String>, String)>,
}

impl BenchmarkTables {
    /// `None` for a line that belongs to no such table.
    pub fn read(&mut self, line: &str) -> Option<Vec<Mention>> {
        if !line.contains(char::is_alphanumeric) {
            return None;
        }
        let heading = std::mem::replace(&mut self.heading, group_named_by(line));
        if let Some(table) = Table::headed_by(line, heading) {
            self.table = Some(table);
            return None;
        }
        let table = self.table.as_mut()?;
        let mentions = table.read(line);
        table.was_interrupted |= mentions.is_none();
        let may_be_reprinted = mentions.is_some() && table.column("hz").is_some();
        let is_reprinted = may_be_reprinted && !self.printed.insert((table.group.clone(), line.into()));
        if is_reprinted { Some(Vec::new()) } else { mentions }
    }
}

/// The groups in a line like `✓ a.bench.ts > parse (2) 1200ms`, without the count and the duration.
fn group_named_by(line: &str) -> Vec<String> {
    let Some(mut title) = line.trim_start().strip_prefix("✓ ") else { return Vec::new() };
    let is_duration = |word: &str| quantity::whole(word).is_some_and(|quantity| units::involves_time(&quantity.unit));
    title = title.rsplit_once(' ').filter(|(_, last)| is_duration(last)).map_or(title, |(start, _)| start);
    let is_count = |word: &str| word.trim_end_matches(')').parse::<u32>().is_ok();
    title = title.rsplit_once(" (").filter(|(_, last)| is_count(last)).map_or(title, |(start, _)| start);
    title.split(" > ").map(String::from).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Spaces,
    Bars,
    /// Bars, with the names drawn as a tree in front of the first column.
    Tree,
}

struct Table {
    layout: Layout,
    header: Vec<Cell>,
    /// The text of each cell of the header, in lower case.
    titles: Vec<String>,
    name_column: usize,
    result_column: usize,
    group: Vec<String>,
    /// The way down the tree to the latest row: the indent and the name of each node.
    path: Vec<(usize, String)>,
    last_name: String,
    /// Whether a line that is no row has come since the header.
    was_interrupted: bool,
}

impl Table {
    /// `None` unless `line` is the header of such a table.
    fn headed_by(line: &str, heading: Vec<String>) -> Option<Self> {
        let is_tree = cells::has_bars(line) && line.contains("fastest") && line.contains("slowest");
        let first_word = text::words(line).next()?.to_lowercase();
        if !is_tree && !lists(FIRST_TITLES, &first_word) {
            return None;
        }
        let (layout, header) = match cells::has_bars(line) {
            true if is_tree => (Layout::Tree, tree_cells(line)),
            true => (Layout::Bars, bar_cells(line)),
            false => (Layout::Spaces, cells::between_spaces(line)),
        };
        let titles = Vec::from_iter(header.iter().map(|cell| cell.text.to_lowercase()));
        let column = |names: &str| cells::column(&titles, names);
        let mean = || titles.iter().skip(1).position(|title| title.split(' ').any(|word| lists(MEAN_WORDS, word)));
        // Beside `hz`, the mean of a quick benchmark has one digit.
        let result_column = column("score hz").or_else(|| Some(mean()? + 1)).or_else(|| column("time"))?;
        let is_name = |title: &String| ["method", "name", "task name"].contains(&title.as_str());
        let name_column = titles.iter().position(is_name).filter(|_| layout == Layout::Bars).unwrap_or(0);
        let has_error_of_mean = titles[result_column] == "mean" && column("error").is_some();
        let is_sampled = is_tree || first_word == "benchmark" || has_error_of_mean || column(SAMPLING_TITLES).is_some();
        if !is_sampled || result_column <= name_column || header.iter().any(|cell| cell.quantity.is_some()) {
            return None;
        }
        Some(Self {
            layout,
            group: if is_tree { vec![header[0].text.clone()] } else { heading },
            header,
            titles,
            name_column,
            result_column,
            path: Vec::new(),
            last_name: String::new(),
            was_interrupted: false,
        })
    }

    fn column(&self, names: &str) -> Option<usize> {
        cells::column(&self.titles, names)
    }

    fn read(&mut self, line: &str) -> Option<Vec<Mention>> {
        match self.layout {
            Layout::Spaces => self.read_spaced(line),
            Layout::Bars if cells::has_bars(line) => self.read_barred(line),
            Layout::Tree if cells::has_bars(line) => self.read_node(line),
            _ => None,
        }
    }

    fn read_spaced(&mut self, line: &str) -> Option<Vec<Mention>> {
        let is_row = |row: &Vec<Cell>| {
            let result = &row[self.result_column];
            // A benchmark may print between the rows. What follows must then show by itself that it is one.
            let shows_it = || result.is_under(&self.header[self.result_column]) && self.printed_unit(row).is_some();
            self.result(row).is_some() && (!self.was_interrupted || shows_it())
        };
        let aligned = |mut cells: Vec<Cell>| {
            let width = self.header.last()?.end;
            // Remarks such as `fastest` may follow the last column.
            while cells.len() > self.header.len() && cells.last()?.start > width {
                cells.pop();
            }
            cells::align(&self.header, &cells).filter(is_row)
        };
        let row = with_whole_name(line).and_then(aligned).or_else(|| aligned(cells::between_spaces(line)))?;
        self.mentions(vec![row[0].text.clone()], row)
    }

    fn read_barred(&mut self, line: &str) -> Option<Vec<Mention>> {
        let row = Some(bar_cells(line)).filter(|row| row.len() == self.header.len() && !self.was_interrupted)?;
        if quantity::is_missing(&row[self.result_column].text) {
            return Some(Vec::new());
        }
        self.mentions(vec![row[self.name_column].text.clone()], row)
    }

    fn read_node(&mut self, line: &str) -> Option<Vec<Mention>> {
        // The lines under a node count its allocations or its items.
        let Some((indent, node)) = line.split_once(BRANCHES) else {
            return line.starts_with([' ', '│']).then(Vec::new);
        };
        let depth = indent.chars().count();
        let row = tree_cells(node.trim_start_matches(['─', ' ']));
        self.path.retain(|(above, _)| *above < depth);
        self.path.push((depth, row[0].text.clone()));
        let subject = self.path.iter().map(|(_, name)| name.clone()).collect();
        Some(self.mentions(subject, row).unwrap_or_default())
    }

    fn printed_unit<'a>(&self, row: &'a [Cell]) -> Option<&'a str> {
        let own = &row.get(self.result_column)?.quantity.as_ref()?.unit;
        let unit = self.column("unit units").and_then(|at| row.get(at)).map_or(own, |cell| &cell.text);
        Some(unit.as_str()).filter(|unit| !unit.is_empty())
    }

    fn unit_of(&self, at: usize) -> &str {
        let title = self.titles[at].as_str();
        let is_statistic = cells::is_percentile(title) || lists("min max mean", title);
        match title {
            "hz" | "ops/sec" => "ops/s",
            // vitest leaves its milliseconds unsaid.
            _ if self.column("hz").is_some() && is_statistic => "ms",
            _ => cells::unit_of(&self.header, at),
        }
    }

    fn result(&self, row: &[Cell]) -> Option<Quantity> {
        let unit = self.printed_unit(row).unwrap_or_else(|| self.unit_of(self.result_column));
        row.get(self.result_column)?.quantity_in(unit).filter(|quantity| units::is_time_or_rate(&quantity.unit))
    }

    fn mentions(&mut self, mut subject: Vec<String>, mut row: Vec<Cell>) -> Option<Vec<Mention>> {
        settle_commas(&mut row);
        let result = self.result(&row)?;
        let name = subject.last().filter(|name| !name.is_empty())?.clone();
        let identity = self.identity(&name, &row);
        self.last_name = name;
        let title = |at: usize| self.header[at].text.as_str();
        let is_only_result = self.titles[self.result_column] == "score";
        if is_only_result {
            let qualifying = (1..self.result_column).filter(|&at| cells::qualifies(&row[at].text, title(at)));
            subject.extend(qualifying.map(|at| row[at].text.clone()));
        }
        let headline = Mention::new(&subject, title(self.result_column), Some(result));
        let mut mentions = vec![Mention { is_headline: true, row: identity, ..headline }];
        let others = (self.name_column + 1..row.len().min(self.header.len()))
            .filter(|&at| at != self.result_column && !is_only_result);
        mentions.extend(others.map(|at| Mention::new(&subject, title(at), row[at].quantity_in(self.unit_of(at)))));
        Some(mentions)
    }

    /// `None` for a row that says more about a benchmark, and is none itself.
    fn identity(&self, name: &str, row: &[Cell]) -> Option<Row> {
        let lists_repetitions = self.column("cpu").is_some();
        let is_spread = lists_repetitions && SPREAD_ENDINGS.iter().any(|ending| name.ends_with(ending));
        // Such as JMH's `Sort.copy:gc.time`.
        let is_secondary = self.titles[self.result_column] == "score" && name.contains([':', '·']);
        if is_spread || is_secondary {
            return None;
        }
        let classes = (0..self.name_column).filter(|&at| self.titles[at] != "(index)");
        let has_parameters = self.layout == Layout::Bars && self.titles[self.result_column] == "mean";
        let is_statistic = |&at: &usize| lists("min max median", &self.titles[at]);
        let parameters = (self.name_column + 1..self.result_column).filter(|at| has_parameters && !is_statistic(at));
        Some(Row {
            group: self.group.iter().cloned().chain(classes.map(|at| row[at].text.clone())).collect(),
            parameters: parameters.map(|at| row[at].text.clone()).filter(|value| value != "?").collect(),
            is_repeat: lists_repetitions && name == self.last_name,
            uncut_subject: None,
        })
    }
}

/// The cells of a line whose name runs up to the first wide gap, whatever words and numbers it holds.
fn with_whole_name(line: &str) -> Option<Vec<Cell>> {
    let start = line.trim_start();
    let start = start.strip_prefix(BULLETS).and_then(|rest| rest.strip_prefix(' ')).unwrap_or(start);
    let (name, rest) = start.split_at(start.find("  ").into_iter().chain(start.find('\t')).min()?);
    Some(cells::between_spaces_after(vec![Cell { text: name.into(), ..Cell::default() }], line, rest))
}

/// The bars at the two ends may be left out.
fn bar_cells(line: &str) -> Vec<Cell> {
    line.trim().trim_matches(BARS).split(BARS).take(MAX_COLUMNS).map(Cell::of).collect()
}

/// A name shares the space before the first bar with the first column.
fn tree_cells(line: &str) -> Vec<Cell> {
    let mut parts = line.split('│').take(MAX_COLUMNS);
    let first = parts.next().unwrap_or_default().trim_end();
    let (name, value) = first.rsplit_once("  ").unwrap_or((first, ""));
    [Cell { text: name.trim().into(), ..Cell::default() }, Cell::of(value)]
        .into_iter()
        .chain(parts.map(Cell::of))
        .collect()
}

/// In a row that has a decimal point, a comma groups thousands.
fn settle_commas(row: &mut [Cell]) {
    let has_point = |cell: &Cell| (cell.quantity.is_some() || cell.text.starts_with('±')) && cell.text.contains('.');
    if row.iter().any(has_point) {
        for cell in row.iter_mut().filter(|cell| cell.quantity.as_ref().is_some_and(|number| number.value.is_nan())) {
            cell.quantity = quantity::leading_with_thousands(&cell.text).map(|(quantity, _)| quantity);
        }
    }
}
