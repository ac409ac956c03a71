//! A worker that needs no agent: it asks an OpenAI-compatible endpoint for edits, and applies them itself.

pub mod client;
mod files;
mod prompt;
mod usage;

use std::path::PathBuf;

use anyhow::{Context, Result};
use maze_core::formats::edits::{self, BadEdit, Files};
use maze_core::formats::output::Stream;
use maze_core::text;

use self::client::{ApiError, Client, Completion, Message};
use self::prompt::{Correction, Earlier, Prompt};
use super::conversation::Memo;
use super::{Task, WorkerFailure, WorkerReply};
use crate::disk;
use crate::error::{self, Interrupted};
use crate::process::capture::CappedLog;
use crate::settings::WorkerSettings;

const MAX_BAD_REPLIES: usize = 3;
const MAX_FAULT_CHARS: usize = 400;

pub fn check_ready(worker: &WorkerSettings) -> Result<()> {
    Client::new(worker).map(drop)
}

pub async fn propose(task: &Task<'_>) -> Result<WorkerReply> {
    let folder = task.tree.folder();
    let (files, left_out) = files::read(&folder, &task.editable_files().await?);
    let read =
        |path: &PathBuf| std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let messages_file = task.conversation.folder.join("messages.json");
    let earlier = std::fs::read(&messages_file).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let continuation = earlier.zip(task.news.as_ref().map(read).transpose()?);
    let mut exchange = Exchange {
        client: Client::new(task.worker)?,
        prompt: Prompt { brief: read(&task.brief)?, files, left_out, correction: None, continuation },
        so_far: None,
        log: CappedLog::create(&task.log).with_context(|| format!("cannot write {}", task.log.display()))?,
        reply: WorkerReply::default(),
        may_change_nothing: task.is_further_turn,
        folder,
    };
    let timeout = task.timeout;
    // An interruption is a failure here, so that what was already spent is still recorded.
    let failure = tokio::select! {
        biased;
        () = task.cancel.cancelled() => Some(WorkerFailure::Failed(format!("the worker was {Interrupted}"))),
        () = tokio::time::sleep(timeout) => {
            Some(WorkerFailure::Failed(format!("the worker timed out after {}", text::duration(timeout.as_secs_f64()))))
        }
        failure = exchange.run() => failure?,
    };
    exchange.log.close(false)?;
    if let Some(so_far) = &exchange.so_far {
        disk::write(&messages_file, serde_json::to_vec(so_far)?)?;
        let bytes = so_far.messages.iter().map(|message| message.content.len()).sum();
        task.conversation.save(&Memo { bytes, ..Memo::default() })?;
    }
    Ok(WorkerReply { failure, ..exchange.reply })
}

/// One turn, with as many requests as it takes to get a usable edit.
struct Exchange {
    /// The conversation with this turn in it, once there is such an edit.
    so_far: Option<Earlier>,
    client: Client,
    prompt: Prompt,
    folder: PathBuf,
    log: CappedLog,
    reply: WorkerReply,
    may_change_nothing: bool,
}

impl Exchange {
    async fn run(&mut self) -> Result<Option<WorkerFailure>> {
        let mut fault = String::new();
        for _ in 0..MAX_BAD_REPLIES {
            let completion = match self.ask().await? {
                Ok(completion) => completion,
                Err(error) => return Ok(Some(failure_of(error))),
            };
            match self.edits_in(&completion) {
                Ok(edited) => {
                    self.remember(&completion, &edited);
                    return self.write(&edited);
                }
                Err(why) => fault = text::clip(&text::one_line(&self.client.redact(&why)), MAX_FAULT_CHARS),
            }
            self.note("bad edit", &fault)?;
            // The model never saw the start of the prompt, where the format is, so a correction would not help.
            if let Some(kept) = completion.prompt_cut_to {
                fault = explain_cut_prompt(kept);
                if self.prompt.drop_history() {
                    continue;
                }
                return Ok(Some(WorkerFailure::Failed(fault)));
            }
            let answer = edits::without_thinking(&completion.text);
            let reply = (!completion.truncated && !answer.trim().is_empty()).then(|| answer.into());
            self.prompt.correction = Some(Correction { reply, fault: fault.clone() });
            // A local server also cuts a reply short when the context is full.
            if completion.truncated {
                self.prompt.drop_history();
            }
        }
        Ok(Some(WorkerFailure::Failed(format!("the model gave no usable edit in {MAX_BAD_REPLIES} replies: {fault}"))))
    }

