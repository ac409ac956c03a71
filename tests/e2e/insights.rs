//! The life of an insight, and whether maze can tell good advice from bad.

use serde_json::{Value, json};

use crate::endpoint::{Endpoint, completion, items};
use crate::project::{Project, SUM, by_id};

fn with_insights(project: Project, texts: &[&str]) -> Project {
    texts.iter().for_each(|text| drop(project.maze(&["insight", text])));
    project
}

fn statuses(project: &Project) -> Vec<String> {
    project
        .json(&["insights", "--all"])
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["status"].as_str().unwrap().into())
        .collect()
}

#[test]
fn outcomes_alone_reveal_the_helpful_and_the_harmful_and_say_nothing_of_the_idle() {
    // Its chance of a gain is 40%, 45 points more with the first insight, and none with the second. It reports nothing.
    let worker = r#"chance=40; roll=$(echo $MAZE_ID | cksum | awk '{print $1 % 100}')
        grep -q 'Polish the lens' "$MAZE_BRIEF" && chance=85
        grep -q 'Kick the tripod' "$MAZE_BRIEF" && chance=0
        if [ $roll -lt $chance ]; then echo -0.25; else echo 1; fi > parts/p$MAZE_ID"#;
    let project = with_insights(
        Project::new(worker, SUM, "sandbox = 'off'"),
        &["Polish the lens", "Kick the tripod", "Hum a tune"],
    );
    for id in ["p001", "p002", "p003"] {
        assert_eq!(project.json(&["insights", "test", id])["verdict"], "untested");
    }
    project.run(140);
    let verdicts = ["p001", "p002", "p003"].map(|id| project.json(&["insights", "show", id])["verdict"].clone());
    assert_eq!(verdicts, ["helps", "harms", "untested"]);
    assert_eq!(statuses(&project), ["active", "deprecated", "active"]);
    assert!(project.maze(&["insights", "health"]).starts_with("Which do harm? 1 insight.\n  p002"));
    assert!(!project.read(".maze/experiments/140/brief.md").contains("tripod"));

    project.maze(&["insights", "restore", "p002"]);
    project.run(144);
    assert_eq!(statuses(&project)[1], "active", "the user has the last word");
}

#[test]
fn a_workers_line_is_proposed_shown_as_unverified_and_activated_by_keeps() {
    let win = "echo -1 > parts/p$MAZE_ID; echo 'DESCRIPTION: trim the padding'; echo '**USED:** p001'";
    let lose = "echo 1 > parts/p$MAZE_ID";
    let first = format!("{lose}; echo 'INSIGHT: Trimming the padding helps'; echo 'INSIGHT: none'");
    let contrary = format!("{lose}; echo 'INSIGHT: trimming padding never helps'");
    let project = Project::new(&by_id(&[&first, &contrary, lose, lose, win, win, win, win]), SUM, "workers.count = 1");
    project.run(4);
    assert_eq!(statuses(&project), ["proposed"]);
    assert!(project.maze(&["next", "--brief"]).contains("p001 (unverified): Trimming the padding helps"));
    project.run(8);
    assert_eq!(statuses(&project), ["active"]);
    let lessons = &project.json(&["show", "5"])["insights"];
    assert_eq!(json!([lessons["shown"], lessons["used"]]), json!([["p001"], ["p001"]]));
    assert_eq!(
        project.json(&["insights", "health"])["learning"],
        json!({"linked": 1, "orphaned": 0, "contradicting": 1})
    );

    let before = project.json(&["insights", "show", "p001"]);
    project.git(&["clean", "-fdxq"]);
    project.run(8);
    assert_eq!(project.json(&["insights", "show", "p001"]), before);
    project.run(8);
    assert_eq!(project.folder.join(".git/maze/backups").read_dir().unwrap().count(), 3);
}

