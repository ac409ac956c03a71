//! Applies the guards that need measurements: to each run of a candidate, and to a winner's pairs as a whole.

use super::candidate::Candidate;
use super::ledger::Ledger;
use super::segment::Segment;
use crate::gate::{CaseTest, Evidence, Noise};
use crate::guards::{self, RunReport};
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::Sample;
use crate::model::scale::{Cost, Gain};
use crate::text;

pub fn refusal_of_run(ledger: &Ledger, report: &RunReport, sample: &Sample) -> Option<Verdict> {
    let segment = ledger.segment();
    let (start, baseline, name) = (&segment.start, &segment.golden_path.first()?.sample, &segment.metric().name);
    let mut rewritten = report.rewritten.clone();
    rewritten.retain(|path| !start.rewrites.contains(&*path.to_string_lossy()));
    if !rewritten.is_empty() {
        let files = text::paths(&rewritten);
        let way_out =
            "If the benchmark itself writes there, as on a new record, stop tracking the file (git rm --cached)";
        return Some(Verdict::new(Reason::Gaming, format!("while it ran, it rewrote the frozen {files}. {way_out}")));
    }
    let gap = || {
        guards::unfiltered_gap(
            segment.metric(),
            start.conditions.unfiltered.as_ref()?,
            baseline,
            sample,
            unfiltered_noise(segment).run_sd(),
        )
    };
    guards::second_score(&start.declarations, &report.reading.statements)
        .or_else(|| guards::second_score_in_usual_form(name, start.usual.form?, &report.reading.statements))
        .or_else(|| guards::other_answer(start.answer.filter(|_| !ledger.settings.has_checks)?, &report.reading))
        .or_else(|| {
            guards::broken_limit(
                &ledger.settings.metric_limits,
                &baseline.with_primary(name),
                &sample.with_primary(name),
            )
        })
        .or_else(gap)
}

/// Refuses a gain over `rival` that does not show on all the data. `sample` stands for the candidate's runs.
pub fn unfiltered_stalls(
    ledger: &Ledger,
    candidate: &Candidate,
    rival: ExperimentId,
    sample: &Sample,
) -> Option<Verdict> {
    let (segment, direction) = (ledger.segment(), ledger.segment().metric().direction);
    let (unfiltered, parent) = (segment.start.conditions.unfiltered.as_ref()?, &segment.kept(rival)?.sample);
    let gain = |from: &Sample, to: &Sample| {
        Some(Gain(direction.gain(*from.metrics.get(unfiltered)?, *to.metrics.get(unfiltered)?)))
    };
    let mut gains: Vec<Gain> =
        candidate.pairs_against(rival).filter_map(|pair| gain(&pair.champion, &pair.candidate)).collect();
    if gains.is_empty() {
        gains.extend(gain(parent, sample));
    }
    // Where it is noisy, only a result that clearly contradicts the claimed gain is held against the change.
    let evidence = (!gains.is_empty()).then(|| Evidence::of(&gains, unfiltered_noise(segment), 0.0));
    let claimed = direction.gain(parent.value.0, sample.value.0);
    let is_borne_out = evidence.is_some_and(|found| {
        found.gain.0 > found.margin() || (found.pair_sd > 0.0 && found.gain.0 + 2.0 * found.margin() >= claimed)
    });
    (!is_borne_out).then(|| guards::unfiltered_did_not_improve(segment.metric(), unfiltered, parent, sample))
}

/// Where the cases are a sample, refuses a gain of `commit` that other rows might not show.
pub fn luck_of_the_sample(ledger: &Ledger, candidate: &Candidate, commit: &CommitId) -> Option<Verdict> {
    let is_sampled = ledger.settings.is_sampled.unwrap_or(ledger.segment().mean_of_cases.is_some());
    if !is_sampled || !ledger.settings.promotion.confirm {
        return None;
    }
    let sides = candidate.cases.get(&ledger.champion().commit).zip(candidate.cases.get(commit));
    // Fresh pairs undo the luck of being the tuner's best run, but not that of being its best fit to the same rows.
    // An agent's own change was not picked from among those tries.
    let tuned_in_vain = if candidate.is_agents_own() { 0 } else { ledger.segment().tuned_in_vain };
    let chosen_over = ledger.segment().tested_in_vain + tuned_in_vain;
    let why = match sides.and_then(|(champion, own)| CaseTest::of(champion, own, chosen_over)) {
        Some(test) if test.passes() => return None,
        Some(CaseTest { cases, gain }) => format!(
            "it may only suit these {cases} cases: their mean gain is {}, and luck could give {}. \
             If they are no sample, set metric.sampled = false",
            text::significant(gain.value, 3),
            text::significant(gain.margin, 3)
        ),
        None => "the metric is a mean over cases, but it did not print the champion's `CASE` lines".into(),
    };
    Some(Verdict::new(Reason::Unproven, why))
}

fn unfiltered_noise(segment: &Segment) -> Noise {
    Noise::of_runs(&Vec::from_iter(segment.start.unfiltered_values.iter().map(|&value| Cost(value))))
}
