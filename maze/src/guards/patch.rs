//! The lines that a change adds and removes.

use std::path::{Component, Path};

#[derive(Debug, Default)]
pub struct Patch<'a> {
    pub added: Vec<Line<'a>>,
    pub removed: Vec<Line<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The patch's header for the file, which ends in its name.
    pub file: &'a str,
    pub text: &'a str,
}

impl<'a> Patch<'a> {
    /// Reads a patch as git prints it.
    pub fn parse(patch: &'a str) -> Self {
        let (mut lines, mut file, mut in_hunk) = (Self::default(), "", false);
        for line in patch.lines() {
            match line.split_at_checked(1) {
                Some(("d", _)) if line.starts_with("diff --git ") => (file, in_hunk) = (line, false),
                Some(("@", _)) => in_hunk = true,
                Some(("+", text)) if in_hunk => lines.added.push(Line { file, text }),
                Some(("-", text)) if in_hunk => lines.removed.push(Line { file, text }),
                _ => {}
            }
        }
        lines
    }

    /// Whether it removes code and adds nothing. Removing only comments or blank lines makes nothing simpler.
    pub fn only_deletes_code(&self) -> bool {
        self.added.iter().all(|line| line.text.trim().is_empty())
            && self.removed.iter().any(|line| !code(line.text).is_empty())
    }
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
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_are_still_lines() {
        let patch = Patch::parse("diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n--- old comment\n+++counter;\n");
        assert_eq!((patch.removed[0].text, patch.added[0].text), ("-- old comment", "++counter;"));
    }

    #[test]
    fn only_deleted_code_counts_as_simpler() {
        let simpler = |lines: &str| Patch::parse(&format!("@@\n{lines}")).only_deletes_code();
        assert!(simpler("-x = 1\n+\n") && !simpler("-# note\n") && !simpler("-x = 1\n+x = 2\n") && !simpler(""));
    }

    #[test]
    fn links_may_only_climb_first_and_stay_inside() {
        let escapes = |target: &str| link_escapes(Path::new("src/link"), Path::new(target));
        assert!(["/etc/passwd", "../../x", "up/../x", "../.git"].into_iter().all(escapes));
        assert!(!["other", "./a/b", "../data/x"].into_iter().any(escapes));
    }
}
