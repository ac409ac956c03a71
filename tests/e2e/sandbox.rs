//! The sandbox protects the user, and forgets between runs. Each test has a made-up home folder.

use std::path::PathBuf;

use crate::project::{MAZE, Project, SUM, text};

const WINS: &str = "echo -1 > parts/new";

/// The worker and the benchmark both begin with `snippet`.
fn doing(snippet: &str, settings: &str) -> Project {
    let settings = format!("sandbox = 'require'\n{settings}");
    Project::new(&format!("{snippet}\n{WINS}"), &format!("{snippet}\n{SUM}"), &settings)
}

fn home(project: &Project) -> PathBuf {
    project.folder.with_file_name("home")
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_is_written_in_the_home_folder_is_thrown_away() {
    let project = doing("set -e; rm -r ~/Documents/; mkdir -p ~/.cache/tool; echo new > ~/.cache/tool/file", "");
    project.write("../home/Documents/thesis", "years");
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
    assert_eq!(project.read("../home/Documents/thesis"), "years");
    assert!(!home(&project).join(".cache/tool").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_run_finds_what_an_earlier_one_left() {
    let name = format!("maze-test-{}", fastrand::u64(..));
    let places = "${TMPDIR:-/tmp} /tmp /var/tmp /dev/shm ~ made";
    let snippet = format!(
        "for place in {places}; do test ! -e $place/{name} || exit 1; done; for place in {places}; do touch $place/{name}; done"
    );
    let project = doing(&snippet, "setup = 'mkdir made; touch made/file'");
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_writable_folder_is_made_and_keeps_what_is_written() {
    let project = doing("echo kept > ~/models/file", "writable = ['~/models']");
    project.run(1);
    assert_eq!(project.read("../home/models/file"), "kept\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_refused_write_names_the_path_and_the_setting() {
    let project = doing("touch \"$REPO/out\" || exit 1", "");
    let complaint = project.fails(1, &["run", "--experiments", "1"]);
    let hint = format!("write {}/out. To allow it, list its folder under `writable`", project.folder.display());
    assert!(complaint.contains(&hint), "{complaint}");
}

fn keys_seen(settings: &str) -> String {
    let project = doing("cat ~/.aws/credentials ~/.codex/auth.json ~/.netrc ~/.npmrc > $SCRATCH/seen", settings);
    for name in [".aws/credentials", ".codex/auth.json", ".netrc"] {
        project.write(&format!("../home/{name}"), &format!("{name}\n"));
    }
    project.write("../home/.npmrc", "registry=mirror\n//mirror/:_authToken=made-up\n");
    project.run(1);
    project.scratched("seen")
}

#[test]
#[ignore = "needs bubblewrap"]
fn keys_cannot_be_read_even_in_a_writable_home_folder() {
    assert_eq!([keys_seen(""), keys_seen("writable = ['~']")], ["registry=mirror\n"; 2]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_key_that_is_listed_as_readable_can_be_read() {
    assert_eq!(keys_seen("readable = ['~/.aws/credentials']"), ".aws/credentials\nregistry=mirror\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_worker_may_commit_and_cannot_harm_the_repository() {
    let worker = format!(
        "set -e; {WINS}; git add -A; git -c user.name=W -c user.email=w@example.com commit -qm mine; \
         rm -r \"$(git rev-parse --git-common-dir)/objects\""
    );
    let project = Project::new(&worker, SUM, "sandbox = 'require'");
    project.run(1);
    assert_eq!(project.reasons(), ["improved"]);
    project.git(&["fsck"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_agent_keeps_its_own_login_and_gets_no_other() {
    let project = Project::new(
        "",
        SUM,
        "sandbox = 'require'\nworkers.agent = 'claude'\nplanner.agent = 'none'\nreviewer.agent = 'none'",
    );
    let fake = "#!/bin/sh\necho renewed > ~/.claude/login\n\
        echo \"$ANTHROPIC_API_KEY,$GITHUB_TOKEN,$OPENAI_API_KEY,$(cat ~/.codex/auth.json)\" > $SCRATCH/seen\n";
    project.write("../scratch/claude", fake);
    assert!(project.command("chmod", &["+x", "../scratch/claude"]).status().unwrap().success());
    project.write("../home/.claude/login", "old\n");
    project.write("../home/.codex/auth.json", "another's\n");
    let mut command = project.command(MAZE, &["run", "--experiments", "1"]);
    command.env("PATH", format!("{}:{}", project.scratch.display(), std::env::var("PATH").unwrap()));
    command.envs(["ANTHROPIC_API_KEY", "GITHUB_TOKEN", "OPENAI_API_KEY"].map(|name| (name, "made-up-value")));
    let output = command.output().unwrap();
    assert_eq!(project.scratched("seen"), "made-up-value,,,\n", "{}", text(&output.stderr));
    assert_eq!(project.read("../home/.claude/login"), "renewed\n");
}
