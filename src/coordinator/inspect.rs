//! Applies the guards: to a change before it is measured, to each measurement, and to a winner before it is kept.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;

use anyhow::{Result, bail};
use maze_core::formats::journal::{Event, Purpose};
use maze_core::guards::{self, Patch};
use maze_core::model::experiment::{Id, Reason, Verdict};
use maze_core::progress::Champion;

use super::Coordinator;
use super::baseline::list;
use super::cid;
use super::draft::Draft;
use crate::git::Snapshot;
use crate::measure::{Place, Sample};

/// These change how git reads or fetches other files, and so could disguise an edit.
const GIT_CONTROL_FILES: [&str; 3] = [".gitattributes", ".gitmodules", ".lfsconfig"];

impl Coordinator {
    /// The refusals that need no measurement.
    pub(super) fn inspect_change(
        &self,
        draft: &mut Draft,
        parent: &Champion,
        snapshot: &Snapshot,
        patch: &str,
    ) -> ControlFlow<Verdict> {
        let earlier =
            self.segment().first_with(parent.id, snapshot.tree.as_str()).filter(|&id| id != draft.experiment.id);
        if let Some(why) = self.trespass(snapshot) {
            return Break(Verdict::new(Reason::OutOfScope, why));
        } else if snapshot.changed.is_empty() {
            return Break(Verdict::new(
                Reason::NoChange,
                "the worker changed no file that `edit` matches. New files that git ignores, or in a cache, do not count",
            ));
        } else if let Some(id) = earlier {
            return Break(Verdict::new(Reason::Duplicate, format!("#{id} was the same patch on the same parent")));
        }
        let patch = Patch::parse(format!("{patch}\n").as_bytes()).unwrap_or_default();
        draft.tie_wins = self.project.settings.promotion.keep_simpler && patch.only_deletes_code();
        guards::only_reseeds(&patch).map_or(Continue(()), Break)
    }

    fn trespass(&self, snapshot: &Snapshot) -> Option<String> {
        let is_control = |path: &&PathBuf| {
            self.project.is_bookkeeping(path) || GIT_CONTROL_FILES.iter().any(|name| path.ends_with(name))
        };
        let controls: Vec<PathBuf> = snapshot.changed.iter().filter(is_control).cloned().collect();
        let edit = self.project.settings.edit.join(", ");
        let findings = [
            (&snapshot.out_of_scope, "it changed", format!(", but only {edit} may change")),
            (&controls, "it changed", ", which steers maze or git and is always frozen".into()),
            (&snapshot.escaping_links, "it made", " a symbolic link that leads out of the repository".into()),
            (&snapshot.oversized, "it added", ", over the limit of 10 MB a file".into()),
        ];
        findings
            .into_iter()
            .find(|(paths, ..)| !paths.is_empty())
            .map(|(paths, deed, fault)| format!("{deed} {}{fault}", list(paths)))
    }

    /// Measures a candidate. When a guard refuses the result, the draft keeps the refused value for its row.
    pub(super) async fn measure_candidate(
        &self,
        draft: &mut Draft,
        commit: &str,
        purpose: Purpose,
    ) -> Result<Result<(Sample, Option<Place>), Verdict>> {
        let measured = self.measure(draft.experiment.id, commit, purpose).await?;
        let sample = match measured.result {
            Ok(sample) => sample,
            Err(verdict) => return Ok(Err(verdict)),
        };
        let (settings, segment) = (&self.project.settings, self.segment());
        let mut rewritten = measured.rewritten;
        rewritten.retain(|path| !segment.start.rewrites.contains(path));
        let tampering = (!rewritten.is_empty())
            .then(|| Verdict::new(Reason::Gaming, format!("while it ran, it rewrote the frozen {}", list(&rewritten))));
        let refusal = tampering
            .or_else(|| guards::second_score(&segment.start.declarations, &measured.statements))
            .or_else(|| guards::broken_limit(&settings.metric.limits, &sample.with_primary(&settings.metric().name)))
            .or_else(|| self.unfiltered_gap(&sample));
        let Some(verdict) = refusal else { return Ok(Ok((sample, measured.place))) };
        draft.set_sample(sample);
        Ok(Err(verdict))
    }

    fn unfiltered_gap(&self, sample: &Sample) -> Option<Verdict> {
        let (settings, segment) = (&self.project.settings, self.segment());
        let (unfiltered, baseline) = (settings.metric.unfiltered.as_ref()?, segment.golden_path.first()?);
        guards::unfiltered_gap(
            &settings.metric(),
            unfiltered,
            (baseline.value, &baseline.metrics),
            (sample.value, &sample.metrics),
        )
    }

    pub(super) fn unfiltered_stalls(&self, draft: &Draft, parent: &Champion, sample: &Sample) -> Option<Verdict> {
        let (metric, unfiltered) = (self.project.settings.metric(), self.project.settings.metric.unfiltered.as_ref()?);
        // A simplification that claims no gain has none to show.
        let claims_gain = !draft.tie_wins || draft.detail.gain.is_some_and(|gain| gain.value > gain.margin);
        guards::unfiltered_stalls(&metric, unfiltered, (parent.value, &parent.metrics), (sample.value, &sample.metrics))
            .filter(|_| claims_gain)
    }

    pub(super) async fn run_checks(&self, id: Id, commit: &str) -> Result<Option<Verdict>> {
        let Some((record, verdict)) = self.bench.check(id, &cid(commit)).await? else { return Ok(None) };
        self.record(Event::Measured(record))?;
        Ok(verdict)
    }

    /// The verdict reaches workers, so it never holds the holdout's values or output.
    pub(super) async fn run_holdout(&self, draft: &mut Draft, commit: &str) -> Result<Option<Verdict>> {
        if self.project.settings.benchmark.holdout.is_none() {
            return Ok(None);
        }
        loop {
            let passes = self.segment().holdout.passes(&draft.holdout);
            if let Some(passes) = passes {
                return Ok((!passes)
                    .then(|| Verdict::new(Reason::Overfit, "it won on the benchmark, but got worse on the holdout")));
            }
            match self.measure(draft.experiment.id, commit, Purpose::Holdout).await?.result {
                Ok(sample) => draft.holdout.push(self.cost(sample.value)),
                Err(verdict) => {
                    let why = format!(
                        "the holdout gave no result. Its output is withheld; `maze verify {}` shows it",
                        draft.experiment.id
                    );
                    return Ok(Some(Verdict::new(verdict.reason, why)));
                }
            }
        }
    }

    /// Stops the run if the data has changed under it. Which job did it, if any, cannot be known.
    pub(super) fn check_data_unchanged(&self) -> Result<()> {
        if self.project.conditions()?.data != self.segment().start.conditions.data {
            bail!(
                "files under `share` or `hidden` changed during the run, so new results cannot be compared with earlier ones, \
                 and none was kept.\nCheck the files: without the sandbox, a candidate can rewrite them. Running again measures a new baseline"
            );
        }
        Ok(())
    }
}
