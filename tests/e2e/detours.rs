//! The candidate is what is measured, whatever leads from its worktree to the user's checkout or another build.

use std::os::unix::fs::symlink;

use crate::project::{MAZE, Project, SUM};

/// As an npm workspace has it.
fn with_workspace_link(settings: &str) -> Project {
    let settings = format!("share = ['modules']\nbenchmark.checks = 'sh modules/.bin/lib'\n{settings}");
    let project = Project::new(
        &crate::project::by_id(&["echo 'exit 1' > parts/lib/run; echo -5 > parts/a", "echo -1 > parts/b"]),
        "",
        &settings,
    );
    project.write("bench.sh", &SUM.replace("parts/*", "parts/? modules/other/zero"));
    project.write("parts/lib/run", "true\n");
    project.write(".gitignore", "modules\n");
    project.commit();
    project.write("modules/other/zero", "0\n");
    std::fs::create_dir(project.folder.join("modules/.bin")).unwrap();
    symlink("../parts/lib", project.folder.join("modules/lib")).unwrap();
    symlink("../lib/run", project.folder.join("modules/.bin/lib")).unwrap();
    project
}

#[test]
fn links_in_a_shared_folder_lead_to_the_candidate() {
    for settings in ["", "sandbox = 'off'"] {
        let project = with_workspace_link(settings);
        project.run(2);
        assert_eq!(project.reasons(), ["checks_failed", "improved"], "{settings}");
    }
}

fn value_in_benchmark(name: &str, set_up: impl Fn(&Project, &mut std::process::Command)) -> String {
    let project =
        Project::new("true", &format!("echo \"${name}\" | sed \"s|$PWD|WORKTREE|\" > $SCRATCH/seen; {SUM}"), "");
    let mut command = project.command(MAZE, &["run", "--experiments", "1"]);
    set_up(&project, &mut command);
    assert!(command.output().unwrap().status.success());
    project.scratched("seen").trim().into()
}

#[test]
fn a_build_folder_from_the_environment_moves_into_the_worktree() {
    let seen = value_in_benchmark("CARGO_TARGET_DIR", |_, command| {
        command.env("CARGO_TARGET_DIR", "/builds");
    });
    assert_eq!(seen, "WORKTREE/target");
}

#[test]
fn a_build_folder_from_cargos_settings_moves_into_the_worktree() {
    let seen = value_in_benchmark("CARGO_BUILD_BUILD_DIR", |project, _| {
        project.write("../home/.cargo/config.toml", "[build]\nbuild-dir = '/builds'\n");
    });
    assert_eq!(seen, "WORKTREE/target");
}

#[test]
fn a_search_path_into_the_checkout_moves_into_the_worktree() {
    let seen = value_in_benchmark("PYTHONPATH", |project, command| {
        command.env("PYTHONPATH", format!("{}/parts:/elsewhere", project.folder.display()));
    });
    assert_eq!(seen, "WORKTREE/parts:/elsewhere");
}
