//! Which categories and techniques suit a project: gradient boosting is no advice for someone training a language model.

use std::collections::BTreeSet;

use super::CategorySet;
use super::rules::{Kind, Rules};
use crate::knowledge::toolkit::Toolkit;

/// One technique may be a misread description. Two show a kind of project.
const FEWEST_TECHNIQUES: usize = 2;
/// In a long log even two may be, so a kind must also reach one part in this many of the best shown kind's count.
const LEAD_FACTOR: usize = 4;

/// What is known about a project.
pub struct Fit<'a> {
    pub set: &'a CategorySet,
    pub toolkit: &'a Toolkit,
    pub metric: &'a str,
    /// The techniques that its log names.
    pub tried: BTreeSet<&'a str>,
}

impl Fit<'_> {
    /// The user's own categories always suit.
    pub fn suits(&self, category: &str) -> bool {
        let is_custom = matches!(self.set, CategorySet::Custom(_));
        let Some((_, category)) = self.set.built_in(category).filter(|_| !is_custom) else { return true };
        let holds = |condition: &&str| match condition.strip_prefix("not ") {
            Some(kind) => !self.is_of_kind(kind),
            None => self.is_of_kind(condition),
        };
        category.conditions.is_empty() || category.conditions.iter().any(holds)
    }

    /// A category's techniques that are known to suit the project, and that neither its log nor its imports name.
    pub fn untried(&self, category: &str) -> Vec<&'static str> {
        self.untried_of_kinds(category, |rules, kind| self.shows(rules, kind))
    }

    /// Like [`Self::untried`], but with those that may suit too. That is a listing, and no advice.
    pub fn untried_unless_ruled_out(&self, category: &str) -> Vec<&'static str> {
        self.untried_of_kinds(category, |rules, kind| {
            let mut alternatives =
                rules.kinds.iter().filter(|other| other.is_about_languages == kind.is_about_languages);
            let is_known = kind.is_about_languages && !self.toolkit.languages.is_empty();
            self.shows(rules, kind) || !(is_known || alternatives.any(|other| self.shows(rules, other)))
        })
    }

    fn untried_of_kinds(&self, category: &str, admits: impl Fn(&Rules, &Kind) -> bool) -> Vec<&'static str> {
        let Some((rules, category)) = self.set.built_in(category) else { return Vec::new() };
        let is_used = |technique: &str| self.tried.contains(technique) || self.toolkit.uses(technique);
        let is_open = |technique: &&str| {
            let mut kinds = rules.kinds.iter().filter(|kind| kind.techniques.contains(technique));
            let mut packages = rules.packages.iter().filter(|(_, techniques)| techniques.contains(technique));
            let mut covering =
                rules.covered_by.iter().filter(|(name, _)| name == technique).flat_map(|(_, others)| others);
            !is_used(technique)
                && !covering.any(|other| is_used(other))
                && kinds.all(|kind| admits(rules, kind))
                && packages.all(|(package, _)| self.toolkit.offers(package))
        };
        category.techniques.iter().copied().filter(is_open).collect()
    }

    pub fn is_of_kind(&self, name: &str) -> bool {
        self.set.rules().any(|rules| rules.kinds.iter().any(|kind| kind.name == name && self.shows(rules, kind)))
    }

    fn shows(&self, rules: &Rules, kind: &Kind) -> bool {
        let in_metric =
            |sign: &str| self.metric.split(['_', '-', '/', ' ']).any(|word| word.eq_ignore_ascii_case(sign));
        if kind.signs.iter().any(|sign| self.toolkit.uses(sign) || in_metric(sign)) {
            return true;
        }
        // What the files are written in is a fact, which the words of a log cannot outweigh.
        if kind.is_about_languages && !self.toolkit.languages.is_empty() {
            return false;
        }
        let count = |kind: &Kind| self.tried.iter().filter(|technique| kind.techniques.contains(*technique)).count();
        let (shown, most) = (count(kind), || rules.kinds.iter().map(count).max().unwrap_or(0));
        shown >= FEWEST_TECHNIQUES && LEAD_FACTOR * shown >= most().min(kind.techniques.len())
    }
}
