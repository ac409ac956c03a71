//! Brings rows with too many or too few cells to the header's width.

use super::{MAX_COLUMNS, Table};
use crate::formats::log::cells::{Cells, Separator};
use crate::formats::log::columns::Role;
use crate::formats::log::numbers::is_number;
use crate::formats::log::warnings::Warnings;

impl Table {
    /// Parts rows that were appended without a line ending.
    pub(super) fn unglue<'a>(&self, mut cells: Cells<'a>, number: usize, warnings: &mut Warnings) -> Vec<Cells<'a>> {
        let width = self.columns.len();
        let mut start = 0;
        let mut rows = Vec::new();
        let starts_row = |rest: &[_]| {
            rest.len() + 1 >= width
                && self.has_status(rest)
                && self.has_number(&rest.iter().take(width).cloned().collect())
        };
        while cells.len() > start + width {
            let mut row = cells[start..start + width].to_vec();
            if starts_row(&cells[start + width - 1..]) {
                start += width - 1;
                let (end, first) = part_shared_cell(&row[width - 1], &row[0]);
                row[width - 1] = end.into();
                cells[start] = first.into();
            } else if starts_row(&cells[start + width..]) {
                start += width;
            } else {
                break;
            }
            rows.push(row);
        }
        rows.push(cells.split_off(start));
        if rows.len() > 1 {
            warnings
                .at(number, format_args!("holds {} rows with no line ending between them; all are read", rows.len()));
        }
        rows
    }

    /// Brings a ragged row to the header's width, with the status as the landmark.
    pub(super) fn mend<'a>(
        &self,
        mut cells: Cells<'a>,
        separator: Separator,
        number: usize,
        warnings: &mut Warnings,
    ) -> Cells<'a> {
        let width = self.columns.len();
        let description = self.position(Role::Description);
        while cells.len() > width && cells.last().is_some_and(|cell| cell.is_empty()) {
            cells.pop();
        }
        let found = self.displaced_status(&cells);
        let status = self.position(Role::Status);
        if found.is_some() || (cells.len() < width && !self.has_status(&cells)) {
            warnings.at(
                number,
                format_args!(
                    "has {} cells that do not line up with the header's {width}; check its values",
                    cells.len()
                ),
            );
        }
        let mut surplus = cells.len().saturating_sub(width);
        if let (Some(found), Some(status)) = (found, status) {
            if found < status {
                cells.splice(found..found, vec!["".into(); status - found]);
            } else if description.is_none_or(|description| description > status) {
                // Doubled separators explain a shift better than extra values do.
                let mut before: Cells = cells.drain(..found).collect();
                while let Some(empty) = before
                    .iter()
                    .rposition(|cell| cell.is_empty())
                    .filter(|_| before.len() > status && found < MAX_COLUMNS)
                {
                    before.remove(empty);
                }
                before.truncate(status);
                cells.splice(..0, before);
            }
            surplus = cells.len().saturating_sub(width);
        }
        // If what follows the description is where it should be, the surplus is at the end.
        let is_in_place = |at: usize| match status {
            Some(status) if status > at => self.has_status(&cells),
            _ => self.columns.get(at + 1).is_some_and(|next| next.role == Role::Number) && is_number(&cells[at + 1]),
        };
        if surplus > 0 && description.is_none_or(is_in_place) {
            warnings.at(number, format_args!("has {surplus} more cells than the header, which are left out"));
        } else if let Some(at) = description.filter(|_| surplus > 0) {
            let joined = cells[at..=at + surplus].join(separator.glue());
            cells.splice(at..=at + surplus, [joined.into()]);
        }
        cells.resize(width, "".into());
        cells
    }
}

/// Divides a cell that ends one row and starts the next, taking the next first cell to be as long as `like`.
fn part_shared_cell(shared: &str, like: &str) -> (String, String) {
    let by_length =
        || shared.split_at_checked(shared.len().checked_sub(like.len())?).filter(|(_, first)| !first.contains(' '));
    let (end, first) = shared.rsplit_once("\\n").or_else(by_length).unwrap_or((shared, ""));
    (end.trim().into(), first.into())
}
