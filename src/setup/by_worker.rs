//! Has a worker set a project up in a scratch worktree, tries the result as `maze doctor` does, and sends faults back.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use maze_core::model::experiment::{SCRATCH_ID, Usage};
use maze_core::search::{Turn, WorkerFailure};
use maze_core::text;
use minijinja::{Environment, context};

use super::doctor::{Doctor, Finding, Health};
use super::settings_file;
use crate::disk;
use crate::engine::Request;
use crate::error::refuse;
use crate::git::{Pool, Worktree};
use crate::project::Project;
use crate::settings::{self, Budget, Settings, WorkerSettings};
use crate::workers::conversation::Conversation;
use crate::workers::mailbox::Mailbox;
use crate::workers::shell::Shell;
use crate::workers::{self, Task, TaskKind};

const MOST_TURNS: usize = 4;
const MOST_NEW_FILES: usize = 30;
/// A larger file would be linked into worktrees, and not copied.
const LARGEST_NEW_FILE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct SetUp {
    /// Those of the last trial.
    pub findings: Vec<Finding>,
    /// They are in the user's checkout now, untracked, and in `share`.
    pub new_files: Vec<String>,
    pub usage: Usage,
    pub seconds: f64,
}

struct Session<'a> {
    worker: WorkerSettings,
    shell: Shell,
    pool: Arc<Pool>,
    tree: Worktree,
    conversation: Conversation,
    /// What maze had found out by itself.
    draft: Settings,
    folder: PathBuf,
    logs: PathBuf,
    request: &'a Request,
}

/// The project's settings become those of the last trial. After an error, they and the checkout are as they were.
pub async fn set_up(project: &mut Project, faults: Vec<String>, request: &Request) -> Result<SetUp> {
    let started = Instant::now();
    let session = Session::open(project, request).await?;
    let mut set_up = SetUp::default();
    if let Err(error) = take_turns(&session, project, faults, &mut set_up).await {
        session.take_back(project, &mut set_up)?;
        return Err(error);
    }
    Ok(SetUp { seconds: started.elapsed().as_secs_f64(), ..set_up })
}

async fn take_turns(
    session: &Session<'_>,
    project: &mut Project,
    mut faults: Vec<String>,
    set_up: &mut SetUp,
) -> Result<()> {
    let request = session.request;
    let mut has_heard_cautions = false;
    for turn in 1..=MOST_TURNS {
        request.terminal.note(match faults.first().filter(|_| turn > 1) {
            Some(fault) => format!("Sending it back: {}", text::gist(fault)),
            None => format!(
                "Asking {} to set the project up. Its log is in {}",
                session.worker.name(),
                session.logs.display()
            ),
        });
        session.take_back(project, set_up)?;
        set_up.usage += session.ask(turn, &faults).await?;
        set_up.findings = match session.take_work(project).await {
            Ok(new_files) => {
                set_up.new_files = new_files;
                request.terminal.note("Trying what it wrote");
                try_out(project, request).await?
            }
            Err(fault) => vec![Finding { check: "set-up", health: Health::Problem, message: format!("{fault:#}") }],
        };
        // A caution may be beyond mending, so it goes back only once.
        let is_sound = set_up.findings.iter().all(|finding| finding.health != Health::Problem);
        let is_for_the_worker = |finding: &&Finding| finding.health != Health::Ok && finding.check != "sandbox";
        faults = set_up.findings.iter().filter(is_for_the_worker).map(|finding| finding.message.clone()).collect();
        if faults.is_empty() || (is_sound && has_heard_cautions) {
            break;
        }
        has_heard_cautions |= is_sound;
    }
    Ok(())
}

async fn try_out(project: &mut Project, request: &Request) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut report = |finding: Finding| {
        // Nobody has agreed to these, so they are more than cautions.
        let is_unfair = matches!(finding.check, "scorer" | "blind checks");
        findings.push(Finding { health: if is_unfair { Health::Problem } else { finding.health }, ..finding });
    };
    // The doctor refuses paid workers without a budget, which is no fault of the set-up.
    let users_budget =
        std::mem::replace(&mut project.settings.budget, Budget { experiments: Some(1), ..Budget::default() });
    let examined = Doctor { report: &mut report, cancel: request.cancel.clone() }.examine(project).await;
    project.settings.budget = users_budget;
    examined.map(|()| findings)
}

impl<'a> Session<'a> {
    async fn open(project: &mut Project, request: &'a Request) -> Result<Self> {
        let Some(worker) = project.settings.workers.roster().into_iter().find(|worker| !worker.is_tuner()) else {
            refuse!("the tuner cannot set a project up. Name a coding agent with --agent, or give --bench");
        };
        workers::check_ready(&worker)?;
        let head = project.repo()?.head().await?;
        project.exclude_generated()?;
        let draft = project.settings.clone();
        // The guess at `setup` may be what is wrong.
        project.settings.setup = None;
        let pool = project.pool(&request.cancel).await;
        project.settings = draft.clone();
        let pool = pool?;
        let shell = Shell::choose(&worker, pool.can_nest().await);
        if worker.command.is_none() && shell == Shell::None {
            refuse!(
                "{} has no shell here, which setting up needs. Name another agent with --agent, or give --bench",
                worker.name()
            );
        }
        let mut tree = pool.worktree("setup");
        tree.discard()?;
        tree.prepare(&head).await?;
        disk::write(&tree.folder().join(settings::FILE_NAME), settings_file::render(&draft))?;
        let conversation = Conversation::open(&pool.folder.join("setup.conversation"), &Turn::default())?;
        let logs = project.folders().readable().join("setup");
        Ok(Self { worker, shell, pool, tree, conversation, draft, folder: project.folder.clone(), logs, request })
    }

