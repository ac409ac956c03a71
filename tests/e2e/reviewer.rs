//! The reviewer, with a script in the place of its model.

use crate::project::{Project, SUM, by_id, wait_for};

const REJECTS_FIFTY: &str = "tee -a \"$SCRATCH/read\" | grep -c '^+-50' > /dev/null && echo 'VERDICT: reject: it is a cache' \
    || echo 'VERDICT: accept: a plain gain'";

fn reviewed_by(reviewer: &str, changes: &[&str]) -> Project {
    let settings = "workers.count = 1\nworkers.repair = false\nreviewer.command = 'sh \"$SCRATCH/reviewer.sh\"'";
    let project = Project::new(&by_id(changes), SUM, settings);
    std::fs::write(project.scratch.join("reviewer.sh"), reviewer).unwrap();
    project
}

#[test]
fn it_reads_only_winners_with_the_benchmark_and_its_reason_is_recorded() {
    let project = reviewed_by(REJECTS_FIFTY, &["echo -1 > parts/a", "echo -50 > parts/b", "echo 3 > parts/c"]);
    project.run(3);
    assert_eq!(project.reasons(), ["improved", "rejected", "worse"]);
    assert_eq!(project.json(&["show", "1"])["review"], "a plain gain");
    assert_eq!(project.why(2), "the reviewer rejected it: it is a cache");
    let read = project.scratched("read");
    assert!(read.matches("# Your job: review").count() == 2 && read.contains(SUM), "{read}");
}

#[test]
fn the_user_can_overrule_it() {
    let project = reviewed_by(REJECTS_FIFTY, &["echo -50 > parts/b"]);
    project.run(1);
    project.maze(&["retry", "1"]);
    project.maze(&["retry", "1", "--overrule"]);
    assert_eq!(project.reasons(), ["rejected", "rejected", "improved"]);
}

#[test]
fn a_winner_waits_while_it_gives_no_verdict_and_lands_in_the_next_run() {
    let project = reviewed_by("echo I could not decide", &["echo -1 > parts/a"]);
    let mut running = project.start(&["run", "--experiments", "1"]);
    wait_for("the warning", || project.scratched("output").contains("a winner waits"));
    project.maze(&["stop"]);
    running.exit_code();
    assert!(project.landed().is_empty());
    std::fs::write(project.scratch.join("reviewer.sh"), "echo VERDICT: accept").unwrap();
    project.run(1);
    assert_eq!(project.landed(), ["parts/a"]);
}
