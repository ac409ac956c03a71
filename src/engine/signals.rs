//! Turns Ctrl-C and its relatives into a clean stop.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::error;
use crate::publish::Terminal;

/// The first Ctrl-C or SIGTERM cancels the token. The second exits at once, and the supervisors clean up.
pub fn cancel_on_signal(terminal: Terminal) -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let cancel = CancellationToken::new();
    let token = cancel.clone();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
        terminal.note("Stopping. Press Ctrl-C again to quit at once; nothing is lost either way.");
        token.cancel();
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
        std::process::exit(error::INTERRUPTED.into());
    });
    Ok(cancel)
}
