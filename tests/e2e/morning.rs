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
    let review = project.json(&["finalize"])[0].clone();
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
