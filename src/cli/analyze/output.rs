//! Writes an analysis to a folder.

use std::path::Path;

use anyhow::Result;
use maze_core::knowledge::similarity;
use maze_core::studies::analysis::map::{self, Map};
use maze_core::studies::analysis::rubric::Rubric;
use maze_core::studies::analysis::{RunAnalysis, report};
use serde_json::{Value, json};

use crate::cli::print;
use crate::disk;
use crate::pages::{self, ANALYSIS};
use crate::project::Project;
use crate::workers::embed::embed;

pub async fn write(
    folder: &Path,
    project: &Project,
    runs: &[RunAnalysis],
    rubric: Option<&Rubric>,
    notes: &[String],
) -> Result<()> {
    let mut taken = Vec::new();
    for run in runs {
        let mut name: String =
            run.name.chars().map(|c| if c.is_alphanumeric() || "-_".contains(c) { c } else { '-' }).collect();
        while name.is_empty() || taken.contains(&name.to_lowercase()) {
            name.push('_');
        }
        disk::write(&folder.join(&name).join("analysis_cache.json"), format!("{:#}\n", with_ideas(run)))?;
        taken.push(name.to_lowercase());
    }
    disk::write(&folder.join("report.md"), report::to_markdown(runs, rubric, notes))?;
    let data = json!({
        "runs": runs.iter().map(with_ideas).collect::<Vec<_>>(),
        "rubric": rubric,
        "notes": notes,
        "findings": report::findings(runs, rubric),
        "titles": report::TITLES,
        "rows": runs.iter().map(report::row).collect::<Vec<_>>(),
        "map": idea_map(project, runs).await?,
    });
    pages::caveat().into_iter().for_each(print::warning);
    ANALYSIS.write(data.to_string(), &folder.join("report.html"))
}

fn with_ideas(run: &RunAnalysis) -> Value {
    let mut whole = json!(run);
    whole["ideas"] = json!(run.ideas);
    whole
}

async fn idea_map(project: &Project, runs: &[RunAnalysis]) -> Result<Map> {
    let sample = map::sample(runs);
    let texts: Vec<&str> = sample.iter().map(|(_, idea)| idea.description.as_str()).collect();
    if let Some(settings) = &project.settings.embeddings {
        match embed(settings, &project.open_unsynced()?, &texts).await {
            Ok(vectors) => return Ok(Map::of(settings.model.clone(), &sample, &vectors)),
            Err(error) => {
                print::warning(&format!("the idea map uses TF-IDF, because the embeddings endpoint failed: {error:#}"))
            }
        }
    }
    Ok(Map::of("TF-IDF".into(), &sample, &similarity::tf_idf(&texts)))
}
