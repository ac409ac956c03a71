//! Which rows of an output are benchmarks, what each is called, and how a suite makes one number of them.

use maze_core::formats::output::{Scanner, Stream, Suite, count_members_as_benchmarks};
use maze_core::guards::RunReport;
use maze_core::model::event::{Conditions, UsualOutput};
use maze_core::model::measurement::{Measurement, Purpose, Sample};
use maze_core::model::metric::{Direction, Metric};

// These tools were not run. The layouts follow their published output, and the numbers are made up.
const DOT_NET: &str = "| Method | N    | Mean        | Error    | StdDev   | Allocated |
|------- |----- |------------:|---------:|---------:|----------:|
| Sort   | 100  |    12.50 us | 0.100 us | 0.090 us |     424 B |
| Scan   | 100  |          NA |       NA |       NA |        NA |
|        |      |             |          |          |           |
| Sort   | 1000 |    1,250 us | 1.000 us | 0.900 us |   4,024 B |
";
const JMH_IN_C: &str = "Benchmark           (size)  Mode  Cnt   Score   Error  Units
Sort.quick              10  avgt    5   8.250 ? 0.410  ns/op
Sort.quick:gc.time      10  avgt    5   3.000             ms
Sort.quick             100  avgt    5  90.500 ? 2.900  ns/op
";
const GOOGLE: &str = "Benchmark                   Time             CPU   Iterations
BM_Map<int, float>       1500 ns         1519 ns       460000
BM_Map<int, float>       1520 ns         1519 ns       460000 a long label
loading the table
BM_Map<int, 8>             20 ns           19 ns       460000
BM_Map<int, 8>_stddev       2 ns            1 ns            2
";
const LIBTEST: &str = "test sort ... bench: 10 ns/iter (+/- 1)\ntest empty ... bench: 0 ns/iter (+/- 0)\n
running 1 test\ntest sort ... bench: 40 ns/iter (+/- 1)\n";
const CRITERION: &str = "fit/n=1   time:   [1 ms 2 ms 3 ms]\nfit/n=2   time:   [4 ms 5 ms 6 ms]\n";

