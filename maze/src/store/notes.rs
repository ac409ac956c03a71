//! What people and workers write down: insights, the strategy and ideas.
//!
//! The log cannot bring these back, so every change also rewrites an export that a new database is filled from.

use std::path::Path;

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params_from_iter};
use serde_json::{Map, Value};

use super::{Result, Store, StoreError, set_state, state};
use crate::files::{self, Durability};
use crate::model::event::Idea;
use crate::model::experiment::{ExperimentId, Millis};

const TABLES: [&str; 5] = ["insights", "insight_changes", "observations", "strategy", "ideas"];
const RESTORED: &str = "notes restored";

impl Store {
    /// Names the export, and fills a new database from it.
    pub fn keep_notes_in(&mut self, export: &Path) -> Result<()> {
        self.export = Some(export.into());
        if state::<bool>(&self.db, RESTORED)?.is_some() {
            return Ok(());
        }
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let (None, Some(json)) = (state::<bool>(&transaction, RESTORED)?, files::if_present(std::fs::read(export))?)
        {
            let tables =
                serde_json::from_slice(&json).map_err(|cause| StoreError::Export { path: export.into(), cause })?;
            transaction.execute("INSERT INTO change_context VALUES ('', NULL, 1)", [])?;
            restore(&transaction, &tables)?;
            transaction.execute("DELETE FROM change_context", [])?;
        }
        set_state(&transaction, RESTORED, &true)?;
        Ok(transaction.commit()?)
    }

    /// Runs `change`, then writes the export while it still holds the write lock, so that exports cannot cross.
    pub(super) fn change_notes<T>(&mut self, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if self.is_stand_in {
            return Err(StoreError::Unwritable);
        }
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let outcome = change(&transaction)?;
        if let Some(export) = &self.export {
            export.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            files::replace(export, &serde_json::to_vec_pretty(&dump(&transaction)?)?, Durability::Flushed)?;
        }
        transaction.commit()?;
        Ok(outcome)
    }

    /// The latest strategy, unless that was set to nothing.
    pub fn strategy(&self) -> Result<Option<String>> {
        let latest =
            self.db.query_row("SELECT text FROM strategy ORDER BY id DESC LIMIT 1", [], |row| row.get(0)).optional()?;
        Ok(latest.filter(|text: &String| !text.is_empty()))
    }

    pub fn set_strategy(&mut self, text: &str, now: Millis) -> Result<()> {
        self.change_notes(|db| {
            Ok(db.execute("INSERT INTO strategy (text, created_at) VALUES (?, ?)", (text, now)).map(drop)?)
        })
    }

    /// Ideas that no experiment has taken yet, oldest first.
    pub fn backlog(&self) -> Result<Vec<Idea>> {
        let mut query = self.db.prepare_cached("SELECT id, text FROM ideas WHERE taken_by IS NULL ORDER BY id")?;
        Ok(query
            .query_map([], |row| Ok(Idea { id: row.get(0)?, text: row.get(1)? }))?
            .collect::<rusqlite::Result<_>>()?)
    }

    /// An idea that is already waiting is not added again.
    pub fn add_ideas(&mut self, texts: &[String], now: Millis) -> Result<()> {
        let insert = "INSERT INTO ideas (text, created_at) SELECT ?1, ?2
            WHERE NOT EXISTS (SELECT 1 FROM ideas WHERE text = ?1 AND taken_by IS NULL)";
        self.change_notes(|db| texts.iter().try_for_each(|text| Ok(db.execute(insert, (text, now)).map(drop)?)))
    }

    pub fn take_idea(&mut self, idea: i64, experiment: ExperimentId) -> Result<()> {
        self.change_notes(|db| {
            Ok(db.execute("UPDATE ideas SET taken_by = ? WHERE id = ?", (experiment, idea)).map(drop)?)
        })
    }
}

fn dump(db: &Connection) -> Result<Map<String, Value>> {
    let table = |name: &str| -> Result<(String, Value)> {
        let mut query = db.prepare(&format!("SELECT * FROM {name} ORDER BY id"))?;
        let columns: Vec<String> = query.column_names().map(Into::into).collect();
        let rows = query.query_map([], |row| {
            let cell = |(index, column): (usize, &String)| Ok((column.clone(), to_json(row.get(index)?)));
            columns.iter().enumerate().map(cell).collect::<rusqlite::Result<Map<_, _>>>()
        })?;
        Ok((name.into(), rows.collect::<rusqlite::Result<Value>>()?))
    };
    TABLES.into_iter().map(table).collect()
}

fn restore(db: &Connection, tables: &Map<String, Value>) -> Result<()> {
    for table in TABLES {
        let known: Vec<String> =
            db.prepare(&format!("SELECT * FROM {table}"))?.column_names().map(Into::into).collect();
        for row in tables.get(table).and_then(Value::as_array).into_iter().flatten() {
            // Column names come from the schema, never from the file.
            let (columns, cells): (Vec<&str>, Vec<Sql>) =
                known.iter().filter_map(|name| Some((name.as_str(), to_sql(row.get(name)?)))).unzip();
            let insert =
                format!("INSERT INTO {table} ({}) VALUES ({})", columns.join(","), vec!["?"; cells.len()].join(","));
            db.prepare_cached(&insert)?.execute(params_from_iter(cells))?;
        }
    }
    Ok(())
}

fn to_json(cell: Sql) -> Value {
    match cell {
        Sql::Integer(number) => number.into(),
        Sql::Real(number) => number.into(),
        Sql::Text(text) => text.into(),
        Sql::Null | Sql::Blob(_) => Value::Null,
    }
}

fn to_sql(cell: &Value) -> Sql {
    let number = || cell.as_i64().map(Sql::Integer).or(cell.as_f64().map(Sql::Real));
    cell.as_str().map(|text| Sql::Text(text.into())).or_else(number).unwrap_or(Sql::Null)
}
