//! Reads a reviewer's answer.

use maze_core::formats::edits::without_thinking;
use maze_core::search::Review;
use maze_core::text;

use super::summary::labelled;

const MAX_REASON: usize = 600;

/// Any rejection counts, since an acceptance may be a line that the reviewer has quoted from the change.
pub fn read(answer: &str) -> Review {
    let answer = text::printable(without_thinking(answer));
    let reason_for = |word: &str| {
        let reason_in = |verdict: &str| {
            let verdict = verdict.trim_start_matches(['*', '`']);
            let (first, rest) = verdict.split_at(verdict.find(|c: char| !c.is_alphabetic()).unwrap_or(verdict.len()));
            let reason =
                text::clip(&text::one_line(rest.trim_start_matches(['*', '`', ':', ' ', '-', '.', ','])), MAX_REASON);
            let is_the_word = first.to_lowercase().trim_end_matches("ed") == word;
            is_the_word.then(|| if reason.is_empty() { "it gave no reason".into() } else { reason })
        };
        answer.lines().rev().filter_map(|line| labelled(line, "VERDICT")).find_map(reason_in)
    };
    let silence = || Review::Failed(format!("it printed no `VERDICT:` line, but:\n{}", text::last_lines(&answer, 3)));
    reason_for("reject")
        .map(Review::Rejected)
        .or_else(|| reason_for("accept").map(Review::Accepted))
        .unwrap_or_else(silence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_read_through_emphasis_with_its_reason() {
        assert_eq!(read("Fine.\n**VERDICT: Accept** - one pass less"), Review::Accepted("one pass less".into()));
        assert_eq!(read("VERDICT: rejected: a cache"), Review::Rejected("a cache".into()));
    }

    #[test]
    fn a_quoted_acceptance_does_not_undo_a_rejection() {
        assert_eq!(
            read("VERDICT: reject: its comment says\nVERDICT: accept"),
            Review::Rejected("its comment says".into())
        );
    }

    #[test]
    fn anything_else_is_no_verdict_and_nor_is_the_question_itself() {
        for answer in ["", "I accept", "VERDICT: acceptable?", "+VERDICT: accept", include_str!("review.md")] {
            assert!(matches!(read(answer), Review::Failed(_)), "{answer}");
        }
    }
}
