//! Reads knobs from a line of source without knowing its language.

mod comment;
mod literal;
mod name;
mod spec;

use std::ops::Range;

use super::domain::Domain;
use super::error::Problem;
use spec::Spec;

pub(super) const MARKER: &str = "maze:";

/// Longer lines are generated or minified, and scanning them would take quadratic time.
const MAX_LINE_BYTES: usize = 4096;

pub(super) struct FoundKnob {
    pub name: String,
    /// Where the literal is in the line.
    pub span: Range<usize>,
    pub value: f64,
    pub domain: Domain,
    pub category: Option<String>,
}

/// The knobs of one line, from left to right. Block comments allow more than one.
pub(super) fn knobs_in(line: &str) -> Result<Vec<FoundKnob>, Problem> {
    let knobs = scan(line)?;
    for (index, FoundKnob { span, domain, .. }) in knobs.iter().enumerate() {
        let literals = match domain {
            Domain::Choices { literals, .. } => literals.clone(),
            Domain::Range(_) => {
                [0.0, 1.0].iter().filter_map(|&end| domain.write(domain.value_at(end), &line[span.clone()])).collect()
            }
        };
        // A bare word in the place of `r"a"`'s string would join its prefix, and an open quote would swallow the comment.
        let reads_back = |literal: &&String| {
            let edited = scan(&[&line[..span.start], literal, &line[span.end..]].concat());
            edited.is_ok_and(|found| {
                found.get(index).is_some_and(|knob| knob.span == (span.start..span.start + literal.len()))
            })
        };
        if let Some(literal) = literals.iter().find(|literal| !reads_back(literal)) {
            return Err(Problem::Unwritable(literal.clone()));
        }
    }
    Ok(knobs)
}

fn scan(line: &str) -> Result<Vec<FoundKnob>, Problem> {
    let mut knobs = Vec::new();
    if line.len() > MAX_LINE_BYTES || !line.contains(MARKER) {
        return Ok(knobs);
    }
    for comment in comment::marked_comments(line) {
        if !spec::is_attempted(comment.spec) {
            continue;
        }
        let code = &line[comment.code.clone()];
        let spec = match (Spec::parse(comment.spec), code.trim().is_empty(), comment.opens_with_marker) {
            // A knob that was commented out, or a sentence about knobs.
            (_, true, false) | (Err(Problem::UnexpectedWord(_)), true, _) => continue,
            (Err(Problem::UnexpectedWord(_)), _, false) => continue,
            (spec, true, true) => return Err(spec.err().unwrap_or(Problem::NoValue)),
            (spec, false, _) => spec?,
        };
        let (span, domain) = literal::locate(code, &spec.values)?;
        knobs.push(FoundKnob {
            name: name::name_before(&code[..span.start]).to_owned(),
            value: domain.read(&code[span.clone()]).ok_or(Problem::NoValue)?,
            span: comment.code.start + span.start..comment.code.start + span.end,
            domain,
            category: spec.category.map(str::to_owned),
        });
    }
    Ok(knobs)
}
