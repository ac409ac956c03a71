//! The `metric.pattern` setting: a regular expression whose first group is the metric.

use regex::{Regex, RegexBuilder};

use super::quantity::{self, Quantity};
use super::{Printed, Stream, Transcript};

#[derive(Clone, Debug)]
pub struct Pattern {
    whole: Regex,
    /// What comes before the first group. Where only this matches, a value is missing.
    lead: Option<Regex>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        let compile = |source: &str| RegexBuilder::new(source).multi_line(true).build();
        let whole = compile(source).map_err(|error| format!("is not a valid regular expression: {error}"))?;
        if whole.captures_len() < 2 {
            return Err(r"has no group. Put brackets around the number, as in 'TOTAL.* (\d+)%'".into());
        }
        let leads = source.match_indices('(').rev().filter_map(|(at, _)| compile(&source[..at]).ok());
        let lead = leads.into_iter().find(|lead| lead.captures_len() == 1).filter(|lead| !lead.is_match(""));
        Ok(Self { whole, lead })
    }

    /// The matches on stdout, or on stderr if there are none.
    pub fn read(&self, transcript: &Transcript) -> Option<Printed> {
        [Stream::Stdout, Stream::Stderr].into_iter().find_map(|stream| {
            let text = transcript.text(stream);
            let mut printed = Printed::default();
            let mut end = None;
            for found in self.whole.captures_iter(&text) {
                let group = found.iter().skip(1).flatten().next();
                let quantity = group.and_then(|group| quantity::whole(group.as_str().trim()));
                let Quantity { value, unit } = quantity.unwrap_or(Quantity::UNREADABLE);
                printed.add(value, &unit);
                end = Some(found.get_match().end());
            }
            let end = end?;
            let next_line = text[end..].find('\n').map_or(text.len(), |at| end + at);
            printed.ends_in_words = self.lead.as_ref().is_some_and(|lead| lead.is_match_at(&text, next_line));
            Some(printed)
        })
    }
}
