//! Confirms winners on fresh runs, best first, and lands the ones that hold.

use anyhow::Result;
use maze_core::formats::journal::Purpose;
use maze_core::gate::{Decision, Moment, Screening, Step, Trial};
use maze_core::model::experiment::{Phase, Reason, Verdict};
use maze_core::model::metric::share;
use maze_core::progress::Champion;
use maze_core::text;

use super::Coordinator;
use super::cid;
use super::draft::Draft;
use crate::measure::Sample;

impl Coordinator {
    pub(super) async fn promote(&self, mut contenders: Vec<Draft>) -> Result<()> {
        let gain = |draft: &Draft| draft.detail.gain.map_or(0.0, |gain| gain.value);
        contenders.sort_by(|a, b| gain(b).total_cmp(&gain(a)).then(a.experiment.id.cmp(&b.experiment.id)));
        for draft in contenders {
            self.contest(draft).await?;
        }
        self.bundle_near_misses(Moment::MidRun).await?;
        self.recheck_if_slowed().await?;
        self.learn()?;
        self.refresh_notes()?;
        self.check_benchmark_sees_changes().await
    }

    /// Gives a contender its verdict against the champion as it is now.
    pub(super) async fn contest(&self, mut draft: Draft) -> Result<()> {
        self.enter(&mut draft, Phase::Confirming)?;
        let champion = self.champion();
        let verdict = if draft.experiment.parent == Some(champion.id) {
            let commit = draft.experiment.commit.clone();
            self.confirm(&mut draft, &commit, &champion).await?
        } else {
            self.stack(&mut draft, &champion).await?
        };
        self.conclude(draft, verdict).await
    }

    /// Measures `commit`, a child of the champion, until the evidence is decisive either way.
    pub(super) async fn confirm(&self, draft: &mut Draft, commit: &str, champion: &Champion) -> Result<Verdict> {
        // First, since a change that wins by being broken should cost no repeats.
        if let Some(verdict) = self.run_checks(draft.experiment.id, commit).await? {
            return Ok(verdict);
        }
        let screen = draft.screened.filter(|_| commit == draft.experiment.commit);
        let mut trial =
            Trial { screen: screen.map(|value| self.cost(value)), tie_wins: draft.tie_wins, ..Trial::default() };
        let mut samples = Vec::new();
        let decision = loop {
            let step = self.segment().gate.step(&self.policy(), &trial);
            let place = match step {
                Step::Decided(decision) => break decision,
                Step::MeasureChampion => {
                    let (cost, place) = self.measure_champion(draft.experiment.id).await?;
                    trial.champion.push(cost);
                    place
                }
                Step::MeasureCandidate => match self.measure_candidate(draft, commit, Purpose::Confirm).await? {
                    Ok((sample, place)) => {
                        trial.candidate.push(self.cost(sample.value));
                        samples.push(sample);
                        place
                    }
                    Err(verdict) => return Ok(verdict),
                },
            };
            if self.has_moved(&place) {
                self.recheck_champion().await?;
                (trial, samples) = (Trial { tie_wins: draft.tie_wins, ..Trial::default() }, Vec::new());
            }
        };
        if samples.is_empty() {
            samples.push(Sample { value: self.cost(decision.cost), metrics: draft.experiment.metrics.clone() });
        }
        let sample = Sample::summarise(self.cost(decision.cost), &samples);
        draft.set_sample(sample.clone());
        draft.detail.gain = Some(decision.gain);
        draft.detail.noise = self.policy().confirm.then(|| self.segment().gate.sd_after(&trial, decision.keep));
        let evidence = self.evidence(&decision, &trial, champion);
        draft.trial = Some(trial);
        let gaming = self.unfiltered_stalls(draft, champion, &sample);
        if !decision.keep {
            let (screening, _) = self.segment().gate.screen(&self.policy(), decision.champion_cost, decision.cost);
            draft.near_miss = decision.is_near_miss() && gaming.is_none() && draft.detail.members.is_empty();
            return Ok(match screening {
                Screening::Worse => Verdict::new(Reason::Worse, format!("no better: {evidence}")),
                _ => Verdict::new(Reason::Unproven, format!("not confirmed: {evidence}")),
            });
        }
        if let Some(verdict) = gaming {
            return Ok(verdict);
        }
        if let Some(verdict) = self.run_holdout(draft, commit).await? {
            return Ok(verdict);
        }
        self.check_data_unchanged()?;
        self.land(draft, commit, champion, &decision).await?;
        let only_simpler = draft.tie_wins && decision.gain.value <= decision.gain.margin;
        Ok(Verdict::new(
            Reason::Improved,
            if only_simpler { format!("no worse, with less code: {evidence}") } else { evidence },
        ))
    }

    fn evidence(&self, decision: &Decision, trial: &Trial, champion: &Champion) -> String {
        let (value, rival) = (text::number(self.cost(decision.cost)), text::number(self.cost(decision.champion_cost)));
        let runs = match trial.candidate.len() {
            0 => "on one unconfirmed run".into(),
            runs => format!("on {}", text::count(runs, "fresh run")),
        };
        format!("{value} against {rival} for #{}, a gain of {} {runs}", champion.id, decision.gain)
    }

    /// Makes the commit that goes on the branch: the measured tree, with a message that gives the result.
    async fn land(&self, draft: &mut Draft, measured: &str, champion: &Champion, decision: &Decision) -> Result<()> {
        let (before, after) = (self.cost(decision.champion_cost), self.cost(decision.cost));
        let change = text::change(share(decision.gain.value, before));
        let mut body =
            format!("{}: {} -> {} ({change})", draft.experiment.metric.name, text::number(before), text::number(after));
        if decision.gain.margin > 0.0 {
            body += &format!("\nGain with its 95% interval: {}", decision.gain);
        }
        let commit =
            self.repo.commit_files_of(&cid(measured), &cid(&champion.commit), &draft.commit_message(&body)).await?;
        self.repo.pin(&self.run, draft.experiment.id, "-kept", &commit).await?;
        (draft.experiment.commit, draft.experiment.parent) = (commit.to_string(), Some(champion.id));
        Ok(())
    }
}
