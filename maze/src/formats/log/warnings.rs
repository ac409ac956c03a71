//! What the reader had to skip or guess, kept short.

use std::fmt::Display;

use crate::text;

const LIMIT: usize = 10;

#[derive(Default)]
pub struct Warnings {
    shown: Vec<String>,
    total: usize,
    status_words: Vec<String>,
    missing_metric: Option<String>,
}

impl Warnings {
    pub fn at(&mut self, line: usize, cause: impl Display) {
        self.total += 1;
        if self.total <= LIMIT {
            self.shown.push(format!("line {line}: {cause}"));
        }
    }

    pub fn skipped(&mut self, line: usize, cause: &str, content: &str) {
        self.at(line, format_args!("skipped, {cause}: \"{}\"", excerpt(content)));
    }

    pub fn half_written(&mut self, line: usize) {
        self.shown.push(format!("line {line}: looks half written, so it is left until it is complete"));
    }

    pub fn unknown_status(&mut self, word: &str) {
        if self.status_words.len() <= LIMIT {
            let word = excerpt(word).to_lowercase();
            if !self.status_words.contains(&word) {
                self.status_words.push(word);
            }
        }
    }

    pub fn kept_without(&mut self, metric: &str) {
        self.missing_metric.get_or_insert_with(|| excerpt(metric));
    }

    pub fn finish(mut self) -> Vec<String> {
        if self.total > LIMIT {
            self.shown.push(format!("{} more like these", self.total - LIMIT));
        }
        // These name no line and no count, so that each stays the same warning as the log grows.
        self.shown.extend(self.status_words.iter().enumerate().map(|(index, word)| match word.as_str() {
            _ if index == LIMIT => "further unknown statuses count as discard too".into(),
            "" => "rows without a status count as discard".into(),
            word => format!("the unknown status \"{word}\" counts as discard. Write keep, discard or crash"),
        }));
        let lacking =
            |metric| format!("some kept rows have no {metric}, so they cannot be the best. See `maze history`");
        self.shown.extend(self.missing_metric.map(lacking));
        self.shown
    }
}

pub fn excerpt(content: &str) -> String {
    text::one_line(&text::clip(content, 60))
}
