//! Suggests what workers may edit: the source code, without whatever tests or scores it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const SOURCE_EXTENSIONS: &str = "py pyx rs go c h cc cpp cxx hpp cu js mjs cjs jsx ts tsx java kt scala rb php cs swift \
    zig jl lua hs ml ex r sql";
/// Wherever a name has one of these words, it judges the code.
const JUDGING_WORDS: &str = "test tests testing testdata conftest spec bench benches benchmark benchmarks eval evals \
    evaluate evaluation measure score scorer verify verifier check checks grade grader";
/// At the top of a project these are not its product. Deeper down they may be.
const SUPPORT_NAMES: &str = "docs doc examples scripts tools vendor third_party node_modules setup build prepare";

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// `scorer` is the file that the benchmark runs, unless that is the very program that is timed.
pub fn suggest(tracked: &[PathBuf], scorer: Option<&Path>) -> Vec<String> {
    let is_source = |path: &&PathBuf| {
        path.extension().is_some_and(|end| lists(SOURCE_EXTENSIONS, &end.to_string_lossy().to_lowercase()))
    };
    let sources = Vec::from_iter(tracked.iter().filter(is_source).filter(|path| exclusion(path).is_none()));
    // A script that trains and scores may be all that there is to edit.
    let scorer = scorer.filter(|_| sources.len() > 1);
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
    included.into_iter().chain(excluded).collect()
}

/// A pattern that covers the file and its like, if they are not for workers.
fn exclusion(path: &Path) -> Option<String> {
    let depth = path.iter().count();
    let (level, name) = path.iter().map(|name| name.to_string_lossy()).enumerate().find(|(level, name)| {
        let lower_case = name.to_lowercase();
        let is_support = *level == 0 && lists(SUPPORT_NAMES, lower_case.split('.').next().unwrap_or_default());
        is_support || name.starts_with('.') || lower_case.split(['_', '-', '.']).any(|word| lists(JUDGING_WORDS, word))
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
    }

    #[test]
    fn the_script_that_scores_is_frozen_unless_there_is_nothing_else() {
        assert_eq!(scope("model.py run.py", Some("run.py")), "model.py");
        assert_eq!(scope("app/model.py app/run.py", Some("app/run.py")), "app/ :!app/run.py");
        assert_eq!(scope("train.py data.csv", Some("train.py")), "train.py");
    }
}
