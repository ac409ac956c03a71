//! Globs over the names of benchmarks. `*` and `?` fit any character, `/` too.

use glob::Pattern;

/// Whether a metric's name has the marks of a glob or a list. One benchmark's own name may have them too.
pub fn may_be_suite(name: &str) -> bool {
    name.contains(['*', '?', '[', ','])
}

/// Square brackets have two readings: `test_sum[*]` means them as they stand, and `Case[0-3]` as a set of characters.
pub struct Glob {
    /// In the order in which they are tried.
    pub readings: Vec<Pattern>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        // The library keeps `**` for folders.
        let mut characters = Vec::from_iter(text.chars());
        characters.dedup_by(|next, last| *next == '*' && *last == '*');
        let with_sets = String::from_iter(characters);
        let mut sources = vec![with_sets.replace('[', "[[]"), with_sets];
        sources.dedup();
        Self { readings: sources.iter().filter_map(|source| Pattern::new(source).ok()).collect() }
    }

    pub fn may_fit(&self, name: &str) -> bool {
        self.readings.iter().any(|pattern| pattern.matches(name))
    }
}

/// A glob that starts with the first word of these names if they share it, as `Benchmark*` and `test_*` do.
pub fn fitting_all(names: &[&str]) -> String {
    let first = names.first().copied().unwrap_or_default();
    let capitals = first.trim_start_matches(char::is_uppercase);
    let after_word = capitals.trim_start_matches(char::is_lowercase);
    let after_mark = after_word.strip_prefix(['_', '.', '/']).unwrap_or(after_word);
    let starts = [after_mark, after_word].map(|rest| &first[..first.len() - rest.len()]);
    let shared = starts.into_iter().find(|start| names.iter().all(|name| name.starts_with(start)));
    format!("{}*", shared.unwrap_or_default())
}
