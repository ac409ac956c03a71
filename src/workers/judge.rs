//! Puts questions to a model in parallel batches, and pays for each answer once.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{ExponentialBuilder, Retryable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use maze_core::formats::answers::Questions;
use maze_core::formats::output::Stream;
use maze_core::model::experiment::Usage;
use maze_core::store::{JudgeRequest, Store};
use maze_core::text;
use tokio_util::sync::CancellationToken;

pub use super::agents::Answer;
use super::agents::{self, Role};
use super::api::client::{Client, Message};
use super::{WorkerFailure, WorkerSummary, api, logins};
use crate::error::refuse;
use crate::process::sandbox::{Access, Sandbox};
use crate::process::{Job, shell_argv};
use crate::secrets;
use crate::settings::{Agent, WorkerSettings};

/// Items without a usable answer are asked again in smaller batches, which also cures a reply that was too long.
const BATCH_SIZES: [usize; 3] = [8, 4, 1];
const AT_ONCE: usize = 10;
/// After this many useless replies in a row the judge is taken to be no good at a size of batch.
const MOST_USELESS: usize = 20;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const MOST_PAUSES: usize = 4;
const MOST_REPLY_BYTES: usize = 1 << 20;

pub struct Judge {
    worker: WorkerSettings,
    client: Option<Client>,
}

/// What a round of questions came to.
#[derive(Default)]
pub struct JudgeTally {
    pub usage: Usage,
    pub unanswered: usize,
    /// What was wrong with the latest bad reply.
    pub fault: Option<String>,
}

impl Judge {
    /// `None` when the settings name no judge.
    pub fn new(worker: WorkerSettings) -> Result<Option<Self>> {
        match (worker.agent, &worker.command) {
            (None, None) | (Some(Agent::None), _) => return Ok(None),
            (Some(_), Some(_)) => refuse!("give [judge], [planner] or [reviewer] one of `agent` and `command`"),
            (Some(Agent::Tune), _) => refuse!("the tuner cannot judge, plan or review. Name a coding agent, or `api`"),
            (Some(agent), _) if worker.search && worker.preset().is_some_and(|preset| !preset.can_search) => {
                refuse!("maze cannot let {agent} search. Remove judge.search, or use claude or codex")
            }
            _ => super::check_ready(&worker)?,
        }
        let client = (worker.agent == Some(Agent::Api)).then(|| Client::new(&worker)).transpose()?;
        Ok(Some(Self { worker, client }))
    }

    pub fn name(&self) -> String {
        self.worker.name()
    }

    pub fn can_search(&self) -> bool {
        self.worker.search
    }

    /// Hands each usable answer to `keep` as it arrives, so that an interruption loses nothing that was paid for.
    pub async fn ask_all<Q: Questions>(
        &self,
        store: &Store,
        task: &str,
        questions: &Q,
        mut unanswered: Vec<usize>,
        mut keep: impl FnMut(usize, Q::Answer) -> Result<()>,
    ) -> Result<JudgeTally> {
        let (mut tally, mut denied) = (JudgeTally::default(), None);
        for size in BATCH_SIZES {
            let (waiting, hint) = (std::mem::take(&mut unanswered), tally.fault.clone());
            let (mut batches, mut running, mut useless) = (waiting.chunks(size), FuturesUnordered::new(), 0);
            loop {
                let room = if useless < MOST_USELESS && denied.is_none() { AT_ONCE - running.len() } else { 0 };
                for batch in batches.by_ref().take(room) {
                    let prompt = questions.prompt(batch, hint.as_deref());
                    running.push(async move { (batch, self.ask_waiting_out_limits(&prompt).await) });
                }
                let Some((batch, reply)) = running.next().await else { break };
                let (Answer { text, usage, failure }, unanswered_before) = (reply?, unanswered.len());
                let mut fault = failure.as_ref().map(|failure| text::gist(failure.why()));
                for (&item, answer) in batch.iter().zip(questions.answers(batch, &text)) {
                    match answer {
                        Ok(answer) => keep(item, answer)?,
                        Err(why) => {
                            unanswered.push(item);
                            fault.get_or_insert(why);
                        }
                    }
                }
                let (asked, answered) = (batch.len(), batch.len() + unanswered_before - unanswered.len());
                let (at, judge) = (crate::now(), &self.name());
                store.record_judge_request(&JudgeRequest {
                    at,
                    task,
                    judge,
                    asked,
                    answered,
                    usage,
                    fault: fault.as_deref(),
                })?;
                useless = if answered == 0 { useless + 1 } else { 0 };
                tally.usage += usage;
                tally.fault = fault.or(tally.fault);
                denied = denied.or(failure.filter(|failure| matches!(failure, WorkerFailure::Unauthorized(_))));
            }
            unanswered.extend(batches.flatten());
        }
        if let Some(failure) = denied {
            bail!(
                "the judge cannot sign in: {}\n\nCheck its key or login. Its answers so far are saved",
                failure.why()
            );
        }
        Ok(JudgeTally { unanswered: unanswered.len(), ..tally })
    }

