//! Number literals: reading them, and writing new ones in the same style.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number<'a> {
    pub value: f64,
    /// The literal without its suffix.
    pub digits: &'a str,
    /// A type or a unit, as in `0.5f`, `4_usize` or `12px`.
    pub suffix: &'a str,
}

impl<'a> Number<'a> {
    /// Reads the decimal number that `text` starts with.
    pub fn at_start_of(text: &'a str) -> Option<Self> {
        let byte = |at: usize| text.as_bytes().get(at).copied().unwrap_or(b' ');
        let after_sign = |at: usize| at + usize::from(matches!(byte(at), b'-' | b'+'));
        let after_digits = |mut at: usize| {
            while byte(at).is_ascii_digit() || (byte(at) == b'_' && byte(at + 1).is_ascii_digit()) {
                at += 1;
            }
            at
        };

        let start = after_sign(0);
        if !byte(start).is_ascii_digit() && byte(start) != b'.' {
            return None;
        }
        let mut end = after_digits(start);
        // The dot in `0..4` or `2.pow(n)` is not a decimal point, but that in `1.f` or `1.e3` is.
        let starts_method = byte(end + 1).is_ascii_alphabetic() && byte(end + 2).is_ascii_alphabetic();
        if byte(end) == b'.' && byte(end + 1) != b'.' && !starts_method {
            end = after_digits(end + 1);
        }
        if matches!(byte(end), b'e' | b'E') && byte(after_sign(end + 1)).is_ascii_digit() {
            end = after_digits(after_sign(end + 1));
        }
        let (digits, rest) = text.split_at(end);
        let suffix = &rest[..rest.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count()];
        if &text[start..end] == "0" && suffix.len() > 1 && suffix.starts_with(['x', 'X', 'b', 'B', 'o', 'O']) {
            return None;
        }
        let value: f64 = digits.parse().or_else(|_| digits.replace('_', "").parse()).ok()?;
        value.is_finite().then_some(Self { value, digits, suffix })
    }

    /// Reads `text` if it is one number and nothing else.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::at_start_of(text).filter(|number| number.text_len() == text.len())
    }

    pub fn text_len(&self) -> usize {
        self.digits.len() + self.suffix.len()
    }

    pub fn is_written_as_integer(&self) -> bool {
        !self.digits.contains(['.', 'e', 'E'])
    }

    pub fn write_integer_alike(&self, value: f64) -> String {
        let mut text = format!("{:.0}", value.abs());
        if self.digits.contains('_') {
            for at in (1..text.len()).rev().skip(2).step_by(3) {
                text.insert(at, '_');
            }
        }
        format!("{}{text}{}", if value < 0.0 { "-" } else { "" }, self.suffix)
    }

    /// Always writes a decimal point and signs the exponent, as YAML reads `1e-5` and `1.0e9` as strings.
    pub fn write_float_alike(&self, value: f64) -> String {
        let plain = value == 0.0 || (1e-4..1e9).contains(&value.abs());
        let text = if plain { value.to_string() } else { format!("{value:e}") };
        let (mantissa, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
        let point = if mantissa.contains('.') { "" } else { ".0" };
        let exponent = if exponent.contains('-') { exponent.to_owned() } else { exponent.replace('e', "e+") };
        format!("{mantissa}{point}{exponent}{}", self.suffix)
    }
}
