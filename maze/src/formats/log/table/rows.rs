//! Turns a table's cells into rows, once every line has the header's width.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Table;
use crate::formats::log::cells::{Cells, undo_inert};
use crate::formats::log::columns::Role;
use crate::formats::log::numbers::{self, is_placeholder};
use crate::formats::log::warnings::{Warnings, excerpt};
use crate::formats::log::{LogForm, Row, Section, words};
use crate::model::experiment::{Reason, Status};
use crate::model::metric::Direction;

/// A table and the cells of its rows, each with its line number.
pub struct TableBlock<'a> {
    pub table: Table,
    pub records: Vec<(usize, Cells<'a>)>,
    pub stated_direction: Option<Direction>,
    pub continues: bool,
    pub starts_log: bool,
}

impl TableBlock<'_> {
    /// One section, unless a column says that the metric changes.
    pub fn into_sections(self, warnings: &mut Warnings) -> Vec<Section> {
        let Self { mut table, records, stated_direction, continues, starts_log } = self;
        let numeric: Vec<_> = (0..table.columns.len()).filter(|&at| table.columns[at].role == Role::Number).collect();
        let numbers = || {
            records.iter().flat_map(|(line, cells)| numeric.iter().filter_map(move |&at| Some((*line, cells.get(at)?))))
        };
        numbers().for_each(|(_, cell)| table.marks.observe(cell));
        if let Some((line, cell)) = numbers().find(|(_, cell)| table.marks.leaves_open(cell)) {
            warnings.at(
                line,
                format_args!(
                    "the comma in \"{}\" is read as grouping thousands. If it marks decimals, write a point",
                    excerpt(cell)
                ),
            );
        }
        let mut stretches = vec![(None, Vec::new())];
        let name_at = table.position(Role::MetricName);
        for (index, (number, cells)) in records.into_iter().enumerate() {
            let name =
                name_at.and_then(|at| cells.get(at)).filter(|cell| !is_placeholder(cell)).map(|it| words::clean(it));
            let row = table.row(&cells, number, starts_log && index == 0, warnings);
            match stretches.last_mut() {
                Some((current, rows)) if name.is_none() || current.is_none() || *current == name => {
                    *current = name.or(current.take());
                    rows.push(row);
                }
                _ => stretches.push((name, vec![row])),
            }
        }
        let names = Vec::from_iter(numeric.iter().map(|&at| table.columns[at].name.clone()));
        // A name that never changes is left alone, so that `--metric` can still name the column.
        let changes = stretches.len() > 1;
        let section = |(index, (name, rows)): (usize, (Option<String>, _))| Section {
            names: names.clone(),
            stated_name: name.filter(|_| changes),
            stated_direction: stated_direction.filter(|_| index == 0),
            rows,
            continues: continues && index == 0,
            ..Section::new(LogForm::Table(table.clone()))
        };
        stretches.into_iter().enumerate().map(section).collect()
    }
}

impl Table {
    fn row(&mut self, cells: &Cells, number: usize, is_first: bool, warnings: &mut Warnings) -> Row {
        let mut row = Row::default();
        let mut id = None;
        let mut reason = None;
        let mut crashed = false;
        let status = self.position(Role::Status).and_then(|at| cells.get(at)).map_or("", AsRef::as_ref);
        let is_unjudged = words::outcome(status).is_none();
        let calls_itself_baseline = is_unjudged && cells.iter().any(|cell| words::is_baseline(cell));
        let could_be_baseline = (is_first || calls_itself_baseline) && self.has_number(cells);
        let experiment = &mut row.experiment;
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            let text = || {
                if self.separator.is_blank() && cell == "-" { String::new() } else { words::clean(undo_inert(cell)) }
            };
            if !cell.is_empty() {
                row.fingerprint = xxh3_64_with_seed(cell.as_bytes(), row.fingerprint);
            }
            match column.role {
                Role::Commit => {
                    experiment.commit = if cell.starts_with('`') { text().replace('`', "") } else { text() }
                }
                Role::Status => words::set_status(experiment, cell, could_be_baseline, warnings),
                Role::Health => crashed = words::outcome(cell).is_some_and(|(status, _)| status == Status::Crash),
                Role::Description => experiment.description = text(),
                Role::Category => experiment.category = text(),
                Role::Id => id = cell.parse::<u32>().ok(),
                Role::Parent => experiment.parent = cell.parse().ok(),
                Role::Run => experiment.run = text(),
                Role::Reason => reason = cell.parse::<Reason>().ok(),
                Role::Number => match self.marks.parse(cell).or_else(|| numbers::compound(cell)) {
                    Some((value, unit)) => {
                        let value = column.in_own_unit(value, unit).unwrap_or_else(|| {
                            let cell = excerpt(cell);
                            let name = &column.name;
                            warnings
                                .at(number, format_args!("\"{cell}\" is not in the unit of column {name}; check it"));
                            value
                        });
                        if value.is_finite() && !experiment.metrics.contains_key(&column.name) {
                            experiment.metrics.insert(column.name.clone(), value);
                        }
                    }
                    None if cell.is_empty() || is_placeholder(cell) => {}
                    None => warnings.at(
                        number,
                        format_args!(
                            "\"{}\" in column {} is not a number, so it has no value",
                            excerpt(cell),
                            column.name
                        ),
                    ),
                },
                Role::Counter | Role::Timestamp | Role::MetricName | Role::Other => {}
            }
        }
        if crashed {
            experiment.status = Status::Crash;
        }
        let is_baseline = experiment.status == Status::Keep && (calls_itself_baseline || words::is_baseline(status));
        row.is_later_baseline = is_baseline && !is_first;
        row.set_id_and_reason(id, reason);
        row
    }
}
