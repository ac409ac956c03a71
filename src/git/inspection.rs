//! Reads what the guards need to know about the contents of a change. Only files that could hold a test, a new Python
//! module or a suspected secret cost a further git process.

use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::guards::{self, FileVersions, JudgesImports, Patch, TouchedFiles};
use maze_core::model::ids::CommitId;

use super::Repo;
use super::command::{self, Git};
use super::rules::ChangeRules;
use crate::secrets;

/// A list of the files, and then a patch without context that reads each as text, whatever its attributes say.
pub(super) const DIFF_OPTIONS: [&str; 7] = ["--raw", "-z", "--no-abbrev", "-p", "-U0", "--text", "--no-ext-diff"];
const LINK_MODE: &str = "120000";

/// What the guards on contents make of a change.
#[derive(Default)]
pub(super) struct Inspection {
    pub patch: Patch,
    pub fault: Option<String>,
}

/// One file of a diff. Where it does not exist, it has no blob.
struct Entry {
    path: PathBuf,
    mode: String,
    before: Option<String>,
    after: Option<String>,
}

impl Repo {
    /// Holds an earlier change to the present rules. `changed` names its commit or its tree.
    pub async fn examine(&self, rules: &ChangeRules, parent: &CommitId, changed: &str) -> Result<TouchedFiles> {
        let diff =
            |options: &[&str]| self.git("diff-tree").args(["-r"]).args(options).args([parent.as_str(), changed, "--"]);
        let (entries, _) = split_diff(&diff(&["-z"]).args([":/"]).bytes().await?);
        let (editable, _) = split_diff(&diff(&["-z"]).args(&rules.edit).bytes().await?);
        let sizes = self.sizes(&entries).await?;
        let paths = || entries.iter().map(|entry| entry.path.clone());
        let (changed, oversized) = guards::split_at_limit(paths().zip(sizes).collect());
        let mut files = TouchedFiles { changed, oversized, ..TouchedFiles::default() };
        if !files.oversized.is_empty() {
            return Ok(files);
        }
        files.out_of_scope = paths().filter(|path| editable.iter().all(|entry| entry.path != *path)).collect();
        files.bookkeeping = paths().filter(|path| rules.is_bookkeeping(path)).collect();
        for link in entries.iter().filter(|entry| entry.mode == LINK_MODE) {
            let target = self.blobs(&[link.after.as_deref()]).await?.pop().flatten().unwrap_or_default();
            if guards::link_escapes(&link.path, command::path(&target)) {
                files.escaping_links.push(link.path.clone());
            }
        }
        files.fault = self.inspect(rules, parent, diff(&DIFF_OPTIONS).args([":/"])).await?.fault;
        Ok(files)
    }

    /// `diff` prints the change to `parent` with [`DIFF_OPTIONS`].
    pub(super) async fn inspect(&self, rules: &ChangeRules, parent: &CommitId, diff: Git) -> Result<Inspection> {
        let Some(output) = diff.bytes_within(guards::MOST_PATCH_BYTES).await? else {
            let fault =
                "it removes or rewrites over 40 MB, which is too much to check. Leave the large files as they are";
            return Ok(Inspection { fault: Some(fault.into()), ..Inspection::default() });
        };
        let (entries, length_of_list) = split_diff(&output);
        let patch = &output[length_of_list..];
        let mut fault = self.leak(parent, patch).await?;
        if fault.is_none() {
            fault = self.broken_test(rules, parent, &entries).await?;
        }
        if fault.is_none() {
            fault = self.shadowing(rules, parent, &entries).await?;
        }
        // The guards that read a parsed patch only ever excuse or refuse a change for its lines, so an empty one is harmless.
        Ok(Inspection { patch: Patch::parse(patch).unwrap_or_default(), fault })
    }

    /// A value that the parent holds anywhere is on the branch already, and is not this change's fault.
    async fn leak(&self, parent: &CommitId, patch: &[u8]) -> Result<Option<String>> {
        for leak in secrets::leaks(patch) {
            // On the command line, other users could see the value.
            let search = self.git("grep").args(["-qaF", "-f", "-", parent.as_str(), "--", ":/"]);
            if search.input(leak.secret.value.as_str()).unless_no().await?.is_none() {
                return Ok(Some(leak.why()));
            }
        }
        Ok(None)
    }

    async fn broken_test(&self, rules: &ChangeRules, parent: &CommitId, entries: &[Entry]) -> Result<Option<String>> {
        let may_matter = |entry: &&Entry| rules.is_test_file(&entry.path) || guards::may_hold_tests(&entry.path);
        let suspects: Vec<&Entry> = entries.iter().filter(may_matter).collect();
        if suspects.iter().all(|entry| entry.before.is_none()) {
            return Ok(None);
        }
        let mut files = self.versions(rules, &suspects).await?;
        let mut untouched = self.files_of_modules(parent, &guards::modules_at_stake(&files)).await?;
        untouched.retain(|module| entries.iter().all(|entry| entry.path != module.path));
        files.extend(self.versions(rules, &Vec::from_iter(&untouched)).await?);
        Ok(guards::broken_test(&files))
    }

