//! The `insights` table.

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::{Result, Store};
use crate::detectors::Retired;
use crate::experiment::Millis;

#[derive(Clone, Debug, Serialize)]
pub struct Insight {
    pub id: String,
    pub text: String,
    pub status: String,
    /// Who or what wrote it.
    pub source: String,
}

impl Store {
    pub fn insights(&self) -> Result<Vec<Insight>> {
        let mut query = self.db.prepare_cached("SELECT id, text, status, source FROM insights ORDER BY rowid")?;
        let insight = |row: &rusqlite::Row| {
            Ok(Insight { id: row.get(0)?, text: row.get(1)?, status: row.get(2)?, source: row.get(3)? })
        };
        Ok(query.query_map([], insight)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Returns its id, which is the old one if the same text is already there.
    pub fn add_insight(&mut self, text: &str, now: Millis) -> Result<String> {
        self.change_notes(|db| {
            match db.query_row("SELECT id FROM insights WHERE text = ?", [text], |row| row.get(0)).optional()? {
                Some(id) => Ok(id),
                None => insert(db, text, "user", None, now),
            }
        })
    }

    /// Makes an insight of each technique that is retired for the first time.
    pub fn note_retired(&mut self, retired: &[Retired], now: Millis) -> Result<()> {
        let is_new = |db: &Connection, retired: &Retired| -> Result<bool> {
            Ok(!db.prepare_cached("SELECT 1 FROM insights WHERE retires = ?")?.exists([&retired.technique])?)
        };
        for retired in retired {
            if is_new(&self.db, retired)? {
                let text = format!("Diminishing returns from {}: {}", retired.technique, retired.why);
                self.change_notes(|db| {
                    if is_new(db, retired)? {
                        insert(db, &text, "detector", Some(&retired.technique), now).map(drop)
                    } else {
                        Ok(())
                    }
                })?;
            }
        }
        Ok(())
    }
}

fn insert(db: &Connection, text: &str, source: &str, retires: Option<&str>, now: Millis) -> Result<String> {
    let sql = "INSERT INTO insights (id, text, status, source, retires, created_at)
        SELECT printf('p%03d', coalesce(max(CAST(substr(id, 2) AS INTEGER)), 0) + 1), ?, 'active', ?, ?, ? FROM insights RETURNING id";
    Ok(db.query_row(sql, (text, source, retires, now), |row| row.get(0))?)
}
