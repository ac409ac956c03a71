//! A run as a graph: who descends from whom, and the golden path through it.

use std::collections::HashSet;

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};
use serde::Serialize;

use crate::knowledge::digest::{Digest, SegmentDigest};
use crate::model::before_after::BeforeAfter;
use crate::model::experiment::{Experiment, ExperimentId, Status};
use crate::model::metric::Metric;
use crate::stats::Estimate;

#[derive(Debug, Serialize)]
pub struct Graph {
    pub run: String,
    pub nodes: Vec<Node>,
    /// From each parent to its child.
    pub links: Vec<Link>,
    pub origins: Vec<Origin>,
    /// That of the latest segment.
    pub golden_path: Vec<ExperimentId>,
    pub segments: Vec<Segment>,
}

#[derive(Debug, Serialize)]
pub struct Node {
    #[serde(flatten)]
    pub experiment: Experiment,
    /// Over the best before it, in the metric's units: positive is better.
    pub gain: Option<Estimate>,
    /// The two values that `gain` lies between.
    #[serde(skip)]
    pub comparison: Option<BeforeAfter>,
    /// Over the baseline, for an experiment that became the best.
    pub total_gain: Option<Estimate>,
    pub golden: bool,
    /// The first step of the side line that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_line: Option<ExperimentId>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Link {
    pub source: ExperimentId,
    pub target: ExperimentId,
}

/// Where a change came from, when that is not its parent.
#[derive(Debug, PartialEq, Serialize)]
pub struct Origin {
    pub source: ExperimentId,
    pub target: ExperimentId,
    pub kind: OriginKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OriginKind {
    /// The source is the earlier champion that it was written against.
    Stacked,
    /// The source is one of the near misses that it combines.
    Bundled,
    /// The source is the last step of the side line that it lands.
    Line,
}

#[derive(Debug, Serialize)]
pub struct Segment {
    pub number: u32,
    #[serde(flatten)]
    pub metric: Metric,
    pub golden_path: Vec<ExperimentId>,
}

/// The ids from the baseline to `best`.
fn ancestry(lineage: &DiGraphMap<ExperimentId, ()>, best: ExperimentId) -> Vec<ExperimentId> {
    let mut path: Vec<ExperimentId> = Dfs::new(Reversed(lineage), best).iter(Reversed(lineage)).collect();
    path.reverse();
    path
}

fn parent_in(lineage: &DiGraphMap<ExperimentId, ()>, child: ExperimentId) -> Option<ExperimentId> {
    lineage.neighbors_directed(child, petgraph::Direction::Incoming).next()
}

/// The step of a side line is measured against the champion that the line left. Once there is a better one, the gain
/// on record is not the gain over the best, and the two values are compared as they are.
fn against_the_best(
    segment: &SegmentDigest,
    experiment: &Experiment,
    champion_of_line: Option<ExperimentId>,
) -> (Option<Estimate>, Option<BeforeAfter>) {
    let best = segment.best.as_ref().map(|best| best.id);
    if experiment.status != Status::Keep && champion_of_line.is_some() && champion_of_line != best {
        let comparison = segment.comparison(&Experiment { detail: None, ..experiment.clone() });
        return (comparison.map(|found| found.gain()), comparison);
    }
    (segment.gain_of(experiment), segment.comparison(experiment))
}

impl Graph {
    /// `experiments` are those of one run, in the order of the log.
    pub fn of(run: &str, experiments: &[Experiment]) -> Self {
        let mut graph = Self {
            run: run.into(),
            nodes: Vec::new(),
            links: Vec::new(),
            origins: Vec::new(),
            golden_path: Vec::new(),
            segments: Vec::new(),
        };
        experiments.chunk_by(|a, b| a.segment == b.segment).for_each(|segment| graph.add_segment(segment));
        graph
    }

