use std::collections::BTreeSet;

use super::*;
use crate::knowledge::categories::CategorySet::{Ml, Performance};
use crate::knowledge::digest::Digest;
use crate::model::experiment::{Experiment, ExperimentId, Status};
use crate::model::metric::Metric;

/// A log that starts from a baseline of 100.
struct Log {
    digest: Digest,
    set: CategorySet,
    metric: &'static str,
    toolkit: Toolkit,
}

impl Log {
    fn new(set: CategorySet, metric: &'static str, kept: &[&str]) -> Self {
        let mut log = Self { digest: Digest::default(), set, metric, toolkit: Toolkit::default() };
        ["baseline"].iter().chain(kept).for_each(|description| log.add(description, Status::Keep));
        log
    }

    /// A keep gains 5%, and a discard loses as much.
    fn add(&mut self, description: &str, status: Status) {
        let best = self.digest.segment.best_value().unwrap_or(100.0);
        let mut experiment = Experiment {
            id: ExperimentId(self.digest.experiments as _),
            description: description.into(),
            status,
            value: Some(best * if status == Status::Keep { 0.95 } else { 1.05 }),
            metric: Metric { name: self.metric.into(), ..Metric::default() },
            category: description.into(),
            ..Experiment::default()
        };
        self.digest.place(&mut experiment, false, self.set.names().contains(&description.into()), &self.set);
        self.digest.add(&experiment, None);
    }

    fn advisor(&self) -> Advisor<'_> {
        Advisor::new(&self.digest.segment, &self.set, &self.toolkit, &Thresholds::default())
    }

    fn offers(&self, name: &str) -> bool {
        let advisor = self.advisor();
        let holds = |category: &String| category == name || advisor.fit.untried(category).contains(&name);
        advisor.ranking().iter().any(holds)
    }

    /// The categories that one worker is given, whose changes are kept where they `pay`.
    fn search(&mut self, experiments: usize, pays: impl Fn(&str) -> bool) -> Vec<String> {
        let launch = |_| {
            let category = self.advisor().rank(self.advisor().categories()).remove(0);
            self.add(&category, if pays(&category) { Status::Keep } else { Status::Discard });
            category
        };
        (0..experiments).map(launch).collect()
    }
}

#[test]
fn what_pays_comes_first_and_the_fourth_suggestion_explores() {
    let ranking =
        Log::new(Ml, "score", &["loss", "data", "data", "ensemble", "target", "ensemble", "data"]).advisor().ranking();
    assert_eq!(ranking[..2], ["data", "ensemble"]);
    assert!(["features", "algorithm", "hyperparameters"].contains(&ranking[3].as_str()), "{ranking:?}");
}

#[test]
fn one_worker_explores_a_quarter_of_the_time_while_a_category_pays() {
    let launched = Log::new(Ml, "score", &["loss"]).search(40, |category| category == "loss");
    assert_eq!(launched.iter().filter(|category| *category == "loss").count(), 30);
}

#[test]
fn a_stalled_search_visits_every_category_but_tuning() {
    let launched = Log::new(Ml, "score", &["loss"; 20]).search(60, |_| false);
    let visited = BTreeSet::from_iter(&launched[40..]);
    assert!(visited.len() == 10 && !visited.contains(&Ml.tuning().to_owned()), "{visited:?}");
}

#[test]
fn advice_fits_the_kind_of_model() {
    let pretraining = Log::new(Ml, "val_bpb", &["matrix lr 0.05", "longer warmup", "swiglu"]);
    assert!(pretraining.offers("qk-norm") && !pretraining.offers("rl-method") && !pretraining.offers("features"));
    let tabular = Log::new(Ml, "rmse", &["add ratio features", "one-hot the zip code", "fit the log target"]);
    assert!(tabular.offers("huber-loss") && !tabular.offers("log-transform") && !tabular.offers("optimizer"));
    let unknown = Log::new(Ml, "score", &[]);
    assert!(unknown.offers("optimizer") && !unknown.offers("muon") && !unknown.offers("random-forest"));
}

#[test]
fn a_category_lists_its_untried_techniques_unless_the_project_is_of_another_kind() {
    let listed = |log: Log| log.advisor().untried_in("features");
    let unknown = listed(Log::new(Ml, "score", &["add ratio features"]));
    assert!(unknown.contains(&"interaction-features") && !unknown.contains(&"ratio-features"), "{unknown:?}");
    let pretraining = listed(Log::new(Ml, "val_bpb", &["matrix lr 0.05", "longer warmup", "swiglu"]));
    assert!(!pretraining.contains(&"interaction-features"), "{pretraining:?}");
}

#[test]
fn a_package_is_advised_only_where_it_is_installed_or_can_be() {
    let mut log = Log::new(Ml, "rmse", &["add ratio features", "ridge"]);
    log.toolkit = Toolkit { languages: ["python"].into(), packages: Some(Vec::new()), ..Toolkit::default() };
    assert!(log.offers("gradient-boosting") && !log.offers("lightgbm"));
    log.toolkit.packages = Some(vec!["lightgbm".into()]);
    assert!(log.offers("lightgbm") && !log.offers("xgboost"));
    log.toolkit.open_manifest = Some("requirements.txt".into());
    assert!(log.offers("xgboost"));
}

#[test]
fn simd_is_advised_only_for_a_language_that_has_it() {
    let mut log = Log::new(Performance, "wall_s", &[]);
    assert!(!log.offers("simd"));
    ["inline the lookup", "pack the flags", "unroll", "align the rows"]
        .iter()
        .for_each(|tried| log.add(tried, Status::Discard));
    for (language, fits) in [("ruby", false), ("rust", true)] {
        log.toolkit.languages = [language].into();
        assert_eq!((log.offers("simd"), log.offers("target-cpu")), (fits, fits), "{language}");
    }
}

#[test]
fn only_the_technique_that_was_varied_is_retired() {
    for tries in [
        ["hidden layer width 64", "widen the layers to 128", "wider layers: 256"],
        ["width 64 at the same depth", "width 128, depth unchanged", "width 256, same depth"],
    ] {
        let mut log = Log::new(Ml, "score", &["loss"]);
        tries.iter().for_each(|tried| log.add(tried, Status::Discard));
        assert_eq!(Vec::from_iter(log.advisor().avoid.iter().map(|retired| &retired.technique)), ["width"]);
    }
}
