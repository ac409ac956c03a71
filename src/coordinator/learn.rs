//! Keeps the insights level with the evidence as a run goes on.

use std::time::Instant;

use anyhow::Result;

use super::Coordinator;

/// Weighing the evidence may take one part in this many of a run's time. Only very quick experiments ever meet that limit.
const REST_FACTOR: u32 = 30;

impl Coordinator {
    pub(super) fn learn(&self) -> Result<()> {
        if Instant::now() >= self.learn_again_at.get() { self.learn_now() } else { Ok(()) }
    }

    pub(super) fn learn_now(&self) -> Result<()> {
        let (started, mut ledger) = (Instant::now(), self.ledger.borrow_mut());
        ledger.store.take_observations(crate::now())?;
        let categories = ledger.categories();
        ledger.store.settle_insights(categories)?.into_iter().for_each(|change| self.note(change));
        self.learn_again_at.set(started + started.elapsed() * REST_FACTOR);
        Ok(())
    }
}
