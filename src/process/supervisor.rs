//! The process that stands between maze and each job, and outlives both just long enough to end the job's whole tree.
//!
//! It is this binary, started again. Its standard input is a socket whose other end only maze holds, so end of file
//! means "stop" whether maze asked or was killed. The job's fate goes back over the same socket.

use std::ffi::OsString;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use maze_core::model::measurement::Load;
use nix::errno::Errno;
use nix::sys::signal::{SigHandler, Signal, kill, killpg, signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::{Exit, load};

pub const ARGUMENT: &str = "__supervise";
/// How long a job has between SIGTERM and SIGKILL. Agents use it to end their own children.
const GRACE: Duration = Duration::from_secs(1);

static TIMED_OUT: AtomicBool = AtomicBool::new(false);
static ASKED_TO_STOP: AtomicBool = AtomicBool::new(false);
static ALL_HAVE_ENDED: AtomicBool = AtomicBool::new(false);

/// What a supervisor does beyond ending its job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Duty {
    #[default]
    Plain,
    /// Reports how the job's threads use the machine.
    Watch,
    /// Keeps the core busy in the job's place until it is asked to stop. Otherwise the slower of two jobs that share a
    /// core would finish alone, at twice the speed, and a doubled time would read as half as much again.
    HoldTheCore,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Started { group: i32 },
    Ended(Fate),
}

#[derive(Serialize, Deserialize)]
pub struct Fate {
    pub exit: Exit,
    pub seconds: f64,
    pub load: Option<Load>,
}

impl From<Exit> for Fate {
    fn from(exit: Exit) -> Self {
        Self { exit, seconds: 0.0, load: None }
    }
}

/// Becomes the supervisor when started as `maze __supervise SECONDS DUTY STDIN PROGRAM ARGS...`.
pub fn take_over_if_asked() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [marker, seconds, duty, stdin, program, rest @ ..] = &arguments[..]
        && marker == ARGUMENT
    {
        let timeout =
            seconds.to_str().and_then(|text| text.parse().ok()).and_then(|s| Duration::try_from_secs_f64(s).ok());
        let duty = duty.to_string_lossy().parse().unwrap_or_default();
        let mut job = Command::new(program);
        job.args(rest).process_group(0);
        std::process::exit(i32::from(supervise(job, stdin, timeout, duty).is_err()));
    }
}

fn supervise(mut job: Command, stdin: &OsString, timeout: Option<Duration>, duty: Duty) -> std::io::Result<()> {
    let lifeline = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    // maze may be gone by the time there is something to report, and the clean-up must still happen.
    let report = |report: Report| {
        drop(serde_json::to_string(&report).map(|json| (&lifeline).write_all((json + "\n").as_bytes())))
    };
    detach();
    let started = Instant::now();
    let group = match File::open(stdin).and_then(|input| job.stdin(Stdio::from(input)).spawn()) {
        Ok(child) => Pid::from_raw(child.id() as i32),
        Err(error) => {
            let cause = format!("cannot start {}: {error}", job.get_program().display());
            report(Report::Ended(Exit::NotStarted(cause).into()));
            return Ok(());
        }
    };
    report(Report::Started { group: group.as_raw() });
    let watched = lifeline.try_clone()?;
    std::thread::spawn(move || {
        wait_for_stop(watched, timeout);
        ASKED_TO_STOP.store(true, Ordering::SeqCst);
        end_tree(group);
    });
    let (is_running, has_ended) = mpsc::channel::<()>();
    let pause = move |length| has_ended.recv_timeout(length) == Err(RecvTimeoutError::Timeout);
    let watcher = (duty == Duty::Watch).then(|| std::thread::spawn(|| load::watch(pause)));

    let exit = wait_for_exit(group);
    let seconds = started.elapsed().as_secs_f64();
    drop(is_running);
    let activity = watcher.and_then(|watcher| watcher.join().ok().flatten());
    let load = load::of_children(seconds, activity).filter(|_| duty != Duty::Plain);
    report(Report::Ended(Fate { exit, seconds, load }));

    std::thread::spawn(move || end_tree(group));
    while waitpid(None, None) != Err(Errno::ECHILD) {}
    ALL_HAVE_ENDED.store(true, Ordering::SeqCst);
    // Where orphans cannot be adopted, the job's process group is all that can be reached.
    let _ = killpg(group, Signal::SIGKILL);
    #[expect(clippy::missing_spin_loop, reason = "on that hint, a virtual machine gives the core away")]
    while duty == Duty::HoldTheCore && !ASKED_TO_STOP.load(Ordering::Relaxed) {}
    Ok(())
}

fn wait_for_exit(job: Pid) -> Exit {
    let exit = loop {
        match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == job => break Exit::Code(code),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == job => break Exit::Signal(signal.to_string()),
            Err(Errno::ECHILD) => break Exit::Signal("an unknown cause".into()),
            _ => {}
        }
    };
    if TIMED_OUT.load(Ordering::SeqCst) { Exit::TimedOut } else { exit }
}

/// Leaves the terminal's session, adopts the job's orphans, and keeps maze's open files from the job.
fn detach() {
    extern "C" fn carry_on(_: libc::c_int) {}
    let _ = nix::unistd::setsid();
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
    for polite in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        // SAFETY: the handler does nothing. Unlike an ignored signal, it is not passed on to the job.
        let _ = unsafe { signal(polite, SigHandler::Handler(carry_on)) };
    }
    for descriptor in 3..64 {
        // SAFETY: setting a flag on a descriptor, open or not, touches no memory.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

fn wait_for_stop(mut lifeline: UnixStream, timeout: Option<Duration>) {
    let _ = lifeline.set_read_timeout(timeout);
    // `read_exact` goes on after a signal.
    if let Err(error) = lifeline.read_exact(&mut [0]) {
        TIMED_OUT.store(matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut), Ordering::SeqCst);
    }
}

/// Runs until the main thread finds no child left. Each death hands the next generation to this process.
fn end_tree(group: Pid) {
    let deadline = Instant::now() + GRACE;
    let mut warned = Vec::new();
    while !ALL_HAVE_ENDED.load(Ordering::SeqCst) {
        let is_overdue = Instant::now() > deadline;
        let signal = if is_overdue { Signal::SIGKILL } else { Signal::SIGTERM };
        if is_overdue || warned.is_empty() {
            let _ = killpg(group, signal);
            warned.push(group);
        }
        std::thread::sleep(Duration::from_millis(5));
        for child in children() {
            if is_overdue || !warned.contains(&child) {
                warned.push(child);
                let _ = kill(child, signal);
            }
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let is_child = |folder: &Path| load::status(folder).is_some_and(|status| status.parent == std::process::id());
    load::processes().filter(move |(_, folder)| is_child(folder)).map(|(id, _)| Pid::from_raw(id as i32))
}
