//! Tells apart benchmarks that share a name, and gives each a name of its own.

use std::collections::{HashMap, HashSet};

use super::mention::{Mention, Row, as_metric_name};

/// All that is known of which benchmark a row is. It is the same in every run.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub group: Vec<String>,
    pub subject: String,
    pub parameters: Vec<String>,
    /// Counts from 1 among those that have all the rest in common.
    number: usize,
}

impl Identity {
    /// With the `depth` innermost parts of its group.
    fn spelled(&self, depth: usize) -> String {
        let group = &self.group[self.group.len().saturating_sub(depth)..];
        let parts = group.iter().chain([&self.subject]).chain(&self.parameters).filter(|part| !part.is_empty());
        as_metric_name(&Vec::from_iter(parts.map(String::as_str)).join("."))
    }

    pub fn spellings(&self) -> Vec<String> {
        (0..=self.group.len()).map(|depth| self.spelled(depth)).collect()
    }

    pub fn full_name(&self) -> String {
        format!("{}#{}", self.spelled(usize::MAX), self.number)
    }

    pub fn differs_only_in_number_from(&self, other: &Self) -> bool {
        self.group == other.group && self.parameters == other.parameters
    }
}

/// The benchmarks that one stream has given so far.
#[derive(Default)]
pub struct Identities {
    /// How many there were of each, under the identity of the first.
    counts: HashMap<Identity, usize>,
    latest: HashMap<Vec<String>, Identity>,
}

impl Identities {
    pub fn note(&mut self, result: &Mention, row: &Row) {
        let first = Identity {
            group: row.group.clone(),
            subject: as_metric_name(&result.subject.join(".")),
            parameters: row.parameters.clone(),
            number: 1,
        };
        let count = self.counts.entry(first.clone()).or_default();
        if *count == 0 || !row.is_repeat {
            *count += 1;
        }
        self.latest.insert(result.subject.clone(), Identity { number: *count, ..first });
    }

    /// A number is about the latest benchmark of its subject, which may have had the line before.
    pub fn of(&self, mention: &Mention) -> Option<&Identity> {
        self.latest.get(&mention.subject)
    }
}

/// A name for each of some benchmarks that share a subject, with no more of their groups than tells them apart.
pub fn names(namesakes: &[&Identity]) -> Vec<String> {
    if let [only] = namesakes {
        return vec![only.subject.clone()];
    }
    let distinct = |depth: usize| HashSet::<String>::from_iter(namesakes.iter().map(|one| one.spelled(depth))).len();
    let deepest = namesakes.iter().map(|one| one.group.len()).max().unwrap_or_default();
    let most = distinct(deepest);
    let depth = (0..deepest).find(|&depth| distinct(depth) == most).unwrap_or(deepest);
    let mut uses = HashMap::<String, usize>::new();
    namesakes.iter().for_each(|one| *uses.entry(one.spelled(depth)).or_default() += 1);
    let name = |one: &&Identity| match one.spelled(depth) {
        shared if uses[&shared] > 1 => format!("{shared}#{}", one.number),
        own => own,
    };
    namesakes.iter().map(name).collect()
}
