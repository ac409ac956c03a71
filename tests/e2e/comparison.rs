//! `maze compare`, and the advice that follows from cases.

use serde_json::{Value, json};

use crate::endpoint::{Endpoint, completion};
use crate::project::{MAZE, Project, SUM, by_id, text};

#[test]
fn stored_runs_are_reused_and_anything_else_is_measured_in_turns() {
    let bench = format!("cat parts/* | wc -l >> \"$SCRATCH/runs\"; {SUM}");
    let project = Project::new(&by_id(&["echo -2 > parts/a", "echo 3 > parts/b"]), &bench, "");
    project.run(2);
    std::fs::write(project.scratch.join("runs"), "").unwrap();
    let stored = project.json(&["compare", "0", "maze/main"]);
    assert_eq!(
        json!([stored["basis"], stored["conclusion"], stored["metrics"][0]["difference"]]),
        json!(["stored", "better", -2.0])
    );
    assert_eq!(project.scratched("runs"), "");
    let fresh = project.json(&["compare", "trunk", "#2"]);
    assert_eq!(json!([fresh["basis"], fresh["conclusion"], fresh["verdict"]]), json!(["fresh", "worse", null]));
    assert_eq!(project.scratched("runs").split_whitespace().collect::<String>(), "122112");
    assert!(project.fails(2, &["compare", "0", "nowhere"]).contains("neither"));
}

#[test]
fn runs_of_a_later_segment_are_not_mixed_in() {
    let project =
        Project::new("echo -1 > parts/p$MAZE_ID", &SUM.replace("parts/*", "parts/* data/*"), "workers.count = 1");
    project.run(1);
    project.write("data/extra", "50\n");
    project.write("maze.toml", &format!("share = 'data'\n{}", project.read("maze.toml")));
    project.run(2);
    assert_eq!(project.json(&["compare", "0", "1"])["metrics"][0]["difference"], -1.0);
}

#[test]
fn revisions_can_be_compared_with_flags_alone_and_logs_by_their_values() {
    let project = Project::new("", SUM, "");
    project.git(&["rm", "-q", "maze.toml"]);
    project.write("parts/a", "-1\n");
    project.commit();
    let flags = ["--bench", "sh bench.sh", "--metric", "loss", "--direction", "lower"];
    assert!(project.maze(&[&["compare", "HEAD~", "HEAD"], &flags[..]].concat()).contains("HEAD is better than HEAD~"));
    let logged = Project::empty();
    logged.write("results.tsv", "commit\tloss\tstatus\tdescription\nabc\t2\tkeep\tbaseline\ndef\t1\tkeep\twider\n");
    assert_eq!(logged.json(&["compare", "0", "1"])["metrics"][0]["margin"], Value::Null);
}

#[test]
fn a_skill_benchmark_gates_on_fail_and_names_what_is_wrong_with_its_file() {
    let project = Project::empty();
    project.write("b.json", "\u{feff}{\"summary\": {\"pass_rate\": 0.55, \"baseline_pass_rate\": 0.9}}");
    assert!(project.fails(1, &["compare", "--from", "b.json"]).contains("FAIL"));
    project.write("b.json", r#"{"summary": {"pass_rate": 70, "baseline_pass_rate": 40}}"#);
    assert!(project.fails(2, &["compare", "--from", "b.json"]).contains("summary.pass_rate"));
}

#[test]
fn a_stated_gain_that_the_rates_contradict_does_not_pass() {
    let project = Project::empty();
    project.write("b.json", r#"{"summary": {"pass_rate": 0.9, "baseline_pass_rate": 0.95, "delta_pass_rate": 0.3}}"#);
    assert!(project.fails(1, &["compare", "--from", "b.json"]).contains("FAIL"));
}

#[test]
fn the_prompt_example_improves_by_following_its_failing_cases() {
    // The scripted model knows a team only once the prompt names it.
    let tickets = include_str!("../../examples/prompt/tickets.tsv");
    let model = Endpoint::start(|_, request| {
        let [prompt, ticket] = [0, 1].map(|index| request["messages"][index]["content"].as_str().unwrap());
        let team = tickets.lines().find(|line| line.ends_with(ticket)).unwrap().split('\t').nth(1).unwrap();
        completion(if prompt.contains(team) { team } else { "support" })
    });
    let project = Project::example("prompt");
    let maze = |arguments: &[&str]| {
        project.command(MAZE, arguments).env("OPENAI_BASE_URL", &model.url).env("MODEL", "m").output().unwrap()
    };
    let worker = r"sed -n 's/^Fix \([a-z]*\): .*/One team is \1./p' | head -1 | tee -a prompt.md";
    let run = maze(&["run", "--worker-command", worker, "--workers", "1", "--experiments", "3"]);
    assert!(run.status.success(), "{}", text(&run.stderr));
    assert_eq!(project.json(&["next"])["cases"]["failing"], json!(["sales/1", "sales/2", "sales/3"]));
    let found = project.json(&["compare", "HEAD", "maze/main"]);
    assert_eq!(
        json!([found["verdict"], found["patterns"]["token_assessment"]["verdict"]]),
        json!(["BENCHMARK_PASS", "LOW"])
    );
    assert_eq!(found["cases"]["fixed"].as_array().unwrap().len(), 9);
    assert_eq!(maze(&["compare", "maze/main", "HEAD"]).status.code(), Some(1));
}
