//! A throwaway project, and ways to run maze in it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, signal};
use serde_json::Value;
use tempfile::TempDir;

pub const MAZE: &str = env!("CARGO_BIN_EXE_maze");
/// The loss is 100 plus the numbers in `parts/`.
pub const SUM: &str = "cat parts/* | awk '{s += $1} END {print \"METRIC loss=\" 100 + s}'\n";

/// For a scripted model that only knows how to be a worker.
pub const NO_ADVISERS: &str = "planner.agent = 'none'\nreviewer.agent = 'none'\n";

pub type Row = HashMap<String, String>;

pub struct Project {
    root: TempDir,
    /// Where commands run.
    pub folder: PathBuf,
    /// Children find it in `$SCRATCH`.
    pub scratch: PathBuf,
}

/// A worker that runs one snippet per experiment id, from 1.
pub fn by_id(snippets: &[&str]) -> String {
    let cases: String = (1..).zip(snippets).map(|(id, snippet)| format!("{id}) {snippet}\n;;\n")).collect();
    format!("case $MAZE_ID in\n{cases}esac")
}

pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Project {
    pub fn empty() -> Self {
        let root = TempDir::new().unwrap();
        let real = root.path().canonicalize().unwrap();
        let (folder, scratch) = (real.join("my repo"), real.join("scratch"));
        [&folder, &scratch, &real.join("home")].into_iter().for_each(|path| fs::create_dir(path).unwrap());
        Self { root, folder, scratch }
    }

    /// A committed project whose workers may edit `parts/`. `settings` are dotted keys that replace the defaults.
    pub fn new(worker: &str, bench: &str, settings: &str) -> Self {
        let project = Self::empty();
        project.set_up(worker, bench, settings);
        project.git(&["init", "-q", "-b", "trunk"]);
        project.commit();
        project
    }

    /// A committed copy of a folder of `examples/`.
    pub fn example(name: &str) -> Self {
        let project = Self::empty();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name).join(".");
        assert!(project.command("cp", &["-R", source.to_str().unwrap(), "."]).status().unwrap().success());
        project.git(&["init", "-q", "-b", "trunk"]);
        project.commit();
        project
    }

    pub fn set_up(&self, worker: &str, bench: &str, settings: &str) {
        self.set_worker(worker);
        let defaults = [
            "edit = ['parts/']",
            "metric.name = 'loss'",
            "metric.direction = 'lower'",
            "benchmark.command = 'sh bench.sh'",
            "workers.command = 'sh \"$SCRATCH/worker.sh\"'",
            "workers.count = 4",
        ];
        let key = |line: &str| line.split(' ').next().unwrap().replace("workers.agent", "workers.command");
        let kept = defaults.into_iter().filter(|line| !settings.lines().any(|given| key(given.trim()) == key(line)));
        self.write("maze.toml", &(kept.collect::<Vec<_>>().join("\n") + "\n" + settings));
        self.write("parts/base", "0\n");
        self.write("bench.sh", bench);
    }

    pub fn set_worker(&self, worker: &str) {
        fs::write(self.scratch.join("worker.sh"), format!("echo \"DESCRIPTION: change $MAZE_ID\"\n{worker}\n"))
            .unwrap();
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        text(&fs::read(self.folder.join(name)).unwrap_or_default())
    }

    pub fn scratched(&self, name: &str) -> String {
        self.read(self.scratch.join(name))
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Start"]);
    }

    /// A command that inherits nothing but the PATH.
    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.root.path().join("home"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("SCRATCH", &self.scratch).env("REPO", &self.folder);
        command.env("MAZE_WRITABLE", &self.scratch);
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity =
            ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"];
        let output = self.command("git", &identity).args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", text(&output.stderr));
        text(&output.stdout).trim().to_owned()
    }

    pub fn attempt(&self, arguments: &[&str]) -> Output {
        self.command(MAZE, arguments).output().unwrap()
    }

    /// Expects the exit code, and returns stderr.
    pub fn fails(&self, code: i32, arguments: &[&str]) -> String {
        let output = self.attempt(arguments);
        assert_eq!(
            output.status.code(),
            Some(code),
            "maze {arguments:?}: {}{}",
            text(&output.stdout),
            text(&output.stderr)
        );
        text(&output.stderr)
    }

    /// Expects success, and returns stdout.
    pub fn maze(&self, arguments: &[&str]) -> String {
        let output = self.attempt(arguments);
        assert!(output.status.success(), "maze {arguments:?}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    pub fn run(&self, experiments: usize) -> String {
        self.maze(&["run", "--experiments", &experiments.to_string()])
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.maze(&[arguments, &["--json"]].concat())).unwrap()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        self.start_program(MAZE, arguments)
    }

    pub fn start_program(&self, program: &str, arguments: &[&str]) -> Running {
        let log = fs::File::create(self.scratch.join("output")).unwrap();
        let mut command = self.command(program, arguments);
        // An ignored signal is inherited, and the tests themselves may run under `nohup`.
        let heed_hangups = || {
            // SAFETY: the default action runs no code of this program.
            unsafe { signal(Signal::SIGHUP, SigHandler::SigDfl) }?;
            Ok(())
        };
        // SAFETY: `signal` may be called between fork and exec.
        unsafe { command.pre_exec(heed_hangups) };
        Running(command.stdout(log.try_clone().unwrap()).stderr(log).process_group(0).spawn().unwrap())
    }

    pub fn rows(&self) -> Vec<Row> {
        let log = self.read("results.tsv");
        let mut lines = log.lines().map(|line| line.split('\t').map(String::from).collect::<Vec<_>>());
        let header = lines.next().unwrap_or_default();
        let row = |cells: Vec<String>| {
            assert_eq!(cells.len(), header.len(), "a ragged row in\n{log}");
            header.iter().cloned().zip(cells).collect()
        };
        lines.map(row).collect()
    }

    /// The reason of each experiment after the baseline, by id.
    pub fn reasons(&self) -> Vec<String> {
        let mut rows = self.rows();
        rows.sort_by_key(|row| row["id"].parse::<u32>().unwrap());
        rows.iter().skip(1).map(|row| row["reason"].clone()).collect()
    }

    pub fn why(&self, id: usize) -> String {
        self.json(&["show", &id.to_string()])["why"].as_str().unwrap().to_owned()
    }

    /// The files that the run's branch changes.
    pub fn landed(&self) -> Vec<String> {
        self.git(&["diff", "--name-only", "trunk", "maze/main"]).lines().map(String::from).collect()
    }
}

/// A maze in the background, killed if the test ends first.
pub struct Running(pub Child);

impl Running {
    /// As a terminal sends it: to the whole process group.
    pub fn signal(&self, signal: Signal) {
        let group = nix::unistd::Pid::from_raw(self.0.id() as i32);
        nix::sys::signal::killpg(group, signal).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("maze to exit", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
