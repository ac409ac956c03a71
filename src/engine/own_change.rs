//! `maze try`: the user's own working tree goes through the same search as a worker's change.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use maze_core::guards::TouchedFiles;
use maze_core::model::experiment::{Experiment, Status, branch_name};
use maze_core::model::ids::{CommitId, TreeId};
use maze_core::model::origin::OWN_CHANGE;
use maze_core::model::outputs::Outputs;
use maze_core::search::{Mode, Reply};
use maze_core::text;

use super::{Engine, Request};
use crate::git::{ChangeRules, Repo, WorkingTree};
use crate::mutex::locked;
use crate::project::Project;

pub struct OwnChange {
    pub description: String,
    pub category: Option<String>,
    /// Whether to put the champion's files back if the change is not kept.
    pub restore: bool,
}

pub struct Tried {
    pub experiment: Experiment,
    pub restored: bool,
}

pub async fn try_change(project: Project, request: Request, change: OwnChange) -> Result<Tried> {
    let (OwnChange { description, category, restore }, terminal) = (change, request.terminal.clone());
    let run = request.run.clone();
    let engine = Engine::open(project, request, Mode::Try { description, category }).await?;
    let own_files = engine.event_loop.effects.own_files.clone();
    if let Some(caution) = caution_if_behind(&engine, &run).await? {
        terminal.warn(caution);
    }
    let ended = engine.run().await?;
    ended.stopped?;
    let taken = locked(&own_files.taken).take();
    let (experiment, taken) = ended.last_verdict.zip(taken).context("the change got no verdict")?;
    if !taken.touched.out_of_scope.is_empty() {
        terminal.note(
            "If you meant to change a frozen file, pass --onto HEAD once it is committed on its own: that measures a new baseline",
        );
    }
    let restored = restore && experiment.status != Status::Keep;
    if restored {
        let outcome = taken.files.restore(&taken.tree).await;
        outcome.context("the verdict is logged, but the files were not restored")?;
        if let oversized @ [_, ..] = &taken.touched.oversized[..] {
            let names = text::paths(oversized);
            terminal.warn(format!("{names} is too large to pin, so it was left in place. Move or ignore it"));
        }
    }
    Ok(Tried { experiment, restored })
}

/// Gains that workers made are not in the user's files, and a try without them would be measured as undoing them.
async fn caution_if_behind(engine: &Engine, run: &str) -> Result<Option<String>> {
    let Some(best) = engine.start.logged.segment.best.as_ref().filter(|_| engine.start.opening.is_none()) else {
        return Ok(None);
    };
    let detail = engine.project.open_unsynced()?.experiment(best.id)?.and_then(|champion| champion.detail);
    if detail.is_none_or(|detail| ["", OWN_CHANGE].contains(&detail.proposer.as_str())) {
        return Ok(None);
    }
    let repo = engine.project.repo()?;
    let lacking = repo.commits_between(&[&repo.head().await?], &CommitId::new(&best.commit)).await?;
    let (id, branch) = (best.id, branch_name(run));
    Ok((!lacking.is_empty()).then(|| {
        format!("your files are judged against #{id}, which a worker made. If they lack its gains: git merge {branch}")
    }))
}

/// Reads the user's files as a change, and remembers what it read, so that they can be restored.
#[derive(Clone)]
pub struct OwnFiles {
    repo: Repo,
    rules: ChangeRules,
    spared: Vec<String>,
    taken: Arc<Mutex<Option<Taken>>>,
}

struct Taken {
    files: WorkingTree,
    tree: TreeId,
    touched: TouchedFiles,
}

impl OwnFiles {
    pub fn new(project: &Project) -> Result<Self> {
        let settings = &project.settings;
        Ok(Self {
            repo: project.repo()?.clone(),
            rules: project.change_rules()?,
            spared: [&settings.share[..], &settings.cache[..]].concat(),
            taken: Default::default(),
        })
    }

    pub async fn take(&self, champion: &CommitId, outputs: &Outputs) -> Result<Reply> {
        let files = WorkingTree::against(&self.repo, champion).await?;
        let mut change = files.change(&self.rules, outputs, &self.spared).await?;
        // A user's checkout is full of untracked files that have nothing to do with the change.
        change.files.dropped.clear();
        *locked(&self.taken) = Some(Taken { files, tree: change.tree.clone(), touched: change.files.clone() });
        Ok(Reply { change, ..Reply::default() })
    }
}
