//! The words for a candidate that was measured, and did not win.

use super::figures::{Figures, runs_are_lost};
use super::guards;
use super::queue::{Contender, is_part_of_round};
use super::second_chances::is_worth_a_hearing;
use crate::model::experiment::{Dropped, ExperimentId, Reason, Verdict};
use crate::model::scale::Gain;
use crate::search::record::{Candidate, Conclusion, Consequence, Record};

/// Why a change cannot stand on a champion that it was not written on.
pub enum Obstacle {
    Conflict,
    SameChange,
    Failure(String),
}

pub fn given_up(record: &Record, candidate: &Candidate, contender: &Contender) -> Conclusion {
    let parent = candidate.launch.parent;
    let latest_rival = candidate.pairs.last().map_or(parent, |pair| pair.champion_id);
    let Some(figures) = Figures::of(record, candidate, latest_rival) else {
        return runs_are_lost();
    };
    let gain = figures.evidence.gain;
    let margin = figures.evidence.margin();
    let has_lost_its_gain = |on_parent: &Figures| {
        on_parent.is_clearly_ahead() && (gain.0 <= 0.0 || gain.0 + margin < on_parent.evidence.gain.0 / 2.0)
    };
    let on_parent = (latest_rival != parent).then(|| Figures::of(record, candidate, parent)).flatten();
    if let Some(on_parent) = on_parent.filter(has_lost_its_gain) {
        let why = format!("does not gain on top of #{latest_rival}: {figures}");
        return beaten_by_a_sibling(record, candidate, &on_parent, &why);
    }
    let (reason, why) = if gain.0 <= -margin {
        (Reason::Worse, "no better")
    } else if gain.0 > 0.0 && is_part_of_round(record, candidate) {
        (Reason::Unproven, "ahead, but only the best of the tuner's round is tested")
    } else if gain.0 > margin && gain < record.standard(contender.effort).min_gain {
        (Reason::Unproven, "under promotion.min_gain")
    } else if gain.0 > margin {
        (Reason::Unproven, "ahead, but by less than luck gives one of many candidates")
    } else {
        (Reason::Unproven, "too little to tell from noise")
    };
    let verdict = Verdict::new(reason, format!("{why}: {figures}"));
    let had_second_chance = candidate.launch.origin.promise().is_some();
    let may_return = !had_second_chance && guards::unfiltered_stalls(record, candidate, &figures).is_none();
    let promise = contender.outlook.promise(contender.effort).filter(|_| may_return);
    let consequence = promise.map_or(Consequence::Nothing, |promise| Consequence::NearMiss { promise });
    Conclusion { consequence, ..figures.conclusion(verdict) }
}

/// Its row keeps the figures on its own parent.
pub fn outranked(record: &Record, candidate: &Candidate, obstacle: Obstacle) -> Conclusion {
    let champion = record.champion().id;
    let parent = candidate.launch.parent;
    let why = match obstacle {
        Obstacle::Conflict => format!("conflicts with the champion, #{champion}"),
        Obstacle::SameChange => {
            format!("adds nothing to the champion, #{champion}, which already holds the same change")
        }
        Obstacle::Failure(why) => format!("fails on top of #{champion}: {why}"),
    };
    match Figures::of(record, candidate, parent) {
        Some(figures) if figures.is_clearly_ahead() => beaten_by_a_sibling(record, candidate, &figures, &why),
        Some(figures) => {
            figures.conclusion(Verdict::new(Reason::Unproven, format!("not yet proven ({figures}), and it {why}")))
        }
        None => Verdict::new(Reason::Outranked, format!("it {why}")).into(),
    }
}

/// The first gain to land must not shut out a larger one that cannot stand on top of it, so that gets a second chance.
fn beaten_by_a_sibling(record: &Record, candidate: &Candidate, on_parent: &Figures, why: &str) -> Conclusion {
    let parent = candidate.launch.parent;
    let why = format!("it beat #{parent}, but {why}");
    let promise = Gain(on_parent.evidence.gain.0 - record.segment().gained_since(parent).0);
    if candidate.launch.origin.promise().is_some() || !is_worth_a_hearing(record, promise) {
        return on_parent.conclusion(Verdict::new(Reason::Outranked, why));
    }
    let why = format!("{why}. By itself it is ahead, so maze tries it in place of the keeps since #{parent}");
    Conclusion {
        consequence: Consequence::NearMiss { promise },
        ..on_parent.conclusion(Verdict::new(Reason::Outranked, why))
    }
}

/// For a candidate whose run in a pair failed, where the champion's did not.
pub fn failed_in_pair(record: &Record, candidate: &Candidate, failure: Verdict) -> Conclusion {
    if candidate.launch.parent == record.champion().id {
        failure.into()
    } else {
        outranked(record, candidate, Obstacle::Failure(failure.why))
    }
}

pub fn other_output(record: &Record, difference: &str) -> Verdict {
    let why = if record.settings.has_same_output {
        format!("benchmark.same_output differs from the champion's: {difference}")
    } else {
        let way_out = "To allow that, set benchmark.checks, if only to \"true\"";
        format!("its output differs from the champion's, which is always the same. {way_out}. Its {difference}")
    };
    Verdict::new(Reason::ChecksFailed, why)
}

pub fn brings_back(record: &Record, id: ExperimentId) -> Verdict {
    let dropped = record.run().dropped.iter().find(|keep| keep.id == id).map(Dropped::in_words).unwrap_or_default();
    Verdict::new(Reason::Rejected, format!("it brings back a keep that the user dropped. {dropped}"))
}
