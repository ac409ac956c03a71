//! The `experiments` table, row by row.

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, Params, params};

use super::Result;
use crate::model::experiment::{Experiment, ExperimentId};
use crate::model::metric::Metric;

/// An experiment, with what it takes to recognise its row in the log again.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub experiment: Experiment,
    pub in_log: bool,
    pub fingerprint: u64,
    pub opens_segment: bool,
    pub category_stated: bool,
}

impl Entry {
    /// The experiment, if maze ran it.
    pub fn own(&self) -> Option<&Experiment> {
        self.experiment.detail.is_some().then_some(&self.experiment)
    }
}

const COLUMNS: &str = r#"id, run, segment, parent, "commit", metric, direction, value, status, reason, status_word,
    category, techniques, description, metrics, detail, in_log, fingerprint, opens_segment, category_stated, logged_why"#;

/// Puts the entries after the first `count` rows of the table.
pub fn insert(db: &Connection, entries: &[Entry], count: usize) -> Result<()> {
    let mut insert =
        db.prepare_cached(&format!("INSERT INTO experiments (seq, {COLUMNS}) VALUES (?{})", ",?".repeat(21)))?;
    for (seq, entry) in (count as i64 + 1..).zip(entries) {
        let experiment = &entry.experiment;
        insert.execute(params![
            seq,
            experiment.id,
            experiment.run,
            experiment.segment,
            experiment.parent,
            experiment.commit,
            experiment.metric.name,
            <&str>::from(experiment.metric.direction),
            experiment.value,
            <&str>::from(experiment.status),
            experiment.reason.map(<&str>::from),
            experiment.status_word,
            experiment.category,
            experiment.techniques.join(" "),
            experiment.description,
            serde_json::to_string(&experiment.metrics)?,
            experiment.detail.as_ref().map(serde_json::to_string).transpose()?,
            entry.in_log,
            entry.fingerprint as i64,
            entry.opens_segment,
            entry.category_stated,
            experiment.logged_why,
        ])?;
    }
    Ok(())
}

/// `filter` is SQL written in this crate; every value goes through `params`.
pub fn select(db: &Connection, filter: &str, params: impl Params) -> Result<Vec<Entry>> {
    let mut query = db.prepare_cached(&format!("SELECT {COLUMNS} FROM experiments WHERE {filter} ORDER BY seq"))?;
    query.query_and_then(params, entry)?.collect()
}

fn entry(row: &rusqlite::Row) -> Result<Entry> {
    let text = |index| row.get::<_, String>(index);
    let optional = |index| row.get::<_, Option<String>>(index);
    let experiment = Experiment {
        id: row.get(0)?,
        run: text(1)?,
        segment: row.get(2)?,
        parent: row.get(3)?,
        commit: text(4)?,
        metric: Metric { name: text(5)?, direction: text(6)?.parse().unwrap_or_default() },
        value: row.get(7)?,
        status: text(8)?.parse().unwrap_or_default(),
        reason: optional(9)?.and_then(|reason| reason.parse().ok()),
        status_word: optional(10)?,
        logged_why: optional(20)?,
        category: text(11)?,
        techniques: text(12)?.split_whitespace().map(Into::into).collect(),
        settings: Vec::new(),
        description: text(13)?,
        metrics: serde_json::from_str(&text(14)?)?,
        detail: optional(15)?.map(|json| serde_json::from_str(&json)).transpose()?,
    };
    Ok(Entry {
        experiment,
        in_log: row.get(16)?,
        fingerprint: row.get::<_, i64>(17)? as u64,
        opens_segment: row.get(18)?,
        category_stated: row.get(19)?,
    })
}

impl ToSql for ExperimentId {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(target)
    }
}

impl FromSql for ExperimentId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
