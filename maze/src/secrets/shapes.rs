//! Knows a credential by how it is written, whatever the environment holds.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

pub const SHORTEST_PASSWORD: usize = 6;
/// A value with one of these in it stands for a secret, or says where one is.
const PLACEHOLDER_WORDS: [&str; 12] =
    ["password", "passwd", "secret", "token", "key", "example", "dummy", "fake", "change", "your", "xxx", "redacted"];

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    UrlPassword,
    /// A variable as `env` or a shell prints it, and a parameter of a URL or a connection string.
    Variable,
    /// In code or a configuration.
    Literal,
    Bearer,
    /// Its issuer has marked it.
    Token,
    PrivateKey,
}

/// What is a secret by its shape. Each pattern's first group stays, and none reaches past the end of a JSON string.
pub static SHAPES: LazyLock<Vec<(Shape, Regex)>> = LazyLock::new(|| {
    let patterns = [
        (Shape::UrlPassword, r#"(://[^\s:/@"'\\]*:)[^\s/"'\\]+(?<after>@)"#),
        (
            Shape::Variable,
            r#"((?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|_TOKEN|API_?KEY|ACCESS_KEY|SECRET_KEY)=|[?&; ](?i-u:password|pwd|access_token|api_?key)=)[^\s"'\\&;,()]+"#,
        ),
        (
            Shape::Literal,
            r#"((?i-u:password|passwd|secret|api_?key|(?:access|secret)_?key|(?:auth|access|api)_?token)["']?\s?[=:]\s?["'])[^\s"'\\]{6,}"#,
        ),
        (Shape::Bearer, r"(Bearer )[A-Za-z0-9._~+/=-]{16,}"),
        (
            Shape::Token,
            r"()(?-u:\b)(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|pypi-Ag|eyJ[A-Za-z0-9_-]+\.eyJ)[A-Za-z0-9_.-]{20,}",
        ),
        (Shape::Token, r"()(?-u:\b)(?:hf_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16})"),
        (Shape::PrivateKey, r"(PRIVATE KEY-----)(?:(?:\s|\\[rn])+[+-]?(?:[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+))+"),
    ];
    patterns.iter().map(|(shape, source)| (*shape, text::pattern(source))).collect()
});

impl Shape {
    pub fn kind(self) -> &'static str {
        match self {
            Self::UrlPassword => "the password of a URL",
            Self::Variable | Self::Literal => "a password or key",
            Self::Bearer | Self::Token => "an access token",
            Self::PrivateKey => "a private key",
        }
    }

    /// Hiding too much costs nothing, but refusing `password=args.password` would cost a proposal. `is_code` says that
    /// the value is in a source file and outside any string.
    pub fn is_real(self, value: &str, is_code: bool) -> bool {
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        let lower_case = value.to_lowercase();
        let is_template = value.starts_with(['$', '%', '<', '[', '*', '`']) || value.contains('{');
        let is_placeholder = !has_digit && PLACEHOLDER_WORDS.iter().any(|word| lower_case.contains(word));
        let is_literal = !is_template && !is_placeholder;
        let is_long = value.len() >= SHORTEST_PASSWORD;
        match self {
            Self::PrivateKey => true,
            Self::Token => has_digit || (value != lower_case && !is_placeholder),
            Self::Variable => is_literal && is_long && !is_code && value.parse::<f64>().is_err(),
            Self::UrlPassword => is_literal && is_long,
            Self::Literal | Self::Bearer => is_literal,
        }
    }
}

/// The password in the first URL that has one.
pub fn password_of_url(text: &str) -> Option<&str> {
    // Compiling the patterns takes milliseconds, which most commands can be spared.
    text.split_once("://").filter(|(_, address)| address.contains('@'))?;
    let (_, pattern) = SHAPES.iter().find(|(shape, _)| *shape == Shape::UrlPassword)?;
    let url = pattern.captures(text)?;
    Some(url.get_match().as_str()[url[1].len()..].trim_end_matches('@'))
}
