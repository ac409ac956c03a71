//! A candidate beside a champion that it was measured against, as its row, its verdict and its commit give it.

use std::fmt;

use crate::gate::{Comparison, Evidence};
use crate::model::before_after::{BeforeAfter, Words};
use crate::model::event::{Pair, Screen};
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::measurement::Sample;
use crate::model::moved::Moved;
use crate::model::scale::Value;
use crate::search::record::{Candidate, Conclusion, Record, is_timed};
use crate::text;

pub struct Figures {
    pub sample: Sample,
    pub rival: ExperimentId,
    pub result: BeforeAfter,
    pub evidence: Evidence,
    pub moved: Vec<Moved>,
    pairs: usize,
    /// Whether even its screening run had one of the parent beside it.
    is_paired: bool,
    /// The smallest gain that could be proven now, as a share of the champion's value.
    provable: f64,
}

impl Figures {
    /// From the candidate's pairs against `rival`, or else from its screening run.
    pub fn of(record: &Record, candidate: &Candidate, rival: ExperimentId) -> Option<Self> {
        let segment = record.segment();
        let pairs: Vec<&Pair> = candidate.pairs_against(rival).collect();
        let screened = |screen: &Screen| {
            // Where the parent did not run beside it, its recorded metrics stand in, but for those that drift.
            let recorded =
                segment.kept(candidate.launch.parent).into_iter().flat_map(|parent| parent.sample.metrics.clone());
            let metrics =
                recorded.filter(|(name, _)| !is_timed(&segment.start, name)).chain(screen.parent_metrics.clone());
            [Sample::new(screen.parent_value, metrics.collect()), screen.sample.clone()]
        };
        let screen = candidate.screen.as_ref().filter(|_| pairs.is_empty()).map(screened);
        let in_pairs = pairs.iter().map(|pair| [&pair.champion, &pair.candidate]);
        let runs: Vec<[&Sample; 2]> = in_pairs.chain(screen.as_ref().map(|runs| runs.each_ref())).collect();
        let is_shared = pairs.last().map_or(record.shares(candidate), |pair| pair.is_shared);
        let values: Vec<[Value; 2]> = runs.iter().map(|pair| pair.map(|run| run.value)).collect();
        let Comparison { evidence, result } =
            Comparison::of(&values, segment.scale, segment.noise_of_pairs(is_shared))?;
        let sample = Sample::summarise(Value(result.after), &Vec::from_iter(runs.iter().map(|[_, own]| *own)));
        let moved = segment.moved(&Vec::from_iter(runs.iter().map(|pair| pair.map(|run| &run.metrics))), is_shared);
        let standard = record.standard(record.effort(&candidate.launch.proposer, false));
        let provable = standard.provable_share(segment.scale, record.champion().sample.value);
        Some(Self {
            sample,
            rival,
            result,
            evidence,
            moved,
            pairs: pairs.len(),
            is_paired: record.screens_in_pairs(),
            provable,
        })
    }

    pub fn is_clearly_ahead(&self) -> bool {
        self.evidence.gain.0 > self.evidence.margin()
    }

    pub fn conclusion(&self, verdict: Verdict) -> Conclusion {
        Conclusion {
            sample: Some(self.sample.clone()),
            gain: Some(self.result.gain()),
            provable: Some(self.provable),
            moved: self.moved.clone(),
            ..verdict.into()
        }
    }
}

/// The verdict on a candidate that has no figures.
pub fn runs_are_lost() -> Conclusion {
    Verdict::new(Reason::Interrupted, "the journal has lost its runs").into()
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Words { before, after, gain, .. } = self.result.words();
        let runs = match self.pairs {
            0 if self.is_paired => "one pair".into(),
            0 => "one run".into(),
            pairs => text::count(pairs, "fresh pair"),
        };
        write!(f, "{after} against {before} for #{}, a gain of {gain} on {runs}", self.rival)?;
        match self.pairs.saturating_sub(self.evidence.pairs) {
            0 => Ok(()),
            outliers => write!(f, ", less {} put down to the machine", text::count(outliers, "outlier")),
        }
    }
}
