//! What stood between a change and the branch. Settings can change between runs, so this goes by what each keep met.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::event::{Finish, SegmentStart};
use crate::text;

const HOW_TO_ADD_CHECKS: &str = "Set benchmark.checks in maze.toml to a command that runs your tests";

/// A test of whether a change is right, apart from its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Safeguard {
    #[strum(to_string = "the checks")]
    Checks,
    /// A program that is only timed, and has no checks, must print what the baseline prints.
    #[strum(to_string = "the same output as the baseline")]
    BaselineOutput,
    #[strum(to_string = "same_output")]
    SameOutput,
    #[strum(to_string = "the holdout")]
    Holdout,
    #[strum(to_string = "the reviewer")]
    Reviewer,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Coverage {
    pub by: Safeguard,
    /// How many of the run's keeps passed it.
    pub keeps: usize,
}

/// A fold over one run's events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checked {
    keeps: usize,
    keeps_that_met_nothing: usize,
    keeps_that_passed: BTreeMap<Safeguard, usize>,
    /// Whether the run began on a branch with keeps that its journal knows nothing of.
    has_unrecorded_keeps: bool,
    /// What the next keep would meet. `None` until there is a baseline.
    current: Option<Setup>,
}

/// Which of these safeguards an experiment met. Unlike the others, they can be added or removed with no new baseline.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Met {
    pub checks: bool,
    pub same_output: bool,
    pub reviewer: bool,
}

/// The safeguards that are in force.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Setup {
    has_same_output: bool,
    has_reviewer: bool,
    has_checks: bool,
    has_holdout: bool,
    has_fixed_output: bool,
}

impl Setup {
    fn safeguards(self) -> BTreeSet<Safeguard> {
        let mut safeguards = BTreeSet::new();
        if self.has_checks {
            safeguards.insert(Safeguard::Checks);
        } else if self.has_fixed_output && !self.has_same_output {
            safeguards.insert(Safeguard::BaselineOutput);
        }
        if self.has_same_output {
            safeguards.insert(Safeguard::SameOutput);
        }
        if self.has_reviewer {
            safeguards.insert(Safeguard::Reviewer);
        }
        if self.has_holdout {
            safeguards.insert(Safeguard::Holdout);
        }
        safeguards
    }
}

impl Checked {
    pub(super) fn add_baseline(&mut self, finish: &Finish, start: &SegmentStart, met: Met) {
        if self.current.is_none() {
            self.has_unrecorded_keeps = finish.experiment.commit != start.head.as_str();
        }
        self.current = Some(Setup {
            has_checks: met.checks,
            has_same_output: met.same_output,
            // No baseline is reviewed, so it says nothing about the reviewer.
            has_reviewer: self.current.is_some_and(|setup| setup.has_reviewer),
            has_holdout: start.conditions.holdout.is_some(),
            has_fixed_output: start.answer.is_some(),
        });
    }

    pub(super) fn set(&mut self, met: Met) {
        if let Some(current) = &mut self.current {
            current.has_checks = met.checks;
            current.has_same_output = met.same_output;
            current.has_reviewer = met.reviewer;
        }
    }

    pub(super) fn add_keep(&mut self, met: Met) {
        // Without the setting, it is the benchmark's own output that was compared.
        let compares_benchmark =
            self.current.is_some_and(|setup| setup.has_fixed_output && !setup.has_same_output && !met.checks);
        self.set(Met { same_output: met.same_output && !compares_benchmark, ..met });
        let passed = self.current.map(Setup::safeguards).unwrap_or_default();
        self.keeps += 1;
        self.keeps_that_met_nothing += usize::from(passed.is_empty());
        for safeguard in passed {
            *self.keeps_that_passed.entry(safeguard).or_default() += 1;
        }
    }

    /// Until something is kept, it lists what a change would have to pass.
    pub fn coverage(&self) -> Vec<Coverage> {
        if self.keeps == 0 {
            let awaiting = self.current.map(Setup::safeguards).unwrap_or_default();
            return awaiting.into_iter().map(|by| Coverage { by, keeps: 0 }).collect();
        }
        self.keeps_that_passed.iter().map(|(&by, &keeps)| Coverage { by, keeps }).collect()
    }

    /// `None` for a log that maze did not measure, of whose checks it knows nothing.
    pub fn in_words(&self, verify_command: &str) -> Option<String> {
        let current = self.current?;
        let share = |keeps: usize| match keeps == self.keeps {
            true => String::new(),
            false => format!(" for {keeps} of {}", text::count(self.keeps, "keep")),
        };
        let mut parts = Vec::from_iter(self.coverage().iter().map(|it| format!("{}{}", it.by, share(it.keeps))));
        let has_gap = parts.is_empty() || self.keeps_that_met_nothing > 0;
        if has_gap {
            parts.push(format!("nothing{}", share(self.keeps_that_met_nothing)));
        }
        let mut words = parts.join(", ");
        if self.has_unrecorded_keeps {
            words += ". There is no record of what checked the branch's earlier commits";
        }
        if has_gap && !current.has_checks {
            words += &format!(". {HOW_TO_ADD_CHECKS}");
        } else if has_gap && !self.keeps_that_passed.contains_key(&Safeguard::Checks) {
            words += &format!(". The checks came later; run them on the best with: {verify_command}");
        }
        Some(words)
    }
}
