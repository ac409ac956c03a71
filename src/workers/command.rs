//! A worker that is the user's own shell command.

use std::ops::ControlFlow;

use anyhow::Result;

use super::{Task, WorkerFailure, WorkerReply, WorkerSummary, logins};
use crate::process::sandbox::Access;
use crate::process::shell_argv;

pub async fn propose(task: &Task<'_>) -> Result<WorkerReply> {
    let command = task.worker.command.as_deref().unwrap_or_default();
    let mut summary = WorkerSummary::default();
    let listen = |lines: &str, stream| {
        summary.read(lines, stream);
        ControlFlow::Continue(())
    };
    let folder = &task.conversation.folder;
    let job = task.job(shell_argv(command)).env("MAZE_CONVERSATION", folder).allow(folder, Access::Writable);
    let outcome = logins::for_command(job, command).watch(task.cancel, listen).await?;
    let failure = (!outcome.succeeded()).then(|| WorkerFailure::Failed(format!("the worker {}", outcome.explain())));
    Ok(WorkerReply { usage: summary.usage, summary, failure })
}
