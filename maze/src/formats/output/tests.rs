use super::*;

fn scan(output: &str) -> Reading {
    let mut scanner = Scanner::new("loss", []);
    scanner.lines(output, Stream::Stdout);
    scanner.finish()
}

#[test]
fn every_documented_form_is_read() {
    for output in [
        "METRIC loss=9\nMETRIC loss=0.5",
        "METRIC rows=3 loss = 5e-1",
        "---\nloss:      0.500000",
        "loss: 0.5 ms",
        "\x1b[1;32mMETRIC loss=\x1b[0m0.5\x1b[K",
        "100%|████| 9/9 [00:01]METRIC loss=0.5",
        "starting\n{\"loss\": 0.5, \"other\": NaN}",
        "{\n  \"notes\": {\n    \"a\": 1\n  },\n  \"metrics\": {\"loss\": 0.5}\n}",
        "{ unbalanced\nloss: 0.5",
        "METRIC loss=0.5\nloss: 7\n+ echo METRIC loss=3",
    ] {
        assert_eq!(scan(output).metrics.get("loss"), Some(&0.5), "{output}");
    }
}

#[test]
fn an_unreadable_last_value_is_not_replaced_by_an_earlier_one() {
    assert!(scan("METRIC loss=1\nMETRIC loss=").metrics["loss"].is_nan());
    for output in ["METRIC loss=1,5", "METRIC loss=1 234", "loss: 500\nloss: 1,200"] {
        assert!(scan(output).metrics["loss"].is_nan(), "{output}");
    }
}

#[test]
fn a_value_in_another_unit_is_converted_or_dropped() {
    let in_milliseconds = |output| {
        let mut reading = scan(output);
        reading.convert_to(&scan("loss: 900ms").units);
        reading.metrics["loss"]
    };
    let outputs = ["loss: 1.2s", "METRIC loss=1.2 s rows=3", "loss: 0m1.2s", "METRIC loss=1200ms"];
    assert_eq!(outputs.map(in_milliseconds), [1200.0; 4]);
    assert!(in_milliseconds("loss: 1.2").is_nan());
}

#[test]
fn cases_pass_fail_or_score() {
    let cases = scan("CASE a=PASS\nCASE test x[n=2]=fail\nCASE z=0.5").cases;
    assert_eq!(serde_json::to_string(&cases).unwrap(), r#"{"a":true,"test x[n=2]":false,"z":0.5}"#);
}

#[test]
fn a_flood_of_names_cannot_crowd_out_the_metric() {
    let flood: String = (0..1000).map(|step| format!("step{step}: 1\n")).collect();
    let reading = scan(&(flood + "loss: 2"));
    assert_eq!((reading.metrics.len(), reading.metrics["loss"]), (MAX_METRICS + 1, 2.0));
}

proptest::proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn the_last_declared_value_wins_over_any_noise(noise in "[ -~\n\u{1b}é{}]{0,200}", value in -1e9..1e9f64) {
        proptest::prop_assert_eq!(scan(&format!("{noise}\nMETRIC loss={value}")).metrics["loss"], value);
    }
}
