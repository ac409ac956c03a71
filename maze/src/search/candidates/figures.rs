//! A candidate beside a champion that it was measured against, as its row, its verdict and its commit give it.

use std::fmt;

use crate::gate::{Comparison, Evidence};
use crate::model::before_after::{BeforeAfter, Words};
use crate::model::event::Pair;
use crate::model::experiment::{ExperimentId, Verdict};
use crate::model::measurement::Sample;
use crate::model::scale::Value;
use crate::search::record::{Candidate, Conclusion, Record};
use crate::text;

pub struct Figures {
    pub sample: Sample,
    pub rival: ExperimentId,
    pub result: BeforeAfter,
    pub evidence: Evidence,
    pairs: usize,
    /// The smallest gain that could be proven now, as a share of the champion's value.
    provable: f64,
}

impl Figures {
    /// From the candidate's pairs against `rival`, or else from its screening run.
    pub fn of(record: &Record, candidate: &Candidate, rival: ExperimentId) -> Option<Self> {
        let segment = record.segment();
        let pairs: Vec<&Pair> = candidate.pairs_against(rival).collect();
        let runs: Vec<(Value, &Sample)> = if pairs.is_empty() {
            candidate.screen.iter().map(|screen| (screen.parent_value, &screen.sample)).collect()
        } else {
            pairs.iter().map(|pair| (pair.champion.value, &pair.candidate)).collect()
        };
        let values: Vec<[Value; 2]> = runs.iter().map(|(of_rival, own)| [*of_rival, own.value]).collect();
        let Comparison { evidence, result } = Comparison::of(&values, segment.scale, segment.noise())?;
        let sample = Sample::summarise(Value(result.after), &Vec::from_iter(runs.iter().map(|(_, own)| *own)));
        let standard = record.standard(record.effort(&candidate.launch.proposer, false));
        let provable = standard.provable_share(segment.scale, record.champion().sample.value);
        Some(Self { sample, rival, result, evidence, pairs: pairs.len(), provable })
    }

    pub fn is_clearly_ahead(&self) -> bool {
        self.evidence.gain.0 > self.evidence.margin()
    }

    pub fn conclusion(&self, verdict: Verdict) -> Conclusion {
        Conclusion {
            sample: Some(self.sample.clone()),
            gain: Some(self.result.gain()),
            provable: Some(self.provable),
            ..verdict.into()
        }
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Words { before, after, gain, .. } = self.result.words();
        let runs = if self.pairs == 0 { "one run".into() } else { text::count(self.pairs, "fresh pair") };
        write!(f, "{after} against {before} for #{}, a gain of {gain} on {runs}", self.rival)?;
        match self.pairs.saturating_sub(self.evidence.pairs) {
            0 => Ok(()),
            outliers => write!(f, ", less {} put down to the machine", text::count(outliers, "outlier")),
        }
    }
}
