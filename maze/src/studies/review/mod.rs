//! Says which kept changes still pay, and groups them for review.

mod pull_request;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use pull_request::Group;

use crate::formats::commit_message;
use crate::gate::Pairs;
use crate::model::before_after::BeforeAfter;
use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::model::size::Size;

/// A change no longer pays if it now gains clearly less than this share of what it was kept for, and perhaps nothing.
const SHARE_STILL_WORTH_HAVING: f64 = 0.5;

/// What becomes one commit of a branch for review: a keep, a member of a bundle, or a commit of the user's own.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// `None` for the user's own.
    pub id: Option<ExperimentId>,
    /// They are applied in order. All but the last are of keeps whose lines it rewrites, or of the tuner's earlier steps.
    pub commits: Vec<CommitId>,
    /// Those that have no line left.
    pub replaced: Vec<CommitId>,
    pub message: String,
    pub files: BTreeSet<PathBuf>,
    pub size: Size,
    pub is_tuned: bool,
    /// As a share of its parent's value. It is zero for a change that claims no gain.
    pub recorded_gain: f64,
    pub worth: Worth,
}

/// What measuring the result without a change has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Worth {
    /// There was no time, or the noise left it open.
    #[default]
    Unsettled,
    /// It claims no gain, so it was not measured.
    Untested,
    /// The rest does not apply or work without it.
    Needed,
    Pays(BeforeAfter),
    Needless,
}

impl Worth {
    /// `pairs` are of the result without the change, and then with it.
    pub fn of(pairs: &Pairs, recorded_gain: f64) -> Self {
        let result = pairs.result();
        let gain = result.gain();
        if !pairs.is_exact() && pairs.after.len() < Pairs::fewest(false) {
            Self::Unsettled
        } else if gain.value > gain.margin {
            Self::Pays(result)
        } else if gain.value + gain.margin <= SHARE_STILL_WORTH_HAVING * recorded_gain * result.before.abs() {
            Self::Needless
        } else {
            Self::Unsettled
        }
    }

    pub fn gain(self) -> Option<f64> {
        if let Self::Pays(result) = self { result.relative().or(Some(result.gain().value)) } else { None }
    }

    pub fn in_words(self) -> String {
        match self {
            Self::Unsettled => "not settled".into(),
            Self::Untested => "claims no gain".into(),
            Self::Needed => "needed by the rest".into(),
            Self::Pays(result) => result.words().change,
            Self::Needless => "no longer pays".into(),
        }
    }
}

impl Change {
    pub fn description(&self) -> &str {
        commit_message::description(&self.message)
    }

    /// Takes in an earlier change, which then has no commit of its own.
    pub fn absorb(&mut self, earlier: Self) {
        self.commits.splice(0..0, earlier.commits);
        self.replaced.extend(earlier.replaced);
        self.files.extend(earlier.files);
        self.recorded_gain += earlier.recorded_gain;
    }
}

/// The most rewarding first, and among equals the smallest.
pub fn by_gain<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<&'a Change> {
    let mut sorted = Vec::from_iter(changes);
    sorted.sort_by_key(|change| change.size.added + change.size.removed);
    sorted.sort_by(|a, b| b.worth.gain().unwrap_or(0.0).total_cmp(&a.worth.gain().unwrap_or(0.0)));
    sorted
}

/// The positions of changes that touch the same file, directly or through another. Earlier groups come first.
pub fn group_by_files(changes: &[Change]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (position, change) in changes.iter().enumerate() {
        let overlaps =
            |group: &mut Vec<usize>| group.iter().any(|&other| !changes[other].files.is_disjoint(&change.files));
        let mut joined: Vec<usize> = groups.extract_if(.., overlaps).flatten().chain([position]).collect();
        joined.sort_unstable();
        groups.push(joined);
    }
    groups.sort();
    groups
}

/// A few words for a branch name: a lone change's description, or else the first file.
pub fn slug(changes: &[Change]) -> String {
    let first_file = changes.iter().flat_map(|change| &change.files).find_map(|file| file.file_stem());
    let source = match changes {
        [only] => only.description().to_lowercase(),
        _ => first_file.unwrap_or_default().to_string_lossy().to_lowercase(),
    };
    let words: Vec<_> = source
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..20).contains(&word.len()))
        .take(5)
        .collect();
    if words.is_empty() { "changes".into() } else { words.join("-") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::scale::Value;

    #[test]
    fn a_change_is_needless_only_once_the_pairs_rule_out_half_of_its_recorded_gain() {
        let worth = |after: &[f64]| {
            let pairs = Pairs {
                before: vec![Value(100.0); after.len()],
                after: after.iter().copied().map(Value).collect(),
                ..Pairs::default()
            };
            Worth::of(&pairs, 0.04).in_words()
        };
        assert_eq!(
            [worth(&[100.0; 2]), worth(&[103.0; 2]), worth(&[99.0; 2])],
            ["no longer pays", "no longer pays", "1% better"]
        );
        assert_eq!(worth(&[100.5, 99.5, 100.2, 99.8, 100.0]), "no longer pays");
        assert_eq!([worth(&[105.0, 95.0, 102.0, 98.0, 100.0]), worth(&[100.1, 99.9])], ["not settled"; 2]);
    }
}
