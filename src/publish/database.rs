//! Keeps `maze.db`, the insights and the notes level with the journal during a run. Briefs read through it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::categories::CategorySet;
use maze_core::model::event::{Event, Idea};
use maze_core::model::experiment::ExperimentId;
use maze_core::store::Store;
use maze_core::summary::Summary;

use super::{Terminal, notes};
use crate::mutex::locked;
use crate::project::DatabaseFiles;

/// Someone who holds the write lock for longer may hold it all night, and briefs must not wait for that.
const PATIENCE: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Weighing the evidence may take one part in this many of a run's time. Only very quick experiments ever meet that limit.
const REST_FACTOR: u32 = 30;
/// Nobody reads the notes several times a second, however quick the experiments are.
const NOTES_INTERVAL: Duration = Duration::from_secs(1);

pub struct Database {
    files: DatabaseFiles,
    run: String,
    categories: CategorySet,
    terminal: Terminal,
    state: Mutex<State>,
}

struct State {
    store: Store,
    /// The backlog idea of each open experiment that has one.
    claimed: BTreeMap<ExperimentId, i64>,
    /// The ideas that are yet to be marked as taken, and by which experiment.
    taken: Vec<(i64, ExperimentId)>,
    /// Those that are yet to be stored.
    plans: Vec<Plan>,
    latest_verdict: ExperimentId,
    /// How long the journal was when the database last caught up with it.
    synced_journal_bytes: Option<u64>,
    /// How many experiments there were when the evidence was last weighed.
    learned_up_to: usize,
    sync_again_at: Instant,
    learn_again_at: Instant,
    notes_again_at: Instant,
}

/// What the planner has written down.
#[derive(Clone)]
struct Plan {
    ideas: Vec<String>,
    lessons: Vec<String>,
}

impl Database {
    pub fn new(files: DatabaseFiles, store: Store, run: &str, categories: CategorySet, terminal: Terminal) -> Self {
        store.wait_at_most(PATIENCE);
        let now = Instant::now();
        let state = State {
            store,
            claimed: BTreeMap::new(),
            taken: Vec::new(),
            plans: Vec::new(),
            latest_verdict: ExperimentId::default(),
            synced_journal_bytes: None,
            learned_up_to: 0,
            sync_again_at: now,
            learn_again_at: now,
            notes_again_at: now,
        };
        Self { files, run: run.into(), categories, terminal, state: Mutex::new(state) }
    }

    pub(super) fn follow(&self, events: &[Event]) -> Result<()> {
        let mut state = locked(&self.state);
        let mut has_verdict = false;
        for event in events {
            match event {
                Event::Launched(launch) => state.claimed.extend(launch.idea.as_ref().map(|idea| (launch.id, idea.id))),
                Event::Finished(finish) => {
                    let id = finish.experiment.id;
                    let was_tried = finish.experiment.is_informative() || finish.resumes;
                    let idea = state.claimed.remove(&id).filter(|_| was_tried);
                    state.taken.extend(idea.map(|idea| (idea, id)));
                    has_verdict = true;
                    state.latest_verdict = id;
                }
                _ => {}
            }
        }
        if has_verdict { self.catch_up(&mut state) } else { Ok(()) }
    }

    /// Catches up at once, whatever that costs.
    pub(super) fn finish(&self) -> Result<()> {
        let mut state = locked(&self.state);
        let now = Instant::now();
        state.sync_again_at = now;
        state.learn_again_at = now;
        state.notes_again_at = now;
        self.catch_up(&mut state)
    }

    /// Reads the database, up to date if it can be written. If it cannot even be read, an empty one stands in.
    pub fn read<T>(&self, query: impl Fn(&Store) -> Result<T>) -> Result<T> {
        let mut state = locked(&self.state);
        // The follower, or the brief of another worker of the batch, has usually just caught up.
        let is_level = self.files.exists() && state.synced_journal_bytes == Some(self.journal_bytes());
        if !is_level {
            // The follower reports a failure.
            let _ = self.catch_up(&mut state);
        }
        query(&state.store).or_else(|_| query(&Store::in_memory()?))
    }

    /// A `stale` idea counts as taken by the latest experiment, so that it stays on record.
    pub fn file_plan(&self, ideas: Vec<String>, lessons: Vec<String>, stale: &[i64]) {
        let mut state = locked(&self.state);
        let waiting = state.store.backlog().unwrap_or_default();
        let latest = state.latest_verdict;
        state.taken.extend(waiting.iter().filter(|idea| stale.contains(&idea.id)).map(|idea| (idea.id, latest)));
        state.plans.push(Plan { ideas, lessons });
        // If it fails, the follower says so and tries again.
        let _ = self.catch_up(&mut state);
    }

    pub fn backlog(&self) -> Vec<Idea> {
        locked(&self.state).store.backlog().unwrap_or_default()
    }

    fn catch_up(&self, state: &mut State) -> Result<()> {
        anyhow::ensure!(Instant::now() >= state.sync_again_at, "maze.db is locked or damaged");
        let journal_bytes = self.journal_bytes();
        self.sync_and_learn(state).inspect_err(|_| state.sync_again_at = Instant::now() + PAUSE_AFTER_FAILURE)?;
        state.synced_journal_bytes = Some(journal_bytes);
        Ok(())
    }

    fn journal_bytes(&self) -> u64 {
        self.files.folders.journal().metadata().map_or(0, |journal| journal.len())
    }

    fn sync_and_learn(&self, state: &mut State) -> Result<()> {
        if !self.files.exists() || state.store.is_stand_in() {
            // The old connection must close first, or it would take the new database's side files with it.
            state.store = self.files.stand_in()?;
            state.store = self.files.open()?;
            state.store.wait_at_most(PATIENCE);
        }
        let synced = self.files.sync(&mut state.store)?;
        synced.warnings.into_iter().for_each(|warning| self.terminal.warn(warning));
        while let Some(&(idea, experiment)) = state.taken.last() {
            state.store.take_idea(idea, experiment)?;
            state.taken.pop();
        }
        while let Some(Plan { ideas, lessons }) = state.plans.first().cloned() {
            state.store.add_ideas(&ideas, crate::now())?;
            let observed = lessons.into_iter().map(|lesson| (state.latest_verdict, lesson)).collect();
            state.store.observe(observed, crate::now())?;
            state.plans.remove(0);
        }
        let started = Instant::now();
        if started >= state.learn_again_at && synced.experiments != state.learned_up_to {
            state.store.take_observations(crate::now())?;
            for change in state.store.settle_insights(self.categories.clone())? {
                self.terminal.note(change);
            }
            state.learned_up_to = synced.experiments;
            state.learn_again_at = started + started.elapsed() * REST_FACTOR;
        }
        if started >= state.notes_again_at
            && let Some(digest) = state.store.digest(&self.run)?
        {
            let advisor = Advisor::new(&digest.segment, &self.categories, &self.files.detectors);
            let sentence = Summary::of(&digest, state.store.timeline(&self.run)?, true).sentence();
            notes::write(&self.files.folders, &digest, &sentence, &advisor, state.store.backlog()?)?;
            state.notes_again_at = started + NOTES_INTERVAL;
        }
        Ok(())
    }
}
