//! Opens the journal for a run, and first puts back what the deletion of a damaged line took from it.

use anyhow::Result;
use maze_core::formats::journal::{self, Journal};
use maze_core::formats::mending::{self, Lost, Unmatched};
use maze_core::model::event::Event;

use crate::project::Project;
use crate::publish::Terminal;

/// The journal, open for appending. The project's lock must be held.
pub async fn open_journal(project: &Project, terminal: &Terminal) -> Result<Journal> {
    let path = project.folders().journal();
    loop {
        let mut unmatched = Unmatched::default();
        let journal = Journal::resume(&path, |event| unmatched.apply(event))?;
        let lost = match lost_launch(project, &unmatched)? {
            None => lost_verdict(project, &unmatched, terminal).await?,
            launch => launch,
        };
        let Some((index, event)) = lost else { return Ok(journal) };
        journal::insert(&path, index, &event)?;
        terminal
            .note(format!("The journal had lost line {}, which was made again from maze's other records", index + 1));
    }
}

fn all_events(project: &Project) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    journal::read(&project.folders().journal(), 0, |event| events.push(event))?;
    Ok(events)
}

fn lost_launch(project: &Project, unmatched: &Unmatched) -> Result<Option<Lost>> {
    let Some(experiment) = &unmatched.first_verdict else { return Ok(None) };
    Ok(mending::lost_launch(&all_events(project)?, experiment))
}

async fn lost_verdict(project: &Project, unmatched: &Unmatched, terminal: &Terminal) -> Result<Option<Lost>> {
    if unmatched.launches.is_empty() {
        return Ok(None);
    }
    let (store, synced) = project.open_store()?;
    synced.warnings.iter().for_each(|warning| terminal.warn(warning));
    for launch in unmatched.launches.values() {
        if store.experiment(launch.id)?.is_some()
            && let Some(mut lost) =
                mending::lost_verdict(&all_events(project)?, launch, &store.experiments(&launch.run)?)
        {
            // The log has only the start of a commit's id.
            if let Event::Finished(finish) = &mut lost.1
                && let Some(commit) = project.repo()?.resolve(&finish.experiment.commit).await?
            {
                finish.experiment.commit = commit.to_string();
            }
            return Ok(Some(lost));
        }
    }
    Ok(None)
}
