//! YAML, for the files that people edit and commit.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::text;

/// The error is one line, and names the place.
pub fn parse<T: DeserializeOwned>(source: &str) -> Result<T, String> {
    serde_norway::from_str(source).map_err(|error| text::clip(&text::one_line(&error.to_string()), 300))
}

pub fn write(value: &impl Serialize) -> Result<String, String> {
    serde_norway::to_string(value).map_err(|error| error.to_string())
}
