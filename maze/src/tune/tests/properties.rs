use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Lines made of the pieces that the parser gives a meaning to.
fn jumbled_line() -> impl Strategy<Value = String> {
    let pieces = "x é = : , ; # // -- /* */ <!-- --> % ( ) [ \" ' \\ | .. . - 0 7 1e9 0.5f _ log @a maze: \r \u{feff}";
    let piece = select(pieces.split(' ').chain([" "; 6]).collect::<Vec<_>>());
    let jumble = || prop::collection::vec(piece.clone(), 0..7).prop_map(|pieces| pieces.concat());
    let marker = select(vec![" # maze: ", " /* maze: 1..9 ", "=1 ; maze: 1 | ", " // maze: -1..", "maze:"]);
    (jumble(), marker, jumble()).prop_map(|(code, marker, spec)| format!("{code}{marker}{spec}"))
}

fn knob_line() -> impl Strategy<Value = String> {
    prop_oneof![
        (-9..9, 1..9).prop_map(|(low, width)| format!("N = {low} # maze: {low}..{} @a", low + width)),
        (-300..300, 1..8).prop_map(|(low, width)| format!("x = 0.0f; // maze: 1e{low}..1e{} log @b", low + width)),
        (-1e6..1e6, 1e-6..1e3)
            .prop_map(|(low, width): (f64, f64)| format!("y: {low:?} # maze: {low:?}..{:?}", low + width)),
        Just("f(kind='a', # maze: \"a\" | \"b\" | None @a".to_owned()),
    ]
}

fn outcome() -> impl Strategy<Value = Outcome> {
    let extreme = select(vec![0.0, f64::MAX, f64::MIN, f64::MIN_POSITIVE, f64::NAN, f64::NEG_INFINITY]);
    prop_oneof![
        3 => (-9.0..9.0).prop_map(Outcome::Cost),
        2 => extreme.prop_map(Outcome::Cost),
        1 => select(vec![Outcome::Refused, Outcome::Unknown]),
    ]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_line_causes_a_panic(line in jumbled_line()) {
        if let Ok(space) = try_space(&line) {
            for config in proposals(&space, 1) {
                prop_assert_eq!(space.apply(&config).len(), 1);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn proposals_are_new_repeatable_and_survive_a_round_trip(
        lines in prop::collection::vec(knob_line(), 1..9),
        outcomes in prop::collection::vec(outcome(), 12),
        seed: u64,
    ) {
        let start = space(&lines.join("\r\n"));
        let mut history = Vec::new();
        for outcome in outcomes {
            let proposal = propose(&start, "a", &history, 0.0, seed);
            prop_assert_eq!(&proposal, &propose(&start, "a", &history, 0.0, seed));
            let Some(proposal) = proposal else { break };
            prop_assert!(history.iter().all(|earlier: &Observation| earlier.config != proposal.config));
            prop_assert_eq!(&space(&text_with(&start, &proposal.config)).current(), &proposal.config);
            history.push(Observation { config: proposal.config, outcome });
        }
    }

    #[test]
    fn a_finite_space_is_used_up_exactly(low in -5..5_i32, width in 1..6_i32) {
        let text = format!("N = {low} # maze: {low}..{} @a\nB = True # maze: True | False", low + width);
        let configs = proposals(&space(&text), 99);
        prop_assert_eq!(configs.len() as i32, 2 * (width + 1) - 1);
        prop_assert_eq!(configs.iter().collect::<BTreeSet<_>>().len(), configs.len());
        prop_assert!(configs.iter().all(|config| (low..=low + width).contains(&(number(config, "N") as i32))));
    }
}
