//! Holds a winner to `metric.limits`, and each of a tool's benchmarks to `metric.tolerance`.
//!
//! Both go by the baseline, so that small losses cannot add up. A timing is only compared within a pair, so a winner
//! has pairs with the baseline too.

use std::f64::consts::SQRT_2;

use crate::gate::bounds::{self, Finding};
use crate::gate::{Evidence, Noise, baseline};
use crate::guards::{self, Limit};
use crate::model::experiment::{Reason, Verdict};
use crate::model::measurement::Sample;
use crate::model::metric::Direction;
use crate::model::scale::{Gain, Scale, Value};
use crate::search::record::{Candidate, Record, Segment, is_timed};
use crate::text;

/// More would seldom change the finding.
const MOST_PAIRS: f64 = 20.0;
/// One run settles it if it is out of bounds by this many standard deviations.
const FAR_OUT_SDS: f64 = 6.0;

/// A value that a metric may not pass. Better, on its scale, is further within.
struct Bound {
    name: String,
    value: Value,
    scale: Scale,
    at_baseline: Value,
    /// Whether `value` follows from the baseline's, and so has the error of that.
    is_relative: bool,
    is_tolerance: bool,
}

/// The runs of a winner that its bounds are judged on.
pub struct Bounding {
    own: Vec<Sample>,
    /// Each is a run of the baseline and then one of the winner.
    with_baseline: Vec<[Sample; 2]>,
    pub is_shared: bool,
    pairs_left: usize,
}

pub enum Standing {
    Within,
    Out(Verdict),
    InDoubt(Bounding),
}

impl Bounding {
    pub fn begin(record: &Record, candidate: &Candidate) -> Standing {
        let segment = record.segment();
        let pairs = || candidate.pairs_against(record.champion().id);
        let effort = record.effort(&candidate.launch.proposer, false);
        let is_on_baseline = segment.golden_path.len() == 1;
        let bounding = Self {
            own: pairs().map(|pair| pair.candidate.clone()).collect(),
            with_baseline: pairs()
                .filter(|_| is_on_baseline)
                .map(|pair| [pair.champion.clone(), pair.candidate.clone()])
                .collect(),
            is_shared: segment.shares_with_baseline() && !candidate.is_unshared,
            pairs_left: effort.reach.clamp(1.0, MOST_PAIRS) as usize,
        };
        if record.settings.promotion.confirm { bounding.judge(record) } else { Standing::Within }
    }

    pub fn pairs_taken(&self) -> usize {
        self.with_baseline.len()
    }

    pub fn after_pair(mut self, record: &Record, baseline: Sample, own: Sample, was_shared: bool) -> Standing {
        self.is_shared &= was_shared;
        self.own.push(own.clone());
        self.with_baseline.push([baseline, own]);
        self.pairs_left = self.pairs_left.saturating_sub(1);
        self.judge(record)
    }

    fn judge(self, record: &Record) -> Standing {
        let segment = record.segment();
        let all = bounds_of(record);
        let Some(rooms) = all.iter().map(|bound| self.room(segment, bound)).collect::<Option<Vec<Evidence>>>() else {
            return if self.pairs_left > 0 { Standing::InDoubt(self) } else { Standing::Within };
        };
        match bounds::judge(&rooms, self.pairs_left == 0) {
            Finding::Within => Standing::Within,
            Finding::InDoubt => Standing::InDoubt(self),
            Finding::Broken(position) => Standing::Out(all[position].verdict(record, rooms[position].gain)),
        }
    }

    /// How far within the bound the winner is. `None` until there is a run to go by.
    fn room(&self, segment: &Segment, bound: &Bound) -> Option<Evidence> {
        let Bound { scale, value, at_baseline, .. } = *bound;
        let noise = bound.noise(segment, self.is_shared);
        let rounding_error = scale.rounding_error(value);
        if scale.by_ratio {
            let room_of_baseline = scale.gain(value, at_baseline);
            let room = |[baseline, own]: &[Sample; 2]| {
                let gain = scale.gain(bound.value_in(segment, baseline)?, bound.value_in(segment, own)?);
                Some(Gain(room_of_baseline.0 + gain.0))
            };
            let rooms: Vec<Gain> = self.with_baseline.iter().filter_map(room).collect();
            return Evidence::of_any(&rooms, noise, rounding_error);
        }
        let rooms: Vec<Gain> =
            self.own.iter().filter_map(|own| Some(scale.gain(value, bound.value_in(segment, own)?))).collect();
        let of_one_run = Noise { pair_sd: noise.pair_sd / SQRT_2, ..noise };
        let room = Evidence::of_any(&rooms, of_one_run, rounding_error)?;
        // A bound that follows from the baseline also has the error of the baseline's mean.
        let baselines_part = if bound.is_relative { room.pairs as f64 / baseline::NOISY_RUNS as f64 } else { 0.0 };
        Some(Evidence { pair_sd: room.pair_sd * (1.0 + baselines_part).sqrt(), ..room })
    }
}

