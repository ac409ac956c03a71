//! Tries several near misses as one experiment: gains too small to prove alone can be proven together.

use anyhow::Result;
use maze_core::gate::Moment;
use maze_core::progress::NearMiss;

use super::Coordinator;
use super::cid;

impl Coordinator {
    /// For the end of a run, when no further near miss will come.
    pub(super) async fn bundle_what_is_left(&self) -> Result<()> {
        let mut waiting = usize::MAX;
        while self.segment().near_misses.len() < waiting && !self.has_had_enough() {
            waiting = self.segment().near_misses.len();
            self.bundle_near_misses(Moment::LastChance).await?;
        }
        Ok(())
    }

    pub(super) async fn bundle_near_misses(&self, moment: Moment) -> Result<()> {
        let (champion, mut candidates) = (self.champion(), self.segment().near_misses.clone());
        let mut members: Vec<NearMiss> = Vec::new();
        let (mut commit, mut tree) = (cid(&champion.commit), Default::default());
        loop {
            let gains: Vec<f64> = members.iter().chain(&candidates).map(|miss| miss.gain).collect();
            let Some(size) = self.segment().gate.bundle(&self.policy(), &gains, moment) else { return Ok(()) };
            if members.len() == size {
                break;
            }
            let miss = candidates.remove(0);
            let before = self.repo.tree_of(&commit).await?;
            if let Some(merged) =
                self.repo.cherry_pick(&cid(&miss.commit), &commit).await?.filter(|merged| *merged != before)
            {
                (commit, tree) = (self.repo.commit(&merged, &commit, "part of a bundle").await?, merged);
                members.push(miss);
            }
        }
        let mut draft = self.launch(&champion, &members[0].category, None, "bundle".into())?;
        let ids: Vec<_> = members.iter().map(|miss| format!("#{}", miss.id)).collect();
        let descriptions: Vec<_> = members.iter().map(|miss| miss.description.as_str()).collect();
        draft.experiment.description = format!("bundle of {}: {}", ids.join(", "), descriptions.join("; "));
        draft.detail.members = members.iter().map(|miss| miss.id).collect();
        self.commit_draft(&mut draft, &tree, &champion.commit).await?;
        self.contest(draft).await
    }
}