fn printed_by(tool: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/outputs/{tool}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn go(rows: &[(&str, f64)]) -> String {
    rows.iter().map(|(name, time)| format!("Benchmark{name}-2 \t 100\t {time} ns/op\t 16 B/op\n")).collect()
}

fn report(name: &str, purpose: Purpose, output: &str) -> RunReport {
    let mut scanner = Scanner::new(name, []);
    scanner.lines(output, Stream::Stdout);
    RunReport {
        record: Measurement { purpose, ..Measurement::default() },
        reading: scanner.finish(),
        ..RunReport::default()
    }
}

fn read(name: &str, purpose: Purpose, output: &str, usual: &mut UsualOutput) -> Result<Sample, String> {
    report(name, purpose, output).read(name, usual).map_err(|verdict| verdict.why)
}

fn baseline(name: &str, output: &str) -> (Sample, UsualOutput) {
    let mut usual = UsualOutput::default();
    (read(name, Purpose::Baseline, output, &mut usual).unwrap(), usual)
}

fn candidate(name: &str, first: &str, output: &str) -> Result<Sample, String> {
    read(name, Purpose::Screen, output, &mut baseline(name, first).1)
}

/// Each benchmark with its value, as a later run gives them.
fn benchmarks(output: &str) -> String {
    let (_, mut usual) = baseline("wall_s", output);
    let sample = read("wall_s", Purpose::Screen, output, &mut usual).unwrap();
    Vec::from_iter(usual.benchmarks.keys().map(|name| format!("{name}={}", sample.metrics[name]))).join(" ")
}

#[test]
fn every_row_of_a_tool_has_a_name_of_its_own() {
    for (output, expected) in [
        (
            &printed_by("go-packages")[..],
            "BenchmarkLogreader=370.8 BenchmarkLogwriter=238.7 Benchmark_reader=110.9 Benchmark_writer=210.5 \
             reader.BenchmarkCopy=4.21 writer.BenchmarkCopy=6.41",
        ),
        (
            &printed_by("vitest"),
            "parse.100=457.17 parse.parse_10_cookies=3113820.26 parse.simple=5375083.34 \
             serialize.100=464.99 serialize.parse_10_cookies=2961014.17 serialize.simple=3722094.42",
        ),
        (
            &printed_by("mitata"),
            "numbers.JSON.parse=67.14 numbers.destr_2_(strict)=169.68 strings.JSON.parse=66.5 strings.destr_2_(strict)=171.78",
        ),
        (&printed_by("tinybench"), "faster_task=204.58 slower_task=1103449"),
        (&printed_by("benchmark-js"), "RegExp#test=44360626 sort_x_10=963"),
        (&printed_by("timeit"), "timeit#1=884 timeit#2=1.26"),
        (&printed_by("hyperfine-two"), "Benchmark_1=27.6 Benchmark_2=52.1"),
        (&printed_by("pytest-benchmark"), "test_sort=4138581.6667 test_sum[10]=191.9435"),
        (&printed_by("google-benchmark"), "BM_Copy/4096=5602 BM_Copy/8=145 BM_Sort=278"),
        (
            &printed_by("divan"),
            "merge.10=1.363 merge.1000=18.63 quick.empty.HashMap<u8,u8>=47.88 quick.empty.u8=17.46 quick.merge=165.8",
        ),
        (&printed_by("libtest"), "copy__bytes=44.46 sort=9368.07"),
        (DOT_NET, "Sort.100=12.5 Sort.1000=1250"),
        (JMH_IN_C, "Sort.quick.10.avgt=8.25 Sort.quick.100.avgt=90.5"),
        (GOOGLE, "BM_Map<int,8>=20 BM_Map<int,float>=1520"),
        (LIBTEST, "sort#1=10 sort#2=40"),
        (CRITERION, "fit/n_1=2 fit/n_2=5"),
    ] {
        assert_eq!(benchmarks(output), expected);
    }
}

#[test]
fn what_a_user_or_a_logger_prints_is_no_benchmark() {
    let stages = "stage    time\nload     1.5 s\ntrain    9.0 s";
    let logs = ["keras", "tqdm", "xgboost"].map(printed_by);
    for output in
        ["METRIC parse=3ms", "Epoch 1\n  Time (s): 12.5", stages].into_iter().chain(logs.iter().map(String::as_str))
    {
        assert_eq!(benchmarks(output), "", "{output}");
    }
}

#[test]
fn the_goals_own_row_is_among_the_metrics() {
    let (sample, usual) = baseline("BenchmarkA", &go(&[("A", 2.0), ("B", 8.0)]));
    assert_eq!([sample.value.0, sample.metrics["BenchmarkA"], sample.metrics["BenchmarkB"]], [2.0, 2.0, 8.0]);
    assert_eq!(usual.benchmarks["BenchmarkA"], Direction::Lower);
    assert!(usual.suite.is_empty());
}

#[test]
fn rows_are_known_in_any_order() {
    let table = |group: &str, time: &str| format!("pkg: app/{group}\nBenchmarkCopy-2 \t 1\t {time}\n");
    let first = table("a", "900 ns/op") + &table("b", "5 ns/op");
    let sample = candidate("*", &first, &(table("b", "6 ns/op") + &table("a", "1200 ns/op"))).unwrap();
    assert_eq!([sample.metrics["a.BenchmarkCopy"], sample.metrics["b.BenchmarkCopy"]], [1200.0, 6.0]);
    let why = candidate("*", &first, &table("b", "6 ns/op")).unwrap_err();
    assert_eq!(why, "the benchmark did not print `a.BenchmarkCopy`, as the baseline does");
}

#[test]
fn a_row_is_converted_to_the_baselines_unit() {
    let sample = candidate("fit*", CRITERION, &CRITERION.replace("4 ms 5 ms 6 ms", "400 µs 500 µs 600 µs")).unwrap();
    assert_eq!([sample.value.0, sample.metrics["fit/n_2"]], [1.0, 0.5]);
}

#[test]
fn a_name_that_ends_in_a_number_is_found_on_one_cpu() {
    let sample = candidate("*", &go(&[("A/n-10", 2.0)]), "BenchmarkA/n-10 \t 100\t 3 ns/op").unwrap();
    assert_eq!(sample.value.0, 3.0);
}

#[test]
fn a_row_that_is_missing_zero_or_added_gives_no_result() {
    let first = go(&[("A", 2.0), ("B", 8.0)]);
    for goal in ["BenchmarkA", "Benchmark*", "wall_s"] {
        for rows in [&[("A", 1.0)][..], &[("A", 1.0), ("B", 0.0)], &[("A", 1.0), ("B", 8.0), ("B", 1.0)]] {
            let why = candidate(goal, &first, &go(rows)).unwrap_err();
            assert!(why.contains("`BenchmarkB`"), "{why}");
        }
    }
}

#[test]
fn a_row_that_is_added_to_its_namesakes_gives_no_result() {
    let row = "test sort ... bench: 1 ns/iter (+/- 1)\n";
    let why = candidate("sort", row, &row.repeat(2)).unwrap_err();
    assert_eq!(why, "the benchmark printed `sort` 2 times, and the baseline 1");
    let why = candidate("*", LIBTEST, &format!("{row}{LIBTEST}")).unwrap_err();
    assert_eq!(why, "the benchmark printed `sort` 3 times, and the baseline 2");
}

#[test]
fn a_flood_cannot_put_other_rows_in_place_of_the_tools() {
    let rows = go(&[("A", 2.0), ("B", 8.0)]);
    let flood = format!("{rows}{}\n{}", ".".repeat(3 << 20), go(&[("A", 1.0), ("B", 1.0)]));
    assert!(candidate("wall_s", &rows, &flood).unwrap_err().contains("over 2 MB"));
}

#[test]
fn a_users_own_lines_are_benchmarks_only_as_members_of_the_suite() {
    let output = "METRIC read_ms=2 write_per_s=500 size=7";
    let (_, usual) = baseline("read_ms,write_per_s", output);
    let expected = [("read_ms".into(), Direction::Lower), ("write_per_s".into(), Direction::Higher)];
    assert_eq!(usual.benchmarks, expected.into());
    assert!(baseline("read_ms", output).1.benchmarks.is_empty());
}

#[test]
fn a_member_with_no_unit_goes_the_way_of_the_goal() {
    let (_, mut usual) = baseline("*", "METRIC easy=0.9 hard=0.4");
    count_members_as_benchmarks(&mut usual, Some(Direction::Higher));
    assert_eq!(usual.benchmarks, [("easy".into(), Direction::Higher), ("hard".into(), Direction::Higher)].into());
}

#[test]
fn a_suite_is_the_geometric_mean_of_what_its_name_fits() {
    let rows = go(&[("A1", 2.0), ("A2/x=1,y=2", 8.0), ("B", 32.0)]);
    let declared = "METRIC a_ms=2 b_s=0.008 c[1]=3 c[2]=27 c*=7\nnoise_ms: 50";
    for (name, output, value) in [
        ("*", &rows[..], 8.0),
        ("BenchmarkA*", &rows, 4.0),
        ("Benchmark?", &rows, 32.0),
        ("BenchmarkA[12]*", &rows, 4.0),
        ("BenchmarkA1,BenchmarkB,*B", &rows, 8.0),
        ("BenchmarkA2/x_1,y_2,BenchmarkB", &rows, 16.0),
        ("Benchmark*.B/op", &rows, 16.0),
        ("a_ms,b_s", declared, 4.0),
        ("*_ms", declared, 2.0),
        ("c[*]", declared, 9.0),
        ("c*", declared, 7.0),
        ("BM_Map<int,float>", GOOGLE, 1520.0),
        ("sort*", LIBTEST, 20.0),
        ("*_loss", "step=9 a_loss=0.2 b_loss=0.8", 0.4),
    ] {
        assert_eq!(candidate(name, output, output).map(|sample| sample.value.0), Ok(value), "{name}");
    }
}

#[test]
fn a_part_that_fits_nothing_is_named() {
    for name in ["Test*", "BenchmarkA,Test*", "BenchmarkA,Test"] {
        let why = read(name, Purpose::Baseline, &go(&[("A", 2.0)]), &mut UsualOutput::default()).unwrap_err();
        assert!(why.contains("nothing that `Test") && why.contains("metric.name = \"BenchmarkA\""), "{why}");
    }
}

#[test]
fn rates_count_the_right_way_up() {
    for (output, value, unit, better, worse) in [
        ("METRIC a=200ops/s b=0.8Kops/s", 400.0, "ops/s", Direction::Higher, Direction::Lower),
        ("METRIC a=500ops/s b=8ms", 4.0, "ms", Direction::Lower, Direction::Higher),
        ("METRIC a_per_s=500 b_ms=8", 4.0, "ms", Direction::Lower, Direction::Higher),
    ] {
        let (sample, usual) = baseline("*", output);
        let suite = Suite::of(&usual);
        let goal = |direction| Conditions { metric: Metric { name: "*".into(), direction }, ..Conditions::default() };
        assert_eq!((sample.value.0, &usual.benchmark["*"][..], suite.is_timing()), (value, unit, true));
        assert!(suite.check_direction(&goal(better)).is_ok() && suite.check_direction(&goal(worse)).is_err());
    }
}

#[test]
fn the_holdout_has_its_own_members() {
    let (_, mut usual) = baseline("Benchmark*", &go(&[("A", 2.0), ("B", 8.0)]));
    let mut holdout = |rows| read("Benchmark*", Purpose::Holdout, &go(rows), &mut usual).map(|sample| sample.value.0);
    assert_eq!(holdout(&[("C", 3.0), ("A", 27.0)]), Ok(9.0));
    assert!(holdout(&[("A", 27.0)]).unwrap_err().contains("`BenchmarkC`"));
}

#[test]
fn a_suite_may_have_two_thousand_members_and_no_more() {
    let table = |count: usize| {
        let rows: String = (0..count).map(|row| format!("case{row}  1.0  2.0  3.0  4.0  5.0  6\n")).collect();
        format!("Name (time in us)  Min  Max  Mean  StdDev  Median  Rounds\n{rows}")
    };
    let declared: String = (0..2000).map(|row| format!("METRIC case{row}=3\n")).collect();
    for output in [table(2000), declared] {
        let (sample, usual) = baseline("case*", &output);
        assert_eq!((sample.value.0, usual.suite.len()), (3.0, 2000));
    }
    assert!(read("case*", Purpose::Baseline, &table(2001), &mut UsualOutput::default()).unwrap_err().contains("limit"));
}

#[test]
fn one_glob_is_proposed_for_all_of_a_tools_timings() {
    let proposed = |output: &str| report("", Purpose::Baseline, output).reading.whole_suite();
    for (tool, glob) in
        [("go-packages", "Benchmark*"), ("pytest-benchmark", "test_*"), ("google-benchmark", "BM_*"), ("vitest", "*")]
    {
        assert_eq!(proposed(&printed_by(tool)).as_deref(), Some(glob));
        let (_, usual) = baseline(glob, &printed_by(tool));
        assert_eq!(usual.suite.len(), usual.benchmarks.len(), "{tool}");
    }
    assert_eq!(proposed(&go(&[("A", 1.0), ("A", 2.0)])), None);
    assert_eq!(proposed(&(printed_by("go") + "METRIC total=3")), None);
}
