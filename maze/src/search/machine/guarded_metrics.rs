//! Checks the metrics that the settings name against what the benchmark printed, before a search starts or resumes.

use crate::formats::output::Suite;
use crate::guards;
use crate::model::event::SegmentStart;
use crate::model::measurement::Sample;
use crate::search::decision::Decision;
use crate::search::protocol::Ending;
use crate::search::settings::Settings;

/// A guard on a metric that is never printed would refuse every change of the night, so that ends the run. A champion
/// outside its limits only gets a warning.
pub fn check_guarded_metrics(
    settings: &Settings,
    start: &SegmentStart,
    baseline: &Sample,
    champion: &Sample,
) -> Result<Vec<Decision>, Ending> {
    Suite::of(&start.usual).check_direction(&start.conditions).map_err(Ending::Failed)?;
    let limits = &settings.metric_limits;
    let metrics = champion.with_primary(&start.conditions.metric.name);
    let mut guarded = start.conditions.unfiltered.iter().chain(limits.keys());
    if let Some(name) = guarded.find(|name| !metrics.contains_key(*name)) {
        return Err(Ending::Failed(format!(
            "the benchmark did not print `{name}`, which maze.toml refers to. Print `METRIC {name}=...`, or correct the name"
        )));
    }
    let broken = guards::broken_limit(limits, &baseline.with_primary(&start.conditions.metric.name), &metrics);
    let warning = broken.map(|verdict| {
        format!("the run starts outside its limits ({}), and only changes within them can be kept", verdict.why)
    });
    Ok(warning.into_iter().map(Decision::warn).collect())
}
