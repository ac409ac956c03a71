//! Secrets reach nothing that maze writes, and a page for sharing holds no output.

use crate::project::{MAZE, Project, SUM, by_id, text};

#[test]
fn secrets_are_hidden_everywhere_and_no_score_changes() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let leak = "env; env >&2; echo \"NOTE: $DB_PASS\"; echo \"CASE $DB_PASS=pass\"; cut -d= -f2 \"$REPO/.env\"";
    let worker = format!(
        "{leak}; echo -1 > parts/a; [ $MAZE_ID = 1 ] || echo $DB_PASS $(cat \"$SCRATCH/token\") > parts/b; echo \"DESCRIPTION: use $PGPASSWORD\""
    );
    let project = Project::new(&worker, &format!("{leak}\n{}", SUM.replace("100 + s", "87654321 + s")), "");
    project.write(".env", "STRIPE_SECRET=from-the-file\n");
    std::fs::write(project.scratch.join("token"), &token).unwrap();
    let variables = [
        ("PGPASSWORD", "tr0ub4dor"),
        ("DB_PASS", "c0rrect-battery"),
        ("DATABASE_URL", "postgres://app:st4ple@db/prod"),
        ("DEPLOY_KEY", "first-line-of-key\nsecond-line-of-key"),
        ("PIN_TOKEN", "87654321"),
    ];
    let run = project.command(MAZE, &["run", "--experiments", "2"]).envs(variables).output().unwrap();
    assert!(run.status.success() && text(&run.stdout).contains("87654321 → 87654320"), "{run:?}");
    for secret in ["tr0ub4dor", "c0rrect-battery", "st4ple", "line-of-key", "from-the-file", &token] {
        let search = project.command("grep", &["-rl", secret, ".maze", ".git/maze", "maze.db", "results.tsv"]).output();
        assert_eq!(text(&search.unwrap().stdout), "", "{secret}");
    }
}

#[test]
fn a_try_commits_no_untracked_credentials() {
    let project = Project::new("", SUM, "edit = ['.']");
    for name in [".env", "deploy/.env.local", "parts/base"] {
        project.write(name, "-1\n");
    }
    project.maze(&["try", "-m", "lower"]);
    assert_eq!(project.landed(), ["parts/base"]);
}

#[test]
fn a_shareable_page_holds_only_what_was_meant_as_a_description() {
    let project = Project::new("", &format!("! grep acme parts/* && {SUM}"), "workers.count = 1");
    let worker = by_id(&[
        "echo 1 > parts/a; echo reading acme.csv",
        "echo no access to acme >&2; exit 1",
        "echo acme > parts/a; echo DESCRIPTION: meant; echo INSIGHT: acme pays",
        "echo 2 > parts/a; touch acme.txt; echo DESCRIPTION: rewrite; echo FOLLOW-UP: ask acme",
        "echo acme has nothing to change",
        "echo 3 > parts/acme",
        "echo -3 > parts/b; echo tuned for acme",
    ]);
    std::fs::write(project.scratch.join("worker.sh"), worker).unwrap();
    project.run(7);
    project.maze(&["drop", "7", "-m", "acme objects"]);
    let output = project.attempt(&["viz", "--shareable", "--output", "page.html"]);
    let page = project.read("page.html");
    let data = page.lines().find(|line| line.starts_with("<script id=\"data\"")).unwrap();
    assert!(data.contains("meant") && !data.contains("acme"), "{data}");
    assert!(text(&output.stderr).contains("The page holds"));
}
