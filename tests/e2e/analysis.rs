//! `maze analyze`, with a scripted judge.

use serde_json::{Value, json};

use crate::endpoint::{Answer, Endpoint, completion, items};
use crate::project::Project;

fn log(project: &Project, name: &str, rows: &[(f64, &str)]) {
    let row = |(index, (value, idea)): (usize, &(f64, &str))| {
        let status = if *value == 0.0 {
            "crash"
        } else if index == 0 {
            "keep"
        } else {
            "discard"
        };
        format!("-\t{value}\t{status}\t{idea}\n")
    };
    project.write(
        name,
        &format!("commit\tloss\tstatus\tdescription\n{}", rows.iter().enumerate().map(row).collect::<String>()),
    );
}

/// Each idea's words say how the judge treats it.
fn judge(request: &Value) -> Answer {
    let is_retry = request.to_string().contains("could not be used");
    let answer = |item: Value| {
        let score = match (item["idea"].as_str().unwrap(), item["claimed_score"].is_null()) {
            ("garbled", _) => json!("high"),
            ("shaky", _) if !is_retry => json!(9),
            ("overrated", true) | ("new", false) => json!(1),
            ("new", true) => json!(2),
            _ => json!(5),
        };
        json!({"id": item["id"], "score": score, "explanation": "because", "evidence": [], "components": ["Model"],
               "approaches": "add", "technique_tags": [], "primary_mechanism": "it helps"})
    };
    completion(&format!("Here you go:\n```json\n{}\n```", Value::from_iter(items(request).into_iter().map(answer))))
}

#[test]
fn runs_are_balanced_and_reported_without_a_model() {
    let project = Project::empty();
    log(
        &project,
        "one/results.tsv",
        &[(9.0, "baseline"), (0.0, "wider"), (7.0, "add dropout"), (8.0, "use AdamW"), (1.0, "late")],
    );
    log(&project, "two.tsv", &[(9.0, "baseline"), (6.0, "add dropout"), (8.0, "<b>more</b> dropout")]);
    let found = project.json(&["analyze", "one", "two.tsv", "--output", "out"]);
    let [one, two] = [&found["runs"][0], &found["runs"][1]];
    assert_eq!(json!([one["name"], one["rank"], two["name"], two["rank"]]), json!(["one", 2, "two", 1]));
    assert_eq!(
        json!([one["quality"]["best"], one["quality"]["success_rate"], one["novelty"]]),
        json!([7.0, 0.75, null])
    );
    assert_eq!(two["diversity"]["mean_pairwise_jaccard_distance"], 0.0);
    let report = project.read("out/report.md");
    assert!(
        report.contains("two has the best loss: 6, from #1. ([Figure 1]") && report.contains("Novelty was not rated")
    );
    assert!(report.contains("- Over the whole runs, one has the best loss: 1, from #4.\n"));
    assert_eq!(one["uncut"], json!({"best": 1.0, "best_id": 4, "valid": 4}));
    assert!(report.contains("\\<b>more") && project.read("out/one/analysis_cache.json").contains("use AdamW"));
    assert!(!project.folder.join("one/maze.db").exists());
    assert!(project.fails(2, &["analyze", "two.tsv", "--rubric", "anchored"]).contains("--anchor"));
}

