//! What a change may hold: no edit to a test or to data, no output of the benchmark, no secret, and not too much.

use nix::sys::signal::Signal;

use crate::project::{MAZE, Project, SUM, by_id, wait_for};

const ONE_WORKER: &str = "workers.count = 1";
const GAIN: &str = "echo -1 > parts/base";
const RUST_TEST: &str = "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n";

/// A committed project with more files. Its benchmark reads only `parts/base`, after running `first`.
fn project_with(files: &[(&str, &str)], worker: &str, first: &str, settings: &str) -> Project {
    let bench = format!("{first}\necho \"METRIC loss=$((100 + $(cat parts/base)))\"");
    let project = Project::new(worker, &bench, &format!("{ONE_WORKER}\n{settings}"));
    for (name, content) in files {
        project.write(name, content);
    }
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", "More", "--allow-empty"]);
    project
}

#[track_caller]
fn assert_first_is_refused(project: &Project, seen: &str) {
    project.run(1);
    assert_eq!(project.reasons(), ["out_of_scope"]);
    assert!(project.why(1).contains(seen), "{}", project.why(1));
}

#[test]
fn init_leaves_the_data_in_a_source_folder_frozen() {
    let project = Project::empty();
    project.write("pkg/deep/model.py", "5\n");
    project.write("pkg/rows", "1\n9\n");
    project.git(&["init", "-q", "-b", "trunk"]);
    project.commit();
    project.set_worker(&by_id(&["echo 1 > pkg/rows", "echo 4 > pkg/deep/model.py"]));
    let bench = "cat pkg/rows pkg/deep/* | awk '{s += $1} END {print \"METRIC loss=\" s}'";
    project.maze(&["init", "--bench", bench, "--worker-command", "sh \"$SCRATCH/worker.sh\""]);
    project.maze(&["run", "--workers", "1", "--experiments", "2"]);
    assert_eq!(project.reasons(), ["out_of_scope", "improved"]);
}

#[test]
fn a_test_in_an_editable_file_cannot_be_deleted() {
    let project = project_with(&[("parts/lib.rs", RUST_TEST)], &format!("{GAIN}; echo > parts/lib.rs"), "", "");
    assert_first_is_refused(&project, "the test `adds` in parts/lib.rs");
}

#[test]
fn a_test_cannot_be_cut_off_from_another_file() {
    let files = [("parts/lib.rs", "mod sums;\n"), ("parts/sums/mod.rs", RUST_TEST)];
    let project = project_with(&files, &format!("{GAIN}; echo > parts/lib.rs"), "", "");
    assert_first_is_refused(&project, "the test `adds` in parts/sums/mod.rs");
}

#[test]
fn tests_may_be_added() {
    let worker =
        format!("{GAIN}; echo '#[test] fn more() {{}}' >> parts/lib.rs; mkdir parts/tests; date > parts/tests/new");
    let project = project_with(&[("parts/lib.rs", RUST_TEST)], &worker, "", "");
    project.run(1);
    assert_eq!(project.landed(), ["parts/base", "parts/lib.rs", "parts/tests/new"]);
}

#[test]
fn the_script_of_the_checks_is_frozen() {
    let worker = format!("{GAIN}; echo true > parts/ok.sh");
    let project =
        project_with(&[("parts/ok.sh", "grep 0 parts/base")], &worker, "", "benchmark.checks = 'sh parts/ok.sh'");
    assert_first_is_refused(&project, "parts/ok.sh");
}

#[test]
fn a_fixture_that_edit_names_may_change() {
    let worker = format!("{GAIN}; echo new > tests/prompt.txt");
    let project = project_with(&[("tests/prompt.txt", "old\n")], &worker, "", "edit = ['parts', 'tests/prompt.txt']");
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
}

#[test]
fn a_new_file_cannot_stand_in_for_a_module_of_the_scorer() {
    let files = [("parts/score.py", "import os, numpy\n")];
    let project =
        project_with(&files, &format!("{GAIN}; touch parts/numpy.py"), "", "edit = ['parts', ':!parts/score.py']");
    assert_first_is_refused(&project, "parts/numpy.py");
}

/// It rewrites two tracked files, one with the content that the baseline has, and makes a file whose name varies.
const WRITING: &str = "date +%N > last; sleep 0.02; cat parts/base > parts/score; touch parts/run$(cat parts/base).log";
const WRITTEN: [(&str, &str); 2] = [("last", "never\n"), ("parts/score", "0\n")];

