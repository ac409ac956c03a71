//! `sbatch`, on a file system that the nodes share. Jobs are known by name, and leave their result in a file: Slurm
//! forgets a job soon after it ends.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use maze_core::text;

use super::JobState;
use super::package::{Files, JobReport, JobRequest};
use crate::error::refuse;
use crate::mutex::locked;
use crate::settings::Settings;

const PASSING_FAULTS: [&str; 5] = ["timed out", "unable to contact", "temporarily", "connection re", "maxsubmitjob"];
/// Parts of the states in which a node takes no jobs. `*` marks one that does not respond.
const OUT_OF_SERVICE: [&str; 7] = ["drain", "down", "fail", "maint", "inval", "future", "*"];
/// Variables such as `SQUEUE_PARTITION` narrow what these programs see, which would hide maze's jobs.
const FILTER_PREFIXES: [&str; 3] = ["SQUEUE_", "SINFO_", "SCANCEL_"];
const OUTPUT: &str = "output";
/// Time for unpacking, on top of the steps' own limits.
const SPARE_MINUTES: u64 = 2;
/// How long a network file system may take to show a file that a node has written.
const FILE_DELAY: Duration = Duration::from_secs(60);
/// Slurm's controller is shared, so it is asked less often than the result file is looked for.
const QUERY_INTERVAL: Duration = Duration::from_secs(3);

pub struct Slurm {
    folder: PathBuf,
    options: Vec<String>,
    /// When each job was last asked about, and when it was first seen to have completed.
    last_seen: Mutex<HashMap<String, (Instant, Option<Instant>)>>,
}

