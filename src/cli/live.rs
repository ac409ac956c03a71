//! What a run shows while it goes: a live panel on a terminal, plain lines anywhere else.

use std::sync::mpsc::RecvTimeoutError;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;

use super::panel::Panel;
use super::print;
use crate::engine::{Request, signals};
use crate::publish::{Terminal, Update};
use crate::settings::Settings;

/// How often the workers' logs are read while the journal is silent.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// Prints on a thread of its own, so that a terminal that is paused holds nothing up. Dropping it waits for the last line.
pub struct Live {
    terminal: Terminal,
    printer: Option<JoinHandle<()>>,
}

impl Live {
    /// `json` says that stdout is kept for the final JSON.
    pub fn with_panel(settings: &Settings, json: bool) -> Self {
        let mut panel = Panel::new(settings, json);
        Self::start(move |update| panel.show(update))
    }

    /// Only notes and warnings, for commands that run no workers.
    pub fn without_panel() -> Self {
        Self::start(|update| {
            if let Update::Notice(notice) = update {
                print::notice(&notice);
            }
        })
    }

    fn start(mut show: impl FnMut(Update) + Send + 'static) -> Self {
        let (terminal, updates) = Terminal::new();
        let print_all = move || {
            loop {
                match updates.recv_timeout(LONGEST_SILENCE) {
                    Ok(Update::End) | Err(RecvTimeoutError::Disconnected) => break,
                    Ok(update) => show(update),
                    Err(RecvTimeoutError::Timeout) => show(Update::Silence),
                }
            }
        };
        Self { terminal, printer: Some(std::thread::spawn(print_all)) }
    }

    /// Asks the engine to report here, and to stop on Ctrl-C.
    pub fn request(&self, run: &str) -> Result<Request> {
        let cancel = signals::cancel_on_signal(self.terminal.clone())?;
        Ok(Request { run: run.into(), onto: None, cancel, terminal: self.terminal.clone() })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.terminal.send(Update::End);
        self.printer.take().map(JoinHandle::join);
    }
}
