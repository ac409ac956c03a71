//! Knows a test file by the names that test runners look for.

use std::path::Path;

use crate::file_names::{extension, file_name, folder};
use crate::text;

const TEST_FOLDERS: &str = "test tests testdata __tests__ __snapshots__";

/// Whether all of a file serves the tests. The path is from the project's folder.
pub fn is_test_file(path: &Path) -> bool {
    let name = file_name(path);
    let is_in_test_folder = folder(path).iter().any(|name| text::lists(TEST_FOLDERS, &name.to_string_lossy()));
    match extension(path) {
        _ if name.starts_with("README") => false,
        _ if is_in_test_folder || name == "conftest.py" => true,
        // Only its contents tell `test_sort.py` from `test_time_augmentation.py`.
        "py" | "rs" => name == "tests.rs",
        "md" | "rst" => false,
        _ => is_named_like_a_test(path),
    }
}

pub fn is_named_like_a_test(path: &Path) -> bool {
    let name = file_name(path);
    ["test_", "test.", "tests."].iter().any(|start| name.starts_with(start))
        || ["_test.", "_tests.", ".test.", ".spec.", "_spec.rb", "Test.", "Tests."].iter().any(|end| name.contains(end))
}

/// Whether tests can stand between the other code in such a file.
pub fn may_hold_tests(path: &Path) -> bool {
    ["py", "rs"].contains(&extension(path))
}
