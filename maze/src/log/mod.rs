//! Reads and extends experiment logs.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::experiment::{Experiment, Id, Status};
use crate::metric::{Direction, Metric};
use crate::text;

pub const DEFAULT_NAME: &str = "results.tsv";
const MAX_SECONDARY_COLUMNS: usize = 24;
const OWN_COLUMNS: [&str; 7] = ["status", "description", "category", "id", "parent", "run", "reason"];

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

#[derive(Debug)]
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
    columns: Vec<String>,
}

pub fn read(bytes: &[u8], hints: &Hints) -> Result<Reading, LogError> {
    let text = crate::files::decode(bytes);
    let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
    if header.trim().is_empty() {
        return Ok(Reading { rows: Vec::new(), layout: None, inferred: Vec::new(), warnings: Vec::new() });
    }
    let columns: Vec<String> = header.split('\t').map(|name| name.trim().to_owned()).collect();
    let name = hints.metric.clone().filter(|name| columns.contains(name)).or_else(|| columns.get(1).cloned());
    let (Some(name), Some(direction)) = (name, hints.direction) else {
        return Err(LogError("cannot tell the metric and its direction: set them under [metric] in maze.toml".into()));
    };
    Ok(Layout { metric: Metric { name, direction }, columns }.read_rows(body))
}

impl Layout {
    /// The layout of a new log, whose secondary columns are the baseline's other metrics.
    pub fn new(baseline: &Experiment) -> Self {
        let secondary =
            baseline.metrics.keys().map(String::as_str).filter(|name| *name != "commit" && !OWN_COLUMNS.contains(name));
        let columns = ["commit", &baseline.metric.name]
            .into_iter()
            .chain(secondary.take(MAX_SECONDARY_COLUMNS))
            .chain(OWN_COLUMNS);
        Self { metric: baseline.metric.clone(), columns: columns.map(Into::into).collect() }
    }

    /// The bytes that start a log which so far holds only `tail`: nothing, or blank lines and comments.
    pub fn header(&self, tail: &[u8]) -> Vec<u8> {
        (if tail.is_empty() || tail.ends_with(b"\n") { String::new() } else { "\n".into() }
            + &self.columns.join("\t")
            + "\n")
            .into_bytes()
    }

    /// The bytes to append for an experiment. `tail` is the log's last few bytes, which may lack a line ending.
    pub fn render(&self, experiment: &Experiment, tail: &[u8]) -> Vec<u8> {
        let cell = |column: &String| match column.as_str() {
            "commit" => text::short_commit(&experiment.commit).to_owned(),
            "status" => experiment.status.to_string(),
            "description" => inert(&experiment.description),
            "category" => inert(&experiment.category),
            "id" => experiment.id.to_string(),
            "parent" => experiment.parent.map(|id| id.to_string()).unwrap_or_default(),
            "run" => inert(&experiment.run),
            "reason" => experiment.outcome().to_owned(),
            name if name == experiment.metric.name => {
                experiment.value.map(|value| value.to_string()).unwrap_or_default()
            }
            name => experiment.metrics.get(name).map(f64::to_string).unwrap_or_default(),
        };
        let opening = if tail.is_empty() || tail.ends_with(b"\n") { "" } else { "\n" };
        format!("{opening}{}\n", self.columns.iter().map(cell).collect::<Vec<_>>().join("\t")).into_bytes()
    }

    /// Reads bytes appended after a complete line. `None` means that the whole log must be read again.
    pub fn read_appended(&self, bytes: &[u8]) -> Option<Reading> {
        Some(self.clone().read_rows(std::str::from_utf8(bytes).ok()?))
    }

    fn read_rows(self, body: &str) -> Reading {
        let rows = body.lines().filter(|line| !line.trim().is_empty()).map(|line| self.row(line)).collect();
        Reading { rows, layout: Some(self), inferred: Vec::new(), warnings: Vec::new() }
    }

    fn row(&self, line: &str) -> Row {
        let mut experiment = Experiment { metric: self.metric.clone(), ..Experiment::default() };
        let mut id: Option<Id> = None;
        for (column, cell) in self.columns.iter().zip(line.split('\t').map(str::trim)) {
            let number = cell.parse::<f64>().ok().filter(|value| value.is_finite());
            match column.as_str() {
                "commit" => experiment.commit = text::one_line(cell),
                "status" => experiment.status = cell.parse().unwrap_or_default(),
                "description" => experiment.description = text::one_line(cell),
                "category" => experiment.category = text::one_line(cell),
                "id" => id = cell.parse().ok(),
                "parent" => experiment.parent = cell.parse().ok(),
                "run" => experiment.run = text::one_line(cell),
                "reason" => experiment.reason = cell.parse().ok(),
                name if name == self.metric.name => experiment.value = number,
                name => experiment.metrics.extend(number.map(|value| (name.to_owned(), value))),
            }
        }
        experiment.value = experiment.value.filter(|&value| value != 0.0 || experiment.status != Status::Crash);
        experiment.id = id.unwrap_or_default();
        let numbered = id.is_some() && experiment.reason.is_some();
        let opens_segment = experiment.reason == Some(crate::experiment::Reason::Baseline);
        Row { experiment, numbered, opens_segment, fingerprint: xxh3_64(line.as_bytes()) }
    }
}

/// Text that a spreadsheet will not take for a formula or the start of a quotation.
fn inert(cell: &str) -> String {
    let cell = text::one_line(cell);
    if cell.starts_with(['=', '+', '-', '@', '"']) { format!("'{cell}") } else { cell }
}
