//! Refuses gains that are not what they seem. Each refusal says exactly what was seen.

mod scores;

pub use scores::{unfiltered_gap, unfiltered_stalls};
