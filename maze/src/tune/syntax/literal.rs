//! Picks the literal that a comment refers to.
//!
//! Among several, it prefers one that the comment allows, then one that is assigned to a name, then the last. Writing
//! an allowed value therefore never moves the knob to another literal.

use std::ops::Range as Span;

use super::spec::AllowedValues;
use crate::tune::domain::{Domain, Range};
use crate::tune::error::Problem;
use crate::tune::number::Number;
use crate::tune::quotes::{outside_strings, same_literal, split_quoted, string_len, unquoted};

/// Beyond this, an `f64` no longer holds every integer and half-integer.
const MAX_INTEGER: f64 = (1_u64 << 52) as f64;

pub(super) fn locate(code: &str, values: &AllowedValues) -> Result<(Span<usize>, Domain), Problem> {
    match values {
        AllowedValues::Range { low, high, log } => locate_number(code, low, high, *log),
        AllowedValues::Choices(choices) => locate_choice(code, choices),
    }
}

fn locate_number(code: &str, low: &Number, high: &Number, log: bool) -> Result<(Span<usize>, Domain), Problem> {
    let number_in = |token: Span<usize>| {
        // XML attributes and shell variables quote their numbers.
        let quote = usize::from(split_quoted(&code[token.clone()]).is_some());
        let span = token.start + quote..token.end - quote;
        let number = Number::parse(&code[span.clone()])?;
        let allowed = (low.value..=high.value).contains(&number.value);
        Some(((allowed, is_assigned(code, token.start)), span, number))
    };
    let best = tokens(code).into_iter().filter_map(number_in).max_by_key(|(rank, ..)| *rank);
    let (_, span, current) = best.ok_or(Problem::NoNumber)?;
    let is_whole = |end: &Number| !end.digits.contains('.') && end.value.fract() == 0.0;
    let integer = current.is_written_as_integer() && is_whole(low) && is_whole(high);
    if integer && low.value.abs().max(high.value.abs()) > MAX_INTEGER {
        return Err(Problem::HugeIntegerRange(format!("{}..{}", low.digits, high.digits)));
    }
    Ok((span, Domain::Range(Range { low: low.value, high: high.value, log, integer })))
}

fn locate_choice(code: &str, choices: &[&str]) -> Result<(Span<usize>, Domain), Problem> {
    let tokens = tokens(code);
    // A choice such as `nn.ReLU()` or `-O2` spans more than one token.
    let verbatim = outside_strings(code).flat_map(|at| {
        let found = choices.iter().filter(move |choice| code[at..].starts_with(**choice));
        found.map(move |choice| at..at + choice.len())
    });
    let cuts_token = |at: usize| tokens.iter().any(|token| token.start < at && at < token.end);
    let respelt = tokens.iter().filter(|&token| choices.iter().any(|c| same_literal(c, &code[token.clone()]))).cloned();
    let listed = verbatim.filter(|span| !cuts_token(span.start) && !cuts_token(span.end)).chain(respelt);
    let unlisted = || tokens.iter().rev().find(|token| is_assigned(code, token.start) && is_whole_value(code, token));
    let span = listed
        .max_by_key(|span| (is_assigned(code, span.start), span.end, span.len()))
        .or_else(|| unlisted().cloned())
        .ok_or(Problem::NoValue)?;

    let current = &code[span.clone()];
    let mut literals = quoted_like(current, choices);
    if !literals.iter().any(|literal| same_literal(literal, current)) {
        literals.push(current.to_owned());
    }
    let numeric_value = |literal: &String| Number::parse(literal).filter(|n| n.suffix.is_empty()).map(|n| n.value);
    let ordered = literals.iter().all(|literal| numeric_value(literal).is_some());
    if ordered {
        literals.sort_by(|a, b| numeric_value(a).unwrap_or(0.0).total_cmp(&numeric_value(b).unwrap_or(0.0)));
    }
    Ok((span, Domain::Choices { literals, ordered }))
}

/// Gives the choices the source's quotes. Bare choices stay bare beside quoted ones, as in `None | "l2"`.
fn quoted_like(current: &str, choices: &[&str]) -> Vec<String> {
    let quote = split_quoted(current).map(|(quote, _)| quote);
    let all_bare = choices.iter().all(|choice| split_quoted(choice).is_none());
    let requote = |choice: &&str| match quote {
        Some(quote) if (all_bare || split_quoted(choice).is_some()) && !unquoted(choice).contains(quote) => {
            format!("{quote}{}{quote}", unquoted(choice))
        }
        _ => (*choice).to_owned(),
    };
    choices.iter().map(requote).collect()
}

fn is_assigned(code: &str, at: usize) -> bool {
    let before = code[..at].trim_end();
    !before.ends_with("::") && (before.ends_with(['=', ':']) || before.ends_with("<-") || before.ends_with("=>"))
}

/// False for the `nn` of `nn.Tanh()`, as replacing it alone would break the code.
fn is_whole_value(code: &str, token: &Span<usize>) -> bool {
    code[token.end..].trim_start().chars().next().is_none_or(|next| ",;)]}".contains(next))
}

/// The strings, numbers and words in `code`.
fn tokens(code: &str) -> Vec<Span<usize>> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens: Vec<Span<usize>> = Vec::new();
    for (at, _) in code.char_indices() {
        if tokens.last().is_some_and(|token| at < token.end) {
            continue;
        }
        let (before, rest) = code.split_at(at);
        // After an operand, `-` subtracts and `.` selects.
        // In the shell's `${K:-5}`, it introduces a default.
        let in_expansion = || before.rfind("${") > before.rfind('}');
        let follows_operand = before.ends_with(|c| in_word(c) || ")]".contains(c) || (c == ':' && in_expansion()));
        let is_operator = rest.starts_with(['-', '+', '.']) && follows_operand;
        let is_range_dot = rest.starts_with('.') && before.ends_with('.');
        let number = Number::at_start_of(rest).filter(|_| !is_operator && !is_range_dot);
        let word_len = || rest.find(|c| !in_word(c)).unwrap_or(rest.len());
        let len = string_len(code, at).or(number.map(|number| number.text_len())).unwrap_or_else(word_len);
        if len > 0 {
            tokens.push(at..at + len);
        }
    }
    tokens
}
