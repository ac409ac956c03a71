//! What a run shows while it goes: a live panel on a terminal, plain lines anywhere else.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use maze_core::knowledge::digest::Digest;
use maze_core::model::event::Event;
use maze_core::model::experiment::ExperimentId;
use maze_core::search::Notice;
use maze_core::summary::{Summary, Timeline};
use maze_core::text;

use super::print;
use crate::engine::{Request, signals};
use crate::publish::{Board, Terminal, Update};
use crate::settings::{Budget, Settings};

const MOST_WORKER_LINES: usize = 16;
const TICK: Duration = Duration::from_millis(120);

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

    fn start(show: impl FnMut(Update) + Send + 'static) -> Self {
        let (terminal, updates) = Terminal::new();
        let print_all = move || updates.iter().take_while(|update| !matches!(update, Update::End)).for_each(show);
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
    /// Each worker's line, with the experiment on it, to know when its clock starts again.
    workers: Vec<(ProgressBar, Option<ExperimentId>)>,
    standing: ProgressBar,
    board: Board,
    budget: Budget,
    json: bool,
}

impl Panel {
    fn new(settings: &Settings, json: bool) -> Self {
        let (lines, started, time) = (MultiProgress::new(), Instant::now(), settings.budget.time);
        let time_left = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let left = time.map(|limit| text::duration(limit.saturating_sub(started.elapsed()).as_secs_f64()));
            let _ = out.write_str(&left.map(|left| format!("{left} left  ")).unwrap_or_default());
        };
        let line = |template: &str| {
            let look = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = lines.add(ProgressBar::new_spinner().with_style(look.with_key("time_left", time_left)));
            if !bar.is_hidden() {
                bar.enable_steady_tick(TICK);
            }
            bar
        };
        let worker_line =
            |number| (line(&format!("{{spinner:.cyan}} worker {number:<2} {{elapsed:>3.dim}} {{wide_msg}}")), None);
        let workers = (0..settings.worker_count().min(MOST_WORKER_LINES)).map(worker_line).collect();
        let standing = line("  {time_left:.dim}{wide_msg}");
        Self { workers, standing, board: Board::default(), budget: settings.budget.clone(), json, lines }
    }

    fn show(&mut self, update: Update) {
        match update {
            Update::Events(events) => {
                events.iter().for_each(|event| self.show_event(event));
                self.show_workers();
            }
            Update::Standing { digest, proposals } => self.standing.set_message(self.standing_line(&digest, proposals)),
            Update::Notice(notice) => self.lines.suspend(|| tell(&notice)),
            Update::End => {}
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
            let current = status.map(|status| status.id);
            if current != *shown {
                *shown = current;
                line.reset_elapsed();
            }
            line.set_message(match status {
                Some(status) => {
                    format!("#{:<4} {:<10} {:<15} {}", status.id, status.phase, status.category, status.description)
                }
                None => style("idle").for_stderr().dim().to_string(),
            });
        }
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
        [best, experiments, usd].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
