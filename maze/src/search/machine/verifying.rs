//! Measures the champion against the baseline once more at the end of a run, if that is cheap.
//!
//! The runs that chose the keeps flatter them. These choose nothing, and their number does not depend on what they
//! show, so the gain that they give is unbiased.

use fastrand::Rng;

use crate::gate::Pairs;
use crate::guards::RunReport;
use crate::model::event::{Event, Verification};
use crate::model::measurement::Purpose;
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, RunOrder};
use crate::search::record::{Champion, Record};
use crate::search::settings::Rebuild;
use crate::text;

const SHARE_OF_THE_TIME: f64 = 0.05;
/// More would narrow the interval very little.
const MOST_PAIRS: usize = 30;

pub struct Verifying {
    pairs: Pairs,
    /// How many more it may start.
    pairs_left: usize,
    is_measuring: bool,
    is_over: bool,
    rng: Rng,
}

impl Verifying {
    /// `None` if there is nothing to verify, or the fewest pairs that would do cost too much of the `seconds` so far.
    pub fn begin(record: &Record, seconds: f64) -> Option<(Self, Decision)> {
        let segment = record.segment();
        let champion = record.champion().id;
        let is_verified = record.timeline().verifications.iter().any(|earlier| earlier.champion == champion);
        let builds = if record.settings.promotion.rebuild == Rebuild::Never { 0.0 } else { 2.0 };
        let allowed = SHARE_OF_THE_TIME * seconds - builds * record.fresh_build_seconds();
        let pairs_left = ((allowed / (2.0 * record.run().pace.run_seconds())) as usize).min(MOST_PAIRS);
        let is_exact = segment.noise().is_exact() && record.settings.promotion.confirm;
        if segment.golden_path.len() < 2 || is_verified || pairs_left < Pairs::fewest(is_exact) {
            return None;
        }
        let alone = segment.shares_with_baseline().then_some(record.baseline().sample.value);
        let pairs = Pairs { scale: segment.scale, alone, ..Pairs::default() };
        let verifying = Self { pairs, pairs_left, is_measuring: false, is_over: false, rng: record.rng("verifying") };
        let length = text::duration(allowed);
        Some((verifying, Decision::note(format!("Verifying #{champion} against the baseline, for at most {length}"))))
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// Starts the next pair, or records the result if there is none left to take.
    pub fn decide(&mut self, record: &Record, is_cut_short: bool) -> Vec<Decision> {
        if self.is_measuring {
            return Vec::new();
        }
        let segment = record.segment();
        let sides = [record.baseline(), record.champion()];
        let repeats_exactly = segment.noise().is_exact() && self.pairs.is_exact();
        if self.pairs_left > 0 && !is_cut_short && !repeats_exactly {
            return vec![self.start_pair(record, sides)];
        }
        self.is_over = true;
        let pairs = self.pairs.after.len();
        if pairs < Pairs::fewest(repeats_exactly) {
            return vec![Decision::note("Too few pairs were taken to verify the gain")];
        }
        let verification =
            Verification { baseline: sides[0].id, champion: sides[1].id, result: self.pairs.result(), pairs };
        vec![Event::Verified { run: record.settings.run.clone(), verification }.into()]
    }

    fn start_pair(&mut self, record: &Record, mut sides: [&Champion; 2]) -> Decision {
        self.pairs_left -= 1;
        self.is_measuring = true;
        // The sides take turns at going first, so that a drifting machine favours neither.
        sides.rotate_left(self.pairs_left % 2);
        let start = &record.segment().start;
        let blank = RunOrder {
            purpose: Purpose::Verify,
            is_fresh: record.settings.promotion.rebuild != Rebuild::Never,
            warms_up: start.warms_up,
            is_shared: self.pairs.are_shared(),
            reports_load: self.pairs.are_shared(),
            ..RunOrder::on_new_seed(&mut self.rng).at(&start.place)
        };
        let orders = sides.map(|side| RunOrder { id: side.id, commit: side.commit.clone(), ..blank.clone() });
        Effect::Measure(orders.into()).into()
    }

    pub fn measured(&mut self, record: &Record, reports: Vec<RunReport>) -> Vec<Decision> {
        self.is_measuring = false;
        let start = &record.segment().start;
        let mut decisions = Vec::new();
        let mut runs = Vec::new();
        for mut report in reports {
            match report.read(&start.conditions.metric.name, &mut start.usual.clone()) {
                Ok(sample) => runs.push((report.record.id, report.record.place.clone(), sample)),
                Err(verdict) => {
                    let warning = format!("verifying stopped at #{}: {}", report.record.id, verdict.gist());
                    decisions.push(Decision::warn(warning));
                    self.pairs_left = 0;
                }
            }
            decisions.push(Event::Measured(report.record).into());
        }
        runs.sort_by_key(|(id, ..)| *id);
        // A cluster may have put the second run on another node, and then the two are no pair.
        if let [(_, first_place, before), (_, second_place, after)] = &runs[..]
            && first_place == second_place
        {
            self.pairs.add([before.clone(), after.clone()]);
        }
        decisions
    }
}
