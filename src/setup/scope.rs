//! Suggests what workers may edit: the source code, without its data, and without whatever tests or scores it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use maze_core::file_names::is_source;

/// Wherever a name has one of these words, it judges the code.
const JUDGING_WORDS: &str = "test tests testing testdata conftest spec bench benches benchmark benchmarks eval evals \
    evaluate evaluation measure score scorer verify verifier check checks grade grader fixture fixtures golden jmh";
/// At the top of a project these are not its product. Deeper down they may be.
const SUPPORT_NAMES: &str = "docs doc examples scripts tools vendor third_party node_modules setup build prepare";

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// `scorer` is the file that the benchmark runs, unless that is the very program that is timed.
pub fn suggest(tracked: &[PathBuf], scorer: Option<&Path>) -> Vec<String> {
    let sources = Vec::from_iter(tracked.iter().filter(|path| is_source(path) && exclusion(path).is_none()));
    let top = |path: &Path| match path.iter().next().filter(|_| path.iter().count() > 1) {
        Some(folder) => format!("{}/", folder.display()),
        None => path.display().to_string(),
    };
    let included =
        BTreeSet::from_iter(sources.iter().filter(|path| Some(path.as_path()) != scorer).map(|path| top(path)));
    let inside = tracked.iter().filter(|path| included.contains(&top(path)));
    let excluded = inside
        .filter_map(|path| exclusion(path).or((Some(path.as_path()) == scorer).then(|| path.display().to_string())));
    let excluded = BTreeSet::from_iter(excluded.map(|pattern| format!(":!{pattern}")));
    let patterns_for = |entry: &String| {
        let open = tracked.iter().filter(|path| top(path) == *entry && exclusion(path).is_none());
        source_patterns(entry, &Vec::from_iter(open))
    };
    included.iter().flat_map(patterns_for).chain(excluded).collect()
}

/// A folder is opened whole only if all of its `files` are source. Anything else in it may be data that a score depends
/// on, whatever its name, so then only its kinds of source are: `**` reaches into the folders below.
fn source_patterns(entry: &str, files: &[&PathBuf]) -> BTreeSet<String> {
    if files.iter().all(|path| is_source(path)) {
        return [entry.into()].into();
    }
    let extensions = files.iter().filter(|path| is_source(path)).filter_map(|path| path.extension());
    extensions.map(|extension| format!("{entry}**.{}", extension.display())).collect()
}

/// A pattern that covers the file and its like, if they are not for workers.
fn exclusion(path: &Path) -> Option<String> {
    let depth = path.iter().count();
    let (level, name) = path.iter().map(|name| name.to_string_lossy()).enumerate().find(|(level, name)| {
        let lower_case = name.to_lowercase();
        let is_support = *level == 0 && lists(SUPPORT_NAMES, lower_case.split('.').next().unwrap_or_default());
        let is_judging = lower_case.split(['_', '-', '.']).any(|word| lists(JUDGING_WORDS, word))
            || ["Benchmark.", "Test.", "Tests."].iter().any(|ending| name.contains(ending));
        is_support || is_judging || name.starts_with('.') || lower_case.contains(".config.")
    })?;
    let ending = ["_test.", ".test.", ".spec."].iter().find_map(|mark| Some(&name[name.rfind(mark)?..]));
    Some(match ending {
        _ if level + 1 < depth => format!("{}/", PathBuf::from_iter(path.iter().take(level + 1)).display()),
        Some(ending) => format!("*{ending}"),
        None => path.display().to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(files: &str, scorer: Option<&str>) -> String {
        suggest(&Vec::from_iter(files.split(' ').map(PathBuf::from)), scorer.map(Path::new)).join(" ")
    }

    #[test]
    fn the_source_is_editable_and_its_judges_are_not() {
        assert_eq!(scope("Cargo.toml build.rs src/lib.rs benches/parse.rs tests/a.rs README.md", None), "src/");
        assert_eq!(
            scope("go.mod a.go a_test.go x/b.go x/b_test.go x/testdata/c", None),
            "a.go x/ :!*_test.go :!x/testdata/"
        );
        assert_eq!(scope("model.py evaluate.py prepare.py docs/conf.py .github/a.js", Some("evaluate.py")), "model.py");
        assert_eq!(
            scope("src/Sort.java src/SortBenchmark.java eslint.config.mjs", None),
            "src/ :!src/SortBenchmark.java"
        );
    }

    #[test]
    fn in_a_folder_with_data_only_the_source_is_editable() {
        assert_eq!(scope("pkg/a.py pkg/fast/b.c pkg/rows pkg/data/val.json lib/c.py", None), "lib/ pkg/**.c pkg/**.py");
    }

    #[test]
    fn the_script_that_scores_is_frozen_even_if_there_is_nothing_else() {
        assert_eq!(scope("model.py run.py", Some("run.py")), "model.py");
        assert_eq!(scope("app/model.py app/run.py", Some("app/run.py")), "app/ :!app/run.py");
        assert_eq!(scope("train.py data.csv", Some("train.py")), "");
    }
}
