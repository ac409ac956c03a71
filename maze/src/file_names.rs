//! What the name of a file says about it.

use std::path::Path;

use crate::text;

const SOURCE_EXTENSIONS: &str = "py pyx pxd rs go c h cc cpp cxx hh hpp cu cuh js mjs cjs jsx ts tsx java kt scala rb \
    php cs swift zig jl lua hs ml ex r sql";

pub fn is_source(path: &Path) -> bool {
    text::lists(SOURCE_EXTENSIONS, &extension(path).to_lowercase())
}

/// It is empty if the name has none.
pub(crate) fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}
