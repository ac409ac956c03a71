//! Streams, slots, devices, pinning and wrappers.

use std::collections::BTreeSet;

use crate::project::{Project, SUM, by_id, wait_for};

const STREAM: &str = "workers.schedule = 'stream'\n";

#[test]
fn a_slow_worker_holds_nobody_up_and_its_stale_winner_is_stacked() {
    let worker = r#"echo "$MAZE_ID $MAZE_CATEGORY" >> "$SCRATCH/categories"; echo -1 > parts/p$MAZE_ID
        if [ $MAZE_ID = 1 ]; then until [ "$(grep -c improved "$REPO/results.tsv")" -ge 5 ]; do sleep 0.05; done; fi"#;
    let project = Project::new(worker, SUM, &format!("{STREAM}workers.count = 2\nworkers.timeout = 60"));
    project.run(6);
    let (slow, status) = (project.json(&["show", "1"]), project.json(&["status"]));
    assert_eq!((&slow["proposed_on"], &slow["value"], &status["best"]["id"]), (&0.into(), &94.0.into(), &1.into()));
    assert_eq!(project.scratched("categories").matches(slow["category"].as_str().unwrap()).count(), 1);
}

#[test]
fn a_worker_writes_its_next_change_while_the_last_is_measured_and_a_kill_keeps_both() {
    let bench = format!("[ -e parts/a ] && [ ! -e \"$SCRATCH/over\" ] && sleep 100\n{SUM}");
    let worker = by_id(&["echo 1 > parts/a", "echo half > parts/b; touch \"$SCRATCH/writing\"; sleep 100"]);
    let project = Project::new(&worker, &bench, &format!("{STREAM}workers.count = 1"));
    let run = project.start(&["run"]);
    wait_for("both", || {
        project.scratch.join("writing").exists() && project.read("worker_status.json").contains("measuring")
    });
    drop(run);
    project.write("../scratch/over", "");
    project.run(1);
    assert_eq!(project.reasons(), ["worse", "interrupted"]);
    assert!(project.maze(&["show", "2"]).contains("+half"));
}

#[test]
fn a_slower_device_hides_no_winner_and_a_faster_one_makes_none() {
    // The first three candidates wait for each other, so that each is screened on a device of its own.
    let bench = r#"mkdir "$SCRATCH/gpu$CUDA_VISIBLE_DEVICES" || exit 1
        [ $(ls parts | wc -l) = 2 ] && touch "$SCRATCH/met$CUDA_VISIBLE_DEVICES" &&
            until [ $(ls "$SCRATCH" | grep -c met) = 3 ]; do sleep 0.02; done
        rmdir "$SCRATCH/gpu$CUDA_VISIBLE_DEVICES"
        cat parts/* | awk -v gpu=$CUDA_VISIBLE_DEVICES '{s += $1} END {print "METRIC loss=" (100 + s) * gpu / 4}'"#;
    let worker = by_id(&[
        "echo -1 > parts/a",
        "echo -2 > parts/b",
        "echo -3 > parts/c",
        "echo 1 > parts/d",
        "echo 2 > parts/e",
        "echo 3 > parts/f",
    ]);
    let project = Project::new(&worker, bench, "benchmark.devices = [4, 8, 2]\nworkers.count = 3");
    project.run(6);
    let verdicts = Vec::from_iter((1..=6).map(|id| project.why(id)));
    assert_eq!(project.reasons(), ["improved", "improved", "improved", "worse", "worse", "worse"], "{verdicts:#?}");
    let runs =
        (1..=6).flat_map(|id| project.json(&["show", &id.to_string()])["measurements"].as_array().unwrap().clone());
    let devices = |purpose: &str| {
        runs.clone()
            .filter(|run| run["purpose"] == purpose)
            .map(|run| run["devices"].to_string())
            .collect::<BTreeSet<_>>()
    };
    assert_eq!([devices("screen").len(), devices("confirm").len()], [3, 1]);
    assert_eq!(project.json(&["status"])["best"]["value"], 94.0);
}

#[test]
fn a_timing_is_never_confirmed_beside_a_build() {
    // The build of #2 lasts until #1 has been built for its confirmation, and then gives that a chance to start.
    let build = r#"[ -e parts/p1 ] && echo >> "$SCRATCH/builds"
        [ -e parts/p2 ] && mkdir "$SCRATCH/once" || exit 0
        touch "$SCRATCH/building"; until [ "$(wc -l < "$SCRATCH/builds")" -ge 2 ]; do sleep 0.02; done
        sleep 0.3; rm "$SCRATCH/building""#;
    let worker =
        r#"echo -1 > parts/p$MAZE_ID; [ $MAZE_ID = 2 ] || until [ -e "$SCRATCH/building" ]; do sleep 0.02; done"#;
    let bench = format!(r#"[ -e "$SCRATCH/building" ] && echo "CASE disturbed=1"; {}"#, SUM.replace("loss", "time_ms"));
    let settings =
        "metric.name = 'time_ms'\nworkers.count = 2\nbenchmark.slots = 3\nbenchmark.build = 'sh \"$SCRATCH/build.sh\"'";
    let project = Project::new(worker, &bench, &format!("{STREAM}{settings}"));
    project.write("../scratch/build.sh", build);
    project.run(2);
    let runs = project.json(&["show", "1"])["measurements"].as_array().unwrap().clone();
    let disturbed = |purpose: &str| {
        Vec::from_iter(runs.iter().filter(|run| run["purpose"] == purpose).map(|run| run["cases"].is_object()))
    };
    assert_eq!(disturbed("screen"), [true]);
    assert!(!disturbed("confirm").is_empty() && !disturbed("confirm").contains(&true), "{runs:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn measurements_are_pinned_and_wrapped_and_a_new_wrapper_opens_a_segment() {
    let settings = "benchmark.cpus = 1\nbenchmark.slots = 1\nbenchmark.wrapper = 'env \"BONUS=1 2\"'";
    let project = Project::new("", "echo \"METRIC loss=$(nproc)${BONUS#* }\"", settings);
    project.run(0);
    project.write("maze.toml", &project.read("maze.toml").replace("1 2", "1 3"));
    project.run(0);
    assert_eq!(project.rows().iter().map(|row| row["loss"].as_str()).collect::<Vec<_>>(), ["12", "13"]);
}
