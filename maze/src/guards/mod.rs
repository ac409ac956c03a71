//! Refuses gains that are not what they seem. Each refusal says exactly what was seen.

mod benchmarks;
mod blindness;
mod frozen_tests;
mod leaks;
mod limits;
mod output;
mod patch;
mod run;
mod scope;
mod scores;
mod seeds;
mod shadows;
mod size;

pub use blindness::{BLIND, GARBAGE, is_blind};
pub use frozen_tests::{
    FileVersions, broken_test, is_named_like_a_test, is_test_file, may_hold_tests, modules_at_stake,
};
pub use leaks::{Leak, leaks};
pub use limits::{Bound, Limit, broken_limit};
pub use output::first_difference;
pub use patch::{Patch, PatchError, link_escapes};
pub use run::{RunFailure, RunReport};
pub use scope::{TouchedFiles, scope_violation};
pub use scores::{
    second_score, second_score_in_usual_form, unfiltered_did_not_improve, unfiltered_gap, unfiltered_stalls,
};
pub use seeds::only_reseeds;
pub use shadows::{JudgesImports, may_shadow, shadowing};
pub use size::{MOST_PATCH_BYTES, split_at_limit};
