//! What became of each side line of a run, read from its experiments.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::experiment::{Experiment, ExperimentId, LineStatus, Status};

/// How many lines a search holds. For one more, it lets go of the least promising.
pub const MOST_LINES: usize = 8;

#[derive(Debug, Serialize)]
pub struct SideLine {
    /// What it was opened for. The plan in `latest` is its next step.
    pub first_plan: String,
    #[serde(flatten)]
    pub latest: LineStatus,
    pub state: LineState,
    #[serde(skip)]
    was_followed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineState {
    Open,
    /// Its last step was kept.
    Won,
    Ended,
}

/// By the id of each one's first step. `experiments` are those of one run, in the order of the log.
pub fn of(experiments: &[Experiment]) -> BTreeMap<ExperimentId, SideLine> {
    let mut lines = BTreeMap::new();
    for segment in experiments.chunk_by(|a, b| a.segment == b.segment) {
        // No line outlasts its segment.
        open_among(&mut lines).for_each(|line| line.state = LineState::Ended);
        segment.iter().for_each(|experiment| add(&mut lines, experiment));
    }
    lines
}

fn add(lines: &mut BTreeMap<ExperimentId, SideLine>, experiment: &Experiment) {
    let Some(status) = experiment.detail.as_ref().and_then(|detail| detail.line.as_ref()) else { return };
    let known = lines.get(&status.id);
    // A sibling of the step that won may have its verdict later.
    if known.is_some_and(|line| line.state == LineState::Won) {
        return;
    }
    let state = match experiment.status {
        Status::Keep => LineState::Won,
        _ if status.tries_left > 0 => LineState::Open,
        _ => LineState::Ended,
    };
    let first_plan = known.map_or(&status.plan, |line| &line.first_plan).clone();
    let was_followed = experiment.id != status.id;
    if !was_followed
        && open_among(lines).count() >= MOST_LINES
        && let Some(least) = open_among(lines).min_by_key(|line| (line.was_followed, line.latest.id))
    {
        least.state = LineState::Ended;
    }
    lines.insert(status.id, SideLine { first_plan, latest: status.clone(), state, was_followed });
}

fn open_among(lines: &mut BTreeMap<ExperimentId, SideLine>) -> impl Iterator<Item = &mut SideLine> {
    lines.values_mut().filter(|line| line.state == LineState::Open)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::experiment::Detail;

    fn step(id: i64, line: i64, tries_left: usize) -> Experiment {
        let line = LineStatus { id: ExperimentId(line), plan: format!("plan {id}"), tries_left, ..Default::default() };
        let detail = Some(Box::new(Detail { line: Some(line), ..Detail::default() }));
        Experiment { id: ExperimentId(id), detail, ..Experiment::default() }
    }

    fn states(experiments: &[Experiment]) -> Vec<LineState> {
        of(experiments).values().map(|line| line.state).collect()
    }

    #[test]
    fn a_line_is_open_until_it_wins_runs_out_of_tries_or_its_segment_ends() {
        let winner = Experiment { status: Status::Keep, ..step(4, 1, 0) };
        let mut steps = vec![step(1, 1, 9), step(2, 2, 9), step(3, 3, 9), winner, step(5, 1, 0), step(6, 2, 0)];
        assert_eq!(states(&steps), [LineState::Won, LineState::Ended, LineState::Open]);
        steps.push(Experiment { segment: 1, ..Experiment::default() });
        assert_eq!(states(&steps), [LineState::Won, LineState::Ended, LineState::Ended]);
    }

    #[test]
    fn one_line_too_many_ends_the_oldest_that_nobody_has_followed() {
        let mut steps = vec![step(1, 1, 9), step(2, 1, 8)];
        steps.extend((3..).take(MOST_LINES).map(|id| step(id, id, 9)));
        assert_eq!(states(&steps)[..3], [LineState::Open, LineState::Ended, LineState::Open]);
    }
}
