//! Finds the secrets that a patch adds.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::file_names::is_source;
use crate::secrets::{Found, Secrets};
use crate::text;

pub struct Leak {
    pub file: PathBuf,
    pub secret: Found,
}

impl Leak {
    /// It names the file and the kind of secret, and never the value.
    pub fn why(&self) -> String {
        let file = text::path(&self.file);
        let kind = self.secret.kind;
        format!("it would commit {kind} in {file}. Read it from the environment, or from a file that git ignores")
    }
}

/// Each secret once, but for those that the patch also removes: they have only moved.
pub fn leaks(patch: &[u8], secrets: &Secrets) -> Vec<Leak> {
    let mut seen = HashSet::new();
    let mut added = in_lines(patch, b'+', secrets);
    if !added.is_empty() {
        seen.extend(in_lines(patch, b'-', secrets).into_iter().map(|leak| leak.secret.value));
    }
    added.retain(|leak| seen.insert(leak.secret.value.clone()));
    added
}

/// The secrets in the lines that start with `mark`. A file's lines are searched together, as a private key has several.
fn in_lines(patch: &[u8], mark: u8, secrets: &Secrets) -> Vec<Leak> {
    let mut leaks = Vec::new();
    let mut lines = patch.split_inclusive(|&byte| byte == b'\n').peekable();
    while let Some(header) = lines.next() {
        let Some(name) = header.strip_prefix(b"+++ ") else { continue };
        let name = String::from_utf8_lossy(name);
        let file = PathBuf::from(name.trim_end().trim_matches('"').strip_prefix("b/").unwrap_or_default());
        let mut content = String::new();
        while let Some(line) = lines.next_if(|line| !line.starts_with(b"diff --git ")) {
            if line[0] == mark {
                content += &String::from_utf8_lossy(&line[1..]);
            }
        }
        let found = secrets.find(&content, is_source(&file));
        leaks.extend(found.into_iter().map(|secret| Leak { file: file.clone(), secret }));
    }
    leaks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaints(lines: &str) -> Vec<String> {
        let patch =
            format!("diff --git a/my app.py b/my app.py\n--- a/my app.py\t\n+++ b/my app.py\t\n@@ -1 +1 @@\n{lines}\n");
        leaks(patch.as_bytes(), &Secrets::default()).iter().map(Leak::why).collect()
    }

    #[test]
    fn a_refusal_names_the_file_and_the_kind_but_not_the_value() {
        let why = complaints("+password = 'tr0ub4dor'").concat();
        assert!(why.contains("a password or key in my app.py") && !why.contains("tr0ub4dor"), "{why}");
    }

    #[test]
    fn a_secret_that_only_moves_is_no_leak() {
        assert!(complaints("-password = 'tr0ub4dor'\n+    password = 'tr0ub4dor'").is_empty());
    }

    #[test]
    fn a_line_that_looks_like_a_header_hides_nothing() {
        assert_eq!(complaints("+++ password = 'tr0ub4dor'").len(), 1);
    }
}
