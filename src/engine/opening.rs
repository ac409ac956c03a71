//! Looks at the repository before a search starts: where the run goes on from, and what its user should know.

use anyhow::Result;
use maze_core::guards;
use maze_core::model::experiment::{ExperimentId, Verdict, branch_name};
use maze_core::model::ids::CommitId;
use maze_core::search::{Opening, Reverts, Segment, WaitingChange};
use maze_core::text;

use super::adoption::{self, AdoptedBranch};
use super::branch;
use crate::error::refuse;
use crate::git::Pool;
use crate::measure::{Bench, RecentRuns};
use crate::project::Project;
use crate::publish::Terminal;
use crate::settings::Runner;
use crate::workers::tuner;

pub struct Preparation<'a> {
    pub project: &'a Project,
    pub run: &'a str,
    pub pool: &'a Pool,
    pub bench: &'a Bench,
    pub terminal: &'a Terminal,
}

pub struct Prepared {
    /// The segment to open, unless the run's last is still comparable.
    pub opening: Option<Opening>,
    pub branch_tip: Option<CommitId>,
    /// Git has experiments with lower ids, of which the journal may know nothing.
    pub next_id: ExperimentId,
}

impl Preparation<'_> {
    pub async fn prepare(&self, segment: &Segment, onto: Option<CommitId>, has_workers: bool) -> Result<Prepared> {
        let tip = branch::find(&self.pool.repo, self.run).await?;
        let (adopted, next_id) = match segment.golden_path.is_empty() {
            true => adoption::find(&self.pool.repo, self.run, tip.as_ref()).await?,
            false => Default::default(),
        };
        if has_workers {
            self.warn_about_uncommitted_edits(segment.golden_path.is_empty() && adopted.is_none()).await?;
        }
        self.warn_about_exposure().await?;
        self.tell_of_gpus();
        let opening = match adopted {
            Some(adopted) => Some(self.opening_on(adopted, onto).await?),
            None => self.opening(segment, tip.as_ref(), onto, has_workers).await?,
        };
        let (commit, head) = match (&opening, segment.golden_path.last()) {
            (None, Some(champion)) => (&champion.commit, &segment.start.head),
            (Some(opening), _) => (&opening.commit, &opening.head),
            (None, None) => unreachable!("a run with no champion opens a segment"),
        };
        self.pool.set_base(head);
        if opening.is_some() {
            self.reuse_runs_of_the_doctor(commit)?;
        }
        self.freeze_all_but_editable(commit).await?;
        let settings = &self.project.settings;
        // Beside agents, a tuner waits for the marks that they add.
        if has_workers && settings.workers.are_all_tuners() {
            tuner::check_has_knobs(&self.pool.repo, &settings.edit, commit).await?;
        }
        Ok(Prepared { opening, branch_tip: tip, next_id })
    }

    /// The changes that have waited over a restart, and that the settings no longer allow.
    pub async fn refuse_outdated(&self, waiting: Vec<WaitingChange>) -> Result<Vec<(ExperimentId, Verdict)>> {
        let rules = self.project.change_rules()?;
        let mut refused = Vec::new();
        for WaitingChange { id, parent, commit } in waiting {
            let files = self.pool.repo.examine(&rules, &parent, commit.as_str()).await?;
            refused.extend(guards::scope_violation(&files, &rules.edit).map(|verdict| (id, verdict)));
        }
        Ok(refused)
    }

    async fn opening(
        &self,
        segment: &Segment,
        tip: Option<&CommitId>,
        onto: Option<CommitId>,
        has_workers: bool,
    ) -> Result<Option<Opening>> {
        let (repo, conditions, start) = (&self.pool.repo, self.project.conditions()?, &segment.start);
        let head = repo.head().await?;
        let Some(champion) = segment.golden_path.last() else {
            let head = onto.unwrap_or(head);
            self.project.cautions(&head).await.into_iter().for_each(|(_, caution)| self.terminal.warn(caution));
            return Ok(Some(Opening {
                commit: head.clone(),
                head,
                conditions,
                cause: None,
                reverts: Reverts::default(),
            }));
        };
        let moved_to = match tip {
            Some(tip) if branch::was_moved(repo, self.run, tip, segment, self.terminal).await? => Some(tip),
            _ => None,
        };
        let new_base = match onto {
            Some(onto) => (onto != start.head).then(|| (format!("replayed on {}", onto.short()), onto)),
            // Whoever is being judged must not be able to change the benchmark by committing.
            None if moved_to.is_some() || !has_workers => None,
            None => self.reason_to_follow(&start.head, &champion.commit, &head).await?.map(|why| (why, head)),
        };
        let tip = moved_to.unwrap_or(&champion.commit).clone();
        let mut reverts = branch::reverts_between(repo, &champion.commit, &tip, &self.project.settings.edit).await?;
        reverts.has_same_scorer &= new_base.is_none() && start.conditions == conditions;
        let (cause, commit, head) = match (new_base, start.conditions.difference(&conditions)) {
            (Some((why, base)), _) => (why, repo.replay(self.run, &start.head, &tip, &base).await?, base),
            _ if moved_to.is_some() => (format!("{} was moved", branch_name(self.run)), tip, start.head.clone()),
            (None, Some(what)) => (format!("{what} changed"), tip, start.head.clone()),
            (None, None) => return Ok(None),
        };
        Ok(Some(Opening { commit, head, conditions, cause: Some(cause), reverts }))
    }

    fn reuse_runs_of_the_doctor(&self, baseline: &CommitId) -> Result<()> {
        let runs = RecentRuns::claim(&self.project.folders(), self.project.circumstances()?);
        if runs.are_of(baseline) {
            self.terminal.note("Reusing the runs of the baseline that were just taken");
            self.bench.reuse(runs);
        }
        Ok(())
    }

    async fn opening_on(
        &self,
        AdoptedBranch { branch, base, tip }: AdoptedBranch,
        onto: Option<CommitId>,
    ) -> Result<Opening> {
        let (repo, head) = (&self.pool.repo, self.pool.repo.head().await?);
        self.terminal.note(format!("{branch} has keeps that this project has no journal of, and the run goes on from them. To start afresh, pass --run NAME"));
        let must_follow = onto.is_none() && self.reason_to_follow(&base, &tip, &head).await?.is_some();
        let (commit, head) = match onto.or(must_follow.then_some(head)) {
            Some(new_base) => (repo.replay(self.run, &base, &tip, &new_base).await?, new_base),
            None => (tip, base),
        };
        Ok(Opening {
            commit,
            head,
            conditions: self.project.conditions()?,
            cause: Some(format!("going on from {branch}")),
            reverts: Reverts::default(),
        })
    }

    /// Why the run must move onto the user's new commits, if it must.
    async fn reason_to_follow(&self, base: &CommitId, champion: &CommitId, head: &CommitId) -> Result<Option<String>> {
        let Some(new) = self.project.new_commits(base, champion, head).await? else { return Ok(None) };
        let reason = new.reason_to_follow();
        if reason.is_none() {
            self.terminal.warn(new.warning(self.run));
        }
        Ok(reason)
    }

    async fn warn_about_uncommitted_edits(&self, is_new: bool) -> Result<()> {
        let (mut edited, bookkeeping) = (self.pool.repo.uncommitted().await?, self.project.bookkeeping());
        edited.retain(|path| !bookkeeping.covers(path));
        if !edited.is_empty() {
            let origin =
                if is_new { "starts from HEAD".into() } else { format!("goes on from {}", branch_name(self.run)) };
            self.terminal.warn(format!("the run {origin}, without your uncommitted edits to {}", text::paths(&edited)));
        }
        Ok(())
    }

    async fn warn_about_exposure(&self) -> Result<()> {
        let (hidden, terminal) = (self.project.hidden_paths()?, self.terminal);
        if !hidden.is_empty() && self.project.settings.benchmark.runner != Runner::Local {
            terminal.warn(
                "jobs on a cluster have no sandbox, so a candidate can read the `hidden` files that its node has",
            );
        }
        if let Err(why) = &self.pool.sandbox {
            let answers =
                if hidden.is_empty() { "" } else { ", and cannot keep workers from reading the `hidden` files" };
            terminal.note(format!("No sandbox ({why}): maze can only detect tampering, not prevent it{answers}"));
        }
        for path in hidden {
            if self.pool.repo.ever_held(&path).await? {
                terminal.warn(format!(
                    "{} is `hidden`, but it is also in git history, where any worker can read it. Use data that was never \
                     committed",
                    self.project.folders().shorten(&path).display()
                ));
            }
        }
        Ok(())
    }

    fn tell_of_gpus(&self) {
        let devices = self.bench.devices();
        if !devices.is_empty() {
            self.terminal.note(format!(
                "Each measurement gets its own GPUs, from: {}. For one at a time on all of them, set benchmark.slots = 1",
                devices.join(" | ")
            ));
        }
    }

    async fn freeze_all_but_editable(&self, commit: &CommitId) -> Result<()> {
        let (repo, settings) = (&self.pool.repo, &self.project.settings);
        let editable = match repo.files_in(commit, &settings.edit).await {
            Ok(files) => files,
            Err(error) => refuse!("`edit` is not a list of paths in this repository: {error}"),
        };
        if editable.is_empty() {
            let edit = settings.edit.join(", ");
            self.terminal.warn(format!("`edit` ({edit}) matches no committed file, so workers can only add files"));
        }
        self.pool.keep_writable(&editable);
        self.bench.freeze(self.project.frozen_files(commit, &editable).await?);
        Ok(())
    }
}
