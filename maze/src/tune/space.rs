//! The knobs of a project, and the text that they sit in.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::domain::Domain;
use super::{Config, KnobError, syntax};

const DEFAULT_CATEGORY: &str = "hyperparameters";

/// Every knob in the editable files, with its current value.
#[derive(Clone, Debug)]
pub struct Space {
    files: Vec<KnobFile>,
    /// In order of file, then of position.
    pub(super) knobs: Vec<Knob>,
    default_category: String,
}

#[derive(Clone, Debug)]
struct KnobFile {
    path: String,
    text: String,
    knobs: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Knob {
    pub key: String,
    pub literal: String,
    pub value: f64,
    pub domain: Domain,
    name: String,
    tag: Option<String>,
    span: Range<usize>,
}

impl Knob {
    fn new_literal<'a>(&self, config: &'a Config) -> Option<&'a String> {
        config.get(&self.key).filter(|literal| **literal != self.literal)
    }
}

impl Space {
    /// Finds the knobs in `files`, each a path and its text. Having none is not an error.
    pub fn parse(files: &[(String, String)]) -> Result<Space, KnobError> {
        let mut space = Space { files: Vec::new(), knobs: Vec::new(), default_category: DEFAULT_CATEGORY.to_owned() };
        let mut files: Vec<_> = files.iter().filter(|(_, text)| text.contains(syntax::MARKER)).collect();
        files.sort_by_key(|(path, _)| path);
        files.dedup_by_key(|(path, _)| path);
        for (path, text) in files {
            space.add_file(path, text)?;
        }
        Ok(space)
    }

    fn add_file(&mut self, path: &str, text: &str) -> Result<(), KnobError> {
        let first_knob = self.knobs.len();
        let mut uses_of_name: HashMap<String, usize> = HashMap::new();
        let body = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut offset = text.len() - body.len();
        for (index, line) in body.split_inclusive('\n').enumerate() {
            let locate = |problem| KnobError { file: path.to_owned(), line: index + 1, problem };
            for found in syntax::knobs_in(line).map_err(locate)? {
                let uses = uses_of_name.entry(found.name.clone()).or_default();
                *uses += 1;
                let name = if *uses == 1 { found.name } else { format!("{}#{uses}", found.name) };
                self.knobs.push(Knob {
                    key: format!("{path}:{name}"),
                    literal: line[found.span.clone()].to_owned(),
                    value: found.value,
                    domain: found.domain,
                    name,
                    tag: found.category,
                    span: offset + found.span.start..offset + found.span.end,
                });
            }
            offset += line.len();
        }
        self.files.push(KnobFile { path: path.to_owned(), text: text.to_owned(), knobs: first_knob..self.knobs.len() });
        Ok(())
    }

    /// Puts the knobs that have no `@category` in `category`.
    #[must_use]
    pub fn with_default_category(self, category: &str) -> Space {
        Space { default_category: category.to_owned(), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.knobs.is_empty()
    }

    /// The values that the files hold now.
    pub fn current(&self) -> Config {
        self.knobs.iter().map(|knob| (knob.key.clone(), knob.literal.clone())).collect()
    }

    /// The categories that have a knob, in order of first appearance.
    pub fn categories(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let categories = self.knobs.iter().map(|knob| self.category_of(knob));
        categories.filter(|category| seen.insert(*category)).map(str::to_owned).collect()
    }

    pub(super) fn category_of<'a>(&'a self, knob: &'a Knob) -> &'a str {
        knob.tag.as_deref().unwrap_or(&self.default_category)
    }

    /// The path and new text of each file that `config` changes. Every byte outside the literals is preserved.
    pub fn apply(&self, config: &Config) -> Vec<(String, String)> {
        let rewrite = |file: &KnobFile| {
            let mut text = None;
            // Last first, so that the earlier spans stay valid.
            for knob in self.knobs[file.knobs.clone()].iter().rev() {
                if let Some(literal) = knob.new_literal(config) {
                    text.get_or_insert_with(|| file.text.clone()).replace_range(knob.span.clone(), literal);
                }
            }
            Some((file.path.clone(), text?))
        };
        self.files.iter().filter_map(rewrite).collect()
    }

    /// How `config` differs from the current values, as in `DEPTH 4 -> 7, LR 0.01 -> 0.003`.
    pub fn describe(&self, config: &Config) -> String {
        let change = |knob: &Knob| {
            let literal = knob.new_literal(config)?;
            let ambiguous = self.knobs.iter().any(|other| other.name == knob.name && other.key != knob.key);
            Some(format!("{} {} -> {literal}", if ambiguous { &knob.key } else { &knob.name }, knob.literal))
        };
        self.knobs.iter().filter_map(change).collect::<Vec<_>>().join(", ")
    }
}
