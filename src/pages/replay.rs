//! The data behind the replay of a run. `viz/src/types.js` describes it from the other side.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use maze_core::knowledge::detectors::Alert;
use maze_core::knowledge::digest::{CategoryScore, Digest};
use maze_core::knowledge::graph::{Graph, Node};
use maze_core::knowledge::insights::evidence::EvidenceLink;
use maze_core::knowledge::insights::health::{Health, HealthAnswer};
use maze_core::knowledge::insights::standing::Standing;
use maze_core::knowledge::insights::{Change, Records};
use maze_core::model::before_after::Words;
use maze_core::model::event::Outage;
use maze_core::model::experiment::{Detail, Experiment, ExperimentId, Reason, Status};
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::model::metric::share;
use maze_core::store::Store;
use maze_core::studies::sharing;
use maze_core::summary::{Stretch, Summary};
use serde::Serialize;

use crate::evidence::{self, LogTail};
use crate::project::Project;
use crate::publish::{Board, WorkerStatus};
use crate::secrets;

/// Past this, the oldest experiments that were not kept are counted but not drawn.
const MOST_NODES: usize = 20_000;
/// How many experiments bring their diff and log: the keeps, then the latest.
const MOST_WITH_FILES: usize = 1_500;
const MOST_INSIGHTS: usize = 300;
const MOST_LINKS: usize = 30;
const MOST_DIFF_BYTES: usize = 12_000;

/// Gathers the data. It remembers diffs and logs, so that following a live run reads each only once.
#[derive(Default)]
pub struct Replay {
    /// Leave out all but figures and descriptions.
    shareable: bool,
    live: bool,
    files: HashMap<(ExperimentId, String), Files>,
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

/// Who is at work, and on what.
#[derive(Serialize)]
pub struct Activity {
    workers: Vec<WorkerStatus>,
    waiting: Option<Outage>,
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
    /// The headline after each experiment that became the best, and each experiment against the best before it.
    totals: BTreeMap<ExperimentId, Stretch>,
    comparisons: BTreeMap<ExperimentId, Comparison>,
    graph: Graph,
    /// The page has no list of reasons: each node brings its status, and these are marked as refused.
    refusals: Vec<Reason>,
    omitted: Omitted,
    details: BTreeMap<ExperimentId, Detail>,
    measurements: BTreeMap<ExperimentId, Vec<Reading>>,
    files: BTreeMap<ExperimentId, &'a Files>,
    alerts: Vec<Alert>,
    scoreboard: Vec<CategoryScore>,
    insights: Vec<Lesson<'a>>,
    /// The text of each insight that has no room among `insights`.
    other_insights: BTreeMap<String, String>,
    health: Vec<HealthAnswer>,
    #[serde(flatten)]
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
}

#[derive(Serialize)]
struct Lesson<'a> {
    #[serde(flatten)]
    standing: Standing<'a>,
    evidence: Vec<EvidenceLink>,
    changes: Vec<Change>,
}

impl Replay {
    pub fn new(shareable: bool, live: bool) -> Self {
        Self { shareable, live, ..Self::default() }
    }

    pub async fn json(&mut self, sources: Sources<'_>) -> Result<String> {
        let Sources { project, store, digest, mut summary, mut alerts, records, board } = sources;
        let Health { answers: mut health, mut insights, .. } = Health::of(records, None);
        let mut experiments = store.experiments(&digest.run)?;
        // Rows that others wrote have passed through nothing that hides secrets.
        for foreign in experiments.iter_mut().filter(|experiment| experiment.detail.is_none()) {
            foreign.description = secrets::hide(&foreign.description).into();
        }
        if self.shareable {
            sharing::strip(&mut experiments);
            (summary, alerts, insights, health) = (summary.without_quotations(), Vec::new(), Vec::new(), Vec::new());
        }
        let omitted = thin_out(&mut experiments);
        let with_files = if self.shareable { Vec::new() } else { most_wanted(&experiments) };
        self.read_files(project, store, &with_files).await?;
        let mut measurements = BTreeMap::new();
        for experiment in experiments.iter().filter(|experiment| experiment.detail.is_some()) {
            measurements.insert(experiment.id, store.measurements(experiment.id)?.iter().map(Reading::of).collect());
        }
        let detail = |experiment: &Experiment| Some((experiment.id, *experiment.detail.clone()?));
        let graph = Graph::of(&digest.run, &experiments);
        let others = insights.split_off(insights.len().min(MOST_INSIGHTS));
        let settings_error = project.settings_error.as_deref().filter(|_| self.live);
        Ok(serde_json::to_string(&Data {
            project: project.folder.file_name().unwrap_or_default().to_string_lossy().into(),
            live: self.live,
            shareable: self.shareable,
            settings_error: settings_error.map(|error| if self.shareable { "" } else { error }),
            summary: summary.to_json(),
            totals: summary.over_time(&experiments),
            comparisons: graph.nodes.iter().filter_map(Comparison::of).collect(),
            graph,
            refusals: Reason::refusals(),
            omitted,
            details: experiments.iter().filter_map(detail).collect(),
            measurements,
            files: with_files.iter().map(|experiment| (experiment.id, &self.files[&key(experiment)])).collect(),
            alerts,
            scoreboard: digest.segment.scoreboard(),
            insights: insights.into_iter().map(|standing| Lesson::of(standing, store)).collect::<Result<_>>()?,
            other_insights: others.iter().map(|it| (it.insight.id.clone(), it.insight.text.clone())).collect(),
            health,
            activity: self.activity(if self.live { board } else { Board::default() }),
        })?)
    }

    pub fn activity(&self, Board { mut workers, mut waiting, .. }: Board) -> Activity {
        if self.shareable {
            workers.iter_mut().for_each(|worker| worker.description.clear());
            waiting.iter_mut().for_each(|outage| outage.why.clear());
        }
        Activity { workers, waiting }
    }

    async fn read_files(&mut self, project: &Project, store: &Store, wanted: &[&Experiment]) -> Result<()> {
        let mut known = std::mem::take(&mut self.files);
        let mut new = Vec::new();
        for &experiment in wanted {
            match known.remove(&key(experiment)) {
                Some(files) => drop(self.files.insert(key(experiment), files)),
                None => new.push(experiment),
            }
        }
        for (experiment, diff) in new.iter().zip(evidence::diffs(project, &new, MOST_DIFF_BYTES).await) {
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

impl<'a> Lesson<'a> {
    fn of(mut standing: Standing<'a>, store: &Store) -> Result<Self> {
        let evidence = standing.links.split_off(standing.links.len().saturating_sub(MOST_LINKS));
        Ok(Self { evidence, changes: store.changes(&standing.insight.id)?, standing })
    }
}

impl Reading {
    fn of(run: &Measurement) -> Self {
        Self {
            purpose: run.purpose,
            value: run.value.map(|value| value.0),
            seconds: (run.seconds * 1e3).round() / 1e3,
            seed: run.seed,
        }
    }
}

/// A row of a foreign log can be corrected in place, and then name another commit.
fn key(experiment: &Experiment) -> (ExperimentId, String) {
    (experiment.id, experiment.commit.clone())
}

fn thin_out(experiments: &mut Vec<Experiment>) -> Omitted {
    let (excess, mut omitted) = (experiments.len().saturating_sub(MOST_NODES), Omitted::default());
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
