//! Recognises a failure that the sandbox caused, and names the setting that mends it.

use std::path::{Path, PathBuf};

use maze_core::text;

/// Some programs name the path a few lines above the cause.
const LINES_SEARCHED: usize = 6;

pub fn refused_write(output: &str) -> Option<String> {
    let lines: Vec<&str> = output.lines().collect();
    let refusal = lines.iter().rposition(|line| line.to_lowercase().contains("read-only file system"))?;
    let path = lines[..=refusal].iter().rev().take(LINES_SEARCHED).find_map(|line| last_path(line));
    let path = path.map_or("that path".into(), text::one_line);
    Some(format!(
        "The sandbox lets no command write {path}. To allow it, list its folder under `writable` in maze.toml"
    ))
}

pub fn hidden_key(output: &str, keys: &[PathBuf]) -> Option<String> {
    let is_named = |key: &&PathBuf| output.contains(&*key.to_string_lossy());
    let key: &Path = keys.iter().find(is_named)?;
    Some(format!("The sandbox hides {}. To let commands read it, list it under `readable` in maze.toml", key.display()))
}

/// What stands in quotes, or else a word, if it holds a slash.
fn last_path(line: &str) -> Option<&str> {
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).filter(|part| part.starts_with('/')).last();
    let words = line.split_whitespace().map(|word| word.trim_matches(|c| "'\"`‘’:,".contains(c)));
    quoted.or_else(|| words.rev().find(|word| word.contains('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_found_in_the_words_of_each_language() {
        for output in [
            "sh: 1: cannot create /data/out: Read-only file system",
            "touch: cannot touch '/data/out': Read-only file system",
            "  File \"/app/a.py\", line 1\nOSError: [Errno 30] Read-only file system: '/data/out'",
            "open /data/out: read-only file system",
            "Error: EROFS: read-only file system, open '/data/out'\n    at main (/app/a.js:1)",
            "error: failed to create directory `/data/out`\n\nCaused by:\n  Read-only file system (os error 30)",
        ] {
            assert!(refused_write(output).unwrap().contains("write /data/out. "), "{output}");
        }
    }

    #[test]
    fn other_failures_get_no_hint() {
        assert_eq!(refused_write("open /data/out: no such file"), None);
        assert_eq!(hidden_key("open /data/out: no such file", &["/home/.ssh".into()]), None);
    }
}
