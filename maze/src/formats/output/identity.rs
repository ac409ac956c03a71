//! Tells apart benchmarks that share a name, and gives each a name of its own.

use std::collections::{HashMap, HashSet};

use super::mention::{Row, as_metric_name};

/// What is known of a benchmark once all the others have been seen.
#[derive(Clone)]
pub struct Identity {
    /// Its row's name, with as much else as tells it from its namesakes.
    pub name: String,
    /// Its row's name alone.
    pub row_name: String,
    /// With more and more of its group, for a glob to fit.
    pub spellings: Vec<String>,
}

/// The benchmarks whose rows have one name, in the order in which they came.
#[derive(Default)]
pub struct Namesakes {
    rows: Vec<Row>,
    pub times_printed: usize,
}

impl Namesakes {
    pub fn add(&mut self, row: &Row) {
        self.times_printed += 1;
        let is_alike = |last: &Row| last.group == row.group && last.parameters == row.parameters;
        let is_same_benchmark = row.is_repeat && self.rows.last().is_some_and(is_alike);
        if !is_same_benchmark {
            self.rows.push(row.clone());
        }
    }

    /// The place of the latest among them.
    pub fn latest(&self) -> usize {
        self.rows.len().saturating_sub(1)
    }

    pub fn identities(&self, row_name: &str) -> Vec<Identity> {
        let identity = |(row, name): (&Row, String)| {
            let spellings = (0..=row.group.len()).map(|depth| spelled(row_name, row, depth)).collect();
            Identity { name, row_name: row_name.into(), spellings }
        };
        self.rows.iter().zip(self.names(row_name)).map(identity).collect()
    }

    /// With no more of their groups than tells them apart.
    fn names(&self, row_name: &str) -> Vec<String> {
        if self.rows.len() == 1 {
            return vec![row_name.into()];
        }
        let names_at = |depth: usize| Vec::from_iter(self.rows.iter().map(|row| spelled(row_name, row, depth)));
        let distinct_at = |depth: usize| HashSet::<String>::from_iter(names_at(depth)).len();
        let deepest = self.rows.iter().map(|row| row.group.len()).max().unwrap_or_default();
        let most = distinct_at(deepest);
        let depth = (0..deepest).find(|&depth| distinct_at(depth) == most).unwrap_or(deepest);
        numbered_where_alike(names_at(depth))
    }
}

/// With its parameters, and the `depth` innermost parts of its group.
fn spelled(row_name: &str, row: &Row, depth: usize) -> String {
    let group = row.group[row.group.len().saturating_sub(depth)..].iter().map(String::as_str);
    let parts = group.chain([row_name]).chain(row.parameters.iter().map(String::as_str));
    as_metric_name(&Vec::from_iter(parts.filter(|part| !part.is_empty())).join("."))
}

fn numbered_where_alike(mut names: Vec<String>) -> Vec<String> {
    let mut places = HashMap::<String, Vec<usize>>::new();
    for (at, name) in names.iter().enumerate() {
        places.entry(name.clone()).or_default().push(at);
    }
    for alike in places.into_values().filter(|alike| alike.len() > 1) {
        for (number, at) in (1..).zip(alike) {
            names[at] += &format!("#{number}");
        }
    }
    names
}
