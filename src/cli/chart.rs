//! A small text chart of the running best.

use maze_core::model::experiment::{Experiment, Status};
use maze_core::text;

use super::print;

const MOST_COLUMNS: usize = 60;
const HEIGHT: usize = 6;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The best value after each experiment of one segment. `None` when it never moves.
pub fn running_best(experiments: &[Experiment]) -> Option<String> {
    let direction = experiments.last()?.metric.direction;
    let mut best: Option<f64> = None;
    let series: Vec<f64> = (experiments.iter())
        .filter_map(|experiment| {
            let kept = experiment.value.filter(|_| experiment.status == Status::Keep);
            best = kept.filter(|&value| best.is_none_or(|best| direction.gain(best, value) > 0.0)).or(best);
            best
        })
        .collect();
    let first = *series.first()?;
    let last = *series.last()?;
    let low = first.min(last);
    let high = first.max(last);
    if low == high {
        return None;
    }
    let label_width = text::number(low).len().max(text::number(high).len());
    let width =
        print::columns().map_or(MOST_COLUMNS, |columns| columns.saturating_sub(label_width + 2).clamp(2, MOST_COLUMNS));
    let height = |column: usize| {
        let value = series[(column * series.len() / (width - 1)).min(series.len() - 1)];
        1 + ((value - low) / (high - low) * (HEIGHT * 8 - 1) as f64).round() as usize
    };
    let row = |level: usize| {
        let label =
            [(0, low), (HEIGHT - 1, high)].iter().find(|(at, _)| *at == level).map(|(_, value)| text::number(*value));
        let bars: String = (0..width).map(|column| EIGHTHS[height(column).saturating_sub(level * 8).min(8)]).collect();
        format!("{:>label_width$} │{}\n", label.unwrap_or_default(), bars.trim_end())
    };
    let caption = format!("best {} over {}", experiments[0].metric.name, text::count(series.len(), "experiment"));
    Some((0..HEIGHT).rev().map(row).collect::<String>() + &format!("{:label_width$}  {caption}\n", ""))
}
