//! YAML, for the files that people edit and commit. The library limits nesting and the expansion of aliases.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::complaints::in_users_words;
use crate::text;

/// The error is one line, and names the place.
pub fn parse<T: DeserializeOwned>(source: &str) -> Result<T, String> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(source, options)
        .map_err(|error| text::clip(&text::one_line(&in_users_words(&error.to_string())), 300))
}

/// Each text stays on one line, which keeps the diffs of a committed file short.
pub fn write(value: &impl Serialize) -> Result<String, String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn deep_nesting_is_refused() {
        for level in ["[", "{a: ", "- ", "? "] {
            assert!(parse::<Value>(&level.repeat(100_000)).is_err(), "{level}");
        }
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let level = |number: usize| format!("a{number}: &a{number} [{}]\n", format!("*a{}, ", number - 1).repeat(9));
        let nested = |levels: usize| format!("a0: &a0 [x]\n{}", String::from_iter((1..=levels).map(level)));
        assert!(parse::<Value>(&nested(2)).is_ok());
        assert!(parse::<Value>(&nested(10)).is_err());
    }

    #[test]
    fn text_that_looks_like_something_else_stays_text() {
        let texts =
            json!(["no", "null", "~", "1_000", "0x1f", "1e3", ".inf", "a: b # c", " x", "a\nb", "[{".repeat(100)]);
        assert_eq!(parse::<Value>(&write(&texts).unwrap()).unwrap(), texts);
    }
}
