//! Machines with an old git, a repository that belongs to someone else, or GPUs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Output;

use crate::project::{MAZE, Project, SUM, text};

const WIN: &str = "echo -1 > parts/p$MAZE_ID";

/// Runs one experiment with a script in place of a program. The script finds the usual PATH in `$USUAL_PATH`.
fn run_with(project: &Project, (program, script): (&str, &str), variables: &[(&str, &str)]) -> Output {
    let (file, usual) = (project.scratch.join(program), std::env::var("PATH").unwrap());
    fs::write(&file, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
    let mut run = project.command(MAZE, &["run", "--experiments", "1"]);
    run.env("PATH", format!("{}:{usual}", project.scratch.display())).env("USUAL_PATH", usual);
    run.envs(variables.iter().copied()).output().unwrap()
}

#[test]
fn an_old_git_is_refused_before_anything_is_measured() {
    let project = Project::new(WIN, SUM, "");
    let git = r#"case "$*" in *" version") echo git version 2.34.1;; *) PATH=$USUAL_PATH exec git "$@";; esac"#;
    let output = run_with(&project, ("git", git), &[]);
    assert!(output.status.code() == Some(2) && text(&output.stderr).contains("git 2.34.1, and maze needs 2.39"));
    assert!(project.rows().is_empty());
}

#[test]
fn safe_directory_is_taken_from_the_environment() {
    let git = ("git", r#"GIT_TEST_ASSUME_DIFFERENT_OWNER=1 PATH=$USUAL_PATH exec git "$@""#);
    let counted = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", "*")];
    for variables in [&counted[..], &[("GIT_CONFIG_PARAMETERS", "'safe.directory=*'")]] {
        let project = Project::new(WIN, SUM, "");
        assert!(text(&run_with(&project, git, &[]).stderr).contains("safe.directory"));
        let output = run_with(&project, git, variables);
        assert_eq!(project.reasons(), ["improved"], "{}", text(&output.stderr));
    }
}

#[test]
fn gpus_are_numbered_as_nvidia_smi_does_and_rocm_gets_its_own_variable() {
    let bench =
        format!(r#"echo "$CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES" >> "$SCRATCH/seen"; {SUM}"#);
    let smi = r#"[ "$1" = -L ] && printf 'GPU 0: A (UUID: GPU-a)\n  MIG 1g.5gb Device 0: (UUID: MIG-b)\n' || echo 0"#;
    for (variables, expected) in [
        (&[][..], "PCI_BUS_ID MIG-b "),
        (&[("HIP_VISIBLE_DEVICES", "2,3"), ("CUDA_DEVICE_ORDER", "FASTEST_FIRST")], "FASTEST_FIRST 2 2"),
    ] {
        let project = Project::new(WIN, &bench, "");
        assert!(run_with(&project, ("nvidia-smi", smi), variables).status.success());
        assert!(project.scratched("seen").lines().any(|line| line == expected), "{}", project.scratched("seen"));
    }
}
