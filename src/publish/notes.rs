//! `.maze/notes.md`: a run's wins, dead ends and untried ideas, for a person or an agent to skim.

use anyhow::Result;
use maze_core::files::Durability;
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::digest::{Digest, Note};
use maze_core::model::event::Idea;
use maze_core::text;

use crate::disk;
use crate::folders::Folders;

pub fn write(folders: &Folders, digest: &Digest, sentence: &str, advisor: &Advisor, backlog: Vec<Idea>) -> Result<()> {
    let segment = &digest.segment;
    let line = |note: &Note| format!("#{} {} ({})", note.id, note.description, note.result());
    let barren = segment.scoreboard().into_iter().filter(|score| score.kept == 0 && score.tried >= 3);
    let dead_ends = (advisor.avoid.iter().map(|retired| format!("{}: {}", retired.technique, retired.why)))
        .chain(barren.map(|score| format!("{}: nothing kept in {} attempts", score.category, score.tried)))
        .chain(segment.refusals.iter().map(|note| format!("{}: {}", line(note), note.why)));
    let untried = backlog.into_iter().take(10).map(|idea| idea.text);
    let sections: [(&str, Vec<String>); 3] = [
        ("Wins", segment.wins.iter().map(line).collect()),
        ("Dead ends", dead_ends.collect()),
        ("Untried ideas", untried.collect()),
    ];
    let run = &digest.run;
    let mut notes =
        format!("# Run {run}\n\n{sentence}. maze rewrites this file; add to it with `maze insight` and `maze idea`.\n");
    for (title, lines) in sections {
        let list: String = lines.iter().map(|line| format!("- {}\n", text::markdown(line))).collect();
        notes += &format!("\n## {title}\n\n{}", if list.is_empty() { "None yet.\n" } else { &list });
    }
    disk::replace(&folders.readable().join("notes.md"), notes.as_bytes(), Durability::Cached)
}
