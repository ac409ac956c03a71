//! The lines that a change adds and removes.

use std::path::{Component, Path};

use git2::{Diff, DiffDelta, DiffHunk, DiffLine, DiffLineType, ObjectFormat};

const FILE_HEADER: &[u8] = b"diff --git ";
const HUNK_HEADER: &[u8] = b"@@ -";
/// Parsing takes many times the memory of the text, so the lines of a longer patch are only counted.
const MOST_PARSED_BYTES: usize = 500_000;

#[derive(Debug, Default)]
pub struct Patch {
    pub(super) added: Vec<Line>,
    pub(super) removed: Vec<Line>,
    lines_changed: usize,
}

#[derive(Debug)]
pub(super) struct Line {
    pub file: String,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the patch that git printed: {}", .0.message())]
pub struct PatchError(git2::Error);

impl Patch {
    /// Reads a patch as `git diff-tree -p` prints it, without detection of renames.
    pub fn parse(patch: &[u8]) -> Result<Self, PatchError> {
        if patch.len() > MOST_PARSED_BYTES { Ok(Self::count(patch)) } else { Self::read(patch).map_err(PatchError) }
    }

    fn count(patch: &[u8]) -> Self {
        let mut lines_changed = 0;
        let mut is_in_hunk = false;
        for line in patch.split(|&byte| byte == b'\n') {
            match line.first() {
                Some(b'+' | b'-') if is_in_hunk => lines_changed += 1,
                Some(b'@') => is_in_hunk = true,
                _ if line.starts_with(FILE_HEADER) => is_in_hunk = false,
                _ => {}
            }
        }
        Self { lines_changed, ..Self::default() }
    }

    fn read(patch: &[u8]) -> Result<Self, git2::Error> {
        // The format only bounds the length of the object ids, so the longer one reads both.
        let diff = Diff::from_buffer_ext(&files_with_lines(patch), ObjectFormat::Sha256)?;
        let mut added = Vec::new();
        let mut removed = Vec::new();
        let mut collect = |delta: DiffDelta, _: Option<DiffHunk>, line: DiffLine| {
            let (lines, file) = match line.origin_value() {
                DiffLineType::Addition => (&mut added, delta.new_file()),
                DiffLineType::Deletion => (&mut removed, delta.old_file()),
                _ => return true,
            };
            let file = String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into();
            lines.push(Line { file, text: String::from_utf8_lossy(line.content()).trim_end().into() });
            true
        };
        diff.foreach(&mut |_, _| true, None, None, Some(&mut collect))?;
        Ok(Self { lines_changed: added.len() + removed.len(), added, removed })
    }

    pub fn lines_changed(&self) -> usize {
        self.lines_changed
    }

    /// Whether it removes code and adds nothing. Removing only comments or blank lines makes nothing simpler.
    pub fn only_deletes_code(&self) -> bool {
        self.added.iter().all(|line| line.text.trim().is_empty())
            && self.removed.iter().any(|line| !code(&line.text).is_empty())
    }
}

/// Binary files, empty files and changes of mode have no lines, and libgit2 refuses them if a name holds a space.
fn files_with_lines(patch: &[u8]) -> Vec<u8> {
    let lines: Vec<&[u8]> = patch.split_inclusive(|&byte| byte == b'\n').collect();
    let has_no_lines =
        |file: &[&[u8]]| file[0].starts_with(FILE_HEADER) && !file.iter().any(|line| line.starts_with(HUNK_HEADER));
    let files = lines.chunk_by(|_, next| !next.starts_with(FILE_HEADER));
    files.filter(|file| !has_no_lines(file)).flat_map(|file| file.concat()).collect()
}

/// A line without its comment, in the usual languages.
pub(super) fn code(line: &str) -> &str {
    let line = line.trim();
    let is_directive =
        ["#define", "#include", "#pragma", "#if", "#else", "#endif", "#["].iter().any(|start| line.starts_with(start));
    if !is_directive && ["#", "//", "/*", "-- "].iter().any(|start| line.starts_with(start)) {
        return "";
    }
    let end = [" #", "\t#", "  //", "; //", " /*"]
        .iter()
        .filter_map(|mark| line.find(mark).map(|at| at + usize::from(mark.starts_with(';'))))
        .min();
    line[..end.unwrap_or(line.len())].trim_end()
}

/// Whether a symbolic link at `path`, counted from the top of the tree, could lead out of the tree.
pub fn link_escapes(path: &Path, target: &Path) -> bool {
    let parts: Vec<_> = target.components().filter(|part| *part != Component::CurDir).collect();
    let climb = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    // A `..` after a name is refused too: that name may itself be a link.
    climb >= path.components().count()
        || !parts[climb..].iter().all(|part| matches!(part, Component::Normal(name) if *name != ".git"))
}

#[cfg(test)]
impl Patch {
    /// A patch of one file, from lines that start with `-` or `+`.
    pub(super) fn of_lines(lines: &str) -> Self {
        let [removed, added] = ['-', '+'].map(|mark| lines.lines().filter(|line| line.starts_with(mark)).count());
        let header = format!("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,{removed} +1,{added} @@");
        Self::parse(format!("{header}\n{lines}\n").as_bytes()).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_are_still_lines() {
        let patch = Patch::of_lines("--- old comment\n+++counter;");
        assert_eq!([&patch.removed[0].text, &patch.added[0].text], ["-- old comment", "++counter;"]);
    }

    #[test]
    fn a_long_patch_is_counted_without_keeping_its_lines() {
        let patch = Patch::of_lines(&"--- a\n+++ b\n".repeat(MOST_PARSED_BYTES / 10));
        assert_eq!((patch.lines_changed(), patch.added.len()), (MOST_PARSED_BYTES / 5, 0));
    }

    #[test]
    fn only_deleted_code_counts_as_simpler() {
        let simpler = |lines: &str| Patch::of_lines(lines).only_deletes_code();
        assert!(simpler("-x = 1\n+") && !simpler("-# note") && !simpler("-x = 1\n+x = 2"));
        assert!(!Patch::parse(b"").unwrap().only_deletes_code());
    }

    #[test]
    fn what_is_no_whole_patch_is_an_error() {
        assert!(Patch::parse(b"Dear reader,\n").is_err());
        assert!(Patch::parse(b"diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,2 +1 @@\n-x\n").is_err());
    }

    #[test]
    fn links_may_only_climb_first_and_stay_inside() {
        let escapes = |target: &str| link_escapes(Path::new("src/link"), Path::new(target));
        assert!(["/etc/passwd", "../../x", "up/../x", "../.git"].into_iter().all(escapes));
        assert!(!["other", "./a/b", "../data/x"].into_iter().any(escapes));
    }
}
