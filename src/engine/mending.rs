//! Opens the journal for a run, and first puts back what the deletion of a damaged line took from it.

use anyhow::Result;
use maze_core::formats::journal::{self, Journal};
use maze_core::formats::mending::{self, Lost};
use maze_core::model::event::Event;

use crate::project::Project;
use crate::publish::Terminal;

/// The journal, open for appending, and its events. The project's lock must be held.
pub async fn open_journal(project: &Project, terminal: &Terminal) -> Result<(Journal, Vec<Event>)> {
    let path = project.folders().journal();
    loop {
        let mut events = Vec::new();
        let journal = Journal::resume(&path, |event| events.push(event))?;
        let lost = match mending::lost_launch(&events) {
            None => lost_verdict(project, &events, terminal).await?,
            launch => launch,
        };
        let Some((index, event)) = lost else { return Ok((journal, events)) };
        journal::insert(&path, index, &event)?;
        terminal
            .note(format!("The journal had lost line {}, which was made again from maze's other records", index + 1));
    }
}

async fn lost_verdict(project: &Project, events: &[Event], terminal: &Terminal) -> Result<Option<Lost>> {
    let launches = mending::without_verdict(events);
    if launches.is_empty() {
        return Ok(None);
    }
    let (store, synced) = project.open_store()?;
    synced.warnings.iter().for_each(|warning| terminal.warn(warning));
    for launch in launches {
        if store.experiment(launch.id)?.is_some()
            && let Some(mut lost) = mending::lost_verdict(events, launch, &store.experiments(&launch.run)?)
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
