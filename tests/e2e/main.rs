//! Tests of the real binary against real git, each in a repository and a home folder of its own.

mod accidents;
mod analysis;
mod api;
mod architecture;
mod comparison;
mod endpoint;
mod formats;
mod guards;
mod insights;
mod interface;
mod knowledge;
mod night;
mod outages;
mod own_changes;
mod pages;
mod presets;
mod project;
mod proof;
mod repositories;
mod scheduling;
mod search;
mod segments;
mod survival;
mod truth;
mod tuning;
