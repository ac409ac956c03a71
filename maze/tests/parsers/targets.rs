//! Each function takes any bytes, and panics only on a fault in a parser. `.ci/fuzz` drives them with libFuzzer.

use maze_core::formats::edits::{self, Files};
use maze_core::formats::log::{self, Hints};
use maze_core::formats::output::{Pattern, Scanner, Stream};
use maze_core::guards::{self, Patch, RunReport};
use maze_core::model::event::UsualOutput;
use maze_core::model::experiment::Experiment;
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::model::metric::{Direction, WALL_SECONDS};
use maze_core::tune::{self, Space};

pub fn log(bytes: &[u8]) {
    for hints in [Hints::default(), Hints { metric: Some("loss".into()), direction: Some(Direction::Lower) }] {
        let Some(layout) = log::read(bytes, &hints).ok().and_then(|reading| reading.layout) else { continue };
        let description = String::from_utf8_lossy(&bytes[..bytes.len().min(40)]).into();
        layout.read_appended(
            &layout.render(&Experiment { description, value: Some(0.5), ..Experiment::default() }, bytes),
        );
    }
}

pub fn output(bytes: &[u8]) {
    for stream in [Stream::Stdout, Stream::Stderr] {
        let mut scanner = Scanner::new("loss", []);
        scanner.lines(&String::from_utf8_lossy(bytes), stream);
        scanner.lines("METRIC loss=7\n", Stream::Stdout);
        assert_eq!(scanner.finish().metrics["loss"], 7.0, "nothing printed earlier may hide the last declaration");
    }
    let read = |name: &str, pattern| {
        let mut scanner = Scanner::new(name, []).with_pattern(pattern);
        scanner.lines(&String::from_utf8_lossy(bytes), Stream::Stdout);
        let record = Measurement { purpose: Purpose::Baseline, ..Measurement::default() };
        let mut report = RunReport { record, reading: scanner.finish(), ..RunReport::default() };
        (report.reading.offers(), report.read(name, &mut UsualOutput::default()).ok().map(|sample| sample.value.0))
    };
    let first_line =
        String::from_utf8_lossy(bytes).lines().next().map(|line| line.chars().take(24).collect::<String>());
    read("loss", first_line.filter(|line| !line.contains('{')).and_then(|line| Pattern::new(&line).ok()));
    for offer in read("", None).0.iter().filter(|offer| offer.value.abs() < 1e300).take(3) {
        if let Some(name) = offer.name.as_ref().filter(|name| *name != WALL_SECONDS) {
            assert_eq!(read(name, None).1, Some(offer.value), "the name {name} must read what it was offered for");
        }
    }
}

pub fn knobs(bytes: &[u8]) {
    let Ok(space) = Space::parse(&[("f".into(), String::from_utf8_lossy(bytes).into())]) else { return };
    let Some(proposal) = tune::propose(&space, "hyperparameters", &[], 0.0, 1) else { return };
    // A line with unbalanced quotes may be refused once it is edited, but it must never be misread.
    if let Ok(edited) = Space::parse(&space.apply(&proposal.config)) {
        assert_eq!(edited.current(), proposal.config);
    }
}

pub fn edits(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let files = Files::from([("a.py".into(), "x = 1\n  y = 2\n".into()), ("b/c.txt".into(), "é\r\né\r\n".into())]);
    let edited = edits::apply(&text, &files).unwrap_or_default();
    assert!(edited.is_empty() || text.contains("<<<"), "only a block may change a file");
    if let Ok(patch) = Patch::parse(bytes) {
        guards::only_reseeds(&patch);
    }
}
