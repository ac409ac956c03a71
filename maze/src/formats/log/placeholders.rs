//! Numbers such as -999, which scripts write where they have no result.

use super::{Row, Section};
use crate::model::experiment::Status;
use crate::stats;

/// A placeholder is at least this many times a column's usual size, or has the other sign.
const FAR: f64 = 10.0;

/// Three or more nines, or a power of ten from a billion up.
pub fn is_suspect(value: f64) -> bool {
    let size = value.abs();
    let is_power_of_ten = |size: f64| format!("{size:e}").starts_with("1e");
    (size >= 999.0 && size.fract() == 0.0 && is_power_of_ten(size + 1.0) && size < 1e15)
        || (size >= 1e9 && is_power_of_ten(size))
}

/// Takes them out of the rows, and returns one with its column's name. A time of 999 among times of 1,000 stays.
pub fn remove(section: &mut Section) -> Option<(String, f64)> {
    let mut removed = None;
    for name in &section.names {
        let value = |row: &Row| row.experiment.metrics.get(name).copied().filter(|_| !row.numbered);
        if !section.rows.iter().filter_map(value).any(is_suspect) {
            continue;
        }
        let measured = section.rows.iter().filter(|row| row.experiment.status != Status::Crash);
        let others = Vec::from_iter(measured.filter_map(value).filter(|&other| !is_suspect(other)));
        let usual = (!others.is_empty()).then(|| stats::median(&others));
        for row in &mut section.rows {
            let Some(suspect) = value(row).filter(|&value| is_suspect(value)) else { continue };
            let is_far =
                usual.map_or(suspect < 0.0, |usual| suspect.abs() >= FAR * usual.abs() || suspect * usual < 0.0);
            // A row that was kept for a large number, as a throughput may be, really has it.
            let is_believed = row.experiment.status == Status::Keep && suspect > 0.0;
            if (is_far && !is_believed) || row.experiment.status == Status::Crash {
                row.experiment.metrics.remove(name);
                removed = removed.or(Some((name.clone(), suspect)));
            }
        }
    }
    removed
}