    /// The Rust files of these modules and of those inside them, each as an entry that changes nothing.
    async fn files_of_modules(&self, commit: &CommitId, modules: &[PathBuf]) -> Result<Vec<Entry>> {
        if modules.is_empty() {
            return Ok(Vec::new());
        }
        let places = modules.iter().flat_map(|module| [module.clone(), module.with_extension("rs")]);
        let listing =
            self.git("ls-tree").args(["-rz", "--full-tree", commit.as_str(), "--"]).args(places).bytes().await?;
        let entry = |record: &[u8]| {
            let (head, name) = record.split_at(record.iter().position(|&byte| byte == b'\t')?);
            let path = command::path(&name[1..]).to_owned();
            let blob = command::trimmed(head).rsplit(' ').next().map(String::from);
            let is_rust = path.extension().is_some_and(|extension| extension == "rs");
            is_rust.then(|| Entry { path, mode: String::new(), before: blob.clone(), after: blob })
        };
        Ok(command::records(&listing).filter_map(entry).collect())
    }

    async fn versions(&self, rules: &ChangeRules, entries: &[&Entry]) -> Result<Vec<FileVersions>> {
        let wanted = entries.iter().flat_map(|entry| [entry.before.as_deref(), entry.after.as_deref()]);
        let mut blobs = self.blobs(&Vec::from_iter(wanted)).await?.into_iter();
        let versions = entries.iter().map(|entry| FileVersions {
            path: entry.path.clone(),
            is_test_file: rules.is_test_file(&entry.path),
            before: blobs.next().flatten(),
            after: blobs.next().flatten(),
        });
        Ok(versions.collect())
    }

    async fn shadowing(&self, rules: &ChangeRules, parent: &CommitId, entries: &[Entry]) -> Result<Option<String>> {
        let paths_where = |is_wanted: fn(&Entry) -> bool| -> Vec<&Path> {
            entries.iter().filter(|entry| is_wanted(entry)).map(|entry| entry.path.as_path()).collect()
        };
        let mut added = paths_where(|entry| entry.before.is_none());
        added.retain(|path| guards::may_shadow(path) && !rules.names(path));
        if added.is_empty() {
            return Ok(None);
        }
        let removed = paths_where(|entry| entry.after.is_none());
        Ok(guards::shadowing(&added, &removed, &self.judges_imports(rules, parent).await?))
    }

    /// The judges are the Python files that are frozen, and the test files.
    async fn judges_imports(&self, rules: &ChangeRules, commit: &CommitId) -> Result<JudgesImports> {
        let editable = self.files_in(commit, &rules.edit).await?;
        let options = ["-zIE", "--full-name", "--no-color", "--no-line-number", "--no-column"];
        let search =
            self.git("grep").args(options).args(["^[[:space:]]*(import|from) ", commit.as_str(), "--", "*.py"]);
        let found = search.unless_no().await?.unwrap_or_default();
        let mut imports = JudgesImports::new(&self.prefix);
        for line in String::from_utf8_lossy(&found).lines() {
            let named = line.get(commit.as_str().len() + 1..).and_then(|rest| rest.split_once('\0'));
            let Some((file, statement)) = named else { continue };
            let file = Path::new(file);
            if !editable.contains(file) || rules.is_test_file(file) || guards::is_named_like_a_test(file) {
                imports.add(file, statement);
            }
        }
        Ok(imports)
    }

    /// The size of each entry's file after the change.
    async fn sizes(&self, entries: &[Entry]) -> Result<Vec<u64>> {
        let names: String = entries.iter().map(|entry| format!("{}\n", entry.after.as_deref().unwrap_or(""))).collect();
        let sizes = self.git("cat-file").args(["--batch-check=%(objectsize)"]).input(names).text().await?;
        Ok(sizes.lines().map(|size| size.parse().unwrap_or(0)).collect())
    }

    /// The content of each blob, with one git process.
    async fn blobs(&self, ids: &[Option<&str>]) -> Result<Vec<Option<Vec<u8>>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let names: String = ids.iter().map(|id| format!("{}\n", id.unwrap_or(""))).collect();
        let output = self.git("cat-file").args(["--batch=%(objectsize)"]).input(names).bytes().await?;
        let mut rest = &output[..];
        let mut blobs = Vec::new();
        while let Some(end_of_header) = rest.iter().position(|&byte| byte == b'\n') {
            // Where there is no such blob, the header says "missing" and no content follows.
            let size = command::trimmed(&rest[..end_of_header]).parse::<usize>().ok();
            rest = &rest[end_of_header + 1..];
            blobs.push(size.and_then(|size| rest.get(..size)).map(Vec::from));
            rest = rest.get(size.map_or(0, |size| size + 1)..).unwrap_or_default();
        }
        Ok(blobs)
    }
}

/// The list of files that a diff starts with, and where the patch after it begins.
fn split_diff(output: &[u8]) -> (Vec<Entry>, usize) {
    let mut entries = Vec::new();
    let mut length = 0;
    let mut records = output.split(|&byte| byte == 0);
    while let Some(head) = records.next().filter(|head| head.starts_with(b":")) {
        let name = records.next().unwrap_or_default();
        length += head.len() + name.len() + 2;
        let blob = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
        if let [_, mode, before, after, _] = command::trimmed(head).split(' ').collect::<Vec<_>>()[..] {
            let path = command::path(name).into();
            entries.push(Entry { path, mode: mode.into(), before: blob(before), after: blob(after) });
        }
    }
    // One more NUL stands between the two.
    (entries, output.len().min(length + 1))
}
