//! Stands in for git: commits, trees and cherry-picks.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::Program;
use super::ideas::Proposer;
use crate::model::ids::{CommitId, TreeId};
use crate::search::{Combination, CombineOrder};

#[derive(Clone, Default)]
pub(super) struct Repository {
    trees: HashMap<TreeId, Rc<Program>>,
    /// Each commit's program, and its parent's.
    commits: HashMap<CommitId, [Rc<Program>; 2]>,
}

impl Repository {
    /// A repository that holds the baseline, and the id of that commit.
    pub fn with_baseline() -> (Self, CommitId) {
        let baseline = CommitId::new("baseline");
        (Self { commits: [(baseline.clone(), Default::default())].into(), ..Self::default() }, baseline)
    }

    pub fn program(&self, commit: &CommitId) -> &Program {
        &self.commits[commit][0]
    }

    pub fn write_tree(&mut self, program: Program) -> TreeId {
        let mut hasher = DefaultHasher::new();
        program.iter().for_each(|(place, edit)| {
            (place, edit.version, edit.effect.to_bits(), edit.crashes, edit.cheats).hash(&mut hasher)
        });
        let tree = TreeId::new(format!("{:016x}", hasher.finish()));
        self.trees.insert(tree.clone(), Rc::new(program));
        tree
    }

    pub fn commit(&mut self, tree: &TreeId, parent: &CommitId) -> CommitId {
        let commit = CommitId::new(format!("{:07x}", self.commits.len()));
        self.commits.insert(commit.clone(), [self.trees[tree].clone(), self.commits[parent][0].clone()]);
        commit
    }

    pub fn combine(&mut self, order: &CombineOrder, proposer: &Proposer) -> Combination {
        let mut program = self.program(&order.onto).clone();
        let mut applied = Vec::new();
        let mut conflicting = Vec::new();
        for (id, commit) in &order.changes {
            let [theirs, base] = &self.commits[commit];
            let differ = |a: &Program, b: &Program, place| {
                a.get(&place).map(|edit| edit.version) != b.get(&place).map(|edit| edit.version)
            };
            let mut places: Vec<usize> = theirs.keys().chain(base.keys()).copied().collect();
            places.retain(|&place| differ(theirs, base, place) && differ(theirs, &program, place));
            if places.iter().any(|&place| differ(base, &program, place)) {
                conflicting.push(*id);
                continue;
            }
            applied.extend((!places.is_empty()).then_some(*id));
            let is_at_home = program == **base;
            for place in places {
                match theirs.get(&place) {
                    Some(&edit) => program.insert(place, if is_at_home { edit } else { proposer.transplant(edit) }),
                    None => program.remove(&place),
                };
            }
        }
        let tree = self.write_tree(program);
        Combination {
            contender: order.contender,
            commit: self.commit(&tree, &order.onto),
            tree,
            applied,
            conflicting,
            refused: Vec::new(),
        }
    }
}
