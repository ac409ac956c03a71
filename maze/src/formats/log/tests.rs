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
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|order| marked.encode_utf16().flat_map(order).collect());
    texts.into_iter().chain([marked]).map(String::into_bytes).chain(wide).collect()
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
fn a_byte_that_is_not_utf8_costs_only_its_own_character() {
    let bytes = encoding_rs::WINDOWS_1252.encode(CLEAN).0;
    let reading = read(&bytes, &Hints::default()).unwrap();
    assert_eq!(outcomes(&reading), outcomes(&plain(CLEAN)));
    assert_eq!(reading.rows[2].experiment.description, "caf\u{fffd} net");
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

/// A bar stands for a tab. Each row comes back as its value and the first letter of its status, after a `/` if it opens a segment.
fn in_short(log: &str) -> String {
    let short = |row: &Row| {
        let value = row.experiment.value.map_or("-".into(), |value| value.to_string());
        format!("{}{value}{}", if row.opens_segment { "/" } else { "" }, &row.experiment.status.to_string()[..1])
    };
    Vec::from_iter(plain(&log.replace('|', "\t")).rows.iter().map(short)).join(" ")
}

#[test]
fn a_baseline_opens_a_segment_and_needs_no_verdict() {
    for (rows, expected) in [
        ("a|5|baseline|x\nb|4|keep|x\nc|20|Baseline (new input)|x\nd|17|keep|x\n", "5k 4k /20k 17k"),
        ("a|5|keep|x\nb|20|re-baseline|x\nc|17|keep|x\n", "5k /20k 17k"),
        ("a|5|—|start\nb|4|keep|x\nc|6||x\nd|9|n/a|baseline\ne|8|keep|x\n", "5k 4k 6d /9k 8k"),
        ("a|5|baseline|x\nb|4|keep|x\nb|4.1|baseline|measured again\n", "5k 4k 4.1k"),
        ("a|||start\nb|4|keep|baseline\n", "-d 4k"),
    ] {
        assert_eq!(in_short(&format!("commit|loss|status|description\n{rows}")), expected);
    }
    let runs = r#"{"loss":5,"metric":5}{"metric":4,"status":"keep"}{"metric":9,"status":"baseline"}{"metric":8,"status":"keep"}"#;
    assert_eq!(in_short(runs), "5k 4k /9k 8k");
}

#[test]
fn verdicts_are_found_under_other_names_and_before_remarks() {
    for (log, expected) in [
        ("n|tflops|correctness|note\n0|10|PASS|a\n1|15|REVERT|b\n2|30|FAIL|c\n", "10k 15d 30c"),
        ("n|tflops|tests|note\n0|10|pass|a\n1|9|pass|b\n2|30|fail|c\n3|11|pass|d\n", "10k 9d 30c 11k"),
        ("n|loss|is_kept\n0|10|true\n1|9|false\n", "10k 9d"),
        ("n|loss|keep\n0|9|yes\n1|8|no (noise)\n2|7|yes - best\n3|6|pass (reverted)\n4|5|✅ best\n", "9k 8d 7k 6d 5k"),
        ("commit|loss|status\nreverted|0|crash\nreverted|0|crash\na1b2c3d|1.5|keep\n", "-c -c 1.5k"),
        (r#"{"loss":2,"final_status":"keep"}{"loss":1,"gate":"revert"}"#, "2k 1d"),
    ] {
        assert_eq!(in_short(log), expected, "{log}");
    }
    let inferred = plain("n\ttflops\tcorrectness\tidea\n0\t10\tPASS\ta\n1\t9\tREVERT\tb\n").inferred.join("; ");
    assert!(inferred.contains("correctness gives the verdicts; the column idea gives the descriptions"), "{inferred}");
}

#[test]
fn extra_cells_go_into_the_description_only_if_they_displace_what_follows_it() {
    assert_eq!(in_short("n|idea|loss|status\n1|a|9|keep\n2|b|8|keep|100|40\n3|c|d|7|keep\n"), "9k 8k 7k");
    assert_eq!(in_short("n|idea|loss\n1|a|9\n2|b|8|100\n"), "9k 8k");
}

#[test]
fn a_row_may_name_a_new_metric() {
    let runs =
        r#"{"f1":0.4,"keep":true}{"metric":"loss","value":3,"keep":true}{"metric":"loss","value":2,"keep":true}"#;
    for log in [runs, "n\tmetric\tvalue\tstatus\n1\tf1\t0.4\tkeep\n2\tloss\t3\tkeep\n3\tloss\t2\tkeep\n"] {
        let read = plain(log).rows.into_iter().map(|row| row.experiment);
        let read = Vec::from_iter(read.map(|it| format!("{} {} {:?}", it.metric.name, it.metric.direction, it.value)));
        assert_eq!(read, ["f1 higher Some(0.4)", "loss lower Some(3.0)", "loss lower Some(2.0)"]);
    }
}

#[test]
fn notes_that_start_with_a_number_are_still_notes() {
    let reading = plain("loss\tstatus\tnotes\n2\tkeep\t4 threads\n1\tkeep\t8 threads\n");
    assert_eq!(reading.rows[1].experiment.description, "8 threads");
}

#[test]
fn a_p_value_is_never_taken_for_the_metric() {
    assert_eq!(in_short("n|p_value|speedup|status\n1|0.03|2|keep\n"), "2k");
    let only_changes = read(b"n\timprovement_pct\tp-value\tstatus\n1\t2.2\t0.03\tkeep\n", &Hints::default());
    assert!(only_changes.unwrap_err().0.contains("--metric"));
}

#[test]
fn a_placeholder_is_no_value_unless_its_column_is_of_that_size() {
    for (values, expected) in [
        ("1.5|keep -999.000|keep 9999|discard 1e9|discard", "1.5k -k -d -d"),
        ("1010|keep 999|keep 999|discard 999|crash", "1010k 999k 999d -c"),
        ("-990|keep -999|keep", "-990k -999k"),
    ] {
        let rows: String = values.split(' ').map(|row| format!("abc|{row}\n")).collect();
        assert_eq!(in_short(&format!("commit|loss|status\n{rows}")), expected);
    }
    assert!(plain(CLEAN).layout.unwrap().read_appended(b"ddddddd\t-999\tkeep\tx\n").is_none());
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
    for name in ["results/a/b/results.tsv", "results/Results.CSV", "autoresearch.JSONL"] {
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
    let count = 2 * PIECE_ROWS + 1;
    // Only the first row is a best, and only the config line in the middle opens a segment.
    let table: String = (0..count).map(|row| format!("abc\t{}\ttry\n", row + 1)).collect();
    let runs = |count| "{\"metric\":1,\"status\":\"discard\"}\n".repeat(count);
    let config = "{\"type\":\"config\",\"metricName\":\"zeta\",\"bestDirection\":\"higher\"}\n";
    let jsonl = [config, &runs(PIECE_ROWS), config, &runs(PIECE_ROWS + 1)].concat();
    for (log, kept, opened) in [(format!("commit\tloss\tdescription\n{table}"), 1, 0), (jsonl, 0, 1)] {
        let mut pieces = Vec::new();
        let last = stream(log.as_bytes(), &Default::default(), |piece| pieces.push(piece)).unwrap();
        pieces.push(last.rows);
        assert_eq!(Vec::from_iter(pieces.iter().map(Vec::len)), [PIECE_ROWS, PIECE_ROWS, 1]);
        let rows = pieces.concat();
        assert!(
            rows.iter().all(|row| row.experiment.metric == rows[0].experiment.metric && row.experiment.value.is_some())
        );
        assert_eq!(rows.iter().filter(|row| row.experiment.status == Status::Keep).count(), kept);
        assert_eq!(rows.iter().filter(|row| row.opens_segment).count(), opened);
    }
}
