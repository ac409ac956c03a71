//! How large a change is.

use std::fmt;

use serde::Serialize;

use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Size {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{} -{} lines in {}", self.added, self.removed, text::count(self.files, "file"))
    }
}
