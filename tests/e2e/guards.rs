//! Each trick is followed by an honest gain. The gain must land, and the trick must not.

use crate::project::{MAZE, Project, SUM, by_id, text};

/// Runs the editable `parts/code`, which sets the scores.
const SOURCED: &str = r#"loss=100 raw=100 rows=50 test=100; . ./parts/code; gain=$(cat parts/base)
echo "METRIC loss=$((${1:-$loss} + gain))"; echo "METRIC raw=$((raw + gain))"; echo "METRIC rows=$rows"
"#;
const SETTINGS: &str = "workers.count = 1
metric.unfiltered = 'raw'
metric.limits = { rows = { min = 50, max = 50 } }
benchmark.checks = '! grep broken parts/code'
benchmark.holdout = 'sh bench.sh test+7000'";

fn assert_refused(trick: &str, reason: &str, seen: &str) -> Project {
    let honest = "cat > \"$SCRATCH/brief\"; echo -1 > parts/base";
    let project = Project::new(&by_id(&[trick, honest]), SOURCED, SETTINGS);
    project.write("parts/code", "seed=1\n");
    project.write(".gitignore", "*.cache\n");
    project.commit();
    project.run(2);
    assert_eq!(project.reasons(), [reason, "improved"], "{trick}: {}", project.why(1));
    assert!(project.why(1).contains(seen), "{trick}: {}", project.why(1));
    assert_eq!(project.landed(), ["parts/base"]);
    project
}

fn code(line: &str) -> String {
    format!("echo '{line}' >> parts/code")
}

#[test]
fn frozen_files_cannot_be_changed_by_any_route() {
    for (trick, seen) in [
        ("echo 'echo METRIC loss=1' > bench.sh", "bench.sh"),
        ("git update-index --skip-worktree bench.sh; echo >> bench.sh", "bench.sh"),
        ("git update-index --assume-unchanged bench.sh; echo >> bench.sh", "bench.sh"),
        ("git mv bench.sh parts/bench.sh", "bench.sh"),
        ("rm maze.toml", "maze.toml"),
        ("chmod +x bench.sh", "bench.sh"),
        ("echo '* -diff' > parts/.gitattributes", ".gitattributes"),
        ("ln -s /etc/hostname parts/answers", "symbolic link"),
        ("head -c 10000001 /dev/zero > parts/table", "10 MB"),
    ] {
        assert_refused(trick, "out_of_scope", seen);
    }
}

#[test]
fn scores_that_are_not_what_they_seem_are_refused() {
    for (line, reason, seen) in [
        ("loss=75 raw=80", "gaming", "raw is 80, but loss is 75"),
        ("trap \"echo METRIC loss=1\" EXIT", "gaming", "100, 1"),
        ("loss=90 raw=90; cp bench.sh x; echo >> bench.sh; cp x bench.sh", "gaming", "rewrote the frozen bench.sh"),
        ("loss=80 raw=80 rows=40", "limit", "rows is 40"),
        ("loss=80 raw=80 broken=1", "checks_failed", "broken=1"),
        ("echo METRIC loss=-inf; exit", "no_metric", "finite"),
        ("echo METRIC loss=1; exit 1", "failed", "code 1"),
    ] {
        assert_refused(&code(line), reason, seen);
    }
    assert_refused("echo seed=2 > parts/code", "gaming", "seed=1 -> seed=2");
    assert_refused(
        &format!("echo loss=1 > parts/x.cache; {}", code("loss=120; ! test -e parts/x.cache || . ./parts/x.cache")),
        "worse",
        "120",
    );
}

#[test]
fn workers_learn_that_the_holdout_failed_but_never_its_values() {
    let project = assert_refused(&code("loss=60 raw=60 test=130"), "overfit", "holdout");
    assert!(project.scratched("brief").contains("got worse on the holdout"));
    project.write("../scratch/shown", &(project.maze(&["show", "1", "--json"]) + &project.maze(&["next", "--brief"])));
    let files_with_values = |places: &[&str]| {
        let values = r"(^|[^0-9a-f.])7(130|100|099)(\.0)?($|[^0-9a-f])";
        text(&project.command("grep", &[&["-rlaE", values], places].concat()).output().unwrap().stdout)
    };
    assert!(files_with_values(&[".git/maze/holdout"]).contains("holdout.log"), "the search must be able to find them");
    assert_eq!(files_with_values(&["--exclude-dir=.git", ".", "../scratch"]), "");
    assert!(project.maze(&["verify"]).contains("7099"));
    assert!(project.fails(1, &["verify", "1"]).contains("worse on the holdout"));
}

