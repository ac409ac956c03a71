//! When to ask the planner for ideas. It runs beside the workers, and nothing ever waits for it.

use crate::knowledge::detectors;
use crate::model::event::Event;
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, PlanReply};
use crate::search::record::Record;
use crate::text;

/// It is first asked once this many attempts have their verdicts, and then after this many more proposals, or that many
/// if the search has stalled.
const FIRST_RESULTS: usize = 4;
const PROPOSALS_BETWEEN: u64 = 10;
const PROPOSALS_BETWEEN_IN_A_STALL: u64 = 6;
/// It waits while it has had more than this share of the run's dollars or tokens.
const SHARE_OF_THE_COST: f64 = 0.1;
/// With fewer proposals to come than this, its ideas would go unused.
const FEWEST_PROPOSALS_LEFT: u64 = 4;

#[derive(Default)]
pub struct Planner {
    is_thinking: bool,
    has_failed: bool,
}

impl Planner {
    pub fn ask_if_due(&mut self, record: &Record) -> Option<Decision> {
        if !record.settings.has_planner || self.is_thinking || !is_due(record) {
            return None;
        }
        self.is_thinking = true;
        let baseline = record.segment().golden_path[0].commit.clone();
        Some(
            Effect::Plan { baseline, champion: record.champion().commit.clone(), digest: record.digest().clone() }
                .into(),
        )
    }

    pub fn answered(&mut self, record: &Record, PlanReply { ideas, usage, failure }: PlanReply) -> Vec<Decision> {
        self.is_thinking = false;
        let notice = match &failure {
            Some(_) if self.has_failed => None,
            Some(why) => {
                Some(Decision::warn(format!("the planner failed, and the search goes on: {}", text::gist(why))))
            }
            None => {
                Some(Decision::note(format!("The planner added {} to the backlog", text::count(ideas.len(), "idea"))))
            }
        };
        self.has_failed = failure.is_some();
        notice.into_iter().chain([Event::Planned { run: record.settings.run.clone(), ideas, usage }.into()]).collect()
    }
}

fn is_due(record: &Record) -> bool {
    let (run, limits, segment) = (record.run(), &record.settings.budget, &record.digest().segment);
    let is_time = match run.planned_after.map(|then| run.proposals.of_agents.saturating_sub(then)) {
        None => segment.informative > FIRST_RESULTS,
        Some(PROPOSALS_BETWEEN..) => true,
        Some(PROPOSALS_BETWEEN_IN_A_STALL..) => detectors::convergence(segment, &record.settings.detectors).is_some(),
        Some(_) => false,
    };
    let within_share = |own: f64, all: f64| own <= SHARE_OF_THE_COST * all;
    let is_affordable = match run.planner_usage.usd.zip(run.usage.usd) {
        Some((own, all)) => within_share(own, all),
        // Workers that report no tokens leave only the count of proposals to go by.
        None => {
            run.usage.tokens == run.planner_usage.tokens
                || within_share(run.planner_usage.tokens as f64, run.usage.tokens as f64)
        }
    };
    let has_room = |limit: Option<u64>, used: u64| limit.is_none_or(|limit| limit >= used + FEWEST_PROPOSALS_LEFT);
    is_time
        && is_affordable
        && has_room(limits.experiments, run.proposals.total())
        && has_room(limits.proposals, run.proposals.of_agents)
}
