//! Replays the fuzzer's seeds, and every input that ever showed a fault.

mod targets;

fn replay(name: &str, target: fn(&[u8])) {
    let inputs: Vec<_> =
        std::fs::read_dir(format!("{}/tests/parsers/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap().collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let bytes = std::fs::read(input.unwrap().path()).unwrap();
        (0..=bytes.len()).for_each(|end| target(&bytes[..end]));
    }
}

#[test]
fn no_parser_fails_on_a_known_input_or_on_any_start_of_one() {
    replay("log", targets::log);
    replay("output", targets::output);
    replay("knobs", targets::knobs);
    replay("edits", targets::edits);
}
