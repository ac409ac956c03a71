//! Reads the Markdown in which a pi-autoresearch project describes itself.

use std::path::Path;

use maze_core::model::metric::Direction;

const MARKUP: [char; 8] = ['*', '`', '-', '#', '|', ':', ' ', '>'];
const FORBIDDING: [&str; 7] =
    ["read-only", "read only", "do not ", "don't ", "off limits", "not in scope", "out of scope"];

pub fn goal(prompt: &str) -> Option<String> {
    let paragraph = section(prompt, "objective").skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
    Some(Vec::from_iter(paragraph).join(" ")).filter(|goal| !goal.is_empty())
}

/// From a line such as ``- **Primary**: `total_ms` (ms, lower is better)``. A name that is not marked as code may be
/// prose, so it counts only if the measuring `script` has it.
pub fn primary_metric(prompt: &str, script: &str) -> Option<(String, Option<Direction>)> {
    let is_primary = |line: &&str| line.trim_start_matches(MARKUP).to_lowercase().starts_with("primary");
    let mut lines = prompt.lines().skip_while(|line| !is_primary(line)).filter(|line| !line.trim().is_empty());
    let first = lines.next()?;
    let line = match first.split_once([':', '`']).map(|(_, rest)| rest.trim_matches(MARKUP)) {
        Some("") | None if !first.contains('|') => lines.next()?,
        _ => first,
    };
    let words = line.split(|c: char| !c.is_alphanumeric() && !"_./".contains(c));
    let printed = words.filter(|word| !word.is_empty()).find(|word| script.contains(&format!(" {word}=")));
    let name = printed.or(line.split('`').nth(1).filter(|name| !name.is_empty() && !name.contains([' ', '=', ':'])))?;
    let lower_case = line.to_lowercase();
    let says = |words: [&str; 2]| words.iter().filter_map(|word| lower_case.find(word)).min();
    let stated = [(says(["lower", "minimi"]), Direction::Lower), (says(["higher", "maximi"]), Direction::Higher)];
    let direction = stated.into_iter().filter_map(|(at, way)| Some((at?, way))).min_by_key(|(at, _)| *at);
    Some((name.into(), direction.map(|(_, way)| way)))
}

/// The paths that head the bullets and table rows under "Files in Scope". A bare name is looked for beside the path before it.
pub fn files_in_scope(prompt: &str, folder: &Path) -> Vec<String> {
    let mut files = Vec::<String>::new();
    let mut previous_folder = String::new();
    let mut introduced_folder = String::new();
    for line in section(prompt, "in scope").filter(|line| !forbids(line)) {
        let item = list_item(line).or_else(|| line.strip_prefix('|')?.split('|').next());
        let before_remark = [" — ", " – ", " - ", " -- ", ": "]
            .iter()
            .fold(item.unwrap_or(line), |head, mark| head.split(mark).next().unwrap_or_default());
        for name in paths_in(before_remark) {
            let places = ["", &previous_folder, &introduced_folder].map(|base| Path::new(base).join(&name));
            let Some(path) = places.into_iter().find(|path| could_match(folder, path)) else { continue };
            if item.is_some() {
                previous_folder = path.parent().unwrap_or(&path).to_string_lossy().into();
                files.extend(Some(path.to_string_lossy().into()).filter(|path| !files.contains(path)));
            } else if folder.join(&path).is_dir() {
                // A sentence that names a folder introduces the list under it.
                introduced_folder = path.to_string_lossy().into();
            }
        }
    }
    files
}

/// The words in backticks, or else all words, with `{a,b}` spelled out.
fn paths_in(text: &str) -> Vec<String> {
    let marked = Vec::from_iter(text.split('`').skip(1).step_by(2));
    let plain = || text.split_whitespace().map(|word| word.trim_matches([',', ':', ';']).trim_start_matches("**"));
    let words = if marked.is_empty() { plain().map(|word| word.trim_end_matches("**")).collect() } else { marked };
    let spell_out = |word: &str| match word
        .split_once('{')
        .and_then(|(start, rest)| Some((start, rest.split_once('}')?)))
    {
        Some((start, (choices, end))) => choices.split(',').map(|one| format!("{start}{}{end}", one.trim())).collect(),
        None => vec![word.to_owned()],
    };
    let is_inside = |word: &String| !word.is_empty() && !word.starts_with(['/', '~']) && !word.contains("..");
    words.into_iter().flat_map(spell_out).filter(is_inside).collect()
}

