//! What users do to a project by mistake, during a run or between runs.

use std::fs;

use crate::outages::ALWAYS_WINS;
use crate::project::{MAZE, Project, SUM, by_id, text, wait_for};
use crate::survival::assert_consistent;

/// Runs four winning experiments, and has `accident` happen while the third is being written.
fn with_accident(accident: impl FnOnce(&Project)) -> Project {
    let worker = format!("{ALWAYS_WINS}; [ $MAZE_ID != 3 ] || until [ -e \"$SCRATCH/go\" ]; do sleep 0.02; done");
    let project = Project::new(&worker, SUM, "workers.count = 1");
    let mut run = project.start(&["run", "--experiments", "4"]);
    wait_for("two keeps", || {
        project.scratched("calls").len() == 3 && project.rows().len() == 3 && project.landed().len() == 2
    });
    accident(&project);
    project.write("../scratch/go", "");
    assert_eq!(run.exit_code(), Some(0), "{}", project.scratched("output"));
    project
}

#[test]
fn what_is_deleted_during_a_run_comes_back() {
    for command in
        ["git branch -qD maze/main", "rm .git/maze/journal.jsonl", "rm maze.db*", "rm results.tsv", "git clean -fdxq"]
    {
        let project =
            with_accident(|project| assert!(project.command("sh", &["-c", command]).status().unwrap().success()));
        assert_eq!(project.landed().len(), 4, "{command}");
        assert_consistent(&project);
        assert!(
            project.fails(0, &["run", "--experiments", "5"]).contains("Going on with run main from #4"),
            "{command}"
        );
    }
}

#[test]
fn a_locked_database_stops_neither_the_run_nor_status_nor_the_next_run() {
    let mut browser = None;
    let project = with_accident(|project| {
        let database = rusqlite::Connection::open(project.folder.join("maze.db")).unwrap();
        database.execute_batch("BEGIN IMMEDIATE").unwrap();
        browser = Some(database);
    });
    project.run(5);
    assert_eq!(project.json(&["status"])["best"]["value"], 95.0);
    assert!(project.fails(1, &["idea", "Anything"]).contains("locked by another program"));
    drop(browser);
    assert_consistent(&project);
}

#[test]
fn status_and_stop_work_despite_a_typo_in_the_settings() {
    let project = with_accident(|project| {
        project.write("maze.toml", "[budgt\n");
        assert_eq!(project.json(&["status"])["best"]["value"], 98.0);
        project.maze(&["stop"]);
    });
    assert_eq!(project.landed().len(), 3);
    assert!(["run", "verify"].iter().all(|command| project.fails(2, &[command]).contains("maze.toml line 1")));
}

#[test]
fn a_revert_on_the_branch_opens_a_segment_and_the_run_goes_on() {
    let project = with_accident(|project| {
        project.git(&["switch", "-q", "maze/main"]);
        project.git(&["revert", "--no-edit", "HEAD~1"]);
        project.git(&["switch", "-q", "trunk"]);
    });
    assert_eq!(project.landed(), ["parts/p2", "parts/p3", "parts/p4"]);
    let status = project.json(&["status"]);
    assert_eq!((&status["segment"], &status["best"]["value"]), (&1.into(), &97.0.into()));
}

#[test]
fn a_run_goes_on_from_its_branch_without_its_journal_and_in_a_fresh_clone() {
    let mut project = Project::new(ALWAYS_WINS, SUM, "workers.count = 1");
    project.run(2);
    fs::remove_dir_all(project.folder.join(".git/maze")).unwrap();
    assert!(project.fails(0, &["run", "--experiments", "1"]).contains("maze/main has keeps"));
    assert_eq!(project.landed(), ["parts/p1", "parts/p2", "parts/p4"]);
    assert_eq!(project.json(&["status"])["experiments"], 5);

    project.git(&["clone", "-q", ".", "../clone"]);
    project.folder.set_file_name("clone");
    assert!(project.fails(0, &["run", "--experiments", "1"]).contains("origin/maze/main has keeps"));
    assert_eq!(project.landed(), ["parts/p1", "parts/p2", "parts/p4", "parts/p6"]);
    assert_eq!(project.json(&["status"])["best"]["value"], 96.0);
}

