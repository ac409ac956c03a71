//! What happens to a run when the benchmark, HEAD or its own branch changes.

use crate::knowledge::column;
use crate::project::{Project, SUM};

fn warnings_of_run(project: &Project, experiments: &str) -> String {
    project.fails(0, &["run", "--experiments", experiments])
}

#[test]
fn only_a_changed_measurement_opens_a_segment() {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "workers.count = 1");
    let baselines = || project.rows().iter().filter(|row| row["reason"] == "baseline").count();
    project.run(1);
    project.write("program.md", "Be brief.\n");
    project.write("notes.txt", "mine\n");
    project.commit();
    assert!(warnings_of_run(&project, "2").contains("maze run --onto HEAD"));
    assert_eq!(baselines(), 1);

    project.maze(&["run", "--experiments", "2", "--onto", "HEAD"]);
    assert_eq!((baselines(), project.landed()), (2, vec!["parts/p1".into(), "parts/p2".into()]));
    project.write("bench.sh", &SUM.replace("100", "500"));
    project.commit();
    project.run(3);
    assert_eq!((baselines(), project.json(&["status"])["best"]["value"].clone()), (3, 497.0.into()));
    project.maze(&[
        "run",
        "--experiments",
        "3",
        "--metric",
        "score",
        "--direction",
        "lower",
        "--bench",
        "echo score: 7",
    ]);
    assert_eq!(column(&project.json(&["history"]), "segment"), [0, 0, 0, 1, 2, 2, 3]);
    assert_eq!(project.json(&["status"])["best"]["value"], 7.0);
}

#[test]
fn a_keep_that_conflicts_with_head_moves_nothing() {
    let project = Project::new("echo -1 > parts/base", SUM, "");
    project.run(1);
    let tip = project.git(&["rev-parse", "maze/main"]);
    project.write("parts/base", "5\n");
    project.commit();
    assert!(project.fails(2, &["run", "--onto", "HEAD"]).contains("conflicts"));
    assert_eq!(project.git(&["rev-parse", "maze/main"]), tip);
}

#[test]
fn a_scorer_mended_by_an_amend_is_followed_and_one_on_another_branch_is_only_named() {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "workers.count = 1");
    project.run(1);
    project.git(&["switch", "-qc", "other"]);
    project.write("bench.sh", &SUM.replace("100", "500"));
    project.git(&["commit", "-qa", "--amend", "--no-edit"]);
    assert!(warnings_of_run(&project, "1").contains("another bench.sh"));
    assert_eq!(project.json(&["status"])["best"]["value"], 99.0);
    project.git(&["branch", "-M", "trunk"]);
    project.run(1);
    assert_eq!(project.json(&["status"])["best"]["value"], 499.0);
}

#[test]
fn keeps_that_were_merged_as_one_commit_are_not_replayed() {
    let project = Project::new("echo -$MAZE_ID > parts/base", SUM, "workers.count = 1");
    project.run(3);
    project.git(&["merge", "-q", "--squash", "maze/main~1"]);
    project.commit();
    project.maze(&["run", "--experiments", "3", "--onto", "HEAD"]);
    assert_eq!(project.git(&["log", "--format=%s", "trunk..maze/main"]), "change 3");

    project.git(&["merge", "-q", "--squash", "maze/main"]);
    project.commit();
    project.write("parts/base", "7\n");
    project.commit();
    project.maze(&["run", "--experiments", "3", "--onto", "HEAD"]);
    assert_eq!(project.json(&["status"])["best"]["value"], 107.0);
}

#[test]
fn some_keeps_stay_merged_when_the_user_edits_them_afterwards() {
    let worker = "case $MAZE_ID in 3) echo -9 > parts/other;; *) echo -$MAZE_ID > parts/base;; esac";
    let project = Project::new(worker, SUM, "workers.count = 1");
    project.run(3);
    project.git(&["merge", "-q", "--squash", "maze/main~1"]);
    project.commit();
    project.write("parts/base", "7\n");
    project.commit();
    project.maze(&["run", "--experiments", "3", "--onto", "HEAD"]);
    assert_eq!(project.git(&["log", "--format=%s", "trunk..maze/main"]), "change 3");
    assert_eq!(project.json(&["status"])["best"]["value"], 98.0);
}

#[test]
fn a_branch_that_was_moved_is_told_about() {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "workers.count = 1");
    project.run(2);
    project.git(&["branch", "-f", "maze/main", "maze/main~1"]);
    assert!(warnings_of_run(&project, "2").contains("catches up") && project.landed().len() == 2);
    let elsewhere = project.git(&["commit-tree", "-m", "Mine", "-p", "maze/main~1", "maze/main~1^{tree}"]);
    project.git(&["branch", "-f", "maze/main", &elsewhere]);
    assert!(warnings_of_run(&project, "2").contains("lacks 1 commit"));
}
