//! The summary is true, is the same wherever it is shown, and its commands work.

use serde_json::{Value, json};

use crate::project::{Project, SUM, by_id, wait_for};

fn field<'a>(output: &'a str, label: &str) -> &'a str {
    let line = output.lines().find_map(|line| line.strip_prefix(&format!("{label:<12} ")));
    line.unwrap_or_else(|| panic!("no {label} in\n{output}"))
}

#[test]
fn the_run_status_hook_and_finalize_agree_on_the_whole_run() {
    let hook = "hooks.end = 'echo \"$MAZE_MESSAGE\" > \"$SCRATCH/end\"'\nworkers.count = 1";
    let project = Project::new("test $MAZE_ID != 2 && echo -10 > parts/p$MAZE_ID", SUM, hook);
    project.run(4);
    project.write("bench.sh", &format!("# touched\n{SUM}"));
    project.git(&["commit", "-qam", "Touch the scorer"]);
    for output in [project.run(5), project.maze(&["status"]), project.maze(&["finalize"])] {
        assert_eq!(field(&output, "Gain"), "40% better: 100 → 60, a gain of 40 in 4 steps");
        assert_eq!(field(&output, "Experiments"), "5: 4 kept, 0 discarded, 1 crashed");
        assert_eq!(field(&output, "Lost"), "1 experiment to workers that failed");
        assert!(field(&output, "Stopped").contains("5 experiments is spent"));
    }
    assert!(project.scratched("end").starts_with("loss went from 100 to 60 (40% better"));
    let status = project.json(&["status"]);
    assert_eq!(
        [&status["kept"], &status["summary"]["keeps"], &status["baseline"]["value"]],
        [&json!(6), &json!(4), &json!(70.0)]
    );

    project.write("bench.sh", &SUM.replace("100 + s", "1000 + s"));
    project.git(&["commit", "-qam", "Change the scorer"]);
    let output = project.run(6);
    assert!(field(&output, "Gain").contains("since the baseline of segment 2: 960 → 950"));
    assert!(field(&output, "Segment 0").starts_with("loss 100 → 70"));
}

#[test]
fn a_zero_baseline_has_no_percentage_and_close_values_differ() {
    let project = Project::empty();
    let log = |rows: &str| project.write("results.tsv", &format!("commit\tloss\tstatus\tdescription\n{rows}"));
    log("a\t0\tkeep\tbaseline\nb\t-2\tkeep\twider\n");
    assert_eq!(field(&project.maze(&["status"]), "Gain"), "better by 2: 0 → -2, a gain of 2 in 1 step");
    assert_eq!(project.json(&["status"])["gain"]["relative"], Value::Null);
    std::fs::remove_file(project.folder.join("maze.db")).unwrap();
    log("a\t1000.00004\tkeep\tbaseline\nb\t1000.00001\tkeep\twider\n");
    assert!(project.maze(&["status"]).contains("1000.00004 → 1000.00001, a gain of 0.00003"));
}

#[test]
fn a_keeps_row_text_commit_and_json_agree_and_a_verification_takes_the_lead() {
    let noisy = "cat parts/* | awk -v r=$(($(od -An -N1 -tu1 /dev/urandom))) '{s += $1} END {print \"METRIC loss=\" 100 + s + r / 64}'";
    let project = Project::new("echo -40 > parts/a", noisy, "");
    project.run(1);
    let (keep, message) = (project.json(&["show", "1"]), project.git(&["log", "-1", "--format=%b", "maze/main"]));
    let why = keep["why"].as_str().unwrap();
    let words = Vec::from_iter(why.split(' '));
    let [after, before, gain] = [0, 2, 8].map(|at| words[at].parse::<f64>().unwrap());
    let is_near = |shown: f64, exact: &Value| (shown - exact.as_f64().unwrap()).abs() <= 0.11;
    assert!(is_near(after, &keep["value"]) && is_near(gain, &keep["gain"]["value"]), "{keep}");
    assert!((before - after - gain).abs() < 1e-9 && message.contains(&format!("{before} -> {after}")), "{message}");

    let verified = project.json(&["verify"])["benchmark"].clone();
    let result = project.json(&["status"])["summary"]["result"].clone();
    assert_eq!([&result["basis"], &result["gain"]], [&json!("verified"), &verified["gain"]["value"]]);
}

