//! How the two runs of a timing's pair are taken. The benchmarks print made-up times, so that nothing here is timed.

use crate::project::{Project, by_id};

/// It works for a moment, notes the CPUs that it may use, and prints the sum of `parts/` with a little noise.
const WORKS: &str = r#"i=0; while [ $i -lt 80000 ]; do i=$((i + 1)); done
grep Cpus_allowed_list /proc/self/status >> "$SCRATCH/cpus"
cat parts/* | awk -v seed=$$ 'BEGIN {srand(seed)} {s += $1} END {print "METRIC time_ms=" (100 + s) * (1 + rand() / 1000)}'
"#;
const TIMING: &str = "metric.name = 'time_ms'\nworkers.count = 1\n";

fn printed(project: &Project, experiments: &str) -> String {
    let output = project.attempt(&["run", "--experiments", experiments]);
    crate::project::text(&[output.stdout, output.stderr].concat())
}

#[cfg(target_os = "linux")]
#[test]
fn both_runs_of_a_pair_share_one_core_in_a_search_and_in_verify() {
    let project = Project::new("echo -20 > parts/a", WORKS, &format!("{TIMING}benchmark.pairing = 'together'"));
    let printed = printed(&project, "1");
    assert!(printed.contains("share one core") && project.landed() == ["parts/a"], "{printed}");
    project.maze(&["verify"]);
    let runs = project.json(&["show", "1"])["measurements"].as_array().unwrap().clone();
    for purpose in ["confirm", "champion", "verify"] {
        assert!(runs.iter().any(|run| run["purpose"] == purpose && run["is_shared"] == true), "{purpose}: {runs:?}");
    }
    let cpus = project.scratched("cpus");
    let last_pair: Vec<&str> = cpus.lines().rev().take(2).collect();
    assert!(last_pair[0] == last_pair[1] && !last_pair[0].contains(['-', ',']), "{cpus}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_benchmark_that_waits_or_cannot_run_twice_takes_turns_and_maze_says_why() {
    let locks = format!("mkdir \"$SCRATCH/lock\" || exit 1\n{WORKS}rmdir \"$SCRATCH/lock\"");
    for (benchmark, why) in [(format!("sleep 1\n{WORKS}"), "waiting"), (locks, "two at once do not work")] {
        let printed = printed(&Project::new("", &benchmark, TIMING), "0");
        assert!(printed.contains("take turns") && printed.contains(why), "{printed}");
    }
}

#[test]
fn a_run_that_can_no_longer_win_is_stopped() {
    let settings = "metric.name = 'wall_s'\nworkers.count = 1\nworkers.repair = false";
    let project = Project::new("echo 500 > parts/base", "sleep \"$(cat parts/base)\"", settings);
    project.run(1);
    assert!(project.why(1).contains("too far behind the baseline"), "{}", project.why(1));
}

#[test]
fn small_losses_in_another_benchmark_cannot_add_up() {
    let suite = r#"cat parts/* | awk '{a += $1; b += $2} END {print "BenchmarkA-2 10 " 100 + a " ns/op\nBenchmarkB-2 10 " 100 + b " ns/op"}'"#;
    let trade = "echo -20 6 > parts/$MAZE_ID";
    let project = Project::new(&by_id(&[trade, trade]), suite, "metric.name = 'BenchmarkA'\nworkers.count = 1");
    project.run(2);
    assert_eq!(project.reasons(), ["improved", "limit"]);
    assert!(project.why(2).starts_with("BenchmarkB is 12% worse than at the baseline"), "{}", project.why(2));
    assert!(project.maze(&["status"]).contains("BenchmarkB 100 → 106"));
}

#[test]
fn with_a_focus_only_the_first_run_and_a_winner_take_the_whole_suite() {
    let suite = r#"echo $1 >> "$SCRATCH/runs"; cat parts/* | awk -v all=$1 '{a += $1; b += $2}
        END {print "BenchmarkA-2 10 " 100 + a " ns/op"; if (all == "all") print "BenchmarkB-2 10 " 100 + b " ns/op"}'"#;
    let settings = "metric.name = 'BenchmarkA'\nworkers.count = 1\nbenchmark.command = 'sh bench.sh all'\nbenchmark.focus = 'sh bench.sh one'";
    let project =
        Project::new(&by_id(&["echo 5 0 > parts/a", "echo -20 50 > parts/a", "echo -20 0 > parts/a"]), suite, settings);
    project.run(3);
    assert_eq!(project.reasons(), ["worse", "limit", "improved"]);
    assert_eq!(project.scratched("runs").matches("all").count(), 1 + 2 + 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_probe_that_its_worker_has_left_behind_frees_the_slot() {
    let leaves = r#"echo -1 > parts/probed; maze probe &
        until [ -e "$SCRATCH/probing" ]; do sleep 0.05; done; rm parts/probed; kill $!"#;
    let waits = r#"if [ -e parts/probed ]; then touch "$SCRATCH/probing"
        until grep -q no_change "$REPO/results.tsv"; do sleep 0.05; done; fi"#;
    let settings = format!("{TIMING}benchmark.pairing = 'together'\nworkers.probes = 1\nworkers.schedule = 'stream'");
    let project = Project::new(&by_id(&[leaves, "echo -20 > parts/a"]), &format!("{waits}\n{WORKS}"), &settings);
    let mut run = project.start(&["run", "--experiments", "2"]);
    assert_eq!(run.exit_code(), Some(0));
    assert_eq!(project.reasons(), ["no_change", "improved"]);
}