/// For a pattern, whether the folder before its first `*` exists.
fn could_match(folder: &Path, path: &Path) -> bool {
    let fixed = path.ancestors().find(|start| !start.to_string_lossy().contains('*'));
    fixed.is_some_and(|fixed| folder.join(fixed).exists()) && path.to_string_lossy().contains(char::is_alphanumeric)
}

fn forbids(line: &str) -> bool {
    let line = line.to_lowercase();
    FORBIDDING.iter().any(|phrase| line.contains(phrase))
}

/// The lines under the first heading that holds `title`, with its subsections up to one that forbids something.
fn section<'a>(markdown: &'a str, title: &'a str) -> impl Iterator<Item = &'a str> {
    let level = |line: &str| line.bytes().take_while(|&byte| byte == b'#').count();
    let is_title = move |line: &str| level(line) > 0 && line.to_lowercase().contains(title) && !forbids(line);
    let mut lines = markdown.lines().skip_while(move |line| !is_title(line));
    let top = lines.next().map_or(0, level);
    lines.take_while(move |line| level(line) == 0 || (level(line) > top && !forbids(line))).map(str::trim)
}

fn list_item(line: &str) -> Option<&str> {
    let numbered = || line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(". ");
    line.strip_prefix("- ").or(line.strip_prefix("* ")).or_else(numbered)
}

/// List items, without those that are ticked or struck out.
pub fn open_items(markdown: &str) -> Vec<String> {
    let items = markdown.lines().map(str::trim).filter_map(list_item);
    let open = items.filter(|item| !["[x]", "[X]", "~~"].iter().any(|done| item.starts_with(done)));
    open.map(|item| item.trim_start_matches("[ ]").trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_primary_metric_is_read_however_it_is_marked() {
        for (prompt, direction) in [
            (
                "## Metrics\n- **Primary**: `total_µs` (µs, lower is better)\n- **Secondary**: `n`",
                Some(Direction::Lower),
            ),
            ("- **Primary metric:** total_µs (higher is better, and lower is a fault)", Some(Direction::Higher)),
            ("### Primary\n\n`total_µs`, to minimize", Some(Direction::Lower)),
            ("| Primary | total_µs | µs |", None),
        ] {
            assert_eq!(
                primary_metric(prompt, "echo METRIC total_µs=$t"),
                Some(("total_µs".into(), direction)),
                "{prompt}"
            );
        }
        assert_eq!(primary_metric("- **Primary**: total run time (lower is better)", "echo METRIC t=$t"), None);
    }

    #[test]
    fn files_in_scope_come_from_tables_and_crowded_bullets_but_not_from_remarks() {
        let folder = tempfile::tempdir().unwrap();
        for name in
            ["src/a.rs", "src/b.rs", "src/c.rs", "lib/d.rs", "lib/e.rs", "lib/f.rs", "g.rs", "test.rs", "core/h.rs"]
        {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, "")).unwrap();
        }
        let prompt = "## Files in Scope\nMostly under `core/`:\n- `h.rs`: the loop\n- `src/a.rs`, `b.rs` and `src/c.rs` — see `test.rs`\n\
            ### More\n| File | Role |\n|---|---|\n| `lib/{d,e}.rs` | used by `test.rs` |\n| **g.rs** | glue |\n\
            - `lib/*.txt`\n- `gone.rs`\n- `test.rs` (read-only)\n### Off limits\n- `lib/f.rs`\n";
        let expected = ["core/h.rs", "src/a.rs", "src/b.rs", "src/c.rs", "lib/d.rs", "lib/e.rs", "g.rs", "lib/*.txt"];
        assert_eq!(files_in_scope(prompt, folder.path()), expected);
    }
}
