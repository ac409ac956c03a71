//! The one way to run a user's command: supervised, with a time limit and a capped log.

pub mod affinity;
pub mod capture;
mod load;
pub mod partner;
pub mod sandbox;
pub mod supervisor;

use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result};
use maze_core::formats::output::Stream;
use maze_core::model::measurement::Load;
use maze_core::text;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use capture::{CappedLog, Lines};
use partner::{Partner, Step};
use sandbox::{Access, Rules, Sandbox};
use supervisor::{Duty, Fate, Report};

use crate::error::Interrupted;
use crate::secrets;

/// How long output may keep coming after the supervisor has gone. Only a process that escaped it can use this up.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// Variables that would point a child's git at the user's repository rather than at its own worktree.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// A path to this program that stays good when the file is replaced or removed during the night.
static OWN_PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    use std::os::fd::IntoRawFd;
    match nix::fcntl::open("/proc/self/exe", nix::fcntl::OFlag::O_RDONLY, nix::sys::stat::Mode::empty()) {
        Ok(inherited) => format!("/proc/self/fd/{}", inherited.into_raw_fd()).into(),
        Err(_) => std::env::current_exe().unwrap_or_else(|_| "maze".into()),
    }
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(String),
    TimedOut,
    NotStarted(String),
}

pub struct Outcome {
    pub exit: Exit,
    /// The job's own run time, without maze's overhead.
    pub seconds: f64,
    /// The last lines of each of its streams, safe to print.
    pub tail: String,
    /// Present for a job that was watched, or that shared a core.
    pub load: Option<Load>,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// How it ended, as the rest of a sentence about the command, followed by its last lines.
    pub fn explain(&self) -> String {
        let ending = match &self.exit {
            Exit::Code(code) => format!("exited with code {code}"),
            Exit::Signal(signal) => format!("was killed by {signal}"),
            Exit::TimedOut => format!("was stopped at its time limit, after {}", text::duration(self.seconds)),
            Exit::NotStarted(cause) => format!("did not start ({cause})"),
        };
        if self.tail.is_empty() { ending } else { format!("{ending}:\n{}", self.tail) }
    }
}

pub fn shell_argv(command: &str) -> Vec<OsString> {
    ["sh", "-c", command].map(Into::into).into()
}

pub struct Job {
    argv: Vec<OsString>,
    folder: PathBuf,
    log: PathBuf,
    timeout: Duration,
    env: Vec<(OsString, OsString)>,
    stdin: PathBuf,
    removed_env: Vec<OsString>,
    /// The supervisor runs inside it, so that the time taken to enter it is not measured.
    sandbox: Option<Arc<Sandbox>>,
    /// What this job may do there, beyond what all may.
    granted: Rules,
    /// Empty for any.
    cpus: Vec<usize>,
    duty: Duty,
    partner: Option<Partner>,
}

impl Job {
    pub fn new(argv: Vec<OsString>, folder: &Path, log: PathBuf, timeout: Duration) -> Self {
        Self {
            argv,
            folder: folder.into(),
            log,
            timeout,
            env: Vec::new(),
            stdin: "/dev/null".into(),
            removed_env: REPOSITORY_VARIABLES.map(Into::into).into(),
            sandbox: None,
            granted: Rules::new(),
            cpus: Vec::new(),
            duty: Duty::Plain,
            partner: None,
        }
    }

