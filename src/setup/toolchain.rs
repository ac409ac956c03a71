//! Suggests checks, caches and shared folders from the files that show a project's language.

use std::path::{Path, PathBuf};

use super::commands;
use crate::settings::Settings;

const PYTHON_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const NODE_INSTALLS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm ci"),
];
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
    commands::tidy(&mut settings.benchmark);
    let is_python = PYTHON_FILES.iter().any(|name| files.has(name)) || settings.benchmark.command.contains("python");
    let toolchains: [(&str, bool, Toolchain); 8] = [
        ("Cargo", files.has("Cargo.toml"), cargo),
        ("Go", files.has("go.mod"), go),
        ("CMake", files.has("CMakeLists.txt"), cmake),
        ("Gradle", files.has("build.gradle") || files.has("build.gradle.kts"), gradle),
        ("Maven", files.has("pom.xml"), maven),
        ("Python", is_python, python),
        ("Node", files.has("package.json"), node),
        ("make", files.has("Makefile"), make),
    ];
    let mut names = Vec::new();
    let mut checks = None;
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
        settings.benchmark.build.get_or_insert_with(|| format!("cargo build{profile}"));
    }
    Some("cargo test --workspace".into())
}

fn go(_: &Files, settings: &mut Settings) -> Option<String> {
    // Go's caches keep nothing from the sandbox, so the modules and the standard library are put there first.
    settings.setup.get_or_insert_with(|| "go test -run '^$' ./... || true".into());
    Some("go test ./...".into())
}

fn gradle(files: &Files, settings: &mut Settings) -> Option<String> {
    settings.cache.extend(["build", ".gradle"].map(Into::into));
    Some(format!("{} --no-daemon test", if files.has("gradlew") { "./gradlew" } else { "gradle" }))
}

fn maven(files: &Files, settings: &mut Settings) -> Option<String> {
    settings.cache.push("target".into());
    Some(format!("{} -q test", if files.has("mvnw") { "./mvnw" } else { "mvn" }))
}

fn make(files: &Files, _: &mut Settings) -> Option<String> {
    let makefile = files.text("Makefile");
    let targets = makefile.lines().filter(|line| !line.starts_with('\t')).filter_map(|line| line.split_once(':'));
    let targets = Vec::from_iter(targets.flat_map(|(names, _)| names.split_whitespace()));
    ["test", "check"].into_iter().find(|target| targets.contains(target)).map(|target| format!("make {target}"))
}

fn cmake(files: &Files, settings: &mut Settings) -> Option<String> {
    settings.cache.push("build".into());
    if settings.benchmark.command.contains("build/") && !settings.benchmark.command.contains("cmake ") {
        settings.benchmark.build.get_or_insert_with(|| CMAKE_BUILD.into());
    }
    let has_tests =
        ["enable_testing", "ctest"].iter().any(|mark| files.text("CMakeLists.txt").to_lowercase().contains(mark));
    has_tests.then(|| format!("{CMAKE_BUILD} && ctest --test-dir build --output-on-failure --no-tests=error"))
}

