//! All that a merge of the run's branch would bring: each commit, and the diff from the start to the tip.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use maze_core::formats::commit_message;
use maze_core::model::experiment::{Experiment, ExperimentId, branch_name};
use maze_core::model::ids::CommitId;
use maze_core::summary::Summary;
use maze_core::text;
use serde::Serialize;

use super::fates::{self, Keep};
use crate::git::{FileChange, LoggedCommit, Repo};
use crate::project::Project;
use crate::secrets;

const MOST_BYTES_OF_A_FILE: usize = 200_000;
const MOST_BYTES_IN_ALL: usize = 4_000_000;

/// All that a [`Change`] depends on, so that a live page reads it again only when one of them has moved.
#[derive(Clone, PartialEq, Serialize)]
pub struct Ends {
    run: String,
    base: CommitId,
    tip: CommitId,
    /// That of the user's checkout.
    #[serde(skip)]
    head: Option<CommitId>,
    #[serde(skip)]
    best: Option<ExperimentId>,
}

#[derive(Serialize)]
pub struct Change {
    branch: String,
    #[serde(flatten)]
    pub ends: Ends,
    /// From the base to the tip.
    commits: Vec<Commit>,
    /// Those up to the base that the user's checkout lacks, as after `--onto`. A merge brings them too.
    underneath: Vec<Commit>,
    keeps: BTreeMap<ExperimentId, Keep>,
    files: Vec<File>,
}

#[derive(Serialize)]
struct Commit {
    id: CommitId,
    subject: String,
    author: String,
    added: usize,
    removed: usize,
    paths: Vec<String>,
    /// The keep that it is, and the command that drops it.
    keep: Option<ExperimentId>,
    drop: Option<String>,
}

#[derive(Serialize)]
struct File {
    path: String,
    added: usize,
    removed: usize,
    diff: String,
}

impl Ends {
    /// `None` if maze has made no branch for the run, or the user has deleted it.
    pub async fn of(project: &Project, run: &str, summary: &Summary<'_>) -> Result<Option<Self>> {
        let Some((repo, base)) = project.repo().ok().zip(summary.base()) else { return Ok(None) };
        let Some(tip) = repo.branch_tip(run).await? else { return Ok(None) };
        let head = repo.resolve("HEAD").await?;
        let best = summary.segments.last().map(|segment| segment.best);
        Ok(Some(Self { run: run.into(), base: base.clone(), tip, head, best }))
    }
}

impl Change {
    pub async fn read(
        project: &Project,
        ends: Ends,
        experiments: &[Experiment],
        summary: &Summary<'_>,
    ) -> Result<Self> {
        let repo = project.repo()?;
        let Ends { base, tip, .. } = &ends;
        let log = repo.log_between(base, tip).await?;
        let mut commits = Commit::all_of(repo, &log).await?;
        let underneath = match &ends.head {
            Some(head) => Commit::all_of(repo, &repo.log_between(head, base).await?).await?,
            None => Vec::new(),
        };
        let patches = repo.patches_by_file(base, tip, MOST_BYTES_OF_A_FILE, MOST_BYTES_IN_ALL).await?;
        let files = Vec::from_iter(patches.into_iter().map(File::of));

        let mut overwritten = repo.overwritten(base, tip).await?;
        // A commit that only removed lines has none to trace, but is gone all the same if its files are as they were.
        let changed: HashSet<&String> = files.iter().map(|file| &file.path).collect();
        let undone = commits.iter().filter(|commit| !commit.paths.iter().any(|path| changed.contains(path)));
        overwritten.extend(undone.map(|commit| commit.id.clone()));

        let keeps = fates::of_keeps(project, experiments, &log, &overwritten).await?;
        let keep_at: HashMap<&CommitId, ExperimentId> =
            keeps.iter().filter_map(|(&id, keep)| Some((keep.commit.as_ref()?, id))).collect();
        for commit in &mut commits {
            commit.keep = keep_at.get(&commit.id).copied();
            commit.drop = commit.keep.map(|id| summary.command(&format!("drop {id}")));
        }
        Ok(Self { branch: branch_name(&ends.run), ends, commits, underneath, keeps, files })
    }

    /// For a page that is to be passed on: no code, names of files or people, or words of a commit.
    pub fn only_figures(mut self) -> Self {
        self.files.clear();
        for commit in self.commits.iter_mut().chain(&mut self.underneath) {
            commit.subject.clear();
            commit.author.clear();
            commit.paths.clear();
            commit.drop = None;
        }
        self
    }
}

impl Commit {
    async fn all_of(repo: &Repo, log: &[LoggedCommit]) -> Result<Vec<Self>> {
        if log.is_empty() {
            return Ok(Vec::new());
        }
        let files = repo.files_of_each(log).await?;
        Ok(log.iter().map(|commit| Self::of(commit, files.get(&commit.id).map_or(&[], Vec::as_slice))).collect())
    }

    fn of(commit: &LoggedCommit, files: &[FileChange]) -> Self {
        Self {
            id: commit.id.clone(),
            subject: fit_to_show(commit_message::subject(&commit.message)),
            author: fit_to_show(&commit.author),
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
            paths: files.iter().map(|file| fit_to_show(&file.path)).collect(),
            keep: None,
            drop: None,
        }
    }
}

impl File {
    fn of((file, patch): (FileChange, String)) -> Self {
        Self { path: fit_to_show(&file.path), added: file.added, removed: file.removed, diff: text::printable(&patch) }
    }
}

fn fit_to_show(words: &str) -> String {
    text::one_line(&secrets::hide(words))
}
