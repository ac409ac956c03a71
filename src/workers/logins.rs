//! Each agent's own credentials. It keeps those, and gets no others.

use std::ffi::OsString;
use std::path::PathBuf;

use maze_core::secrets::Secrets;

use crate::process::Job;
use crate::process::sandbox::Access;
use crate::settings::{Agent, Login, WorkerSettings};

/// A cloud whose own credentials sign an agent in.
struct Cloud {
    /// A variable that is set, or a part of the model's name.
    signs: &'static [&'static str],
    place: &'static str,
    variables: &'static str,
}

const CLOUDS: [Cloud; 2] = [
    Cloud { signs: &["CLAUDE_CODE_USE_BEDROCK", "bedrock"], place: ".aws", variables: "AWS_" },
    Cloud {
        signs: &["CLAUDE_CODE_USE_VERTEX", "GOOGLE_GENAI_USE_VERTEXAI", "vertex"],
        place: ".config/gcloud",
        variables: "GOOGLE_",
    },
];

/// Of its folders, the one that it uses.
pub fn home_of(login: &Login) -> PathBuf {
    let moved = login.place_variable.and_then(std::env::var_os).map(PathBuf::from);
    moved.unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(login.places[0]))
}

fn places_of(login: &Login) -> Vec<PathBuf> {
    let home = dirs::home_dir().unwrap_or_default();
    let moved = login.place_variable.and_then(std::env::var_os).map(PathBuf::from);
    login.places.iter().map(|place| home.join(place)).chain(moved).collect()
}

pub fn settings_text(login: &Login) -> String {
    let files =
        places_of(login).into_iter().flat_map(|folder| login.settings.iter().map(move |name| folder.join(name)));
    files.filter_map(|file| std::fs::read_to_string(file).ok()).collect()
}

pub fn all_places() -> impl Iterator<Item = PathBuf> {
    Agent::programs().flat_map(|(_, program)| places_of(&program.login))
}

/// A command keeps the user's environment, and gets the login of any agent that it names.
pub fn for_command(job: Job, command: &str) -> Job {
    let is_named = |agent: Agent| command.split([' ', '/', ';', '(']).any(|word| word == agent.to_string());
    let named = Agent::programs().filter(|(agent, _)| is_named(*agent));
    named.flat_map(|(_, program)| places_of(&program.login)).fold(job, |job, path| job.allow(&path, Access::Writable))
}

/// What one agent signs in with.
pub struct Credentials {
    places: Vec<(PathBuf, Access)>,
    /// The variables that hold its own keys, and those that hold the user's other tokens.
    pub keys: Vec<OsString>,
    other_tokens: Vec<OsString>,
}

impl Credentials {
    pub fn of(login: &Login, worker: &WorkerSettings) -> Self {
        let mut places = Vec::from_iter(places_of(login).into_iter().map(|path| (path, Access::Writable)));
        let model = worker.model.clone().unwrap_or_default();
        let is_shown = |sign: &&str| std::env::var_os(sign).is_some() || model.contains(sign);
        let mut own_variables = login.variables.to_vec();
        for cloud in CLOUDS.iter().filter(|cloud| cloud.signs.iter().any(is_shown)) {
            places.push((dirs::home_dir().unwrap_or_default().join(cloud.place), Access::ReadOnly));
            own_variables.push(cloud.variables);
        }
        let key_file =
            std::env::var_os("GOOGLE_APPLICATION_CREDENTIALS").filter(|_| own_variables.contains(&"GOOGLE_"));
        places.extend(key_file.map(|file| (file.into(), Access::ReadOnly)));
        let settings =
            [settings_text(login), worker.args.join(" "), worker.key_env.clone().unwrap_or_default()].concat();
        let is_own = |name: &OsString| {
            let name = name.to_string_lossy();
            own_variables.iter().any(|part| name.contains(part)) || settings.contains(&*name)
        };
        let (keys, other_tokens) = users_tokens().partition(is_own);
        Self { places, keys, other_tokens }
    }

    pub fn places(&self) -> impl Iterator<Item = PathBuf> {
        self.places.iter().map(|(path, _)| path.clone())
    }

    pub fn grant_to(&self, job: Job) -> Job {
        let job = self.places.iter().fold(job, |job, (path, access)| job.allow(path, access.clone()));
        self.other_tokens.iter().cloned().fold(job, Job::without_env)
    }
}

/// The variables whose values maze would hide in a log. A proxy's is needed to reach any model.
fn users_tokens() -> impl Iterator<Item = OsString> {
    std::env::vars_os().filter_map(|(name, value)| {
        let text = value.to_string_lossy();
        let mut secrets = Secrets::default();
        secrets.consider(&name.to_string_lossy(), &text);
        let is_proxy = name.to_string_lossy().to_lowercase().ends_with("_proxy");
        (secrets.hide(&text) != text && !is_proxy).then_some(name)
    })
}
