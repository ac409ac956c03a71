//! Compares the attempts made with an insight to those made without it.

use serde::Serialize;

use super::TriedIdea;
use crate::model::experiment::Status;
use crate::stats::{self, Estimate, Z_95};
use crate::text::{percent, significant};

const FEWEST_IN_AN_ARM: usize = 12;
/// The arms are looked at again after every batch. At the usual two standard errors, an idle insight would sooner or
/// later be called useful or harmful.
const STANDARD_ERRORS: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Usefulness {
    Helps,
    Harms,
    Untested,
}

#[derive(Clone, Debug, Serialize)]
pub struct ArmComparison {
    pub with: f64,
    pub without: f64,
    /// With minus without. It takes two attempts in each arm.
    pub difference: Option<Estimate>,
}

#[derive(Clone, Debug, Serialize)]
pub struct InsightEffect {
    pub with: usize,
    pub without: usize,
    pub keep_rate: ArmComparison,
    pub crash_rate: ArmComparison,
    /// What an attempt added to the best, as a share.
    pub gain: ArmComparison,
    pub tokens: ArmComparison,
    pub usd: ArmComparison,
    pub verdict: Usefulness,
}

impl InsightEffect {
    pub fn of(with: &[&TriedIdea], without: &[&TriedIdea]) -> Self {
        let mean = |value: &dyn Fn(&TriedIdea) -> f64| {
            let [a, b] = [with, without].map(|arm| arm.iter().map(|attempt| value(attempt)).collect::<Vec<_>>());
            let [with, without] = [&a, &b].map(|values| if values.is_empty() { 0.0 } else { stats::mean(values) });
            ArmComparison { with, without, difference: (a.len() > 1 && b.len() > 1).then(|| stats::difference(&a, &b)) }
        };
        let rate = |outcome: Status| {
            let count =
                |arm: &[&TriedIdea]| (arm.iter().filter(|attempt| attempt.outcome == outcome).count(), arm.len());
            let plain = mean(&|attempt| f64::from(attempt.outcome == outcome));
            ArmComparison {
                difference: plain.difference.map(|_| stats::rate_difference(count(with), count(without))),
                ..plain
            }
        };
        let keep_rate = rate(Status::Keep);
        let crash_rate = rate(Status::Crash);
        let errors =
            |measure: &ArmComparison| measure.difference.map_or(0.0, |found| found.value / found.margin * Z_95);
        let keeps = errors(&keep_rate);
        let crashes = errors(&crash_rate);
        // Crashes decide only when the keep rate does not lean the other way: bold ideas may well crash more.
        let helps = keeps >= STANDARD_ERRORS || (crashes <= -STANDARD_ERRORS && keep_rate.with >= keep_rate.without);
        let harms = keeps <= -STANDARD_ERRORS || (crashes >= STANDARD_ERRORS && keep_rate.with <= keep_rate.without);
        let has_enough = with.len().min(without.len()) >= FEWEST_IN_AN_ARM;
        let verdict = if has_enough && helps {
            Usefulness::Helps
        } else if has_enough && harms {
            Usefulness::Harms
        } else {
            Usefulness::Untested
        };
        Self {
            with: with.len(),
            without: without.len(),
            keep_rate,
            crash_rate,
            gain: mean(&|attempt| attempt.gain),
            tokens: mean(&|attempt| attempt.usage.tokens as f64),
            usd: mean(&|attempt| attempt.usage.usd.unwrap_or(0.0)),
            verdict,
        }
    }

    pub fn has_enough(&self) -> bool {
        self.with.min(self.without) >= FEWEST_IN_AN_ARM
    }

    pub fn sentence(&self) -> String {
        let Self { with, without, keep_rate, crash_rate, .. } = self;
        let [kept, others, crashed, others_crashed] =
            [keep_rate.with, keep_rate.without, crash_rate.with, crash_rate.without].map(percent);
        let margin = keep_rate.difference.map(|found| format!(" (± {} points)", significant(found.margin * 100.0, 2)));
        let crashes = if crashed == others_crashed {
            String::new()
        } else {
            format!(", and {crashed} crashed against {others_crashed}")
        };
        format!(
            "{kept} of {with} attempts with it were kept, against {others} of {without} without{}{crashes}",
            margin.unwrap_or_default()
        )
    }
}
