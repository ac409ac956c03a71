//! The `api` worker against a scripted endpoint.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::endpoint::{Answer, Endpoint, HANG_UP, completion};
use crate::project::{MAZE, NO_ADVISERS, Project, SUM, text, wait_for};

fn project(endpoint: &Endpoint, more: &str) -> Project {
    let worker = "workers.agent = 'api'\nworkers.model = 'small'\nworkers.count = 1";
    Project::new("", SUM, &format!("{worker}\nworkers.endpoint = '{}'\n{NO_ADVISERS}{more}", endpoint.url))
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
fn held_credit_a_quota_per_minute_and_an_overload_only_pause_the_worker() {
    let held =
        json!({"error": {"code": 402, "message": "Add credits", "metadata": {"reason": "in_flight_budget_exhausted"}}});
    let per_minute = json!({"error": {"code": "insufficient_quota", "message": "Allocated quota exceeded"}});
    // Side by side, since each pause takes five seconds.
    std::thread::scope(|scope| {
        for (status, body) in [(402, held.clone()), (200, held), (429, per_minute), (529, json!({}))] {
            scope.spawn(move || {
                let project = project(&Endpoint::replaying(vec![(status, vec![], body), win()]), "");
                let output = project.attempt(&["run", "--experiments", "1"]);
                let output = text(&output.stdout) + &text(&output.stderr);
                assert!(output.contains("#1 is paused"), "{output}");
                assert_eq!(project.reasons(), ["improved"]);
            });
        }
    });
}

#[test]
fn request_fields_are_sent_and_thinking_on_the_users_own_key_is_paid_for() {
    let mut answer = win();
    answer.2["usage"] = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 400, "cost": 0});
    let endpoint = Endpoint::replaying(vec![answer]);
    let request = "workers.request = { max_tokens = 900, reasoning_effort = 'high', provider = { order = ['a'] } }";
    let project = project(&endpoint, &format!("{request}\nworkers.price = {{ input = 0, output = 10000 }}"));
    project.run(1);
    let body = &endpoint.requests()[0].body;
    let fields = json!([body["model"], body["max_tokens"], body["reasoning_effort"], body["provider"]]);
    assert_eq!(fields, json!(["small", 900, "high", {"order": ["a"]}]));
    assert_eq!(project.json(&["show", "1"])["usage"], json!({"tokens": 400, "usd": 3.0}));
}

#[test]
fn a_prompt_that_the_server_cut_is_noticed_and_the_cure_is_named() {
    let (mut usable, mut confused) = (win(), completion("This file lists zeros."));
    [&mut usable, &mut confused].into_iter().for_each(|answer| answer.2["usage"]["prompt_tokens"] = 2050.into());
    let endpoint = Endpoint::replaying(vec![usable, confused]);
    let project = project(&endpoint, "workers.conversation = 1");
    project.write("parts/large", &"0 filler\n".repeat(2000));
    project.commit();
    project.run(2);
    assert_eq!(project.reasons(), ["improved", "worker_failed"]);
    assert!(
        project.why(2).contains("cut the prompt to 2050 tokens") && project.why(2).contains("OLLAMA_CONTEXT_LENGTH")
    );
    assert_eq!([1, 2].map(|index| sent(&endpoint, index).contains("What is known")), [true, false]);
    assert_eq!(endpoint.requests().len(), 3);
}

#[test]
fn a_bad_key_or_no_credit_stops_the_run_and_the_key_stays_hidden() {
    let unpaid = refusal(429, "insufficient_quota for dummy-1234: see https://platform.openai.com/docs");
    for answer in [
        refusal(401, "wrong: dummy-1234"),
        refusal(402, "Insufficient credits for dummy-1234"),
        unpaid,
        refusal(403, "quota exceeded for dummy-1234"),
    ] {
        let endpoint = Endpoint::replaying(vec![answer]);
        let project = project(&endpoint, "workers.key_env = 'PLAIN'");
        let output = project.command(MAZE, &["run", "--experiments", "3"]).env("PLAIN", "dummy-1234").output().unwrap();
        let error = text(&output.stderr);
        assert!(error.contains("cannot sign in") && !error.contains("dummy-1234"), "{error}");
        assert!(!error.contains("disk"), "{error}");
        let keys: Vec<_> = endpoint.requests().into_iter().filter_map(|request| request.authorization).collect();
        assert_eq!(keys, ["Bearer dummy-1234"]);
        assert_eq!(text(&project.command("grep", &["-rl", "dummy-1234", ".."]).output().unwrap().stdout), "");
    }
}

