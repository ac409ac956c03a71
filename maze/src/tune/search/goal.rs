//! What a proposal may aim at: a gain within its category, a gain that takes knobs of several, or a rival choice.

use fastrand::Rng;

use super::Point;
use super::acquisition::Surrogate;
use crate::tune::space::Knob;

/// Plain expected improvement keeps nudging a knob that has no effect, as a sure tie outscores a long shot. So most
/// proposals count only the gain beyond a margin, drawn from these, in standard deviations of the score.
const MARGINS: [f64; 4] = [0.0, 0.02, 0.1, 0.3];

pub(super) struct Goal {
    /// The indices of the knobs that may change.
    pub free: Vec<usize>,
    /// The best point so far among those that this goal can reach.
    pub anchor: Point,
    score_to_beat: f64,
    /// How far a rival is behind the best.
    gap: f64,
}

pub(super) fn draw_margin(rng: &mut Rng) -> f64 {
    rng.choice(MARGINS).unwrap_or(0.0)
}

impl Goal {
    /// To change only the `free` knobs of `base`.
    pub fn varying(free: Vec<usize>, base: &Point, surrogate: &Surrogate, margin: f64) -> Option<Self> {
        let is_in_reach = |point: &Point| (0..base.len()).all(|at| point[at] == base[at] || free.contains(&at));
        let &(anchor, score) = surrogate.ranking.iter().find(|(point, _)| is_in_reach(point))?;
        Some(Self { free, anchor: anchor.clone(), score_to_beat: score - margin, gap: 0.0 })
    }

    /// To improve a choice that the best point does not make, on its own terms. It is that of a knob `among` these. A choice
    /// that has never been tuned looks worse than it is, and the model is too sure of that to send any tries there.
    pub fn rival(knobs: &[Knob], among: &[usize], surrogate: &Surrogate, margin: f64, rng: &mut Rng) -> Option<Self> {
        let &(best, best_score) = surrogate.ranking.first()?;
        let chooser = rng.choice(Vec::from_iter(among.iter().copied().filter(|&at| !knobs[at].domain.is_ordered())))?;
        let choice = rng.choice(Vec::from_iter(knobs[chooser].domain.choices().filter(|it| *it != best[chooser])))?;
        // What has been learned since the choice was last tried may carry over to it.
        let mut switched = best.clone();
        switched[chooser] = choice;
        let tried = surrogate.ranking.iter().map(|(point, _)| *point).find(|point| point[chooser] == choice);
        let starts = tried.into_iter().chain([&switched]).map(|point| (point, surrogate.score_at(point)));
        let (anchor, score) = starts.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let free = (0..knobs.len()).filter(|&at| at != chooser).collect();
        Some(Self {
            free,
            anchor: anchor.clone(),
            score_to_beat: score.max(best_score) - margin,
            gap: score - best_score,
        })
    }

    /// A rival's expected gain counts in proportion to the share of its gap that it would close.
    pub fn worth(&self, surrogate: &Surrogate, point: &[f64]) -> f64 {
        let gain = surrogate.expected_improvement(point, self.score_to_beat);
        if self.gap > 0.0 { gain * gain / (gain + self.gap) } else { gain }
    }
}
