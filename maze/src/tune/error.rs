//! What can be wrong with a knob, and how to put it right.

use thiserror::Error;

/// A comment that is meant as a knob but cannot be used as one.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{file}:{line}: {problem}")]
pub struct KnobError {
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    pub(super) problem: Problem,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub(super) enum Problem {
    #[error("`{0}` is not a range; write two numbers around two dots, as in `maze: 2..12` or `maze: 1e-4..1e-1 log`")]
    MalformedRange(String),
    #[error("the range `{0}` leaves nothing to try; write a smaller number, then a larger one")]
    EmptyRange(String),
    #[error("the range `{0}` is too wide to search; narrow it, or write its ends with a decimal point")]
    HugeIntegerRange(String),
    #[error("the range `{0}` is too wide to search; narrow it")]
    HugeRange(String),
    #[error("a `log` range must lie above zero; raise its lower end or remove `log`")]
    LogOfNonPositive,
    #[error(
        "unexpected `{0}`; only `log` after a range and one `@category` may follow, so put remarks in a second comment"
    )]
    UnexpectedWord(String),
    #[error("`{0}` is not a list of choices; write two or more different values, as in `maze: \"ridge\" | \"knn\"`")]
    MalformedChoices(String),
    #[error("there is no value to tune before this comment; put it after the value, as in `DEPTH = 4  # maze: 2..12`")]
    NoValue,
    #[error("there is no decimal number before this range; write one, or list choices as in `maze: a | b`")]
    NoNumber,
    #[error("writing {0} here would change how the line reads; check the quotes and signs around the value")]
    Unwritable(String),
}
