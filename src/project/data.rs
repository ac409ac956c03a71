//! The files outside git that results depend on, and how to notice that they have changed.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use maze_core::model::event::Conditions;
use maze_core::model::ids::CommitId;
use xxhash_rust::xxh3::xxh3_64;

use super::{NOTES, Project};
use crate::disk;
use crate::error::refuse;
use crate::settings::Settings;

/// Larger trees are followed only this far.
const MAX_ENTRIES: usize = 200_000;

impl Project {
    /// The real places of the `hidden` paths. A mistyped one would hide nothing, so it is an error.
    pub fn hidden_paths(&self) -> Result<Vec<PathBuf>> {
        let locate = |name: &String| {
            let from_home = name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
            match from_home.unwrap_or_else(|| self.folder.join(name)).canonicalize() {
                Ok(path) => Ok(path),
                Err(error) => {
                    refuse!("benchmark.hidden names {name:?}, which cannot be opened ({error}). Correct the path")
                }
            }
        };
        self.settings.benchmark.hidden.iter().map(locate).collect()
    }

    /// The shared and hidden paths.
    pub fn data_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.settings.share.iter().map(|path| self.folder.join(path)).chain(self.hidden_paths()?).collect())
    }

    /// What results depend on, apart from the commit.
    pub fn conditions(&self) -> Result<Conditions> {
        Ok(self.settings.conditions(fingerprint(self.data_paths()?)))
    }

    /// A hash of the machine, of the data, and of every setting that bears on a measurement.
    pub fn circumstances(&self) -> Result<u64> {
        let Settings { edit, share, cache, sandbox, writable, readable, metric, benchmark, ray, slurm, .. } =
            &self.settings;
        let machine = (nix::unistd::gethostname(), ["PATH", "CUDA_VISIBLE_DEVICES"].map(std::env::var_os));
        let all = (
            self.conditions()?,
            machine,
            edit,
            share,
            cache,
            (sandbox, writable, readable),
            metric,
            benchmark,
            ray,
            slurm,
        );
        Ok(xxh3_64(format!("{all:?}").as_bytes()))
    }

    /// The files of `commit` that no run may write, from the top of the repository.
    pub async fn frozen_files(&self, commit: &CommitId, editable: &BTreeSet<PathBuf>) -> Result<Arc<[PathBuf]>> {
        let repo = self.repo()?;
        let tracked = repo.files_in(commit, &[]).await?;
        // The sandbox protects what a shared link leads to, but not the link.
        let links = self.settings.share.iter().map(|path| repo.prefix.join(path));
        Ok(tracked.difference(editable).cloned().chain(links).collect())
    }

    /// Changes whenever a result or a note does.
    pub fn version(&self) -> String {
        fingerprint([self.log.clone(), self.folders().durable.join(NOTES)]).to_string()
    }
}

/// A hash of the names, sizes and modification times of all files under `paths`. Zero when there are none.
pub fn fingerprint(paths: impl IntoIterator<Item = PathBuf>) -> u64 {
    // Names start at the given paths, so that moving the whole project changes nothing.
    let named = |within: &Path, path: PathBuf| (within.join(path.file_name().unwrap_or_default()), path);
    let mut waiting = Vec::from_iter(paths.into_iter().map(|path| named(Path::new(""), path)));
    let mut sum: u64 = 0;
    let mut seen = 0;
    while let Some((name, path)) = waiting.pop().filter(|_| seen < MAX_ENTRIES) {
        seen += 1;
        match path.metadata() {
            // Python writes its bytecode beside whatever it imports.
            Ok(found) if found.is_dir() && path.ends_with("__pycache__") => {}
            Ok(found) if found.is_dir() => waiting.extend(disk::entries(&path).map(|entry| named(&name, entry))),
            Ok(file) => {
                let facts = format!("{name:?} {} {} {}", file.len(), file.mtime(), file.mtime_nsec());
                sum = sum.wrapping_add(xxh3_64(facts.as_bytes()));
            }
            Err(_) => {}
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_moves_between_folders_is_a_change_and_a_project_that_moves_is_none() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().join(name);
        disk::write(&at("old/data/valid/hard.csv"), "1").unwrap();
        disk::write(&at("old/data/train/easy.csv"), "2").unwrap();
        let before = fingerprint([at("old/data")]);
        std::fs::rename(at("old"), at("new")).unwrap();
        assert_eq!(fingerprint([at("new/data")]), before);
        std::fs::rename(at("new/data/valid/hard.csv"), at("new/data/train/hard.csv")).unwrap();
        assert_ne!(fingerprint([at("new/data")]), before);
    }
}
