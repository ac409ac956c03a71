//! Reads logs that are tables, mending the rows that were written carelessly.

mod header;
mod ragged;
mod rows;

use serde::{Deserialize, Serialize};

use self::header::sunken_header;
use self::rows::TableBlock;
use super::cells::{Cells, Separator, has_open_quote};
use super::columns::{Column, Role};
use super::numbers::{Marks, is_number};
use super::warnings::{Warnings, excerpt};
use super::{LogError, LogForm, PIECE_ROWS, Section, Spill, words};
use crate::model::experiment::Reason;

const MAX_LINES_BEFORE_HEADER: usize = 500;
const MAX_LINES_PER_CELL: usize = 30;
const MAX_COLUMNS: usize = 1000;
const KARPATHY_HEADER: &str = "commit metric memory_gb status description";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub separator: Separator,
    pub quote_all: bool,
    pub marks: Marks,
    pub columns: Vec<Column>,
}

pub fn read(text: &str, warnings: &mut Warnings, spill: Spill) -> Result<Vec<Section>, LogError> {
    let blocks = scan(text, 0, sunken_header(text), warnings, spill);
    if let Some(line) = text.lines().find(is_content).filter(|_| blocks.is_empty())
        && (text.contains('\n') || !KARPATHY_HEADER.starts_with(line.split('\t').next().unwrap_or(line)))
    {
        return Err(LogError(format!(
            "found no table of experiments: the file starts with \"{}\". Put a header such as \
             \"commit, loss, status, description\" above the rows, or name another file",
            excerpt(line)
        )));
    }
    Ok(blocks.into_iter().flat_map(|block| block.into_sections(warnings)).collect())
}

pub fn read_appended(
    table: &Table,
    text: &str,
    lines: usize,
    warnings: &mut Warnings,
    spill: Spill,
) -> Option<Vec<Section>> {
    // Without a status column a row is judged against the earlier ones, and a quote may close an earlier cell.
    let may_close_a_cell = |line: &str| has_open_quote(line) && !table.split(line).fits;
    if table.position(Role::Status).is_none()
        || table.position(Role::MetricName).is_some()
        || text.lines().any(may_close_a_cell)
    {
        return None;
    }
    let blocks = scan(text, lines, Some(table.clone()), warnings, spill);
    let sections: Vec<_> = blocks.into_iter().flat_map(|block| block.into_sections(warnings)).collect();
    sections
        .iter()
        .all(|section| matches!(&section.form, LogForm::Table(new) if new.marks == table.marks))
        .then_some(sections)
}

