//! How a job uses the machine, as its supervisor sees it. Only Linux shows its threads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use maze_core::model::measurement::{Activity, Load};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::disk;

/// Looks are at least this far apart, and further in a long job, so that watching takes next to nothing from it.
const SHORTEST_PAUSE: Duration = Duration::from_millis(8);
const PAUSES_IN_THE_TIME_SO_FAR: u32 = 100;
const FEWEST_LOOKS: usize = 3;
const LOOKS_BETWEEN_GPU_CHECKS: usize = 16;
const GPU_DEVICES: [&str; 3] = ["/dev/nvidia", "/dev/kfd", "/dev/dri/"];

/// That of the children which this process has waited for.
pub fn of_children(seconds: f64, activity: Option<Activity>) -> Option<Load> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok().filter(|_| cfg!(target_os = "linux"))?;
    let cpu_seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    Some(Load { cpu_share: cpu_seconds / seconds, peak_mb: usage.max_rss() as f64 / 1024.0, activity })
}

/// Looks at this process's descendants again and again. `wait` pauses, and returns whether they are still running.
pub fn watch(wait: impl Fn(Duration) -> bool) -> Option<Activity> {
    let started = Instant::now();
    let mut family = Family::default();
    let mut ready_threads = Vec::new();
    let mut uses_gpu = false;
    while wait(SHORTEST_PAUSE.max(started.elapsed() / PAUSES_IN_THE_TIME_SO_FAR)) {
        let members = family.living_members();
        if ready_threads.len().is_multiple_of(LOOKS_BETWEEN_GPU_CHECKS) {
            uses_gpu |= members.iter().any(|process| has_gpu_open(process));
        }
        let threads = members.iter().flat_map(|process| disk::entries(&process.join("task")));
        ready_threads.push(threads.filter(|thread| status(thread).is_some_and(|status| status.is_ready)).count());
    }
    let busy_looks = ready_threads.iter().filter(|&&count| count > 0).count();
    (ready_threads.len() >= FEWEST_LOOKS).then(|| Activity {
        threads: ready_threads.iter().sum::<usize>() as f64 / busy_looks.max(1) as f64,
        // The last look may have come as the job was ending.
        waiting: (ready_threads.len() - busy_looks).saturating_sub(1) as f64 / ready_threads.len() as f64,
        uses_gpu,
    })
}

/// Remembers which processes are descendants, so that a look reads only theirs and the new ones.
#[derive(Default)]
struct Family {
    members: BTreeSet<u32>,
    strangers: BTreeSet<u32>,
}

impl Family {
    fn living_members(&mut self) -> Vec<PathBuf> {
        let mut living = Vec::new();
        for (id, folder) in processes().filter(|(id, _)| *id != std::process::id()) {
            if !self.members.contains(&id) && !self.strangers.contains(&id) {
                let parent = status(&folder).map(|status| status.parent);
                let is_member = parent.is_some_and(|it| it == std::process::id() || self.members.contains(&it));
                if is_member { &mut self.members } else { &mut self.strangers }.insert(id);
            }
            living.extend(self.members.contains(&id).then_some(folder));
        }
        living
    }
}

pub struct Status {
    pub parent: u32,
    /// Whether it is running, or waits only for a CPU.
    is_ready: bool,
}

/// The id of each process, and its folder in `/proc`.
pub fn processes() -> impl Iterator<Item = (u32, PathBuf)> {
    disk::entries("/proc".as_ref()).filter_map(|folder| Some((folder.file_name()?.to_str()?.parse().ok()?, folder)))
}

/// `folder` is that of a process or of a thread.
pub fn status(folder: &Path) -> Option<Status> {
    let line = std::fs::read(folder.join("stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let mut after_name = line.rsplit_once(')')?.1.split_whitespace();
    Some(Status { is_ready: after_name.next()? == "R", parent: after_name.next()?.parse().ok()? })
}

fn has_gpu_open(process: &Path) -> bool {
    let mut open_files = disk::entries(&process.join("fd")).filter_map(|link| link.read_link().ok());
    open_files.any(|file| GPU_DEVICES.iter().any(|device| file.to_string_lossy().starts_with(device)))
}
