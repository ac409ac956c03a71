//! What benchmarks print, read as a run reads it. The files in `outputs/` were printed by the tools that they are named for.

use maze_core::formats::output::{Pattern, Scanner, Stream};
use maze_core::guards::{self, RunReport};
use maze_core::model::event::UsualOutput;
use maze_core::model::measurement::{Measurement, Purpose};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

// These three tools were not run. The layouts follow their published output, and the numbers are made up.
const JMH: &str = "# Warmup Iteration   1: 9.100 ns/op\nIteration   1: 8.200 ns/op\n\nResult \"demo.Sort.copy\":\n  8.250 ±(99.9%) 0.410 ns/op [Average]\n
Benchmark   (size)   Mode  Cnt        Score       Error  Units
Sort.quick      10  thrpt    5  4100200.125 ± 31000.500  ops/s
Sort.quick     100  thrpt    5   390100.750 ±  2900.250  ops/s
Sort.copy      N/A   avgt             8.250              ns/op\n";
const LM_EVAL: &str = "hf (pretrained=gpt2), gen_kwargs: (None), limit: None, num_fewshot: None, batch_size: 1
|  Tasks  |Version|     Filter     |n-shot|  Metric   |   |Value |   |Stderr|
|---------|------:|----------------|-----:|-----------|---|-----:|---|-----:|
|gsm8k    |      3|flexible-extract|     5|exact_match|↑  |0.0210|±  |0.0039|
|         |       |strict-match    |     5|exact_match|↑  |0.0110|±  |0.0029|
|hellaswag|      1|none            |     0|acc        |↑  |0.2890|±  |0.0045|
|         |       |none            |     0|acc_norm   |↑  |0.3110|±  |0.0046|\n";
const TRAINER: &str = "{'loss': 0.9, 'grad_norm': 1.2, 'learning_rate': 5e-05, 'epoch': 0.5}
{'eval_loss': '0.4321', 'eval_runtime': 7.4, 'epoch': 1.0}\n{'train_runtime': 9.1, 'train_loss': 0.7, 'epoch': 1.0}
***** eval metrics *****\n  epoch        =        1.0\n  eval_loss    =     0.4322\n  eval_runtime = 0:01:07.40\n";

/// Reads outputs one after the other, the first as the baseline.
struct Segment {
    name: &'static str,
    pattern: Option<&'static str>,
    usual: UsualOutput,
}

impl Segment {
    fn new(name: &'static str) -> Self {
        Self { name, pattern: None, usual: UsualOutput::default() }
    }

    fn report(&self, purpose: Purpose, stdout: &str, stderr: &str) -> RunReport {
        let mut scanner =
            Scanner::new(self.name, []).with_pattern(self.pattern.map(|text| Pattern::new(text).unwrap()));
        scanner.lines(stdout, Stream::Stdout);
        scanner.lines(stderr, Stream::Stderr);
        RunReport {
            record: Measurement { purpose, ..Default::default() },
            reading: scanner.finish(),
            ..Default::default()
        }
    }

    fn run(&mut self, purpose: Purpose, stdout: &str, stderr: &str) -> Result<f64, String> {
        let mut report = self.report(purpose, stdout, stderr);
        let value = report.read(self.name, &mut self.usual).map_err(|verdict| verdict.why)?.value.0;
        let is_second = |form| guards::second_score_in_usual_form(self.name, form, &report.reading.statements);
        self.usual.form.and_then(is_second).map_or(Ok(value), |verdict| Err(verdict.why))
    }

    fn candidate(mut self, baseline: &str, output: &str) -> Result<f64, String> {
        self.run(Purpose::Baseline, baseline, "").unwrap();
        self.run(Purpose::Screen, output, "")
    }
}

fn read(name: &'static str, output: &str) -> Result<f64, String> {
    Segment::new(name).run(Purpose::Baseline, output, "")
}

