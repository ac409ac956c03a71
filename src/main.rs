//! The `maze` command: everything with side effects. Decisions live in `maze-core`.

mod cli;
mod coordinator;
mod error;
mod evidence;
mod http;
mod measure;
mod page;
mod process;
mod project;
mod repo;
mod settings;
mod setup;
mod workers;

use std::process::ExitCode;

fn main() -> ExitCode {
    process::supervisor::take_over_if_asked();
    cli::main()
}

fn now() -> maze_core::experiment::Millis {
    jiff::Timestamp::now().as_millisecond()
}
