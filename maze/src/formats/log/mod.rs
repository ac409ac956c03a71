//! Reads and extends experiment logs, however they were written and saved.

mod cells;
mod columns;
mod find;
mod infer;
mod jsonl;
mod numbers;
mod placeholders;
mod saving;
mod table;
#[cfg(test)]
mod tests;
mod warnings;
mod words;
mod write;

use serde::{Deserialize, Serialize};

pub use self::find::{existing, find};
use self::infer::Choice;
use self::saving::Saving;
use self::table::Table;
use self::warnings::Warnings;
pub use self::words::direction_of;
use crate::model::experiment::{Experiment, ExperimentId, Reason};
use crate::model::metric::{Direction, Metric};
use crate::text;

pub const DEFAULT_NAME: &str = "results.tsv";
/// A long log is read this many rows at a time. The metric and its direction are inferred from the first such piece.
pub const PIECE_ROWS: usize = 10_000;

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
    /// Whether it calls itself a baseline, after earlier rows.
    is_later_baseline: bool,
    /// A hash of the row's cells, which does not depend on the hints or on how the file was saved.
    pub fingerprint: u64,
}

impl Row {
    /// Takes in maze's own `id` and `reason`, once the status is known.
    fn set_id_and_reason(&mut self, id: Option<u32>, reason: Option<Reason>) {
        let experiment = &mut self.experiment;
        experiment.id = ExperimentId(id.unwrap_or_default().into());
        // A status corrected by hand outweighs the reason that was left beside it.
        experiment.reason = reason.filter(|reason| reason.status() == experiment.status).or(experiment.reason);
        self.numbered = id.is_some() && reason.is_some();
        self.opens_segment = experiment.reason == Some(Reason::Baseline);
    }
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
    /// Whether the last row calls itself a baseline. It opens a segment once another row follows.
    #[serde(default)]
    ends_in_baseline: bool,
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
    /// Whether it is only a further piece of the section before it.
    continues: bool,
}

/// Takes the sections that a reader is done with, before the end of the log.
type Spill<'a> = &'a mut dyn FnMut(Vec<Section>, &mut Warnings);

impl Section {
    fn new(form: LogForm) -> Self {
        Self { form, names: Vec::new(), stated_name: None, stated_direction: None, rows: Vec::new(), continues: false }
    }
}

pub fn read(bytes: &[u8], hints: &Hints) -> Result<Reading, LogError> {
    let mut rows = Vec::new();
    let mut reading = stream(bytes, hints, |piece| rows.extend(piece))?;
    rows.append(&mut reading.rows);
    Ok(Reading { rows, ..reading })
}

/// Hands the rows of a long log to `take`, piece by piece. The reading holds only the last piece.
pub fn stream(bytes: &[u8], hints: &Hints, mut take: impl FnMut(Vec<Row>)) -> Result<Reading, LogError> {
    let (text, saving) = saving::read(bytes)?;
    let mut reader = Reader { hints, saving, lines: count_lines(&text), best: None, reading: Reading::default() };
    let mut warnings = Warnings::default();
    let mut outcome = Ok(());
    let mut spill = |sections, warnings: &mut Warnings| {
        if outcome.is_ok() {
            outcome = reader.add(sections, false, warnings).map(|()| take(std::mem::take(&mut reader.reading.rows)));
        }
    };
    let last = if jsonl::is_jsonl(&text) {
        jsonl::read(&text, 0, &mut warnings, &mut spill)?
    } else {
        table::read(&text, &mut warnings, &mut spill)?
    };
    outcome?;
    reader.add(last, true, &mut warnings)?;
    Ok(Reading { warnings: warnings.finish(), ..reader.reading })
}

/// Gives each section its metric.
struct Reader<'a> {
    hints: &'a Hints,
    saving: Saving,
    lines: usize,
    /// The best value so far in the section, for a table that has no statuses.
    best: Option<f64>,
    reading: Reading,
}

impl Reader<'_> {
    fn add(&mut self, sections: Vec<Section>, ends_log: bool, warnings: &mut Warnings) -> Result<(), LogError> {
        let reading = &mut self.reading;
        let count = sections.len();
        for (number, mut section) in (1..).zip(sections) {
            let has_rows = !section.rows.is_empty();
            let is_last = ends_log && number == count;
            if !has_rows && !is_last {
                continue;
            }
            // A baseline with nothing after it is a closing measurement, and must not hide the results before it.
            let followed = section.rows.len().saturating_sub(usize::from(is_last));
            section.rows[..followed].iter_mut().for_each(|row| row.opens_segment |= row.is_later_baseline);
            let ends_in_baseline = section.rows.last().is_some_and(|row| row.is_later_baseline);
            let placeholder = placeholders::remove(&mut section);
            let choice = match &reading.layout {
                Some(Layout { metric, source, .. }) if section.continues => {
                    Ok(Choice { metric: metric.clone(), source: source.clone(), notes: Vec::new() })
                }
                previous => infer::choose(&section, self.hints, previous.as_ref().map(|layout| &layout.metric)),
            };
            let Choice { metric, source, notes } = match choice {
                Err(_) if !has_rows => break,
                choice => choice?,
            };
            self.best = self.best.filter(|_| section.continues);
            infer::apply(&mut section, &metric, source.as_deref(), &mut self.best, warnings);
            let placeholder =
                placeholder.map(|(name, value)| format!("{} in {name} stands for no value", text::number(value)));
            for note in notes.into_iter().chain(placeholder) {
                if !reading.inferred.contains(&note) {
                    reading.inferred.push(note);
                }
            }
            reading.rows.append(&mut section.rows);
            reading.layout = Some(Layout {
                metric,
                source,
                candidates: section.names,
                form: section.form,
                saving: self.saving,
                lines: self.lines,
                has_rows,
                ends_in_baseline,
            });
        }
        Ok(())
    }
}

impl Layout {
    /// Reads bytes appended after a complete line. `None` means that the whole log must be read again.
    pub fn read_appended(&self, bytes: &[u8]) -> Option<Reading> {
        if bytes.is_empty() {
            return Some(Reading { layout: Some(self.clone()), ..Reading::default() });
        }
        let text = self.saving.decode_appended(bytes).filter(|text| self.has_rows && count_lines(text) < PIECE_ROWS)?;
        let mut warnings = Warnings::default();
        let mut is_long = false;
        let spill: Spill = &mut |_, _| is_long = true;
        let sections = match &self.form {
            LogForm::Table(table) => table::read_appended(table, text, self.lines, &mut warnings, spill)?,
            LogForm::Jsonl => jsonl::read(text, self.lines, &mut warnings, spill).ok()?,
        };
        let [mut section] = <[Section; 1]>::try_from(sections).ok()?;
        let restates = section.stated_name.is_some() || section.stated_direction.is_some();
        // Only other rows can show whether 999 is a result, or whether a baseline opens a segment.
        let has_suspect = |row: &Row| row.experiment.metrics.values().any(|&value| placeholders::is_suspect(value));
        let is_in_doubt =
            |row: &Row| self.ends_in_baseline || row.is_later_baseline || (!row.numbered && has_suspect(row));
        if is_long
            || restates
            || section.rows.iter().any(is_in_doubt)
            || section.names.iter().any(|name| !self.candidates.contains(name))
        {
            return None;
        }
        infer::apply(&mut section, &self.metric, self.source.as_deref(), &mut None, &mut warnings);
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
