//! The `insights` table. Its triggers write the changelog, and refuse to delete.

mod learning;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::{Result, Store};
use crate::knowledge::detectors::Retired;
use crate::knowledge::insights::exchange::{self, ExportedInsight, InsightWithHistory, Plan};
use crate::knowledge::insights::{Change, DETECTOR, Insight, InsightStatus, MAZE, USER};
use crate::model::experiment::Millis;

const COLUMNS: &str = "id, text, status, source, reason, superseded_by, testing, retires, since, created_at";
/// How many of the latest proposals compete for a place in a brief.
const PROPOSALS_CONSIDERED: u32 = 100;
const LAPSED: &str = "lapsed: the search has moved on, and the technique may pay again";

/// Who is changing insights, and why.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    pub who: &'a str,
    pub reason: Option<&'a str>,
}

impl Store {
    pub fn insights(&self) -> Result<Vec<Insight>> {
        select(&self.db, "true", [])
    }

    pub fn insights_for_briefs(&self) -> Result<Vec<Insight>> {
        let latest = "SELECT id FROM insights WHERE status = 'proposed' ORDER BY since DESC LIMIT ?";
        select(&self.db, &format!("status = 'active' OR testing OR id IN ({latest})"), [PROPOSALS_CONSIDERED])
    }

    pub fn insight(&self, id: &str) -> Result<Option<Insight>> {
        Ok(select(&self.db, "id = ?", [id])?.pop())
    }

    pub fn changes(&self, id: &str) -> Result<Vec<Change>> {
        changes(&self.db, id)
    }

    pub fn dossiers(&self) -> Result<Vec<InsightWithHistory>> {
        dossiers(&self.db)
    }

    /// Returns its id. If the same text is already there, that one becomes active.
    pub fn add_insight(&mut self, text: &str, who: &str, now: Millis) -> Result<String> {
        self.change_insights(Author { who, reason: None }, |db| match select(db, "text = ?", [text])?.pop() {
            Some(known) => {
                let active = Insight { status: InsightStatus::Active, reason: None, superseded_by: None, ..known };
                update(db, &active)?;
                Ok(active.id)
            }
            None => {
                let new =
                    Insight { text: text.into(), source: USER.into(), created_at: time(now), ..Insight::default() };
                insert(db, &new)
            }
        })
    }

    /// Applies `change` to each insight as it is now, all or nothing.
    pub fn update_insights(&mut self, author: Author, ids: &[&str], change: impl Fn(&mut Insight)) -> Result<()> {
        self.change_insights(author, |db| {
            for id in ids {
                for mut insight in select(db, "id = ?", [id])? {
                    change(&mut insight);
                    update(db, &insight)?;
                }
            }
            Ok(())
        })
    }

    /// Keeps one insight for each technique that was ever retired. It is active for as long as the technique is.
    pub fn note_retired(&mut self, retired: &[Retired], now: Millis) -> Result<()> {
        // Nearly always nothing has changed, and then the write lock is not needed.
        if retirement_changes(&self.db, retired, now)?.is_empty() {
            return Ok(());
        }
        self.change_insights(Author { who: MAZE, reason: None }, |db| {
            for insight in retirement_changes(db, retired, now)? {
                if insight.id.is_empty() { insert(db, &insight).map(drop)? } else { update(db, &insight)? }
            }
            Ok(())
        })
    }

