//! Reads patches that real git prints.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use maze_core::guards::{Patch, only_reseeds};

const NAMES: [&str; 7] = ["plain", "two words", "ends in a space ", "é ü", "tab\there", "\"quoted\"\nname", "x b/y"];
const OPTIONS: [&str; 4] = ["-U0 --text", "-U3", "--binary", "--full-index"];

struct Repository(tempfile::TempDir);

impl Repository {
    fn new(object_format: &str) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.git(&format!("init -q --object-format={object_format}"));
        fs::create_dir(repository.0.path().join("x b")).unwrap();
        repository
    }

    fn git(&self, args: &str) -> Vec<u8> {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.current_dir(self.0.path()).args(args.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {args}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn tree(&self) -> String {
        self.git("add -A");
        String::from_utf8(self.git("write-tree")).unwrap().trim().into()
    }

    /// What `change` does to the files, as git prints it with each of `OPTIONS`.
    fn patches(&self, change: impl FnOnce(&Path)) -> [Patch; 4] {
        let before = self.tree();
        change(self.0.path());
        let after = self.tree();
        OPTIONS.map(|options| {
            let printed = self.git(&format!("diff-tree -p {options} {before} {after}"));
            Patch::parse(&printed).unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(&printed)))
        })
    }
}

#[test]
fn every_kind_of_change_is_read_under_every_name() {
    // macOS refuses a name that is not UTF-8.
    let latin_1 = cfg!(target_os = "linux").then(|| OsStr::from_bytes(b"caf\xe9"));
    let names: Vec<&OsStr> = NAMES.iter().map(OsStr::new).chain(latin_1).collect();
    for (object_format, quote_path) in [("sha1", false), ("sha256", true)] {
        let repository = Repository::new(object_format);
        repository.git(&format!("config core.quotePath {quote_path}"));
        let change_all = |change: &dyn Fn(&Path)| {
            repository.patches(|folder| names.iter().for_each(|name| change(&folder.join(name))))
        };
        let write = |content: &[u8]| change_all(&|file| fs::write(file, content).unwrap());
        let changes = [
            write(b""),
            write(b"seed = 1 # caf\xe9\r\nx = 1"),
            write(b"seed = 2 # caf\xe9\r\nx = 1"),
            write(b"seed = 2 # caf\xe9\r\n"),
            change_all(&|file| fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap()),
            write(b"\0\x01\xff"),
            write(b"\0\x02\xff"),
            change_all(&|file| fs::remove_file(file).and_then(|()| symlink("other", file)).unwrap()),
            change_all(&|file| fs::remove_file(file).unwrap()),
            write(b"x = 1\n"),
        ];
        for index in 0..OPTIONS.len() {
            let patches = changes.each_ref().map(|printed| &printed[index]);
            let which = |is: fn(&Patch) -> bool| Vec::from_iter((0..patches.len()).filter(|&at| is(patches[at])));
            assert_eq!(which(|patch| only_reseeds(patch).is_some()), [2]);
            assert_eq!(which(Patch::only_deletes_code), [3, 8]);
        }
    }
}
