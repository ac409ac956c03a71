//! Gives a worker its worktree and its brief, and reads what it left.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use maze_core::guards;
use maze_core::model::experiment::{ExperimentId, Lessons};
use maze_core::model::ids::CommitId;
use maze_core::search::{Assignment, Change, ProbeAnswer, Reply, Work, WorkerFailure};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::capacity::outlasting_a_full_disk;
use super::probes::Probes;
use crate::disk;
use crate::error::{self, Interrupted};
use crate::folders::Folders;
use crate::git::{ChangeRules, Pool, Worktree};
use crate::project::Project;
use crate::publish::Database;
use crate::settings::WorkerSettings;
use crate::workers::brief::{self, Briefer, Subject};
use crate::workers::mailbox::Mailbox;
use crate::workers::{self, Task, WorkerSummary, records};

const BRIEF: &str = "brief.md";

pub struct Proposers {
    workers: Vec<Worker>,
    pool: Arc<Pool>,
    database: Arc<Database>,
    briefer: Arc<Briefer>,
    pub probes: Probes,
    folders: Folders,
    rules: ChangeRules,
    cpus: Vec<usize>,
    cancel: CancellationToken,
}

struct Worker {
    settings: WorkerSettings,
    workspace: Mutex<Workspace>,
}

/// One worker's worktree.
struct Workspace {
    tree: Worktree,
    /// The experiment whose edits it still holds.
    holds: Option<ExperimentId>,
}

impl Proposers {
    pub fn new(
        project: &Project,
        briefer: Arc<Briefer>,
        probes: Probes,
        pool: Arc<Pool>,
        database: Arc<Database>,
        cpus: &[usize],
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let new_worker = |(number, settings)| {
            let tree = worktree(&pool, number);
            Worker { settings, workspace: Mutex::new(Workspace { tree, holds: None }) }
        };
        let roster = project.settings.workers.roster().into_iter();
        Ok(Self {
            workers: roster.enumerate().map(new_worker).collect(),
            folders: project.folders(),
            rules: project.change_rules()?,
            cpus: cpus.into(),
            cancel: cancel.clone(),
            pool,
            database,
            briefer,
            probes,
        })
    }

