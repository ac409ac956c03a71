//! The tables that name a model or a program: who proposes changes, who judges, and who embeds.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::presets::{Agent, Preset};
use super::values;
use crate::error::refuse;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);
/// A proposal takes a few minutes, so this many keep a slot busy unless a measurement is very short.
const WORKERS_PER_SLOT: usize = 4;
const DEFAULT_CONVERSATION: usize = 6;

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
    /// More fields for each of its requests, such as `max_tokens`.
    pub request: Map<String, Value>,
    /// Dollars per million tokens, for agents that report tokens but no cost.
    pub price: Option<Price>,
    pub count: Option<usize>,
    #[serde(deserialize_with = "values::duration")]
    timeout: Option<Duration>,
    pub schedule: Schedule,
    gpu: Option<bool>,
    repair: Option<bool>,
    pub shell: Option<bool>,
    conversation: Option<usize>,
    pub probes: Option<usize>,
    pub mix: Vec<WorkerSettings>,
    /// Not in this table: only a model that is asked questions may search the web.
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

    /// This table, and each of its mix.
    pub fn kinds(&self) -> impl Iterator<Item = &Self> {
        self.mix.iter().chain([self])
    }

    /// Makes all workers of one kind. One agent's model, arguments and price mean nothing to another.
    pub fn switch_to(&mut self, agent: Option<Agent>, command: Option<String>) {
        if agent != self.agent || !self.mix.is_empty() {
            let Self { count, timeout, schedule, gpu, repair, shell, conversation, probes, .. } = *self;
            *self = Self { count, timeout, schedule, gpu, repair, shell, conversation, probes, ..Self::default() };
        }
        self.agent = agent;
        self.command = command;
    }

    pub fn check(&self) -> Result<()> {
        let choices = |entry: &Self| {
            usize::from(entry.agent.is_some())
                + usize::from(entry.command.is_some())
                + usize::from(!entry.mix.is_empty())
        };
        if choices(self) > 1 || self.mix.iter().any(|entry| choices(entry) != 1 || !entry.mix.is_empty()) {
            refuse!(
                "give [workers] one of `agent`, `command` and `mix`, and each [[workers.mix]] one of `agent` and `command`"
            );
        }
        if self.kinds().any(|entry| entry.agent == Some(Agent::None)) {
            refuse!(
                "agent = \"none\" only turns the planner or the reviewer off. Name the workers' agent, or give them a `command`"
            );
        }
        if self.mix.iter().any(|entry| entry.count.is_some_and(|count| !(1..=super::MAX_WORKERS).contains(&count))) {
            refuse!("each `count` under [[workers.mix]] must be from 1 to {}", super::MAX_WORKERS);
        }
        if self.kinds().any(|entry| entry.conversation == Some(0)) {
            refuse!("workers.conversation is how many experiments a conversation has. Use 1 to start afresh each time");
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        let mixed = self.mix.iter().map(|entry| entry.count.unwrap_or(1)).reduce(usize::saturating_add);
        self.count.or(mixed).unwrap_or_else(|| default_count(num_cpus::get(), super::MAX_WORKERS))
    }

    /// Lowers the default count to what so many measuring slots can keep up with. A count that the user gave stands.
    pub fn fit_to_slots(&mut self, slots: usize) {
        if self.count.is_none() && self.mix.is_empty() {
            self.count = Some(default_count(num_cpus::get(), slots));
        }
    }

    /// Each worker, by its number. A mix repeats when there are more workers than it names.
    pub fn roster(&self) -> Vec<Self> {
        // It is asked for before a count that is too large has been refused.
        let bounded = |count: usize| count.min(super::MAX_WORKERS);
        let inherit = |entry: &Self| {
            let worker = Self {
                timeout: entry.timeout.or(self.timeout),
                gpu: entry.gpu.or(self.gpu),
                repair: entry.repair.or(self.repair),
                shell: entry.shell.or(self.shell),
                conversation: entry.conversation.or(self.conversation),
                probes: entry.probes.or(self.probes),
                ..entry.clone()
            };
            vec![worker; bounded(entry.count.unwrap_or(1))]
        };
        let round = if self.mix.is_empty() { vec![self.clone()] } else { self.mix.iter().flat_map(inherit).collect() };
        round.into_iter().cycle().take(bounded(self.count())).collect()
    }

    /// What its experiments are recorded under, such as `claude:opus`.
    pub fn name(&self) -> String {
        let kind = self.agent.map_or("command".into(), |agent| agent.to_string());
        self.model.as_ref().map_or(kind.clone(), |model| format!("{kind}:{model}"))
    }

    /// `None` for a command, and for the tuner.
    pub fn preset(&self) -> Option<&'static Preset> {
        self.agent?.preset()
    }

    pub fn is_tuner(&self) -> bool {
        self.agent == Some(Agent::Tune)
    }

    pub fn are_all_tuners(&self) -> bool {
        self.roster().iter().all(Self::is_tuner)
    }

    /// Whether it calls a model, which may cost money.
    pub fn is_paid(&self) -> bool {
        self.preset().is_some()
    }

    pub fn are_any_paid(&self) -> bool {
        self.roster().iter().any(Self::is_paid)
    }

    pub fn can_report_cost(&self) -> bool {
        self.price.is_some() || self.preset().is_some_and(|preset| preset.reports_cost)
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn sees_gpu(&self) -> bool {
        self.gpu.unwrap_or(false)
    }

    /// How many experiments one conversation has at most.
    pub fn conversation(&self) -> usize {
        self.conversation.unwrap_or(DEFAULT_CONVERSATION)
    }

    pub fn repairs(&self) -> bool {
        self.repair.unwrap_or(true) && !self.is_tuner()
    }
}

