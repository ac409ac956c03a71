//! The analysis in words. Every claim names the figure or the experiment that shows it.

use super::rubric::Rubric;
use super::{RunAnalysis, ScoredIdea};
use crate::model::before_after::{BeforeAfter, Words};
use crate::text::{self, count, markdown, number, percent, significant};

const LISTED: usize = 5;

/// The numbers of the figures in `report.html`.
mod figure {
    pub const SCORES: u8 = 1;
    pub const NOVELTY: u8 = 2;
    pub const NOVELTY_AGAINST_SCORE: u8 = 3;
    pub const VARIETY: u8 = 4;
    pub const MORE_ON_VARIETY: u8 = 5;
    pub const PROGRESS: u8 = 6;
    pub const TECHNIQUES: u8 = 7;
}

/// A claim, and the number of the figure that shows it.
#[derive(serde::Serialize)]
pub struct Finding {
    pub text: String,
    /// No figure shows the ideas that were cut off.
    pub figure: Option<u8>,
}

/// What can be said across runs, then about each.
pub fn findings(runs: &[RunAnalysis], rubric: Option<&Rubric>) -> Vec<Finding> {
    let about_one = |run| [progress(run), cut(run), rubric.and_then(|rubric| novelty(run, rubric))];
    let mut findings = Vec::new();
    if runs.iter().any(|run| run.uncut.is_some()) {
        findings.extend(runs.iter().filter_map(|run| leader_when_uncut(run, runs)));
    }
    findings.extend(runs.iter().filter_map(|run| leader(run, runs)));
    findings.extend(variety(runs));
    findings.extend(runs.iter().flat_map(about_one).flatten());
    findings
}

/// The runs that are ranked with this one, itself included.
fn rivals<'a>(run: &'a RunAnalysis, runs: &'a [RunAnalysis]) -> impl Iterator<Item = &'a RunAnalysis> {
    runs.iter().filter(|rival| rival.metric == run.metric && rival.rank.is_some())
}

fn leader(run: &RunAnalysis, runs: &[RunAnalysis]) -> Option<Finding> {
    run.rank.filter(|&rank| rank == 1)?;
    let scope = match rivals(run, runs).find(|rival| rival.uncut.is_some()) {
        Some(cut) => format!("Within the first {} of each run, ", count(cut.quality.valid, "valid idea")),
        None => String::new(),
    };
    let best = number(run.quality.best?);
    let claim =
        format!("{scope}{} has the best {}: {best}, from #{}.", run.name, run.metric.name, run.quality.best_id?);
    Some(Finding { text: claim, figure: Some(figure::SCORES) })
}

/// The run that is ahead at the cut may have come to the least in the end.
fn leader_when_uncut(run: &RunAnalysis, runs: &[RunAnalysis]) -> Option<Finding> {
    let best_of = |run: &RunAnalysis| {
        run.uncut.map(|whole| (whole.best, whole.best_id)).or(run.quality.best.zip(run.quality.best_id))
    };
    let (best, id) = best_of(run)?;
    let is_beaten =
        rivals(run, runs).filter_map(best_of).any(|(other, _)| run.metric.direction.gain(best, other) > 0.0);
    let is_any_cut = rivals(run, runs).any(|rival| rival.uncut.is_some());
    let claim =
        format!("Over the whole runs, {} has the best {}: {}, from #{id}.", run.name, run.metric.name, number(best));
    (is_any_cut && !is_beaten).then_some(Finding { text: claim, figure: None })
}

fn cut(run: &RunAnalysis) -> Option<Finding> {
    let whole = run.uncut?;
    let claim = format!(
        "{} was cut to {} of its {}. The best of them all is {}, from #{}.",
        run.name,
        run.quality.valid,
        count(whole.valid, "valid idea"),
        number(whole.best),
        whole.best_id
    );
    Some(Finding { text: claim, figure: None })
}

