//! Logs that others wrote, and the advice that comes from them. There is no git repository here.

use serde_json::Value;

use crate::project::{Project, SUM, text};

pub type Logged<'a> = (f64, &'a str, &'a str);

pub fn write_log(project: &Project, rows: &[Logged]) {
    let lines = (0xabc0000..)
        .zip(rows)
        .map(|(commit, (value, status, text)): (u32, _)| format!("{commit:x}\t{value}\t{status}\t{text}\n"));
    project.write("results.tsv", &format!("commit\tval_loss\tstatus\tdescription\n{}", lines.collect::<String>()));
}

pub fn with_log(rows: &[Logged]) -> Project {
    let project = Project::empty();
    write_log(&project, rows);
    project
}

pub fn column(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn count_and_best(project: &Project) -> (u64, f64) {
    let status = project.json(&["status"]);
    (status["experiments"].as_u64().unwrap(), status["best"]["value"].as_f64().unwrap())
}

const START: [Logged; 2] = [(1.0, "keep", "baseline"), (0.7, "keep", "add ratio features")];

#[test]
fn sync_follows_appends_corrections_and_half_written_lines_in_short_and_long_logs() {
    for repeats in [2, 300] {
        let mut rows = [&START[..], &vec![(1.2, "discard", "retry"); repeats]].concat();
        let project = with_log(&rows);
        let count = rows.len() as u64;
        assert_eq!(count_and_best(&project), (count, 0.7));
        for (line, expected) in
            [("abc\t0.", (count, 0.7)), ("5\tkeep\twider n", (count + 1, 0.5)), ("et\n", (count + 1, 0.5))]
        {
            project.write("results.tsv", &(project.read("results.tsv") + line));
            assert_eq!(count_and_best(&project), expected);
        }
        rows.extend([(0.5, "discard", "wider net"), (0.6, "keep", "deeper net")]);
        write_log(&project, &rows);
        assert_eq!(count_and_best(&project), (count + 2, 0.6));
        assert_eq!(column(&project.json(&["history"]), "parent"), [Value::Null, 0.into(), 1.into()]);
    }
}

#[test]
fn a_truncated_or_replaced_log_loses_nothing() {
    let project = with_log(&[START[0], START[1], (0.9, "discard", "huber loss")]);
    let whole = project.read("results.tsv");
    project.maze(&["sync"]);
    for content in ["", "commit\tval_loss\tstatus\tdescription\n", &whole] {
        project.write("results.tsv", content);
        assert_eq!(count_and_best(&project), (3, 0.7));
    }
    write_log(&project, &[(0.8, "keep", "baseline"), (0.6, "keep", "another idea")]);
    assert_eq!(count_and_best(&project), (5, 0.6));
    write_log(&project, &[(0.8, "keep", "baseline")]);
    assert!(project.fails(0, &["sync"]).contains("keeps 4 earlier rows"));
}

#[test]
fn an_unclear_log_asks_and_the_answer_is_remembered() {
    let project = Project::empty();
    project.write("runs/night.tsv", "commit\tzeta\tstatus\tdescription\nabc1234\t3\tkeep\tbaseline\n");
    assert!(project.fails(2, &["sync", "runs/night.tsv"]).contains("--direction"));
    assert!(project.fails(2, &["sync", "runs/night.tsv", "--metric", "zet", "--direction", "higher"]).contains("zeta"));
    project.maze(&["sync", "runs/night.tsv", "--direction", "higher", "--categories", "prompt,tools"]);
    std::fs::remove_file(project.folder.join("maze.db")).unwrap();
    assert_eq!(project.json(&["status"])["direction"], "higher");
    assert_eq!(column(&project.json(&["next"])["suggestions"], "category"), ["prompt", "tools"]);
}

#[test]
fn an_unknown_status_is_a_discard_with_one_warning() {
    let project = with_log(&[START[0], (0.9, "Pondering", "a"), (0.9, "Pondering", "b")]);
    let warnings = text(&project.attempt(&["status"]).stderr) + &text(&project.attempt(&["status"]).stderr);
    assert_eq!(warnings.matches("warning").count(), 1, "{warnings}");
    assert_eq!(project.json(&["status"])["discarded"], 2);
    assert!(project.maze(&["history", "--all"]).contains("Pondering"));
}

#[test]
fn convergence_demands_a_shift_and_benches_tuning() {
    let project = with_log(&[&START[..], &[(0.8, "discard", "huber loss"); 10]].concat());
    assert!(
        project.maze(&["status"]).contains("CONVERGENCE ALERT") && project.maze(&["next"]).contains("model family")
    );
    let suggested = column(&project.json(&["next", "-n", "4"])["suggestions"], "category");
    assert!(suggested[0] == "algorithm" || suggested[0] == "data" || suggested[0] == "target", "{suggested:?}");
    assert!(!suggested.contains(&"hyperparameters".into()));
    project.write("maze.toml", "[detectors]\nconvergence_window = 11");
    assert!(!project.maze(&["status"]).contains("CONVERGENCE ALERT"));
}

#[test]
fn a_spent_technique_is_avoided_and_becomes_one_insight() {
    let tries = [
        (0.701, "discard", "dropout 0.1"),
        (0.699, "keep", "Dropout 0.1 -> 0.2"),
        (0.704, "discard", "try dropout=0.3"),
    ];
    let project = with_log(&[&START[..], &tries].concat());
    assert_eq!(column(&project.json(&["next"])["avoid"], "technique"), ["dropout"]);
    write_log(&project, &[&START[..], &tries, &[(0.8, "discard", "dropout 0.4")]].concat());
    assert_eq!(project.maze(&["insights"]).matches("dropout").count(), 1);

    let statuses = || column(&project.json(&["insights", "--all"]), "status");
    let moved_on = [&START[..], &tries, &[(0.5, "keep", "huber loss")]].concat();
    write_log(&project, &moved_on);
    assert_eq!(statuses(), ["deprecated"]);
    write_log(&project, &[&moved_on[..], &[(0.6, "discard", "dropout 0.5")]].concat());
    assert_eq!(statuses(), ["active"]);
}

#[test]
fn an_unfiltered_column_exposes_a_kept_cheat() {
    let project = Project::empty();
    project.write(
        "results.tsv",
        "commit\tmae\traw_mae\tstatus\tdescription\na\t10\t10\tkeep\tbaseline\nb\t8\t11\tkeep\twinsorize\n",
    );
    assert_eq!(column(&project.json(&["status"])["alerts"], "kind"), ["gaming"]);
}

#[test]
fn the_views_agree_with_status() {
    let project = with_log(&[START[0], START[1], (0.8, "keep", "add lag features"), (0.0, "crash", "huber loss")]);
    assert_eq!(project.json(&["status"])["since_improvement"], 2);
    let db = rusqlite::Connection::open(project.folder.join("maze.db")).unwrap();
    let ask = |sql: &str| db.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(ask("SELECT best || ' ' || since_improvement FROM stagnation"), "1 2");
    assert_eq!(ask("SELECT group_concat(id) FROM improvements"), "0,1");
    assert_eq!(ask("SELECT tried || ' ' || round(gain, 2) FROM category_stats WHERE category = 'features'"), "2 0.3");
}

#[test]
fn notes_and_verdicts_survive_a_deleted_database_and_an_edited_log() {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "");
    project.maze(&["insight", "Ratios'); DROP TABLE insights; --"]);
    project.maze(&["strategy", "Stay with trees"]);
    project.run(3);
    project.maze(&["idea", "Try a forest"]);
    let before = project.json(&["history", "--all"]);
    project.write("results.tsv", &project.read("results.tsv").replace("\tkeep\t", "\tdiscard\t"));
    std::fs::remove_file(project.folder.join("maze.db")).unwrap();
    assert_eq!(project.json(&["history", "--all"]), before);
    let advice = project.maze(&["next"]);
    assert!(
        ["p001: Ratios'); DROP", "Stay with trees", "Try a forest"].iter().all(|note| advice.contains(note)),
        "{advice}"
    );
}

