//! The batch loop.

use std::collections::HashSet;

use crate::project::{Project, SUM, by_id, text};

#[test]
fn the_best_of_a_batch_lands_and_the_checkout_is_untouched() {
    let worker = by_id(&["echo -3 > parts/base", "echo -10 > parts/base", "echo 5 > parts/base", "touch parts/boom"]);
    let project = Project::new(&worker, &format!("test -e parts/boom && echo kaboom && exit 3\n{SUM}"), "");
    project.write("parts/base", "unsaved\n");
    let output = project.attempt(&["run", "--experiments", "4"]);
    assert!(text(&output.stderr).contains("starts from HEAD, without your uncommitted edits to parts/base"));
    assert_eq!(project.reasons(), ["outranked", "improved", "worse", "failed"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "M parts/base");
    let message = project.git(&["log", "-1", "--format=%s|%b", "maze/main"]);
    assert!(
        message.starts_with("change 2|loss: 100 -> 90 (10% better)\nChecked: nothing\n\nMaze-Id: 2\nMaze-Category: "),
        "{message}"
    );

    project.git(&["branch", "-D", "maze/main"]);
    project.git(&["reflog", "expire", "--expire=now", "--all"]);
    project.git(&["gc", "-q", "--prune=now"]);
    for row in project.rows() {
        project.git(&["cat-file", "-e", &row["commit"]]);
    }
    assert!(project.maze(&["show", "2"]).contains("+-10"));
    assert!(project.maze(&["show", "4"]).contains("kaboom"));
    assert_eq!(project.json(&["status"])["best"]["value"], 90.0);
}

#[test]
fn workers_run_together_with_their_own_tree_category_and_brief() {
    let worker = r#"pwd -P > "$SCRATCH/at.$MAZE_ID"; cat > "$SCRATCH/brief.$MAZE_ID"
        meet() { until [ $(ls "$SCRATCH" | grep -c "^$1") = 4 ]; do sleep 0.05; done; }
        meet at; cp "$REPO/worker_status.json" "$SCRATCH/status.$MAZE_ID"; meet status; echo $MAZE_ID > parts/base"#;
    let project = Project::new(worker, SUM, "workers.timeout = '30s'");
    project.write("program.md", "Lower {{ metric }} gently.\n");
    project.run(4);
    let distinct = |values: Vec<String>| values.into_iter().collect::<HashSet<_>>().len();
    assert_eq!(distinct((1..=4).map(|id| project.scratched(&format!("at.{id}"))).collect()), 4);
    assert_eq!(distinct(project.rows().iter().map(|row| row["category"].clone()).collect()), 5);
    assert!(project.scratched("brief.1").contains("Lower loss gently."));
    assert_eq!(project.scratched("status.1").matches("\"proposing\"").count(), 4);
    assert_eq!(project.read("worker_status.json"), r#"{"workers":[]}"#);
}

#[test]
fn a_resumed_run_builds_on_its_champion_whether_or_not_workers_commit() {
    let worker = "echo $(($(cat parts/base) + 1)) > parts/base
        [ $MAZE_ID != 2 ] || git -c user.name=W -c user.email=w@example.com commit -qam step";
    let project = Project::new(worker, SUM, "metric.direction = 'higher'\nworkers.count = 1");
    project.run(2);
    project.run(2);
    project.run(4);
    let values: Vec<_> =
        project.json(&["history"]).as_array().unwrap().iter().map(|row| row["value"].clone()).collect();
    assert_eq!(values, [100.0, 101.0, 102.0, 103.0, 104.0]);
    assert_eq!(project.git(&["rev-list", "--count", "trunk..maze/main"]), "4");
}

#[test]
fn further_winners_stack_only_if_they_still_help() {
    let clash = format!("[ -e parts/a ] && [ -e parts/c ] && echo METRIC loss=150 && exit\n{SUM}");
    let project =
        Project::new(&by_id(&["echo -5 > parts/b", "echo -9 > parts/a", "echo -2 > parts/c", ":"]), &clash, "");
    project.run(4);
    assert_eq!(project.reasons(), ["improved", "improved", "outranked", "no_change"]);
    assert_eq!(project.landed(), ["parts/a", "parts/b"]);
    let stacked = project.json(&["show", "1"]);
    assert_eq!((&stacked["value"], &stacked["parent"]), (&86.0.into(), &2.into()));
}

#[test]
fn a_larger_gain_takes_the_place_of_a_keep_that_it_cannot_stand_on() {
    let once_the_first_is_kept = r#"for _ in $(seq 600); do [ -e "$SCRATCH/kept" ] || sleep 0.1; done"#;
    let clash = format!("[ -e parts/a ] && [ -e parts/b ] && echo METRIC loss=150 && exit\n{SUM}");
    let hook = r#"hooks.keep = 'touch "$SCRATCH/kept"'"#;
    for file in ["parts/a", "parts/b"] {
        let second = format!("{once_the_first_is_kept}; echo -9 > {file}; echo DESCRIPTION: second");
        let workers = by_id(&["echo -5 > parts/a", &second]);
        let project =
            Project::new(&workers, &clash, &format!("workers.count = 2\nworkers.schedule = 'stream'\n{hook}"));
        project.run(2);
        assert_eq!(project.reasons(), ["improved", "outranked", "improved"]);
        assert_eq!(project.rows()[3]["description"], "second (in place of #1)");
        assert_eq!(
            (project.landed(), project.json(&["status"])["best"]["value"].clone()),
            (vec![file.into()], 91.0.into())
        );
    }
}

#[test]
fn flags_alone_extend_an_existing_log_in_its_own_columns() {
    let project = Project::new("", "echo 'val_bpb:  0.9979'; echo 'memory_gb: 44.0'\n", "");
    project.git(&["rm", "-q", "maze.toml"]);
    project.commit();
    let before = "commit\tval_bpb\tmemory_gb\tstatus\tdescription\na1b2c3d\t0.997900\t44.0\tkeep\tbaseline";
    project.write("results.tsv", before);
    let worker = r"sed -i.old s/0.9979/0.99/ bench.sh; printf '=raise\tthe rate\n'";
    let flags = ["--edit", "bench.sh", "--metric", "val_bpb", "--direction", "lower", "--bench", "sh bench.sh"];
    project.maze(&[&["run", "--experiments", "1", "--worker-command", worker], &flags[..]].concat());
    let log = project.read("results.tsv");
    assert!(log.starts_with(before) && log.ends_with("\t0.99\t44\tkeep\t'=raise the rate\n"), "{log}");
    let status = project.json(&["status"]);
    assert_eq!((&status["experiments"], &status["best"]["id"]), (&3.into(), &2.into()));
}

#[test]
fn setup_share_cache_and_build_keep_builds_incremental() {
    let settings = r#"workers.count = 1
        share = ["data"]
        cache = ["out"]
        promotion.rebuild = false
        setup = 'echo >> "$SCRATCH/setups"; mkdir env; touch env/tool'
        benchmark.build = 'mkdir -p out; [ out/built -nt bench.sh ] || { echo >> "$SCRATCH/builds"; sleep 0.05; touch out/built; }'"#;
    let bench = format!("test -s data/train.csv && test -e env/tool && test ! -e out/planted || exit 1\n{SUM}");
    let project = Project::new("mkdir -p out; touch out/planted; echo -1 > parts/p$MAZE_ID", &bench, settings);
    project.write("data/train.csv", "1,2\n");
    project.run(2);
    project.run(3);
    assert_eq!(project.landed(), ["parts/p1", "parts/p2", "parts/p3"]);
    assert_eq!((project.scratched("setups").len(), project.scratched("builds").len()), (3, 2), "once per worktree");
    assert_eq!(project.read("data/train.csv"), "1,2\n");
}

#[test]
fn runs_have_their_own_branches_and_share_ids() {
    let project = Project::new("echo -$MAZE_ID > parts/base", SUM, "");
    project.run(1);
    project.maze(&["run", "--run", "second", "--experiments", "1"]);
    assert_eq!(project.json(&["status"])["best"]["id"], 3);
    assert_eq!(project.json(&["status", "--run", "main"])["best"]["id"], 1);
    assert_eq!(project.git(&["show", "maze/second:parts/base"]), "-3");
    assert!(project.fails(2, &["status", "--run", "third"]).contains("main, second"));
}

#[test]
fn mistakes_stop_the_run_before_any_worker_starts() {
    for (bench, settings, code, cause) in [
        ("echo 'No module named numpy' >&2; exit 1", "", 1, "No module named numpy"),
        ("echo METRIC los=1", "", 1, "metric.name = \"los\""),
        (SUM, "benchmark.timout = '1m'", 2, "Did you mean `timeout`?"),
        (SUM, "share = ['nowhere']", 2, "does not exist"),
        (SUM, "setup = 'echo no wheels; false'", 1, "no wheels"),
        (SUM, "workers.agent = 'tune'", 2, "nothing to tune"),
        (SUM, "workers.count = 9223372036854775807", 2, "from 1 to 256"),
    ] {
        let project = Project::new("touch \"$SCRATCH/started\"", bench, settings);
        let complaint = project.fails(code, &["run"]);
        assert!(complaint.contains(cause), "{complaint}");
        assert!(!project.scratch.join("started").exists() && project.rows().is_empty());
    }
    let project = Project::empty();
    project.set_up("", SUM, "");
    assert!(project.fails(2, &["run"]).contains("needs a git repository"));
    project.git(&["init", "-q"]);
    assert!(project.fails(2, &["run"]).contains("no commit yet"));
    let mixed = Project::new("", SUM, "");
    mixed.write("maze.toml", "workers.mix = [{ command = 'true' }, { agent = 'tune' }]");
    assert!(mixed.fails(2, &["run", "--model", "m"]).contains("cannot tell which"));
}
