//! Everything that must hold before a worker starts: a branch, something to edit, and a measured baseline.

use std::path::PathBuf;

use anyhow::{Result, bail};
use maze_core::formats::journal::{Conditions, Event, Measurement, Purpose, SegmentStart};
use maze_core::gate::{Gate, Holdout};
use maze_core::knowledge::categories::{BASELINE, CategorySet};
use maze_core::model::experiment::{Detail, Experiment, Id, Reason, Verdict};
use maze_core::{guards, text};

use super::cid;
use super::draft::Draft;
use super::{Coordinator, Driver};
use crate::error::refuse;
use crate::git::branch_name;
use crate::measure::{Measured, Sample};
use crate::settings::Runner;

/// The baseline's runs so far.
#[derive(Default)]
struct Calibration {
    start: SegmentStart,
    samples: Vec<Sample>,
    holdout: Vec<f64>,
    records: Vec<Measurement>,
}

impl Coordinator {
    /// Measures a baseline, unless the run already has one that is still comparable.
    pub(super) async fn establish_baseline(&self, head: &str, onto: Option<String>, driver: Driver) -> Result<()> {
        let moved_to = self.find_branch().await?;
        let (is_new, champion, start) =
            (self.segment().golden_path.is_empty(), self.champion(), self.segment().start.clone());
        if driver == Driver::Workers {
            self.warn_about_uncommitted_edits(is_new).await?;
        }
        self.warn_about_exposure().await?;
        if let devices @ [_, ..] = &self.bench.devices()[..] {
            self.note(format!("Each measurement gets its own GPUs, from: {}. For one at a time on all of them, set benchmark.slots = 1", devices.join(" | ")));
        }
        if is_new {
            let base = onto.as_deref().unwrap_or(head);
            self.project.editable_scorer(&cid(base)).await.into_iter().for_each(|caution| self.note(caution));
            return self.open_segment(base, "baseline".into(), base).await;
        }
        let new_base = match onto {
            Some(onto) => (onto != start.head).then(|| (format!("replayed on {}", text::short_commit(&onto)), onto)),
            // Whoever is being judged must not be able to change the benchmark by committing.
            None if moved_to.is_some() || driver == Driver::User => None,
            None => {
                let new = self.project.new_commits(&cid(&start.head), &cid(&champion.commit), &cid(head)).await?;
                let why = new.as_ref().and_then(|new| new.reason_to_follow());
                new.iter().filter(|_| why.is_none()).for_each(|new| self.warn(new.warning(&self.run)));
                why.map(|why| (why, head.to_owned()))
            }
        };
        let tip = moved_to.clone().unwrap_or(champion.commit);
        let (commit, why, base) = match (new_base, difference(&start.conditions, &self.project.conditions()?)) {
            (Some((why, base)), _) => {
                (self.repo.replay(&self.run, &cid(&start.head), &cid(&tip), &cid(&base)).await?.to_string(), why, base)
            }
            _ if moved_to.is_some() => (tip, format!("{} was moved", branch_name(&self.run)), start.head),
            (None, Some(what)) => (tip, format!("{what} changed"), start.head),
            (None, None) => {
                self.note(format!("Going on with run {} from #{}", self.run, champion.id));
                self.prepare_to_propose(&tip, &start.head).await?;
                self.bench.set_units(start.units);
                self.check_guarded_metrics(&Sample { value: champion.value, metrics: champion.metrics })?;
                return self.advance_branch().await;
            }
        };
        self.note(format!("Opening a new segment, whose numbers are not compared with earlier ones: {why}"));
        self.open_segment(&commit, format!("new baseline: {why}"), &base).await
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

    async fn warn_about_exposure(&self) -> Result<()> {
        let hidden = self.project.hidden_paths()?;
        if !hidden.is_empty() && self.project.settings.benchmark.runner != Runner::Local {
            self.warn(
                "jobs on a cluster have no sandbox, so a candidate can read the `hidden` files that its node has",
            );
        }
        if let Err(why) = &self.pool.sandbox {
            let answers =
                if hidden.is_empty() { "" } else { ", and cannot keep workers from reading the `hidden` files" };
            self.note(format!("No sandbox ({why}): maze can only detect tampering, not prevent it{answers}"));
        }
        for path in hidden {
            if self.repo.ever_held(&path).await? {
                let name = self.project.folders().shorten(&path).display();
                self.warn(format!("{name} is `hidden`, but it is also in git history, where any worker can read it. Use data that was never committed"));
            }
        }
        Ok(())
    }

    async fn prepare_to_propose(&self, commit: &str, base: &str) -> Result<()> {
        self.pool.set_base(&cid(base));
        let edit = &self.project.settings.edit;
        let editable = match self.repo.changed_between(None, &cid(commit), edit).await {
            Ok(files) => files,
            Err(error) => refuse!("`edit` is not a list of paths in this repository: {error}"),
        };
        if editable.is_empty() {
            self.warn(format!("`edit` ({}) matches no committed file, so workers can only add files", edit.join(", ")));
        }
        self.pool.keep_writable(&editable);
        let tracked = self.repo.changed_between(None, &cid(commit), &[]).await?;
        // The sandbox protects what a shared link leads to, but not the link.
        let links = self.project.settings.share.iter().map(|path| self.repo.prefix.join(path));
        self.bench.freeze(tracked.difference(&editable).cloned().chain(links).collect());
        self.tuner_for(commit).await?.map_or(Ok(()), |tuner| tuner.check_has_knobs())
    }

    /// Nothing is journalled until every run has succeeded, so a broken baseline uses no id and leaves no row.
    async fn open_segment(&self, commit: &str, description: String, head: &str) -> Result<()> {
        self.close_unfinished().await?;
        self.prepare_to_propose(commit, head).await?;
        let (id, started_at, conditions) = (self.ledger.borrow().next_id(), crate::now(), self.project.conditions()?);
        self.note(format!("Measuring the baseline at {}", text::short_commit(commit)));
        let Calibration { start, samples, holdout, records } = self.calibrate(id, commit).await?;
        let (gate, runs) = (Gate::calibrated(&start.costs), samples.len());
        let why = match gate.sd() {
            _ if runs == 1 => "measured once".into(),
            0.0 => format!("{runs} runs gave the same value"),
            sd => {
                format!("the mean of {runs} runs, which vary by {} (one standard deviation)", text::significant(sd, 2))
            }
        };
        let (run, metric, branch_before) =
            (self.run.clone(), conditions.metric.clone(), self.branch_tip.borrow().clone());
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
            detail: Detail { started_at, noise: (runs > 1).then(|| gate.sd()), ..Detail::default() },
            opens: Some(SegmentStart { conditions, head: head.into(), branch_before, ..start }),
            holdout,
            ..Draft::default()
        };
        draft.set_sample(Sample::summarise(self.cost(gate.reference()), &samples));
        self.repo.pin(&self.run, id, "", &cid(commit)).await?;
        records.into_iter().try_for_each(|record| self.record(Event::Measured(record)))?;
        self.conclude(draft, Verdict::new(Reason::Baseline, why)).await?;
        if runs > 1 && gate.sd() == 0.0 && self.ledger.borrow().categories() == CategorySet::Ml {
            self.note(
                "The benchmark repeats exactly. If it trains from a fixed seed, its gains hold for that one seed only. \
                 To test them across seeds, use the fresh one that each run gets: seed = int(os.environ[\"MAZE_SEED\"])",
            );
        }
        Ok(())
    }

