use super::*;

#[test]
fn knobs_are_found_in_any_language() {
    for (line, name, literal) in [
        ("LR = 0.01  # maze: 1e-4..1e-1 log", "LR", "0.01"),
        ("depth: 4 # maze: 2 .. 12 @architecture", "depth", "4"),
        ("const std::size_t N = 4; // maze: 2..12", "N", "4"),
        ("let n: Option<usize> = Some(4); // maze: 2..=12", "n", "4"),
        ("const MODE: &'static str = \"a\"; // maze: \"a\" | \"b\"", "MODE", "\"a\""),
        ("var workers int = 4 // maze: 2..12", "workers", "4"),
        ("K=${K:-5} # maze: 1..9", "K", "5"),
        ("n := 4 // maze: 2..12", "n", "4"),
        ("#define TILE 4 /* maze: 2..12 */", "TILE", "4"),
        ("#define BIAS -4 // maze: -9..9", "BIAS", "-4"),
        ("    lr=0.01,  # maze: 0..1", "lr", "0.01"),
        ("Adam(lr=0.01, momentum=0.9)  # maze: 1e-4..1e-1", "lr", "0.01"),
        ("float x2 = 0.5f; // maze: 0..1", "x2", "0.5f"),
        ("ROWS: int = 1_000  # maze: 1e2..1e5 log", "ROWS", "1_000"),
        ("local shift = -0.5 -- maze: -1..1", "shift", "-0.5"),
        ("(setq tree-depth 4) ;; maze: 2..12", "tree-depth", "4"),
        ("k = 4; % maze: 2..12", "k", "4"),
        ("k <- 4 #maze:2..12", "k", "4"),
        ("<depth>4</depth> <!-- maze: 2..12 -->", "depth", "4"),
        ("<pool size=\"4\"/> <!-- maze: 2..12 -->", "size", "4"),
        ("train --max-depth 4 # maze: 2..12", "max-depth", "4"),
        ("  \"größe\": 4, // maze: 2..12", "größe", "4"),
        ("HALF = total // 4  # maze: 2..12", "HALF", "4"),
        ("N = 4  # it's not 5, maze: 2..12", "N", "4"),
        ("N = 4  # maze: 2..12  # noqa: E501", "N", "4"),
        ("N = 40  # maze: 2..12", "N", "40"),
        ("BIAS = True  # maze: True | False", "BIAS", "True"),
        ("SEP = '#'  # maze: '#' | '|' | ' ; '", "SEP", "'#'"),
        ("act = nn.ReLU()  # maze: nn.ReLU() | nn.GELU()", "act", "nn.ReLU()"),
        ("sizes=(64, 32),  # maze: (64,) | (64, 32)", "sizes", "(64, 32)"),
        ("CFLAGS = -g -O2 # maze: -O2 | -O3", "CFLAGS", "-O2"),
        ("KIND = \"svm\"  # maze: \"ridge\" | \"knn\"", "KIND", "\"svm\""),
    ] {
        assert_eq!(space(line).current(), config(&[(name, literal)]), "{line}");
    }
}

#[test]
fn prose_is_not_a_knob() {
    for line in [
        "# maze: a tool that searches",
        "x = 1  # maze: do not touch... really",
        "x = 1  # maze: 3 workers are enough",
        "x = 1  # maze: pipe this | into that",
        "x = 1  # see maze: 2..12 in the manual",
        "# maze: 2..12 marks a knob",
        "# LR = 0.01  # maze: 1e-4..1e-1",
        "print('x = 1 # maze: 2..12')",
        "Write `N = 4  # maze: 2..12` to mark a knob.",
        "x = 1  # amaze: 2..12",
        "let x = 1; // maze::run(1..2)",
        "maze: 2..12",
        "x = 1  # maze:",
    ] {
        assert!(space(line).is_empty(), "{line}");
    }
}

