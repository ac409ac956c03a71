//! Reads results that give a time for each iteration, then a range and percentiles, which may wrap onto a second line.
//!
//! That is mitata's layout. Its numbers do not stand under their titles, so they are matched by their order.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;

use super::cells;
use super::mention::{Mention, Row};
use super::quantity::{self, Quantity};
use crate::text::pattern;

#[derive(Default)]
pub struct MitataRows {
    /// The header's percentiles, once there has been one.
    percentiles: Option<Vec<String>>,
    group: Vec<String>,
    /// The latest row, and the percentiles that it has yet to give.
    name: String,
    awaited: VecDeque<String>,
}

impl MitataRows {
    /// `None` for a line that belongs to no such row.
    pub fn read(&mut self, line: &str) -> Option<Vec<Mention>> {
        static ROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S.*?) +([0-9][0-9.,']* \pL+/iter)(.*)"));
        if line.starts_with("benchmark ") && line.contains("(min … max)") {
            let percentiles = line.split(' ').filter(|word| cells::is_percentile(word));
            self.percentiles = Some(percentiles.map(String::from).collect());
            self.group.clear();
            return Some(Vec::new());
        }
        let percentiles = self.percentiles.as_ref()?;
        if let Some(group) = line.strip_prefix("• ") {
            self.group = vec![group.into()];
            return Some(Vec::new());
        }
        if line.starts_with(' ') && line.contains(" … ") {
            return Some(self.statistics(line));
        }
        let found = ROW.captures(line).filter(|found| !found[1].ends_with(':'))?;
        self.name = found[1].into();
        self.awaited = percentiles.iter().cloned().collect();
        let row = Row { group: self.group.clone(), ..Row::default() };
        let mut mentions = vec![Mention::new(&[&self.name], "avg", time(&found[2])).result(row)];
        mentions.extend(self.statistics(&found[3]));
        Some(mentions)
    }

    fn statistics(&mut self, text: &str) -> Vec<Mention> {
        static STATISTIC: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\(([^()]*) … ([^()]*)\)|[0-9][0-9.,']* +[pnµμum]?s\b"));
        let mut mentions = Vec::new();
        for found in STATISTIC.captures_iter(text) {
            // The lines after the last percentile are about memory.
            if self.awaited.is_empty() {
                break;
            }
            let mention = |measure: &str, text: &str| Mention::new(&[&self.name], measure, time(text));
            match found.get(1).zip(found.get(2)) {
                Some((min, max)) => mentions.extend([mention("min", min.as_str()), mention("max", max.as_str())]),
                None => mentions.extend(self.awaited.pop_front().map(|title| mention(&title, &found[0]))),
            }
        }
        mentions
    }
}

fn time(text: &str) -> Option<Quantity> {
    let plain = Vec::from_iter(text.split_whitespace()).join(" ").replace('\'', "");
    quantity::leading_with_thousands(&plain).map(|(quantity, _)| quantity)
}