    pub async fn propose(&self, assignment: &Assignment) -> Result<Reply> {
        let started = Instant::now();
        let mut workspace = self.workers[assignment.worker].workspace.lock().await;
        workspace.holds = None;
        let tree = Mutex::new(&mut workspace.tree);
        let mut reply = outlasting_a_full_disk(async || self.take_turn(assignment, *tree.lock().await).await).await?;
        if self.cancel.is_cancelled() && reply.failure.is_some() {
            return Err(Interrupted.into());
        }
        reply.seconds = started.elapsed().as_secs_f64();
        let change = outlasting_a_full_disk(async || self.read_change(assignment, &workspace.tree).await).await;
        reply.change = match change {
            Ok(change) => {
                // A rewind undoes only what was staged. Anything else needs the whole reset.
                let is_all_staged = change.files.oversized.is_empty() && change.files.rewritten_outputs.is_empty();
                workspace.holds = is_all_staged.then_some(assignment.id);
                change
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

    async fn take_turn(&self, assignment: &Assignment, tree: &mut Worktree) -> Result<Reply> {
        tree.prepare(assignment.start()).await?;
        let Work::Write { files, description } = &assignment.work else { return self.ask(assignment, tree).await };
        for (path, text) in files {
            std::fs::write(tree.folder().join(path), text).with_context(|| format!("cannot write {path}"))?;
        }
        Ok(Reply { description: Some(description.clone()), ..Reply::default() })
    }

    async fn read_change(&self, assignment: &Assignment, tree: &Worktree) -> Result<Change> {
        let mut change = tree.change(&self.rules, &assignment.outputs, written_on(assignment)).await?;
        // The earlier steps of a side line may be older than the settings.
        if *written_on(assignment) != assignment.parent && change.files.fault.is_none() {
            let whole = self.pool.repo.examine(&self.rules, &assignment.parent, change.tree.as_str()).await?;
            change.files.fault = guards::scope_violation(&whole, &self.rules.edit).map(|verdict| verdict.why);
        }
        Ok(change)
    }

    /// Cleans the worktree in which `id` was written, so that the next experiment there starts sooner.
    pub async fn rewind_after(&self, id: ExperimentId) {
        for worker in &self.workers {
            if let Ok(mut workspace) = worker.workspace.try_lock()
                && workspace.holds == Some(id)
            {
                workspace.holds = None;
                workspace.tree.rewind().await;
            }
        }
    }

    /// What a worker that was cut short had written.
    pub async fn salvage(&self, id: ExperimentId, worker: Option<usize>, parent: &CommitId) -> Result<Reply> {
        // The brief is written once the worktree is reset. Until then the tree holds the experiment before.
        let worker = worker.filter(|_| self.folders.experiment(id).join(BRIEF).exists());
        let mut change = self.no_change(parent).await?;
        if let Some(worker) = worker
            && let Ok(snapshot) = worktree(&self.pool, worker).peek(&self.rules.edit).await
        {
            change.tree = snapshot.tree;
        }
        Ok(Reply { change, ..Reply::default() })
    }

    async fn ask(&self, assignment: &Assignment, tree: &Worktree) -> Result<Reply> {
        let folder = self.folders.experiment(assignment.id);
        let (brief, lessons) = self.brief(assignment).await?;
        let (text, name, log) = match &assignment.work {
            Work::Repair { description, error, .. } => {
                (brief::for_repair(&brief, description, error), "repair.md", "repair.log")
            }
            _ => (brief, BRIEF, "worker.log"),
        };
        disk::write(&folder.join(name), text)?;
        let worker = &self.workers[assignment.worker].settings;
        let mailbox = Mailbox::new()?;
        let task = Task {
            mailbox: &mailbox,
            probes: assignment.probes,
            timeout: worker.timeout(),
            is_further_turn: false,
            worker,
            id: assignment.id,
            worker_number: assignment.worker,
            category: &assignment.category,
            tree,
            edit: &self.briefer.settings.edit,
            brief: folder.join(name),
            log: folder.join(log),
            cancel: &self.cancel,
            cpus: &self.cpus,
        };
        let started = Instant::now();
        let answer = tokio::select! {
            answer = task.run() => answer?,
            Err(error) = mailbox.serve(async || self.probe(assignment, tree).await) => return Err(error),
        };
        let (summary, is_repair) = (answer.summary, matches!(assignment.work, Work::Repair { .. }));
        // The last line of a repair says how it went, and not what the change is.
        let description = if is_repair { summary.declared.clone() } else { summary.description().map(Into::into) };
        let quotes_output = description != summary.declared;
        let last_words = summary.last_words();
        let WorkerSummary { used, observed, category, follow_up, .. } = summary;
        let lessons = if answer.failure.is_none() { Lessons { used, observed, ..lessons } } else { lessons };
        let failure = match answer.failure {
            Some(WorkerFailure::Failed(why)) if started.elapsed() >= task.timeout => {
                Some(WorkerFailure::OutOfTime(why))
            }
            failure => failure,
        };
        Ok(Reply {
            description,
            quotes_output,
            last_words,
            category,
            follow_up,
            lessons,
            usage: answer.usage,
            failure,
            ..Reply::default()
        })
    }

    async fn probe(&self, assignment: &Assignment, tree: &Worktree) -> Result<ProbeAnswer> {
        match tree.change_so_far(&self.rules, &assignment.outputs, written_on(assignment)).await {
            Ok(change) => self.probes.ask(assignment.id, assignment.start(), change).await,
            Err(error) if error::is_fatal(&error) => Err(error),
            Err(error) => Ok(ProbeAnswer { error: Some(format!("{error:#}")), ..ProbeAnswer::default() }),
        }
    }

    /// The brief, and which insights it holds.
    async fn brief(&self, assignment: &Assignment) -> Result<(String, Lessons)> {
        let diffs = records::of_near_misses(&self.pool.repo, &self.briefer.advisor(&assignment.digest)).await;
        let subject = Subject {
            id: Some(assignment.id),
            category: &assignment.category,
            idea: assignment.idea.as_ref(),
            line: assignment.line.as_ref(),
            colleagues: &assignment.colleagues,
            diffs: &diffs,
            probes: workers::how_to_probe(&self.workers[assignment.worker].settings)
                .map(|how| (assignment.probes, how)),
        };
        self.database.read(|store| self.briefer.for_worker(store, &assignment.digest, &subject))
    }

    async fn no_change(&self, parent: &CommitId) -> Result<Change> {
        Ok(Change { tree: self.pool.repo.tree_of(parent).await?, ..Change::default() })
    }
}

/// What a worker's change is compared with: the tip of its side line, or else its parent.
fn written_on(assignment: &Assignment) -> &CommitId {
    let line_tip = assignment.line.as_ref().and_then(|line| line.steps.last());
    line_tip.map_or(&assignment.parent, |tip| &tip.commit)
}

fn worktree(pool: &Arc<Pool>, worker: usize) -> Worktree {
    pool.worktree(&format!("worker-{worker}"))
}
