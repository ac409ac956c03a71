//! The `maze` command: everything with side effects. Decisions live in `maze-core`.

mod cli;
mod coordinator;
mod error;
mod evidence;
mod folders;
mod git;
mod http;
mod measure;
mod mutex;
mod pages;
mod process;
mod project;
mod settings;
mod setup;
mod workers;

use std::process::ExitCode;

fn main() -> ExitCode {
    process::supervisor::take_over_if_asked();
    cli::main()
}

fn now() -> maze_core::model::experiment::Millis {
    jiff::Timestamp::now().as_millisecond()
}
