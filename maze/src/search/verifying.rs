//! Measures the champion against the baseline once more at the end of a run, if that is cheap.
//!
//! The runs that chose the keeps flatter them. These choose nothing, and their number does not depend on what they
//! show, so the gain that they give is unbiased.

use super::freshness;
use super::ledger::Ledger;
use super::settings::Rebuild;
use super::slots::{Job, Slots};
use crate::gate::Pairs;
use crate::guards::RunReport;
use crate::model::event::{Event, Verification};
use crate::model::measurement::{Place, Purpose};
use crate::model::scale::Value;
use crate::text;

const SHARE_OF_THE_TIME: f64 = 0.05;
/// More would narrow the interval very little.
const MOST_PAIRS: usize = 30;

pub struct Verifying {
    slots: Slots,
    pairs: Pairs,
    /// How many more runs it may start.
    runs_left: usize,
    /// The first run of the pair that is under way, and its seed.
    first: Option<(Value, u32)>,
    place: Place,
}

impl Verifying {
    /// `None` if there is nothing to verify, or the fewest pairs that would do cost too much of the `seconds` so far.
    pub fn begin(ledger: &mut Ledger, seconds: f64) -> Option<Self> {
        let (segment, champion) = (ledger.segment(), ledger.champion().id);
        let is_verified = ledger.timeline().verifications.iter().any(|earlier| earlier.champion == champion);
        let builds = if ledger.settings.promotion.rebuild == Rebuild::Never { 0.0 } else { 2.0 };
        let allowed = SHARE_OF_THE_TIME * seconds - builds * freshness::build_seconds(ledger);
        let count = ((allowed / (2.0 * ledger.run().pace.run_seconds())) as usize).min(MOST_PAIRS);
        let is_exact = segment.noise().is_exact() && ledger.settings.promotion.confirm;
        if segment.golden_path.len() < 2 || is_verified || count < Pairs::fewest(is_exact) {
            return None;
        }
        let pairs = Pairs { scale: segment.scale, ..Pairs::default() };
        let (place, length) = (segment.start.place.clone(), text::duration(allowed));
        ledger.note(format!("Verifying #{champion} against the baseline, for at most {length}"));
        Some(Self { slots: Slots::new(1), pairs, runs_left: 2 * count, first: None, place })
    }

    /// The sides take turns at going first, so that a drifting machine favours neither.
    fn is_champions_turn(&self) -> bool {
        self.pairs.after.len().is_multiple_of(2) == self.first.is_none()
    }

    /// Starts the next run, or records the result if there is none left to take. Returns whether it is over.
    pub fn advance(&mut self, ledger: &mut Ledger, is_cut_short: bool) -> bool {
        if !self.slots.are_idle() {
            return false;
        }
        let (baseline, champion) = (&ledger.segment().golden_path[0], ledger.champion());
        let repeats_exactly = ledger.segment().noise().is_exact() && self.pairs.is_exact();
        if self.runs_left > 0 && !is_cut_short && !repeats_exactly {
            let side = if self.is_champions_turn() { champion } else { baseline };
            let (seed, place) = (self.first.map(|(_, seed)| seed), self.place.clone());
            let job = Job { seed, place, ..Job::new(side.id, Purpose::Verify, &side.commit) };
            self.runs_left -= 1;
            self.slots.start(ledger, 0, job);
            return false;
        }
        let (result, pairs) = (self.pairs.result(), self.pairs.after.len());
        if pairs >= Pairs::fewest(repeats_exactly) {
            let verification = Verification { baseline: baseline.id, champion: champion.id, result, pairs };
            ledger.record(Event::Verified { run: ledger.settings.run.clone(), verification });
        }
        true
    }

    pub fn measured(&mut self, ledger: &mut Ledger, slot: usize, mut report: RunReport) {
        self.slots.finish(slot);
        let start = &ledger.segment().start;
        let read = report.read(&start.conditions.metric.name, &mut start.usual.clone());
        let (is_champion, place) = (self.is_champions_turn(), report.record.place.clone());
        match (read, self.first.take()) {
            (Err(verdict), _) => {
                ledger.warn(format!("verifying stopped at #{}: {}", report.record.id, verdict.gist()));
                self.runs_left = 0;
            }
            (Ok(sample), Some((first, _))) if place == self.place => {
                let (before, after) = if is_champion { (first, sample.value) } else { (sample.value, first) };
                self.pairs.before.push(before);
                self.pairs.after.push(after);
            }
            // A cluster put the second run on another node, so the two are no pair.
            (Ok(_), Some(_)) => {}
            (Ok(sample), None) => (self.first, self.place) = (Some((sample.value, report.record.seed)), place),
        }
        ledger.record(Event::Measured(report.record));
    }
}
