use super::*;
use crate::knowledge::digest::Basis;
use crate::model::event::{Event, Outage, Verification};
use crate::model::experiment::Detail;
use crate::model::metric::{Direction, Metric};
use crate::stats::Estimate;

/// Each keep is its value, and its gain over the champion. Each segment is a baseline and its keeps.
fn digest(noise: f64, segments: &[(f64, &[(f64, f64)])]) -> Digest {
    let mut digest = Digest::default();
    for (segment, (baseline, keeps)) in (0..).zip(segments) {
        for &(value, gain) in [(*baseline, 0.0)].iter().chain(*keeps) {
            let gain = Some(Estimate { value: gain, margin: noise });
            let experiment = Experiment {
                id: ExperimentId(digest.experiments as i64),
                segment,
                status: Status::Keep,
                value: Some(value),
                metric: Metric { name: "loss".into(), direction: Direction::Lower },
                detail: Some(Box::new(Detail { gain, noise: Some(noise), ..Detail::default() })),
                ..Experiment::default()
            };
            digest.add(&experiment, None);
        }
    }
    digest
}

fn summary(digest: &Digest) -> Summary<'_> {
    Summary::of(digest, Timeline::default(), false)
}

fn text(summary: &Summary, label: &str) -> String {
    summary.private_lines().into_iter().find(|line| line.label == label).unwrap().text
}

fn lower(before: f64, after: f64, margin: f64) -> BeforeAfter {
    BeforeAfter { direction: Direction::Lower, before, after, margin }
}

#[test]
fn segments_are_joined_only_where_the_best_scores_as_before() {
    let same = digest(0.0, &[(100.0, &[(70.0, 30.0)]), (70.0, &[]), (70.0, &[(60.0, 10.0)])]);
    assert_eq!(summary(&same).sentence(), "loss went from 100 to 60 (40% better) in 2 experiments");
    assert_eq!(text(&summary(&same), "Experiments"), "2: 2 kept, 0 discarded, 0 crashed");
    let changed = digest(0.0, &[(100.0, &[(70.0, 30.0)]), (7.0, &[(6.0, 1.0)])]);
    assert_eq!(
        summary(&changed).sentence(),
        "loss went from 100 to 70 (30% better), then after a new baseline loss went from 7 to 6 (14.3% better) in 2 experiments"
    );
    assert!(text(&summary(&changed), "Segment 1").ends_with("not comparable with the one before"));
}

#[test]
fn the_noise_between_two_segments_is_no_gain() {
    let digest = digest(1.0, &[(100.0, &[(70.0, 30.0)]), (68.5, &[(58.5, 10.0)])]);
    assert_eq!(summary(&digest).headline().unwrap().result.after, 60.0);
}

#[test]
fn lucky_pairs_give_way_to_the_rows_and_a_drifting_machine_to_the_pairs() {
    let lucky = digest(10.0, &[(100.0, &[(90.0, 25.0)])]);
    assert!(text(&summary(&lucky), "Gain").starts_with("10% better, but within noise: 100 → 90, a gain of 10 ± 22"));
    assert_eq!(summary(&lucky).next_steps()[0].text, "maze verify");
    let drifted = digest(1.0, &[(100.0, &[(130.0, 20.0)])]);
    assert!(text(&summary(&drifted), "Gain").starts_with("20% better: 100 → 80"));
}

#[test]
fn a_verification_leads_while_it_is_about_the_best() {
    let baseline = ExperimentId(0);
    let champion = ExperimentId(1);
    let verification = Verification { baseline, champion, result: lower(100.0, 97.0, 2.0), pairs: 12 };
    let mut timelines = Timelines::default();
    timelines.apply(&Event::Verified { run: "main".into(), verification });
    let verified = digest(10.0, &[(100.0, &[(67.0, 33.0)])]);
    let verified = Summary::of(&verified, timelines.of("main"), false);
    assert_eq!(text(&verified, "Gain"), "3% better: 100 → 97, a gain of 3 ± 2 (95% interval) in 1 step");
    assert!(text(&verified, "Evidence").ends_with("had it 33% better, which does not hold"));
    let later = digest(10.0, &[(100.0, &[(67.0, 33.0), (30.0, 37.0)])]);
    assert_eq!(Summary::of(&later, timelines.of("main"), false).headline().unwrap().basis, Basis::Search);
}

#[test]
fn the_holdout_is_for_the_terminal_alone() {
    let digest = digest(0.0, &[(100.0, &[(60.0, 40.0)])]);
    let with = |after| Summary { holdout: Some(lower(777.0, after, 0.0)), ..summary(&digest) };
    assert!(text(&with(770.0), "Holdout").contains("much smaller"));
    assert!(!text(&with(500.0), "Holdout").contains("much smaller"));
    assert!(!json!(with(770.0).fields()).to_string().contains("777"));
}

#[test]
fn time_counts_only_while_a_run_is_alive() {
    let run = || "main".to_owned();
    let mut timelines = Timelines::default();
    let digest = Digest::default();
    timelines.apply(&Event::Began {
        run: run(),
        at: 1_000,
        has_checks: None,
        has_same_output: false,
        has_reviewer: false,
    });
    timelines.apply(&Event::OutageBegan(Outage { why: String::new(), since: 2_000, gives_up_at: 0 }));
    timelines.apply(&Event::OutageEnded { at: 5_000 });
    assert_eq!(Summary::of(&digest, timelines.of("main"), false).state, State::Died { at: 5_000 });
    timelines.apply(&Event::Began {
        run: run(),
        at: 900_000,
        has_checks: None,
        has_same_output: false,
        has_reviewer: false,
    });
    timelines.apply(&Event::Ended { run: run(), end: End { at: 902_000, why: "done".into(), ..End::default() } });
    let summary = Summary::of(&digest, timelines.of("main"), false);
    assert_eq!(["Time", "Lost", "Stopped"].map(|label| text(&summary, label)), ["6s", "3s to outages", "done"]);
}
