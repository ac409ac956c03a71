//! Passes each effect to the adapter that can carry it out, and turns the outcome into inputs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use maze_core::guards;
use maze_core::knowledge::categories::CategorySet;
use maze_core::model::event::Idea;
use maze_core::model::experiment::ExperimentId;
use maze_core::model::ids::CommitId;
use maze_core::search::{Combination, CombineOrder, CommitRole, Effect, Input, Mode, NewCommit, RunOrder};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::advisers::Advisers;
use super::own_change::OwnFiles;
use super::probes::Probes;
use super::proposing::Proposers;
use super::{branch, requests};
use crate::error;
use crate::folders::Folders;
use crate::git::{ChangeRules, Pool, Repo};
use crate::measure::Bench;
use crate::project::{self, Project};
use crate::publish::{Database, Terminal};
use crate::workers::tuner;

pub struct Effects {
    pub cancel: CancellationToken,
    pub terminal: Terminal,
    pub own_files: OwnFiles,
    /// Only a search with workers takes requests. Any other has one verdict to give.
    has_workers: bool,
    run: String,
    repo: Repo,
    folders: Folders,
    bench: Bench,
    proposers: Proposers,
    advisers: Advisers,
    database: Arc<Database>,
    rules: ChangeRules,
    tuning_category: String,
    /// The shared and hidden paths.
    data: Vec<PathBuf>,
    /// Whether worktrees may be cleaned while other work goes on. That could disturb a timing.
    overlaps_chores: bool,
}

impl Effects {
    #[expect(clippy::too_many_arguments, reason = "this is where the adapters are put together")]
    pub async fn new(
        project: &Project,
        run: &str,
        mode: &Mode,
        categories: CategorySet,
        pool: Arc<Pool>,
        bench: Bench,
        database: Arc<Database>,
        terminal: Terminal,
        cancel: CancellationToken,
        to_search: UnboundedSender<Input>,
    ) -> Result<Self> {
        let briefer = Arc::new(project.briefer());
        let probes = Probes::new(pool.repo.clone(), to_search);
        let has_workers = matches!(mode, Mode::Run);
        let advisers = Advisers::new(project, mode, briefer.clone(), pool.clone(), database.clone(), &cancel)?;
        let repo = pool.repo.clone();
        let mut proposers =
            Proposers::new(project, briefer, probes, pool, database.clone(), bench.spare_cpus(), &cancel)?;
        if has_workers {
            proposers.hand_out_shells(&terminal).await;
        }
        Ok(Self {
            own_files: OwnFiles::new(project)?,
            has_workers,
            advisers,
            run: run.into(),
            repo,
            folders: project.folders(),
            rules: project.change_rules()?,
            tuning_category: categories.tuning().into(),
            data: project.data_paths()?,
            overlaps_chores: !project.settings.is_timing(),
            proposers,
            bench,
            database,
            terminal,
            cancel,
        })
    }

    pub fn backlog(&self) -> Vec<Idea> {
        self.database.backlog()
    }

    /// What other commands have asked of the run.
    pub fn requests(&self) -> Vec<Input> {
        if self.has_workers { requests::read(&self.folders) } else { Vec::new() }
    }

    pub fn forget_retry(&self, id: ExperimentId) -> Result<()> {
        requests::forget_retry(&self.folders, id)
    }

    pub async fn carry_out(&self, effect: &Effect) -> Result<Vec<Input>> {
        let answer = match *effect {
            Effect::Propose(ref assignment) => {
                let tidy = async {
                    if self.overlaps_chores {
                        self.bench.tidy().await
                    }
                };
                let reply = tokio::join!(self.proposers.propose(assignment), tidy).0?;
                // The next launch follows from the reply, and must know what was said while the worker ran.
                let backlog = Input::BacklogRead(self.backlog());
                return Ok(vec![backlog, Input::Proposed { id: assignment.id, reply: Box::new(reply) }]);
            }
            Effect::TakeOwnChange { id, ref parent, ref outputs } => {
                Input::Proposed { id, reply: self.own_files.take(parent, outputs).await?.into() }
            }
            Effect::Salvage { id, worker, ref parent } => {
                Input::Proposed { id, reply: self.proposers.salvage(id, worker, parent).await?.into() }
            }
            Effect::Commit(ref new) => Input::Committed { id: new.id, commit: self.commit(new).await? },
            Effect::Pin { id, ref commit } => {
                return self.repo.pin(&self.run, id, "", commit).await.map(|()| Vec::new());
            }
            Effect::Measure(ref orders) => self.measure(orders).await?,
            Effect::AnswerProbe { id, ref answer } => {
                self.proposers.probes.answer(id, answer.clone());
                return Ok(Vec::new());
            }
            Effect::Plan(ref order) => {
                let reply = self.advisers.plan(order).await?;
                return Ok(vec![Input::BacklogRead(self.backlog()), Input::Planned(reply)]);
            }
            Effect::Review(ref order) => {
                let (review, usage) = self.advisers.review(order).await?;
                Input::Reviewed { id: order.id, review, usage }
            }
            Effect::Combine(ref order) => Input::Combined(self.combine(order).await?),
            Effect::ReadKnobs { ref commit } => self.read_knobs(commit.clone()).await?,
            Effect::CheckData { ref champion, ref winner, ref dropped } => Input::DataChecked {
                fingerprint: project::fingerprint(self.data.clone()),
                brings_back: self.brought_back(champion, winner, dropped).await?,
            },
            Effect::MoveBranch { ref from, ref to } => Input::BranchMoved(
                branch::advance(&self.repo, &self.run, from.as_ref(), to, &self.rules.edit, &self.terminal).await?,
            ),
            Effect::SetTimer { .. }
            | Effect::ForgetRetryRequest { .. }
            | Effect::RunHook(_)
            | Effect::Tell(_)
            | Effect::Halt
            | Effect::Finish(_) => {
                unreachable!("the event loop carries these out itself")
            }
        };
        Ok(vec![answer])
    }

