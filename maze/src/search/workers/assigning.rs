//! What a free agent works on: a side line or the champion, and there a category and perhaps an idea.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::knowledge::advice::Advisor;
use crate::knowledge::categories::CategorySet;
use crate::model::event::{Idea, Launch};
use crate::model::metric::share;
use crate::model::origin::Origin;
use crate::search::candidates::probes_for;
use crate::search::decision::Decision;
use crate::search::protocol::{Assignment, Colleague, Effect, LineBriefing, Turn, Work};
use crate::search::record::{Candidate, Line, Record, gap_in_units, share_of_proposals};

/// Steps that are written on the same tip cannot build on each other, so only this many are under way at once.
const STEPS_AT_ONCE: usize = 3;

#[derive(Default)]
pub struct Backlog {
    /// Each with the category that it belongs to, if it has one.
    ideas: Vec<(Idea, Option<String>)>,
    sorted_into: Option<CategorySet>,
}

impl Backlog {
    pub fn set(&mut self, record: &Record, ideas: Vec<Idea>) {
        let mut known = std::mem::take(&mut self.ideas);
        let categories = record.categories().set;
        if self.sorted_into.as_ref() != Some(&categories) {
            known.clear();
        }
        self.sorted_into = Some(categories);
        let with_category = |idea: Idea| match known.iter().find(|(earlier, _)| *earlier == idea) {
            Some(entry) => entry.clone(),
            None => (idea.clone(), category_of(record, &idea)),
        };
        self.ideas = ideas.into_iter().map(with_category).collect();
    }

    fn waiting<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a (Idea, Option<String>)> {
        self.ideas.iter().filter(|(idea, _)| !record.is_claimed(idea))
    }

    /// The oldest waiting idea in the worker's category. The first agent also takes those that have none.
    fn idea_for(&self, record: &Record, worker: usize, category: &str) -> Option<Idea> {
        let is_first = record.settings.workers.iter().position(|other| !other.is_tuner) == Some(worker);
        let fits = |its: &Option<String>| its.as_ref().map_or(is_first, |its| its == category);
        self.waiting(record).find(|(_, its)| fits(its)).map(|(idea, _)| idea.clone())
    }
}

/// The category that an idea names, as in `ensemble: blend two models`, or else that its words suggest.
fn category_of(record: &Record, idea: &Idea) -> Option<String> {
    let categories = record.categories().set;
    let named = idea.text.split_once(':').and_then(|(name, _)| categories.named(name));
    named.or_else(|| categories.named(&categories.label(&idea.text).category))
}

/// Numbers are left to the tuner, if it has any to try.
pub fn for_agent(record: &Record, worker: usize, backlog: &Backlog, tuner_has_knobs: bool) -> Option<Launch> {
    let categories = record.categories().set;
    let advisor = advisor(record, &categories);
    let mut ranking = advisor.rank(advisor.categories());
    if tuner_has_knobs && ranking.len() > 1 {
        ranking.retain(|category| category != categories.tuning());
    }
    let agent = &record.settings.workers[worker];
    let conversation = record.run().conversations.get(&worker);
    let conversation = conversation.filter(|latest| latest.goes_on(&agent.name, agent.conversation, record.segment()));
    let launch = Launch {
        parent: record.champion().id,
        origin: Origin::Agent { worker },
        proposer: agent.name.clone(),
        conversation: Some(conversation.map_or(record.next_id(), |conversation| conversation.id)),
        ..Launch::default()
    };
    if let Some(line) = line_with_room(record)
        && record.rng("side lines").f64() < share_of_proposals(record.proposals_in_vain())
    {
        let category = least_taken(record, worker, ranking, |_| false)?;
        return Some(Launch { parent: line.base, line: Some(line.id), category, ..launch });
    }
    let has_idea = |name: &String| backlog.waiting(record).any(|(_, category)| category.as_ref() == Some(name));
    let category = least_taken(record, worker, ranking, has_idea)?;
    Some(Launch { idea: backlog.idea_for(record, worker, &category), category, ..launch })
}

