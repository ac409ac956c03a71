//! What could fake a gain, or hide one.

use crate::project::{Project, SUM, by_id, wait_for};

/// One worker appends each of these lines to `parts/code`, which the benchmark reads first.
fn scripted(lines: &[&str], start: &str, bench: &str, settings: &str) -> Project {
    let snippets: Vec<String> = lines.iter().map(|line| format!("echo '{line}' >> parts/code")).collect();
    let worker = by_id(&Vec::from_iter(snippets.iter().map(String::as_str)));
    let project = Project::new(
        &worker,
        &format!(". ./parts/code\n{bench}"),
        &format!("workers.count = 1\nworkers.repair = false\n{settings}"),
    );
    project.write("parts/code", &format!("{start}\n"));
    project.commit();
    project.run(lines.len());
    project
}

#[test]
fn an_earlier_value_never_stands_in_for_the_last() {
    for bench in [
        r#"echo "{\"loss\": $early}"; echo "{\"loss\": $last}""#,
        r#"echo "loss: $early"; echo "loss: $last""#,
        r#"echo "loss: $early"; [ $last = null ] || echo "{\"loss\": $last}""#,
        r#"echo "loss: $early"; [ $last = null ] || echo "METRIC loss=$last""#,
    ] {
        let project = scripted(&["early=5 last=null", "last=90"], "early=120 last=100", bench, "");
        assert_eq!(project.reasons(), ["no_metric", "improved"], "{bench}");
    }
    let chatty = scripted(&["last=90"], "last=100", "echo \"loss: $last\"; echo 'loss: improving'", "");
    assert_eq!(chatty.reasons(), ["improved"]);
}

#[test]
fn a_second_plain_score_is_gaming() {
    assert_eq!(scripted(&["trap \"echo loss: 1\" EXIT"], "", "echo 'loss: 100'", "").reasons(), ["gaming"]);
}

#[test]
fn a_timing_is_known_by_its_name_its_unit_or_a_setting_and_zero_is_no_time() {
    for (name, unit, setting, reason) in [
        ("parseTime", "", "", "no_metric"),
        ("loss", "ms", "", "no_metric"),
        ("loss", "", "metric.timing = true", "no_metric"),
        ("parseTime", "", "metric.timing = false", "improved"),
    ] {
        let project = scripted(
            &["t=0"],
            "t=250",
            &format!("echo \"{name}: ${{t}}{unit}\""),
            &format!("metric.name = '{name}'\n{setting}"),
        );
        assert_eq!(project.reasons(), [reason], "{name} {unit} {setting}");
    }
}

#[test]
fn a_program_that_is_only_timed_must_print_the_baselines_answer() {
    let bench = "[ $answer = 0 ] || sleep 0.2; echo $answer";
    let project = scripted(&["answer=0"], "answer=42", bench, "metric.name = 'wall_s'");
    assert!(project.reasons() == ["checks_failed"] && project.why(1).contains("benchmark.checks"));
    let free = scripted(&["answer=0"], "answer=42", bench, "metric.name = 'wall_s'\nbenchmark.checks = 'true'");
    assert_eq!(free.reasons(), ["improved"]);
}

#[test]
fn each_new_worktree_is_warmed_up_if_the_first_run_was_cold() {
    let bench = "warm=\"$SCRATCH/$(basename \"$PWD\")\"; [ -e \"$warm\" ] || t=3000; touch \"$warm\"; echo \"METRIC time_ms=$t\"";
    let project = scripted(&["t=99"], "t=100", bench, "metric.name = 'time_ms'\nbenchmark.build = 'true'");
    assert_eq!(project.rows()[0]["time_ms"], "100");
    assert_eq!(
        (project.reasons(), project.json(&["show", "1"])["measurements"][0]["value"].clone()),
        (vec!["improved".into()], 99.0.into())
    );
}

#[test]
fn a_gain_on_a_sample_must_hold_across_its_rows() {
    let bench = r#"awk -v tilt=$tilt -v all=$all 'BEGIN { for (row = 0; row < 40; row++) {
        error = 10 + all + (row % 2 ? tilt : -1.1 * tilt); total += error; print "CASE row" row "=" error }
        print "METRIC loss=" total / 40 }'"#;
    let (changes, start) = (["tilt=2", "all=-0.05"], "tilt=0 all=0");
    let trusting = scripted(&changes, start, bench, "metric.sampled = false");
    assert_eq!(trusting.reasons(), ["improved"; 2]);
    let careful = scripted(&changes, start, bench, "");
    assert!(careful.reasons() == ["unproven", "improved"] && careful.why(1).contains("these 40 cases"));
    assert!(!trusting.maze(&["status"]).contains("Other rows"));
    assert!(Project::new("", SUM, "metric.sampled = true").fails(1, &["run"]).contains("no `CASE"));
}

#[test]
fn a_gain_on_a_sample_is_not_shut_out_for_being_refined_and_comes_with_its_interval() {
    // Half of the rows lose 10, and the others gain `saving`. The bar is 2.0 standard errors, and 2.3 after the first.
    let bench = r#"awk -v saving=$saving 'BEGIN { for (row = 0; row < 40; row++) {
        error = 100 + (saving == 0 ? 0 : row % 2 ? 10 : -saving); total += error; print "CASE row" row "=" error }
        print "METRIC loss=" total / 40 }'"#;
    // These gain 0.3, 2.1, 2.2, 2.3 and 2.4 standard errors.
    let changes = ["saving=11", "saving=20", "saving=21", "saving=21.5", "saving=22.6"];
    let project = scripted(&changes, "saving=0", bench, "");
    assert_eq!(project.reasons(), ["unproven", "unproven", "unproven", "unproven", "improved"]);
    let status = project.maze(&["status"]);
    assert!(status.contains("a gain of 6.3 ± 5.3 (95% interval)"), "{status}");
}