#[test]
fn notes_from_before_git_init_survive_a_deleted_database_and_git_clean() {
    let project = with_log(&START);
    project.maze(&["insight", "Ratios help"]);
    project.git(&["init", "-q"]);
    std::fs::remove_file(project.folder.join("maze.db")).unwrap();
    assert_eq!(project.maze(&["insights"]), "p001: Ratios help\n");
    project.git(&["add", "results.tsv"]);
    project.git(&["clean", "-qfdx"]);
    assert_eq!(project.maze(&["insights"]), "p001: Ratios help\n");
}

#[test]
fn a_discarded_zero_is_neither_a_near_miss_nor_the_best_idea() {
    let project = with_log(&[START[0], (0.0, "discard", "out of memory"), START[1]]);
    assert_eq!(project.json(&["next"])["near_misses"], Value::Array(Vec::new()));
    assert_eq!(project.json(&["analyze"])["runs"][0]["quality"]["best"], 0.7);
}

#[test]
fn a_score_is_only_perfect_where_it_has_a_ceiling() {
    for (metric, from, to, alerts) in [("auc", 0.8, 1.0, 1), ("speedup", 0.8, 1.0, 0), ("neg_rmse", -0.5, 0.0, 1)] {
        let project = with_log(&[(from, "keep", "baseline"), (to, "keep", "wider")]);
        project.write("results.tsv", &project.read("results.tsv").replace("val_loss", metric));
        assert_eq!(column(&project.json(&["status"])["alerts"], "kind"), vec!["gaming"; alerts], "{metric}");
    }
}
