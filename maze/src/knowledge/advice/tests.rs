use std::collections::BTreeSet;

use super::*;
use crate::knowledge::categories::CategorySet::Ml;
use crate::knowledge::digest::Digest;
use crate::model::experiment::{Experiment, ExperimentId, Status};
use crate::model::metric::Metric;

/// A log that starts from a baseline of 100.
struct Log {
    digest: Digest,
    set: CategorySet,
}

impl Log {
    fn new(set: CategorySet, kept: &[&str]) -> Self {
        let mut log = Self { digest: Digest::default(), set };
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
            metric: Metric { name: "score".into(), ..Metric::default() },
            category: description.into(),
            ..Experiment::default()
        };
        self.digest.place(&mut experiment, false, self.set.names().contains(&description.into()), &self.set);
        self.digest.add(&experiment, None);
    }

    fn advisor(&self) -> Advisor<'_> {
        Advisor::new(&self.digest.segment, &self.set, &Thresholds::default())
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
fn the_most_kept_come_first_and_the_untried_precede_what_only_failed() {
    let mut log = Log::new(Ml, &["loss", "data", "data", "ensemble", "ensemble", "data"]);
    log.add("features", Status::Discard);
    let ranking = log.advisor().ranking();
    assert_eq!(ranking[..4], ["data", "ensemble", "loss", "algorithm"]);
    assert_eq!(ranking.last().unwrap(), "features");
}

#[test]
fn every_fourth_first_suggestion_is_an_untried_category() {
    let first_after = |keeps: usize| Log::new(Ml, &vec!["loss"; keeps]).advisor().ranking().remove(0);
    assert_eq!(Vec::from_iter((1..=8).filter(|&keeps| first_after(keeps) != "loss")), [2, 6]);
}

#[test]
fn one_worker_explores_a_quarter_of_the_time_while_a_category_pays() {
    let launched = Log::new(Ml, &["loss"]).search(40, |category| category == "loss");
    assert_eq!(launched.iter().filter(|category| *category == "loss").count(), 30);
}

#[test]
fn a_stalled_search_visits_every_category_but_tuning() {
    let launched = Log::new(Ml, &["loss"; 20]).search(60, |_| false);
    let visited = BTreeSet::from_iter(&launched[40..]);
    assert!(visited.len() == 10 && !visited.contains(&Ml.tuning().to_owned()), "{visited:?}");
}

#[test]
fn only_the_technique_that_was_varied_is_retired() {
    for tries in [
        ["hidden layer width 64", "widen the layers to 128", "wider layers: 256"],
        ["width 64 at the same depth", "width 128, depth unchanged", "width 256, same depth"],
    ] {
        let mut log = Log::new(Ml, &["loss"]);
        tries.iter().for_each(|tried| log.add(tried, Status::Discard));
        assert_eq!(Vec::from_iter(log.advisor().avoid.iter().map(|retired| &retired.technique)), ["width"]);
    }
}