    fn add_segment(&mut self, experiments: &[Experiment]) {
        let mut lineage = DiGraphMap::new();
        let mut digest = Digest::default();
        let first = self.nodes.len();
        for experiment in experiments {
            // A log written by hand may name any parent. Only earlier rows count, which also rules out cycles.
            let parent = experiment.parent.filter(|&parent| lineage.contains_node(parent));
            self.origins.extend(origins(experiment).filter(|origin| lineage.contains_node(origin.source)));
            lineage.add_node(experiment.id);
            if let Some(parent) = parent {
                lineage.add_edge(parent, experiment.id, ());
                self.links.push(Link { source: parent, target: experiment.id });
            }
            let champion_of_line = experiment.side_line().and_then(|first| parent_in(&lineage, first));
            let (gain, comparison) = against_the_best(&digest.segment, experiment, champion_of_line);
            // Only keeps move the best, and folding the rest would cost most of the time.
            if experiment.status == Status::Keep {
                digest.add(experiment, None);
            }
            let is_best = digest.segment.is_best(experiment.id);
            self.nodes.push(Node {
                experiment: Experiment { detail: None, ..experiment.clone() },
                gain,
                comparison,
                total_gain: is_best.then(|| digest.segment.outcome()).flatten().map(|outcome| outcome.result.gain()),
                golden: false,
                side_line: experiment.side_line(),
            });
        }
        self.golden_path = digest.segment.best.map(|best| ancestry(&lineage, best.id)).unwrap_or_default();
        let golden: HashSet<ExperimentId> = self.golden_path.iter().copied().collect();
        self.nodes[first..].iter_mut().for_each(|node| node.golden = golden.contains(&node.experiment.id));
        self.segments.push(Segment {
            number: experiments[0].segment,
            metric: experiments[0].metric.clone(),
            golden_path: self.golden_path.clone(),
        });
    }
}

fn origins(experiment: &Experiment) -> impl Iterator<Item = Origin> {
    let origin = move |kind| move |&source: &ExperimentId| Origin { source, target: experiment.id, kind };
    experiment.detail.iter().flat_map(move |detail| {
        let stacked = detail.proposed_on.iter().filter(|&&first| Some(first) != experiment.parent);
        let kind = if detail.line.is_some() { OriginKind::Line } else { OriginKind::Stacked };
        stacked.map(origin(kind)).chain(detail.members.iter().map(origin(OriginKind::Bundled)))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::experiment::{Detail, LineStatus};

    fn row(id: i64, parent: Option<i64>, value: f64, status: Status) -> Experiment {
        let id = ExperimentId(id);
        let parent = parent.map(ExperimentId);
        Experiment { id, parent, value: Some(value), status, ..Experiment::default() }
    }

    #[test]
    fn the_golden_path_ends_at_the_best_even_if_worse_rows_were_kept_later() {
        let keep = Status::Keep;
        let rows = [
            row(0, None, 5.0, keep),
            row(1, Some(0), 6.0, keep),
            row(2, Some(1), 3.0, keep),
            row(3, Some(2), 4.0, keep),
        ];
        let graph = Graph::of("main", &rows);
        assert_eq!(graph.golden_path, [0, 1, 2].map(ExperimentId));
        let totals: Vec<_> = graph.nodes.iter().map(|node| node.total_gain.map(|gain| gain.value)).collect();
        assert_eq!(totals, [Some(0.0), None, Some(2.0), None]);
    }

    #[test]
    fn stacked_and_bundled_changes_name_their_origins() {
        let made = |id, parent, proposed_on, members: &[i64]| Experiment {
            detail: Some(Box::new(Detail {
                proposed_on: Some(ExperimentId(proposed_on)),
                members: members.iter().copied().map(ExperimentId).collect(),
                ..Detail::default()
            })),
            ..row(id, Some(parent), -(id as f64), Status::Keep)
        };
        let rows = [row(0, None, 0.0, Status::Keep), made(1, 0, 0, &[]), made(2, 1, 0, &[]), made(3, 2, 2, &[1])];
        let found: Vec<_> =
            Graph::of("main", &rows).origins.iter().map(|it| (it.source.0, it.target.0, it.kind)).collect();
        assert_eq!(found, [(0, 2, OriginKind::Stacked), (1, 3, OriginKind::Bundled)]);
    }

    #[test]
    fn a_step_of_a_side_line_is_compared_with_the_best_and_not_with_the_champion_that_the_line_left() {
        let step = |id, parent, value: f64| Experiment {
            detail: Some(Box::new(Detail {
                gain: Some(Estimate { value: 100.0 - value, margin: 0.0 }),
                line: Some(LineStatus { id: ExperimentId(1), ..LineStatus::default() }),
                ..Detail::default()
            })),
            ..row(id, Some(parent), value, Status::Discard)
        };
        let rows = [
            row(0, None, 100.0, Status::Keep),
            step(1, 0, 103.0),
            row(2, Some(0), 90.0, Status::Keep),
            step(3, 1, 101.0),
        ];
        let gains = Vec::from_iter(Graph::of("main", &rows).nodes.iter().filter_map(|node| Some(node.gain?.value)));
        assert_eq!(gains, [-3.0, 10.0, -11.0]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_parents_give_links_between_known_nodes_and_a_connected_path(
            rows in prop::collection::vec((prop::option::of(-2..30i64), -9.0..9.0, any::<bool>()), 0..25)
        ) {
            let status = |kept| if kept { Status::Keep } else { Status::Discard };
            let rows: Vec<_> = (0..).zip(rows).map(|(id, (parent, value, kept))| row(id, parent, value, status(kept))).collect();
            let graph = Graph::of("main", &rows);
            prop_assert!(graph.links.iter().all(|link| (0..link.target.0).contains(&link.source.0)));
            let is_linked = |pair: &[ExperimentId]| graph.links.contains(&Link { source: pair[0], target: pair[1] });
            prop_assert!(graph.golden_path.windows(2).all(is_linked));
        }
    }
}
