//! The agent presets, with scripts standing in for the agents' programs. `tests/real` runs the real ones.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use serde_json::json;

use crate::project::{MAZE, NO_ADVISERS, Project, Running, SUM, text, wait_for};

const IMPROVE: &str = "echo -10 > parts/$MAZE_ID";
const CLAUDE_RESULT: &str = r#"echo '{"type":"result","is_error":false,"result":"DESCRIPTION: by claude","total_cost_usd":0.5,"usage":{"input_tokens":900,"output_tokens":100}}'"#;
const CODEX_RESULT: &str = r#"echo '{"type":"item.completed","item":{"type":"agent_message","text":"by codex"}}'
echo '{"type":"turn.completed","usage":{"input_tokens":1500,"output_tokens":500}}'"#;

fn project_with(agent: &str, script: &[&str], settings: &str) -> Project {
    let project =
        Project::new("", SUM, &format!("workers.agent = '{agent}'\nworkers.count = 1\n{NO_ADVISERS}{settings}"));
    install(&project, agent, script);
    project
}

fn install(project: &Project, agent: &str, script: &[&str]) {
    let program = project.scratch.join(agent);
    fs::write(&program, format!("#!/bin/sh\n{}\n", script.join("\n"))).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
}

fn run(project: &Project, code: i32, experiments: &str) -> String {
    maze(project, code, &["run", "--experiments", experiments])
}

/// maze, with the stand-ins first on the PATH.
fn command(project: &Project, arguments: &[&str]) -> Command {
    let mut command = project.command(MAZE, arguments);
    command.env("PATH", format!("{}:{}", project.scratch.display(), std::env::var("PATH").unwrap()));
    command
}

