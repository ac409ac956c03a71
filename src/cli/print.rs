//! Output that survives a closed pipe, and the pieces that several commands print.

use std::io::Write;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use console::{Style, Term, style, truncate_str};
use maze_core::model::experiment::{Experiment, Reason, Status, Usage};
use maze_core::search::Notice;
use maze_core::text;
use serde::Serialize;

use crate::workers::judge::JudgeTally;

/// A result. A reader that has gone away, as `head` does, is no error.
pub fn out(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stdout(), "{}", text.as_ref());
}

/// Progress.
pub fn aside(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", text.as_ref());
}

pub fn warning(message: &str) {
    aside(format!("{} {}", style("warning:").for_stderr().yellow().bold(), text::printable(message)));
}

pub fn error(message: &str) {
    aside(format!("{} {}", style("error:").for_stderr().red().bold(), text::printable(message)));
}

pub fn notice(notice: &Notice) {
    match notice {
        Notice::Note(message) => aside(text::printable(message)),
        Notice::Warning(message) => warning(message),
    }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    out(serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Prints `value` for programs or `text` for people.
pub fn either(as_json: bool, value: &impl Serialize, text: impl AsRef<str>) -> Result<()> {
    if as_json {
        return json(value);
    }
    out(text);
    Ok(())
}

pub fn heading(title: &str) {
    out(format!("\n{}", style(title).bold()));
}

/// A labelled line. Further lines of the value are indented to match.
pub fn field(label: &str, value: impl AsRef<str>) {
    out(format!("{} {}", style(format!("{label:<12}")).dim(), value.as_ref().replace('\n', &format!("\n{:13}", ""))));
}

/// Cuts a line to the terminal's width. Piped output is never cut.
pub fn fit(line: &str) -> String {
    columns().map_or(line.into(), |width| truncate_str(line, width, "…").into_owned())
}

/// The terminal's width, if there is a terminal and it gives a believable one.
pub fn columns() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, width)| width.into()).filter(|&width| width > 20)
}

/// Aligns cells under their titles. A title that starts with `>` is aligned to the right.
pub fn table(titles: &[&str], rows: &[Vec<String>]) {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(titles.iter().map(|title| style(title.trim_start_matches('>')).dim())).add_rows(rows);
    for (column, title) in table.column_iter_mut().zip(titles) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if title.starts_with('>') { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.lines().for_each(|line| out(fit(line.trim_end())));
}

pub fn outcome_style(experiment: &Experiment) -> Style {
    match experiment.status {
        Status::Keep => Style::new().green().bold(),
        Status::Crash => Style::new().red(),
        Status::Discard if experiment.is_refused() => Style::new().magenta().bold(),
        Status::Discard => Style::new().dim(),
    }
}

/// Such as "#7 keep (improved)".
pub fn verdict(experiment: &Experiment) -> String {
    let outcome = outcome_style(experiment).apply_to(format!("{} ({})", experiment.status, experiment.outcome()));
    format!("#{} {outcome}", experiment.id)
}

pub fn value(value: Option<f64>) -> String {
    value.map_or_else(|| "-".into(), text::number)
}

/// One finished experiment, with the cause when it is not plain from the number.
pub fn result_line(experiment: &Experiment) -> String {
    let outcome = outcome_style(experiment).apply_to(format!("{:<7} {:<13}", experiment.status, experiment.outcome()));
    let Experiment { id, category, description, .. } = experiment;
    let mut line =
        format!("{:>5} {outcome} {:>10}  {category:<15} {description}", format!("#{id}"), value(experiment.value));
    line.extend(experiment.side_line().map(|first| format!("  (side line of #{first})")));
    let is_surprise = experiment.is_refused()
        || (experiment.status == Status::Crash && experiment.reason != Some(Reason::Interrupted));
    if let Some(detail) = experiment.detail.as_ref().filter(|_| is_surprise) {
        line += &format!("  ({})", text::gist(&detail.why));
    }
    line
}

/// Warns of the items that a judge never answered usably.
pub fn unanswered(tally: &JudgeTally, noun: &str, fate: &str) {
    if let Some(fault) = tally.fault.as_ref().filter(|_| tally.unanswered > 0) {
        warning(&format!("{} {fate}, because {fault}. Run again to retry them", text::count(tally.unanswered, noun)));
    }
}

/// Tokens and cost, if any model was used.
pub fn usage(usage: Usage) {
    if let Some(cost) = usage.in_words() {
        field("Cost", cost);
    }
}
