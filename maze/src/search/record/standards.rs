//! What the gate asks of a keep in this run, and how many runs a candidate is worth.

use super::Record;
use crate::gate::{self, Effort, Standard};
use crate::model::origin::OWN_CHANGE;
use crate::model::scale::Gain;
use crate::search::settings::SlotKind;
use crate::text;

/// What an agent's change is taken to cost before any has been timed. The user's own is worth as much.
const USUAL_PROPOSAL_SECONDS: f64 = 120.0;
/// A gate that cannot prove this share of the value is worth a warning before anyone is paid.
const TOO_COARSE_TO_START: f64 = 0.1;

impl Record {
    pub fn effort(&self, proposer: &str, in_a_hurry: bool) -> Effort {
        let pace = &self.run().pace;
        let timed = pace.proposal_seconds(proposer);
        let seconds = if proposer == OWN_CHANGE { timed.max(USUAL_PROPOSAL_SECONDS) } else { timed };
        let slots_for_pairs = if self.settings.slot_kind == SlotKind::Alike { self.slots() } else { 1 };
        let slots_per_worker = slots_for_pairs as f64 / self.settings.workers.len().max(1) as f64;
        let runs_per_proposal = seconds / pace.run_seconds() * slots_per_worker.min(1.0);
        let effort = Effort::new(if in_a_hurry { 0.0 } else { runs_per_proposal });
        let cap = self.settings.promotion.max_runs.filter(|&runs| !in_a_hurry || runs <= effort.most_pairs);
        cap.map_or(effort, |runs| effort.capped_at(runs))
    }

    pub fn standard(&self, effort: Effort) -> Standard {
        let segment = self.segment();
        let promotion = self.settings.promotion;
        let value = self.champion().sample.value;
        Standard {
            strictness: promotion.strictness,
            min_gain: segment.scale.gain_of(value, promotion.min_gain.of(value)),
            tested_in_vain: segment.tested_in_vain,
            trusts_one_pair: !segment.scale.by_ratio,
            effort,
            noise: segment.noise(),
            rounding_error: segment.scale.rounding_error(value),
        }
    }

    pub fn warning_of_noise(&self) -> Option<String> {
        let value = self.champion().sample.value;
        let provable = self.standard(self.effort(OWN_CHANGE, false)).provable_share(self.segment().scale, value);
        let is_coarse = provable > TOO_COARSE_TO_START && self.settings.has_agents();
        let advice = gate::advice_on_noise(provable).filter(|_| is_coarse)?;
        Some(format!("at this noise, only gains of about {} or more can be proven. {advice}", text::percent(provable)))
    }

    /// The smallest gain that this effort can be expected to keep.
    pub fn provable_gain(&self, effort: Effort) -> Gain {
        let standard = self.standard(effort);
        Gain(standard.provable_gain(standard.noise.pair_sd, effort.reach).0.max(standard.min_gain.0))
    }

    /// Whether the tuner's tries on the champion get one run each, and only the best of a round gets pairs.
    pub fn tunes_in_rounds(&self) -> bool {
        self.settings.promotion.confirm && !self.segment().noise().is_exact()
    }
}
