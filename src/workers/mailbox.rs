//! How `maze probe`, inside a worker, reaches the run. It uses files, since agents' own sandboxes forbid sockets.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use maze_core::search::ProbeAnswer;
use tempfile::{NamedTempFile, TempDir};

use crate::disk;
use crate::error::refuse;

pub const VARIABLE: &str = "MAZE_PROBE";
const POLL: Duration = Duration::from_millis(25);
const REQUEST: &str = "request";
const ANSWER: &str = "answer";
const PROJECT: &str = "project";

/// A folder of one worker's own. It also holds a link to maze, for the worker's PATH, and one to the project.
pub struct Mailbox(TempDir);

impl Mailbox {
    pub fn new(project: &Path) -> Result<Self> {
        let folder = TempDir::with_prefix("maze-probe-").context("cannot create a temporary folder. Check TMPDIR")?;
        // A binary that was replaced during the night is still found under its old name.
        let program = std::env::current_exe()?.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
        std::os::unix::fs::symlink(program, folder.path().join("maze"))?;
        std::os::unix::fs::symlink(project, folder.path().join(PROJECT))?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn program(&self) -> PathBuf {
        self.folder().join("maze")
    }

    /// The PATH, with maze at its start, and `first` before that.
    pub fn search_path(&self, first: Option<&Path>) -> OsString {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let own = first.into_iter().chain([self.folder()]).map(Path::to_owned);
        std::env::join_paths(own.chain(std::env::split_paths(&inherited))).unwrap_or(inherited)
    }

    /// Answers requests, one at a time, until it is dropped.
    pub async fn serve(&self, probe: impl AsyncFn() -> Result<ProbeAnswer>) -> Result<std::convert::Infallible> {
        loop {
            tokio::time::sleep(POLL).await;
            for request in disk::entries_with_extension(self.folder(), REQUEST) {
                let answer = serde_json::to_vec(&probe().await?)?;
                // The worker can change this folder, so nothing in it is opened by name. If it has, it gets no answer.
                if let (Ok(()), Ok(mut file)) = (std::fs::remove_file(&request), NamedTempFile::new_in(self.folder())) {
                    file.write_all(&answer)?;
                    let _ = file.persist(request.with_extension(ANSWER));
                }
            }
        }
    }
}

/// The project that this process is a worker of, if it is one.
pub fn employer() -> Option<PathBuf> {
    Path::new(&std::env::var_os(VARIABLE)?).join(PROJECT).read_link().ok()
}

/// The worker's side: asks for a probe, and waits for it.
pub async fn ask() -> Result<ProbeAnswer> {
    let Some(folder) = std::env::var_os(VARIABLE).map(PathBuf::from) else {
        refuse!(
            "`maze probe` works only inside a worker of a running search. To judge your own change, use `maze try`"
        );
    };
    ask_in(&folder).await
}

pub async fn ask_in(folder: &Path) -> Result<ProbeAnswer> {
    let request = folder.join(format!("{:x}.{REQUEST}", fastrand::u64(..)));
    std::fs::write(&request, "").with_context(|| format!("cannot write in {}", folder.display()))?;
    while folder.exists() {
        if let Ok(answer) = std::fs::read(request.with_extension(ANSWER)) {
            return Ok(serde_json::from_slice(&answer)?);
        }
        tokio::time::sleep(POLL).await;
    }
    bail!("the experiment ended before its probe was measured")
}
