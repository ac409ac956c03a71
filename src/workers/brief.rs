//! What a worker is told.

use anyhow::{Context, Result};
use maze_core::advice::Suggestion;
use maze_core::digest::Digest;
use maze_core::{files, text};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::json;

use crate::project::{PROGRAM, Project};

const DEFAULT_PROGRAM: &str = include_str!("../../program.md");

/// The user's instructions as they are now, or the default ones.
pub fn program(project: &Project) -> Result<String> {
    let path = project.folder.join(PROGRAM);
    let bytes = files::if_present(std::fs::read(&path)).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes.map_or_else(|| DEFAULT_PROGRAM.into(), |bytes| files::decode(&bytes)))
}

pub fn render(project: &Project, program: &str, digest: &Digest, assignment: &Suggestion) -> Result<String> {
    let (settings, segment) = (&project.settings, &digest.segment);
    let mut facts = json!({
        "goal": settings.goal.clone().unwrap_or_else(|| format!("Improve {}.", segment.metric.name)),
        "metric": segment.metric.name,
        "direction": segment.metric.direction,
        "edit": settings.edit,
        "category": assignment.category,
        "why": assignment.why,
        "best": segment.best_value().map(text::number),
        "baseline": segment.baseline_value().map(text::number),
        "wins": segment.wins,
    "refusals": segment.refusals,
        "tried": segment.categories.get(&assignment.category).map(|category| &category.latest),
    });
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    // Instructions that were not written as a template, and merely hold braces, are passed on as they are.
    facts["program"] = templates.render_str(program, Serde(&facts)).unwrap_or_else(|_| program.into()).trim().into();
    templates.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build()?);
    Ok(templates.render_str(include_str!("brief.md"), Serde(&facts))? + "\n")
}
