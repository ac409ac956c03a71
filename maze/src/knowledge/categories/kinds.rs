//! The kind of model that a log's techniques show, which settles what the words of a description mean.

use std::collections::BTreeSet;

use super::rules::{Kind, ML};

/// One technique may be a misread description. Two show a kind of model.
const FEWEST_TECHNIQUES: usize = 2;
/// In a long log even two may be, so a kind must also reach one part in this many of the best shown kind's count.
const LEAD_FACTOR: usize = 4;

pub struct ModelKinds(Vec<&'static str>);

impl ModelKinds {
    pub fn shown_by(techniques: &BTreeSet<&str>) -> Self {
        let count = |kind: &Kind| techniques.iter().filter(|technique| kind.techniques.contains(*technique)).count();
        let most = ML.kinds.iter().map(count).max().unwrap_or(0);
        let is_shown = |kind: &&Kind| {
            let shown = count(kind);
            shown >= FEWEST_TECHNIQUES && LEAD_FACTOR * shown >= most.min(kind.techniques.len())
        };
        Self(ML.kinds.iter().filter(is_shown).map(|kind| kind.name).collect())
    }

    pub fn include(&self, kind: &str) -> bool {
        self.0.contains(&kind)
    }

    /// Whether a change to such a model is likely to be of this category.
    pub fn suit(&self, category: &str) -> bool {
        let holds = |condition: &&str| match condition.strip_prefix("not ") {
            Some(kind) => !self.include(kind),
            None => self.include(condition),
        };
        ML.category(category).is_none_or(|known| known.conditions.is_empty() || known.conditions.iter().any(holds))
    }
}
