//! Splits a line into its code and the comments that hold the marker.

use std::ops::Range;

use super::MARKER;
use crate::tune::quotes::outside_strings;

const BLOCKS: [(&str, &str); 3] = [("<!--", "-->"), ("/*", "*/"), ("(*", "*)")];
/// In order of preference: `//` divides in Python, where `#` starts the comment.
const CLEAR_OPENERS: [&str; 6] = ["<!--", "/*", "(*", "#", "//", "--"];
/// These are usually code, so they open a comment only when the marker follows at once.
const DOUBTFUL_OPENERS: [&str; 3] = [";", "%", "!"];

pub(super) struct MarkedComment<'a> {
    /// The code between the previous marked comment and this one.
    pub code: Range<usize>,
    /// What follows the marker, up to the end of the comment or the start of a second one.
    pub spec: &'a str,
    pub opens_with_marker: bool,
}

pub(super) fn marked_comments(line: &str) -> Vec<MarkedComment<'_>> {
    let mut comments = Vec::new();
    let mut code_start = 0;
    for marker in outside_strings(line).filter(|at| is_marker(line, *at)) {
        let Some(before) = line.get(code_start..marker) else { continue };
        let Some((comment_start, opener)) = open_comment(before) else { continue };
        let spec_start = marker + MARKER.len();
        let rest = &line[spec_start..];
        let closer = BLOCKS.iter().find(|(open, _)| *open == opener).map(|(_, close)| *close);
        let closed_at = closer.and_then(|close| outside_strings(rest).find(|at| rest[*at..].starts_with(close)));
        comments.push(MarkedComment {
            code: code_start..code_start + comment_start,
            spec: without_remark(&rest[..closed_at.unwrap_or(rest.len())]).trim(),
            opens_with_marker: !before[comment_start..].contains(char::is_alphanumeric),
        });
        if let (Some(at), Some(close)) = (closed_at, closer) {
            code_start = spec_start + at + close.len();
        } else if super::spec::is_attempted(rest.trim()) {
            break;
        }
    }
    comments
}

fn is_marker(line: &str, at: usize) -> bool {
    let ends_a_word = line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    !ends_a_word && line[at..].strip_prefix(MARKER).is_some_and(|rest| !rest.starts_with(':'))
}

/// The start and the opener of the comment that `before` ends in.
fn open_comment(before: &str) -> Option<(usize, &'static str)> {
    let trimmed = before.trim_end();
    let adjacent = |opener: &&'static str| trimmed.ends_with(opener);
    let from_first = |opener: &'static str| Some((first_opening(before, opener)?, opener));
    let from_last = |opener: &'static str| Some((trimmed.len() - opener.len(), opener));
    if let Some(opener) = CLEAR_OPENERS.into_iter().find(adjacent) {
        return from_first(opener).or_else(|| from_last(opener));
    }
    CLEAR_OPENERS.into_iter().find_map(from_first).or_else(|| {
        let opener = DOUBTFUL_OPENERS.into_iter().find(adjacent)?;
        from_first(opener).or_else(|| from_last(opener))
    })
}

/// Where `opener` first starts a comment that is still open at the end of `text`.
fn first_opening(text: &str, opener: &str) -> Option<usize> {
    let closer = BLOCKS.iter().find(|(open, _)| *open == opener).map(|(_, close)| *close);
    outside_strings(text).find(|&at| {
        let Some(rest) = text[at..].strip_prefix(opener) else { return false };
        let stands_apart = at == 0 || text[..at].ends_with(char::is_whitespace);
        let is_code = match opener {
            "#" => rest.starts_with("define") || rest.starts_with("pragma") || rest.starts_with('['),
            "--" | "!" => rest.starts_with(|c: char| c.is_alphanumeric() || c == '='),
            "(*" => !rest.starts_with([' ', '*']),
            _ => false,
        };
        stands_apart && !is_code && !closer.is_some_and(|close| rest.contains(close))
    })
}

fn without_remark(spec: &str) -> &str {
    let starts_remark = |at: &usize| {
        let after_space = spec[..*at].ends_with(char::is_whitespace);
        after_space && ["#", "//", "-- ", "/*", ";", "%"].iter().any(|opener| spec[*at..].starts_with(opener))
    };
    &spec[..outside_strings(spec).find(starts_remark).unwrap_or(spec.len())]
}
