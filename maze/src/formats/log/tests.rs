use proptest::prelude::*;

use super::*;
use crate::model::experiment::{Reason, Status};

const CLEAN: &str = "commit\tloss\tstatus\tdescription\naaaaaaa\t0.75\tkeep\tstart\nbbbbbbb\t0\tcrash\t\"wide\nccccccc\t0.5\tkeep\tcafé net\n";
const JSONL: &str =
    "{\"type\":\"config\",\"metricName\":\"loss\",\"bestDirection\":\"lower\"}\n{\"metric\":2,\"status\":\"keep\"}\n";

fn plain(text: &str) -> Reading {
    read(text.as_bytes(), &Hints::default()).unwrap()
}

fn outcomes(reading: &Reading) -> Vec<(Option<f64>, Status)> {
    reading.rows.iter().map(|row| (row.experiment.value, row.experiment.status)).collect()
}

fn savings() -> Vec<Vec<u8>> {
    let texts = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace("0.75\tkeep", "０．７５\tｋｅｅｐ") + "Total\t1.25\t\t\n",
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\t', ","),
        CLEAN.replace('\t', ";").replace('.', ","),
        CLEAN.replace('\t', "   "),
        CLEAN.replace('\t', " "),
        CLEAN.replace('\t', "\\t"),
        CLEAN.replace("start\n", "start"),
        CLEAN.replace("0.5\t", "0.5\t\t"),
        CLEAN.replace("keep", "KEPT").replace("0.5", "0.5 ms"),
        format!(
            "Tuesday, second try\n\n# note\n{}",
            CLEAN.replace("\nccc", "\ncommit\tloss\tstatus\tdescription\nccc")
        ),
        CLEAN.lines().map(|line| format!("| {} |\n", line.replace('\t', " | "))).collect(),
    ];
    let wide = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let narrow = encoding_rs::WINDOWS_1252.encode(CLEAN).0.into_owned();
    texts.into_iter().map(String::into_bytes).chain([wide, narrow]).collect()
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    for bytes in savings() {
        let reading = read(&bytes, &Hints::default()).unwrap();
        let expected = [(Some(0.75), Status::Keep), (None, Status::Crash), (Some(0.5), Status::Keep)];
        assert_eq!(outcomes(&reading), expected, "{}", String::from_utf8_lossy(&bytes));
        assert_eq!(reading.rows[2].experiment.description, "café net");
    }
}

#[test]
fn a_row_is_appended_in_the_encoding_of_the_log_unless_that_would_lose_characters() {
    for (encoding, word) in [(encoding_rs::WINDOWS_1252, "café net"), (encoding_rs::WINDOWS_1251, "шире слои")]
    {
        let mut bytes = encoding.encode(&CLEAN.replace("café net", word)).0.into_owned();
        for (description, saved) in [(word, &*encoding.encode(word).0), ("1 → 2", "1 → 2".as_bytes())] {
            let layout = read(&bytes, &Hints::default()).unwrap().layout.unwrap();
            bytes.extend(layout.render(&Experiment { description: description.into(), ..Default::default() }, &bytes));
            assert!(bytes.trim_ascii_end().ends_with(saved), "{description}");
        }
        let rows = read(&bytes, &Hints::default()).unwrap().rows;
        assert_eq!([2, 3, 4].map(|row| rows[row].experiment.description.as_str()), [word, word, "1 → 2"]);
    }
}

#[test]
fn what_is_skipped_is_named_with_its_line() {
    let reading = plain(&format!("{CLEAN}thinking about it\nddddddd\t0.4"));
    assert_eq!(reading.rows.len(), 3);
    assert!(reading.warnings[0].starts_with("line 5") && reading.warnings[1].starts_with("line 6"));
    let appended = plain(CLEAN).layout.unwrap().read_appended(b"hmm\nddddddd\t0.4\tkeep\tx\n").unwrap();
    assert!(appended.rows.len() == 1 && appended.warnings[0].starts_with("line 5"));
}

#[test]
fn only_a_quote_that_could_close_an_earlier_cell_needs_the_whole_log_again() {
    let layout = plain(CLEAN).layout.unwrap();
    assert_eq!(layout.read_appended(b"ddddddd\t0.4\tkeep\ta 5\" margin\n").unwrap().rows.len(), 1);
    assert!(layout.read_appended(b"and so on\"\n").is_none());
}

