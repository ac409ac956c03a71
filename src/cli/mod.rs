//! One file per command. This is the only code that prints.

mod analyze;
mod category;
mod chart;
mod compare;
mod demo;
mod doctor;
mod drop;
mod finalize;
mod flags;
mod graph;
mod help;
mod history;
mod housekeeping;
mod init;
mod input;
mod insights;
mod live;
mod manuals;
mod mcp;
mod next;
mod notes;
mod panel;
mod print;
mod probe;
mod reader;
mod retry;
mod run;
mod show;
mod status;
mod summary;
mod sync;
mod try_change;
mod verify;
mod viz;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use maze_core::formats::complaints::in_users_words;

use crate::error::{self, Interrupted};

/// Every worker, run and git effect that is under way has a thread.
const MOST_THREADS: usize = 2048;

/// Leave coding agents improving a metric in a git repository overnight.
#[derive(Parser)]
#[command(name = "maze", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Run(Box<run::Args>),
    Status(status::Args),
    Viz(viz::Args),
    Graph(graph::Args),
    History(history::Args),
    Show(show::Args),
    Next(next::Args),
    Category(category::Args),
    Analyze(analyze::Args),
    Compare(compare::Args),
    Verify(verify::Args),
    Drop(drop::Args),
    Finalize(finalize::Args),
    Stop(housekeeping::StopArgs),
    Clean(housekeeping::CleanArgs),
    Try(try_change::Args),
    Retry(retry::Args),
    Probe(probe::Args),
    Mcp(mcp::Args),
    Sync(sync::Args),
    Insight(notes::InsightArgs),
    Insights(insights::Args),
    Strategy(notes::StrategyArgs),
    Idea(notes::IdeaArgs),
    Completions(manuals::CompletionArgs),
    Man(manuals::ManArgs),
}

impl Command {
    async fn execute(self) -> Result<()> {
        match self {
            Self::Demo(args) => demo::execute(args).await,
            Self::Run(args) => run::execute(*args).await,
            Self::Status(args) => status::execute(args).await,
            Self::Viz(args) => viz::execute(args).await,
            Self::Graph(args) => graph::execute(args).await,
            Self::History(args) => history::execute(args).await,
            Self::Next(args) => next::execute(args).await,
            Self::Category(args) => category::execute(args).await,
            Self::Analyze(args) => analyze::execute(args).await,
            Self::Compare(args) => compare::execute(args).await,
            Self::Verify(args) => verify::execute(args).await,
            Self::Init(args) => init::execute(args).await,
            Self::Doctor(args) => doctor::execute(args).await,
            Self::Drop(args) => drop::execute(args).await,
            Self::Finalize(args) => finalize::execute(args).await,
            Self::Stop(args) => housekeeping::stop(args).await,
            Self::Clean(args) => housekeeping::clean(args).await,
            Self::Try(args) => try_change::execute(args).await,
            Self::Retry(args) => retry::execute(args).await,
            Self::Probe(args) => probe::execute(args).await,
            Self::Mcp(args) => mcp::execute(args).await,
            Self::Sync(args) => sync::execute(args).await,
            Self::Insight(args) => notes::insight(args).await,
            Self::Insights(args) => insights::execute(args).await,
            Self::Strategy(args) => notes::strategy(args).await,
            Self::Idea(args) => notes::idea(args).await,
            Self::Completions(args) => manuals::completions(&args),
            Self::Man(_) => manuals::man(),
            Self::Show(args) => show::execute(args).await,
        }
    }
}

fn definition() -> clap::Command {
    help::arrange(Cli::command())
}

/// glibc gives threads heaps of their own, and each keeps what it has freed. Over a night, every heap would grow to the
/// size of the largest job, such as rebuilding the database.
fn share_one_heap() {
    // SAFETY: this only sets a limit of the allocator, before any other thread exists.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

pub fn main() -> ExitCode {
    share_one_heap();
    let command = match definition().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli.command,
        Err(error) if error.kind() == clap::error::ErrorKind::ValueValidation => {
            print::error(in_users_words(&error.to_string()).trim_start_matches("error: ").trim_end());
            return ExitCode::from(error.exit_code() as u8);
        }
        Err(error) => error.exit(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(MOST_THREADS).enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(command.execute()));
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error::is_disk_full(&error)
        || (error::exit_code(&error) == error::FAILED && error::is_nearly_full(Path::new(".")))
    {
        print::error(&format!(
            "the disk is full ({error:#}).\nNothing is lost. Free some space, then run the same command again"
        ));
    } else if !error.is::<Interrupted>() {
        print::error(&format!("{error:#}"));
    }
    error::exit_code(&error).into()
}
