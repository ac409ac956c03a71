//! YAML, for the files that people edit and commit.

use serde::de::DeserializeOwned;

use crate::text;

/// The error is one line, and names the place.
pub fn parse<T: DeserializeOwned>(source: &str) -> Result<T, String> {
    serde_norway::from_str(source).map_err(|error| text::clip(&text::one_line(&error.to_string()), 300))
}
