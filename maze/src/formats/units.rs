//! Converts between units. Tools that pick a unit to suit each number print `900ms`, then `1.2s`.

use crate::model::metric::Direction;
use crate::text::{lists, round_to_significant};

const RATE_WORDS: &str = "ops qps rps tps fps hz";
const MULTIPLES: [(&str, f64); 9] = [
    ("Ki", 1024.0),
    ("Mi", 1024.0 * 1024.0),
    ("Gi", 1024.0 * 1024.0 * 1024.0),
    ("Ti", 1024.0 * 1024.0 * 1024.0 * 1024.0),
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
];

/// `None` when the two units do not measure the same thing, as far as their names show.
pub fn convert(value: f64, from: &str, to: &str) -> Option<f64> {
    if from == to {
        return Some(value);
    }
    let [(from, per_from), (to, per_to)] = [from, to].map(|unit| unit.split_once('/').unwrap_or((unit, "")));
    let converted = value * ratio(from, to)? / ratio(per_from, per_to)?;
    // 1.1 s is 1100 ms, and not a hair more.
    Some(round_to_significant(converted, 15))
}

/// Whether a word is a unit of time or size, or a rate, rather than a remark.
pub fn is_known(word: &str) -> bool {
    let is_rate = word.split_once('/').is_some_and(|(_, per)| seconds(per).is_some());
    is_rate || seconds(word).is_some() || ratio(word, "B").is_some()
}

/// Whether a unit is one of time, or a rate.
pub fn involves_time(unit: &str) -> bool {
    // A bare `m` is as likely to be metres.
    unit != "m" && unit.split('/').any(|part| seconds(part).is_some())
}

/// Whether a unit says how long something takes, or how often it is done in a given time.
pub fn is_time_or_rate(unit: &str) -> bool {
    involves_time(unit) && direction_of(unit).is_some()
}

/// Converts between any two times or rates, as if both counted the same things: 500 `ops/s` is 2 `ms`.
pub fn convert_timing(value: f64, from: &str, to: &str) -> Option<f64> {
    convert(value, from, to).or_else(|| {
        let ratio = seconds_each(value, from)? / seconds_each(1.0, to)?;
        Some(if direction_of(to)? == Direction::Higher { ratio.recip() } else { ratio })
    })
}

fn seconds_each(value: f64, unit: &str) -> Option<f64> {
    let (amount, per) = unit.split_once('/').unwrap_or((unit, ""));
    let Some(period) = seconds(per) else { return Some(value * seconds(amount)?) };
    // The `T` of `Tokens/s` is no multiple.
    let multiple = ["", "B", "ops", "items", "elem"].into_iter().find_map(|base| ratio(amount, base));
    Some(period / (value * multiple.unwrap_or(1.0)))
}

/// The unit of time or rate that a name ends in, as `parse_ms` and `rows_per_s` do.
pub fn implied_by(name: &str) -> Option<&str> {
    let mut words = name.rsplit(['_', '-', '.', '/']);
    let last = words.next()?;
    let before = words.next().unwrap_or_default();
    let is_second = seconds(last) == Some(1.0);
    let is_divided = before == "per" || lists(RATE_WORDS, before) || name.ends_with(&format!("/{last}"));
    if lists(RATE_WORDS, last) || (is_second && is_divided) {
        return Some("ops/s");
    }
    // `min`, `m` and `h` have other meanings in a name.
    seconds(last).filter(|&length| length <= 1.0 && !is_divided).map(|_| last)
}

/// Less time and fewer bytes are better, and so is more of anything in a second.
pub fn direction_of(unit: &str) -> Option<Direction> {
    match unit.split_once('/').unwrap_or((unit, "")) {
        (_, per) if seconds(per).is_some() => Some(Direction::Higher),
        (amount, _) => (involves_time(amount) || ratio(amount, "B").is_some()).then_some(Direction::Lower),
    }
}

