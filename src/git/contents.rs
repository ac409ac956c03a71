//! Reads the text of files from a commit, without a checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::model::ids::CommitId;

use super::{Repo, command};

/// Each file that is read costs a git process.
const MOST_FILES: usize = 200;

impl Repo {
    /// The path and text of each file in `commit` that matches `pathspecs` and holds `needle`.
    pub async fn files_holding(
        &self,
        needle: &str,
        commit: &CommitId,
        pathspecs: &[String],
    ) -> Result<Vec<(String, String)>> {
        let arguments = ["-lIzF", "--no-full-name", "--no-color", "-e", needle, commit.as_str(), "--"];
        let found = self.git("grep").args(arguments).args(pathspecs).unless_no().await?.unwrap_or_default();
        let mut files = Vec::new();
        for name in
            command::records(&found).filter_map(|name| str::from_utf8(name.get(commit.as_str().len() + 1..)?).ok())
        {
            let content = self.git("cat-file").args(["blob", &format!("{commit}:./{name}")]).bytes().await?;
            files.extend(String::from_utf8(content).ok().map(|text| (name.to_owned(), text)));
        }
        Ok(files)
    }

    /// The path and text of these files in `commit`, as far as they fit in `most_bytes`.
    /// Those in `preferred` get the room first, and then the smallest.
    pub async fn text_files_within(
        &self,
        commit: &CommitId,
        paths: &BTreeSet<PathBuf>,
        preferred: &BTreeSet<PathBuf>,
        most_bytes: usize,
    ) -> Result<Vec<(String, String)>> {
        let paths = Vec::from_iter(paths.iter().filter_map(|path| path.to_str()).filter(|path| !path.contains('\n')));
        let names: String = paths.iter().map(|path| format!("{commit}:{path}\n")).collect();
        let sizes = self.git("cat-file").args(["--batch-check=%(objectsize)"]).input(names).text().await?;
        let mut sized = Vec::from_iter(
            sizes.lines().zip(paths).filter_map(|(size, path)| Some((size.parse::<usize>().ok()?, path))),
        );
        sized.sort_by_key(|&(size, path)| (!preferred.contains(Path::new(path)), size, path));
        let (mut files, mut room) = (Vec::new(), most_bytes);
        for (size, path) in sized.into_iter().filter(|(size, _)| *size > 0).take(MOST_FILES) {
            let Some(left) = room.checked_sub(size) else { continue };
            let content = self.git("cat-file").args(["blob", &format!("{commit}:{path}")]).bytes().await?;
            files.extend(
                String::from_utf8(content).ok().filter(|text| !text.contains('\0')).map(|text| (path.to_owned(), text)),
            );
            room = left;
        }
        Ok(files)
    }
}