async fn command(program: &str, arguments: &[String]) -> Result<String> {
    let mut command = tokio::process::Command::new(program);
    for (name, _) in std::env::vars_os() {
        if FILTER_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    let output = command
        .args(arguments)
        .stdin(Stdio::null())
        .process_group(0)
        .output()
        .await
        .with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        bail!("{program} failed: {}", text::last_lines(&String::from_utf8_lossy(&output.stderr), 3));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Its state and the reason for it, or nothing if Slurm does not know the job.
async fn queue_entry(name: &str) -> Result<String> {
    // Without `--all`, hidden partitions are left out.
    let arguments = ["--all", "--noheader", "--states=all", &format!("--name={name}"), "--format=%T %r"];
    Ok(command("squeue", &arguments.map(Into::into)).await?.trim().into())
}

/// Whether a job that waits for `node` would wait in vain. The job's own `reason` does not always tell: it can stay
/// `Resources` or `Priority` after the node was drained.
async fn is_out_of_service(node: &str, reason: &str) -> bool {
    let arguments = ["--all", "--noheader", "--Node", &format!("--nodes={node}"), "--format=%T"];
    // Some clusters keep the state of their nodes private.
    let state = command("sinfo", &arguments.map(Into::into)).await.unwrap_or_default();
    OUT_OF_SERVICE.iter().any(|sign| state.contains(sign))
        || ["ReqNodeNotAvail", "DOWN"].iter().any(|sign| reason.contains(sign))
}

impl Slurm {
    pub fn new(settings: &Settings, folder: PathBuf) -> Result<Self> {
        if which::which("sbatch").is_err() {
            refuse!("`sbatch` is not on the PATH. Run maze on a login node, or remove benchmark.runner");
        }
        let (slurm, benchmark) = (settings.slurm.clone(), &settings.benchmark);
        let chosen = [
            ("partition", slurm.partition),
            ("account", slurm.account),
            ("gres", slurm.gres.or(benchmark.gpus.map(|gpus| format!("gpu:{gpus}")))),
            ("cpus-per-task", benchmark.cpus.map(|cpus| cpus.to_string())),
            ("mem", benchmark.memory.map(|megabytes| format!("{megabytes}M"))),
        ];
        let options = chosen
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)))
            .chain(slurm.args)
            .collect();
        Ok(Self { folder, options, last_seen: Mutex::default() })
    }

    pub async fn submit(
        &self,
        request: &JobRequest,
        package: impl Future<Output = Result<Files>>,
        node: Option<&str>,
    ) -> Result<()> {
        let folder = self.folder.join(&request.name);
        // The answer to an earlier try may have been lost.
        if folder.exists() && !queue_entry(&request.name).await?.is_empty() {
            return Ok(());
        }
        let package = package.await?;
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| package.iter().try_for_each(|(name, content)| std::fs::write(folder.join(name), content)));
        written.with_context(|| format!("cannot write in {}", folder.display()))?;
        let minutes = (request.steps.iter().map(|step| step.timeout).sum::<f64>() / 60.0).ceil() as u64 + SPARE_MINUTES;
        // The user's options follow the defaults, and precede what maze depends on.
        let mut arguments = vec![format!("--time={minutes}"), "--nodes=1".into(), "--ntasks=1".into()];
        arguments.extend(self.options.iter().cloned().chain(node.map(|node| format!("--nodelist={node}"))));
        arguments.extend([
            format!("--job-name={}", request.name),
            format!("--chdir={}", folder.display()),
            format!("--output={OUTPUT}"),
        ]);
        arguments.extend(["--no-requeue".into(), format!("--wrap={}", request.command_line()?)]);
        match command("sbatch", &arguments).await {
            Ok(_) => Ok(()),
            Err(error) if PASSING_FAULTS.iter().any(|sign| error.to_string().to_lowercase().contains(sign)) => {
                Err(error)
            }
            // A node that is down cannot be asked for. The job is then found to be lost, and sent to another.
            Err(_) if node.is_some() => Ok(()),
            Err(error) => refuse!("{error:#}\nCheck [slurm], and benchmark.cpus, gpus and memory"),
        }
    }

    pub async fn state(&self, name: &str, node: Option<&str>) -> Result<JobState> {
        let output = || {
            String::from_utf8_lossy(&std::fs::read(self.folder.join(name).join(OUTPUT)).unwrap_or_default())
                .into_owned()
        };
        let (asked_at, completed_at) = *locked(&self.last_seen).entry(name.into()).or_insert((Instant::now(), None));
        if let Some(report) = JobReport::find(name, &output()) {
            return Ok(JobState::Done(report));
        } else if asked_at.elapsed() < QUERY_INTERVAL {
            return Ok(JobState::Running);
        }
        let listing = queue_entry(name).await?;
        let (state, reason) = listing.split_once(' ').unwrap_or(("unknown", ""));
        let completed_at = completed_at.or((state == "COMPLETED").then(Instant::now));
        locked(&self.last_seen).insert(name.into(), (Instant::now(), completed_at));
        if let ("PENDING", Some(node)) = (state, node)
            && is_out_of_service(node, reason).await
        {
            return Ok(JobState::Lost(format!("its node, {node}, is drained or down")));
        }
        Ok(match state {
            "unknown" if node.is_some() && output().is_empty() => JobState::Lost("its node could not take it".into()),
            "PENDING" | "CONFIGURING" | "SUSPENDED" | "STOPPED" | "RESV_DEL_HOLD" => JobState::Queued,
            "RUNNING" | "COMPLETING" | "SIGNALING" | "STAGE_OUT" | "RESIZING" => JobState::Running,
            "COMPLETED" if completed_at.is_some_and(|at| at.elapsed() < FILE_DELAY) => JobState::Running,
            "OUT_OF_MEMORY" => JobState::OutOfMemory,
            _ => {
                let said = Some(text::last_lines(&output(), 6)).filter(|said| !said.is_empty());
                JobState::Lost(format!(
                    "its state is {state}.\n{}",
                    said.unwrap_or("It wrote nothing. The nodes must share the project's folder".into())
                ))
            }
        })
    }

    pub async fn close(&self, name: &str, may_be_running: bool) -> Result<()> {
        // An empty name would select every job of the user's.
        if name.starts_with("maze-") {
            if may_be_running {
                command("scancel", &[format!("--user={}", nix::unistd::getuid()), format!("--name={name}")]).await?;
            }
            locked(&self.last_seen).remove(name);
            let _ = std::fs::remove_dir_all(self.folder.join(name));
        }
        Ok(())
    }
}