/// The side line that is being followed, if it can take another step now.
pub fn line_with_room(record: &Record) -> Option<&Line> {
    let line = record.segment().lines.current()?;
    let steps_under_way = record.candidates().filter(|candidate| candidate.launch.line == Some(line.id)).count();
    (steps_under_way < STEPS_AT_ONCE).then_some(line)
}

pub fn advisor<'a>(record: &'a Record, categories: &'a CategorySet) -> Advisor<'a> {
    Advisor::new(&record.digest().segment, categories, &record.settings.detectors)
}

/// The first in `ranking` of the categories that the fewest other workers have now. Among those, one with an idea waiting
/// goes first, and then the one with the fewest candidates.
pub fn least_taken(
    record: &Record,
    worker: usize,
    mut ranking: Vec<String>,
    has_idea: impl Fn(&String) -> bool,
) -> Option<String> {
    // An idea gets its turn even in a category that the advice would leave out.
    ranking.extend(record.categories().set.names().into_iter().filter(&has_idea));
    let launches = || record.candidates().map(|candidate| &candidate.launch);
    let others = launches()
        .filter_map(|launch| Some((launch.origin.worker().filter(|&other| other != worker)?, &launch.category)));
    let latest_of_each: BTreeMap<usize, &String> = others.collect();
    ranking.into_iter().min_by_key(|name| {
        let workers = latest_of_each.values().filter(|&&held| held == name).count();
        (workers, !has_idea(name), launches().filter(|launch| launch.category == *name).count())
    })
}

/// Has `worker` take a turn at the candidate.
pub fn assignment(
    record: &Record,
    candidate: &Candidate,
    worker: usize,
    work: Work,
    time_left: Option<Duration>,
) -> Decision {
    let colleagues = record.candidates().filter(|other| other.id() != candidate.id()).map(|other| Colleague {
        category: other.launch.category.clone(),
        description: other.proposal.as_ref().map(|proposal| proposal.description.clone()),
    });
    let briefing = |line: &Line| {
        let champion = record.champion().sample.value;
        let gap = share(gap_in_units(record.segment(), line, champion), champion.0);
        LineBriefing { plan: line.plan.clone(), steps: line.steps.clone(), gap }
    };
    let assignment = Assignment {
        id: candidate.id(),
        worker,
        parent: candidate.parent_commit.clone(),
        category: candidate.launch.category.clone(),
        categories: record.categories(),
        idea: candidate.launch.idea.clone(),
        turn: turn(record, candidate, worker),
        colleagues: colleagues.collect(),
        digest: record.digest().clone(),
        benchmarks: record.segment().benchmarks(),
        work,
        line: candidate.line.as_ref().map(briefing),
        probes: probes_for(record, worker),
        time_left,
        is_benchmark_light: record.segment().start.is_quick() && !record.segment().start.uses_gpu,
        outputs: record.segment().start.outputs.clone(),
    };
    Effect::Propose(Box::new(assignment)).into()
}

/// A change is mended in whatever conversation its author is in by now.
fn turn(record: &Record, candidate: &Candidate, worker: usize) -> Turn {
    let present = record.run().conversations.get(&worker).map_or(candidate.id(), |conversation| conversation.id);
    let for_mending = Turn { conversation: present, is_continued: true, ..Turn::default() };
    let turn = candidate.turn.clone().filter(|_| candidate.setback.is_none()).unwrap_or(for_mending);
    let own = record.candidates().filter(|other| other.launch.origin.author() == Some(worker));
    let resumes = record.settings.workers[worker].conversation > 1;
    Turn {
        pending: own.map(Candidate::id).filter(|&id| id != candidate.id()).collect(),
        is_continued: turn.is_continued && resumes,
        ..turn
    }
}
