//! What `maze init` finds out by itself, and what `maze doctor` leaves for the run.

use nix::sys::signal::Signal;

use crate::project::{Project, SUM, text, wait_for};

const WORKER: &str = "echo 'LOSS = 1' > model.py";

/// A stranger's repository: its benchmark prints `lines` with the model's loss in place of `$L`.
fn stranger(lines: &str) -> Project {
    let project = Project::empty();
    project.write("model.py", "LOSS = 5\n");
    project.write("bench.sh", &format!("L=$(cut -d' ' -f3 model.py)\n{lines}\n"));
    project.git(&["init", "-q", "-b", "trunk"]);
    project.commit();
    project
}

fn init(project: &Project, flags: &[&str]) -> String {
    project.maze(&[&["init", "--bench", "sh bench.sh", "--worker-command", WORKER], flags].concat())
}

fn settings(project: &Project) -> toml::Table {
    project.read("maze.toml").parse().unwrap()
}

#[test]
fn a_repository_with_a_benchmark_is_searching_after_two_commands() {
    let project = stranger("cat rows/valid.csv >&2 && mkdir -p plots && echo \"epoch=3 train_loss=0.1 val_loss=$L\"");
    ["rows/valid.csv", "plots/old.png"].iter().for_each(|name| project.write(name, "x\n"));
    init(&project, &[]);
    assert_eq!(settings(&project)["share"], vec!["rows"].into());
    assert!(project.read("program.md").contains("validation set"));
    project.run(1);
    assert_eq!((project.reasons(), project.landed()), (vec!["improved".into()], vec!["model.py".into()]));
}

#[test]
fn among_several_metrics_init_offers_each_and_a_second_init_sets_one() {
    let project = stranger("echo parse=${L}ms size=7MB");
    assert!(init(&project, &[]).contains("7 MB             maze init --metric size --direction lower"));
    assert!(settings(&project)["metric"].get("name").is_none());
    project.maze(&["init", "--metric", "parse"]);
    let program = project.read("program.md");
    assert!(program.contains("Make `parse` lower") && !program.contains("validation"), "{program}");
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
}

const TWO_TIMINGS: &str = "printf 'BenchmarkA-2\\t9\\t%s ns/op\\nBenchmarkB-2\\t9\\t20 ns/op\\n' $L";

#[test]
fn a_tools_timings_become_one_suite_after_one_run() {
    let project = stranger(&format!("echo >> \"$SCRATCH/runs\"\n{TWO_TIMINGS}"));
    assert!(init(&project, &[]).contains("Benchmark*, the geometric mean of 2 results, now 10 ns/op"));
    assert_eq!(project.scratched("runs").len(), 1);
    assert_eq!(
        settings(&project)["metric"],
        toml::toml! { name = "Benchmark*" direction = "lower" timing = true }.into()
    );
}

#[test]
fn a_suites_name_survives_the_log() {
    for name in ["*", "*mark*", "BenchmarkA,BenchmarkB"] {
        let project = stranger(TWO_TIMINGS);
        init(&project, &["--metric", name]);
        project.run(1);
        project.maze(&["sync"]);
        let history = project.json(&["history"]);
        assert_eq!(project.reasons(), ["improved"], "{name}");
        assert_eq!([&history[0]["metric"], &history[0]["value"]], [&serde_json::json!(name), &10.0.into()]);
        assert!(project.read("results.tsv").starts_with(&format!("commit\t{name}\tBenchmarkA\t")));
    }
}

#[test]
fn a_direction_that_would_slow_a_suite_down_is_refused() {
    let project = stranger(TWO_TIMINGS);
    let advice = "Set metric.direction = \"lower\"";
    assert!(project.fails(2, &["init", "--bench", "sh bench.sh", "--direction", "higher"]).contains(advice));
    init(&project, &[]);
    assert!(project.fails(1, &["run", "--experiments", "1", "--direction", "higher"]).contains(advice));
}

#[test]
fn an_unfinished_file_that_was_edited_is_kept() {
    let project = stranger("echo a=1 b=2");
    init(&project, &[]);
    let edited = project.read("maze.toml") + "# mine\n";
    project.write("maze.toml", &edited);
    assert!(project.maze(&["init", "--metric", "a"]).contains("Kept your maze.toml"));
    assert_eq!(project.read("maze.toml"), edited);
}