/// Refuses a candidate of which one run is enough to tell.
pub fn far_out(record: &Record, sample: &Sample) -> Option<Verdict> {
    let segment = record.segment();
    let name = &segment.metric().name;
    // Each of a tool's benchmarks is there unless the run was of the goal alone.
    let must_be_there = |limited: &&String| *limited != name && !segment.start.usual.benchmarks.contains_key(*limited);
    let mut expected = record.settings.metric_limits.keys().filter(must_be_there);
    if let Some(limited) = expected.find(|limited| !sample.metrics.contains_key(*limited)) {
        // Any limit on a metric that is missing counts as broken, so an empty one gives the verdict.
        return guards::broken_limit(&[(limited.clone(), Limit::default())].into(), &sample.metrics, &sample.metrics);
    }
    let needs_pairs = |bound: &Bound| bound.scale.by_ratio && record.settings.promotion.confirm;
    bounds_of(record).iter().filter(|bound| !needs_pairs(bound)).find_map(|bound| {
        let room = bound.scale.gain(bound.value, bound.value_in(segment, sample)?);
        (room.0 < -FAR_OUT_SDS * bound.noise(segment, false).pair_sd).then(|| bound.verdict(record, room))
    })
}

fn bounds_of(record: &Record) -> Vec<Bound> {
    let segment = record.segment();
    let baseline = record.baseline().sample.with_primary(&segment.metric().name);
    let bound = |name: &String, direction, limit: guards::Bound, is_tolerance| {
        let at_baseline = Value(*baseline.get(name)?);
        let value = Value(limit.value(Some(at_baseline.0))?);
        let usual = if *name == segment.metric().name { segment.scale } else { segment.scale_of(name) };
        let scale = Scale { direction, by_ratio: usual.by_ratio && value.0 > 0.0 };
        let is_relative = matches!(limit, guards::Bound::FromBaseline(_));
        Some(Bound { name: name.clone(), value, scale, at_baseline, is_relative, is_tolerance })
    };
    let limits = record.settings.metric_limits.iter().flat_map(|(name, limit)| {
        let sides = [(Direction::Higher, limit.min), (Direction::Lower, limit.max)];
        sides.map(|(direction, limit)| bound(name, direction, limit?, false))
    });
    // A limit of the user's own takes the place of the tolerance.
    let benchmarks =
        segment.start.usual.benchmarks.iter().filter(|(name, _)| !record.settings.metric_limits.contains_key(*name));
    let tolerances = benchmarks.map(|(name, &direction)| {
        bound(name, direction, guards::Bound::FromBaseline(direction.signed(record.settings.tolerance)), true)
    });
    limits.chain(tolerances).flatten().collect()
}

impl Bound {
    fn value_in(&self, segment: &Segment, sample: &Sample) -> Option<Value> {
        if self.name == segment.metric().name {
            Some(sample.value)
        } else {
            sample.metrics.get(&self.name).copied().map(Value)
        }
    }

    fn noise(&self, segment: &Segment, is_shared: bool) -> Noise {
        let own = segment.noise_of(&self.name, is_shared);
        // A benchmark that the baseline ran only once is taken to be as noisy as the goal.
        let is_like_the_goal = !own.has_varied && is_timed(&segment.start, &self.name) && segment.scale.by_ratio;
        if self.name == segment.metric().name || is_like_the_goal { segment.noise_of_pairs(is_shared) } else { own }
    }

    fn verdict(&self, record: &Record, room: Gain) -> Verdict {
        let Self { name, value, scale, at_baseline, .. } = self;
        let level = scale.value(scale.cost(*value) - room);
        let why = if self.is_tolerance {
            format!(
                "{name} is {} than at the baseline ({} → {}), and metric.tolerance allows {}",
                text::change(scale.direction.relative_gain(at_baseline.0, level.0)),
                text::significant(at_baseline.0, 4),
                text::significant(level.0, 4),
                text::percent(record.settings.tolerance)
            )
        } else if scale.direction == Direction::Lower {
            format!("{name} is {level}, over its maximum of {value}")
        } else {
            format!("{name} is {level}, under its minimum of {value}")
        };
        Verdict::new(Reason::Limit, why)
    }
}
