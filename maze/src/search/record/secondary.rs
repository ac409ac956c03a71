//! The metrics beside the goal: how each is compared, how noisy it is, and which of them a change has moved.

use super::segment::Segment;
use crate::formats::{log, units};
use crate::gate::{Comparison, Evidence, Noise, sharing};
use crate::model::event::SegmentStart;
use crate::model::measurement::{Measurement, Sample};
use crate::model::metric::{Direction, Metric, Metrics, WALL_SECONDS};
use crate::model::moved::{self, Moved};
use crate::model::scale::{Scale, Value};
use crate::search::protocol::BenchmarkResult;
use crate::stats;

/// What the baseline's few runs are worth as knowledge of a metric's noise.
const FREEDOM_OF_THE_BASELINE: f64 = 3.0;
/// The chance that noise alone makes any metric seem to have moved.
const CHANCE_OF_A_FALSE_MOVE: f64 = 0.05;

/// Whether a secondary metric is a time or a rate, which holds only for the minute in which it was measured.
pub fn is_timed(start: &SegmentStart, name: &str) -> bool {
    match start.usual.benchmark.get(name).filter(|unit| !unit.is_empty()) {
        Some(unit) => units::involves_time(unit),
        None => Metric { name: name.into(), ..Metric::default() }.is_named_like_a_timing(),
    }
}

/// `level` is its value at the baseline.
pub fn scale_of(start: &SegmentStart, name: &str, level: f64) -> Scale {
    let is_benchmark = start.usual.benchmarks.contains_key(name);
    Scale::of(direction_of(start, name).unwrap_or_default(), is_benchmark || is_timed(start, name), &[Value(level)])
}

fn direction_of(start: &SegmentStart, name: &str) -> Option<Direction> {
    let by_unit = || units::direction_of(start.usual.benchmark.get(name)?);
    start.usual.benchmarks.get(name).copied().or_else(by_unit).or_else(|| log::direction_of(name))
}

/// What a change does beside its goal, by pairs that were taken outside any search.
#[derive(Default)]
pub struct Prices {
    /// Each of a tool's benchmarks, the worst first.
    pub benchmarks: Vec<Moved>,
    /// The other metrics that moved beyond their noise.
    pub also_changed: Vec<Moved>,
}

impl Prices {
    /// `runs` are those before and those after. If they shared a core, `alone` is a run before that did not.
    pub fn of(start: &SegmentStart, [before, after]: [&[Measurement]; 2], alone: Option<&Sample>) -> Self {
        let pair = |(before, after): (&Measurement, &Measurement)| {
            let pair = [before, after].map(|run| Sample::new(run.value.unwrap_or_default(), run.metrics.clone()));
            match alone {
                Some(alone) => sharing::on_scale_of(alone, pair, |name| is_timed(start, name)),
                None => pair,
            }
        };
        let pairs: Vec<[Sample; 2]> = before.iter().zip(after).map(pair).collect();
        let pairs = Vec::from_iter(pairs.iter().map(|pair| pair.each_ref().map(|sample| &sample.metrics)));
        let benchmark = |name| Some(compare(start, name, &pairs, alone.is_some())?.1);
        let mut benchmarks: Vec<Moved> = start.usual.benchmarks.keys().filter_map(benchmark).collect();
        moved::worst_first(&mut benchmarks);
        if start.usual.benchmarks.len() <= 1 {
            benchmarks.clear();
        }
        let mut also_changed = moved_beyond_noise(start, &pairs, alone.is_some());
        also_changed.retain(|moved| !start.usual.benchmarks.contains_key(&moved.name));
        Self { benchmarks, also_changed }
    }
}

fn noise_of(start: &SegmentStart, name: &str, is_shared: bool) -> Noise {
    let sharing = start.sharing.as_ref().filter(|_| is_shared);
    let pair_sd = sharing.map_or(&start.pair_sds, |sharing| &sharing.pair_sds).get(name).copied().unwrap_or(0.0);
    Noise { pair_sd, degrees_of_freedom: FREEDOM_OF_THE_BASELINE, has_varied: pair_sd > 0.0, ..Noise::default() }
}

fn compare(start: &SegmentStart, name: &String, pairs: &[[&Metrics; 2]], is_shared: bool) -> Option<(Evidence, Moved)> {
    let both = |[rival, own]: &[&Metrics; 2]| Some([Value(*rival.get(name)?), Value(*own.get(name)?)]);
    let values: Vec<[Value; 2]> = pairs.iter().filter_map(both).collect();
    let lowest = values.iter().flatten().map(|value| value.0).reduce(f64::min)?;
    let Comparison { evidence, result } =
        Comparison::of(&values, scale_of(start, name, lowest), noise_of(start, name, is_shared))?;
    let direction = direction_of(start, name);
    Some((evidence, Moved { name: name.clone(), before: result.before, after: result.after, direction }))
}

/// Each pair is a rival's metrics and then a candidate's. The worst move comes first.
fn moved_beyond_noise(start: &SegmentStart, pairs: &[[&Metrics; 2]], is_shared: bool) -> Vec<Moved> {
    let is_secondary = |name: &&String| *name != WALL_SECONDS && **name != start.conditions.metric.name;
    let names: Vec<&String> = pairs.first().into_iter().flat_map(|[_, own]| own.keys()).filter(is_secondary).collect();
    let chance = CHANCE_OF_A_FALSE_MOVE / (2 * names.len()) as f64;
    // Inverting the distribution is slow, so one value serves for all.
    let errors_needed = std::cell::OnceCell::new();
    let has_moved = |(evidence, _): &(Evidence, Moved)| {
        let needed = || *errors_needed.get_or_init(|| stats::t_exceeded_with(chance, evidence.degrees_of_freedom));
        evidence.gain.0 != 0.0
            && (evidence.pair_sd == 0.0 || evidence.gain.0.abs() > needed() * evidence.standard_error())
    };
    let compared = names.into_iter().filter_map(|name| compare(start, name, pairs, is_shared));
    let mut moves: Vec<Moved> = compared.filter(has_moved).map(|(_, moved)| moved).collect();
    moved::worst_first(&mut moves);
    moves
}

impl Segment {
    /// The champion's result on each of a tool's benchmarks, the slowest first.
    pub fn benchmarks(&self) -> Vec<BenchmarkResult> {
        let usual = &self.start.usual;
        let result = |name: &String| {
            let value = *self.golden_path.last()?.sample.metrics.get(name)?;
            Some(BenchmarkResult {
                name: name.clone(),
                value,
                unit: usual.benchmark.get(name).cloned().unwrap_or_default(),
            })
        };
        let seconds = |result: &BenchmarkResult| units::convert_timing(result.value, &result.unit, "s").unwrap_or(0.0);
        let mut results: Vec<BenchmarkResult> = usual.benchmarks.keys().filter_map(result).collect();
        results.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        results
    }

    pub fn scale_of(&self, name: &str) -> Scale {
        let level = self.golden_path.first().and_then(|baseline| baseline.sample.metrics.get(name));
        scale_of(&self.start, name, level.copied().unwrap_or(0.0))
    }

    pub fn noise_of(&self, name: &str, is_shared: bool) -> Noise {
        noise_of(&self.start, name, is_shared)
    }

    pub fn moved(&self, pairs: &[[&Metrics; 2]], is_shared: bool) -> Vec<Moved> {
        moved_beyond_noise(&self.start, pairs, is_shared)
    }
}
