//! Looks back at finished work: `maze analyze`, `maze compare` and `maze finalize`.

pub mod analysis;
pub mod compare;
pub mod review;
pub mod sharing;
