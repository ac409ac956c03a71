//! Picks the lines that matter out of a worker's output, in bounded memory.

use maze_core::formats::output::Stream;
use maze_core::knowledge::insights::parse_id;
use maze_core::text;

const MAX_LINE: usize = 300;
const MAX_OBSERVED: usize = 3;
const MAX_USED: usize = 20;

/// What a worker says about its change: a description, and the insights that it found or used.
#[derive(Default)]
pub struct WorkerSummary {
    declared: Option<String>,
    last_on_stdout: Option<String>,
    last_on_stderr: Option<String>,
    /// Its first few `INSIGHT:` lines, and the ids on its `USED:` lines.
    pub observed: Vec<String>,
    pub used: Vec<String>,
}

impl WorkerSummary {
    /// What a model's reply says.
    pub fn of(reply: &str) -> Self {
        let mut summary = Self::default();
        summary.read(reply, Stream::Stdout);
        summary
    }

    pub fn read(&mut self, lines: &str, stream: Stream) {
        let tidy = |line: &str| Some(text::clip(&text::one_line(line), MAX_LINE)).filter(|line| !line.is_empty());
        if lines.contains("DESCRIPTION") {
            let declared = text::printable(lines).lines().rev().find_map(|line| tidy(labelled(line, "DESCRIPTION")?));
            self.declared = declared.or(self.declared.take());
        }
        if lines.contains("INSIGHT") || lines.contains("USED") {
            for line in text::printable(lines).lines() {
                let lesson = labelled(line, "INSIGHT").and_then(tidy).filter(|lesson| !is_nothing(lesson));
                add_new(&mut self.observed, lesson, MAX_OBSERVED);
                let words =
                    labelled(line, "USED").into_iter().flat_map(|ids| ids.split(|c: char| !c.is_alphanumeric()));
                add_new(
                    &mut self.used,
                    words.filter(|word| word.starts_with(['p', 'P'])).filter_map(parse_id),
                    MAX_USED,
                );
            }
        }
        let is_for_maze =
            |line: &&str| ["DESCRIPTION", "INSIGHT", "USED"].iter().any(|label| labelled(line, label).is_some());
        let last = if stream == Stream::Stdout { &mut self.last_on_stdout } else { &mut self.last_on_stderr };
        *last = lines.rsplit(['\n', '\r']).filter(|line| !is_for_maze(line)).find_map(tidy).or(last.take());
    }

    /// The last line of each stream.
    pub fn last_words(&self) -> Option<String> {
        [&self.last_on_stdout, &self.last_on_stderr]
            .into_iter()
            .flatten()
            .cloned()
            .reduce(|out, err| format!("{out}\n{err}"))
    }

    /// Its `DESCRIPTION:` line, or else its last line.
    pub fn description(&self) -> Option<&str> {
        self.declared.as_deref().or(self.last_on_stdout.as_deref()).or(self.last_on_stderr.as_deref())
    }
}

/// Models fill in a line that they were told to leave out.
fn is_nothing(lesson: &str) -> bool {
    ["", "-", "none", "n/a", "nothing"].contains(&lesson.trim_matches(['.', '(', ')']).to_lowercase().as_str())
}

fn add_new(list: &mut Vec<String>, items: impl IntoIterator<Item = String>, limit: usize) {
    for item in items {
        if list.len() < limit && !list.contains(&item) {
            list.push(item);
        }
    }
}

/// The text after `LABEL:`, which models like to wrap in Markdown emphasis.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim();
    let line = line.strip_prefix('`').map_or(line, |quoted| quoted.trim_end_matches('`'));
    let after = line.trim_start_matches([' ', '*', '-', '#']).strip_prefix(label)?;
    let text = after.trim_start_matches('*').strip_prefix(':')?.trim_start_matches('*').trim();
    // A worker that echoes its brief repeats the placeholder.
    Some(text).filter(|text| {
        !(text.starts_with('<') && text.ends_with('>') && text.matches('<').count() == 1 && !text.contains('='))
    })
}
