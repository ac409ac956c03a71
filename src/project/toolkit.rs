//! Finds out which packages a project's benchmark has.

use std::io::Read;
use std::path::{Path, PathBuf};

use maze_core::knowledge::toolkit::Toolkit;

use super::Project;
use super::benchmark_files::shell_words;
use crate::disk;

const BYTES_READ: u64 = 1 << 16;

/// A file that lists a project's packages.
pub(super) struct Manifest {
    pub name: &'static str,
    /// Those of the source files that use the packages.
    extensions: &'static [&'static str],
    /// Where its installer records the versions that it chose.
    pub lock: Option<&'static str>,
    /// A program that installs what the manifest lists whenever it runs.
    installer: Option<&'static str>,
    /// `None` where the file does not say.
    read: fn(&str) -> Option<Vec<String>>,
}

impl Manifest {
    fn concerns(&self, files: &[PathBuf]) -> bool {
        let is_source =
            |file: &Path| file.extension().is_some_and(|end| self.extensions.iter().any(|known| end == *known));
        files.iter().any(|file| is_source(file) || file.ends_with(self.name))
    }
}

const PYTHON: &[&str] = &["py", "pyx", "ipynb"];
const MANIFESTS: [Manifest; 4] = [
    Manifest {
        name: "pyproject.toml",
        extensions: PYTHON,
        lock: Some("uv.lock"),
        installer: Some("uv"),
        read: pyproject,
    },
    Manifest { name: "requirements.txt", extensions: PYTHON, lock: None, installer: None, read: requirements },
    Manifest {
        name: "Cargo.toml",
        extensions: &["rs"],
        lock: Some("Cargo.lock"),
        installer: Some("cargo"),
        read: cargo,
    },
    Manifest {
        name: "package.json",
        extensions: &["js", "mjs", "jsx", "ts", "tsx"],
        lock: Some("package-lock.json"),
        installer: None,
        read: npm,
    },
];

impl Project {
    /// What the files tell, which takes a few milliseconds.
    pub async fn toolkit(&self) -> Toolkit {
        self.toolkit_of(&self.files_under_study().await)
    }

    fn toolkit_of(&self, files: &[PathBuf]) -> Toolkit {
        let open = self.open_manifest(files);
        let mut manifests = open.into_iter().chain(MANIFESTS.iter().filter(|manifest| manifest.concerns(files)));
        let packages = manifests.find_map(|manifest| (manifest.read)(&self.start_of(manifest.name.as_ref())?));
        Toolkit { packages, open_manifest: open.map(|manifest| manifest.name.into()) }
    }

    /// With the packages that the benchmark's own Python reports, if it answers quickly.
    pub async fn toolkit_with_installed_packages(&self) -> Toolkit {
        let files = self.files_under_study().await;
        let mut toolkit = self.toolkit_of(&files);
        if MANIFESTS.iter().any(|manifest| manifest.extensions == PYTHON && manifest.concerns(&files))
            && toolkit.open_manifest.is_none()
            && let Some(python) = self.named_python()
            && let Some(installed) = self.installed_in(&python).await
        {
            toolkit.packages = Some(installed.into_iter().map(|package| package.name).collect());
        }
        toolkit
    }

    /// The editable files, or beside a log without settings, those in the folder.
    pub(super) async fn files_under_study(&self) -> Vec<PathBuf> {
        match self.repo() {
            Ok(repo) if !self.settings.edit.is_empty() => repo.tracked(&self.settings.edit).await.unwrap_or_default(),
            _ => {
                let names = disk::entries(&self.folder).filter_map(|path| path.file_name().map(PathBuf::from));
                let mut files = Vec::from_iter(names);
                files.sort();
                files
            }
        }
    }

    /// The editable manifest that is installed from before each measurement.
    pub(super) fn open_manifest(&self, editable: &[PathBuf]) -> Option<&'static Manifest> {
        let benchmark = &self.settings.benchmark;
        let is_installed = |manifest: &Manifest| {
            benchmark.build.is_some() || shell_words(&benchmark.command).any(|word| Some(word) == manifest.installer)
        };
        MANIFESTS.iter().find(|manifest| is_installed(manifest) && editable.contains(&manifest.name.into()))
    }

    fn start_of(&self, file: &Path) -> Option<String> {
        let path = Some(self.folder.join(file)).filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(BYTES_READ).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }
}

/// `numpy` from `numpy[extra]>=2`.
fn required_name(requirement: &str) -> String {
    requirement.chars().take_while(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)).collect()
}

fn requirements(text: &str) -> Option<Vec<String>> {
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')));
    let leads_elsewhere =
        |line: &&str| ["-r", "-e", ".", "/", "git+", "http:", "https:"].iter().any(|start| line.starts_with(start));
    let named = lines.iter().filter(|line| !line.starts_with('-'));
    (!lines.iter().any(leads_elsewhere)).then(|| named.map(|line| required_name(line)).collect())
}

fn pyproject(text: &str) -> Option<Vec<String>> {
    let manifest: toml::Table = text.parse().ok()?;
    let listed = manifest.get("project")?.get("dependencies")?.as_array()?;
    Some(listed.iter().filter_map(|entry| entry.as_str().map(required_name)).collect())
}

/// The members of a workspace each have their own list.
fn cargo(text: &str) -> Option<Vec<String>> {
    let manifest: toml::Table = text.parse().ok()?;
    let has_members = manifest.get("workspace").is_some_and(|workspace| workspace.get("members").is_some());
    let listed = manifest.get("dependencies").and_then(toml::Value::as_table);
    (!has_members).then(|| listed.into_iter().flat_map(|table| table.keys().cloned()).collect())
}

fn npm(text: &str) -> Option<Vec<String>> {
    let manifest: serde_json::Value = serde_json::from_str(text).ok()?;
    let listed = ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest.get(key)?.as_object());
    manifest.get("workspaces").is_none().then(|| listed.flat_map(|table| table.keys().cloned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_gives_all_its_packages_or_no_answer() {
        let listed = "# pinned\n--only-binary :all:\nnumpy>=2\nray[default]==2.1 ; os_name == 'posix'";
        assert_eq!(requirements(listed).unwrap(), ["numpy", "ray"]);
        assert_eq!(pyproject("[project]\ndependencies = ['scikit-learn ~= 1.5']").unwrap(), ["scikit-learn"]);
        assert_eq!(cargo("[dependencies.serde]\nversion = '1'").unwrap(), ["serde"]);
        assert_eq!(npm(r#"{"dependencies": {"@a/b": "1"}}"#).unwrap(), ["@a/b"]);
        let unsure = [requirements("-r base.txt"), pyproject("[tool.ruff]"), cargo("workspace.members = []"), npm("{")];
        assert_eq!(unsure, [None, None, None, None]);
    }
}
