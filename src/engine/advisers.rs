//! Puts their questions to the planner and the reviewer. Nothing that goes wrong here may stop the run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use maze_core::model::experiment::Usage;
use maze_core::search::{Mode, PlanOrder, PlanReply, Review, ReviewOrder};
use maze_core::text;
use tokio_util::sync::CancellationToken;

use crate::disk;
use crate::error::Interrupted;
use crate::folders::Folders;
use crate::git::Pool;
use crate::project::{self, Project};
use crate::publish::Database;
use crate::settings;
use crate::workers::brief::Briefer;
use crate::workers::judge::{Answer, Judge};
use crate::workers::{WorkerSummary, verdict};

/// Each is shown this much of the project's files.
const MOST_CODE_BYTES: usize = 60_000;
const MOST_DIFF_BYTES: usize = 200_000;

pub struct Advisers {
    planner: Option<Judge>,
    reviewer: Option<Judge>,
    briefer: Arc<Briefer>,
    pool: Arc<Pool>,
    database: Arc<Database>,
    folders: Folders,
    /// The measuring commands, the scripts that they name, and the Makefile.
    measuring_code: String,
    cancel: CancellationToken,
}

impl Advisers {
    pub fn new(
        project: &Project,
        mode: &Mode,
        briefer: Arc<Briefer>,
        pool: Arc<Pool>,
        database: Arc<Database>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let planner = project.settings.planner().filter(|_| matches!(mode, Mode::Run));
        Ok(Self {
            planner: planner.map(Judge::new).transpose()?.flatten(),
            reviewer: project.settings.reviewer_for(mode).map(Judge::new).transpose()?.flatten(),
            folders: project.folders(),
            measuring_code: project.measuring_code()
                + &std::fs::read_to_string(project.folder.join("Makefile")).unwrap_or_default(),
            cancel: cancel.clone(),
            briefer,
            pool,
            database,
        })
    }

    /// Also files the planner's ideas and lessons.
    pub async fn plan(&self, order: &PlanOrder) -> Result<PlanReply> {
        let outcome = self.cancel.run_until_cancelled(self.ask_planner(order)).await.ok_or(Interrupted)?;
        Ok(outcome.unwrap_or_else(|error| PlanReply { failure: Some(format!("{error:#}")), ..PlanReply::default() }))
    }

    pub async fn review(&self, order: &ReviewOrder) -> Result<(Review, Usage)> {
        let outcome = self.cancel.run_until_cancelled(self.ask_reviewer(order)).await.ok_or(Interrupted)?;
        Ok(outcome.unwrap_or_else(|error| (Review::Failed(format!("{error:#}")), Usage::default())))
    }

    async fn ask_planner(&self, order: &PlanOrder) -> Result<PlanReply> {
        let repo = &self.pool.repo;
        let edit = &self.briefer.settings.edit;
        // Further gains are likeliest where there have been some, and ideas for unseen code repeat what it already does.
        let improved = repo.changed_between(Some(&order.baseline), &order.champion, edit).await?;
        let editable = repo.files_in(&order.champion, edit).await?;
        let files = repo.text_files_within(&order.champion, &editable, &improved, MOST_CODE_BYTES).await?;
        let question = self.database.read(|store| self.briefer.for_planner(store, order, &files))?;
        let answer = self.ask(self.planner.as_ref(), &question, &self.folders.readable().join("plan.md")).await?;
        let WorkerSummary { ideas, mut categories, stale, observed, .. } = WorkerSummary::of(&answer.text);
        categories.retain(|_| order.may_name_categories);
        let said_nothing =
            (ideas.is_empty() && categories.is_empty()).then(|| "it printed no `IDEA: category: text` line".into());
        let failure = answer.failure.map(|failure| failure.why().to_owned()).or(said_nothing);
        self.database.file_plan(ideas.clone(), observed, &stale);
        Ok(PlanReply { ideas, categories, usage: answer.usage, failure })
    }

    async fn ask_reviewer(&self, order: &ReviewOrder) -> Result<(Review, Usage)> {
        let repo = &self.pool.repo;
        let diff = repo.patch_between(&order.champion, &order.commit, MOST_DIFF_BYTES).await?;
        let changed = repo.changed_between(Some(&order.champion), &order.commit, &[]).await?;
        let mut measuring: BTreeSet<PathBuf> = repo.files_in(&order.commit, &[]).await?;
        let is_measuring = project::names_a_benchmark_file(&self.measuring_code);
        measuring.retain(|path| is_measuring(path) && !path.ends_with(settings::FILE_NAME) && !changed.contains(path));
        let mut files = Vec::new();
        for paths in [&changed, &measuring] {
            files.extend(repo.text_files_within(&order.commit, paths, &BTreeSet::new(), MOST_CODE_BYTES).await?);
        }
        let question = self.briefer.for_reviewer(order, &diff, &files)?;
        let answer =
            self.ask(self.reviewer.as_ref(), &question, &self.folders.experiment(order.id).join("review.md")).await?;
        let review =
            answer.failure.map_or_else(|| verdict::read(&answer.text), |failure| Review::Failed(failure.why().into()));
        Ok((review, answer.usage))
    }

    /// What an adviser says reaches workers, so it must not be able to read what they may not.
    async fn ask(&self, adviser: Option<&Judge>, question: &str, record: &Path) -> Result<Answer> {
        let adviser = adviser.context("no model is set")?;
        let answer = adviser.ask_in(question, &self.folders.project, self.pool.sandbox.as_ref().ok()).await?;
        // The record is only for the curious, and the answer has been paid for.
        let _ = disk::write(record, format!("{question}\n\n# The answer\n\n{}\n", text::printable(&answer.text)));
        Ok(answer)
    }
}
