//! Helpers shared by unit tests.

use proptest::test_runner::{Config, RngSeed};

use crate::knowledge::digest::Digest;
use crate::model::experiment::{Experiment, ExperimentId, Status};
use crate::model::metric::{Direction, Metric};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 200, ..Config::default() }
}

/// A value, a status, a technique (or nothing) and its setting.
pub type Tried = (f64, Status, &'static str, &'static str);

pub fn digest_of(direction: Direction, history: impl IntoIterator<Item = Tried>) -> Digest {
    let mut digest = Digest::default();
    for (id, (value, status, technique, setting)) in (0..).map(ExperimentId).zip(history) {
        let experiment = Experiment {
            id,
            status,
            value: Some(value),
            metric: Metric { name: "score".into(), direction },
            techniques: technique.split_whitespace().map(Into::into).collect(),
            settings: vec![Some(setting.into())],
            ..Experiment::default()
        };
        digest.add(&experiment, None);
    }
    digest
}
