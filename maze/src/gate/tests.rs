use proptest::prelude::*;

use super::*;

const NOISY: [f64; 5] = [99.0, 101.0, 100.0, 99.0, 101.0];

/// Confirms a candidate whose runs, and the champion's, cycle through the given values.
fn confirm(gate: &Gate, policy: &Policy, screen: f64, candidate: &[f64], champion: &[f64]) -> (Decision, Trial) {
    let mut trial = Trial { screen: Some(screen), ..Trial::default() };
    loop {
        match gate.step(policy, &trial) {
            Step::MeasureCandidate => trial.candidate.push(candidate[trial.candidate.len() % candidate.len()]),
            Step::MeasureChampion => trial.champion.push(champion[trial.champion.len() % champion.len()]),
            Step::Decided(decision) => return (decision, trial),
        }
    }
}

fn outcome(baseline: &[f64], screen: f64, candidate: &[f64], champion: &[f64]) -> (bool, usize) {
    let (decision, trial) = confirm(&Gate::calibrated(baseline), &Policy::default(), screen, candidate, champion);
    (decision.keep, trial.candidate.len())
}

#[test]
fn an_exact_winner_is_repeated_once() {
    assert_eq!(outcome(&[100.0; 3], 99.0, &[99.0], &[100.0]), (true, 1));
}

#[test]
fn a_coarse_score_that_does_not_repeat_makes_the_benchmark_noisy() {
    let mut gate = Gate::calibrated(&[100.0; 3]);
    let (decision, trial) = confirm(&gate, &Policy::default(), 99.0, &[100.0], &[100.0]);
    gate.absorb(&trial, decision.keep);
    assert!(!decision.keep && gate.sd() > 0.0);
}

#[test]
fn larger_gains_take_fewer_runs_and_a_lucky_screen_takes_one() {
    assert_eq!(outcome(&NOISY, 90.0, &[90.5, 89.5], &[100.0]), (true, 1));
    assert_eq!(outcome(&NOISY, 96.0, &[96.5, 95.5], &[100.0]), (true, 2));
    assert_eq!(outcome(&NOISY, 90.0, &[100.5], &[100.0]), (false, 1));
}

#[test]
fn a_faster_machine_is_no_gain_exact_or_not() {
    assert!(!outcome(&NOISY, 88.0, &[88.5, 87.5], &[88.0, 87.0, 89.0]).0);
    assert!(!outcome(&[100.0; 3], 88.0, &[88.0], &[88.0]).0);
}

#[test]
fn a_small_gain_needs_more_proof_once_the_champion_keeps_measuring_better() {
    let keeps_after = |rechecks: [f64; 3]| {
        let mut gate = Gate::calibrated(&NOISY);
        rechecks.iter().for_each(|&cost| gate.absorb(&Trial { champion: vec![cost], ..Trial::default() }, false));
        confirm(&gate, &Policy::default(), 96.5, &[97.3, 97.5], &[98.7]).0.keep
    };
    assert_eq!([keeps_after([100.5, 99.5, 100.0]), keeps_after([98.5, 98.2, 98.0])], [true, false]);
}

#[test]
fn near_misses_wait_for_company_until_the_last_chance() {
    let bundle = |gains: &[f64], moment| Gate::calibrated(&NOISY).bundle(&Policy::default(), gains, moment);
    assert_eq!([bundle(&[2.0, 1.5], Moment::MidRun), bundle(&[2.0, 1.5], Moment::LastChance)], [None, Some(2)]);
    assert_eq!(bundle(&[1.5; 12], Moment::MidRun), Some(8));
}

#[test]
fn a_timing_that_varies_by_a_third_can_still_be_beaten_several_times_over() {
    let (gate, policy) = (Gate::calibrated(&[0.48, 1.0, 1.02, 0.54, 0.91]).timing(true), Policy::default());
    let screen = |cost| gate.screen(&policy, gate.reference(), cost).0;
    assert_eq!([screen(0.21), screen(0.48)], [Screening::Clear, Screening::NearMiss]);
    let (decision, trial) = confirm(&gate, &policy, 0.21, &[0.2, 0.12], &[0.5, 0.95]);
    assert!(decision.keep && trial.champion.len() == trial.candidate.len());
}

#[test]
fn a_quiet_spell_that_ends_during_a_confirmation_is_no_gain() {
    let gate = Gate::calibrated(&[0.355, 0.328, 0.327, 0.329, 0.33]).timing(true);
    for spell in 1..10 {
        let mut trial = Trial { screen: Some(0.16), ..Trial::default() };
        let decision = loop {
            let taken = trial.candidate.len() + trial.champion.len();
            let value = if taken < spell { 0.16 } else { 0.33 } + 0.001 * taken as f64;
            match gate.step(&Policy::default(), &trial) {
                Step::MeasureCandidate => trial.candidate.push(value),
                Step::MeasureChampion => trial.champion.push(value),
                Step::Decided(decision) => break decision,
            }
        };
        assert!(!decision.keep, "{trial:?}");
    }
}

#[test]
fn one_slow_run_of_the_champion_is_no_gain() {
    assert!(!outcome(&[99.0, 101.0, 100.0, 130.0, 100.0], 96.0, &[99.5, 100.0], &[100.0]).0);
}

#[test]
fn a_wildly_noisy_candidate_must_beat_its_own_noise() {
    assert!(!outcome(&NOISY, 96.0, &[85.0, 108.0, 97.0, 110.0], &[100.0]).0);
}

#[test]
fn a_gain_under_the_minimum_is_not_kept() {
    let policy = Policy { min_gain: 2.0, ..Policy::default() };
    assert_eq!(Gate::calibrated(&[100.0; 3]).screen(&policy, 100.0, 99.0).0, Screening::Unproven);
    assert!(!confirm(&Gate::calibrated(&[100.0; 3]), &policy, 99.0, &[99.0], &[100.0]).0.keep);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn a_confirmation_ends_soon_and_keeps_only_what_measured_better(
        baseline in prop::collection::vec(-4..4i8, 3..6),
        candidate in prop::collection::vec(-9..4i8, 1..6),
        champion in prop::collection::vec(-4..4i8, 1..6),
        screen in -9..0i8,
        is_timing: bool,
    ) {
        let real = |values: &[i8]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
        let gate = Gate::calibrated(&real(&baseline)).timing(is_timing);
        let (decision, trial) = confirm(&gate, &Policy::default(), screen.into(), &real(&candidate), &real(&champion));
        prop_assert!(trial.candidate.len() <= 6 && trial.champion.len() <= 6 && decision.gain.margin.is_finite());
        prop_assert!(!decision.keep || (decision.cost < decision.champion_cost && !trial.champion.is_empty()));
    }
}
