//! Finds the code blocks that rustdoc runs.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::syntax::END;

/// After the opening fence, any other word names another language or turns the test off.
const RUSTDOC_WORDS: [&str; 6] = ["rust", "should_panic", "no_run", "compile_fail", "test_harness", "standalone_crate"];

/// The tokens of each doctest in the lines of a doc comment: how it is run, and then its lines without their spaces.
pub fn find(lines: &[&str]) -> Vec<Vec<String>> {
    let indent_of = |line: &&str| line.len() - line.trim_start_matches(' ').len();
    let indent = lines.iter().filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or(0);
    let markdown: String = lines.iter().flat_map(|line| [line.get(indent..).unwrap_or_default(), "\n"]).collect();

    let mut doctests = Vec::new();
    let mut manner = None;
    let mut code = String::new();
    for event in Parser::new(&markdown) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => manner = manner_of_running(&info),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => manner = Some(String::new()),
            Event::Text(text) if manner.is_some() => code += &text,
            Event::End(TagEnd::CodeBlock) => {
                doctests.extend(manner.take().map(|manner| tokens(manner, &code)));
                code.clear();
            }
            _ => {}
        }
    }
    doctests
}

/// `None` for a block that is no test.
fn manner_of_running(info: &str) -> Option<String> {
    let words: Vec<&str> = info.split([',', ' ']).filter(|word| !word.is_empty() && *word != "rust").collect();
    let is_known = |word: &&str| RUSTDOC_WORDS.contains(word) || word.starts_with("edition") || word.starts_with("E0");
    words.iter().all(is_known).then(|| words.join(","))
}

fn tokens(manner: String, code: &str) -> Vec<String> {
    // A test that is expected to fail could be made to by one more line.
    let end = (!manner.is_empty()).then(|| END.to_owned());
    let mut tokens = vec![format!("doctest {manner}")];
    for line in code.lines().map(str::trim) {
        // rustdoc hides a line that starts like this, and still runs it.
        let line = line.strip_prefix("# ").unwrap_or(line);
        let is_import = line.starts_with("use ") && line.find(';') == Some(line.len() - 1);
        if !line.is_empty() && !line.starts_with("//") && !is_import {
            tokens.push(line.split_whitespace().collect());
        }
    }
    tokens.extend(end);
    tokens
}
