//! What `maze status` says of how a run stands, and of how it ended.

use crate::project::{Project, SUM, wait_for};

const WAITS: &str = "echo reading the code; until [ -e \"$SCRATCH/go\" ]; do sleep 0.05; done; echo -1 > parts/a";

#[test]
fn a_failed_run_keeps_its_error_for_status_and_the_hook() {
    let settings = "workers.count = 1\nhooks.end = 'echo \"$MAZE_MESSAGE\" > \"$SCRATCH/end\"'";
    let project = Project::new("echo 401 invalid api key >&2; exit 1", SUM, settings);
    project.fails(1, &["run"]);
    assert!(project.maze(&["status"]).contains("401 invalid api key"));
    assert!(project.scratched("end").contains("401 invalid api key"));
}

#[test]
fn a_failed_baseline_is_on_record_and_uses_no_id() {
    let bench = format!("[ -e \"$SCRATCH/data\" ] || {{ echo no such data >&2; exit 1; }}\n{SUM}");
    let project = Project::new("", &bench, "");
    project.fails(1, &["run"]);
    let status = project.maze(&["status"]);
    assert!(status.contains("the baseline failed") && status.contains("no such data"), "{status}");
    std::fs::write(project.scratch.join("data"), "").unwrap();
    project.run(0);
    let status = project.json(&["status"]);
    assert_eq!(status["baseline"]["id"], 0);
    assert_eq!(status["summary"]["state"]["failed"], false);
}

#[test]
fn status_follows_an_older_run_that_is_resumed_and_gives_its_worker_s_action() {
    let project = Project::new(WAITS, SUM, "workers.count = 1");
    project.run(0);
    project.maze(&["run", "--run", "second", "--experiments", "0"]);
    let _run = project.start(&["run"]);
    wait_for("the action", || project.maze(&["status"]).contains("reading the code"));
    assert_eq!(project.json(&["status"])["run"], "main");
}

#[test]
fn a_run_that_was_stopped_is_told_from_one_that_finished() {
    let project = Project::new(WAITS, SUM, "workers.count = 1");
    project.run(0);
    assert_eq!(project.json(&["status"])["summary"]["state"]["by_user"], false);
    let mut run = project.start(&["run"]);
    wait_for("the worker", || project.json(&["status"])["workers"][0]["id"] == 1);
    project.maze(&["stop"]);
    std::fs::write(project.scratch.join("go"), "").unwrap();
    assert_eq!(run.exit_code(), Some(0));
    assert_eq!(project.json(&["status"])["summary"]["state"]["by_user"], true);
}