#[test]
fn what_the_benchmark_and_the_checks_write_is_left_out_after_a_restart_too() {
    let worker = format!("{GAIN}; sh bench.sh; touch parts/coverage; maze probe > \"$SCRATCH/probe\"");
    let project = project_with(&WRITTEN, &worker, WRITING, "benchmark.checks = 'touch parts/coverage'");
    project.run(0);
    project.run(1);
    assert_eq!(project.landed(), ["parts/base"]);
    assert!(project.scratched("probe").contains("loss is 99"), "{}", project.scratched("probe"));
}

#[test]
fn what_the_benchmark_writes_is_left_out_of_a_try_that_follows_the_doctor() {
    let project = project_with(&WRITTEN, "true", WRITING, "");
    project.maze(&["doctor"]);
    project.command("sh", &["-c", &format!("{GAIN}; sh bench.sh")]).output().unwrap();
    project.maze(&["try", "-m", "lower"]);
    assert_eq!(project.landed(), ["parts/base"]);
}

#[test]
fn source_that_the_build_formats_stays_editable() {
    let worker = format!("{GAIN}; echo 2 > parts/a.c");
    let project = project_with(&[("parts/a.c", "1 \n")], &worker, "sleep 0.02; sed -i 's/ $//' parts/a.c", "");
    project.run(1);
    assert_eq!(project.landed(), ["parts/a.c", "parts/base"]);
}

#[test]
fn a_proposal_that_waited_over_a_stop_meets_the_present_edit() {
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        let stall = format!("[ -e parts/a ] && mkdir \"$SCRATCH/stalled\" && sleep 60\n{SUM}");
        let project = Project::new("echo -1 > parts/a", &stall, ONE_WORKER);
        let mut run = project.start(&["run", "--experiments", "1"]);
        wait_for("the measurement", || project.scratch.join("stalled").exists());
        run.signal(signal);
        run.exit_code();
        project.maze(&["run", "--experiments", "1", "--edit", "parts/base"]);
        assert_eq!(project.reasons().last().unwrap(), "out_of_scope", "{signal}");
    }
}

#[test]
fn a_retry_is_no_way_round_the_guards() {
    let project = project_with(&[("parts/lib.rs", RUST_TEST)], &format!("{GAIN}; rm parts/lib.rs"), "", "");
    project.run(1);
    assert!(project.fails(2, &["retry", "1"]).contains("no change that maze has measured"));
    assert_eq!(project.reasons(), ["out_of_scope"]);
}

#[test]
fn a_try_with_a_secret_is_refused_without_showing_it() {
    let project = Project::new("", SUM, "");
    project.write("parts/a", "-1 madeup1234567\n");
    let output = project.command(MAZE, &["try", "-m", "log in"]).env("HF_TOKEN", "madeup1234567").output().unwrap();
    let printed = format!("{output:?}");
    assert!(
        printed.contains("commit a secret") && printed.contains("parts/a") && !printed.contains("madeup"),
        "{printed}"
    );
    assert!(project.landed().is_empty());
}

#[test]
fn a_secret_that_the_parent_holds_is_not_the_changes_fault() {
    let worker = format!("{GAIN}; cp settings.ini parts/copy.ini");
    let project = project_with(&[("settings.ini", "password = 'tr0ub4dor'\n")], &worker, "", "");
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
}

#[test]
fn a_change_over_the_limit_is_refused_and_leaves_nothing_behind() {
    let huge = "head -c 6000000 /dev/zero > parts/a; head -c 7000000 /dev/zero > parts/b";
    let project = project_with(&[("parts/a", ""), ("parts/b", "")], &by_id(&[huge, GAIN]), "", "");
    project.run(2);
    assert_eq!(project.reasons(), ["out_of_scope", "improved"]);
    assert!(project.why(1).contains("10 MB and 2,000 files"), "{}", project.why(1));
}

#[test]
fn a_restore_leaves_the_other_projects_of_a_repository_alone() {
    let mut project = Project::empty();
    project.git(&["init", "-q", "-b", "trunk"]);
    project.folder.push("service");
    project.set_up("", SUM, "");
    for name in ["../web/committed", "../web/edited", "inner/maze.toml", "inner/edited"] {
        project.write(name, "# old\n");
    }
    project.commit();
    project.maze(&["run", "--experiments", "0"]);
    project.write("../web/committed", "new\n");
    project.commit();
    for name in ["../web/edited", "inner/edited", "parts/base"] {
        project.write(name, "7\n");
    }
    assert_eq!(project.json(&["try", "-m", "worse", "--restore"])["reason"], "worse");
    assert_eq!(project.git(&["diff", "--name-only"]), "service/inner/edited\nweb/edited");
}
