//! Everything that must hold before a worker starts: a branch, something to edit, and a measured baseline.

use std::path::PathBuf;

use anyhow::{Result, bail};
use maze_core::categories::BASELINE;
use maze_core::experiment::{Detail, Experiment, Reason, Verdict};
use maze_core::gate::Gate;
use maze_core::journal::{Event, Purpose, SegmentStart};
use maze_core::text;

use super::Coordinator;
use super::draft::Draft;
use crate::error::refuse;
use crate::measure::Sample;
use crate::repo::branch_name;

impl Coordinator {
    /// Measures a baseline, unless the run already has one that is still comparable.
    pub(super) async fn establish_baseline(&self, head: &str) -> Result<()> {
        let moved_to = self.find_branch().await?;
        let (is_new, champion, start) =
            (self.segment().golden_path.is_empty(), self.champion(), self.segment().start.clone());
        self.warn_about_uncommitted_edits(is_new).await?;
        let (commit, description) = match moved_to {
            _ if is_new => (head.to_owned(), "baseline".to_owned()),
            Some(tip) => (tip, format!("new baseline: {} was moved", branch_name(&self.run))),
            None if start.conditions != self.project.settings.conditions() => {
                (champion.commit, "new baseline: the benchmark or the metric changed".into())
            }
            None => {
                self.note(format!("Resuming run {} from #{}", self.run, champion.id));
                self.check_can_propose(&champion.commit).await?;
                return self.advance_branch().await;
            }
        };
        self.check_can_propose(&commit).await?;
        self.open_segment(&commit, description, if is_new { head } else { &start.head }).await
    }

    async fn warn_about_uncommitted_edits(&self, is_new: bool) -> Result<()> {
        let mut edited = self.repo.uncommitted().await?;
        edited.retain(|path| !self.project.is_bookkeeping(path));
        if !edited.is_empty() {
            let origin =
                if is_new { "starts from HEAD".into() } else { format!("goes on from {}", branch_name(&self.run)) };
            self.warn(format!("the run {origin}, without your uncommitted edits to {}", list(&edited)));
        }
        Ok(())
    }

    async fn check_can_propose(&self, commit: &str) -> Result<()> {
        let edit = &self.project.settings.edit;
        match self.repo.files(commit, edit).await {
            Err(error) => refuse!("`edit` is not a list of paths in this repository: {error}"),
            Ok(files) if files.is_empty() => {
                self.warn(format!(
                    "`edit` ({}) matches no committed file, so workers can only add files",
                    edit.join(", ")
                ));
            }
            Ok(_) => {}
        }
        self.tuner_for(commit).await?.map_or(Ok(()), |tuner| tuner.check_has_knobs())
    }

    /// Nothing is journalled until every run has succeeded, so a broken baseline uses no id and leaves no row.
    async fn open_segment(&self, commit: &str, description: String, head: &str) -> Result<()> {
        let (id, started_at) = (self.ledger.borrow().next_id(), crate::now());
        self.note(format!("Measuring the baseline at {}", text::short_commit(commit)));
        let (mut records, mut samples, mut costs) = (Vec::new(), Vec::new(), Vec::new());
        while self.policy().needs_another_baseline_run(&costs) {
            let measured = self.bench.measure(id, commit, Purpose::Baseline).await?;
            let sample = self.usable_baseline(measured.result, &measured.record.log)?;
            costs.push(self.cost(sample.value));
            samples.push(sample);
            records.push(measured.record);
        }
        let gate = Gate::calibrated(&costs);
        let why = match gate.sd() {
            _ if costs.len() == 1 => "measured once".into(),
            0.0 => format!("{} runs gave the same value", costs.len()),
            sd => format!(
                "the mean of {} runs, which vary by {} (one standard deviation)",
                costs.len(),
                text::significant(sd, 2)
            ),
        };
        let conditions = self.project.settings.conditions();
        let (run, metric) = (self.run.clone(), conditions.metric.clone());
        let mut draft = Draft {
            experiment: Experiment {
                id,
                run,
                metric,
                description,
                commit: commit.into(),
                category: BASELINE.into(),
                ..Experiment::default()
            },
            detail: Detail { started_at, noise: (costs.len() > 1).then(|| gate.sd()), ..Detail::default() },
            opens: Some(SegmentStart {
                conditions,
                head: head.into(),
                branch_before: self.branch_tip.borrow().clone(),
                costs,
            }),
            ..Draft::default()
        };
        draft.set_sample(Sample::summarise(self.cost(gate.reference()), &samples));
        self.repo.pin(&self.run, id, "", commit).await?;
        records.into_iter().try_for_each(|record| self.record(Event::Measured(record)))?;
        self.conclude(draft, Verdict::new(Reason::Baseline, why)).await
    }

    fn usable_baseline(&self, result: Result<Sample, Verdict>, log: &str) -> Result<Sample> {
        let sample = match result {
            Ok(sample) => sample,
            Err(verdict) => bail!(
                "the baseline failed: {}\n\nThe whole output is in {log}. The benchmark runs in a clean checkout of the last \
                 commit, so commit the files that it needs, or list untracked ones under `share` in maze.toml",
                verdict.why
            ),
        };
        if let Some(name) =
            self.project.settings.metric.unfiltered.iter().find(|name| !sample.metrics.contains_key(*name))
        {
            bail!(
                "the baseline did not print `{name}`, which maze.toml refers to. Print `METRIC {name}=...`, or correct the name"
            );
        }
        Ok(sample)
    }
}

pub(super) fn list(paths: &[PathBuf]) -> String {
    text::some_of(&paths.iter().map(|path| text::one_line(&path.to_string_lossy())).collect::<Vec<_>>(), 5)
}
