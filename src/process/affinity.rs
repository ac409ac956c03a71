//! Which CPUs a job may run on. Only Linux can be told.

pub use platform::{allowed, pin};

#[cfg(target_os = "linux")]
mod platform {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    /// The CPUs that this process may use, with the threads of one core next to each other.
    pub fn allowed() -> Vec<usize> {
        let set = sched_getaffinity(Pid::from_raw(0)).unwrap_or_default();
        let first_sibling = |cpu: &usize| {
            let siblings =
                std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"));
            siblings
                .ok()
                .and_then(|list| list.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
                .unwrap_or(*cpu)
        };
        let mut cpus: Vec<usize> = (0..CpuSet::count()).filter(|&cpu| set.is_set(cpu).unwrap_or(false)).collect();
        cpus.sort_by_cached_key(first_sibling);
        cpus
    }

    pub fn pin(command: &mut tokio::process::Command, cpus: &[usize]) {
        let mut set = CpuSet::new();
        if !cpus.is_empty() && cpus.iter().all(|&cpu| set.set(cpu).is_ok()) {
            // SAFETY: the closure makes one system call, and neither allocates nor locks.
            unsafe { command.pre_exec(move || Ok(sched_setaffinity(Pid::from_raw(0), &set)?)) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn allowed() -> Vec<usize> {
        Vec::new()
    }

    pub fn pin(_: &mut tokio::process::Command, _: &[usize]) {}
}