fn python(files: &Files, settings: &mut Settings) -> Option<String> {
    settings.share.extend(["data", "datasets"].into_iter().filter(|name| files.is_untracked(name)).map(Into::into));
    let command = &settings.benchmark.command;
    let environment = [".venv", "venv"].into_iter().find(|name| command.contains(&format!("{name}/bin/")));
    let python = match environment {
        _ if command.starts_with("uv ") || (command.is_empty() && files.has("uv.lock")) => {
            let options = uv_options(command);
            // uv rebuilds a compiled extension only if the project's own cache keys say so.
            if files.any_named(|name| [".c", ".cpp", ".pyx", ".rs"].iter().any(|end| name.ends_with(end))) {
                let manifest: toml::Table = files.text("pyproject.toml").parse().unwrap_or_default();
                let name = manifest.get("project").and_then(|project| project.get("name")?.as_str());
                let rebuild = name.and_then(|name| shlex::try_quote(name).ok());
                let rebuild = rebuild.map(|name| format!("uv sync{options} --reinstall-package {name}"));
                settings.benchmark.build = settings.benchmark.build.take().or(rebuild);
            }
            if files.has("pyproject.toml") {
                settings.setup.get_or_insert_with(|| format!("uv sync{options}"));
            }
            format!("uv run{options} python")
        }
        _ if command.starts_with("poetry ") || (command.is_empty() && files.has("poetry.lock")) => {
            // Poetry's own environments go by the project's path, so each worktree would get an empty one.
            settings.setup.get_or_insert_with(|| "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install".into());
            "poetry run python".into()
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

/// Those of `uv run` that choose what is installed, each after a space.
fn uv_options(command: &str) -> String {
    let words = Vec::from_iter(command.split_whitespace());
    let option = |(at, word): (usize, &&str)| match word.split('=').next()? {
        "--extra" | "--group" if !word.contains('=') => Some(format!(" {word} {}", words.get(at + 1)?)),
        "--extra" | "--group" | "--all-extras" | "--all-groups" => Some(format!(" {word}")),
        _ => None,
    };
    words.iter().enumerate().filter_map(option).collect()
}

/// Each worktree gets its own packages. Tools write in `node_modules`, and a workspace's links there lead to its own code.
fn node(files: &Files, settings: &mut Settings) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(&files.text("package.json")).unwrap_or_default();
    let has_packages = ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !manifest[key].is_null());
    let locked = NODE_INSTALLS.into_iter().find(|(lock, _)| files.has(lock)).map(|(_, install)| install);
    let install = locked.or(has_packages.then_some("npm install --no-package-lock"));
    if let Some(install) = install {
        settings.setup.get_or_insert_with(|| install.into());
    } else if files.is_untracked("node_modules") {
        settings.share.push("node_modules".into());
    }
    let manager = install.and_then(|install| install.split(' ').next()).unwrap_or("npm");
    // `npm init` writes a script that only fails.
    let script = manifest["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"));
    script.map(|_| format!("{manager} run test"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(command: &str, (name, content): (&str, &str), untracked: &str) -> (Settings, Option<String>) {
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::default();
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
        assert_eq!(
            (cargo.cache, cargo.share.len(), checks.unwrap()),
            (vec!["target".into()], 0, "cargo test --workspace".into())
        );
        assert_eq!(cargo.benchmark.build.unwrap(), "cargo build --release");
        assert_eq!(suggested("go test -bench .", ("go.mod", ""), "").1.unwrap(), "go test ./...");
        let (cmake, checks) = suggested("build/bench", ("CMakeLists.txt", "include(CTest)"), "build");
        assert!(cmake.cache == ["build"] && cmake.benchmark.build.is_some() && checks.unwrap().contains("ctest"));
        let (python, checks) = suggested(".venv/bin/python eval.py", ("setup.py", ""), ".venv data runs");
        assert!(python.share == ["data", ".venv"] && checks.unwrap() == ".venv/bin/python -m pytest -q");
        let (npm, checks) =
            suggested("node b.js", ("package.json", r#"{"scripts": {"test": "jest"}}"#), "node_modules");
        assert!(npm.share == ["node_modules"] && checks.unwrap() == "npm run test");
        assert_eq!(suggested("node b.js", ("package.json", "{}"), "").1, None);
    }

    #[test]
    fn packages_are_installed_in_each_worktree() {
        let setup = |command, file| suggested(command, file, "node_modules").0.setup.unwrap();
        assert_eq!(setup("node b.js", ("package.json", r#"{"workspaces": ["a"]}"#)), "npm install --no-package-lock");
        assert_eq!(setup("uv run --extra tests pytest -q", ("pyproject.toml", "")), "uv sync --extra tests");
        assert!(setup("poetry run python b.py", ("pyproject.toml", "")).ends_with("IN_PROJECT=true poetry install"));
    }

    #[test]
    fn a_makefiles_own_tests_are_found() {
        let checks = |makefile| suggested("./bench", ("Makefile", makefile), "").1;
        assert_eq!(checks("all: a\n\techo test: x\nlint check: a\n").unwrap(), "make check");
        assert_eq!(checks("all: test.c\n"), None);
    }
}
