//! `maze.toml`. Reading commands use whatever it holds; a run also checks that nothing is missing.

mod benchmark;
mod presets;
mod search;
mod validation;
mod values;
mod workers;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use maze_core::files;
use maze_core::formats::output::Pattern;
use maze_core::guards::Limit;
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::detectors::Thresholds;
use maze_core::knowledge::toolkit::Toolkit;
use maze_core::model::event::Conditions;
use maze_core::model::metric::{Direction, Metric};
use maze_core::search::Mode;
use serde::Deserialize;

pub use benchmark::{BenchmarkSettings, RaySettings, Runner, SlurmSettings};
pub use presets::{Agent, Login, Probing, Program, ShellSupport};
use search::Promotion;
pub use search::{Budget, HookSettings};
pub use values::parse_duration;
pub use workers::{EmbeddingSettings, JudgeSettings, Price, Schedule, WorkerSettings};

use crate::error::{BadInput, refuse};

pub const FILE_NAME: &str = "maze.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;
const DEFAULT_TOLERANCE: f64 = 0.1;
const MAX_WORKERS: usize = 256;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub goal: Option<String>,
    #[serde(deserialize_with = "values::one_or_many")]
    pub edit: Vec<String>,
    #[serde(deserialize_with = "values::inner_paths")]
    pub share: Vec<String>,
    #[serde(deserialize_with = "values::inner_paths")]
    pub cache: Vec<String>,
    #[serde(deserialize_with = "values::one_or_many")]
    pub writable: Vec<String>,
    #[serde(deserialize_with = "values::one_or_many")]
    pub readable: Vec<String>,
    pub setup: Option<String>,
    #[serde(deserialize_with = "values::categories")]
    pub categories: Option<CategorySet>,
    pub sandbox: SandboxSetting,
    pub metric: MetricSettings,
    pub benchmark: BenchmarkSettings,
    pub ray: RaySettings,
    pub slurm: SlurmSettings,
    pub workers: WorkerSettings,
    pub judge: JudgeSettings,
    pub planner: JudgeSettings,
    pub reviewer: JudgeSettings,
    pub embeddings: Option<EmbeddingSettings>,
    pub promotion: Promotion,
    pub budget: Budget,
    pub hooks: HookSettings,
    pub detectors: Thresholds,
    /// Not in the file: commands that write briefs fill it in from the project.
    #[serde(skip)]
    pub toolkit: Toolkit,
    /// Not in the file: `setup` is a worker's, and the user has yet to see it.
    #[serde(skip)]
    pub is_setup_unseen: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricSettings {
    #[serde(deserialize_with = "values::metric_name")]
    pub name: Option<String>,
    pub direction: Option<Direction>,
    pub unfiltered: Option<String>,
    pub timing: Option<bool>,
    pub pattern: Option<String>,
    pub sampled: Option<bool>,
    pub limits: BTreeMap<String, Limit>,
    #[serde(deserialize_with = "values::percentage")]
    pub tolerance: Option<f64>,
}

