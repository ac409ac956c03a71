//! Shows the planner the project and its results, and files the ideas and lessons that it gives.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use maze_core::knowledge::digest::Digest;
use maze_core::model::ids::CommitId;
use maze_core::search::PlanReply;
use maze_core::text;
use tokio_util::sync::CancellationToken;

use crate::error::Interrupted;
use crate::git::Pool;
use crate::publish::Database;
use crate::workers::WorkerSummary;
use crate::workers::brief::Briefer;
use crate::workers::judge::Judge;

/// The planner is shown this much of the editable files.
const MOST_CODE_BYTES: usize = 60_000;

pub struct Planner {
    pub model: Judge,
    pub briefer: Arc<Briefer>,
    pub pool: Arc<Pool>,
    pub database: Arc<Database>,
    /// A command runs here, in the project's folder, as hooks do.
    pub folder: PathBuf,
    /// Where its latest question and answer are kept.
    pub log: PathBuf,
    pub cancel: CancellationToken,
}

impl Planner {
    /// Nothing that goes wrong here may stop the run.
    pub async fn plan(&self, baseline: &CommitId, champion: &CommitId, digest: &Digest) -> Result<PlanReply> {
        let outcome = self.cancel.run_until_cancelled(self.ask(baseline, champion, digest)).await.ok_or(Interrupted)?;
        Ok(outcome.unwrap_or_else(|error| PlanReply { failure: Some(format!("{error:#}")), ..PlanReply::default() }))
    }

    async fn ask(&self, baseline: &CommitId, champion: &CommitId, digest: &Digest) -> Result<PlanReply> {
        let (repo, edit) = (&self.pool.repo, &self.briefer.settings.edit);
        // Further gains are likeliest where there have been some, and ideas for unseen code repeat what it already does.
        let improved = repo.changed_between(Some(baseline), champion, edit).await?;
        let files = repo.text_files_within(champion, edit, &improved, MOST_CODE_BYTES).await?;
        let question = self.database.read(|store| self.briefer.for_planner(store, digest, &files))?;
        // Its ideas reach workers, so it must not be able to read what they may not.
        let answer = self.model.ask_in(&question, &self.folder, self.pool.sandbox.as_ref().ok()).await?;
        // The record is only for the curious, and the answer has been paid for.
        let _ = std::fs::write(&self.log, format!("{question}\n\n# The answer\n\n{}\n", text::printable(&answer.text)));
        let WorkerSummary { ideas, observed, .. } = WorkerSummary::of(&answer.text);
        let no_ideas = ideas.is_empty().then(|| "it printed no `IDEA: category: text` line".into());
        let failure = answer.failure.map(|failure| failure.why().to_owned()).or(no_ideas);
        self.database.file_plan(ideas.clone(), observed);
        Ok(PlanReply { ideas, usage: answer.usage, failure })
    }
}
