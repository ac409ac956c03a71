//! Recognises a benchmark that measures the user's checkout instead of the worktree that it runs in.

use crate::model::measurement::Sample;
use crate::model::scale::Value;

/// No language accepts it, and a benchmark that merely reads a number from the file gets a wild one.
pub const GARBAGE: &str = "987654321 ))) maze broke this file on purpose, in a scratch copy\nexit 97\n";
/// A change of this many standard deviations means that the benchmark noticed.
const NOTICED_SDS: f64 = 6.0;

pub const BLIND: &str = "the benchmark gives the same result when every editable file is broken, so it is not reading them \
    from the worktree that it runs in. Look for an absolute path to your own checkout, an installed copy of it, \
    or an `edit` that names the wrong files";

/// `garbled` is what the benchmark gave with [`GARBAGE`] in every editable file. Without, it gives `usual`, give or take
/// `run_sd`.
pub fn is_blind(usual: Value, run_sd: f64, garbled: Option<&Sample>) -> bool {
    garbled.is_some_and(|sample| (sample.value.0 - usual.0).abs() <= NOTICED_SDS * run_sd)
}
