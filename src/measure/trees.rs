//! Lends worktrees to measurements, so that each is likely to get one that already holds its commit.

use std::sync::Arc;

use anyhow::{Context, Result};
use maze_core::model::ids::CommitId;
use tokio::sync::{Mutex, MutexGuard};

use crate::git::{Pool, Worktree};
use crate::mutex::locked;

pub struct Trees {
    all: Vec<Mutex<Worktree>>,
    /// The index of each tree that no measurement has, and its last commit, if any. The one to be spared longest is last.
    idle: std::sync::Mutex<Vec<(usize, Option<CommitId>)>>,
    /// Whether changing a tree's commit costs a build, which a second tree would save.
    builds: bool,
}

pub struct Loan<'a> {
    pub tree: MutexGuard<'a, Worktree>,
    lender: &'a Trees,
    index: usize,
    commit: CommitId,
    /// Whether the tree that was returned before it is to be spared longer.
    pub gives_way: bool,
}

impl Trees {
    /// A tree costs nothing until it is first used.
    pub fn new(pool: &Arc<Pool>, name: &str, count: usize, builds: bool) -> Self {
        Self {
            all: (0..count).map(|index| Mutex::new(pool.worktree(&format!("{name}-{index}")))).collect(),
            idle: std::sync::Mutex::new((0..count).rev().map(|index| (index, None)).collect()),
            builds,
        }
    }

    pub async fn lend(&self, commit: &CommitId) -> Result<Loan<'_>> {
        let index = {
            let mut idle = locked(&self.idle);
            let position = self.position_for(&idle, commit).context("no worktree is free")?;
            idle.remove(position).0
        };
        Ok(Loan { tree: self.all[index].lock().await, lender: self, index, commit: commit.clone(), gives_way: false })
    }

    /// An idle tree that holds the commit. Otherwise the one used last is spared, since two commits usually alternate,
    /// unless that would take a new tree and save no build.
    fn position_for(&self, idle: &[(usize, Option<CommitId>)], commit: &CommitId) -> Option<usize> {
        let last = idle.len().checked_sub(1)?;
        let before_last = last.saturating_sub(1);
        let other = if self.builds || idle[before_last].1.is_some() { before_last } else { last };
        Some(idle.iter().rposition(|(_, held)| held.as_ref() == Some(commit)).unwrap_or(other))
    }

    /// Checks out a commit that is likely to be measured next, unless a wrong guess would cost a build.
    pub async fn expect(&self, commit: &CommitId) {
        let index = {
            let idle = locked(&self.idle);
            self.position_for(&idle, commit).filter(|_| !self.builds).map(|position| idle[position].0)
        };
        if let Some(mut tree) = index.and_then(|index| self.all[index].try_lock().ok()) {
            tree.switch_if_pristine(commit).await;
        }
    }

    /// Cleans up after earlier measurements, so that the next ones need not.
    pub async fn tidy(&self) {
        for mut tree in self.all.iter().filter_map(|tree| tree.try_lock().ok()) {
            tree.tidy().await;
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut idle = locked(&self.lender.idle);
        let follows_used_tree = idle.last().is_some_and(|(_, held)| held.is_some());
        let position = idle.len() - usize::from(self.gives_way && follows_used_tree);
        idle.insert(position, (self.index, Some(self.commit.clone())));
    }
}