    pub fn shell(command: &str, folder: &Path, log: PathBuf, timeout: Duration) -> Self {
        Self::new(shell_argv(command), folder, log, timeout)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn stdin(self, file: &Path) -> Self {
        Self { stdin: file.into(), ..self }
    }

    pub fn stopped_after(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn pinned_to(self, cpus: &[usize]) -> Self {
        Self { cpus: cpus.into(), ..self }
    }

    /// Has it report how its threads use the machine.
    pub fn watched(self) -> Self {
        Self { duty: Duty::Watch, ..self }
    }

    /// It starts when the partner's job does, and they share one core until both have ended.
    pub fn beside(self, partner: Partner) -> Self {
        Self { duty: Duty::HoldTheCore, cpus: vec![partner.cpu], partner: Some(partner), ..self }
    }

    pub fn without_env(mut self, name: OsString) -> Self {
        self.removed_env.push(name);
        self
    }

    pub fn in_sandbox(self, sandbox: Option<&Arc<Sandbox>>) -> Self {
        Self { sandbox: sandbox.cloned(), ..self }
    }

    /// It makes no difference without a sandbox.
    pub fn allow(mut self, path: &Path, access: Access) -> Self {
        self.granted.insert(path.into(), access);
        self
    }

    pub async fn run(self, cancel: &CancellationToken) -> Result<Outcome> {
        self.watch_verbatim(cancel, |_, _| ControlFlow::Continue(())).await
    }

    /// Runs the job and every process that it starts to their end. `on_lines` sees its output with secrets hidden, and
    /// may stop it.
    pub async fn watch(
        self,
        cancel: &CancellationToken,
        mut on_lines: impl FnMut(&str, Stream) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        self.watch_verbatim(cancel, |lines, stream| on_lines(&secrets::hide(lines), stream)).await
    }

    /// The same with nothing hidden, for reading a score.
    pub async fn watch_verbatim(
        self,
        cancel: &CancellationToken,
        mut on_lines: impl FnMut(&str, Stream) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        if let Some(partner) = &self.partner {
            partner.meet_at(Step::Ready).await;
        }
        if cancel.is_cancelled() {
            return Err(Interrupted.into());
        }
        let cannot_log = || format!("cannot write {}", self.log.display());
        let mut log = CappedLog::create(&self.log).with_context(cannot_log)?;
        let (lifeline, far_end) = std::os::unix::net::UnixStream::pair()?;
        let mut child = self.command().stdin(OwnedFd::from(far_end)).spawn().context("cannot start a supervisor")?;
        let (mut stdout, mut stderr) = (Output::new(child.stdout.take()), Output::new(child.stderr.take()));
        lifeline.set_nonblocking(true)?;
        let stop = cancel.child_token();
        let mut supervised =
            std::pin::pin!(follow(child, UnixStream::from_std(lifeline)?, &stop, self.partner.as_ref()));
        let (mut ended, mut logged) = (None, Ok(()));
        let mut drained_by = tokio::time::Instant::now();
        while ended.is_none() || stdout.is_open() || stderr.is_open() {
            let (lines, stream) = tokio::select! {
                lines = stdout.next(), if stdout.is_open() => (lines, Stream::Stdout),
                lines = stderr.next(), if stderr.is_open() => (lines, Stream::Stderr),
                end = &mut supervised, if ended.is_none() => {
                    (ended, drained_by) = (Some(end), tokio::time::Instant::now() + DRAIN_TIME);
                    continue;
                }
                () = tokio::time::sleep_until(drained_by), if ended.is_some() => break,
            };
            logged = logged.and_then(|()| log.write(&lines, stream));
            if on_lines(&lines, stream).is_break() || logged.is_err() {
                stop.cancel();
            }
        }
        let has_failed = ended.as_ref().is_none_or(|fate| fate.exit != Exit::Code(0));
        let mut tail = logged.and_then(|()| log.close(has_failed)).with_context(cannot_log)?;
        if has_failed && let Some(hint) = self.sandbox.as_ref().and_then(|sandbox| sandbox.hint(&tail)) {
            tail += &format!("\n{hint}");
        }
        match ended {
            Some(Fate { exit, seconds, load }) if !cancel.is_cancelled() => Ok(Outcome { exit, seconds, tail, load }),
            _ => Err(Interrupted.into()),
        }
    }

    fn command(&self) -> Command {
        let prefix = self.sandbox.as_ref().map_or(Vec::new(), |sandbox| sandbox.prefix(&self.granted, &self.folder));
        let mut command = Command::new(prefix.first().map_or(OWN_PROGRAM.as_os_str(), OsString::as_os_str));
        if let [_, arguments @ ..] = &prefix[..] {
            // Its own group keeps it from the terminal's Ctrl-C. A bare supervisor starts a session instead.
            command.args(arguments).arg(&*OWN_PROGRAM).process_group(0);
        }
        command.args([supervisor::ARGUMENT, &self.timeout.as_secs_f64().to_string(), &self.duty.to_string()]);
        command.arg(&self.stdin).args(&self.argv);
        for name in &self.removed_env {
            command.env_remove(name);
        }
        // Some agents trust PWD over the real directory, and would edit the user's checkout.
        command.current_dir(&self.folder).env("PWD", &self.folder).envs(self.env.iter().cloned());
        affinity::pin(&mut command, &self.cpus);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// Waits for the supervisor to finish. It is asked to stop once `stop` is cancelled, or both of two partners have ended.
async fn follow(
    mut supervisor: Child,
    mut lifeline: UnixStream,
    stop: &CancellationToken,
    partner: Option<&Partner>,
) -> Fate {
    let (reader, mut writer) = lifeline.split();
    let mut reports = BufReader::new(reader).lines();
    let mut group = None;
    let mut fate = None;
    let mut has_asked = false;
    let both_have_ended = async || match partner {
        Some(partner) => partner.meet_at(Step::Ended).await,
        None => std::future::pending().await,
    };
    loop {
        tokio::select! {
            line = reports.next_line() => match line.ok().flatten().and_then(|line| serde_json::from_str(&line).ok()) {
                Some(Report::Started { group: id }) => group = Some(Pid::from_raw(id)),
                Some(Report::Ended(ended)) => fate = Some(ended),
                None => break,
            },
            () = both_have_ended(), if fate.is_some() && !stop.is_cancelled() => stop.cancel(),
            () = stop.cancelled(), if !has_asked => {
                has_asked = true;
                let _ = writer.write_all(b".").await;
            }
        }
    }
    let _ = supervisor.wait().await;
    fate.unwrap_or_else(|| match group {
        Some(group) => {
            let _ = killpg(group, Signal::SIGKILL);
            Exit::Signal("the death of its supervisor".into()).into()
        }
        None => Exit::NotStarted("its supervisor failed".into()).into(),
    })
}

struct Output<R> {
    pipe: Option<R>,
    lines: Lines,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Output<R> {
    fn new(pipe: Option<R>) -> Self {
        Self { pipe, lines: Lines::default(), buffer: Vec::with_capacity(1 << 16) }
    }

    fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    async fn next(&mut self) -> String {
        self.buffer.clear();
        if let Some(pipe) = &mut self.pipe
            && pipe.read_buf(&mut self.buffer).await.unwrap_or(0) == 0
        {
            self.pipe = None;
        }
        self.lines.push(&self.buffer)
    }
}
