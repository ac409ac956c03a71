//! Splits a line into cells and joins cells into a line.
//!
//! A CSV parser would let one stray quote swallow the rows after it. Here a quote counts only if it closes its cell.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub type Cells<'a> = Vec<Cow<'a, str>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Separator {
    Tab,
    /// A backslash and a `t`, as `echo` leaves them.
    EscapedTab,
    Markdown,
    Semicolon,
    Comma,
    Pipe,
    Aligned,
    Space,
}

impl Separator {
    pub const ALL: [Self; 8] = [
        Self::Tab,
        Self::EscapedTab,
        Self::Markdown,
        Self::Semicolon,
        Self::Comma,
        Self::Pipe,
        Self::Aligned,
        Self::Space,
    ];

    pub fn split(self, line: &str) -> Cells<'_> {
        match self {
            Self::Tab => split_quoted(line, '\t'),
            Self::Semicolon => split_quoted(line, ';'),
            Self::Comma => split_quoted(line, ','),
            Self::Pipe => split_quoted(line, '|'),
            Self::EscapedTab => {
                let line = line.strip_prefix("-e ").unwrap_or(line);
                line.split("\\t").flat_map(|part| part.split('\t')).map(|cell| cell.trim().into()).collect()
            }
            Self::Markdown => {
                let Some(inner) = line.trim().strip_prefix('|') else { return vec![line.into()] };
                let inner = inner.replace("\\|", "\0");
                inner.split_terminator('|').map(|cell| cell.trim().replace('\0', "|").into()).collect()
            }
            Self::Aligned => {
                let cells = line.split("  ").flat_map(|part| part.split('\t')).map(str::trim);
                cells.filter(|cell| !cell.is_empty()).map(Into::into).collect()
            }
            Self::Space => line.split_whitespace().map(Into::into).collect(),
        }
    }

    pub fn is_blank(self) -> bool {
        matches!(self, Self::Aligned | Self::Space)
    }

    /// What puts a cell back together that was split by mistake.
    pub fn glue(self) -> &'static str {
        match self {
            Self::Comma => ", ",
            Self::Semicolon => "; ",
            Self::Pipe | Self::Markdown => " | ",
            _ => " ",
        }
    }

    pub fn join(self, cells: &[String], quote_all: bool) -> String {
        let each = |write: &dyn Fn(&str) -> String| cells.iter().map(|cell| write(cell)).collect::<Vec<_>>();
        let mark = match self {
            Self::Markdown => return format!("| {} |", each(&|cell| cell.replace('|', "\\|")).join(" | ")),
            Self::Aligned | Self::Space => {
                return each(&|cell| format!("{:10}", if cell.is_empty() { "-" } else { cell }))
                    .join("  ")
                    .trim_end()
                    .into();
            }
            Self::Tab | Self::EscapedTab => "\t",
            Self::Semicolon => ";",
            Self::Comma => ",",
            Self::Pipe => "|",
        };
        let needs_quotes = |cell: &str| quote_all || cell.contains(mark) || (mark != "\t" && cell.contains('"'));
        each(&|cell| if needs_quotes(cell) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.into() })
            .join(mark)
    }
}

fn split_quoted(line: &str, mark: char) -> Cells<'_> {
    let marks = line.bytes().filter(|&byte| byte == mark as u8).count();
    let mut cells = Vec::with_capacity(marks + 1);
    let mut rest = Some(line);
    while let Some(text) = rest {
        let (cell, after) =
            quoted(text, mark).unwrap_or_else(|| match text.bytes().position(|byte| byte == mark as u8) {
                Some(at) => (text[..at].trim().into(), Some(&text[at + 1..])),
                None => (text.trim().into(), None),
            });
        cells.push(cell);
        rest = after;
    }
    cells
}

/// A well-formed quoted cell at the start of `text`, and what follows its separator.
fn quoted(text: &str, mark: char) -> Option<(Cow<'_, str>, Option<&str>)> {
    let inner = text.trim_start_matches(' ').strip_prefix('"')?;
    let mut end = inner.find('"')?;
    while inner[end + 1..].starts_with('"') {
        end += 2 + inner[end + 2..].find('"')?;
    }
    let after = inner[end + 1..].trim_start_matches(' ');
    let rest = if after.is_empty() { None } else { Some(after.strip_prefix(mark)?) };
    Some((inner[..end].trim().replace("\"\"", "\"").into(), rest))
}

pub fn has_open_quote(line: &str) -> bool {
    line.contains('"') && line.matches('"').count() % 2 == 1
}

/// Text that will not be taken for a formula, a comment or the start of a quotation.
pub fn inert(cell: String) -> String {
    if is_active(&cell) { format!("'{cell}") } else { cell }
}

pub fn undo_inert(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_active(rest)).unwrap_or(cell)
}

fn is_active(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '"', '#'])
}
