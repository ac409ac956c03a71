//! What `maze init` asks on a terminal. Elsewhere every question goes unanswered.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use maze_core::formats::output::{Offer, as_metric_name};
use maze_core::model::metric::Direction;

use crate::cli::flags::parse_direction;
use crate::cli::print;

const USUAL_DOLLARS: f64 = 50.0;
const SUBSCRIPTION: &str = "Claude Code reports API prices even on a subscription, where nothing is charged";

#[derive(Clone, Copy)]
pub struct DollarLimit(pub Option<f64>);

fn can_ask() -> bool {
    std::io::stdin().is_terminal()
}

pub fn ask(question: &str) -> Result<Option<String>> {
    if !can_ask() {
        return Ok(None);
    }
    let _ = write!(std::io::stderr(), "{question} ");
    let answer = std::io::stdin().lines().next().transpose()?;
    Ok(answer.map(|answer| answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}

pub fn parse_dollars(text: &str) -> Result<DollarLimit, String> {
    match text.trim_start_matches('$').parse::<f64>() {
        Ok(dollars) if dollars.is_finite() && dollars > 0.0 => Ok(DollarLimit(Some(dollars))),
        _ if text.eq_ignore_ascii_case("none") => Ok(DollarLimit(None)),
        _ => Err("give an amount above 0, such as 50, or `none`".into()),
    }
}

/// Without an answer there is a limit, since a night that ends early is better than a bill that nobody expected.
pub fn dollars_for_claude() -> Result<Option<f64>> {
    if !can_ask() {
        print::out(format!("A run stops at ${USUAL_DOLLARS}. {SUBSCRIPTION}: on one, remove `usd` from maze.toml."));
        return Ok(Some(USUAL_DOLLARS));
    }
    let mut preface = SUBSCRIPTION.to_owned();
    loop {
        let question =
            format!("{preface}.\nStop a run at how many dollars? (none for a subscription) [{USUAL_DOLLARS}]");
        match ask(&question)?.as_deref().map(parse_dollars) {
            None => return Ok(Some(USUAL_DOLLARS)),
            Some(Ok(DollarLimit(chosen))) => return Ok(chosen),
            Some(Err(advice)) => preface = format!("Please {advice}"),
        }
    }
}

/// The answer may be a name, or the number of one of the `choices`.
pub fn metric(choices: &[Offer]) -> Result<Option<String>> {
    let names = Vec::from_iter(choices.iter().filter_map(|offer| Some((offer.name.as_ref()?, offer.amount()))));
    let menu: String =
        (1..).zip(&names).map(|(number, (name, amount))| format!("{number:>4}. {name} ({amount})\n")).collect();
    let answer = ask(&format!("{menu}Which metric should improve? (wall_s is the command's own time)"))?;
    let numbered = answer.as_ref().and_then(|answer| names.get(answer.parse::<usize>().ok()?.checked_sub(1)?));
    Ok(numbered.map(|(name, _)| name.to_string()).or(answer.as_deref().map(as_metric_name)))
}

pub fn direction(metric: &str) -> Result<Option<Direction>> {
    while let Some(answer) = ask(&format!("Is lower or higher {metric} better?"))? {
        if let Ok(direction) = parse_direction(&answer.to_lowercase()) {
            return Ok(Some(direction));
        }
    }
    Ok(None)
}

pub fn edit(suggested: Vec<String>) -> Result<Vec<String>> {
    let hint =
        if suggested.is_empty() { "(such as: train.py src/)".into() } else { format!("[{}]", suggested.join(" ")) };
    let answer = ask(&format!("Which files may workers change? {}", maze_core::text::one_line(&hint)))?;
    Ok(answer.and_then(|answer| shlex::split(&answer)).unwrap_or(suggested))
}
