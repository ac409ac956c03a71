//! What a worker remembers, hears and can look up.

use serde_json::json;

use crate::project::{Project, SUM, by_id};

const WINS: &str = "echo -1 > parts/$MAZE_ID";
const SAVES_BRIEF: &str = "cp \"$MAZE_BRIEF\" \"$SCRATCH/brief$MAZE_ID\"\n";

#[test]
fn a_conversation_outlasts_a_restart_and_then_starts_afresh_while_the_scratch_folder_stays() {
    let note = "for folder in $MAZE_CONVERSATION $MAZE_SCRATCH; do printf $MAZE_ID >> $folder/ids; done";
    let worker =
        format!("{note}\necho $(cat $MAZE_CONVERSATION/ids) $(cat $MAZE_SCRATCH/ids) >> \"$SCRATCH/seen\"\n{WINS}");
    let project = Project::new(&worker, SUM, "workers.count = 1\nworkers.conversation = 3");
    project.run(2);
    project.run(4);
    assert_eq!(project.scratched("seen"), "1 1\n12 12\n123 123\n4 1234\n");
}

#[test]
fn a_worker_hears_its_verdict_and_whoever_follows_gets_its_note() {
    let worker = format!("{SAVES_BRIEF}echo 'HANDOVER: try the cache next'; echo 3 > parts/$MAZE_ID");
    let project = Project::new(&worker, SUM, "workers.count = 1\nworkers.conversation = 2");
    project.run(3);
    let [second, third] = ["brief2", "brief3"].map(|name| project.scratched(name));
    assert!(second.contains("#1 change 1\ndiscard (worse): no better"), "{second}");
    assert!(!second.contains("try the cache next") && third.contains("try the cache next"), "{third}");
}

#[test]
fn a_worker_is_told_how_long_the_run_has_left_but_always_has_a_few_minutes() {
    let project = Project::new(&format!("{SAVES_BRIEF}{WINS}"), SUM, "workers.count = 1\nworkers.timeout = '9h'");
    project.maze(&["run", "--experiments", "1", "--time", "90m"]);
    project.maze(&["run", "--experiments", "2", "--time", "10h"]);
    project.maze(&["run", "--experiments", "3", "--time", "2m"]);
    let minutes = |brief: &str| -> u64 {
        let before = project.scratched(brief).split_once(" minutes at most").unwrap().0.to_string();
        before.rsplit(' ').next().unwrap().parse().unwrap()
    };
    assert!(minutes("brief1") <= 90);
    assert_eq!([minutes("brief2"), minutes("brief3")], [540, 3]);
}

#[test]
fn a_worker_can_read_the_run_but_not_the_holdout_with_or_without_the_sandbox() {
    for sandbox in ["auto", "off"] {
        let worker = format!("(maze status && maze history --all && maze show 1) > \"$SCRATCH/read\" 2>&1\n{WINS}");
        let holdout = "benchmark.holdout = 'echo METRIC loss=$((314159265358 - $(ls parts | wc -l)))'";
        let project = Project::new(&worker, SUM, &format!("workers.count = 1\nsandbox = '{sandbox}'\n{holdout}"));
        project.run(2);
        let read = project.scratched("read");
        assert!(read.contains("Running: 1 experiment") && read.contains("+++ b/parts/1"), "{read}");
        assert!(!read.contains("31415926535"), "{read}");
    }
}

#[test]
fn a_winner_that_fails_the_checks_goes_back_to_its_author() {
    let worker =
        "if grep -q 'got five' \"$MAZE_BRIEF\"; then rm parts/bug; else echo -9 > parts/a; echo 0 > parts/bug; fi";
    let checks = "benchmark.checks = '! test -e parts/bug || ! echo got $(echo five)'";
    let project = Project::new(worker, SUM, &format!("workers.count = 1\n{checks}"));
    project.run(1);
    assert_eq!(project.landed(), ["parts/a"]);
}

#[test]
fn a_command_reports_what_it_spent() {
    let project =
        Project::new(&format!("echo 'USAGE: tokens=1200 usd=0.5'; {WINS}"), SUM, "workers.count = 1\nbudget.usd = 1");
    project.run(9);
    assert_eq!(project.json(&["status"])["usage"], json!({"tokens": 2400, "usd": 1.0}));
}

#[test]
fn the_planner_names_the_categories_before_the_first_batch_and_withdraws_stale_ideas() {
    let planner = "planner.command = 'for area in lexer ranges; do echo \"CATEGORY: $area: the $area code\"; done; echo STALE: 1'";
    let project = Project::new(&format!("{SAVES_BRIEF}{WINS}"), SUM, &format!("workers.count = 2\n{planner}"));
    project.maze(&["idea", "done long ago"]);
    project.run(2);
    let mut given: Vec<String> = project.rows()[1..].iter().map(|row| row["category"].clone()).collect();
    given.sort();
    assert_eq!(given, ["lexer", "ranges"]);
    let brief = project.scratched("brief1");
    assert!(brief.contains("(the lexer code)") && !brief.contains("done long ago"), "{brief}");
}

#[test]
fn a_winner_must_print_what_the_champion_prints() {
    let worker = by_id(&["echo -9 > parts/shortcut", WINS]);
    let answers = "echo $MAZE_SEED; test -e parts/shortcut && echo bad digit || echo bad suffix";
    let project = Project::new(
        &worker,
        SUM,
        &format!("workers.count = 1\nworkers.repair = false\nbenchmark.same_output = '{answers}'"),
    );
    project.run(2);
    assert_eq!(project.reasons(), ["checks_failed", "improved"]);
    assert!(project.why(1).ends_with("the champion: bad suffix\nthis change: bad digit"), "{}", project.why(1));
}

#[test]
fn output_that_differs_from_itself_stops_the_run_before_any_worker_is_paid() {
    let project = Project::new(WINS, SUM, "benchmark.same_output = 'date +%N'");
    assert!(project.fails(1, &["run", "--experiments", "1"]).contains("two outputs for one seed"));
    assert!(project.rows().is_empty());
}
