//! The kinds of idea that workers are given and experiments are sorted into.

use serde::{Deserialize, Serialize};

use crate::metric::Metric;

pub const BASELINE: &str = "baseline";
pub const OTHER: &str = "other";

const ML: &[&str] = &[
    "data",
    "features",
    "target",
    "algorithm",
    "architecture",
    "hyperparameters",
    "optimizer",
    "regularization",
    "loss",
    "ensemble",
    "efficiency",
];
const PERFORMANCE: &[&str] = &[
    "algorithm",
    "data-structures",
    "allocation",
    "caching",
    "fast-paths",
    "layout",
    "simd",
    "parallelism",
    "io",
    "compiler",
    "tuning",
];
const GENERAL: &[&str] = &[
    "approach",
    "instructions",
    "examples",
    "structure",
    "heuristics",
    "search",
    "edge-cases",
    "simplification",
    "tuning",
];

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
}

impl CategorySet {
    /// The set that suits a metric and the descriptions logged so far.
    pub fn choose<'a>(metric: &Metric, _descriptions: impl Iterator<Item = &'a str>) -> Self {
        if metric.is_timing() { Self::Performance } else { Self::Ml }
    }

    /// The categories that a worker can be given.
    pub fn names(&self) -> Vec<String> {
        let names = match self {
            Self::Ml => ML,
            Self::Performance => PERFORMANCE,
            Self::General => GENERAL,
            Self::Custom(names) => return names.clone(),
        };
        names.iter().map(|&name| name.into()).collect()
    }

    /// The category of plain numeric settings.
    pub fn tuning(&self) -> &'static str {
        if *self == Self::Ml { "hyperparameters" } else { "tuning" }
    }

    pub fn label(&self, description: &str) -> Labels {
        let description = description.to_lowercase();
        let category = self.names().into_iter().find(|name| description.contains(name));
        Labels { category: category.unwrap_or_else(|| OTHER.into()), techniques: Vec::new() }
    }
}

impl std::str::FromStr for CategorySet {
    type Err = String;

    /// Reads `ml`, `performance`, `general` or a list separated by commas.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "ml" => Ok(Self::Ml),
            "performance" => Ok(Self::Performance),
            "general" => Ok(Self::General),
            list if list.contains(',') => Self::custom(list.split(',')),
            other => {
                Err(format!("`{other}` is no set of categories: use ml, performance, general, or a list of names"))
            }
        }
    }
}

impl CategorySet {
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
}
