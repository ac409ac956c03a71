//! Insights as YAML, to commit or to carry to another project.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Change, Insight, InsightStatus, MAX_CHARS, USER, parse_id};
use crate::{formats::yaml, text};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a list under `insights:`")]
struct InsightsFile {
    #[serde(default)]
    format: u32,
    insights: Vec<ExportedInsight>,
}

#[derive(Deserialize)]
struct Format {
    #[serde(default)]
    format: u32,
}

/// Only the text is required, so that a file can be written by hand.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an insight with a `text:`")]
pub struct ExportedInsight {
    id: Option<String>,
    text: String,
    #[serde(default)]
    status: InsightStatus,
    source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    testing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    retires: Option<String>,
    created_at: Option<Timestamp>,
    #[serde(default)]
    changes: Vec<Change>,
}

pub type InsightWithHistory = (Insight, Vec<Change>);

pub fn export(insights: Vec<InsightWithHistory>) -> Result<String, String> {
    let entry = |(insight, changes): InsightWithHistory| {
        let Insight { id, text, status, source, reason, superseded_by, testing, retires, since: _, created_at } =
            insight;
        ExportedInsight {
            id: Some(id),
            text,
            status,
            source: Some(source),
            reason,
            superseded_by,
            testing,
            retires,
            created_at: Some(created_at),
            changes,
        }
    };
    yaml::write(&InsightsFile { format: FORMAT, insights: insights.into_iter().map(entry).collect() })
}

pub fn parse(source: &str) -> Result<Vec<ExportedInsight>, String> {
    if let Some(Format { format }) = yaml::parse::<Format>(source).ok().filter(|found| found.format > FORMAT) {
        return Err(format!("it has format {format}, from a newer maze. Upgrade maze"));
    }
    let mut entries = yaml::parse::<InsightsFile>(source)?.insights;
    let mut ids = HashSet::new();
    for (number, entry) in (1..).zip(&mut entries) {
        entry.text = text::one_line(&entry.text);
        if entry.text.is_empty() || entry.text.chars().count() > MAX_CHARS {
            return Err(format!("the text of insight number {number} must have from 1 to {MAX_CHARS} characters"));
        }
        if let Some(id) =
            entry.id.as_ref().filter(|id| parse_id(id).as_ref() != Some(id) || !ids.insert(id.to_string()))
        {
            return Err(format!("the id {:?} is repeated, or is not like p001", text::clip(id, 40)));
        }
    }
    match entries.iter().filter_map(|entry| entry.superseded_by.as_ref()).find(|id| !ids.contains(*id)) {
        Some(id) => Err(format!("`superseded_by` names {:?}, which the file does not hold", text::clip(id, 40))),
        None => Ok(entries),
    }
}

/// What importing would do. Nothing that is already stored is ever lost by it.
#[derive(Debug, Default)]
pub struct Plan {
    pub added: Vec<InsightWithHistory>,
    /// Stored insights that the file has a later state of, with the changelog entries that are new.
    pub updated: Vec<InsightWithHistory>,
    pub unchanged: usize,
    /// The file's id and the new one, where the first was taken.
    pub renumbered: Vec<(String, String)>,
}

pub fn plan(entries: Vec<ExportedInsight>, stored: &[InsightWithHistory], now: Timestamp) -> Plan {
    let first_text =
        |text: &str, changes: &[Change]| changes.first().and_then(|first| first.new.clone()).unwrap_or(text.into());
    let by_birth: HashMap<_, _> =
        stored.iter().map(|own| ((own.0.created_at, first_text(&own.0.text, &own.1)), own)).collect();
    let by_text: HashMap<_, _> = stored.iter().map(|own| (&own.0.text, own)).collect();
    let by_id: HashMap<_, _> = stored.iter().map(|own| (&own.0.id, own)).collect();
    let same = |entry: &ExportedInsight| {
        let birth = (entry.created_at?, first_text(&entry.text, &entry.changes));
        let namesake = entry
            .id
            .as_ref()
            .and_then(|id| by_id.get(id))
            .filter(|own| (own.0.created_at, first_text(&own.0.text, &own.1)) == birth);
        namesake.or(by_birth.get(&birth)).copied()
    };
    let taken: HashSet<&String> = stored.iter().map(|(insight, _)| &insight.id).collect();
    let numbers = taken
        .iter()
        .copied()
        .chain(entries.iter().filter_map(|entry| entry.id.as_ref()))
        .filter_map(|id| id.get(1..)?.parse::<u64>().ok());
    let mut fresh = (numbers.max().unwrap_or(0) + 1..).map(|number| format!("p{number:03}"));
    let mut place = |entry: &ExportedInsight| match same(entry).or(by_text.get(&entry.text).copied()) {
        Some((own, _)) => own.id.clone(),
        None => entry.id.clone().filter(|id| !taken.contains(id)).or_else(|| fresh.next()).unwrap_or_default(),
    };
    let ids: Vec<String> = entries.iter().map(&mut place).collect();
    let moved: HashMap<&String, &String> =
        entries.iter().zip(&ids).filter_map(|(entry, id)| Some((entry.id.as_ref()?, id))).collect();

    let mut plan = Plan::default();
    for (entry, id) in entries.iter().zip(&ids) {
        let ExportedInsight { text, status, source, reason, testing, retires, created_at, changes, .. } = entry.clone();
        let superseded_by = entry.superseded_by.as_ref().map(|id| moved[id].clone());
        let insight = Insight {
            id: id.clone(),
            text,
            status,
            source: source.unwrap_or(USER.into()),
            reason,
            superseded_by,
            testing,
            retires,
            since: Default::default(),
            created_at: created_at.unwrap_or(now),
        };
        match same(entry) {
            Some((own, history))
                if changes.starts_with(history)
                    && (Insight { since: own.since, ..insight.clone() } != *own || changes != *history) =>
            {
                plan.updated.push((insight, changes[history.len()..].into()));
            }
            _ if taken.contains(id) => plan.unchanged += 1,
            _ => {
                plan.renumbered.extend(entry.id.clone().filter(|old| old != id).map(|old| (old, id.clone())));
                plan.added.push((insight, changes));
            }
        }
    }
    plan
}
