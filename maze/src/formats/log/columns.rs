//! Tells what each column of a table is for, from its name and its first cells.

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::numbers::{is_number, is_placeholder};
use super::words::{self, rank};
use crate::formats::units;
use crate::text::lists;

pub const OWN_COLUMNS: [(&str, Role); 7] = [
    ("status", Role::Status),
    ("description", Role::Description),
    ("category", Role::Category),
    ("id", Role::Id),
    ("parent", Role::Parent),
    ("run", Role::Run),
    ("reason", Role::Reason),
];

/// A longer name with one of these, such as `keep_or_revert`, may be the status too.
const STATUS_WORDS: &str = "status decision verdict outcome kept keep accepted promoted merged adopted improved better";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Commit,
    Status,
    /// A second status column, which only tells whether the run worked.
    Health,
    Description,
    Category,
    /// Names the metric of each row, whose value is in a column such as `value`.
    MetricName,
    Id,
    Parent,
    Run,
    Reason,
    Counter,
    Timestamp,
    Number,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub role: Role,
    /// A first cell, which shows how the column is written.
    pub example: String,
    /// The first unit in the column. Cells in other units are converted to it.
    pub unit: Option<String>,
}

impl Column {
    pub fn new(name: &str, role: Role) -> Self {
        Self { name: words::clean(name), role, example: String::new(), unit: None }
    }

    /// A cell's value in the column's own unit. `None` when the two units cannot be compared.
    pub fn in_own_unit(&mut self, value: f64, unit: Option<String>) -> Option<f64> {
        let Some(unit) = unit else { return Some(value) };
        if unit == "%" && self.example.parse().is_ok_and(|first: f64| first > 0.0 && first < 1.0) {
            return Some(value / 100.0);
        }
        units::convert(value, &unit, self.unit.get_or_insert_with(|| unit.clone()))
    }

    /// The words for yes and no, if this status column holds only those.
    pub fn flags(&self) -> Option<[&'static str; 2]> {
        let pairs = [
            ["1", "0"],
            ["true", "false"],
            ["True", "False"],
            ["TRUE", "FALSE"],
            ["yes", "no"],
            ["Yes", "No"],
            ["y", "n"],
            ["Y", "N"],
        ];
        let by_name = self.example.is_empty() && lists("accepted kept", &words::key(&self.name));
        let word = self.example.split(' ').next().unwrap_or_default();
        let is_flag = word == self.example || self.example[word.len()..].starts_with(" (");
        pairs.into_iter().find(|pair| by_name || (is_flag && pair.contains(&word)))
    }
}

/// How many of the usual kinds of column these names hold.
pub fn familiar_names(names: &Cells) -> usize {
    let keys: Vec<_> = names.iter().filter(|name| name.len() < 40).map(|name| words::key(name)).collect();
    let kinds =
        [words::COMMIT, words::STATUS, words::DESCRIPTION, words::COUNTER, words::TIMESTAMP, words::GENERIC_METRIC];
    let is_metric = |key: &String| key.split('_').count() <= 3 && words::direction_of(key).is_some();
    kinds.iter().filter(|kind| keys.iter().any(|key| lists(kind, key))).count()
        + usize::from(keys.iter().any(is_metric))
}

