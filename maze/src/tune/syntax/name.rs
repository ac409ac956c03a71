//! Names a knob after what its literal is assigned to.

use crate::tune::quotes::outside_strings;

/// Go writes the type after the name, with nothing between them.
const TRAILING_TYPES: [&str; 9] = ["int", "int32", "int64", "uint", "uint32", "uint64", "float32", "float64", "bool"];

/// The name for the literal that comes right after `code`.
pub(super) fn name_before(code: &str) -> &str {
    let assignment = outside_strings(code).filter(|at| code[*at..].starts_with('=') || is_lone_colon(code, *at)).last();
    let target = assignment.map_or(code, |at| without_annotation(&code[..at]));
    let words = target.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-'));
    let mut names = words.map(|word| word.trim_matches('-')).filter(|w| w.starts_with(|c: char| !c.is_numeric())).rev();
    match names.next() {
        Some(word) if TRAILING_TYPES.contains(&word) => names.next().unwrap_or(word),
        Some(word) => word,
        None => "value",
    }
}

fn is_lone_colon(code: &str, at: usize) -> bool {
    code[at..].starts_with(':') && !code[at..].starts_with("::") && !code[..at].ends_with(':')
}

/// Cuts `let n: Option<usize>` down to `let n`, without reaching back into an earlier argument.
fn without_annotation(target: &str) -> &str {
    let mut depth = 0;
    for at in outside_strings(target).collect::<Vec<_>>().into_iter().rev() {
        match target.as_bytes()[at] {
            b')' | b']' | b'>' => depth += 1,
            b'(' | b'[' | b'<' if depth > 0 => depth -= 1,
            b'(' | b'[' | b'{' | b',' | b';' if depth == 0 => break,
            b':' if depth == 0 && is_lone_colon(target, at) => return &target[..at],
            _ => {}
        }
    }
    target
}
