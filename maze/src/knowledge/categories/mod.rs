//! The kinds of idea that workers are given and experiments are sorted into.

pub(crate) mod approach;
mod choose;
mod classify;
mod kinds;
mod rules;
mod techniques;
#[cfg(test)]
mod tests;
mod tokens;

use serde::{Deserialize, Serialize};

use self::rules::{Category, Rules};
use crate::model::metric::Metric;

pub const BASELINE: &str = "baseline";
pub const OTHER: &str = "other";

/// A set of categories: one that maze knows, or the user's own names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CategorySet {
    Ml,
    Performance,
    General,
    Custom(Vec<String>),
}

/// A description's category and technique tags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    pub category: String,
    pub techniques: Vec<String>,
    /// For each technique, the setting that was tried, in one spelling.
    pub configurations: Vec<Option<String>>,
}

/// The techniques of a log's last few rows, each with its latest setting.
pub type Recent<'a> = std::collections::BTreeMap<&'a str, &'a str>;

/// A fundamental change to demand once a search has converged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shift {
    pub name: &'static str,
    pub category: String,
    pub example: &'static str,
}

impl CategorySet {
    /// The set that suits a metric and the descriptions logged so far.
    pub fn choose<'a>(metric: &Metric, descriptions: impl Iterator<Item = &'a str>) -> Self {
        choose::choose(metric, descriptions)
    }

    /// The user's own names, without repeats and without the two that maze reserves.
    pub fn custom<'a>(given: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let mut names = Vec::new();
        for name in given.map(crate::text::one_line) {
            if !name.is_empty() && name != BASELINE && name != OTHER && !names.contains(&name) {
                names.push(name);
            }
        }
        if names.is_empty() {
            Err("the list of categories is empty: name at least one".into())
        } else {
            Ok(Self::Custom(names))
        }
    }

    /// The categories that a worker can be given, in the order in which a new search should try them.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Custom(names) => names.clone(),
            _ => self.rules().flat_map(|rules| &rules.categories).map(|category| category.name.into()).collect(),
        }
    }

    /// The set's own spelling of a category, if it has one of this name.
    pub fn named(&self, name: &str) -> Option<String> {
        self.names().into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()))
    }

    /// The category of plain numeric settings. A custom set need not contain it.
    pub fn tuning(&self) -> &str {
        const STARTS: [&str; 6] = ["tuning", "hyperparam", "hparam", "param", "setting", "constant"];
        let is_tuning = |name: &&String| {
            STARTS.iter().any(|start| name.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start)))
        };
        match self {
            Self::Ml => "hyperparameters",
            Self::Performance | Self::General => "tuning",
            Self::Custom(names) => names.iter().find(is_tuning).map_or("tuning", String::as_str),
        }
    }

    pub fn label(&self, description: &str) -> Labels {
        self.label_after(description, &Recent::new())
    }

    /// The same for a row of a log, which is read in the light of the rows before it.
    pub fn label_after(&self, description: &str, recent: &Recent) -> Labels {
        classify::label(self, description, recent)
    }

    /// What a category covers, in a few words.
    pub fn covers(&self, category: &str) -> Option<&'static str> {
        self.built_in(category).map(|category| category.covers)
    }

    /// The fundamental shifts to demand on convergence.
    pub fn shifts(&self) -> Vec<Shift> {
        const UNTRIED: (&str, &str) = ("new direction", "try an idea unlike any tried in this category so far");
        let is_custom = matches!(self, Self::Custom(_));
        let shift = |category: String| {
            let (name, example) =
                self.built_in(&category).and_then(|known| known.shift).or(is_custom.then_some(UNTRIED))?;
            Some(Shift { name, category, example })
        };
        self.names().into_iter().filter(|name| name != self.tuning()).filter_map(shift).collect()
    }

    /// A custom set borrows from all the built-in ones.
    fn rules(&self) -> impl Iterator<Item = &'static Rules> + use<> {
        let range = match self {
            Self::Ml => 0..1,
            Self::Performance => 1..2,
            Self::General => 2..3,
            Self::Custom(_) => 0..3,
        };
        range.map(|index| &**[&rules::ML, &rules::PERFORMANCE, &rules::GENERAL][index])
    }

    /// This set's spelling of a category found in its rules.
    fn own_name<'a>(&'a self, built_in: &'a str) -> Option<&'a str> {
        match self {
            Self::Custom(names) => names.iter().map(String::as_str).find(|name| name.eq_ignore_ascii_case(built_in)),
            _ => Some(built_in),
        }
    }

    /// Where built-in sets share a name, the one with most names in common with this set answers.
    fn built_in(&self, name: &str) -> Option<&'static Category> {
        self.own_name(name)?;
        let most_shared = |rules: &&Rules| {
            std::cmp::Reverse(rules.categories.iter().filter_map(|category| self.own_name(category.name)).count())
        };
        let rules = self.rules().filter(|rules| rules.category(name).is_some()).min_by_key(most_shared)?;
        rules.category(name)
    }
}

impl std::fmt::Display for CategorySet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ml => f.write_str("ml"),
            Self::Performance => f.write_str("performance"),
            Self::General => f.write_str("general"),
            Self::Custom(names) => f.write_str(&names.join(",")),
        }
    }
}

impl std::str::FromStr for CategorySet {
    type Err = String;

    /// Reads `ml`, `performance`, `general` or a list separated by commas.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "ml" => Ok(Self::Ml),
            "performance" => Ok(Self::Performance),
            "general" => Ok(Self::General),
            list if list.contains(',') => Self::custom(text.split(',')),
            other => {
                Err(format!("`{other}` is no set of categories: use ml, performance, general, or a list of names"))
            }
        }
    }
}