/// A name for a number that has only a unit.
pub fn what_it_measures(unit: &str) -> &'static str {
    match direction_of(unit) {
        Some(Direction::Higher) => "rate",
        Some(Direction::Lower) if involves_time(unit) => "time",
        Some(Direction::Lower) => "size",
        None => "value",
    }
}

/// The seconds in a time of several parts, such as `2m10s` or `1:55`.
pub fn clock_seconds(text: &str) -> Option<f64> {
    if text.contains(':') {
        let part = |part: &str| part.parse::<f64>().ok().filter(|part| (0.0..1e6).contains(part));
        return text.splitn(3, ':').try_fold(0.0, |seconds, next| Some(seconds * 60.0 + part(next)?));
    }
    let is_clock = text.chars().all(|c| c.is_ascii_digit() || "hms. ".contains(c));
    humantime::parse_duration(text).ok().filter(|_| is_clock).map(|time| time.as_secs_f64())
}

fn ratio(from: &str, to: &str) -> Option<f64> {
    if let Some((from, to)) = seconds(from).zip(seconds(to)) {
        return Some(from / to);
    }
    readings(from).find_map(|(scale, base)| readings(to).find(|(_, other)| *other == base).map(|(to, _)| scale / to))
}

fn seconds(unit: &str) -> Option<f64> {
    Some(match unit {
        "ps" => 1e-12,
        "ns" | "nsec" => 1e-9,
        "us" | "µs" | "μs" | "usec" => 1e-6,
        "ms" | "msec" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3600.0,
        _ => return None,
    })
}

/// The unit as it stands, then as a multiple of a smaller one.
fn readings(unit: &str) -> impl Iterator<Item = (f64, String)> {
    let multiples = MULTIPLES.into_iter().filter_map(|(prefix, scale)| Some((scale, unit.strip_prefix(prefix)?)));
    std::iter::once((1.0, unit)).chain(multiples).map(|(scale, base)| {
        let base = base.to_lowercase();
        let singular = base.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(&base);
        (scale, if singular == "byte" { "b" } else { singular }.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_sizes_counts_and_rates_are_converted() {
        for (value, from, to, expected) in [
            (1.1, "s", "ms", 1100.0),
            (900.0, "KB", "MB", 0.9),
            (2.0, "KiB", "bytes", 2048.0),
            (1.2, "k", "", 1200.0),
            (1.5, "GB/s", "MB/s", 1500.0),
            (2.0, "Mops/s", "kops/ms", 2.0),
            (1.0, "error", "errors", 1.0),
        ] {
            assert_eq!(convert(value, from, to), Some(expected), "{from} to {to}");
        }
    }

    #[test]
    fn any_timing_converts_to_any_other() {
        for (value, from, to, expected) in [
            (500.0, "ops/s", "ms", 2.0),
            (2.0, "ms", "ops/sec", 500.0),
            (3.0, "µs", "ns/op", 3000.0),
            (2.0, "Kops/s", "us/iter", 500.0),
            (4.0, "Tokens/s", "s", 0.25),
        ] {
            assert!((convert_timing(value, from, to).unwrap() / expected - 1.0).abs() < 1e-12, "{from} to {to}");
        }
    }

    #[test]
    fn a_name_may_end_in_its_unit() {
        let implied = ["parse_ms", "rows_per_s", "read_qps", "MB/s", "loss_min", "rows_per_ms"].map(implied_by);
        assert_eq!(implied, [Some("ms"), Some("ops/s"), Some("ops/s"), Some("ops/s"), None, None]);
    }

    #[test]
    fn unlike_units_are_not_converted() {
        for (from, to) in [("ms", ""), ("s", ""), ("%", ""), ("MB", "ms"), ("s/it", "it/s")] {
            assert_eq!(convert(1.0, from, to), None, "{from} to {to}");
        }
    }

    #[test]
    fn clock_times_are_seconds() {
        let read = ["2m10s", "0m1.5s", "1:55", "1:00:01.5", "1,200", "3days", "1:x"].map(clock_seconds);
        assert_eq!(read, [Some(130.0), Some(1.5), Some(115.0), Some(3601.5), None, None, None]);
    }
}
