//! Suggests checks, caches and shared folders from the files that show a project's language.

use std::path::{Path, PathBuf};

use crate::settings::Settings;

const PYTHON_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const CMAKE_BUILD: &str = "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build";

/// A project's files, relative to its folder.
pub struct Files<'a> {
    pub folder: &'a Path,
    pub tracked: &'a [PathBuf],
    pub untracked: &'a [PathBuf],
}

impl Files<'_> {
    fn has(&self, name: &str) -> bool {
        self.folder.join(name).is_file()
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    fn is_untracked(&self, name: &str) -> bool {
        self.untracked.iter().any(|path| path == Path::new(name))
    }

    fn any_named(&self, test: impl Fn(&str) -> bool) -> bool {
        self.tracked.iter().filter_map(|path| path.file_name()?.to_str()).any(test)
    }
}

/// Adds what each toolchain of the project needs. Returns their names, and the checks that the first suggests.
pub fn prepare(files: &Files, settings: &mut Settings) -> (Vec<&'static str>, Option<String>) {
    type Toolchain = fn(&Files, &mut Settings) -> Option<String>;
    let is_python = PYTHON_FILES.iter().any(|name| files.has(name)) || settings.benchmark.command.contains("python");
    let toolchains: [(&str, bool, Toolchain); 5] = [
        ("Cargo", files.has("Cargo.toml"), cargo),
        ("Go", files.has("go.mod"), |_, _| Some("go test ./...".into())),
        ("CMake", files.has("CMakeLists.txt"), cmake),
        ("Python", is_python, python),
        ("npm", files.has("package.json"), npm),
    ];
    let (mut names, mut checks) = (Vec::new(), None);
    for (name, _, prepare) in toolchains.into_iter().filter(|(_, is_used, _)| *is_used) {
        names.push(name);
        checks = checks.or(prepare(files, settings));
    }
    (names, checks)
}

fn cargo(_: &Files, settings: &mut Settings) -> Option<String> {
    settings.cache.push("target".into());
    let command = &settings.benchmark.command;
    if command.contains("target/") && !command.contains("cargo ") {
        let profile = if command.contains("target/debug") { "" } else { " --release" };
        settings.benchmark.build = Some(format!("cargo build{profile}"));
    }
    Some("cargo test".into())
}

fn cmake(files: &Files, settings: &mut Settings) -> Option<String> {
    settings.cache.push("build".into());
    if settings.benchmark.command.contains("build/") && !settings.benchmark.command.contains("cmake ") {
        settings.benchmark.build = Some(CMAKE_BUILD.into());
    }
    let has_tests =
        ["enable_testing", "ctest"].iter().any(|mark| files.text("CMakeLists.txt").to_lowercase().contains(mark));
    has_tests.then(|| format!("{CMAKE_BUILD} && ctest --test-dir build --output-on-failure"))
}

fn python(files: &Files, settings: &mut Settings) -> Option<String> {
    settings.share.extend(["data", "datasets"].into_iter().filter(|name| files.is_untracked(name)).map(Into::into));
    let command = &settings.benchmark.command;
    let environment = [".venv", "venv"].into_iter().find(|name| command.contains(&format!("{name}/bin/")));
    let python = match environment {
        _ if command.starts_with("uv ") => {
            settings.cache.extend(settings.setup.is_none().then(|| ".venv".into()));
            "uv run python".into()
        }
        Some(name) if files.is_untracked(name) => {
            settings.share.push(name.into());
            format!("{name}/bin/python")
        }
        _ => "python3".to_owned(),
    };
    let is_test = |name: &str| name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"));
    files.any_named(is_test).then(|| format!("{python} -m pytest -q"))
}

fn npm(files: &Files, settings: &mut Settings) -> Option<String> {
    if files.is_untracked("node_modules") {
        settings.share.push("node_modules".into());
    } else if files.has("package-lock.json") {
        settings.setup.get_or_insert_with(|| "npm ci".into());
    }
    let manifest: serde_json::Value = serde_json::from_str(&files.text("package.json")).ok()?;
    // `npm init` writes a script that only fails.
    manifest["scripts"]["test"]
        .as_str()
        .filter(|script| !script.contains("no test specified"))
        .map(|_| "npm test".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(command: &str, (name, content): (&str, &str), untracked: &str) -> (Settings, Option<String>) {
        let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
        std::fs::write(folder.path().join(name), content).unwrap();
        settings.benchmark.command = command.into();
        let untracked = Vec::from_iter(untracked.split(' ').map(PathBuf::from));
        let files = Files { folder: folder.path(), tracked: &["tests/test_a.py".into()], untracked: &untracked };
        let (_, checks) = prepare(&files, &mut settings);
        (settings, checks)
    }

    #[test]
    fn each_toolchain_gets_its_checks_caches_and_shared_folders() {
        let (cargo, checks) = suggested("hyperfine target/release/app", ("Cargo.toml", ""), "target");
        assert_eq!((cargo.cache, cargo.share.len(), checks.unwrap()), (vec!["target".into()], 0, "cargo test".into()));
        assert_eq!(cargo.benchmark.build.unwrap(), "cargo build --release");
        assert_eq!(suggested("go test -bench .", ("go.mod", ""), "").1.unwrap(), "go test ./...");
        let (cmake, checks) = suggested("build/bench", ("CMakeLists.txt", "include(CTest)"), "build");
        assert!(cmake.cache == ["build"] && cmake.benchmark.build.is_some() && checks.unwrap().contains("ctest"));
        let (python, checks) = suggested(".venv/bin/python eval.py", ("setup.py", ""), ".venv data runs");
        assert!(python.share == ["data", ".venv"] && checks.unwrap() == ".venv/bin/python -m pytest -q");
        let (npm, checks) =
            suggested("node b.js", ("package.json", r#"{"scripts": {"test": "jest"}}"#), "node_modules");
        assert!(npm.share == ["node_modules"] && checks.unwrap() == "npm test");
        assert_eq!(suggested("node b.js", ("package.json", "{}"), "").1, None);
    }
}
