//! Splits a description into words and numbers.

use std::cell::RefCell;
use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Arrow,
    Equals,
    /// Punctuation that no phrase or setting reaches across.
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    start: usize,
    end: usize,
    /// Continues the identifier that the token before it belongs to.
    pub joined: bool,
    pub capitals: bool,
    /// In brackets, or part of an appended outcome or comparison: not the change itself.
    pub aside: bool,
}

/// Tokens over one lower-case string without separators, so that `LayerNorm`, `layer_norm` and `layernorm` are equal.
pub struct Tokens {
    letters: String,
    pub list: Vec<Token>,
}

impl Tokens {
    pub fn new(description: &str) -> Self {
        let text = without_prefix(description);
        let bytes = text.as_bytes();
        let mut tokens = Self { letters: String::with_capacity(text.len()), list: Vec::with_capacity(24) };
        let mut at = 0;
        let mut brackets = 0usize;
        let mut outcome = false;
        let mut word_end = None;
        while at < bytes.len() {
            let (kind, length) = match bytes[at..] {
                [b'a'..=b'z' | b'A'..=b'Z', ..] => (Some(Kind::Word), word_length(&bytes[at..])),
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(Kind::Number), number_length(&bytes[at..])),
                [b'-', b'0'..=b'9', ..] if at > 0 && matches!(bytes[at - 1], b' ' | b'=' | b'>') => {
                    (Some(Kind::Number), number_length(&bytes[at..]))
                }
                [b'-' | b'=', b'>', ..] => (Some(Kind::Arrow), 2),
                // The UTF-8 of a right arrow, then of the en and em dashes.
                [0xe2, 0x86, 0x92, ..] => (Some(Kind::Arrow), 3),
                [b' ', 0xe2, 0x80, 0x93, ..]
                | [0xe2, 0x80, 0x94, ..]
                | [b' ', b'-', b'-', b' ', ..]
                | [b' ', b'-' | b'|', b' ', ..] => {
                    // A dash after a single word follows a title, not the change.
                    outcome |= tokens.list.len() > 1;
                    (Some(Kind::Stop), 1)
                }
                [b'=', ..] => (Some(Kind::Equals), 1),
                [b'(' | b'[', ..] => {
                    brackets += 1;
                    (Some(Kind::Stop), 1)
                }
                [b')' | b']', ..] => {
                    brackets = brackets.saturating_sub(1);
                    (Some(Kind::Stop), 1)
                }
                [b'.', b' ', ..] => {
                    // Later sentences report on the change that the first one names.
                    outcome |= tokens.list.len() > 2;
                    (Some(Kind::Stop), 1)
                }
                // A colon after a setting leads to its result. After anything else it may follow a title.
                [b':', b' ', ..]
                    if tokens.list.iter().any(|token| matches!(token.kind, Kind::Arrow | Kind::Equals)) =>
                {
                    outcome = true;
                    (Some(Kind::Stop), 1)
                }
                [b',' | b';' | b'+' | b'#', ..] => (Some(Kind::Stop), 1),
                _ => (None, 1),
            };
            if let Some(kind) = kind {
                let start = tokens.letters.len();
                let source = &bytes[at..at + length];
                if matches!(kind, Kind::Word | Kind::Number) {
                    tokens.letters.extend(source.iter().map(|byte| char::from(byte.to_ascii_lowercase())));
                }
                let is_word = kind == Kind::Word;
                let joined = is_word && word_end.is_some_and(|end| end == at || (end + 1 == at && bytes[end] == b'_'));
                word_end = is_word.then_some(at + length);
                outcome |= !joined && tokens.list.len() > 1 && starts_aside(&tokens.letters[start..]) && brackets == 0;
                let capitals = is_word && length > 2 && !source.iter().any(u8::is_ascii_lowercase);
                let end = tokens.letters.len();
                let aside = outcome || brackets > 0;
                tokens.list.push(Token { kind, start, end, joined, capitals, aside });
            }
            at += length;
        }
        tokens
    }

    pub fn is(&self, at: usize, kind: Kind) -> bool {
        self.list.get(at).is_some_and(|token| token.kind == kind)
    }

    /// The text of a word or number; empty for punctuation and beyond the end.
    pub fn text(&self, at: usize) -> &str {
        self.list.get(at).map_or("", |token| &self.letters[token.start..token.end])
    }

    /// The tokens `first..end`, run together.
    pub fn phrase(&self, first: usize, end: usize) -> &str {
        &self.letters[self.list[first].start..self.list[end - 1].end]
    }
}

/// What a phrase is looked up by: the hash of its stem.
pub fn key(phrase: &str) -> u64 {
    thread_local! {
        /// Stemming costs more than all the rest of reading a row, and a log repeats its words.
        static KEYS: RefCell<HashMap<u64, u64>> = RefCell::default();
    }
    let key_of_stem = || xxh3_64(Stemmer::create(Algorithm::English).stem(phrase).as_bytes());
    KEYS.with_borrow_mut(|keys| *keys.entry(xxh3_64(phrase.as_bytes())).or_insert_with(key_of_stem))
}

fn starts_aside(word: &str) -> bool {
    const COMPARISONS: &str = "instead vs versus than rather";
    const REASONS: &str = "because since so while keeping";
    const OUTCOMES: &str = "worse oom regressed diverged crashed hurt hurts helped helps improved improves";
    [COMPARISONS, REASONS, OUTCOMES].iter().any(|words| crate::text::lists(words, word))
}

/// Drops a leading `exp12:`, `Run 3:` or `KEEP:`.
fn without_prefix(description: &str) -> &str {
    const COUNTERS: [&str; 12] =
        ["", "e", "v", "r", "exp", "experiment", "run", "iter", "iteration", "trial", "round", "step"];
    const VERDICTS: [&str; 7] = ["keep", "kept", "discard", "discarded", "revert", "reverted", "crash"];
    let Some((head, rest)) = description.split_once(':') else { return description };
    let name = head.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, ' ' | '#' | '-' | '_')).trim();
    let counts = |word: &&str| name.eq_ignore_ascii_case(word);
    if COUNTERS.iter().chain(&VERDICTS).any(counts) { rest } else { description }
}

fn word_length(bytes: &[u8]) -> usize {
    let ends = |at: &usize| {
        let before = bytes[at - 1];
        let byte = bytes[*at];
        !byte.is_ascii_alphanumeric() || (byte.is_ascii_uppercase() && before.is_ascii_lowercase())
    };
    (1..bytes.len()).find(ends).unwrap_or(bytes.len())
}

/// Covers `0.5`, `3e-4`, `2**18`, `1/8`, `64k` and `4x`.
fn number_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match bytes[at..] {
            [b'0'..=b'9', ..] => 1,
            [b'.' | b'e' | b'E' | b'^' | b'/' | b'x' | b'_', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..] | [b'*', b'*', b'0'..=b'9', ..] => 3,
            [b'k' | b'K' | b'M' | b'x' | b'%', ..] if !bytes.get(at + 1).is_some_and(u8::is_ascii_alphabetic) => {
                return at + 1;
            }
            _ => return at,
        };
    }
}
