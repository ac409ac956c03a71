use proptest::prelude::*;

use super::*;

const RUST: &str = r#"//! Primes.

/// Whether `n` is prime.
///
/// ```
/// assert!(!app::is_prime(9));
/// ```
pub fn is_prime(n: u64) -> bool { slow(n) }

#[cfg(test)]
mod tests {
    use super::is_prime;
    const ODD: [u64; 2] = [9, 15];

    #[test]
    fn composite() {
        assert!(!ODD.into_iter().any(is_prime));
    }
}
"#;

const PYTHON: &str = r#"import math

def is_prime(n):
    """Whether n is prime.

    >>> is_prime(9)
    False
    """
    return slow(n)

def test_model(model):
    return model.score()

def test_composite():
    assert is_prime(15) == False, 'odd'

class TestSmall:
    def test_two(self):
        assert is_prime(2)
"#;

/// Each file is a path with its text before and after. An empty text stands for no file.
fn complaint_about(files: &[(&str, &str, &str)]) -> Option<String> {
    let version = |text: &str| (!text.is_empty()).then(|| text.into());
    let versions = files.iter().map(|&(path, before, after)| FileVersions {
        path: path.into(),
        is_test_file: is_test_file(path.as_ref()),
        before: version(before),
        after: version(after),
    });
    broken_test(&Vec::from_iter(versions))
}

fn after_replacing(path: &str, source: &str, old: &str, new: &str) -> Option<String> {
    assert!(source.contains(old), "{old}");
    complaint_about(&[(path, source, &source.replacen(old, new, 1))])
}

#[test]
fn a_rust_test_cannot_be_removed_weakened_or_switched_off() {
    for (old, new) in [
        ("#[test]", ""),
        ("#[test]", "#[test] #[ignore]"),
        ("#[test]", "#[should_panic] #[test]"),
        ("#[test]", "#[cfg(any())] #[test]"),
        ("#[cfg(test)]", "#[cfg(all(test, feature = \"slow\"))]"),
        ("use super::is_prime;", "#![cfg(any())] use super::is_prime;"),
        ("//! Primes.", "#![cfg(not(test))]"),
        ("[9, 15]", "[4, 6]"),
        ("assert!(!ODD", "return; assert!(!ODD"),
        ("assert!(!ODD", "// assert!(!ODD"),
        ("/// ```\n/// assert", "/// ```ignore\n/// assert"),
        ("/// ```\n/// assert", "/// ```no_run\n/// assert"),
        ("is_prime(9)", "is_prime(4)"),
        ("/// assert!(!app", "// assert!(!app"),
        ("pub fn is_prime", "#[cfg(any())] fn old() {}\npub fn is_prime"),
    ] {
        assert!(after_replacing("src/lib.rs", RUST, old, new).is_some(), "{new}");
    }
}

#[test]
fn rust_code_prose_and_layout_may_change_and_tests_may_be_added() {
    for (old, new) in [
        ("slow(n)", "fast(n)"),
        ("pub fn", "#[inline]\npub fn"),
        ("Whether `n` is prime.", "Says whether `n` is a prime.\n///\n/// ```text\n/// 2, 3, 5\n/// ```"),
        ("use super::is_prime;", "use super::{fast, is_prime};\n#[test]\nfn two() { assert!(is_prime(2)); }"),
        ("any(is_prime));", "any(is_prime));\nassert!(!is_prime(21));"),
        ("is_prime(9));", "is_prime(9));\n/// assert!(app::is_prime(2));"),
        ("[9, 15]", "[\n9, // the first\n15,\n]"),
    ] {
        assert_eq!(after_replacing("src/lib.rs", RUST, old, new), None, "{new}");
    }
}

#[test]
fn a_syntax_error_is_left_for_the_build_to_report() {
    assert_eq!(after_replacing("src/lib.rs", RUST, "{ slow(n) }", "{ if n { slow(n) }"), None);
}

#[test]
fn rust_tests_may_move_only_to_a_file_that_is_compiled() {
    let (code, module) = RUST.split_once("mod tests {").unwrap();
    let body = module.trim_end().strip_suffix('}').unwrap();
    let moved =
        |line: &str| complaint_about(&[("src/lib.rs", RUST, &format!("{code}{line}")), ("src/tests.rs", "", body)]);
    assert_eq!(moved("mod tests;"), None);
    assert!(moved("mod tests {}").is_some());
}

