//! Finds the numbers that a glob, or a list of names and globs, stands for.

use std::collections::HashSet;

use glob::{MatchOptions, Pattern};

use super::Reading;
use super::globs::Glob;
use super::mention::as_metric_name;
use super::series::Series;
use super::survey::{Match, Survey};
use crate::model::metric::WALL_SECONDS;

/// A name in a list may hold commas itself, as `BM_Map<int,float>` does.
const MOST_COMMAS_IN_NAME: usize = 8;

#[derive(Clone)]
pub struct Member<'a> {
    pub name: String,
    /// `None` if a line states it outright.
    pub series: Option<&'a Series>,
}

/// A glob takes the first kind of which it fits any, so that `*` does not average results with their errors.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    BenchmarkOrDeclared,
    RowOrStated,
    AnyNumber,
}

struct Choice<'a> {
    member: Member<'a>,
    kind: Kind,
    spellings: Vec<String>,
}

/// The members of `suite`, and those of its parts that fit nothing.
pub fn of<'a>(suite: &str, reading: &Reading, survey: &'a Survey) -> (Vec<Member<'a>>, Vec<String>) {
    let choices = choices(reading, survey);
    let pieces = Vec::from_iter(suite.split(','));
    let mut members = Vec::new();
    let mut unmatched = Vec::new();
    let mut rest = &pieces[..];
    while let Some(&first) = rest.first() {
        let lengths = (1..=rest.len().min(MOST_COMMAS_IN_NAME + 1)).rev();
        let mut readings = lengths.map(|length| (length, fitting(&rest[..length].join(","), &choices)));
        let (length, mut found) = readings.find(|(_, found)| !found.is_empty()).unwrap_or((1, Vec::new()));
        if found.is_empty() {
            found.extend(named_in_part(first, reading, survey));
        }
        unmatched.extend(found.is_empty().then(|| first.to_owned()));
        members.extend(found);
        rest = &rest[length..];
    }
    let mut seen = HashSet::new();
    members.retain(|member| seen.insert(member.name.clone()));
    (members, unmatched)
}

/// The name under which a number is recorded. Its label serves if something else has the shorter one.
pub fn name_of(series: &Series, reading: &Reading, survey: &Survey) -> String {
    let is_free = |name: &String| {
        let is_own = survey.named_exactly(name).is_some_and(|found| found.label == series.label);
        is_own && !name.is_empty() && name != WALL_SECONDS && !reading.metrics.contains_key(name)
    };
    series.exact_name().filter(is_free).unwrap_or_else(|| series.label.name.trim_start_matches('.').into())
}

fn choices<'a>(reading: &Reading, survey: &'a Survey) -> Vec<Choice<'a>> {
    let stated = reading.metrics.keys().map(|name| Choice {
        member: Member { name: name.clone(), series: None },
        kind: if reading.declared.contains(name) { Kind::BenchmarkOrDeclared } else { Kind::RowOrStated },
        spellings: vec![name.clone()],
    });
    let mut choices = Vec::from_iter(stated);
    for series in survey.all().filter(|series| !series.is_bare() && series.printed.last.is_finite()) {
        let member = Member { name: name_of(series, reading, survey), series: Some(series) };
        let subjects = series.spellings();
        let measure = as_metric_name(&series.last.measure);
        let mut in_full = Vec::from_iter(subjects.iter().map(|subject| format!("{subject}.{measure}")));
        in_full.push(measure);
        choices.push(Choice { member: member.clone(), kind: Kind::AnyNumber, spellings: in_full });
        if series.last.is_headline {
            let kind = if series.is_benchmark() { Kind::BenchmarkOrDeclared } else { Kind::RowOrStated };
            choices.push(Choice { member, kind, spellings: subjects });
        }
    }
    choices
}

fn fitting<'a>(text: &str, choices: &[Choice<'a>]) -> Vec<Member<'a>> {
    if let Some(exact) = choices.iter().find(|choice| choice.member.name == text) {
        return vec![exact.member.clone()];
    }
    if !text.contains(['*', '?', '[']) {
        return Vec::new();
    }
    let of_kind = |pattern: &Pattern, kind: Kind| {
        // Tools differ on `Mean` and `mean`.
        let options = MatchOptions { case_sensitive: kind != Kind::AnyNumber, ..MatchOptions::new() };
        let fits = |choice: &&Choice| {
            choice.kind == kind && choice.spellings.iter().any(|spelling| pattern.matches_with(spelling, options))
        };
        Vec::from_iter(choices.iter().filter(fits).map(|choice| choice.member.clone()))
    };
    let glob = Glob::new(text);
    let kinds = [Kind::BenchmarkOrDeclared, Kind::RowOrStated, Kind::AnyNumber];
    let mut found = glob.readings.iter().flat_map(|pattern| kinds.into_iter().map(|kind| of_kind(pattern, kind)));
    found.find(|members| !members.is_empty()).unwrap_or_default()
}

/// A name in a list is found as it would be alone.
fn named_in_part<'a>(name: &str, reading: &Reading, survey: &'a Survey) -> Option<Member<'a>> {
    match survey.find(name) {
        _ if name == WALL_SECONDS => Some(Member { name: name.into(), series: None }),
        Match::One(series) if !name.contains('*') => {
            Some(Member { name: name_of(series, reading, survey), series: Some(series) })
        }
        _ => None,
    }
}
