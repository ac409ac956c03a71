mod properties;
mod search;
mod syntax;

use super::{Config, KnobError, Observation, Outcome, Space, propose, recommend};

fn try_space(text: &str) -> Result<Space, KnobError> {
    Space::parse(&[("f".to_owned(), text.to_owned())])
}

fn space(text: &str) -> Space {
    try_space(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn config(entries: &[(&str, &str)]) -> Config {
    entries.iter().map(|(name, literal)| (format!("f:{name}"), (*literal).to_owned())).collect()
}

fn number(config: &Config, name: &str) -> f64 {
    config[&format!("f:{name}")].parse().unwrap()
}

fn text_with(space: &Space, config: &Config) -> String {
    space.apply(config).remove(0).1
}

/// Up to `limit` proposals, each made while all the earlier ones are pending.
fn proposals(space: &Space, limit: u64) -> Vec<Config> {
    let mut history = Vec::new();
    for seed in 0..limit {
        let Some(proposal) = propose(space, "hyperparameters", &history, 0.0, seed) else { break };
        history.push(Observation { config: proposal.config, outcome: Outcome::Unknown });
    }
    history.into_iter().map(|observation| observation.config).collect()
}
