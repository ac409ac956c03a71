//! Keeps an idle machine from going to sleep. A closed lid may still put it to sleep.

use std::process::Stdio;

use tokio::process::{Child, Command};

/// It holds until the child is dropped or maze dies, since either closes the input of `cat`.
pub fn keep() -> Option<Child> {
    let holder: &[&str] = if cfg!(target_os = "macos") {
        &["caffeinate", "-i"]
    } else {
        &["systemd-inhibit", "--what=idle:sleep", "--who=maze", "--why=A search is running"]
    };
    let mut command = Command::new(holder[0]);
    command.args(&holder[1..]).arg("cat").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}
