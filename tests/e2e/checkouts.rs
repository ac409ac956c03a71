//! Several checkouts and projects of one repository keep their histories, and stay off each other's refs.

use std::fs;
use std::path::PathBuf;

use crate::project::{Project, SUM, wait_for};
use crate::survival::assert_consistent;

/// Each description says which checkout's worker wrote it.
const WORKER: &str = r#"echo -1 > parts/p$MAZE_ID; echo "DESCRIPTION: $(basename "$REPO") $MAZE_ID""#;

fn with_linked_worktree() -> Project {
    let project = Project::new(WORKER, SUM, "workers.count = 1");
    project.git(&["worktree", "add", "-q", "--detach", "../linked"]);
    project
}

/// Does something with the project's commands running in another folder.
fn within<T>(project: &mut Project, folder: &str, action: impl FnOnce(&Project) -> T) -> T {
    let elsewhere: PathBuf = project.folder.join(folder).canonicalize().unwrap();
    let usual = std::mem::replace(&mut project.folder, elsewhere);
    let outcome = action(project);
    project.folder = usual;
    outcome
}

fn run_named(project: &Project, run: &str, experiments: usize) {
    project.maze(&["run", "--run", run, "--experiments", &experiments.to_string()]);
}

fn remove_linked(project: &Project) {
    project.git(&["worktree", "remove", "../linked"]);
}

fn after_a_run_in_a_removed_worktree() -> Project {
    let mut project = with_linked_worktree();
    within(&mut project, "../linked", |linked| linked.run(2));
    remove_linked(&project);
    project
}

/// The run `main` was made here, and `side` in the linked worktree. Both have the ids 0 to 2.
fn with_two_histories() -> Project {
    let mut project = with_linked_worktree();
    project.run(2);
    within(&mut project, "../linked", |linked| run_named(linked, "side", 2));
    project
}

/// Puts the linked worktree's history where earlier releases kept it.
fn store_as_released(project: &Project) {
    let present = project.folder.join(".git/maze/checkouts/linked");
    fs::rename(present, project.folder.join(".git/worktrees/linked/maze")).unwrap();
}

#[test]
fn a_removed_worktrees_run_is_read_from_another_checkout() {
    let project = after_a_run_in_a_removed_worktree();
    assert!(project.maze(&["history"]).contains("linked 2"));
    assert_eq!(project.json(&["status"])["best"]["value"], 98.0);
    assert!(project.maze(&["show", "2"]).contains("+-1"));
}

#[test]
fn a_checkout_without_records_makes_that_run_its_own() {
    let project = after_a_run_in_a_removed_worktree();
    assert!(project.fails(0, &["run", "--experiments", "3"]).contains("Going on with run main from #2"));
    assert_eq!(project.rows().len(), 4);
    assert_consistent(&project);
}

#[test]
fn its_notes_come_along_although_the_checkout_had_a_database() {
    let mut project = with_linked_worktree();
    project.maze(&["status"]);
    within(&mut project, "../linked", |linked| linked.run(1) + &linked.maze(&["strategy", "Go wide"]));
    remove_linked(&project);
    project.run(2);
    assert!(project.maze(&["strategy"]).contains("Go wide"));
}

#[test]
fn a_checkout_with_its_own_history_reaches_the_other_by_the_name_of_its_run() {
    let project = with_two_histories();
    remove_linked(&project);
    assert!(project.fails(0, &["status"]).contains("--run side"));
    assert_eq!(project.json(&["show", "2"])["description"], "my repo 2");
    let shown = project.json(&["show", "2", "--run", "side"]);
    assert_eq!(shown["description"], "linked 2");
    assert!(shown["log"].is_null(), "that is the log of another experiment: {shown}");
    assert_eq!(project.json(&["verify", "--run", "side"])["holds"], true);
}

#[test]
fn resuming_the_other_history_leaves_the_checkouts_own_alone() {
    let project = with_two_histories();
    remove_linked(&project);
    let log = project.read("results.tsv");
    run_named(&project, "side", 3);
    assert_eq!(project.json(&["status", "--run", "side"])["best"]["value"], 97.0);
    assert_eq!(project.read("results.tsv"), log);
    assert!(!project.folder.join(".maze/experiments/3").exists());
    assert_consistent(&project);
}

