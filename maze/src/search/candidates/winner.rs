//! A candidate whose gain is proven, and the commit and the verdict that make it the champion.

use super::figures::{Figures, runs_are_lost};
use super::guards;
use crate::formats::commit_message;
use crate::gate::{CaseTest, Outlook, Step};
use crate::model::before_after::Words;
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::ids::{CommitId, TreeId};
use crate::model::moved;
use crate::model::scale::{Cost, Gain};
use crate::search::decision::Decision;
use crate::search::protocol::{CommitRole, Effect, NewCommit};
use crate::search::record::{Candidate, Conclusion, Consequence, Record};

const MOVES_IN_A_COMMIT: usize = 12;
const FORGIVEN: &str = "The checks failed once with this change, and then passed twice. They also failed without it";

/// A candidate's change as a child of the champion `onto`.
pub struct Stacked {
    pub onto: ExperimentId,
    pub commit: CommitId,
    pub tree: TreeId,
}

pub struct Winner {
    pub stacked: Stacked,
    pub figures: Figures,
    gain: Gain,
    /// Whether it is kept for deleting code, and claims no gain.
    is_only_simpler: bool,
    /// Whether it failed the checks once.
    pub was_forgiven: bool,
    pub holdout: Vec<Cost>,
    /// Why the reviewer accepted it.
    pub review: Option<String>,
}

impl Winner {
    /// The error is the verdict of a guard that refuses the gain.
    pub fn declare(
        record: &Record,
        candidate: &Candidate,
        outlook: &Outlook,
        stacked: Stacked,
    ) -> Result<Self, Box<Conclusion>> {
        let Some(figures) = Figures::of(record, candidate, stacked.onto) else {
            return Err(Box::new(runs_are_lost()));
        };
        let is_only_simpler = outlook.step == Step::KeepAsSimpler;
        if !is_only_simpler && let Some(verdict) = guards::on_gain(record, candidate, &figures, &stacked.commit) {
            return Err(Box::new(figures.conclusion(verdict)));
        }
        Ok(Self {
            stacked,
            figures,
            gain: outlook.estimate.gain,
            is_only_simpler,
            was_forgiven: false,
            holdout: Vec::new(),
            review: None,
        })
    }

    pub fn conclusion(&self, verdict: Verdict) -> Conclusion {
        Conclusion { holdout: self.holdout.iter().map(|cost| cost.0).collect(), ..self.figures.conclusion(verdict) }
    }

    /// The commit for the branch has the measured tree, and a message that gives the result.
    pub fn commit_for_branch(&self, record: &Record, candidate: &Candidate) -> Effect {
        let id = candidate.id();
        let result = self.figures.result;
        let Words { before, after, gain, change } = result.words();
        let mut body = format!("{}: {before} -> {after} ({change})", record.segment().metric().name);
        if result.margin > 0.0 {
            body += &format!("\nGain with its 95% interval: {gain}");
        }
        if !self.figures.moved.is_empty() {
            body += &format!("\nAlso changed: {}", moved::in_words(&self.figures.moved, MOVES_IN_A_COMMIT));
        }
        body += &format!("\nChecked: {}", safeguards(record, self.review.is_some()));
        if self.was_forgiven {
            body += &format!("\n{FORGIVEN}");
        }
        if let Some(line) = &candidate.line {
            let steps = line.steps.iter().map(|step| step.id).chain([id]);
            body += &format!("\nThe steps of its side line: {}", ExperimentId::list(steps));
        }
        Effect::Commit(NewCommit {
            id,
            run: record.settings.run.clone(),
            tree: self.stacked.tree.clone(),
            parent: record.champion().commit.clone(),
            message: commit_message::write(id, candidate.category(), &candidate.whole_description(), &body),
            role: CommitRole::Keep,
        })
    }

    pub fn crown(&self, record: &Record, id: ExperimentId, commit: CommitId) -> Vec<Decision> {
        let figures = &self.figures;
        let why =
            if self.is_only_simpler { format!("no worse, with less code: {figures}") } else { figures.to_string() };
        let caveat = record.caveat_on_caches(id);
        let is_first_keep = record.segment().golden_path.len() == 1;
        let note = caveat.as_ref().filter(|_| is_first_keep);
        let note =
            note.map(|caveat| Decision::note(format!("#{id} is {caveat}, and so does promotion.rebuild = true")));
        let own_cases = record.candidate(id).and_then(|candidate| candidate.cases.get(&self.stacked.commit));
        let since_baseline = own_cases.and_then(|own| CaseTest::of(&record.segment().baseline_cases, own));
        let conclusion = Conclusion {
            margin_on_rows: since_baseline.filter(|_| record.is_sampled()).and_then(|test| test.relative_margin()),
            notes: caveat.into_iter().chain(self.was_forgiven.then(|| FORGIVEN.into())).collect(),
            review: self.review.clone(),
            consequence: Consequence::Champion { commit, gain: self.gain },
            ..self.conclusion(Verdict::new(Reason::Improved, why))
        };
        note.into_iter().chain([Decision::conclude(id, conclusion)]).collect()
    }
}

/// What a winner has passed, apart from its score.
fn safeguards(record: &Record, was_reviewed: bool) -> String {
    let passed = [
        (record.settings.has_checks, "the checks"),
        (record.compares_output(), "the same output"),
        (record.segment().start.conditions.holdout.is_some(), "the holdout"),
        (was_reviewed, "the reviewer"),
    ];
    let names = Vec::from_iter(passed.into_iter().filter_map(|(has_passed, name)| has_passed.then_some(name)));
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}