    async fn calibrate(&self, id: Id, commit: &str) -> Result<Calibration> {
        let mut found = Calibration::default();
        self.bench.set_units(Default::default());
        while self.policy().needs_another_baseline_run(&found.start.costs) {
            let Measured { record, result, statements, rewritten, place } =
                self.bench.measure(id, &cid(commit), Purpose::Baseline).await?;
            let sample = match result {
                Ok(sample) => sample,
                Err(Verdict { reason, why }) => {
                    return broken(
                        &Verdict::new(reason, why.clone() + &self.project.untracked_hint(&why).await),
                        &record,
                    );
                }
            };
            if found.samples.is_empty() {
                self.check_guarded_metrics(&sample)?;
            }
            for (name, stated) in statements {
                let most = found.start.declarations.entry(name).or_default();
                *most = stated.declarations.max(*most);
            }
            self.places.borrow_mut().settle(place);
            found.start.rewrites.extend(rewritten);
            found.start.costs.push(self.cost(sample.value));
            found.samples.push(sample);
            found.records.push(record);
        }
        if let Some((record, failure)) = self.bench.check(id, &cid(commit)).await? {
            failure.map_or(Ok(()), |verdict| broken(&verdict, &record))?;
            found.records.push(record);
        }
        while self.project.settings.benchmark.holdout.is_some() && Holdout::needs_another_baseline_run(&found.holdout) {
            let Measured { record, result, .. } = self.bench.measure(id, &cid(commit), Purpose::Holdout).await?;
            found.holdout.push(self.cost(result.or_else(|verdict| broken(&verdict, &record))?.value));
            found.records.push(record);
        }
        found.start.units = self.bench.units();
        Ok(found)
    }

    /// A guard on a metric that is never printed would refuse every change of the night.
    fn check_guarded_metrics(&self, sample: &Sample) -> Result<()> {
        let settings = &self.project.settings;
        let metrics = sample.with_primary(&settings.metric().name);
        if let Some(name) = settings.guarded_metrics().find(|name| !metrics.contains_key(name)) {
            bail!(
                "the benchmark did not print `{name}`, which maze.toml refers to. Print `METRIC {name}=...`, or correct the name"
            );
        }
        if let Some(verdict) = guards::broken_limit(&settings.metric.limits, &metrics) {
            self.warn(format!(
                "the run starts outside its limits ({}), and only changes within them can be kept",
                verdict.why
            ));
        }
        Ok(())
    }
}

fn broken<T>(verdict: &Verdict, record: &Measurement) -> Result<T> {
    bail!(
        "the baseline failed: {}\n\nThe whole output is in {}. Commands run in a clean checkout of the last commit, so commit \
         the files that they need, or list untracked ones under `share` in maze.toml. In the sandbox, your own checkout is read-only",
        verdict.why,
        record.log
    )
}

/// What makes numbers under `new` incomparable with those under `old`.
fn difference(old: &Conditions, new: &Conditions) -> Option<&'static str> {
    match old {
        _ if old == new => None,
        _ if old.metric != new.metric || old.unfiltered != new.unfiltered => Some("the metric"),
        _ if old.hardware != new.hardware => Some("the hardware"),
        _ if old.data != new.data => Some("shared or hidden files"),
        _ => Some("the benchmark"),
    }
}

pub(super) fn list(paths: &[PathBuf]) -> String {
    text::some_of(&paths.iter().map(|path| text::one_line(&path.to_string_lossy())).collect::<Vec<_>>(), 5)
}
