//! The queue to whoever is watching. The command that prints takes it from there, at its own pace.

use std::sync::{Arc, mpsc};

use maze_core::knowledge::digest::Digest;
use maze_core::model::event::Event;
use maze_core::search::Notice;

use crate::folders::Folders;
use crate::measure::Notify;

pub enum Update {
    /// A search has started, and writes its workers' logs here.
    Opened(Folders),
    /// These are in the journal now.
    Events(Arc<[Event]>),
    Standing {
        digest: Box<Digest>,
        proposals: u64,
    },
    Notice(Notice),
    /// Nothing has been sent for a while.
    Silence,
    /// Nothing that follows is shown.
    End,
}

#[derive(Clone)]
pub struct Terminal(mpsc::Sender<Update>);

impl Terminal {
    pub fn new() -> (Self, mpsc::Receiver<Update>) {
        let (queue, updates) = mpsc::channel();
        (Self(queue), updates)
    }

    pub fn send(&self, update: Update) {
        // Nobody may be watching any more.
        let _ = self.0.send(update);
    }

    pub fn tell(&self, notice: Notice) {
        self.send(Update::Notice(notice));
    }

    pub fn note(&self, message: impl Into<String>) {
        self.tell(Notice::Note(message.into()));
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.tell(Notice::Warning(message.into()));
    }

    /// For adapters, which only ever have a note to give.
    pub fn notifier(&self) -> Notify {
        let terminal = self.clone();
        Arc::new(move |message| terminal.note(message))
    }
}
