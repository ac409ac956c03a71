//! Hides credentials in text that is about to be stored or shown. Scores are read before it, and never from its result.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

const HIDDEN: &str = "[redacted]";
/// Hiding a shorter value wherever it occurs would garble ordinary words. It is still hidden after its name.
const SHORTEST: usize = 8;
const SHORTEST_PASSWORD: usize = 6;

/// What is a secret by its shape. Each pattern's first group stays, and none reaches past the end of a JSON string.
static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // The password of a URL.
        r#"(://[^\s:/@"'\\]*:)[^\s/"'\\]+(?<after>@)"#,
        // A variable as `env` or a shell prints it, and a parameter of a URL or a connection string.
        r#"((?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|_TOKEN|API_?KEY|ACCESS_KEY|SECRET_KEY)=|[?&; ](?i-u:password|pwd|access_token|api_?key)=)[^\s"'\\&;,()]+"#,
        // A literal in code or a configuration.
        r#"((?i-u:password|passwd|secret|api_?key|(?:access|secret)_?key|(?:auth|access|api)_?token)["']?\s?[=:]\s?["'])[^\s"'\\]{6,}"#,
        r"(Bearer )[A-Za-z0-9._~+/=-]{16,}",
        // Tokens whose issuers mark them.
        r"()(?-u:\b)(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|pypi-Ag|eyJ[A-Za-z0-9_-]+\.eyJ)[A-Za-z0-9_.-]{20,}",
        r"()(?-u:\b)(?:hf_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16})",
        r"(PRIVATE KEY-----)(?:(?:\s|\\[rn])+[+-]?(?:[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+))+",
    ];
    patterns.iter().map(|pattern| Regex::new(pattern).expect("a valid pattern")).collect()
});

#[derive(Default)]
pub struct Secrets {
    /// The longest first, so that one which holds another is hidden whole.
    values: Vec<String>,
}

impl Secrets {
    /// Takes note of a variable of the environment, if it holds a credential.
    pub fn consider(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase();
        let has = |list: &str| name.split('_').any(|word| text::lists(list, word));
        let ends_a_word = |list: &str| name.split('_').any(|word| list.split(' ').any(|end| word.ends_with(end)));
        let is_a_place = name == "pwd" || ["_file", "_path", "_dir", "_sock"].iter().any(|end| name.ends_with(end));
        if is_a_place {
            return;
        }
        if has("pass pwd") || ends_a_word("password passwd passphrase") {
            self.add(value, SHORTEST_PASSWORD);
        } else if has("key pat auth credentials") || ends_a_word("apikey token secret") {
            self.add(value, SHORTEST);
        }
        // Compiling the patterns takes milliseconds, which most commands can be spared.
        let may_hold_a_password = value.split_once("://").is_some_and(|(_, address)| address.contains('@'));
        if may_hold_a_password && let Some(url) = SHAPES[0].captures(value) {
            self.add(url[0][url[1].len()..].trim_end_matches('@'), SHORTEST_PASSWORD);
        }
    }

    /// Takes note of the variables in the text of a `.env` file.
    pub fn consider_file(&mut self, content: &str) {
        for (name, value) in content.lines().filter_map(|line| line.split_once('=')) {
            self.consider(name.trim().trim_start_matches("export "), value.trim().trim_matches(['"', '\'']));
        }
    }

    /// Output comes line by line, so each line of a value is a secret of its own, as it stands and as JSON has it.
    fn add(&mut self, value: &str, shortest: usize) {
        for line in value.lines().map(str::trim).filter(|line| line.len() >= shortest && !line.starts_with("-----")) {
            self.values.extend([line.into(), line.replace('\\', "\\\\").replace('"', "\\\"")]);
        }
        self.values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.values.dedup();
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for value in &self.values {
            if text.contains(value) {
                text = hide_value(&text, value).into();
            }
        }
        for shape in SHAPES.iter() {
            if let Cow::Owned(hidden) = shape.replace_all(&text, format!("${{1}}{HIDDEN}${{after}}")) {
                text = hidden.into();
            }
        }
        text
    }
}

/// Digits within a longer number are there by chance.
fn hide_value(text: &str, value: &str) -> String {
    let is_numeric = value.bytes().all(|byte| byte.is_ascii_digit());
    let (mut hidden, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(value) {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        let is_digit = |c: char| c.is_ascii_digit();
        let goes_on = before.trim_end_matches('.').ends_with(is_digit) || after.starts_with(is_digit);
        if !(is_numeric && goes_on) {
            hidden.extend([&text[done..start], HIDDEN]);
            done = start + value.len();
        }
    }
    hidden + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_of_credentials_are_hidden_wherever_they_stand() {
        let mut secrets = Secrets::default();
        secrets.consider_file("export PGPASSWORD='tr0ub4\"dor'\nDB_PASS=battery\nURL=postgres://app:st4p@le@db/x\n");
        secrets.consider("DEPLOY_KEY", "-----BEGIN KEY-----\nfirst-line\nsecond-line\n-----END KEY-----");
        secrets.consider("MAX_TOKEN", "12345678");
        [("PWD", "/home/ann"), ("KEY_FILE", "/home/ann"), ("COMPASS", "northwest"), ("MAX_TOKENS", "northwest")]
            .iter()
            .for_each(|(name, value)| secrets.consider(name, value));
        for secret in ["tr0ub4\"dor", "tr0ub4\\\"dor", "battery", "st4p@le", "second-line", "12345678"] {
            assert_eq!(secrets.hide(&format!("a {secret}.")), "a [redacted].");
        }
        assert_eq!(secrets.hide("/home/ann northwest 0.12345678"), "/home/ann northwest 0.12345678");
    }

    #[test]
    fn credentials_are_known_by_their_shape_and_ordinary_code_is_left_alone() {
        let (secrets, random) = (Secrets::default(), "Zx81Qw0pLm4Nv7Rt2Ys5Kd9Hg3Fb6Ja1");
        for shape in [
            "redis://:{}@host",
            "PGPASSWORD={} psql",
            "host=db password={}",
            "+api_key = \"{}\"",
            "Authorization: Bearer {}",
            "x = 'ghp_{}'",
            "sk-ant-{}",
            "+-----BEGIN RSA PRIVATE KEY-----\n+{}\n+{}==\n+-----END",
            "\"-----BEGIN PRIVATE KEY-----\\n{}\\n\"",
        ] {
            let text = shape.replace("{}", random);
            assert!(!secrets.hide(&text).contains(random), "{shape}");
            assert_eq!(secrets.hide(&secrets.hide(&text)), secrets.hide(&text));
        }
        assert_eq!(secrets.hide("https://ann:pw@host:80/a@b"), "https://ann:[redacted]@host:80/a@b");
        let code =
            "eos_token = \"<|endoftext|>\"; sort_key='timestamp' task-specific-learning-rate-schedule http://h:80/a";
        assert_eq!(secrets.hide(code), code);
    }
}
