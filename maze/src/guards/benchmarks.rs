//! Holds a run to the benchmarks of the baseline: each must be there, no more often, and above zero.

use crate::formats::output::Reading;
use crate::model::event::UsualOutput;
use crate::model::measurement::{Labels, Units};
use crate::text;

/// Sums and differences of numbers up to this size stay finite.
pub const LARGEST: f64 = 1e300;
const MOST_NAMED: usize = 5;

/// The last row of a name counts, so a candidate must not add one of its own.
pub fn check_repeats(reading: &Reading, usual: &UsualOutput) -> Result<(), String> {
    if usual.benchmarks.is_empty() {
        return Ok(());
    }
    for (name, &times) in &reading.repeats {
        let once = usual.benchmarks.contains_key(name).then_some(1);
        if let Some(usual_times) = usual.repeats.get(name).copied().or(once).filter(|&usual| times > usual) {
            return Err(format!("the benchmark printed `{name}` {times} times, and the baseline {usual_times}"));
        }
    }
    Ok(())
}

pub fn check_present(reading: &Reading, names: &[String], labels: &Labels) -> Result<(), String> {
    // Or a flood could push the tool's rows out of sight, and leave the candidate's own.
    if let Some(name) = names.iter().find(|name| reading.transcript.is_cut && labels.contains_key(*name)) {
        return Err(format!("the benchmark printed over 2 MB, too much to search for `{name}`. Print less"));
    }
    let missing = names.iter().filter(|name| !reading.metrics.contains_key(*name));
    let quoted = Vec::from_iter(missing.map(|name| format!("`{name}`")));
    if quoted.is_empty() {
        return Ok(());
    }
    Err(format!("the benchmark did not print {}, as the baseline does", text::some_of(&quoted, MOST_NAMED)))
}

/// The reading has been converted to the `usual` units, which leaves NaN where that was impossible.
pub fn check_positive(reading: &Reading, names: &[String], usual: &Units) -> Result<(), String> {
    for name in names {
        let value = reading.metrics.get(name).copied().unwrap_or(f64::NAN);
        if value > 0.0 && value <= LARGEST {
            continue;
        }
        return Err(match reading.units.get(name).zip(usual.get(name)) {
            Some((unit, usual)) if value.is_nan() && !unit.is_empty() && unit != usual => {
                format!("the benchmark printed `{name}` in {unit:?}, and the baseline in {usual:?}")
            }
            _ => format!("the benchmark gave {value} for `{name}`, which must be a number above zero"),
        });
    }
    Ok(())
}
