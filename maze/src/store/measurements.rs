//! The `measurements` table: every run of the benchmark but the holdout's.

use rusqlite::{OptionalExtension, Params};

use super::{Result, Store};
use crate::knowledge::digest::SegmentDigest;
use crate::model::experiment::{Experiment, ExperimentId};
use crate::model::measurement::{Measurement, Purpose};
use crate::studies::compare::{BenchmarkRun, CaseAdvice, Comparison};

impl Store {
    pub fn measurements(&self, id: ExperimentId) -> Result<Vec<Measurement>> {
        self.measured("experiment = ? ORDER BY rowid", [id])
    }

    /// The latest of the runs that made it the champion, and its profile.
    pub fn findings(&self, champion: ExperimentId) -> Result<[Option<Measurement>; 2]> {
        let latest = |purposes: &str| {
            let filter = format!("experiment = ? AND purpose IN ({purposes}) ORDER BY rowid DESC LIMIT 1");
            self.measured(&filter, [champion]).map(|mut runs| runs.pop())
        };
        Ok([latest("'baseline', 'screen', 'confirm'")?, latest("'profile'")?])
    }

    /// The latest runs of a champion in the pairs of its challengers. A later segment may have its commit too.
    pub fn defences(&self, champion: &Experiment) -> Result<Vec<Measurement>> {
        let filter = r#""commit" = ? AND purpose = 'champion'
            AND EXISTS (SELECT 1 FROM experiments WHERE id = experiment AND run = ? AND segment = ?)
            ORDER BY rowid DESC LIMIT 10"#;
        self.measured(filter, (&champion.commit, &champion.run, champion.segment))
    }

    /// The latest experiment that has this commit.
    pub fn experiment_at(&self, commit: &str) -> Result<Option<ExperimentId>> {
        let query = r#"SELECT id FROM experiments WHERE "commit" = ? ORDER BY seq DESC LIMIT 1"#;
        Ok(self.db.query_row(query, [commit], |row| row.get(0)).optional()?)
    }

    /// From the champion against the baseline, on the runs that made each the champion.
    pub fn case_advice(&self, segment: &SegmentDigest) -> Result<CaseAdvice> {
        let Some((baseline, best)) = segment.baseline.as_ref().zip(segment.best.as_ref()) else {
            return Ok(CaseAdvice::default());
        };
        let observed = |id| -> Result<Vec<BenchmarkRun>> {
            let mut runs =
                self.measured("experiment = ? AND purpose IN ('baseline', 'screen', 'confirm') ORDER BY rowid", [id])?;
            if runs.iter().any(|run| run.purpose == Purpose::Confirm) {
                runs.retain(|run| run.purpose == Purpose::Confirm);
            }
            Ok(runs.iter().filter_map(|run| BenchmarkRun::of(run, &segment.metric.name)).collect())
        };
        Ok(CaseAdvice::of(Comparison::of(&segment.metric, &observed(baseline.id)?, &observed(best.id)?, String::new())))
    }

    /// `filter` is SQL written in this file.
    fn measured(&self, filter: &str, params: impl Params) -> Result<Vec<Measurement>> {
        let mut query = self.db.prepare_cached(&format!("SELECT record FROM measurements WHERE {filter}"))?;
        let records = query.query_map(params, |row| row.get::<_, String>(0))?;
        records.map(|record| Ok(serde_json::from_str(&record?)?)).collect()
    }
}
