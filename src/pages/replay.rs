//! The data behind the replay of a run. `viz/src/types.js` describes it from the other side.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use maze_core::knowledge::detectors::Alert;
use maze_core::knowledge::digest::{CategoryScore, Digest};
use maze_core::knowledge::graph::Graph;
use maze_core::knowledge::insights::evidence::EvidenceLink;
use maze_core::knowledge::insights::health::{Health, HealthAnswer};
use maze_core::knowledge::insights::standing::Standing;
use maze_core::knowledge::insights::{Change, Records};
use maze_core::model::experiment::{Detail, Experiment, ExperimentId, Status};
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::store::Store;
use serde::Serialize;

use crate::evidence::{self, LogTail};
use crate::project::Project;
use crate::publish::{Board, WorkerStatus};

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
    /// Leave out diffs, logs and whatever quotes them.
    pub shareable: bool,
    pub live: bool,
    files: HashMap<(ExperimentId, String), Files>,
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
    graph: Graph,
    omitted: Omitted,
    details: BTreeMap<ExperimentId, Detail>,
    measurements: BTreeMap<ExperimentId, Vec<Reading>>,
    files: BTreeMap<ExperimentId, &'a Files>,
    alerts: Vec<Alert>,
    scoreboard: Vec<CategoryScore>,
    insights: Vec<Lesson<'a>>,
    health: Vec<HealthAnswer>,
    workers: Vec<WorkerStatus>,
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

    pub async fn json(
        &mut self,
        project: &Project,
        store: &Store,
        digest: &Digest,
        alerts: Vec<Alert>,
        records: &Records,
    ) -> Result<String> {
        let Health { answers, insights, .. } = Health::of(records, None);
        let mut experiments = store.experiments(&digest.run)?;
        let omitted = thin_out(&mut experiments);
        let with_files = if self.shareable { Vec::new() } else { most_wanted(&experiments) };
        self.read_files(project, store, &with_files).await?;
        let mut measurements = BTreeMap::new();
        for experiment in experiments.iter().filter(|experiment| experiment.detail.is_some()) {
            measurements.insert(experiment.id, store.measurements(experiment.id)?.iter().map(Reading::of).collect());
        }
        let detail = |experiment: &Experiment| Some((experiment.id, self.shown(experiment.detail.as_deref()?)));
        Ok(serde_json::to_string(&Data {
            project: project.folder.file_name().unwrap_or_default().to_string_lossy().into(),
            live: self.live,
            shareable: self.shareable,
            graph: Graph::of(&digest.run, &experiments),
            omitted,
            details: experiments.iter().filter_map(detail).collect(),
            measurements,
            files: with_files.iter().map(|experiment| (experiment.id, &self.files[&key(experiment)])).collect(),
            alerts,
            scoreboard: digest.segment.scoreboard(),
            insights: insights
                .into_iter()
                .take(MOST_INSIGHTS)
                .map(|standing| Lesson::of(standing, store))
                .collect::<Result<_>>()?,
            health: answers,
            workers: if self.live { Board::read(&project.folders()).workers } else { Vec::new() },
        })?)
    }

    /// After its first line, an explanation quotes the log, and so may a note.
    fn shown(&self, detail: &Detail) -> Detail {
        if !self.shareable {
            return detail.clone();
        }
        let why = detail.why.lines().next().unwrap_or_default().trim_end_matches(':').into();
        Detail { why, notes: Vec::new(), ..detail.clone() }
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
