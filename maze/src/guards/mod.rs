//! Refuses gains that are not what they seem. Each refusal says exactly what was seen.

mod patch;
mod scores;
mod seeds;

pub use patch::{Patch, PatchError, link_escapes};
pub use scores::{Limit, broken_limit, second_score, unfiltered_gap, unfiltered_stalls};
pub use seeds::only_reseeds;
