//! Measures a recorded gain again, from clean checkouts.

use anyhow::Result;
use maze_core::gate::Pairs;
use maze_core::model::before_after::BeforeAfter;
use maze_core::model::experiment::{Experiment, Reason};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::search::Prices;

use super::remeasurer::{Remeasurer, Series};
use crate::engine::Request;
use crate::project::Project;

/// Two commits, and the gain that was recorded from the first to the second.
pub struct Claim {
    pub before: Experiment,
    pub after: Experiment,
    pub recorded: BeforeAfter,
}

pub struct Verification {
    pub benchmark: Pairs,
    pub prices: Prices,
    pub holdout: Option<Pairs>,
    /// Why the claim does not hold. Empty when it does.
    pub faults: Vec<String>,
}

pub async fn verify(mut project: Project, request: &Request, claim: &Claim, most_pairs: usize) -> Result<Verification> {
    let mut remeasurer = Remeasurer::as_for(&mut project, request, &claim.after).await?;
    let [before, after] = [&claim.before, &claim.after].map(|side| CommitId::new(&side.commit));
    let sides = [(claim.before.id, &before), (claim.after.id, &after)];
    let mut faults = Vec::new();
    let Series { pairs: benchmark, prices, .. } =
        remeasurer.pairs(sides, Purpose::Verify, most_pairs, &mut faults).await?;
    if faults.is_empty() && !benchmark.bears_out(claim.recorded) {
        faults.push(format!("it now measures {}, and was recorded as {}", benchmark.result(), claim.recorded));
    }
    if claim.before.reason == Some(Reason::Baseline) {
        remeasurer.record_verification(&claim.before, &claim.after, &benchmark)?;
    }
    let mut holdout = None;
    if project.settings.benchmark.holdout.is_some() {
        let pairs = remeasurer.pairs(sides, Purpose::Holdout, most_pairs, &mut faults).await?.pairs;
        faults.extend(pairs.is_clearly_worse().then(|| "it is worse on the holdout".into()));
        holdout = Some(pairs);
    }
    faults.extend(remeasurer.failed_checks(sides[1]).await?.map(|verdict| verdict.why));
    Ok(Verification { benchmark, prices, holdout, faults })
}
