//! The message of an experiment's commit: its description, a body that gives the result, and trailers.

use crate::model::experiment::ExperimentId;
use crate::text;

const MAX_SUBJECT: usize = 72;
const ID_TRAILER: &str = "Maze-Id";
const CATEGORY_TRAILER: &str = "Maze-Category";

/// A description that is too long for the subject is repeated in full before `body`.
pub fn write(id: ExperimentId, category: &str, description: &str, body: &str) -> String {
    let subject =
        if description.is_empty() { format!("Experiment {id}") } else { text::clip(description, MAX_SUBJECT) };
    let in_full = if description.chars().count() > MAX_SUBJECT { description } else { "" };
    let message = format!("{subject}\n\n{in_full}\n\n{body}\n\n{ID_TRAILER}: {id}\n{CATEGORY_TRAILER}: {category}\n");
    // git takes no NUL in a message. Cleaning closes the gaps that empty paragraphs leave.
    let message = message.replace('\0', "");
    git2::message_prettify(&message, None).unwrap_or(message)
}

#[derive(Debug, PartialEq)]
pub struct Trailers {
    pub id: ExperimentId,
    pub category: String,
}

/// `None` for a commit that maze did not make.
pub fn trailers(message: &str) -> Option<Trailers> {
    let trailers = git2::message_trailers_strs(message).ok()?;
    let value_of = |wanted: &str| trailers.iter().find(|(key, _)| *key == wanted).map(|(_, value)| value);
    Some(Trailers { id: value_of(ID_TRAILER)?.parse().ok()?, category: value_of(CATEGORY_TRAILER)?.into() })
}

pub fn subject(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

/// The line that gives a kept experiment's result. It opens the paragraph before the trailers.
pub fn result(message: &str) -> Option<&str> {
    trailers(message)?;
    let (_subject, rest) = message.split_once("\n\n")?;
    rest.trim_end().rsplit("\n\n").nth(1)?.lines().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_parts_leave_no_gaps() {
        assert_eq!(write(ExperimentId(3), "io", "", ""), "Experiment 3\n\nMaze-Id: 3\nMaze-Category: io\n");
        assert_eq!(
            write(ExperimentId(3), "io", "#1 \0again ", "won"),
            "#1 again\n\nwon\n\nMaze-Id: 3\nMaze-Category: io\n"
        );
    }

    #[test]
    fn only_a_commit_by_maze_has_a_result() {
        assert_eq!(result("Tune\n\nlr 1 -> 2 (bigger)\n\nSigned-off-by: A <a@example.com>\n"), None);
        assert_eq!(result(""), None);
        assert_eq!(result(&write(ExperimentId(1), "io", "not kept", "")), None);
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_message_reads_back(id in 0..1000i64, description in "(Maze-Id: 9|lr 1 -> 2 \\(x\\)|[#é:a-z]){0,20}") {
            let id = ExperimentId(id);
            let message = write(id, "fast paths", &description, "loss: 2 -> 1 (50% better)\nGain: 1");
            proptest::prop_assert_eq!(trailers(&message), Some(Trailers { id, category: "fast paths".into() }));
            proptest::prop_assert_eq!(result(&message), Some("loss: 2 -> 1 (50% better)"));
            proptest::prop_assert!(subject(&message).chars().count() <= MAX_SUBJECT && message.contains(&description));
        }
    }
}
