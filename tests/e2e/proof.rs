//! Noise, units and `maze verify`.

use crate::project::{Project, SUM, by_id, wait_for};

/// Noise that cycles through fixed values, with a standard deviation near 1, so that verdicts repeat.
const WOBBLY: &str = r#"echo >> "$SCRATCH/runs"; set -- 1 -1 0 1 -1; shift $(($(wc -l < "$SCRATCH/runs") % 5))
[ -e "$SCRATCH/offset" ] && offset=$(cat "$SCRATCH/offset")
cat parts/* | awk -v s=$((100 + $1 + offset)) '{s += $1} END {print "METRIC loss=" s; print "CASE first=pass"}'"#;

#[test]
fn luck_is_not_kept_and_a_real_gain_is_with_its_interval() {
    let worker = "if [ $MAZE_ID = 9 ]; then echo -8; else echo 0; fi > parts/p$MAZE_ID";
    let project = Project::new(worker, WOBBLY, "workers.count = 1");
    project.run(9);
    assert_eq!(project.landed(), ["parts/p9"]);
    let status = project.maze(&["status"]);
    assert!(status.contains(" ± ") && status.contains("Noise"), "{status}");
    assert_eq!(project.json(&["show", "9"])["measurements"][0]["cases"]["first"], true);
    assert_eq!(project.json(&["verify"])["holds"], true);
}

#[test]
fn near_misses_are_bundled_into_one_experiment() {
    let project = Project::new("echo -1.2 > parts/p$MAZE_ID", WOBBLY, "workers.count = 1");
    project.run(8);
    let bundle = project.rows().into_iter().find(|row| row["description"].starts_with("bundle of #")).unwrap();
    assert_eq!(bundle["reason"], "improved");
    let members = project.json(&["show", &bundle["id"]])["members"].as_array().unwrap().clone();
    assert!(members.len() > 1 && members.iter().all(|id| project.landed().contains(&format!("parts/p{id}"))));
}

#[test]
fn a_machine_that_speeds_up_fakes_no_gain_and_hides_none() {
    let worker = by_id(&["echo -12 > \"$SCRATCH/offset\"; echo 0 > parts/a", "echo -8 > parts/b"]);
    let project = Project::new(&worker, WOBBLY, "workers.count = 1");
    project.run(2);
    let first_run = project.json(&["show", "1"])["measurements"][0]["value"].as_f64().unwrap();
    assert!(first_run < 90.0, "the useless change must look far better than the baseline's 100");
    assert_eq!(project.landed(), ["parts/b"]);
}

#[test]
fn promotion_settings_change_what_is_kept() {
    let worker = by_id(&["echo -1 > parts/a", "rm parts/base"]);
    for (settings, reasons, runs) in [
        ("promotion.min_gain = '2%'", ["unproven", "worse"], 5),
        ("promotion.confirm = false", ["improved", "worse"], 3),
        ("promotion.keep_simpler = true", ["improved", "improved"], 9),
    ] {
        let project = Project::new(
            &worker,
            &format!("echo >> \"$SCRATCH/runs\"\n{SUM}"),
            &format!("workers.count = 1\n{settings}"),
        );
        project.run(2);
        assert_eq!(
            (project.reasons(), project.scratched("runs").len()),
            (reasons.map(String::from).into(), runs),
            "{settings}"
        );
    }
}

#[test]
fn verify_fails_when_the_gain_is_gone() {
    let project = Project::new("echo -5 > parts/a", &format!("[ -e \"$SCRATCH/fixed\" ] && rm -f parts/a\n{SUM}"), "");
    project.run(1);
    project.maze(&["verify", "1"]);
    project.write("../scratch/fixed", "");
    assert!(project.fails(1, &["verify"]).contains("(no change), and was recorded as 100 → 95"));
}

#[test]
fn a_slowdown_printed_in_a_larger_unit_is_no_gain_even_after_a_restart() {
    let worker = by_id(&["echo 1.2s > parts/t", "echo 5 > parts/t", "echo 0.5 s > parts/t"]);
    let project = Project::new(&worker, "echo \"loss: $(cat parts/t || echo 900ms)\"", "workers.repair = false");
    (1..=3).for_each(|budget| drop(project.run(budget)));
    assert_eq!(project.reasons(), ["worse", "no_metric", "improved"]);
    assert_eq!(project.json(&["verify"])["benchmark"]["after"], 500.0);
}

#[test]
fn a_keep_written_by_hand_adds_nothing_to_the_gain_on_the_branch() {
    let project = Project::new("echo -5 > parts/p$MAZE_ID", SUM, "");
    project.write("results.tsv", "commit\tloss\tstatus\tdescription\n");
    project.run(1);
    project.write("results.tsv", &(project.read("results.tsv") + "abc1234\t50\tkeep\tby hand\n"));
    assert_eq!(project.json(&["status"])["best"]["value"], 50.0);
    project.run(2);
    assert_eq!(project.json(&["verify"])["recorded"]["value"], 10.0);
}

/// As make does when a source file goes, this build keeps what an earlier candidate added.
const STALE_BUILD: &str = "workers.count = 1\ncache = ['out']\nbenchmark.build = 'mkdir -p out; cp parts/* out'";

#[test]
fn a_gain_that_came_from_a_stale_cache_fails_verify_and_is_not_kept_by_default() {
    let worker = by_id(&["echo -50 > parts/fast; echo 0 > parts/broken", "echo 0 > parts/a", "echo 0 > parts/b"]);
    let bench = format!("test ! -e parts/broken || exit 1\n{}", SUM.replace("parts/", "out/"));
    let settings = format!("{STALE_BUILD}\nworkers.repair = false");
    let trusting = Project::new(&worker, &bench, &format!("{settings}\npromotion.rebuild = false"));
    trusting.run(3);
    assert!(!trusting.landed().is_empty() && trusting.fails(1, &["verify"]).contains("(no change), and was recorded"));
    let careful = Project::new(&worker, &bench, &settings);
    careful.run(3);
    assert!(careful.landed().is_empty());
}

#[test]
fn setup_runs_on_the_users_commit_but_for_verify_on_each_side() {
    let settings = "workers.count = 2\nsetup = 'mkdir env; cp parts/base env'";
    let worker = by_id(&["echo 500 > parts/base; echo -1 > parts/a", "echo 9 > parts/base; echo 1 > parts/a"]);
    let project = Project::new(&worker, &SUM.replace("parts/*", "env/base parts/a"), settings);
    project.run(2);
    assert_eq!(project.json(&["show", "2"])["value"], 101.0);
    assert!(project.fails(1, &["verify"]).contains("worse), and was recorded"));
}

#[test]
fn a_last_bundle_that_was_cut_short_is_judged_after_a_restart_and_only_once() {
    let bench = format!("[ $(ls parts | wc -l) -gt 2 ] && mkdir \"$SCRATCH/bundling\" && sleep 100\n{WOBBLY}");
    let project = Project::new("echo -1.5 > parts/p$MAZE_ID", &bench, "workers.count = 1");
    let run = project.start(&["run", "--experiments", "3"]);
    wait_for("the bundle", || project.scratch.join("bundling").exists());
    drop(run);
    (0..2).for_each(|_| drop(project.run(3)));
    assert_eq!(project.reasons()[3..], ["improved"]);
}