    async fn measure(&self, orders: &[RunOrder]) -> Result<Input> {
        let order = orders.first().context("there is nothing to measure")?;
        let rewind = async {
            if self.overlaps_chores {
                self.proposers.rewind_after(order.id).await
            }
        };
        let reports = tokio::join!(self.bench.run_all(orders), rewind).0?;
        Ok(Input::Measured { slot: order.slot, reports })
    }

    async fn brought_back(
        &self,
        champion: &CommitId,
        winner: &CommitId,
        dropped: &[(ExperimentId, CommitId)],
    ) -> Result<Option<ExperimentId>> {
        for (id, change) in dropped {
            if self.repo.has_change(winner, change).await? && !self.repo.has_change(champion, change).await? {
                return Ok(Some(*id));
            }
        }
        Ok(None)
    }

    /// It is pinned and flushed before the journal names it, so that neither `git gc` nor a power cut can take it.
    async fn commit(&self, new: &NewCommit) -> Result<CommitId> {
        if let CommitRole::Repair { crashed } = &new.role {
            self.repo.pin(&new.run, new.id, "-crashed", crashed).await?;
        }
        let label = if matches!(new.role, CommitRole::Keep) { "-kept" } else { "" };
        let commit_and_pin = async {
            let commit = self.repo.commit(&new.tree, &new.parent, &new.message).await?;
            let get_ready = async {
                if self.overlaps_chores && matches!(new.role, CommitRole::Proposal) {
                    self.bench.expect(&commit).await
                }
            };
            let (pinned, flushed, ()) = tokio::join!(
                self.repo.pin(&new.run, new.id, label, &commit),
                self.repo.flush_commit(&commit),
                get_ready
            );
            pinned.and(flushed).map(|()| commit)
        };
        let (commit, tree_flushed) = tokio::join!(commit_and_pin, self.repo.flush_tree(&new.tree, &new.parent));
        let commit = commit?;
        tree_flushed?;
        Ok(commit)
    }

    async fn combine(&self, order: &CombineOrder) -> Result<Combination> {
        let CombineOrder { contender, onto, changes } = order.clone();
        let tree = self.repo.tree_of(&onto).await?;
        let mut found = Combination {
            contender,
            commit: onto,
            tree,
            applied: Vec::new(),
            conflicting: Vec::new(),
            refused: Vec::new(),
        };
        for (id, change) in changes {
            match self.repo.cherry_pick(&change, &found.commit).await? {
                None => found.conflicting.push(id),
                Some(tree) if tree == found.tree => {}
                Some(tree) => {
                    // A contender was admitted under the present settings. A bundle or a retry may be of any age.
                    if contender.is_none() {
                        let files = self.repo.examine(&self.rules, &found.commit, tree.as_str()).await?;
                        if let Some(verdict) = guards::scope_violation(&files, &self.rules.edit) {
                            found.refused.push((id, verdict));
                            continue;
                        }
                    }
                    found.commit = self.repo.commit(&tree, &found.commit, &format!("Apply experiment {id}")).await?;
                    found.tree = tree;
                    found.applied.push(id);
                }
            }
        }
        if let Some(id) = contender.filter(|id| found.applied.contains(id)) {
            self.repo.pin(&self.run, id, "-stacked", &found.commit).await?;
        }
        Ok(found)
    }

    /// A worker may have broken a mark. That stops the tuner, and not the run.
    async fn read_knobs(&self, commit: CommitId) -> Result<Input> {
        let space = match tuner::read_knobs(&self.repo, &self.rules.edit, &commit, &self.tuning_category).await {
            Err(error) if error::is_fatal(&error) => return Err(error),
            read => read.inspect_err(|error| self.terminal.warn(format!("the tuner waits: {error:#}"))).ok(),
        };
        Ok(Input::KnobsRead { commit, space })
    }
}
