//! Groups kept changes for review, and writes about each group.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::gate::Pairs;
use crate::model::metric::{Metric, share};
use crate::{stats, text};

/// One commit of the golden path.
#[derive(Clone, Debug)]
pub struct Step {
    pub order: usize,
    pub commit: String,
    pub message: String,
    pub files: BTreeSet<PathBuf>,
}

impl Step {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// Steps that touch the same file, directly or through another step, end up together. Earlier groups come first.
pub fn group_by_files(steps: Vec<Step>) -> Vec<Vec<Step>> {
    let mut groups: Vec<Vec<Step>> = Vec::new();
    for step in steps {
        let overlaps = |group: &mut Vec<Step>| group.iter().any(|other| !other.files.is_disjoint(&step.files));
        let mut joined: Vec<Step> = groups.extract_if(.., overlaps).flatten().collect();
        joined.push(step);
        joined.sort_by_key(|step| step.order);
        groups.push(joined);
    }
    groups.sort_by_key(|group| group[0].order);
    groups
}

/// A few words for a branch name: a lone change's subject, or else the first file.
pub fn slug(steps: &[Step]) -> String {
    let file = || {
        steps
            .iter()
            .flat_map(|step| &step.files)
            .find_map(|file| file.file_stem())
            .unwrap_or_default()
            .to_string_lossy()
    };
    let source = if let [only] = steps { only.subject().to_lowercase() } else { file().to_lowercase() };
    let words: Vec<_> = source
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..20).contains(&word.len()))
        .take(5)
        .collect();
    if words.is_empty() { "changes".into() } else { words.join("-") }
}

/// What the group does to the metric on its own.
pub fn effect(metric: &Metric, pairs: &Pairs) -> String {
    if pairs.after.is_empty() {
        return "could not be measured".into();
    }
    let [before, after] = [&pairs.before, &pairs.after].map(|costs| metric.direction.cost(stats::tidy_mean(costs)));
    let gain = pairs.gain();
    let change = if gain.margin > 0.0 && gain.value.abs() <= gain.margin {
        "within noise".into()
    } else {
        text::change(share(gain.value, before))
    };
    format!("{} {} -> {} ({change})", metric.name, text::number(before), text::number(after))
}

pub fn pull_request(steps: &[Step], metric: &Metric, pairs: &Pairs, faults: &[String], base: &str) -> String {
    let title = if let [only] = steps {
        only.subject().into()
    } else {
        format!("Improve {} with {}", metric.name, text::count(steps.len(), "change"))
    };
    let mut page =
        format!("# {}\n\nOn its own, against `{base}`: {}.\n", text::markdown(&title), effect(metric, pairs));
    if !pairs.after.is_empty() {
        let (runs, gain) = (pairs.after.len(), pairs.gain());
        page += &format!(
            "The gain is {gain} (95% interval), from {runs} interleaved runs of each side in clean checkouts.\n"
        );
        if gain.value <= gain.margin {
            page += "\nIt shows no gain alone. It was kept for what it adds to the other branches, so merge it with them or not at all.\n";
        }
    }
    page.extend(faults.iter().map(|fault| format!("\n**Fault:** {}\n", text::markdown(&text::gist(fault)))));
    page += "\n## Changes, each with its gain during the search\n\n";
    for step in steps {
        let result = step.message.lines().skip(1).find(|line| line.contains(" -> ") && line.ends_with(')'));
        page += &format!(
            "- {}{}\n",
            text::markdown(step.subject()),
            result.map(|line| format!(". {line}")).unwrap_or_default()
        );
    }
    let files: BTreeSet<_> =
        steps.iter().flat_map(|step| &step.files).map(|file| text::markdown(&file.to_string_lossy())).collect();
    page + &format!("\nFiles: {}\n", text::some_of(&Vec::from_iter(files), 20))
}
