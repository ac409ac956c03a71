//! When to ask the planner for ideas. It runs beside the workers, who wait only for its first categories.

use crate::knowledge::detectors;
use crate::model::event::{Category, Event};
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, PlanOrder, PlanReply};
use crate::search::record::Record;
use crate::text;

/// If the categories are fixed, it is first asked once this many attempts have their verdicts.
const FIRST_RESULTS: usize = 4;
/// It is asked again after this many more proposals. It is asked sooner in a stall, or if keeps have made its ideas stale.
const PROPOSALS_BETWEEN: u64 = 10;
const PROPOSALS_BETWEEN_IN_A_STALL: u64 = 6;
const KEEPS_THAT_OUTDATE_A_PLAN: usize = 3;
/// It waits while it has had more than this share of the run's dollars or tokens.
const SHARE_OF_THE_COST: f64 = 0.1;
/// With fewer proposals to come than this, its ideas would go unused.
const FEWEST_PROPOSALS_LEFT: u64 = 4;

#[derive(Default)]
pub struct Planner {
    is_thinking: bool,
    is_awaited: bool,
    has_failed: bool,
}

impl Planner {
    pub fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    pub fn ask_if_due(&mut self, record: &Record) -> Option<Decision> {
        if !record.settings.has_planner || self.is_thinking || !(lacks_categories(record) || is_due(record)) {
            return None;
        }
        self.is_thinking = true;
        self.is_awaited = lacks_categories(record);
        let has_stalled = detectors::convergence(&record.digest().segment, &record.settings.detectors).is_some();
        let order = PlanOrder {
            baseline: record.baseline().commit.clone(),
            champion: record.champion().commit.clone(),
            digest: record.digest().clone(),
            benchmarks: record.segment().benchmarks(),
            categories: record.categories(),
            may_name_categories: self.is_awaited || (has_stalled && !record.settings.are_categories_fixed),
        };
        Some(Effect::Plan(order).into())
    }

    pub fn answered(&mut self, record: &Record, reply: PlanReply) -> Vec<Decision> {
        let PlanReply { ideas, categories, usage, failure } = reply;
        self.is_thinking = false;
        self.is_awaited = false;
        let notice = match &failure {
            Some(_) if self.has_failed => None,
            Some(why) => {
                Some(Decision::warn(format!("the planner failed, and the search goes on: {}", text::gist(why))))
            }
            None => Some(Decision::note(what_was_planned(&ideas, &categories))),
        };
        self.has_failed = failure.is_some();
        let planned = Event::Planned { run: record.settings.run.clone(), ideas, categories, usage };
        notice.into_iter().chain([planned.into()]).collect()
    }
}

fn what_was_planned(ideas: &[String], categories: &[Category]) -> String {
    let added = format!("The planner added {} to the backlog", text::count(ideas.len(), "idea"));
    let names: Vec<&str> = categories.iter().map(|category| category.name.as_str()).collect();
    if names.is_empty() { added } else { format!("{added}, and named the categories: {}", names.join(", ")) }
}

fn lacks_categories(record: &Record) -> bool {
    !record.settings.are_categories_fixed && record.settings.has_agents() && record.run().planned_after.is_none()
}

fn is_due(record: &Record) -> bool {
    let run = record.run();
    let limits = &record.settings.budget;
    let segment = &record.digest().segment;
    let is_time = match run.planned_after.map(|then| run.proposals.of_agents.saturating_sub(then)) {
        None => segment.informative > FIRST_RESULTS,
        Some(PROPOSALS_BETWEEN..) => true,
        Some(_) if run.keeps_since_plan >= KEEPS_THAT_OUTDATE_A_PLAN => true,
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
