//! What a run shows while it goes: a live panel on a terminal, plain lines anywhere else.

use std::sync::mpsc::RecvTimeoutError;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use maze_core::knowledge::digest::Digest;
use maze_core::model::event::Event;
use maze_core::model::experiment::{ExperimentId, Phase, in_seconds};
use maze_core::search::Notice;
use maze_core::summary::{Summary, Timeline};
use maze_core::text;

use super::print;
use crate::engine::{Request, signals};
use crate::folders::Folders;
use crate::publish::{Board, Terminal, Update, WorkerStatus};
use crate::settings::{Budget, Settings};

const MOST_WORKER_LINES: usize = 16;
const TICK: Duration = Duration::from_millis(120);
/// How often the workers' logs are read while the journal is silent.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// Prints on a thread of its own, so that a terminal that is paused holds nothing up. Dropping it waits for the last line.
pub struct Live {
    terminal: Terminal,
    printer: Option<JoinHandle<()>>,
}

impl Live {
    /// `json` says that stdout is kept for the final JSON.
    pub fn with_panel(settings: &Settings, json: bool) -> Self {
        let mut panel = Panel::new(settings, json);
        Self::start(move |update| panel.show(update))
    }

    /// Only notes and warnings, for commands that run no workers.
    pub fn without_panel() -> Self {
        Self::start(|update| {
            if let Update::Notice(notice) = update {
                tell(&notice);
            }
        })
    }

    fn start(mut show: impl FnMut(Update) + Send + 'static) -> Self {
        let (terminal, updates) = Terminal::new();
        let print_all = move || {
            loop {
                match updates.recv_timeout(LONGEST_SILENCE) {
                    Ok(Update::End) | Err(RecvTimeoutError::Disconnected) => break,
                    Ok(update) => show(update),
                    Err(RecvTimeoutError::Timeout) => show(Update::Silence),
                }
            }
        };
        Self { terminal, printer: Some(std::thread::spawn(print_all)) }
    }

    /// Asks the engine to report here, and to stop on Ctrl-C.
    pub fn request(&self, run: &str) -> Result<Request> {
        let cancel = signals::cancel_on_signal(self.terminal.clone())?;
        Ok(Request { run: run.into(), onto: None, cancel, terminal: self.terminal.clone() })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.terminal.send(Update::End);
        self.printer.take().map(JoinHandle::join);
    }
}

fn tell(notice: &Notice) {
    match notice {
        Notice::Note(message) => print::aside(text::printable(message)),
        Notice::Warning(message) => print::warning(message),
    }
}

/// Its lines clear themselves when it is dropped.
struct Panel {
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
    fn new(settings: &Settings, json: bool) -> Self {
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

    fn show(&mut self, update: Update) {
        match update {
            Update::Opened(folders) => self.folders = Some(folders),
            Update::Events(events) => events.iter().for_each(|event| self.show_event(event)),
            Update::Standing { digest, proposals } => self.standing = self.standing_line(&digest, proposals),
            Update::Notice(notice) => self.lines.suspend(|| tell(&notice)),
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