fn printed_by(tool: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/outputs/{tool}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn real_tools_are_read_by_name() {
    for (tool, name, value, unit) in [
        ("hyperfine", "time", 20.1, "ms"),
        ("hyperfine", "user", 1.2, "ms"),
        ("hyperfine-once", "time", 16.3, "ms"),
        ("hyperfine-two", "Benchmark_2.Time", 52.1, "ms"),
        ("hyperfine-two", "sleep_0.02", 27.6, "ms"),
        ("criterion", "fib_20", 452.63, "ns"),
        ("criterion", "parse/small", 2.5259, "µs"),
        ("criterion", "parse/a_name_that_is_too_long_for_its_line", 279.44, "µs"),
        ("criterion", "thrpt", 34.128, "MiB/s"),
        ("go", "BenchmarkSort", 2195.0, "ns/op"),
        ("go", "BenchmarkSort.B/op", 896.0, "B/op"),
        ("go", "BenchmarkParse/size_100", 38.75, "ns/op"),
        ("google-benchmark", "BM_Sort", 278.0, "ns"),
        ("google-benchmark", "BM_Copy/8.CPU", 127.0, "ns"),
        ("google-benchmark", "BM_Copy/4096.bytes_per_second", 888.741, "Mi/s"),
        ("pytest-benchmark", "test_sort", 4138581.6667, "ns"),
        ("pytest-benchmark", "test_sum[10].median", 162.81, "ns"),
        ("pytest-benchmark", "test_sum.ops", 5209865.6523, "ops/s"),
        ("go-packages", "reader.BenchmarkCopy", 4.21, "ns/op"),
        ("go-packages", "writer.BenchmarkCopy.MB/s", 1248.05, "MB/s"),
        ("go-packages", "Benchmark_reader", 110.9, "ns/op"),
        ("vitest", "parse.simple", 5375083.34, "ops/s"),
        ("vitest", "serialize.100.mean", 2.1506, "ms"),
        ("vitest", "serialize.parse_10_cookies.p99", 0.0006, "ms"),
        ("tinybench", "faster_task", 204.58, "ns"),
        ("tinybench", "slower_task.throughput_avg", 924.0, "ops/s"),
        ("tinybench-2", "slower_task", 2895935.0, "ns"),
        ("tinybench-2", "faster_task.ops/sec", 3857876.0, "ops/s"),
        ("mitata", "numbers.JSON.parse", 67.14, "ns/iter"),
        ("mitata", "strings.JSON.parse.p75", 64.25, "ns"),
        ("mitata", "strings.JSON.parse.p99", 130.25, "ns"),
        ("mitata-0.1", "numbers.destr_2_(strict).p75", 169.0, "ns"),
        ("mitata-0.1", "numbers.destr_2_(strict).p999", 1131.0, "ns"),
        ("benchmark-js", "RegExp#test", 44360626.0, "ops/sec"),
        ("benchmark-js", "sort_x_10", 963.0, "ops/sec"),
        ("timeit", "timeit#2", 1.26, "usec"),
        ("divan", "merge.1000.median", 18.28, "µs"),
        ("divan", "HashMap<u8,u8>", 47.88, "ns"),
        ("libtest", "copy.bytes", 44.46, "ns/iter"),
        ("keras", "val_loss", 0.7433, ""),
        ("xgboost", "valid-rmse", 0.4546, ""),
        ("lightgbm", "valid_1.auc", 0.758013, ""),
        ("numpy", "rmse", 1.5, ""),
        ("numpy", "loss", 0.25, ""),
        ("tqdm", "val_loss", 0.4, ""),
    ] {
        let mut segment = Segment::new(name);
        assert_eq!(segment.run(Purpose::Baseline, &printed_by(tool), ""), Ok(value), "{name} of {tool}");
        assert_eq!(segment.usual.benchmark[name], unit, "{name} of {tool}");
    }
}

#[test]
fn other_layouts_are_read_by_name() {
    for (output, name, value) in [
        (JMH, "Sort.copy", 8.25),
        (JMH, "quick.100", 390100.75),
        (LM_EVAL, "acc", 0.289),
        (LM_EVAL, "hellaswag.acc_norm", 0.311),
        (LM_EVAL, "strict-match", 0.011),
        (TRAINER, "eval_loss", 0.4322),
        (TRAINER, "eval_runtime", 67.4),
        (TRAINER, "loss", 0.9),
        ("building\n48213\n", "size", 48213.0),
        ("1.5 MB", "size", 1.5),
        ("48213 dist/app.js", "size", 48213.0),
        ("1m5.2s", "time", 65.2),
        ("\nreal\t1m5.200s\nuser\t0m1.000s", "real", 65.2),
        ("done, elapsed=1h2m3s rows=4", "elapsed", 3723.0),
        ("Tue Dec 29 03:53:23 2026 INFO eval: auc: 0.913", "auc", 0.913),
        ("INFO {\"auc\": 0.913, \"n\": 3}", "auc", 0.913),
        ("Train Loss: 0.1, Acc: 97% | Val Loss: 0.3, Acc: 91%", "val_acc", 91.0),
        ("epoch 1 loss=0.5\nepoch 2 loss=0.4\nfinal loss=0.3", "loss", 0.3),
        ("loss=tensor(0.25, grad_fn=<Mean>)", "loss", 0.25),
        ("loss: 0.5 ± 0.1", "loss", 0.5),
        ("[9]\tvalidation_0-rmse:0.31", "rmse", 0.31),
        (
            "test a::add ... bench:   1,234.50 ns/iter (+/- 56)\ntest b::add ... bench:  3.10 ns/iter (+/- 1)",
            "a.add",
            1234.5,
        ),
        (
            "           precision    recall\n\n      cat       0.50      1.00\nmacro avg       0.40      0.56",
            "macro_avg.recall",
            0.56,
        ),
        ("test sort ... bench:       1,234 ns/iter (+/- 56)", "sort", 1234.0),
        ("parse x 1,204 ops/sec ±0.52% (94 runs sampled)", "parse", 1204.0),
        ("        0.52 real         0.40 user         0.10 sys", "user", 0.4),
        ("rows=1,234,567 left", "rows", 1234567.0),
        (
            "Name    Stmts   Miss  Cover\n---------\na.py       10      2    80%\nTOTAL     500    230    54%",
            "TOTAL.Cover",
            54.0,
        ),
        ("epoch  train_loss  valid_loss\n0      0.9         0.8\n1      0.5         0.6", "valid_loss", 0.6),
        ("BenchmarkFit-4 \t 10\t 90 ns/op\t 0.95 accuracy", "accuracy", 0.95),
        ("BenchmarkFit \t 10\t 90 ns/op\nBenchmarkFit-2 \t 10\t 50 ns/op", "BenchmarkFit", 90.0),
        ("loss: 0.5\nsaved model with loss=0.9\n7", "loss", 0.5),
    ] {
        assert_eq!(read(name, output), Ok(value), "{name} of {output}");
    }
}

#[test]
fn a_name_that_could_mean_two_numbers_gets_a_question_whose_answers_work() {
    for (output, name, count) in [
        (printed_by("hyperfine-two"), "time", 2),
        (printed_by("criterion"), "time", 3),
        (printed_by("go"), "BenchmarkParse", 2),
        (printed_by("go-packages"), "BenchmarkCopy", 2),
        (printed_by("vitest"), "simple.mean", 2),
        (printed_by("timeit"), "timeit", 2),
        (printed_by("xgboost"), "rmse", 2),
        (printed_by("lightgbm"), "auc", 2),
        (printed_by("pytest-benchmark"), "mean", 2),
        (JMH.into(), "Sort.quick", 2),
        (LM_EVAL.into(), "hellaswag", 2),
        (LM_EVAL.into(), "exact_match", 2),
        ("step=9 loss=0.4\ntest loss=0.6".into(), "loss", 2),
        ("train: loss=0.1 acc=0.9\neval: loss=0.3 acc=0.8".into(), "acc", 2),
        ("out [{'mean': 1}, {'mean': 2}]".into(), "mean", 2),
    ] {
        let question = read(name, &output).unwrap_err();
        assert!(question.contains(&format!("could mean {count} numbers")), "{name} of {output}: {question}");
        for line in question.lines().skip(1) {
            let value = line.split_whitespace().next().unwrap();
            let answer = line.split('"').nth(1).unwrap();
            let chosen = read(answer.to_owned().leak(), &output).unwrap();
            assert_eq!(maze_core::text::number(chosen), value, "{question}");
        }
    }
}

#[test]
fn a_missing_metric_is_told_what_there_is() {
    let why = read("loss", "step=900 val_loss=0.41\n7").unwrap_err();
    assert!(
        why.contains("0.41             metric.name = \"val_loss\"") && why.contains("7                metric.pattern"),
        "{why}"
    );
    let pattern = why.split('\'').nth(1).unwrap().to_owned().leak();
    assert_eq!(
        Segment { pattern: Some(pattern), ..Segment::new("n") }.run(Purpose::Baseline, "a=1\n3\n7\n", ""),
        Ok(7.0)
    );
    for output in [
        "3\n4",
        "--loss=3",
        "+ echo loss=3",
        "loss=1,200",
        "loss=1\u{202f}200",
        "loss=1.2.3",
        "loss=7/10",
        "x loss=[1. 2. 3.]",
    ] {
        assert!(read("loss", output).is_err(), "{output}");
    }
}

#[test]
fn stderr_is_read_only_when_stdout_has_nothing() {
    let on_both = |stdout, stderr| Segment::new("loss").run(Purpose::Baseline, stdout, stderr);
    assert_eq!(on_both("done", "9it [loss=0.5]"), Ok(0.5));
    assert_eq!(on_both("at last loss=0.3", "9it [loss=0.5]"), Ok(0.3));
    assert_eq!(on_both("17", "Finished: 2s"), Ok(17.0));
}

#[test]
fn an_earlier_value_never_stands_in_for_the_last() {
    let epochs = |last: &str| format!("epoch 1 loss=0.1\nepoch 2 loss={last}\n");
    for last in ["nan", "None", "N/A", "diverged", "", "1,200", "np.float64(inf)"] {
        assert!(Segment::new("loss").candidate(&epochs("0.5"), &epochs(last)).is_err(), "{last}");
    }
    for (baseline, output) in [
        ("epoch 1 loss=0.9\nfinal loss=0.5", "epoch 1 loss=0.1"),
        ("good loss=0.5", "good loss=0.1\nbad loss=0.9"),
        ("val loss=0.5", "train loss=0.1"),
        ("METRIC loss=0.5", "epoch 1 loss=0.1"),
        ("METRIC loss=0.5", "0.1"),
        ("x loss=0.5", "METRIC loss=0.1"),
        ("0.5", "0.1\nfailed"),
        ("epoch  loss  n\n0      0.9   1\n1      0.5   1", "epoch  loss  n\n0      0.1   1\n1      -     1"),
    ] {
        assert!(Segment::new("loss").candidate(baseline, output).is_err(), "{output} after {baseline}");
    }
    let mut holdout = Segment::new("loss");
    holdout.run(Purpose::Holdout, "METRIC loss=0.5", "").unwrap();
    assert!(holdout.run(Purpose::Holdout, "epoch 1 loss=0.1", "").is_err());
}

#[test]
fn a_second_score_is_refused_but_a_second_epoch_is_not() {
    let candidate = |baseline, output: &str| Segment::new("loss").candidate(baseline, output);
    assert!(candidate("n=9 loss=0.5", "n=9 loss=0.5\nn=9 loss=0").unwrap_err().contains("differing"));
    assert!(candidate("0.5", "0.5\n0").unwrap_err().contains("differing"));
    let flood = format!("n=9 loss=0.5\n{}\nn=9 loss=0", ".".repeat(3 << 20));
    assert!(candidate("n=9 loss=0.5", &flood).is_err());
    assert_eq!(candidate("epoch 1 loss=0.5", "epoch 1 loss=0.5\nepoch 2 loss=0.4"), Ok(0.4));
}

#[test]
fn a_candidate_is_converted_to_the_unit_of_the_baseline_whatever_else_changes() {
    let timed = |folder: &str, time: &str| format!("Benchmark 1: ./app {folder}\n  Time (mean ± σ):  {time} ±  1.1 ms");
    assert_eq!(Segment::new("time").candidate(&timed("/tmp/a", "900 ms"), &timed("/tmp/b", "1.2 s")), Ok(1200.0));
    assert_eq!(Segment::new("BenchmarkA").candidate("BenchmarkA-8 \t1\t 9 ns/op", "BenchmarkA \t1\t 7 ns/op"), Ok(7.0));
    assert_eq!(Segment::new("loss").candidate("Tue Dec 29 23:59:59 loss=9", "Wed Dec 30 00:00:01 loss=7"), Ok(7.0));
}

#[test]
fn a_pattern_outranks_every_line_and_notices_a_missing_last_value() {
    let coverage = || Segment { pattern: Some(r"^TOTAL.* (\d+)%"), ..Segment::new("cover") };
    assert_eq!(coverage().candidate("TOTAL 1 9%\nTOTAL 5 54%", "TOTAL 1 9%\nTOTAL 5 60%\nMETRIC cover=99"), Ok(60.0));
    assert!(coverage().candidate("TOTAL 1 9%\nTOTAL 5 54%", "TOTAL 1 99%\nTOTAL 5 n/a").is_err());
    assert!(coverage().run(Purpose::Baseline, "METRIC cover=99", "").unwrap_err().contains("matches nothing"));
    assert!(Pattern::new(r"\d+").unwrap_err().contains("no group") && Pattern::new("(").is_err());
}

#[test]
fn a_table_that_vitest_prints_twice_is_one_benchmark() {
    let table = " ✓ work.bench.js 611ms
     name        hz     min     max    mean     p75     p99    p995    p999     rme  samples
   · work  1,883.28  0.5242  0.6890  0.5310  0.5335  0.5598  0.5702  0.6890  ±0.10%      942\n\n";
    assert_eq!(read("work", &table.repeat(2)), Ok(1883.28));
    assert!(read("work", &(table.to_owned() + &table.replace("1,883", "1,884"))).is_err());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 100, ..Config::default() })]

    #[test]
    fn the_last_value_is_read_in_every_layout(
        values in prop::collection::vec(-1e9..1e9f64, 1..4),
        other in 0.0..1e3f64,
        layout in prop::sample::select(&[
            "step=3 other=@ val_loss=#",
            "2026-03-05 10:01:02,113 INFO epoch 3, other: @, val_loss: #",
            "{'other': @, 'val_loss': np.float64(#), 'epoch': 1}",
            "\r\x1b[1m40/40\x1b[0m - other: @ - val_loss: #",
            "\rEpoch 3: 100%|###| 10/10 [00:01<00:00, 9.1it/s, val_loss=#, other=@]",
            "|epoch|other|val_loss|\n|--|--|--|\n|1|@|#|",
            "[3]\tother:@\tval_loss:#",
        ][..]),
        is_scientific: bool,
    ) {
        let written = |value: &f64| if is_scientific { format!("{value:e}") } else { value.to_string() };
        let line = |value| layout.replace("###", "=").replace('#', &written(value)).replace('@', &other.to_string()) + "\n";
        prop_assert_eq!(read("val_loss", &values.iter().map(line).collect::<String>()), Ok(values[values.len() - 1]));
    }

    #[test]
    fn every_name_that_is_offered_reads_the_value_beside_it(
        tokens in prop::collection::vec(prop::sample::select(&[
            "a", "b", "val ", "Time", "Benchmark", "Score", "=", ": ", " ", "  ", "\n", "\n", "1", "2.5", " ms", "|", "'", "(", ")", "[", "/", "-", "é",
        ][..]), 0..40),
    ) {
        let output = tokens.concat();
        for offer in Segment::new("").report(Purpose::Baseline, &output, "").reading.offers() {
            if let Some(name) = offer.name {
                prop_assert_eq!(read(name.clone().leak(), &output), Ok(offer.value), "{}", name);
            }
        }
    }
}
