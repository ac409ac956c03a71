//! Finds a table's header, or guesses one for a log that has none.

use super::{KARPATHY_HEADER, MAX_COLUMNS, Table, is_comment, is_content, is_filler};
use crate::formats::log::cells::Separator;
use crate::formats::log::columns::{self, Role};
use crate::formats::log::numbers::is_number;

const SAMPLE_LINES: usize = 60;
const USUAL_HEADERS: [&str; 4] = [
    KARPATHY_HEADER,
    "commit metric status description",
    "iteration commit metric delta guard status description",
    "iteration commit metric delta status description",
];

/// The header of a log that starts with its rows, as `sort` and `tac` leave it.
pub fn sunken_header(text: &str) -> Option<Table> {
    let top: Vec<_> = text.lines().filter(is_content).take(SAMPLE_LINES).collect();
    let line = text.lines().find(|line| ["status", "Status", "STATUS"].iter().any(|name| line.contains(name)))?;
    let table = Table::from_header(line, &top, true)?;
    let first = table.separator.split(top.first()?);
    (first.len() == table.columns.len() && table.has_status(&first)).then_some(table)
}

impl Table {
    pub(super) fn from_header(line: &str, following: &[&str], is_mid_file: bool) -> Option<Self> {
        let uncommented = line.strip_prefix('#').map(|rest| rest.trim_start_matches(' '));
        let header = uncommented
            .filter(|rest| rest.starts_with(char::is_alphabetic) && !line.starts_with("#  "))
            .unwrap_or(line);
        let sample_lines = || following.iter().take(SAMPLE_LINES).filter(|line| !is_filler(line) && !is_comment(line));
        Separator::ALL.into_iter().find_map(|separator| {
            let names = separator.split(header);
            let is_data = |name: &str| is_number(name) && !name.contains(char::is_alphabetic);
            if !(2..=MAX_COLUMNS).contains(&names.len()) || names.iter().any(|name| is_data(name)) {
                return None;
            }
            let familiar = columns::familiar_names(&names);
            let is_doubtful = is_mid_file || is_comment(line) || separator == Separator::Space;
            if names.iter().filter(|name| !name.is_empty()).count() < 2 || (is_doubtful && familiar < 2) {
                return None;
            }
            let row = |line| {
                let mut splits = [separator].into_iter().chain(Separator::ALL).map(|separator| separator.split(line));
                splits.find(|cells| cells.len() == names.len()).filter(|cells| cells.iter().any(|cell| is_number(cell)))
            };
            let sample: Vec<_> = sample_lines().filter_map(|line| row(line)).collect();
            let mut table = Self::new(separator, columns::assign(&names, &sample));
            table.quote_all = header.starts_with('"') && header.ends_with('"');
            let heads_a_row = sample_lines().next().is_some_and(|line| {
                let cells = separator.split(line);
                let has_number = cells.iter().any(|cell| is_number(cell));
                has_number
                    && (table.has_status(&cells) || (separator != Separator::Space && cells.len() == names.len()))
            });
            let is_terse = names.iter().all(|name| name.split(' ').count() <= 4);
            let is_plain = familiar >= if is_doubtful { 3 } else { 2 }
                && (separator != Separator::Space || names.len() <= familiar + 1);
            let has_landmark = familiar > 0 || table.position(Role::Status).is_some() || separator == Separator::Tab;
            let is_header = (is_plain && (is_terse || familiar > 2)) || (heads_a_row && has_landmark);
            let is_remark = is_mid_file && is_comment(line) && !line.contains('\t');
            (is_header && !is_remark).then_some(table)
        })
    }

    pub(super) fn without_header(line: &str) -> Option<Self> {
        let header = |text| {
            let mut columns = columns::assign(&Separator::Space.split(text), &[]);
            columns.iter_mut().filter(|column| column.name == "guard").for_each(|guard| guard.role = Role::Other);
            columns
        };
        let shapes = USUAL_HEADERS.map(header);
        let separators = || Separator::ALL.into_iter().filter(|&separator| separator != Separator::Space);
        let mut tables =
            shapes.iter().flat_map(|columns| separators().map(|separator| Self::new(separator, columns.clone())));
        tables.find(|table| {
            let cells = table.separator.split(line);
            cells.len() == table.columns.len()
                && table.position(Role::Number).is_some_and(|metric| is_number(&cells[metric]))
                && table.has_status(&cells)
                && !is_number(&cells[cells.len() - 2])
        })
    }
}
