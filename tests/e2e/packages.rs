//! What workers are told about packages, how they add one, and what the doctor says of shared environments.

use std::path::Path;

use crate::project::{Project, SUM, by_id, text};

/// The message of the doctor's finding on one check.
fn finding(project: &Project, check: &str) -> Option<String> {
    let report: serde_json::Value = serde_json::from_slice(&project.attempt(&["doctor", "--json"]).stdout).unwrap();
    let found = report["checks"].as_array().unwrap().iter().find(|finding| finding["check"] == check);
    found.map(|finding| finding["message"].as_str().unwrap().into())
}

#[test]
fn a_worker_adds_a_crate_and_the_next_candidate_cannot_link_it() {
    let add = r#"echo 'half = { path = "half" }' >> Cargo.toml"#;
    let link = r#"echo 'fn main() { println!("METRIC loss={}", half::of(100)) }' > src/main.rs"#;
    // The tests' empty home has no toolchain for rustup to find.
    let tools = Path::new(env!("CARGO")).parent().unwrap().display();
    let settings = |lock: &str| {
        format!(
            "edit = ['src', 'Cargo.toml', {lock}]\ncache = ['target']\nworkers.count = 1\nworkers.repair = false\n\
             benchmark.build = 'PATH={tools}:$PATH cargo build --offline'\nbenchmark.command = 'target/debug/app'"
        )
    };
    let worker = by_id(&[add, link, &format!("{add}; {link}")]);
    let project = Project::new(&worker, SUM, &settings(""));
    let manifest =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n");
    project.write("Cargo.toml", &manifest("app"));
    project.write("Cargo.lock", "version = 4\n\n[[package]]\nname = \"app\"\nversion = \"0.1.0\"\n");
    project.write("src/main.rs", r#"fn main() { println!("METRIC loss=100") }"#);
    project.write("half/Cargo.toml", &manifest("half"));
    project.write("half/src/lib.rs", "pub fn of(whole: u32) -> u32 { whole / 2 }");
    project.commit();
    assert!(finding(&project, "packages").unwrap().contains("Add Cargo.lock to `edit`"));

    project.set_up(&worker, SUM, &settings("'Cargo.lock'"));
    project.commit();
    project.run(3);
    assert_eq!(project.reasons(), ["worse", "failed", "improved"]);
    assert!(project.read(".maze/experiments/1/brief.md").contains("add it to `Cargo.toml`"));
}

/// Its benchmark imports `src/tool.py`, which a shared environment has as an editable install.
fn with_editable_install(command: &str) -> Project {
    let settings = format!("edit = ['src']\nshare = ['.venv']\nworkers.count = 1\nbenchmark.command = '{command}'");
    let project = Project::new("true", SUM, &settings);
    project.write("src/tool.py", "LOSS = 100\n");
    project.write("bench.py", "import tool\nprint(f'METRIC loss={tool.LOSS}')\n");
    project.commit();
    assert!(project.command("python3", &["-m", "venv", "--without-pip", ".venv"]).status().unwrap().success());
    let ask = ["-c", "import site; print(site.getsitepackages()[0], end='')"];
    let python = project.folder.join(".venv/bin/python");
    let site = text(&project.command(python.to_str().unwrap(), &ask).output().unwrap().stdout);
    let folder = project.folder.display().to_string();
    let origin =
        serde_json::json!({"url": format!("file://{}", folder.replace(' ', "%20")), "dir_info": {"editable": true}});
    project.write(&format!("{site}/tool.pth"), &format!("{folder}/src\n"));
    project.write(&format!("{site}/tool-1.dist-info/METADATA"), "Name: tool\nVersion: 1\n");
    project.write(&format!("{site}/tool-1.dist-info/direct_url.json"), &origin.to_string());
    project
}

#[test]
fn an_editable_install_of_the_checkout_imports_the_candidate() {
    let project = with_editable_install(".venv/bin/python bench.py");
    assert!(finding(&project, "isolation").unwrap().contains("from its own worktree"));
    project.run(1);
    assert!(
        project.read(".maze/experiments/1/brief.md").contains("only the standard library and these packages: tool.")
    );
}

#[test]
fn a_pip_install_that_keeps_packages_is_warned_of() {
    let project = Project::new(
        "true",
        SUM,
        "edit = ['parts', 'requirements.txt']\nbenchmark.build = ': pip install -r requirements.txt'",
    );
    project.write("requirements.txt", "");
    project.commit();
    assert!(finding(&project, "packages").unwrap().contains("venv --clear"));
}