fn scan<'a>(
    text: &'a str,
    lines_before: usize,
    table: Option<Table>,
    warnings: &mut Warnings,
    spill: Spill,
) -> Vec<TableBlock<'a>> {
    let lines: Vec<_> = text.lines().map(|line| line.trim_end_matches(['\r', '\x1a'])).collect();
    let open =
        |table| TableBlock { table, records: Vec::new(), stated_direction: None, continues: false, starts_log: false };
    let mut blocks: Vec<_> = table.map(open).into_iter().collect();
    let mut next = 0;
    let mut stated = None;
    let mut previous_width = usize::MAX;
    let mut rows_in_piece = 0;
    while let Some(&line) = lines.get(next).filter(|_| !blocks.is_empty() || next < MAX_LINES_BEFORE_HEADER) {
        next += 1;
        let number = lines_before + next;
        let following = &lines[next..];
        if is_filler(line) {
            if line.starts_with("=======") && text.contains("<<<<<<<") {
                warnings.at(number, "a git conflict marker; the rows of both sides are read");
            }
            continue;
        }
        if ["<<<<<<<", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker)) {
            warnings.skipped(number, "a git conflict marker", line);
            continue;
        }
        let current = blocks.last().map(|block| &block.table);
        let mut split = current.map(|table| table.split(line));
        if !split.as_ref().is_some_and(|split| split.fits) || is_comment(line) {
            if let Some(table) = Table::from_header(line, following, current.is_some()) {
                let names =
                    |table: &Table| table.columns.iter().map(|column| words::key(&column.name)).collect::<Vec<_>>();
                if blocks.last().is_none_or(|block| block.records.is_empty() || names(&block.table) != names(&table)) {
                    blocks.push(TableBlock { stated_direction: stated.take(), ..open(table) });
                }
                continue;
            }
            if is_comment(line) {
                if split.is_some_and(|split| split.fits) {
                    warnings.skipped(number, "a row that is commented out", line);
                } else {
                    stated = words::stated_direction(line).or(stated);
                }
                continue;
            }
            if let Some(table) = current.is_none().then(|| Table::without_header(line)).flatten() {
                split = Some(table.split(line));
                blocks.push(TableBlock { stated_direction: stated.take(), ..open(table) });
            }
        }
        let (Some(block), Some(Split { mut cells, separator, mut fits })) = (blocks.last_mut(), split) else {
            stated = words::stated_direction(line).or(stated);
            warnings.skipped(number, "text above the header", line);
            continue;
        };
        if let Some((joined, extra_lines)) = block.table.with_continuation(line, following) {
            cells = joined;
            fits = true;
            next += extra_lines;
        }
        if next == lines.len() && !text.ends_with('\n') && block.table.is_torn(line, &cells, previous_width) {
            warnings.half_written(number);
            break;
        }
        if block.table.is_annotation(&cells) {
            warnings.skipped(number, "a row of totals or units", line);
            continue;
        } else if !fits && !block.table.could_be_row(&cells) {
            warnings.skipped(number, "it does not have the header's columns", line);
            continue;
        }
        block.starts_log |= lines_before == 0 && rows_in_piece == 0;
        previous_width = cells.len();
        if fits {
            block.records.push((number, cells));
        } else {
            for part in block.table.unglue(cells, number, warnings) {
                block.records.push((number, block.table.mend(part, separator, number, warnings)));
            }
        }
        rows_in_piece += 1;
        if rows_in_piece > PIECE_ROWS {
            // The newest row stays, so that no piece is empty.
            let newest = block.records.pop();
            let stated_direction = block.stated_direction.or(stated);
            let continues = !block.records.is_empty();
            block.stated_direction = stated_direction;
            let sections: Vec<_> = blocks.drain(..).flat_map(|block| block.into_sections(warnings)).collect();
            if let Some(LogForm::Table(table)) = sections.last().map(|section| section.form.clone()) {
                blocks.push(TableBlock {
                    table,
                    records: Vec::from_iter(newest),
                    stated_direction,
                    continues,
                    starts_log: false,
                });
            }
            spill(sections, warnings);
            rows_in_piece = 1;
        }
    }
    if let Some(block) = blocks.last_mut() {
        block.stated_direction = block.stated_direction.or(stated);
    }
    blocks
}

fn is_content(line: &&str) -> bool {
    !is_filler(line) && !is_comment(line)
}

/// Blank lines, empty rows, rules and code fences.
fn is_filler(line: &str) -> bool {
    line.starts_with("```")
        || line.starts_with("sep=")
        || line.chars().all(|c| c.is_whitespace() || ",;|-=:+\"─".contains(c))
}

/// `#12` starts a row.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '"']);
    line.starts_with("//") || line.strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

struct Split<'a> {
    cells: Cells<'a>,
    separator: Separator,
    fits: bool,
}

impl Table {
    pub fn new(separator: Separator, columns: Vec<Column>) -> Self {
        let mut marks = Marks::default();
        marks.comma_by_default = separator == Separator::Semicolon;
        Self { separator, quote_all: false, marks, columns }
    }

    pub fn position(&self, role: Role) -> Option<usize> {
        self.columns.iter().position(|column| column.role == role)
    }

    fn has_status(&self, cells: &[impl AsRef<str>]) -> bool {
        self.position(Role::Status).and_then(|at| words::outcome(cells.get(at)?.as_ref())).is_some()
    }

    fn has_number(&self, cells: &Cells) -> bool {
        self.columns.iter().zip(cells).any(|(column, cell)| column.role == Role::Number && is_number(cell))
    }

