//! What holds for every command: pipes, colours, narrow terminals and subfolders.

use crate::project::{MAZE, Project, SUM, text};

const REPORTS: [&str; 11] = [
    "status",
    "history --all",
    "show 1",
    "next",
    "category other",
    "graph",
    "analyze",
    "compare 0 1",
    "insights health",
    "insights show p1",
    "verify",
];

fn searched() -> Project {
    let project = Project::new("echo -1 > parts/p$MAZE_ID", SUM, "");
    project.maze(&["insight", "Smaller parts help"]);
    project.run(2);
    project
}

#[test]
fn reports_give_json_from_a_subfolder_and_outlive_a_closed_pipe() {
    let mut project = searched();
    project.folder.push("parts");
    for command in REPORTS.map(|command| command.split(' ').collect::<Vec<_>>()) {
        assert!(!project.json(&command).is_null());
    }
    for command in REPORTS.into_iter().chain(["man", "completions bash", "--help"]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.command(MAZE, &command.split(' ').collect::<Vec<_>>()).stdout(writer).output().unwrap();
        assert!(output.status.success(), "{command}: {}", text(&output.stderr));
    }
    assert!(!project.folder.join("maze.db").exists());
}

/// What a terminal of 50 columns is sent.
fn on_terminal(project: &Project, command: &str, environment: &[(&str, &str)]) -> String {
    let size = nix::pty::Winsize { ws_row: 24, ws_col: 50, ws_xpixel: 0, ws_ypixel: 0 };
    let terminal = nix::pty::openpty(&size, None).unwrap();
    let mut command = project.command(MAZE, &command.split(' ').collect::<Vec<_>>());
    let mut child =
        command.env("TERM", "xterm").envs(environment.iter().copied()).stdout(terminal.slave).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Reading fails, rather than ends, once the other side is closed.
    let _ = std::io::Read::read_to_end(&mut std::fs::File::from(terminal.master), &mut shown);
    assert!(child.wait().unwrap().success());
    text(&shown)
}

#[test]
fn a_terminal_gets_colour_unless_it_is_declined_and_tables_that_fit() {
    let project = searched();
    for command in ["status", "show 1", "--help"] {
        assert!(on_terminal(&project, command, &[]).contains('\x1b'), "{command}");
        assert!(!on_terminal(&project, command, &[("NO_COLOR", "1")]).contains('\x1b'), "{command}");
    }
    let history = on_terminal(&project, "history --all", &[("NO_COLOR", "1")]);
    assert!(history.lines().all(|line| line.chars().count() <= 50), "{history}");
}