/// By the entropy of their techniques, which counts both how many were tried and how evenly.
fn variety(runs: &[RunAnalysis]) -> Option<Finding> {
    let bits = |run: &RunAnalysis| format!("{:.2}", run.diversity.technique_entropy);
    let spread = |run: &RunAnalysis| {
        format!("{}, with an entropy of {} bits", count(run.diversity.unique_technique_count, "technique"), bits(run))
    };
    let mut ranked = Vec::from_iter(runs.iter().filter(|run| run.diversity.tagged > 0));
    ranked.sort_by(|a, b| b.diversity.technique_entropy.total_cmp(&a.diversity.technique_entropy));
    let most = *ranked.first()?;
    let least = *ranked.last()?;
    let leaders = Vec::from_iter(ranked.iter().filter(|run| bits(run) == bits(most)).map(|run| run.name.as_str()));
    let claim = match leaders.len() {
        _ if ranked.len() == 1 => format!("{} tried {}.", most.name, spread(most)),
        1 => format!(
            "{} was the most varied: {}. {} was the least: {}.",
            most.name,
            spread(most),
            least.name,
            spread(least)
        ),
        _ => format!("{} were equally the most varied, with an entropy of {} bits.", leaders.join(" and "), bits(most)),
    };
    Some(Finding { text: claim, figure: Some(figure::TECHNIQUES) })
}

fn progress(run: &RunAnalysis) -> Option<Finding> {
    let gain = run.efficiency.gain?;
    let baseline = run.quality.baseline?;
    let best = *run.best_first().first()?;
    if gain <= 0.0 {
        let attempts = count(run.quality.attempted, "attempt");
        let claim = format!("{} did not beat its baseline of {} in {attempts}.", run.name, number(baseline));
        return Some(Finding { text: claim, figure: Some(figure::PROGRESS) });
    }
    let result = BeforeAfter { direction: run.metric.direction, before: baseline, after: best.value, margin: 0.0 };
    let Words { before, after, change, .. } = result.words();
    let claim = format!(
        "{} went from {before} to {after} ({change}) at #{}{}, attempt {} of {}.",
        run.name,
        best.id,
        if best.kept { "" } else { " (not kept)" },
        run.efficiency.attempts_to_best?,
        run.quality.attempted
    );
    Some(Finding { text: claim, figure: Some(figure::PROGRESS) })
}

fn novelty(run: &RunAnalysis, rubric: &Rubric) -> Option<Finding> {
    let found = run.novelty.as_ref()?;
    let correlation = found.spearman_rho.map(|rho| {
        let novel_is_better = -run.metric.direction.signed(rho) * rubric.novelty(1) as f64 > 0.0;
        // Two standard errors of a rank correlation, were there none.
        let reading = match novel_is_better {
            _ if rho.abs() < 2.0 / (found.rated as f64 - 1.0).sqrt() => "Novelty shows no clear link with the score",
            true => "More novel ideas tended to score better",
            false => "More novel ideas tended to score worse",
        };
        format!(" {reading} (Spearman's rho {rho:.2}).")
    });
    let claim = format!(
        "{} had {} of {} on the novel side, {} verified and {} among its ten best.{}",
        run.name,
        found.novel_count,
        count(found.rated, "rated idea"),
        found.verified_count,
        found.pareto.len(),
        correlation.unwrap_or_default()
    );
    Some(Finding { text: claim, figure: Some(figure::NOVELTY_AGAINST_SCORE) })
}

/// The columns of the summary table. A `>` aligns one to the right.
pub const TITLES: [&str; 12] = [
    "run",
    "metric",
    ">rank",
    ">best",
    ">top 5",
    ">median",
    ">valid",
    ">gain/try",
    ">techniques",
    ">entropy",
    ">Jaccard",
    ">novel",
];

pub fn row(run: &RunAnalysis) -> Vec<String> {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    let score = |value: Option<f64>| or_dash(value.map(|value| significant(value, 6)));
    let RunAnalysis { quality, diversity, .. } = run;
    vec![
        run.name.clone(),
        format!("{} {}", run.metric.name, if run.metric.direction.signed(1.0) > 0.0 { "↓" } else { "↑" }),
        or_dash(run.rank.map(|rank| rank.to_string())),
        match run.uncut.filter(|whole| Some(whole.best) != quality.best) {
            Some(whole) => format!("{} (uncut {})", score(quality.best), score(Some(whole.best))),
            None => score(quality.best),
        },
        score(quality.top5_mean),
        score(quality.median),
        format!("{}/{}", quality.valid, quality.attempted),
        or_dash(run.efficiency.gain_per_attempt.map(|gain| significant(gain, 2))),
        diversity.unique_technique_count.to_string(),
        format!("{:.2}", diversity.technique_entropy),
        format!("{:.2}", diversity.mean_pairwise_jaccard_distance),
        or_dash(run.novelty.as_ref().map(|novelty| percent(novelty.novel_fraction))),
    ]
}