pub fn assign(names: &Cells, sample: &[Cells]) -> Vec<Column> {
    let keys: Vec<_> = names.iter().map(|name| words::key(name)).collect();
    let mut columns: Vec<_> =
        names.iter().map(|name| Column::new(name.trim_matches(['*', '`']), Role::Number)).collect();
    // In maze's own layout position decides, so that a metric may have any name.
    if let Some(own) = keys.len().checked_sub(OWN_COLUMNS.len()).filter(|&own| own > 1 && keys[0] == "commit")
        && keys[own..].iter().eq(OWN_COLUMNS.iter().map(|(name, _)| name))
    {
        columns[0].role = Role::Commit;
        // Its stars are a glob's, and not Markdown's.
        columns[1] = Column::new(&names[1], Role::Number);
        columns[own..].iter_mut().zip(OWN_COLUMNS).for_each(|(column, (_, role))| column.role = role);
        return columns;
    }
    let cells = |index: usize| {
        sample.iter().filter_map(move |row| row.get(index)).map(AsRef::as_ref).filter(|cell: &&str| !cell.is_empty())
    };
    let count = |index: usize, test: &dyn Fn(&str) -> bool| cells(index).filter(|cell| test(cell)).count();
    let is_text =
        |index: usize| count(index, &|cell| !is_number(cell) && !is_placeholder(cell)) > count(index, &is_number);
    let named = |list: &str| {
        (0..keys.len()).filter_map(|index| Some((rank(list, &keys[index])?, index))).min().map(|(_, index)| index)
    };
    let starts_with_verdict = |cell: &str| {
        words::is_verdict(cell) || cell.split_once(['(', ':']).is_some_and(|(head, _)| words::is_verdict(head.trim()))
    };
    let status_score = |index: usize| {
        let verdicts = count(index, &starts_with_verdict);
        let known = count(index, &|cell| words::outcome(cell).is_some());
        let is_numeric = count(index, &is_number) > known;
        let is_flag = lists("kept keep accepted accept promoted", &keys[index]);
        match rank(words::STATUS, &keys[index]) {
            Some(rank) if !is_numeric || rank == 0 => {
                Some((verdicts.max(if is_flag { known } else { 0 }), known, usize::MAX - rank))
            }
            // A row that was undone may say so in place of its commit.
            _ if [words::COMMIT, "description"].iter().any(|list| lists(list, &keys[index])) => None,
            _ => {
                let is_named_alike = words::has_part(&keys[index], STATUS_WORDS);
                let is_mostly_known = known.saturating_sub(count(index, &is_number)) * 2 > sample.len();
                (is_mostly_known && (verdicts > 0 || is_named_alike)).then_some((verdicts, 0, 0))
            }
        }
    };
    let status = (0..keys.len()).filter_map(|index| Some((status_score(index)?, index))).max().map(|(_, index)| index);
    let is_pass_or_fail = |index: usize| {
        let is_word = |cell: &str| ["pass", "fail"].iter().any(|start| cell.to_lowercase().starts_with(start));
        count(index, &|cell| is_word(cell) && words::outcome(cell).is_some()) * 2 > sample.len()
    };
    // A note such as `4 threads` reads as a number with a unit.
    let is_only_a_number = |cell: &str| is_number(cell) && !cell.contains(' ');
    // Other logs have a status, a description and a category too, but only maze writes the rest.
    let only_mazes = &OWN_COLUMNS[3..];
    let is_own = only_mazes.iter().all(|(name, _)| named(name).is_some());
    for (index, column) in columns.iter_mut().enumerate() {
        let key = keys[index].as_str();
        let is_duration = key == "time"
            && !is_text(index)
            && count(index, &|cell| cell.parse().is_ok_and(|time: f64| time > 1e9)) == 0;
        column.example = words::clean(cells(index).next().unwrap_or_default());
        column.role = match only_mazes.iter().find(|(name, _)| is_own && *name == key) {
            Some((_, role)) => *role,
            None if Some(index) == status => Role::Status,
            None if key == "status" => Role::Health,
            None if status.is_none() && is_pass_or_fail(index) => Role::Health,
            None if lists(words::METRIC_NAME, key) && is_text(index) => Role::MetricName,
            None if Some(index) == named(words::COMMIT) => Role::Commit,
            None if key == words::CATEGORY => Role::Category,
            None if lists(words::TIMESTAMP, key) && !is_duration => Role::Timestamp,
            None if is_text(index) || (lists(words::DESCRIPTION, key) && count(index, &is_only_a_number) == 0) => {
                Role::Other
            }
            None if lists(words::COUNTER, key) || column.name == "#" => Role::Counter,
            None if column.name.is_empty() || lists("parent parent_id parent_commit branch", key) => Role::Other,
            None => Role::Number,
        };
    }
    let is_free = |index: usize| {
        (columns[index].role == Role::Other && keys[index] != "branch")
            || (columns[index].role == Role::Number && keys[index] == "description")
    };
    let description = (0..keys.len()).filter(|&index| is_free(index)).min_by_key(|&index| {
        let length: usize = cells(index).map(str::len).sum();
        (rank(words::DESCRIPTION, &keys[index]).unwrap_or(usize::MAX), usize::MAX - length)
    });
    if let Some(index) = description {
        columns[index].role = Role::Description;
    }
    columns
}