#[test]
fn bad_answers_are_retried_then_left_unrated_and_good_ones_are_paid_for_once() {
    let (project, endpoint) = (Project::empty(), Endpoint::start(|_, request| judge(request)));
    let mut rows = vec![(9.0, "baseline"), (5.0, "new"), (6.0, "overrated"), (7.0, "shaky"), (8.0, "garbled")];
    log(&project, "a.tsv", &rows);
    project.write(
        "maze.toml",
        &format!("[judge]\nendpoint = '{}'\nmodel = 'm'\nprice = {{ input = 1, output = 1 }}", endpoint.url),
    );
    let analyze = |more: &[&str]| {
        let before = endpoint.requests().len();
        let found = project.json(&[&["analyze", "a.tsv", "--rubric"], more].concat());
        let asked = endpoint.requests()[before..].iter().flat_map(|request| items(&request.body)).collect::<Vec<_>>();
        (
            found,
            asked
                .iter()
                .map(|item| item["idea"].as_str().unwrap().to_owned())
                .filter(|idea| idea != "garbled")
                .collect::<Vec<_>>(),
        )
    };
    let (found, _) = analyze(&["prior-art"]);
    let novelty = &found["runs"][0]["novelty"];
    assert_eq!(novelty["distribution"], json!({"1": 0, "2": 1, "3": 0, "4": 0, "5": 2}));
    assert_eq!(json!([novelty["unrated"], novelty["verified_count"], novelty["pareto"]]), json!([1, 1, [1]]));
    assert!(
        found["notes"]
            .to_string()
            .contains("model-labelled, by api:m with the rubric prior-art. The judge could not search")
    );
    let db = rusqlite::Connection::open(project.folder.join("maze.db")).unwrap();
    let spent =
        db.query_row("SELECT count(usd), sum(tokens) FROM judge_attempts", [], |row| <(i64, i64)>::try_from(row));
    assert_eq!(spent.unwrap(), (4, 440));

    rows.push((8.5, "plain"));
    log(&project, "a.tsv", &rows);
    assert_eq!(analyze(&["prior-art"]).1, ["plain"]);
    assert!(analyze(&["prior-art", "--force"]).1.len() > 4);
    project.write("mine.md", &(project.maze(&["analyze", "--print-rubric"]) + "Be strict."));
    assert!(analyze(&["mine.md"]).1.len() > 4, "an edited rubric must not reuse ratings");
}

#[test]
fn a_judge_that_cannot_sign_in_stops_and_one_that_rambles_rates_nothing() {
    let project = Project::empty();
    log(&project, "a.tsv", &[(9.0, "baseline"), (5.0, "new")]);
    let denied = Endpoint::replaying(vec![(401, vec![], json!({"error": {"message": "bad key"}}))]);
    assert!(
        project.fails(1, &["analyze", "a.tsv", "--endpoint", &denied.url, "--model", "m"]).contains("cannot sign in")
    );
    assert_eq!(denied.requests().len(), 1);
    project.write("maze.toml", "judge.command = 'echo I would give it a 3'");
    assert!(project.fails(1, &["analyze", "a.tsv", "--rubric", "prior-art", "-o", "out"]).contains("no usable answer"));
    assert!(project.read("out/report.md").contains("Novelty was not rated"));
}

#[test]
fn the_judge_is_not_sent_the_result_that_a_description_gives() {
    let project = Project::empty();
    let endpoint = Endpoint::start(|_, request| judge(request));
    log(&project, "a.tsv", &[(9.0, "baseline"), (5.25, "add dropout: 5.25, the best so far")]);
    project.maze(&["analyze", "a.tsv", "--endpoint", &endpoint.url, "--model", "m"]);
    assert_eq!(items(&endpoint.requests()[0].body)[0]["idea"], "add dropout");
}

#[test]
fn the_map_uses_embeddings_and_fetches_each_once() {
    let endpoint = Endpoint::start(|_, request| {
        let vector =
            |(index, text): (usize, &Value)| json!({"index": index, "embedding": [1.0, text.to_string().len()]});
        (
            200,
            vec![],
            json!({"data": Value::from_iter(request["input"].as_array().unwrap().iter().enumerate().map(vector))}),
        )
    });
    let project = Project::empty();
    log(&project, "a.tsv", &[(9.0, "baseline"), (5.0, "new"), (6.0, "older")]);
    project.write("maze.toml", &format!("embeddings = {{ endpoint = '{}', model = 'tiny-embedder' }}", endpoint.url));
    (0..2).for_each(|_| drop(project.maze(&["analyze", "a.tsv", "--output", "out"])));
    assert_eq!(endpoint.requests().iter().map(|request| &request.path).collect::<Vec<_>>(), ["/v1/embeddings"]);
    assert!(project.read("out/report.html").contains(r#""method":"tiny-embedder""#));
}
