//! The data behind the replay of a run. `viz/src/types.js` describes it from the other side.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use maze_core::knowledge::detectors::Alert;
use maze_core::knowledge::digest::{CategoryScore, Digest};
use maze_core::knowledge::graph::{Graph, Node};
use maze_core::knowledge::insights::Records;
use maze_core::knowledge::side_lines::{self, SideLine};
use maze_core::model::before_after::Words;
use maze_core::model::experiment::{Detail, Experiment, ExperimentId, Millis, Reason, Status};
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::model::metric::share;
use maze_core::model::moved;
use maze_core::store::Store;
use maze_core::studies::sharing;
use maze_core::summary::{Stretch, Summary};
use maze_core::text;
use serde::Serialize;

use super::activity::Activity;
use super::change::{Change, Ends};
use super::insights::Insights;
use crate::evidence::{self, LogTail};
use crate::project::Project;
use crate::publish::Board;
use crate::secrets;

/// Past this, the oldest experiments that were not kept are counted but not drawn.
const MOST_NODES: usize = 20_000;
/// How many experiments bring their diff and log: the keeps, then the latest.
const MOST_WITH_FILES: usize = 1_500;
const MOST_MOVES: usize = 20;
const MOST_DIFF_BYTES: usize = 12_000;

/// Gathers the data. It remembers diffs and logs, so that following a live run reads each only once.
#[derive(Default)]
pub struct Replay {
    /// Leave out all but figures and descriptions.
    shareable: bool,
    live: bool,
    files: HashMap<(ExperimentId, String), Files>,
    change: Option<Change>,
}

/// What a page is made from.
pub struct Sources<'a> {
    pub project: &'a Project,
    pub store: &'a Store,
    pub digest: &'a Digest,
    pub summary: Summary<'a>,
    pub alerts: Vec<Alert>,
    pub records: &'a Records,
    pub board: Board,
}

#[derive(Default, Serialize)]
struct Files {
    diff: Option<String>,
    log: Option<LogTail>,
}

#[derive(Serialize)]
struct Data<'a> {
    project: String,
    live: bool,
    shareable: bool,
    /// Why `maze.toml` cannot be read, on a live page.
    settings_error: Option<&'a str>,
    summary: serde_json::Value,
    /// Up to when the summary has counted the time of a run that goes on.
    counted_until: Option<Millis>,
    change: Option<&'a Change>,
    /// Why git could not give the change.
    change_error: Option<String>,
    /// The headline after each experiment that became the best, and each experiment against the best before it.
    totals: BTreeMap<ExperimentId, Stretch>,
    comparisons: BTreeMap<ExperimentId, Comparison>,
    graph: Graph,
    /// The page has no list of reasons: each node brings its status, and these are marked as refused.
    refusals: Vec<Reason>,
    omitted: Omitted,
    details: BTreeMap<ExperimentId, &'a Detail>,
    /// In one line each: what went wrong with an experiment, and what else it moved.
    causes: BTreeMap<ExperimentId, String>,
    moved: BTreeMap<ExperimentId, String>,
    side_lines: BTreeMap<ExperimentId, SideLine>,
    measurements: BTreeMap<ExperimentId, Vec<Reading>>,
    files: BTreeMap<ExperimentId, &'a Files>,
    alerts: Vec<Alert>,
    scoreboard: Vec<CategoryScore>,
    #[serde(flatten)]
    insights: Insights<'a>,
    activity: Activity,
}

#[derive(Serialize)]
struct Comparison {
    /// For sorting and for the size of a mark.
    share: f64,
    #[serde(flatten)]
    words: Words,
}

#[derive(Default, Serialize)]
struct Omitted {
    discard: usize,
    crash: usize,
}

#[derive(Serialize)]
struct Reading {
    purpose: Purpose,
    value: Option<f64>,
    seconds: f64,
    seed: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_shared: bool,
}

impl Replay {
    pub fn new(shareable: bool, live: bool) -> Self {
        Self { shareable, live, ..Self::default() }
    }

