//! Turns Ctrl-C and its relatives into a clean stop.

use anyhow::Result;
use futures_util::future::OptionFuture;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::error;
use crate::publish::Terminal;

/// Ctrl-C, SIGTERM or a hangup cancels the token. A second Ctrl-C or SIGTERM exits at once, and the supervisors clean up.
pub fn cancel_on_signal(terminal: Terminal) -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = if is_ignored(libc::SIGHUP) { None } else { Some(signal(SignalKind::hangup())?) };
    let cancel = CancellationToken::new();
    let token = cancel.clone();
    tokio::spawn(async move {
        let hung_up = OptionFuture::from(hangup.as_mut().map(Signal::recv));
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => (), Some(_) = hung_up => () }
        terminal.note("Stopping. Press Ctrl-C again to quit at once; nothing is lost either way.");
        token.cancel();
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
        std::process::exit(error::INTERRUPTED.into());
    });
    Ok(cancel)
}

/// As `nohup` leaves the hangup. Listening for the signal would undo that.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only writes the current one into it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