#[test]
fn the_holdouts_gain_reaches_the_terminal_and_nothing_else() {
    let holdout = "benchmark.holdout = 'test -e parts/a && echo METRIC loss=7654.25 || echo METRIC loss=7777.75'";
    let project = Project::new("echo -40 > parts/a", SUM, holdout);
    for output in [project.run(1), project.maze(&["status"])] {
        assert!(field(&output, "Holdout").contains("7777.75 → 7654.25") && output.contains("much smaller"));
    }
    let elsewhere = [".maze/report.html", ".maze/notes.md", "maze.db", "results.tsv"].map(|name| project.read(name));
    assert!(!(elsewhere.concat() + &project.maze(&["status", "--json"])).contains("7654.25"));
}

#[test]
fn a_killed_run_says_so_and_how_to_go_on() {
    let project = Project::new("touch \"$SCRATCH/started\"; sleep 100", SUM, "workers.count = 1");
    let run = project.start(&["run", "--experiments", "1"]);
    wait_for("the worker", || project.scratch.join("started").exists());
    assert_eq!(project.json(&["status"])["summary"]["state"]["is"], "running");
    drop(run);
    wait_for("the lock to go", || project.json(&["status"])["summary"]["state"]["is"] == "died");
    assert_eq!(field(&project.maze(&["status"]), "Resume"), "maze run");
}

#[test]
fn a_killed_run_does_not_seem_alive_while_it_is_verified() {
    let hold = "test -e \"$SCRATCH/hold\" && touch \"$SCRATCH/held\" && sleep 100\n";
    let worker = by_id(&["echo -1 > parts/a", "sleep 100"]);
    let project = Project::new(&worker, &format!("{hold}{SUM}"), "workers.count = 1");
    project.run(1);
    let run = project.start(&["run", "--experiments", "2"]);
    wait_for("the worker", || project.json(&["status"])["workers"][0]["id"] == 2);
    drop(run);
    std::fs::write(project.scratch.join("hold"), "").unwrap();
    let _verify = project.start(&["verify"]);
    wait_for("the benchmark", || project.scratch.join("held").exists());
    let status = project.json(&["status"]);
    assert_eq!([&status["summary"]["state"]["is"], &status["workers"]], [&json!("died"), &json!([])]);
}

#[test]
fn the_merge_that_is_advised_after_a_try_works() {
    let project = Project::new("", SUM, "");
    project.write("parts/base", "-1\n");
    project.write("parts/it's [new]", "-1\n");
    project.write("notes.txt", "mine");
    let merge = project.json(&["try", "-m", "lower"])["merge"].as_str().unwrap().to_owned();
    assert_eq!(field(&project.maze(&["status"]), "Merge"), merge);
    assert!(project.command("sh", &["-c", &merge]).output().unwrap().status.success(), "{merge}");
    assert_eq!(project.git(&["rev-parse", "HEAD"]), project.git(&["rev-parse", "maze/main"]));
    assert_eq!(project.read("notes.txt"), "mine");
    assert!(!project.maze(&["status"]).contains("git merge"));
}

#[test]
fn finalize_credits_no_keep_that_a_later_one_replaced() {
    let worker = by_id(&["echo -1 > parts/a", "echo -2 > parts/b", "echo -5 > parts/a; echo 'DESCRIPTION: _a_ @all'"]);
    let project = Project::new(&worker, SUM, "workers.count = 1");
    project.run(3);
    let review = project.json(&["finalize"])[1].clone();
    assert_eq!(review["replaced"], json!([review["commits"][0]]));
    let text = project.read(review["text"].as_str().unwrap());
    assert!(text.starts_with("# \\_a\\_ @&#8203;all\n") && !text.contains("change 1"), "{text}");
}

