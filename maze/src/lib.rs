//! The knowledge base of maze. It starts no process, uses no network and prints nothing.
//!
//! This crate serves the `maze` binary. The binary's commands and files are the stable interface; this API is not.

mod bounded;
pub mod encoding;
pub mod file_names;
pub mod files;
pub mod formats;
pub mod gate;
pub mod guards;
pub mod knowledge;
pub mod model;
pub mod search;
pub mod secrets;
pub mod sim;
pub mod stats;
pub mod store;
pub mod studies;
pub mod summary;
#[cfg(test)]
mod testing;
pub mod text;
pub mod tune;