    pub async fn json(&mut self, sources: Sources<'_>) -> Result<String> {
        let Sources { project, store, digest, mut summary, mut alerts, records, board } = sources;
        let mut experiments = store.experiments(&digest.run)?;
        experiments.iter_mut().for_each(secrets::hide_in_imported);
        if self.shareable {
            sharing::strip(&mut experiments);
            summary = summary.without_quotations();
            alerts.clear();
        }
        // The rest of the page is worth having even if git has lost a commit.
        let change_error = self.read_change(project, &digest.run, &experiments, &summary).await.err();
        let side_lines = side_lines::of(&experiments);
        let omitted = thin_out(&mut experiments);
        let with_files = if self.shareable { Vec::new() } else { most_wanted(&experiments) };
        self.read_files(project, store, &with_files, &experiments).await?;
        let mut measurements = BTreeMap::new();
        for experiment in experiments.iter().filter(|experiment| experiment.detail.is_some()) {
            measurements.insert(experiment.id, store.measurements(experiment.id)?.iter().map(Reading::of).collect());
        }
        let graph = Graph::of(&digest.run, &experiments);
        let settings_error = project.settings_error.as_deref().filter(|_| self.live);
        Ok(serde_json::to_string(&Data {
            project: project.folder.file_name().unwrap_or_default().to_string_lossy().into(),
            live: self.live,
            shareable: self.shareable,
            settings_error: settings_error.map(|error| if self.shareable { "" } else { error }),
            summary: summary.to_json(),
            counted_until: summary.counted_until(),
            change: self.change.as_ref(),
            change_error: change_error.filter(|_| !self.shareable).map(|error| format!("{error:#}")),
            totals: summary.over_time(&experiments),
            comparisons: graph.nodes.iter().filter_map(Comparison::of).collect(),
            graph,
            refusals: Reason::refusals(),
            omitted,
            details: experiments
                .iter()
                .filter_map(|experiment| Some((experiment.id, experiment.detail.as_deref()?)))
                .collect(),
            causes: experiments.iter().filter_map(cause).collect(),
            moved: experiments.iter().filter_map(moves).collect(),
            side_lines,
            measurements,
            files: with_files.iter().map(|experiment| (experiment.id, &self.files[&key(experiment)])).collect(),
            alerts,
            scoreboard: digest.segment.scoreboard(),
            insights: if self.shareable { Insights::default() } else { Insights::of(records, store, &experiments)? },
            activity: self.activity(project, if self.live { board } else { Board::default() }),
        })?)
    }

    pub fn activity(&self, project: &Project, board: Board) -> Activity {
        let activity = Activity::of(board, &project.folders());
        if self.shareable { activity.without_quotations() } else { activity }
    }

    async fn read_change(
        &mut self,
        project: &Project,
        run: &str,
        experiments: &[Experiment],
        summary: &Summary<'_>,
    ) -> Result<()> {
        let known = self.change.take();
        let Some(ends) = Ends::of(project, run, summary).await? else { return Ok(()) };
        let change = match known.filter(|known| known.ends == ends) {
            Some(known) => known,
            None => Change::read(project, ends, experiments, summary).await?,
        };
        self.change = Some(if self.shareable { change.only_figures() } else { change });
        Ok(())
    }

    async fn read_files(
        &mut self,
        project: &Project,
        store: &Store,
        wanted: &[&Experiment],
        log: &[Experiment],
    ) -> Result<()> {
        let mut known = std::mem::take(&mut self.files);
        let mut new = Vec::new();
        for &experiment in wanted {
            match known.remove(&key(experiment)) {
                Some(files) => drop(self.files.insert(key(experiment), files)),
                None => new.push(experiment),
            }
        }
        for (experiment, diff) in new.iter().zip(evidence::diffs(project, &new, log, MOST_DIFF_BYTES).await) {
            let log = evidence::log_tail(project, experiment, &store.measurements(experiment.id)?);
            self.files.insert(key(experiment), Files { diff, log });
        }
        Ok(())
    }
}

impl Comparison {
    fn of(node: &Node) -> Option<(ExperimentId, Self)> {
        let found = node.comparison?;
        Some((node.experiment.id, Self { share: share(found.gain().value, found.before), words: found.words() }))
    }
}

impl Reading {
    fn of(run: &Measurement) -> Self {
        Self {
            purpose: run.purpose,
            value: run.value.map(|value| value.0),
            seconds: (run.seconds * 1e3).round() / 1e3,
            seed: run.seed,
            is_shared: run.is_shared,
        }
    }
}

/// A change that merely lost has only figures to tell, unless an imported log gives a reason.
fn cause(experiment: &Experiment) -> Option<(ExperimentId, String)> {
    let has_cause = experiment.status == Status::Crash || experiment.is_refused() || experiment.logged_why.is_some();
    (has_cause && !experiment.why().is_empty()).then(|| (experiment.id, text::gist(experiment.why())))
}

fn moves(experiment: &Experiment) -> Option<(ExperimentId, String)> {
    let moves = &experiment.detail.as_ref()?.moved;
    (!moves.is_empty()).then(|| (experiment.id, moved::in_words(moves, MOST_MOVES)))
}

/// A row of a foreign log can be corrected in place, and then name another commit.
fn key(experiment: &Experiment) -> (ExperimentId, String) {
    (experiment.id, experiment.commit.clone())
}

fn thin_out(experiments: &mut Vec<Experiment>) -> Omitted {
    let excess = experiments.len().saturating_sub(MOST_NODES);
    let mut omitted = Omitted::default();
    experiments.retain(|experiment| {
        match experiment.status {
            _ if omitted.discard + omitted.crash == excess => return true,
            Status::Keep => return true,
            Status::Discard => omitted.discard += 1,
            Status::Crash => omitted.crash += 1,
        }
        false
    });
    omitted
}

fn most_wanted(experiments: &[Experiment]) -> Vec<&Experiment> {
    let mut wanted: Vec<_> = experiments.iter().rev().collect();
    wanted.sort_by_key(|experiment| experiment.status != Status::Keep);
    wanted.truncate(MOST_WITH_FILES);
    wanted
}