#[test]
fn errors_give_the_place_the_cause_and_the_fix() {
    for (line, expected) in [
        ("N = 4 # maze: 2..", "is not a range; write"),
        ("N = 4 # maze: ..12", "is not a range"),
        ("N = 4 # maze: 2...12", "is not a range"),
        ("N = 4 # maze: 2-12", "is not a range"),
        ("N = 4 # maze: [2, 12]", "is not a range"),
        ("N = 4 # maze: low..high", "is not a range"),
        ("N = 4 # maze: 2..1e999", "is not a range"),
        ("N = 4 # maze: 12..2", "nothing to try"),
        ("N = 4 # maze: 1..1e30", "too wide"),
        ("N = 4.0 # maze: -1e308..1e308", "too wide"),
        ("N = 4 # maze: 0..12 log", "above zero"),
        ("N = 4 # maze: 2..12 lgo", "unexpected `lgo`"),
        ("N = 4 # maze: 4 |", "not a list of choices"),
        ("N = 'a' # maze: 'a' | 'b", "not a list of choices"),
        ("N = 0x10 # maze: 2..12", "no decimal number"),
        ("act = nn.Tanh() # maze: nn.ReLU() | nn.GELU()", "no value to tune"),
        ("# maze: 2..12", "no value to tune"),
    ] {
        let message = try_space(&format!("\n{line}\n")).expect_err(line).to_string();
        assert!(message.starts_with("f:2: ") && message.contains(expected), "{line}: {message}");
    }
}

#[test]
fn new_literals_keep_the_style_of_the_old() {
    for (line, expected) in [
        ("N = 1_000_000 # maze: 1000000..1000001", "1_000_001"),
        ("let n = 4_usize; // maze: 4..5", "5_usize"),
        ("N = 0 # maze: -1..0", "-1"),
        ("KIND = 'a' # maze: \"a\" | \"b\"", "'b'"),
        ("KIND = \"a\" # maze: a | b", "\"b\""),
        ("KIND = \"a\" # maze: \"a\" | None", "None"),
        ("LR = 0.001 # maze: 1e-3 | 1e-2", "1e-2"),
    ] {
        let literals: Vec<String> = proposals(&space(line), 3).into_iter().flat_map(Config::into_values).collect();
        assert_eq!(literals, [expected], "{line}");
    }
}

#[test]
fn floats_stay_floats_and_are_short() {
    for line in ["x = 1.0f; // maze: 1..9", "x = 1 # maze: 0.5..9", "x: 1.0e-6 # maze: 1e-8..1e-5 log"] {
        for literal in proposals(&space(line), 8).into_iter().flat_map(Config::into_values) {
            assert!(literal.contains('.') && literal.len() <= 6, "{line}: {literal}");
            assert_eq!(literal.ends_with('f'), line.contains("0f"));
        }
    }
}

#[test]
fn applying_preserves_every_other_byte() {
    let text = "\u{feff}A  =  1\t# maze: 1..99\r\n\r\nf(b=2 /* maze: 1..99 */, c=3 /* maze: 1..99 */)";
    let changed = text_with(&space(text), &config(&[("A", "10"), ("b", "20"), ("c", "30"), ("gone", "1")]));
    assert_eq!(changed, text.replace("1\t", "10\t").replace("=2", "=20").replace("=3", "=30"));
    assert!(space(text).apply(&space(text).current()).is_empty());
}

#[test]
fn repeated_names_are_told_apart() {
    let file = |path: &str, text: &str| (path.to_owned(), text.to_owned());
    let files = [file("g", "N = 3 # maze: 1..9"), file("f", "N = 1 # maze: 1..9\nN = 2 # maze: 1..9")];
    let space = Space::parse(&files).unwrap();
    let change = config(&[("N", "7"), ("N#2", "8")]);
    assert_eq!(space.describe(&change), "f:N 1 -> 7, N#2 2 -> 8");
    assert_eq!(space.apply(&change), [file("f", "N = 7 # maze: 1..9\nN = 8 # maze: 1..9")]);
}

#[test]
fn untagged_knobs_take_the_default_category() {
    let space = space("A = 1 # maze: 1..9\nB = 1 # maze: 1..9 @loss\nC = 1 # maze: 1 | 2 @loss");
    assert_eq!(space.categories(), ["hyperparameters", "loss"]);
    assert_eq!(space.with_default_category("tuning").categories(), ["tuning", "loss"]);
}
