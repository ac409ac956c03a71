//! What a long run does besides searching: hooks, the notes file, and checking that the night is not being wasted.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use maze_core::files::{self, Durability};
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::digest::Note;
use maze_core::text;
use tokio_util::sync::CancellationToken;

use super::Coordinator;
use crate::git::branch_name;
use crate::measure::blindness::BLIND;
use crate::process::Job;

const NOTES_INTERVAL: Duration = Duration::from_secs(1);
const HOOK_TIMEOUT: Duration = Duration::from_secs(60);
/// With only ties so far, a blind benchmark gets a warning after this many, and stops the run after that many.
const TIES_BEFORE_WARNING: usize = 3;
const TIES_BEFORE_STOPPING: usize = 12;

impl Coordinator {
    /// A hook that fails gets a warning, and never stops the run. Text reaches it in variables, never in its command.
    pub(super) async fn run_hook(&self, event: &str, command: Option<&String>, message: &str) {
        let Some(command) = command else { return };
        let (champion, log) = (self.champion(), self.project.folders().readable().join(format!("hook-{event}.log")));
        let description = self.ledger.borrow().digest.segment.best.as_ref().map(|best| best.description.clone());
        let job = Job::shell(command, &self.project.folder, log, HOOK_TIMEOUT)
            .env("MAZE_EVENT", event)
            .env("MAZE_MESSAGE", text::one_line(message))
            .env("MAZE_RUN", &self.run)
            .env("MAZE_BRANCH", branch_name(&self.run))
            .env("MAZE_METRIC", self.project.settings.metric().name)
            .env("MAZE_ID", champion.id.to_string())
            .env("MAZE_VALUE", text::number(champion.value))
            .env("MAZE_COMMIT", champion.commit)
            .env("MAZE_DESCRIPTION", description.unwrap_or_default());
        // The hook at the end also runs after Ctrl-C.
        match job.run(&CancellationToken::new()).await {
            Ok(outcome) if outcome.succeeded() => {}
            Ok(outcome) => self.warn(format!("hooks.{event} {}", outcome.explain())),
            Err(error) => self.warn(format!("hooks.{event} could not run: {error:#}")),
        }
    }

    /// Nobody reads the notes several times a second, however quick the experiments are.
    pub(super) fn refresh_notes(&self) -> Result<()> {
        let age = self.notes_path().metadata().ok().and_then(|notes| notes.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age < NOTES_INTERVAL) { Ok(()) } else { self.write_notes() }
    }

    fn notes_path(&self) -> PathBuf {
        self.project.folders().readable().join("notes.md")
    }

    pub(super) fn write_notes(&self) -> Result<()> {
        let ledger = self.ledger.borrow();
        let (segment, categories) = (&ledger.digest.segment, ledger.categories());
        let advisor = Advisor::new(segment, &categories, &self.project.settings.detectors);
        let line = |note: &Note| format!("#{} {} ({})", note.id, note.description, note.result());
        let barren = segment.scoreboard().into_iter().filter(|score| score.kept == 0 && score.tried >= 3);
        let dead_ends = (advisor.avoid.iter().map(|retired| format!("{}: {}", retired.technique, retired.why)))
            .chain(barren.map(|score| format!("{}: nothing kept in {} attempts", score.category, score.tried)))
            .chain(segment.refusals.iter().map(|note| format!("{}: {}", line(note), note.why)));
        let fresh = advisor
            .ranking()
            .into_iter()
            .take(4)
            .map(|name| advisor.suggestion(&name))
            .filter(|next| !next.untried.is_empty());
        let untried = (ledger.store.backlog()?.into_iter().take(10).map(|idea| idea.text))
            .chain(fresh.map(|next| format!("{}: {}", next.category, next.untried.join(", "))));
        let sections: [(&str, Vec<String>); 3] = [
            ("Wins", segment.wins.iter().map(line).collect()),
            ("Dead ends", dead_ends.collect()),
            ("Untried ideas", untried.collect()),
        ];
        let mut notes = format!(
            "# Run {}\n\n{}. maze rewrites this file; add to it with `maze insight` and `maze idea`.\n",
            self.run,
            ledger.digest.sentence()
        );
        for (title, lines) in sections {
            let list: String = lines.iter().map(|line| format!("- {}\n", text::markdown(line))).collect();
            notes += &format!("\n## {title}\n\n{}", if list.is_empty() { "None yet.\n" } else { &list });
        }
        std::fs::create_dir_all(self.project.folders().readable())?;
        Ok(files::replace(&self.notes_path(), notes.as_bytes(), Durability::Cached)?)
    }

    /// When every candidate scores exactly as the baseline does, finds out whether the benchmark sees them at all.
    pub(super) async fn check_benchmark_sees_changes(&self) -> Result<()> {
        let (screened, ties) = (self.segment().screened, self.segment().screened_as_baseline);
        if ties < screened || ties < TIES_BEFORE_WARNING {
            return Ok(());
        }
        if self.benchmark_is_blind.get().is_none() {
            let (champion, sd) = (self.champion(), self.segment().gate.sd());
            let is_blind = self.bench.is_blind(&super::cid(&champion.commit), champion.value, sd).await?;
            self.benchmark_is_blind.set(Some(is_blind));
            if is_blind {
                self.warn(format!("every candidate scored exactly as the baseline did, and {BLIND}"));
            }
        }
        if self.benchmark_is_blind.get() == Some(true) && ties >= TIES_BEFORE_STOPPING && self.spent_budget().is_none()
        {
            bail!("{ties} candidates scored exactly as the baseline did, and {BLIND}. Check with `maze doctor`");
        }
        Ok(())
    }
}
