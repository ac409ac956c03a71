//! A Rust file is compiled only through a `mod` line in another, so that line can switch off all of its tests.

use std::path::{Path, PathBuf};

use super::syntax::Module;
use super::{FileVersions, rust};
use crate::file_names::{extension, file_name, folder};

/// The condition of a file that no `mod` line leads to.
pub(super) const UNDECLARED: &str = "undeclared";

/// The modules whose `mod` line the change removes or alters, each as its file without `.rs` or `/mod.rs`. Their files
/// must be compared too, although they have not changed.
pub fn modules_at_stake(files: &[FileVersions]) -> Vec<PathBuf> {
    let mut at_stake = Vec::new();
    for file in files.iter().filter(|file| extension(&file.path) == "rs" && super::outgrown(file).is_none()) {
        let declared = |version: &Option<Vec<u8>>| {
            let source = String::from_utf8_lossy(version.as_deref().unwrap_or_default());
            if source.contains("mod ") { rust::read(&file.path, &source, false) } else { Default::default() }
        };
        let before = declared(&file.before).modules;
        if !before.is_empty() {
            let after = declared(&file.after).modules;
            at_stake.extend(before.into_iter().filter(|module| !after.contains(module)).map(|module| module.path));
        }
    }
    at_stake
}

/// What the `mod` lines on the way to a file ask for. One of the `earlier` lines that has gone cuts the file off.
pub(super) fn conditions_of(file: &Path, declared: &[Module], earlier: &[Module]) -> Vec<String> {
    let leads_there = |module: &&Module| extension(file) == "rs" && module_path(file).starts_with(&module.path);
    let is_gone = |module: &Module| declared.iter().all(|other| other.path != module.path);
    let mut conditions: Vec<String> =
        declared.iter().filter(leads_there).flat_map(|module| module.conditions.clone()).collect();
    conditions.extend(earlier.iter().filter(leads_there).any(is_gone).then(|| UNDECLARED.into()));
    conditions
}

/// Whether a new file lacks the `mod` line that it needs. Cargo finds the roots of crates by itself.
pub(super) fn is_orphan(file: &Path, declared: &[Module]) -> bool {
    let is_in_cargos_folder = ["tests", "bin", "benches", "examples"].contains(&file_name(folder(file)));
    let is_root = is_in_cargos_folder || ["lib.rs", "main.rs"].contains(&file_name(file));
    extension(file) == "rs" && !is_root && declared.iter().all(|module| module.path != module_path(file))
}

fn module_path(file: &Path) -> PathBuf {
    if file_name(file) == "mod.rs" { folder(file).into() } else { file.with_extension("") }
}
