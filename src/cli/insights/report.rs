//! What the evidence says about the insights.

use anyhow::Result;
use console::style;
use maze_core::knowledge::insights::Change;
use maze_core::knowledge::insights::effect::{ArmComparison, InsightEffect, Usefulness};
use maze_core::knowledge::insights::evidence::{EvidenceLink, Linker};
use maze_core::knowledge::insights::health::{self, Health};
use maze_core::knowledge::insights::standing::Standing;
use maze_core::text::{self, significant};
use serde_json::json;

use super::{find, line};
use crate::cli::print;
use crate::cli::reader::Reader;
use crate::workers::embed::embed;

const LINKS_SHOWN: usize = 15;

pub fn show(reader: &Reader, id: &str, as_json: bool) -> Result<()> {
    let insight = find(reader, id)?;
    let records = reader.records()?;
    let changes = reader.store.changes(id)?;
    let standing = Standing::of(&insight, &Linker::new(&records));
    if as_json {
        let mut shown = json!(standing);
        shown["evidence"] = json!(standing.links);
        shown["changes"] = json!(changes);
        return print::json(&shown);
    }
    print::out(style(line(&insight)).bold().to_string());
    let facts = [
        ("Source", Some(insight.source.clone())),
        ("Reason", insight.reason.clone()),
        ("Replaced by", insight.superseded_by.clone()),
        ("Verdict", Some(standing.verdict.to_string())),
        (
            "Followed",
            Some(standing.usage.as_ref().map_or("never, so its use is unknown".into(), InsightEffect::sentence)),
        ),
        ("Test", standing.test.as_ref().map(InsightEffect::sentence)),
    ];
    facts.iter().for_each(|(label, value)| value.iter().for_each(|value| print::field(label, text::one_line(value))));
    if !standing.links.is_empty() {
        print::heading(&format!(
            "Evidence: {}, with a net strength of {:.2}",
            text::count(standing.links.len(), "link"),
            standing.support
        ));
        let latest = &standing.links[standing.links.len().saturating_sub(LINKS_SHOWN)..];
        print::table(&[">id", "stance", ">strength", "how", ""], &latest.iter().map(link_row).collect::<Vec<_>>());
    }
    print::heading("Changelog");
    changes.iter().map(change_line).for_each(print::out);
    Ok(())
}

fn link_row(link: &EvidenceLink) -> Vec<String> {
    let outcome = if link.kept { "kept" } else { "not kept" };
    let how = link.relation.map_or(link.basis.clone(), |relation| format!("{relation} ({}), {outcome}", link.basis));
    vec![
        format!("#{}", link.experiment),
        link.stance.to_string(),
        format!("{:.2}", link.strength),
        how,
        text::clip(&link.text, 100),
    ]
}

fn change_line(Change { at, by, field, old, new, reason }: &Change) -> String {
    let before = old.as_ref().map(|old| format!("{old} -> ")).unwrap_or_default();
    let why = reason.as_ref().filter(|_| field != "reason").map(|reason| format!(" ({reason})")).unwrap_or_default();
    let when = at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R");
    text::one_line(&format!("{when} {by} set {field}: {before}{}{why}", new.as_deref().unwrap_or("nothing")))
}

pub fn test(reader: &Reader, id: &str, as_json: bool) -> Result<()> {
    let insight = find(reader, id)?;
    let records = reader.records()?;
    let effect = Standing::of(&insight, &Linker::new(&records)).test.unwrap_or_else(|| InsightEffect::of(&[], &[]));
    if as_json {
        let mut shown = json!(effect);
        shown["id"] = json!(insight.id);
        shown["testing"] = json!(insight.testing);
        return print::json(&shown);
    }
    print::out(line(&insight));
    let row = |(name, measure, scale): (&str, &ArmComparison, f64)| {
        let difference = measure
            .difference
            .map(|found| format!("{} ± {}", significant(found.value * scale, 2), significant(found.margin * scale, 2)));
        vec![
            name.into(),
            significant(measure.with * scale, 3),
            significant(measure.without * scale, 3),
            difference.unwrap_or("-".into()),
        ]
    };
    let measures = [
        ("kept, %", &effect.keep_rate, 100.0),
        ("crashed, %", &effect.crash_rate, 100.0),
        ("gain, %", &effect.gain, 100.0),
    ];
    let costs = [("tokens", &effect.tokens, 1.0), ("dollars", &effect.usd, 1.0)]
        .into_iter()
        .filter(|(_, cost, _)| cost.with + cost.without > 0.0);
    if effect.with + effect.without > 0 {
        let titles = [
            "per attempt",
            &format!(">with ({})", effect.with),
            &format!(">without ({})", effect.without),
            ">difference (95%)",
        ];
        print::table(&titles, &measures.into_iter().chain(costs).map(row).collect::<Vec<_>>());
    }
    print::field("Verdict", effect.verdict.to_string());
    if insight.testing && effect.verdict == Usefulness::Untested {
        print::out(
            "Half of the briefs go without it until the difference is clear, or until --stop. Telling a keep rate of 15% from 30% takes 120 attempts or more in each half.",
        );
    }
    Ok(())
}

pub async fn health(reader: &Reader, as_json: bool) -> Result<()> {
    let records = reader.records()?;
    let mut embeddings = None;
    if let Some(settings) = &reader.project.settings.embeddings {
        let texts: Vec<&str> = health::comparable(&records).iter().map(|insight| insight.text.as_str()).collect();
        let failed = |error: &anyhow::Error| {
            print::warning(&format!(
                "insights are compared by their words, because the embeddings endpoint failed: {error:#}"
            ))
        };
        embeddings = embed(settings, &reader.store, &texts).await.inspect_err(failed).ok();
    }
    let health = Health::of(&records, embeddings.as_deref());
    if as_json {
        return print::json(&health);
    }
    for answer in &health.answers {
        print::out(format!("{} {}", style(answer.question).bold(), answer.summary));
        for item in &answer.items {
            let wording = text::clip(&line(&find(reader, &item.insight)?), 110);
            print::out(format!("  {wording}\n    {}: {}", item.finding, style(&item.command).cyan()));
        }
        if answer.items.is_empty() {
            print::out(format!("  {}", style(answer.command).cyan()));
        }
        print::out("");
    }
    Ok(())
}
