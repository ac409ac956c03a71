//! Kills, floods, hangs and full disks.

use std::time::Duration;

use crate::project::{MAZE, Project, SUM, by_id, text, wait_for};

const EVERY_THIRD_WINS: &str = "if [ $((MAZE_ID % 3)) = 0 ]; then echo -1; else echo 1; fi > parts/p$MAZE_ID";
/// Starts a process that leaves its session, ignores SIGTERM and notes its id.
const ESCAPE: &str = r#"python3 -c 'import os, signal, time
if os.fork() == 0:
    os.setsid(); signal.signal(15, signal.SIG_IGN)
    print(os.getpid(), file=open(os.environ["SCRATCH"] + "/pid", "w"), flush=True); time.sleep(100)'"#;

fn escapee_is_alive(project: &Project) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(project.scratched("pid").trim().parse().unwrap()), None).is_ok()
}

pub fn assert_consistent(project: &Project) {
    let rows = project.rows();
    let mut ids: Vec<usize> = rows.iter().map(|row| row["id"].parse().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, (0..rows.len()).collect::<Vec<_>>());
    let kept: Vec<_> =
        rows.iter().filter(|row| row["reason"] == "improved").map(|row| row["commit"].as_str()).collect();
    assert_eq!(kept.join("\n"), project.git(&["log", "--reverse", "--abbrev=12", "--format=%h", "trunk..maze/main"]));
    let status = project.json(&["status"]);
    assert_eq!(
        (&status["experiments"], &status["best"]["value"]),
        (&rows.len().into(), &(100.0 - kept.len() as f64).into())
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

fn survives_kills(settings: &str) {
    let project = Project::new(&format!("echo $MAZE_ID >> \"$SCRATCH/launched\"; {EVERY_THIRD_WINS}"), SUM, settings);
    let mut random = fastrand::Rng::with_seed(1);
    let count = |event: &str| project.read(".git/maze/journal.jsonl").matches(&format!(r#""event":"{event}""#)).count();
    let mut kills_of_open_work = 0;
    for event in ["launched", "proposed", "screened", "paired", "finished"].repeat(3) {
        let (before, mut run) = (count(event), project.start(&["run"]));
        wait_for(event, || count(event) > before);
        std::thread::sleep(Duration::from_millis(random.u64(..30)));
        assert_eq!(run.0.try_wait().unwrap(), None, "{}", project.scratched("output"));
        drop(run);
        // The baseline finishes without being launched.
        kills_of_open_work += usize::from(count("launched") + 1 > count("finished"));
    }
    assert!(kills_of_open_work >= 10, "only {kills_of_open_work} of 15 kills hit work in progress");
    project.run(project.rows().len() + 20);
    assert_consistent(&project);
    let launched = project.scratched("launched");
    assert_eq!(launched.lines().collect::<std::collections::HashSet<_>>().len(), launched.lines().count());
}

#[test]
fn branch_log_and_database_agree_after_kills_at_random_moments() {
    survives_kills("");
}

#[test]
fn they_agree_in_a_stream_too() {
    survives_kills("workers.schedule = 'stream'");
}

#[test]
fn a_verdict_that_reached_only_the_journal_is_carried_through() {
    let project = Project::new(EVERY_THIRD_WINS, SUM, "workers.count = 1");
    project.run(3);
    let log = project.read("results.tsv");
    let last_row = log.trim_end().rfind('\n').unwrap() + 1;
    for kept_bytes in [last_row, last_row + 20, log.len() - 1, 0] {
        project.write("results.tsv", &log[..kept_bytes]);
        project.git(&["update-ref", "refs/heads/maze/main", "trunk"]);
        project.run(3);
        assert_eq!(project.read("results.tsv"), log);
        assert_consistent(&project);
    }
    project.git(&["clean", "-fdxq"]);
    project.run(3);
    assert_eq!(project.read("results.tsv"), log);
}

#[test]
fn a_killed_run_takes_its_children_along_and_keeps_their_edits() {
    let project = Project::new(&format!("echo half > parts/idea; {ESCAPE}; sleep 100"), SUM, "workers.count = 1");
    let run = project.start(&["run"]);
    wait_for("a worker", || project.scratched("pid").ends_with('\n'));
    drop(run);
    wait_for("the escaped process to die", || !escapee_is_alive(&project));
    project.set_worker("echo 1 > parts/other");
    project.run(1);
    assert_eq!(project.reasons(), ["interrupted", "worse"]);
    assert!(project.maze(&["show", "1"]).contains("+half"));
}

#[test]
fn a_timeout_ends_the_whole_process_tree() {
    let bench = format!("if [ -e parts/hang ]; then {ESCAPE}; sleep 100; fi\n{SUM}");
    let project = Project::new(&by_id(&["touch parts/hang", "echo -1 > parts/a"]), &bench, "benchmark.timeout = '4s'");
    project.run(2);
    assert_eq!(project.reasons(), ["timeout", "improved"]);
    assert!(!escapee_is_alive(&project));
}

#[test]
fn one_search_runs_at_a_time_and_ctrl_c_stops_it_cleanly() {
    let project = Project::new(&format!("sleep 0.2; {EVERY_THIRD_WINS}"), SUM, "");
    let mut run = project.start(&["run"]);
    wait_for("a keep", || project.read("results.tsv").contains("improved"));
    assert!(project.fails(1, &["run"]).contains("already running"));
    assert!(project.json(&["status"])["kept"].as_u64() > Some(1));
    run.signal(nix::sys::signal::SIGINT);
    assert_eq!(run.exit_code(), Some(130));
    assert!(project.scratched("output").contains("git merge maze/main"));
    assert_consistent(&project);
}

#[test]
fn floods_colours_and_secrets_stay_out_of_the_way() {
    let bench = r#"head -c 30000000 /dev/zero | tr '\0' '\377'; echo "$MY_API_KEY"; printf '50%%\r\033[32mMETRIC loss=7\033[0m'"#;
    let project = Project::new("", bench, "");
    assert!(
        project
            .command(MAZE, &["run", "--experiments", "0"])
            .env("MY_API_KEY", "sk-dummy-123")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(project.rows()[0]["loss"], "7");
    let log = project.read(".maze/experiments/0/baseline.log");
    assert!(
        log.len() < 600_000
            && log.contains("[maze left out")
            && log.contains("[redacted]")
            && !log.contains("sk-dummy")
    );
}

#[test]
fn a_worker_that_wrecks_its_worktree_costs_one_experiment() {
    for wreck in [
        "rm -rf ./* .git",
        "rm .git; git init -q; git checkout -qb other",
        "touch \"$(git rev-parse --git-dir)/index.lock\"; echo junk > \"$(git rev-parse --git-dir)/HEAD\"",
        "mkdir -p parts/x/y; chmod 0 parts/x; mkfifo parts/pipe",
        "rm -r parts; ln -s \"$SCRATCH\" parts",
        "tree=$PWD; cd /; rm -rf \"$tree\"; ln -s \"$REPO\" \"$tree\"",
    ] {
        let project = Project::new(&by_id(&[wreck, "git status -s && echo -1 > parts/a"]), SUM, "workers.count = 1");
        project.run(2);
        assert_eq!(project.landed(), ["parts/a"], "{wreck}");
        assert_consistent(&project);
    }
}

#[test]
fn a_worker_that_never_works_stops_the_run_after_eight_tries() {
    let project = Project::new("echo 'command not found: foo' >&2; exit 127", SUM, "");
    assert!(project.fails(1, &["run"]).contains("command not found: foo"));
    assert_eq!(project.reasons(), ["worker_failed"; 8]);
}

#[test]
#[ignore = "mounts a small disk, which needs user namespaces"]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    let project = Project::new(EVERY_THIRD_WINS, SUM, "");
    let script = r#"cp -a . "$SCRATCH/copy"; mount -t tmpfs -o size=20m tmpfs "$PWD"; cd "$PWD"; cp -a "$SCRATCH/copy/." .
        "$0" run --experiments 4 >/dev/null
        for free in 0 40 130 300; do
            cat /dev/zero > .git/ballast 2>/dev/null; truncate -s -${free}K .git/ballast
            "$0" run 2>&1 >/dev/null | grep -c 'the disk is full'; rm .git/ballast
        done
        "$0" run --experiments $(($(wc -l < results.tsv) + 9)) >/dev/null && cp -a . "$SCRATCH/after""#;
    let output = project.command("unshare", &["-Urm", "sh", "-c", script, MAZE]).output().unwrap();
    assert_eq!(text(&output.stdout), "1\n".repeat(4), "{}", text(&output.stderr));
    let mut after = project;
    after.folder = after.scratch.join("after");
    assert_consistent(&after);
}

#[test]
fn a_worker_that_takes_permissions_away_costs_one_experiment() {
    let worker = by_id(&["chmod a-w parts/base", "echo -1 > parts/base; chmod a-w parts", "echo -1 > parts/a"]);
    let project = Project::new(&worker, SUM, "workers.count = 1");
    project.run(3);
    assert_eq!(project.reasons(), ["no_change", "improved", "improved"]);
}

#[test]
fn reading_a_huge_commit_takes_little_memory() {
    // Its 120 files are one blob, so the repository stays small while the patch has 210 MB.
    let project = Project::new("", SUM, "");
    let script = r#"blob=$(head -c 1750000 /dev/zero | tr '\0' x | fold -w 1000 | git hash-object -w --stdin)
        seq 120 | sed "s/.*/100644 blob $blob\tfile&/" | git mktree"#;
    let tree = text(&project.command("sh", &["-c", script]).output().unwrap().stdout);
    let commit = project.git(&["commit-tree", tree.trim(), "-p", "HEAD", "-m", "Huge"]);
    let base = project.git(&["rev-parse", "HEAD"]);
    project.write(
        "results.tsv",
        &format!("commit\tloss\tstatus\tdescription\n{base}\t2\tkeep\ta\n{commit}\t1\tkeep\tb\n"),
    );
    let limited = r#"ulimit -d 150000; "$0" viz && "$0" show 1 --json"#;
    let output = project.command("sh", &["-c", limited, MAZE]).output().unwrap();
    assert!(text(&output.stdout).contains("[cut short;"), "{}", text(&output.stderr));
    assert!(project.read(".maze/report.html").contains("[cut short;"));
}
