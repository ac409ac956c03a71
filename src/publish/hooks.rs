//! Runs the user's commands for a keep, an outage and the end of a run.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use maze_core::model::experiment::branch_name;
use maze_core::search::{Hook, HookCall};
use maze_core::text;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::folders::Folders;
use crate::process::Job;
use crate::project::Project;
use crate::settings::HookSettings;

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Hooks {
    commands: HookSettings,
    folders: Folders,
    run: String,
    metric: String,
}

impl Hooks {
    pub fn new(project: &Project, run: &str) -> Self {
        let (commands, metric) = (project.settings.hooks.clone(), project.settings.metric().name);
        Self { commands, folders: project.folders(), run: run.into(), metric }
    }

    pub fn command(&self, hook: Hook) -> Option<&str> {
        match hook {
            Hook::Keep => self.commands.keep.as_deref(),
            Hook::Wait => self.commands.wait.as_deref(),
            Hook::End => self.commands.end.as_deref(),
        }
    }

    /// Text reaches a hook in variables, never in its command.
    pub fn run(&self, call: &HookCall, command: &str) -> Result<()> {
        let (hook, log) = (call.hook, self.folders.readable().join(format!("hook-{}.log", call.hook)));
        let job = Job::shell(command, &self.folders.project, log, TIMEOUT)
            .env("MAZE_EVENT", hook.to_string())
            .env("MAZE_MESSAGE", text::one_line(&call.message))
            .env("MAZE_RUN", &self.run)
            .env("MAZE_BRANCH", branch_name(&self.run))
            .env("MAZE_METRIC", &self.metric)
            .env("MAZE_ID", call.id.to_string())
            .env("MAZE_VALUE", call.value.to_string())
            .env("MAZE_COMMIT", call.commit.as_str())
            .env("MAZE_DESCRIPTION", &call.description);
        // The hook at the end also runs after Ctrl-C, so nothing cancels one.
        let outcome = Handle::current().block_on(job.run(&CancellationToken::new()));
        let outcome = outcome.with_context(|| format!("hooks.{hook} could not run"))?;
        ensure!(outcome.succeeded(), "hooks.{hook} {}", outcome.explain());
        Ok(())
    }
}