#[test]
fn overflow_drops_the_earlier_turns_then_the_history_then_the_largest_files_then_gives_up() {
    let endpoint = Endpoint::replaying(vec![win(), refusal(400, "exceeds the available context size")]);
    let project = project(&endpoint, "");
    project.write("parts/large", &"0 filler\n".repeat(50));
    project.write("parts/binary", "0 \0opaque\n");
    project.commit();
    project.run(2);
    let holds = |index| ["What is known", "filler", "opaque"].map(|part| sent(&endpoint, index).contains(part));
    assert!(sent(&endpoint, 1).contains("assistant") && !sent(&endpoint, 2).contains("assistant"));
    assert_eq!([2, 3, 4].map(holds), [[true, true, false], [false, true, false], [false; 3]]);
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
        ("workers.model = 'm'\nworkers.endpoint = 'http://127.0.0.1'\nworkers.request.stream = true", "sets `stream`"),
        ("workers.model = 'm'\nworkers.endpoint = 'nonsense'", "must be a URL"),
    ] {
        let project = Project::new("", SUM, &format!("workers.agent = 'api'\n{settings}"));
        assert!(project.fails(2, &["run", "--experiments", "1"]).contains(wanted));
    }
}

#[test]
fn a_probe_comes_back_as_a_further_turn_within_the_allowance() {
    let asking =
        |search, replace, words: &str| completion(&(block("parts/new", search, replace) + words + "\nPROBE: yes"));
    let endpoint = Endpoint::replaying(vec![
        asking("", "oops\n", "DESCRIPTION: first guess"),
        asking("oops\n", "-3\n", "DESCRIPTION: second guess"),
        asking("-3\n", "-7\n", "DESCRIPTION: third guess"),
    ]);
    let project = project(&endpoint, "workers.probes = 2");
    project.write("bench.sh", &format!("grep -q oops parts/* && echo 'no number there' && exit 1\n{SUM}"));
    project.commit();
    project.run(1);
    assert_eq!((project.reasons(), endpoint.requests().len()), (vec!["improved".into()], 3));
    assert!(sent(&endpoint, 0).contains("PROBE: yes") && !sent(&endpoint, 0).contains("no number there"));
    assert!(sent(&endpoint, 1).contains("no number there") && sent(&endpoint, 2).contains("loss is 97"));
    assert_eq!(project.git(&["show", "maze/main:parts/new"]).trim(), "-7");
    let shown = project.json(&["show", "1"]);
    assert_eq!(json!([shown["description"], shown["usage"]["tokens"]]), json!(["third guess", 330]));
}

#[test]
fn a_probed_edit_stands_if_the_further_turn_is_content_or_fails_or_is_not_allowed() {
    let asking = completion(&(block("parts/base", "0\n", "-5\n") + "DESCRIPTION: lower the base\nPROBE: yes"));
    for (probes, further, requests) in [(2, completion("Good."), 2), (2, refusal(404, "gone"), 2), (0, win(), 1)] {
        let endpoint = Endpoint::replaying(vec![asking.clone(), further]);
        let project = project(&endpoint, &format!("workers.probes = {probes}"));
        project.run(1);
        assert_eq!((project.reasons(), endpoint.requests().len()), (vec!["improved".into()], requests));
        assert_eq!(project.json(&["show", "1"])["description"], "lower the base");
        assert_eq!(sent(&endpoint, 0).contains("PROBE"), probes > 0);
    }
}

#[test]
fn the_workers_model_plans_by_default_and_spends_the_same_budget() {
    let endpoint = Endpoint::start(|_, request| {
        if !request.to_string().contains("Your job: plan") {
            return completion(&block(&format!("parts/{}", fastrand::u64(..)), "", "-1\n"));
        }
        let mut plan = completion("IDEA: other: subtract more");
        plan.2["usage"]["prompt_tokens"] = 1_000_000.into();
        plan
    });
    let project = project(&endpoint, "budget.tokens = 1_000_000\ncategories = 'general'");
    project.write("maze.toml", &project.read("maze.toml").replace("planner.agent = 'none'", ""));
    project.run(100);
    assert!(project.reasons().len() < 100);
    let was_given_out = endpoint.requests().iter().any(|request| request.body.to_string().contains("subtract more"));
    assert!(was_given_out || project.maze(&["idea"]).contains("subtract more"));
}

#[test]
fn a_later_turn_keeps_the_earlier_messages_and_adds_only_the_news() {
    let worse = completion(&(block("parts/base", "-5\n", "7\n") + "DESCRIPTION: raise it"));
    let endpoint = Endpoint::replaying(vec![win(), worse]);
    let project = project(&endpoint, "");
    project.run(2);
    let [first, second] = [0, 1].map(|index| endpoint.requests()[index].body["messages"].as_array().unwrap().clone());
    assert_eq!((second.len(), &second[..2]), (4, &first[..]));
    let news = second[3]["content"].as_str().unwrap();
    assert!(
        news.contains("#1 lower the base\nkeep") && !news.contains("Fair play") && !news.contains("parts/base"),
        "{news}"
    );
}

#[test]
fn a_bad_key_that_is_answered_with_400_stops_the_run() {
    let endpoint = Endpoint::replaying(vec![refusal(400, "API key not valid. Please pass a valid API key.")]);
    assert!(project(&endpoint, "").fails(1, &["run", "--experiments", "5"]).contains("cannot sign in"));
}
