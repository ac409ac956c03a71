//! Shows a run: each verdict as it comes, and on a terminal a line for each worker and one for the standing.

use std::time::{Duration, Instant};

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use maze_core::knowledge::digest::Digest;
use maze_core::model::event::Event;
use maze_core::model::experiment::{ExperimentId, Phase, in_seconds};
use maze_core::summary::{Summary, Timeline};
use maze_core::text;

use super::print;
use crate::folders::Folders;
use crate::publish::{Board, Update, WorkerStatus};
use crate::settings::{Budget, Settings};

const MOST_WORKER_LINES: usize = 16;
const TICK: Duration = Duration::from_millis(120);

/// Its lines clear themselves when it is dropped.
pub struct Panel {
    lines: MultiProgress,
    /// Each worker's line, with the experiment and the phase on it, to know when its clock starts again.
    workers: Vec<(ProgressBar, Option<(ExperimentId, Phase)>)>,
    footer: ProgressBar,
    /// The best, the cost and the budget, as of the last verdict.
    standing: String,
    folders: Option<Folders>,
    board: Board,
    budget: Budget,
    json: bool,
}

impl Panel {
    pub fn new(settings: &Settings, json: bool) -> Self {
        let lines = MultiProgress::new();
        let started = Instant::now();
        let time = settings.budget.time;
        let clock = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let left = time.map(|limit| format!(", {} left", whole_seconds(limit.saturating_sub(started.elapsed()))));
            let _ = write!(out, "{} so far{}", whole_seconds(started.elapsed()), left.unwrap_or_default());
        };
        let time_in_phase = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&whole_seconds(state.elapsed()));
        };
        let line = |template: &str| {
            let look = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
            let look = look.with_key("clock", clock).with_key("time_in_phase", time_in_phase);
            let bar = lines.add(ProgressBar::new_spinner().with_style(look));
            if !bar.is_hidden() {
                bar.enable_steady_tick(TICK);
            }
            bar
        };
        let worker_line = |number| {
            (line(&format!("{{spinner:.cyan}} worker {number:<2} {{time_in_phase:>7.dim}} {{wide_msg}}")), None)
        };
        let workers = (0..settings.worker_count().min(MOST_WORKER_LINES)).map(worker_line).collect();
        let footer = line("  {clock:.dim}  {wide_msg}");
        let budget = settings.budget.clone();
        Self { workers, footer, standing: String::new(), folders: None, board: Board::default(), budget, json, lines }
    }

    pub fn show(&mut self, update: Update) {
        match update {
            Update::Opened(folders) => self.folders = Some(folders),
            Update::Events(events) => events.iter().for_each(|event| self.show_event(event)),
            Update::Standing { digest, proposals } => self.standing = self.standing_line(&digest, proposals),
            Update::Notice(notice) => self.lines.suspend(|| print::notice(&notice)),
            Update::Silence | Update::End => {}
        }
        // Without a terminal, nobody would see what is read from the logs.
        if !self.lines.is_hidden() {
            self.show_workers();
            self.show_footer();
        }
    }

    fn show_event(&mut self, event: &Event) {
        self.board.apply(event);
        if let Event::Finished(finish) = event {
            let line = print::result_line(&finish.experiment);
            self.lines.suspend(|| if self.json { print::aside(line) } else { print::out(line) });
        }
    }

    fn show_workers(&mut self) {
        for (number, (line, shown)) in self.workers.iter_mut().enumerate() {
            let status = self.board.workers.iter().rfind(|status| status.worker == number);
            let current = status.map(|status| (status.id, status.phase));
            if current != *shown {
                *shown = current;
                line.reset_elapsed();
            }
            line.set_message(match status {
                Some(status @ WorkerStatus { id, phase, category, description, .. }) => {
                    let action = self.folders.as_ref().and_then(|folders| status.latest_action(folders));
                    format!("#{id:<4} {phase:<10} {category:<15} {}", action.as_ref().unwrap_or(description))
                }
                None => style("idle").for_stderr().dim().to_string(),
            });
        }
    }

    fn show_footer(&self) {
        self.footer.set_message(match &self.board.waiting {
            Some(outage) => {
                let left = in_seconds((outage.gives_up_at - crate::now()).max(0));
                format!("waiting for an outage to end, and giving up in {}", text::duration(left))
            }
            None => self.standing.clone(),
        });
    }

    fn standing_line(&self, digest: &Digest, proposals: u64) -> String {
        let budget = &self.budget;
        let best = Summary::of(digest, Timeline::default(), true).headline().map(|total| {
            let words = total.result.words();
            let best = format!("best {} {}", total.metric.name, words.after);
            format!("{} ({})", style(best).for_stderr().bold(), words.change)
        });
        let experiments = budget
            .experiments
            .map(|limit| text::count(limit.saturating_sub(proposals) as usize, "experiment") + " left");
        let usd = budget.usd.map(|limit| format!("${:.2} left", (limit - digest.usage.usd.unwrap_or(0.0)).max(0.0)));
        let cost = digest.usage.usd.map_or("cost unknown".into(), |usd| format!("${usd:.2} spent"));
        [best, experiments, Some(cost), usd].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// Fractions of a second would flicker.
fn whole_seconds(length: Duration) -> String {
    text::duration(length.as_secs() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_panel_gives_the_cost_so_far_or_says_that_it_is_unknown() {
        let panel = Panel::new(&Settings::default(), false);
        let mut digest = Digest::default();
        assert_eq!(panel.standing_line(&digest, 0), "cost unknown");
        digest.usage.usd = Some(1.5);
        assert_eq!(panel.standing_line(&digest, 0), "$1.50 spent");
    }
}
