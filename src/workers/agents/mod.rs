//! Runs a coding agent's own program unattended, and reads what it reports.

mod aider;
mod claude;
mod codex;
mod errors;
mod gemini;
mod invocation;
mod opencode;
mod report;

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use maze_core::formats::output::Stream;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use invocation::Invocation;
use report::AgentReport;
pub use report::Answer;

use super::conversation::{Conversation, Totals};
use super::logins::Credentials;
use super::shell::Shell;
use super::{Task, WorkerFailure, WorkerReply, WorkerSummary, logins, mailbox};
use crate::error::refuse;
use crate::process::sandbox::{Access, CACHE_VARIABLES};
use crate::process::{Job, Outcome};
use crate::settings::{Agent, Program, WorkerSettings};

/// How to start one agent, and a parser for one run of it.
trait Driver {
    fn invocation(&self, question: &Question) -> Result<Invocation>;

    /// Takes in one line of output. A break stops the agent.
    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()>;

    /// Adds what only the end of the run shows.
    fn conclude(&mut self, _outcome: &Outcome, _report: &mut AgentReport) {}
}

struct Question<'a> {
    worker: &'a WorkerSettings,
    folder: &'a Path,
    prompt: &'a Path,
    role: &'a Role<'a>,
    /// A temporary folder, for files that belong in neither the worktree nor the project.
    aside: &'a Path,
    /// The conversation that it goes on with.
    session: Option<&'a str>,
    credentials: &'a Credentials,
    /// The program that it must run its commands with.
    wrapper: Option<&'a Path>,
}

/// What an agent is there for, which decides the tools that it gets.
pub enum Role<'a> {
    /// A judge, a planner or a reviewer, which changes nothing and remembers nothing.
    Adviser,
    /// The `files` are named only for an agent that does not find them itself.
    Worker { task: &'a Task<'a>, files: Vec<PathBuf>, probes: Option<ProbeServer> },
}

/// How an agent starts `maze mcp` so that it offers the one tool `probe`.
pub struct ProbeServer {
    program: String,
    /// The value of [`mailbox::VARIABLE`], since agents hand a server only the variables that they are told to.
    mailbox: String,
    /// A probe may wait long for a slot, so an agent's own limit on a call is raised to this.
    timeout: Duration,
}

pub async fn propose(agent: Agent, task: &Task<'_>) -> Result<WorkerReply> {
    let finds_files = agent.preset().is_some_and(|preset| preset.finds_files);
    let files = if finds_files { Vec::new() } else { task.editable_files().await? };
    let probes = (task.probes > 0).then(|| ProbeServer {
        program: task.mailbox.program().display().to_string(),
        mailbox: task.mailbox.folder().display().to_string(),
        timeout: task.timeout,
    });
    let role = Role::Worker { task, files, probes };
    let take_turn = async |prompt: &Path| {
        ask(agent, task.worker, &task.tree.folder(), prompt, &role, |argv| task.job(argv), task.cancel).await
    };
    let news = task.news.as_ref().filter(|_| task.conversation.memo().session.is_some());
    let started = Instant::now();
    let mut answer = take_turn(news.unwrap_or(&task.brief)).await?;
    // An agent that cannot find the conversation fails before it has asked its model anything.
    if news.is_some()
        && answer.usage.tokens == 0
        && matches!(answer.failure, Some(WorkerFailure::Failed(_)))
        && started.elapsed() < task.timeout
    {
        task.conversation.start_afresh()?;
        answer = take_turn(&task.brief).await?;
    }
    Ok(WorkerReply { summary: WorkerSummary::of(&answer.text), usage: answer.usage, failure: answer.failure })
}

pub fn check_installed(agent: Agent, program: &Program) -> Result<()> {
    if which::which(agent.to_string()).is_err() {
        refuse!("`{agent}` is not on the PATH. Install it with `{}`, and sign in", program.install);
    }
    Ok(())
}

fn driver(agent: Agent) -> Option<Box<dyn Driver>> {
    Some(match agent {
        Agent::Claude => Box::<claude::Claude>::default(),
        Agent::Codex => Box::new(codex::Codex),
        Agent::Gemini => Box::new(gemini::Gemini),
        Agent::Opencode => Box::new(opencode::Opencode),
        Agent::Aider => Box::<aider::Aider>::default(),
        Agent::Api | Agent::Tune | Agent::None => return None,
    })
}

