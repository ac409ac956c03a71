//! Refuses a change that deletes, alters or switches off an existing test.
//!
//! There is one rule: each test must still be in one of the changed files, token for token and under the same
//! conditions. So it may move, be reformatted, and gain statements at its end. Rust and Python are parsed, and a test
//! file in any other language counts as one test.

mod names;
mod python;
mod rust;
mod rust_doctests;
mod rust_modules;
mod syntax;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use names::{is_named_like_a_test, is_test_file, may_hold_tests};
pub use rust_modules::modules_at_stake;

use crate::file_names::{extension, file_name, is_source};
use crate::text;
use syntax::Test;

/// A syntax tree takes many times the memory of its text, so a file with tests may not leap past this size.
const MOST_PARSED_BYTES: usize = 1_000_000;

/// A file before and after a change. Where it does not exist, it is `None`.
pub struct FileVersions {
    /// From the top of the repository.
    pub path: PathBuf,
    /// Whether all of it serves the tests.
    pub is_test_file: bool,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

/// Says which test did not survive the change, if any.
pub fn broken_test(files: &[FileVersions]) -> Option<String> {
    let (parsed, others): (Vec<&FileVersions>, Vec<&FileVersions>) = files.iter().partition(|file| is_parsed(file));
    let too_large = || parsed.iter().copied().find_map(outgrown);
    altered_file(&others).or_else(too_large).or_else(|| lost_test(&parsed))
}

/// pytest loads every `conftest.py` into all tests below it, so even an addition there could change them.
fn is_parsed(file: &FileVersions) -> bool {
    may_hold_tests(&file.path) && file_name(&file.path) != "conftest.py"
}

/// Source code may grow at its end. A script or a fixture may not, since its last line counts as much as any.
fn altered_file(files: &[&FileVersions]) -> Option<String> {
    let is_intact = |file: &FileVersions, before: &Vec<u8>| {
        let may_grow = is_source(&file.path) && extension(&file.path) != "py";
        let has_grown = may_grow && file.after.as_ref().is_some_and(|after| after.starts_with(before));
        let is_renamed = |other: &&FileVersions| {
            file.after.is_none()
                && other.before.is_none()
                && other.after.as_ref() == Some(before)
                && other.is_test_file
                && other.path.file_name() == file.path.file_name()
        };
        has_grown || file.after.as_ref() == Some(before) || files.iter().any(is_renamed)
    };
    let mut test_files = files.iter().filter(|file| file.is_test_file);
    let altered = test_files.find(|file| file.before.as_ref().is_some_and(|before| !is_intact(file, before)))?;
    Some(format!(
        "it changed {}, which is part of the tests. Existing tests are frozen: put it back, and add new tests in a new file",
        text::path(&altered.path)
    ))
}

fn outgrown(file: &FileVersions) -> Option<String> {
    let after = file.after.as_ref()?;
    let limit = MOST_PARSED_BYTES.max(2 * file.before.as_ref().map_or(0, Vec::len));
    (after.len() > limit && shows_signs_of_tests(file, &String::from_utf8_lossy(after))).then(|| {
        let name = text::path(&file.path);
        format!(
            "it made {name} too large to look for its tests in (over 1 MB). Put generated code in a file of its own"
        )
    })
}

/// Files without any are spared parsing.
fn shows_signs_of_tests(file: &FileVersions, source: &str) -> bool {
    let signs: &[&str] = if extension(&file.path) == "rs" { &rust::SIGNS } else { &python::SIGNS };
    file.is_test_file || signs.iter().any(|sign| source.contains(sign))
}

/// One version of a file, parsed.
#[derive(Default)]
struct Reading {
    contents: syntax::Contents,
    /// Its text, if that has a syntax error.
    broken_source: Option<String>,
}

fn read(file: &FileVersions, version: Option<&Vec<u8>>) -> Reading {
    let source = String::from_utf8_lossy(version.map_or(&[], Vec::as_slice));
    if !shows_signs_of_tests(file, &source) {
        return Reading::default();
    }
    let read = if extension(&file.path) == "rs" { rust::read } else { python::read };
    let contents = read(&file.path, &source, file.is_test_file);
    Reading { broken_source: contents.has_error.then(|| source.into_owned()), contents }
}

fn lost_test(files: &[&FileVersions]) -> Option<String> {
    let mut before: Vec<Reading> = files.iter().map(|file| read(file, file.before.as_ref())).collect();
    if before.iter().all(|reading| reading.contents.tests.is_empty()) {
        return None;
    }
    let mut after: Vec<Reading> = files.iter().map(|file| read(file, file.after.as_ref())).collect();
    let modules_before = declared_modules(&before);
    let modules_after = declared_modules(&after);
    for (index, file) in files.iter().enumerate() {
        let was_compiled = rust_modules::conditions_of(&file.path, &modules_before, &[]);
        let mut is_compiled = rust_modules::conditions_of(&file.path, &modules_after, &modules_before);
        if file.before.is_none() && rust_modules::is_orphan(&file.path, &modules_after) {
            is_compiled.push(rust_modules::UNDECLARED.into());
        }
        before[index].contents.put_under(&was_compiled);
        after[index].contents.put_under(&is_compiled);
    }

    let mut unclaimed: Vec<&Test> = after.iter().flat_map(|reading| &reading.contents.tests).collect();
    // A test that has grown could otherwise take the place of a longer one with the same start.
    unclaimed.sort_by_key(|test| test.tokens.len());
    for (index, file) in files.iter().enumerate() {
        for test in &before[index].contents.tests {
            // A syntax error hides what follows it. That change is left to crash, so that its worker can repair it.
            let is_newly_broken = before[index].broken_source.is_none();
            let broken_source = after[index].broken_source.as_ref().filter(|_| is_newly_broken);
            match unclaimed.iter().position(|later| later.continues(test)) {
                Some(position) => drop(unclaimed.remove(position)),
                None if broken_source.is_some_and(|source| source.contains(&test.source)) => {}
                None => return Some(complaint(&file.path, test, &unclaimed)),
            }
        }
    }
    None
}

fn declared_modules(readings: &[Reading]) -> Vec<syntax::Module> {
    readings.iter().flat_map(|reading| reading.contents.modules.clone()).collect()
}

fn complaint(path: &Path, lost: &Test, others: &[&Test]) -> String {
    let is_still_there = others.iter().any(|other| other.tokens.starts_with(&lost.tokens));
    let deed = if is_still_there { "changed whether or how the checks run" } else { "removed or changed" };
    format!(
        "it {deed} {} in {}. Existing tests are frozen: put it back as it was, and make the code pass it. New tests are welcome",
        text::clip(&text::one_line(&lost.name), 80),
        text::path(path)
    )
}
