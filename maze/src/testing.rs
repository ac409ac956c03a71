//! Helpers shared by unit tests.

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 200, ..Config::default() }
}
