//! What each `agent` can do. The rest of maze asks these declarations, and not which agent it has.
//!
//! A program's flags and the parser of its output are in `src/workers/agents/`.

use clap::ValueEnum;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Aider,
    Api,
    Tune,
    /// Turns the planner or the reviewer off.
    #[value(skip)]
    None,
}

pub struct Preset {
    /// `None` where maze calls the model itself.
    pub program: Option<Program>,
    pub shell: ShellSupport,
    /// Whether it can go on with an earlier conversation.
    pub resumes: bool,
    pub probing: Probing,
    /// Whether it looks through the worktree by itself. If not, it is given the editable files.
    pub finds_files: bool,
    /// Whether it can search the web, as a judge.
    pub can_search: bool,
    pub reports_cost: bool,
}

/// A coding agent's own program, which has the agent's name.
pub struct Program {
    /// The command that installs it.
    pub install: &'static str,
    /// The version that maze's flags were tested with.
    pub oldest_version: &'static str,
    pub login: Login,
    /// The folder, inside the first place of its login, where it keeps every conversation.
    pub sessions: Option<&'static str>,
}

/// What can confine the commands that an agent runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShellSupport {
    /// It runs no commands.
    None,
    /// Only maze's sandbox.
    Unconfined,
    /// maze's sandbox, or its own on macOS.
    OwnOnMacos,
    /// Its own sandbox.
    Own,
}

/// Where a program keeps its credentials.
pub struct Login {
    /// From the home folder. They stay writable, since a login that is renewed and not saved is lost.
    pub places: &'static [&'static str],
    /// It may name another such folder.
    pub place_variable: Option<&'static str>,
    /// Its files of settings, in any of those folders. They may name the variable that holds its key.
    pub settings: &'static [&'static str],
    /// Parts of the names of the variables that it signs in with.
    pub variables: &'static [&'static str],
}

/// How a worker asks for a probe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probing {
    /// It calls a tool of `maze mcp`.
    Tool,
    /// It runs `maze probe`, even if it may run nothing else.
    OneCommand,
    /// It asks in its reply, and gets the result in a further turn.
    FurtherTurn,
}

impl Agent {
    /// `None` for those that call no model.
    pub fn preset(self) -> Option<&'static Preset> {
        match self {
            Self::Claude => Some(&CLAUDE),
            Self::Codex => Some(&CODEX),
            Self::Gemini => Some(&GEMINI),
            Self::Opencode => Some(&OPENCODE),
            Self::Aider => Some(&AIDER),
            Self::Api => Some(&API),
            Self::Tune | Self::None => None,
        }
    }

    pub fn program(self) -> Option<&'static Program> {
        self.preset()?.program.as_ref()
    }

    /// The agents that have a program, in the order in which `maze init` looks for them.
    pub fn programs() -> impl Iterator<Item = (Self, &'static Program)> {
        Self::value_variants().iter().filter_map(|&agent| Some((agent, agent.program()?)))
    }
}

const CLAUDE: Preset = Preset {
    program: Some(Program {
        install: "npm install -g @anthropic-ai/claude-code",
        oldest_version: "2.1.358",
        login: Login {
            places: &[".claude", ".claude.json"],
            place_variable: Some("CLAUDE_CONFIG_DIR"),
            settings: &[],
            variables: &["ANTHROPIC_", "CLAUDE_"],
        },
        sessions: Some("projects"),
    }),
    shell: ShellSupport::OwnOnMacos,
    resumes: true,
    probing: Probing::Tool,
    finds_files: true,
    can_search: true,
    reports_cost: true,
};

const CODEX: Preset = Preset {
    program: Some(Program {
        install: "npm install -g @openai/codex",
        oldest_version: "0.177.3",
        login: Login {
            places: &[".codex"],
            place_variable: Some("CODEX_HOME"),
            settings: &["config.toml"],
            variables: &["OPENAI_", "CODEX_"],
        },
        sessions: Some("sessions"),
    }),
    shell: ShellSupport::Own,
    resumes: true,
    probing: Probing::Tool,
    finds_files: true,
    can_search: true,
    reports_cost: false,
};

const GEMINI: Preset = Preset {
    program: Some(Program {
        install: "npm install -g @google/gemini-cli",
        oldest_version: "0.72.0",
        login: Login { places: &[".gemini"], place_variable: None, settings: &[], variables: &["GEMINI_", "GOOGLE_"] },
        sessions: Some("tmp"),
    }),
    shell: ShellSupport::Unconfined,
    resumes: true,
    probing: Probing::OneCommand,
    finds_files: true,
    can_search: false,
    reports_cost: false,
};

const OPENCODE: Preset = Preset {
    program: Some(Program {
        install: "npm install -g opencode-ai",
        oldest_version: "1.19.5",
        login: Login {
            places: &[".local/share/opencode", ".config/opencode"],
            place_variable: None,
            settings: &["opencode.json", "opencode.jsonc"],
            variables: &["OPENCODE_", "_API_KEY"],
        },
        sessions: None,
    }),
    shell: ShellSupport::Unconfined,
    resumes: true,
    probing: Probing::Tool,
    finds_files: true,
    can_search: false,
    reports_cost: true,
};

const AIDER: Preset = Preset {
    program: Some(Program {
        install: "pipx install aider-chat",
        oldest_version: "0.86.2",
        login: Login {
            places: &[".aider", ".aider.conf.yml"],
            place_variable: None,
            settings: &[],
            variables: &["AIDER_", "_API_KEY"],
        },
        sessions: None,
    }),
    shell: ShellSupport::None,
    resumes: false,
    probing: Probing::FurtherTurn,
    finds_files: false,
    can_search: false,
    reports_cost: true,
};

const API: Preset = Preset {
    program: None,
    shell: ShellSupport::None,
    resumes: true,
    probing: Probing::FurtherTurn,
    finds_files: false,
    // The endpoint's model may, and only the user knows.
    can_search: true,
    reports_cost: false,
};
