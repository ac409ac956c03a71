//! Trouble that is the machine's and not the idea's. The policy itself is tested in the simulation.

use nix::sys::signal::{SIGHUP, SIGINT};

use crate::project::{MAZE, Project, SUM, by_id, text, wait_for};
use crate::survival::assert_consistent;

pub const ALWAYS_WINS: &str = "echo >> \"$SCRATCH/calls\"; echo -1 > parts/p$MAZE_ID";
const UNLESS_DOWN: &str = "if [ -e \"$SCRATCH/down\" ]; then echo device lost >&2; exit 1; fi";

#[test]
fn an_outage_of_any_step_is_shown_and_waited_out() {
    let worker = format!("[ $MAZE_ID = 2 ] && touch \"$SCRATCH/down\"; {ALWAYS_WINS}");
    for (bench, setting) in [
        (format!("{UNLESS_DOWN}\n{SUM}"), String::new()),
        (format!("[ -e \"$SCRATCH/down\" ] && echo device lost && sleep 100\n{SUM}"), "benchmark.timeout = 2".into()),
        (SUM.into(), format!("benchmark.build = '{UNLESS_DOWN}'")),
        (SUM.into(), format!("benchmark.checks = '{UNLESS_DOWN}'")),
        (SUM.into(), format!("benchmark.holdout = '{UNLESS_DOWN}; sh bench.sh'")),
    ] {
        let hook = "hooks.wait = 'echo \"$MAZE_MESSAGE\" >> \"$SCRATCH/heard\"'";
        let project = Project::new(&worker, &bench, &format!("workers.count = 1\n{hook}\n{setting}"));
        let mut run = project.start(&["run", "--experiments", "4"]);
        wait_for("the hook", || project.scratched("heard").starts_with("Waiting"));
        wait_for("the status", || project.json(&["status"])["waiting"].is_object());
        let cause = if setting.contains("holdout") { "the holdout gave no result" } else { "device lost" };
        assert!(project.maze(&["status"]).contains(cause), "{setting}");
        assert_eq!(project.scratched("calls").len(), 2);
        std::fs::remove_file(project.scratch.join("down")).unwrap();
        assert_eq!((run.exit_code(), project.landed().len()), (Some(0), 4), "{setting}");
        assert!(project.scratched("heard").contains("works again"));
    }
}

#[test]
fn a_run_that_cannot_wait_any_longer_fails_and_loses_no_proposal() {
    let worker = format!("touch \"$SCRATCH/down\"; {ALWAYS_WINS}");
    let project = Project::new(&worker, &format!("{UNLESS_DOWN}\n{SUM}"), "workers.count = 1");
    project.run(0);
    assert!(project.fails(1, &["run", "--time", "3s"]).contains("device lost"));
    std::fs::remove_file(project.scratch.join("down")).unwrap();
    project.run(1);
    assert_eq!((project.landed(), project.scratched("calls").len()), (vec!["parts/p1".into()], 1));
}

#[test]
fn a_finished_proposal_is_judged_after_ctrl_c_without_asking_its_worker_again() {
    let stall = format!("[ -e parts/p1 ] && mkdir \"$SCRATCH/stalled\" && sleep 100\n{SUM}");
    let project = Project::new(ALWAYS_WINS, &stall, "workers.count = 1");
    let mut run = project.start(&["run"]);
    wait_for("the measurement", || project.scratch.join("stalled").exists());
    run.signal(SIGINT);
    assert_eq!(run.exit_code(), Some(130));
    project.git(&["gc", "-q", "--prune=now"]);
    project.run(1);
    assert_eq!(
        (project.reasons(), project.scratched("calls").len()),
        (vec!["interrupted".into(), "improved".into()], 1)
    );
    assert_eq!(project.json(&["show", "2"])["retry_of"], 1);
}

#[test]
fn benchmarks_that_disturb_each_other_take_turns_and_others_do_not() {
    // Each run lingers, so that one which starts beside it overlaps with it.
    let through_a_file = |file: &str| format!("({SUM}) > {file}; sleep 0.5; cat {file}");
    let through_a_lock = format!("mkdir \"$SCRATCH/lock\" || exit 1; sleep 0.5; rmdir \"$SCRATCH/lock\"; {SUM}");
    let worker = by_id(&["echo -1 > parts/a", "echo 3 > parts/b"]);
    for (bench, clashes) in
        [(through_a_file("\"$SCRATCH/out\""), true), (through_a_lock, true), (through_a_file("\"$TMPDIR/out\""), false)]
    {
        let project = Project::new(&worker, &bench, "workers.count = 2");
        assert_eq!(project.fails(0, &["run", "--experiments", "2"]).contains("take turns"), clashes, "{bench}");
        assert_eq!(project.reasons(), ["improved", "worse"]);
    }
}

#[test]
fn a_worker_that_never_edits_stops_the_run_with_its_own_words() {
    let project = Project::new("echo 'I may not write here'", SUM, "");
    assert!(project.fails(1, &["run"]).contains("I may not write here"));
    assert_eq!(project.reasons(), ["no_change"; 8]);
}

#[test]
fn a_hangup_is_a_clean_stop_unless_under_nohup() {
    let worker = format!("{ALWAYS_WINS}; until [ -e \"$SCRATCH/go\" ]; do sleep 0.02; done");
    for (program, code, reason) in [("env", 130, "interrupted"), ("nohup", 0, "improved")] {
        let project = Project::new(&worker, SUM, "workers.count = 1\nhooks.end = 'echo end > \"$SCRATCH/heard\"'");
        let mut run = project.start_program(program, &[MAZE, "run", "--experiments", "1"]);
        wait_for("a worker", || !project.scratched("calls").is_empty());
        run.signal(SIGHUP);
        if program == "nohup" {
            project.write("../scratch/go", "");
        }
        assert_eq!(
            (run.exit_code(), project.reasons(), project.scratched("heard")),
            (Some(code), vec![reason.into()], "end\n".into())
        );
    }
}

#[test]
#[ignore = "mounts a disk, which needs user namespaces"]
fn a_folder_that_is_removed_beside_a_mount_does_not_break_the_sandbox() {
    let project = Project::new("echo -1 > parts/a", SUM, "workers.count = 1\nsetup = 'rm -rf \"$HOME/old\"'");
    let script = r#"mkdir "$HOME/old" "$HOME/disk" && mount -t tmpfs tmpfs "$HOME/disk" && "$0" run --experiments 1"#;
    let output = project.command("unshare", &["-Urm", "sh", "-c", script, MAZE]).output().unwrap();
    assert_eq!(project.reasons(), ["improved"], "{}", text(&output.stderr));
}

#[test]
#[ignore = "mounts a small disk, which needs user namespaces"]
fn a_candidate_that_fills_the_disk_costs_one_experiment() {
    let worker = by_id(&["echo 0 > parts/hog", "echo -1 > parts/a"]);
    let project = Project::new(
        &worker,
        &format!("[ -e parts/hog ] && ! cat /dev/zero > litter && exit 1\n{SUM}"),
        "workers.count = 1\nworkers.repair = false",
    );
    let script = r#"mount -t tmpfs -o size=20m tmpfs "$HOME" && "$0" run --experiments 2"#;
    let output = project.command("unshare", &["-Urm", "sh", "-c", script, MAZE]).output().unwrap();
    assert_eq!(project.reasons(), ["failed", "improved"], "{}", text(&output.stderr));
    assert!(project.why(1).contains("filled the disk"));
    assert_consistent(&project);
}
