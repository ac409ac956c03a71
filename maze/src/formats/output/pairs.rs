//! Reads `name=value` and `name: value` anywhere in a line, which covers loggers, progress bars and Python dicts.

use std::sync::LazyLock;

use regex::Regex;

use super::mention::{Mention, Row};
use super::quantity::{self, Quantity};
use crate::formats::units;
use crate::text::{self, lists, pattern};

const MAX_SUBJECT_WORDS: usize = 3;
const MAX_HEADING_CHARS: usize = 300;
const MAX_PAIRS_IN_LINE: usize = 200;
/// Parts of a logger's prefix, which change from line to line and from night to night.
const PREFIX_WORDS: &str = "trace debug info warn warning error am pm utc mon tue wed thu fri sat sun \
    jan feb mar apr may jun jul aug sep oct nov dec";

#[derive(Default)]
pub struct Pairs {
    /// The last line that was not indented, or the start of it. Indented lines are about it.
    heading: String,
}

impl Pairs {
    pub fn read(&mut self, line: &str) -> Vec<Mention> {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"([\w./@-]+)['"]?(?: ?\(([^()]{1,30})\))?[ \t]*[:=][ \t]*"#));
        let is_indented = line.starts_with([' ', '\t']);
        if !is_indented && !line.is_empty() {
            self.heading = text::clip(line, MAX_HEADING_CHARS);
        }
        let mut mentions = Vec::<Mention>::new();
        let mut rest = after_benchmark_name(line).unwrap_or(line);
        let mut gap = line;
        // The pairs of a line share a subject, until words between them name another.
        let mut about = Mention::default();
        while let Some(found) = NAME.captures(rest).filter(|_| mentions.len() < MAX_PAIRS_IN_LINE) {
            let name = &found[1];
            let remark = found.get(2).map_or("", |remark| remark.as_str());
            let before = gap[..gap.len() - rest.len() + found.get_match().start()].trim();
            rest = &rest[found.get_match().end()..];
            if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                continue;
            }
            let opens_line = gap.len() == line.len() && before.is_empty();
            let context = if opens_line && is_indented { self.heading.as_str() } else { before };
            let interval = interval(rest);
            // How criterion, hyperfine and Rust's own harness give a benchmark's result.
            let is_libtest = name == "bench" && before.ends_with("...");
            let is_estimate = interval.is_some() || is_libtest || (name == "Time" && !remark.is_empty() && is_indented);
            // A training log may say `Time (s):` too.
            let is_from_tool =
                interval.is_some() || is_libtest || remark.starts_with("mean") || remark.starts_with("abs");
            let number = || if is_libtest { quantity::leading_with_thousands(rest) } else { value(rest) };
            let mut subject = subject_words(context, name);
            let Some((mut quantity, after)) = interval.or_else(number) else {
                subject = if subject.is_empty() { about.subject.clone() } else { subject };
                mentions.push(Mention::new(&subject, name, None));
                continue;
            };
            rest = after;
            gap = after;
            if is_estimate {
                about = benchmark_named(context);
                self.heading = context.into();
            } else if !subject.is_empty() {
                about = Mention::new(&subject, "", None);
            }
            // These give a range, or a change since the tool last ran.
            if rest.starts_with(" …") || (is_estimate && quantity.unit == "%") {
                break;
            }
            if quantity.unit.is_empty() && (remark == "%" || units::is_known(remark)) {
                quantity.unit = remark.into();
            }
            let is_headline = is_estimate && ["time", "Time", "bench"].contains(&name);
            let mut mention = Mention { measure: name.into(), quantity: Some(quantity), is_headline, ..about.clone() };
            mention.row = (is_headline && is_from_tool).then(Row::default);
            // The same name twice in a line is no update, but a second thing.
            let is_twin = |other: &&Mention| {
                other.measure == name && other.quantity.is_some() && other.subject.starts_with(&mention.subject)
            };
            let twins = mentions.iter().filter(is_twin).count();
            mention.subject.extend((twins > 0).then(|| (twins + 1).to_string()));
            mentions.push(mention);
        }
        mentions
    }
}

/// A benchmark's name may look like a pair itself, as `parse/size=10` does.
fn after_benchmark_name(line: &str) -> Option<&str> {
    let is_interval = |&at: &usize| interval(line[at + " time:".len()..].trim_start()).is_some();
    let end = line.find(" time:").filter(is_interval).or_else(|| line.find(" ... bench:"))?;
    Some(&line[end..])
}

/// A number, which may be in quotes or in a type's name, as in `np.float64(0.5)`.
fn value(text: &str) -> Option<(Quantity, &str)> {
    static WRAPPER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:[A-Za-z][A-Za-z0-9_.]*\()?['"]?"#));
    let word = text.split(|c: char| !c.is_alphabetic() && c != '/').next().unwrap_or_default();
    if quantity::is_missing(word) {
        return Some((Quantity::UNREADABLE, &text[word.len()..]));
    }
    quantity::leading(&text[WRAPPER.find(text)?.end()..])
}

/// The estimate in `[low estimate high]`.
fn interval(text: &str) -> Option<(Quantity, &str)> {
    let (low, rest) = quantity::leading(text.strip_prefix('[')?)?;
    let (estimate, rest) = quantity::leading(rest.strip_prefix(' ')?)?;
    let (_, rest) = quantity::leading(rest.strip_prefix(' ')?)?;
    // Without units it is a NumPy array.
    Some((estimate, rest.strip_prefix(']').filter(|_| !low.unit.is_empty())?))
}

/// In `Benchmark 1: ./app $TMPDIR`, only the number is the same in every run.
fn benchmark_named(title: &str) -> Mention {
    let title = title.strip_suffix("...").map_or(title, |test| test.trim_start_matches("test "));
    let numbered = title.split_once(": ").filter(|(number, _)| number.starts_with("Benchmark "));
    let (subject, alias) = numbered.unwrap_or((title, ""));
    Mention { alias: alias.into(), ..Mention::new(&[subject.trim()], "", None) }
}

/// The last few words of `text` that stand together, without those that `name` repeats.
fn subject_words(text: &str, name: &str) -> Vec<String> {
    let is_word = |token: &&str| {
        token.starts_with(char::is_alphabetic)
            && token.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            && token.matches(char::is_numeric).count() < 3
            && !lists(PREFIX_WORDS, &token.to_lowercase())
    };
    let tokens = text.split(|c: char| c.is_whitespace() || ",;:|=[](){}\"'".contains(c));
    let backwards = tokens.rev().filter(|token| !["", "s"].contains(token)).skip_while(|token| !is_word(token));
    let mut words = Vec::from_iter(backwards.take_while(is_word).take(MAX_SUBJECT_WORDS).map(String::from));
    words.retain(|word| !name.split('_').any(|part| part.eq_ignore_ascii_case(word)));
    words.reverse();
    words
}