fn default_count(cores: usize, slots: usize) -> usize {
    (cores / 2).min(slots.saturating_mul(WORKERS_PER_SLOT)).clamp(1, super::MAX_WORKERS)
}

/// The `[judge]`, `[planner]` and `[reviewer]` tables: a model that is asked questions, reached as a worker is.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSettings {
    pub agent: Option<Agent>,
    pub command: Option<String>,
    pub model: Option<String>,
    args: Vec<String>,
    pub endpoint: Option<String>,
    key_env: Option<String>,
    request: Map<String, Value>,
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
    /// For a table that names no agent, but may name another model of the workers' agent.
    pub fn on_top_of(&self, worker: WorkerSettings) -> WorkerSettings {
        let model = self.model.clone().or(worker.model.clone());
        let timeout = self.timeout.or(worker.timeout);
        WorkerSettings { model, timeout, price: self.price.or(worker.price), search: self.search, ..worker }
    }

    pub fn as_worker(&self) -> WorkerSettings {
        let Self { agent, command, model, args, endpoint, key_env, request, price, timeout, search } = self.clone();
        let agent = agent.or(endpoint.as_ref().filter(|_| command.is_none()).map(|_| Agent::Api));
        WorkerSettings {
            agent,
            command,
            model,
            args,
            endpoint,
            key_env,
            request,
            price,
            timeout,
            search,
            ..Default::default()
        }
    }
}

impl EmbeddingSettings {
    pub fn as_worker(&self) -> WorkerSettings {
        let Self { model, endpoint, key_env } = self.clone();
        WorkerSettings { model: Some(model), endpoint, key_env, ..Default::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_count_follows_the_cores_and_the_slots() {
        let counts =
            [(64, 1), (64, 2), (64, 32), (6, 1), (1, 1), (768, 256)].map(|(cores, slots)| default_count(cores, slots));
        assert_eq!(counts, [4, 8, 32, 3, 1, 256]);
    }

    #[test]
    fn only_the_same_agent_keeps_its_model_and_arguments() {
        let switched = |agent| {
            let mut workers: WorkerSettings =
                toml::from_str("agent = 'claude'\nmodel = 'opus'\nargs = ['-x']\ncount = 3").unwrap();
            workers.switch_to(Some(agent), None);
            (workers.name(), workers.args.len(), workers.count())
        };
        assert_eq!(switched(Agent::Claude), ("claude:opus".into(), 1, 3));
        assert_eq!(switched(Agent::Codex), ("codex".into(), 0, 3));
    }

    #[test]
    fn a_count_or_a_mix_stands_however_few_the_slots() {
        for text in ["count = 9", "mix = [{ agent = 'claude', count = 9 }]"] {
            let mut workers: WorkerSettings = toml::from_str(text).unwrap();
            workers.fit_to_slots(1);
            assert_eq!(workers.count(), 9);
        }
    }
}
