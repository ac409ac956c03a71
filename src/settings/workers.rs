//! The tables that name a model or a program: who proposes changes, who judges, and who embeds.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::values;
use crate::error::refuse;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Aider,
    Api,
    Tune,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    #[default]
    Batch,
    Stream,
}

/// Describes one kind of worker, or several under `mix`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerSettings {
    pub agent: Option<Agent>,
    pub command: Option<String>,
    pub model: Option<String>,
    /// Extra arguments for the agent's program.
    pub args: Vec<String>,
    /// The base URL of the `api` worker, and the variable that holds its key.
    pub endpoint: Option<String>,
    pub key_env: Option<String>,
    /// Dollars per million tokens, for agents that report tokens but no cost.
    pub price: Option<Price>,
    pub count: Option<usize>,
    #[serde(deserialize_with = "values::duration")]
    timeout: Option<Duration>,
    pub schedule: Schedule,
    gpu: Option<bool>,
    repair: Option<bool>,
    pub mix: Vec<WorkerSettings>,
    /// Only a judge may search the web.
    #[serde(skip)]
    pub search: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    pub fn of(self, input_tokens: u64, output_tokens: u64) -> f64 {
        (self.input * input_tokens as f64 + self.output * output_tokens as f64) / 1e6
    }
}

impl WorkerSettings {
    pub fn is_set(&self) -> bool {
        self.agent.is_some() || self.command.is_some() || !self.mix.is_empty()
    }

    pub fn check(&self) -> Result<()> {
        let kinds = |entry: &Self| {
            usize::from(entry.agent.is_some())
                + usize::from(entry.command.is_some())
                + usize::from(!entry.mix.is_empty())
        };
        if kinds(self) > 1 || self.mix.iter().any(|entry| kinds(entry) != 1 || !entry.mix.is_empty()) {
            refuse!(
                "give [workers] one of `agent`, `command` and `mix`, and each [[workers.mix]] one of `agent` and `command`"
            );
        }
        if self.mix.iter().any(|entry| entry.count.is_some_and(|count| !(1..=super::MAX_WORKERS).contains(&count))) {
            refuse!("each `count` under [[workers.mix]] must be from 1 to {}", super::MAX_WORKERS);
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        let mixed = self.mix.iter().map(|entry| entry.count.unwrap_or(1)).reduce(usize::saturating_add);
        self.count.or(mixed).unwrap_or_else(|| (num_cpus::get() / 2).max(1))
    }

    /// The worker in each slot. A mix repeats when there are more slots than it names.
    pub fn roster(&self) -> Vec<Self> {
        let inherit = |entry: &Self| {
            let (timeout, gpu, repair) =
                (entry.timeout.or(self.timeout), entry.gpu.or(self.gpu), entry.repair.or(self.repair));
            vec![Self { timeout, gpu, repair, ..entry.clone() }; entry.count.unwrap_or(1)]
        };
        let round = if self.mix.is_empty() { vec![self.clone()] } else { self.mix.iter().flat_map(inherit).collect() };
        round.into_iter().cycle().take(self.count()).collect()
    }

    /// What its experiments are recorded under, such as `claude:opus`.
    pub fn name(&self) -> String {
        let kind = self.agent.map_or("command".into(), |agent| agent.to_string());
        self.model.as_ref().map_or(kind.clone(), |model| format!("{kind}:{model}"))
    }

    pub fn is_tuner(&self) -> bool {
        self.agent == Some(Agent::Tune)
    }

    /// Whether it calls a model, which may cost money.
    pub fn is_paid(&self) -> bool {
        self.agent.is_some() && !self.is_tuner()
    }

    pub fn can_report_cost(&self) -> bool {
        self.price.is_some() || matches!(self.agent, Some(Agent::Claude | Agent::Opencode | Agent::Aider))
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn sees_gpu(&self) -> bool {
        self.gpu.unwrap_or(false)
    }

    pub fn repairs(&self) -> bool {
        self.repair.unwrap_or(true) && !self.is_tuner()
    }
}

/// The `[judge]` table: a model that is asked questions, reached as a worker is.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSettings {
    pub agent: Option<Agent>,
    pub command: Option<String>,
    pub model: Option<String>,
    args: Vec<String>,
    pub endpoint: Option<String>,
    key_env: Option<String>,
    price: Option<Price>,
    #[serde(deserialize_with = "values::duration")]
    timeout: Option<Duration>,
    search: bool,
}

/// The `[embeddings]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingSettings {
    pub model: String,
    endpoint: Option<String>,
    key_env: Option<String>,
}

impl JudgeSettings {
    pub fn as_worker(&self) -> WorkerSettings {
        let Self { agent, command, model, args, endpoint, key_env, price, timeout, search } = self.clone();
        let agent = agent.or(endpoint.as_ref().filter(|_| command.is_none()).map(|_| Agent::Api));
        WorkerSettings { agent, command, model, args, endpoint, key_env, price, timeout, search, ..Default::default() }
    }
}

impl EmbeddingSettings {
    pub fn as_worker(&self) -> WorkerSettings {
        let Self { model, endpoint, key_env } = self.clone();
        WorkerSettings { model: Some(model), endpoint, key_env, ..Default::default() }
    }
}
