//! Reads timings that are worded as a sentence, with no `=` or header to say what the number is.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::mention::{Mention, Row};
use super::quantity::{self, Quantity};
use crate::text::pattern;

/// Each has a `result`, and the `name` of the benchmark if it has one.
const RESULTS: [&str; 2] = [
    // benchmark.js: parse x 1,204,332 ops/sec ±0.52% (94 runs sampled)
    r"^\s*(?<name>\S.*?) +x +(?<result>[0-9][0-9,.]* ops/sec) +(?:±|\+/-)",
    // timeit: 1000 loops, best of 5: 884 nsec per loop
    r"^[0-9]+ loops?, best of [0-9]+: (?<result>\S+ \S+) per loop",
];

/// `None` for any other line.
pub fn read(line: &str) -> Option<Vec<Mention>> {
    static FORMS: LazyLock<[Regex; 2]> = LazyLock::new(|| RESULTS.map(pattern));
    FORMS.iter().find_map(|form| form.captures(line)).and_then(result).or_else(|| process_times(line))
}

fn result(found: Captures) -> Option<Vec<Mention>> {
    let (quantity, _) = quantity::leading_with_thousands(&found["result"])?;
    let mention = match found.name("name") {
        Some(name) => Mention::new(&[name.as_str()], "ops/sec", Some(quantity)),
        None => Mention::new(&["timeit"], "time", Some(quantity)),
    };
    Some(vec![mention.result(Row::default())])
}

/// BSD's `time` puts each name after its seconds.
fn process_times(line: &str) -> Option<Vec<Mention>> {
    static TIMES: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9.]+) real\s+([0-9.]+) user\s+([0-9.]+) sys$"));
    let (_, seconds) = TIMES.captures(line)?.extract::<3>();
    let mention = |(name, seconds): (&str, &str)| {
        Mention::without_subject(name, seconds.parse().ok().map(|value| Quantity { value, unit: "s".into() }))
    };
    Some(["real", "user", "sys"].into_iter().zip(seconds).map(mention).collect())
}
