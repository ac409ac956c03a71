//! Plain rules that get the same ideas as maze, to compare it with.

use super::ideas::Proposer;
use super::machine::Benchmark;
use super::{Program, World};

/// What a night truly achieved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub gain: f64,
    /// Keeps that were truly no better than their parent.
    pub false_keeps: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Allowance {
    Proposals(u64),
    /// As many proposals as the workers and slots get through in this time, in batches with one run for each.
    Seconds(f64),
}

impl World {
    /// The gain of a climber that sees true values, and builds each proposal on the best so far.
    pub fn perfect_gain(&self, allowance: Allowance) -> f64 {
        let proposer = Proposer::new(self);
        let climb = |best: Program, turn| {
            let next = proposer.propose(&best, turn);
            if proposer.true_gain(&next) > proposer.true_gain(&best) { next } else { best }
        };
        proposer.true_gain(&(0..self.proposals(allowance)).fold(Program::new(), climb))
    }

    /// Keeps each batch's best if its one run beats the record.
    pub fn greedy(&self, allowance: Allowance) -> Score {
        let proposer = Proposer::new(self);
        let mut benchmark = Benchmark::new(self, self.machine, "greedy");
        let mut measure = |program: Program| (benchmark.measure(&program, proposer.true_gain(&program)), program);
        let (mut record, mut champion) = measure(Program::new());
        let mut false_keeps = 0;
        for batch in Vec::from_iter(0..self.proposals(allowance)).chunks(self.settings.workers.len()) {
            let runs = batch.iter().map(|&turn| measure(proposer.propose(&champion, turn)));
            if let Some((seen, best)) = runs.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|(seen, _)| *seen < record) {
                false_keeps += usize::from(proposer.true_gain(&best) <= proposer.true_gain(&champion));
                record = seen;
                champion = best;
            }
        }
        Score { gain: proposer.true_gain(&champion), false_keeps }
    }

    fn proposals(&self, allowance: Allowance) -> u64 {
        let seconds = match allowance {
            Allowance::Proposals(proposals) => return proposals,
            Allowance::Seconds(seconds) => seconds,
        };
        let workers = self.settings.workers.len();
        let mut turns = 0;
        let mut now = self.run_seconds;
        loop {
            let ready_at = |worker| now + self.seconds_to_propose(turns + worker as u64, worker);
            let mut ready: Vec<f64> = (0..workers).map(ready_at).collect();
            ready.sort_by(f64::total_cmp);
            let mut free_at = vec![now; self.settings.slots];
            for (index, ready) in ready.into_iter().enumerate() {
                let slot = &mut free_at[index % self.settings.slots];
                *slot = slot.max(ready) + self.run_seconds;
                if *slot > seconds {
                    return turns;
                }
                turns += 1;
                now = *slot;
            }
        }
    }
}