#[test]
#[ignore = "mounts the folder read-only, which needs user namespaces"]
fn status_works_in_a_read_only_folder() {
    let project = Project::new(ALWAYS_WINS, SUM, "");
    project.run(2);
    let script = r#"mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && ! touch x && "$0" status"#;
    for _with_and_without_database in 0..2 {
        let output = project.command("unshare", &["-Urm", "sh", "-c", script, MAZE]).output().unwrap();
        assert!(text(&output.stdout).contains("100 → 98,"), "{}", text(&output.stdout) + &text(&output.stderr));
        let _ = fs::remove_file(project.folder.join("maze.db"));
    }
}

#[test]
fn a_low_limit_on_open_files_is_raised_or_named() {
    let project = Project::new(ALWAYS_WINS, SUM, "workers.count = 8");
    let under = |limit: &str| {
        project.command("sh", &["-c", &format!("ulimit {limit}; \"$0\" run --experiments 8"), MAZE]).output().unwrap()
    };
    assert!(text(&under("-n 32").stderr).contains("ulimit -n") && project.rows().is_empty());
    assert!(under("-Sn 32").status.success() && project.landed().len() == 8);
}

#[test]
fn file_names_need_not_be_utf8() {
    let bench = format!("date >> \"$(printf 'caf\\351.log')\"\n{SUM}");
    let worker = by_id(&["echo -1 > \"parts/$(printf '\\377')\"", "echo 0 > \"$(printf 'caf\\351.log')\""]);
    let project = Project::new(&worker, &bench, "workers.count = 1");
    project.command("sh", &["bench.sh"]).output().unwrap();
    project.commit();
    project.run(2);
    assert_eq!(project.reasons(), ["improved", "no_change"]);
    for command in ["finalize", "viz", "verify"] {
        project.json(&[command]);
    }
}

#[test]
fn huge_scores_are_compared_or_refused_and_the_project_still_opens() {
    let worker = by_id(&[
        "echo 3e200 > parts/base",
        "echo 1.7e308 > parts/base",
        "echo -3e200 > parts/base",
        "echo -1e300 > parts/base",
    ]);
    let bench = "awk -v seed=$MAZE_SEED '{srand(seed % 1e6); print \"METRIC loss=\" (1e-200 + $1) * (1 - rand() / 1e3)}' parts/base";
    let project = Project::new(&worker, bench, "workers.count = 1\nworkers.repair = false");
    (3..=4).for_each(|budget| drop(project.run(budget)));
    assert_eq!(project.reasons(), ["worse", "no_metric", "improved", "improved"]);
    for command in ["status", "next", "history", "viz", "verify", "analyze"] {
        project.json(&[command]);
    }
}

#[test]
fn a_value_of_the_wrong_kind_is_refused_in_the_users_words() {
    let project = Project::empty();
    for (setting, words) in [
        ("budget.experiments = -1", "found `-1`, expected a whole number, 0 or more"),
        ("budget.usd = 'ten'", "found \"ten\", expected a number"),
        ("workers.args = 'a'", "expected a list"),
        ("workers.price = 3", "expected a table of keys and values"),
        ("workers.price = { input = 1 }", "missing key `output`"),
        ("promotion.confirm = 'yes'", "expected true or false"),
    ] {
        project.write("maze.toml", setting);
        let error = project.fails(2, &["run"]);
        assert!(error.contains(words), "{error}");
    }
    assert!(project.fails(2, &["run", "--experiments", "x"]).contains("expected a whole number"));
    project.write("b.json", r#"{"summary": {"pass_rate": "x"}}"#);
    assert!(project.fails(2, &["compare", "--from", "b.json"]).contains("expected a number"));
}
