//! The forms that values take in `maze.toml`, and messages for the ones that are wrong.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use maze_core::formats::complaints::in_users_words;
use maze_core::formats::output::as_metric_name;
use maze_core::knowledge::categories::CategorySet;
use maze_core::text;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const MOST_MEGABYTES: u64 = 1_000_000_000;
const LONGEST_DURATION: Duration = Duration::from_secs(366 * 24 * 3600);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

pub fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(match Strings::deserialize(from)? {
        Strings::One(one) => vec![one],
        Strings::Many(many) => many,
    })
}

/// A list is joined by commas, so that the metric has one name wherever that goes.
pub fn metric_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Some(Vec::from_iter(one_or_many(from)?.iter().map(|name| as_metric_name(name))).join(",")))
}

pub fn words_or_numbers<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let items = match toml::Value::deserialize(from)? {
        toml::Value::Array(items) => items,
        one => vec![one],
    };
    let words = |item: toml::Value| match item {
        toml::Value::String(list) => Ok(list.split(',').map(|word| word.trim().to_owned()).collect()),
        toml::Value::Integer(number) => Ok(vec![number.to_string()]),
        _ => Err(D::Error::custom("write it like [0, 1] or \"all\"")),
    };
    Ok(items.into_iter().map(words).collect::<Result<Vec<Vec<_>>, _>>()?.concat())
}

pub fn megabytes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let text = as_text(from)?;
    // Slurm reads G and GB as GiB, and so does maze.
    let in_binary_units = format!("{}iB", text.trim().trim_end_matches(['B', 'b', 'I', 'i']));
    let megabytes = in_binary_units.parse().ok().map(|size: ByteSize| size.as_u64() / bytesize::MIB);
    megabytes.filter(|megabytes| (1..MOST_MEGABYTES).contains(megabytes)).map(Some).ok_or_else(|| {
        D::Error::custom(format!("{text:?} is not an amount of memory. Write it like \"16G\" or \"500M\""))
    })
}

/// Paths below the project's folder, without `./` or a trailing slash.
pub fn inner_paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let normalise = |path: String| {
        let inner: PathBuf = Path::new(&path).components().filter(|part| *part != Component::CurDir).collect();
        let below = inner.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        if below && inner.file_name().is_some() {
            return Ok(inner.to_string_lossy().into_owned());
        }
        Err(D::Error::custom(format!(
            "{path:?} must be a relative path inside the project. A path outside it needs no entry"
        )))
    };
    one_or_many(from)?.into_iter().map(normalise).collect()
}

pub fn categories<'de, D: Deserializer<'de>>(from: D) -> Result<Option<CategorySet>, D::Error> {
    let set = match Strings::deserialize(from)? {
        Strings::One(name) => name.parse(),
        Strings::Many(names) => CategorySet::custom(names.iter().map(String::as_str)),
    };
    set.map(Some).map_err(D::Error::custom)
}

/// As a share. A bare number is refused, since 5 could mean either.
pub fn percentage<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let text = as_text(from)?;
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let share = percent.filter(|percent| percent.is_finite() && *percent >= 0.0).map(|percent| percent / 100.0);
    share.map(Some).ok_or_else(|| D::Error::custom(format!("{text:?} is not a percentage. Write it like \"10%\"")))
}

pub fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&as_text(from)?).map(Some).map_err(D::Error::custom)
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST_DURATION)
        .ok_or_else(|| {
            format!("{text:?} is not a length of time up to a year. Write it like \"90s\", \"10m\" or \"8h\"")
        })
}

/// Names the line, and for an unknown key or word, the nearest known one.
pub fn explain(source: &str, error: &toml::de::Error) -> String {
    let start = error.span().map_or(0, |span| span.start);
    let number = source.as_bytes().iter().take(start).filter(|&&byte| byte == b'\n').count();
    let line_as_saved = source.lines().nth(number).unwrap_or_default();
    let line = text::clip(&text::one_line(line_as_saved), 100);
    let message = in_users_words(&text::one_line(error.message()));
    let mut names = message.split('`').skip(1).step_by(2);
    let nearest = names.next().filter(|_| message.starts_with("unknown ")).and_then(|given| {
        let scored = names.map(|known| (strsim::jaro_winkler(&given.to_lowercase(), known), known));
        scored.filter(|(likeness, _)| *likeness > 0.7).max_by(|a, b| a.0.total_cmp(&b.0))
    });
    let hint = match nearest {
        Some((_, known)) => format!("\nDid you mean `{known}`?"),
        None if line.contains(['“', '”', '‘', '’']) => "\nReplace the curly quotes with straight ones.".into(),
        None if line_as_saved.contains('\u{a0}') => "\nReplace the no-break space in it with an ordinary one.".into(),
        None => String::new(),
    };
    format!("{} line {}: {message}\n    {line}{hint}", super::FILE_NAME, number + 1)
}

fn as_text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(from)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    })
}
