//! Stores the evidence about insights, and carries out what follows from it.

use rusqlite::params;

use super::{Author, insert, select, time};
use crate::knowledge::categories::CategorySet;
use crate::knowledge::insights::claim::Claim;
use crate::knowledge::insights::evidence::{Linker, nearest};
use crate::knowledge::insights::standing::Standing;
use crate::knowledge::insights::{
    Insight, InsightStatus, MAZE, Records, Relation, Ruling, Stance, TriedIdea, WORKER, WorkerObservation,
};
use crate::model::experiment::{ExperimentId, Millis};
use crate::store::{Result, Store, rows, set_state, state};

/// Evidence is drawn from this many of the latest experiments, so that weighing it does not slow a long run.
const WINDOW: u32 = 2000;
const OBSERVED_UP_TO: &str = "observed up to";

impl Store {
    pub fn records(&self, categories: CategorySet) -> Result<Records> {
        let latest = rows::select(&self.db, "seq > (SELECT max(seq) FROM experiments) - ?", [WINDOW])?;
        let observation = |row: &rusqlite::Row| {
            let stance = row.get::<_, String>(3)?.parse().unwrap_or(Stance::Proposes);
            Ok(WorkerObservation {
                experiment: row.get(0)?,
                text: row.get(1)?,
                insight: row.get(2)?,
                stance,
                likeness: row.get(4)?,
            })
        };
        let ruling = |row: &rusqlite::Row| {
            let relation = row.get::<_, String>(2)?.parse().unwrap_or(Relation::Unrelated);
            Ok(Ruling {
                insight: row.get(0)?,
                experiment: row.get(1)?,
                relation,
                confidence: row.get(3)?,
                judge: row.get(4)?,
            })
        };
        let observations = "SELECT experiment, text, insight, stance, likeness FROM observations ORDER BY id";
        let rulings = "SELECT insight, experiment, relation, confidence, judge FROM rulings JOIN insights ON id = insight AND text = wording";
        Ok(Records {
            insights: self.insights()?,
            observations: self
                .db
                .prepare_cached(observations)?
                .query_and_then([], observation)?
                .collect::<Result<_>>()?,
            rulings: self.db.prepare_cached(rulings)?.query_and_then([], ruling)?.collect::<Result<_>>()?,
            attempts: latest.into_iter().filter_map(|entry| TriedIdea::of(entry.experiment)).collect(),
            categories,
        })
    }

    /// `wording` is the insight's text that the judge saw.
    pub fn add_ruling(&self, ruling: &Ruling, wording: &str) -> Result<()> {
        let Ruling { insight, experiment, relation, confidence, judge } = ruling;
        let row = params![insight, experiment, wording, relation.to_string(), confidence, judge];
        Ok(self.db.execute("INSERT OR REPLACE INTO rulings VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)?)
    }

    /// Grows with each ruling. Unlike the notes, rulings are in no file whose change would show them.
    pub fn rulings_version(&self) -> Result<i64> {
        Ok(self.db.query_row("SELECT coalesce(max(rowid), 0) FROM rulings", [], |row| row.get(0))?)
    }

    /// Links each new `INSIGHT:` line to an insight, or proposes it as one. Doing so again changes nothing.
    pub fn take_observations(&mut self, now: Millis) -> Result<()> {
        let after = "detail IS NOT NULL AND seq > coalesce((SELECT seq FROM experiments WHERE id = ?), -1)";
        let new = rows::select(&self.db, after, [state::<ExperimentId>(&self.db, OBSERVED_UP_TO)?])?;
        let lines = |entry: &'_ rows::Entry| {
            entry.experiment.detail.iter().flat_map(|detail| detail.insights.observed.clone()).collect::<Vec<_>>()
        };
        let observed: Vec<_> =
            new.iter().flat_map(|entry| lines(entry).into_iter().map(|text| (entry.experiment.id, text))).collect();
        self.observe(observed, now)?;
        new.last().map_or(Ok(()), |last| set_state(&self.db, OBSERVED_UP_TO, &last.experiment.id))
    }

    /// The same for lessons that are in no experiment's record. Each is filed under the experiment beside it.
    pub fn observe(&mut self, observed: Vec<(ExperimentId, String)>, now: Millis) -> Result<()> {
        if observed.is_empty() {
            return Ok(());
        }
        self.change_insights(Author { who: WORKER, reason: None }, |db| {
            let with_claim = |insight: Insight| (insight.clone(), Claim::of(&insight.text));
            let mut known: Vec<_> = select(db, "true", [])?.into_iter().map(with_claim).collect();
            let already_observed = "SELECT 1 FROM observations WHERE experiment = ? AND text = ?";
            for (experiment, text) in observed {
                if db.prepare_cached(already_observed)?.exists((experiment, &text))? {
                    continue;
                }
                let (id, stance, likeness) = match nearest(&text, &known) {
                    Some((insight, stance, likeness)) => (insight.id.clone(), stance, likeness),
                    None => {
                        db.execute("UPDATE change_context SET reason = ?", [format!("observed in #{experiment}")])?;
                        let proposal = Insight {
                            text: text.clone(),
                            status: InsightStatus::Proposed,
                            source: WORKER.into(),
                            created_at: time(now),
                            ..Insight::default()
                        };
                        let id = insert(db, &proposal)?;
                        known.push(with_claim(Insight { id: id.clone(), ..proposal }));
                        (id, Stance::Proposes, 1.0)
                    }
                };
                let row = (experiment, text, id, stance.to_string(), likeness);
                db.execute("INSERT INTO observations VALUES (NULL, ?, ?, ?, ?, ?)", row)?;
            }
            Ok(())
        })
    }

    /// Activates what the evidence supports, deprecates what does harm, and ends tests that have their answer. Returns
    /// a sentence about each change.
    pub fn settle_insights(&mut self, categories: CategorySet) -> Result<Vec<String>> {
        if !self.insights_for_briefs()?.iter().any(Insight::is_for_briefs) {
            return Ok(Vec::new());
        }
        let records = self.records(categories)?;
        let linker = Linker::new(&records);
        let mut settled = Vec::new();
        for insight in records.insights.iter().filter(|insight| insight.is_for_briefs()) {
            let Some((changed, why)) = Standing::of(insight, &linker).consequence() else { continue };
            // Someone has restored it since maze last threw it out, and they have the last word.
            let was_overruled = self
                .changes(&insight.id)?
                .iter()
                .any(|change| change.by == MAZE && change.new.as_deref() == Some("deprecated"));
            if changed.is_live() || !was_overruled || insight.testing {
                let apply = |current: &mut Insight| {
                    if current == insight {
                        *current = changed.clone()
                    }
                };
                self.update_insights(Author { who: MAZE, reason: Some(&why) }, &[&insight.id], apply)?;
                settled.push(format!("Insight {} is {}, because {why}", changed.id, changed.status));
            }
        }
        Ok(settled)
    }
}
