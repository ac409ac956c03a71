//! From a run's branch to what is merged: `maze drop`, `maze finalize`, and the price of a gain.

use serde_json::json;

use crate::project::{Project, SUM, by_id, wait_for};

const THREE: [&str; 3] = ["echo -1 > parts/a", "echo -2 > parts/b", "echo -3 > parts/c"];
const PEAK: &str = "echo METRIC peak_mb=$(test -e parts/b && echo 9000 || echo 100)\n";

fn after(changes: &[&str], bench: &str, settings: &str) -> Project {
    let project = Project::new(&by_id(changes), bench, &format!("workers.count = 1\n{settings}"));
    project.run(changes.len());
    project
}

fn offered(project: &Project, review: &serde_json::Value) -> String {
    project.git(&["diff", "--name-only", "trunk", review["branch"].as_str().unwrap()])
}

#[test]
fn a_dropped_keep_leaves_the_branch_the_gain_and_what_else_changed() {
    let project = after(&THREE, &format!("{SUM}{PEAK}"), "");
    assert!(project.maze(&["status"]).contains("peak_mb 100 → 9000"));
    let printed = project.maze(&["drop", "2", "-m", "too much memory"]);
    assert_eq!(project.landed(), ["parts/a", "parts/c"]);
    assert!(printed.contains("100 → 96, a gain of 4 in 2 steps") && !printed.contains("peak_mb"), "{printed}");
    assert!(project.fails(2, &["drop", "2"]).contains("dropped already"));
    let reviews = project.json(&["finalize"]);
    assert_eq!([0, 1].map(|at| offered(&project, &reviews[at])), ["parts/a", "parts/c"]);
}

#[test]
fn a_dropped_or_reverted_keep_never_lands_again_and_workers_hear_why() {
    let project = after(&THREE[..2], SUM, "");
    project.maze(&["drop", "1", "-m", "it changes an error message"]);
    project.git(&["switch", "-q", "maze/main"]);
    project.git(&["revert", "--no-edit", "HEAD^"]);
    project.git(&["switch", "-q", "trunk"]);
    project.set_worker(&format!(
        "cp \"$MAZE_BRIEF\" \"$SCRATCH/brief\"; echo -9 > parts/d; [ $((MAZE_ID % 2)) = 0 ] && {} || {}",
        THREE[0], THREE[1]
    ));
    project.run(4);
    assert_eq!(project.reasons()[4..], ["rejected", "rejected"]);
    let brief = project.scratched("brief");
    assert!(brief.contains("#1 change 1: it changes an error message") && !brief.contains(", kept"), "{brief}");
}

#[test]
fn a_keep_that_a_later_one_needs_is_not_dropped_alone() {
    let changes = [THREE[0], "echo -5 > parts/a", THREE[1], THREE[2]];
    let project = after(&changes, SUM, "benchmark.checks = 'test -e parts/b || ! test -e parts/c'");
    assert!(project.fails(2, &["drop", "1"]).contains("maze drop 1 2"));
    assert!(project.fails(2, &["drop", "3"]).contains("maze drop 3 4"));
    assert_eq!(project.landed(), ["parts/a", "parts/b", "parts/c"]);
}

#[test]
fn a_running_search_goes_on_from_a_drop() {
    let waits = "touch \"$SCRATCH/waiting\"; until [ -e \"$SCRATCH/go\" ]; do sleep 0.05; done; echo -3 > parts/c";
    let project = Project::new(&by_id(&[THREE[0], THREE[1], waits]), SUM, "workers.count = 1");
    let mut running = project.start(&["run", "--experiments", "3"]);
    wait_for("the third worker", || project.scratch.join("waiting").exists() && project.landed().len() == 2);
    assert_eq!(project.json(&["drop", "1"]), json!({"dropped": [1], "measured": false}));
    project.write("../scratch/go", "");
    assert_eq!(running.exit_code(), Some(0));
    assert_eq!(project.landed(), ["parts/b", "parts/c"]);
    assert_eq!(project.json(&["status"])["summary"]["result"]["gain"], 5.0);
}

#[test]
fn finalize_leaves_out_a_keep_that_a_later_one_made_needless_unless_it_has_no_time() {
    let bench = SUM.replace("cat parts/*", "(cat parts/*; test -e parts/a && test -e parts/c && echo 1)");
    let project = after(&THREE, &bench, "");
    assert!(project.maze(&["finalize", "--time", "1ms"]).contains("not settled"));
    let reviews = project.json(&["finalize"]);
    assert_eq!([0, 1].map(|at| offered(&project, &reviews[at])), ["parts/b", "parts/c"]);
    assert_eq!((&reviews[0]["left_out"], &reviews[0]["changes"][0]["adds"]), (&json!([1]), &json!("2.06% better")));
}

#[test]
fn a_tuners_steps_become_one_commit() {
    let project = Project::new(
        "",
        "awk '{s += $3} END {print \"METRIC loss=\" s}' parts/knobs.py",
        "workers.agent = 'tune'\nworkers.count = 1",
    );
    project.write("parts/knobs.py", "A = 90  # maze: 1..99\n\n\nB = 90  # maze: 1..99\n");
    project.commit();
    project.run(12);
    let reviews = project.json(&["finalize"]);
    assert!(reviews[0]["commits"].as_array().unwrap().len() > 1, "{reviews}");
    let range = format!("trunk..{}", reviews[0]["branch"].as_str().unwrap());
    assert_eq!(project.git(&["rev-list", "--count", &range]), "1");
}

#[test]
fn the_price_is_in_the_commit_verify_and_the_pull_request_which_has_one_figure() {
    let project = after(&THREE[1..2], &format!("{SUM}{PEAK}"), "benchmark.checks = 'true'");
    let text = project.read(project.json(&["finalize"])[0]["text"].as_str().unwrap()).replace('\\', "");
    for said in [&project.git(&["log", "-1", "maze/main"]), &project.maze(&["verify"]), &text] {
        assert!(said.contains("peak_mb 100 → 9000") && said.contains("the checks"), "{said}");
    }
    assert!(text.matches("% better").count() == 1 && text.contains("+1 -0 lines in 1 file"), "{text}");
}
