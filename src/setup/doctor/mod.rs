//! Tries everything that a night depends on, without logging an experiment.

mod forecast;
mod trial;

use std::sync::Arc;

use anyhow::{Result, bail};
use maze_core::model::ids::CommitId;
use maze_core::text;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use trial::Trial;

use super::sandbox;
use crate::engine::Request;
use crate::error::Interrupted;
use crate::git::Git;
use crate::measure::{Bench, RecentRuns};
use crate::project::Project;
use crate::{lock, workers};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub health: Health,
    pub message: String,
}

pub struct Doctor<'a> {
    pub report: &'a mut dyn FnMut(Finding),
    pub cancel: CancellationToken,
}

/// Makes the checks that decide whether a night is wasted, if a new search is about to pay a model. The search takes over
/// their runs of the baseline, and finds any other fault by itself.
pub async fn check_before_paying(project: &Project, request: &Request) -> Result<()> {
    if !project.settings.workers.are_any_paid()
        || project.folders().journal().exists()
        || RecentRuns::read(&project.folders(), project.circumstances()?).is_some()
    {
        return Ok(());
    }
    request.terminal.note("Trying the benchmark before any model is paid");
    let mut fatal = None;
    let mut report = |finding: Finding| match finding.check {
        "codex" | "isolation" if finding.health == Health::Problem => drop(fatal.get_or_insert(finding.message)),
        "blind checks" => request.terminal.warn(finding.message),
        _ => {}
    };
    Doctor { report: &mut report, cancel: request.cancel.clone() }.examine(project).await?;
    fatal.map_or(Ok(()), |why| bail!("{why}"))
}

impl Doctor<'_> {
    /// Reports each finding as it is made, and stops at the first problem that later checks depend on.
    pub async fn examine(&mut self, project: &Project) -> Result<()> {
        let Some(head) = self.step("git", git(project).await)? else { return Ok(()) };
        let complete = project.settings.check_complete().and_then(|()| project.settings.check_workers());
        if self.step("settings", complete.map(|()| ((), "complete".into())))?.is_none() {
            return Ok(());
        }
        self.step("workers", ready_workers(project, &head).await)?;
        let _lock = lock::acquire(&project.folders()).await?;
        project.exclude_generated()?;
        let pool = match project.pool(&self.cancel).await {
            Ok(pool) => pool,
            Err(error) => return self.step::<()>("settings", Err(error)).map(drop),
        };
        pool.set_base(&head);
        match &pool.sandbox {
            Ok(_) => self.tell("sandbox", Health::Ok, "bubblewrap works"),
            Err(why) => self.tell(
                "sandbox",
                Health::Warning,
                format!("{why}, so maze can only detect tampering, not prevent it"),
            ),
        }
        if let Some(why) = sandbox::why_codex_cannot_work(project, pool.sandbox.as_ref().ok(), &self.cancel).await? {
            self.tell("codex", Health::Problem, why);
        }
        if let Some(caution) = pool.sandbox.is_ok().then(|| sandbox::privileged_program(project)).flatten() {
            self.tell("privileges", Health::Warning, caution);
        }
        let describe = |bench: Bench| {
            let slots = format!(
                "{}, {} at once",
                project.settings.benchmark.runner,
                text::count(bench.slot_count(), "measurement")
            );
            (bench, slots)
        };
        let bench = project.bench(&pool, &self.cancel, Arc::new(drop)).await;
        let Some(bench) = self.step("runner", bench.map(describe))? else { return Ok(()) };
        Trial::new(project, &bench, &head, pool.sandbox.is_ok()).await?.run(self).await
    }

    fn tell(&mut self, check: &'static str, health: Health, message: impl Into<String>) {
        (self.report)(Finding { check, health, message: message.into() });
    }

    /// Reports a check that gives a value and a message, or fails.
    fn step<T>(&mut self, check: &'static str, outcome: Result<(T, String)>) -> Result<Option<T>> {
        match outcome {
            Ok((value, message)) => {
                self.tell(check, Health::Ok, message);
                return Ok(Some(value));
            }
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => self.tell(check, Health::Problem, format!("{error:#}")),
        }
        Ok(None)
    }
}

async fn git(project: &Project) -> Result<(CommitId, String)> {
    Git::check_version(&project.folder).await?;
    let repo = project.repo()?;
    let version = Git::new(&project.folder, "version").text().await?;
    let head = repo.head().await?;
    let edited = repo.uncommitted().await?.iter().filter(|path| !project.bookkeeping().covers(path)).count();
    let caveat = if edited > 0 {
        format!(", without your uncommitted edits to {}", text::count(edited, "file"))
    } else {
        String::new()
    };
    let message = format!("{version}; a run starts from {}{caveat}", head.short());
    Ok((head, message))
}

async fn ready_workers(project: &Project, head: &CommitId) -> Result<((), String)> {
    let roster = project.settings.workers.roster();
    roster.iter().try_for_each(workers::check_ready)?;
    if project.settings.workers.are_all_tuners() {
        workers::tuner::check_has_knobs(project.repo()?, &project.settings.edit, head).await?;
    }
    let mut names: Vec<_> = roster.iter().map(|worker| worker.name()).collect();
    names.dedup();
    let untested = if project.settings.workers.are_any_paid() {
        ". No model was called, so keys and logins are untested"
    } else {
        ""
    };
    Ok(((), format!("{} ({}){untested}", roster.len(), text::some_of(&names, 6))))
}
