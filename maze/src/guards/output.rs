//! Compares what two runs printed.

use crate::formats::output::{Reading, Stream};
use crate::text;

const LINE_CHARS: usize = 300;

/// The first line of stdout in which they differ, if they do. Each side comes with what to call it.
pub fn first_difference([(one_name, one), (other_name, other)]: [(&str, &Reading); 2]) -> Option<String> {
    if one.stdout == other.stdout {
        return None;
    }
    if one.transcript.is_cut || other.transcript.is_cut {
        return Some(
            "the output is over 2 MB, which is too long to say where. Print a hash for each group of inputs".into(),
        );
    }
    let [mut ones, mut others] = [one, other].map(|run| run.transcript.raw(Stream::Stdout).split_inclusive('\n'));
    let mut lines = (1..).map(|number| (number, ones.next(), others.next()));
    let (number, first, second) = lines.find(|(_, first, second)| first != second || first.is_none())?;
    let show =
        |line: Option<&str>| line.map_or("(nothing more)".into(), |line| text::clip(&text::one_line(line), LINE_CHARS));
    Some(format!(
        "line {number} is the first that differs\n{one_name}: {}\n{other_name}: {}",
        show(first),
        show(second)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::output::Scanner;

    fn difference(old: &str, new: &str) -> Option<String> {
        let [old, new] = [old, new].map(|output| {
            let mut scanner = Scanner::new("", []);
            scanner.lines(output, Stream::Stdout);
            scanner.finish()
        });
        first_difference([("old", &old), ("new", &new)])
    }

    #[test]
    fn the_first_line_that_differs_is_shown_from_both_sides() {
        assert_eq!(difference("a\nb\n", "a\nb\n"), None);
        assert_eq!(difference("a\nb\nc\n", "a\nx\ny\n").unwrap(), "line 2 is the first that differs\nold: b\nnew: x");
        assert!(difference("a\nb\n", "a\n").unwrap().ends_with("old: b\nnew: (nothing more)"));
    }
}
