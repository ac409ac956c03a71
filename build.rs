//! Gathers the visualizer's modules, and D3, for the binary to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BUNDLE: &str = "node_modules/d3/dist/d3.min.js";
const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];
/// Set when building for others: a binary whose pages need the network must not be shipped by accident.
const REQUIRE_D3: &str = "MAZE_REQUIRE_D3";

fn main() -> Result<()> {
    let viz = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("viz");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=viz/src");
    println!("cargo::rerun-if-changed=viz/package-lock.json");
    println!("cargo::rerun-if-env-changed={REQUIRE_D3}");

    fs::write(out.join("modules.rs"), module_list(&viz.join("src"))?)?;
    let d3 = match install_d3(&viz, &out.join("npm")) {
        Ok(source) => source,
        Err(cause) if env::var_os(REQUIRE_D3).is_some() => return Err(format!("cannot install D3: {cause}").into()),
        Err(cause) => {
            println!("cargo::warning=D3 is not embedded ({cause}), so pages will load it from a CDN");
            // A failed install leaves no bundle, and a missing file makes the next build try again.
            println!("cargo::rerun-if-changed={}", out.join("npm").join(BUNDLE).display());
            Vec::new()
        }
    };
    Ok(fs::write(out.join("d3.min.js"), d3)?)
}

/// A Rust expression that lists each module's name and source.
fn module_list(folder: &Path) -> Result<String> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|end| end == "js"));
    paths.sort();
    // No absolute paths: cargo reuses this output when the checkout has moved, or another shares its target folder.
    let entry = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        format!(r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/viz/src/", {name:?}))),"#)
    };
    Ok(format!("&[{}]", paths.iter().map(entry).collect::<String>()))
}

fn install_d3(viz: &Path, folder: &Path) -> Result<Vec<u8>> {
    let bundle = folder.join(BUNDLE);
    let is_current = |name: &&str| fs::read(viz.join(name)).ok() == fs::read(folder.join(name)).ok();
    if !(bundle.exists() && MANIFESTS.iter().all(is_current)) {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
        for name in MANIFESTS {
            fs::copy(viz.join(name), folder.join(name))?;
        }
        let arguments = ["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=1"];
        let npm = Command::new("npm").args(arguments).current_dir(folder).stdout(Stdio::null()).status();
        if !npm.map_err(|error| format!("cannot run npm: {error}"))?.success() {
            return Err("`npm ci` failed".into());
        }
    }
    Ok(fs::read(bundle)?)
}
