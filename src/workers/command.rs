//! A worker that is the user's own shell command.

use std::ops::ControlFlow;

use anyhow::Result;
use maze_core::output::Stream;
use maze_core::text;

use super::{Reply, Task};
use crate::process::Job;
use crate::process::sandbox::Clearance;

const MAX_DESCRIPTION: usize = 300;

pub async fn propose(command: &str, task: &Task<'_>) -> Result<Reply> {
    let job = task
        .tree
        .confine(Job::shell(command, &task.tree.folder(), task.log.clone(), task.timeout), Clearance::Ordinary)
        .stdin(&task.brief)
        .env("MAZE_BRIEF", &task.brief)
        .env("MAZE_ID", task.id.to_string())
        .env("MAZE_CATEGORY", task.category)
        .env("MAZE_WORKER", task.slot.to_string());
    let mut said = Said::default();
    let outcome = job
        .watch(task.cancel, |lines, stream| {
            said.read(lines, stream);
            ControlFlow::Continue(())
        })
        .await?;
    let failure = (!outcome.succeeded()).then(|| format!("the worker {}", outcome.explain()));
    Ok(Reply { description: said.description(), failure, ..Reply::default() })
}

/// Picks the lines that matter out of a worker's output.
#[derive(Default)]
struct Said {
    declared: Option<String>,
    last_on_stdout: Option<String>,
    last_on_stderr: Option<String>,
}

impl Said {
    fn read(&mut self, lines: &str, stream: Stream) {
        let tidy =
            |line: &str| Some(text::clip(&text::one_line(line), MAX_DESCRIPTION)).filter(|line| !line.is_empty());
        if lines.contains("DESCRIPTION") {
            let declared = text::printable(lines).lines().rev().find_map(|line| tidy(labelled(line, "DESCRIPTION")?));
            self.declared = declared.or(self.declared.take());
        }
        let last = if stream == Stream::Stdout { &mut self.last_on_stdout } else { &mut self.last_on_stderr };
        *last = lines.rsplit(['\n', '\r']).find_map(tidy).or(last.take());
    }

    fn description(self) -> String {
        self.declared.or(self.last_on_stdout).or(self.last_on_stderr).unwrap_or_default()
    }
}

/// The text after `LABEL:`, which models like to wrap in Markdown emphasis.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let after = line.trim_start_matches([' ', '\t', '*', '`', '-', '#']).strip_prefix(label)?;
    Some(after.trim_start_matches('*').strip_prefix(':')?.trim_start_matches('*'))
}
