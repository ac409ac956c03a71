//! The last guards on a winner: its checks, the holdout and the data. Then it becomes the champion.

use super::conclusion::{Conclusion, Sequel};
use super::freshness;
use super::judging::Winner;
use super::ledger::Ledger;
use super::protocol::{CommitRole, Effect, NewCommit};
use super::slots::{Job, Role, Slots};
use crate::formats::commit_message;
use crate::model::before_after::Words;
use crate::model::experiment::{ExperimentId, Phase, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::{Purpose, Sample};
use crate::model::scale::Cost;
use crate::text;

/// How often the champion takes the checks that a winner failed once. A suite that fails one time in five by itself shows
/// that in nine cases of ten.
const TRIES_TO_SHOW_FLAKINESS: usize = 10;
const FORGIVEN: &str = "The checks failed once with this change, and then passed twice. They also failed without it";

/// One winner lands at a time, and the champion stays the same meanwhile.
pub struct Landing {
    winner: Winner,
    next: Hurdle,
    holdout: Vec<Cost>,
    /// Present once it has failed the checks.
    doubt: Option<Doubt>,
}

/// What has happened since a winner failed the checks.
struct Doubt {
    failure: Verdict,
    own_passes: usize,
    champion_passes: usize,
    has_champion_failed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hurdle {
    Checks,
    /// The champion takes the checks, to show whether they fail by themselves.
    Flakiness,
    Holdout,
    Data,
    Commit,
}

impl Landing {
    pub fn begin(ledger: &mut Ledger, winner: Winner) -> Self {
        ledger.enter(winner.id, Phase::Confirming);
        let mut landing = Self { winner, next: Hurdle::Checks, holdout: Vec::new(), doubt: None };
        landing.approach(ledger, Hurdle::Checks);
        landing
    }

    pub fn id(&self) -> ExperimentId {
        self.winner.id
    }

    pub fn next_job(&self, ledger: &Ledger, slots: &Slots) -> Option<Job> {
        let own = |purpose| Job::new(self.id(), purpose, &self.winner.stacked.commit);
        let job = match self.next {
            Hurdle::Checks => own(Purpose::Checks),
            Hurdle::Flakiness => {
                Job { role: Role::Witness, ..Job::new(self.id(), Purpose::Checks, &ledger.champion().commit) }
            }
            Hurdle::Holdout => own(Purpose::Holdout),
            Hurdle::Data | Hurdle::Commit => return None,
        };
        (!slots.is_measuring(self.id())).then_some(job)
    }

    pub fn checks_failed(&mut self, failure: Verdict) {
        self.doubt = Some(Doubt { failure, own_passes: 0, champion_passes: 0, has_champion_failed: false });
    }

    pub fn checks_passed(&mut self, ledger: &mut Ledger) {
        if let Some(doubt) = &mut self.doubt {
            doubt.own_passes += 1;
        }
        let hurdle = match &self.doubt {
            Some(Doubt { has_champion_failed: false, .. }) => Hurdle::Flakiness,
            Some(Doubt { own_passes: 1, .. }) => Hurdle::Checks,
            _ => Hurdle::Holdout,
        };
        self.approach(ledger, hurdle);
    }

    pub fn champion_checked(&mut self, ledger: &mut Ledger, has_passed: bool) {
        let Some(doubt) = &mut self.doubt else { return };
        doubt.champion_passes += usize::from(has_passed);
        doubt.has_champion_failed |= !has_passed;
        if doubt.has_champion_failed {
            self.next = Hurdle::Checks;
        } else if doubt.champion_passes >= TRIES_TO_SHOW_FLAKINESS {
            let Verdict { reason, why } = doubt.failure.clone();
            let how_often = format!(
                "it fails the checks now and then, and the champion passed them {TRIES_TO_SHOW_FLAKINESS} times"
            );
            self.refuse(ledger, Verdict::new(reason, format!("{how_often}: {why}")));
        }
    }

    pub fn holdout_measured(&mut self, ledger: &mut Ledger, sample: &Sample) {
        self.holdout.push(Cost(ledger.segment().metric().direction.signed(sample.value.0)));
        match ledger.segment().holdout.passes(&self.holdout) {
            Some(true) => self.approach(ledger, Hurdle::Data),
            // The verdict reaches workers, so it never holds the holdout's values.
            Some(false) => self
                .refuse(ledger, Verdict::new(Reason::Overfit, "it won on the benchmark, but got worse on the holdout")),
            None => {}
        }
    }

    /// Returns why the run must stop, if the data has changed under it. Which job did it, if any, cannot be known.
    pub fn data_checked(&mut self, ledger: &mut Ledger, fingerprint: u64) -> Result<(), String> {
        if fingerprint != ledger.segment().start.conditions.data {
            return Err("files under `share` or `hidden` changed during the run, so new results cannot be compared with \
                        earlier ones, and none was kept.\nCheck the files: without the sandbox, a candidate can rewrite \
                        them. Running again measures a new baseline"
                .into());
        }
        self.approach(ledger, Hurdle::Commit);
        Ok(())
    }

    pub fn refuse(&self, ledger: &mut Ledger, verdict: Verdict) {
        ledger.conclude(self.id(), self.conclusion(verdict));
    }

    pub fn committed(&self, ledger: &mut Ledger, commit: CommitId) {
        let Winner { stacked, gain, comparison, .. } = &self.winner;
        let is_only_simpler = comparison.gain.value <= comparison.gain.margin;
        let why =
            if is_only_simpler { format!("no worse, with less code: {comparison}") } else { comparison.to_string() };
        let replaced: Vec<String> = stacked.replaces.iter().map(|id| format!("#{id}")).collect();
        let note =
            format!("it conflicted with {}, whose edits to the same lines it replaces", text::some_of(&replaced, 8));
        let caveat = freshness::caveat(ledger, self.id());
        if let Some(caveat) = caveat.as_ref().filter(|_| ledger.segment().golden_path.len() == 1) {
            ledger.note(format!("#{} is {caveat}, and so does promotion.rebuild = true", self.id()));
        }
        let forgiven = self.doubt.is_some().then(|| FORGIVEN.into());
        let conclusion = Conclusion {
            notes: (!replaced.is_empty()).then_some(note).into_iter().chain(caveat).chain(forgiven).collect(),
            sequel: Sequel::Champion { commit, gain: *gain },
            ..self.conclusion(Verdict::new(Reason::Improved, why))
        };
        ledger.conclude(self.id(), conclusion);
    }

    fn conclusion(&self, verdict: Verdict) -> Conclusion {
        Conclusion {
            holdout: self.holdout.iter().map(|cost| cost.0).collect(),
            ..self.winner.comparison.conclusion(verdict)
        }
    }

    /// Goes on to `hurdle`, or past it if this project has none such.
    fn approach(&mut self, ledger: &mut Ledger, hurdle: Hurdle) {
        self.next = hurdle;
        let conditions = &ledger.segment().start.conditions;
        match hurdle {
            Hurdle::Checks if !ledger.settings.has_checks => self.approach(ledger, Hurdle::Holdout),
            Hurdle::Holdout if conditions.holdout.is_none() => self.approach(ledger, Hurdle::Data),
            Hurdle::Checks | Hurdle::Flakiness | Hurdle::Holdout => {}
            Hurdle::Data => ledger.request(Effect::CheckData),
            Hurdle::Commit => self.request_commit(ledger),
        }
    }

    /// The commit that goes on the branch has the measured tree, and a message that gives the result.
    fn request_commit(&self, ledger: &mut Ledger) {
        let Winner { id, stacked, comparison, .. } = &self.winner;
        let Some(candidate) = ledger.candidate(*id) else { return };
        let Words { before, after, gain, change } = comparison.result.words();
        let mut body = format!("{}: {before} -> {after} ({change})", ledger.segment().metric().name);
        if comparison.gain.margin > 0.0 {
            body += &format!("\nGain with its 95% interval: {gain}");
        }
        if self.doubt.is_some() {
            body += &format!("\n{FORGIVEN}");
        }
        if let Some(line) = &candidate.line {
            let steps =
                Vec::from_iter(line.steps.iter().map(|step| step.id).chain([*id]).map(|step| format!("#{step}")));
            body += &format!("\nThe steps of its side line: {}", steps.join(", "));
        }
        ledger.request(Effect::Commit(NewCommit {
            id: *id,
            run: ledger.settings.run.clone(),
            tree: stacked.tree.clone(),
            parent: ledger.champion().commit.clone(),
            message: commit_message::write(*id, candidate.category(), &candidate.whole_description(), &body),
            role: CommitRole::Keep,
        }));
    }
}
