use std::path::Path;

use anyhow::Result;
use maze_core::knowledge::insights::exchange;
use maze_core::text;
use serde_json::json;

use crate::cli::notes::author;
use crate::cli::reader::Reader;
use crate::cli::{input, print};
use crate::error::BadInput;

const MOST_IMPORT_KB: u64 = 50_000;

pub fn export(reader: &Reader, as_json: bool) -> Result<()> {
    let yaml = exchange::export(reader.store.dossiers()?).map_err(anyhow::Error::msg)?;
    if as_json {
        return print::json(&maze_core::formats::yaml::parse::<serde_json::Value>(&yaml).map_err(anyhow::Error::msg)?);
    }
    print::out(yaml.trim_end());
    Ok(())
}

pub fn import(reader: &mut Reader, file: &Path, as_json: bool) -> Result<()> {
    let entries = exchange::parse(&input::read("export", file, MOST_IMPORT_KB)?).map_err(|why| {
        BadInput(format!("{}: {why}.\nNothing was imported. `maze insights export` shows the form", file.display()))
    })?;
    let plan = reader.store.import_insights(entries, &author(), crate::now())?;
    let added = plan.added.len();
    let updated = plan.updated.len();
    let moves: Vec<_> = plan.renumbered.iter().map(|(old, new)| format!("{old} is now {new}")).collect();
    let moves =
        if moves.is_empty() { String::new() } else { format!(" Ids were taken, so {}.", text::some_of(&moves, 10)) };
    let renumbered: serde_json::Map<_, _> = plan.renumbered.into_iter().map(|(old, new)| (old, new.into())).collect();
    print::either(
        as_json,
        &json!({"added": added, "updated": updated, "unchanged": plan.unchanged, "renumbered": renumbered}),
        format!(
            "Added {}, updated {updated}, and left {} as they are here.{moves}",
            text::count(added, "insight"),
            plan.unchanged
        ),
    )
}
