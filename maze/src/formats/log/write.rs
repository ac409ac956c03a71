//! Writes rows in the form that a log already has.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::cells::{Separator, inert};
use super::columns::{Column, OWN_COLUMNS, Role};
use super::saving::Saving;
use super::table::Table;
use super::words::{clean, same_name};
use super::{Layout, LogForm};
use crate::model::experiment::{Experiment, Millis, Reason, Status};
use crate::text;

const MAX_SECONDARY_COLUMNS: usize = 24;
/// The last moment that has a four-digit year.
const LATEST: Millis = 253_402_300_799_000;

impl Layout {
    /// The layout of a new log, whose secondary columns are the baseline's other metrics.
    pub fn new(baseline: &Experiment) -> Self {
        let metric = baseline.metric.clone();
        let is_taken =
            |name: &str| name == "commit" || name == metric.name || OWN_COLUMNS.iter().any(|(own, _)| *own == name);
        let secondary = baseline.metrics.keys().filter(|name| !is_taken(name)).take(MAX_SECONDARY_COLUMNS);
        let candidates: Vec<_> = [&metric.name].into_iter().chain(secondary).map(|name| clean(name)).collect();
        let numbers = candidates.iter().map(|name| (name.as_str(), Role::Number));
        let columns = [("commit", Role::Commit)].into_iter().chain(numbers).chain(OWN_COLUMNS);
        let form =
            LogForm::Table(Table::new(Separator::Tab, columns.map(|(name, role)| Column::new(name, role)).collect()));
        let source = candidates.first().cloned();
        Self {
            metric,
            source,
            candidates,
            form,
            saving: Saving::default(),
            lines: 1,
            has_rows: false,
            ends_in_baseline: false,
        }
    }

    /// The bytes that start a log which so far holds only `tail`: nothing, or blank lines and comments.
    pub fn header(&self, tail: &[u8]) -> Vec<u8> {
        let LogForm::Table(table) = &self.form else { return Vec::new() };
        let names: Vec<_> = table.columns.iter().map(|column| column.name.clone()).collect();
        self.saving.append(&[table.separator.join(&names, table.quote_all)], tail)
    }

    /// The bytes to append for an experiment. `tail` is the log's last few bytes, which may lack a line ending.
    pub fn render(&self, experiment: &Experiment, tail: &[u8]) -> Vec<u8> {
        let lines = match &self.form {
            LogForm::Table(table) => vec![self.table_row(table, experiment)],
            LogForm::Jsonl => json_lines(experiment),
        };
        self.saving.append(&lines, tail)
    }

    fn table_row(&self, table: &Table, experiment: &Experiment) -> String {
        let name = &experiment.metric.name;
        let holder = self.source.as_ref().filter(|_| same_name(&self.metric.name, name)).unwrap_or(name);
        let holds_value = |column: &Column| column.role == Role::Number && same_name(&column.name, holder);
        let mut description = clean(&experiment.description);
        if let Some(value) = experiment.value.filter(|_| !table.columns.iter().any(holds_value)) {
            description = format!("{description} [{}={value}]", clean(name)).trim_start().into();
        }
        let number = |value: Option<&f64>| {
            let digits = value.filter(|value| value.is_finite()).map(f64::to_string).unwrap_or_default();
            if table.marks.uses_comma() { digits.replace('.', ",") } else { digits }
        };
        let cell = |column: &Column| match column.role {
            Role::Commit => inert(clean(text::short_commit(&experiment.commit))),
            Role::Status => match column.flags() {
                Some([yes, no]) => if experiment.status == Status::Keep { yes } else { no }.into(),
                None => experiment.status.to_string(),
            },
            Role::Health => if experiment.status == Status::Crash { "crash" } else { "ok" }.into(),
            Role::Description => inert(description.clone()),
            Role::Category => inert(clean(&experiment.category)),
            Role::MetricName => inert(clean(name)),
            Role::Id => experiment.id.to_string(),
            Role::Counter => experiment.id.0.saturating_add(i64::from(column.example == "1")).to_string(),
            Role::Parent => experiment.parent.map(|id| id.to_string()).unwrap_or_default(),
            Role::Run => inert(clean(&experiment.run)),
            Role::Reason => inert(clean(experiment.outcome())),
            Role::Timestamp => finished_at(experiment).map(|time| timestamp(time, &column.example)).unwrap_or_default(),
            Role::Number if holds_value(column) => number(experiment.value.as_ref()),
            Role::Number => number(experiment.metrics.get(&column.name)),
            Role::Other => String::new(),
        };
        table.separator.join(&table.columns.iter().map(cell).collect::<Vec<_>>(), table.quote_all)
    }
}

fn json_lines(experiment: &Experiment) -> Vec<String> {
    let Experiment { metric, id, parent, run, .. } = experiment;
    let config = (experiment.reason == Some(Reason::Baseline)).then(|| {
        json!({"type": "config", "name": run, "metricName": metric.name, "metricUnit": "", "bestDirection": metric.direction})
    });
    let status =
        if experiment.reason == Some(Reason::ChecksFailed) { "checks_failed" } else { experiment.status.into() };
    let row = json!({
        "run": id.next(),
        "commit": text::short_commit(&experiment.commit),
        "metric": experiment.value.map_or_else(|| json!((experiment.status == Status::Crash).then_some(0)), |value| json!(value)),
        "metrics": experiment.metrics,
        "status": status,
        "description": clean(&experiment.description),
        "timestamp": finished_at(experiment).unwrap_or_default(),
        "segment": experiment.segment,
        "confidence": null,
        "category": experiment.category,
        "maze": {"id": id, "parent": parent, "run": run, "reason": experiment.reason},
    });
    config.iter().chain([&row]).map(ToString::to_string).collect()
}

fn finished_at(experiment: &Experiment) -> Option<Millis> {
    experiment.detail.as_ref().map(|detail| detail.finished_at.clamp(0, LATEST))
}

/// A time in UTC, shaped like `example`.
fn timestamp(time: Millis, example: &str) -> String {
    let iso = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(time.unsigned_abs())).to_string();
    match example.parse::<f64>() {
        Ok(epoch) if epoch > 1e11 => time.to_string(),
        Ok(_) => (time / 1000).to_string(),
        Err(_) if example.len() == "2000-01-01".len() => iso.chars().take(example.len()).collect(),
        Err(_) if example.contains(' ') => iso.replace('T', " ").replace('Z', ""),
        Err(_) => iso,
    }
}
