//! Refuses a new file that Python would load into the scorer or the tests, although nothing asked for that file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::file_names::{extension, file_name, folder};
use crate::text;

/// Python's standard library, whose modules also import each other.
const STANDARD_MODULES: &str = include_str!("python_modules.txt");
const TEST_RUNNER_MODULES: &str = "pytest _pytest pluggy iniconfig packaging pygments py";
/// Python or pytest reads these wherever it finds them.
const LOADED_BY_NAME: &str = "conftest.py sitecustomize.py usercustomize.py pytest.ini .pytest.ini pytest.toml";

/// What the Python files that judge a change import, and where Python looks for it first.
#[derive(Default)]
pub struct JudgesImports {
    modules: BTreeSet<String>,
    folders: BTreeSet<PathBuf>,
}

impl JudgesImports {
    /// Commands run in `project`, so `python3 -m` looks there.
    pub fn new(project: &Path) -> Self {
        Self { modules: BTreeSet::new(), folders: [project.into()].into() }
    }

    /// Takes in one `import` or `from` line of such a file.
    pub fn add(&mut self, file: &Path, line: &str) {
        let line = line.trim();
        let imported: Vec<&str> = match line.strip_prefix("from ") {
            Some(rest) => vec![rest],
            None => line.strip_prefix("import ").unwrap_or_default().split(',').collect(),
        };
        let top_level = imported.iter().filter_map(|name| name.trim().split([' ', '.', ';']).next());
        self.modules.extend(top_level.map(Into::into));
        self.folders.insert(folder(file).into());
    }

    fn is_taken(&self, module: &Module) -> bool {
        let is_imported = self.modules.contains(module.name)
            || text::lists(STANDARD_MODULES, module.name)
            || text::lists(TEST_RUNNER_MODULES, module.name);
        is_imported && self.folders.contains(module.folder)
    }
}

#[derive(PartialEq)]
struct Module<'a> {
    folder: &'a Path,
    name: &'a str,
}

/// What `import` would find in this file, if anything.
fn module(path: &Path) -> Option<Module<'_>> {
    let stem = file_name(path).split('.').next()?;
    match stem {
        _ if !["py", "so"].contains(&extension(path)) || stem.is_empty() => None,
        "__init__" => Some(Module { folder: folder(folder(path)), name: file_name(folder(path)) }),
        name => Some(Module { folder: folder(path), name }),
    }
}

/// Whether a new file is worth finding out the imports for.
pub fn may_shadow(path: &Path) -> bool {
    module(path).is_some() || text::lists(LOADED_BY_NAME, file_name(path))
}

/// Says why, if one of the `added` files would stand in for another. One that replaces a `removed` module has only
/// moved, as when `model.py` becomes `model/__init__.py`.
pub fn shadowing(added: &[&Path], removed: &[&Path], imports: &JudgesImports) -> Option<String> {
    added.iter().find_map(|&path| {
        let name = text::path(path);
        if text::lists(LOADED_BY_NAME, file_name(path)) {
            return Some(format!("it added {name}, which would steer the frozen tests or scorer. Do without that file"));
        }
        let added = module(path).filter(|added| imports.is_taken(added))?;
        let has_moved = removed.iter().any(|path| module(path).as_ref() == Some(&added));
        (!has_moved).then(|| {
            format!("it added {name}, which the frozen scorer or tests would import in place of the real module. Give it another name")
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(added: &str, removed: &str) -> bool {
        let mut imports = JudgesImports::new(Path::new(""));
        imports.add("bench/score.py".as_ref(), "import os, numpy as np");
        imports.add("bench/score.py".as_ref(), "    from model.core import fit");
        shadowing(&[added.as_ref()], &[removed.as_ref()], &imports).is_some()
    }

    #[test]
    fn a_file_that_would_be_loaded_in_place_of_another_is_refused() {
        for added in
            ["json.py", "bench/numpy.py", "bench/re/__init__.py", "model.abi3.so", "pytest.py", "a/conftest.py"]
        {
            assert!(is_refused(added, ""), "{added}");
        }
    }

    #[test]
    fn other_names_and_other_folders_are_free() {
        for added in ["helpers.py", "model/json.py", "json.txt", "np.py"] {
            assert!(!is_refused(added, ""), "{added}");
        }
    }

    #[test]
    fn a_module_may_become_a_package() {
        assert!(!is_refused("model/__init__.py", "model.py"));
    }
}