#[test]
fn the_metric_is_found_among_records_flags_and_other_names() {
    for (log, metric) in [
        ("commit\tbest_f1\tcomplexity\tstatus\na\t0.5\t17\tkeep\n", "best_f1"),
        ("commit\tbest_f1\tval_f1\tstatus\na\t0.5\t0.5\tkeep\n", "val_f1"),
        ("sha\tdirty\tmiou\tstatus\na\t1\t0.5\tkeep\n", "miou"),
        ("0\tabc1234\t0.5\t0\tpass\tbaseline\tstart\n# metric_direction: higher_is_better\n", "metric"),
        (r#"{"event":"baseline","metric_name":"parse_ns","direction":"lower","primary_ns":0.5}"#, "parse_ns"),
    ] {
        let first = plain(log).rows.remove(0).experiment;
        assert_eq!((first.metric.name.as_str(), first.value, first.status), (metric, Some(0.5), Status::Keep), "{log}");
    }
}

#[test]
fn a_column_is_read_in_one_unit() {
    for (first, second, expected) in [
        ("1.2MB", "900 KB", [1.2, 0.9]),
        ("0.91", "90%", [0.91, 0.9]),
        ("7/10", "9/10", [0.7, 0.9]),
        ("90s", "1m10s", [90.0, 70.0]),
    ] {
        let reading = plain(&format!("commit\tloss\tstatus\na\t{first}\tkeep\nb\t{second}\tkeep\n"));
        assert_eq!(outcomes(&reading), expected.map(|value| (Some(value), Status::Keep)), "{first}");
    }
    assert!(plain("commit\tloss\tstatus\na\t3ms\tkeep\nb\t2MB\tkeep\n").warnings[0].starts_with("line 3"));
}

#[test]
fn a_keep_that_was_undone_is_a_discard_and_one_without_a_value_gets_a_warning() {
    for word in ["keep (reverted)", "kept-then-reverted", "keep->discard"] {
        assert_eq!(
            plain(&CLEAN.replace("0.5\tkeep", &format!("0.5\t{word}"))).rows[2].experiment.status,
            Status::Discard
        );
    }
    assert!(plain(&format!("{JSONL}{{\"bleu\":3,\"status\":\"keep\"}}\n")).warnings[0].contains("no loss"));
}

#[test]
fn doubt_and_other_files_are_errors() {
    let error = |text: &str| read(text.as_bytes(), &Hints::default()).unwrap_err().0;
    assert!(error("commit\tq\tstatus\na\t1.5\tkeep\n").contains("--direction"));
    assert!(error("Dear reader, hello.\nThis is prose.\n").contains("header"));
    assert!(error("\x7fELF\x02\x01\x01\x03").contains("binary"));
    assert!(plain("").layout.is_none() && plain("commit\tloss\tstatus\n").layout.is_some());
}

#[test]
fn loose_json_is_read_and_a_config_line_opens_a_segment() {
    let reading =
        plain(&format!("{JSONL}{{\"type\":\"hook\"}}{JSONL}{{'metric': NaN, 'status': 'timeout'}}\n{{\"run\":"));
    assert_eq!(outcomes(&reading), [(Some(2.0), Status::Keep), (Some(2.0), Status::Keep), (None, Status::Crash)]);
    assert!(reading.rows[1].opens_segment && reading.warnings.len() == 1);
}

#[test]
fn the_nearest_log_is_found() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("results/a/b")).unwrap();
    for name in ["results/a/b/results.tsv", "results/results.csv", "autoresearch.jsonl"] {
        std::fs::write(folder.path().join(name), "").unwrap();
        assert_eq!(find(folder.path()), [folder.path().join(name)]);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn written_rows_read_back(description in "[ -~é→]{0,30}", value in -1e6..1e6f64, name in "loss|status|commit|id") {
        let mut experiment = Experiment {
            commit: "0123456789abcdef".into(),
            value: Some(value),
            reason: Some(Reason::Worse),
            description: crate::text::one_line(&description),
            metric: Metric { name, direction: Direction::Lower },
            ..Experiment::default()
        };
        let new_log = Layout::new(&experiment).header(b"");
        for mut bytes in [new_log, JSONL.into()].into_iter().chain(savings()) {
            let hints = Hints { metric: Some(experiment.metric.name.clone()), direction: Some(Direction::Lower) };
            let before = read(&bytes, &hints).unwrap();
            bytes.extend(before.layout.unwrap().render(&experiment, &bytes));
            let after = read(&bytes, &hints).unwrap();
            let row = &after.rows[before.rows.len()].experiment;
            prop_assert_eq!((row.value, &row.description, row.commit.as_str()), (Some(value), &experiment.description, "0123456789ab"));
            experiment.metric.name = "loss".into();
        }
    }

    #[test]
    fn no_input_panics(noise in prop::collection::vec(any::<u8>(), 0..40), marks in "[\t\n\",;|{}:# 0-9.eé−]{0,30}", at in 0..120usize) {
        for mut bytes in savings().into_iter().chain([JSONL.into(), Vec::new()]) {
            for insert in [marks.as_bytes(), &noise] {
                let at = at.min(bytes.len());
                bytes.splice(at..at, insert.iter().copied());
                if let Ok(Reading { layout: Some(layout), .. }) = read(&bytes, &Hints::default()) {
                    layout.read_appended(format!("{marks}\n").as_bytes());
                }
            }
        }
    }
}

#[test]
fn a_long_log_comes_in_pieces_that_read_as_one() {
    let count = 2 * super::PIECE_ROWS + 1;
    // Only the first row is a best, and only the config line in the middle opens a segment.
    let table: String = (0..count).map(|row| format!("abc\t{}\ttry\n", row + 1)).collect();
    let runs = |count| "{\"metric\":1,\"status\":\"discard\"}\n".repeat(count);
    let config = "{\"type\":\"config\",\"metricName\":\"zeta\",\"bestDirection\":\"higher\"}\n";
    let jsonl = [config, &runs(super::PIECE_ROWS), config, &runs(super::PIECE_ROWS + 1)].concat();
    for (log, kept, opened) in [(format!("commit\tloss\tdescription\n{table}"), 1, 0), (jsonl, 0, 1)] {
        let mut pieces = Vec::new();
        let last = super::stream(log.as_bytes(), &Default::default(), |piece| pieces.push(piece)).unwrap();
        pieces.push(last.rows);
        assert_eq!(Vec::from_iter(pieces.iter().map(Vec::len)), [super::PIECE_ROWS, super::PIECE_ROWS, 1]);
        let rows = pieces.concat();
        assert!(
            rows.iter().all(|row| row.experiment.metric == rows[0].experiment.metric && row.experiment.value.is_some())
        );
        assert_eq!(rows.iter().filter(|row| row.experiment.status == Status::Keep).count(), kept);
        assert_eq!(rows.iter().filter(|row| row.opens_segment).count(), opened);
    }
}
