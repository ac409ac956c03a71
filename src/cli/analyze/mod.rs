mod novelty;
mod output;
mod sources;

use std::path::PathBuf;

use anyhow::{Result, bail};
use maze_core::formats::log::Hints;
use maze_core::model::metric::Direction;
use maze_core::studies::analysis::{self, Extent, RunAnalysis, Uncut, report, rubric};
use maze_core::text;
use serde_json::json;

use super::flags::{JudgeFlags, parse_direction};
use super::print;
use crate::project::Project;
use novelty::{Asked, Rater};

/// Compare runs or logs by the quality, diversity and novelty of their ideas
#[derive(clap::Args)]
pub struct Args {
    /// Run names, logs or project folders [default: every run of this project]
    #[arg(value_name = "RUN_OR_LOG")]
    sources: Vec<String>,
    /// Use every idea, even if the runs have unequal numbers
    #[arg(long, conflicts_with = "max_ideas")]
    no_balance: bool,
    /// Use the first N valid ideas of each run [default: as many as the smallest has]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_ideas: Option<u32>,
    /// Rate novelty on this scale: prior-art, anchored, or a file
    #[arg(long, value_name = "NAME_OR_FILE")]
    rubric: Option<String>,
    /// The catalogue of known techniques, for an anchored rubric
    #[arg(long, value_name = "FILE", requires = "rubric")]
    anchor: Option<PathBuf>,
    /// Print a rubric, to copy and edit
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = rubric::DEFAULT, exclusive = true)]
    print_rubric: Option<String>,
    #[command(flatten)]
    judge: JudgeFlags,
    /// Rate again the ideas that already have a rating
    #[arg(long)]
    force: bool,
    /// The column that holds the metric [default: inferred]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Which way is better [default: inferred]
    #[arg(long, value_name = "lower|higher", value_parser = parse_direction)]
    direction: Option<Direction>,
    /// Write report.html, report.md and each run's analysis_cache.json here
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    if let Some(name) = &args.print_rubric {
        print::out(novelty::rubric_source(name)?.trim_end());
        return Ok(());
    }
    let project = Project::find().await?;
    let rubric_name = args.rubric.as_deref().or(args.judge.name_a_judge().then_some(rubric::DEFAULT));
    let rubric = rubric_name.map(|name| novelty::load_rubric(name, args.anchor.as_deref())).transpose()?;
    let sources =
        sources::load(&args.sources, &Hints { metric: args.metric.clone(), direction: args.direction }).await?;

    let mut attempts: Vec<_> = sources.iter().map(|source| analysis::comparable(source.experiments.clone())).collect();
    let extent = match args.max_ideas {
        Some(limit) => Extent::First(limit as usize),
        None if args.no_balance => Extent::All,
        None => Extent::Balanced,
    };
    let uncut = Vec::from_iter(attempts.iter().map(|attempts| Uncut::of(attempts)));
    let limit = analysis::balance(&mut attempts, extent);
    let mut runs: Vec<_> = sources
        .iter()
        .zip(&attempts)
        .map(|(source, attempts)| RunAnalysis::of(source.name.clone(), attempts))
        .collect();
    for (run, whole) in runs.iter_mut().zip(uncut) {
        run.uncut = whole.filter(|whole| whole.valid > run.quality.valid);
    }
    analysis::rank(&mut runs);
    let mut asked = Asked::default();
    if let Some(rubric) = &rubric {
        let store = &project.open_unsynced()?;
        let judge = args.judge.judge(&project.settings)?;
        asked = Rater { store, rubric, judge: judge.as_ref(), force: args.force }.rate(&sources, &mut runs).await?;
    }

    let notes: Vec<_> = notes_on_method(&runs, limit).chain([novelty::note(&runs, rubric.as_ref())]).collect();
    if let Some(folder) = &args.output {
        output::write(folder, &project, &runs, rubric.as_ref(), &notes).await?;
    }
    if args.json {
        print::json(&json!({"runs": runs, "max_ideas": limit, "notes": notes, "usage": asked.usage}))?;
    } else {
        report::findings(&runs, rubric.as_ref()).iter().for_each(|finding| print::out(text::one_line(&finding.text)));
        print::out("");
        print::table(&report::TITLES, &runs.iter().map(report::row).collect::<Vec<_>>());
        print::out("");
        notes.iter().for_each(|note| print::out(text::one_line(note)));
        print::usage(asked.usage);
        args.output.iter().for_each(|folder| print::field("Report", folder.join("report.html").to_string_lossy()));
    }
    if asked.was_in_vain {
        bail!("the judge gave no usable answer, so the report lacks its ratings. Check the judge, then run again");
    }
    Ok(())
}

/// What a reader must know about which ideas were compared.
fn notes_on_method(runs: &[RunAnalysis], limit: Option<usize>) -> impl Iterator<Item = String> {
    let cut = limit.map(|limit| {
        format!(
            "Each run is cut to its first {}, the baseline included. --no-balance uses all.",
            text::count(limit, "valid idea")
        )
    });
    let measured: Vec<_> = runs.iter().filter(|run| run.quality.valid > 0).collect();
    let mixed = measured.windows(2).any(|pair| pair[0].metric != pair[1].metric);
    let apart = measured.iter().any(|a| measured.iter().any(|b| start_far_apart(a, b)));
    let caution = apart
        .then(|| "The baselines are far apart, so the ranks may compare tasks rather than ways of searching.".into());
    let each = runs.iter().filter_map(|run| match (run.quality.valid, run.segment) {
        (0, _) => Some(format!("{} has no valid idea.", run.name)),
        (_, 0) => None,
        (_, segment) => Some(format!("Only the latest segment of {}, number {segment}, is used.", run.name)),
    });
    cut.into_iter()
        .chain(mixed.then(|| "Runs with different metrics are not ranked against each other.".into()))
        .chain(caution)
        .chain(each)
}

/// Whether two baselines of one metric differ by more than 5%, and by more than the smaller of the runs' gains.
fn start_far_apart(a: &RunAnalysis, b: &RunAnalysis) -> bool {
    let Some((from, to)) = a.quality.baseline.zip(b.quality.baseline) else { return false };
    let smaller_gain = a.efficiency.gain.unwrap_or(0.0).min(b.efficiency.gain.unwrap_or(0.0));
    a.metric == b.metric && (from - to).abs() > smaller_gain.max(0.05 * from.abs())
}
