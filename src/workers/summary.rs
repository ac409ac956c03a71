//! Picks the lines that matter out of a worker's output, in bounded memory.

use maze_core::formats::output::Stream;
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::insights::parse_id;
use maze_core::model::event::Category;
use maze_core::model::experiment::Usage;
use maze_core::text;

const MAX_LINE: usize = 300;
const MAX_OBSERVED: usize = 3;
const MAX_USED: usize = 20;
pub const MAX_IDEAS: usize = 8;
const MAX_PLAN: usize = 600;
const MAX_HANDOVER: usize = 1200;
pub const MAX_CATEGORIES: usize = 12;
const MAX_CATEGORY_NAME: usize = 40;
const MAX_STALE: usize = 100;
/// What starts the lines that are meant for maze.
pub const LABELS: [&str; 10] =
    ["DESCRIPTION", "CATEGORY", "FOLLOW-UP", "HANDOVER", "INSIGHT", "USED", "USAGE", "IDEA", "STALE", "PROBE"];

/// What a worker says about its change: a description, and the insights that it found or used.
#[derive(Default)]
pub struct WorkerSummary {
    /// Its `DESCRIPTION:`, `CATEGORY:`, `FOLLOW-UP:` and `HANDOVER:` lines: the last of each.
    pub declared: Option<String>,
    pub category: Option<String>,
    pub follow_up: Option<String>,
    pub handover: Option<String>,
    /// The sum of its `USAGE:` lines. Only a command's are believed.
    pub usage: Usage,
    /// A planner's `IDEA:` and `CATEGORY:` lines, and the ids on its `STALE:` lines.
    pub ideas: Vec<String>,
    pub categories: Vec<Category>,
    pub stale: Vec<i64>,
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
        self.handover = optional("HANDOVER", MAX_HANDOVER).or(self.handover.take());
        self.usage += labelled(line, "USAGE").map(read_usage).unwrap_or_default();
        let category = optional("CATEGORY", MAX_PLAN).and_then(|words| read_category(&words));
        let is_new = |new: &Category| self.categories.iter().all(|known| known.name != new.name);
        let category = category.filter(is_new);
        add_new(&mut self.categories, category, MAX_CATEGORIES);
        let numbers = labelled(line, "STALE").into_iter().flat_map(|ids| ids.split(|c: char| !c.is_ascii_digit()));
        add_new(&mut self.stale, numbers.filter_map(|number| number.parse().ok()), MAX_STALE);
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
            handover: self.handover.or(earlier.handover),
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

/// Reads `tokens=1200 usd=0.04`.
fn read_usage(words: &str) -> Usage {
    let amount = |name: &str| {
        let number = words.split([' ', ',']).find_map(|word| word.strip_prefix(name)?.strip_prefix('='))?;
        number.parse::<f64>().ok().filter(|amount| amount.is_finite() && *amount >= 0.0)
    };
    Usage { tokens: amount("tokens").unwrap_or_default() as u64, usd: amount("usd") }
}

/// Reads `name: what it covers`.
fn read_category(words: &str) -> Option<Category> {
    let (name, covers) = words.split_once(':')?;
    let name = name.trim_matches([' ', '*', '`']).to_lowercase().replace(' ', "-");
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let is_usable = is_plain && name.len() <= MAX_CATEGORY_NAME && CategorySet::custom([&*name].into_iter()).is_ok();
    is_usable.then(|| Category { name, covers: covers.trim().into() })
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>, limit: usize) {
    for item in items {
        if list.len() < limit && !list.contains(&item) {
            list.push(item);
        }
    }
}

/// The text after `LABEL:`, which models like to wrap in Markdown emphasis.
pub fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim();
    let line = line.strip_prefix('`').map_or(line, |quoted| quoted.trim_end_matches('`'));
    let after = line.trim_start_matches([' ', '*', '-', '#']).strip_prefix(label)?;
    let text = after.trim_start_matches('*').strip_prefix(':')?.trim_start_matches('*').trim();
    // A worker that echoes its brief repeats the placeholder.
    Some(text).filter(|text| {
        !(text.starts_with('<') && text.ends_with('>') && text.matches('<').count() == 1 && !text.contains('='))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_lines_add_up_and_nonsense_costs_nothing() {
        let said =
            "USAGE: tokens=1200 usd=0.25\nUSAGE: usd=0.5, tokens=3\nUSAGE: tokens=-4 usd=nan\nUSAGE: tool [flags]";
        assert_eq!(WorkerSummary::of(said).usage, Usage { tokens: 1203, usd: Some(0.75) });
    }

    #[test]
    fn a_planners_categories_get_plain_names_and_each_counts_once() {
        let said = "CATEGORY: **Range matching**: a: b\nCATEGORY: range-matching: again\nCATEGORY: <name>: <covers>\n\
            CATEGORY: baseline: taken\nCATEGORY: bare";
        let category = Category { name: "range-matching".into(), covers: "a: b".into() };
        assert_eq!(WorkerSummary::of(said).categories, [category]);
    }
}
