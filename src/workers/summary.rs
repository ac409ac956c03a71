//! Picks the lines that matter out of a worker's output, in bounded memory.

use maze_core::formats::output::Stream;
use maze_core::knowledge::insights::parse_id;
use maze_core::text;

const MAX_LINE: usize = 300;
const MAX_OBSERVED: usize = 3;
const MAX_USED: usize = 20;
pub const MAX_IDEAS: usize = 8;
const MAX_PLAN: usize = 600;
/// What starts the lines that are meant for maze.
pub const LABELS: [&str; 7] = ["DESCRIPTION", "CATEGORY", "FOLLOW-UP", "INSIGHT", "USED", "IDEA", "PROBE"];

/// What a worker says about its change: a description, and the insights that it found or used.
#[derive(Default)]
pub struct WorkerSummary {
    /// Its `DESCRIPTION:`, `CATEGORY:` and `FOLLOW-UP:` lines: the last of each.
    pub declared: Option<String>,
    pub category: Option<String>,
    pub follow_up: Option<String>,
    /// A planner's `IDEA:` lines.
    pub ideas: Vec<String>,
    /// It said `PROBE: yes`.
    pub wants_probe: bool,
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
        if LABELS.iter().any(|label| lines.contains(label)) {
            text::printable(lines).lines().for_each(|line| self.read_labelled(line));
        }
        let is_for_maze = |line: &&str| LABELS.iter().any(|label| labelled(line, label).is_some());
        let last = if stream == Stream::Stdout { &mut self.last_on_stdout } else { &mut self.last_on_stderr };
        *last = lines.rsplit(['\n', '\r']).filter(|line| !is_for_maze(line)).find_map(tidy).or(last.take());
    }

    fn read_labelled(&mut self, line: &str) {
        let said = |label, most| {
            labelled(line, label)
                .map(|words| text::clip(&text::one_line(words), most))
                .filter(|words| !words.is_empty())
        };
        let optional = |label, most| said(label, most).filter(|words| !is_nothing(words));
        self.declared = said("DESCRIPTION", MAX_LINE).or(self.declared.take());
        self.category = optional("CATEGORY", MAX_LINE).or(self.category.take());
        self.follow_up = optional("FOLLOW-UP", MAX_PLAN).or(self.follow_up.take());
        self.wants_probe |= said("PROBE", MAX_LINE).is_some_and(|words| words.to_lowercase().starts_with("yes"));
        add_new(&mut self.ideas, optional("IDEA", MAX_PLAN).filter(|idea| !idea.starts_with("<category>")), MAX_IDEAS);
        add_new(&mut self.observed, optional("INSIGHT", MAX_LINE), MAX_OBSERVED);
        let words = labelled(line, "USED").into_iter().flat_map(|ids| ids.split(|c: char| !c.is_alphanumeric()));
        add_new(&mut self.used, words.filter(|word| word.starts_with(['p', 'P'])).filter_map(parse_id), MAX_USED);
    }

    /// A further turn need not repeat what an earlier one said.
    pub fn after(self, mut earlier: Self) -> Self {
        add_new(&mut earlier.observed, self.observed, MAX_OBSERVED);
        add_new(&mut earlier.used, self.used, MAX_USED);
        Self {
            declared: self.declared.or(earlier.declared),
            category: self.category.or(earlier.category),
            follow_up: self.follow_up.or(earlier.follow_up),
            wants_probe: self.wants_probe,
            ..earlier
        }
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
