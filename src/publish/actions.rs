//! What a worker did last, read from its log, so that an agent at work can be told from one that hangs.

use std::path::{Path, PathBuf};

use maze_core::text;
use serde_json::Value;

use crate::process::capture::KEPT_BYTES;
use crate::{disk, secrets};

const MOST_CHARACTERS: usize = 160;

/// Where an agent's event names the tool that it calls, and where the arguments are.
const CALLS: [(&str, &str); 4] = [
    ("/message/content/0/name", "/message/content/0/input"), // Claude Code
    ("/item/type", "/item"),                                 // Codex
    ("/tool_name", "/parameters"),                           // Gemini CLI
    ("/part/tool", "/part/state/input"),                     // opencode
];
/// The arguments that say most about a call.
const WORDS: [&str; 4] = ["/command", "/pattern", "/query", "/tool"];
const PATHS: [&str; 4] = ["/file_path", "/filePath", "/path", "/changes/0/path"];

/// `log_name` is what the names of the worker's logs in `folder` start with. Each further turn has a log of its own.
pub fn latest(folder: &Path, log_name: &str) -> Option<String> {
    let is_wanted = |log: &PathBuf| log.file_name().is_some_and(|name| name.to_string_lossy().starts_with(log_name));
    let logs = disk::entries_with_extension(folder, "log").filter(is_wanted);
    let newest = logs.max_by_key(|log| log.metadata().and_then(|file| file.modified()).ok())?;
    let content = std::fs::read(newest).ok()?;
    // A full log gets its end only when the worker is done, so its last line is no longer the latest.
    if content.len() >= KEPT_BYTES {
        return None;
    }
    latest_in(&String::from_utf8_lossy(&content))
}

fn latest_in(log: &str) -> Option<String> {
    let action = log.rsplit(['\n', '\r']).find_map(action_of)?;
    // The log has no secret as it is, but JSON may have spelt one with escapes.
    Some(text::clip(&text::one_line(&secrets::hide(&action)), MOST_CHARACTERS))
}

/// A line of plain output stands for itself. Of an agent's events, only the call of a tool counts.
fn action_of(line: &str) -> Option<String> {
    if !line.starts_with('{') {
        return (!line.trim().is_empty()).then(|| line.into());
    }
    let event: Value = serde_json::from_str(line).ok()?;
    let (tool, arguments) =
        CALLS.iter().find_map(|(tool, arguments)| event.pointer(tool)?.as_str().zip(event.pointer(arguments)))?;
    let argument = |places: &[&str]| places.iter().find_map(|place| arguments.pointer(place)?.as_str());
    // A path starts with the worktree's, which would fill the line.
    let file_name = argument(&PATHS).and_then(|path| path.rsplit('/').next());
    Some(argument(&WORDS).or(file_name).map_or(tool.into(), |subject| format!("{tool}: {subject}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agent_s_last_call_of_a_tool_is_its_action() {
        let calls = [
            r#"{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"/w/a.py"}}]}}"#,
            r#"{"type":"item.started","item":{"type":"command_execution","command":"make\n\u001b[31mtest"}}"#,
            r#"{"type":"tool_use","tool_name":"grep","parameters":{"pattern":"loss","path":"/w"}}"#,
            r#"{"type":"tool_use","part":{"tool":"read","state":{"input":{"filePath":"/w/b.rs"}}}}"#,
        ];
        let actions = calls.map(|call| latest_in(&format!("starting\n{call}\n{{\"type\":\"result\"}}\n\n")).unwrap());
        assert_eq!(actions, ["Edit: a.py", "command_execution: make test", "grep: loss", "read: b.rs"]);
    }

    #[test]
    fn a_full_log_gives_no_action() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("worker.log");
        std::fs::write(&log, "reading\n").unwrap();
        assert_eq!(latest(folder.path(), "worker").unwrap(), "reading");
        std::fs::write(&log, "reading\n".repeat(KEPT_BYTES / 8)).unwrap();
        assert_eq!(latest(folder.path(), "worker"), None);
    }
}
