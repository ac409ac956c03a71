//! What the sandbox lets a project's commands read and write.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Project;
use crate::disk;
use crate::error::refuse;
use crate::process::sandbox::{Access, Policy, Rules};
use crate::workers::logins;

/// More paths for `writable`, separated by colons.
const WRITABLE_VARIABLE: &str = "MAZE_WRITABLE";
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// The usual places for credentials, from the home folder.
const KEYS: &[&str] = &[
    // Keys, passwords, and the shells' histories of them.
    ".ssh .gnupg .netrc .pgpass .my.cnf .env .password-store .local/share/keyrings .vault-token",
    ".bash_history .zsh_history .local/share/fish/fish_history",
    // Clouds.
    ".aws .azure .config/gcloud .kube .oci .docker/config.json .terraform.d/credentials.tfrc.json .config/rclone",
    ".s3cfg .boto .databrickscfg .config/doctl .modal.toml",
    // Code hosts, registries and model hubs.
    ".git-credentials .config/git/credentials .config/gh .config/glab-cli .pypirc .gem/credentials",
    ".cargo/credentials .cargo/credentials.toml .kaggle .config/kaggle",
    ".cache/huggingface/token .cache/huggingface/stored_tokens",
    // Browsers and mail.
    ".mozilla .config/mozilla .thunderbird .config/google-chrome .config/chromium .config/microsoft-edge",
    ".config/BraveSoftware snap/firefox snap/chromium .var/app",
    // Coding agents that have no preset.
    ".config/github-copilot .copilot .cursor .config/Cursor .continue .qwen .config/goose",
];
/// Variables that name a further file of credentials, or the socket of an agent that holds them.
const KEY_VARIABLES: [&str; 4] =
    ["SSH_AUTH_SOCK", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG"];

impl Project {
    /// `pool` is the folder of all the project's worktrees.
    pub(super) async fn sandbox_policy(&self, pool: &Path) -> Result<Policy> {
        let repo = self.repo()?;
        let own_folder = pool.join("sandbox");
        let temporary = real_paths(TEMPORARY_FOLDERS.map(PathBuf::from).into_iter().chain([std::env::temp_dir()]));
        let keys = real_paths(key_places());
        let checkouts = repo.checkouts().await?.into_iter().map(|checkout| checkout.path);
        let shared = self.settings.share.iter().map(|path| self.folder.join(path));

        let mut rules = Rules::new();
        let mut set =
            |paths: Vec<PathBuf>, access: Access| rules.extend(paths.into_iter().map(|p| (p, access.clone())));
        // A socket answers only at its real place, and databases keep theirs in /tmp.
        set(
            temporary.iter().flat_map(|folder| disk::entries(folder)).filter(|path| is_socket(path)).collect(),
            Access::ReadOnly,
        );
        set(keys.clone(), Access::Hidden);
        set(real_paths(checkouts.filter(|path| !path.starts_with(pool))), Access::ReadOnly);
        set(real_paths(shared.chain([repo.root.clone(), repo.common_dir.clone()])), Access::ReadOnly);
        set(self.readable_paths()?, Access::ReadOnly);
        set(self.writable_paths()?, Access::Writable);
        // The journal holds the holdout's values, and other worktrees what the holdout left behind.
        std::fs::create_dir_all(repo.common_dir.join("maze"))?;
        set(real_paths([repo.common_dir.join("maze"), pool.into()]), Access::Hidden);
        for hidden in self.hidden_paths()? {
            rules.retain(|path, _| !path.starts_with(&hidden));
            rules.insert(hidden, Access::Hidden);
        }
        if let Some((npmrc, stand_in)) = npmrc_without_tokens(&own_folder)? {
            rules.entry(npmrc).or_insert(Access::ReplacedBy(stand_in));
        }
        Ok(Policy { temporary, homes: homes(), rules, keys, own_folder })
    }

    fn readable_paths(&self) -> Result<Vec<PathBuf>> {
        let locate = |name: &String| match self.path_named(name).canonicalize() {
            Ok(path) => Ok(path),
            Err(error) => refuse!("`readable` names {name:?}, which cannot be opened ({error}). Correct the path"),
        };
        self.settings.readable.iter().map(locate).collect()
    }

    /// A folder that is missing is made, or what is written there would be lost.
    fn writable_paths(&self) -> Result<Vec<PathBuf>> {
        let for_this_machine = std::env::var(WRITABLE_VARIABLE).unwrap_or_default();
        let names = self.settings.writable.iter().map(String::as_str).chain(for_this_machine.split(':'));
        let locate = |name: &str| {
            let path = self.path_named(name);
            if !path.exists() {
                if path.extension().is_some() {
                    refuse!("`writable` names {name:?}, which does not exist. Create the file or the folder first");
                }
                std::fs::create_dir_all(&path).with_context(|| format!("cannot create the `writable` {name:?}"))?;
            }
            Ok(path.canonicalize()?)
        };
        names.filter(|name| !name.is_empty()).map(locate).collect()
    }

    /// A path as the settings give it: absolute, from the home folder, or from the project's.
    fn path_named(&self, name: &str) -> PathBuf {
        match Path::new(name).strip_prefix("~").ok().zip(dirs::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.folder.join(name),
        }
    }
}

fn real_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

fn is_socket(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket())
}

/// The home folder, and wherever else the user keeps their tools' caches, as in `CARGO_HOME` or `UV_CACHE_DIR`.
fn homes() -> Vec<PathBuf> {
    let names_a_home = |name: &str| name.ends_with("_HOME") || name.contains("CACHE") || name == "GOPATH";
    let variables = std::env::vars_os().filter(|(name, _)| names_a_home(&name.to_string_lossy().to_uppercase()));
    let named = variables.map(|(_, value)| PathBuf::from(value)).filter(|path| path.is_absolute());
    // Where the home folder is small, these are links to a larger disk.
    let linked = dirs::home_dir().into_iter().flat_map(|home| disk::entries(&home)).filter(|path| {
        path.is_symlink() && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    let mut homes = real_paths(dirs::home_dir().into_iter().chain(named).chain(linked));
    homes.retain(|path| path.is_dir() && path.parent().is_some());
    homes
}

fn key_places() -> Vec<PathBuf> {
    let home = dirs::home_dir().unwrap_or_default();
    let usual = KEYS.iter().flat_map(|line| line.split(' ')).map(|name| home.join(name));
    let named = KEY_VARIABLES.into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let hub_token = std::env::var_os("HF_HOME").map(|folder| Path::new(&folder).join("token"));
    usual.chain(named).chain(hub_token).chain(logins::all_places()).collect()
}

/// npm keeps its tokens beside the address of its registry, so that file is copied without them rather than hidden.
fn npmrc_without_tokens(own_folder: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
    let Some(npmrc) = dirs::home_dir().and_then(|home| home.join(".npmrc").canonicalize().ok()) else {
        return Ok(None);
    };
    let content = std::fs::read_to_string(&npmrc).unwrap_or_default();
    let harmless = content.split_inclusive('\n').filter(|line| !line.contains("_auth") && !line.contains("_password"));
    let stand_in = own_folder.join("npmrc");
    disk::write(&stand_in, harmless.collect::<String>())?;
    Ok(Some((npmrc, stand_in)))
}
