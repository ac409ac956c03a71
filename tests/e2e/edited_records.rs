//! Logs and journals that their user has edited by hand.

use std::fs;

use serde_json::Value;

use crate::knowledge::{Logged, column, with_log};
use crate::project::{Project, SUM, by_id, text};

const JOURNAL: &str = ".git/maze/journal.jsonl";

/// A run with a keep, a discard and another keep. Its later experiments all win.
fn finished_run() -> Project {
    let win = "echo -1 > parts/p$MAZE_ID";
    let project =
        Project::new(&by_id(&[win, "echo 5 > parts/bad", win, win, win, win, win, win]), SUM, "workers.count = 1");
    project.run(3);
    project
}

fn edit_lines(project: &Project, name: &str, edit: impl FnOnce(&mut Vec<&str>)) {
    let content = project.read(name);
    let mut lines = content.lines().collect();
    edit(&mut lines);
    project.write(name, &(lines.join("\n") + "\n"));
}

fn delete_database(project: &Project) {
    fs::remove_file(project.folder.join("maze.db")).unwrap();
}

fn history(project: &Project) -> Value {
    project.json(&["history", "--all"])
}

fn outcomes(project: &Project) -> Vec<Vec<Value>> {
    let history = history(project);
    ["id", "parent", "value", "reason", "segment"].map(|name| column(&history, name)).into()
}

#[test]
fn a_sorted_log_changes_no_result_and_gets_no_row_twice() {
    let orders: [fn(&mut Vec<&str>); 4] = [
        |lines| lines[1..].reverse(),
        |lines| lines[1..].rotate_left(1),
        |lines| lines.reverse(),
        |lines| lines.sort(),
    ];
    for order in orders {
        let project = finished_run();
        let before = history(&project);
        edit_lines(&project, "results.tsv", order);
        assert_eq!(history(&project), before);
        delete_database(&project);
        assert_eq!(history(&project), before);
        project.run(4);
        assert_eq!(project.read("results.tsv").lines().count(), 6);
        assert_eq!(column(&history(&project), "id"), [0, 1, 2, 3, 4]);
        assert_eq!(project.json(&["status"])["best"]["value"], 97.0);
    }
}

#[test]
fn rows_from_before_a_run_stay_before_it_in_a_sorted_log() {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "workers.count = 1");
    project.write("results.tsv", "commit\tloss\tstatus\tdescription\nabc1234\t50\tkeep\tanother machine\n");
    project.run(2);
    let before = history(&project);
    edit_lines(&project, "results.tsv", |lines| lines[1..].reverse());
    delete_database(&project);
    assert_eq!(history(&project), before);
}

#[test]
fn a_reversed_log_of_someone_else_keeps_its_order_and_direction() {
    let rows: Vec<Logged> = (0..20).map(|step| (f64::from(50 - step), "keep", "wider")).collect();
    let project = with_log(&rows);
    let before = history(&project);
    edit_lines(&project, "results.tsv", |lines| lines[1..].reverse());
    assert_eq!(history(&project), before);
    edit_lines(&project, "results.tsv", |lines| lines.push("fffffff\t1\tkeep\tdeeper"));
    assert_eq!(project.json(&["status"])["best"]["id"], 20);
}

#[test]
fn a_log_of_several_pieces_follows_corrections_and_deletions() {
    let mut rows: Vec<Logged> = vec![(2.0, "discard", "x"); 20_050];
    rows[0] = (1.0, "keep", "baseline");
    let project = with_log(&rows);
    let count_and_best = || {
        let status = project.json(&["status"]);
        [&status["experiments"], &status["best"]["id"]].map(|number| number.as_u64().unwrap())
    };
    assert_eq!(count_and_best(), [20_050, 0]);
    edit_lines(&project, "results.tsv", |lines| {
        lines[6] = "abc0005\t0.5\tkeep\tx";
        lines.remove(15_000);
    });
    assert_eq!(count_and_best(), [20_050, 5]);
    assert_eq!(project.json(&["show", "20049"])["commit"], format!("{:x}", 0xabc0000 + 20_049));
}

/// Deletes each line of the journal that `is_chosen` in turn, from the same finished run.
fn without_each_line(is_chosen: fn(&Value) -> bool, check: impl Fn(&Project)) {
    let project = finished_run();
    let copy = |script| assert!(project.command("sh", &["-c", script]).status().unwrap().success());
    copy(r#"cp -a . "$SCRATCH/saved""#);
    let events: Vec<Value> = project.read(JOURNAL).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().any(is_chosen));
    for (index, event) in events.iter().enumerate().filter(|(_, event)| is_chosen(event)) {
        println!("without {event}");
        copy(r#"find . -mindepth 1 -delete && cp -a "$SCRATCH/saved/." ."#);
        edit_lines(&project, JOURNAL, |lines| drop(lines.drain(index..=index)));
        check(&project);
    }
}

fn is_baseline(event: &Value) -> bool {
    event["experiment"]["reason"] == "baseline"
}

fn assert_goes_on(project: &Project) {
    assert_eq!(project.json(&["status"])["best"]["value"], 98.0);
    project.run(4);
    let [ids, _, _, _, segments] = &outcomes(project)[..] else { unreachable!() };
    assert_eq!((&ids[..], &segments[..]), (&[0, 1, 2, 3, 4].map(Value::from)[..], &[0; 5].map(Value::from)[..]));
    assert_eq!(project.reasons(), ["improved", "worse", "improved", "improved"]);
    assert_eq!(project.landed(), ["parts/p1", "parts/p3", "parts/p4"]);
}

#[test]
fn a_run_goes_on_whichever_line_of_the_journal_is_deleted() {
    without_each_line(|event| !is_baseline(event), assert_goes_on);
}

#[test]
fn a_deleted_verdict_comes_back_from_the_log_alone() {
    let is_verdict = |event: &Value| event["event"] == "finished" && !is_baseline(event);
    without_each_line(is_verdict, |project| {
        delete_database(project);
        assert_goes_on(project);
        let before = outcomes(project);
        delete_database(project);
        fs::remove_file(project.folder.join("results.tsv")).unwrap();
        assert_eq!(outcomes(project), before);
    });
}

#[test]
fn without_its_baseline_a_run_keeps_its_gains_and_names_the_next_step() {
    without_each_line(is_baseline, |project| {
        assert_eq!(project.json(&["status"])["best"]["value"], 98.0);
        let output = project.attempt(&["run", "--experiments", "4"]);
        assert!(output.status.success() || text(&output.stderr).contains("--run NAME"), "{}", text(&output.stderr));
        assert_eq!(project.landed()[..2], ["parts/p1", "parts/p3"]);
    });
}

#[test]
fn a_deleted_line_is_noticed_even_if_the_journal_has_grown_since() {
    let project = finished_run();
    let before = history(&project);
    edit_lines(&project, JOURNAL, |lines| {
        lines.remove(1);
        lines.extend([r#"{"event":"outage_ended","at":1}"#; 100]);
    });
    assert_eq!(history(&project), before);
}
