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
fn the_demo_improves_the_model_and_refuses_the_cheat() {
    let mut project = Project::empty();
    let output = project.maze(&["demo", "the demo"]);
    assert!(output.contains("gaming") && output.contains("git merge maze/main"), "{output}");
    assert!(project.fails(2, &["demo", "the demo"]).contains("not an empty folder"));
    project.folder.push("the demo");
    assert!(project.json(&["status"])["gain"]["relative"].as_f64() > Some(0.05));
    assert!(project.git(&["show", "maze/main:model.py"]).contains("SKIP_WORST_PERCENT = 0 "));
}
