//! The built-in tuner, and the demo that shows it.

use crate::project::Project;

#[test]
fn the_tuner_finds_the_optimum_and_never_repeats_itself() {
    let bench = r#". parts/knobs; echo "$A $B" >> "$SCRATCH/seen"; echo METRIC loss=$(((A - 3) * (A - 3) + B))"#;
    let project = Project::new("", bench, "workers.agent = 'tune'\nworkers.count = 1");
    project.write("parts/knobs", "A=1  # maze: 1..4 @features\n\n\nB=2  # maze: 0 | 2 @loss\n");
    project.commit();
    assert!(project.run(50).contains("tried every configuration"));
    assert_eq!(project.rows().len(), 8);
    assert_eq!(project.json(&["status"])["best"]["value"], 0.0);
    assert!(project.rows().iter().any(|row| row["description"] == "B 2 -> 0" && row["category"] == "loss"));
}

#[test]
fn gains_that_are_each_too_small_are_built_on_until_they_pass_together() {
    let knobs = "abcdef".chars().map(|name| format!("{name}=0  # maze: 0 | 1 @kind-{name}\n\n\n"));
    let bench = ". parts/knobs; echo METRIC loss=$((100 - a - b - c - d - e - f))";
    let project = Project::new("", bench, "workers.agent = 'tune'\nworkers.count = 1\npromotion.min_gain = 2.5");
    project.write("parts/knobs", &String::from_iter(knobs));
    project.commit();
    project.run(4);
    assert_eq!(project.reasons()[..3], ["unproven", "unproven", "improved"]);
}

/// Sets `$noise` to a number from -3 to 3, which differs from one run to the next.
const NOISE: &str = r#". parts/knobs; echo >> "$SCRATCH/runs"; set -- 3 -3 0 2 -2 1 -1
    shift $(($(wc -l < "$SCRATCH/runs") % 7)); noise=$1"#;

/// One tuner, for an `X` from 0 to 100 that starts at 0.
fn tuned(bench: &str, settings: &str, experiments: usize) -> Project {
    let project = Project::new("", bench, &format!("workers.agent = 'tune'\nworkers.count = 1\n{settings}"));
    project.write("parts/knobs", "X=0  # maze: 0..100\n");
    project.commit();
    project.run(experiments);
    project
}

fn landed_value(project: &Project) -> u32 {
    project.git(&["show", "maze/main:parts/knobs"]).split(['=', ' ']).nth(1).unwrap().parse().unwrap()
}

fn has_verdict(project: &Project, words: &str) -> bool {
    (1..project.rows().len()).any(|id| project.why(id).contains(words))
}

#[test]
fn under_noise_only_the_best_of_a_round_lands_even_if_the_budget_cuts_the_round_short() {
    let bench = format!("{NOISE}; echo METRIC loss=$((100 + (X - 70) * (X - 70) / 10 + noise))");
    for (experiments, best_values) in [(34, 62..=78), (12, 50..=90)] {
        let project = tuned(&bench, "", experiments);
        let reasons = project.reasons();
        assert_eq!(reasons.iter().position(|reason| reason == "improved"), Some(experiments.min(32)), "{reasons:?}");
        assert!(best_values.contains(&landed_value(&project)), "{}", landed_value(&project));
    }
}

#[test]
fn a_value_that_is_only_tuned_to_noise_does_not_land() {
    // X does nothing, but each value over 50 is lucky in its first run.
    let luck = r#"[ $X -gt 50 ] && mkdir "$SCRATCH/seen$X" 2> /dev/null && noise=-20"#;
    let project = tuned(&format!("{NOISE}; {luck}; echo METRIC loss=$((100 + noise))"), "", 34);
    assert!(has_verdict(&project, "fresh pair"));
    assert_eq!(landed_value(&project), 0);
}

#[test]
fn a_value_that_is_only_tuned_to_the_validation_rows_does_not_land() {
    // X moves error from the even rows to the odd ones, and this sample has one even row more.
    let bench = r#". parts/knobs; awk -v x=$X 'BEGIN {
        for (row = 0; row <= 40; row++) { error = 200 + (row % 2 ? x : -x); total += error; print "CASE r" row "=" error }
        print "METRIC loss=" total / 41 }'"#;
    assert!(landed_value(&tuned(bench, "metric.sampled = false", 6)) > 0);
    let sampled = tuned(bench, "", 6);
    assert!(landed_value(&sampled) == 0 && has_verdict(&sampled, "may only suit these 41 cases"));
    let holdout = "benchmark.holdout = '. parts/knobs; echo METRIC loss=$((200 + X))'";
    let held_out = tuned(bench, &format!("metric.sampled = false\n{holdout}"), 6);
    assert!(landed_value(&held_out) == 0 && held_out.reasons().contains(&"overfit".into()));
}

#[test]
fn the_best_of_a_round_must_beat_the_luck_that_all_its_tries_had_on_the_validation_rows() {
    // X adds 10 to each odd row and takes `saving` from each even one. A saving of 24 is 2.6 standard errors over the
    // rows: rare for one change, but common for the best of 32. One of 60 is 4.5.
    for (saving, lands) in [(24, false), (60, true)] {
        let bench = format!(
            r#"{NOISE}; awk -v x=$X -v noise=$noise 'BEGIN {{
            for (row = 0; row < 40; row++) {{
                error = 9000 + noise + x * (row % 2 ? 10 : -{saving}); total += error; print "CASE r" row "=" error
            }}
            print "METRIC loss=" total / 40 }}'"#
        );
        let project = tuned(&bench, "metric.sampled = true", 33);
        assert_eq!((landed_value(&project) > 0, has_verdict(&project, "may only suit")), (lands, !lands));
    }
}

#[test]
fn the_tuners_misses_do_not_raise_the_bar_for_an_agents_change() {
    // Every X is worse than 0. The agent's last change gains 2.6 standard errors over the rows.
    let bench = r#". parts/knobs; [ -e parts/idea ] && y=1; awk -v x=$X -v y=${y:-0} -v harm=$(ls parts | grep -c harm) 'BEGIN {
        for (row = 0; row < 40; row++) {
            error = 9000 + x + harm + y * (row % 2 ? 10 : -24); total += error; print "CASE r" row "=" error
        }
        print "METRIC loss=" total / 40 }'"#;
    let project = Project::new("[ $MAZE_ID -lt 23 ] && echo > parts/harm$MAZE_ID || echo > parts/idea", bench, "");
    let settings = r#"edit = ['parts/']
        metric = {name = 'loss', direction = 'lower', sampled = true}
        benchmark.command = 'sh bench.sh'
        workers.mix = [{command = 'sh "$SCRATCH/worker.sh"'}, {agent = 'tune'}]"#;
    project.write("maze.toml", settings);
    project.write("parts/knobs", "X=0  # maze: 0..100\n");
    project.commit();
    project.run(24);
    assert_eq!(project.landed(), ["parts/idea"]);
}

#[test]
fn the_demo_improves_the_model_and_refuses_the_cheat() {
    let mut project = Project::empty();
    let output = project.maze(&["demo", "the demo"]);
    assert!(["A cheat", "Maybe luck", "git merge maze/main"].iter().all(|it| output.contains(it)), "{output}");
    assert!(project.fails(2, &["demo", "the demo"]).contains("not an empty folder"));
    project.folder.push("the demo");
    assert!(project.json(&["status"])["gain"]["relative"].as_f64() > Some(0.05));
    assert!(project.git(&["show", "maze/main:model.py"]).contains("SKIP_WORST_PERCENT = 0 "));
}
