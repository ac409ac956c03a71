//! Setting a project up, `maze try`, and the morning after.

use crate::knowledge::column;
use crate::project::{Project, SUM, by_id, text};

#[test]
fn tries_accumulate_and_restore_only_when_asked() {
    let project = Project::new("", SUM, "");
    let attempt = |flags: &[&str]| project.json(&[&["try", "-m", "change"], flags].concat());
    project.write("parts/a", "-1\n");
    project.write("program.md", "mine\n");
    assert_eq!(attempt(&[])["reason"], "improved");
    project.write("parts/b", "-2\n");
    assert_eq!(attempt(&["--restore"])["value"], 97.0);
    project.write("parts/a", "5\n");
    assert_eq!((&attempt(&[])["reason"], project.read("parts/a")), (&"worse".into(), "5\n".into()));
    project.write("parts/c", "1\n");
    project.write("bench.sh", "echo METRIC loss=1");
    let refused = attempt(&["--restore"]);
    assert_eq!(refused["reason"], "out_of_scope");
    assert_eq!((project.read("parts/a"), project.read("bench.sh")), ("-1\n".into(), SUM.into()));
    assert_eq!(project.git(&["show", &format!("{}:parts/c", refused["commit"].as_str().unwrap())]), "1");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? parts/a\n?? parts/b\n?? program.md");
    assert_eq!(project.landed(), ["parts/a", "parts/b"]);
}

#[test]
fn init_writes_settings_that_work_and_never_overwrites() {
    let project = Project::new("", SUM, "");
    std::fs::remove_file(project.folder.join("maze.toml")).unwrap();
    project.maze(&["init", "--edit", "parts/", "--bench", "sh bench.sh", "--metric", "loss", "--direction", "lower"]);
    let written = project.read("maze.toml");
    assert!(
        project.maze(&["init", "--metric", "other"]).contains("Kept your maze.toml")
            && project.read("maze.toml") == written
    );
    assert!(project.read("program.md").contains("Make `loss` lower"));
    project.maze(&["run", "--worker-command", "echo -1 > parts/a", "--experiments", "1"]);
    assert_eq!(project.landed(), ["parts/a"]);
    project.maze(&["init", "--skill"]);
    assert!(project.read(".claude/skills/maze/SKILL.md").contains("maze try"));
}

#[test]
fn init_adopts_both_pi_layouts_and_a_run_extends_their_log() {
    let newer = [
        ".auto/measure.sh",
        ".auto/checks.sh",
        ".auto/prompt.md",
        ".auto/ideas.md",
        ".auto/config.json",
        ".auto/log.jsonl",
    ];
    let older = [
        "autoresearch.sh",
        "autoresearch.checks.sh",
        "autoresearch.md",
        "autoresearch.ideas.md",
        "autoresearch.config.json",
        "autoresearch.jsonl",
    ];
    let history = r#"{"type":"config","name":"Sum","metricName":"loss","bestDirection":"lower"}
{"run":1,"commit":"abc1234","metric":100,"status":"keep","description":"baseline"}
"#;
    let prompt =
        "# Sum\n## Objective\nShrink the sum\n## Files in Scope\n- `parts/` the numbers\n## Off Limits\n- `bench.sh`\n";
    for names in [newer, older] {
        let project = Project::new("", "", "");
        std::fs::remove_file(project.folder.join("maze.toml")).unwrap();
        let contents =
            [SUM, "test ! -e parts/p2", prompt, "- Use splines\n- [x] Done\n", r#"{"maxIterations": 2}"#, history];
        names.iter().zip(contents).for_each(|(name, content)| project.write(name, content));
        project.maze(&["init"]);
        assert_eq!(column(&project.json(&["idea"]), "text"), ["Use splines"]);
        project.maze(&["run", "--worker-command", "echo -1 > parts/p$MAZE_ID"]);
        let log: Vec<serde_json::Value> =
            project.read(names[5]).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let statuses: Vec<_> = log.iter().filter_map(|line| line["status"].as_str()).collect();
        assert_eq!(statuses, ["keep", "keep", "checks_failed", "keep"]);
        assert!(project.json(&["status"])["experiments"] == 4 && !project.folder.join("results.tsv").exists());
    }
}

#[test]
fn init_recognises_a_karpathy_project() {
    let project = Project::empty();
    project.write("train.py", "print('val_bpb: 0.99')");
    project.write("prepare.py", "");
    assert!(project.maze(&["init"]).contains("karpathy/autoresearch"));
    assert!(
        ["edit = [\"train.py\"]", "name = \"val_bpb\"", "\nslots = 1"]
            .iter()
            .all(|line| project.read("maze.toml").contains(line))
    );
}

#[test]
fn doctor_names_untracked_needs_and_a_benchmark_that_reads_the_wrong_checkout() {
    assert!(Project::new("", SUM, "").maze(&["doctor"]).contains("experiments in 8h"));
    let needy = Project::new("", &format!("cat data/train.csv || exit 1\n{SUM}"), "");
    needy.write("data/train.csv", "1\n");
    assert!(text(&needy.attempt(&["doctor"]).stdout).contains(r#"share = ["data"]"#));
    let blind = Project::new("echo -$MAZE_ID > parts/base", &format!("cd \"$REPO\"; {SUM}"), "");
    assert!(blind.fails(1, &["doctor"]).contains("isolation") && blind.rows().is_empty());
    assert!(blind.fails(1, &["run"]).contains("absolute path"));
}

#[test]
fn finalize_makes_a_branch_for_each_independent_group_and_clean_loses_nothing() {
    let worker = by_id(&["echo -1 > parts/a", "echo -4 > parts/b", "echo -2 > parts/a", "echo -8 > parts/c"]);
    let project =
        Project::new(&worker, &format!("[ -e parts/c ] && [ ! -e parts/b ] && exit 1\n{SUM}"), "workers.count = 1");
    project.run(4);
    let reviews = project.json(&["finalize"]);
    let files = |branch: &serde_json::Value| project.git(&["diff", "--name-only", "trunk", branch.as_str().unwrap()]);
    assert_eq!(column(&reviews, "branch").iter().map(files).collect::<Vec<_>>(), ["parts/b\nparts/c", "parts/a"]);
    assert!(project.read(reviews[0]["text"].as_str().unwrap()).contains("loss 100 -> 88 (12% better)"));
    project.maze(&["clean"]);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert!(project.maze(&["verify"]).contains("holds"));
}
