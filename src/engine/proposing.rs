//! Gives a worker its worktree and its brief, and reads what it left.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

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
use crate::publish::{Database, Terminal};
use crate::settings::{Runner, WorkerSettings};
use crate::workers::brief::{Brief, Briefer, Subject, Workbench};
use crate::workers::conversation::Conversation;
use crate::workers::mailbox::Mailbox;
use crate::workers::shell::Shell;
use crate::workers::{self, Task, TaskKind, WorkerSummary, records};

const BRIEF: &str = "brief.md";

/// Told that less is left of the run, a model hands in nothing, and is asked again and again until the end.
const SHORTEST_SITTING: Duration = Duration::from_secs(180);

pub struct Proposers {
    workers: Vec<Worker>,
    pool: Arc<Pool>,
    database: Arc<Database>,
    briefer: Arc<Briefer>,
    pub probes: Probes,
    folders: Folders,
    rules: ChangeRules,
    cpus: Vec<usize>,
    /// The real places of the shared paths.
    shared: Vec<PathBuf>,
    cancel: CancellationToken,
}

struct Worker {
    settings: WorkerSettings,
    shell: Shell,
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
            Worker { settings, shell: Shell::None, workspace: Mutex::new(Workspace { tree, holds: None }) }
        };
        let roster = project.settings.workers.roster().into_iter();
        Ok(Self {
            workers: roster.enumerate().map(new_worker).collect(),
            folders: project.folders(),
            rules: project.change_rules()?,
            cpus: cpus.into(),
            shared: project
                .settings
                .share
                .iter()
                .filter_map(|path| project.folder.join(path).canonicalize().ok())
                .collect(),
            cancel: cancel.clone(),
            pool,
            database,
            briefer,
            probes,
        })
    }

    pub async fn hand_out_shells(&mut self, terminal: &Terminal) {
        let has_agents = self.workers.iter().any(|worker| worker.settings.is_paid());
        let can_nest = has_agents && self.pool.can_nest().await;
        for worker in &mut self.workers {
            worker.shell = Shell::choose(&worker.settings, can_nest);
        }
        if let Some(worker) = self.workers.iter().find(|worker| worker.shell.is_withheld(&worker.settings)) {
            terminal.note(format!(
                "{} gets no shell, since nothing here could keep that from its key. To give it one anyway, set workers.shell = true",
                worker.settings.name()
            ));
        }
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
        let Worker { settings: worker, shell, .. } = &self.workers[assignment.worker];
        let own_folder = |kind: &str| self.pool.folder.join(format!("worker-{}.{kind}", assignment.worker));
        let conversation = Conversation::open(&own_folder("conversation"), &assignment.turn)?;
        let scratch = own_folder("scratch");
        std::fs::create_dir_all(&scratch).with_context(|| format!("cannot create {}", scratch.display()))?;
        let Brief { whole, news, lessons } = self.brief(assignment, &scratch).await?;
        let is_repair = matches!(assignment.work, Work::Repair { .. });
        let [name, news_name, log] =
            if is_repair { ["repair.md", "repair-news.md", "repair.log"] } else { [BRIEF, "news.md", "worker.log"] };
        disk::write(&folder.join(name), whole)?;
        let news = news.filter(|_| worker.preset().is_some_and(|preset| preset.resumes));
        let news =
            news.map(|text| disk::write(&folder.join(news_name), text).map(|()| folder.join(news_name))).transpose()?;
        let mailbox = Mailbox::new(&self.folders.project)?;
        let task = Task {
            kind: TaskKind::Propose,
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
            news,
            conversation: &conversation,
            shell: *shell,
            scratch: &scratch,
            shared: &self.shared,
            log: folder.join(log),
            cancel: &self.cancel,
            cpus: &self.cpus,
        };
        let started = Instant::now();
        let answer = tokio::select! {
            answer = task.run() => answer?,
            Err(error) = mailbox.serve(async || self.probe(assignment, tree).await) => return Err(error),
        };
        let summary = answer.summary;
        // The last line of a repair says how it went, and not what the change is.
        let description = if is_repair { summary.declared.clone() } else { summary.description().map(Into::into) };
        let quotes_output = description != summary.declared;
        let last_words = summary.last_words();
        let WorkerSummary { used, observed, category, follow_up, handover, .. } = summary;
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
            handover,
            ends_conversation: conversation.is_too_large(),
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

    async fn brief(&self, assignment: &Assignment, scratch: &Path) -> Result<Brief> {
        let Assignment { digest, categories, .. } = assignment;
        let Worker { settings, shell, .. } = &self.workers[assignment.worker];
        let advisor = self.briefer.advisor(digest, categories);
        let diffs = records::of_near_misses(&self.pool.repo, &advisor, &assignment.parent).await;
        let runs_commands = *shell != Shell::None || (settings.command.is_some() && settings.shell != Some(false));
        let time =
            assignment.time_left.map_or(Duration::MAX, |left| left.max(SHORTEST_SITTING)).min(settings.timeout());
        let workbench = Workbench {
            scratch,
            minutes: time.as_secs().div_ceil(60),
            may_run_benchmark: assignment.is_benchmark_light && self.briefer.settings.benchmark.runner == Runner::Local,
        };
        let setback = match &assignment.work {
            Work::Repair { description, setback, .. } => Some((description.as_str(), setback)),
            Work::Invent | Work::Write { .. } => None,
        };
        let subject = Subject {
            id: Some(assignment.id),
            idea: assignment.idea.as_ref(),
            line: assignment.line.as_ref(),
            colleagues: &assignment.colleagues,
            benchmarks: &assignment.benchmarks,
            diffs: &diffs,
            probes: workers::how_to_probe(settings, *shell).map(|how| (assignment.probes, how)),
            workbench: runs_commands.then_some(workbench),
            turn: Some(&assignment.turn),
            setback,
            ..Subject::new(digest, categories, &assignment.category)
        };
        self.database.read(|store| self.briefer.for_worker(store, &subject))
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
