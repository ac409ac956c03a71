use super::briefing::Briefing;
use super::claim::Claim;
use super::effect::{InsightEffect, Usefulness};
use super::evidence::{Linker, nearest};
use super::health::Health;
use super::standing::Standing;
use super::*;

fn insight(number: u32, text: &str, status: InsightStatus) -> Insight {
    Insight { id: format!("p{number:03}"), text: text.into(), status, source: WORKER.into(), ..Insight::default() }
}

/// Each attempt is a description, whether it was kept, and the insight that it says it used.
fn records(insights: Vec<Insight>, attempts: impl IntoIterator<Item = (&'static str, bool, &'static str)>) -> Records {
    let attempt = |(id, (description, kept, used)): (ExperimentId, (&str, bool, &str))| TriedIdea {
        id,
        description: description.into(),
        techniques: CategorySet::Ml.label(description).techniques,
        outcome: if kept { Status::Keep } else { Status::Discard },
        lessons: Lessons { used: used.split_whitespace().map(Into::into).collect(), ..Lessons::default() },
        ..TriedIdea::default()
    };
    let attempts = (1..).map(ExperimentId).zip(attempts).map(attempt).collect();
    Records { insights, attempts, observations: Vec::new(), rulings: Vec::new(), categories: CategorySet::Ml }
}

#[test]
fn an_observation_supports_contradicts_or_stands_alone() {
    let known = [
        insight(1, "A higher learning rate helps", InsightStatus::Active),
        insight(2, "Mixup helps", InsightStatus::Rejected),
    ];
    let known = known.map(|insight| (insight.clone(), Claim::of(&insight.text)));
    let stance = |text| nearest(text, &known).map(|(_, stance, _)| stance);
    assert_eq!(stance("Raise the learning rate"), Some(Stance::Supports));
    assert_eq!(stance("a lower learning rate works better"), Some(Stance::Contradicts));
    assert_eq!([stance("Wider layers help"), stance("Mixup hurts")], [None, None]);
}

#[test]
fn a_proposal_becomes_active_on_keeps_and_not_on_being_cited() {
    let outcome = |kept| {
        let tried = [("add dropout", kept, "p001"), ("dropout 0.1 to 0.2", kept, "")]
            .into_iter()
            .chain([("wider", false, ""); 8]);
        let records = records(vec![insight(1, "Dropout helps", InsightStatus::Proposed)], tried);
        Standing::of(&records.insights[0], &Linker::new(&records)).consequence().map(|(changed, _)| changed.status)
    };
    assert_eq!([outcome(true), outcome(false)], [Some(InsightStatus::Active), None]);
}

#[test]
fn evidence_passes_along_a_chain_of_merges() {
    let merged = |number, into: &str| Insight {
        reason: Some(MERGED.into()),
        superseded_by: Some(into.into()),
        ..insight(number, "x", InsightStatus::Deprecated)
    };
    let mut records = records(
        vec![merged(1, "p002"), merged(2, "p003"), insight(3, "x", InsightStatus::Active)],
        [("a", true, "p001"), ("b", false, "")],
    );
    records.rulings.push(Ruling {
        insight: "p002".into(),
        experiment: ExperimentId(2),
        relation: Relation::Violated,
        confidence: 1.0,
        judge: "m".into(),
    });
    let standing = Standing::of(&records.insights[2], &Linker::new(&records));
    assert_eq!((standing.applications, standing.violations), (1, 1));
}

#[test]
fn health_answers_each_question_from_the_records() {
    let texts = ["Be bold", "Avoid dropout", "Use label smoothing", "Label smoothing helps", "Warm up for longer"];
    let mut insights: Vec<_> =
        (1..).zip(texts).map(|(number, text)| insight(number, text, InsightStatus::Active)).collect();
    insights[1].since = ExperimentId(31);
    let round = [("tweak", false, "p001"), ("wider layers", true, ""), ("add dropout", false, "")];
    let records = records(insights, round.into_iter().cycle().take(90));
    let health = Health::of(&records, None);
    let named =
        |question: usize| health.answers[question].items.iter().map(|item| item.insight.as_str()).collect::<Vec<_>>();
    assert_eq!([named(0), named(2), named(4), named(5)], [["p001"], ["p002"], ["p004"], ["p001"]]);
    assert_eq!((health.prevention.failures, health.prevention.preventable), (60, 20));
    assert!(health.answers[3].summary.contains("4 never applied"));
}

#[test]
fn tests_looked_at_after_every_batch_rarely_accuse_an_idle_insight_and_usually_find_a_real_one() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut verdicts = |with: f64, without: f64| {
        let run = |_: &i32| {
            let mut arm = |rate| {
                (0..240)
                    .map(|_| TriedIdea {
                        outcome: if random.f64() < rate { Status::Keep } else { Status::Discard },
                        ..TriedIdea::default()
                    })
                    .collect::<Vec<_>>()
            };
            let arms = [arm(with), arm(without)];
            let [a, b] = arms.each_ref().map(Vec::from_iter);
            (4..=240).step_by(4).any(|size| InsightEffect::of(&a[..size], &b[..size]).verdict != Usefulness::Untested)
        };
        (0..100).filter(run).count()
    };
    let idle = verdicts(0.15, 0.15);
    let real = verdicts(0.3, 0.15);
    assert!(idle <= 3 && real >= 80, "{idle} false and {real} true verdicts in 100");
}

#[test]
fn a_brief_holds_the_relevant_few_and_withholds_from_one_of_each_two() {
    let mut insights: Vec<_> = (1..40)
        .map(|number| {
            insight(
                number,
                "Wider layers help",
                if number % 2 == 0 { InsightStatus::Proposed } else { InsightStatus::Active },
            )
        })
        .collect();
    insights[0].text = "Weight decay helps".into();
    insights[2].testing = true;
    let brief = |id| Briefing::choose(insights.clone(), &CategorySet::Ml, "regularization", "", Some(ExperimentId(id)));
    assert_eq!(brief(1).shown[0].id, "p001");
    assert_eq!(brief(1).lines().filter(|line| line.contains("(unverified)")).count(), 2);
    for pair in [[1, 2], [3, 4], [99, 100]] {
        let lessons = pair.map(|id| brief(id).lessons());
        assert_eq!(lessons.each_ref().map(|found| found.shown.len() + found.withheld.len()), [11, 11]);
        assert_eq!(lessons[0].tested, lessons[1].withheld);
    }
}