#[test]
fn on_a_terminal_a_metric_is_chosen_by_its_number() {
    let (project, terminal) = (stranger("echo a=1 b=2"), nix::pty::openpty(None, None).unwrap());
    nix::unistd::write(&terminal.master, b"2\nhigher\n\n").unwrap();
    let mut command = project.command(crate::project::MAZE, &["init", "--bench", "sh bench.sh", "--agent", "tune"]);
    assert!(command.stdin(terminal.slave).output().unwrap().status.success());
    let settings = settings(&project);
    assert_eq!([&settings["metric"]["name"], &settings["metric"]["direction"]], [&"b".into(), &"higher".into()]);
    assert_eq!(settings["edit"], vec!["model.py"].into());
}

#[test]
fn suggested_checks_are_left_out_if_they_fail_and_given_ones_are_not() {
    let failing = || {
        let project = stranger("echo loss=$L");
        project.write("go.mod", "not a module\n");
        project.commit();
        project
    };
    let (suggested, given) = (failing(), failing());
    assert!(suggested.fails(0, &["init", "--bench", "sh bench.sh"]).contains("Once `go test ./...` passes"));
    assert!(settings(&suggested)["benchmark"].get("checks").is_none());
    init(&given, &["--checks", "test -e model.py"]);
    assert_eq!(settings(&given)["benchmark"]["checks"], "test -e model.py".into());
}

#[test]
fn one_flag_puts_the_tuner_beside_the_worker() {
    let project = stranger("echo loss=$L");
    project.write("model.py", "LOSS = 5  # maze: 2..9\n");
    project.commit();
    init(&project, &["--tune"]);
    project.run(2);
    let mut proposers = ["1", "2"].map(|id| project.json(&["show", id])["proposer"].to_string());
    proposers.sort();
    assert_eq!(proposers, ["\"command\"", "\"tune\""]);
}

#[test]
fn init_misses_marks_only_where_no_agent_will_add_them() {
    let init = |model: &str, worker: [&str; 2]| {
        let project = stranger("echo loss=$L");
        project.write("model.py", &format!("LOSS = 5\n{model}"));
        project.commit();
        project.fails(0, &[&["init", "--bench", "sh bench.sh", "--tune"], &worker[..]].concat())
    };
    assert!(init("A = 1\n", ["--agent", "tune"]).contains("nothing to tune"));
    assert!(!init("A = 1\n", ["--worker-command", WORKER]).contains("nothing to tune"));
    assert!(init("A = 1  # maze: 9..2\n", ["--worker-command", WORKER]).contains("model.py:2"));
}

