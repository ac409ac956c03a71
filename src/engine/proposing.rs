//! Gives a worker its worktree and its brief, and reads what it left.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::categories::CategorySet;
use maze_core::model::experiment::{ExperimentId, Lessons};
use maze_core::model::ids::CommitId;
use maze_core::search::{Assignment, Change, Reply, Work, WorkerFailure, WorkerTree};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::error::{self, Interrupted};
use crate::folders::Folders;
use crate::git::{Pool, Snapshot, Worktree};
use crate::project::{Bookkeeping, Project};
use crate::publish::Database;
use crate::settings::{Settings, WorkerSettings};
use crate::workers::Task;
use crate::workers::brief::{self, Brief, choose_insights};

const BRIEF: &str = "brief.md";

pub struct Proposers {
    desks: Vec<(WorkerSettings, Mutex<Desk>)>,
    pool: Arc<Pool>,
    database: Arc<Database>,
    /// Briefs quote many of them.
    settings: Settings,
    categories: CategorySet,
    program: PathBuf,
    folders: Folders,
    bookkeeping: Bookkeeping,
    cpus: Vec<usize>,
    cancel: CancellationToken,
}

/// One worker's worktree.
struct Desk {
    tree: Worktree,
    /// The experiment whose edits it still holds.
    holds: Option<ExperimentId>,
}

impl Proposers {
    pub fn new(
        project: &Project,
        categories: CategorySet,
        pool: Arc<Pool>,
        database: Arc<Database>,
        cpus: &[usize],
        cancel: &CancellationToken,
    ) -> Self {
        let desk =
            |worker| Mutex::new(Desk { tree: worktree(&pool, WorkerTree { worker, spare: false }), holds: None });
        let roster = project.settings.workers.roster().into_iter();
        Self {
            desks: roster.enumerate().map(|(worker, settings)| (settings, desk(worker))).collect(),
            settings: project.settings.clone(),
            program: project.program(),
            folders: project.folders(),
            bookkeeping: project.bookkeeping(),
            cpus: cpus.into(),
            cancel: cancel.clone(),
            pool,
            database,
            categories,
        }
    }

    pub async fn propose(&self, assignment: &Assignment) -> Result<Reply> {
        let (started, mut desk) = (Instant::now(), self.desks[assignment.worker].1.lock().await);
        desk.holds = None;
        let start = if let Work::Repair { crashed, .. } = &assignment.work { crashed } else { &assignment.parent };
        desk.tree.prepare(start).await?;
        let mut reply = match &assignment.work {
            Work::Write { files, description } => {
                for (path, text) in files {
                    std::fs::write(desk.tree.folder().join(path), text)
                        .with_context(|| format!("cannot write {path}"))?;
                }
                Reply { description: Some(description.clone()), ..Reply::default() }
            }
            Work::Invent | Work::Repair { .. } => self.ask(assignment, &desk.tree).await?,
        };
        if self.cancel.is_cancelled() && reply.failure.is_some() {
            return Err(Interrupted.into());
        }
        reply.seconds = started.elapsed().as_secs_f64();
        reply.change = match desk.tree.snapshot(&self.settings.edit).await {
            Ok(snapshot) => {
                desk.holds = Some(assignment.id);
                self.change(snapshot, &assignment.parent).await?
            }
            Err(error) if error::is_fatal(&error) => return Err(error),
            Err(error) => {
                reply
                    .failure
                    .get_or_insert(WorkerFailure::Failed(format!("the worker wrecked its worktree: {error:#}")));
                self.no_change(&assignment.parent).await?
            }
        };
        Ok(reply)
    }

    /// Cleans the worktree in which `id` was written, so that the next experiment there starts sooner.
    pub async fn rewind_after(&self, id: ExperimentId) {
        for mut desk in
            self.desks.iter().filter_map(|(_, desk)| desk.try_lock().ok().filter(|desk| desk.holds == Some(id)))
        {
            desk.holds = None;
            desk.tree.rewind().await;
        }
    }

    /// What a worker that was cut short had written.
    pub async fn salvage(&self, id: ExperimentId, place: Option<WorkerTree>, parent: &CommitId) -> Result<Reply> {
        // The brief is written once the worktree is reset. Until then the tree holds the experiment before.
        let place = place.filter(|_| self.folders.experiment(id).join(BRIEF).exists());
        let mut change = self.no_change(parent).await?;
        if let Some(place) = place
            && let Ok(snapshot) = worktree(&self.pool, place).snapshot(&self.settings.edit).await
        {
            change.tree = snapshot.tree;
        }
        Ok(Reply { change, ..Reply::default() })
    }

    async fn ask(&self, assignment: &Assignment, tree: &Worktree) -> Result<Reply> {
        let (folder, (brief, lessons)) = (self.folders.experiment(assignment.id), self.brief(assignment)?);
        let (text, name, log) = match &assignment.work {
            Work::Repair { description, error, .. } => {
                (brief::for_repair(&brief, description, error), "repair.md", "repair.log")
            }
            _ => (brief, BRIEF, "worker.log"),
        };
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join(name), text));
        written.with_context(|| format!("cannot write {}", folder.join(name).display()))?;
        let task = Task {
            worker: &self.desks[assignment.worker].0,
            id: assignment.id,
            slot: assignment.worker,
            category: &assignment.category,
            tree,
            pathspecs: &self.settings.edit,
            brief: folder.join(name),
            log: folder.join(log),
            cancel: &self.cancel,
            cpus: &self.cpus,
        };
        let answer = task.run().await?;
        let (description, last_words) = (answer.summary.description().map(Into::into), answer.summary.last_words());
        let lessons = match answer.failure {
            None => Lessons { used: answer.summary.used, observed: answer.summary.observed, ..lessons },
            Some(_) => lessons,
        };
        Ok(Reply { description, last_words, lessons, usage: answer.usage, failure: answer.failure, ..Reply::default() })
    }

    /// The brief, and which insights it holds.
    fn brief(&self, assignment: &Assignment) -> Result<(String, Lessons)> {
        let (segment, idea) = (&assignment.digest.segment, assignment.idea.as_ref());
        let advisor = Advisor::new(segment, &self.categories, &self.settings.detectors);
        let suggestion = advisor.suggestion(&assignment.category);
        self.database.read(|store| {
            let insights = choose_insights(store, &self.categories, &suggestion, idea, Some(assignment.id))?;
            let brief = Brief {
                settings: &self.settings,
                program: &self.program,
                store,
                segment,
                advisor: &advisor,
                assignment: &suggestion,
                colleagues: &assignment.colleagues,
                idea,
                insights: &insights,
            };
            Ok((brief.render()?, insights.lessons()))
        })
    }

    async fn change(&self, snapshot: Snapshot, parent: &CommitId) -> Result<Change> {
        let Snapshot { tree, mut files } = snapshot;
        files.bookkeeping = files.changed.iter().filter(|path| self.bookkeeping.covers(path)).cloned().collect();
        Ok(Change { patch: self.pool.repo.patch_between(parent, &tree).await?, tree, files })
    }

    async fn no_change(&self, parent: &CommitId) -> Result<Change> {
        Ok(Change { tree: self.pool.repo.tree_of(parent).await?, ..Change::default() })
    }
}

fn worktree(pool: &Arc<Pool>, WorkerTree { worker, spare }: WorkerTree) -> Worktree {
    pool.worktree(&format!("worker-{worker}{}", if spare { "b" } else { "" }))
}