#[test]
fn a_crash_shows_its_error_however_much_progress_follows_it() {
    let crash =
        "if test -e parts/a; then echo 'ValueError: shapes' >&2; sleep 0.1; seq -f 'step %g' 200000; exit 1; fi\n";
    let project = Project::new("echo 1 > parts/a", &format!("{crash}{SUM}"), "workers.repair = true");
    assert!(project.run(1).contains("exited with code 1: ValueError: shapes"));
    let shown = project.json(&["show", "1"]);
    assert!(shown["why"].as_str().unwrap().ends_with("step 200000\nValueError: shapes"));
    assert!(shown["log"]["tail"].as_str().unwrap().ends_with("ValueError: shapes"));
    assert!(project.read(".maze/experiments/1/repair.md").contains("ValueError: shapes"));
}

const WINS: &str = "echo -1 > parts/p$MAZE_ID";

#[test]
fn a_run_without_checks_says_so_wherever_its_summary_is_shown() {
    let project = Project::new(WINS, SUM, "");
    for output in [project.run(1), project.maze(&["status"]), project.maze(&["finalize"])] {
        assert!(field(&output, "Checked").starts_with("nothing. Set benchmark.checks"));
    }
    assert_eq!(project.json(&["status"])["summary"]["checked"], json!([]));
}

#[test]
fn checked_goes_by_what_the_keeps_met_and_not_by_the_present_settings() {
    let project = Project::new(WINS, SUM, "workers.count = 1\n");
    let checked = |output: String| field(&output, "Checked").to_owned();
    let without_checks = project.read("maze.toml");
    project.run(1);
    project.write("maze.toml", &format!("{without_checks}benchmark.checks = 'true'"));
    assert_eq!(checked(project.run(1)), "nothing. The checks came later; run them on the best with: maze verify");
    assert_eq!(checked(project.run(3)), "the checks for 2 of 3 keeps, nothing for 1 of 3 keeps");
    project.write("maze.toml", &without_checks);
    assert!(checked(project.run(4)).starts_with("the checks for 2 of 4 keeps, nothing for 2 of 4 keeps. Set"));
    assert_eq!(project.json(&["status"])["summary"]["checked"], json!([{"by": "checks", "keeps": 2}]));
}

#[test]
fn checked_lists_the_checks_and_the_holdout() {
    let project = Project::new(WINS, SUM, "benchmark.checks = 'true'\nbenchmark.holdout = 'sh bench.sh'");
    for experiments in [0, 1] {
        assert_eq!(field(&project.run(experiments), "Checked"), "the checks, the holdout");
    }
}

#[test]
fn a_timed_program_is_checked_by_its_output() {
    let project = Project::new("", "echo 42", "metric.name = 'wall_s'");
    assert_eq!(field(&project.run(0), "Checked"), "the same output as the baseline");
}

#[test]
fn checked_does_not_vouch_for_keeps_that_have_no_journal() {
    let project = Project::new(WINS, SUM, "benchmark.checks = 'true'");
    project.run(1);
    std::fs::remove_dir_all(project.folder.join(".git/maze")).unwrap();
    assert!(field(&project.run(1), "Checked").contains("no record"));
}

#[test]
fn a_large_file_does_not_bury_the_rest_of_a_diff() {
    let worker = "head -c 2200000 /dev/zero | tr '\\0' x | fold -w 1000 > parts/a; echo -1 > parts/base";
    let project = Project::new(worker, SUM, "");
    project.run(1);
    let shown = project.maze(&["show", "1"]);
    assert!(shown.contains("\n+-1\n") && shown.contains("files over 2 MB"), "{shown}");
}
