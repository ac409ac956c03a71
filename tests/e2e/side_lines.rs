//! Designs that start behind the champion.

use crate::project::{Project, SUM, text};

/// The rewrite loses 3 until it has been tuned, and then gains 7. The second change gains on either design.
const WORKER: &str = "cp \"$MAZE_BRIEF\" \"$SCRATCH/brief$MAZE_ID\"
    if [ $MAZE_ID = 1 ]; then echo 3 > parts/rewrite; echo 'FOLLOW-UP: tune the rewrite'
    elif [ $MAZE_ID = 2 ]; then echo -1 > parts/later
    elif [ -e parts/rewrite ] && [ ! -e parts/half ]; then echo -2 > parts/half
    elif [ -e parts/rewrite ] && [ ! -e parts/tuned ]; then echo -8 > parts/tuned
    else echo 1 > parts/p$MAZE_ID; fi";
const MIX: &str = "edit = ['parts/']
    metric = {name = 'loss', direction = 'lower'}
    benchmark.command = 'sh bench.sh'
    workers.mix = [{command = 'sh \"$SCRATCH/worker.sh\"'}, {agent = 'tune'}]";

#[test]
fn a_line_lands_as_one_commit_that_names_its_steps_and_carries_the_later_keeps() {
    for schedule in ["batch", "stream"] {
        let project = Project::new(WORKER, SUM, &format!("workers.count = 2\nworkers.schedule = '{schedule}'"));
        project.run(40);
        assert_eq!(project.landed(), ["parts/half", "parts/later", "parts/rewrite", "parts/tuned"]);
        assert_eq!(project.git(&["rev-list", "--count", "trunk..maze/main"]), "2");
        let message = project.git(&["log", "-1", "--format=%B", "maze/main"]);
        assert!(message.contains("change 1") && message.matches("change ").count() >= 3, "{message}");
        let told = |id| project.scratched(&format!("brief{id}"));
        assert!(
            (1..40).map(told).any(|brief| brief.contains("Plan: tune the rewrite") && brief.contains("3%\nbehind"))
        );
    }
}

#[test]
fn a_line_survives_a_restart_and_shows_wherever_the_search_does() {
    let project = Project::new(WORKER, SUM, "workers.count = 1");
    project.run(3);
    for command in ["status", "next"] {
        assert!(project.maze(&[command]).contains("tune the rewrite"), "{command}");
    }
    assert_eq!(project.json(&["status"])["side_lines"][0]["gap"], 3.0);
    project.run(40);
    assert!(project.landed().contains(&"parts/tuned".into()));
    assert!(!project.maze(&["status"]).contains("tune the rewrite"));
    assert!(project.maze(&["history", "--limit", "50"]).contains("side line of #1"));
    let graph = project.json(&["graph"]);
    assert_eq!(graph["nodes"].as_array().unwrap().iter().filter(|node| node["side_line"] == 1).count(), 3, "{graph}");
}

#[test]
fn a_line_is_guarded_as_one_change() {
    let checks = "benchmark.checks = '! test -e parts/rewrite'";
    let project = Project::new(WORKER, SUM, &format!("workers.count = 2\n{checks}"));
    project.run(40);
    assert_eq!(project.landed(), ["parts/later"]);
    assert!(project.reasons().contains(&"checks_failed".into()), "{:?}", project.reasons());
}

#[test]
fn the_tuner_tunes_the_marks_that_an_agent_adds_and_its_tries_are_not_paid_proposals() {
    let worker = "echo >> \"$SCRATCH/paid\"
        if [ $MAZE_ID = 1 ]; then echo 'WIDTH = 9  # maze: 1..12' > parts/new.py; echo 'FOLLOW-UP: tune it'; else echo 1 > parts/p$MAZE_ID; fi";
    let bench =
        "cat parts/* | awk '/WIDTH/ {s += ($3 - 3) ^ 2 - 20; next} {s += $1} END {print \"METRIC loss=\" 100 + s}'";
    let project = Project::new(worker, bench, "");
    project.write("maze.toml", &format!("budget.proposals = 12\n{MIX}"));
    project.commit();
    let output = project.attempt(&["run"]);
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(project.git(&["show", "maze/main:parts/new.py"]), "WIDTH = 3  # maze: 1..12");
    assert_eq!(project.scratched("paid").len(), 12);
}

#[test]
fn a_tuner_beside_agents_rests_and_neither_uses_up_their_patience_nor_fills_their_briefs() {
    // The first worker thinks until the tuner has had its first tries.
    let worker = "until [ $(grep -c RATE \"$REPO/results.tsv\") -ge 33 ]; do sleep 0.05; done
        cp \"$MAZE_BRIEF\" \"$SCRATCH/last\"; echo 1 > parts/p$MAZE_ID";
    let project = Project::new(worker, SUM, "");
    project.write("parts/knob.py", "RATE = 0.5  # maze: 0.0..1.0\n");
    project.write("maze.toml", &format!("budget.patience = 3\n{MIX}"));
    project.commit();
    project.maze(&["run"]);
    let tunings = project.rows().iter().filter(|row| row["description"].contains("RATE")).count();
    assert!((33..=39).contains(&tunings) && project.rows().len() == 1 + tunings + 3, "{:?}", project.rows());
    let brief = project.scratched("last");
    assert!(
        brief.contains("The tuner also tried") && !brief.contains("] RATE") && !brief.contains("converged"),
        "{brief}"
    );
}

#[test]
fn an_agent_beside_a_tuner_is_not_asked_for_numbers() {
    let project = Project::new("echo $MAZE_CATEGORY >> $SCRATCH/asked; echo 1 > parts/p$MAZE_ID", SUM, "");
    project.write("maze.toml", &format!("categories = 'ml'\nbudget.proposals = 14\n{MIX}"));
    project.write("parts/knob", "5 # maze: 0.0..10.0\n");
    project.commit();
    project.maze(&["run"]);
    let asked = project.scratched("asked");
    assert!(asked.lines().count() == 14 && !asked.contains("hyperparameters"), "{asked}");
}