    fn remember(&mut self, completion: &Completion, edited: &Files) {
        let request = Message::new("user", self.prompt.request());
        let reply = Message::new("assistant", edits::without_thinking(&completion.text).into());
        let mut so_far = self.prompt.continuation.take().map(|(earlier, _)| earlier).unwrap_or_default();
        so_far.messages.extend([request, reply]);
        so_far.files = self.prompt.files.clone().into_iter().chain(edited.clone()).collect();
        self.so_far = Some(so_far);
    }

    /// Sends less and less until the prompt fits.
    async fn ask(&mut self) -> Result<Result<Completion, ApiError>> {
        loop {
            let messages = self.prompt.messages();
            messages.iter().try_for_each(|message| self.note(&message.role, &message.content))?;
            let answer = self.client.chat(&messages).await;
            match &answer {
                Ok(completion) => {
                    self.reply.usage += completion.usage;
                    self.note("reply", &completion.text)?;
                    completion.prompt_cut_to.map_or(Ok(()), |kept| self.note("warning", &explain_cut_prompt(kept)))?;
                    self.read_summary(&completion.text);
                }
                Err(error) => self.note("error", &error.to_string())?,
            }
            if !(matches!(answer, Err(ApiError::Overflow(_))) && self.prompt.shrink()) {
                return Ok(answer);
            }
        }
    }

    /// A corrected reply often leaves out the description, and a marker or a fence describes nothing.
    fn read_summary(&mut self, reply: &str) {
        let answer = self.client.redact(edits::without_thinking(reply));
        let labelled = answer.lines().filter(|line| super::summary::LABELS.iter().any(|label| line.contains(label)));
        labelled.for_each(|line| self.reply.summary.read(line, Stream::Stdout));
    }

    fn edits_in(&self, completion: &Completion) -> Result<Files, String> {
        if completion.truncated {
            return Err("the reply was cut off. Think less, and make a smaller change".into());
        }
        let edited = match edits::apply(&completion.text, &self.prompt.files) {
            Err(BadEdit::NoBlocks) if self.may_change_nothing => Files::new(),
            edited => edited.map_err(|error| error.to_string())?,
        };
        let mut new = edited.keys().filter(|name| !self.prompt.files.contains_key(*name));
        new.try_for_each(|name| files::check_new(&self.folder, name))?;
        Ok(edited)
    }

    fn write(&mut self, edited: &Files) -> Result<Option<WorkerFailure>> {
        if self.reply.summary.description().is_none() && !edited.is_empty() {
            let names: Vec<_> = edited.keys().collect();
            let description = self.client.redact(&format!("DESCRIPTION: edit {}", text::some_of(&names, 3)));
            self.reply.summary.read(&description, Stream::Stdout);
        }
        match files::write(&self.folder, edited).context("cannot write the model's edit") {
            Ok(()) => Ok(None),
            Err(error) if error::is_fatal(&error) => Err(error),
            Err(error) => Ok(Some(WorkerFailure::Failed(format!("{error:#}")))),
        }
    }

    fn note(&mut self, speaker: &str, text: &str) -> Result<()> {
        self.log
            .write(&format!("--- {speaker}\n{}\n", self.client.redact(text)), Stream::Stdout)
            .context("cannot write the worker's log")
    }
}

fn explain_cut_prompt(kept: u64) -> String {
    format!(
        "the server cut the prompt to {kept} tokens. Raise its context: for Ollama, restart it as \
         `OLLAMA_CONTEXT_LENGTH=64000 ollama serve`"
    )
}

pub fn failure_of(error: ApiError) -> WorkerFailure {
    match error {
        ApiError::Limited { why, retry_after } => WorkerFailure::Limited { why, retry_after },
        ApiError::Unauthorized(why) => WorkerFailure::Unauthorized(why),
        ApiError::Overflow(why) => WorkerFailure::Failed(format!(
            "even the shortest prompt overflows the model's context. Enlarge the context, or shorten program.md: {why}"
        )),
        ApiError::Unavailable(why) | ApiError::Rejected(why) => WorkerFailure::Failed(why),
    }
}
