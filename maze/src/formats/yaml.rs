//! YAML, for the files that people edit and commit.

use std::mem::MaybeUninit;

use serde::Serialize;
use serde::de::DeserializeOwned;
use unsafe_libyaml_norway as unsafe_libyaml;

use crate::text;

const MAX_DEPTH: usize = 32;

/// The error is one line, and names the place.
pub fn parse<T: DeserializeOwned>(source: &str) -> Result<T, String> {
    if is_too_deep(source) {
        return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
    }
    serde_norway::from_str(source).map_err(|error| text::clip(&text::one_line(&error.to_string()), 300))
}

pub fn write(value: &impl Serialize) -> Result<String, String> {
    serde_norway::to_string(value).map_err(|error| error.to_string())
}

/// serde_norway parses a whole document before it looks at the depth, in a time that grows with the square of that.
/// So its parser is first run alone, and stopped early. Counting brackets would mistake those in text for nesting.
fn is_too_deep(source: &str) -> bool {
    let (mut parser, mut event, mut depth) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
    let (parser, event) = (parser.as_mut_ptr(), event.as_mut_ptr());
    // SAFETY: the parser and each event are read only after libyaml has filled them, never move, and are freed once.
    // `source` outlives the parser.
    unsafe {
        if unsafe_libyaml::yaml_parser_initialize(parser).fail {
            return false;
        }
        unsafe_libyaml::yaml_parser_set_encoding(parser, unsafe_libyaml::YAML_UTF8_ENCODING);
        unsafe_libyaml::yaml_parser_set_input_string(parser, source.as_ptr(), source.len() as u64);
        while depth <= MAX_DEPTH && unsafe_libyaml::yaml_parser_parse(parser, event).ok {
            let kind = (*event).type_;
            unsafe_libyaml::yaml_event_delete(event);
            match kind {
                unsafe_libyaml::YAML_SEQUENCE_START_EVENT | unsafe_libyaml::YAML_MAPPING_START_EVENT => depth += 1,
                unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => depth -= 1,
                unsafe_libyaml::YAML_STREAM_END_EVENT => break,
                _ => {}
            }
        }
        unsafe_libyaml::yaml_parser_delete(parser);
    }
    depth > MAX_DEPTH
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn deep_nesting_is_refused_and_brackets_in_text_are_not() {
        for level in ["[", "{a: ", "[']',", "- ", "? ", "[ # ]\n"] {
            let refusal = parse::<Value>(&level.repeat(1_000_000)).unwrap_err();
            assert!(refusal.contains("levels deep"), "{level}: {refusal}");
        }
        let texts = vec![format!("a {}", "[{".repeat(100)); 100];
        assert_eq!(parse::<Vec<String>>(&write(&texts).unwrap()).unwrap(), texts);
    }
}
