//! A winner's wait for the reviewer. Nothing lands unread, so one that gives no verdict is asked again.

use super::winner::Winner;
use crate::model::event::{Event, Outage};
use crate::model::experiment::{Dropped, Millis};
use crate::model::moved;
use crate::search::decision::Decision;
use crate::search::machine::{begin_outage, pause};
use crate::search::protocol::{Effect, ReviewOrder};
use crate::search::record::{Candidate, Record};
use crate::text;

/// Every try is paid for, so this many of the first and shortest pauses of an outage are skipped.
const PAUSES_SKIPPED: usize = 4;
const MOVES_SHOWN: usize = 40;

#[derive(Default)]
pub struct Reviewing {
    failures: usize,
    /// `None` while it is being asked.
    pub next_try: Option<Millis>,
    pub outage: Option<Outage>,
}

impl Reviewing {
    pub fn ask(&mut self, record: &Record, candidate: &Candidate, winner: &Winner) -> Decision {
        self.next_try = None;
        let mut figures = format!("{}: {}", record.segment().metric().name, winner.figures);
        if !winner.figures.moved.is_empty() {
            figures += &format!("\nAlso changed: {}", moved::in_words(&winner.figures.moved, MOVES_SHOWN));
        }
        let order = ReviewOrder {
            id: candidate.id(),
            champion: record.champion().commit.clone(),
            commit: winner.stacked.commit.clone(),
            description: candidate.whole_description(),
            dropped: record.run().dropped.iter().map(Dropped::in_words).collect(),
            figures,
        };
        Effect::Review(order).into()
    }

    pub fn failed(&mut self, record: &Record, why: &str) -> Vec<Decision> {
        self.next_try = Some(record.now + pause(PAUSES_SKIPPED + self.failures));
        self.failures += 1;
        if self.outage.is_some() {
            return Vec::new();
        }
        let why = format!("the reviewer failed: {why}");
        let message = format!("a winner waits, and no worker starts, because {}", text::gist(&why));
        let (outage, decisions) = begin_outage(record, why, message);
        self.outage = Some(outage);
        decisions
    }

    pub fn answered(self, record: &Record) -> Option<Decision> {
        self.outage.map(|_| Event::OutageEnded { at: record.now }.into())
    }
}