#[test]
fn doctor_never_suggests_sharing_an_output_folder_or_a_hidden_one() {
    let bench = "mkdir -p plots; ls out .cache answers; cat data/train.csv > copy.csv || exit 1";
    let project = Project::new("", bench, "benchmark.hidden = ['answers']");
    for name in ["plots/a", "out/a", ".cache/a", "answers/a", "data/train.csv", "copy.csv"] {
        project.write(name, "1\n");
    }
    let report = text(&project.attempt(&["doctor"]).stdout);
    assert!(report.contains(r#"share = ["data"]"#), "{report}");
}

#[test]
fn a_run_reuses_the_baseline_that_doctor_has_just_measured_unless_something_changed() {
    let runs_of_the_baseline = |between: &dyn Fn(&Project)| {
        let bench = format!("[ -e parts/a ] || echo >> \"$SCRATCH/runs\"\n{SUM}");
        let project = Project::new("echo 1 > parts/a", &bench, "workers.count = 1");
        project.maze(&["doctor"]);
        between(&project);
        let before = project.scratched("runs").len();
        project.run(1);
        assert_eq!(project.json(&["history"])[0]["value"], 100.0);
        project.scratched("runs").len() - before
    };
    let commit = |project: &Project| {
        project.write("more", "");
        project.commit();
    };
    let change_settings =
        |project: &Project| project.write("maze.toml", &(project.read("maze.toml") + "\nsetup = 'true'"));
    let reused = runs_of_the_baseline(&|_| ());
    assert!(reused < runs_of_the_baseline(&commit) && reused < runs_of_the_baseline(&change_settings));
    assert_eq!(reused, 0);
}

#[test]
fn a_pi_project_with_no_log_is_set_up_from_its_prompt_however_that_was_saved() {
    let project = stranger("");
    project.write("autoresearch.sh", "echo METRIC other=1 zeta=$(cut -d' ' -f3 model.py)\n");
    let prompt = "## Metrics\r- **Primary**: `zeta` (higher is better)\r## Files in Scope\r-\u{a0}`model.py`, `autoresearch.sh`\r";
    project.write("autoresearch.md", prompt);
    project.write("autoresearch.config.json", r#"{"maxIterations": 2,}"#);
    assert!(project.fails(2, &["init"]).contains("autoresearch.config.json is not valid JSON"));
    project.write("autoresearch.config.json", r#"{"maxIterations": "2"}"#);
    project.maze(&["init"]);
    let settings = settings(&project);
    assert_eq!([&settings["metric"]["name"], &settings["metric"]["direction"]], [&"zeta".into(), &"higher".into()]);
    assert_eq!((&settings["edit"], &settings["budget"]["experiments"]), (&vec!["model.py"].into(), &2.into()));
}

const SETTINGS_OF_A_WORKER: &str = "sandbox = 'off'\nedit = ['model.py']\nmetric = { name = 'cost', direction = 'lower' }\n\
    benchmark.command = 'python3 -B tools/score.py'\nhooks.end = 'touch hooked'\n";

/// `setting_up` is what the worker does when it is asked to.
fn without_a_benchmark(setting_up: &str) -> Project {
    let project = Project::empty();
    project.write("model.py", "LOSS = 5\n");
    project.git(&["init", "-q", "-b", "trunk"]);
    project.commit();
    std::fs::write(project.scratch.join("maze.toml"), SETTINGS_OF_A_WORKER).unwrap();
    project.set_worker(&format!(
        "[ $MAZE_TASK = setup ] || {{ {WORKER}; exit; }}\ncat >> \"$SCRATCH/briefs\"; cp \"$SCRATCH/maze.toml\" .; mkdir -p tools\n{setting_up}"
    ));
    project
}

const WITH_A_GOAL: [&str; 5] = ["init", "--goal", "Make it cheaper", "--worker-command", "sh \"$SCRATCH/worker.sh\""];

#[test]
fn a_worker_mends_its_blind_benchmark_and_its_script_measures_each_candidate_but_is_not_merged() {
    let project = without_a_benchmark(
        r#"echo 'import sys; sys.path.insert(0, sys.path[0] + "/.."); import model; print("METRIC cost=%d" % model.LOSS)' > tools/score.py
        grep -q 'same result when every editable' "$SCRATCH/briefs" || echo 'print("METRIC cost=7")' > tools/score.py"#,
    );
    assert!(project.maze(&WITH_A_GOAL).contains("cost is 5"));
    assert_eq!(project.git(&["status", "--short"]), "?? maze.toml\n?? program.md\n?? tools/");
    assert!(["sandbox", "hooks"].iter().all(|key| !settings(&project).contains_key(*key)));
    project.run(1);
    assert_eq!((project.reasons(), project.landed()), (vec!["improved".into()], vec!["model.py".into()]));
}

#[test]
fn an_interrupted_trial_leaves_none_of_the_workers_files() {
    let project = without_a_benchmark(
        r#"echo 'import os, time; open(os.environ["SCRATCH"] + "/trying", "w"); time.sleep(500)' > tools/score.py"#,
    );
    let mut init = project.start(&WITH_A_GOAL);
    wait_for("the trial", || project.scratch.join("trying").exists());
    init.signal(Signal::SIGINT);
    assert_eq!(init.exit_code(), Some(130));
    assert_eq!(project.git(&["status", "--short"]), "");
}

#[test]
fn a_set_up_that_changes_tracked_files_is_refused_after_a_few_turns() {
    let project = without_a_benchmark("echo 'LOSS = 0' > model.py");
    assert!(project.fails(1, &WITH_A_GOAL).contains("still has the faults"));
    assert_eq!(project.scratched("briefs").matches("these were changed: model.py").count(), 3);
    assert_eq!(project.read("model.py"), "LOSS = 5\n");
}

#[test]
fn a_score_that_is_written_to_a_file_is_not_mistaken_for_silence() {
    let project = stranger("echo \"test error: $L\" > scores.txt");
    init(&project, &[]);
    assert_eq!(settings(&project)["benchmark"]["command"].as_str(), Some("sh bench.sh && cat scores.txt"));
    assert_ne!(settings(&project)["metric"].get("name"), Some(&"wall_s".into()));
}

#[test]
fn a_script_that_scores_itself_is_editable_only_on_the_users_word_and_runs_once() {
    let project = Project::empty();
    project.write("train.py", "import os\nopen(os.environ['SCRATCH'] + '/runs', 'a').write('x')\nprint('loss: 0.5')\n");
    project.git(&["init", "-q", "-b", "trunk"]);
    project.commit();
    assert!(
        project.maze(&["init", "--bench", "python3 train.py", "--worker-command", WORKER]).contains("edit (--edit)")
    );
    project.maze(&["init", "--edit", "train.py"]);
    assert_eq!((&settings(&project)["edit"], project.scratched("runs")), (&vec!["train.py"].into(), "x".into()));
}
