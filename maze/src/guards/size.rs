//! The limit on a whole change. Anything larger is generated, and nobody could review it.

use std::path::PathBuf;

/// The total size of the files that a change adds or modifies, each counted whole.
const MOST_BYTES: u64 = 10_000_000;
const MOST_FILES: usize = 2_000;
pub(super) const LIMIT_IN_WORDS: &str = "10 MB and 2,000 files";

/// A patch also holds what was removed, which the files' sizes do not show. One over this is not read to its end.
pub const MOST_PATCH_BYTES: u64 = 4 * MOST_BYTES;

/// Splits a change's files, each with its size, into those that fit and those that do not. The latter are the largest.
pub fn split_at_limit(mut files: Vec<(PathBuf, u64)>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    files.sort_by_key(|(_, bytes)| *bytes);
    let mut fitting = Vec::new();
    let mut oversized = Vec::new();
    let mut total: u64 = 0;
    for (path, bytes) in files {
        total = total.saturating_add(bytes);
        if total <= MOST_BYTES && fitting.len() < MOST_FILES {
            fitting.push(path);
        } else {
            oversized.push(path);
        }
    }
    fitting.sort();
    oversized.reverse();
    (fitting, oversized)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn numbered(sizes: &[u64]) -> Vec<(PathBuf, u64)> {
        sizes.iter().enumerate().map(|(number, bytes)| (number.to_string().into(), *bytes)).collect()
    }

    #[test]
    fn empty_files_count_too() {
        assert_eq!(split_at_limit(numbered(&[0; MOST_FILES + 3])).1.len(), 3);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn files_are_left_out_exactly_when_their_sum_is_over_the_limit(
            sizes in prop::collection::vec(0..MOST_BYTES / 2, 0..9),
        ) {
            let (fitting, oversized) = split_at_limit(numbered(&sizes));
            prop_assert_eq!(oversized.is_empty(), sizes.iter().sum::<u64>() <= MOST_BYTES);
            prop_assert_eq!(fitting.len() + oversized.len(), sizes.len());
        }
    }
}
