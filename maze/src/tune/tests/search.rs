use super::*;

/// Searches in batches of four, moving the champion after each. Returns the best cost and the history.
fn optimise(text: &str, budget: u64, seed: u64, measure: impl Fn(&Config) -> Outcome) -> (f64, Vec<Observation>) {
    let start = space(text);
    let mut champion = start.clone();
    let mut history = vec![Observation { config: start.current(), outcome: measure(&start.current()) }];
    let mut best = f64::INFINITY;
    for batch in 0..budget / 4 {
        for worker in 0..4 {
            let proposal =
                propose(&champion, "hyperparameters", &history, 0.0, seed * 1000 + batch * 4 + worker).unwrap();
            history.push(Observation { config: proposal.config, outcome: Outcome::Unknown });
        }
        for observation in &mut history {
            observation.outcome = measure(&observation.config);
            if let Outcome::Cost(cost) = observation.outcome
                && cost < best
            {
                best = cost;
                champion = start.apply(&observation.config).first().map_or(start.clone(), |(_, text)| space(text));
            }
        }
    }
    (best, history)
}

#[test]
fn it_finds_the_optimum_of_a_mixed_space() {
    let text = "LR = 0.5 # maze: 1e-5..1 log\nN = 2 # maze: 1..1000 log\nKIND = 'a' # maze: 'a' | 'b' | 'c'";
    let cost = |config: &Config| {
        let kind = if config["f:KIND"] == "'c'" { 0.0 } else { 1.0 };
        Outcome::Cost(
            (number(config, "LR") / 0.003).log10().powi(2) + (number(config, "N") / 40.0).log10().powi(2) + kind,
        )
    };
    let (best, _) = optimise(text, 40, 1, cost);
    assert!(best < 0.01, "{best}");
}

#[test]
fn it_crosses_to_a_choice_that_starts_behind_and_has_knobs_of_its_own() {
    let text =
        "KIND = 'a' # maze: 'a' | 'b' @model\nA = 0.5 # maze: 0..1\nB = 0.9 # maze: 0..1\nRATE = 0.8 # maze: 0..1";
    let cost = |config: &Config| {
        let misfit = |name, best: f64| (number(config, name) - best).powi(2);
        Outcome::Cost(match config["f:KIND"].as_str() {
            "'a'" => 1.0 + misfit("A", 0.5) + misfit("RATE", 0.8),
            _ => 8.0 * (misfit("B", 0.2) + misfit("RATE", 0.3)),
        })
    };
    for seed in 1..4 {
        let (best, _) = optimise(text, 44, seed, cost);
        assert!(best < 0.2, "{best}");
    }
}

#[test]
fn under_noise_it_recommends_the_best_region_and_not_the_luckiest_result_or_a_refused_one() {
    let space = space("X = 0 # maze: 0..40");
    let observe = |x: i32| {
        let luck = if x == 12 { -6.0 } else { [1.5, -1.5, 0.0][x as usize % 3] };
        let outcome = Outcome::Cost(f64::from(x - 28).powi(2) / 80.0 + luck);
        Observation { config: config(&[("X", &x.to_string())]), outcome }
    };
    let mut history = Vec::from_iter((0..=40).map(observe));
    let (best, gain) = recommend(&space, &history, 1.5, 0).unwrap();
    assert!((23.0..=33.0).contains(&number(&best.config, "X")) && (6.0..14.0).contains(&gain), "{best:?}, {gain}");
    history.push(Observation { config: best.config.clone(), outcome: Outcome::Refused });
    assert_ne!(recommend(&space, &history, 1.5, 0).unwrap().0, best);
}

#[test]
fn it_keeps_away_from_refusals() {
    let measure = |config: &Config| match number(config, "X") {
        x if x > 0.5 => Outcome::Refused,
        x => Outcome::Cost((x - 0.3).abs()),
    };
    let (best, history) = optimise("X = 0.0 # maze: 0..1", 32, 1, measure);
    let refused = history.iter().filter(|observation| observation.outcome == Outcome::Refused).count();
    assert!(best < 0.01 && refused <= 8, "{best}, {refused} refused");
}

#[test]
fn a_category_that_is_used_up_makes_way_for_the_others() {
    let space = space("A = 1 # maze: 1 | 2 @data\nB = 1 # maze: 1..2 @loss");
    let mut history = Vec::new();
    for (description, category) in [("B 1 -> 2", "loss"), ("A 1 -> 2", "data"), ("A 1 -> 2, B 1 -> 2", "loss")] {
        let proposal = propose(&space, "loss", &history, 0.0, 0).unwrap();
        assert_eq!((space.describe(&proposal.config).as_str(), proposal.category.as_str()), (description, category));
        history.push(Observation { config: proposal.config, outcome: Outcome::Cost(1.0) });
    }
    assert_eq!(propose(&space, "loss", &history, 0.0, 0), None);
}

#[test]
fn an_empty_space_has_no_proposal() {
    assert_eq!(propose(&space(""), "data", &[], 0.0, 0), None);
}

#[test]
fn few_of_many_knobs_change_at_once() {
    let space = space(&(0..20).map(|at| format!("X{at} = 0.5 # maze: 0..1\n")).collect::<String>());
    let mut history = vec![Observation { config: space.current(), outcome: Outcome::Cost(0.0) }];
    for seed in 0..12 {
        let config = propose(&space, "hyperparameters", &history, 0.0, seed).unwrap().config;
        assert!(space.describe(&config).matches("->").count() <= 3);
        history.push(Observation { outcome: Outcome::Cost(1.0 + number(&config, "X0")), config });
    }
}

#[test]
fn the_last_free_value_is_found_in_a_long_history() {
    let observe = |n: u32| Observation { config: config(&[("N", &n.to_string())]), outcome: Outcome::Cost(n.into()) };
    let history: Vec<_> = (1..=399).filter(|n| *n != 254).map(observe).collect();
    let proposal = propose(&space("N = 1 # maze: 1..399"), "hyperparameters", &history, 0.0, 0).unwrap();
    assert_eq!(proposal.config, config(&[("N", "254")]));
}

#[test]
fn a_respelt_or_partial_observation_is_not_repeated() {
    let space = space("N = 1 # maze: 1..3 @data\nKIND = 'a' # maze: 'a' | 'b'");
    let history = [Observation { config: config(&[("N", "2.0"), ("gone", "1")]), outcome: Outcome::Unknown }];
    for seed in 0..10 {
        assert_eq!(space.describe(&propose(&space, "data", &history, 0.0, seed).unwrap().config), "N 1 -> 3");
    }
}
