//! What of a run may go into a page that is passed on: figures, and the words that were meant as descriptions.

use std::collections::HashSet;

use crate::model::experiment::{Detail, Experiment, Lessons, Reason};

const WITHHELD: &str = "(no description)";

/// Removes all that quotes a worker's or a command's output, or names a file. `experiments` are in the log's order.
pub fn strip(experiments: &mut [Experiment]) {
    let mut withheld = HashSet::new();
    for experiment in experiments {
        experiment.logged_why = None;
        let Some(detail) = experiment.detail.as_deref_mut() else { continue };
        // A bundle, a retry and the keep of a side line repeat the descriptions of others.
        let steps =
            detail.line.iter().flat_map(|line| &line.steps).filter(|_| experiment.reason == Some(Reason::Improved));
        let mut sources = detail.members.iter().chain(&detail.retry_of).chain(steps);
        if (detail.worker.is_some() && !detail.is_described) || sources.any(|id| withheld.contains(id)) {
            withheld.insert(experiment.id);
            experiment.description = WITHHELD.into();
            experiment.techniques = Vec::new();
        }
        strip_detail(detail, experiment.reason);
    }
}

fn strip_detail(detail: &mut Detail, reason: Option<Reason>) {
    let is_only_figures =
        matches!(reason, Some(Reason::Baseline | Reason::Improved | Reason::Worse | Reason::Duplicate));
    if !is_only_figures {
        detail.why.clear();
    }
    detail.notes = Vec::new();
    detail.insights = Lessons::default();
    detail.review = None;
    for keep in &mut detail.dropped {
        keep.description.clear();
        keep.why.clear();
    }
    detail.line.iter_mut().for_each(|line| line.plan.clear());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::experiment::ExperimentId;

    #[test]
    fn output_that_stood_in_for_a_description_is_withheld_from_whatever_repeats_it() {
        let made = |id, description: &str, detail| Experiment {
            id: ExperimentId(id),
            description: description.into(),
            detail: Some(Box::new(detail)),
            ..Experiment::default()
        };
        let mut experiments = [
            made(1, "meant", Detail { worker: Some(0), is_described: true, ..Detail::default() }),
            made(2, "output", Detail { worker: Some(0), ..Detail::default() }),
            made(3, "meant; output", Detail { members: vec![ExperimentId(1), ExperimentId(2)], ..Detail::default() }),
            made(4, "meant; output", Detail { retry_of: Some(ExperimentId(3)), ..Detail::default() }),
        ];
        strip(&mut experiments);
        assert_eq!(experiments.map(|experiment| experiment.description), ["meant", WITHHELD, WITHHELD, WITHHELD]);
    }
}
