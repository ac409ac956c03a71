//! Self-contained HTML pages: a bundle of the modules in `viz/`, and the data, in one file.

mod activity;
mod change;
mod fates;
mod insights;
mod replay;
pub mod serve;

use std::path::Path;

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};
use minijinja::{Environment, context};

pub use replay::{Replay, Sources};

const SHELL: &str = include_str!("../../viz/shell.html");
/// Later rules prevail, so the order matters.
const STYLE: &str = concat!(
    include_str!("../../viz/style/base.css"),
    include_str!("../../viz/style/stage.css"),
    include_str!("../../viz/style/marks.css"),
    include_str!("../../viz/style/controls.css"),
    include_str!("../../viz/style/panels.css"),
    include_str!("../../viz/style/records.css"),
    include_str!("../../viz/style/change.css"),
    include_str!("../../viz/style/analysis.css"),
    include_str!("../../viz/style/narrow.css"),
);

/// What to tell the user about a page, if anything.
pub fn caveat() -> Option<&'static str> {
    REPLAY.script.is_empty().then_some(
        "this maze was built without npm, so its pages are empty. Install a release, or rebuild with npm on the PATH",
    )
}

/// The markup of one kind of page, and the script that brings it to life.
pub struct Page {
    body: &'static str,
    /// Empty when the binary was built without npm.
    script: &'static str,
}

pub const REPLAY: Page =
    Page { body: include_str!("../../viz/replay.html"), script: include_str!(concat!(env!("OUT_DIR"), "/main.js")) };

pub const ANALYSIS: Page =
    Page { body: "<main id=\"analysis\"></main>", script: include_str!(concat!(env!("OUT_DIR"), "/analysis.js")) };

impl Page {
    /// `data` is JSON.
    pub fn render(&self, data: String) -> Result<String> {
        // Only the scripts that are written here carry it, so no text in the data can ever run.
        let nonce = format!("{:032x}", fastrand::u128(..));
        let parts = context! { nonce, style => STYLE, body => self.body, script => self.script, caveat => caveat() };
        // The data can be tens of megabytes, which the template would copy several times.
        let (before, after) = SHELL.split_once("{{ data }}").context("the page has no place for its data")?;
        let templates = Environment::new();
        // In JSON a `<` can only be inside a string, where this means the same.
        let mut html = data.replace('<', "\\u003c");
        drop(data);
        html.insert_str(0, &templates.render_str(before, parts.clone())?);
        Ok(html + &templates.render_str(after, parts)?)
    }

    pub fn write(&self, data: String, path: &Path) -> Result<()> {
        let html = self.render(data)?;
        let cannot_write = || format!("cannot write {}", path.display());
        path.parent().map_or(Ok(()), std::fs::create_dir_all).with_context(cannot_write)?;
        // A device or a link, such as /dev/stdout, must be written through rather than replaced.
        let written = match path.symlink_metadata() {
            Ok(existing) if !existing.is_file() => std::fs::write(path, html),
            _ => files::replace(path, html.as_bytes(), Durability::Cached),
        };
        written.with_context(cannot_write)
    }
}
