//! Getting a project ready: recognising what is there, and checking that a night will not be wasted.

pub mod adopt;
mod baseline;
pub mod doctor;
mod sandbox;
pub mod worker_count;