    pub fn import_insights(&mut self, entries: Vec<ExportedInsight>, who: &str, now: Millis) -> Result<Plan> {
        self.change_insights(Author { who, reason: Some("imported") }, |db| {
            let plan = exchange::plan(entries, &dossiers(db)?, time(now));
            let all = plan
                .added
                .iter()
                .map(|dossier| (dossier, true))
                .chain(plan.updated.iter().map(|dossier| (dossier, false)));
            for ((insight, history), is_new) in all {
                // A history that comes with it is stored as it is, in place of the triggers' entries.
                db.execute("UPDATE change_context SET restoring = ?", [!history.is_empty()])?;
                if is_new {
                    insert(db, insight).map(drop)?
                } else {
                    update(db, insight)?
                }
                for Change { at, by, field, old, new, reason } in history {
                    let row = params![insight.id, field, old, new, reason, by, at.as_millisecond()];
                    db.prepare_cached("INSERT INTO insight_changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?
                        .execute(row)?;
                }
            }
            Ok(plan)
        })
    }

    fn change_insights<T>(&mut self, author: Author, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.change_notes(|db| {
            db.execute("INSERT INTO change_context VALUES (?, ?, 0)", (author.who, author.reason))?;
            let outcome = change(db)?;
            db.execute("DELETE FROM change_context", [])?;
            Ok(outcome)
        })
    }
}

/// The detector's insights that are new, have lapsed or hold again. One that the user has withdrawn stays so.
fn retirement_changes(db: &Connection, retired: &[Retired], now: Millis) -> Result<Vec<Insight>> {
    let mut changes = Vec::new();
    for Retired { technique, why } in retired {
        let text = format!("Diminishing returns from {technique}: {why}");
        match select(db, "retires = ?", [technique])?.pop() {
            None => changes.push(Insight {
                text,
                source: DETECTOR.into(),
                retires: Some(technique.clone()),
                created_at: time(now),
                ..Insight::default()
            }),
            Some(known) if known.reason.as_deref() == Some(LAPSED) => {
                changes.push(Insight { text, status: InsightStatus::Active, reason: None, ..known });
            }
            Some(_) => {}
        }
    }
    for active in select(db, "retires IS NOT NULL AND status = 'active'", [])? {
        if !retired.iter().any(|retired| active.retires.as_ref() == Some(&retired.technique)) {
            changes.push(Insight { status: InsightStatus::Deprecated, reason: Some(LAPSED.into()), ..active });
        }
    }
    Ok(changes)
}

fn time(millis: Millis) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

/// `filter` is SQL written in this module.
fn select(db: &Connection, filter: &str, params: impl Params) -> Result<Vec<Insight>> {
    let mut query =
        db.prepare_cached(&format!("SELECT {COLUMNS} FROM insights WHERE {filter} ORDER BY length(id), id"))?;
    let insight = |row: &rusqlite::Row| {
        Ok(Insight {
            id: row.get(0)?,
            text: row.get(1)?,
            status: row.get::<_, String>(2)?.parse().unwrap_or_default(),
            source: row.get(3)?,
            reason: row.get(4)?,
            superseded_by: row.get(5)?,
            testing: row.get(6)?,
            retires: row.get(7)?,
            since: row.get(8)?,
            created_at: time(row.get(9)?),
        })
    };
    query.query_and_then(params, insight)?.collect()
}

fn changes(db: &Connection, id: &str) -> Result<Vec<Change>> {
    let sql = "SELECT changed_at, changed_by, field, old_value, new_value, reason FROM insight_changes WHERE insight = ? ORDER BY id";
    let change = |row: &rusqlite::Row| {
        Ok(Change {
            at: time(row.get(0)?),
            by: row.get(1)?,
            field: row.get(2)?,
            old: row.get(3)?,
            new: row.get(4)?,
            reason: row.get(5)?,
        })
    };
    db.prepare_cached(sql)?.query_and_then([id], change)?.collect()
}

fn dossiers(db: &Connection) -> Result<Vec<InsightWithHistory>> {
    select(db, "true", [])?
        .into_iter()
        .map(|insight| changes(db, &insight.id).map(|history| (insight, history)))
        .collect()
}

/// Gives it the next id, unless it has one. Returns the id.
fn insert(db: &Connection, insight: &Insight) -> Result<String> {
    let Insight { id, text, status, source, reason, superseded_by, testing, retires, since: _, created_at } = insight;
    let next = "SELECT printf('p%03d', coalesce(max(CAST(substr(id, 2) AS INTEGER)), 0) + 1) FROM insights";
    let id: String = if id.is_empty() { db.query_row(next, [], |row| row.get(0))? } else { id.clone() };
    let since = db
        .query_row("SELECT id + 1 FROM experiments ORDER BY id DESC LIMIT 1", [], |row| row.get::<_, i64>(0))
        .optional()?;
    let row = params![
        id,
        text,
        status.to_string(),
        source,
        reason,
        superseded_by,
        testing,
        retires,
        since.unwrap_or(0),
        created_at.as_millisecond()
    ];
    db.prepare_cached(&format!("INSERT INTO insights ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"))?
        .execute(row)?;
    Ok(id)
}

fn update(db: &Connection, insight: &Insight) -> Result<()> {
    let Insight { id, text, status, source, reason, superseded_by, testing, retires, .. } = insight;
    let sql = "UPDATE insights SET (text, status, source, reason, superseded_by, testing, retires) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?";
    db.prepare_cached(sql)?.execute(params![
        text,
        status.to_string(),
        source,
        reason,
        superseded_by,
        testing,
        retires,
        id
    ])?;
    Ok(())
}
