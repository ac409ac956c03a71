//! Self-contained HTML pages: the modules in `viz/`, D3 and the data, in one file.

mod replay;
pub mod serve;

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use maze_core::files::{self, Durability};
use minijinja::value::Serde;
use serde_json::{Map, Value, json};

pub use replay::{Replay, Sources};

const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
/// Later rules prevail, so the order matters.
const STYLE: &str = concat!(
    include_str!("../../viz/style/base.css"),
    include_str!("../../viz/style/stage.css"),
    include_str!("../../viz/style/marks.css"),
    include_str!("../../viz/style/controls.css"),
    include_str!("../../viz/style/panels.css"),
    include_str!("../../viz/style/records.css"),
    include_str!("../../viz/style/analysis.css"),
    include_str!("../../viz/style/narrow.css"),
);
/// Empty when the binary was built without npm.
const D3: &str = include_str!(concat!(env!("OUT_DIR"), "/d3.min.js"));

/// What to tell the user about a page, if anything.
pub fn caveat() -> Option<&'static str> {
    D3.is_empty().then_some(
        "this maze was built without npm, so the page loads D3 from a CDN and needs the network. \
         For pages that work offline, install a release or rebuild with npm on the PATH",
    )
}

/// The markup of one kind of page, and the module that brings it to life.
pub struct Page {
    body: &'static str,
    module: &'static str,
}

pub const REPLAY: Page = Page { body: include_str!("../../viz/replay.html"), module: "main.js" };

pub const ANALYSIS: Page = Page { body: "<main id=\"analysis\"></main>", module: "analysis.js" };

impl Page {
    /// `data` is JSON.
    pub fn render(&self, data: &str) -> Result<String> {
        let package: Value = serde_json::from_str(include_str!("../../viz/package.json"))?;
        let parts = json!({
            // Only the scripts that are written here carry it, so no text in the data can ever run.
            "nonce": format!("{:032x}", fastrand::u128(..)),
            "style": STYLE,
            "body": self.body,
            "module": self.module,
            "imports": json!({ "imports": import_map() }).to_string(),
            "d3": D3,
            "d3_version": package["dependencies"]["d3"],
            "d3_integrity": package["config"]["d3Integrity"],
            // In JSON a `<` can only be inside a string, where this means the same.
            "data": data.replace('<', "\\u003c"),
        });
        Ok(minijinja::Environment::new().render_str(include_str!("../../viz/shell.html"), Serde(&parts))?)
    }

    pub fn write(&self, data: &str, path: &Path) -> Result<()> {
        let (html, cannot_write) = (self.render(data)?, || format!("cannot write {}", path.display()));
        path.parent().map_or(Ok(()), std::fs::create_dir_all).with_context(cannot_write)?;
        // A device or a link, such as /dev/stdout, must be written through rather than replaced.
        let written = match path.symlink_metadata() {
            Ok(existing) if !existing.is_file() => std::fs::write(path, html),
            _ => files::replace(path, html.as_bytes(), Durability::Cached),
        };
        written.with_context(cannot_write)
    }
}

/// Lets the modules import each other from within the page, with no bundler. A `data:` URL has no folder, so their
/// relative imports become names.
fn import_map() -> Map<String, Value> {
    let entry = |(name, source): &(&str, &str)| {
        let source = format!("{}\n//# sourceURL={name}", source.replace("from \"./", "from \"maze/"));
        (format!("maze/{name}"), format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source)).into())
    };
    MODULES.iter().map(entry).collect()
}
