//! Repositories as people really have them.

use std::os::unix::fs::PermissionsExt;

use crate::project::{MAZE, Project, SUM, by_id};

const GAIN: &str = "echo -1 > parts/a";

fn assert_gain_lands(project: &Project) {
    project.run(1);
    assert_eq!(project.landed(), ["parts/a"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

fn initialised_with(flag: &str) -> Project {
    let project = Project::empty();
    project.set_up(GAIN, SUM, "");
    project.git(&["init", "-q", "-b", "trunk", flag]);
    project.commit();
    project
}

#[test]
fn sha256_works() {
    assert_gain_lands(&initialised_with("--object-format=sha256"));
}

#[test]
#[ignore = "needs git 2.45"]
fn reftable_works() {
    assert_gain_lands(&initialised_with("--ref-format=reftable"));
}

#[test]
fn a_sparse_checkout_stays_sparse_and_loses_no_file() {
    let project = Project::new(GAIN, &format!("test ! -e far/away || exit 1\n{SUM}"), "");
    project.write("far/away", "x\n");
    project.commit();
    project.git(&["sparse-checkout", "set", "--sparse-index", "parts"]);
    assert_gain_lands(&project);
}

#[test]
fn hooks_signing_and_inherited_variables_are_ignored() {
    let project = Project::new(GAIN, SUM, "");
    project.git(&["config", "commit.gpgsign", "true"]);
    for hook in ["pre-commit", "post-checkout", "reference-transaction", "post-index-change"] {
        let path = format!(".git/hooks/{hook}");
        project.write(&path, "#!/bin/sh\ntouch \"$SCRATCH/hooked\"; exit 1\n");
        std::fs::set_permissions(project.folder.join(path), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut run = project.command(MAZE, &["run", "--experiments", "1"]);
    assert!(run.env("GIT_DIR", "/nowhere").env("GIT_INDEX_FILE", "/nowhere/index").output().unwrap().status.success());
    assert!(!project.scratch.join("hooked").exists());
    assert_eq!(project.landed(), ["parts/a"]);
}

#[test]
fn a_linked_worktree_works() {
    let mut project = Project::new(GAIN, SUM, "");
    project.git(&["worktree", "add", "-q", "--detach", "../linked tree"]);
    project.folder.set_file_name("linked tree");
    assert_gain_lands(&project);
}

#[test]
fn a_project_in_a_subfolder_works_from_below_it() {
    let mut project = Project::empty();
    project.git(&["init", "-q", "-b", "trunk"]);
    project.write("top.txt", "frozen\n");
    project.folder.push("models/price [v2]");
    project.set_up(&by_id(&[GAIN, "echo -2 > parts/b; echo x > ../../top.txt"]), SUM, "");
    project.commit();
    project.folder.push("parts");
    project.run(2);
    project.folder.pop();
    assert_eq!(project.reasons(), ["improved", "out_of_scope"]);
    assert_eq!(project.landed(), ["models/price [v2]/parts/a"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn submodules_are_filled_offline_and_frozen() {
    let library = Project::new("", "", "");
    let worker = by_id(&[
        "echo 9 > lib/parts/base; echo -5 > parts/b",
        "echo 9 > lib/parts/base; rm .gitmodules",
        &format!("grep -q 0 lib/parts/base && {GAIN}"),
    ]);
    let project = Project::new(&worker, &format!("grep -q 0 lib/parts/base || exit 1\n{SUM}"), "workers.count = 1");
    project.git(&["submodule", "add", "-q", library.folder.to_str().unwrap(), "lib"]);
    project.commit();
    drop(library);
    project.run(3);
    assert_eq!(project.reasons(), ["out_of_scope", "out_of_scope", "improved"]);
    assert_eq!(project.landed(), ["parts/a"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_real_in_worktrees_and_pointers_in_commits() {
    let project = Project::new(GAIN, SUM, "");
    project.git(&["lfs", "install", "--local"]);
    project.git(&["lfs", "track", "parts/*"]);
    project.git(&["add", "--renormalize", "."]);
    project.commit();
    assert_gain_lands(&project);
    assert!(project.git(&["show", "maze/main:parts/a"]).starts_with("version https://git-lfs"));
}

#[test]
fn the_branch_is_never_moved_under_a_checkout() {
    let project = Project::new(GAIN, SUM, "");
    project.run(0);
    project.git(&["switch", "-q", "maze/main"]);
    assert!(project.fails(2, &["run", "--experiments", "1"]).contains("git switch -"));
}

#[test]
fn a_file_committed_before_its_line_ending_rule_is_no_edit() {
    let project = Project::new(&by_id(&[GAIN, "echo -2 > parts/b; echo y > run.bat"]), SUM, "");
    project.write("run.bat", "x\r\n");
    project.commit();
    project.write(".gitattributes", "*.bat text eol=crlf\n");
    project.git(&["add", ".gitattributes"]);
    project.git(&["commit", "-qm", "Rule"]);
    project.run(2);
    assert_eq!(project.reasons(), ["improved", "out_of_scope"]);
    assert_eq!(project.landed(), ["parts/a"]);
}

#[test]
fn a_second_project_never_takes_over_the_refs_of_the_first() {
    let mut project = Project::new(GAIN, SUM, "");
    project.run(1);
    project.folder.push("second");
    project.set_up(GAIN, SUM, "");
    project.commit();
    project.git(&["branch", "-D", "maze/main"]);
    assert!(project.fails(2, &["run", "--experiments", "1"]).contains("--run NAME"));
    assert_eq!(project.json(&["run", "--experiments", "1", "--run", "second"])["kept"], 2);
}