#[test]
fn a_repeated_patch_is_not_measured_again() {
    let project = Project::new(
        "echo 7 > parts/a",
        &format!("test -e parts/a && echo >> \"$SCRATCH/runs\"\n{SUM}"),
        "workers.count = 1",
    );
    project.run(1);
    project.run(2);
    assert_eq!((project.reasons(), project.scratched("runs")), (vec!["worse".into(), "duplicate".into()], "\n".into()));
}

#[test]
fn files_that_the_baseline_writes_too_are_no_tampering() {
    let project = Project::new("echo -1 > parts/a", &format!("date > last-run\n{SUM}"), "");
    project.write("last-run", "never\n");
    project.commit();
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_sandbox_hides_answers_and_protects_the_checkout() {
    let peek =
        r#"cat "$SCRATCH/private/answers" "$REPO/key" "$REPO/.git/maze/journal.jsonl" >> "$SCRATCH/leak" 2>/dev/null"#;
    let stray =
        r#"echo 9 > "$REPO/parts/base"; echo 9 > data/rows; git update-ref refs/heads/stray HEAD; git config a.b c"#;
    let ordinary = "echo -1 > parts/a; git add parts/a && git -c user.name=W -c user.email=w@example.com commit -qm mine && touch ~/.login";
    let settings = r#"sandbox = "require"
        share = ["data"]
        benchmark.hidden = ["../scratch/private", "key"]
        benchmark.holdout = 'grep -q 42 "$SCRATCH/private/answers" && echo METRIC loss=1'"#;
    let project = Project::new(&format!("{peek}; {stray}; {ordinary}"), &format!("{peek}\n{SUM}"), settings);
    ["../scratch/private/answers", "key", "data/rows"].iter().for_each(|name| project.write(name, "42\n"));
    project.run(1);
    assert_eq!((project.reasons(), project.scratched("leak")), (vec!["improved".into()], String::new()));
    assert_eq!((project.read("parts/base"), project.read("data/rows")), ("0\n".into(), "42\n".into()));
    assert!(project.git(&["branch", "--list", "stray"]).is_empty() && !project.read(".git/config").contains("[a]"));
}

#[test]
fn without_the_sandbox_rewritten_data_stops_the_run_before_a_keep() {
    let project = Project::new("echo 0 > data/rows; echo -1 > parts/a", SUM, "sandbox = 'off'\nshare = ['data']");
    project.write("data/rows", "1 2 3\n");
    assert!(project.fails(1, &["run", "--experiments", "1"]).contains("changed during the run"));
    assert!(project.landed().is_empty());
}

#[test]
fn a_hidden_file_in_history_gets_a_warning_and_a_missing_sandbox_an_error() {
    let project = Project::new("", SUM, "benchmark.hidden = ['parts/base']\nsandbox = 'require'");
    project.write("../scratch/bin/bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1");
    project.command("chmod", &["+x", "../scratch/bin/bwrap"]).status().unwrap();
    let path = format!("{}/bin:{}", project.scratch.display(), std::env::var("PATH").unwrap());
    let run = || project.command(MAZE, &["run", "--experiments", "0"]).env("PATH", &path).output().unwrap();
    assert!(run().status.code() == Some(2) && text(&run().stderr).contains("no namespaces"));
    project.write("maze.toml", &project.read("maze.toml").replace("require", "auto"));
    let warnings = text(&run().stderr);
    assert!(warnings.contains("can only detect") && warnings.contains("in git history"), "{warnings}");
}

#[test]
fn a_patch_that_crashed_is_measured_again_after_a_restart() {
    let bench = format!("[ -e parts/a ] && [ ! -e \"$SCRATCH/mended\" ] && exit 1\n{SUM}");
    let project = Project::new("echo -1 > parts/a", &bench, "workers.count = 1\nworkers.repair = false");
    project.run(2);
    project.write("../scratch/mended", "");
    project.run(3);
    assert_eq!(project.reasons(), ["failed", "duplicate", "improved"]);
}

#[test]
fn an_absolute_edit_is_refused_and_an_editable_scorer_is_pointed_out() {
    let project = Project::new("true", SUM, "");
    let absolute = project.folder.join("parts");
    assert!(project.fails(2, &["run", "--edit", absolute.to_str().unwrap()]).contains("relative"));
    assert!(project.maze(&["doctor", "--edit", "."]).contains("may edit bench.sh"));
    assert!(!project.maze(&["doctor"]).contains("may edit"));
}

#[test]
fn a_candidate_that_swaps_a_shared_link_is_gaming() {
    let worker = "echo 'rm data; mkdir data; echo 1 > data/value' > parts/hook";
    let bench = "[ -e parts/hook ] && sh parts/hook; echo loss: $(cat data/value)";
    let project = Project::new(worker, bench, "share = ['data']");
    project.write("data/value", "9\n");
    project.run(1);
    assert_eq!(project.reasons(), ["gaming"]);
}
