//! The manual holds: its links lead somewhere, its commands and settings exist, and its tutorial works.

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{MAZE, Project, text};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let files = ["", "docs", "examples"].map(|folder| fs::read_dir(Path::new(ROOT).join(folder)));
    let paths = files.into_iter().flat_map(Result::unwrap).map(|file| file.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(|(named, _)| *named == language).map(|(_, code)| code).collect()
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let titles = page.lines().filter_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    titles.map(|title| title.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let (mut broken, mut listed) = (Vec::new(), Vec::new());
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|known| known == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{link} in {}", path.display()));
            }
            listed.extend((path == Path::new(ROOT).join("README.md")).then_some(target));
        }
    }
    let in_docs =
        pages().into_iter().map(|(path, _)| path).filter(|path| path.starts_with(Path::new(ROOT).join("docs")));
    broken.extend(in_docs.filter(|path| !listed.contains(path)).map(|path| format!("no link to {}", path.display())));
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_command_and_setting_that_is_shown_exists() {
    let project = Project::empty();
    project.write("results.tsv", "commit\tloss\tstatus\tdescription\n-\t1\tkeep\tbaseline\n");
    let complaint_about = |settings: &str| {
        project.write("maze.toml", settings);
        text(&project.attempt(&["status"]).stderr)
    };
    assert!(complaint_about("workers.cuont = 2").contains("maze.toml"));
    for (path, page) in pages() {
        for line in code_blocks(&page, "sh").into_iter().flat_map(str::lines).filter(|line| line.starts_with("maze ")) {
            let words = shlex::split(line).unwrap();
            let words =
                words.iter().map(String::as_str).skip(1).take_while(|word| !["|", ">", "&", "&&"].contains(word));
            // Arguments are read in order, so a wrong one is refused before the help is reached.
            project.maze(&Vec::from_iter(words.chain(["--help"])));
        }
        for settings in code_blocks(&page, "toml") {
            let complaint = complaint_about(settings);
            assert!(!complaint.contains("maze.toml"), "{}: {complaint}", path.display());
        }
    }
}

#[test]
fn the_tutorial_ends_with_a_better_forecast_in_the_checkout() {
    let tutorial = fs::read_to_string(Path::new(ROOT).join("docs/tutorial.md")).unwrap();
    let project = Project::empty();
    for code in code_blocks(&tutorial, "python") {
        project.write(code.lines().next().unwrap().trim_start_matches("# "), code);
    }
    project.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    let error = || {
        let scored = project.command("python3", &["-B", "evaluate.py"]).output().unwrap();
        text(&scored.stdout).trim().strip_prefix("METRIC mae=").unwrap().parse::<f64>().unwrap()
    };
    let before = error();
    let script = format!("maze() {{ \"$MAZE\" \"$@\"; }}\n{}", code_blocks(&tutorial, "sh").join("\n"));
    let output = project.command("sh", &["-ec", &script]).env("MAZE", MAZE).output().unwrap();
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
    assert!(error() < 0.8 * before);
}
