//! Finds out at the baseline whether the two runs of a timing's pair should share one core.

use crate::gate::{self, Noise, sharing};
use crate::model::event::{SegmentStart, Sharing};
use crate::model::experiment::Verdict;
use crate::model::measurement::{Activity, Sample};
use crate::model::scale::{Scale, Value};
use crate::search::record::scale_of;
use crate::search::settings::{Pairing, Settings};
use crate::{stats, text};

/// The trial costs twelve runs, which is too much for a longer benchmark unless the user asks.
const LONGEST_TRIED_SECONDS: f64 = 300.0;
/// Two runs at once must leave room for everything else.
const MOST_OF_THE_MEMORY: f64 = 0.25;

#[derive(Default)]
pub struct SharingTrial {
    pairs: Vec<[Sample; 2]>,
    failure: Option<Verdict>,
}

/// What the baseline's runs alone have shown.
pub struct Alone<'a> {
    pub settings: &'a Settings,
    pub start: &'a SegmentStart,
    pub samples: &'a [Sample],
    pub scale: Scale,
    pub noise: Noise,
}

impl SharingTrial {
    pub fn needs_another_pair(&self, alone: &Alone) -> bool {
        alone.applies()
            && alone.obstacle().is_none()
            && self.failure.is_none()
            && self.pairs.len() < sharing::TRIAL_PAIRS
    }

    pub fn measured(&mut self, results: Result<Vec<Sample>, Verdict>) {
        match results {
            Ok(samples) => self.pairs.extend(<[Sample; 2]>::try_from(samples)),
            Err(failure) => self.failure = Some(failure),
        }
    }

    /// How to share, if at all, and a sentence that says what was chosen.
    pub fn conclude(&self, alone: &Alone) -> (Option<Sharing>, Option<String>) {
        if !alone.applies() {
            return (None, None);
        }
        let in_turns = |why: String| (None, Some(format!("The two runs of a pair take turns, since {why}")));
        let failure = self.failure.as_ref().map(|failure| format!("two at once do not work: {}", failure.gist()));
        let activity = match (alone.obstacle().map(String::from).or(failure), alone.activity()) {
            (None, Some(activity)) => activity,
            (why, _) => return in_turns(why.unwrap_or_default()),
        };
        let gains: Vec<_> = self.pairs.iter().map(|[one, other]| alone.scale.gain(one.value, other.value)).collect();
        let noise = Noise::of_steps(&Vec::from_iter(gains.iter().map(|gain| gain.0)));
        let [shared, apart] = [noise, alone.noise].map(|noise| text::percent(noise.pair_sd));
        let level =
            |samples: Vec<&Sample>| gate::mean(&Vec::from_iter(samples.iter().map(|sample| sample.value)), alone.scale);
        let when_shared = level(self.pairs.iter().flatten().collect());
        let when_alone = level(alone.samples.iter().collect());
        let slowdown = alone.scale.gain(when_shared, when_alone).0.exp();
        if alone.settings.pairing == Pairing::Auto && !sharing::is_better(noise, alone.noise, slowdown) {
            return in_turns(format!("sharing a core is no steadier: a pair then varies by {shared}, against {apart}"));
        }
        let threads_sd =
            stats::standard_deviation(&Vec::from_iter(alone.activities().map(|activity| activity.threads)));
        let pair_sd = |(name, &level): (&String, &f64)| {
            let scale = scale_of(alone.start, name, level);
            let gain = |[one, other]: &[Sample; 2]| {
                Some(scale.gain(Value(*one.metrics.get(name)?), Value(*other.metrics.get(name)?)).0)
            };
            (name.clone(), Noise::of_steps(&Vec::from_iter(self.pairs.iter().filter_map(gain))).pair_sd)
        };
        let pair_sds = alone.samples[0].metrics.iter().map(pair_sd).collect();
        let choice =
            format!("The two runs of a pair share one core. A pair then varies by {shared}, against {apart} in turns");
        (Some(Sharing { gains, pair_sds, activity, threads_sd }), Some(choice))
    }
}

impl Alone<'_> {
    fn applies(&self) -> bool {
        self.settings.pairing != Pairing::Turns && self.scale.by_ratio && !self.noise.is_exact()
    }

    fn obstacle(&self) -> Option<&'static str> {
        let peak_mb = self.samples.iter().filter_map(|sample| Some(sample.load?.peak_mb)).fold(0.0, f64::max);
        let is_auto = self.settings.pairing == Pairing::Auto;
        match self.activity() {
            None => Some("the benchmark ends too soon to see how it uses the machine"),
            Some(_) if peak_mb > MOST_OF_THE_MEMORY * self.settings.memory_mb => {
                Some("the benchmark needs much of the memory")
            }
            Some(_) if is_auto && self.start.run_seconds > LONGEST_TRIED_SECONDS => Some(
                "the benchmark is too long to try sharing a core on. To insist, set benchmark.pairing = \"together\"",
            ),
            Some(activity) => sharing::obstacle(activity),
        }
    }

    fn activities(&self) -> impl Iterator<Item = Activity> {
        self.samples.iter().filter_map(|sample| sample.load?.activity)
    }

    /// The medians, since a first run may also compile.
    fn activity(&self) -> Option<Activity> {
        let median = |part: fn(Activity) -> f64| stats::median(&Vec::from_iter(self.activities().map(part)));
        (2 * self.activities().count() > self.samples.len()).then(|| Activity {
            threads: median(|activity| activity.threads),
            waiting: median(|activity| activity.waiting),
            uses_gpu: self.activities().any(|activity| activity.uses_gpu),
        })
    }
}
