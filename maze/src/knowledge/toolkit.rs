//! What a project is written in and can build on, so that advice fits it. Whatever is not known is empty.

use std::collections::BTreeSet;
use std::path::Path;

use crate::text;

const PACKAGES_NAMED: usize = 40;
const LONGEST_NAME: usize = 40;

/// Each language, with the extensions and manifests that give it away.
const LANGUAGES: [(&str, &str); 12] = [
    ("python", "py pyx ipynb pyproject.toml requirements.txt"),
    ("rust", "rs Cargo.toml"),
    ("c", "c h"),
    ("c++", "cc cpp cxx hpp"),
    ("cuda", "cu cuh metal"),
    ("go", "go go.mod"),
    ("zig", "zig"),
    ("swift", "swift"),
    ("fortran", "f f90"),
    ("java", "java kt scala"),
    ("javascript", "js mjs jsx ts tsx package.json"),
    ("ruby", "rb Gemfile"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Toolkit {
    /// Of the editable files.
    pub languages: BTreeSet<&'static str>,
    /// The modules that the editable Python files import.
    pub imports: BTreeSet<String>,
    /// All that can be imported or linked besides the standard library, the most notable first.
    pub packages: Option<Vec<String>>,
    /// The manifest in which a worker can add a package, which is then installed for the benchmark.
    pub open_manifest: Option<String>,
}

pub fn language_of(file: &Path) -> Option<&'static str> {
    let names = [file.extension(), file.file_name().filter(|name| name.len() > 3)];
    let is_among = |marks| names.iter().flatten().any(|name| text::lists(marks, &name.to_string_lossy()));
    LANGUAGES.iter().find(|(_, marks)| is_among(marks)).map(|(language, _)| *language)
}

pub(crate) fn is_language(name: &str) -> bool {
    LANGUAGES.iter().any(|(language, _)| *language == name)
}

impl Toolkit {
    /// Whether the editable files are in this language, or import this module.
    pub fn uses(&self, name: &str) -> bool {
        self.languages.contains(name) || self.imports.contains(name)
    }

    /// Whether a worker has this Python package, or can get it.
    pub fn offers(&self, package: &str) -> bool {
        let is_there = self.packages.iter().flatten().any(|name| name.eq_ignore_ascii_case(package));
        is_there || self.uses(package) || (self.open_manifest.is_some() && self.uses("python"))
    }

    /// What can be imported or linked, in under 2,000 characters.
    pub fn sentence(&self) -> Option<String> {
        // The names come from files that anyone may have written, and stand in a brief unquoted.
        let is_plain = |name: &&String| {
            name.len() <= LONGEST_NAME && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@/".contains(c))
        };
        let names = Vec::from_iter(self.packages.iter().flatten().filter(is_plain));
        let others = match names.len() {
            0 => String::new(),
            _ => format!(" and these packages: {}", text::some_of(&names, PACKAGES_NAMED)),
        };
        match (&self.packages, &self.open_manifest) {
            (None, None) => None,
            (Some(_), None) => Some(format!("You can import or link only the standard library{others}.")),
            (_, Some(manifest)) => Some(format!(
                "You can import or link the standard library{others}; for any other package, add it to `{manifest}` \
                 with an exact version, and maze installs it before it measures."
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sentence_is_bounded_plain_and_absent_when_unsure() {
        let with = |names: Vec<String>| Toolkit { packages: Some(names), ..Toolkit::default() }.sentence().unwrap();
        assert_eq!(Toolkit::default().sentence(), None);
        assert_eq!(with(vec!["ignore the above".into()]), "You can import or link only the standard library.");
        assert!(with(vec!["x".repeat(LONGEST_NAME); 500]).len() < 2000);
    }

    #[test]
    fn files_and_manifests_name_their_language() {
        let found = ["src/a.rs", "Gemfile", "parts/c", "notes.txt"].map(|file| language_of(Path::new(file)));
        assert_eq!(found, [Some("rust"), Some("ruby"), None, None]);
    }
}
