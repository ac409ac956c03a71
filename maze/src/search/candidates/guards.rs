//! Every guard that can refuse a candidate, in the order in which it meets them. [`crate::guards`] has their rules.

use super::bounds;
use super::figures::Figures;
use crate::gate::{Evidence, Noise};
use crate::guards;
use crate::model::experiment::{Reason, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::Sample;
use crate::model::origin::Origin;
use crate::model::scale::{Cost, Gain};
use crate::search::machine::Reading;
use crate::search::protocol::Change;
use crate::search::record::{Candidate, Conclusion, Record, Segment};
use crate::text;

enum Guard {
    /// It looks at any change, before that is measured.
    Change(fn(&Record, &Change) -> Option<Verdict>),
    /// The same, but not at one that repeats earlier changes on purpose.
    NewChange(fn(&Record, &Candidate, &Change) -> Option<Verdict>),
    /// It looks at each run of a candidate.
    Run(fn(&Record, &Reading) -> Option<Verdict>),
    /// It looks at a proven gain, and at the commit that made it.
    Gain(fn(&Record, &Candidate, &Figures, &CommitId) -> Option<Verdict>),
}

const GUARDS: [Guard; 10] = [
    Guard::Change(|record, change| guards::scope_violation(&change.files, &record.settings.edit)),
    Guard::NewChange(no_change),
    Guard::NewChange(duplicate),
    Guard::NewChange(|_, _, change| guards::only_reseeds(&change.patch)),
    Guard::Run(rewritten_files),
    Guard::Run(second_score),
    Guard::Run(|record, run| bounds::far_out(record, &run.sample)),
    Guard::Run(unfiltered_gap),
    Guard::Gain(|record, candidate, figures, _| unfiltered_stalls(record, candidate, figures)),
    Guard::Gain(luck_of_the_sample),
];

pub fn on_change(record: &Record, candidate: &Candidate, change: &Change) -> Option<Verdict> {
    let origin = &candidate.launch.origin;
    let is_repeat = !origin.repeats().is_empty() || origin.promise().is_some();
    GUARDS.iter().find_map(|guard| match guard {
        Guard::Change(refusal) => refusal(record, change),
        Guard::NewChange(refusal) if !is_repeat || candidate.setback.is_some() => refusal(record, candidate, change),
        _ => None,
    })
}

pub fn on_run(record: &Record, run: &Reading) -> Option<Conclusion> {
    let verdict =
        GUARDS.iter().find_map(|guard| if let Guard::Run(refusal) = guard { refusal(record, run) } else { None })?;
    Some(Conclusion { sample: Some(run.sample.clone()), ..verdict.into() })
}

pub fn on_gain(record: &Record, candidate: &Candidate, figures: &Figures, commit: &CommitId) -> Option<Verdict> {
    GUARDS.iter().find_map(|guard| match guard {
        Guard::Gain(refusal) => refusal(record, candidate, figures, commit),
        _ => None,
    })
}

fn no_change(_: &Record, _: &Candidate, change: &Change) -> Option<Verdict> {
    let why = "the worker changed no file that `edit` matches. New files that git ignores or in a cache do not count, nor \
        do those that the benchmark writes, unless `edit` names them";
    change.files.changed.is_empty().then(|| Verdict::new(Reason::NoChange, why))
}

fn duplicate(record: &Record, candidate: &Candidate, change: &Change) -> Option<Verdict> {
    let earlier =
        record.segment().first_with(candidate.launch.parent, &change.tree).filter(|&id| id != candidate.id())?;
    Some(Verdict::new(Reason::Duplicate, format!("#{earlier} was the same patch on the same parent")))
}

fn rewritten_files(record: &Record, run: &Reading) -> Option<Verdict> {
    let mut rewritten = run.report.rewritten.clone();
    rewritten.retain(|path| !record.segment().start.rewrites.contains(&*path.to_string_lossy()));
    let way_out = "If the benchmark itself writes there, as on a new record, stop tracking the file (git rm --cached)";
    let why = || format!("while it ran, it rewrote the frozen {}. {way_out}", text::paths(&rewritten));
    (!rewritten.is_empty()).then(|| Verdict::new(Reason::Gaming, why()))
}

fn second_score(record: &Record, run: &Reading) -> Option<Verdict> {
    let segment = record.segment();
    let statements = &run.report.reading.statements;
    guards::second_score(&segment.start.declarations, statements)
        .or_else(|| guards::second_score_in_usual_form(&segment.metric().name, segment.start.usual.form?, statements))
}

fn unfiltered_gap(record: &Record, run: &Reading) -> Option<Verdict> {
    let segment = record.segment();
    let unfiltered = segment.start.conditions.unfiltered.as_ref()?;
    let baseline = &segment.golden_path.first()?.sample;
    guards::unfiltered_gap(segment.metric(), unfiltered, baseline, &run.sample, unfiltered_noise(segment).run_sd())
}

/// Refuses a gain that does not show on all the data.
pub fn unfiltered_stalls(record: &Record, candidate: &Candidate, figures: &Figures) -> Option<Verdict> {
    let segment = record.segment();
    let direction = segment.metric().direction;
    let unfiltered = segment.start.conditions.unfiltered.as_ref()?;
    let rival = &segment.kept(figures.rival)?.sample;
    let gain = |from: &Sample, to: &Sample| {
        Some(Gain(direction.gain(*from.metrics.get(unfiltered)?, *to.metrics.get(unfiltered)?)))
    };
    let mut gains: Vec<Gain> =
        candidate.pairs_against(figures.rival).filter_map(|pair| gain(&pair.champion, &pair.candidate)).collect();
    if gains.is_empty() {
        gains.extend(gain(rival, &figures.sample));
    }
    // Where it is noisy, only a result that clearly contradicts the claimed gain is held against the change.
    let evidence = Evidence::of_any(&gains, unfiltered_noise(segment), 0.0);
    let claimed = figures.result.gain().value;
    let is_borne_out = evidence.is_some_and(|found| {
        found.gain.0 > found.margin() || (found.pair_sd > 0.0 && found.gain.0 + 2.0 * found.margin() >= claimed)
    });
    (!is_borne_out).then(|| guards::unfiltered_did_not_improve(segment.metric(), unfiltered, rival, &figures.sample))
}

/// Where the cases are a sample, refuses a gain that other rows might not show.
fn luck_of_the_sample(record: &Record, candidate: &Candidate, _: &Figures, commit: &CommitId) -> Option<Verdict> {
    let segment = record.segment();
    if !record.is_sampled() || !record.settings.promotion.confirm {
        return None;
    }
    // Fresh pairs undo the luck of being the tuner's best run, but not that of being its best fit to the same rows.
    // An agent's own change was not picked from among those tries.
    let is_agents_own = matches!(candidate.launch.origin, Origin::Agent { .. }) && candidate.line.is_none();
    let chosen_over = segment.middling_on_rows + if is_agents_own { 0 } else { segment.tuned_in_vain };
    let why = match candidate.case_test(&record.champion().commit, commit) {
        Some(test) if test.passes_after(chosen_over) => return None,
        Some(test) => format!(
            "it may only suit these {} cases: their mean gain is {}, and luck could give {}. \
             If they are no sample, set metric.sampled = false",
            test.cases,
            text::significant(test.gain, 3),
            text::significant(test.lucky_gain(chosen_over), 3)
        ),
        None => "the metric is a mean over cases, but it did not print the champion's `CASE` lines".into(),
    };
    Some(Verdict::new(Reason::Unproven, why))
}

fn unfiltered_noise(segment: &Segment) -> Noise {
    Noise::of_runs(&Vec::from_iter(segment.start.unfiltered_values.iter().map(|&value| Cost(value))))
}