impl MetricSettings {
    /// How much worse than at the baseline any of a tool's benchmarks may become, as a share.
    pub fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxSetting {
    #[default]
    Auto,
    Require,
    Off,
}

impl Settings {
    /// The defaults when there is no file.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if std::fs::metadata(&path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            refuse!("{FILE_NAME} is over the limit of 1 MB. Move long text to program.md");
        }
        let bytes =
            files::if_present(std::fs::read(&path)).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&maze_core::encoding::decode(&bytes.unwrap_or_default()).0)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let settings: Self = toml::from_str(&text).map_err(|error| BadInput(values::explain(&text, &error)))?;
        settings.detectors.check().map_err(BadInput)?;
        Ok(settings)
    }

    /// Meaningful once [`Self::check_complete`] has passed.
    pub fn metric(&self) -> Metric {
        Metric {
            name: self.metric.name.clone().unwrap_or_default(),
            direction: self.metric.direction.unwrap_or_default(),
        }
    }

    pub fn pattern(&self) -> Result<Option<Pattern>> {
        let compiled = self.metric.pattern.as_deref().map(Pattern::new).transpose();
        compiled.map_err(|why| BadInput(format!("metric.pattern {why}")).into())
    }

    pub fn planner(&self) -> Option<WorkerSettings> {
        self.adviser(&self.planner)
    }

    pub fn reviewer(&self) -> Option<WorkerSettings> {
        self.adviser(&self.reviewer)
    }

    /// By default it is the workers' own model, if they have one.
    fn adviser(&self, table: &JudgeSettings) -> Option<WorkerSettings> {
        let own = table.as_worker();
        let workers = || self.workers.roster().into_iter().find(WorkerSettings::is_paid);
        match own.agent {
            Some(Agent::None) => None,
            None if own.command.is_none() => workers().map(|worker| table.on_top_of(worker)),
            _ => Some(own),
        }
    }

    /// A change that the user hands in costs nothing unasked, so only a reviewer that the settings name reads it.
    pub fn reviewer_for(&self, mode: &Mode) -> Option<WorkerSettings> {
        self.reviewer().filter(|_| match mode {
            Mode::Run | Mode::Retry(_) => true,
            Mode::Try { .. } => self.reviewer.as_worker().is_set(),
            Mode::Baseline => false,
        })
    }

    /// As far as can be told before the benchmark has printed a unit.
    pub fn is_timing(&self) -> bool {
        self.metric.timing.unwrap_or_else(|| self.metric().is_named_like_a_timing())
    }

    /// What kind of work improving `metric` is, as far as the settings and its name show.
    pub fn job(&self, metric: &Metric) -> CategorySet {
        let by_timing = (self.metric.timing == Some(true)).then_some(CategorySet::Performance);
        self.categories.clone().or(by_timing).unwrap_or_else(|| CategorySet::choose(metric, std::iter::empty()))
    }

    /// The secondary metrics that guards read.
    pub fn guarded_metrics(&self) -> impl Iterator<Item = String> {
        self.metric.unfiltered.iter().chain(self.metric.limits.keys()).cloned()
    }

    pub fn conditions(&self, data: u64) -> Conditions {
        let BenchmarkSettings { build, command, holdout, wrapper, .. } = self.benchmark.clone();
        Conditions {
            metric: self.metric(),
            unfiltered: self.metric.unfiltered.clone(),
            timing: self.metric.timing,
            pattern: self.metric.pattern.clone(),
            build,
            command,
            setup: self.setup.clone(),
            holdout,
            wrapper,
            hardware: self.benchmark.hardware(),
            data,
        }
    }

    /// Measures as a segment did. A holdout that was set up since is used too.
    pub fn measure_under(&mut self, conditions: &Conditions) {
        let Conditions {
            metric,
            unfiltered,
            timing,
            pattern,
            build,
            command,
            setup,
            holdout,
            wrapper,
            hardware: _,
            data: _,
        } = conditions.clone();
        self.metric.name = Some(metric.name);
        self.metric.direction = Some(metric.direction);
        self.metric.unfiltered = unfiltered;
        self.metric.timing = timing;
        self.metric.pattern = pattern;
        self.setup = setup;
        self.benchmark.build = build;
        self.benchmark.focus.take_if(|_| command != self.benchmark.command);
        self.benchmark.command = command;
        self.benchmark.wrapper = wrapper;
        self.benchmark.holdout = holdout.or(self.benchmark.holdout.take());
    }

    pub fn worker_count(&self) -> usize {
        self.workers.count()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn complaint(text: &str) -> String {
        Settings::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_mistyped_key_gets_its_line_and_the_nearest_known_one() {
        let message = complaint("edit = 'a'\n[benchmark]\ntimout = '1m'");
        assert!(message.contains("line 3") && message.contains("Did you mean `timeout`?"), "{message}");
        assert!(complaint("[metric]\ndirection = 'lowr'").contains("Did you mean `lower`?"));
    }

    /// The error for an unknown key lists the known ones.
    fn keys_under(table: &str) -> Vec<String> {
        let Err(error) = toml::from_str::<Settings>(&format!("{table}unheard_of = 1")) else { return Vec::new() };
        let known = error.message().strip_prefix("unknown field `unheard_of`").unwrap_or_default();
        known.split('`').skip(1).step_by(2).map(|key| format!("{table}{key}")).collect()
    }

    #[test]
    fn the_settings_page_has_every_key_and_no_other() {
        let leaves =
            |key: String| Some(keys_under(&format!("{key}."))).filter(|keys| !keys.is_empty()).unwrap_or(vec![key]);
        let known: BTreeSet<String> = keys_under("").into_iter().flat_map(leaves).collect();
        let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md")).unwrap();
        let first_cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
        assert_eq!(
            known,
            first_cells
                .flat_map(|cell| cell.split('`').step_by(2))
                .filter(|key| !key.is_empty())
                .map(Into::into)
                .collect()
        );
    }

    #[test]
    fn a_list_of_metrics_is_one_name_without_spaces() {
        let settings = Settings::parse("metric.name = ['large input', 'BM_Map<int, *>', 'size=10']").unwrap();
        assert_eq!(settings.metric().name, "large_input,BM_Map<int,*>,size_10");
    }

    #[test]
    fn shared_paths_must_stay_inside_the_project() {
        assert!(complaint("share = ['../data']").contains("inside the project"));
        assert_eq!(Settings::parse("share = './data/'").unwrap().share, ["data"]);
    }

    #[test]
    fn memory_is_in_binary_units_however_they_are_spelled() {
        let memory = |value| Settings::parse(&format!("benchmark.memory = '{value}'")).map(|s| s.benchmark.memory);
        let mut random = fastrand::Rng::with_seed(1);
        for amount in (0..20).map(|_| random.u64(1..900)) {
            for (unit, scale) in
                [("M", 1), ("mb", 1), ("G", 1 << 10), (" GB", 1 << 10), ("Gi", 1 << 10), ("TiB", 1 << 20)]
            {
                assert_eq!(memory(format!("{amount}{unit}")).unwrap(), Some(amount * scale));
            }
        }
        assert_eq!(memory("1.5G".into()).unwrap(), Some(1536));
        assert!(
            ["16", "16B", "0G", "-1G", "1K", "G", "9999999T", "much"]
                .iter()
                .all(|&value| memory(value.into()).is_err())
        );
    }

    #[test]
    fn durations_take_units_or_plain_seconds() {
        let timeout =
            |value| Settings::parse(&format!("benchmark.timeout = {value}")).map(|s| s.benchmark.timeout().as_secs());
        assert_eq!(["'1h 30m'", "90", "'90'"].map(|value| timeout(value).unwrap()), [5400, 90, 90]);
        assert!(["-1", "0", "nan", "1e300", "'soon'"].iter().all(|value| timeout(value).is_err()));
    }
}
