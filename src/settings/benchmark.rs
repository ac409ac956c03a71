//! The tables that say how and where a measurement runs.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use maze_core::search::Pairing;
use serde::Deserialize;

use super::values;
use crate::error::refuse;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BenchmarkSettings {
    pub build: Option<String>,
    pub command: String,
    /// A quicker command that runs only the goal.
    pub focus: Option<String>,
    pub checks: Option<String>,
    pub same_output: Option<String>,
    pub holdout: Option<String>,
    pub profile: Option<String>,
    #[serde(deserialize_with = "values::one_or_many")]
    pub hidden: Vec<String>,
    #[serde(deserialize_with = "values::duration")]
    pub timeout: Option<Duration>,
    pairing: Pairing,
    pub slots: Option<usize>,
    /// GPU ids, or the one word `all`.
    #[serde(deserialize_with = "values::words_or_numbers")]
    pub devices: Vec<String>,
    pub wrapper: Option<String>,
    pub runner: Runner,
    /// What each measurement gets. The memory is in megabytes.
    pub cpus: Option<NonZeroUsize>,
    pub gpus: Option<NonZeroUsize>,
    #[serde(deserialize_with = "values::megabytes")]
    pub memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Runner {
    #[default]
    Local,
    Ray,
    Slurm,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RaySettings {
    pub address: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlurmSettings {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub gres: Option<String>,
    pub args: Vec<String>,
}

impl BenchmarkSettings {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Only runs on this machine can share a core, and only if they were given no more than that.
    pub fn can_share_a_core(&self) -> bool {
        let has_more = !self.devices.is_empty() || self.gpus.is_some() || self.cpus.is_some_and(|cpus| cpus.get() > 1);
        cfg!(target_os = "linux") && self.runner == Runner::Local && !has_more && self.pairing != Pairing::Turns
    }

    pub fn pairing(&self) -> Pairing {
        if self.can_share_a_core() { self.pairing } else { Pairing::Turns }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.pairing == Pairing::Together && !self.can_share_a_core() {
            refuse!(
                "benchmark.pairing = \"together\" needs Linux and the local runner, with no GPU and at most one CPU for a \
                 run. Use \"auto\""
            );
        }
        Ok(())
    }

    /// The command reaches the wrapper as three arguments, so that it needs no second round of quoting.
    pub fn argv(&self, command: &str) -> Vec<String> {
        let wrapped = self
            .wrapper
            .iter()
            .flat_map(|wrapper| ["sh".into(), "-c".into(), format!("{} \"$@\"", wrapper.trim()), "sh".into()]);
        wrapped.chain(["sh".into(), "-c".into(), with_library_paths(command)]).collect()
    }

    /// Empty for the plain local machine. Numbers from different hardware are not comparable.
    pub fn hardware(&self) -> String {
        let runner = (self.runner != Runner::Local).then(|| self.runner.to_string());
        let cpus = self.cpus.map(|count| format!("{count} CPUs"));
        let gpus = self.gpus.map(|count| format!("{count} GPUs"));
        Vec::from_iter([runner, cpus, gpus].into_iter().flatten()).join(", ")
    }
}

/// macOS drops these variables whenever its own `sh` starts, so the command sets them again.
fn with_library_paths(command: &str) -> String {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let export = |(name, value): (String, String)| {
        Some(format!("export {}; ", shlex::try_quote(&format!("{name}={value}")).ok()?))
    };
    variables.filter(|(name, _)| name.starts_with("DYLD_")).filter_map(export).collect::<String>() + command
}
