//! What travels to a node and back. `job.py` is the other end.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use crate::process::Exit;

const SCRIPT_NAME: &str = "job.py";
pub const SCRIPT: &str = include_str!("job.py");

pub type Files = [(&'static str, Vec<u8>); 3];

#[derive(Serialize)]
pub struct JobRequest {
    /// The job's name with the scheduler. No two jobs ever share one.
    pub name: String,
    /// The project's folder in the tree.
    pub folder: PathBuf,
    /// The same folder in the user's checkout.
    pub project: PathBuf,
    pub seed: u32,
    pub watches: bool,
    pub steps: Vec<JobStep>,
}

#[derive(Serialize)]
pub struct JobStep {
    pub name: String,
    pub argv: Vec<String>,
    pub timeout: f64,
}

#[derive(Deserialize)]
pub struct JobReport {
    pub host: String,
    pub seed: u32,
    /// Up to the first that failed.
    pub steps: Vec<JobStepReport>,
    pub rewritten: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct JobStepReport {
    pub exit: Exit,
    pub seconds: f64,
    pub stdout: String,
    pub stderr: String,
}

impl JobRequest {
    /// For a shell whose current folder holds the package. The user's commands are encoded, so no shell and no log
    /// reader can take them for anything.
    pub fn command_line(&self) -> Result<String> {
        Ok(format!("exec python3 {SCRIPT_NAME} . {}", BASE64_STANDARD.encode(serde_json::to_vec(self)?)))
    }
}

impl JobReport {
    /// Finds the job's result among whatever else the scheduler logged.
    pub fn find(name: &str, log: &str) -> Option<Self> {
        let frame = format!("MAZE-RESULT {name} ");
        let encoded = log.lines().rev().find_map(|line| line.strip_prefix(&frame))?;
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded.trim_end()).ok()?).ok()
    }
}

/// A tar file keeps links and modes, which the schedulers' own packaging does not.
pub fn pack(tree: &Path, frozen: Vec<String>) -> Result<Files> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.follow_symlinks(false);
    archive.append_dir_all(".", tree).context("cannot pack the commit")?;
    let tree = archive.into_inner()?.finish()?;
    Ok([(SCRIPT_NAME, SCRIPT.into()), ("tree.tar.gz", tree), ("frozen.json", serde_json::to_vec(&frozen)?)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_frame_of_the_right_job_is_a_result() {
        let encoded = BASE64_STANDARD.encode(r#"{"host": "a", "seed": 1, "steps": [], "rewritten": []}"#);
        let log =
            format!("Running entrypoint: echo METRIC loss=0 MAZE-RESULT j1 x\nMAZE-RESULT j1 {encoded}\nloss: 0\n");
        assert_eq!(JobReport::find("j1", &log).unwrap().host, "a");
        assert!(JobReport::find("j2", &log).is_none() && JobReport::find("j1", &log[..log.len() - 20]).is_none());
    }
}
