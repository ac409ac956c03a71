//! Finds, or makes, the measurements of the two versions that are compared.

use anyhow::Result;
use maze_core::model::experiment::{DEFAULT_RUN, Experiment, SCRATCH_ID};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::model::metric::Metric;
use maze_core::store::Store;
use maze_core::studies::compare::BenchmarkRun;
use maze_core::text;
use serde::Serialize;

use super::Args;
use crate::cli::flags::parse_id;
use crate::cli::live::Live;
use crate::cli::print;
use crate::cli::reader::Reader;
use crate::error::refuse;
use crate::project::Project;
use crate::review::{self, Recorded};

/// Three runs show a case that flips. More are taken only while the sign of the difference is in doubt.
const REPEATS: std::ops::RangeInclusive<usize> = 3..=12;

pub struct Side {
    pub label: String,
    /// Absent when the repository does not have it.
    pub commit: Option<CommitId>,
    pub experiment: Option<Experiment>,
    pub runs: Vec<BenchmarkRun>,
}

/// Where the numbers come from.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Stored,
    Fresh,
    Logged,
}

pub async fn observe(names: [&str; 2], args: &Args) -> Result<([Side; 2], Metric, Basis)> {
    let Reader { mut project, store, digest, .. } = Reader::for_notes().await?;
    let mut sides = [find(&project, &store, names[0]).await?, find(&project, &store, names[1]).await?];
    let as_recorded = !args.fresh && args.repeats.is_none() && args.bench.arguments().is_empty();
    let experiments = sides[0].experiment.clone().zip(sides[1].experiment.clone());
    let recorded = Recorded::read(&project)?;
    let conditions = experiments.as_ref().map(|(a, b)| [a, b].map(|side| recorded.conditions(side)));

    if let Some([Some(a), Some(b)]) = conditions.as_ref().filter(|_| as_recorded)
        && a == b
    {
        for side in &mut sides {
            side.runs = observations(&stored_runs(&project, &store, side, &a.command).await?, &a.metric);
        }
        if sides.iter().all(|side| side.runs.len() > 1) {
            return Ok((sides, a.metric.clone(), Basis::Stored));
        }
    }
    // A run that was set up with flags alone has no settings but those in its journal.
    let latest = digest.segment.best.and_then(|best| store.experiment(best.id).ok().flatten());
    let known = conditions.and_then(|[a, b]| b.or(a)).or_else(|| recorded.conditions(&latest?));
    if let Some(conditions) = known.filter(|_| project.settings.benchmark.command.is_empty()) {
        project.settings.measure_under(conditions);
    }
    args.bench.apply(&mut project.settings);

    let can_measure = sides.iter().all(|side| side.commit.is_some()) && !project.settings.benchmark.command.is_empty();
    match experiments {
        Some((a, b)) if !can_measure && as_recorded => {
            sides[0].runs = logged(&a, &b.metric)?;
            sides[1].runs = logged(&b, &b.metric)?;
            Ok((sides, b.metric, Basis::Logged))
        }
        _ => measure(project, &recorded, sides, args.repeats.map(usize::from)).await,
    }
}

/// An experiment's id wins over a revision of the same name.
async fn find(project: &Project, store: &Store, name: &str) -> Result<Side> {
    let by_id = parse_id(name).ok().map(|id| store.experiment(id)).transpose()?.flatten();
    let revision = by_id.as_ref().map_or(name, |experiment| &experiment.commit);
    let commit = match project.repo() {
        Ok(repo) if by_id.is_none() || revision.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            repo.resolve(revision).await?
        }
        _ => None,
    };
    let (label, experiment) = match (by_id, &commit) {
        (Some(found), _) => (format!("#{}", found.id), Some(found)),
        (None, Some(commit)) => (
            text::one_line(name),
            store.experiment_at(commit.as_str())?.map(|id| store.experiment(id)).transpose()?.flatten(),
        ),
        (None, None) => {
            refuse!("{name:?} is neither an experiment nor a git revision. `maze history --all` lists the experiments")
        }
    };
    Ok(Side { label, commit, experiment, runs: Vec::new() })
}

/// Where there is noise a screening run is left out: it chose the winner, and so flatters it.
async fn stored_runs(project: &Project, store: &Store, side: &Side, command: &str) -> Result<Vec<Measurement>> {
    let Some((experiment, commit)) = side.experiment.as_ref().zip(side.commit.as_ref()) else { return Ok(Vec::new()) };
    let repo = project.repo()?;
    let mut runs = store.defences(experiment)?;
    let tree = repo.tree_of(commit).await?;
    let is_exact = experiment.detail.as_ref().is_some_and(|detail| detail.noise == Some(0.0));
    for run in store.measurements(experiment.id)? {
        // A kept commit was measured under another message, and one that lost may have been tried on another parent.
        let counts = matches!(run.purpose, Purpose::Baseline | Purpose::Confirm | Purpose::Verify)
            || (run.purpose == Purpose::Screen && is_exact);
        if counts && repo.tree_of(&run.commit).await.is_ok_and(|measured| measured == tree) {
            runs.push(run);
        }
    }
    runs.retain(|run| run.command == command);
    Ok(runs)
}

fn observations(runs: &[Measurement], metric: &Metric) -> Vec<BenchmarkRun> {
    runs.iter().filter_map(|run| BenchmarkRun::of(run, &metric.name)).collect()
}

fn logged(experiment: &Experiment, metric: &Metric) -> Result<Vec<BenchmarkRun>> {
    let Some(value) = experiment.value.filter(|_| experiment.metric == *metric) else {
        refuse!(
            "#{} has no value for {}, and cannot be measured here. Name another experiment",
            experiment.id,
            metric.name
        );
    };
    let metrics = experiment.metrics.clone().into_iter().chain([(metric.name.clone(), value)]).collect();
    Ok(vec![BenchmarkRun { metrics, ..BenchmarkRun::default() }])
}

async fn measure(
    project: Project,
    recorded: &Recorded,
    mut sides: [Side; 2],
    repeats: Option<usize>,
) -> Result<([Side; 2], Metric, Basis)> {
    let [Some(a), Some(b)] = sides.each_ref().map(|side| side.commit.as_ref()) else {
        refuse!("this repository lacks the commit of one side, so it cannot be measured. Fetch it, or name another");
    };
    print::aside(format!("Measuring {} and {}", sides[0].label, sides[1].label));
    let conditions = project.conditions().ok();
    // Runs under other settings must not be taken for an experiment's own.
    let owner = |side: &Side| {
        let is_as_recorded = |experiment: &&Experiment| recorded.conditions(experiment) == conditions.as_ref();
        side.experiment.as_ref().filter(is_as_recorded).map_or(SCRATCH_ID, |experiment| experiment.id)
    };
    let commits = [(owner(&sides[0]), a), (owner(&sides[1]), b)];
    let metric = project.settings.metric();
    let live = Live::without_panel();
    let runs = review::measure_both(
        project,
        &live.request(DEFAULT_RUN)?,
        commits,
        repeats.map_or(REPEATS, |count| count..=count),
    )
    .await?;
    sides.iter_mut().zip(runs).for_each(|(side, runs)| side.runs = observations(&runs, &metric));
    Ok((sides, metric, Basis::Fresh))
}
