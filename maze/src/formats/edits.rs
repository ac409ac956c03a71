//! Reads the search-and-replace blocks in a model's reply, and applies them to texts in memory.

use std::collections::BTreeMap;

/// Texts by file name.
pub type Files = BTreeMap<String, String>;

const DIVIDER: &str = "=======";

/// Worded for the model, which is asked to try again. Blocks count from 1.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadEdit {
    #[error("the reply holds no SEARCH/REPLACE block")]
    NoBlocks,
    #[error("block {0} needs a `<<<<<<< SEARCH` line, exactly one `=======` line and a `>>>>>>> REPLACE` line")]
    Malformed(usize),
    #[error("the SEARCH lines of block {0} were not found. Copy whole lines exactly, with their indentation")]
    NotFound(usize),
    #[error("the SEARCH lines of block {0} match {1} places. Name the file, and add neighbouring lines")]
    Ambiguous(usize, usize),
    #[error("block {0} has no SEARCH lines, so it needs the name of a new file on the line above it")]
    NotNew(usize),
    #[error("{0} is not one of the editable files that were shown")]
    NotEditable(String),
}

struct Block<'a> {
    number: usize,
    /// The line above it, which may be a file name or prose.
    heading: &'a str,
    search: Vec<&'a str>,
    replace: Vec<&'a str>,
}

/// The files that `reply` changes or creates, with their new texts. Nothing vouches for the names of new files.
pub fn apply(reply: &str, files: &Files) -> Result<Files, BadEdit> {
    let mut edited = files.clone();
    for block in parse(without_thinking(reply))? {
        block.apply(&mut edited)?;
    }
    edited.retain(|name, text| files.get(name) != Some(text));
    Ok(edited)
}

/// The reply after its reasoning, whose drafts must not count as edits.
pub fn without_thinking(reply: &str) -> &str {
    if reply.trim_start().starts_with("<think>") {
        return reply.split_once("</think>").map_or("", |(_, answer)| answer);
    }
    // Some chat templates put the opening tag in the prompt. Inside a block, a tag is just code.
    let mut read = 0;
    let mut in_block = false;
    for line in reply.split_inclusive('\n') {
        read += line.len();
        in_block = opens(line) || (in_block && !closes(line));
        if !in_block && line.trim_end().ends_with("</think>") {
            return &reply[read..];
        }
    }
    reply
}

fn opens(line: &str) -> bool {
    line.trim().strip_prefix("<<<<<").is_some_and(|rest| rest.trim_start_matches(['<', ' ']) == "SEARCH")
}

fn closes(line: &str) -> bool {
    line.trim().strip_prefix(">>>>>").is_some_and(|rest| rest.trim_start_matches(['>', ' ']) == "REPLACE")
}

fn parse(reply: &str) -> Result<Vec<Block<'_>>, BadEdit> {
    let mut blocks = Vec::new();
    let mut heading = "";
    let mut body: Option<Vec<&str>> = None;
    for line in reply.lines() {
        let number = blocks.len() + 1;
        match &mut body {
            None if opens(line) => body = Some(Vec::new()),
            None if closes(line) => return Err(BadEdit::Malformed(number)),
            None if line.trim().is_empty() || line.trim().starts_with("```") => {}
            None => heading = line.trim(),
            Some(_) if opens(line) => return Err(BadEdit::Malformed(number)),
            Some(lines) if closes(line) => {
                let halves: Vec<_> = lines.split(|line| line.trim() == DIVIDER).collect();
                let [search, replace] = halves[..] else { return Err(BadEdit::Malformed(number)) };
                blocks.push(Block { number, heading, search: search.into(), replace: replace.into() });
                body = None;
                heading = "";
            }
            Some(lines) => lines.push(line),
        }
    }
    match body {
        Some(_) => Err(BadEdit::Malformed(blocks.len() + 1)),
        None if blocks.is_empty() => Err(BadEdit::NoBlocks),
        None => Ok(blocks),
    }
}