#[test]
fn the_database_refuses_to_forget_and_logs_even_plain_sql() {
    let project = with_insights(Project::empty(), &["First", "Second"]);
    let db = rusqlite::Connection::open(project.folder.join("maze.db")).unwrap();
    for sql in [
        "DELETE FROM insights",
        "REPLACE INTO insights SELECT * FROM insights",
        "UPDATE OR REPLACE insights SET id = 'p001'",
        "DELETE FROM insight_changes",
        "UPDATE insight_changes SET old_value = ''",
        "REPLACE INTO insight_changes SELECT * FROM insight_changes",
    ] {
        assert!(db.execute(sql, []).is_err(), "{sql}");
    }
    db.execute("UPDATE insights SET text = 'Edited' WHERE id = 'p001'", []).unwrap();
    let change = &project.json(&["insights", "show", "p001"])["changes"][2];
    assert_eq!(json!([change["by"], change["old"], change["new"]]), json!(["sql", "First", "Edited"]));
    assert!(project.fails(2, &["insights", "deprecate", "p001"]).contains("--reason"));
    assert!(project.fails(2, &["insights", "merge", "p001", "p001"]).contains("its own place"));
    assert!(project.fails(2, &["insights", "merge", "p001", "p002", "p009"]).contains("no insight p009"));
    assert_eq!(statuses(&project), ["active", "active"]);
}

#[test]
fn an_export_round_trips_and_joins_another_projects_insights() {
    let source = with_insights(Project::empty(), &["yes: #1 - 'é' \"x\"", "null", "1.10"]);
    source.maze(&["insights", "merge", "p001", "p002", "--text", "- both: {a}"]);
    source.maze(&["insights", "reject", "p003", "--reason", "no"]);
    let import = |project: &Project| {
        project.write("in.yaml", &source.maze(&["insights", "export"]).replace('\n', "\r\n"));
        project.json(&["insights", "import", "in.yaml"])
    };
    let copy = Project::empty();
    import(&copy);
    source.maze(&["insights", "restore", "p003"]);
    assert_eq!([import(&copy)["updated"].clone(), import(&copy)["unchanged"].clone()], [1, 3]);
    assert_eq!(copy.maze(&["insights", "export"]), source.maze(&["insights", "export"]));

    let other = with_insights(Project::empty(), &["Its own"]);
    assert_eq!(import(&other)["renumbered"], json!({"p001": "p004"}));
    assert_eq!(other.json(&["insights", "show", "p002"])["superseded_by"], "p004");
    other.write("in.yaml", "insights:\n- text: fine\n- text: odd\n  status: maybe\n");
    assert!(other.fails(2, &["insights", "import", "in.yaml"]).contains("line 4"));
    assert_eq!(statuses(&other).len(), 4);
}

#[test]
fn a_judge_overrules_the_tags_and_is_asked_about_each_experiment_once() {
    let endpoint = Endpoint::start(|_, request| {
        let answer = |item: Value| json!({"id": item["id"], "rulings": [{"insight": "p001", "relation": "violated", "confidence": 0.8}]});
        completion(&Value::from_iter(items(request).into_iter().map(answer)).to_string())
    });
    let project = with_insights(Project::empty(), &["Dropout helps"]);
    let rows = "-\t2\tkeep\tbaseline\n-\t3\tdiscard\tadd dropout\n-\t1\tkeep\twider\n-\t4\tdiscard\tmore dropout\n";
    project.write("results.tsv", &format!("commit\tloss\tstatus\tdescription\n{rows}"));
    let eval = |more: &[&str]| {
        let found = project.json(&[&["insights", "eval", "--endpoint", &endpoint.url, "--model", "m"], more].concat());
        json!([
            found["judged"],
            found["insights"][0]["applications"],
            found["insights"][0]["violations"],
            found["judges"]
        ])
    };
    assert_eq!(eval(&["--summary"]), json!([0, 2, 0, []]));
    assert_eq!(eval(&["--limit", "1"]), json!([1, 1, 1, ["api:m"]]));
    assert_eq!([eval(&[]), eval(&[])], [json!([1, 0, 2, ["api:m"]]), json!([0, 0, 2, ["api:m"]])]);
    assert_eq!(project.json(&["insights", "health"])["prevention"]["rate"], 1.0);
    project.maze(&["insights", "edit", "p001", "A little dropout helps"]);
    assert_eq!(eval(&[])[0], 2, "a ruling holds for one wording");
}
