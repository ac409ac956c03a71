//! Ray's Jobs REST API. It needs no shared file system.

use std::hash::Hash;
use std::io::{Cursor, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use maze_core::text;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::JobState;
use super::package::{Files, JobReport, JobRequest, SCRIPT};
use crate::error::refuse;
use crate::http;
use crate::settings::{BenchmarkSettings, Settings};

const DEFAULT_ADDRESS: &str = "http://127.0.0.1:8265";
const TIMEOUT: Duration = Duration::from_secs(120);
const MOST_PACKAGE_BYTES: usize = 100 << 20;
const MOST_REPLY_BYTES: u64 = 64 << 20;
const NODE_LABEL: &str = "ray.io/node-id";
/// The first in which a job can ask for a node by its label.
const OLDEST_VERSION: [u32; 2] = [2, 54];

pub struct Ray {
    agent: ureq::Agent,
    address: String,
    token: Option<String>,
    resources: BenchmarkSettings,
}

/// From where Ray's own tools look for it.
fn token() -> Option<String> {
    let file = std::env::var_os("RAY_AUTH_TOKEN_PATH")
        .map(Into::into)
        .or_else(|| Some(dirs::home_dir()?.join(".ray/auth_token")));
    let token = std::env::var("RAY_AUTH_TOKEN").ok().or_else(|| std::fs::read_to_string(file?).ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

impl Ray {
    pub async fn connect(settings: &Settings) -> Result<Self> {
        let inherited = ["RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"]
            .into_iter()
            .filter_map(|name| std::env::var(name).ok())
            .find(|url| url.starts_with("http"));
        let address = settings.ray.address.clone().or(inherited).unwrap_or(DEFAULT_ADDRESS.into());
        let Some(host) = http::host_of(&address) else {
            refuse!("ray.address must be the dashboard's URL, such as {DEFAULT_ADDRESS}")
        };
        let address = address.trim_end_matches('/').into();
        let (agent, resources) = (http::agent(&host, TIMEOUT), settings.benchmark.clone());
        let ray = Self { agent, address, token: token(), resources };
        let answer = ray.get("/api/version").await.and_then(|version| version.context("it has no Jobs API"));
        let answer = answer.with_context(|| {
            format!("cannot use Ray at {host}. Start it, or set ray.address to its dashboard's URL")
        })?;
        let version = answer["ray_version"].as_str().unwrap_or_default();
        if text::is_older(version, OLDEST_VERSION) {
            let [major, minor] = OLDEST_VERSION;
            refuse!("{host} runs Ray {}, and maze needs {major}.{minor} or later. Upgrade Ray", text::gist(version));
        }
        Ok(ray)
    }

    /// `content` is what the package is made from, and `package` is awaited only if Ray does not have that.
    pub async fn submit(
        &self,
        request: &JobRequest,
        content: &impl Hash,
        package: impl Future<Output = Result<Files>>,
        node: Option<&str>,
    ) -> Result<()> {
        // Ray would keep it pending for ever. Not submitted, it is found to be lost, and sent to another node.
        if self.is_gone(node).await? {
            return Ok(());
        }
        let mut hasher = Xxh3::new();
        (SCRIPT, content).hash(&mut hasher);
        let name = format!("_ray_pkg_{:032x}.zip", hasher.digest128());
        // Asking also keeps Ray from dropping the package for the next ten minutes.
        let path = format!("/api/packages/gcs/{name}");
        if self.get(&path).await?.is_none() {
            self.call("PUT", &path, zipped(package.await?)?).await?;
        }
        let mut job = json!({
            "submission_id": request.name,
            "entrypoint": request.command_line()?,
            "runtime_env": {"working_dir": format!("gcs://{name}")},
            // A job that asks for nothing runs on the head node.
            "entrypoint_num_cpus": self.resources.cpus.map_or(1, Into::into),
            "entrypoint_num_gpus": self.resources.gpus,
            "entrypoint_memory": self.resources.memory.map(|megabytes| megabytes << 20),
        });
        if let Some(node) = node {
            job["entrypoint_label_selector"] = json!({NODE_LABEL: node});
        }
        match self.call("POST", "/api/jobs/", job.to_string().into()).await {
            // The answer to an earlier try was lost.
            Err(_) if self.get(&format!("/api/jobs/{}", request.name)).await?.is_some() => Ok(()),
            submitted => submitted.map(drop),
        }
    }

    pub async fn state(&self, name: &str, node: Option<&str>) -> Result<JobState> {
        let Some(job) = self.get(&format!("/api/jobs/{name}")).await? else {
            return Ok(JobState::Lost(if node.is_some() { "its node is gone" } else { "Ray does not know it" }.into()));
        };
        Ok(match job["status"].as_str() {
            Some("PENDING") if self.is_gone(node).await? => JobState::Lost("its node is gone".into()),
            Some("PENDING") => JobState::Queued,
            Some("RUNNING") => JobState::Running,
            _ => {
                // A node that dies takes its jobs' logs along.
                let logs = self.get(&format!("/api/jobs/{name}/logs")).await.ok().flatten().unwrap_or_default();
                match JobReport::find(name, logs["logs"].as_str().unwrap_or_default()) {
                    Some(report) => JobState::Done(JobReport {
                        host: job["driver_node_id"].as_str().unwrap_or_default().into(),
                        ..report
                    }),
                    None => JobState::Lost(text::last_lines(job["message"].as_str().unwrap_or("it left no result"), 6)),
                }
            }
        })
    }

    pub async fn close(&self, name: &str, may_be_running: bool) -> Result<()> {
        if may_be_running {
            self.call("POST", &format!("/api/jobs/{name}/stop"), Vec::new()).await.map(drop)
        } else {
            Ok(())
        }
    }

    /// Whether a job that asks for `node` would wait in vain. Where Ray lists no nodes, it is taken to be there.
    async fn is_gone(&self, node: Option<&str>) -> Result<bool> {
        let Some(node) = node else { return Ok(false) };
        let filter = format!("/api/v0/nodes?filter_keys=node_id&filter_predicates=%3D&filter_values={node}");
        Ok(self.get(&filter).await?.is_some_and(|listing| listing["data"]["result"]["result"][0]["state"] != "ALIVE"))
    }

    async fn get(&self, path: &str) -> Result<Option<Value>> {
        self.call("GET", path, Vec::new()).await
    }

    /// `None` for what does not exist.
    async fn call(&self, method: &str, path: &str, body: Vec<u8>) -> Result<Option<Value>> {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.address));
        let request = self
            .token
            .iter()
            .fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")));
        let (request, agent) = (request.body(body)?, self.agent.clone());
        let exchange = move || {
            let mut response = agent.run(request)?;
            Ok::<_, ureq::Error>((
                response.status().as_u16(),
                response.body_mut().with_config().limit(MOST_REPLY_BYTES).read_to_vec()?,
            ))
        };
        let (status, reply) = http::off_thread(exchange).await??;
        let complaint = || text::last_lines(&String::from_utf8_lossy(&reply), 2);
        match status {
            200..300 => Ok(Some(serde_json::from_slice(&reply).unwrap_or_default())),
            404 => Ok(None),
            401 | 403 => {
                refuse!("Ray refused the token. Put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token")
            }
            400 | 413 => refuse!("Ray refused the job: {}", complaint()),
            _ => bail!("Ray answered {status}: {}", complaint()),
        }
    }
}

fn zipped(files: Files) -> Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    if files.iter().map(|(_, content)| content.len()).sum::<usize>() > MOST_PACKAGE_BYTES {
        refuse!(
            "the commit packs to more than Ray's limit of 100 MB. Move data out of git, to a path that the nodes have"
        );
    }
    for (name, content) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default())?;
        archive.write_all(&content)?;
    }
    Ok(archive.finish()?.into_inner())
}
