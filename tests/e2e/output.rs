//! All that the main commands print, as a user sees it.

use crate::project::{Project, SUM, by_id, text};

/// What differs from one machine or moment to the next, with the padding that depends on it. They apply in order.
const UNSTEADY: [(&str, &str); 7] = [
    (r"\b[0-9a-f]{12,40}\b", "[commit]"),
    (r"\b(\d+m )?\d+(\.\d+)? ?(ms|s)\b", "[time]"),
    (r" +\[time\] +\d+  ", "  [time]  [seed]  "),
    (r" +time +seed", "    time    seed"),
    (r"wall_s [\d.e-]+", "wall_s [time]"),
    (r"about \d+ experiments", "about [number] experiments"),
    (r"git version [^;]+", "git version [number]"),
];

/// Holds the exit code and both streams against the snapshot of this name.
fn assert_prints(name: &str, project: &Project, arguments: &[&str]) {
    let output = project.attempt(arguments);
    let transcript = format!(
        "$ maze {}\n{}--- stderr\n{}--- {}",
        shlex::try_join(arguments.iter().copied()).unwrap(),
        text(&output.stdout),
        text(&output.stderr),
        output.status
    );
    let root = project.folder.parent().unwrap().to_str().unwrap();
    insta::with_settings!({ filters => UNSTEADY, omit_expression => true }, {
        insta::assert_snapshot!(name, transcript.replace(root, "[root]"));
    });
}

/// Its workers make a keep, a loss, a crash, an edit out of scope and another keep. The sandbox is off, since what
/// is said of it depends on the machine.
fn project() -> Project {
    let worker = by_id(&[
        "echo -10 > parts/ratios; echo 'DESCRIPTION: add ratio features'",
        "echo 5 > parts/forest; echo 'DESCRIPTION: switch to a random forest'",
        "touch parts/broken; echo 'DESCRIPTION: double the batch size'",
        "echo >> bench.sh; echo 'DESCRIPTION: skip the slow rows'",
        "echo -4 > parts/lags; echo 'DESCRIPTION: add lag features'",
    ]);
    let bench = format!("test -e parts/broken && {{ echo 'out of memory' >&2; exit 3; }}\n{SUM}");
    let settings =
        "sandbox = 'off'\nworkers.count = 1\nworkers.repair = false\nbenchmark.checks = 'grep -qx 0 parts/base'";
    Project::new(&worker, &bench, settings)
}

fn searched() -> Project {
    let project = project();
    project.run(5);
    project
}

#[test]
fn run() {
    assert_prints("run", &project(), &["run", "--experiments", "5"]);
}

#[test]
fn status() {
    assert_prints("status", &searched(), &["status"]);
}

#[test]
fn history() {
    let project = searched();
    assert_prints("history", &project, &["history"]);
    assert_prints("history-all", &project, &["history", "--all"]);
}

#[test]
fn show() {
    let project = searched();
    assert_prints("show-keep", &project, &["show", "1"]);
    assert_prints("show-crash", &project, &["show", "3"]);
}

#[test]
fn next() {
    assert_prints("next", &searched(), &["next"]);
}

#[test]
fn verify() {
    assert_prints("verify", &searched(), &["verify"]);
}

#[test]
fn doctor() {
    assert_prints("doctor", &project(), &["doctor"]);
}

#[test]
fn init() {
    let project = Project::empty();
    project.write("model.py", "LOSS = 5\n");
    project.write("bench.sh", "echo \"epoch=3 train_loss=0.1 val_loss=$(cut -d' ' -f3 model.py)\"\n");
    project.git(&["init", "-q", "-b", "trunk"]);
    project.commit();
    assert_prints("init", &project, &["init", "--bench", "sh bench.sh", "--worker-command", "./improve.sh"]);
}
