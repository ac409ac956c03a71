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
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{SigHandler, Signal, kill, killpg, signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::Exit;

pub const ARGUMENT: &str = "__supervise";
/// How long a job has between SIGTERM and SIGKILL. Agents use it to end their own children.
const GRACE: Duration = Duration::from_secs(1);

static TIMED_OUT: AtomicBool = AtomicBool::new(false);

#[derive(Serialize, Deserialize)]
pub enum Report {
    Started { group: i32 },
    Ended { exit: Exit, seconds: f64 },
}

/// Becomes the supervisor when started as `maze __supervise SECONDS STDIN PROGRAM ARGS...`.
pub fn take_over_if_asked() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [marker, seconds, stdin, program, rest @ ..] = &arguments[..]
        && marker == ARGUMENT
    {
        let timeout =
            seconds.to_str().and_then(|text| text.parse().ok()).and_then(|s| Duration::try_from_secs_f64(s).ok());
        let mut job = Command::new(program);
        job.args(rest).process_group(0);
        std::process::exit(i32::from(supervise(job, stdin, timeout).is_err()));
    }
}

fn supervise(mut job: Command, stdin: &OsString, timeout: Option<Duration>) -> std::io::Result<()> {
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
            report(Report::Ended { exit: Exit::NotStarted(cause), seconds: 0.0 });
            return Ok(());
        }
    };
    report(Report::Started { group: group.as_raw() });
    let watched = lifeline.try_clone()?;
    std::thread::spawn(move || {
        wait_for_stop(watched, timeout);
        end_tree(group);
    });
    loop {
        let exit = match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == group => Exit::Code(code),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == group => Exit::Signal(signal.to_string()),
            Err(Errno::ECHILD) => break,
            _ => continue,
        };
        let exit = if TIMED_OUT.load(Ordering::SeqCst) { Exit::TimedOut } else { exit };
        report(Report::Ended { exit, seconds: started.elapsed().as_secs_f64() });
        // Wakes the other thread, which ends whatever the job left running.
        let _ = lifeline.shutdown(std::net::Shutdown::Read);
    }
    // Where orphans cannot be adopted, the job's process group is all that can be reached.
    let _ = killpg(group, Signal::SIGKILL);
    Ok(())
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

/// Runs until the main thread finds no child left and exits. Each death hands the next generation to this process.
fn end_tree(group: Pid) -> ! {
    let deadline = Instant::now() + GRACE;
    let _ = killpg(group, Signal::SIGTERM);
    let mut warned = vec![group];
    loop {
        std::thread::sleep(Duration::from_millis(5));
        let overdue = Instant::now() > deadline;
        if overdue {
            let _ = killpg(group, Signal::SIGKILL);
        }
        for child in children() {
            if overdue {
                let _ = kill(child, Signal::SIGKILL);
            } else if !warned.contains(&child) {
                warned.push(child);
                let _ = kill(child, Signal::SIGTERM);
            }
        }
    }
}

fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)? == own;
        parent.then(|| Pid::from_raw(pid))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
