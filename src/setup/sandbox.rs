//! Finds what works on this machine, but not inside maze's sandbox.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::process::Job;
use crate::process::sandbox::{Access, Sandbox};
use crate::project::Project;
use crate::settings::{Agent, BenchmarkSettings, Runner, WorkerSettings};
use crate::workers::logins;

const CODEX_TEST_TIMEOUT: Duration = Duration::from_secs(60);
const NO_CODEX_SANDBOX: &str = "danger-full-access";
const SET_USER_ID: u32 = 0o4000;
const LARGEST_SCRIPT_BYTES: u64 = 100_000;
const NO_PRIVILEGES: &str =
    "In the sandbox no program can gain privileges. If one must, set sandbox = \"off\" in maze.toml";
/// How sudo, rootless containers, snaps and the kernel say that they were denied.
const SIGNS_OF_DENIAL: [&str; 6] =
    ["privilege", "setuid", "sudo:", "newuidmap", "snap-confine", "operation not permitted"];

/// Codex starts a sandbox of its own for each command and edit. Ubuntu's AppArmor rules forbid one inside another.
pub async fn why_codex_cannot_work(
    project: &Project,
    sandbox: Option<&Arc<Sandbox>>,
    cancel: &CancellationToken,
) -> Result<Option<String>> {
    let nests = |worker: &WorkerSettings| {
        worker.agent == Some(Agent::Codex) && !worker.args.iter().any(|argument| argument.ends_with(NO_CODEX_SANDBOX))
    };
    // A missing program is a finding of its own.
    if !project.settings.workers.roster().iter().any(nests) || which::which("codex").is_err() {
        return Ok(None);
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let folder = scratch.path();
    let codex_test = || Job::shell("codex sandbox -- true", folder, folder.join("log"), CODEX_TEST_TIMEOUT);
    let without_its_own = format!(
        "set workers.args = [\"--sandbox\", \"{NO_CODEX_SANDBOX}\"], \
         which gives Codex's shell the network"
    );
    let alone = codex_test().run(cancel).await?;
    if !alone.succeeded() {
        let oldest = Agent::Codex.program().map_or("", |program| program.oldest_version);
        return Ok(Some(format!(
            "Codex's own sandbox cannot start on this machine. It {}\n\
             Use Codex {oldest} or later, and allow bubblewrap in AppArmor. Or {without_its_own}",
            alone.explain()
        )));
    }
    if sandbox.is_none() {
        return Ok(None);
    }
    let nested = logins::for_command(codex_test(), "codex")
        .in_sandbox(sandbox)
        .allow(folder, Access::Writable)
        .run(cancel)
        .await?;
    Ok((!nested.succeeded()).then(|| {
        format!(
            "Codex's own sandbox cannot start inside maze's. It {}\n\
             Set sandbox = \"off\" in maze.toml, or {without_its_own}",
            nested.explain()
        )
    }))
}

/// Looks through the commands and the scripts that they name, since a script may go on when `sudo` fails.
pub fn privileged_program(project: &Project) -> Option<String> {
    let BenchmarkSettings { build, command, checks, holdout, wrapper, runner, .. } = &project.settings.benchmark;
    let commands = [&project.settings.setup, build, checks, holdout, wrapper].into_iter().flatten().chain([command]);
    let commands: Vec<&str> =
        commands.filter(|_| *runner == Runner::Local).flat_map(|command| words(command)).collect();
    let scripts: Vec<String> = (commands.iter().map(|word| project.folder.join(word)))
        .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SCRIPT_BYTES))
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .collect();
    let names: BTreeSet<&str> = scripts.iter().flat_map(|script| words(script)).chain(commands).collect();
    let gains_privileges = |name: &&str| {
        let program = which::which(name).ok().and_then(|path| path.metadata().ok());
        program.is_some_and(|program| program.permissions().mode() & SET_USER_ID != 0)
    };
    let name = names.into_iter().find(gains_privileges)?;
    Some(format!("a command seems to use `{name}`, which is setuid. {NO_PRIVILEGES}"))
}

/// What to add to the words of a command that failed in the sandbox.
pub fn privileges_hint(why: &str) -> String {
    let why = why.to_lowercase();
    if SIGNS_OF_DENIAL.iter().any(|sign| why.contains(sign)) { format!("\n{NO_PRIVILEGES}") } else { String::new() }
}

/// What could be the name of a program or a file, outside comments.
fn words(script: &str) -> impl Iterator<Item = &str> {
    let code = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c)))
        .filter(|word| !word.is_empty())
}