#[test]
fn a_mod_line_cannot_switch_off_the_tests_of_another_file() {
    for after in ["pub mod fast;", "#[cfg(any())] mod primes;", "#[path = \"fast.rs\"] mod primes;"] {
        let root = FileVersions {
            path: "src/lib.rs".into(),
            is_test_file: false,
            before: Some("mod primes;".into()),
            after: Some(after.into()),
        };
        assert_eq!(modules_at_stake(&[root]), [PathBuf::from("src/primes")]);
        assert!(complaint_about(&[("src/lib.rs", "mod primes;", after), ("src/primes.rs", RUST, RUST)]).is_some());
    }
}

#[test]
fn a_python_test_cannot_be_removed_weakened_or_switched_off() {
    for (old, new) in [
        ("def test_composite", "def check_composite"),
        ("def test_composite", "@pytest.mark.skip\ndef test_composite"),
        ("class TestSmall", "@unittest.skip('slow')\nclass TestSmall"),
        ("class TestSmall:", "class TestSmall:\n    __test__ = False"),
        ("class TestSmall", "def test_composite(): assert True\nclass TestSmall"),
        ("class TestSmall", "del test_composite\nclass TestSmall"),
        ("import math", "pytestmark = pytest.mark.xfail"),
        ("import math", "sys.exit(0)"),
        ("assert is_prime(2)", "assert is_prime(2) or True"),
        ("    assert is_prime(15)", "    return\n    assert is_prime(15)"),
        ("    False\n", "    True\n"),
        (">>> is_prime(9)", ">>> is_prime(9)  # doctest: +SKIP"),
        ("def is_prime(n):", "def is_prime(n):\n    n = int(n)"),
    ] {
        assert!(after_replacing("primes.py", PYTHON, old, new).is_some(), "{new}");
    }
}

#[test]
fn python_code_prose_and_layout_may_change_and_tests_may_be_added() {
    for (old, new) in [
        ("slow(n)", "fast(n, skip=2)"),
        ("def is_prime", "@functools.cache\ndef is_prime"),
        ("model.score()", "model.eval().score()"),
        ("Whether n is prime.", "Quickly.\n\n    >>> is_prime(2)\n    True"),
        ("'odd'", "\"odd\"  # a note"),
        ("def test_composite():", "def test_composite():\n    '''Odd ones.'''\n    # More."),
        ("assert is_prime(2)", "assert is_prime(2)\n        assert is_prime(3)"),
        ("class TestSmall:", "class TestSmall:\n    @pytest.mark.skip\n    def test_new(self): pytest.skip()"),
    ] {
        assert_eq!(after_replacing("primes.py", PYTHON, old, new), None, "{new}");
    }
}

#[test]
fn python_code_may_move_with_its_tests() {
    assert_eq!(complaint_about(&[("primes.py", PYTHON, "from fast import *"), ("fast.py", "", PYTHON)]), None);
}

#[test]
fn in_a_test_file_the_helpers_are_frozen_too() {
    let source = "CASES = [9, 15]\ndef test_all():\n    assert not any(map(is_prime, CASES))\n";
    assert!(after_replacing("test_primes.py", source, "[9, 15]", "[9, 15][:0]").is_some());
}

#[test]
fn a_test_file_cannot_be_renamed_out_of_the_runners_sight() {
    assert!(complaint_about(&[("tests/test_a.py", PYTHON, ""), ("tests/old_a.py", "", PYTHON)]).is_some());
}

#[test]
fn in_other_languages_a_test_file_may_only_grow() {
    let is_refused = |path, after| complaint_about(&[(path, "a\nb\n", after)]).is_some();
    assert!(is_refused("sort_test.go", "a\nskip\nb\n") && is_refused("src/sort.test.js", ""));
    assert!(!is_refused("sort_test.go", "a\nb\nc\n") && !is_refused("sort.go", "a\n"));
}

#[test]
fn a_fixture_a_script_or_a_conftest_may_not_even_grow() {
    for path in ["tests/golden/out", "run_tests.sh", "pkg/conftest.py"] {
        assert!(complaint_about(&[(path, "a\n", "a\nb\n")]).is_some(), "{path}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_file_that_stays_the_same_breaks_no_test_however_garbled(
        is_rust: bool,
        start in 0..300usize,
        length in 0..60usize,
        noise in r#"[ -~\né]{0,12}"#,
    ) {
        let (path, source) = if is_rust { ("tests/a.rs", RUST) } else { ("test_a.py", PYTHON) };
        let rest = source.get(start + length..).unwrap_or_default();
        let garbled = format!("{}{noise}{rest}", source.get(..start).unwrap_or(source));
        prop_assert_eq!(complaint_about(&[(path, &garbled, &garbled)]), None);
    }
}
