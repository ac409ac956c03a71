//! Whether the runs that decide a keep are built from nothing. A stale cache could otherwise fake a gain.

use super::Record;
use crate::model::experiment::ExperimentId;
use crate::search::settings::Rebuild;
use crate::text;

/// Fresh builds that take less than this in all are cheap beside anything.
const NEGLIGIBLE_SECONDS: f64 = 2.0;

impl Record {
    pub fn rebuilds_for(&self, id: ExperimentId) -> bool {
        match self.settings.promotion.rebuild {
            Rebuild::Always => true,
            Rebuild::Never => false,
            Rebuild::WhenCheap => self.candidate(id).is_some_and(|candidate| {
                let proposal_seconds = self.run().pace.proposal_seconds(&candidate.launch.proposer);
                // Both sides of its pairs are built.
                2.0 * self.fresh_build_seconds() <= proposal_seconds.max(NEGLIGIBLE_SECONDS)
            }),
        }
    }

    /// For the row of a keep that was confirmed on cached builds, although its user did not ask for that.
    pub fn caveat_on_caches(&self, id: ExperimentId) -> Option<String> {
        (self.settings.promotion.rebuild == Rebuild::WhenCheap && !self.rebuilds_for(id)).then(|| {
            let seconds = text::duration(self.fresh_build_seconds());
            format!(
                "confirmed with its `cache`, since a fresh build takes {seconds}. `maze verify` builds from nothing"
            )
        })
    }

    /// Until there has been one, the baseline's first is the best guess.
    pub fn fresh_build_seconds(&self) -> f64 {
        self.run().pace.fresh_build_seconds.unwrap_or(self.segment().start.first_build_seconds)
    }
}
