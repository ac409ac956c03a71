//! Copies of the database, taken before anything that could harm it.

use std::fs;
use std::path::Path;

use rusqlite::Connection;

use super::{Result, Store};

const COPIES_KEPT: usize = 3;

impl Store {
    pub fn back_up(&self, folder: &Path) -> Result<()> {
        back_up(&self.db, folder, "run")
    }
}

/// Each `occasion` keeps its own few copies, so that runs cannot push out the one from before a migration.
pub fn back_up(db: &Connection, folder: &Path, occasion: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    let unfinished = folder.join(format!("{occasion}.tmp"));
    let prefix = format!("before-{occasion}-");
    crate::files::if_present(fs::remove_file(&unfinished))?;
    db.backup(rusqlite::MAIN_DB, &unfinished, None::<fn(_)>).inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
    fs::rename(
        &unfinished,
        folder.join(format!("{prefix}{}.db", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"))),
    )?;
    let mut copies: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name()).collect();
    copies.retain(|name| name.to_str().is_some_and(|name| name.starts_with(&prefix) && name.ends_with(".db")));
    copies.sort();
    Ok(copies.iter().rev().skip(COPIES_KEPT).try_for_each(|name| fs::remove_file(folder.join(name)))?)
}

#[cfg(test)]
mod tests {
    use super::super::{MIGRATIONS, Store};
    use super::*;

    #[test]
    fn a_migration_leaves_a_copy_in_the_old_format() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("maze.db");
        let backups = folder.path().join("backups");
        Store::open(&path, &backups).unwrap().add_insight("Wider helps", "me", 0).unwrap();
        assert!(!backups.exists());
        let later = [MIGRATIONS, &["CREATE TABLE later (x)"]].concat();
        Store::prepare(Connection::open(&path).unwrap(), &later, Some(&backups)).unwrap();
        let copy = fs::read_dir(&backups).unwrap().next().unwrap().unwrap().path();
        assert_eq!(Store::open(&copy, &backups).unwrap().insights().unwrap()[0].text, "Wider helps");
    }
}