    /// Undoes [`Self::take_work`].
    fn take_back(&self, project: &mut Project, set_up: &mut SetUp) -> Result<()> {
        project.settings = self.draft.clone();
        set_up.new_files.drain(..).try_for_each(|name| disk::remove(&project.folder.join(name)))
    }

    async fn ask(&self, turn: usize, faults: &[String]) -> Result<Usage> {
        let faults = (!faults.is_empty()).then(|| text::fenced(&text::printable(&faults.join("\n\n"))));
        let command = Some(&self.draft.benchmark.command).filter(|command| !command.is_empty());
        let render = |is_news: bool| {
            let facts = context! {
                goal => self.draft.goal.clone(),
                command => command.cloned(),
                faults => faults.clone(),
                is_news,
                project => self.folder.display().to_string(),
            };
            Environment::new().render_str(include_str!("setup.md"), facts)
        };
        let [brief, news, log] =
            ["brief.md", "news.md", "worker.log"].map(|name| self.logs.join(format!("{turn}-{name}")));
        disk::write(&brief, render(false)?)?;
        disk::write(&news, render(true)?)?;
        let scratch = self.pool.folder.join("setup.scratch");
        std::fs::create_dir_all(&scratch)?;
        let task = Task {
            kind: TaskKind::Setup,
            worker: &self.worker,
            id: SCRATCH_ID,
            worker_number: 0,
            category: "",
            tree: &self.tree,
            edit: &[],
            brief,
            news: (turn > 1).then_some(news),
            conversation: &self.conversation,
            shell: self.shell,
            scratch: &scratch,
            shared: &[],
            log,
            cancel: &self.request.cancel,
            cpus: &[],
            mailbox: &Mailbox::new(&self.folder)?,
            probes: 0,
            timeout: self.worker.timeout(),
            is_further_turn: false,
        };
        let started = Instant::now();
        let reply = task.run().await?;
        match reply.failure {
            // What it has written so far may do.
            Some(WorkerFailure::Failed(_)) if started.elapsed() >= task.timeout => Ok(reply.usage),
            Some(failure) => bail!("{}", failure.why()),
            None => Ok(reply.usage),
        }
    }

    /// Copies the worker's new files to the checkout, and gives the project its settings. The error is for the worker.
    async fn take_work(&self, project: &mut Project) -> Result<Vec<String>> {
        let folder = self.tree.folder();
        let written = Settings::load(&folder)?;
        let (changed, created) = self.tree.changed_and_created().await?;
        if !changed.is_empty() {
            bail!(
                "Tracked files must stay as they are, and these were changed: {}. Restore them",
                text::paths(&changed)
            );
        }
        let is_settled = |path: &PathBuf| {
            let is_cached = written.cache.iter().any(|cache| path.starts_with(cache));
            let is_shared =
                written.share.iter().any(|name| path.starts_with(name) && project.folder.join(name).exists());
            *path == *settings::FILE_NAME || is_cached || is_shared
        };
        let read = |path: PathBuf| {
            let text = std::fs::read_to_string(folder.join(&path)).ok().filter(|_| !folder.join(&path).is_symlink())?;
            Some((path.into_os_string().into_string().ok()?, text))
        };
        // What a build leaves is no text.
        let files = Vec::from_iter(created.into_iter().filter(|path| !is_settled(path)).filter_map(read));
        if files.len() > MOST_NEW_FILES || files.iter().any(|(_, text)| text.len() > LARGEST_NEW_FILE_BYTES) {
            let names = text::some_of(&Vec::from_iter(files.iter().map(|(name, _)| name)), 10);
            bail!(
                "Leave at most {MOST_NEW_FILES} new files, of 1 MB each, and generate large inputs. There are: {names}"
            );
        }
        if let Some((name, _)) = files.iter().find(|(name, _)| project.folder.join(name).symlink_metadata().is_ok()) {
            bail!("The user has a file {name} of their own. Give yours another name");
        }
        for (name, _) in &files {
            let copy = project.folder.join(name);
            disk::create_parent(&copy)
                .and_then(|()| std::fs::copy(folder.join(name), &copy))
                .with_context(|| format!("cannot write {name}"))?;
        }
        let new_files = Vec::from_iter(files.into_iter().map(|(name, _)| name));
        project.settings = with_measuring_of(written, self.draft.clone(), &new_files);
        Ok(new_files)
    }
}

/// A worker says how to measure. Who works, what that may cost and what the sandbox allows are the user's to say.
fn with_measuring_of(written: Settings, mut settings: Settings, new_files: &[String]) -> Settings {
    settings.edit = written.edit;
    settings.share =
        BTreeSet::from_iter(written.share.into_iter().chain(new_files.iter().cloned())).into_iter().collect();
    settings.cache = written.cache;
    settings.is_setup_unseen = written.setup != settings.setup;
    settings.setup = written.setup;
    settings.metric.name = written.metric.name;
    settings.metric.direction = written.metric.direction;
    settings.metric.timing = written.metric.timing;
    settings.metric.pattern = written.metric.pattern;
    settings.metric.sampled = written.metric.sampled;
    settings.benchmark.build = written.benchmark.build;
    settings.benchmark.command = written.benchmark.command;
    settings.benchmark.focus = written.benchmark.focus;
    settings.benchmark.checks = written.benchmark.checks;
    settings.benchmark.same_output = written.benchmark.same_output;
    settings.benchmark.holdout = written.benchmark.holdout;
    settings.benchmark.profile = written.benchmark.profile;
    settings.benchmark.timeout = written.benchmark.timeout;
    settings
}
