//! The tuner on the problems of `benches/tuner.py`, which starts this program and measures Optuna beside it.
//!
//! It reads a seed and the source of a problem, prints each batch of configurations, and reads back their costs.

use std::io::stdin;

use maze_core::tune::{Observation, Outcome, Space, propose};

fn read<T: serde::de::DeserializeOwned>() -> Option<T> {
    serde_json::from_str(&stdin().lines().next()?.ok()?).ok()
}

fn main() {
    while let Some((seed, source, evaluations, batch)) = read::<(u64, String, usize, usize)>() {
        let mut champion = Space::parse(&[("f".into(), source)]).unwrap();
        let (mut history, mut best) =
            (vec![Observation { config: champion.current(), outcome: Outcome::Unknown }], f64::INFINITY);
        // The starting point is one of the evaluations.
        for start in (0..evaluations).step_by(batch) {
            while history.len() < start + batch {
                let config =
                    propose(&champion, "hyperparameters", &history, seed * 1000 + history.len() as u64).unwrap().config;
                history.push(Observation { config, outcome: Outcome::Unknown });
            }
            println!("{}", serde_json::json!(history[start..].iter().map(|found| &found.config).collect::<Vec<_>>()));
            for (observation, cost) in history[start..].iter_mut().zip(read::<Vec<f64>>().unwrap()) {
                observation.outcome = Outcome::Cost(cost);
                if cost < best {
                    best = cost;
                    let changed = champion.apply(&observation.config);
                    champion = if changed.is_empty() { champion } else { Space::parse(&changed).unwrap() };
                }
            }
        }
    }
}
