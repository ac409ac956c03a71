//! Which of the numbers that a benchmark printed could be its metric.

use maze_core::formats::output::Offer;
use maze_core::guards::RunReport;
use maze_core::model::metric::WALL_SECONDS;

const MOST_CHOICES: usize = 30;
/// Numbers that describe a run, and are never its result.
const NOT_RESULTS: [&str; 14] = [
    "epoch",
    "step",
    "iter",
    "iteration",
    "lr",
    "learning",
    "seed",
    "row",
    "n",
    "sample",
    "batch",
    "run",
    "train",
    "training",
];

/// The numbers that a run printed and that could be its result, and last its own duration.
pub fn choices(report: &RunReport) -> Vec<Offer> {
    let mut offers = report.reading.offers();
    if offers.iter().any(|offer| offer.is_headline) {
        offers.retain(|offer| offer.is_headline);
    }
    let name = Some(WALL_SECONDS.into());
    let value = (report.record.seconds * 1e3).round() / 1e3;
    offers.retain(|offer| offer.name != name);
    offers.truncate(MOST_CHOICES);
    offers.into_iter().chain([Offer { name, value, unit: "s".into(), is_headline: false }]).collect()
}

/// The one of the [`choices`] that is left when counters and training scores are set aside, if only one is.
pub fn obvious(choices: &[Offer]) -> Option<&Offer> {
    let (duration, printed) = choices.split_last()?;
    let name = |offer: &Offer| offer.name.clone().unwrap_or_default().to_lowercase();
    let is_result = |offer: &&Offer| {
        let own = name(offer);
        let first_word = own.trim_start_matches('.').split(['_', '-', '.', '/']).next().unwrap_or_default();
        let has_validation_twin =
            printed.iter().any(|other| ["val_", "eval_"].iter().any(|start| name(other) == format!("{start}{own}")));
        let is_counter =
            NOT_RESULTS.contains(&first_word.strip_suffix('s').unwrap_or(first_word)) && offer.unit.is_empty();
        let is_part_of_real_time =
            ["user", "sys"].contains(&&own[..]) && printed.iter().any(|other| name(other) == "real");
        !has_validation_twin && !is_counter && !is_part_of_real_time
    };
    match Vec::from_iter(printed.iter().filter(is_result))[..] {
        [] if printed.is_empty() => Some(duration),
        [only] => only.name.is_some().then_some(only),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use maze_core::formats::output::{Scanner, Stream};

    use super::*;

    #[test]
    fn a_metric_is_proposed_only_when_no_other_could_be_meant() {
        for (output, expected) in [
            ("", Some("wall_s")),
            ("48213 bytes", Some("size")),
            ("epoch=3 lr=0.1 train_loss=0.2 val_loss=0.3", Some("val_loss")),
            ("loss: 0.2 - val_loss: 0.3", Some("val_loss")),
            ("METRIC mae=0.4 rows=500\nother: 3", Some("mae")),
            ("goos: linux\nBenchmarkSort-8  460000  1520 ns/op  64 B/op", Some("BenchmarkSort")),
            ("METRIC score=5 time_s=3", None),
            ("val_loss=0.3 val_accuracy=0.9", None),
            ("        0.52 real         0.40 user         0.10 sys", Some("real")),
            ("3\n4", None),
        ] {
            let mut scanner = Scanner::new("", []);
            scanner.lines(output, Stream::Stdout);
            let choices = choices(&RunReport { reading: scanner.finish(), ..RunReport::default() });
            assert_eq!(obvious(&choices).and_then(|offer| offer.name.as_deref()), expected, "{output}");
        }
    }
}
