//! Side lines: short chains of experiments, each built on the last, for a design that loses until it has been tuned.
//!
//! Every step is committed as the whole change to the champion that the line left. So a step that gets ahead is judged,
//! stacked and landed just as any other change is, and as one commit.

use super::tuning::Tuning;
use crate::knowledge::side_lines::MOST_LINES;
use crate::model::experiment::{ExperimentId, LineStatus};
use crate::model::origin::Origin;
use crate::model::scale::Gain;
use crate::search::protocol::LineStep;

/// A line has this many tries, and earns up to so many more by closing its gap: in proportion, and in nothing else.
const FIRST_TRIES: f64 = 9.0;
const TRIES_FOR_THE_WHOLE_GAP: f64 = 24.0;
/// The tuner's tries cost no model, so each counts for this much.
const WEIGHT_OF_A_TUNERS_TRY: f64 = 0.25;
/// Lines get no proposals until this many have gone by without a keep. Their share then grows by this much with each
/// further one, up to a bound. One fixed share after a stall gets 8 points less where better designs start behind.
const PROPOSALS_BEFORE_A_STALL: u64 = 4;
const SHARE_PER_PROPOSAL: f64 = 0.04;
const LARGEST_SHARE: f64 = 0.9;

#[derive(Clone, Debug, Default)]
pub struct Line {
    /// That of its first step.
    pub id: ExperimentId,
    /// The champion that it left.
    pub base: ExperimentId,
    pub plan: String,
    /// From the first to the tip. There is always one.
    pub steps: Vec<LineStep>,
    pub tries: f64,
    /// The champion when an agent last worked on it.
    pub followed_under: ExperimentId,
}

#[derive(Default)]
pub struct Lines {
    pub open: Vec<(Line, Tuning)>,
}

impl Line {
    pub fn begin(base: ExperimentId, plan: String, first: LineStep) -> Self {
        Self { id: first.id, base, plan, steps: vec![first], ..Self::default() }
    }

    pub fn tip(&self) -> &LineStep {
        &self.steps[self.steps.len() - 1]
    }

    /// What it has yet to gain. `gained_since` is what the champion has gained since the line's base. Until the line has
    /// passed its base, those keeps are expected to carry over to it.
    pub fn gap(&self, gained_since: Gain) -> Gain {
        let lead = self.tip().lead.0;
        Gain(if lead <= 0.0 { -lead } else { (gained_since.0 - lead).max(0.0) })
    }

    pub fn tries_left(&self) -> f64 {
        let closed = self.tip().lead.0 - self.steps[0].lead.0;
        let part = if closed > 0.0 { closed / (closed + self.gap(Gain(0.0)).0) } else { 0.0 };
        (FIRST_TRIES + TRIES_FOR_THE_WHOLE_GAP * part - self.tries).max(0.0)
    }

    /// Takes a step that was written on the tip of `path`. It is the new tip if it leads the old by more than `noise`.
    pub fn extend(&mut self, path: &[LineStep], step: LineStep, plan: Option<&String>, noise: f64) {
        if step.lead.0 > self.tip().lead.0 + noise {
            self.steps = [path, &[step]].concat();
            self.plan = plan.unwrap_or(&self.plan).clone();
        }
    }

    pub fn count_tries(&mut self, origin: &Origin, count: i64) {
        self.tries += count as f64 * if origin.is_tuner() { WEIGHT_OF_A_TUNERS_TRY } else { 1.0 };
    }

    /// `gap` is in the metric's units.
    pub fn status(&self, gap: f64) -> LineStatus {
        let steps = self.steps.iter().map(|step| step.id).collect();
        let tries_left = self.tries_left().ceil() as usize;
        LineStatus { id: self.id, plan: self.plan.clone(), steps, gap, tries_left }
    }
}

impl Lines {
    pub fn get(&self, id: ExperimentId) -> Option<&(Line, Tuning)> {
        self.open.iter().find(|(line, _)| line.id == id)
    }

    pub fn get_mut(&mut self, id: ExperimentId) -> Option<&mut (Line, Tuning)> {
        self.open.iter_mut().find(|(line, _)| line.id == id)
    }

    /// One line is followed at a time: that which has had tries, or else the closest.
    pub fn current(&self) -> Option<&Line> {
        let alive = self.open.iter().map(|(line, _)| line).filter(|line| line.tries_left() > 0.0);
        alive.max_by(|a, b| (a.tries > 0.0).cmp(&(b.tries > 0.0)).then(a.tip().lead.0.total_cmp(&b.tip().lead.0)))
    }

    /// Opens a line, or replaces what is known of it. One that has run out of tries stays, since a late step may revive it.
    pub fn update(&mut self, line: Line) {
        if let Some((known, _)) = self.get_mut(line.id) {
            *known = line;
            return;
        }
        if self.open.len() >= MOST_LINES {
            let worth = |line: &Line| (line.tries_left() > 0.0, line.tries > 0.0, line.id);
            let least = self.open.iter().map(|(line, _)| worth(line)).min();
            self.open.retain(|(line, _)| Some(worth(line)) != least);
        }
        self.open.push((line, Tuning::default()));
    }
}

/// The share of the proposals that may go to a side line.
pub fn share_of_proposals(proposals_since_keep: u64) -> f64 {
    (SHARE_PER_PROPOSAL * proposals_since_keep.saturating_sub(PROPOSALS_BEFORE_A_STALL) as f64).min(LARGEST_SHARE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tries_after(first_lead: f64, second_lead: f64) -> f64 {
        let step = |lead| LineStep { lead: Gain(lead), ..LineStep::default() };
        let mut line = Line::begin(ExperimentId(0), String::new(), step(first_lead));
        line.extend(&[step(first_lead)], step(second_lead), None, 0.0);
        line.tries_left()
    }

    #[test]
    fn tries_are_earned_by_the_part_of_the_gap_that_is_closed() {
        assert_eq!(tries_after(-4.0, -3.0), 9.0 + 24.0 / 4.0);
        assert_eq!(tries_after(1.0, 2.0), 9.0 + 24.0);
    }
}
