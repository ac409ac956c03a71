//! Throwaway layers: overlay mounts that take a job's writes into memory, and vanish with the job.
//!
//! bubblewrap makes them itself from version 0.11, which Debian 12 and Ubuntu 24.04 lack. So maze first tries to mount
//! them, in a process of its own that then becomes bubblewrap. That is in turn what AppArmor forbids on Ubuntu.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::process::OWN_PROGRAM;

const ARGUMENT: &str = "__layer";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layering {
    ByMaze,
    ByBubblewrap,
}

/// Where a job's layers are mounted. Only that job sees them.
pub fn folder(own_folder: &Path) -> PathBuf {
    own_folder.join("layers")
}

/// Where the folder with this index is seen through its layer.
pub fn view(own_folder: &Path, index: usize) -> PathBuf {
    folder(own_folder).join(format!("view-{index}"))
}

/// What to put before a command so that it finds the [`view`] of each of `folders`.
pub fn prefix(folders: &[PathBuf], own_folder: &Path) -> Vec<OsString> {
    if folders.is_empty() {
        return Vec::new();
    }
    let start = [OWN_PROGRAM.as_os_str().into(), ARGUMENT.into(), own_folder.into()];
    start.into_iter().chain(folders.iter().map(Into::into)).chain(["--".into()]).collect()
}

/// Mounts the layers and becomes the command, when started with what [`prefix`] gave.
pub fn take_over_if_asked() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [marker, own_folder, rest @ ..] = &arguments[..]
        && marker == ARGUMENT
        && let Some(end) = rest.iter().position(|argument| argument == "--")
        && let [program, program_arguments @ ..] = &rest[end + 1..]
    {
        let error = match mount_all(own_folder.as_ref(), &rest[..end]) {
            Ok(()) => std::process::Command::new(program).args(program_arguments).exec(),
            Err(error) => error,
        };
        eprintln!("maze cannot start its sandbox: {error}");
        std::process::exit(1);
    }
}

#[cfg(target_os = "linux")]
fn mount_all(own_folder: &Path, folders: &[OsString]) -> std::io::Result<()> {
    use std::fs;
    use std::os::fd::AsRawFd;

    use nix::mount::{MsFlags, mount};
    use nix::sched::{CloneFlags, unshare};

    let user = nix::unistd::geteuid();
    let group = nix::unistd::getegid();
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    mount(Some("tmpfs"), &folder(own_folder), Some("tmpfs"), MsFlags::empty(), None::<&str>)?;
    // Relative names and descriptors keep the user's paths, which may hold commas, out of the mount's options.
    std::env::set_current_dir(folder(own_folder))?;
    let mount_layer = |index: usize, path: &OsString| -> std::io::Result<()> {
        let lower = fs::File::open(path)?;
        let upper = format!("upper-{index}");
        let work = format!("work-{index}");
        let view = view(own_folder, index);
        [upper.as_ref(), work.as_ref(), view.as_path()].into_iter().try_for_each(fs::create_dir)?;
        let options = format!("lowerdir=/proc/self/fd/{},upperdir={upper},workdir={work},userxattr", lower.as_raw_fd());
        Ok(mount(Some("overlay"), &view, Some("overlay"), MsFlags::empty(), Some(options.as_str()))?)
    };
    for (index, path) in folders.iter().enumerate() {
        // Another program may remove its temporary folder at this very moment.
        mount_layer(index, path).or_else(|error| if Path::new(path).exists() { Err(error) } else { Ok(()) })?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn mount_all(_: &Path, _: &[OsString]) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

/// The kernel lays nothing over a folder that has a mount inside, so such a folder gives way to its subfolders.
pub fn without_mounts_inside<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let table = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let mount_points: Vec<PathBuf> =
        table.lines().filter_map(|line| Some(line.split(' ').nth(1)?.replace("\\040", " ").into())).collect();
    let mut waiting: Vec<PathBuf> = folders.cloned().collect();
    let mut found = Vec::new();
    while let Some(folder) = waiting.pop() {
        if mount_points.iter().any(|point| point.starts_with(&folder) && *point != folder) {
            waiting.extend(disk::subfolders(&folder));
        } else {
            found.push(folder);
        }
    }
    found
}
