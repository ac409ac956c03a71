//! The agent presets, with scripts standing in for the agents' programs. `tests/real` runs the real ones.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Output;

use serde_json::json;

use crate::project::{MAZE, Project, SUM, text};

const IMPROVE: &str = "echo -10 > parts/$MAZE_ID";
const CLAUDE_RESULT: &str = r#"echo '{"type":"result","is_error":false,"result":"DESCRIPTION: by claude","total_cost_usd":0.5,"usage":{"input_tokens":900,"output_tokens":100}}'"#;
const CODEX_RESULT: &str = r#"echo '{"type":"item.completed","item":{"type":"agent_message","text":"by codex"}}'
echo '{"type":"turn.completed","usage":{"input_tokens":1500,"output_tokens":500}}'"#;

fn project_with(agent: &str, script: &[&str], settings: &str) -> Project {
    let project = Project::new("", SUM, &format!("workers.agent = '{agent}'\nworkers.count = 1\n{settings}"));
    install(&project, agent, script);
    project
}

fn install(project: &Project, agent: &str, script: &[&str]) {
    let program = project.scratch.join(agent);
    fs::write(&program, format!("#!/bin/sh\n{}\n", script.join("\n"))).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs with the stand-ins first on the PATH, and returns all that maze printed.
fn run(project: &Project, code: i32, experiments: &str) -> String {
    let path = format!("{}:{}", project.scratch.display(), std::env::var("PATH").unwrap());
    let Output { status, stdout, stderr } =
        project.command(MAZE, &["run", "--experiments", experiments]).env("PATH", path).output().unwrap();
    let printed = text(&stdout) + &text(&stderr);
    assert_eq!(status.code(), Some(code), "{printed}");
    printed
}

#[test]
fn a_reported_cost_is_recorded_and_spends_the_dollar_budget() {
    let project = project_with("claude", &[IMPROVE, CLAUDE_RESULT], "budget.usd = 1.0");
    run(&project, 0, "9");
    assert_eq!(project.reasons(), ["improved", "improved"]);
    let shown = project.json(&["show", "1"]);
    assert_eq!(shown["description"], "by claude");
    assert_eq!(shown["usage"], json!({"tokens": 1000, "usd": 0.5}));
}

#[test]
fn tokens_are_priced_and_spend_the_token_budget() {
    let settings = "budget.tokens = 5000\nworkers.price = { input = 100, output = 200 }";
    let project = project_with("codex", &[IMPROVE, CODEX_RESULT], settings);
    run(&project, 0, "9");
    assert_eq!(project.reasons(), ["improved", "improved"]);
    assert_eq!(project.json(&["show", "1"])["usage"], json!({"tokens": 2000, "usd": 0.25}));
}

#[test]
fn a_limit_pauses_the_experiment_until_its_reset() {
    let limited_once = r#"mkdir "$SCRATCH/limited" && {
        echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(($(date +%s) + 2))'}}'
        echo '{"type":"result","is_error":true,"api_error_status":429,"result":"wait"}'
        echo 99 > parts/half-done; exit 1; }"#;
    let project = project_with("claude", &[limited_once, IMPROVE, CLAUDE_RESULT], "");
    assert!(run(&project, 0, "1").contains("#1 is paused"));
    assert_eq!(project.reasons(), ["improved"]);
    assert_eq!(project.landed(), ["parts/1"]);
}

#[test]
fn a_bad_key_stops_the_agent_and_the_run() {
    let retry = r#"echo '{"type":"system","subtype":"api_retry","error":"authentication_failed"}'"#;
    let project = project_with("claude", &[retry, "sleep 30", "echo yes > \"$SCRATCH/waited\""], "");
    assert!(run(&project, 1, "9").contains("claude cannot sign in"));
    assert_eq!(project.scratched("waited"), "");
}

#[test]
fn an_old_claude_gets_fewer_flags_and_a_turn_cap_keeps_its_edit() {
    let old = r#"case "$*" in *--restricted*) echo "error: unknown option '--restricted'" >&2; exit 1; esac"#;
    let capped = r#"echo '{"type":"result","subtype":"error_max_turns","is_error":true}'; exit 1"#;
    let settings = "workers.model = 'opus'\nworkers.args = ['--max-turns', '3']";
    let project = project_with("claude", &[old, "echo \"$*\" > \"$SCRATCH/flags\"", IMPROVE, capped], settings);
    run(&project, 0, "1");
    assert_eq!(project.reasons(), ["improved"]);
    assert!(project.scratched("flags").ends_with("--model opus --max-turns 3\n"));
}

#[test]
fn a_mix_records_who_made_each_experiment() {
    let project = Project::new("", SUM, "");
    let mix = format!("[{{ agent = 'claude', model = 'opus' }}, {{ agent = 'codex' }}, {{ command = '{IMPROVE}' }}]");
    let settings = project.read("maze.toml");
    let others: Vec<_> = settings.lines().filter(|line| !line.starts_with("workers.")).collect();
    project.write("maze.toml", &format!("{}\nworkers.mix = {mix}\n", others.join("\n")));
    project.commit();
    install(&project, "claude", &[IMPROVE, CLAUDE_RESULT]);
    install(&project, "codex", &[IMPROVE, CODEX_RESULT]);
    run(&project, 0, "3");
    let proposers = ["1", "2", "3"].map(|id| project.json(&["show", id])["proposer"].clone());
    assert_eq!(proposers, ["claude:opus", "codex", "command"]);
}

#[test]
fn a_missing_program_is_refused_with_the_way_to_install_it() {
    let project = Project::new("", SUM, "workers.agent = 'codex'");
    std::os::unix::fs::symlink(which::which("git").unwrap(), project.scratch.join("git")).unwrap();
    let output = project.command(MAZE, &["run", "--experiments", "1"]).env("PATH", &project.scratch).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(text(&output.stderr).contains("npm install -g @openai/codex"));
}
