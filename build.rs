//! Bundles the script of each page with esbuild, for the binary to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SCRIPTS: [&str; 2] = ["main.js", "analysis.js"];
const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];
/// npm writes it last, so it shows that an install ran to its end.
const INSTALLED: &str = "node_modules/.package-lock.json";
/// Set when building for others: a binary without pages must not be shipped by accident.
const REQUIRE_D3: &str = "MAZE_REQUIRE_D3";

fn main() -> Result<()> {
    let viz = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("viz");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // A build may write only under OUT_DIR, so npm works on a copy.
    let copy = out.join("npm");
    for input in ["src"].iter().chain(&MANIFESTS) {
        println!("cargo::rerun-if-changed=viz/{input}");
    }
    println!("cargo::rerun-if-env-changed={REQUIRE_D3}");

    match install(&viz, &copy) {
        Ok(()) => bundle(&viz, &copy, &out),
        Err(cause) if env::var_os(REQUIRE_D3).is_some() => Err(format!("cannot build the pages: {cause}").into()),
        Err(cause) => {
            println!("cargo::warning=the pages of this build will be empty: {cause}");
            // A missing file makes the next build try again.
            println!("cargo::rerun-if-changed={}", copy.join(INSTALLED).display());
            Ok(SCRIPTS.iter().try_for_each(|name| fs::write(out.join(name), ""))?)
        }
    }
}

fn install(viz: &Path, copy: &Path) -> Result<()> {
    let is_current = |name: &&str| fs::read(viz.join(name)).ok() == fs::read(copy.join(name)).ok();
    if copy.join(INSTALLED).exists() && MANIFESTS.iter().all(is_current) {
        return Ok(());
    }
    let _ = fs::remove_dir_all(copy);
    fs::create_dir_all(copy)?;
    for name in MANIFESTS {
        fs::copy(viz.join(name), copy.join(name))?;
    }
    // esbuild's program for this platform is an optional package.
    let flags =
        ["--omit=dev", "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=1"];
    npm(copy, "ci", &flags)
}

fn bundle(viz: &Path, copy: &Path, out: &Path) -> Result<()> {
    let sources = copy.join("src");
    let _ = fs::remove_dir_all(&sources);
    fs::create_dir(&sources)?;
    for module in fs::read_dir(viz.join("src"))? {
        let module = module?;
        fs::copy(module.path(), sources.join(module.file_name()))?;
    }
    npm(copy, "run", &["bundle"])?;
    Ok(SCRIPTS.iter().try_for_each(|name| fs::rename(copy.join("dist").join(name), out.join(name)))?)
}

fn npm(folder: &Path, command: &str, arguments: &[&str]) -> Result<()> {
    let status = Command::new("npm").arg(command).args(arguments).current_dir(folder).stdout(Stdio::null()).status();
    if !status.map_err(|error| format!("cannot run npm: {error}"))?.success() {
        return Err(format!("`npm {command}` failed").into());
    }
    Ok(())
}