impl Block<'_> {
    fn file_name(&self, files: &Files) -> Option<String> {
        let bare = self.heading.trim_matches(['#', '*', '`', ':', '"', ' ']);
        let bare = bare.strip_prefix("File:").map_or(bare, |name| name.trim_matches(['*', '`', '"', ' ']));
        let bare = bare.trim_start_matches("./");
        let is_word = !bare.is_empty() && !bare.contains(char::is_whitespace) && !bare.ends_with(['.', '!']);
        let is_label = self.heading.contains(':') && !bare.contains(['.', '/']);
        let known = [self.heading, bare].into_iter().find(|name| files.contains_key(*name));
        known.or((is_word && !is_label).then_some(bare)).map(Into::into)
    }

    fn apply(&self, files: &mut Files) -> Result<(), BadEdit> {
        let named = self.file_name(files);
        if self.search.iter().all(|line| line.trim().is_empty()) {
            let is_free = |name: &String| files.get(name).is_none_or(|text| text.trim().is_empty());
            files.insert(named.filter(is_free).ok_or(BadEdit::NotNew(self.number))?, self.replacement("\n"));
            return Ok(());
        }
        if let Some(name) = named.as_ref().filter(|name| !files.contains_key(*name)) {
            return Err(BadEdit::NotEditable(name.clone()));
        }
        let places: Vec<(String, usize)> = (files.iter())
            .filter(|(name, _)| named.as_ref().is_none_or(|named| named == *name))
            .flat_map(|(name, text)| self.matches(text).into_iter().map(|start| (name.clone(), start)))
            .collect();
        match &places[..] {
            [] => return Err(BadEdit::NotFound(self.number)),
            [(name, start)] => files.insert(name.clone(), self.splice(&files[name], *start)),
            _ => return Err(BadEdit::Ambiguous(self.number, places.len())),
        };
        Ok(())
    }

    /// The lines at which the search starts.
    fn matches(&self, text: &str) -> Vec<usize> {
        let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect();
        let search: Vec<&str> = self.search.iter().map(|line| line.trim_end()).collect();
        lines.windows(search.len()).enumerate().filter(|(_, window)| *window == search).map(|(at, _)| at).collect()
    }

    /// Keeps the file's byte order mark, its line endings, and its lack of a last one.
    fn splice(&self, text: &str, start: usize) -> String {
        let (mark, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let ending = if lines[start].ends_with("\r\n") || lines[0].ends_with("\r\n") { "\r\n" } else { "\n" };
        let end = start + self.search.len();
        let mut middle = self.replacement(ending);
        if !lines[end - 1].ends_with('\n') {
            middle.truncate(middle.len().saturating_sub(ending.len()));
        }
        [mark, &lines[..start].concat(), &middle, &lines[end..].concat()].concat()
    }

    fn replacement(&self, ending: &str) -> String {
        self.replace.iter().flat_map(|line| [*line, ending]).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    fn block(heading: &str, search: &str, replace: &str) -> String {
        format!("{heading}\n```\n<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n```\n")
    }

    fn files(texts: &[(&str, &str)]) -> Files {
        texts.iter().map(|&(name, text)| (name.into(), text.into())).collect()
    }

    #[test]
    fn a_block_must_match_exactly_one_place() {
        let before = files(&[("a", "x\ny"), ("b", "x\n")]);
        let edit = |heading, search| apply(&block(heading, search, "z\n"), &before);
        assert_eq!(edit("Like so:", "y\n"), Ok(files(&[("a", "x\nz")])));
        assert_eq!(edit("", "x\n"), Err(BadEdit::Ambiguous(1, 2)));
        assert_eq!(edit("b", "y\n"), Err(BadEdit::NotFound(1)));
        assert_eq!(edit("c", "y\n"), Err(BadEdit::NotEditable("c".into())));
        assert_eq!(edit("b", ""), Err(BadEdit::NotNew(1)));
    }

    #[test]
    fn drafts_in_reasoning_are_ignored_and_tags_in_code_are_not() {
        let draft = block("draft", "", "1\n");
        let answer = block("new", "", "</think>\n");
        for thinking in [format!("<think>{draft}</think>"), format!("{draft}</think>\n"), String::new()] {
            assert_eq!(apply(&(thinking + &answer), &Files::new()), Ok(files(&[("new", "</think>\n")])));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn only_the_searched_line_changes(
            words in vec("[a-zé `]{0,8}", 1..12),
            at in any::<Index>(),
            ending in select(vec!["\n", "\r\n"]),
            reply_ending in select(vec!["\n", "\r\n"]),
            heading in select(vec!["f.py", "**`f.py`**", "### ./f.py", "File: f.py", "", "Here it is:"]),
        ) {
            let mut lines: Vec<_> = words.iter().enumerate().map(|(n, word)| format!("{n}:{word}{ending}")).collect();
            let before = files(&[("f.py", &lines.concat())]);
            let at = at.index(lines.len());
            let reply = block(heading, &format!("{} \t\n", lines[at].trim_end()), "new\n").replace('\n', reply_ending);
            lines[at] = format!("new{ending}");
            prop_assert_eq!(apply(&reply, &before), Ok(files(&[("f.py", &lines.concat())])));
        }

        #[test]
        fn no_arrangement_of_markers_panics(
            parts in vec(select(vec![
                "<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "é\n", "\n", "\r", "</think>", "<think>", "f\n",
            ]), 0..12),
            text in "[é\r\n\u{feff}]{0,6}",
        ) {
            let before = files(&[("f", &text)]);
            let _ = (apply(&parts.concat(), &before), apply(&block("f", "é\n", &parts.concat()), &before));
        }
    }
}
