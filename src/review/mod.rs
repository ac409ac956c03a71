//! Goes over finished work, outside any search: for `maze verify`, `maze compare`, `maze drop` and `maze finalize`.

mod dropping;
mod finalize;
mod pruning;
mod recorded;
mod remeasurer;
mod reverts;
mod verify;

pub use dropping::{drop_keeps, verify_what_is_left};
pub use finalize::{Finalized, Review, finalize};
pub use recorded::{Recorded, holdout_result};
pub use remeasurer::{measure_as_for, measure_both};
pub use reverts::without_reverted;
pub use verify::{Claim, verify};
