//! What a run shows while it goes: a live panel on a terminal, plain lines anywhere else.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use maze_core::knowledge::digest::Digest;
use maze_core::text;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::print;
use crate::coordinator::{Request, Update, WorkerStatus};
use crate::error;
use crate::settings::{Budget, Settings};

const MOST_WORKER_LINES: usize = 16;
const TICK: Duration = Duration::from_millis(120);

pub struct Live {
    panel: MultiProgress,
    workers: Vec<ProgressBar>,
    standing: ProgressBar,
    /// The experiment on each worker's line, to know when its clock starts again.
    shown: RefCell<Vec<Option<i64>>>,
    budget: Budget,
    /// Whether stdout is kept for the final JSON.
    json: bool,
}

impl Live {
    pub fn new(settings: &Settings, json: bool) -> Self {
        let panel = MultiProgress::new();
        let (started, time) = (Instant::now(), settings.budget.time);
        let time_left = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let left = time.map(|limit| text::duration(limit.saturating_sub(started.elapsed()).as_secs_f64()));
            let _ = out.write_str(&left.map(|left| format!("{left} left  ")).unwrap_or_default());
        };
        let line = |template: &str| {
            let look = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = panel.add(ProgressBar::new_spinner().with_style(look.with_key("time_left", time_left)));
            if !bar.is_hidden() {
                bar.enable_steady_tick(TICK);
            }
            bar
        };
        let count = settings.worker_count().min(MOST_WORKER_LINES);
        let workers = (0..count)
            .map(|slot| line(&format!("{{spinner:.cyan}} worker {slot:<2} {{elapsed:>3.dim}} {{wide_msg}}")))
            .collect();
        let standing = line("  {time_left:.dim}{wide_msg}");
        Self { workers, standing, shown: RefCell::new(vec![None; count]), budget: settings.budget.clone(), json, panel }
    }

    /// Only notes and warnings, for commands that run no workers.
    pub fn without_panel() -> Rc<Self> {
        let (panel, standing) = (MultiProgress::new(), ProgressBar::hidden());
        Rc::new(Self {
            panel,
            workers: Vec::new(),
            standing,
            shown: RefCell::default(),
            budget: Budget::default(),
            json: true,
        })
    }

    /// Asks the coordinator to report here, and to stop on Ctrl-C.
    pub fn request(self: &Rc<Self>, run: &str) -> Result<Request> {
        let live = self.clone();
        Ok(Request {
            run: run.into(),
            onto: None,
            cancel: self.cancel_on_signal()?,
            report: Box::new(move |update| live.update(update)),
        })
    }

    fn update(&self, update: Update) {
        match update {
            Update::Result(_) if self.workers.is_empty() => {}
            Update::Result(experiment) => {
                let line = print::result_line(experiment);
                self.panel.suspend(|| if self.json { print::aside(line) } else { print::out(line) });
            }
            Update::Note(message) => self.panel.suspend(|| print::aside(text::printable(&message))),
            Update::Warning(message) => self.panel.suspend(|| print::warning(&message)),
            Update::Workers(statuses) => self.show_workers(statuses),
            Update::Standing { digest, proposals } => self.standing.set_message(self.standing_line(digest, proposals)),
        }
    }

    pub fn close(&self) {
        self.workers.iter().chain([&self.standing]).for_each(ProgressBar::finish_and_clear);
    }

    fn show_workers(&self, statuses: &[WorkerStatus]) {
        for (slot, (line, shown)) in self.workers.iter().zip(self.shown.borrow_mut().iter_mut()).enumerate() {
            let status = statuses.iter().rfind(|status| status.worker == slot);
            if std::mem::replace(shown, status.map(|status| status.id)) != *shown {
                line.reset_elapsed();
            }
            line.set_message(status.map_or_else(
                || style("idle").for_stderr().dim().to_string(),
                |status| {
                    format!("#{:<4} {:<10} {:<15} {}", status.id, status.phase, status.category, status.description)
                },
            ));
        }
    }

    fn standing_line(&self, digest: &Digest, proposals: u64) -> String {
        let segment = &digest.segment;
        let best = segment.best_value().zip(segment.relative_gain()).map(|(value, gain)| {
            let best = format!("best {} {}", segment.metric.name, text::number(value));
            format!("{} ({})", style(best).for_stderr().bold(), text::change(gain))
        });
        let experiments = self
            .budget
            .experiments
            .map(|limit| format!("{} left", text::count(limit.saturating_sub(proposals) as usize, "experiment")));
        let usd =
            self.budget.usd.map(|limit| format!("${:.2} left", (limit - digest.usage.usd.unwrap_or(0.0)).max(0.0)));
        [best, experiments, usd].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// The first Ctrl-C or SIGTERM cancels the token. The second exits at once, and the supervisors clean up.
    pub fn cancel_on_signal(self: &Rc<Self>) -> Result<CancellationToken> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let cancel = CancellationToken::new();
        let (token, live) = (cancel.clone(), self.clone());
        tokio::task::spawn_local(async move {
            let mut next = async || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
            next().await;
            live.update(Update::Note(
                "Stopping. Press Ctrl-C again to quit at once; nothing is lost either way.".into(),
            ));
            token.cancel();
            next().await;
            live.close();
            std::process::exit(error::INTERRUPTED.into());
        });
        Ok(cancel)
    }
}
