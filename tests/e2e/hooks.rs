//! Every keep gets its hook, once the branch holds it.

use nix::sys::signal::SIGINT;

use crate::project::{Project, SUM, wait_for};

const WINS: &str = "echo -1 > parts/p$MAZE_ID";
/// Notes the keep's id if the branch holds it. It hangs while there is a file named `hang`.
const HOOK: &str = r#"hooks.keep = '''
    if [ -e "$SCRATCH/hang" ]; then touch "$SCRATCH/hanging"; sleep 50; fi
    git merge-base --is-ancestor $MAZE_COMMIT $MAZE_BRANCH && echo $MAZE_ID >> "$SCRATCH/heard"'''"#;

fn heard(project: &Project) -> Vec<u32> {
    let mut ids = Vec::from_iter(project.scratched("heard").lines().map(|id| id.parse().unwrap()));
    ids.sort();
    ids
}

#[test]
fn each_of_many_quick_keeps_is_announced_once() {
    let project = Project::new(WINS, SUM, &format!("workers.schedule = 'stream'\n{HOOK}"));
    project.run(7);
    project.run(8);
    assert_eq!(heard(&project), Vec::from_iter(1..=8));
}

#[test]
fn hooks_that_a_kill_cut_off_are_called_by_the_next_run() {
    let project = Project::new(WINS, SUM, HOOK);
    project.write("../scratch/hang", "");
    let run = project.start(&["run", "--experiments", "3"]);
    wait_for("three keeps", || project.rows().len() == 4 && project.scratch.join("hanging").exists());
    drop(run);
    std::fs::remove_file(project.scratch.join("hang")).unwrap();
    project.run(3);
    assert_eq!(heard(&project), [1, 2, 3]);
}

/// Starts a run whose first two keeps land while its branch is checked out, and whose third worker hangs.
fn with_keeps_that_the_branch_lacks() -> (Project, crate::project::Running) {
    let worker = format!(r#"until [ -e "$SCRATCH/go" ]; do sleep 0.02; done; [ $MAZE_ID != 3 ] || sleep 100; {WINS}"#);
    let project = Project::new(&worker, SUM, &format!("workers.count = 1\n{HOOK}"));
    let run = project.start(&["run", "--experiments", "3"]);
    wait_for("the branch", || !project.git(&["branch", "--list", "maze/main"]).is_empty());
    project.git(&["switch", "-q", "maze/main"]);
    project.write("../scratch/go", "");
    wait_for("the branch to stay behind", || project.scratched("output").contains("stays behind #2"));
    project.git(&["switch", "-q", "trunk"]);
    (project, run)
}

#[test]
fn keeps_that_reach_the_branch_at_ctrl_c_are_announced_then() {
    let (project, mut run) = with_keeps_that_the_branch_lacks();
    run.signal(SIGINT);
    assert_eq!(run.exit_code(), Some(130));
    assert_eq!(heard(&project), [1, 2]);
}

#[test]
fn a_hook_that_is_added_later_hears_only_of_later_keeps() {
    let project = Project::new(WINS, SUM, "");
    project.run(2);
    project.write("maze.toml", &(project.read("maze.toml") + HOOK));
    project.run(3);
    assert_eq!(heard(&project), [3]);
}