/// Expects the exit code, and returns all that maze printed.
fn maze(project: &Project, code: i32, arguments: &[&str]) -> String {
    let Output { status, stdout, stderr } = command(project, arguments).output().unwrap();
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
fn a_login_that_is_being_renewed_costs_nothing_and_a_dead_one_stops_the_run() {
    let login = r#"echo '{"type":"system","subtype":"init","apiKeySource":"none"}'
        echo '{"type":"system","subtype":"api_retry","error":"authentication_failed"}'; sleep 0.3"#;
    let refused_after = |tokens: u32| {
        let usage = json!({"input_tokens": tokens});
        let result = json!({"type": "result", "is_error": true, "api_error_status": 401, "usage": usage});
        format!("{{ echo '{result}'; exit 1; }}")
    };
    let midway_once = format!("mkdir \"$SCRATCH/refused\" && {}", refused_after(500));
    let renewed = project_with("claude", &[login, &midway_once, IMPROVE, CLAUDE_RESULT], "");
    assert_eq!(run(&renewed, 0, "1").matches("#1 is paused").count(), 1);
    assert_eq!(renewed.reasons(), ["improved"]);

    let dead = project_with("claude", &[login, &refused_after(0)], "");
    assert!(run(&dead, 1, "9").contains("claude cannot sign in"));
}

#[test]
fn a_claude_that_is_too_old_is_never_run_without_its_restrictions() {
    let old = r#"case "$*" in *--restricted*) echo "error: unknown option '--restricted'" >&2; exit 1; esac"#;
    let project = project_with("claude", &[old, IMPROVE, CLAUDE_RESULT], "");
    assert!(run(&project, 1, "20").contains("claude refused a flag. Upgrade it to 2.1.358 or later"));
    assert!(project.landed().is_empty());
}

#[test]
fn a_turn_cap_in_the_users_own_flags_keeps_the_edit() {
    let capped = r#"echo '{"type":"result","subtype":"error_max_turns","is_error":true}'; exit 1"#;
    let settings = "workers.model = 'opus'\nworkers.args = ['--max-turns', '3']";
    let project = project_with("claude", &["echo \"$*\" > \"$SCRATCH/flags\"", IMPROVE, capped], settings);
    run(&project, 0, "1");
    assert_eq!(project.reasons(), ["improved"]);
    assert!(project.scratched("flags").ends_with("--model opus --max-turns 3\n"));
}

fn project_with_mix(mix: &str) -> Project {
    let project = Project::new("", SUM, "");
    let settings = project.read("maze.toml");
    let others: Vec<_> = settings.lines().filter(|line| !line.starts_with("workers.")).collect();
    project.write("maze.toml", &format!("{}\n{NO_ADVISERS}workers.mix = {mix}\n", others.join("\n")));
    project.commit();
    project
}

#[test]
fn a_limited_worker_in_a_mix_does_not_stall_the_others() {
    let for_an_hour = r#"echo '{"type":"result","is_error":true,"api_error_status":429,"result":"try again in 1h"}'"#;
    for schedule in ["batch", "stream"] {
        let project = project_with_mix(&format!("[{{ agent = 'claude' }}, {{ command = '{IMPROVE}' }}]"));
        install(&project, "claude", &[for_an_hour, "exit 1"]);
        let mut command = command(&project, &["run", "--schedule", schedule, "--time", "10m"]);
        let log = fs::File::create(project.scratch.join("output")).unwrap();
        let mut running = Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        wait_for("the pause", || project.scratched("output").contains("#1 is paused"));
        let keeps = || project.read("results.tsv").matches("improved").count();
        let at_the_pause = keeps();
        wait_for("more keeps", || keeps() >= at_the_pause + 3);
        project.maze(&["stop"]);
        assert_eq!(running.exit_code(), Some(0));
        assert_eq!(project.reasons()[0], "interrupted");
    }
}

#[test]
fn a_mix_records_who_made_each_experiment() {
    let mix = format!("[{{ agent = 'claude', model = 'opus' }}, {{ agent = 'codex' }}, {{ command = '{IMPROVE}' }}]");
    let project = project_with_mix(&mix);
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

#[test]
fn init_explains_its_dollar_limit_and_lets_a_subscriber_drop_it() {
    let limit =
        |project: &Project| project.read("maze.toml").parse::<toml::Table>().unwrap()["budget"].get("usd").cloned();
    let unasked = Project::empty();
    assert!(unasked.maze(&["init", "--agent", "claude"]).contains("on a subscription"));
    assert_eq!(limit(&unasked), Some(50.0.into()));

    let by_flag = Project::empty();
    by_flag.maze(&["init", "--agent", "claude", "--usd", "none"]);
    assert_eq!(limit(&by_flag), None);

    for (typed, wanted) in [("none\n", None), ("lots\n$7.5\n", Some(7.5)), ("\n", Some(50.0))] {
        let (asked, terminal) = (Project::empty(), nix::pty::openpty(None, None).unwrap());
        nix::unistd::write(&terminal.master, typed.as_bytes()).unwrap();
        let flags = "init --agent claude --edit a --bench b --metric c --direction lower";
        let output = asked.command(MAZE, &Vec::from_iter(flags.split(' '))).stdin(terminal.slave).output().unwrap();
        assert!(text(&output.stderr).contains("on a subscription"));
        assert_eq!(limit(&asked), wanted.map(Into::into));
    }
}

/// A test of shell that holds only in the sandbox.
#[cfg(target_os = "linux")]
const IS_CONFINED: &str = r#"[ ! -w "$REPO/bench.sh" ]"#;

#[test]
#[cfg(target_os = "linux")]
fn the_doctor_finds_a_codex_whose_sandbox_cannot_nest() {
    let script = format!("if {IS_CONFINED}; then echo 'bwrap: no new namespace' >&2; exit 1; fi");
    let doctor = |code, settings| maze(&project_with("codex", &[&script], settings), code, &["doctor"]);
    let report = doctor(1, "budget.time = '1h'\nsandbox = 'require'");
    assert!(report.contains("bwrap: no new namespace") && report.contains(r#"sandbox = "off""#), "{report}");
    doctor(0, "budget.time = '1h'\nsandbox = 'off'");
    let never = project_with("codex", &["echo 'bwrap: not permitted' >&2; exit 1"], "budget.time = '1h'");
    assert!(maze(&never, 1, &["doctor"]).contains("cannot start on this machine"));
    doctor(0, "budget.time = '1h'\nworkers.args = ['--sandbox', 'danger-full-access']");
}

#[test]
#[cfg(target_os = "linux")]
fn the_doctor_finds_a_program_that_needs_privileges() {
    let doctor = |code, first_line: &str, sandbox: &str| {
        let project = Project::new("", &format!("{first_line}\n{SUM}"), &format!("sandbox = '{sandbox}'"));
        install(
            &project,
            "elevate",
            &[&format!("if {IS_CONFINED}; then echo 'Operation not permitted' >&2; exit 1; fi")],
        );
        fs::set_permissions(project.scratch.join("elevate"), fs::Permissions::from_mode(0o4755)).unwrap();
        maze(&project, code, &["doctor"])
    };
    let advice = r#"set sandbox = "off""#;
    let unnoticed = doctor(0, "elevate || true", "require");
    assert!(unnoticed.contains("`elevate`, which is setuid") && unnoticed.contains(advice), "{unnoticed}");
    assert_eq!(doctor(1, "elevate || exit", "require").matches(advice).count(), 2);
    assert!(!doctor(0, "# no need to elevate", "require").contains(advice));
    assert!(!doctor(0, "elevate || exit", "off").contains(advice));
}

#[test]
fn no_model_is_paid_for_a_benchmark_that_reads_the_users_checkout() {
    let project = project_with("claude", &["touch \"$SCRATCH/paid\"", IMPROVE, CLAUDE_RESULT], "");
    project.write("bench.sh", &format!("cd \"$REPO\"; {SUM}"));
    project.commit();
    assert!(run(&project, 1, "3").contains("not reading them from the worktree"));
    assert!(!project.scratch.join("paid").exists());
}