    /// Splits by the header's separator, or by another that suits this line better.
    fn split<'a>(&self, line: &'a str) -> Split<'a> {
        let by = |separator: Separator| {
            let cells = separator.split(line);
            let fits = cells.len() == self.columns.len()
                && (self.has_status(&cells) || (self.has_number(&cells) && self.displaced_status(&cells).is_none()));
            Split { cells, separator, fits }
        };
        let usual = by(self.separator);
        if usual.fits || (self.has_status(&usual.cells) && !self.separator.is_blank()) {
            return usual;
        }
        let is_sound = |split: &Split| self.has_status(&split.cells) && (split.fits || self.has_number(&split.cells));
        let is_plain_row = |split: &Split| split.fits && !split.separator.is_blank() && usual.cells.len() == 1;
        let other = Separator::ALL.into_iter().map(by).find(|split| is_sound(split) || is_plain_row(split));
        other.unwrap_or(usual)
    }

    /// Where the status is, when that is not in its column.
    fn displaced_status(&self, cells: &Cells) -> Option<usize> {
        let at = self.position(Role::Status).filter(|_| !self.has_status(cells))?;
        let is_status = |cell: &str| words::is_verdict(cell) || cell.eq_ignore_ascii_case("crash");
        // "baseline" is also a usual commit and a usual description.
        let found = cells.iter().position(|cell| is_status(cell) && !cell.eq_ignore_ascii_case("baseline"));
        found.filter(|&found| found != at && found > 0)
    }

    /// The rows that a spreadsheet user adds around the data.
    fn is_annotation(&self, cells: &Cells) -> bool {
        let is_empty = |role| self.position(role).and_then(|at| cells.get(at)).is_none_or(|cell| cell.is_empty());
        let is_total = |cell: &str| crate::text::lists("total totals sum mean average", &words::key(cell));
        is_empty(Role::Status)
            && (cells.first().is_some_and(|cell| is_total(cell))
                || (is_empty(Role::Commit) && is_empty(Role::Description) && !self.has_number(cells)))
    }

    fn could_be_row(&self, cells: &Cells) -> bool {
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let has_columns = !self.separator.is_blank() && (cells.len() == self.columns.len() || self.has_number(cells));
        filled > 1
            && (has_columns
                || self.has_status(cells)
                || self.displaced_status(cells).is_some()
                || (self.position(Role::Status).is_none() && self.has_number(cells)))
    }

    /// The cells of a row with line breaks inside quotes, and how many more lines it takes.
    fn with_continuation<'a>(&self, line: &str, following: &[&str]) -> Option<(Cells<'a>, usize)> {
        if !has_open_quote(line) {
            return None;
        }
        let more = following.iter().take(MAX_LINES_PER_CELL).position(|line| has_open_quote(line))? + 1;
        let joined = format!("{line} {}", following[..more].join(" "));
        let cells = self.separator.split(&joined);
        let is_one_row =
            cells.len() == self.columns.len() && !following[..more].iter().any(|line| self.split(line).fits);
        is_one_row.then(|| (cells.into_iter().map(|cell| cell.into_owned().into()).collect(), more))
    }

    fn is_torn(&self, line: &str, cells: &Cells, previous_width: usize) -> bool {
        let last = cells.last().map_or("", AsRef::as_ref);
        let is_cut = |words: &[&str]| words.iter().any(|word| word.len() > last.len() && word.starts_with(last));
        cells.len() < self.columns.len().min(previous_width)
            || (self.separator == Separator::Markdown && !line.trim_end().ends_with('|'))
            || (self.separator == Separator::Comma && last.starts_with('"') && has_open_quote(line))
            || match self.columns.get(cells.len().saturating_sub(1)).map(|column| column.role) {
                Some(Role::Status) => is_cut(&["keep", "discard", "crash"]),
                Some(Role::Reason) => last.parse::<Reason>().is_err() && words::outcome(last).is_none(),
                _ => false,
            }
    }
}
