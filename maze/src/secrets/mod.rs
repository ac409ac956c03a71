//! Finds credentials in a change, and hides them in text that is about to be stored or shown. Scores are read before
//! anything is hidden.

mod shapes;

use std::borrow::Cow;

use self::shapes::{SHAPES, SHORTEST_PASSWORD};
use crate::text;

const HIDDEN: &str = "[redacted]";
/// Hiding a shorter value wherever it occurs would garble ordinary words. It is still hidden after its name.
const SHORTEST: usize = 8;
/// A word of letters alone that is shorter than this may be in a change by chance, as `postgres` may.
const SHORTEST_UNLIKELY_WORD: usize = 16;

/// A secret in a text. It cannot be printed by accident, since it is neither `Debug` nor `Display`.
pub struct Found {
    /// Such as "a private key".
    pub kind: &'static str,
    /// Of one with several lines, the longest.
    pub value: String,
}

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
        if let Some(password) = shapes::password_of_url(value) {
            self.add(password, SHORTEST_PASSWORD);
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
        for (_, shape) in SHAPES.iter() {
            if let Cow::Owned(hidden) = shape.replace_all(&text, format!("${{1}}{HIDDEN}${{after}}")) {
                text = hidden.into();
            }
        }
        text
    }

    /// What [`Self::hide`] would hide, but for ordinary code that only looks like a secret.
    pub fn find(&self, text: &str, is_source: bool) -> Vec<Found> {
        let mut found = Vec::new();
        for value in self.values.iter().filter(|value| holds_value(text, value)) {
            found.push(Found { kind: "a secret from the environment or `.env`", value: value.clone() });
        }
        for (shape, pattern) in SHAPES.iter() {
            for groups in pattern.captures_iter(text) {
                let whole = groups.get_match();
                let value = &whole.as_str()[groups[1].len()..];
                let value = if groups.name("after").is_some() { value.trim_end_matches('@') } else { value };
                let lines = value.split(|c: char| c.is_whitespace() || c == '\\');
                let value = lines.max_by_key(|line| line.len()).unwrap_or_default();
                if shape.is_real(value, is_source && !ends_in_a_string_or_comment(&text[..whole.start()])) {
                    found.push(Found { kind: shape.kind(), value: value.into() });
                }
            }
        }
        found
    }
}

/// An everyday word counts only as a whole string, or as a variable's whole value.
fn holds_value(text: &str, value: &str) -> bool {
    if !text.contains(value) {
        return false;
    }
    let is_a_word = value.len() < SHORTEST_UNLIKELY_WORD && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    if is_a_word {
        let forms = [format!("\"{value}\""), format!("'{value}'"), format!("={value}\n"), format!(":{value}@")];
        return forms.iter().any(|form| text.contains(form));
    }
    hide_value(text, value) != text
}

/// It goes by the end of the last line, and so misses a string of several lines.
fn ends_in_a_string_or_comment(code: &str) -> bool {
    const LONGEST_LINE: usize = 1000;
    let recent = &code[code.floor_char_boundary(code.len().saturating_sub(LONGEST_LINE))..];
    let line = recent.rsplit('\n').next().unwrap_or_default();
    let is_comment = ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
    is_comment || ['"', '\''].iter().any(|quote| line.matches(*quote).count() % 2 == 1)
}

/// Digits within a longer number are there by chance.
fn hide_value(text: &str, value: &str) -> String {
    let is_numeric = value.bytes().all(|byte| byte.is_ascii_digit());
    let mut hidden = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(value) {
        let before = &text[..start];
        let after = &text[start + value.len()..];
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
    fn secrets_are_found_in_code() {
        let mut secrets = Secrets::default();
        secrets.consider("HF_TOKEN", "madeup1234567");
        secrets.consider("PGPASSWORD", "swordfish");
        for code in [
            "login(madeup1234567)",
            "connect('swordfish')",
            "api_key = \"Zx81Qw0pLm\"",
            "url = 'postgres://app:st4ple-9x@db/prod'",
            "connect('host=db password=c0rrect-horse')",
            "KEY = '-----BEGIN PRIVATE KEY-----\nZx81Qw0pLm4Nv7Rt2Ys5Kd9H\n'",
            "login('sk-Zx81Qw0pLm4Nv7Rt2Ys5Kd9H')",
        ] {
            assert!(!secrets.find(code, true).is_empty(), "{code}");
        }
    }

    #[test]
    fn code_that_only_handles_secrets_holds_none() {
        let mut secrets = Secrets::default();
        secrets.consider("POSTGRES_PASSWORD", "postgres");
        for (code, is_source) in [
            ("import postgres", true),
            ("connect(host, password=args.pw_v2, api_key=os.environ['K'])", true),
            ("EOS_TOKEN=tokenizer.eos_id", true),
            ("url = f'postgres://{user}:{pw}@db' or 'redis://user:pass@host'", true),
            ("api_key = 'OPENAI_API_KEY'; password = '<hidden>'", true),
            ("name = 'sk-learn-gradient-boosting-model'", true),
            ("HF_TOKEN=$HF_TOKEN PAD_TOKEN=100257 DB_PASS=${1} API_KEY=your-key-here", false),
        ] {
            assert!(secrets.find(code, is_source).is_empty(), "{code}");
        }
    }

    #[test]
    fn credentials_are_known_by_their_shape_and_ordinary_code_is_left_alone() {
        let secrets = Secrets::default();
        let random = "Zx81Qw0pLm4Nv7Rt2Ys5Kd9Hg3Fb6Ja1";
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