fn cite(figure: u8) -> String {
    format!("[Figure {figure}](report.html#figure-{figure})")
}

/// `notes` say how the analysis was made.
pub fn to_markdown(runs: &[RunAnalysis], rubric: Option<&Rubric>, notes: &[String]) -> String {
    let line = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| markdown(cell)).collect::<Vec<_>>().join(" | "))
    };
    let mut page = format!("# Analysis of {}\n\n", count(runs.len(), "run"));
    for Finding { text, figure } in findings(runs, rubric) {
        let citation = figure.map(|figure| format!(" ({})", cite(figure)));
        page += &format!("- {}{}\n", markdown(&text), citation.unwrap_or_default());
    }
    page += &format!(
        "\nScores are shown in {}, novelty in {}, and variety in {}, {} and {}.\n\n",
        cite(figure::SCORES),
        cite(figure::NOVELTY),
        cite(figure::VARIETY),
        cite(figure::MORE_ON_VARIETY),
        cite(figure::TECHNIQUES)
    );
    page += &(line(TITLES.map(|title| title.trim_start_matches('>').into()).into())
        + &line(vec!["---".into(); TITLES.len()]));
    page.extend(runs.iter().map(row).map(line));
    page += "\n## Method\n\n";
    page.extend(notes.iter().map(|note| format!("- {}\n", markdown(note))));
    page.extend(runs.iter().map(|run| section(run, rubric)));
    page
}

fn section(run: &RunAnalysis, rubric: Option<&Rubric>) -> String {
    let list = |title: String, ideas: Vec<&ScoredIdea>| {
        let items: String = ideas.iter().map(|idea| item(idea, rubric)).collect();
        format!("\n### {title}\n\n{}", if items.is_empty() { "None.\n" } else { &items })
    };
    let ranked = run.best_first();
    let mut page = format!("\n## {}\n", markdown(&run.name));
    page += &list(format!("Best ideas ({})", cite(figure::SCORES)), ranked.iter().copied().take(LISTED).collect());
    if let Some((rubric, found)) = rubric.zip(run.novelty.as_ref()) {
        let mut novel = ranked.clone();
        novel.retain(|idea| idea.rating.as_ref().is_some_and(|rating| rubric.is_novel(rating.score)));
        novel.sort_by_key(|idea| idea.rating.as_ref().map(|rating| -rubric.novelty(rating.score)));
        page += &list(format!("Most novel ({})", cite(figure::NOVELTY)), novel.into_iter().take(LISTED).collect());
        let pareto = ranked.into_iter().filter(|idea| found.pareto.contains(&idea.id)).collect();
        page += &list(
            format!("The Pareto set: among the ten best, and novel ({})", cite(figure::NOVELTY_AGAINST_SCORE)),
            pareto,
        );
    }
    page
}

fn item(idea: &ScoredIdea, rubric: Option<&Rubric>) -> String {
    let judged = idea.rating.as_ref().zip(rubric).map(|(rating, rubric)| {
        let level = rubric.levels.get(&rating.score).map_or("", String::as_str);
        let (standing, why) = match &rating.verification {
            Some(second) if second.claimed == rating.score => (", verified", &second.explanation),
            Some(second) => (", downgraded", &second.explanation),
            None => (if rubric.is_novel(rating.score) { ", not verified" } else { "" }, &rating.explanation),
        };
        format!(" Rated {} ({level}{standing}): {why}", rating.score)
    });
    let description = text::clip(idea.description.trim_end_matches('.'), 300);
    let line = format!(
        "#{}, {} ({}): {description}.{}",
        idea.id,
        number(idea.value),
        idea.outcome,
        judged.unwrap_or_default()
    );
    format!("- {}\n", markdown(&line))
}
