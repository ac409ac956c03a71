//! What a release stored must open in every later one. Never change a fixture: add one for each new format.

use serde_json::{Value, json};

use crate::project::Project;
use crate::survival::assert_consistent;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const JOURNAL: &str = ".git/maze/journal.jsonl";

fn stored_project(format: u32, with_database: bool) -> Project {
    let project = Project::empty();
    project.git(&["init", "-q", "-b", "unborn"]);
    project.git(&["fetch", "-q", &format!("{FIXTURES}/format-{format}/repository.bundle"), "refs/*:refs/*"]);
    project.git(&["checkout", "-q", "trunk"]);
    std::fs::create_dir(project.folder.join(".git/maze")).unwrap();
    let places = [
        ("journal.jsonl", ".git/maze"),
        ("notes.json", ".git/maze"),
        ("choices.json", ".git/maze"),
        ("results.tsv", "."),
        ("maze.db", "."),
    ];
    for (name, folder) in places.into_iter().filter(|(name, _)| with_database || *name != "maze.db") {
        std::fs::copy(format!("{FIXTURES}/format-{format}/{name}"), project.folder.join(folder).join(name)).unwrap();
    }
    project
}

fn fixture(format: u32, name: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/format-{format}/{name}")).unwrap()
}

/// Later versions may add fields, and nothing else.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, value)| now.get(name).is_some_and(|found| holds(found, value)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn every_format_opens_whole_and_resumes_with_or_without_its_database() {
    for (format, with_database) in (1..=3).flat_map(|format| [(format, true), (format, false)]) {
        let project = stored_project(format, with_database);
        let answers: serde_json::Map<String, Value> = serde_json::from_str(&fixture(format, "answers.json")).unwrap();
        for (command, then) in &answers {
            let now = project.json(&command.split(' ').collect::<Vec<_>>());
            assert!(holds(&now, then), "maze {command} now gives {now:#}");
        }
        assert_eq!(project.read(JOURNAL), fixture(format, "journal.jsonl"), "reading must not migrate");
        project.run(9);
        assert!(project.read("results.tsv").starts_with(&fixture(format, "results.tsv")));
        assert_eq!(project.json(&["status"])["segment"], 0);
        assert_consistent(&project);
    }
}

#[test]
fn a_migration_of_the_journal_that_was_cut_short_is_done_again() {
    let (old, marker) = (fixture(1, "journal.jsonl"), "{\"event\":\"format\",\"version\":3}\n");
    for written in [0, 10, marker.len()] {
        let project = stored_project(1, true);
        project.write(JOURNAL, &(old.clone() + &marker[..written]));
        project.run(9);
        assert!(project.read(JOURNAL).starts_with(&(old.clone() + marker)));
        assert_eq!(project.read(JOURNAL).matches(marker).count(), 1);
        assert_consistent(&project);
    }
}

#[test]
fn the_keeps_of_an_older_format_get_no_hook() {
    let project = stored_project(2, true);
    let hook = "\n[hooks]\nkeep = 'echo $MAZE_ID >> \"$SCRATCH/heard\"'\n";
    project.write("maze.toml", &(project.read("maze.toml") + hook));
    project.run(0);
    assert_eq!(project.scratched("heard"), "");
}

#[test]
fn an_export_of_format_1_imports_whole() {
    let project = Project::empty();
    project.maze(&["insights", "import", &format!("{FIXTURES}/format-1/insights.yaml")]);
    assert_eq!(project.json(&["insights", "export"]), stored_project(1, true).json(&["insights", "export"]));
}

#[test]
fn newer_formats_are_refused_and_left_alone() {
    let project = stored_project(1, true);
    rusqlite::Connection::open(project.folder.join("maze.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = project.read("maze.db");
    for command in ["status", "run"] {
        assert!(project.fails(2, &[command]).contains("Upgrade maze"));
    }
    assert!(project.read("maze.db") == before);

    let project = stored_project(1, false);
    project.write("new.yaml", "format: 2\nlessons: []\n");
    assert!(project.fails(2, &["insights", "import", "new.yaml"]).contains("Upgrade maze"));
    project.write(".git/maze/journal.jsonl", &format!("{}\n", json!({"event": "format", "version": 99})));
    assert!(project.fails(1, &["run"]).contains("Upgrade maze"));
}