#[test]
fn two_checkouts_search_at_once_under_different_names() {
    let mut project = with_linked_worktree();
    project.set_worker(&format!(r#"case "$REPO" in *linked) touch "$SCRATCH/began"; sleep 100;; esac; {WORKER}"#));
    let _side = within(&mut project, "../linked", |linked| linked.start(&["run", "--run", "side"]));
    wait_for("the linked worktree's worker", || project.scratch.join("began").exists());
    project.run(1);
    assert_consistent(&project);
}

#[test]
fn any_command_moves_a_released_history_to_safety_and_loses_neither() {
    let mut project = with_two_histories();
    let history = |project: &Project, run| project.json(&["history", "--all", "--run", run]);
    let main = history(&project, "main");
    let side = within(&mut project, "../linked", |linked| history(linked, "side"));
    store_as_released(&project);
    assert_eq!(history(&project, "main"), main);
    assert!(!project.folder.join(".git/worktrees/linked/maze").exists());
    assert_eq!(within(&mut project, "../linked", |linked| history(linked, "side")), side);
    remove_linked(&project);
    assert_eq!(history(&project, "side"), side);
}

#[test]
fn a_released_history_is_used_in_place_while_a_search_holds_it() {
    let mut project = with_two_histories();
    store_as_released(&project);
    let old = project.folder.join(".git/worktrees/linked/maze");
    let lock = fs::File::open(old.join("lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(within(&mut project, "../linked", |linked| linked.json(&["stop"]))["stopping"], true);
    assert!(old.join("journal.jsonl").exists());
}

#[test]
fn a_released_history_does_not_replace_that_of_an_earlier_worktree_of_its_name() {
    let mut project = with_two_histories();
    let released = project.folder.join(".git/worktrees/linked/maze");
    fs::create_dir(&released).unwrap();
    fs::rename(project.folder.join(".git/maze/journal.jsonl"), released.join("journal.jsonl")).unwrap();
    within(&mut project, "../linked", |linked| linked.maze(&["stop"]));
    remove_linked(&project);
    for run in ["main", "side"] {
        assert_eq!(project.json(&["status", "--run", run])["experiments"], 3);
    }
}

fn with_second_project(bench: &str) -> Project {
    let mut project = Project::new(WORKER, bench, "workers.count = 1");
    fs::create_dir(project.folder.join("second")).unwrap();
    within(&mut project, "second", |second| second.set_up(WORKER, SUM, "workers.count = 1"));
    project.commit();
    project
}

#[test]
fn of_two_projects_that_start_together_one_gets_the_name() {
    let stall = r#"touch "$SCRATCH/began"; until [ -e "$SCRATCH/go" ]; do sleep 0.02; done"#;
    let mut project = with_second_project(&format!("{stall}\n{SUM}"));
    let mut first = project.start(&["run", "--experiments", "1"]);
    wait_for("the first baseline", || project.scratch.join("began").exists());
    let refs = project.git(&["for-each-ref"]);
    let refusal = within(&mut project, "second", |second| second.fails(2, &["run", "--experiments", "1"]));
    assert!(refusal.contains("--run NAME"));
    assert_eq!(project.git(&["for-each-ref"]), refs);
    project.write("../scratch/go", "");
    assert_eq!(first.exit_code(), Some(0));
}

#[test]
fn a_start_that_fails_leaves_the_name_free() {
    let mut project = with_second_project("exit 1");
    project.fails(1, &["run", "--experiments", "1"]);
    within(&mut project, "second", |second| second.run(1));
}

#[test]
fn a_name_that_two_histories_came_to_share_stays_with_the_one_that_has_the_branch() {
    let mut project = with_second_project(SUM);
    within(&mut project, "second", |second| second.run(3));
    let second_history = project.folder.join(".git/maze/projects");
    fs::rename(&second_history, project.scratch.join("aside")).unwrap();
    project.git(&["branch", "-qD", "maze/main"]);
    project.run(1);
    fs::rename(project.scratch.join("aside"), second_history).unwrap();
    assert!(within(&mut project, "second", |second| second.fails(2, &["run", "--experiments", "4"])).contains("--run"));
    project.run(2);
}
