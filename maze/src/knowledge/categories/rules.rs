//! Loads the embedded rule files and finds their phrases in a description.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::{LazyLock, OnceLock};

use xxhash_rust::xxh3::xxh3_64;

use super::tokens::{self, Tokens, key};

pub static ML: LazyLock<Rules> = LazyLock::new(|| Rules::parse(include_str!("rules/ml.txt")));
pub static PERFORMANCE: LazyLock<Rules> = LazyLock::new(|| Rules::parse(include_str!("rules/performance.txt")));
pub static GENERAL: LazyLock<Rules> = LazyLock::new(|| Rules::parse(include_str!("rules/general.txt")));

const LONGEST_PHRASE: usize = 4;

#[derive(Default)]
pub struct Category {
    pub name: &'static str,
    pub covers: &'static str,
    pub techniques: Vec<&'static str>,
    /// The name of a fundamental shift, and an example.
    pub shift: Option<(&'static str, &'static str)>,
    /// Kinds of model, such as `neural` or `not tabular`. If there are any, it is unlikely in a log that meets none.
    pub conditions: Vec<&'static str>,
}

/// A kind of model, and the techniques that show it.
pub struct Kind {
    pub name: &'static str,
    /// A set, because every row of a log looks its techniques up in it.
    pub techniques: HashSet<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub category: usize,
    pub weight: f32,
    pub technique: Option<&'static str>,
}

/// A rule's phrase, found at the tokens `first..end`.
pub struct Match {
    pub rule: Rule,
    pub first: usize,
    pub end: usize,
}

#[derive(Default)]
pub struct Rules {
    pub categories: Vec<Category>,
    pub kinds: Vec<Kind>,
    /// Each rule with its phrases, as the file lists them.
    listed: Vec<(Rule, &'static str)>,
    /// Made when first needed, since that takes milliseconds and most commands read no description.
    index: OnceLock<Index>,
}

#[derive(Default)]
struct Index {
    /// By their key, each with its own spelling.
    phrases: HashMap<u64, Vec<(String, Rule)>, BuildHasherDefault<Prehashed>>,
    /// The hash of every beginning of a phrase. Stemming is slow, and only changes the last word, so it is spared
    /// where the words before the last begin no phrase.
    beginnings: HashSet<u64, BuildHasherDefault<Prehashed>>,
}

impl Rules {
    /// Panics on a malformed line: the files are embedded, and a test loads each.
    fn parse(file: &'static str) -> Self {
        let mut rules = Self::default();
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            rules.add(line).unwrap_or_else(|| panic!("malformed category rule: {line}"));
        }
        rules
    }

    fn add(&mut self, line: &'static str) -> Option<()> {
        let list = |items: &'static str| Vec::from_iter(items.split(", "));
        match line.split_at_checked(1)? {
            ("[", heading) => {
                let (name, covers) = heading.split_once("] ")?;
                self.categories.push(Category { name, covers, ..Category::default() });
            }
            ("@", kind) => {
                let (name, techniques) = kind.split_once(": ")?;
                self.kinds.push(Kind { name, techniques: techniques.split(", ").collect() });
            }
            ("?", conditions) => self.categories.last_mut()?.conditions = list(conditions.trim()),
            (">", shift) => self.categories.last_mut()?.shift = Some(shift.trim().split_once(": ")?),
            _ => self.add_phrases(line)?,
        }
        Some(())
    }

    fn add_phrases(&mut self, line: &'static str) -> Option<()> {
        let index = self.categories.len().checked_sub(1)?;
        let category = &mut self.categories[index];
        let (head, phrases) = line.split_once(':')?;
        let (technique, weight) = head.split_once(' ').map_or((None, head), |(tag, weight)| (Some(tag), weight));
        category.techniques.extend(technique);
        let rule = Rule { category: index, weight: weight.parse().ok()?, technique };
        self.listed.push((rule, phrases));
        Some(())
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(&self.listed))
    }

    pub fn category(&self, name: &str) -> Option<&Category> {
        self.categories.iter().find(|category| category.name.eq_ignore_ascii_case(name))
    }

    /// Where phrases share a stem, as "vector" and "vectorize" do, the one that is spelled most like `phrase` wins.
    /// It counts by the share of its spelling that is there, since "explore" only hints at "exploration".
    fn rule_for(&self, phrase: &str) -> Option<Rule> {
        let shared = |spelling: &str| spelling.bytes().zip(phrase.bytes()).take_while(|(a, b)| a == b).count();
        let same_stem = self.index().phrases.get(&key(phrase))?.iter();
        let (spelling, rule) = same_stem.max_by_key(|(spelling, _)| (shared(spelling), Reverse(spelling.len())))?;
        Some(Rule { weight: rule.weight * shared(spelling) as f32 / spelling.len() as f32, ..*rule })
    }

    /// The longest phrases from left to right, without overlaps.
    pub fn matches(&self, tokens: &Tokens) -> Vec<Match> {
        let mut found = Vec::new();
        let beginnings = &self.index().beginnings;
        let mut first = 0;
        while first < tokens.list.len() {
            let continues = |at| at == first || beginnings.contains(&xxh3_64(tokens.phrase(first, at).as_bytes()));
            let words = (first..first + LONGEST_PHRASE)
                .take_while(|&at| tokens.is(at, tokens::Kind::Word) && continues(at))
                .count();
            let find = |phrase, end| self.rule_for(phrase).map(|rule| Match { rule, first, end });
            let longest = (first + 1..=first + words).rev().find_map(|end| find(tokens.phrase(first, end), end));
            let unnumbered = || {
                let word = tokens.text(first);
                let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
                (words > 0 && name.len() < word.len()).then(|| find(name, first + 1))?
            };
            // `12 layers` names a depth, where `wider layers` does not. Rules write it as `N layers`.
            let counted = || {
                let follows_number = words > 0 && first > 0 && tokens.is(first - 1, tokens::Kind::Number);
                let rule = follows_number.then(|| self.rule_for(&format!("N{}", tokens.text(first))))??;
                Some(Match { rule, first, end: first + 1 })
            };
            let next = match longest {
                Some(phrase) if phrase.end > first + 1 => Some(phrase),
                word => counted().or(word).or_else(unnumbered),
            };
            first = next.as_ref().map_or(first + 1, |next| next.end);
            found.extend(next);
        }
        found
    }
}

impl Index {
    fn of(listed: &[(Rule, &'static str)]) -> Self {
        let mut index = Self::default();
        for &(rule, phrases) in listed {
            for phrase in phrases.split(',').chain(rule.technique) {
                let letters: String = phrase.chars().filter(char::is_ascii_alphanumeric).collect();
                if !letters.is_empty() {
                    index.beginnings.extend((1..=letters.len()).map(|end| xxh3_64(&letters.as_bytes()[..end])));
                    index.phrases.entry(key(&letters)).or_default().push((letters, rule));
                }
            }
        }
        index
    }
}

/// The keys are hashes already.
#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| hash.rotate_left(8) ^ u64::from(byte));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }
}
