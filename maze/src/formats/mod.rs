//! Text that maze reads or writes: logs, the journal, benchmark output, replies and patches.

pub mod answers;
pub mod commit_message;
pub mod complaints;
pub mod edits;
pub mod journal;
pub mod log;
pub mod mending;
pub mod output;
pub mod units;
pub mod yaml;
