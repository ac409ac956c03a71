//! Runs the user's commands for a keep, an outage and the end of a run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use maze_core::files::Durability;
use maze_core::formats::journal::Journal;
use maze_core::model::event::Event;
use maze_core::model::experiment::branch_name;
use maze_core::search::{Hook, HookCall};
use maze_core::text;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::folders::Folders;
use crate::mutex::locked;
use crate::process::Job;
use crate::project::Project;
use crate::settings::HookSettings;

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Hooks {
    commands: HookSettings,
    folders: Folders,
    run: String,
    metric: String,
    journal: Arc<Mutex<Journal>>,
}

impl Hooks {
    pub fn new(project: &Project, run: &str, journal: Arc<Mutex<Journal>>) -> Self {
        let commands = project.settings.hooks.clone();
        let metric = project.settings.metric().name;
        Self { commands, folders: project.folders(), run: run.into(), metric, journal }
    }

    /// Runs `prepare` and then the user's command, if there is one.
    pub fn call(&self, call: &HookCall, prepare: impl FnOnce()) -> Result<()> {
        let hook = call.hook;
        let Some(command) = self.command(hook) else {
            self.record(call);
            return Ok(());
        };
        prepare();
        // The hook at the end also runs after Ctrl-C, so nothing cancels one.
        let outcome = Handle::current().block_on(self.job(call, command).run(&CancellationToken::new()));
        let outcome = outcome.with_context(|| format!("hooks.{hook} could not run"))?;
        self.record(call);
        ensure!(outcome.succeeded(), "hooks.{hook} {}", outcome.explain());
        Ok(())
    }

    fn record(&self, call: &HookCall) {
        if call.hook == Hook::Keep {
            // If this is lost, the next run only calls the hook once more.
            let _ = locked(&self.journal).append(&[Event::Announced { id: call.id }], Durability::Cached);
        }
    }

    fn command(&self, hook: Hook) -> Option<&str> {
        match hook {
            Hook::Keep => self.commands.keep.as_deref(),
            Hook::Wait => self.commands.wait.as_deref(),
            Hook::End => self.commands.end.as_deref(),
        }
    }

    /// Text reaches a hook in variables, never in its command.
    fn job(&self, call: &HookCall, command: &str) -> Job {
        let hook = call.hook;
        let log = self.folders.readable().join(format!("hook-{hook}.log"));
        Job::shell(command, &self.folders.project, log, TIMEOUT)
            .env("MAZE_EVENT", hook.to_string())
            .env("MAZE_MESSAGE", text::one_line(&call.message))
            .env("MAZE_RUN", &self.run)
            .env("MAZE_BRANCH", branch_name(&self.run))
            .env("MAZE_METRIC", &self.metric)
            .env("MAZE_ID", call.id.to_string())
            .env("MAZE_VALUE", call.value.to_string())
            .env("MAZE_COMMIT", call.commit.as_str())
            .env("MAZE_DESCRIPTION", &call.description)
    }
}
