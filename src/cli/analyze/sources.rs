//! Finds the experiments that an argument of `maze analyze` names.

use std::path::Path;

use anyhow::Result;
use maze_core::formats::log::Hints;
use maze_core::model::experiment::Experiment;
use maze_core::store::{Sources, Store};
use maze_core::text;

use crate::cli::print;
use crate::cli::reader::Reader;
use crate::error::refuse;
use crate::project::{Choices, Project};

/// File names that say nothing about the search in them.
const GENERIC_STEMS: [&str; 3] = ["results", "autoresearch", "log"];

pub struct Source {
    pub name: String,
    pub experiments: Vec<Experiment>,
    /// Where its diffs are.
    pub project: Option<Project>,
}

/// A run of this project, or else a log or a folder. Without arguments, every run of this project.
pub async fn load(arguments: &[String], hints: &Hints) -> Result<Vec<Source>> {
    let is_path = |argument: &String| Path::new(argument).exists();
    let here = Project::find().await?;
    let own_log = here.log.clone();
    let remembered = here.hints();
    let may_name_runs = here.folders().journal().exists() || !arguments.iter().all(is_path) || arguments.is_empty();
    let runs = if may_name_runs && here.has_results() { Reader::of(here, None)?.store.runs()? } else { Vec::new() };
    let mut sources = Vec::new();
    for argument in if arguments.is_empty() { &runs } else { arguments } {
        sources.push(match Path::new(argument) {
            _ if runs.contains(argument) => of_project(Project::find().await?, Some(argument), hints)?,
            path if path.is_dir() => of_project(Project::at(path).await?, None, hints)?,
            path if *hints == Hints::default() && path.canonicalize().is_ok_and(|path| path == own_log) => {
                of_log(path, &remembered)?
            }
            path if path.exists() => of_log(path, hints)?,
            _ => refuse!("{argument:?} is no log, folder or run. Check the path{}", known(&runs)),
        });
    }
    if sources.is_empty() {
        refuse!("there are no results here. Name logs or project folders: maze analyze a/results.tsv b/results.tsv");
    }
    let names: Vec<String> = sources.iter().map(|source| text::clip(&text::one_line(&source.name), 60)).collect();
    for (index, source) in sources.iter_mut().enumerate() {
        let is_shared = names.iter().filter(|name| **name == names[index]).count() > 1;
        source.name = if is_shared { format!("{} ({})", names[index], index + 1) } else { names[index].clone() };
    }
    Ok(sources)
}

fn known(runs: &[String]) -> String {
    if runs.is_empty() { String::new() } else { format!(", or name one of the runs: {}", text::some_of(runs, 20)) }
}

fn of_project(mut project: Project, run: Option<&str>, hints: &Hints) -> Result<Source> {
    if !project.has_results() {
        refuse!("there are no results in {}. Name the log itself", project.folder.display());
    }
    let folder = project.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    project.choose(Choices { metric: hints.metric.clone(), direction: hints.direction, ..Choices::default() });
    hints.metric.iter().try_for_each(|metric| project.check_log_has(metric))?;
    // Another's folder is only read: it gets no database that it did not have.
    let mut store = Store::in_memory()?;
    for warning in project.database().sync(&mut store)?.warnings {
        print::warning(&format!("{folder}: {warning}"));
    }
    let latest = store.runs()?.pop().unwrap_or_default();
    Ok(Source {
        name: run.map_or(folder, Into::into),
        experiments: store.experiments(run.unwrap_or(&latest))?,
        project: Some(project),
    })
}

fn of_log(log: &Path, hints: &Hints) -> Result<Source> {
    let mut store = Store::in_memory()?;
    let synced = store.sync(&Sources { log, journal: None, hints, categories: None, unfiltered: None })?;
    synced.warnings.iter().for_each(|warning| print::warning(&format!("{}: {warning}", log.display())));
    if let (Some(metric), Some(layout)) = (&hints.metric, &synced.layout)
        && !layout.has_metric(metric)
    {
        refuse!("{} has no metric named {metric:?}. Correct --metric, or leave it out", log.display());
    }
    let whole = std::path::absolute(log)?;
    let stems = whole.ancestors().filter_map(|path| if path == whole { path.file_stem() } else { path.file_name() });
    let name = stems
        .map(|stem| stem.to_string_lossy())
        .find(|stem| !GENERIC_STEMS.contains(&&**stem) && !stem.starts_with('.'));
    let experiments = store.experiments(&store.runs()?.pop().unwrap_or_default())?;
    Ok(Source { name: name.unwrap_or("log".into()).into(), experiments, project: None })
}
