//! Reads a file that the user named.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::error::refuse;

/// `what` names its role, such as "rubric".
pub fn read(what: &str, path: &Path, most_kilobytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let limit = most_kilobytes * 1000;
    match std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > limit => {
            refuse!("the {what} {} is over the limit of {most_kilobytes} kB. Shorten it", path.display())
        }
        Ok(_) => Ok(maze_core::encoding::decode(&bytes).0.into_owned()),
        Err(error) => refuse!("cannot read the {what} {} ({error}). Check the path", path.display()),
    }
}