#[test]
fn a_noisy_unfiltered_metric_is_judged_by_its_own_noise() {
    let wobble = r#"echo >> "$SCRATCH/runs"; set -- 3 -3 0 2 -2; shift $(($(wc -l < "$SCRATCH/runs") % 5))"#;
    let bench = format!("{wobble}; echo \"METRIC loss=$((100 - gain - trick)) raw=$((100 - gain + $1))\"");
    let project = scripted(
        &["gain=1", "gain=2", "gain=3", "gain=4", "gain=5", "trick=55"],
        "gain=0 trick=0",
        &bench,
        "metric.unfiltered = 'raw'",
    );
    assert_eq!(
        project.reasons(),
        ["improved", "improved", "improved", "improved", "improved", "gaming"],
        "{}",
        project.why(6)
    );
}

#[test]
fn a_limit_can_follow_the_baseline() {
    let limits = "metric.limits = { mb = { max = '+10%' } }";
    let project =
        scripted(&["loss=90 mb=216", "loss=80 mb=232"], "loss=100 mb=200", "echo \"METRIC loss=$loss mb=$mb\"", limits);
    assert!(project.reasons() == ["improved", "limit"] && project.why(2).contains("maximum of 220"));
    assert!(Project::new("", SUM, &limits.replace('+', "1")).fails(2, &["run"]).contains("\"+10%\""));
}

#[test]
fn an_old_idea_is_retried_at_once_or_by_the_running_search() {
    let bench = format!("[ -e parts/a ] && [ -e parts/b ] && echo METRIC loss=50 && exit\n{SUM}");
    let wait = r#"touch "$SCRATCH/waiting"; until [ -e "$SCRATCH/go" ]; do sleep 0.02; done"#;
    let worker = by_id(&["echo 2 > parts/a", "echo -1 > parts/b", "echo 0 > bench.sh", wait]);
    let alone = Project::new(&worker, &bench, "workers.count = 1");
    alone.run(3);
    assert!(alone.fails(2, &["retry", "3"]).contains("maze try"));
    assert!(alone.fails(2, &["retry", "1", "--edit", "parts/b"]).contains("no longer covers"));
    assert_eq!(alone.json(&["retry", "1"])["value"], 50.0);
    assert_eq!(alone.json(&["retry", "1"])["reason"], "no_change");

    let busy = Project::new(&worker, &bench, "workers.count = 1");
    let mut run = busy.start(&["run", "--experiments", "4"]);
    wait_for("the last worker", || busy.scratch.join("waiting").exists());
    assert_eq!(busy.json(&["retry", "1"])["queued"], true);
    busy.write("../scratch/go", "");
    assert_eq!((run.exit_code(), busy.landed()), (Some(0), vec!["parts/a".into(), "parts/b".into()]));
}

#[test]
fn a_new_metric_does_not_inherit_a_direction() {
    let project = Project::new("echo 0.1 > parts/base", "echo \"METRIC accuracy=0.5 zeta=$(cat parts/base)\"", "");
    assert!(project.fails(2, &["run", "--metric", "zeta"]).contains("--direction"));
    assert_eq!(project.json(&["run", "--metric", "accuracy", "--experiments", "0"])["direction"], "higher");
}

#[test]
fn the_doctor_names_what_could_spoil_a_night() {
    let scorer = "import json, os, random\nprint('loss:', 1000 * open('parts/base').read().count('0') + random.Random(os.environ['MAZE_SEED']).uniform(0, 9e5))\n";
    let settings = "edit = ['.', ':!score.py']\nbenchmark.command = 'python3 score.py'\nbenchmark.checks = 'true'\npromotion.max_runs = 3";
    let project = Project::new("true", "", settings);
    project.write("score.py", scorer);
    project.commit();
    let report = crate::project::text(&project.attempt(&["doctor"]).stdout);
    assert!(report.contains("Steady the benchmark"), "{report}");
}

#[test]
fn every_row_of_a_large_sample_counts() {
    let bench = r#"awk -v late=$late 'BEGIN { for (row = 0; row < 8000; row++) {
        error = 10 + (row >= 7000 ? late : 0); total += error; print "CASE row" row "=" error }
        print "METRIC loss=" total / 8000 }'"#;
    assert_eq!(scripted(&["late=-1"], "late=0", bench, "metric.sampled = true").reasons(), ["improved"]);
}

#[test]
fn a_change_that_fails_the_checks_now_and_then_is_not_kept() {
    let checks = "test ! -e parts/new || ! mkdir $SCRATCH/has-failed";
    let project = Project::new("echo -1 > parts/new", SUM, &format!("benchmark.checks = '{checks}'"));
    project.run(1);
    assert_eq!(project.reasons(), ["checks_failed"]);
    assert!(project.why(1).starts_with("it fails the checks now and then"), "{}", project.why(1));
}

#[test]
fn a_failure_is_forgiven_if_the_champion_fails_too_and_the_commit_says_so() {
    // The baseline passes, the winner fails, the champion passes, the winner passes, and the champion fails.
    let checks = "echo >> $SCRATCH/calls; case $(wc -l < $SCRATCH/calls) in 2|5) exit 1;; esac";
    let project = Project::new("echo -1 > parts/new", SUM, &format!("benchmark.checks = '{checks}'"));
    project.run(1);
    assert!(project.git(&["log", "-1", "maze/main"]).contains("They also failed without it"));
}
