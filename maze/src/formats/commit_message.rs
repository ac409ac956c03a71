//! The message of an experiment's commit: its description, a body that gives the result, and trailers.

use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::text;

const MAX_SUBJECT: usize = 72;
const REVERTS: &str = "This reverts commit ";
const ID_TRAILER: &str = "Maze-Id";
const CATEGORY_TRAILER: &str = "Maze-Category";

/// A description that is too long for the subject is repeated in full before `body`.
pub fn write(id: ExperimentId, category: &str, description: &str, body: &str) -> String {
    let subject = if description.is_empty() { format!("Experiment {id}") } else { cut_between_words(description) };
    let in_full = if description.chars().count() > MAX_SUBJECT { description } else { "" };
    let message = format!("{subject}\n\n{in_full}\n\n{body}\n\n{ID_TRAILER}: {id}\n{CATEGORY_TRAILER}: {category}\n");
    // git takes no NUL in a message. Cleaning closes the gaps that empty paragraphs leave.
    let message = message.replace('\0', "");
    git2::message_prettify(&message, None).unwrap_or(message)
}

fn cut_between_words(description: &str) -> String {
    let clipped = text::clip(description, MAX_SUBJECT);
    match clipped.rsplit_once(' ') {
        Some((whole_words, _)) if clipped != description => format!("{whole_words}…"),
        _ => clipped,
    }
}

/// In the form that `git revert` gives it.
pub fn write_revert(reverted: &CommitId, its_message: &str, why: &str) -> String {
    let message = format!("Revert \"{}\"\n\n{REVERTS}{reverted}.\n\n{why}\n", subject(its_message)).replace('\0', "");
    git2::message_prettify(&message, None).unwrap_or(message)
}

/// The commit that this one reverts, and whatever else its body says.
pub fn reverted(message: &str) -> Option<(CommitId, String)> {
    let body = || message.lines().skip(1);
    let named = body().find_map(|line| line.strip_prefix(REVERTS))?;
    let commit: String = named.chars().take_while(char::is_ascii_hexdigit).collect();
    let why = Vec::from_iter(body().filter(|line| !line.starts_with(REVERTS))).join(" ");
    (!commit.is_empty()).then(|| (CommitId::new(commit), text::one_line(&why)))
}

/// In full, where the subject is cut.
pub fn description(message: &str) -> &str {
    let in_full = message
        .split("\n\n")
        .nth(1)
        .filter(|full| subject(message).strip_suffix('…').is_some_and(|it| full.starts_with(it)));
    in_full.unwrap_or(subject(message))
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
    fn a_long_description_is_cut_between_words_and_reads_back_whole() {
        let long = "replace the allocation ".repeat(5) + "at last";
        let message = write(ExperimentId(3), "io", &long, "won");
        assert_eq!((subject(&message).ends_with("allocation…"), description(&message)), (true, &*long));
    }

    #[test]
    fn a_revert_names_its_commit_and_its_reason() {
        let message = write_revert(&CommitId::new("abc123"), "Cache it\n\nwon", "it is\nwrong");
        assert_eq!(reverted(&message), Some((CommitId::new("abc123"), "it is wrong".into())));
        assert_eq!(reverted("This reverts commit abc123."), None);
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_message_reads_back(id in 0..1000i64, description in "(Maze-Id: 9|lr 1 -> 2 \\(x\\)|[#é:a-z]){0,20}") {
            let id = ExperimentId(id);
            let message = write(id, "fast paths", &description, "loss: 2 -> 1 (50% better)\nGain: 1");
            proptest::prop_assert_eq!(trailers(&message), Some(Trailers { id, category: "fast paths".into() }));
            proptest::prop_assert!(subject(&message).chars().count() <= MAX_SUBJECT && message.contains(&description));
        }
    }
}
