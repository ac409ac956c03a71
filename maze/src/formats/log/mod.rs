//! Reads and extends experiment logs, however they were written and saved.

mod cells;
mod columns;
mod find;
mod infer;
mod jsonl;
mod numbers;
mod saving;
mod table;
#[cfg(test)]
mod tests;
mod warnings;
mod words;
mod write;

use serde::{Deserialize, Serialize};

pub use self::find::find;
use self::infer::Choice;
use self::saving::Saving;
use self::table::Table;
use self::warnings::Warnings;
pub use self::words::direction_of;
use crate::model::experiment::Experiment;
use crate::model::metric::{Direction, Metric};

pub const DEFAULT_NAME: &str = "results.tsv";

/// What the user or the settings say about a log. It overrides inference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hints {
    pub metric: Option<String>,
    pub direction: Option<Direction>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LogError(pub String);

/// One row of a log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// What the row states. `category` is empty unless the log gives one; `id`, `parent` and `run` mean something
    /// only if `numbered`; `segment`, `techniques` and `detail` are never set.
    pub experiment: Experiment,
    /// Whether the row has maze's own `id`, `parent`, `run` and `reason` columns, filled in.
    pub numbered: bool,
    pub opens_segment: bool,
    /// A hash of the row's cells, which does not depend on the hints or on how the file was saved.
    pub fingerprint: u64,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub rows: Vec<Row>,
    /// Absent when the file holds no header yet.
    pub layout: Option<Layout>,
    /// What was inferred and from what, in a sentence or two.
    pub inferred: Vec<String>,
    pub warnings: Vec<String>,
}

/// How a log is written: enough to read appended rows and to add rows in the same form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub metric: Metric,
    /// The column or key that holds the metric.
    source: Option<String>,
    candidates: Vec<String>,
    form: LogForm,
    saving: Saving,
    lines: usize,
    /// Whether the metric was chosen with rows to look at.
    has_rows: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum LogForm {
    Table(Table),
    Jsonl,
}

/// The rows under one header or config line. Until a metric is chosen, all their numbers are in `metrics`.
struct Section {
    form: LogForm,
    /// The names of the numeric columns, in the log's order.
    names: Vec<String>,
    stated_name: Option<String>,
    stated_direction: Option<Direction>,
    rows: Vec<Row>,
}

impl Section {
    fn new(form: LogForm) -> Self {
        Self { form, names: Vec::new(), stated_name: None, stated_direction: None, rows: Vec::new() }
    }
}

pub fn read(bytes: &[u8], hints: &Hints) -> Result<Reading, LogError> {
    let (text, saving) = saving::read(bytes)?;
    let mut warnings = Warnings::default();
    let sections =
        if jsonl::is_jsonl(&text) { jsonl::read(&text, 0, &mut warnings)? } else { table::read(&text, &mut warnings)? };
    let (mut reading, lines, last) = (Reading::default(), count_lines(&text), sections.len().saturating_sub(1));
    for (index, mut section) in sections.into_iter().enumerate() {
        let has_rows = !section.rows.is_empty();
        if !has_rows && index < last {
            continue;
        }
        let previous = reading.layout.as_ref().map(|layout| &layout.metric);
        let Choice { metric, source, notes } = match infer::choose(&section, hints, previous) {
            Ok(choice) => choice,
            Err(_) if !has_rows => break,
            Err(error) => return Err(error),
        };
        infer::apply(&mut section, &metric, source.as_deref(), &mut warnings);
        for note in notes {
            if !reading.inferred.contains(&note) {
                reading.inferred.push(note);
            }
        }
        if reading.rows.is_empty() {
            reading.rows = section.rows;
        } else {
            reading.rows.append(&mut section.rows);
        }
        let (candidates, form) = (section.names, section.form);
        reading.layout = Some(Layout { metric, source, candidates, form, saving, lines, has_rows });
    }
    reading.warnings = warnings.finish();
    Ok(reading)
}

impl Layout {
    /// Reads bytes appended after a complete line. `None` means that the whole log must be read again.
    pub fn read_appended(&self, bytes: &[u8]) -> Option<Reading> {
        if bytes.is_empty() {
            return Some(Reading { layout: Some(self.clone()), ..Reading::default() });
        }
        let text = self.saving.decode_appended(bytes).filter(|_| self.has_rows)?;
        let mut warnings = Warnings::default();
        let sections = match &self.form {
            LogForm::Table(table) => table::read_appended(table, text, self.lines, &mut warnings)?,
            LogForm::Jsonl => jsonl::read(text, self.lines, &mut warnings).ok()?,
        };
        let [mut section] = <[Section; 1]>::try_from(sections).ok()?;
        let restates = section.stated_name.is_some() || section.stated_direction.is_some();
        if restates || section.names.iter().any(|name| !self.candidates.contains(name)) {
            return None;
        }
        infer::apply(&mut section, &self.metric, self.source.as_deref(), &mut warnings);
        let layout = Self { form: section.form, lines: self.lines + count_lines(text), ..self.clone() };
        Some(Reading { rows: section.rows, layout: Some(layout), inferred: Vec::new(), warnings: warnings.finish() })
    }

    /// Whether the log holds a metric of this name, in any case.
    pub fn has_metric(&self, name: &str) -> bool {
        self.metric_candidates().iter().any(|candidate| words::same_name(candidate, name))
    }

    /// The metric, then the other numeric columns.
    pub fn metric_candidates(&self) -> Vec<String> {
        let others = self.candidates.iter().filter(|name| !words::same_name(name, &self.metric.name));
        self.source.as_ref().map(|_| &self.metric.name).into_iter().chain(others).cloned().collect()
    }
}

fn count_lines(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}
