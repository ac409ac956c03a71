//! The `api` worker against a scripted endpoint.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::endpoint::{Answer, Endpoint, HANG_UP, completion};
use crate::project::{MAZE, Project, SUM, text, wait_for};

fn project(endpoint: &Endpoint, more: &str) -> Project {
    let worker = "workers.agent = 'api'\nworkers.model = 'small'\nworkers.count = 1";
    Project::new("", SUM, &format!("{worker}\nworkers.endpoint = '{}'\n{more}", endpoint.url))
}

fn block(name: &str, search: &str, replace: &str) -> String {
    format!("{name}\n<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n")
}

fn win() -> Answer {
    completion(&(block("parts/base", "0\n", "-5\n") + "DESCRIPTION: lower the base"))
}

fn refusal(status: u16, message: &str) -> Answer {
    (status, vec![], json!({ "error": { "message": message } }))
}

fn sent(endpoint: &Endpoint, index: usize) -> String {
    endpoint.requests()[index].body["messages"].to_string()
}

#[test]
fn bad_and_truncated_replies_are_retried_paid_for_and_never_half_applied() {
    let stray = block("parts/stray", "", "-1\n");
    let mut truncated = completion(&stray);
    truncated.2["choices"][0]["finish_reason"] = "length".into();
    truncated.2["usage"]["cost"] = 7.into();
    let good = block("", "0\n", "-5\n") + &block("parts/new", "", "-1\n");
    let endpoint =
        Endpoint::replaying(vec![completion(&(stray + &block("parts/base", "9\n", ""))), truncated, completion(&good)]);
    let project = project(&endpoint, "workers.price = { input = 10000, output = 0 }");
    project.run(1);
    assert_eq!(project.landed(), ["parts/base", "parts/new"]);
    assert_eq!(endpoint.requests()[0].path, "/v1/chat/completions");
    assert!(sent(&endpoint, 1).contains("block 2 were not found") && sent(&endpoint, 2).contains("cut off"));
    let shown = project.json(&["show", "1"]).to_string();
    assert!(shown.contains(r#""tokens":330,"usd":9.0"#), "{shown}");
}

#[test]
fn edits_stay_inside_the_editable_files() {
    let outside = tempfile::tempdir().unwrap();
    let absolute = outside.path().join("new").display().to_string();
    for name in ["../new", &absolute, "link/new", "data/new", "parts/.git/new", "bench.sh"] {
        let endpoint = Endpoint::replaying(vec![completion(&block(name, "", "-1\n"))]);
        let project = project(&endpoint, "share = ['data']");
        std::os::unix::fs::symlink(outside.path(), project.folder.join("link")).unwrap();
        project.commit();
        project.write("data/rows", "1\n");
        project.run(1);
        assert!(project.why(1).contains(&format!("3 replies: {name} ")), "{}", project.why(1));
        assert!(!outside.path().join("new").exists() && !project.folder.join("data/new").exists());
    }
}

#[test]
fn limits_and_outages_cost_no_experiment() {
    let limited = |status, after: &str| (status, vec![("Retry-After", after.into())], json!({}));
    let (in_seconds, by_date) = (limited(429, "1"), limited(503, "Sun, 06 Nov 1994 08:49:37 GMT"));
    let endpoint = Endpoint::replaying(vec![in_seconds, by_date, refusal(500, "oops"), refusal(HANG_UP, ""), win()]);
    let project = project(&endpoint, "");
    let output = project.attempt(&["run", "--experiments", "1"]);
    let output = text(&output.stdout) + &text(&output.stderr);
    assert_eq!(output.matches("is paused for 1").count(), 2, "{output}");
    assert_eq!((project.reasons().len(), project.landed()), (1, vec!["parts/base".into()]));
}

#[test]
fn a_bad_key_or_no_credit_stops_the_run_and_the_key_stays_hidden() {
    for answer in [refusal(401, "wrong: dummy-1234"), refusal(429, "insufficient_quota for dummy-1234")] {
        let endpoint = Endpoint::replaying(vec![answer]);
        let project = project(&endpoint, "workers.key_env = 'PLAIN'");
        let output = project.command(MAZE, &["run", "--experiments", "3"]).env("PLAIN", "dummy-1234").output().unwrap();
        let error = text(&output.stderr);
        assert!(error.contains("cannot sign in") && !error.contains("dummy-1234"), "{error}");
        let keys: Vec<_> = endpoint.requests().into_iter().filter_map(|request| request.authorization).collect();
        assert_eq!(keys, ["Bearer dummy-1234"]);
        assert_eq!(text(&project.command("grep", &["-rl", "dummy-1234", ".."]).output().unwrap().stdout), "");
    }
}

#[test]
fn overflow_drops_the_history_then_the_largest_files_then_gives_up() {
    let endpoint = Endpoint::replaying(vec![win(), refusal(400, "exceeds the available context size")]);
    let project = project(&endpoint, "");
    project.write("parts/large", &"0 filler\n".repeat(50));
    project.write("parts/binary", "0 \0opaque\n");
    project.commit();
    project.run(2);
    let holds = |index| ["What is known", "filler", "opaque"].map(|part| sent(&endpoint, index).contains(part));
    assert_eq!([1, 2, 3].map(holds), [[true, true, false], [false, true, false], [false; 3]]);
    assert!(project.why(2).contains("overflows the model's context"));
}

#[test]
fn neither_a_timeout_nor_ctrl_c_waits_for_a_request() {
    let endpoint = Endpoint::start(|_, _| {
        std::thread::sleep(Duration::from_secs(100));
        win()
    });
    let patient = project(&endpoint, "");
    let mut running = patient.start(&["run", "--experiments", "1"]);
    wait_for("a request", || !endpoint.requests().is_empty());
    let interrupted = Instant::now();
    running.signal(nix::sys::signal::SIGINT);
    assert_eq!(running.exit_code(), Some(130));
    assert!(interrupted.elapsed() < Duration::from_secs(10));

    let hasty = project(&endpoint, "workers.timeout = '1s'");
    hasty.run(1);
    assert!(hasty.why(1).contains("timed out"));
}

#[test]
fn incomplete_settings_are_refused() {
    for (settings, wanted) in [
        ("", "needs a model"),
        ("workers.model = 'm'", "needs an endpoint"),
        ("workers.model = 'm'\nworkers.endpoint = 'nonsense'", "must be a URL"),
    ] {
        let project = Project::new("", SUM, &format!("workers.agent = 'api'\n{settings}"));
        assert!(project.fails(2, &["run", "--experiments", "1"]).contains(wanted));
    }
}
