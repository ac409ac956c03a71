//! Getting a project ready: recognising what is there, and checking that a night will not be wasted.

pub mod adopt;
pub mod by_worker;
pub mod commands;
pub mod doctor;
pub mod first_run;
pub mod metrics;
mod pi_prompt;
mod sandbox;
pub mod scope;
pub mod settings_file;
pub mod toolchain;
pub mod worker_count;
