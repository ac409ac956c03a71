//! Runs the `git` program the same way whatever the user's hooks, identity and environment.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::error::refuse;

/// It is looked for once, since every experiment starts it a dozen times.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));

/// Merging without a checkout is what older versions lack.
const OLDEST_VERSION: [u32; 2] = [2, 39];

/// The starts of the variables that say where git is installed, how to reach a remote for missing objects, and what its
/// settings are. Containers give `safe.directory` this way. `OVERRIDES` outranks settings from any source.
const INHERITED: [&str; 3] = ["GIT_EXEC_PATH", "GIT_SSH", "GIT_CONFIG_"];

/// To compare a file of short lines, git needs some twenty times its size in memory.
pub const LARGEST_COMPARED_MB: usize = 2;

const OVERRIDES: [&str; 15] = [
    "core.hooksPath=/dev/null",
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "i18n.commitEncoding=UTF-8",
    "core.quotePath=false",
    // maze finds its own worktrees by their whole paths.
    "worktree.useRelativePaths=false",
    // maze's private indexes must stand alone, and notice every change.
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "index.sparse=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
];

pub struct Git {
    command: Command,
    verb: String,
    input: Option<Vec<u8>>,
}

impl Git {
    pub fn new(folder: &Path, verb: &str) -> Self {
        Self::with_settings(folder, verb, &[])
    }

    /// For diffs that are only shown or counted. It takes a file over [`LARGEST_COMPARED_MB`] for binary, and so never reads it.
    pub fn skipping_large_files(folder: &Path, verb: &str) -> Self {
        Self::with_settings(folder, verb, &[&format!("core.bigFileThreshold={LARGEST_COMPARED_MB}m")])
    }

    fn with_settings(folder: &Path, verb: &str, settings: &[&str]) -> Self {
        let mut command = Command::new(&*PROGRAM);
        let is_inherited = |name: &str| INHERITED.iter().any(|start| name.starts_with(start));
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("GIT_") && !is_inherited(name)) {
                command.env_remove(name);
            }
        }
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "maze").env(format!("GIT_{role}_EMAIL"), "maze@localhost");
        }
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("LC_ALL", "C"),
        ]);
        command.args(OVERRIDES.iter().chain(settings).flat_map(|setting| ["-c", setting])).arg(verb);
        // Its own process group keeps the terminal's Ctrl-C from cutting a write short.
        command.current_dir(folder).process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, verb: verb.into(), input: None }
    }

    /// Refuses a git that would fail in the middle of a run.
    pub async fn check_version(folder: &Path) -> Result<()> {
        let said = Self::new(folder, "version").text().await?;
        let version = said.split(' ').nth(2).unwrap_or_default();
        if maze_core::text::is_older(version, OLDEST_VERSION) {
            let [major, minor] = OLDEST_VERSION;
            refuse!(
                "this is git {version}, and maze needs {major}.{minor} or later to combine changes without a checkout.\n\
                 Put a newer git on the PATH: `conda install -c conda-forge git`, or on Ubuntu from ppa:git-core/ppa"
            );
        }
        Ok(())
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    pub async fn bytes(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        self.unless_no().await?.with_context(|| format!("git {verb} failed"))
    }

    /// `None` if git prints more than `limit`, in which case it is stopped there.
    pub async fn bytes_within(mut self, limit: u64) -> Result<Option<Vec<u8>>> {
        let mut child = self.command.stdin(Stdio::null()).kill_on_drop(true).spawn().context("cannot run git")?;
        let mut printed = Vec::new();
        child.stdout.take().context("git has no output")?.take(limit + 1).read_to_end(&mut printed).await?;
        if printed.len() as u64 > limit {
            return Ok(None);
        }
        let output = child.wait_with_output().await?;
        if !output.status.success() {
            bail!("git {} failed: {}", self.verb, trimmed(&output.stderr));
        }
        Ok(Some(printed))
    }

    pub async fn text(self) -> Result<String> {
        Ok(trimmed(&self.bytes().await?))
    }

    /// For commands whose exit code 1 means "no" or "none" rather than failure.
    pub async fn unless_no(mut self) -> Result<Option<Vec<u8>>> {
        let mut output = self.output().await?;
        if output.status.signal() == Some(libc::SIGINT) {
            // Ctrl-C can land in the instant before the child has its own group, when it has done nothing yet.
            output = self.output().await?;
        }
        let complaint = complaint(&output);
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) if complaint.lines().all(|line| line.starts_with("warning")) => Ok(None),
            _ => bail!("git {} failed: {complaint}", self.verb),
        }
    }

    /// For output of any size. Each line is passed on as it comes, without its ending and cut to `most_bytes`.
    pub async fn for_each_line(mut self, most_bytes: usize, take: impl FnMut(&[u8])) -> Result<()> {
        let mut child = self.spawn()?;
        let stdout = child.stdout.take().context("git's output is not piped")?;
        let ((), read, output) =
            tokio::join!(self.feed(child.stdin.take()), read_lines(stdout, most_bytes, take), child.wait_with_output());
        let output = output?;
        ensure!(output.status.success(), "git {} failed: {}", self.verb, complaint(&output));
        Ok(read?)
    }

    async fn output(&mut self) -> Result<Output> {
        let mut child = self.spawn()?;
        Ok(tokio::join!(self.feed(child.stdin.take()), child.wait_with_output()).1?)
    }

    fn spawn(&mut self) -> Result<Child> {
        self.command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        self.command.spawn().context("cannot run git. maze needs git 2.39 or later on the PATH")
    }

    async fn feed(&self, stdin: Option<ChildStdin>) {
        if let (Some(mut stdin), Some(input)) = (stdin, &self.input) {
            // If git stops reading, its exit status says why.
            let _ = stdin.write_all(input).await;
        }
    }
}

async fn read_lines(stdout: ChildStdout, most_bytes: usize, mut take: impl FnMut(&[u8])) -> std::io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, stdout);
    let mut line = Vec::new();
    loop {
        let arrived = reader.fill_buf().await?;
        if arrived.is_empty() {
            return Ok(());
        }
        for piece in arrived.split_inclusive(|&byte| byte == b'\n') {
            let content = piece.strip_suffix(b"\n").unwrap_or(piece);
            line.extend_from_slice(&content[..content.len().min(most_bytes - line.len())]);
            if piece.ends_with(b"\n") {
                take(&line);
                line.clear();
            }
        }
        let count = arrived.len();
        reader.consume(count);
    }
}

fn complaint(output: &Output) -> String {
    maze_core::text::last_lines(&String::from_utf8_lossy(&output.stderr), 5)
}

pub fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').to_owned()
}

/// The records of `-z` output.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes))
}
