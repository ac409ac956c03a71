//! Numbers and untrusted text, made fit to show, and the small tools that read words.

use std::path::{Path, PathBuf};

use regex::Regex;

/// One line with no escape sequences or control characters, so that it stays text in a terminal or a table.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Keeps lines and tabs, and drops everything that a terminal would act on.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut plain = String::with_capacity(text.len());
    // The escape stripper also drops tabs and carriage returns, which separate words.
    for piece in text.replace("\r\n", "\n").replace('\r', "\n").split_inclusive('\t') {
        let stripped = if piece.contains('\x1b') { &strip_ansi_escapes::strip_str(piece) } else { piece };
        plain.extend(stripped.chars().filter(|&c| c == '\n' || !(c.is_control() || reorders(c))));
        plain.extend(piece.ends_with('\t').then_some('\t'));
    }
    plain
}

/// One line that Markdown shows as it is.
pub fn markdown(text: &str) -> String {
    one_line(text).chars().flat_map(|c| "\\`*[]<|&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// A block of Markdown that nothing in the text can close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

/// At most `limit` characters, ending in an ellipsis when cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The last `count` non-blank lines, each of bounded length.
pub fn last_lines(text: &str, count: usize) -> String {
    let text = printable(text);
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].iter().map(|line| clip(line, 300)).collect::<Vec<_>>().join("\n")
}

/// The first line of an explanation, which says what failed, and the last that names an error, or else the very last.
pub fn gist(why: &str) -> String {
    let mut lines = why.lines();
    let first = lines.next();
    let names_an_error =
        |line: &&str| ["error:", "error[", "panicked at"].iter().any(|mark| line.to_lowercase().contains(mark));
    let rest = Vec::from_iter(lines);
    let cause = &rest[rest.iter().rposition(names_an_error).unwrap_or(rest.len().saturating_sub(1))..];
    let goes_on = cause.first().is_some_and(|line| line.trim_end().ends_with(':'));
    let cause = cause.iter().copied().take(if goes_on { 2 } else { 1 });
    clip(&one_line(&Vec::from_iter(first.into_iter().chain(cause)).join(" ")), 240)
}

/// Seven significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    significant(value, 7)
}

/// Rounds the fraction to `digits` significant digits. The whole part is never rounded.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let rounded = round_to_significant(value, digits);
    match value.abs() {
        size if !(1e-5..1e15).contains(&size) => format!("{rounded:e}"),
        size if size >= 10f64.powi(digits as i32) => format!("{value:.0}"),
        _ => rounded.to_string(),
    }
}

/// Rounds in decimal, so that the result prints without a tail of binary error.
pub(crate) fn round_to_significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value)
}

/// A share as a percentage with three significant digits.
pub fn percent(share: f64) -> String {
    format!("{}%", significant(share * 100.0, 3))
}

/// A relative gain in words, since a sign would be ambiguous between the two directions.
pub fn change(relative_gain: f64) -> String {
    match relative_gain {
        0.0 => "no change".into(),
        gain if gain > 0.0 => format!("{} better", percent(gain)),
        gain => format!("{} worse", percent(-gain)),
    }
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        0..10 => format!("{}s", significant(seconds, 2)),
        10..60 => format!("{whole}s"),
        60..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        _ => format!("{}h {:02}m", whole / 3600, whole % 3600 / 60),
    }
}

/// "1 run", "2 runs".
pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>], limit: usize) -> String {
    let shown = items.iter().take(limit).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > limit { format!("{shown} and {} more", items.len() - limit) } else { shown }
}

/// A path that is safe to print.
pub(crate) fn path(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

/// The first few paths, each safe to print.
pub fn paths(paths: &[PathBuf]) -> String {
    some_of(&Vec::from_iter(paths.iter().map(|each| path(each))), 5)
}

/// Compiles a regular expression that is written in this crate.
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// The runs of letters and digits.
pub(crate) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether a list of words, separated by spaces, has this one.
pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

/// Whether a version such as `2.34.1` comes before this major and minor one. One that cannot be read does not.
pub fn is_older(version: &str, than: [u32; 2]) -> bool {
    let numbers: Vec<u32> = version.split('.').take(2).map_while(|part| part.parse().ok()).collect();
    numbers.len() == 2 && numbers[..] < than[..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_never_survive() {
        assert_eq!(one_line("a\x1b[31m red\x1b]0;title\x07\tb\r\nc\u{202e}\u{9b}"), "a red b c");
        assert_eq!(printable("\x1b[1mx\ty\rz"), "x\ty\nz");
    }

    #[test]
    fn a_gist_has_the_line_that_names_the_error() {
        assert_eq!(gist("it failed:\nError: EROFS {\n  code: 30\n}"), "it failed: Error: EROFS {");
        assert_eq!(gist("it failed:\nError:\nno access\nSee the manual"), "it failed: Error: no access");
        assert_eq!(gist("it failed:\nworking\nout of memory"), "it failed: out of memory");
    }

    #[test]
    fn numbers_keep_their_meaning_at_every_scale() {
        let shown = [0.1 + 0.2, 54112276545.0, 1.5e-9, -3.0, -0.0].map(number);
        assert_eq!(shown, ["0.3", "54112276545", "1.5e-9", "-3", "0"]);
        assert_eq!(change(-0.01234), "1.23% worse");
        assert_eq!(duration(3725.0), "1h 02m");
    }
}