    async fn ask_waiting_out_limits(&self, prompt: &str) -> Result<Answer> {
        // Only an answer that met a limit is an `Err`, and so is asked for again.
        let attempt = async || match self.ask(prompt, None, None).await {
            Ok(limited @ Answer { failure: Some(WorkerFailure::Limited { .. }), .. }) => Err(limited),
            outcome => Ok(outcome),
        };
        let mut spent_on_earlier_tries = Usage::default();
        let mut answer = attempt
            .retry(ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(MOST_PAUSES))
            .adjust(|limited, pause| match limited.failure {
                Some(WorkerFailure::Limited { retry_after: Some(asked), .. }) => {
                    pause.and(Some(asked.min(LONGEST_PAUSE)))
                }
                _ => pause,
            })
            .notify(|limited, _| spent_on_earlier_tries += limited.usage)
            .await
            .unwrap_or_else(Ok)?;
        answer.usage += spent_on_earlier_tries;
        Ok(Answer { text: secrets::hide(&answer.text).into(), ..answer })
    }

    /// Asks once. A command runs in `folder`, and any program in the `sandbox`.
    pub async fn ask_in(&self, prompt: &str, folder: &Path, sandbox: Option<&Arc<Sandbox>>) -> Result<Answer> {
        let answer = self.ask(prompt, Some(folder), sandbox).await?;
        Ok(Answer { text: secrets::hide(&answer.text).into(), ..answer })
    }

    async fn ask(&self, prompt: &str, command_folder: Option<&Path>, sandbox: Option<&Arc<Sandbox>>) -> Result<Answer> {
        let Some(client) = &self.client else { return self.ask_program(prompt, command_folder, sandbox).await };
        Ok(match client.chat(&[Message::new("user", prompt.into())]).await {
            Ok(reply) => Answer { text: client.redact(&reply.text), usage: reply.usage, failure: None },
            Err(error) => {
                Answer { text: String::new(), usage: Usage::default(), failure: Some(api::failure_of(error)) }
            }
        })
    }

    /// Unless told otherwise, it runs in an empty folder, since the items that it reads were written by others.
    async fn ask_program(
        &self,
        prompt: &str,
        command_folder: Option<&Path>,
        sandbox: Option<&Arc<Sandbox>>,
    ) -> Result<Answer> {
        let scratch =
            tempfile::Builder::new().prefix("maze-judge-").tempdir().context("cannot make a temporary folder")?;
        let [folder, question, log] = ["empty", "question.md", "judge.log"].map(|name| scratch.path().join(name));
        std::fs::create_dir(&folder)
            .and_then(|()| std::fs::write(&question, prompt))
            .context("cannot write the question")?;
        let folder = command_folder.filter(|_| self.worker.agent.is_none()).map_or(folder, Into::into);
        let job = |argv| {
            let job = Job::new(argv, &folder, log.clone(), self.worker.timeout());
            job.in_sandbox(sandbox).allow(scratch.path(), Access::Writable)
        };
        let cancel = CancellationToken::new();
        if let Some(agent) = self.worker.agent {
            return agents::ask(agent, &self.worker, &folder, &question, &Role::Adviser, job, &cancel).await;
        }
        let mut text = String::new();
        let listen = |lines: &str, stream| {
            if stream == Stream::Stdout && text.len() < MOST_REPLY_BYTES {
                text += lines;
            }
            ControlFlow::Continue(())
        };
        let command = self.worker.command.as_deref().unwrap_or_default();
        let outcome =
            logins::for_command(job(shell_argv(command)), command).stdin(&question).watch(&cancel, listen).await?;
        let failure =
            (!outcome.succeeded()).then(|| WorkerFailure::Failed(format!("its command {}", outcome.explain())));
        Ok(Answer { usage: WorkerSummary::of(&text).usage, text, failure })
    }
}