/// Puts the text in `prompt` to an agent. `job` must run its argv in `folder`.
pub async fn ask(
    agent: Agent,
    worker: &WorkerSettings,
    folder: &Path,
    prompt: &Path,
    role: &Role<'_>,
    job: impl Fn(Vec<OsString>) -> Job,
    cancel: &CancellationToken,
) -> Result<Answer> {
    let aside = tempfile::Builder::new().prefix("maze-agent-").tempdir().context("cannot make a temporary folder")?;
    let Some((program, mut driver)) = agent.program().zip(driver(agent)) else {
        bail!("`{agent}` is not a coding agent's program")
    };
    let conversation = role.task().map(|task| task.conversation);
    let mut memo = conversation.map(Conversation::memo).filter(|memo| memo.session.is_some()).unwrap_or_default();
    let credentials = Credentials::of(&program.login, worker);
    let hidden = Vec::from_iter(credentials.places().chain(conversation.map(|it| it.folder.clone())));
    let wrapper = role.shell().write_wrapper(&aside.path().join("bin"), &credentials.keys, &hidden)?;
    let question = Question {
        worker,
        folder,
        prompt,
        role,
        aside: aside.path(),
        session: memo.session.as_deref(),
        credentials: &credentials,
        wrapper: wrapper.as_deref(),
    };
    let Invocation { arguments, env, prompt: rewritten } = driver.invocation(&question)?;
    let argv = std::iter::once(agent.to_string().into()).chain(arguments).collect();
    let job = equip(job(argv), program, &question).stdin(rewritten.as_deref().unwrap_or(prompt));
    let job = env.into_iter().fold(job, |job, (name, value)| job.env(name, value));

    let mut report = AgentReport::default();
    memo.bytes += prompt.metadata().map_or(0, |file| file.len() as usize);
    let listen = |lines: &str, stream| {
        memo.bytes += lines.len();
        lines.lines().try_for_each(|line| driver.read(line, stream, &mut report))
    };
    let outcome = job.watch(cancel, until_break(listen)).await?;
    driver.conclude(&outcome, &mut report);
    if let Some(totals) = report.totals {
        let new = totals.since(std::mem::replace(&mut memo.charged, totals));
        report.add_tokens(new.input_tokens, new.output_tokens);
        report.add_cost(Some(new.usd));
    }
    memo.session = report.session.take().or(memo.session);
    conversation.map_or(Ok(()), |conversation| conversation.save(&memo))?;
    if report.input_tokens == 0 && report.failure.is_none() {
        report.failure = errors::refused_flag(agent, program, &outcome);
    }
    Ok(report.into_answer(worker, &outcome))
}

/// Gives an agent its login, its conversation and its shell.
fn equip(job: Job, program: &Program, question: &Question) -> Job {
    let mut job = question.credentials.grant_to(job).allow(question.aside, Access::Writable);
    let Some(task) = question.role.task() else { return job };
    let folder = &task.conversation.folder;
    job = job.allow(folder, Access::Writable);
    // So it neither reads the user's own conversations nor adds to them.
    if let Some(sessions) = program.sessions {
        job = job.allow(&logins::home_of(&program.login).join(sessions), Access::KeptIn(folder.clone()));
    }
    if let Some(wrapper) = question.wrapper {
        job = job.env("SHELL", wrapper).env("PATH", task.mailbox.search_path(wrapper.parent()));
    }
    if task.shell == Shell::OwnSandbox {
        // An agent's own sandbox lets it write nothing in the home folder.
        job = CACHE_VARIABLES.into_iter().fold(job, |job, name| job.env(name, task.scratch.join(".cache").join(name)));
    }
    job
}

/// What an agent prints while it is being stopped must not replace the reason for stopping it.
fn until_break(mut listen: impl FnMut(&str, Stream) -> ControlFlow<()>) -> impl FnMut(&str, Stream) -> ControlFlow<()> {
    let mut flow = ControlFlow::Continue(());
    move |lines, stream| {
        if flow.is_continue() {
            flow = listen(lines, stream);
        }
        flow
    }
}

impl Role<'_> {
    fn task(&self) -> Option<&Task<'_>> {
        match self {
            Self::Worker { task, .. } => Some(task),
            Self::Adviser => None,
        }
    }

    fn edits(&self) -> bool {
        self.task().is_some()
    }

    fn shell(&self) -> Shell {
        self.task().map_or(Shell::None, |task| task.shell)
    }

    /// The folders outside the worktree that its file tools may use.
    fn other_folders(&self) -> Vec<&Path> {
        let Some(task) = self.task() else { return Vec::new() };
        task.shared.iter().map(PathBuf::as_path).filter(|path| path.is_dir()).chain([task.scratch]).collect()
    }

    fn probes(&self) -> Option<&ProbeServer> {
        match self {
            Self::Worker { probes, .. } => probes.as_ref(),
            Self::Adviser => None,
        }
    }
}

/// A line of an agent's JSON stream, or null for any other line.
fn event(line: &str, stream: Stream) -> Value {
    if stream == Stream::Stdout { serde_json::from_str(line).unwrap_or_default() } else { Value::Null }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn total(counts: &Value, names: &[&str]) -> u64 {
    names.iter().filter_map(|name| counts[name].as_u64()).fold(0, u64::saturating_add)
}

#[cfg(test)]
fn parse(mut driver: impl Driver, stdout: &str) -> AgentReport {
    let mut report = AgentReport::default();
    let _ = stdout.lines().try_for_each(|line| driver.read(line.trim(), Stream::Stdout, &mut report));
    report
}
