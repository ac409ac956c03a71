//! What every reading command starts with: the project, synced, and one of its runs.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::digest::Digest;
use maze_core::knowledge::insights::Records;
use maze_core::model::experiment::{Experiment, ExperimentId};
use maze_core::store::{Store, Synced};
use maze_core::summary::{Summary, Timeline};
use maze_core::text;

use super::print;
use crate::error::{BadInput, refuse};
use crate::project::Project;
use crate::publish::Board;
use crate::workers::mailbox;

#[derive(clap::Args)]
pub struct ReadArgs {
    /// The run to read [default: the latest]
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub struct Reader {
    pub project: Project,
    pub store: Store,
    pub synced: Synced,
    pub digest: Digest,
    timeline: Timeline,
    pub categories: CategorySet,
}

impl Reader {
    /// For commands that report on results. It says what was inferred the first time that a log is read.
    pub async fn open(run: Option<&str>) -> Result<Self> {
        let reader = Self::open_quietly(run).await?;
        if reader.synced.added == reader.synced.experiments {
            reader.synced.inferred.iter().for_each(print::aside);
        }
        Ok(reader)
    }

    pub async fn open_quietly(run: Option<&str>) -> Result<Self> {
        let mut project = match mailbox::employer() {
            Some(folder) => Project::at_despite_settings(&folder).await?,
            None => Project::find_despite_settings().await?,
        };
        project.turn_to(run);
        match &project.settings_error {
            Some(error) if project.folders().journal().exists() => {
                print::warning(&format!("{error}\nThe results are shown without those settings"))
            }
            _ => project = project.with_valid_settings()?,
        }
        if !project.has_results() && !project.has_settings() {
            refuse!(
                "there are no results in {}.\nStart a search with `maze run`, see one with `maze demo`, or name a log with `maze sync FILE`",
                project.folder.display()
            );
        }
        Self::of(project, run)
    }

    /// For notes, which may be written before there is any result.
    pub async fn for_notes() -> Result<Self> {
        Self::of(Project::find().await?, None)
    }

    pub fn of(mut project: Project, run: Option<&str>) -> Result<Self> {
        project.turn_to(run);
        let (store, synced) = project.open_store()?;
        synced.warnings.iter().for_each(|warning| print::warning(&format!("{}: {warning}", project.log_name())));
        let latest = Board::read(&project.folders()).run.or(store.latest_run()?);
        let runs = BTreeSet::from_iter(store.runs()?.into_iter().chain(latest.clone()));
        if let Some(name) = run.filter(|name| !runs.contains(*name)) {
            let left_behind = project.left_behind().into_iter().flat_map(|history| history.runs());
            let names = BTreeSet::from_iter(runs.iter().cloned().chain(left_behind));
            refuse!("there is no run named {name:?}. The runs are: {}", Vec::from_iter(names).join(", "));
        }
        let run = run.or(latest.as_deref());
        let mut digest = project.digest(&store, run)?;
        // A run has no digest to name it until it has a baseline.
        digest.run = run.unwrap_or_default().into();
        if let Some(layout) = synced.layout.as_ref().filter(|_| digest.segment.metric.name.is_empty()) {
            digest.segment.metric.clone_from(&layout.metric);
        }
        let timeline = store.timeline(&digest.run)?;
        Ok(Self { categories: project.categories(&synced), timeline, project, store, synced, digest })
    }

    /// Names the runs of removed worktrees that are not being shown, which nothing else would lead to.
    pub fn mention_runs_left_behind(&self) {
        let visited = self.project.folders().visit.map(|visit| visit.worktree);
        let mut histories = self.project.left_behind();
        histories.retain(|history| Some(&history.worktree) != visited.as_ref());
        let runs = Vec::from_iter(histories.iter().flat_map(|history| history.runs()));
        if let Some(first) = runs.first() {
            let names = text::some_of(&runs, 5);
            print::aside(format!("Removed worktrees left other runs: {names}. To see one, add: --run {first}"));
        }
    }

    pub fn experiment(&self, id: ExperimentId) -> Result<Experiment> {
        self.store
            .experiment(id)?
            .context(BadInput(format!("there is no finished experiment {id}. `maze history --all` lists them")))
    }

    pub fn best(&self) -> Result<ExperimentId> {
        let best = self.digest.segment.best.as_ref().map(|best| best.id);
        best.context(BadInput("nothing has been kept yet. Start a search with `maze run`".into()))
    }

    /// Who is working on this run.
    pub fn board(&self) -> Board {
        Board::read_for(&self.project.folders(), &self.digest.run)
    }

    pub fn summary(&self) -> Summary<'_> {
        Summary::of(&self.digest, self.timeline.clone(), self.board().run.is_some())
    }

    pub fn records(&self) -> Result<Records> {
        Ok(self.store.records(self.categories.clone())?)
    }

    pub fn advisor(&self) -> Advisor<'_> {
        Advisor::new(&self.digest.segment, &self.categories, &self.project.settings.detectors)
    }
}
