//! Tries a change that beat an earlier champion on top of the current one.

use anyhow::Result;
use maze_core::gate::Screening;
use maze_core::model::experiment::{Id, Reason, Verdict};
use maze_core::progress::Champion;
use maze_core::text;

use super::Coordinator;
use super::cid;
use super::draft::Draft;

impl Coordinator {
    pub(super) async fn stack(&self, draft: &mut Draft, champion: &Champion) -> Result<Verdict> {
        let outranked = |how: String| Verdict::new(Reason::Outranked, format!("it beat its parent, but {how}"));
        let (change, mut replaced) = (cid(&draft.experiment.commit), Vec::new());
        let tree = match self.repo.cherry_pick(&change, &cid(&champion.commit)).await? {
            Some(tree) => tree,
            None => {
                replaced = self.lesser_rivals(draft).await?;
                if replaced.is_empty() {
                    return Ok(outranked(format!("conflicts with the champion, #{}", champion.id)));
                }
                self.repo.overlay(&change, &cid(&champion.commit)).await?
            }
        };
        if tree == self.repo.tree_of(&cid(&champion.commit)).await? {
            return Ok(outranked(format!("the champion, #{}, already holds the same change", champion.id)));
        }
        let commit = self.repo.commit(&tree, &cid(&champion.commit), &draft.commit_message("")).await?;
        let on_its_parent = (draft.experiment.clone(), draft.detail.gain);
        let verdict = self.confirm(draft, commit.as_str(), champion).await?;
        if verdict.reason == Reason::Improved {
            if !replaced.is_empty() {
                let ids = text::some_of(&Vec::from_iter(replaced.iter().map(|id| format!("#{id}"))), 8);
                draft.detail.notes.push(format!("it conflicted with {ids}, whose edits to the same lines it replaces"));
            }
            return Ok(verdict);
        }
        (draft.experiment, draft.detail.gain, draft.near_miss) = (on_its_parent.0, on_its_parent.1, false);
        Ok(match verdict.reason {
            Reason::Worse | Reason::Unproven | Reason::Failed | Reason::NoMetric | Reason::Timeout => {
                outranked(format!("not on top of #{}: {}", champion.id, verdict.why))
            }
            _ => verdict,
        })
    }

    /// The keeps since the draft's parent that conflict with it, provided that it clearly gains more than all of them.
    /// In a stream the first winner to arrive need not be the best.
    async fn lesser_rivals(&self, draft: &Draft) -> Result<Vec<Id>> {
        let since_parent: Vec<Champion> = (self.segment().golden_path.iter())
            .skip_while(|kept| Some(kept.id) != draft.experiment.parent)
            .cloned()
            .collect();
        let Some(parent) = since_parent.first() else { return Ok(Vec::new()) };
        let (mut rivals, mut their_gain) = (Vec::new(), 0.0);
        for [before, kept] in since_parent.array_windows() {
            if self.repo.cherry_pick(&cid(&kept.commit), &cid(&draft.experiment.commit)).await?.is_none() {
                rivals.push(kept.id);
                their_gain += self.cost(before.value) - self.cost(kept.value);
            }
        }
        let (start, own_gain) = (self.cost(parent.value), draft.detail.gain.map_or(0.0, |gain| gain.value));
        let (screening, _) = self.segment().gate.screen(&self.policy(), start - their_gain, start - own_gain);
        Ok(if screening == Screening::Clear { rivals } else { Vec::new() })
    }
}
