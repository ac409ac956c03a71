//! The `maze` command: everything with side effects. Decisions live in `maze-cli-core`.

mod cli;
mod disk;
mod engine;
mod error;
mod evidence;
mod folders;
mod git;
mod http;
mod lock;
mod measure;
mod mutex;
mod pages;
mod process;
mod project;
mod publish;
mod review;
mod secrets;
mod settings;
mod setup;
mod workers;

use std::process::ExitCode;

fn main() -> ExitCode {
    process::sandbox::layers::take_over_if_asked();
    process::supervisor::take_over_if_asked();
    cli::main()
}

fn now() -> maze_core::model::experiment::Millis {
    jiff::Timestamp::now().as_millisecond()
}
