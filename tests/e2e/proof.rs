//! Noise, segments and `maze verify`.

use crate::knowledge::column;
use crate::project::{Project, SUM, by_id, text};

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
fn a_machine_that_speeds_up_gives_no_gain() {
    let project = Project::new("echo -12 > \"$SCRATCH/offset\"; echo 0 > parts/p$MAZE_ID", WOBBLY, "workers.count = 1");
    project.run(4);
    assert!(project.landed().is_empty());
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
    assert!(text(&project.attempt(&["run", "--experiments", "1"]).stderr).contains("MAZE_SEED"));
    assert!(project.maze(&["verify", "1"]).contains("holds"));
    project.write("../scratch/fixed", "");
    assert!(project.fails(1, &["verify"]).contains("now measures 0, against 5 recorded"));
}

#[test]
fn only_a_changed_measurement_opens_a_segment() {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "workers.count = 1");
    let baselines = || project.rows().iter().filter(|row| row["reason"] == "baseline").count();
    project.run(1);
    project.write("program.md", "Be brief.\n");
    project.write("notes.txt", "mine\n");
    project.commit();
    assert!(text(&project.attempt(&["run", "--experiments", "2"]).stderr).contains("maze run --onto HEAD"));
    assert_eq!(baselines(), 1);

    project.maze(&["run", "--experiments", "2", "--onto", "HEAD"]);
    assert_eq!((baselines(), project.landed()), (2, vec!["parts/p1".into(), "parts/p2".into()]));
    project.write("bench.sh", &SUM.replace("100", "500"));
    project.commit();
    project.run(3);
    assert_eq!((baselines(), project.json(&["status"])["best"]["value"].clone()), (3, 497.0.into()));
    project.maze(&["run", "--experiments", "3", "--metric", "score", "--bench", "echo score: 7"]);
    assert_eq!(column(&project.json(&["history"]), "segment"), [0, 0, 0, 1, 2, 2, 3]);
    assert_eq!(project.json(&["status"])["best"]["value"], 7.0);
}

#[test]
fn a_keep_that_conflicts_with_head_moves_nothing() {
    let project = Project::new("echo -1 > parts/base", SUM, "");
    project.run(1);
    let tip = project.git(&["rev-parse", "maze/main"]);
    project.write("parts/base", "5\n");
    project.commit();
    assert!(project.fails(2, &["run", "--onto", "HEAD"]).contains("conflicts"));
    assert_eq!(project.git(&["rev-parse", "maze/main"]), tip);
}
