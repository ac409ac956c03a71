//! Whether the runs that decide a keep are built from nothing. A stale cache could otherwise fake a gain.

use super::ledger::Ledger;
use super::settings::Rebuild;
use crate::model::experiment::ExperimentId;
use crate::text;

/// Fresh builds that take less than this in all are cheap beside anything.
const NEGLIGIBLE_SECONDS: f64 = 2.0;

pub fn rebuilds_for(ledger: &Ledger, id: ExperimentId) -> bool {
    match ledger.settings.promotion.rebuild {
        Rebuild::Always => true,
        Rebuild::Never => false,
        Rebuild::WhenCheap => ledger.candidate(id).is_some_and(|candidate| {
            let proposal_seconds = ledger.run().pace.proposal_seconds(&candidate.launch.proposer);
            // Both sides of its pairs are built.
            2.0 * build_seconds(ledger) <= proposal_seconds.max(NEGLIGIBLE_SECONDS)
        }),
    }
}

/// For the row of a keep that was confirmed on cached builds, although its user did not ask for that.
pub fn caveat(ledger: &Ledger, id: ExperimentId) -> Option<String> {
    (ledger.settings.promotion.rebuild == Rebuild::WhenCheap && !rebuilds_for(ledger, id)).then(|| {
        let seconds = text::duration(build_seconds(ledger));
        format!("confirmed with its `cache`, since a fresh build takes {seconds}. `maze verify` builds from nothing")
    })
}

/// Until there has been a fresh build, the baseline's first is the best guess.
pub fn build_seconds(ledger: &Ledger) -> f64 {
    ledger.run().pace.fresh_build_seconds.unwrap_or(ledger.segment().start.first_build_seconds)
}
