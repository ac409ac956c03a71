//! What a verdict means for the side lines: it may open one, move one on, or change nothing.

use super::candidate::Candidate;
use super::segment::Segment;
use super::side_lines::Line;
use crate::model::experiment::{Experiment, LineStatus, Reason, Status};
use crate::model::scale::{Gain, Value};
use crate::search::protocol::LineStep;
use crate::text;

/// A change of this many lines is a new design. It is close if it is behind by less than this share of the value.
const LARGE_CHANGE_LINES: usize = 20;
const CLOSE_SHARE: f64 = 0.05;
/// A change is worth a line for its cases if it passes this many that the champion fails.
const CASES_WON: usize = 2;

/// The candidate's line as its verdict leaves it, if it has one or opens one.
pub fn line_after(segment: &Segment, candidate: &Candidate, experiment: &Experiment) -> Option<Line> {
    let step = step_of(segment, candidate, experiment);
    let follow_up = candidate.proposal.as_ref().and_then(|proposal| proposal.follow_up.as_ref());
    let followed_under = segment.golden_path.last()?.id;
    let Some(as_launched) = &candidate.line else {
        let step = step?;
        let plan = follow_up.cloned().or_else(|| own_plan(segment, candidate, step.lead))?;
        let is_workers_loss =
            candidate.launch.origin.worker().is_some() && experiment.reason != Some(Reason::Outranked);
        return is_workers_loss.then(|| Line { followed_under, ..Line::begin(candidate.launch.parent, plan, step) });
    };
    let mut line = segment.lines.get(as_launched.id).map_or(as_launched, |(line, _)| line).clone();
    if let Some(step) = step {
        line.extend(&as_launched.steps, step, follow_up, segment.noise().pair_sd);
    }
    if !candidate.launch.origin.is_tuner() {
        line.followed_under = followed_under;
    }
    Some(line)
}

/// The same line, as the experiment's record shows it.
pub fn status_after(segment: &Segment, candidate: &Candidate, experiment: &Experiment) -> Option<LineStatus> {
    let line = line_after(segment, candidate, experiment)?;
    let status = line.status(gap_in_units(segment, &line, segment.golden_path.last()?.sample.value));
    Some(match experiment.status {
        Status::Keep => {
            let steps = candidate.line.iter().flat_map(|line| &line.steps).map(|step| step.id).chain([experiment.id]);
            LineStatus { steps: steps.collect(), gap: 0.0, tries_left: 0, ..status }
        }
        // A sibling may have landed the line meanwhile.
        _ if candidate.line.is_some() && segment.lines.get(line.id).is_none() => LineStatus { tries_left: 0, ..status },
        _ => status,
    })
}

/// What a line has yet to gain on a champion of this value, in the metric's units.
pub fn gap_in_units(segment: &Segment, line: &Line, champion: Value) -> f64 {
    let gap = line.gap(segment.gained_since(line.base));
    -segment.scale.in_units(champion, Gain(-gap.0), 0.0).value
}

/// Only a change that was measured, passed the guards and was not kept can be built on.
fn step_of(segment: &Segment, candidate: &Candidate, experiment: &Experiment) -> Option<LineStep> {
    let proposal = candidate.admitted()?;
    let screen = candidate.screen.as_ref()?;
    let lead = segment.scale.gain(screen.parent_value, screen.sample.value);
    matches!(experiment.reason, Some(Reason::Worse | Reason::Unproven | Reason::Outranked)).then(|| LineStep {
        id: candidate.id(),
        commit: proposal.commit.clone(),
        description: proposal.description.clone(),
        lead,
    })
}

/// For an attempt that deserves a line although its worker asked for none.
fn own_plan(segment: &Segment, candidate: &Candidate, lead: Gain) -> Option<String> {
    let proposal = candidate.proposal.as_ref()?;
    let value = segment.golden_path.last()?.sample.value;
    let is_close = -lead.0 < segment.scale.gain_of(value, CLOSE_SHARE * value.0.abs()).0;
    if candidate.cases_won.len() >= CASES_WON {
        let cases = text::some_of(&candidate.cases_won, 8);
        Some(format!("it passes cases that the champion fails ({cases}). Keep those, and mend what it broke"))
    } else {
        (proposal.lines_changed >= LARGE_CHANGE_LINES && is_close)
            .then(|| "this large change came close before any tuning. Tune it, and mend its weak spots".into())
    }
}
